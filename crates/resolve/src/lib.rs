//! The one cross-file resolver, and framework matching.
//!
//! It does no I/O and knows no language by name: differences arrive as a [`Catalog`].

mod builder;
mod declared;
mod units;

use blastline_model::FileFacts;
use blastline_model::graph::CodeGraph;
use blastline_model::rules::Catalog;

/// Builds a repository's graph from the facts of all its files, sorted by path.
pub fn resolve(repo: &str, files: &[FileFacts], _catalog: &Catalog) -> CodeGraph {
    let mut builder = builder::GraphBuilder::new(repo, files, units::find(repo, files));
    declared::resolve(files, &mut builder);
    builder.finish()
}
