//! Taking spans in, and ageing them out.

use serde::Deserialize;

/// The `[traces]` table of `blastline.toml`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {}

/// What trace intake keeps for the life of the engine.
#[derive(Default)]
pub(crate) struct State {}

impl crate::Engine {
    /// Trace intake's lines of `/metrics`, in Prometheus's text format.
    pub fn trace_metrics(&self) -> String {
        let State {} = self.0.traces;
        String::new()
    }
}
