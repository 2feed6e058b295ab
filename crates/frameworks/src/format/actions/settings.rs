//! What reads the environment and settings.

use schemars::JsonSchema;
use serde::Deserialize;
use strum::VariantNames;

use super::Family;
use crate::format::{Arg, OneOrMore, Pattern};

#[derive(Debug, Deserialize, JsonSchema, VariantNames)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum SettingAction {
    /// Reads an environment variable.
    ReadEnv {
        name: Arg,
        /// Whether its result says if the variable is set, so that the code can do without.
        #[serde(default)]
        optional: bool,
    },
    /// An object whose members or keys are the environment's variables.
    Environment {},
    /// A type whose fields are read from the environment variables of their names, in upper case.
    Settings {
        /// The key or variable in the type's body that gives the start of every name.
        prefix: Option<String>,
    },
    /// Reads a key of the settings files, or the variable that overrides it.
    ReadSetting {
        name: Arg,
        /// By default, whatever argument follows the name.
        default: Option<Arg>,
        /// The section that the name is in.
        under: Option<String>,
        /// Whether the code can do without it, with no default.
        #[serde(default)]
        optional: bool,
    },
    /// Gives a section of the settings, in which keys are then read.
    SettingsSection { name: Arg },
    /// An object whose keys are those of the settings files.
    SettingsObject {},
    /// The strings among its arguments read settings, as `${name}` and `${name:default}`.
    Placeholders {},
    /// Fills the fields of a type from the settings of their names.
    BindSettings(Binding),
    /// An object whose members or keys are set in code: by the variables of some files, or of their classes,
    /// and by assignments to its keys there.
    SettingsInCode {
        /// Each is a word in such a file's name, or the name of its folder.
        files: OneOrMore<String>,
    },
    /// Passes some requests on to another service.
    Proxy(Proxy),
    /// Gives a project of the repository the name by which other services reach it.
    ServiceName {
        name: Arg,
        /// The project's name, as a type or a string, or its path.
        project: Arg,
    },
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Proxy {
    /// By default, the first argument of the call that it is handed to.
    pub path: Option<Arg>,
    /// Whether it also takes all that lies under the path.
    #[serde(default)]
    pub is_prefix: bool,
    pub target: Arg,
    /// The path that it asks for in turn.
    pub becomes: Option<Arg>,
    /// A record of regular expressions and their replacements, or a function or builder's method that has one of each.
    pub rewrite: Option<Arg>,
    /// The builder's method that is given how many segments to drop.
    pub drop_segments: Option<Arg>,
    /// Whether the path at which it is mounted is left out of what it asks for.
    #[serde(default)]
    pub drops_mount: bool,
}

/// Files in which records are a proxy's rules: those under a key that is a path, and those with a `path`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ProxyFiles {
    /// Fits the file's path.
    pub pattern: Pattern,
    /// This and the rest are keys of such a record.
    pub path: OneOrMore<String>,
    /// A URL that is put before the path.
    pub target: OneOrMore<String>,
    /// A URL that replaces the path.
    #[serde(default)]
    pub url: OneOrMore<String>,
    #[serde(default)]
    pub rewrite: OneOrMore<String>,
    /// A record with one of these is something else, such as a redirect.
    #[serde(default)]
    pub unless: OneOrMore<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Binding {
    /// The type, or a value of it. By default, the type that is annotated.
    pub class: Option<Arg>,
    /// The section or its name. By default, the section that is the receiver.
    pub section: Option<Arg>,
    /// The tags that give a field another name.
    #[serde(default)]
    pub tag: OneOrMore<String>,
    /// The tag that gives a field's default.
    pub default_tag: Option<String>,
    /// Whether the names are those of environment variables: in upper case, and joined by `_`.
    #[serde(default)]
    pub variables: bool,
    /// With this, a field without a tag is not filled, and this tag gives the start of the names in a
    /// field that has fields itself.
    pub prefix_tag: Option<String>,
}

impl Family for SettingAction {
    fn selector_keys(&self) -> &'static [&'static str] {
        match self {
            Self::Environment {} | Self::SettingsObject {} | Self::SettingsInCode { .. } => &["object"],
            Self::Settings { .. } => &["subtype_of"],
            _ => &["call", "annotation"],
        }
    }

    fn adds_up(&self) -> bool {
        matches!(self, Self::BindSettings(_))
    }
}
