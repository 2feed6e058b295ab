//! Where code and production disagree.
//!
//! Invariant: only what both graphs cover is judged. A service with no traces has no unused routes,
//! nor has one in an environment that its spans do not name. One with no code has no unexplained calls.

use std::collections::BTreeSet;

use blastline_graph::{Groups, Link, Request, System, View, may_be_topic, same_operation};
use blastline_model::report::{Drift, Length, UnexplainedCall, UnhandledEndpoint, UnusedEndpoint};
use blastline_model::stored::{Messaging, StoredNode, Vertex};
use blastline_model::{EdgeKind, Key, NodeKind};
use rustc_hash::{FxHashMap, FxHashSet};

/// The edges along which one piece of code runs another.
pub const KINDS: [EdgeKind; 7] = {
    use EdgeKind::{Accesses, Calls, Extends, HandlesRoute, Overrides, References, Requests};
    [Accesses, Calls, Extends, HandlesRoute, Overrides, References, Requests]
};

/// For each of [`callers`], all that its code depends on within its process.
pub type Closures = FxHashMap<Vertex, FxHashSet<Vertex>>;

/// The operations that have code and made calls, each with the vertices at which that code starts.
pub fn callers(system: &System) -> Vec<(Vertex, Vec<Vertex>)> {
    let judge = Judge::new(system);
    let sources: BTreeSet<_> = judge.judged().map(|link| link.source).collect();
    let handled = system.links.iter().filter(|link| link.kind == EdgeKind::HandlesRoute);
    let handlers: Groups<_, _> = handled.map(|link| (link.source, link.target)).collect();
    let with_code = sources.into_iter().filter(|source| system.endpoints[source].in_code);
    with_code.map(|source| (source, [handlers.of(&source), &[source]].concat())).collect()
}

struct Judge<'a> {
    system: &'a System,
    /// Both by the place whose code makes them.
    requests: Groups<usize, &'a Request>,
    messaging: Groups<usize, &'a Messaging>,
    stand_ins: Groups<Vertex, &'a Request>,
    sends: Groups<Vertex, &'a Messaging>,
}

pub fn drift(system: &System, closures: &Closures, window: Length) -> Drift {
    let (view, judge) = (View::new(system, Vec::new()), Judge::new(system));
    let mut operations: Vec<_> = system
        .endpoints
        .keys()
        .map(|vertex| &system.nodes[vertex])
        .filter(|it| it.kind.is_operation())
        .collect();
    operations.sort_by_key(|node| (system.services_of(node), &node.name, &node.id));

    let unexplained = judge.judged().filter(|link| !judge.is_explained(link, closures.get(&link.source)));
    let unexplained = unexplained.filter_map(|link| {
        let (from, to) = (&system.nodes[&link.source], &system.nodes[&link.target]);
        let traffic = view.traffic(link.traffic.as_ref()?, system.services_of(from));
        Some(UnexplainedCall { from: view.node(from), to: view.node(to), kind: link.kind, traffic })
    });
    let mut unexplained_calls: Vec<_> = unexplained.collect();
    unexplained_calls
        .sort_by_cached_key(|call| (call.from.service.clone(), call.from.id.clone(), call.to.id.clone()));

    let names = |keep: &dyn Fn(usize) -> bool| {
        (0..system.services.len())
            .filter(|&at| keep(at))
            .map(|at| system.services[at].name.to_string())
            .collect()
    };
    let has_code = |at: usize| system.operations_of(at).any(|node| judge.place(node.vertex).is_some());
    Drift {
        unused_endpoints: operations.iter().filter_map(|node| unused(&view, node)).collect(),
        unexplained_calls,
        unhandled_endpoints: operations.iter().filter_map(|node| unhandled(&view, &judge, node)).collect(),
        untraced_services: names(&|at| view.watched(&[at]).is_none() && has_code(at)),
        services_without_code: names(&|at| system.services[at].traced.is_some() && !has_code(at)),
        services_without_environment: names(&|at| system.lacks_environment(at) && has_code(at)),
        basis: view.basis(window),
    }
}

