//! What a container is given to supply, and what asks it for something.

use schemars::JsonSchema;
use serde::Deserialize;
use strum::VariantNames;

use super::Family;
use crate::format::{Arg, OneOrMore};

#[derive(Debug, Deserialize, JsonSchema, VariantNames)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum InjectAction {
    /// Gives a container a class, a factory or an object to supply: the annotated definition, or the last
    /// argument that `with` picks. The first that `key` picks is the type or token to ask for it by. With
    /// no `key`, each argument is supplied, as its own type and that type's bases. With neither, a call
    /// may provide anything, as one that scans for classes does.
    Provides {
        key: Option<Arg>,
        with: Option<Arg>,
        name: Option<Arg>,
        /// Whether, if it has a name, it is only for those who ask by that name.
        #[serde(default)]
        only_by_name: bool,
        /// Whether the arguments that are no types are left out.
        #[serde(default)]
        types_only: bool,
    },
    /// Is filled by a container: a class's constructor, a function's parameters, a field, one parameter,
    /// or the result of a call. `key` is by default the declared type.
    Asks { key: Option<Arg>, name: Option<Arg> },
    /// An annotation that tells providers of one key apart, or says which of them is asked for.
    Qualifies {
        name: Option<Arg>,
        /// Whether it is chosen when no name is asked for.
        #[serde(default)]
        primary: bool,
        /// Whether it may be absent when the program runs.
        #[serde(default)]
        conditional: bool,
    },
    /// A container runs the annotated method, or these methods of a class, before it hands the object out.
    Initializes {
        #[serde(default)]
        methods: OneOrMore<String>,
    },
}

impl Family for InjectAction {
    fn selector_keys(&self) -> &'static [&'static str] {
        match self {
            Self::Provides { .. } => &["call", "annotation"],
            Self::Asks { .. } => &["call", "annotation", "subtype_of"],
            Self::Qualifies { .. } => &["annotation"],
            Self::Initializes { .. } => &["annotation", "subtype_of"],
        }
    }
}

/// The keys by which a record, wherever it is written, is a provider.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ProviderRecord {
    /// Holds the type or token.
    pub key: String,
    /// One of these holds the class, factory or object.
    pub with: Vec<String>,
}
