//! Chooses among the rollouts that one operation's trouble fits.
//!
//! Services are often deployed together, and then a caller gets worse with its own new version and with its
//! callee's alike. The trouble is taken to begin at the furthest operation that has it.

use std::collections::{BTreeMap, BTreeSet};

use blastline_model::observed::PartyId;
use chrono::TimeDelta;

use crate::compare::Rise;
use crate::{Rollout, State};

/// Rollouts this close are rival explanations of one regression.
const TOGETHER: TimeDelta = TimeDelta::minutes(30);

/// An operation got worse with a rollout.
pub(crate) struct Suspicion {
    pub operation: PartyId,
    pub rollout: usize,
    /// Whether the rollout is of the operation's own service.
    pub is_own: bool,
    pub rise: Rise,
}

/// A regression, before it is given names.
#[derive(Debug)]
pub struct Finding {
    pub operation: PartyId,
    pub rise: Rise,
    pub rollout: Rollout,
    pub also: Vec<Rollout>,
    pub begins_at: Option<PartyId>,
}

pub(crate) fn blame(
    mut suspicions: Vec<Suspicion>,
    rollouts: &[Rollout],
    relied_on: impl Fn(PartyId) -> BTreeSet<PartyId>,
) -> Vec<Finding> {
    let subject = |it: &Suspicion| (it.operation, it.rise.measure, &rollouts[it.rollout].env);
    let time = |it: &Suspicion| rollouts[it.rollout].at;
    suspicions.sort_by_key(|it| (subject(it), time(it), it.rollout, it.rise.percentile));
    suspicions.dedup_by_key(|it| (subject(it), it.rollout));

    let callees: BTreeMap<_, _> =
        suspicions.iter().map(|it| (it.operation, relied_on(it.operation))).collect();
    let explains = |callee: &Suspicion, caller: &Suspicion| {
        callee.is_own
            && callee.rise.measure == caller.rise.measure
            && rollouts[callee.rollout].env == rollouts[caller.rollout].env
            && (time(callee) - time(caller)).abs() <= TOGETHER
            && callee.operation != caller.operation
            && callees[&caller.operation].contains(&callee.operation)
    };
    let origins: Vec<_> = suspicions
        .iter()
        .filter(|it| it.is_own && !suspicions.iter().any(|callee| explains(callee, it)))
        .collect();
    let origin_of = |it: &Suspicion| {
        origins
            .iter()
            .find(|origin| origin.rollout == it.rollout && explains(origin, it))
            .map(|origin| origin.operation)
    };

    let mut findings = Vec::new();
    let mut rest = &suspicions[..];
    while let Some(first) = rest.first() {
        let is_rival = |it: &&Suspicion| subject(it) == subject(first) && time(it) - time(first) <= TOGETHER;
        let mut rivals: Vec<_> = rest.iter().take_while(is_rival).collect();
        rest = &rest[rivals.len()..];
        let doubt = |it: &Suspicion| (it.rise.state != State::Ongoing, origin_of(it).is_none(), !it.is_own);
        rivals.sort_by(|a, b| doubt(a).cmp(&doubt(b)).then(a.rise.chance.total_cmp(&b.rise.chance)));
        findings.push(Finding {
            operation: first.operation,
            rise: rivals[0].rise.clone(),
            rollout: rollouts[rivals[0].rollout].clone(),
            also: rivals[1..].iter().map(|it| rollouts[it.rollout].clone()).collect(),
            begins_at: origin_of(rivals[0]),
        });
    }
    // Where it begins comes before the callers that it reaches.
    findings.sort_by_key(|it| {
        (
            it.rise.state != State::Ongoing,
            std::cmp::Reverse(it.rollout.at),
            it.rise.measure,
            it.begins_at.is_some(),
        )
    });
    findings
}
