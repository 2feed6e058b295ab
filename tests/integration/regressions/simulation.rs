//! Seeded deployments of a service with three operations, asked about again and again as their counts come in.
//!
//! The figures in `docs/guides/regressions.md` are the output of `the_published_figures`.

use std::collections::{BTreeMap, BTreeSet};
use std::f64::consts::TAU;

use blastline_model::observed::changes::Slice;
use blastline_model::observed::{
    Deployment, Interval, IntervalCounts, Latency, PartyId, ReleaseId, ServiceName, WatchedService,
};
use blastline_regression::{Search, ServiceCounts};
use chrono::{DateTime, TimeDelta, Utc};
use rayon::prelude::*;

/// Calls a minute, of each operation.
const RATES: [u32; 3] = [1, 10, 60];
const MINUTES_BEFORE: i64 = 60;
/// The minutes after the deployment at which the question is asked.
const LOOKS: [i64; 14] = [1, 2, 3, 4, 5, 6, 8, 10, 15, 20, 25, 30, 35, 40];

/// What holds for the calls to one version in one minute.
#[derive(Clone, Copy)]
struct Conditions {
    failing: f64,
    /// Durations are log-normal around this.
    median_ms: f64,
    /// The share of calls that take ten times as long.
    stalling: f64,
    /// One in so many quick successes is kept, and every other call.
    sampling: f64,
}

const USUAL: Conditions = Conditions { failing: 0.01, median_ms: 40.0, stalling: 0.0, sampling: 1.0 };

struct Moment {
    /// Since the deployment.
    minute: i64,
    is_new: bool,
    /// Drawn once for each interval, and the same for both versions: a normal and a uniform number.
    weather: (f64, f64),
}

struct Story {
    name: &'static str,
    /// The new version's share of the calls, by the minutes since the deployment.
    share: fn(i64) -> f64,
    conditions: fn(&Moment) -> Conditions,
}

const fn replaced(name: &'static str, conditions: fn(&Moment) -> Conditions) -> Story {
    Story { name, share: |_| 1.0, conditions }
}

fn failing(holds: bool, failing: f64) -> Conditions {
    if holds { Conditions { failing, ..USUAL } } else { USUAL }
}

/// The new version is no different in any of these.
const HARMLESS: [Story; 7] = [
    replaced("steady traffic", |_| USUAL),
    replaced("errors and latency that wander", |it| Conditions {
        failing: 0.01 * (0.7 * it.weather.0).exp(),
        median_ms: 40.0 * (0.1 * it.weather.0).exp(),
        ..USUAL
    }),
    replaced("an outage since 10 minutes before", |it| failing(it.minute >= -10, 0.3)),
    replaced("an outage from 20 minutes after", |it| failing(it.minute >= 20, 0.3)),
    replaced("tail sampling begins", |it| Conditions {
        sampling: if it.is_new { 10.0 } else { 1.0 },
        ..USUAL
    }),
    Story {
        name: "a canary shares an outage",
        share: |_| 0.1,
        conditions: |it| failing(it.minute >= 0, 0.3),
    },
    Story {
        name: "a rollback after 15 minutes",
        share: |minute| f64::from(minute < 15),
        conditions: |_| USUAL,
    },
];

/// A burst that comes with a new version cannot be told from its fault, until it is over.
const BURSTS: Story = replaced("bursts of errors in 3% of intervals", |it| failing(it.weather.1 < 0.03, 0.3));

const HARMFUL: [Story; 5] = [
    replaced("errors rise to 30%", |it| failing(it.is_new, 0.3)),
    replaced("latency doubles", |it| Conditions { median_ms: if it.is_new { 80.0 } else { 40.0 }, ..USUAL }),
    Story { name: "a canary fails half its calls", share: |_| 0.1, conditions: |it| failing(it.is_new, 0.5) },
    replaced("a tenth of calls stall", |it| Conditions {
        stalling: if it.is_new { 0.1 } else { 0.0 },
        ..USUAL
    }),
    replaced("errors rise to 5%", |it| failing(it.is_new, 0.05)),
];

/// SplitMix64.
struct Dice(u64);

impl Dice {
    fn uniform(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) >> 11) as f64 / (1u64 << 53) as f64
    }

    fn normal(&mut self) -> f64 {
        (-2.0 * (1.0 - self.uniform()).ln()).sqrt() * (TAU * self.uniform()).cos()
    }
}

