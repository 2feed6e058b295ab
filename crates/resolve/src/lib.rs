//! The one cross-file resolver, and framework matching.
//!
//! It does no I/O and knows no language by name: differences arrive as a [`Catalog`].
//!
//! Invariant: every reference ends as resolved, external, ambiguous or unresolved, and only a resolved
//! one makes an edge. A shared name alone is never evidence.

mod builder;
mod code;
mod contracts;
mod declared;
mod evaluate;
mod flow;
mod frameworks;
mod hierarchy;
mod layout;
mod modules;
mod nodes;
mod overrides;
mod program;
mod references;
mod slots;
mod units;
mod value;

use blastline_model::FileFacts;
use blastline_model::graph::CodeGraph;
use blastline_model::rules::Catalog;

/// Builds a repository's graph from the facts of all its files, sorted by path.
pub fn resolve(repo: &str, files: &[FileFacts], catalog: &Catalog) -> CodeGraph {
    let mut builder = builder::GraphBuilder::new(repo, files, units::find(repo, files));
    code::resolve(files, catalog, &mut builder);
    declared::resolve(files, &mut builder);
    builder.finish()
}
