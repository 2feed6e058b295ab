//! The operations that traces show, as a report shows them.
//!
//! Several may be one endpoint, as `/users/ann` and `/users/bob` are of `/users/{name}`. They are then
//! counted together, under the id of the first.

use std::collections::{BTreeMap, BTreeSet};

use blastline_graph::{System, View, closure};
use blastline_model::EdgeKind;
use blastline_model::observed::{IntervalCounts, Party, PartyId, ServiceName, WatchedService};
use blastline_model::report::Node;
use blastline_model::stored::Vertex;

pub struct Operations<'a> {
    pub(crate) system: &'a System,
    pub(crate) view: View<'a>,
    pools: BTreeMap<PartyId, PartyId>,
    /// What each calls. A consumer has the senders of its messages.
    callees: BTreeMap<PartyId, Vec<PartyId>>,
    names: BTreeMap<&'a ServiceName, &'a str>,
}

impl<'a> Operations<'a> {
    pub fn new(system: &'a System) -> Self {
        let (observations, mut firsts, mut pools) = (&system.observations, BTreeMap::new(), BTreeMap::new());
        for (&id, observed) in &observations.parties {
            if let Party::Operation { service, operation } = &observed.party
                && !operation.is_placeholder()
                && let Some(vertex) = system.parties.get(&id).and_then(|vertices| vertices.first())
            {
                pools.insert(id, *firsts.entry((service, vertex)).or_insert(id));
            }
        }
        let calls = observations
            .edges
            .iter()
            .filter(|it| matches!(it.kind, EdgeKind::RuntimeCalls | EdgeKind::RuntimeRpc));
        let messages = observations.flows.iter().map(|flow| (flow.consumer, flow.producer));
        let mut callees = BTreeMap::<_, Vec<_>>::new();
        for (source, target) in calls.map(|edge| (edge.source, edge.target)).chain(messages) {
            if let (Some(&source), Some(&target)) = (pools.get(&source), pools.get(&target)) {
                callees.entry(source).or_default().push(target);
            }
        }
        let names = system
            .services
            .iter()
            .filter_map(|it| Some((it.observed_as.as_ref()?, it.name.as_str())))
            .collect();
        Self { system, view: View::new(system, Vec::new()), pools, callees, names }
    }

    /// The name that reports give a service.
    pub fn service_name(&self, service: &'a WatchedService) -> &'a str {
        self.names.get(&service.name).copied().unwrap_or(&service.name.name)
    }

    pub fn of_service(&self, service: &ServiceName) -> BTreeSet<PartyId> {
        self.pools.keys().copied().filter(|&id| self.service_of(id) == Some(service)).collect()
    }

    /// The operations that are shown as this endpoint, or as one of its methods.
    pub fn of_endpoint(&self, endpoint: Vertex) -> Vec<PartyId> {
        let is_it = |vertex: &Vertex| {
            *vertex == endpoint
                || self.system.endpoints.get(vertex).is_some_and(|it| it.method_of == Some(endpoint))
        };
        let joined = self.system.parties.iter().filter(|(_, vertices)| vertices.iter().any(is_it));
        joined.map(|(&id, _)| id).filter(|&id| self.service_of(id).is_some()).collect()
    }

    /// The operations of other services that have made calls to these which nothing answered.
    pub fn unanswered_callers(&self, callees: &BTreeSet<PartyId>) -> Vec<PartyId> {
        let edges = self.system.observations.edges.iter().filter(|edge| edge.traffic.unanswered > 0);
        edges
            .filter(|it| callees.contains(&it.target) && !callees.contains(&it.source))
            .map(|it| it.source)
            .collect()
    }

    /// `None` for one that stands for many operations, or for none that is known.
    pub fn pool_of(&self, operation: PartyId) -> Option<PartyId> {
        self.pools.get(&operation).copied()
    }

    pub fn pooled(&self, row: IntervalCounts) -> Option<IntervalCounts> {
        Some(IntervalCounts { operation: self.pool_of(row.operation)?, ..row })
    }

    pub fn relied_on(&self, operation: PartyId) -> BTreeSet<PartyId> {
        closure([operation], |id| self.callees.get(id).cloned().unwrap_or_default()).into_iter().collect()
    }

    /// As of its own service, though the same code may run as several.
    pub(crate) fn node(&self, operation: PartyId) -> Option<Node> {
        let node = self.view.node(self.view.shown(*self.system.parties.get(&operation)?.first()?)?);
        let service = self.names.get(self.service_of(operation)?).map(|name| (*name).into());
        Some(Node { service, ..node })
    }

    pub(crate) fn service_of(&self, operation: PartyId) -> Option<&'a ServiceName> {
        self.system.observations.parties.get(&operation)?.party.service()
    }
}
