//! What infrastructure, schema and configuration files declare.

#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Declarations {}
