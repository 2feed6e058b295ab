//! Assumes who causes the calls that outside code makes, where no model says.
//!
//! - A type *escapes* where it, or an instance, is handed to outside code. Making an instance of a type
//!   with an outside base hands it to that base, and routing to a type hands it to the endpoint.
//! - Its *hooks* are the members that show a sign of an outside caller, and whatever its fields hand over.
//!
//! ```text
//! class Short(Signer):                 `Signer` is from outside
//!     def signature(self): ...         a hook: nothing here calls it
//!     def label(self): ...             no hook: `sign` calls it
//!
//! def sign(text):
//!     return Short().label()           `Short` escapes, so `sign` is assumed to call `signature`
//! ```

use blastline_model::graph::{CodeGraph, EdgeFlags, FileIndex, NodeFlags, NodeIndex, Position, Relation};
use blastline_model::{EdgeKind, NodeKind, Provenance};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::standing::arrows;

const MAX_BASES: usize = 32;
/// How far a type's hooks are sought in the instances that its fields hold.
const MAX_NESTING: u32 = 3;

pub(super) struct Escape {
    /// The code that lets the type go.
    pub holder: NodeIndex,
    pub class: NodeIndex,
    pub is_instance: bool,
    pub at: Option<(FileIndex, Position)>,
    /// What the evidence of its edges says.
    pub label: SmolStr,
}

type Lists = FxHashMap<NodeIndex, Vec<NodeIndex>>;

fn listed(lists: &Lists, node: NodeIndex) -> impl Iterator<Item = NodeIndex> {
    lists.get(&node).into_iter().flatten().copied()
}

struct Hooks<'g> {
    graph: &'g CodeGraph,
    /// The definitions that show a sign.
    signed: &'g FxHashSet<NodeIndex>,
    members: Lists,
    bases: Lists,
    /// The functions that each node hands over, and the types whose instances it does.
    functions: &'g Lists,
    instances: Lists,
}

impl Hooks<'_> {
    fn lineage(&self, class: NodeIndex) -> Vec<NodeIndex> {
        let (mut lineage, mut pending) = (Vec::new(), vec![class]);
        while let Some(class) = pending.pop().filter(|_| lineage.len() < MAX_BASES) {
            if !lineage.contains(&class) {
                lineage.push(class);
                pending.extend(listed(&self.bases, class));
            }
        }
        lineage
    }

    fn collect(&self, class: NodeIndex, nesting: u32, found: &mut Vec<NodeIndex>) {
        let mut nearest = FxHashMap::default();
        for owner in self.lineage(class) {
            for member in listed(&self.members, owner) {
                let node = self.graph.node(member);
                // Of two bases that are not related, each may pass a call on to the other.
                let first = *nearest.entry(&node.name).or_insert(owner);
                let is_hidden = first != owner && self.lineage(first).contains(&owner);
                match node.kind {
                    kind if kind.is_callable() => {
                        found.extend((self.signed.contains(&member) && !is_hidden).then_some(member))
                    }
                    _ if is_hidden || nesting >= MAX_NESTING => {}
                    NodeKind::Field => {
                        found.extend(listed(self.functions, member));
                        listed(&self.instances, member).for_each(|it| self.collect(it, nesting + 1, found));
                    }
                    _ => {}
                }
            }
        }
    }
}

/// Routing to a type hands it over.
pub(super) fn to_endpoints(graph: &CodeGraph) -> impl Iterator<Item = Escape> {
    let routes = graph.relations.iter().filter(|it| it.kind == EdgeKind::HandlesRoute);
    let routes = routes.filter(|it| !graph.node(it.source).flags.contains(NodeFlags::TEST));
    routes.filter(|it| graph.node(it.target).kind.is_type()).map(|it| Escape {
        holder: it.source,
        class: it.target,
        is_instance: false,
        at: it.at,
        label: SmolStr::new_static("escape: its type serves the endpoint"),
    })
}

/// The edges from each escape's holder to the hooks. With them, the hooks that outside code may also reach
/// in some other way, because their type is used where it does not escape.
pub(super) fn edges(
    graph: &CodeGraph,
    escapes: &[Escape],
    signed: &FxHashSet<NodeIndex>,
    functions: &Lists,
) -> (Vec<Relation>, FxHashSet<NodeIndex>) {
    let (members, bases, instances) = Default::default();
    let mut hooks = Hooks { graph, signed, members, bases, functions, instances };
    for (at, node) in graph.nodes.iter().enumerate() {
        let owner = node.owner.filter(|&it| graph.node(it).kind.is_type());
        owner.into_iter().for_each(|it| hooks.members.entry(it).or_default().push(NodeIndex::new(at)));
    }
    for it in escapes.iter().filter(|it| it.is_instance) {
        hooks.instances.entry(it.holder).or_default().push(it.class);
    }
    let holders: FxHashSet<_> = escapes.iter().map(|it| (it.holder, it.class)).collect();
    let routed = escapes.iter().filter(|it| graph.node(it.holder).kind.is_operation());
    let routed: FxHashSet<_> = routed.map(|it| it.class).collect();
    let mut used_elsewhere = FxHashSet::default();
    for it in arrows(graph).filter(|it| graph.node(it.target).kind.is_type()) {
        match it.kind {
            EdgeKind::Extends | EdgeKind::Implements => {
                hooks.bases.entry(it.source).or_default().push(it.target)
            }
            EdgeKind::References
                if !it.flags.contains(EdgeFlags::TYPE_ONLY)
                    && !holders.contains(&(it.source, it.target))
                    && !routed.contains(&it.target)
                    && graph.node(it.source).owner != Some(it.target) =>
            {
                used_elsewhere.insert(it.target);
            }
            _ => {}
        }
    }
    // A recalled file lists its edges in another order.
    for bases in hooks.bases.values_mut() {
        bases.sort_unstable();
        bases.dedup();
    }

    let (mut relations, mut exposed, mut known) = (Vec::new(), FxHashSet::default(), Lists::default());
    for escape in escapes {
        let found = known.entry(escape.class).or_insert_with(|| {
            let mut found = Vec::new();
            hooks.collect(escape.class, 0, &mut found);
            found.sort_unstable();
            found.dedup();
            exposed.extend(found.iter().copied().filter(|_| used_elsewhere.contains(&escape.class)));
            found
        });
        let holder = graph.node(escape.holder);
        let is_loaded = matches!(holder.kind, NodeKind::File | NodeKind::Variable | NodeKind::Constant);
        // A type's own code that hands it over, as by passing `this`, would tie all its hooks together.
        let is_hook = found.binary_search(&escape.holder).is_ok();
        relations.extend(found.iter().filter(|_| !is_hook).map(|&hook| Relation {
            provenance: Provenance::AstAssumed,
            flags: if is_loaded { EdgeFlags::NOT_ON_LOAD } else { EdgeFlags::empty() },
            at: escape.at,
            notes: vec![escape.label.clone()],
            ..Relation::new(escape.holder, EdgeKind::Calls, hook)
        }));
    }
    (relations, exposed)
}
