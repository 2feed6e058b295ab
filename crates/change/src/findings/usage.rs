//! Who uses an endpoint or a topic: in traces, and in code.
//!
//! Health checks and synthetic callers are users too: a pod whose probe gets 404 is restarted.

use std::collections::BTreeMap;

use blastline_graph::System;
use blastline_graph::words::{count, list};
use blastline_model::observed::{Party, PartyId, Traffic};
use blastline_model::stored::{StoredNode, Vertex};
use blastline_model::{EdgeKind, NodeKind};
use chrono::{DateTime, Utc};

use crate::{Caller, Finding, Level};

#[derive(Debug, Clone, Default)]
pub struct Usage {
    /// The busiest first.
    pub traced: Vec<Caller>,
    /// The callers that the head's code still has.
    pub in_code: Vec<Caller>,
    pub calls: u64,
    /// How many of the calls were health checks or synthetic.
    pub probes: u64,
    pub last_seen: Option<DateTime<Utc>>,
}

impl Usage {
    /// A consumer is used by those who send to its topic.
    pub(super) fn of_endpoints(system: &System, endpoints: &[Vertex]) -> Self {
        let is_meant = |vertex: &Vertex| {
            let route = system.endpoints.get(vertex).and_then(|it| it.method_of);
            endpoints.contains(vertex) || route.is_some_and(|it| endpoints.contains(&it))
        };
        let is_one = |party: &PartyId| system.parties.get(party).is_some_and(|it| it.iter().any(is_meant));
        let edges = &system.observations.edges;
        let topics = edges.iter().filter(|it| it.kind == EdgeKind::RuntimeConsumes && is_one(&it.source));
        let topics: Vec<_> = topics.map(|it| it.target).collect();
        let calls = edges.iter().filter(|edge| match edge.kind {
            EdgeKind::RuntimeProduces => topics.contains(&edge.target),
            EdgeKind::RuntimeConsumes => false,
            _ => is_one(&edge.target),
        });
        let mut usage = Self::of(system, calls.map(|edge| (edge.source, &edge.traffic)));
        // An endpoint's own spans count its requests, whether or not the caller's came.
        let served = endpoints.iter().filter_map(|it| system.endpoints.get(it)?.traffic.as_ref());
        let served = served.map(|it| (it.calls + it.synthetic, it)).max_by_key(|(calls, _)| *calls);
        if let Some((calls, served)) = served.filter(|(calls, _)| *calls > 0) {
            let is_consumer = endpoints.iter().any(|it| system.nodes[it].kind == NodeKind::Consumer);
            if is_consumer || calls > usage.calls {
                (usage.calls, usage.probes) = (calls, served.synthetic);
            }
            usage.last_seen = usage.last_seen.or(served.last_seen);
        }
        usage
    }

    /// Those who receive from a topic, or send to it.
    pub(super) fn of_topic(system: &System, topic: Vertex, kind: EdgeKind) -> Self {
        let is_it = |party: &PartyId| system.parties.get(party).is_some_and(|it| it.contains(&topic));
        let edges = system.observations.edges.iter().filter(|it| it.kind == kind && is_it(&it.target));
        Self::of(system, edges.map(|edge| (edge.source, &edge.traffic)))
    }

