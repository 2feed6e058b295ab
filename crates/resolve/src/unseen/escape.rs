//! Assumes who causes the calls that outside code makes, where no model says.
//!
//! - A type *escapes* where it, or an instance, is handed to outside code. Making an instance of a type
//!   with an outside base hands it to that base, and routing to a type hands it to the endpoint.
//!   A function escapes into the object that it is left with.
//! - A type's *hooks* are the members that show a sign of an outside caller, and whatever its fields hand over.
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

use super::standing::{Standing, arrows};

const MAX_BASES: usize = 32;
/// An object that more handlers than this use is an application or a router, and does not run all that it keeps.
const MAX_HANDLERS: usize = 4;
/// How far a type's hooks are sought in the instances that its fields hold.
const MAX_NESTING: u32 = 3;

pub(super) struct Escape {
    /// The code that lets the type go, or the variable whose object keeps the function.
    pub holder: NodeIndex,
    /// The type or the function.
    pub class: NodeIndex,
    pub way: Way,
    pub at: Option<(FileIndex, Position)>,
    /// What the evidence of its edges says.
    pub label: SmolStr,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Way {
    Type,
    Instance,
    /// An instance is made, and not seen to be handed over.
    Made,
    Function,
}

/// What suggests that outside code calls a node.
#[derive(Default)]
pub(super) struct Signs {
    /// The definitions that show a sign.
    pub signed: FxHashSet<NodeIndex>,
    /// Those of them that nothing calls, and that have a name which libraries look for.
    pub sought: FxHashSet<NodeIndex>,
    /// The functions that each node hands over.
    pub functions: Lists,
}

type Lists = FxHashMap<NodeIndex, Vec<NodeIndex>>;

fn listed(lists: &Lists, node: NodeIndex) -> impl Iterator<Item = NodeIndex> {
    lists.get(&node).into_iter().flatten().copied()
}

struct Hooks<'g> {
    graph: &'g CodeGraph,
    signs: &'g Signs,
    members: Lists,
    bases: Lists,
    /// The types whose instances each node hands over.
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
                        found.extend((self.signs.signed.contains(&member) && !is_hidden).then_some(member))
                    }
                    _ if is_hidden || nesting >= MAX_NESTING => {}
                    NodeKind::Field => {
                        found.extend(listed(&self.signs.functions, member));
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
        way: Way::Type,
        at: it.at,
        label: SmolStr::new_static("escape: its type serves the endpoint"),
    })
}

/// The edges from each escape's holder to the hooks. With them, the hooks that outside code may also reach
/// in some other way, because their type is used where it does not escape.
pub(super) fn edges(
    graph: &CodeGraph,
    escapes: &[Escape],
    signs: &Signs,
    standing: &Standing,
) -> (Vec<Relation>, FxHashSet<NodeIndex>) {
    let (members, bases, instances) = Default::default();
    let mut hooks = Hooks { graph, signs, members, bases, instances };
    for (at, node) in graph.nodes.iter().enumerate() {
        let owner = node.owner.filter(|&it| graph.node(it).kind.is_type());
        owner.into_iter().for_each(|it| hooks.members.entry(it).or_default().push(NodeIndex::new(at)));
    }
    for it in escapes.iter().filter(|it| it.way == Way::Instance) {
        hooks.instances.entry(it.holder).or_default().push(it.class);
    }
    let holders: FxHashSet<_> = escapes.iter().map(|it| (it.holder, it.class)).collect();
    let routed = escapes.iter().filter(|it| graph.node(it.holder).kind.is_operation());
    let routed: FxHashSet<_> = routed.map(|it| it.class).collect();
    let (mut used_elsewhere, mut made) = (FxHashSet::default(), FxHashSet::default());
    for it in arrows(graph).filter(|it| graph.node(it.target).kind.is_type()) {
        match it.kind {
            EdgeKind::Extends | EdgeKind::Implements => {
                hooks.bases.entry(it.source).or_default().push(it.target)
            }
            EdgeKind::Calls => _ = made.insert(it.target),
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

    let (mut relations, mut exposed, mut known) =
        (kept(graph, escapes, standing), FxHashSet::default(), Lists::default());
    for escape in escapes.iter().filter(|it| it.way != Way::Function) {
        let found = known.entry(escape.class).or_insert_with(|| {
            let mut found = Vec::new();
            hooks.collect(escape.class, 0, &mut found);
            found.sort_unstable();
            found.dedup();
            exposed.extend(found.iter().copied().filter(|_| used_elsewhere.contains(&escape.class)));
            found
        });
        // A type that the repository makes or queries itself is handed over as a key, as a stored record's is.
        let is_key = escape.way == Way::Type
            && !routed.contains(&escape.class)
            && (made.contains(&escape.class) || used_elsewhere.contains(&escape.class));
        // A hook that hands its own type over, as by passing `this`, would tie all the hooks together.
        if is_key || found.binary_search(&escape.holder).is_ok() {
            exposed.extend(found.iter().copied().filter(|_| is_key));
            continue;
        }
        let run = found.iter().filter(|it| escape.way != Way::Made || signs.sought.contains(it));
        relations.extend(run.map(|&hook| escape.edge(graph, hook)));
    }
    (relations, exposed)
}

/// The edges from variables to the functions that their objects keep.
fn kept(graph: &CodeGraph, escapes: &[Escape], standing: &Standing) -> Vec<Relation> {
    let kept = escapes.iter().filter(|it| it.way == Way::Function && !standing.explains(it.class));
    let mut users: FxHashMap<_, _> = kept.clone().map(|it| (it.holder, FxHashSet::default())).collect();
    if users.is_empty() {
        return Vec::new();
    }
    for it in arrows(graph).filter(|it| standing.handlers.contains(&it.source)) {
        users.get_mut(&it.target).into_iter().for_each(|users| _ = users.insert(it.source));
    }
    kept.filter(|it| users[&it.holder].len() <= MAX_HANDLERS).map(|it| it.edge(graph, it.class)).collect()
}

impl Escape {
    fn edge(&self, graph: &CodeGraph, hook: NodeIndex) -> Relation {
        let is_loaded =
            matches!(graph.node(self.holder).kind, NodeKind::File | NodeKind::Variable | NodeKind::Constant);
        Relation {
            provenance: Provenance::AstAssumed,
            flags: if is_loaded { EdgeFlags::NOT_ON_LOAD } else { EdgeFlags::empty() },
            at: self.at,
            notes: vec![self.label.clone()],
            ..Relation::new(self.holder, EdgeKind::Calls, hook)
        }
    }
}
