//! Source code, in the one form that every language is lowered to.

#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Code {}
