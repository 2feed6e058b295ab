//! Nodes by key, and the families of types, as answers need to look them up.

use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_64;

use super::{FileAnswers, Finding, NodeKey, Verdict, sites_at};
use crate::graph::{CodeGraph, Node, NodeIndex, Outcome, Site};
use crate::{EdgeKind, NodeKind};

type Lists = FxHashMap<NodeIndex, Vec<NodeIndex>>;

pub struct NodeTable {
    by_key: FxHashMap<NodeKey, NodeIndex>,
    members: Lists,
    bases: Lists,
}

impl NodeTable {
    pub fn new(graph: &CodeGraph) -> Self {
        let mut table =
            Self { by_key: FxHashMap::default(), members: Lists::default(), bases: Lists::default() };
        for (place, node) in graph.nodes.iter().enumerate() {
            table.by_key.insert(NodeKey::of(&node.id), NodeIndex::new(place));
            if let Some(owner) = node.owner {
                table.members.entry(owner).or_default().push(NodeIndex::new(place));
            }
        }
        table.read_bases(graph);
        table
    }

    /// Takes the bases of each type from the graph's sites as they now stand.
    pub(super) fn read_bases(&mut self, graph: &CodeGraph) {
        self.bases.clear();
        for site in &graph.sites {
            if let (EdgeKind::Extends | EdgeKind::Implements, Outcome::Resolved(base)) =
                (site.kind, site.outcome)
            {
                self.bases.entry(site.source).or_default().push(base);
            }
        }
    }

    pub fn get(&self, key: NodeKey) -> Option<NodeIndex> {
        self.by_key.get(&key).copied()
    }

    pub(super) fn targets(&self, verdict: &Verdict) -> Vec<NodeIndex> {
        match verdict {
            Verdict::Nodes(keys) => keys.iter().filter_map(|&key| self.get(key)).collect(),
            _ => Vec::new(),
        }
    }

    pub(super) fn alias(&mut self, key: NodeKey, node: NodeIndex) {
        self.by_key.entry(key).or_insert(node);
    }

    pub fn members(&self, owner: NodeIndex) -> &[NodeIndex] {
        self.members.get(&owner).map_or(&[], Vec::as_slice)
    }

    /// The type, then its declared bases, nearest first.
    pub fn lineage(&self, of: NodeIndex) -> Vec<NodeIndex> {
        let (mut lineage, mut seen, mut next) = (vec![of], FxHashSet::from_iter([of]), 0);
        while let Some(&current) = lineage.get(next) {
            lineage.extend(self.bases.get(&current).into_iter().flatten().filter(|&&base| seen.insert(base)));
            next += 1;
        }
        lineage
    }

    /// A type's methods, inherited ones included, nearest first.
    pub fn methods<'a>(
        &'a self,
        graph: &'a CodeGraph,
        of: NodeIndex,
    ) -> impl Iterator<Item = NodeIndex> + 'a {
        let members = self.lineage(of).into_iter().flat_map(|it| self.members(it).iter().copied());
        members.filter(|&member| graph.node(member).kind == NodeKind::Method)
    }

    /// A digest of the member names of the two types behind an `implements` or `overrides` edge. It
    /// stands in for a site's `lookup`: the edge is believed until either type gains or loses a member.
    pub fn shape(&self, graph: &CodeGraph, source: NodeIndex, target: NodeIndex) -> u64 {
        let of = |end: NodeIndex| {
            let node = graph.node(end);
            let owner = if node.kind.is_type() { end } else { node.owner.unwrap_or(end) };
            let names = self.members(owner).iter().map(|&member| xxh3_64(graph.node(member).name.as_bytes()));
            names.fold(0, u64::wrapping_add)
        };
        of(source).rotate_left(1) ^ of(target)
    }

    /// Drops what no longer holds from the answers for an unchanged file, whose sites are `sites`.
    /// Says whether a finding went.
    pub fn retain_holding(&self, graph: &CodeGraph, sites: &[Site], answers: &mut FileAnswers) -> bool {
        answers.sites.retain(|answer| {
            let site = sites_at(sites, answer.position).first();
            site.is_some_and(|site| site.lookup == answer.lookup) && self.targets_exist(&answer.verdict)
        });
        let before = answers.findings.len();
        answers.findings.retain(|finding| self.finding_holds(graph, finding));
        answers.findings.len() < before
    }

    fn targets_exist(&self, verdict: &Verdict) -> bool {
        match verdict {
            Verdict::Nodes(keys) => keys.iter().all(|key| self.by_key.contains_key(key)),
            _ => true,
        }
    }

    fn finding_holds(&self, graph: &CodeGraph, finding: &Finding) -> bool {
        let Some(source) = self.get(finding.source) else { return false };
        let same_shape =
            |shape| self.targets(&finding.target).iter().all(|&it| self.shape(graph, source, it) == shape);
        self.targets_exist(&finding.target) && finding.shape.is_none_or(same_shape)
    }
}

/// The class that this node constructs, if it is a constructor.
pub(super) fn constructed_by(graph: &CodeGraph, node: &Node) -> Option<NodeIndex> {
    let owner = node.owner.filter(|_| node.kind.is_callable())?;
    let class = graph.node(owner);
    let is_constructor =
        matches!(node.name.as_str(), "__init__" | "__new__" | "constructor" | "<constructor>" | "<init>")
            || (class.kind == NodeKind::Class && node.name == class.name);
    is_constructor.then_some(owner)
}
