//! A whole graph in memory, filed for the questions that a selection asks of it.
//!
//! Invariant: every list is in the order of ids, so nothing depends on how the store numbered them.

use std::collections::BTreeMap;

use blastline_model::graph::EdgeFlags;
use blastline_model::rules::Catalog;
use blastline_model::stored::{Mention, Reach, StoredEdge, StoredGap, StoredNode, Tie, Vertex};
use blastline_model::testing::{TestCoverage, TestNotes};
use blastline_model::unseen::{Sign, UnseenCaller};
use blastline_model::{EdgeKind, NodeKind, paths};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use crate::coverage::Coverage;
use crate::loading::Loaders;
use crate::suite::Suite;

/// Owners can only loop in code that does not compile.
const MAX_OWNERS: usize = 32;

/// What the store holds.
#[derive(Default)]
pub struct Rows {
    pub nodes: Vec<StoredNode>,
    pub edges: Vec<StoredEdge>,
    /// Each with its file.
    pub mentions: Vec<(StoredNode, Mention)>,
    pub gaps: Vec<(StoredNode, StoredGap)>,
    pub unseen_callers: Vec<(Vertex, UnseenCaller)>,
    /// Each with its repository.
    pub notes: Vec<(u32, TestNotes)>,
    /// Each with its repository.
    pub coverage: Vec<(u32, TestCoverage)>,
}

/// All that a selection reads. It holds for as long as the generations that it was made from.
pub struct Atlas {
    pub(crate) graph: Graph,
    pub(crate) suite: Suite,
    pub(crate) loaders: Loaders,
    pub(crate) coverage: Coverage,
}

impl Atlas {
    pub fn new(mut rows: Rows, languages: &'static Catalog) -> Self {
        let imported = std::mem::take(&mut rows.coverage);
        let graph = Graph::new(rows, languages);
        let suite = Suite::new(&graph);
        Self {
            loaders: Loaders::new(&graph),
            coverage: Coverage::new(&graph, &suite, imported),
            suite,
            graph,
        }
    }

    pub fn paths(&self, repo: u32) -> Vec<&str> {
        self.graph.files_below(repo, "").map(path_of).collect()
    }

    pub fn count_tests(&self, repo: u32) -> usize {
        self.suite.tests.iter().filter(|it| it.file.repo() == Some(repo)).count()
    }

    pub fn node_with_id(&self, id: &str) -> Option<&StoredNode> {
        let nodes = &self.graph.nodes;
        nodes.binary_search_by(|node| node.id.as_str().cmp(id)).ok().map(|place| &nodes[place])
    }

    /// A file's own node, then its definitions.
    pub fn nodes_in_file(&self, repo: u32, path: &str) -> Vec<&StoredNode> {
        let file = self.graph.file(repo, path);
        file.map_or_else(Vec::new, |file| [file].into_iter().chain(self.graph.definitions(file)).collect())
    }
}

/// An edge, seen from the end at which a change enters it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Hop {
    pub to: Vertex,
    pub tie: Tie,
    pub flags: EdgeFlags,
    pub gate: Reach,
    pub yields: Reach,
}

impl Hop {
    pub fn is(&self, kind: EdgeKind) -> bool {
        self.tie == Tie::Edge(kind)
    }
}

pub(crate) struct Graph {
    pub languages: &'static Catalog,
    pub nodes: Vec<StoredNode>,
    places: FxHashMap<Vertex, usize>,
    hops: FxHashMap<Vertex, Vec<Hop>>,
    files: BTreeMap<(u32, SmolStr), Vertex>,
    definitions: FxHashMap<Vertex, Vec<Vertex>>,
    members: FxHashMap<Vertex, Vec<Vertex>>,
    bases: FxHashMap<Vertex, Vec<Vertex>>,
    overriders: FxHashMap<Vertex, Vec<Vertex>>,
    mentions: FxHashMap<SmolStr, Vec<(Vertex, Mention)>>,
    /// Each with its file.
    pub gaps: Vec<(Vertex, StoredGap)>,
    /// The definitions that code outside the graph may call, each with what suggests that.
    pub called_unseen: FxHashMap<Vertex, Sign>,
    /// By repository.
    pub notes: BTreeMap<u32, TestNotes>,
}

