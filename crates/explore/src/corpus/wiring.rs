//! One repository's edges, between the places of its [`Symbols`].

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use blastline_model::graph::EdgeFlags;
use blastline_model::rules::{Catalog, Modules};
use blastline_model::stored::{StoredEdge, StoredNode, Tie};
use blastline_model::{EdgeKind, NodeKind, paths};
use smol_str::SmolStr;

use super::Symbols;
use crate::rank::importance;

pub struct Wiring {
    /// Source, target and kind; sorted, each once. A definition with no owner is a member of its file.
    pub(crate) inner: Vec<(u32, u32, EdgeKind)>,
    /// The edges that touch a stand-in, a key or a topic, and so lead somewhere only once they are linked.
    pub(crate) loose: Vec<StoredEdge>,
    /// Sorted by user, then by the file that it uses.
    pub(crate) file_ties: Vec<FileTie>,
    importance: OnceLock<Vec<f32>>,
}

/// How one file uses another.
#[derive(Default)]
pub(crate) struct FileTie {
    pub user: usize,
    pub used: usize,
    /// Those of its imports; `None` when the two share a package instead.
    pub import: Option<EdgeFlags>,
    /// Of the first import.
    pub line: Option<u32>,
    pub specifiers: BTreeSet<SmolStr>,
}

impl Wiring {
    pub fn new(symbols: &Symbols, edges: Vec<StoredEdge>, languages: &Catalog) -> Self {
        let (mut inner, mut loose, mut ties) = (Vec::new(), Vec::new(), BTreeMap::new());
        // Linking may make one topic of several.
        let place = |vertex| symbols.place(vertex).filter(|&at| symbols.nodes[at].kind != NodeKind::Topic);
        for edge in edges {
            let (Tie::Edge(kind), Some(source), Some(target)) =
                (edge.tie, place(edge.source), place(edge.target))
            else {
                loose.push(edge);
                continue;
            };
            inner.push((source as u32, target as u32, kind));
            let (Some(user), Some(used)) = (symbols.file_of[source], symbols.file_of[target]) else {
                continue;
            };
            let is_import = kind == EdgeKind::Imports && target == used;
            if user == used
                || !(is_import
                    || is_use_in_package(languages, kind, &symbols.nodes[user], &symbols.nodes[used]))
            {
                continue;
            }
            let tie = ties.entry((user, used, !is_import)).or_insert_with(|| FileTie {
                user,
                used,
                ..FileTie::default()
            });
            if is_import {
                let first_line = symbols.nodes[source].first_line;
                let lines =
                    edge.evidence.sites.iter().map(|site| first_line.saturating_add_signed(site.line));
                tie.line = lines.chain(tie.line).min();
                tie.import = Some(tie.import.unwrap_or(edge.flags) & edge.flags);
                tie.specifiers.extend(edge.evidence.notes);
            } else {
                tie.specifiers.insert(symbols.nodes[target].name.clone());
            }
        }
        let mut file_ties: Vec<_> = ties.into_values().collect();
        file_ties.dedup_by_key(|tie| (tie.user, tie.used));

        let tops = symbols
            .nodes
            .iter()
            .enumerate()
            .filter(|(_, it)| it.owner.is_none() && it.kind != NodeKind::File);
        inner.extend(
            tops.filter_map(|(at, _)| Some((at as u32, symbols.file_of[at]? as u32, EdgeKind::MemberOf))),
        );
        inner.sort_unstable();
        inner.dedup();
        Self { inner, loose, file_ties, importance: OnceLock::new() }
    }

    /// Each node's global importance, from 0 to 1. Worked out on first use.
    pub(crate) fn importance(&self, symbols: &Symbols) -> &[f32] {
        self.importance.get_or_init(|| importance(&symbols.nodes, &self.inner))
    }
}

/// Whether an edge joins two files of one package, which use each other without an import.
fn is_use_in_package(languages: &Catalog, kind: EdgeKind, user: &StoredNode, used: &StoredNode) -> bool {
    use EdgeKind::{Accesses, Calls, Extends, Implements, References};
    matches!(kind, Calls | References | Accesses | Extends | Implements)
        && user.file.as_deref().map(paths::folder) == used.file.as_deref().map(paths::folder)
        && languages.of(user).is_some_and(|it| {
            matches!(it.rules.modules, Modules::Folders | Modules::Namespaces) && !it.rules.declares_contracts
        })
}
