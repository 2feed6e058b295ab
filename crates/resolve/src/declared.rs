//! Resolves infrastructure, schemas and dependencies.

use blastline_model::FileFacts;

use crate::builder::GraphBuilder;
use crate::units;

/// Runs after code and its endpoints are in the graph.
pub(crate) fn resolve(_files: &[FileFacts], builder: &mut GraphBuilder) {
    units::mark_services(&mut builder.graph);
}
