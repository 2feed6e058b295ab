//! Events that stay inside one process.

use schemars::JsonSchema;
use serde::Deserialize;
use strum::VariantNames;

use super::Family;
use crate::format::{Arg, OneOrMore};

#[derive(Debug, Deserialize, JsonSchema, VariantNames)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum EventAction {
    /// Runs the listeners of the type of `event`, or else those of `name`, which is any string or constant.
    Emits {
        event: Option<Arg>,
        name: Option<Arg>,
        /// Whether each object that it is called on has listeners of its own.
        #[serde(default)]
        per_receiver: bool,
        /// Emitters meet only the listeners of the same bus. By default, the model's name.
        bus: Option<String>,
    },
    /// Makes a listener of `handler`, of the annotated function, or of a class's `methods`. With neither
    /// `event` nor `name` given, it hears the type of its first parameter, or all where that has none.
    Listens {
        event: Option<Arg>,
        name: Option<Arg>,
        handler: Option<Arg>,
        #[serde(default)]
        methods: OneOrMore<String>,
        /// Whether it hears only the object that it is called on.
        #[serde(default)]
        per_receiver: bool,
        /// The objects that it hears, where they are an argument.
        emitter: Option<Arg>,
        bus: Option<String>,
    },
}

impl Family for EventAction {
    fn selector_keys(&self) -> &'static [&'static str] {
        match self {
            Self::Emits { .. } => &["call"],
            Self::Listens { .. } => &["call", "annotation", "subtype_of"],
        }
    }
}
