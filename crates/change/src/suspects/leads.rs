//! The definitions that differ between two revisions, and the way by which each reaches an endpoint.

use std::collections::BTreeSet;

use blastline_graph::{Groups, Network, Radius, Reached, System};
use blastline_model::NodeKind;
use blastline_model::observed::PartyId;
use blastline_model::report::{Edge, Impact, Node};
use blastline_model::stored::{StoredNode, Vertex};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

/// A definition that differs between the ends of a range.
#[derive(Debug, Clone)]
pub struct Lead {
    /// As the later revision has it, or else the earlier.
    pub node: Node,
    pub before: Option<StoredNode>,
    pub after: Option<StoredNode>,
    pub is_cosmetic: bool,
    /// `None` if the graph shows none. A stack trace may still name it.
    pub way: Option<Way>,
}

#[derive(Debug, Clone)]
pub struct Way {
    pub depth: u32,
    pub confidence: f64,
    /// From the endpoint to the definition.
    pub path: Vec<Edge>,
    /// What uses the definition on that path.
    pub user: Option<StoredNode>,
    /// The traced operations that run it in their own process, whether or not the endpoint needs them.
    pub run_by: Vec<PartyId>,
    /// Whether it has no path, and only sets up those operations as the service starts.
    pub is_set_up: bool,
}

/// By a file's path, the operations that it declares or that it imports the files of.
pub type SetUp = FxHashMap<SmolStr, BTreeSet<Vertex>>;

/// That any one line of such a file bears on an endpoint is a guess.
const SET_UP_CONFIDENCE: f64 = 0.5;
/// About how far another service's endpoint is: past a handler, a client and the call.
const DEPTH_OF_A_CALLEE: u32 = 4;

impl Lead {
    pub fn files(&self) -> impl Iterator<Item = &SmolStr> {
        self.after.iter().chain(&self.before).filter_map(|it| it.file.as_ref())
    }

    pub(super) fn is_run(&self, runs: &dyn Fn(&str) -> bool) -> bool {
        self.node.services.is_empty() || self.node.services.iter().any(|it| runs(it))
    }

    /// An endpoint also changes by a prefix in another file, and a dependency by a lock file.
    pub(super) fn has_own_edit(&self) -> bool {
        !self.node.kind.is_operation() && self.node.kind != NodeKind::Package
    }
}

/// What was asked about, in terms that hold at any revision.
pub struct Goal {
    nodes: Vec<Node>,
    /// The operations that those need, in any service.
    below: Vec<Node>,
    pub(super) parties: BTreeSet<PartyId>,
}

impl Goal {
    pub fn new(system: &System, needed: &Impact) -> Self {
        let nodes: Vec<_> = needed.changed.iter().map(|it| it.node.clone()).collect();
        let below = needed.impacted.iter().map(|it| &it.node).filter(|it| it.kind.is_operation());
        Self { parties: parties_of(system, nodes.iter()), nodes, below: below.cloned().collect() }
    }
}

fn is_among(nodes: &[Node], system: &System, node: &StoredNode) -> bool {
    // An endpoint's id holds its file, which may have moved since.
    let is_same_endpoint = |it: &Node| {
        (it.kind, &it.name) == (node.kind, &node.name)
            && system.services_of(node).iter().any(|&at| it.services.contains(&system.services[at].name))
    };
    nodes.iter().any(|it| it.id == node.id || it.kind.is_operation() && is_same_endpoint(it))
}

/// The traced operations among some nodes.
pub(super) fn parties_of<'a>(system: &System, nodes: impl Iterator<Item = &'a Node>) -> BTreeSet<PartyId> {
    let ids: FxHashSet<_> = nodes.filter(|it| it.kind.is_operation()).map(|it| &it.id).collect();
    let is_listed = |vertex: &Vertex| system.nodes.get(vertex).is_some_and(|it| ids.contains(&it.id));
    system.parties.iter().filter(|(_, vertices)| vertices.iter().any(is_listed)).map(|(&id, _)| id).collect()
}

/// For each seed of a radius that reaches the goal, by its id, how it does.
pub fn ways(radius: &Radius<'_>, goal: &Goal, set_up: &SetUp) -> FxHashMap<SmolStr, Way> {
    let (view, system) = (radius.view, radius.view.system);
    let parties: Groups<_, _> =
        system.parties.iter().flat_map(|(&id, vertices)| vertices.iter().map(move |&it| (it, id))).collect();
    let is_goal = |node: &StoredNode| {
        is_among(&goal.nodes, system, node)
            || parties.of(&node.vertex).iter().any(|it| goal.parties.contains(it))
    };

    // The radius has the best path from any seed. Each seed's own is sought among the few nodes that lead to the goal.
    let mut near: Vec<_> = radius.network.leading_to(|at| is_goal(radius.nodes[at])).into_iter().collect();
    near.sort_unstable();
    let place = |number: usize| near.binary_search(&number).ok();
    let node = |place: usize| radius.nodes[near[place]];
    let hops =
        radius.network.hops.iter().filter_map(|&(from, to, step)| Some((place(from)?, place(to)?, step)));
    let mut network = Network::new(near.len(), hops.collect(), Vec::new());
    let goals: Vec<_> = (0..near.len()).filter(|&at| is_goal(node(at))).collect();

    let operations_running = |seed: &Reached<'_>| {
        let local = radius.network.reached_from(seed.number, |step| !step.is_remote()).into_iter();
        local
            .map(|at| radius.nodes[at])
            .filter(|it| it.kind.is_operation())
            .map(|it| it.vertex)
            .collect::<Vec<_>>()
    };
    let by_setting_up = |seed: &Reached<'_>| {
        let operations = set_up.get(seed.node.file.as_ref()?)?.iter().map(|vertex| &system.nodes[vertex]);
        let needed = operations.clone().filter(|it| is_goal(it) || is_among(&goal.below, system, it));
        // Beside its endpoints a file's definitions are their helpers, and set nothing up.
        let is_above = needed.clone().all(|it| it.file != seed.node.file);
        let depth = needed.map(|it| if is_goal(it) { 1 } else { DEPTH_OF_A_CALLEE }).min()?;
        let sets_up = seed.node.kind == NodeKind::File || is_above && operations_running(seed).is_empty();
        sets_up.then(|| Way {
            depth,
            confidence: SET_UP_CONFIDENCE,
            path: Vec::new(),
            user: None,
            run_by: operations.flat_map(|it| parties.of(&it.vertex)).copied().collect(),
            is_set_up: true,
        })
    };
    let mut by_path = |seed: &Reached<'_>| {
        network.start_from(vec![place(seed.number)?]);
        let depths = network.depths(|_| true);
        let (depth, end) = goals.iter().filter_map(|&at| Some((depths.of(at)?, at))).min()?;
        let witnesses = network.witnesses(&depths, u32::MAX);
        let witness = witnesses.of(end)?;
        let hops: Vec<_> = witnesses.path(&witness).into_iter().map(|hop| network.hops[hop]).collect();
        Some(Way {
            depth,
            confidence: witness.confidence,
            path: hops.iter().rev().map(|(from, to, step)| step.edge(view, node(*from), node(*to))).collect(),
            user: hops.first().map(|&(_, to, _)| node(to).clone()),
            run_by: operations_running(seed).iter().flat_map(|it| parties.of(it)).copied().collect(),
            is_set_up: false,
        })
    };
    let seeds = radius.reached.iter().filter(|it| it.is_seed);
    seeds
        .filter_map(|seed| Some((seed.node.id.clone(), by_path(seed).or_else(|| by_setting_up(seed))?)))
        .collect()
}
