//! The service map: who calls whom, in code and in traces.

use std::collections::{BTreeMap, BTreeSet};

use blastline_graph::{Groups, Problems, Service as Linked, System, View, gaps};
use blastline_model::EdgeKind;
use blastline_model::observed::{Party, PartyId, Traffic};
use blastline_model::report::{DatastoreUse, Entry, JoinedBy, Length, MapEdge, Service, ServiceMap};
use blastline_model::stored::Vertex;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::silent_services;

mod spellings;
mod topics;

#[derive(Default)]
struct Tally {
    in_code: bool,
    traffic: Option<Traffic>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Callee<'a> {
    Service(usize),
    External(&'a str),
}

struct Mapper<'a> {
    view: &'a View<'a>,
    system: &'a System,
    /// The service of each observed operation.
    services: FxHashMap<PartyId, usize>,
    edges: BTreeMap<(usize, Callee<'a>, Option<&'a str>), Tally>,
}

/// `problems` holds those of every repository.
pub fn service_map(system: &System, problems: &[Problems], window: Length) -> ServiceMap {
    let view = View::new(system, Vec::new());
    let traced = system.observed_services();
    let parties = system.observations.parties.iter();
    let services = parties.filter_map(|(&id, it)| Some((id, *traced.get(it.party.service()?)?))).collect();
    let mut mapper = Mapper { view: &view, system, services, edges: BTreeMap::new() };
    mapper.add_calls();
    mapper.add_requests();
    mapper.add_messages();
    mapper.use_the_codes_topics();
    mapper.fold_keys_into_exchanges();
    let parties = system.observations.parties.iter();
    let served: Groups<_, _> =
        parties.filter_map(|(id, it)| Some((*mapper.services.get(id)?, &it.traffic))).collect();
    let silent = silent_services(system).into_iter().map(|it| it.name).collect();
    ServiceMap {
        services: system
            .services
            .iter()
            .enumerate()
            .map(|(at, service)| mapper.service(at, service, served.of(&at), &silent))
            .collect(),
        edges: mapper.edges(),
        datastores: mapper.datastores(),
        topics: mapper.untold(),
        entries: mapper.entries(),
        environments: system.observations.environments.clone(),
        gaps: gaps::of_map::gaps(system, problems),
        basis: view.basis(window),
    }
}

