//! The one cross-file resolver.
//!
//! It does no I/O and knows no language by name: differences arrive as a [`Catalog`], and what
//! frameworks do as [`Frameworks`]. The public modules are what an interpreter of those needs.
//!
//! Invariant: every reference ends as resolved, external, ambiguous or unresolved, and only a resolved
//! one makes an edge. A shared name alone is never evidence.
//!
//! Start reading at [`update`], then `passes::run`. The modules form layers. Each imports only from the
//! layers above it in this table, and from those before it in its own row.
//!
//! | Layer | Modules |
//! |---|---|
//! | Vocabulary | `ids`, `digest`, `reads`, `seats`, `reliance`, `value`, `library`, `units`, `builder` |
//! | Without code | `declared`, `settings` |
//! | Tables | `source`, `layout`, `modules`, `contract_names`, `hierarchy`, `program`, `gifts`, `ledger` |
//! | Lookups | `contracts`, `evaluate` |
//! | Passes | `assembly`, `overrides`, `clues`, `unwritten`, `receivers`, `references`, `uses`, `usage`, `frameworks` |
//! | Writing the graph | `nodes`, `dispatch`, `proxies`, `code`, `tables`, `unseen` |
//! | Running it all | `memo`, `passes` |
//!
//! One circle must remain: the files of `evaluate` call each other, because the languages' rules do. A
//! member is found in its receiver's type, that type may be a call's result, and which overload is called
//! depends on the types of the arguments, which may be members again.

mod assembly;
mod builder;
mod clues;
mod code;
mod contract_names;
pub mod contracts;
mod declared;
mod digest;
mod dispatch;
pub mod evaluate;
pub mod frameworks;
mod gifts;
mod hierarchy;
mod ids;
mod layout;
mod ledger;
pub mod library;
mod memo;
pub mod modules;
mod nodes;
mod overrides;
mod passes;
pub mod program;
mod proxies;
mod reads;
pub mod receivers;
mod references;
mod reliance;
pub mod seats;
pub mod settings;
mod source;
mod tables;
mod units;
mod unseen;
mod unwritten;
pub mod usage;
mod uses;
pub mod value;

use blastline_model::FileFacts;
use blastline_model::graph::CodeGraph;
use blastline_model::rules::Catalog;

use frameworks::Frameworks;
pub use memo::{FileMemo, Memos, TypesMemo};
pub use source::{Files, Load};

/// Builds a repository's graph from the whole facts of all its files, sorted by path.
pub fn resolve(repo: &str, facts: &[FileFacts], catalog: &Catalog, frameworks: &dyn Frameworks) -> CodeGraph {
    let files = Files { facts, contents: &[], load: &facts, unread: &[] };
    update(repo, files, catalog, frameworks, &mut Memos::default())
}

/// Builds the same graph, [recalling](CodeGraph::recalled) each file whose memo holds, and brings
/// the memos up to date.
pub fn update(
    repo: &str,
    files: Files<'_>,
    catalog: &Catalog,
    frameworks: &dyn Frameworks,
    memos: &mut Memos,
) -> CodeGraph {
    let mut builder = builder::GraphBuilder::new(repo, files.facts, units::find(repo, files.facts));
    let suspects = passes::run(files, catalog, frameworks, memos, &mut builder);
    declared::resolve(files.facts, &mut builder);
    unseen::settle(&mut builder.graph, suspects);
    builder.finish()
}
