//! An operation's requests over time, with the deployments that they met.

use std::collections::{BTreeMap, BTreeSet};

use blastline_graph::rounded;
use blastline_model::observed::{Interval, IntervalCounts, ReleaseId, WatchedService};
use blastline_model::report::Basis;
use blastline_model::stored::StoredNode;
use chrono::{DateTime, Utc};

use crate::rollouts::{predecessor, rollout, runs};
use crate::sample::{Rows, figures};
use crate::search::later_deployments;
use crate::{Mark, Operations, Point, Release, Series, VersionFigures};

/// `served` are its requests by its own releases, and `relied` by those of other services.
pub fn series<'a>(
    endpoint: &StoredNode,
    operations: &Operations<'a>,
    services: &'a [WatchedService],
    (served, relied): (&[IntervalCounts], &[IntervalCounts]),
    kept_from: Interval,
    basis: Basis,
) -> Series {
    let system = operations.system;
    let is_own = |service: &WatchedService| {
        system
            .services_of(endpoint)
            .iter()
            .any(|&at| system.services[at].observed_as.as_ref() == Some(&service.name))
    };
    let first = Interval::of(basis.now - basis.window.get()).max(kept_from);
    let watched_from = services.iter().filter(|it| is_own(it)).map(|it| it.first_seen).min();

    let (mut releases, mut deployments) = (BTreeMap::new(), Vec::new());
    for service in services {
        let own: BTreeMap<_, _> = service
            .deployments
            .iter()
            .filter_map(|it| Some((ReleaseId::of(&service.name, it)?, it)))
            .collect();
        let rows = if is_own(service) { served } else { relied };
        let rows: Vec<_> =
            rows.iter().filter(|row| row.release.is_some_and(|it| own.contains_key(&it))).collect();
        if is_own(service) || !rows.is_empty() {
            deployments.extend(marks(operations.service_name(service), service, &rows));
        }
        releases.extend(own.into_iter().map(|(id, deployment)| (id, Release::of(deployment))));
    }
    deployments.retain(|mark| (first.start()..=basis.now).contains(&mark.at));
    deployments.sort();

    let mut by_interval = BTreeMap::<_, Vec<_>>::new();
    served.iter().for_each(|row| by_interval.entry(row.interval).or_default().push(row));
    let points = watched_from.map_or_else(Vec::new, |watched_from| {
        let intervals = (first.max(Interval::of(watched_from)).0..=Interval::of(basis.now).0).map(Interval);
        let point =
            |it| point(it, by_interval.remove(&it).unwrap_or_default(), (watched_from, basis.now), &releases);
        intervals.map(point).collect()
    });
    let (operation, step_seconds) = (operations.view.node(endpoint), Interval::SECONDS as u32);
    Series { operation, step_seconds, points, deployments, basis }
}

fn point(
    interval: Interval,
    mut rows: Vec<&IntervalCounts>,
    (watched_from, now): (DateTime<Utc>, DateTime<Utc>),
    releases: &BTreeMap<ReleaseId, Release>,
) -> Point {
    // Traces and an access log may show the same requests. Whichever saw more of them counts.
    let seen =
        |logged: bool| rows.iter().filter(|row| row.logged == logged).map(|row| row.calls).sum::<u64>();
    let logged = seen(true) > seen(false);
    rows.retain(|row| row.logged == logged);

    let served_by: BTreeSet<_> = rows.iter().filter_map(|row| row.release).collect();
    let version = |id: ReleaseId| {
        let own: Vec<_> = rows.iter().copied().filter(|row| row.release == Some(id)).collect();
        Some(VersionFigures { release: releases.get(&id)?.clone(), figures: figures(&own) })
    };
    let mut versions: Vec<_> = served_by.into_iter().filter_map(version).collect();
    versions.sort_by(|a, b| a.release.cmp(&b.release));
    let seconds = (interval.end().min(now) - interval.start().max(watched_from)).as_seconds_f64().max(1.0);
    let figures = figures(&rows);
    Point {
        time: interval.start(),
        calls_per_second: rounded(figures.estimated_calls / seconds),
        figures,
        versions,
    }
}

/// Each release's first span, and the returns of earlier releases that these requests show.
fn marks(name: &str, service: &WatchedService, rows: &Rows<'_>) -> Vec<Mark> {
    let mark = |at, env, release, rollback| Mark { at, service: name.to_owned(), env, release, rollback };
    let mut marks: Vec<_> = later_deployments(service)
        .map(|it| mark(it.first_seen, it.environment.clone(), Release::of(it), false))
        .collect();
    for environment in rows.iter().map(|row| row.environment.as_str()).collect::<BTreeSet<_>>() {
        let rows: Vec<_> = rows.iter().copied().filter(|row| row.environment == environment).collect();
        let runs = runs(service, environment, &rows);
        for new in runs.iter().filter(|run| run.started > run.born) {
            let returned = predecessor(&runs, new).map(|old| rollout(name, environment, old, new));
            marks.extend(returned.map(|it| mark(it.at, it.env, it.to, it.rollback)));
        }
    }
    marks
}
