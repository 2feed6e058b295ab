//! What declarations need to know about the code that is already in the graph.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use blastline_model::graph::{CodeGraph, Node, NodeFlags, NodeIndex, Outcome, UnitIndex};
use blastline_model::{EdgeKind, Flow, Key, Need, NodeKind, Port};
use rustc_hash::FxHashSet;

/// The indexes are built on first use, since most repositories need few of them.
pub(super) struct Code {
    node_count: usize,
    relation_count: usize,
    /// Pairs of a definition and what it uses, sorted.
    uses: OnceCell<Vec<(NodeIndex, NodeIndex)>>,
    libraries: OnceCell<BTreeSet<(UnitIndex, UnitIndex)>>,
    start_up: OnceCell<FxHashSet<NodeIndex>>,
    serving: OnceCell<FxHashSet<NodeIndex>>,
}

impl Code {
    pub fn of(graph: &CodeGraph) -> Self {
        Self {
            node_count: graph.nodes.len(),
            relation_count: graph.relations.len(),
            uses: OnceCell::new(),
            libraries: OnceCell::new(),
            start_up: OnceCell::new(),
            serving: OnceCell::new(),
        }
    }

    /// The nodes of code, tests left out.
    pub fn nodes<'g>(&self, graph: &'g CodeGraph) -> impl Iterator<Item = (NodeIndex, &'g Node)> + use<'g> {
        let nodes = graph.nodes[..self.node_count].iter().enumerate();
        nodes
            .map(|(place, node)| (NodeIndex::new(place), node))
            .filter(|(_, node)| !node.flags.contains(NodeFlags::TEST))
    }

    /// `starts` and all that they use, at any depth.
    pub fn used_by(
        &self,
        graph: &CodeGraph,
        starts: impl IntoIterator<Item = NodeIndex>,
    ) -> FxHashSet<NodeIndex> {
        let uses = self.uses(graph);
        let (mut seen, mut pending) = (FxHashSet::default(), Vec::from_iter(starts));
        while let Some(node) = pending.pop() {
            if seen.insert(node) {
                let own = uses[uses.partition_point(|pair| pair.0 < node)..]
                    .iter()
                    .take_while(|pair| pair.0 == node);
                pending.extend(own.map(|pair| pair.1));
            }
        }
        seen
    }

    /// Whether `node` runs when its program starts, and behind no endpoint.
    pub fn runs_only_at_start(&self, graph: &CodeGraph, node: NodeIndex) -> bool {
        let is_start =
            |node: &Node| node.kind == NodeKind::File || node.flags.contains(NodeFlags::ENTRY_POINT);
        self.start_up.get_or_init(|| self.used_from(graph, is_start)).contains(&node)
            && !self.is_behind_endpoint(graph, node)
    }

    pub fn is_behind_endpoint(&self, graph: &CodeGraph, node: NodeIndex) -> bool {
        self.serving.get_or_init(|| self.used_from(graph, |node| node.kind.is_operation())).contains(&node)
    }

    fn used_from(&self, graph: &CodeGraph, is_start: fn(&Node) -> bool) -> FxHashSet<NodeIndex> {
        self.used_by(graph, self.nodes(graph).filter(|it| is_start(it.1)).map(|it| it.0))
    }

    /// `unit`, and the units whose code it uses, directly or through others.
    pub fn loaded_by(&self, graph: &CodeGraph, unit: UnitIndex) -> FxHashSet<UnitIndex> {
        let direct = self.libraries.get_or_init(|| {
            let unit_of = |node| {
                Some(graph.node(node))
                    .filter(|it| !it.flags.intersects(NodeFlags::TEST | NodeFlags::BRIDGE))?
                    .unit
            };
            let pairs = self.uses(graph).iter().filter_map(|&(user, used)| unit_of(user).zip(unit_of(used)));
            pairs.filter(|(user, used)| user != used).collect()
        });
        let (mut seen, mut pending) = (FxHashSet::default(), vec![unit]);
        while let Some(user) = pending.pop() {
            if seen.insert(user) {
                pending.extend(
                    direct.range((user, UnitIndex(0))..=(user, UnitIndex(u32::MAX))).map(|pair| pair.1),
                );
            }
        }
        seen
    }

    fn uses(&self, graph: &CodeGraph) -> &[(NodeIndex, NodeIndex)] {
        self.uses.get_or_init(|| {
            let sites = graph.sites.iter().filter_map(|site| match site.outcome {
                Outcome::Resolved(target) => Some((site.source, target)),
                _ => None,
            });
            let relations = graph.relations[..self.relation_count].iter().filter_map(|it| match it.kind {
                EdgeKind::Overrides => Some((it.target, it.source)),
                kind => matches!(kind.flow(), Flow::ToSource | Flow::ToSourceFromSeed)
                    .then_some((it.source, it.target)),
            });
            let mut pairs: Vec<_> = sites.chain(relations).collect();
            pairs.sort_unstable();
            pairs
        })
    }
}

/// The key that a stand-in stands for.
pub(super) fn needed(node: &Node) -> Option<&Key> {
    match node.port.as_deref()? {
        Port::Needs(Need { key, .. }) if node.kind == NodeKind::StandIn => Some(key),
        _ => None,
    }
}