impl Graph {
    fn new(rows: Rows, languages: &'static Catalog) -> Self {
        let Rows { mut nodes, mut edges, mut mentions, mut gaps, mut unseen_callers, notes, .. } = rows;
        // What hands a callback over is not itself called from outside, and edges lead to its tests.
        unseen_callers.retain(|(_, caller)| caller.sign != Sign::Callback);
        nodes.sort_unstable_by(|left, right| left.id.cmp(&right.id));
        let places: FxHashMap<_, _> = nodes.iter().enumerate().map(|(at, node)| (node.vertex, at)).collect();
        let order = |vertex: Vertex| places.get(&vertex).map_or(vertex.0, |&place| place as i64);
        edges.sort_by_cached_key(|edge| (order(edge.source), order(edge.target), edge.tie));
        mentions.sort_by_key(|(file, _)| order(file.vertex));
        gaps.sort_by_key(|(file, gap)| (order(file.vertex), gap.line));

        let is_file = |node: &&StoredNode| node.kind == NodeKind::File;
        let key = |node: &StoredNode| node.vertex.repo().zip(node.file.clone());
        let files: BTreeMap<_, _> =
            nodes.iter().filter(is_file).filter_map(|node| Some((key(node)?, node.vertex))).collect();
        let mut graph = Self {
            nodes: Vec::new(),
            hops: FxHashMap::default(),
            definitions: FxHashMap::default(),
            members: FxHashMap::default(),
            bases: FxHashMap::default(),
            overriders: FxHashMap::default(),
            mentions: FxHashMap::default(),
            gaps: gaps.into_iter().map(|(file, gap)| (file.vertex, gap)).collect(),
            called_unseen: unseen_callers.into_iter().map(|(vertex, it)| (vertex, it.sign)).collect(),
            notes: notes.into_iter().collect(),
            languages,
            places,
            files,
        };
        for node in nodes.iter().filter(|node| !is_file(node)) {
            if let Some(&file) = key(node).and_then(|key| graph.files.get(&key)) {
                graph.definitions.entry(file).or_default().push(node.vertex);
            }
            if let Some(owner) = node.owner {
                graph.members.entry(owner).or_default().push(node.vertex);
            }
        }
        for edge in edges {
            match edge.tie {
                Tie::Edge(EdgeKind::MemberOf) => continue,
                Tie::Edge(EdgeKind::Extends | EdgeKind::Implements) => {
                    graph.bases.entry(edge.source).or_default().push(edge.target)
                }
                Tie::Edge(EdgeKind::Overrides) => {
                    graph.overriders.entry(edge.target).or_default().push(edge.source)
                }
                _ => {}
            }
            let ((from, to), StoredEdge { tie, flags, gate, yields, .. }) = (edge.cause_and_effect(), edge);
            graph.hops.entry(from).or_default().push(Hop { to, tie, flags, gate, yields });
        }
        for (file, mention) in mentions {
            graph.mentions.entry(mention.name.clone()).or_default().push((file.vertex, mention));
        }
        Self { nodes, ..graph }
    }

    pub fn node(&self, vertex: Vertex) -> Option<&StoredNode> {
        self.places.get(&vertex).map(|&place| &self.nodes[place])
    }

    fn listed<'a>(&'a self, list: Option<&'a Vec<Vertex>>) -> impl Iterator<Item = &'a StoredNode> + Clone {
        list.into_iter().flatten().filter_map(|&vertex| self.node(vertex))
    }

    pub fn hops(&self, from: Vertex) -> &[Hop] {
        self.hops.get(&from).map_or(&[], Vec::as_slice)
    }

    pub fn file(&self, repo: u32, path: &str) -> Option<&StoredNode> {
        self.node(*self.files.get(&(repo, path.into()))?)
    }

    pub fn file_of(&self, node: &StoredNode) -> Option<&StoredNode> {
        self.file(node.vertex.repo()?, node.file.as_deref()?)
    }

    pub fn files(&self) -> impl Iterator<Item = &StoredNode> {
        self.nodes.iter().filter(|node| node.kind == NodeKind::File)
    }

