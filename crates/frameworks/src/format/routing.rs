//! The tables of a model that say how its routes behave, and which follow from where files are.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{HttpMethod, OneOrMore, Pattern};

/// How its routers and route patterns behave.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Routing {
    pub middleware_covers: Covers,
    /// Whether a router that is given as a route's handler sees the whole path, not only the rest of it.
    pub handlers_see_whole_path: bool,
    /// What its router is called in a function that nothing is seen to call, such as a plugin.
    pub router_names: OneOrMore<String>,
    /// The variable in which a module lists its routes.
    pub module_routes: Option<String>,
    /// The variable in which a module lists, by dotted name, the middleware of its whole service.
    pub module_middleware: Option<String>,
    /// Applied in order to each route pattern, before its parameters are read.
    pub rewrite: Vec<Rewrite>,
    /// Whether an annotated method whose path starts with `/` ignores its class's prefix.
    pub absolute_method_paths: bool,
    pub placeholders: Vec<Placeholder>,
    /// Whether middleware that is added at a path covers that path alone, unless it ends in a wildcard.
    pub exact_middleware_paths: bool,
    /// Fits the members through which a class, an object or a record handles a route. The group `method`
    /// holds the HTTP method, which is otherwise GET. By default, a class's `get`, `post` and so on.
    pub verb_members: Option<Pattern>,
    /// For each HTTP method, the library's base classes that handle it.
    pub inherited_verbs: BTreeMap<String, Vec<String>>,
    /// Fits text that names a handler. The group `file` ends the path of a file whose default export is a
    /// class, and `member` is one of its methods.
    pub handler_names: Option<Pattern>,
    /// Whether a route with no path has that of the route before it in its chain.
    pub chains_keep_path: bool,
    /// Whether the calls in a router's `block` are the library's though nothing imports them.
    pub blocks_import: bool,
    /// Whether a call with no receiver is made on the class around it, which is a router and a handler.
    pub classes_are_routers: bool,
    /// Fits the names of the bases that a build generates from an API document. A class that has one serves
    /// the document's operations that its methods are named after.
    pub generated_bases: Option<Pattern>,
    /// What precedes the `version` of a router or a route.
    pub version_prefix: String,
    /// The field that holds the prefix of a class's annotated routes.
    pub prefix_member: Option<String>,
    /// The property that is assigned the prefix of all of a service's routes.
    pub prefix_property: Option<String>,
    /// The settings that hold such prefixes, the outermost first.
    pub prefix_settings: OneOrMore<String>,
    /// How its names in manifests start. A unit that depends on it and imports it, but has no route, is a gap.
    pub dependencies: OneOrMore<String>,
}

/// Which of a router's routes its middleware runs for: all, or those added after or before it.
#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Covers {
    #[default]
    All,
    Later,
    Earlier,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rewrite {
    pub pattern: Pattern,
    /// Stands in place of every match. `$1` is the first group.
    pub replace: String,
}

/// Text in an annotated route that stands for the name of its class or method, in lower case.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Placeholder {
    pub text: String,
    pub name_of: NameOf,
    #[serde(default)]
    pub without_suffix: String,
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum NameOf {
    Class,
    Method,
}

/// Routes that follow from where files are, in a folder whose manifest depends on one of `packages`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct FileRoutes {
    /// Files that also mark that folder.
    #[serde(default)]
    pub config_files: Vec<String>,
    /// The first that fits a file decides what it serves.
    pub files: Vec<FileRoute>,
    /// Applied in order to the `path` that a file's pattern takes.
    #[serde(default)]
    pub rewrite: Vec<Rewrite>,
    pub matcher: Option<ExportedKey>,
    /// The export that makes a file a page. Layouts and actions belong to pages alone.
    pub page_export: Option<String>,
    /// The directive that makes a function, or a file's exports, handle POST at each page that imports it.
    pub action_directive: Option<String>,
    /// The exports that serve a router's `module`, each with its method.
    #[serde(default)]
    pub modules: BTreeMap<String, HttpMethod>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct FileRoute {
    /// Fits the file's path in that folder, without its extension. Its group `path` is the route's path,
    /// and `method` its method. With a group `layout`, the exports that handle GET also run for the pages
    /// whose files' paths continue that text.
    pub pattern: Pattern,
    /// The exports that handle the route.
    #[serde(default)]
    pub exports: Vec<String>,
    /// More of them, each with its method.
    #[serde(default)]
    pub methods: BTreeMap<String, HttpMethod>,
    /// By default, the method in each export's name, or else any.
    pub method: Option<HttpMethod>,
    /// Whether the exports run before the routes in the file's folder. With no `path`, before all routes.
    #[serde(default)]
    pub is_middleware: bool,
    /// Whether the file is a layout and nothing else.
    #[serde(default)]
    pub is_layout: bool,
}

/// The exported record, and the key in it, by which a middleware file limits the paths that it covers.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ExportedKey {
    pub export: String,
    pub key: String,
}

pub(crate) fn rewritten(text: &str, rewrites: &[Rewrite]) -> String {
    let apply = |text: String, it: &Rewrite| it.pattern.0.replace_all(&text, &it.replace).into_owned();
    rewrites.iter().fold(text.to_owned(), apply)
}
