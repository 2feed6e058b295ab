//! What runs templates, and what they can call.

use schemars::JsonSchema;
use serde::Deserialize;
use strum::VariantNames;

use super::Family;
use crate::format::{Arg, OneOrMore};

#[derive(Debug, Deserialize, JsonSchema, VariantNames)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum TemplateAction {
    /// Runs the template that `template` names, with the values in `context`. An annotated function's result
    /// stands in for the first of those two that is not given.
    Renders {
        template: Option<Arg>,
        context: Option<Arg>,
        /// Templates that it runs unasked, where they exist, such as a layout.
        #[serde(default)]
        also: OneOrMore<String>,
        /// Also selects the call on a parameter with no type, if that has one of these names.
        #[serde(default)]
        on_untyped: OneOrMore<String>,
        /// The methods by which this language's templates turn a value into text.
        #[serde(default)]
        shows_with: OneOrMore<String>,
    },
    /// A type that runs the template in its `field`. Without that it runs `default`, in which `{name}` is the
    /// name, in lower case, of the type that its field `name` holds.
    RendersField { field: String, default: Option<String> },
    /// Lets templates call `function`, or the annotated one, by `name` or else by its own. Each entry of
    /// `table` is such a function too, and so is what is assigned to a key of a selected object.
    TemplateHelper { name: Option<Arg>, function: Option<Arg>, table: Option<Arg> },
}

impl Family for TemplateAction {
    fn selector_keys(&self) -> &'static [&'static str] {
        match self {
            Self::Renders { .. } => &["call", "annotation"],
            Self::RendersField { .. } => &["subtype_of"],
            Self::TemplateHelper { .. } => &["call", "annotation", "object"],
        }
    }

    fn adds_up(&self) -> bool {
        true
    }
}
