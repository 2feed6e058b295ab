//! What reads the environment and settings.

use schemars::JsonSchema;
use serde::Deserialize;
use strum::VariantNames;

use super::Family;
use crate::format::{Arg, OneOrMore};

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
