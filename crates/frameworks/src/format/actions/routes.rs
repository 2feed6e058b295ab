//! What makes routers and routes.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use strum::VariantNames;

use super::Family;
use crate::format::{Arg, HttpMethod, Pattern, Rewrite, Verb};

#[derive(Debug, Deserialize, JsonSchema, VariantNames)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum RouteAction {
    /// Makes a router. So does the constructor of a class that derives from the selected one.
    Router(Box<NewRouter>),
    /// Makes a router inside the receiver.
    Group(Box<NewRouter>),
    /// Makes a router inside the receiver, and gives the receiver back.
    Include(Box<NewRouter>),
    /// Includes the function that each file in a folder exports, under the path of the file's folder.
    IncludeFolder(Box<Folder>),
    /// Wraps a function so that the middleware that it adds also runs on the router that includes it.
    Unscoped { function: Arg },
    /// Sets the prefix of the receiver.
    Prefix { prefix: Arg },
    /// Adds a route to the receiver. Of several handlers the last handles and the others are middleware;
    /// a router among them is mounted. A decorator routes to the function under it, and an annotation on
    /// a class gives the prefix of its methods' routes.
    Route(Box<NewRoute>),
    /// An annotation whose path joins the `route` beside it, or those of a class's methods.
    RoutePath {
        path: Arg,
        /// Whether it makes a route for any method where no `route` stands beside it.
        #[serde(default)]
        routes_alone: bool,
        /// Whether, with no `route` beside it, it mounts the class that its method returns.
        #[serde(default)]
        mounts_result: bool,
    },
    /// An annotation that keeps a method from being routed to, even if the one that it overrides is.
    NoRoute {},
    /// An annotation that says what `text` stands for in the routes of its class or method.
    Placeholder {
        text: String,
        value: Arg,
        #[serde(default)]
        without_suffix: String,
    },
    /// Says how the subtypes of a class are routed to.
    RouteClass(Box<RouteClass>),
    /// Gives a pattern to the `conventional` classes of the service. A parameter that is named as a
    /// placeholder is, `{action}` for `[action]`, takes that placeholder's value.
    Convention(Box<Convention>),
    /// Limits a route, a router, or the handler that it decorates, to some methods.
    AllowMethods { method: Verb },
    /// Mounts the routers among `targets` on the receiver, and makes middleware of the other targets, or of
    /// the function that it decorates.
    Use {
        prefix: Option<Arg>,
        targets: Option<Arg>,
        /// The router to act on, if that is not the receiver.
        parent: Option<Arg>,
        /// Whether its prefix replaces the mounted router's own.
        #[serde(default)]
        replaces_prefix: bool,
    },
    /// Mounts the `targets` of each of a table's `rows` under that row's `prefix`, and so on in `children`.
    MountTable { rows: Arg, prefix: Arg, targets: Arg, children: Arg },
    /// Serves a router, making middleware of the functions that wrap it.
    Server {
        handler: Arg,
        /// Whether a handler that holds no router is a route for every path.
        #[serde(default)]
        routes_alone: bool,
    },
    /// Gives `router` back, under a prefix or behind middleware. Given a handler, it only wraps that.
    PrefixedRouter { prefix: Option<Arg>, router: Arg, middleware: Option<Arg> },
    /// Adds a route for each of a class's conventional methods.
    Resource {
        path: Arg,
        class: Arg,
        methods: Vec<ResourceMethod>,
        /// The fields in which the class may rename the parameter of its suffixes, the strongest first.
        #[serde(default)]
        parameter_members: Vec<String>,
    },
    /// An annotation that adds a method to its class's `resource`. It lies under the suffix that has a
    /// parameter if `of_item` is true or, without that, if the method takes the parameter.
    ResourceMethod { method: Verb, path: Option<Arg>, of_item: Option<Arg> },
    /// Adds a route for each record in `contract` that has the key `path`. What `handlers` holds at the same
    /// place handles it, or else the decorated function.
    Contract(Box<Contract>),
    /// Is one condition in a chain: some of a path, fixed `text` in a path, or a method.
    Step { path: Option<Arg>, text: Option<String>, method: Option<Verb> },
    /// Adds `next` to a chain of steps. If `next` is a router, it is mounted under the chain's path.
    JoinSteps { next: Arg },
    /// Ends a chain of steps with the function that handles it.
    HandleSteps { handler: Arg },
    /// Runs `middleware` for the routes whose patterns hold `pattern`, in which `{}` stands for `name`.
    Converter { name: Arg, pattern: String, middleware: Arg },
    /// Puts middleware before the routes of what it decorates, of the route that it is called on, or
    /// of what the same call mounts.
    Guard { middleware: Arg },
    /// Puts middleware before the service's routes that have these paths or classes; with none, before all.
    GlobalMiddleware {
        middleware: Arg,
        routes: Option<Arg>,
        except: Option<Arg>,
        /// The keys of a record among `routes` or `except`, which picks one method at one path.
        record: Option<RouteKeys>,
    },
    /// Gives a prefix to every annotated route of the service.
    GlobalPrefix {
        prefix: Arg,
        /// The paths that get none.
        except: Option<Arg>,
        /// The keys of a record in `except`.
        record: Option<RouteKeys>,
        /// Limits it to the classes that have one of these annotations, bases or packages.
        classes: Option<Arg>,
    },
    /// Puts the value of the placeholder `[version]` before each annotated route of the service.
    Versioning(Box<Versioning>),
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub(crate) struct NewRouter {
    pub prefix: Option<Arg>,
    /// A type whose `route_path`, after those of the types around it, is the prefix.
    pub prefix_of: Option<Arg>,
    /// A version, which comes before all its prefixes, after `routing.version_prefix`.
    pub version: Option<Arg>,
    /// Limits its routes.
    pub method: Option<Verb>,
    pub middleware: Option<Arg>,
    /// A function that is handed the new router.
    pub body: Option<Arg>,
    /// The function that is meant where `body` is the dotted name of a module.
    pub body_export: Option<String>,
    /// A function in which calls that name no router, and those in the functions that it calls, mean this one.
    pub block: Option<Arg>,
    /// Routers, routes and annotated functions or classes to mount on it.
    pub routes: Option<Arg>,
    /// The router that it is mounted on, if that is not the receiver.
    pub parent: Option<Arg>,
    /// The name by which a route's `router_name` finds it.
    pub name: Option<Arg>,
    /// A file whose exports, as `file_routes.modules` lists them, serve its path and run before its `routes`.
    pub module: Option<Arg>,
    /// Where this is false, its paths end in no slash.
    pub trailing_slash: Option<Arg>,
    /// Whether it serves nothing until it is mounted, so that a mount that is not found is a gap.
    #[serde(default)]
    pub needs_mount: bool,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub(crate) struct NewRoute {
    #[serde(default)]
    pub method: Verb,
    pub path: Option<Arg>,
    /// A type whose `route_path`, after those of the types around it, is the path.
    pub path_of: Option<Arg>,
    pub prefix: Option<Arg>,
    /// A version, which comes before all its prefixes, after `routing.version_prefix`.
    pub version: Option<Arg>,
    /// With none given, the arguments of a call of this call's result.
    pub handler: Option<Arg>,
    pub middleware: Option<Arg>,
    /// The router that it is added to, if that is not the receiver.
    pub parent: Option<Arg>,
    /// The same, by the `name` that the router was given.
    pub router_name: Option<Arg>,
    /// A table of routes. `method`, `path` and `handler` are then read from each row.
    pub each: Option<Arg>,
    /// With `each`: a row is a function, and its annotation of this name holds the method and the path.
    pub described_by: Option<String>,
    /// What the group `suffix` of `routing.verb_members` must be.
    pub member_suffix: Option<Arg>,
    pub members: Option<NamedMembers>,
    /// Whether its handlers are middleware where it has no path, or one that takes all remaining segments.
    #[serde(default)]
    pub wildcard_wraps: bool,
}

/// Text that says which members of a route's class handle it.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NamedMembers {
    pub from: Arg,
    /// Each match has the groups `methods` and `member`.
    pub pattern: Pattern,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub(crate) struct Folder {
    pub folder: Arg,
    pub prefix: Option<Arg>,
    /// The export by which a file adds a prefix of its own.
    pub prefix_export: Option<String>,
    /// Fits the name of a file that stands for its whole folder.
    pub index: Option<Pattern>,
    /// Fits the name of a file whose middleware runs for all that is in its folder.
    pub hooks: Option<Pattern>,
    /// Applied in order to the path of a file's folder.
    #[serde(default)]
    pub rewrite: Vec<Rewrite>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub(crate) struct RouteClass {
    /// Whether each of its public methods that no annotation gives a path is routed by a `convention`.
    #[serde(default)]
    pub conventional: bool,
    /// Fits the path of its file. The group `path` is a route, served as `routing.verb_members` says.
    pub file: Option<Pattern>,
    /// The method that is handed a router.
    pub body: Option<String>,
    /// Where the base's constructor takes that router's prefix.
    pub prefix: Option<Arg>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub(crate) struct Convention {
    pub pattern: Option<Arg>,
    /// The pattern, where the call takes none.
    pub text: Option<String>,
    /// For each parameter that picks a class or a method, where the call may fix its value.
    pub values: BTreeMap<String, Arg>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub(crate) struct Contract {
    pub contract: Arg,
    pub handlers: Option<Arg>,
    pub record: RouteKeys,
    /// Where a call that builds a part of the contract gives that part a prefix.
    pub prefix: Option<Arg>,
    /// The key under which a record in `handlers` holds the function.
    pub handler_key: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub(crate) struct Versioning {
    /// The version of a route that names none.
    pub default: Option<Arg>,
    /// What precedes a version, with `text` as its default.
    pub prefix: Option<Arg>,
    pub text: String,
    /// If this is given, it must be named `in_path`. Otherwise versions are no part of the path.
    pub kind: Option<Arg>,
    #[serde(default)]
    pub in_path: String,
}

/// The keys under which a record describes a route.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct RouteKeys {
    pub path: String,
    pub method: String,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ResourceMethod {
    /// The class's method.
    pub name: String,
    pub method: HttpMethod,
    /// What follows the resource's path. `..` takes a last parameter off it instead.
    pub suffix: String,
    /// The library's base classes that supply the method where the class does not.
    #[serde(default)]
    pub inherited_from: Vec<String>,
}

impl RouteAction {
    pub fn new_router(&self) -> Option<&NewRouter> {
        match self {
            Self::Router(new) | Self::Group(new) | Self::Include(new) => Some(new),
            _ => None,
        }
    }
}

impl Family for RouteAction {
    fn selector_keys(&self) -> &'static [&'static str] {
        match self {
            Self::RoutePath { .. }
            | Self::ResourceMethod { .. }
            | Self::NoRoute {}
            | Self::Placeholder { .. } => &["annotation"],
            Self::RouteClass(_) => &["subtype_of"],
            _ => &["call", "annotation"],
        }
    }
}
