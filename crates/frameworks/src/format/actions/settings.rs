//! What reads the environment and settings.

use schemars::JsonSchema;
use serde::Deserialize;
use strum::VariantNames;

use super::Family;
use crate::format::Arg;

#[derive(Debug, Deserialize, JsonSchema, VariantNames)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum SettingAction {
    /// Reads an environment variable.
    ReadEnv { name: Arg },
    /// An object whose members or keys are the environment's variables.
    Environment {},
    /// A type whose fields are read from the environment variables of their names, in upper case.
    Settings {},
}

impl Family for SettingAction {
    fn selector_keys(&self) -> &'static [&'static str] {
        match self {
            Self::Environment {} => &["object"],
            Self::Settings {} => &["subtype_of"],
            _ => &["call", "annotation"],
        }
    }
}
