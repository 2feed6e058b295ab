//! Joins what spans show to the routes, RPCs, consumers and tables in code.
//!
//! Invariant: a joined pair is one vertex, the code's. What has no match gets a vertex of its own.

use std::collections::BTreeMap;

use blastline_model::observed::{
    Observations, ObservedParty, Operation, Party, PartyId, RARE_CALLS, ServiceName, Traffic, fold_paths,
};
use blastline_model::stored::{StoredNode, Vertex};
use blastline_model::{ANY_METHOD, EdgeKind, Key, NodeKind, Port};

use crate::link::consumers;
use crate::link::hints::Hinted;
use crate::link::names::{plain, same_operation};
use crate::link::shape::{Shape, best};
use crate::link::system::{Endpoint, System};

/// The operations in a place's code that an observed one is. `is_template` says that its path is
/// as the router declares it.
pub(crate) fn in_place(
    system: &System,
    place: usize,
    operation: &Operation,
    is_template: bool,
) -> Vec<Vertex> {
    let own = system.places[place].operations.iter().copied();
    let own = own.filter(|vertex| system.nodes[vertex].kind == operation.kind());
    match operation {
        Operation::Route { method, path } => {
            let asked = Shape::parse(path);
            let fits = own.filter_map(|vertex| {
                let (own_method, shape) = system.endpoints[&vertex].route()?;
                // The router has said which route this is, so a catch-all did not take it.
                let is_possible =
                    !is_template || !shape.is_catch_all() || asked.is_catch_all() || path.ends_with('/');
                Some((shape.fit(own_method, method, &asked).filter(|_| is_possible)?, vertex))
            });
            let fits = best(fits);
            if fits.is_empty() && is_template {
                under_unknown_prefix(system, place, method, &asked)
            } else {
                fits
            }
        }
        // Zipkin keeps names in lower case, where `shop.catalog/pricecart` is not known for an RPC until here.
        Operation::Named { name } => {
            let Some((service, method)) = name.trim_start_matches('/').rsplit_once(['/', '.']) else {
                return Vec::new();
            };
            let key = Key::Rpc { service: service.to_owned(), method: method.to_owned() };
            own.filter(|vertex| {
                system.endpoints[vertex].key.as_ref().is_some_and(|own| same_operation(&key, own))
            })
            .collect()
        }
        Operation::Job { name } => {
            own.filter(|vertex| plain(&system.nodes[vertex].name) == plain(name)).collect()
        }
        _ => {
            let Some(key) = operation.key() else { return Vec::new() };
            own.filter(|vertex| {
                system.endpoints[vertex].key.as_ref().is_some_and(|own| same_operation(&key, own))
            })
            .collect()
        }
    }
}

/// The route that a declared one is without its first segment: a context path that only the deployment
/// gives, or that a gateway passed on. A segment that starts any route in the code is no such prefix.
fn under_unknown_prefix(system: &System, place: usize, method: &str, asked: &Shape) -> Vec<Vertex> {
    let routes =
        system.places[place].operations.iter().filter_map(|it| Some((*it, system.endpoints[it].route()?)));
    let prefix = asked.words().next();
    if routes.clone().any(|(_, (_, shape))| shape.words().next() == prefix) {
        return Vec::new();
    }
    let Some(tail) = asked.tails().next() else { return Vec::new() };
    best(
        routes.filter(|(_, (_, shape))| **shape == tail).filter_map(|(vertex, (own_method, shape))| {
            Some((shape.fit(own_method, method, &tail)?, vertex))
        }),
    )
}

impl System {
    /// The calls in the window that a service served, but that lost their name to the cap on operations.
    /// While there are any, its endpoints' own counts are only lower bounds. Given an endpoint, this adds
    /// the calls under folded paths that may be that endpoint's.
    pub fn overflowed_calls(&self, service: usize, endpoint: Option<Vertex>) -> u64 {
        let Some(service) = &self.services[service].observed_as else { return 0 };
        let may_hide = |id: &&PartyId| {
            let Party::Operation { service: own, operation: Operation::Route { method, path } } =
                &self.observations.parties[*id].party
            else {
                return false;
            };
            let Some(endpoint) = endpoint.filter(|_| own == service) else { return false };
            let is_it =
                |vertex: &Vertex| *vertex == endpoint || self.endpoints[vertex].method_of == Some(endpoint);
            let route = self.endpoints.get(&endpoint).and_then(Endpoint::route);
            !self.parties[*id].iter().any(is_it)
                && route.is_some_and(|(own_method, shape)| shape.may_be_folded_into(own_method, method, path))
        };
        let overflow = Party::Operation { service: service.clone(), operation: Operation::Overflow }.id();
        let hiding = self.folded.iter().filter(may_hide).chain([&overflow]);
        let observed = hiding.filter_map(|id| self.observations.parties.get(id));
        observed.map(|it| it.traffic.calls + it.traffic.synthetic).sum()
    }
}

