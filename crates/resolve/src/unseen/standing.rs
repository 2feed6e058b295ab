//! What the finished graph says of each node: who uses it, and whether a request can get there.

use blastline_model::graph::{CodeGraph, EdgeFlags, NodeFlags, NodeIndex, Outcome};
use blastline_model::{EdgeKind, NodeKind, Provenance};
use rustc_hash::FxHashSet;

/// One site or relation, from code that is no test.
#[derive(Clone, Copy)]
pub(super) struct Arrow {
    pub source: NodeIndex,
    pub kind: EdgeKind,
    pub target: NodeIndex,
    pub flags: EdgeFlags,
    pub is_assumed: bool,
}

/// Those that a change can cross.
pub(super) fn arrows(graph: &CodeGraph) -> impl Iterator<Item = Arrow> {
    let sites = graph.sites.iter().filter_map(|site| {
        let Outcome::Resolved(target) = site.outcome else { return None };
        let (source, kind, flags) = (site.source, site.kind, site.flags);
        Some(Arrow { source, kind, target, flags, is_assumed: false })
    });
    let relations = graph.relations.iter().map(|it| Arrow {
        source: it.source,
        kind: it.kind,
        target: it.target,
        flags: it.flags,
        is_assumed: it.provenance == Provenance::AstAssumed,
    });
    sites.chain(relations).filter(|it| {
        !matches!(it.kind, EdgeKind::MemberOf | EdgeKind::Imports)
            && !it.flags.intersects(EdgeFlags::INERT | EdgeFlags::LAST_STEP)
            && !graph.node(it.source).flags.contains(NodeFlags::TEST)
    })
}

/// It leaves out assumed edges, which count only where they are [served](served).
#[derive(Default)]
pub(super) struct Standing {
    pub used: Vec<bool>,
    /// The same, but not by an override's call of what it overrides.
    pub used_apart: Vec<bool>,
    pub handlers: FxHashSet<NodeIndex>,
    /// What a model's rule says that some code uses.
    pub modelled: FxHashSet<NodeIndex>,
    /// What a template uses.
    pub in_templates: FxHashSet<NodeIndex>,
    /// What a template is assumed to use.
    pub guessed: FxHashSet<NodeIndex>,
    /// Each method, with one that it overrides.
    pub overrides: FxHashSet<(NodeIndex, NodeIndex)>,
}

impl Standing {
    /// Whether it is known how outside code comes to call it.
    pub fn explains(&self, node: NodeIndex) -> bool {
        [&self.handlers, &self.modelled, &self.in_templates].iter().any(|it| it.contains(&node))
    }

    pub fn of(
        graph: &CodeGraph,
        modelled: &[(NodeIndex, bool)],
        is_template: impl Fn(NodeIndex) -> bool,
    ) -> Self {
        let overrides = arrows(graph).filter(|it| it.kind == EdgeKind::Overrides);
        let mut standing = Self {
            used: vec![false; graph.nodes.len()],
            used_apart: vec![false; graph.nodes.len()],
            overrides: overrides.map(|it| (it.source, it.target)).collect(),
            modelled: modelled.iter().map(|it| it.0).collect(),
            ..Self::default()
        };
        let dispatched_by_rule: FxHashSet<_> = modelled.iter().filter(|it| it.1).map(|it| it.0).collect();
        let mut dispatched = FxHashSet::default();
        for Arrow { source, kind, target, flags, is_assumed } in arrows(graph) {
            // A type's own members do not keep it in use.
            let is_inner = graph.node(source).owner == Some(target) && graph.node(target).kind.is_type();
            match kind {
                EdgeKind::HandlesRoute => _ = standing.handlers.insert(target),
                _ if is_assumed && is_template(source) => _ = standing.guessed.insert(target),
                _ if kind == EdgeKind::Overrides || is_assumed || is_inner || source == target => {}
                _ => {
                    let is_virtual = flags.contains(EdgeFlags::VIRTUAL);
                    standing.used[target.get()] = true;
                    standing.used_apart[target.get()] |= !standing.overrides.contains(&(source, target));
                    dispatched.extend(is_virtual.then_some(target));
                    if is_template(source) {
                        standing.in_templates.insert(target);
                    }
                }
            }
        }
        let handled = standing.handlers.clone();
        for &(method, base) in &standing.overrides {
            standing.used[method.get()] |= dispatched.contains(&base);
            standing.used_apart[method.get()] |= dispatched.contains(&base);
            standing.modelled.extend(dispatched_by_rule.contains(&base).then_some(method));
            standing.handlers.extend(handled.contains(&base).then_some(method));
        }
        standing.handlers.iter().for_each(|handler| standing.used[handler.get()] = true);
        standing
    }
}

/// By node, whether some endpoint depends on it.
pub(super) fn served(graph: &CodeGraph) -> Vec<bool> {
    let needs = arrows(graph).filter(|it| graph.node(it.target).kind != NodeKind::StandIn);
    let needs = needs.map(|it| match it.kind {
        EdgeKind::Overrides => (it.target, it.source),
        _ => (it.source, it.target),
    });
    let mut served = vec![false; graph.nodes.len()];
    let is_endpoint = |at: &usize| {
        let node = &graph.nodes[*at];
        node.kind.is_operation() && !node.flags.contains(NodeFlags::TEST)
    };
    let mut pending: Vec<_> = (0..graph.nodes.len()).filter(is_endpoint).map(NodeIndex::new).collect();
    if pending.is_empty() {
        return served;
    }
    let mut needs: Vec<_> = needs.collect();
    needs.sort_unstable();
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut served[node.get()], true) {
            let own = &needs[needs.partition_point(|it| it.0 < node)..];
            pending.extend(own.iter().take_while(|it| it.0 == node).map(|it| it.1));
        }
    }
    served
}
