//! What language servers and SCIP indexes said about the code, and how that changes the graph.
//!
//! Invariant: answers are inputs, never edits. The resolver builds its graph without them, and
//! [`apply`] then lays over it those that still hold, so an update and a rebuild agree. An answer
//! holds while its file's bytes, its site's lookups and its target are all as they were.

mod apply;
mod judge;
mod locate;
mod outline;
mod stored;
mod table;
mod text;

pub use apply::apply;
pub use judge::Effects;
pub use locate::{Landing, Locator};
pub use stored::{Digest, FileAnswers, Finding, NodeKey, Outline, OutlineNode, SiteAnswer, Symbol, Verdict};
pub use table::NodeTable;
pub use text::{Encoding, Text, is_word_character};

use crate::Provenance;
use crate::graph::{CodeGraph, FileIndex, Position, Site};

crate::named_enum! {
    /// Who gave an answer. Later ones are applied last, and so win.
    pub enum Producer as "producer" {
        Lsp = (0, "lsp"),
        Scip = (1, "scip"),
    }
}

impl Producer {
    pub const fn provenance(self) -> Provenance {
        match self {
            Self::Lsp => Provenance::LspResolved,
            Self::Scip => Provenance::ScipResolved,
        }
    }
}

/// The sites of one file, in order.
pub fn sites_in(graph: &CodeGraph, file: FileIndex) -> &[Site] {
    let start = graph.sites.partition_point(|site| site.file < file);
    let rest = &graph.sites[start..];
    &rest[..rest.partition_point(|site| site.file == file)]
}

/// The rows for one name among a file's sites. There are several when it has several sources or targets.
pub fn sites_at(sites: &[Site], position: Position) -> &[Site] {
    let rest = &sites[sites.partition_point(|site| site.position < position)..];
    &rest[..rest.partition_point(|site| site.position == position)]
}
