//! Names the services, and joins each traced one to the unit that holds its code.
//!
//! Invariant: a stronger reason is tried for every service before a weaker one is tried for any, and
//! a tie joins nothing.

use std::collections::{BTreeMap, BTreeSet};

use blastline_model::Key;
use blastline_model::observed::{Observations, Operation, Party, PartyId, ServiceName};
use blastline_model::report::JoinedBy;
use smol_str::SmolStr;

use crate::link::Groups;
use crate::link::hints::Hinted;
use crate::link::names::plain;
use crate::link::operations::in_place;
use crate::link::shape::Shape;
use crate::link::shortlist::Shortlists;
use crate::link::system::{Service, System};

/// Every service has these, so sharing one says nothing.
const COMMON_WORDS: [&str; 9] =
    ["health", "healthz", "healthcheck", "livez", "metrics", "ping", "ready", "readyz", "status"];

/// A name that a repository gives one of its units.
struct Label {
    name: String,
    place: usize,
    by: JoinedBy,
}

/// What joining looks up.
struct Evidence<'a> {
    system: &'a System,
    hinted: &'a Hinted,
    /// Places, by each name that would join them for a reason.
    named: Groups<(JoinedBy, String), usize>,
    serving: Shortlists<usize>,
    parties: Groups<&'a ServiceName, PartyId>,
    callees: Groups<PartyId, PartyId>,
}

pub(crate) fn join(system: &mut System, observations: &Observations, hinted: &Hinted) {
    let labels = labels(system);
    let callers = observations.parties.values().filter_map(|observed| observed.party.service());
    let watched = Vec::from_iter(
        observations.services.iter().map(|it| &it.name).chain(callers).collect::<BTreeSet<_>>(),
    );
    let evidence = Evidence::new(system, &labels, hinted);
    let mut joins: Vec<Option<(usize, JoinedBy)>> = vec![None; watched.len()];
    for &by in JoinedBy::ALL {
        let taken: BTreeSet<_> = joins.iter().flatten().map(|&(place, _)| place).collect();
        let is_free = |place: &usize| by < JoinedBy::Endpoints || !taken.contains(place);
        for (join, service) in joins.iter_mut().zip(&watched).filter(|(join, _)| join.is_none()) {
            *join =
                evidence.choose(service, evidence.candidates(service, by, is_free)).map(|place| (place, by));
        }
    }

    let traced: Groups<_, _> = observations.services.iter().map(|it| (&it.name, it)).collect();
    let namesakes: Groups<_, _> = watched.iter().map(|it| (&it.name, ())).collect();
    let services = watched.iter().zip(&joins).map(|(&service, join)| {
        let is_shared = namesakes.of(&&service.name).len() > 1;
        let name = if is_shared { service.to_string() } else { service.name.clone() };
        let ((place, joined_by), traced) = (join.unzip(), traced.of(&service).first().copied().cloned());
        Service { name: name.into(), place, observed_as: Some(service.clone()), traced, joined_by }
    });
    let mut services: Vec<_> = services.collect();
    let labelled: Groups<_, _> = labels.iter().map(|label| (label.place, label)).collect();
    let joined: Groups<_, _> =
        joins.iter().enumerate().filter_map(|(at, &join)| Some((join?.0, at))).collect();
    for (place, unit) in system.places.iter().map(|place| &place.unit).enumerate() {
        let (own, joined) = (labelled.of(&place), joined.of(&place));
        let strongest = own.iter().map(|label| label.by).min();
        let is_traced = |label: &Label| joined.iter().any(|&at| is_named(watched[at], label));
        let untraced: Vec<_> =
            own.iter().filter(|label| Some(label.by) == strongest && !is_traced(label)).collect();
        match (untraced.as_slice(), joined) {
            // The user's name for the one service here, which traces call something else.
            ([label], &[at]) if services[at].joined_by > Some(label.by) => {
                services[at].name = label.name.as_str().into()
            }
            ([], []) if unit.is_service => services.push(in_code(&unit.name, place, None)),
            _ => services.extend(untraced.iter().map(|label| in_code(&label.name, place, Some(label.by)))),
        }
    }
    tell_apart(system, &mut services);
    services.sort_by(|left, right| left.name.cmp(&right.name));
    for (at, service) in services.iter().enumerate() {
        service.place.into_iter().for_each(|place| system.places[place].services.push(at));
    }
    system.services = services;
    for place in 0..system.places.len() {
        let own = &system.places[place];
        let is_shared = own.services.is_empty() && !own.operations.is_empty();
        let servers =
            if is_shared { Vec::from_iter(system.services_built_on(place)) } else { own.services.clone() };
        system.places[place].servers = servers;
    }
}