fn unused(view: &View<'_>, node: &StoredNode) -> Option<UnusedEndpoint> {
    let (system, endpoint) = (view.system, &view.system.endpoints[&node.vertex]);
    let is_idle = endpoint.traffic.as_ref().is_none_or(|traffic| traffic.calls + traffic.synthetic == 0);
    let services =
        &system.places[system.place_of(node).filter(|_| is_idle && endpoint.method_of.is_none())?].services;
    let is_judged = !services.is_empty() && !services.iter().any(|&at| system.lacks_environment(at));
    let (watched_from, watched_until) = view.watched(services).filter(|_| is_judged)?;
    let last_seen = endpoint.traffic.as_ref().and_then(|traffic| traffic.last_seen);
    Some(UnusedEndpoint { node: view.node(node), watched_from, watched_until, last_seen })
}

fn unhandled(view: &View<'_>, judge: &Judge<'_>, node: &StoredNode) -> Option<UnhandledEndpoint> {
    let endpoint = &view.system.endpoints[&node.vertex];
    let is_loose = endpoint.lacks_handler() && node.kind != NodeKind::Job;
    let traffic = view.traffic_of(node).filter(|traffic| is_loose && traffic.calls > 0)?;
    judge.place(node.vertex).map(|_| UnhandledEndpoint { node: view.node(node), traffic })
}

impl<'a> Judge<'a> {
    fn new(system: &'a System) -> Self {
        let users = |it: &'a Messaging| {
            it.users.iter().filter_map(move |folder| Some((system.place_at(it.source.repo()?, folder)?, it)))
        };
        Self {
            system,
            requests: system
                .requests
                .iter()
                .flat_map(|it| it.users.iter().map(move |&user| (user, it)))
                .collect(),
            messaging: system.messaging.iter().flat_map(users).collect(),
            stand_ins: system.requests.iter().map(|it| (it.stand_in, it)).collect(),
            sends: system.messaging.iter().map(|it| (it.source, it)).collect(),
        }
    }

    /// Calls and messages, in the window, from a service whose code is indexed to an endpoint or topic.
    fn judged(&self) -> impl Iterator<Item = &'a Link> {
        let system = self.system;
        system.links.iter().filter(move |link| {
            let is_recent =
                link.traffic.as_ref().is_some_and(|traffic| traffic.calls + traffic.unanswered > 0);
            let has_key = system.endpoints.get(&link.target).is_some_and(|endpoint| endpoint.key.is_some());
            is_recent
                && has_key
                && link.kind != EdgeKind::RuntimeConsumes
                && self.place(link.source).is_some()
        })
    }

    /// The unit that runs an operation, if any of its endpoints or requests were found in its code.
    fn place(&self, operation: Vertex) -> Option<usize> {
        let system = self.system;
        let services = system.services_of(system.nodes.get(&operation)?);
        let is_understood = |place: &usize| {
            !system.places[*place].operations.is_empty()
                || !self.requests.of(place).is_empty()
                || !self.messaging.of(place).is_empty()
        };
        services.iter().find_map(|&service| system.services[service].place).filter(is_understood)
    }

    /// Whether the caller's own code makes such a call; without code for the operation, whether any of its unit's does.
    fn is_explained(&self, link: &Link, closure: Option<&FxHashSet<Vertex>>) -> bool {
        let endpoint = &self.system.endpoints[&link.target];
        let (Some(place), Some(key)) = (self.place(link.source), &endpoint.key) else { return true };
        if let Key::Topic { .. } = key {
            let is_sent = |it: &&Messaging| {
                let sent = self.system.endpoints.get(&it.topic).and_then(|topic| topic.key.as_ref());
                // A span that names only the exchange does not say which of its keys was sent.
                let may_be = || sent.is_some_and(|sent| may_be_topic(sent, key));
                it.kind == EdgeKind::Publishes && (it.topic == link.target || may_be())
            };
            return match closure {
                Some(closure) => closure.iter().flat_map(|vertex| self.sends.of(vertex)).any(is_sent),
                None => self.messaging.of(&place).iter().any(is_sent),
            };
        }
        let target = endpoint.method_of.unwrap_or(link.target);
        // A request that is linked elsewhere still explains a call to a proxy in front of its endpoint.
        let is_elsewhere = |targets: &[Vertex]| !targets.is_empty() && target.repo().is_some();
        let explains = |request: &&Request| {
            request.targets.contains(&target)
                || (!is_elsewhere(&request.targets) && same_operation(&request.key, key))
        };
        match closure {
            Some(closure) => closure.iter().flat_map(|vertex| self.stand_ins.of(vertex)).any(explains),
            None => self.requests.of(&place).iter().any(explains),
        }
    }
}
