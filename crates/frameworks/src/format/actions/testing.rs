//! How tests ask for routes and commands without spelling their paths.

use schemars::JsonSchema;
use serde::Deserialize;
use strum::VariantNames;

use super::Family;
use crate::format::Arg;

#[derive(Debug, Deserialize, JsonSchema, VariantNames)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum TestingAction {
    /// Names the routes that the same call adds.
    RouteName(Box<RouteName>),
    /// Gives the URL of the route of this name, whose namespaces are ignored. With `by_handler`, a route that
    /// is given no name has that of its handler.
    UrlFor {
        name: Arg,
        #[serde(default)]
        by_handler: bool,
    },
    /// Runs the repository's command of this name.
    RunsCommand { name: Arg },
    /// In a test, may lead to any route, as a click in a browser does. With `when`, only if that is given.
    AnyRequest { when: Option<Arg> },
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct RouteName {
    pub name: Arg,
    /// With no name given: the field of the routes' class whose value starts with a type. The name is then
    /// that type's, in lower case.
    pub type_in: Option<String>,
    /// What follows the name, for each handler's name. Any other handler adds `-` and its own name, with `-` for `_`.
    #[serde(default)]
    pub suffixes: std::collections::BTreeMap<String, String>,
    /// Where a decorator of such another handler gives it a name of its own.
    pub handler_name: Option<Arg>,
}

impl Family for TestingAction {
    fn selector_keys(&self) -> &'static [&'static str] {
        &["call"]
    }
}
