//! One service, opened into its operations and what each of them calls or is called by.

use std::collections::BTreeSet;

use blastline_graph::{Link, System, TRACES_PREFIX, View};
use blastline_model::report::{
    Basis, DatastoreUse, Length, MapEdge, Node, Service, ServiceMap, TopicUse, Traffic,
};
use blastline_model::stored::{StoredNode, Vertex};
use blastline_model::{EdgeKind, NodeKind};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::service_map;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Operations {
    pub service: Service,
    /// From its code and from its traces, by name. An `ANY` route gives way to the methods seen on it.
    pub operations: Vec<Operation>,
    /// The map's edges that start or end at it.
    pub edges: Vec<MapEdge>,
    pub datastores: Vec<DatastoreUse>,
    /// What `edges` do not tell of its topics.
    #[serde(default)]
    pub topics: Vec<TopicUse>,
    pub basis: Basis,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Operation {
    #[serde(flatten)]
    pub node: Node,
    /// Null when the service sent no spans.
    pub traffic: Option<Traffic>,
    /// Whether requests start here.
    pub entry_point: bool,
    /// Whether code is known for it.
    pub in_code: bool,
    /// The operations and topics that traces show leading here.
    pub callers: Vec<Neighbour>,
    /// The operations, topics and datastores that traces show it using.
    pub callees: Vec<Neighbour>,
    /// The other services whose code requests it.
    pub requested_by: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Neighbour {
    /// As the map names it: a service, an outside host, a topic or a datastore.
    pub party: String,
    pub id: String,
    pub kind: NodeKind,
    pub name: String,
    pub traffic: Traffic,
}

/// `service` is a place in [`System::services`].
pub fn operations(system: &System, service: usize, window: Length) -> Operations {
    let (view, mut map) = (View::new(system, Vec::new()), service_map(system, &[], window));
    let replaced: BTreeSet<_> = system.endpoints.values().filter_map(|it| it.method_of).collect();
    let operations =
        system.operations_of(service).filter(|it| !it.is_test() && !replaced.contains(&it.vertex));
    let mut operations: Vec<_> = operations.map(|node| operation(&view, &[service], node)).collect();
    operations.sort_by(|a, b| (&a.node.name, &a.node.id).cmp(&(&b.node.name, &b.node.id)));
    let service = map.services.swap_remove(service);
    map.edges.retain(|edge| edge.from == service.name || (edge.to == service.name && !edge.external));
    map.datastores.retain(|it| it.from == service.name);
    map.topics.retain(|it| it.service == service.name);
    let ServiceMap { edges, datastores, topics, basis, .. } = map;
    Operations { service, operations, edges, datastores, topics, basis }
}

/// The host in the id of a node that stands for a call to the outside.
pub fn host_of(id: &str) -> &str {
    let rest = id.strip_prefix(TRACES_PREFIX).and_then(|rest| rest.strip_prefix(':')).unwrap_or(id);
    rest.split("::").next().unwrap_or(rest)
}

/// `node` is one of the system's endpoints, which `services` run.
pub fn operation(view: &View<'_>, services: &[usize], node: &StoredNode) -> Operation {
    let system = view.system;
    let (mut callers, mut callees) = (Vec::new(), Vec::new());
    for link in system.links.iter().filter(|link| link.kind.is_runtime()) {
        if link.target == node.vertex {
            callers.extend(neighbours(view, services, link, link.source));
        } else if link.source == node.vertex {
            let side = if link.kind == EdgeKind::RuntimeConsumes { &mut callers } else { &mut callees };
            side.extend(neighbours(view, services, link, link.target));
        }
    }
    for side in [&mut callers, &mut callees] {
        side.sort_by(|a, b| (&a.party, &a.id).cmp(&(&b.party, &b.id)));
    }
    let endpoint = &system.endpoints[&node.vertex];
    let route = endpoint.method_of.unwrap_or(node.vertex);
    let requests = system.requests.iter().filter(|request| request.targets.contains(&route));
    let users = requests.flat_map(|request| &request.users).flat_map(|&place| &system.places[place].services);
    let users: BTreeSet<_> =
        users.filter(|it| !services.contains(it)).map(|&it| &system.services[it].name).collect();
    Operation {
        node: view.node(node),
        traffic: view.traffic_of(node),
        entry_point: view.is_entry_point(node),
        in_code: endpoint.in_code,
        callers,
        callees,
        requested_by: users.into_iter().map(ToString::to_string).collect(),
    }
}

/// One for each service that runs the link's other end. Tables are left to their datastore.
fn neighbours(view: &View<'_>, own: &[usize], link: &Link, other: Vertex) -> Vec<Neighbour> {
    let node = view.shown(other).filter(|node| node.kind != NodeKind::Table);
    let (Some(node), Some(traffic)) = (node, &link.traffic) else { return Vec::new() };
    let parties = match (node.kind, view.system.services_of(node)) {
        (NodeKind::Topic | NodeKind::Datastore, _) => vec![node.name.as_str()],
        (_, []) => vec![host_of(&node.id)],
        (_, services) => services.iter().map(|&at| view.system.services[at].name.as_str()).collect(),
    };
    let neighbour = |party: &str| Neighbour {
        party: party.to_owned(),
        id: node.id.to_string(),
        kind: node.kind,
        name: node.name.to_string(),
        traffic: view.traffic(traffic, own),
    };
    parties.into_iter().map(neighbour).collect()
}