impl<'a> Mapper<'a> {
    fn party(&self, id: PartyId) -> Option<&'a Party> {
        self.system.observations.parties.get(&id).map(|observed| &observed.party)
    }

    fn services_at(&self, vertex: Vertex) -> &'a [usize] {
        self.system.nodes.get(&vertex).map_or(&[], |node| self.system.services_of(node))
    }

    fn tally(&mut self, from: usize, to: Callee<'a>, via: Option<&'a str>) -> &mut Tally {
        self.edges.entry((from, to, via)).or_default()
    }

    fn add_calls(&mut self) {
        let system = self.system;
        for edge in system
            .observations
            .edges
            .iter()
            .filter(|it| matches!(it.kind, EdgeKind::RuntimeCalls | EdgeKind::RuntimeRpc))
        {
            let Some(&from) = self.services.get(&edge.source) else { continue };
            let to = match (self.services.get(&edge.target), self.party(edge.target)) {
                (Some(&service), _) => Callee::Service(service),
                (None, Some(Party::Peer { name, .. })) => {
                    let mut vertices = system.parties.get(&edge.target).into_iter().flatten();
                    let service = vertices.find_map(|&vertex| self.services_at(vertex).first());
                    service.map_or(Callee::External(name), |&service| Callee::Service(service))
                }
                _ => continue,
            };
            self.tally(from, to, None).traffic.get_or_insert_default().merge(&edge.traffic);
        }
    }

    fn add_requests(&mut self) {
        let system = self.system;
        for &(rule, to) in &system.forwards {
            for &from in self.services_at(rule).iter().filter(|&&from| from != to) {
                self.tally(from, Callee::Service(to), None).in_code = true;
            }
        }
        for request in &system.requests {
            for place in request.users.iter().map(|&place| &system.places[place]) {
                // A call through a proxy that is a service is a call to that proxy.
                let proxy = request.via.iter().find(|&&rule| !self.services_at(rule).is_empty());
                for &target in proxy.map_or(&request.targets[..], std::slice::from_ref) {
                    let callees = self.services_at(target).iter().filter(|to| !place.services.contains(to));
                    for (&from, &to) in
                        callees.flat_map(|to| place.services.iter().map(move |from| (from, to)))
                    {
                        self.tally(from, Callee::Service(to), None).in_code = true;
                    }
                }
            }
        }
    }

    fn edges(&self) -> Vec<MapEdge> {
        let name = |at: usize| self.system.services[at].name.to_string();
        let edges = self.edges.iter().map(|((from, to, via), tally)| MapEdge {
            from: name(*from),
            to: match to {
                Callee::Service(service) => name(*service),
                Callee::External(peer) => (*peer).to_owned(),
            },
            via: via.map(str::to_owned),
            in_code: tally.in_code,
            in_traces: tally.traffic.is_some(),
            external: matches!(to, Callee::External(_)),
            traffic: tally
                .traffic
                .as_ref()
                .map(|traffic| self.view.traffic(traffic, &[*from]))
                .unwrap_or_default(),
        });
        edges.collect()
    }

    fn datastores(&self) -> Vec<DatastoreUse> {
        let mut uses = BTreeMap::<_, (Traffic, BTreeSet<&String>)>::new();
        for edge in &self.system.observations.edges {
            match (self.services.get(&edge.source), self.party(edge.target)) {
                (Some(&from), Some(Party::Datastore(store))) => {
                    uses.entry((from, store)).or_default().0.merge(&edge.traffic)
                }
                (Some(&from), Some(Party::Table { datastore, name })) => {
                    _ = uses.entry((from, datastore)).or_default().1.insert(name)
                }
                _ => {}
            }
        }
        let uses = uses.into_iter().map(|((from, store), (traffic, tables))| DatastoreUse {
            from: self.system.services[from].name.to_string(),
            name: store.to_string(),
            system: store.system.clone(),
            tables: tables.into_iter().cloned().collect(),
            traffic: self.view.traffic(&traffic, &[from]),
        });
        uses.collect()
    }

    fn entries(&self) -> Vec<Entry> {
        let mut entries = BTreeMap::<_, Traffic>::new();
        for edge in self.system.observations.edges.iter().filter(|it| !self.services.contains_key(&it.source))
        {
            let vertex = self.system.parties.get(&edge.target).and_then(|vertices| vertices.first());
            if let (Some(from), Some(&service), Some(vertex)) =
                (self.party(edge.source), self.services.get(&edge.target), vertex)
            {
                let operation = self.system.nodes[vertex].name.to_string();
                entries.entry((service, operation, from.to_string())).or_default().merge(&edge.traffic);
            }
        }
        let entries = entries.into_iter().map(|((service, operation, from), traffic)| Entry {
            from,
            service: self.system.services[service].name.to_string(),
            operation,
            traffic: self.view.traffic(&traffic, &[service]),
        });
        entries.collect()
    }

    fn service(
        &self,
        at: usize,
        service: &Linked,
        operations: &[&Traffic],
        silent: &FxHashSet<String>,
    ) -> Service {
        let system = self.system;
        let (place, traced) = (service.place.map(|place| &system.places[place]), service.traced.as_ref());
        let mut served = Traffic::default();
        operations.iter().for_each(|traffic| served.merge(traffic));
        let endpoints = system.operations_of(at).map(|node| &system.endpoints[&node.vertex]);
        Service {
            name: service.name.to_string(),
            namespace: traced.and_then(|it| it.name.namespace.clone()),
            repo: place.map(|place| place.repo_name.clone()),
            folder: place.map(|place| {
                if place.unit.folder.is_empty() { ".".to_owned() } else { place.unit.folder.clone() }
            }),
            traced: traced.is_some(),
            joined_by: traced.and(service.joined_by),
            reason: reason(service, system.window.environment.as_deref()),
            endpoints: endpoints.filter(|it| !it.is_placeholder && it.method_of.is_none()).count() as u32,
            traffic: traced.map(|_| self.view.traffic(&served, &[at])),
            first_seen: traced.map(|it| it.first_seen),
            last_seen: traced.map(|it| it.last_seen),
            silent: silent.contains(service.name.as_str()),
            deployments: traced.map(|it| it.deployments.clone()).unwrap_or_default(),
        }
    }
}

fn reason(service: &Linked, environment: Option<&str>) -> String {
    let reason = match (&service.traced, service.joined_by) {
        (None, _) if service.place.is_none() => "named as a caller in a log; it has sent no traces",
        (None, _) => "found in code; it has sent no traces",
        (Some(_), None) => {
            return format!(
                "no folder matches; name it in blastline.toml, under [services]: {:?} = \"its/folder\"",
                service.name
            );
        }
        (_, Some(JoinedBy::Config)) => "joined by blastline.toml",
        (_, Some(JoinedBy::DeclaredName)) => "joined by OTEL_SERVICE_NAME in its Compose or Kubernetes file",
        (_, Some(JoinedBy::Name)) => "joined by the folder's name",
        (_, Some(JoinedBy::Host)) => "joined by the name of its Compose or Kubernetes service",
        (_, Some(JoinedBy::Endpoints)) => "joined by the endpoints that it serves",
        (_, Some(JoinedBy::CodeAttributes)) => "joined by the code that its spans name",
    };
    let reason = match environment.filter(|_| service.traced.is_none()) {
        Some(environment) => format!("{reason} in {environment}"),
        None => reason.to_owned(),
    };
    match service.observed_as.as_ref().filter(|it| it.name != service.name && it.to_string() != service.name)
    {
        Some(observed) => format!("{reason}; its spans call it {observed}"),
        None => reason,
    }
}
