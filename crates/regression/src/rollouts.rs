//! When each version of a service began to serve, and which one it followed.
//!
//! A *run* is a stretch of time in which one release served. Runs overlap while a canary is out, and a
//! release that is rolled back to has a second run.

use std::collections::BTreeMap;

use blastline_model::observed::{Deployment, Interval, ReleaseId, WatchedService};
use chrono::{DateTime, TimeDelta, Utc};

use crate::sample::Rows;
use crate::{Release, Rollout};

/// A release has stopped once it has missed this many of the calls that would have been its share.
/// A quiet canary is thus not taken for one that comes and goes.
const MISSED_CALLS: f64 = 10.0;
/// A run whose last call is no longer than this before another's start was still serving then.
const HANDOVER: TimeDelta = TimeDelta::minutes(1);

#[derive(Debug)]
pub(crate) struct Run {
    pub release: ReleaseId,
    pub name: Release,
    /// When the release was first seen, in any run.
    pub born: DateTime<Utc>,
    pub started: DateTime<Utc>,
    pub ended: DateTime<Utc>,
    pub first: Interval,
    pub last: Interval,
    calls: BTreeMap<Interval, u64>,
    /// The service's calls before this run, during it, and since its last interval.
    earlier: u64,
    during: u64,
    since: u64,
}

impl Run {
    pub fn has_stopped(&self) -> bool {
        self.is_missed_among(self.since)
    }

    fn is_missed_among(&self, others: u64) -> bool {
        others as f64 * self.calls.values().sum::<u64>() as f64 / self.during as f64 >= MISSED_CALLS
    }
}

/// The deployments of a service that may have served an environment, by release. The earliest stands for each.
pub(crate) fn releases<'a>(
    service: &'a WatchedService,
    environment: &str,
) -> BTreeMap<ReleaseId, &'a Deployment> {
    let mut found = BTreeMap::new();
    // A request counts in its caller's environment, which may be one that the service does not name.
    let (own, others): (Vec<_>, Vec<_>) = service
        .deployments
        .iter()
        .partition(|it| it.environment.as_deref().unwrap_or_default() == environment);
    for deployment in own.into_iter().chain(others) {
        if let Some(release) = ReleaseId::of(&service.name, deployment) {
            found.entry(release).or_insert(deployment);
        }
    }
    found
}

/// The runs that these requests of one environment show, in order of their start.
pub(crate) fn runs(service: &WatchedService, environment: &str, rows: &Rows<'_>) -> Vec<Run> {
    let releases = releases(service, environment);
    let (mut runs, mut latest, mut earlier) = (Vec::<Run>::new(), BTreeMap::<ReleaseId, usize>::new(), 0);
    for rows in rows.chunk_by(|a, b| a.interval == b.interval) {
        let (interval, total) = (rows[0].interval, rows.iter().map(|row| row.calls).sum::<u64>());
        for row in rows {
            let Some((&release, deployment)) = row.release.and_then(|it| releases.get_key_value(&it)) else {
                continue;
            };
            let at =
                latest.get(&release).copied().filter(|&at| !runs[at].has_stopped()).unwrap_or_else(|| {
                    runs.push(Run {
                        release,
                        name: Release::of(deployment),
                        born: deployment.first_seen,
                        started: row.first_seen,
                        ended: row.last_seen,
                        first: interval,
                        last: interval,
                        calls: BTreeMap::new(),
                        earlier,
                        during: 0,
                        since: 0,
                    });
                    runs.len() - 1
                });
            latest.insert(release, at);
            let run = &mut runs[at];
            if !run.calls.contains_key(&interval) {
                run.during += std::mem::take(&mut run.since) + total;
            }
            *run.calls.entry(interval).or_default() += row.calls;
            (run.started, run.ended) = (run.started.min(row.first_seen), run.ended.max(row.last_seen));
            run.last = interval;
        }
        runs.iter_mut().filter(|run| run.last < interval).for_each(|run| run.since += total);
        earlier += total;
    }
    // A release's first run began with its first span, unless the release is older than these counts and
    // was plainly not serving when they start.
    let counted_from = rows.first().map(|row| row.interval.start());
    for at in 0..runs.len() {
        let is_first = runs[..at].iter().all(|it| it.release != runs[at].release);
        let run = &mut runs[at];
        if is_first && (Some(run.born) >= counted_from || !run.is_missed_among(run.earlier)) {
            run.started = run.started.min(run.born);
        }
    }
    runs.sort_by_key(|run| run.started);
    runs
}

/// The run that this one took over from: the busiest of those that were serving, or else the last to serve.
pub(crate) fn predecessor<'a>(runs: &'a [Run], new: &Run) -> Option<&'a Run> {
    let earlier = runs.iter().filter(|it| it.release != new.release && it.started < new.started);
    earlier.max_by_key(|run| {
        let lately =
            run.calls.range(Interval(new.first.0 - 1)..=new.first).map(|(_, calls)| calls).sum::<u64>();
        (run.ended.min(new.started - HANDOVER), lately, run.started)
    })
}

/// A run, and those of later releases that took over from it, one after another.
pub(crate) fn heirs<'a>(runs: &'a [Run], first: &'a Run) -> Vec<&'a Run> {
    let mut heirs = vec![first];
    for run in runs.iter().filter(|it| it.started > first.started && it.born >= first.born) {
        if predecessor(runs, run).is_some_and(|old| heirs.iter().any(|&heir| std::ptr::eq(heir, old))) {
            heirs.push(run);
        }
    }
    heirs
}

pub(crate) fn rollout(service: &str, environment: &str, old: &Run, new: &Run) -> Rollout {
    Rollout {
        service: service.to_owned(),
        env: Some(environment.to_owned()).filter(|name| !name.is_empty()),
        from: old.name.clone(),
        to: new.name.clone(),
        at: new.started,
        rollback: new.born < old.born,
    }
}
