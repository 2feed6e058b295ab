//! Each operation's requests before a deployment and after it, and how the two differ.
//!
//! A service that was deployed is compared by version, which holds while both run side by side. Any
//! other is compared by time, around the latest deployment.

use std::collections::BTreeMap;
use std::sync::Arc;

use blastline_graph::System;
use blastline_model::observed::{Exception, Interval, Latency, Outcome, PartyId, ReleaseId};

use super::Recorded;
use crate::suspects::SuspectsRequest;
use crate::suspects::deployments::cutover;

/// Each percentile that is compared, with the fewest requests that each period needs for it.
const PERCENTILES: [(u8, u64); 3] = [(50, 3), (90, 50), (99, 500)];
/// Latency has grown if it did by this factor, and by this many milliseconds.
const SLOWER: f64 = 1.5;
const SLOWER_MS: f64 = 2.0;

#[derive(Default)]
pub(super) struct Period {
    calls: u64,
    pub latency: Latency,
    failures: BTreeMap<(Outcome, Option<Arc<Exception>>), u64>,
}

#[derive(Default)]
pub(super) struct Periods {
    before: Period,
    pub after: Period,
}

/// A sort of failure that has become more frequent.
pub(super) struct Rise<'a> {
    pub outcome: Outcome,
    pub exception: Option<&'a Exception>,
    pub count: u64,
    pub calls: u64,
    /// The same two figures before, if there were any calls.
    pub earlier: Option<(u64, u64)>,
    /// How many more than the earlier rate would give.
    pub excess: f64,
}

/// In milliseconds.
pub(super) struct Slowdown {
    pub percentile: u8,
    pub before: f64,
    pub after: f64,
}

impl Slowdown {
    pub fn added(&self) -> f64 {
        self.after - self.before
    }
}

pub(super) fn split(
    system: &System,
    request: &SuspectsRequest,
    recorded: &Recorded,
) -> BTreeMap<PartyId, Periods> {
    let service_of = |operation: &PartyId| system.observations.parties.get(operation)?.party.service();
    let mut cutovers = BTreeMap::new();
    for service in recorded.counts.iter().filter_map(|it| service_of(&it.operation)) {
        cutovers.entry(service).or_insert_with(|| cutover(system, service, request));
    }
    let latest = cutovers.values().flatten().map(|it| it.at).max();
    let is_after = |operation: &PartyId, release: Option<ReleaseId>, interval: Interval| match cutovers
        .get(service_of(operation)?)?
    {
        Some(cutover) => {
            [cutover.before, cutover.after].iter().position(|&it| Some(it) == release).map(|at| at == 1)
        }
        None => Some(latest.is_none_or(|time| interval.end() > time)),
    };

    let mut all = BTreeMap::<_, Periods>::new();
    for counts in recorded.counts.iter().filter(|it| !it.logged) {
        let Some(is_after) = is_after(&counts.operation, counts.release, counts.interval) else { continue };
        let period = all.entry(counts.operation).or_default().period(is_after);
        period.calls += counts.calls;
        period.latency.merge(&counts.latency);
    }
    for failures in &recorded.failures {
        let key = &failures.key;
        let Some(is_after) = is_after(&key.operation, key.release, key.interval) else { continue };
        let period = all.entry(key.operation).or_default().period(is_after);
        *period.failures.entry((key.outcome, key.exception.clone())).or_default() += failures.count;
    }
    all
}

impl Periods {
    fn period(&mut self, is_after: bool) -> &mut Period {
        if is_after { &mut self.after } else { &mut self.before }
    }

    /// Whether it has served requests since, and they went as before.
    pub fn is_well(&self) -> bool {
        self.after.calls > 0 && self.rises().is_empty() && self.slowdown().is_none()
    }

    pub fn rises(&self) -> Vec<Rise<'_>> {
        let (before, after) = (&self.before, &self.after);
        let rises = after.failures.iter().filter_map(|((outcome, exception), &count)| {
            let is_same = |(it, _): &(&(Outcome, Option<Arc<Exception>>), &u64)| {
                it.0 == *outcome && likeness(&it.1) == likeness(exception)
            };
            let earlier: u64 = before.failures.iter().filter(is_same).map(|(_, &count)| count).sum();
            let calls = after.calls.max(count);
            let expected = earlier as f64 * calls as f64 / before.calls.max(1) as f64;
            // Chance alone moves a count by about its square root.
            (count as f64 > 1.25 * expected + 3.0 * expected.sqrt()).then(|| Rise {
                outcome: *outcome,
                exception: exception.as_deref(),
                count,
                calls,
                earlier: (before.calls > 0).then_some((earlier, before.calls)),
                excess: count as f64 - expected,
            })
        });
        rises.collect()
    }

    /// By the lowest percentile that has grown, which is the surest, unless a higher one has grown far more.
    pub fn slowdown(&self) -> Option<Slowdown> {
        let known =
            PERCENTILES.into_iter().filter(|&(_, least)| self.before.calls.min(self.after.calls) >= least);
        let slowdowns = known.filter_map(|(percentile, _)| {
            let at = |period: &Period| period.latency.percentile_ms(f64::from(percentile) / 100.0);
            Some(Slowdown { percentile, before: at(&self.before)?, after: at(&self.after)? })
        });
        let grown = slowdowns.filter(|it| it.after >= SLOWER * it.before && it.added() >= SLOWER_MS);
        grown.reduce(
            |low, high| if high.after / high.before > 3.0 * low.after / low.before { high } else { low },
        )
    }
}

/// What makes two versions' exceptions the same. Lines move with any edit above them.
fn likeness(exception: &Option<Arc<Exception>>) -> Option<(Option<&str>, Option<&str>)> {
    let exception = exception.as_ref()?;
    let frame = exception.frames.iter().find(|it| !it.library);
    Some((exception.kind.as_deref(), frame.map(|it| it.function.as_deref().unwrap_or(&it.file))))
}