    fn of<'a>(system: &System, calls: impl Iterator<Item = (PartyId, &'a Traffic)>) -> Self {
        let mut by_party = BTreeMap::<_, Traffic>::new();
        for (party, traffic) in calls.filter(|(_, traffic)| attempts(traffic) > 0) {
            by_party.entry(party).or_default().merge(traffic);
        }
        let probes = by_party.values().map(|it| it.synthetic).sum();
        let services = system.observed_services();
        let traced = by_party.into_iter().filter_map(|(id, traffic)| {
            let party = &system.observations.parties.get(&id)?.party;
            let node = system.parties.get(&id).and_then(|it| system.nodes.get(it.first()?));
            let node = node.filter(|node| node.file.is_some());
            let service = match party {
                Party::Peer { name, .. } => Some(name.clone()),
                _ => party.service().map(|it| {
                    services.get(it).map_or(it.to_string(), |&at| system.services[at].name.to_string())
                }),
            };
            Some(Caller {
                name: party.to_string(),
                service,
                id: node.map(|node| node.id.to_string()),
                repo: node.and_then(|node| node.id.split(':').next()).map(str::to_owned),
                sites: Vec::new(),
                calls: Some(attempts(&traffic)),
                last_seen: traffic.last_seen,
                trace_ids: traffic.trace_ids.iter().map(ToString::to_string).collect(),
            })
        });
        let mut traced: Vec<_> = traced.collect();
        traced.sort_by(|left, right| {
            (right.calls, &left.service, &left.name).cmp(&(left.calls, &right.service, &right.name))
        });
        Self {
            calls: traced.iter().filter_map(|it| it.calls).sum(),
            last_seen: traced.iter().filter_map(|it| it.last_seen).max(),
            probes,
            traced,
            in_code: Vec::new(),
        }
    }

    pub(super) fn is_used(&self) -> bool {
        self.calls > 0 || !self.in_code.is_empty()
    }

    /// Follows what is said of something in use: `` `web` used it 12 times, last at 2026-03-01 12:00 UTC``.
    pub(super) fn clause(&self, it: &str) -> String {
        let names = |callers: &[Caller]| {
            let mut names = Vec::new();
            for caller in callers {
                let name = match (&caller.service, caller.name.as_str()) {
                    (None, "(outside)") => "outside callers".to_owned(),
                    (None, "(unknown caller)") => "untraced callers".to_owned(),
                    (service, name) => format!("`{}`", service.as_deref().unwrap_or(name)),
                };
                names.extend((!names.contains(&name)).then_some(name));
            }
            if names.is_empty() { "callers".to_owned() } else { list(names, 3) }
        };
        let last = self.last_seen.map(|time| format!(", last at {}", time.format("%Y-%m-%d %H:%M UTC")));
        match self.calls {
            0 => format!("the code of {} still uses {it}", names(&self.in_code)),
            calls => format!(
                "{} used {it} {}{}",
                if calls == self.probes {
                    "health checks or synthetic callers".to_owned()
                } else {
                    names(&self.traced)
                },
                count(calls, "time"),
                last.unwrap_or_default()
            ),
        }
    }

    /// High where traces show the use, and medium where only code does.
    pub(super) fn level(&self) -> Level {
        if self.calls > 0 { Level::High } else { Level::Medium }
    }

    pub(super) fn back(self, finding: Finding) -> Finding {
        let (calls, last_seen) = ((self.calls > 0).then_some(self.calls), self.last_seen);
        Finding { calls, last_seen, ..finding }.shown_by([self.traced, self.in_code].concat())
    }
}

fn attempts(traffic: &Traffic) -> u64 {
    traffic.calls + traffic.unanswered + traffic.synthetic
}

/// Whether the endpoint's service has calls that were counted under no name or environment, so that it may only seem idle.
pub(super) fn may_have_uncounted_calls(system: &System, endpoint: &StoredNode) -> bool {
    let may_hide =
        |at| system.lacks_environment(at) || system.overflowed_calls(at, Some(endpoint.vertex)) > 0;
    system.services_of(endpoint).iter().copied().any(may_hide)
}

/// Whether the repository has an endpoint that may be in use, or sends to a topic.
pub fn is_depended_on(system: &System, repo: u32) -> bool {
    let requested = system.requests.iter().filter(|it| !it.users.is_empty()).flat_map(|it| &it.targets);
    let traced = system
        .endpoints
        .iter()
        .filter(|(_, it)| it.called_by_services || it.traffic.as_ref().is_some_and(|it| attempts(it) > 0));
    let senders = system.messaging.iter().map(|it| &it.source);
    let mut own = system.places.iter().filter(|it| it.repo == repo).flat_map(|it| &it.operations);
    requested.chain(traced.map(|(vertex, _)| vertex)).chain(senders).any(|it| it.repo() == Some(repo))
        || own.any(|it| may_have_uncounted_calls(system, &system.nodes[it]))
}
