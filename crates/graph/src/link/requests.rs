//! Links each HTTP request and RPC that code makes, or that a span made in vain, to what answers it.

use blastline_model::observed::{Observations, Party};
use blastline_model::{ANY_METHOD, EdgeKind, Key, Need, NodeKind, Port};
use rustc_hash::FxHashMap;

use crate::link::directory::{Answer, Directory};
use crate::link::system::{Endpoint, Request, System};

pub(crate) fn join(system: &mut System, observations: &Observations) {
    let directory = Directory::new(system);
    let mut requests = Vec::new();
    for (repository, surface) in &system.repos {
        for port in &surface.ports {
            let Some(Port::Needs(need)) = &port.port else { continue };
            let users = port.users.iter().filter_map(|folder| system.place_at(repository.number, folder));
            let users: Vec<_> = users.collect();
            let Answer { targets, rivals, via } = directory.answer(need, system.place_of(&port.node), &users);
            requests.push(Request {
                stand_in: port.node.vertex,
                key: need.key.clone(),
                users,
                targets,
                rivals,
                via,
            });
        }
    }
    let peers: Vec<_> = observations
        .parties
        .iter()
        .filter_map(|(&id, observed)| {
            let Party::Peer { name, operation } = &observed.party else { return None };
            let key = operation.as_ref().and_then(|operation| operation.key());
            let need =
                key.map(|key| Need { key, host: Some(without_port(name).to_owned()), hints: Vec::new() });
            let targets = need.map(|need| directory.answer(&need, None, &[]).targets).unwrap_or_default();
            Some((id, observed, name, operation, targets, directory.service_at(without_port(name))))
        })
        .collect();
    let (documented, forwards) = (directory.documented_routes(), directory.forwards(&requests));

    link_requests(system, &requests);
    (system.requests, system.forwards) = (requests, forwards);
    for (route, operation) in documented {
        system.link_in_code(route, EdgeKind::References, operation);
    }
    for (id, observed, name, operation, mut targets, service) in peers {
        if targets.is_empty() {
            let (label, kind) = operation
                .as_ref()
                .map_or((name.clone(), NodeKind::Resource), |it| (it.to_string(), it.kind()));
            let key = operation.as_ref().and_then(|operation| operation.key());
            let mut endpoint = Endpoint { is_placeholder: true, ..Endpoint::serving(key) };
            endpoint.count(&observed.traffic, service);
            targets.push(system.observe(name, &label, kind, "peer", endpoint));
        }
        system.parties.insert(id, targets);
    }
}

/// A request to an `ANY` route also depends on the node of its method, where the traced calls start.
fn link_requests(system: &mut System, requests: &[Request]) {
    let mut methods = FxHashMap::<_, Vec<_>>::default();
    for (&vertex, endpoint) in &system.endpoints {
        if let (Some(route), Some((method, _))) = (endpoint.method_of, endpoint.route()) {
            methods.entry(route).or_default().push((method.to_owned(), vertex));
        }
    }
    for request in requests {
        let is_asked = |own: &str| matches!(&request.key, Key::Http { method, .. } if method == own || method == ANY_METHOD);
        let by_method = request.targets.iter().filter_map(|route| methods.get(route)).flatten();
        let by_method = by_method.filter(|(method, _)| is_asked(method)).map(|(_, vertex)| vertex);
        for &target in request.targets.iter().chain(&request.via).chain(by_method) {
            system.link_in_code(request.stand_in, EdgeKind::Requests, target);
        }
    }
}

fn without_port(name: &str) -> &str {
    name.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(name, |(host, _)| host)
}