fn labels(system: &System) -> Vec<Label> {
    let mut labels = Vec::new();
    for (repository, surface) in &system.repos {
        for (name, folder) in &surface.names {
            let place = system.place_at(repository.number, &folder.into());
            labels.extend(place.map(|place| Label { name: name.clone(), place, by: JoinedBy::Config }));
        }
    }
    for (place, unit) in system.places.iter().map(|place| &place.unit).enumerate() {
        let names: BTreeSet<_> = unit.declared_names.iter().collect();
        labels.extend(names.into_iter().map(|name| Label {
            name: name.clone(),
            place,
            by: JoinedBy::DeclaredName,
        }));
    }
    labels
}

/// A declared name that differs only in case and punctuation gives way to the one that is running.
fn is_named(service: &ServiceName, label: &Label) -> bool {
    let is_respelled = label.by == JoinedBy::DeclaredName && plain(&label.name) == plain(&service.name);
    is_respelled || label.name == service.name || label.name == service.to_string()
}

impl<'a> Evidence<'a> {
    fn new(system: &'a System, labels: &[Label], hinted: &'a Hinted) -> Self {
        let mut named: Vec<_> =
            labels.iter().map(|label| ((label.by, label.name.clone()), label.place)).collect();
        let mut serving = Shortlists::new();
        for (at, place) in system.places.iter().enumerate() {
            named.push(((JoinedBy::Name, plain(&place.unit.name)), at));
            named.extend(place.unit.hosts.iter().map(|host| ((JoinedBy::Host, plain(host)), at)));
            let keys = place.operations.iter().filter_map(|vertex| system.endpoints[vertex].key.as_ref());
            keys.for_each(|key| serving.add(key, at));
        }
        let observations = &system.observations;
        let parties =
            observations.parties.iter().filter_map(|(&id, it)| Some((it.party.service()?, id))).collect();
        let callees = observations.edges.iter().map(|edge| (edge.source, edge.target)).collect();
        Self { system, hinted, named: named.into_iter().collect(), serving, parties, callees }
    }

    fn candidates(
        &self,
        service: &'a ServiceName,
        by: JoinedBy,
        is_free: impl Fn(&usize) -> bool,
    ) -> Vec<usize> {
        let named = |name: String| BTreeSet::from_iter(self.named.of(&(by, name)).iter().copied());
        let places = match by {
            JoinedBy::Config | JoinedBy::DeclaredName => Some(named(service.to_string()))
                .filter(|places| !places.is_empty())
                .unwrap_or_else(|| named(service.name.clone())),
            JoinedBy::Name | JoinedBy::Host => {
                named(plain(service.name.strip_prefix("unknown_service:").unwrap_or(&service.name)))
            }
            JoinedBy::Endpoints => {
                let operations = self.telling_operations(service);
                let is_rpc = |operation: &&Operation| matches!(operation, Operation::Rpc { .. });
                let convinces = |place: &usize| {
                    let served = served(self.system, *place, &operations);
                    served.iter().any(is_rpc) || (!served.is_empty() && served.len() * 2 >= operations.len())
                };
                let keys = operations.iter().filter_map(|operation| operation.key());
                let shortlist: BTreeSet<_> = keys.flat_map(|key| self.serving.for_key(&key)).collect();
                shortlist.into_iter().filter(&is_free).filter(convinces).collect()
            }
            JoinedBy::CodeAttributes => {
                let nodes = self.parties.of(&service).iter().filter_map(|id| self.hinted.get(id)).flatten();
                nodes.filter_map(|node| self.system.place_of(node)).collect()
            }
        };
        places.into_iter().filter(is_free).collect()
    }