    /// The files in and below a folder.
    pub fn files_below(&self, repo: u32, folder: &str) -> impl Iterator<Item = &StoredNode> {
        let start = if folder.is_empty() { SmolStr::default() } else { format!("{folder}/").into() };
        let after = self.files.range((repo, start.clone())..);
        after
            .take_while(move |((at, path), _)| *at == repo && path.starts_with(start.as_str()))
            .filter_map(|(_, &vertex)| self.node(vertex))
    }

    pub fn files_in<'a>(&'a self, repo: u32, folder: &'a str) -> impl Iterator<Item = &'a StoredNode> {
        self.files_below(repo, folder).filter(move |file| paths::folder(path_of(file)) == folder)
    }

    pub fn definitions<'a>(
        &'a self,
        file: &StoredNode,
    ) -> impl Iterator<Item = &'a StoredNode> + Clone + use<'a> {
        self.listed(self.definitions.get(&file.vertex))
    }

    /// The innermost definition at a line.
    pub fn holder(&self, file: &StoredNode, line: u32) -> Option<&StoredNode> {
        let holds =
            |it: &&StoredNode| !it.kind.is_operation() && (it.first_line..=it.last_line).contains(&line);
        self.definitions(file).filter(holds).min_by_key(|it| it.last_line - it.first_line)
    }

    pub fn members<'a>(&'a self, owner: &StoredNode) -> impl Iterator<Item = &'a StoredNode> + use<'a> {
        self.listed(self.members.get(&owner.vertex))
    }

    pub fn owner(&self, node: &StoredNode) -> Option<&StoredNode> {
        self.node(node.owner?)
    }

    /// A node, then what it is a member of, and so on outward.
    pub fn outward<'a>(&'a self, node: &'a StoredNode) -> impl Iterator<Item = &'a StoredNode> {
        std::iter::successors(Some(node), |node| self.owner(node)).take(MAX_OWNERS)
    }

    /// A type, then its bases, nearest first.
    pub fn lineage<'a>(&'a self, class: &'a StoredNode) -> Vec<&'a StoredNode> {
        let (mut lineage, mut next) = (vec![class], 0);
        while let Some(class) = lineage.get(next) {
            for base in self.listed(self.bases.get(&class.vertex)) {
                if lineage.iter().all(|known| known.vertex != base.vertex) {
                    lineage.push(base);
                }
            }
            next += 1;
        }
        lineage
    }

    pub fn overriders<'a>(&'a self, method: &StoredNode) -> impl Iterator<Item = &'a StoredNode> + use<'a> {
        self.listed(self.overriders.get(&method.vertex))
    }

    /// The uses of a name that made no edge, each with its file.
    pub fn mentions<'a>(
        &'a self,
        name: &str,
    ) -> impl Iterator<Item = (&'a StoredNode, &'a Mention)> + use<'a> {
        let found = self.mentions.get(name).into_iter().flatten();
        found.filter_map(|(file, mention)| Some((self.node(*file)?, mention)))
    }

    pub fn is_handler(&self, node: &StoredNode) -> bool {
        self.hops(node.vertex).iter().any(|hop| hop.is(EdgeKind::HandlesRoute))
    }

    /// Whether endpoints lead to a type or to its members, so that its framework's use of it is known.
    pub fn serves_endpoints(&self, class: &StoredNode) -> bool {
        self.is_handler(class) || self.members(class).any(|it| self.is_handler(it))
    }

    /// Whether any known code or endpoint uses it, by its own name or by a method that it overrides.
    pub fn is_used(&self, node: &StoredNode) -> bool {
        self.hops(node.vertex).iter().any(|hop| match hop.tie {
            Tie::Edge(EdgeKind::Overrides) => {
                self.hops(hop.to).iter().any(|it| it.gate == Reach::Slot && it.tie != Tie::Serves)
            }
            // A listener's edge back to its emitter only reports it.
            Tie::Edge(_) if hop.yields == Reach::Last => false,
            // A method may name its receiver's type, which does not keep that in use.
            Tie::Edge(_) => self.node(hop.to).is_some_and(|user| user.owner != Some(node.vertex)),
            Tie::Serves | Tie::Needs => false,
        })
    }
}

pub(crate) fn path_of(node: &StoredNode) -> &str {
    node.file.as_deref().unwrap_or_default()
}

pub(crate) fn repo_of(node: &StoredNode) -> u32 {
    node.vertex.repo().unwrap_or_default()
}
