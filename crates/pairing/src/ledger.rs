//! Sums sightings by interval and by day, and turns the catalog's numbers back into names for the store.

use std::collections::BTreeMap;

use blastline_model::observed::changes::{
    Changes, Counts, Quarter, Relation, SECONDS_A_DAY, Slice, Tally, TallyKey,
};
use blastline_model::observed::{Counter, Deployment, FailureKey, Histogram, Interval, Party, TraceId};
use chrono::DateTime;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::catalog::{Catalog, End};
use crate::trace::{Failure, Sighting};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    slice: Slice,
    relation: Relation,
    logged: bool,
    source: End,
    target: End,
    via: Option<End>,
    environment: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sign {
    Add = 1,
    Withdraw = -1,
}

#[derive(Default)]
pub(crate) struct Ledger {
    tallies: FxHashMap<Key, Tally>,
    failures: FxHashMap<Failure, i64>,
    pub code: FxHashSet<(End, u32)>,
    /// First and last seen.
    deployments: FxHashMap<u32, (u32, u32)>,
    counters: BTreeMap<Counter, u64>,
}

impl Ledger {
    pub fn record(&mut self, sighting: &Sighting, sign: Sign, example: Option<TraceId>) {
        let Sighting { relation, source, target, via, facts, by_request } = *sighting;
        let slice = Slice {
            interval: Interval::of_seconds(facts.seen.into()),
            release: facts.release.filter(|_| matches!(relation, Relation::Served | Relation::Relied)),
            stratum: Slice::stratum(facts.weight),
        };
        let key = Key {
            slice,
            relation,
            logged: facts.logged,
            source,
            target,
            via,
            environment: facts.environment,
        };
        let tally = self.tallies.entry(key).or_default();
        let (counts, one) = (&mut tally.counts, sign as i64);
        if facts.synthetic {
            counts.synthetic += one;
        } else {
            *if facts.unanswered { &mut counts.unanswered } else { &mut counts.calls } += one;
            counts.errors += one * i64::from(facts.error);
            counts.estimated += one * (f64::from(facts.weight) * 1000.0).round() as i64;
            counts.calling_requests += one * i64::from(by_request.is_some());
            // A duration of zero means that the source gave none.
            if facts.duration > 0.0 {
                counts.latency.record(facts.duration as u64, one);
            }
        }
        if matches!(relation, Relation::Calls | Relation::Rpc) {
            counts.quarters.add(Quarter::bucket(facts.seen, facts.synthetic), one);
        }
        tally.first_seen = tally.first_seen.min(facts.seen.into());
        tally.last_seen = tally.last_seen.max(facts.seen.into());
        match (example.filter(|_| relation != Relation::Relied), sign) {
            (Some(trace), Sign::Add) => tally.add_example(trace, facts.error && !facts.synthetic),
            (Some(trace), Sign::Withdraw) => tally.withdraw_example(trace),
            (None, _) => {}
        }
    }

    pub fn record_failures(&mut self, failures: &[Failure], sign: Sign) {
        failures.iter().for_each(|&failure| *self.failures.entry(failure).or_default() += sign as i64);
    }

    pub fn see_deployment(&mut self, deployment: u32, seen: u32) {
        let (first, last) = self.deployments.entry(deployment).or_insert((seen, seen));
        (*first, *last) = (seen.min(*first), seen.max(*last));
    }

    pub fn count(&mut self, counter: Counter, by: u64) {
        *self.counters.entry(counter).or_default() += by;
    }

    pub fn drain_into(self, catalog: &Catalog, changes: &mut Changes) {
        let mut ids = FxHashMap::default();
        let mut tallies: Vec<_> =
            self.tallies.into_iter().filter(|(_, tally)| tally.counts != Counts::default()).collect();
        // A day's examples are those of its latest intervals.
        tallies.sort_by_key(|(key, _)| key.slice);
        for (key, mut tally) in tallies {
            let mut id = |end: End| {
                *ids.entry(end).or_insert_with(|| {
                    let (party, declared_route) = catalog.party(end);
                    changes.add_party(party, declared_route)
                })
            };
            let slice = key.slice;
            let key = TallyKey {
                day: slice.interval.0 * Interval::SECONDS / SECONDS_A_DAY,
                slice: None,
                relation: key.relation,
                logged: key.logged,
                source: id(key.source),
                target: id(key.target),
                via: key.via.map(id),
                environment: key
                    .environment
                    .map(|it| catalog.environments.get(it).clone())
                    .unwrap_or_default(),
            };
            let counts = Counts {
                latency: tally.counts.latency.clone(),
                quarters: Histogram::default(),
                ..tally.counts
            };
            let (first_seen, last_seen) = (tally.first_seen, tally.last_seen);
            let part = Tally { counts, first_seen, last_seen, ..Tally::default() };
            changes.add_tally(TallyKey { slice: Some(slice), ..key.clone() }, part);
            if key.relation == Relation::Relied {
                continue;
            }
            // No access log tells of a query, so its time of day would only take up room.
            if matches!(changes.parties[&key.target].party, Party::Datastore(_) | Party::Table { .. }) {
                tally.counts.quarters = Histogram::default();
            }
            changes.add_tally(key, tally);
        }
        for (failure, by) in self.failures.into_iter().filter(|&(_, by)| by != 0) {
            let key = FailureKey {
                interval: failure.interval,
                operation: catalog.party(failure.operation).0.id(),
                environment: failure
                    .environment
                    .map(|it| catalog.environments.get(it).clone())
                    .unwrap_or_default(),
                release: failure.release,
                outcome: failure.outcome,
                exception: failure.exception.map(|it| catalog.exceptions.get(it).clone()),
            };
            *changes.failures.entry(key).or_default() += by;
        }
        for (end, hint) in self.code {
            changes.code.insert((catalog.party(end).0.id(), catalog.code.get(hint).clone()));
        }
        let time = |seconds: u32| DateTime::from_timestamp(seconds.into(), 0).unwrap_or_default();
        for (number, (first, last)) in self.deployments {
            let build = catalog.deployments.get(number).clone();
            let deployment = Deployment {
                first_seen: time(first),
                last_seen: time(last),
                environment: build.environment.map(|it| catalog.environments.get(it).clone()),
                version: build.version,
                revision: build.revision,
            };
            changes.deployments.push((catalog.services.get(build.service).clone(), deployment));
        }
        for (counter, by) in self.counters {
            changes.count(counter, by);
        }
    }
}
