//! What makes routers and routes.

use schemars::JsonSchema;
use serde::Deserialize;
use strum::VariantNames;

use super::Family;
use crate::format::{Arg, HttpMethod, Verb};

#[derive(Debug, Deserialize, JsonSchema, VariantNames)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum RouteAction {
    /// Makes a router. `method` limits its routes.
    Router { prefix: Option<Arg>, method: Option<Verb>, middleware: Option<Arg> },
    /// Makes a router inside the receiver. `body` is a function that is handed the new router.
    Group { prefix: Option<Arg>, middleware: Option<Arg>, body: Option<Arg> },
    /// Hands `body` a router inside the receiver, and gives the receiver back.
    Include { prefix: Option<Arg>, body: Arg },
    /// Adds a route to the receiver. Of several handlers the last handles and the others are middleware;
    /// a router among them is mounted. A decorator routes to the function under it, and an annotation on
    /// a class gives the prefix of its methods' routes.
    Route {
        #[serde(default)]
        method: Verb,
        path: Option<Arg>,
        handler: Option<Arg>,
        middleware: Option<Arg>,
    },
    /// An annotation whose path joins the `route` beside it, or those of a class's methods. With
    /// `routes_alone`, it makes a route for any method where no `route` stands beside it.
    RoutePath {
        path: Arg,
        #[serde(default)]
        routes_alone: bool,
    },
    /// Limits a route, a router, or the handler that it decorates, to some methods.
    AllowMethods { method: Verb },
    /// Mounts the routers among `targets` on the receiver, and makes middleware of the other targets, or of
    /// the function that it decorates. With `replaces_prefix`, its prefix replaces the router's own.
    Use {
        prefix: Option<Arg>,
        targets: Option<Arg>,
        #[serde(default)]
        replaces_prefix: bool,
    },
    /// Serves a router, making middleware of the functions that wrap it.
    Server { handler: Arg },
    /// Gives `router` back, under a prefix.
    PrefixedRouter { prefix: Arg, router: Arg },
    /// Adds a route for each of a class's conventional methods.
    Resource { path: Arg, class: Arg, methods: Vec<ResourceMethod> },
    /// An annotation that adds a method to its class's `resource`. It lies under the suffix that names one
    /// of the method's parameters, if one does.
    ResourceMethod { method: Verb, path: Option<Arg> },
    /// Puts middleware before the routes of what it decorates, of the route that it is called on, or
    /// of what the same call mounts.
    Guard { middleware: Arg },
    /// Puts middleware before the service's routes that have these paths or classes; with none, before all.
    GlobalMiddleware { middleware: Arg, routes: Option<Arg> },
    /// Gives a prefix to every annotated route of the service.
    GlobalPrefix { prefix: Arg },
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ResourceMethod {
    /// The class's method.
    pub name: String,
    pub method: HttpMethod,
    /// What follows the resource's path.
    pub suffix: String,
    /// The library's base classes that supply the method where the class does not.
    #[serde(default)]
    pub inherited_from: Vec<String>,
}

impl Family for RouteAction {
    fn selector_keys(&self) -> &'static [&'static str] {
        match self {
            Self::RoutePath { .. } | Self::ResourceMethod { .. } => &["annotation"],
            _ => &["call", "annotation"],
        }
    }
}
