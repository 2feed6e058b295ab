//! Compares every operation across every rollout, a service at a time.

use std::collections::{BTreeMap, BTreeSet};

use blastline_model::observed::{Deployment, IntervalCounts, PartyId, ReleaseId, WatchedService};
use chrono::{DateTime, Utc};

use crate::blame::{Finding, Suspicion, blame};
use crate::compare::{SIGNIFICANCE, compare, shared_trouble};
use crate::rollouts::{heirs, predecessor, rollout, runs};
use crate::{Release, Rollout, unanswered};

/// What is known of one service's releases.
pub struct ServiceCounts<'a> {
    /// As reports name it.
    pub name: &'a str,
    pub service: &'a WatchedService,
    pub operations: BTreeSet<PartyId>,
    /// The requests, of any operation, that ran on its releases or relied on them, the earliest first.
    pub requests: Vec<IntervalCounts>,
    /// The calls to it that nothing answered, each with the operation that it was for.
    pub unanswered: Vec<(IntervalCounts, PartyId)>,
}

pub struct Search {
    /// Deployments of this time are judged.
    period: (DateTime<Utc>, DateTime<Utc>),
    rollouts: Vec<Rollout>,
    /// For each rollout, the least chance that any operation's test of errors could have given.
    least_chances: Vec<f64>,
    unjudged: Vec<(String, Release)>,
    suspicions: Vec<Suspicion>,
    tests: u32,
}

pub struct Outcome {
    pub findings: Vec<Finding>,
    /// The rollouts that were judged, the latest first.
    pub rollouts: Vec<Rollout>,
    /// The services and releases that were deployed, but had too few calls before or since to be judged.
    pub unjudged: Vec<(String, Release)>,
    pub tests: u32,
}

impl Search {
    pub fn new(since: DateTime<Utc>, now: DateTime<Utc>) -> Self {
        let (rollouts, least_chances, unjudged, suspicions) = Default::default();
        Self { period: (since, now), rollouts, least_chances, unjudged, suspicions, tests: 0 }
    }

    pub fn add(&mut self, counts: ServiceCounts<'_>) {
        let ServiceCounts { name, service, operations, mut requests, unanswered } = counts;
        requests.retain(|row| !row.logged);
        let served: Vec<_> = requests.iter().filter(|row| operations.contains(&row.operation)).collect();
        let unanswered = unanswered::as_requests(service, &served, unanswered);
        requests.extend(unanswered);
        requests.sort_by_key(|row| row.interval);

        let mut served = BTreeMap::<&str, Vec<_>>::new();
        for row in requests.iter().filter(|row| operations.contains(&row.operation)) {
            served.entry(&row.environment).or_default().push(row);
        }
        let first_rollout = self.rollouts.len();
        for (&environment, own) in &served {
            // A caller that names no environment is in that of the service that it calls.
            let is_here = |it: &str| it == environment || (it.is_empty() && !served.contains_key(""));
            let mut by_operation = BTreeMap::<_, Vec<_>>::new();
            for row in requests.iter().filter(|row| is_here(&row.environment)) {
                by_operation.entry(row.operation).or_default().push(row);
            }
            let runs = runs(service, environment, own);
            for new in &runs {
                let Some(old) = predecessor(&runs, new).filter(|_| self.is_due(new.started)) else {
                    continue;
                };
                let (heirs, mut least_chance) = (heirs(&runs, new), 1f64);
                let trouble = shared_trouble(own, old, new);
                for (&operation, rows) in &by_operation {
                    let Some(comparison) = compare(rows, &heirs, old, new, trouble) else { continue };
                    self.tests += comparison.tests;
                    least_chance = least_chance.min(comparison.least_chance);
                    let (rollout, is_own) = (self.rollouts.len(), operations.contains(&operation));
                    let suspicion = |rise| Suspicion { operation, rollout, is_own, rise };
                    self.suspicions.extend(comparison.rises.into_iter().map(suspicion));
                }
                self.rollouts.push(rollout(name, environment, old, new));
                self.least_chances.push(least_chance);
            }
        }
        self.note_unjudged(name, service, first_rollout);
    }

    fn is_due(&self, time: DateTime<Utc>) -> bool {
        (self.period.0..=self.period.1).contains(&time)
    }

    /// Notes the service's new releases for which no rollout was found.
    fn note_unjudged(&mut self, name: &str, service: &WatchedService, first_rollout: usize) {
        for deployment in later_deployments(service) {
            let release = Release::of(deployment);
            let is_it = |it: &Rollout| {
                it.to == release && (deployment.environment.is_none() || it.env == deployment.environment)
            };
            if self.is_due(deployment.first_seen) && !self.rollouts[first_rollout..].iter().any(is_it) {
                self.unjudged.push((name.to_owned(), release));
            }
        }
    }

    /// `relied_on` gives the operations that an operation calls, directly or not.
    pub fn finish(self, relied_on: impl Fn(PartyId) -> BTreeSet<PartyId>) -> Outcome {
        let Self { rollouts, least_chances, mut unjudged, mut suspicions, tests, .. } = self;
        // Bonferroni's correction, which holds however the tests depend on each other.
        let adjusted = |chance: f64| (chance * f64::from(tests.max(1))).min(1.0);
        suspicions.iter_mut().for_each(|it| it.rise.chance = adjusted(it.rise.chance));
        suspicions.retain(|it| it.rise.chance <= SIGNIFICANCE);
        let findings = blame(suspicions, &rollouts, relied_on);

        let mut judged = Vec::new();
        for (rollout, least_chance) in rollouts.into_iter().zip(least_chances) {
            if adjusted(least_chance) <= SIGNIFICANCE {
                judged.push(rollout);
            } else {
                unjudged.push((rollout.service, rollout.to));
            }
        }
        judged.sort_by_key(|it| std::cmp::Reverse(it.at));
        Outcome { findings, rollouts: judged, unjudged, tests }
    }
}

/// A service's deployments of a named release, but for the first in each environment.
pub(crate) fn later_deployments(service: &WatchedService) -> impl Iterator<Item = &Deployment> {
    let mut environments = BTreeSet::new();
    let later = service.deployments.iter().filter(move |it| !environments.insert(it.environment.clone()));
    later.filter(|it| ReleaseId::of(&service.name, it).is_some())
}