pub(crate) fn join(system: &mut System, observations: &Observations, hinted: &Hinted) {
    let services = system.observed_services();
    let (mut methods, tables) = (BTreeMap::new(), tables_by_name(system));
    let in_code = |observed: &ObservedParty| {
        let Party::Operation { service, operation } = &observed.party else { return Vec::new() };
        let place = services.get(service).and_then(|&service| system.services[service].place);
        place.map_or_else(Vec::new, |place| in_place(system, place, operation, observed.declared_route))
    };
    let mut joined: BTreeMap<_, _> = observations.parties.iter().map(|(&id, it)| (id, in_code(it))).collect();
    consumers::join(system, observations, &mut joined);
    let (folded, mut shown) = (fold_strays(observations, &joined), BTreeMap::new());
    for (&id, observed) in &observations.parties {
        let vertices = match &observed.party {
            Party::Operation { service, operation } => {
                let operation = match folded.get(&id) {
                    Some(Party::Operation { operation, .. }) => operation,
                    _ => operation,
                };
                let seen =
                    Seen { id, observed, name: service, service: services.get(service).copied(), operation };
                let mut vertices = joined.remove(&id).unwrap_or_default();
                if vertices.is_empty() {
                    let vertex = shown.entry((service, operation));
                    vertices.push(*vertex.or_insert_with(|| observe_operation(system, &seen, hinted)));
                }
                system.folded.extend(observed.party.is_folded().then_some(id));
                count_operation(system, &seen, vertices, &mut methods)
            }
            Party::Datastore(datastore) => {
                let mut endpoint = Endpoint::default();
                endpoint.count(&observed.traffic, None);
                vec![system.observe("", &datastore.to_string(), NodeKind::Datastore, "", endpoint)]
            }
            Party::Table { datastore, name } => {
                let tables = tables.get(name).cloned();
                let observe = || {
                    vec![system.observe(
                        &datastore.to_string(),
                        name,
                        NodeKind::Table,
                        "",
                        Endpoint::default(),
                    )]
                };
                tables.unwrap_or_else(observe)
            }
            Party::Topic(_) | Party::Peer { .. } | Party::Outside | Party::UnknownCaller => continue,
        };
        system.parties.insert(id, vertices);
    }
    for ((route, _), vertex) in methods {
        let traffic = system.endpoints[&vertex].traffic.clone().unwrap_or_default();
        system.link_in_traces(vertex, EdgeKind::HandlesRoute, route, &traffic);
    }
}

/// Rare paths that no code serves show as one node where a segment takes many values.
fn fold_strays(
    observations: &Observations,
    joined: &BTreeMap<PartyId, Vec<Vertex>>,
) -> BTreeMap<PartyId, Party> {
    let strays = observations.parties.iter().filter(|(id, observed)| {
        observed.party.service().is_some()
            && joined[*id].is_empty()
            && observed.code.is_empty()
            && !observed.declared_route
    });
    let mut folded = fold_paths(strays.map(|(_, observed)| &observed.party));
    folded.retain(|id, _| observations.parties[id].traffic.calls < RARE_CALLS);
    folded
}

struct Seen<'a> {
    id: PartyId,
    observed: &'a ObservedParty,
    name: &'a ServiceName,
    service: Option<usize>,
    operation: &'a Operation,
}

/// Adds an operation's traffic to its vertices. In the result, an `ANY` route gives way to its method's node.
fn count_operation(
    system: &mut System,
    seen: &Seen<'_>,
    mut vertices: Vec<Vertex>,
    methods: &mut BTreeMap<(Vertex, String), Vertex>,
) -> Vec<Vertex> {
    let &Seen { observed, operation, service, .. } = seen;
    for vertex in &mut vertices {
        let endpoint = system.endpoints.entry(*vertex).or_default();
        endpoint.count(&observed.traffic, service);
        if let (Some((ANY_METHOD, _)), Operation::Route { method, .. }) = (endpoint.route(), operation)
            && method != ANY_METHOD
        {
            let route = *vertex;
            *vertex =
                *methods.entry((route, method.clone())).or_insert_with(|| add_method(system, route, method));
            system.endpoints.entry(*vertex).or_default().count(&observed.traffic, service);
        }
    }
    vertices
}