fn service(deployed: DateTime<Utc>) -> WatchedService {
    let (first_seen, last_seen) =
        (deployed - TimeDelta::minutes(MINUTES_BEFORE), deployed + TimeDelta::hours(1));
    let deployment = |(version, first_seen): (&str, _)| Deployment {
        first_seen,
        last_seen,
        environment: None,
        version: Some(version.to_owned()),
        revision: None,
    };
    let deployments = [("1", first_seen), ("2", deployed)].map(deployment).into();
    WatchedService {
        name: ServiceName { name: "cart".to_owned(), namespace: None },
        first_seen,
        last_seen,
        deployments,
    }
}

/// The looks at which a regression was reported.
fn play(story: &Story, seed: u64) -> Vec<i64> {
    // The deployment may fall in any minute of an interval.
    let deployed = Interval(6_000_000).start() + TimeDelta::minutes(seed as i64 % 5);
    let (service, mut dice) = (service(deployed), Dice(seed));
    let releases = [0, 1].map(|at| ReleaseId::of(&service.name, &service.deployments[at]));
    let (mut rows, mut weather, mut reported) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
    for minute in -MINUTES_BEFORE..LOOKS[LOOKS.len() - 1] {
        let time = deployed + TimeDelta::minutes(minute);
        let (interval, now) = (Interval::of(time), time + TimeDelta::minutes(1));
        let weather = *weather.entry(interval).or_insert_with(|| (dice.normal(), dice.uniform()));
        for operation in (0..).zip(RATES).flat_map(|(id, rate)| (0..rate).map(move |_| PartyId(id))) {
            let is_new = minute >= 0 && dice.uniform() < (story.share)(minute);
            let conditions = (story.conditions)(&Moment { minute, is_new, weather });
            let fails = dice.uniform() < conditions.failing;
            let stall = if dice.uniform() < conditions.stalling { 10.0 } else { 1.0 };
            let ms = conditions.median_ms * stall * (0.5 * dice.normal()).exp();
            let weight = if fails || ms > 100.0 { 1.0 } else { conditions.sampling };
            if dice.uniform() * weight >= 1.0 {
                continue;
            }
            let key = (interval, operation, is_new, Slice::stratum(weight as f32));
            let row = rows.entry(key).or_insert_with(|| IntervalCounts {
                interval,
                operation,
                environment: String::new(),
                release: releases[usize::from(is_new)],
                logged: false,
                calls: 0,
                errors: 0,
                weight,
                first_seen: time,
                last_seen: time,
                latency: Latency::default(),
            });
            (row.calls, row.errors, row.last_seen) = (row.calls + 1, row.errors + u64::from(fails), time);
            row.latency.record((ms * 1000.0) as u64, 1);
        }
        if LOOKS.contains(&(minute + 1)) {
            let mut search = Search::new(service.first_seen, now);
            search.add(ServiceCounts {
                name: "cart",
                service: &service,
                operations: (0..RATES.len() as i64).map(PartyId).collect(),
                requests: rows.values().cloned().collect(),
                unanswered: Vec::new(),
            });
            let outcome = search.finish(|_| BTreeSet::new());
            reported.extend((!outcome.findings.is_empty()).then_some(minute + 1));
        }
    }
    reported
}

fn plays(story: &Story, seeds: u64) -> Vec<Vec<i64>> {
    (0..seeds).into_par_iter().map(|seed| play(story, seed)).collect()
}

fn reported_by(plays: &[Vec<i64>], minute: i64) -> usize {
    plays.iter().filter(|looks| looks.first().is_some_and(|&first| first <= minute)).count()
}

#[test]
fn it_stays_quiet_when_nothing_changed() {
    for story in &HARMLESS {
        assert_eq!(reported_by(&plays(story, 15), i64::MAX), 0, "{}", story.name);
    }
}

#[test]
fn a_plain_fault_is_found_within_five_minutes_and_a_slight_one_later() {
    for (story, minutes) in HARMFUL.iter().zip([5, 5, 5, 40, 40]) {
        assert_eq!(reported_by(&plays(story, 5), minutes), 5, "{}", story.name);
    }
}

#[test]
#[ignore = "plays 6,500 deployments"]
fn the_published_figures() {
    let print = |story: &Story| {
        let plays = plays(story, 500);
        let [soon, ever] = [5, i64::MAX].map(|minute| reported_by(&plays, minute));
        let still = plays.iter().filter(|looks| looks.last() == LOOKS.last()).count();
        println!("| {} | {soon} | {ever} | {still} |", story.name);
        (ever, still)
    };
    let false_alarms: Vec<_> = HARMLESS.iter().map(|story| print(story).0).collect();
    let (_, lasting_bursts) = print(&BURSTS);
    let found: Vec<_> = HARMFUL.iter().map(|story| print(story).0).collect();
    assert!(false_alarms.iter().all(|&alarms| alarms <= 5) && lasting_bursts <= 5);
    assert!(found.iter().all(|&found| found >= 490));
}
