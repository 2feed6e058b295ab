//! The format of a model file. The comments on these types are also the published schema's descriptions.

pub(crate) mod actions;
mod conventions;
mod read;
mod routing;
mod values;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use blastline_model::code::Code;
use schemars::JsonSchema;
use serde::Deserialize;
use smol_str::SmolStr;

pub(crate) use actions::Action;
pub(crate) use conventions::Conventions;
pub use read::{BadModel, schema};
pub(crate) use routing::{Covers, ExportedKey, FileRoute, FileRoutes, NameOf, Rewrite, Routing, rewritten};
pub(crate) use values::{Arg, HttpMethod, Name, OneOrMore, Pattern, Place, Verb};

/// What one framework or library does.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Blastline model")]
pub(crate) struct Model {
    /// A repository's model replaces the built-in one of the same name.
    pub name: String,
    #[serde(default)]
    pub description: String,
    /// It also applies to the languages that share modules with these.
    pub languages: OneOrMore<String>,
    /// The imports that its bare names come from, each with whatever lies under it.
    #[serde(default)]
    pub packages: OneOrMore<String>,
    /// Whether its bare names also match where nothing imports or defines them.
    #[serde(default)]
    pub globals: bool,
    /// The methods through which an object handles requests or messages.
    #[serde(default)]
    pub handler_methods: OneOrMore<String>,
    /// Methods that run a function in which their receiver's members need no receiver.
    #[serde(default)]
    pub scope_functions: OneOrMore<String>,
    /// Whether a string in a test that spells the path of a route is taken for a request to it.
    #[serde(default)]
    pub paths_in_tests: bool,
    #[serde(default)]
    pub routing: Routing,
    pub file_routes: Option<FileRoutes>,
    pub proxy_files: Option<actions::settings::ProxyFiles>,
    pub stubs: Option<Stubs>,
    pub conventions: Option<Conventions>,
    #[serde(default)]
    pub mapping: actions::data::Mapping,
    /// The functions through which strings are followed, by their bare names, wherever they come from.
    #[serde(default)]
    pub text: BTreeMap<TextFunction, Vec<String>>,
    pub provider_record: Option<actions::inject::ProviderRecord>,
    /// The library's types and functions, in the syntax of the first of `languages`, so that values keep
    /// their types as they pass through it. Each name at the top is found in any of `packages`.
    #[serde(default)]
    pub declarations: String,

    #[serde(skip)]
    pub declared: OnceLock<Code>,
    /// In the file's order.
    #[serde(skip)]
    pub rules: Vec<Rule>,
    /// The line and the key of each rule and table.
    #[serde(skip)]
    pub outline: Vec<(u32, String)>,
    #[serde(skip)]
    pub id: ModelId,
    #[serde(skip)]
    pub file: String,
    #[serde(skip)]
    pub is_built_in: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ModelId(pub usize);

#[derive(Debug)]
pub(crate) struct Rule {
    pub line: u32,
    /// The name of its table, such as `route`.
    pub kind: &'static str,
    /// What the evidence of an edge calls it: the model's name, then its kind.
    pub label: SmolStr,
    pub selector: Selector,
    pub action: Action,
}

/// The keys that every rule has.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Selector {
    /// Selects the calls of these functions, methods and constructors, decorators among them. `default`
    /// is the package itself.
    pub call: OneOrMore<Name>,
    /// Selects these annotations, attributes or decorators, where they stand on a definition.
    pub annotation: OneOrMore<Name>,
    /// Selects these objects.
    pub object: OneOrMore<Name>,
    /// Selects the variables of these names at the top of a module, which the library reads as settings.
    pub variable: OneOrMore<Name>,
    /// With `call`, the method must belong to one of these types, or to a type derived from one. Alone,
    /// it selects the derived types.
    pub subtype_of: OneOrMore<Name>,
    /// A bare name must follow one of these: its type, its module, or the call that gave its receiver.
    pub on: OneOrMore<String>,
    /// A bare name must be at the top of its package, or else follow one of `on`.
    pub top_level: bool,
}

/// How generated RPC code is named. `{}` stands for the service, and in `A.B` the name `B` must come
/// after one that ends like `A`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Stubs {
    /// Client types, and functions that make clients.
    pub clients: Vec<String>,
    /// Types that a server derives from.
    pub bases: Vec<String>,
    /// Functions whose arguments include a server.
    pub registrars: Vec<String>,
    /// Functions that serve a service at the HTTP routes that its contract binds.
    pub gateways: Vec<String>,
    /// Values that describe a service.
    pub descriptors: Vec<String>,
    /// What a client may append to an RPC's name.
    pub suffixes: Vec<String>,
}

/// What a call makes of strings.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum TextFunction {
    /// Fills the `%s` or `{}` of its receiver, or else of its first argument, with the others.
    Format,
    /// Joins its receiver and arguments, or their items, with `/`.
    JoinPath,
    /// Joins its receiver and arguments, or their items, with nothing between.
    Concat,
    /// Takes a path and then, perhaps, the URL that it is relative to.
    PathThenBase,
    /// Makes a URL of its fields `Host` and `Path`.
    HostAndPath,
    /// Gives its first argument, or with none its receiver, in effect unchanged.
    Same,
    /// Gives its receiver in effect unchanged, whatever its arguments.
    Receiver,
    /// Gives its receiver, or else its argument.
    OrElse,
    /// Reads the setting that its first argument names, with its second as the default. As a
    /// field's decorator, it gives the field that setting.
    Setting,
    /// A member that is the empty string.
    Empty,
    /// Makes a list of its arguments.
    List,
    /// Adds its arguments, or their items, to the list that it is called on.
    AddItems,
    /// Loads the module whose path its first argument holds.
    LoadModule,
}

impl Model {
    /// The line on which one of its tables starts.
    pub fn line_of(&self, table: &str) -> u32 {
        self.outline.iter().find(|(_, key)| key == table).map_or(1, |&(line, _)| line)
    }
}
