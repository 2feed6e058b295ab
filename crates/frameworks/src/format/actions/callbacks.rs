//! What makes a library run the members of the repository's types.

use schemars::JsonSchema;
use serde::Deserialize;
use strum::VariantNames;

use super::Family;
use crate::format::{Arg, OneOrMore};

#[derive(Debug, Deserialize, JsonSchema, VariantNames)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum CallbackAction {
    /// Runs members of a value, by its type.
    CallsBack(Box<CallsBack>),
    /// A type that stands for another, which its field `model` holds. It uses the members of that type that
    /// the strings in its fields name, and `members`. One of `all_fields`, as a string or as a field's name,
    /// makes it use every field.
    Exposes {
        model: String,
        #[serde(default)]
        members: OneOrMore<String>,
        #[serde(default)]
        all_fields: OneOrMore<String>,
    },
    /// Has a library's site serve pages for some types.
    Pages(Box<Pages>),
    /// A type that a library runs as a command, by its file's name. That is a job, which runs `members`.
    Command { members: OneOrMore<String> },
    /// Loads the definition whose dotted path a string holds.
    Names { name: Arg },
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(inline)]
pub(crate) struct CallsBack {
    /// The value, or its type. By default the receiver, the annotated parameter, or the selected type.
    pub value: Option<Arg>,
    /// Makes it what a function takes or returns: the function in `value`, or the annotated one. With
    /// neither, `result` is the type that the call is expected to give.
    pub of: Option<Side>,
    /// With `of`, only what is declared inside one of these generic types.
    pub wrapped_in: OneOrMore<String>,
    /// With `subtype_of` alone: whether the members run where an instance is made, and not for all of the
    /// type's users.
    pub when_made: bool,
    /// With `subtype_of` alone: whether they run for the users of the base's type argument instead, as those
    /// of a `Validator<Order>` do for the users of `Order`.
    pub for_type_argument: bool,
    /// Also selects the call on a parameter with no type, if that has one of these names.
    pub on_untyped: OneOrMore<String>,
    /// The members that run. A last `*` stands for any ending.
    pub members: OneOrMore<String>,
    /// The same, for methods that take nothing and give part of the value. A lone `*` is every computed property.
    pub getters: OneOrMore<String>,
    /// Members with one of these annotations run too.
    pub annotated: OneOrMore<String>,
    pub constructors: bool,
    /// Which fields are read or written.
    pub fields: Option<Fields>,
    /// Whether the same is done to the types of those fields and getters.
    pub deep: bool,
    /// Leaves out the members and parameters with these annotations, tags or defaults, and types with these bases.
    pub except: OneOrMore<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Side {
    Parameters,
    Result,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Fields {
    Public,
    All,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub(crate) struct Pages {
    pub types: Arg,
    /// The class that handles the pages; by default the annotated one. Its strings name the types' members.
    pub class: Option<Arg>,
    /// The last two names of the handler by which a route serves the site, as in `site.urls`.
    pub site: OneOrMore<String>,
    /// Under that route's path. `{type}` is the type's name in lower case, and `{package}` the name of the
    /// nearest folder around it that is not among `skip_folders`.
    pub paths: Vec<String>,
    #[serde(default)]
    pub skip_folders: OneOrMore<String>,
    /// The class's members that every page of the site runs, as for a menu.
    #[serde(default)]
    pub on_every_page: OneOrMore<String>,
    /// The types' members that the pages run. They use every field.
    #[serde(default)]
    pub members: OneOrMore<String>,
}

impl Family for CallbackAction {
    fn selector_keys(&self) -> &'static [&'static str] {
        match self {
            Self::CallsBack(_) => &["call", "annotation", "subtype_of"],
            Self::Exposes { .. } | Self::Command { .. } => &["subtype_of"],
            Self::Pages(_) | Self::Names { .. } => &["call", "annotation"],
        }
    }

    fn adds_up(&self) -> bool {
        matches!(self, Self::CallsBack(_))
    }
}