    /// The one place that serves the most of the service's operations, and is a service if any is.
    fn choose(&self, service: &'a ServiceName, places: Vec<usize>) -> Option<usize> {
        if let [] | [_] = places[..] {
            return places.first().copied();
        }
        let (system, operations) = (self.system, self.telling_operations(service));
        let score =
            |place: usize| (served(system, place, &operations).len(), system.places[place].unit.is_service);
        let top = places.iter().map(|&place| score(place)).max()?;
        let mut best = places.into_iter().filter(|&place| score(place) == top);
        best.next().filter(|_| best.next().is_none())
    }

    /// The operations that could tell whose code a service runs: not those that it only passes on, as a proxy does.
    fn telling_operations(&self, service: &'a ServiceName) -> Vec<&'a Operation> {
        let observations = &self.system.observations;
        let operation_of = |id: &PartyId| match &observations.parties.get(id)?.party {
            Party::Operation { operation, .. } | Party::Peer { operation: Some(operation), .. } => {
                Some(operation)
            }
            _ => None,
        };
        let telling = self.parties.of(&service).iter().filter_map(|id| {
            let operation = operation_of(id)?;
            let key = operation.key()?;
            let is_common = match &key {
                Key::Http { path, .. } => {
                    !Shape::parse(path).has_literal()
                        || path.ends_with("/{file}")
                        || path.rsplit('/').next().is_some_and(|it| COMMON_WORDS.contains(&it))
                }
                Key::Rpc { service, .. } => service.starts_with("grpc."),
                _ => false,
            };
            let mut called = self.callees.of(id).iter().filter(|&callee| callee != id);
            let is_passed_on =
                called.any(|callee| operation_of(callee).and_then(Operation::key).as_ref() == Some(&key));
            (!is_common && !is_passed_on).then_some(operation)
        });
        telling.collect()
    }
}

fn served<'a>(system: &System, place: usize, operations: &[&'a Operation]) -> Vec<&'a Operation> {
    let is_served = |operation: &&Operation| {
        let is_catch_all = |vertex| system.endpoints[vertex].shape.as_ref().is_some_and(Shape::is_catch_all);
        !in_place(system, place, operation, false).iter().all(is_catch_all)
    };
    operations.iter().copied().filter(is_served).collect()
}

fn in_code(name: &str, place: usize, named_by: Option<JoinedBy>) -> Service {
    Service { name: name.into(), place: Some(place), observed_as: None, traced: None, joined_by: named_by }
}

/// Adds the repository, or else the folder too, to the names of untraced services that share one.
fn tell_apart(system: &System, services: &mut [Service]) {
    let names: Vec<_> = services.iter().map(|service| service.name.clone()).collect();
    for with_folder in [false, true] {
        let mut uses = BTreeMap::<SmolStr, u32>::new();
        services.iter().for_each(|service| *uses.entry(service.name.clone()).or_default() += 1);
        for (service, name) in services.iter_mut().zip(&names) {
            let Some(place) =
                service.place.filter(|_| service.observed_as.is_none() && uses[&service.name] > 1)
            else {
                continue;
            };
            let place = &system.places[place];
            service.name = match with_folder {
                false => format!("{}/{name}", place.repo_name),
                true if system.repos.len() == 1 => format!("{name} ({})", place.unit.folder),
                true => format!("{name} ({}:{})", place.repo_name, place.unit.folder),
            }
            .into();
        }
    }
}
