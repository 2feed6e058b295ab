//! Where code and production disagree.
//!
//! Invariant: only what both graphs cover is judged. A service with no traces has no unused routes,
//! and one with no code has no unexplained calls.

use std::collections::BTreeSet;

use blastline_link::{Link, System, same_operation};
use blastline_model::report::{Drift, Length, UnexplainedCall, UnhandledEndpoint, UnusedEndpoint};
use blastline_model::stored::{Messaging, StoredNode, Vertex};
use blastline_model::{EdgeKind, Key, NodeKind};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::View;

/// The edges along which one piece of code runs another.
pub const KINDS: [EdgeKind; 7] = {
    use EdgeKind::{Accesses, Calls, Extends, HandlesRoute, Overrides, References, Requests};
    [Accesses, Calls, Extends, HandlesRoute, Overrides, References, Requests]
};

/// For each of [`callers`], all that its code depends on within its process.
pub type Closures = FxHashMap<Vertex, FxHashSet<Vertex>>;

/// The operations that have code and made calls, each with the vertices at which that code starts.
pub fn callers(system: &System) -> Vec<(Vertex, Vec<Vertex>)> {
    let sources: BTreeSet<_> = judged(system).map(|link| link.source).collect();
    let with_code = sources.into_iter().filter(|source| system.endpoints[source].in_code).map(|source| {
        let handlers =
            system.links.iter().filter(|link| link.source == source && link.kind == EdgeKind::HandlesRoute);
        (source, handlers.map(|link| link.target).chain([source]).collect())
    });
    with_code.collect()
}

/// Calls and messages, in the window, from a service whose code is indexed to an endpoint or topic.
fn judged(system: &System) -> impl Iterator<Item = &Link> {
    system.links.iter().filter(|link| {
        let is_recent = link.traffic.as_ref().is_some_and(|traffic| traffic.calls + traffic.unanswered > 0);
        let has_key = system.endpoints.get(&link.target).is_some_and(|endpoint| endpoint.key.is_some());
        is_recent && has_key && link.kind != EdgeKind::RuntimeConsumes && place(system, link.source).is_some()
    })
}

/// The unit that runs an operation, if any of its endpoints or requests were found in its code.
fn place(system: &System, operation: Vertex) -> Option<usize> {
    let services = system.services_of(system.nodes.get(&operation)?);
    let is_understood = |place: &usize| {
        let (repo, unit) = (system.places[*place].repo, &system.places[*place].unit);
        let sends = |it: &Messaging| {
            it.source.repo() == Some(repo) && it.users.iter().any(|user| *user == unit.folder)
        };
        !system.places[*place].operations.is_empty()
            || system.requests.iter().any(|request| request.users.contains(place))
            || system.messaging.iter().any(sends)
    };
    services.iter().find_map(|&service| system.services[service].place).filter(is_understood)
}

pub fn drift(system: &System, closures: &Closures, window: Length) -> Drift {
    let view = View::new(system, Vec::new());
    let mut operations: Vec<_> = system
        .endpoints
        .keys()
        .map(|vertex| &system.nodes[vertex])
        .filter(|it| it.kind.is_operation())
        .collect();
    operations.sort_by_key(|node| (system.services_of(node), &node.name, &node.id));

    let unexplained = judged(system).filter(|link| !is_explained(system, link, closures.get(&link.source)));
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
    let has_code = |at: usize| system.operations_of(at).any(|node| place(system, node.vertex).is_some());
    Drift {
        unused_endpoints: operations.iter().filter_map(|node| unused(&view, node)).collect(),
        unexplained_calls,
        unhandled_endpoints: operations.iter().filter_map(|node| unhandled(&view, node)).collect(),
        untraced_services: names(&|at| view.watched(&[at]).is_none() && has_code(at)),
        services_without_code: names(&|at| system.services[at].traced.is_some() && !has_code(at)),
        basis: view.basis(window),
    }
}

fn unused(view: &View<'_>, node: &StoredNode) -> Option<UnusedEndpoint> {
    let (system, endpoint) = (view.system, &view.system.endpoints[&node.vertex]);
    let is_idle = endpoint.traffic.as_ref().is_none_or(|traffic| traffic.calls + traffic.synthetic == 0);
    let services =
        &system.places[system.place_of(node).filter(|_| is_idle && endpoint.method_of.is_none())?].services;
    let (watched_from, watched_until) = view.watched(services).filter(|_| !services.is_empty())?;
    let last_seen = endpoint.traffic.as_ref().and_then(|traffic| traffic.last_seen);
    Some(UnusedEndpoint { node: view.node(node), watched_from, watched_until, last_seen })
}

fn unhandled(view: &View<'_>, node: &StoredNode) -> Option<UnhandledEndpoint> {
    let endpoint = &view.system.endpoints[&node.vertex];
    let is_loose = endpoint.lacks_handler() && node.kind != NodeKind::Job;
    let traffic = view.traffic_of(node).filter(|traffic| is_loose && traffic.calls > 0)?;
    place(view.system, node.vertex).map(|_| UnhandledEndpoint { node: view.node(node), traffic })
}

/// Whether the caller's own code makes such a call; without code for the operation, whether any of its unit's does.
fn is_explained(system: &System, link: &Link, closure: Option<&FxHashSet<Vertex>>) -> bool {
    let (Some(place), Some(key)) = (place(system, link.source), &system.endpoints[&link.target].key) else {
        return true;
    };
    if let Key::Topic { .. } = key {
        let (repo, folder) = (system.places[place].repo, &system.places[place].unit.folder);
        let mut sends =
            system.messaging.iter().filter(|it| it.kind == EdgeKind::Publishes && it.topic == link.target);
        let in_unit =
            |it: &Messaging| it.source.repo() == Some(repo) && it.users.iter().any(|user| user == folder);
        return sends.any(|it| closure.map_or_else(|| in_unit(it), |closure| closure.contains(&it.source)));
    }
    let target = system.endpoints[&link.target].method_of.unwrap_or(link.target);
    let mut own = system.requests.iter().filter(|it| {
        closure.map_or_else(|| it.users.contains(&place), |closure| closure.contains(&it.stand_in))
    });
    // A request that is linked elsewhere still explains a call to a proxy in front of its endpoint.
    let is_elsewhere = |targets: &[Vertex]| !targets.is_empty() && target.repo().is_some();
    own.any(|request| {
        request.targets.contains(&target)
            || (!is_elsewhere(&request.targets) && same_operation(&request.key, key))
    })
}