/// An operation with no match in code still depends on the function that its spans name, and on its contract.
fn observe_operation(system: &mut System, seen: &Seen<'_>, hinted: &Hinted) -> Vertex {
    let &Seen { operation, observed, service, .. } = seen;
    let place = service.and_then(|service| system.services[service].place);
    let is_own = |node: &&StoredNode| place.is_some() && system.place_of(node) == place;
    let handlers: Vec<_> =
        hinted.get(&seen.id).into_iter().flatten().filter(is_own).map(|node| node.vertex).collect();
    let endpoint = Endpoint {
        in_code: !handlers.is_empty(),
        is_placeholder: operation.is_placeholder(),
        ..Endpoint::serving(operation.key())
    };
    let suffix = match operation {
        Operation::Consumer { topic } => topic.system.as_deref().unwrap_or_default(),
        _ => "",
    };
    let vertex =
        system.observe(&seen.name.to_string(), &operation.to_string(), operation.kind(), suffix, endpoint);
    for handler in handlers {
        system.link_in_traces(vertex, EdgeKind::HandlesRoute, handler, &observed.traffic);
    }
    if let Operation::Rpc { .. } = operation {
        let contract = Vertex::key(&Key::Contract { name: operation.to_string() });
        system.link_in_traces(vertex, EdgeKind::References, contract, &observed.traffic);
    }
    vertex
}

fn add_method(system: &mut System, route: Vertex, method: &str) -> Vertex {
    let node = &system.nodes[&route];
    let path = node.name.split_once(' ').map_or("/", |(_, path)| path).to_owned();
    let (id, name) = (format!("{}::{method}", node.id).into(), format!("{method} {path}").into());
    let key = Key::Http { method: method.to_owned(), path };
    let endpoint = Endpoint { in_code: true, method_of: Some(route), ..Endpoint::serving(Some(key)) };
    system.add_observed(StoredNode { id, name, ..node.clone() }, endpoint)
}

fn tables_by_name(system: &System) -> BTreeMap<String, Vec<Vertex>> {
    let mut tables = BTreeMap::<_, Vec<_>>::new();
    for port in system.repos.iter().flat_map(|(_, surface)| &surface.ports) {
        if let Some(Port::Serves(Key::Table { name })) = &port.port {
            tables.entry(name.clone()).or_default().push(port.node.vertex);
        }
    }
    tables
}

/// Turns each runtime edge into links between the vertices that its ends were joined to.
pub(crate) fn link_calls(system: &mut System, observations: &Observations) {
    let mut calls = BTreeMap::<_, Traffic>::new();
    for edge in &observations.edges {
        let ends = |id| system.parties.get(id).cloned().unwrap_or_default();
        let (sources, mut targets) = (ends(&edge.source), ends(&edge.target));
        let caller = observations.parties.get(&edge.source).map(|it| &it.party);
        for target in &targets {
            let Some(endpoint) = system.endpoints.get_mut(target) else { continue };
            endpoint.called_from_outside |= caller == Some(&Party::Outside) && edge.traffic.calls > 0;
            endpoint.called_by_services |= !sources.is_empty();
        }
        for source in sources {
            keep_own_tables(system, source, &mut targets);
            for &target in targets.iter().filter(|&&target| target != source) {
                calls.entry((source, edge.kind, target)).or_default().merge(&edge.traffic);
            }
        }
    }
    for ((source, kind, target), traffic) in calls {
        system.link_in_traces(source, kind, target, &traffic);
    }
}

/// Of like-named tables in several repositories, a service means those of its own.
fn keep_own_tables(system: &System, source: Vertex, targets: &mut Vec<Vertex>) {
    let place = system.services_of(&system.nodes[&source]).iter().find_map(|&it| system.services[it].place);
    let repo = place.map(|place| system.places[place].repo);
    let is_own_table =
        |target: &Vertex| repo.is_some() && target.repo() == repo && !system.endpoints.contains_key(target);
    if targets.iter().any(is_own_table) {
        targets.retain(is_own_table);
    }
}
