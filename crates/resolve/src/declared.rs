//! Resolves infrastructure, schemas and dependencies.

use blastline_model::FileFacts;

use crate::builder::GraphBuilder;

/// Runs after code and its endpoints are in the graph.
pub(crate) fn resolve(_files: &[FileFacts], _builder: &mut GraphBuilder) {}
