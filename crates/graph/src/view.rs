//! Stored nodes and observed traffic, in the shape that reports give them.

use crate::{System, TRACES_PREFIX};
use blastline_model::NodeKind;
use blastline_model::observed;
use blastline_model::report::{Basis, Changed, IndexedRepo, Length, Node, Percentiles, Traffic};
use blastline_model::stored::{StoredNode, Vertex};
use chrono::{DateTime, TimeDelta, Utc};
use rustc_hash::{FxHashMap, FxHashSet};

/// A linked system, and the stored nodes that one question needs.
pub struct View<'a> {
    pub system: &'a System,
    pub nodes: FxHashMap<Vertex, StoredNode>,
    /// The endpoints that the code of another unit requests.
    requested: FxHashSet<Vertex>,
}

impl<'a> View<'a> {
    pub fn new(system: &'a System, nodes: Vec<StoredNode>) -> Self {
        let requested = system.requests.iter().flat_map(|request| {
            let is_foreign = |target: &Vertex| {
                request.users.iter().any(|&user| Some(user) != system.place_of(&system.nodes[target]))
            };
            request.targets.iter().copied().filter(is_foreign)
        });
        Self {
            system,
            nodes: nodes.into_iter().map(|node| (node.vertex, node)).collect(),
            requested: requested.collect(),
        }
    }

    /// `None` for keys and stand-ins, which reports never show.
    pub fn shown(&self, vertex: Vertex) -> Option<&StoredNode> {
        self.nodes
            .get(&vertex)
            .or_else(|| self.system.nodes.get(&vertex))
            .filter(|node| node.kind != NodeKind::StandIn)
    }

    pub fn node(&self, node: &StoredNode) -> Node {
        let services = self.system.services_of(node).iter().map(|&at| self.system.services[at].name.clone());
        let services: Vec<_> = services.collect();
        Node {
            id: node.id.clone(),
            kind: node.kind,
            name: node.name.clone(),
            repo: node.id.split(':').next().filter(|&repo| repo != TRACES_PREFIX).map(Into::into),
            file: node.file.clone(),
            line: (node.line > 0).then_some(node.line),
            service: services.first().cloned(),
            services,
            test: node.is_test(),
        }
    }

    /// A node with its traffic.
    pub fn changed(&self, node: &StoredNode) -> Changed {
        Changed {
            node: self.node(node),
            traffic: self.traffic_of(node),
            entry_point: self.is_entry_point(node),
            change: None,
            previous: None,
        }
    }

    /// Zero for an idle endpoint of a watched service; `None` for code and for an unwatched one.
    pub fn traffic_of(&self, node: &StoredNode) -> Option<Traffic> {
        let endpoint = self.system.endpoints.get(&node.vertex)?;
        let services = self.system.services_of(node);
        let is_watched =
            node.kind.is_operation() && services.iter().any(|&at| self.system.services[at].traced.is_some());
        match &endpoint.traffic {
            Some(traffic) if endpoint.is_placeholder && traffic.calls + traffic.unanswered == 0 => None,
            Some(traffic) => Some(self.traffic(traffic, services)),
            None => is_watched.then(|| self.traffic(&observed::Traffic::default(), services)),
        }
    }

    /// The daily rate is over the time that `services` were watched, or any service if there are none.
    pub fn traffic(&self, traffic: &observed::Traffic, services: &[usize]) -> Traffic {
        let attempts = traffic.calls + traffic.unanswered;
        let watched = self.watched(services).map(|(from, until)| until - from);
        let days = watched.filter(|&it| it >= TimeDelta::days(1)).map(|it| it.as_seconds_f64() / 86_400.0);
        let percentile = |fraction| traffic.latency.percentile_ms(fraction);
        Traffic {
            calls: traffic.calls,
            unanswered: traffic.unanswered,
            errors: traffic.errors,
            error_rate: (attempts > 0).then(|| rounded(traffic.errors as f64 / attempts as f64)),
            estimated_calls: rounded(traffic.estimated),
            calls_per_day: days.map(|days| rounded(traffic.estimated / days)),
            synthetic: traffic.synthetic,
            latency_ms: (|| {
                Some(Percentiles { p50: percentile(0.5)?, p95: percentile(0.95)?, p99: percentile(0.99)? })
            })(),
            last_seen: traffic.last_seen,
            trace_ids: traffic.trace_ids.iter().map(ToString::to_string).collect(),
            failed_trace_ids: traffic.failed_ids.iter().map(ToString::to_string).collect(),
        }
    }

    /// The part of the window in which these services sent spans.
    pub fn watched(&self, services: &[usize]) -> Option<(DateTime<Utc>, DateTime<Utc>)> {
        let (all, window) = (&self.system.services, &self.system.window);
        let traced: Vec<_> = match services {
            [] => all.iter().filter_map(|service| service.traced.as_ref()).collect(),
            _ => services.iter().filter_map(|&at| all[at].traced.as_ref()).collect(),
        };
        let start = self.system.observations.counted_from;
        let from = traced.iter().map(|service| service.first_seen).min()?.max(start);
        let until = traced.iter().map(|service| service.last_seen).max()?.min(window.now);
        (from <= until).then_some((from, until))
    }

    /// Requests start here if they were seen to, or if no other service is known to send any.
    pub fn is_entry_point(&self, node: &StoredNode) -> bool {
        let Some(endpoint) = self.system.endpoints.get(&node.vertex).filter(|it| !it.is_placeholder) else {
            return false;
        };
        let is_called = endpoint.called_by_services
            || self.requested.contains(&endpoint.method_of.unwrap_or(node.vertex));
        let has_methods = endpoint.traffic.is_some() && node.name.starts_with(blastline_model::ANY_METHOD);
        endpoint.called_from_outside
            || node.kind == NodeKind::Job
            || (node.kind == NodeKind::Route && !is_called && !has_methods)
    }

    pub fn basis(&self, window: Length) -> Basis {
        let repos = self.system.repos.iter().map(|(repo, surface)| IndexedRepo {
            name: repo.name.clone(),
            commit: repo.commit.clone(),
            dirty: repo.dirty,
            indexed_at: repo.indexed_at,
            percent_unread: surface.mostly_unread().map(|share| (share * 100.0) as u8),
        });
        let observations = &self.system.observations;
        let is_widened = self.system.window.length <= observed::INTERVALS_KEPT && !observations.by_interval;
        Basis {
            now: self.system.window.now,
            window,
            widened_to: (is_widened && !observations.services.is_empty())
                .then_some(observations.counted_from),
            env: self.system.window.environment.clone(),
            repos: repos.collect(),
            newest_span: self.system.observations.newest(),
        }
    }
}

pub fn rounded(value: f64) -> f64 {
    (value * 1e6).round() / 1e6
}
