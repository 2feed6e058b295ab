//! Gives a search's findings their names, and says what it could not judge.

use std::collections::BTreeSet;

use blastline_graph::words::list;
use blastline_model::observed::{ReleaseId, WatchedService};
use blastline_model::report::{Basis, Gap, GapKind};
use chrono::{DateTime, Utc};

use crate::render::release;
use crate::{Finding, Operations, Outcome, Regression, Regressions, Rollout};

/// The report, without suspects. `only` keeps what concerns one service, and `kept_from` is the start of the
/// oldest counts.
pub fn describe<'a>(
    outcome: Outcome,
    operations: &Operations<'a>,
    services: &'a [WatchedService],
    only: Option<&str>,
    kept_from: DateTime<Utc>,
    basis: Basis,
) -> Regressions {
    let Outcome { findings, mut rollouts, unjudged, tests } = outcome;
    let is_asked = |service: &str| only.is_none_or(|only| only == service);
    let mut regressions: Vec<_> = findings.into_iter().filter_map(|it| regression(it, operations)).collect();
    regressions.retain(|it| {
        let deployed = it.also.iter().chain([&it.deployment]).map(|rollout| rollout.service.as_str());
        deployed.chain(it.operation.service.as_deref()).any(is_asked)
    });
    let is_named = |rollout: &Rollout| {
        regressions.iter().any(|it| it.deployment == *rollout || it.also.contains(rollout))
    };
    rollouts.retain(|it| is_asked(&it.service) || is_named(it));

    let start = basis.now - basis.window.get();
    let unjudged: BTreeSet<_> = (unjudged.iter().filter(|(service, _)| is_asked(service)))
        .map(|(service, version)| format!("{service} {}", release(version, None)))
        .collect();
    let names_no_version = |service: &&WatchedService| {
        let mut recent = service.deployments.iter().filter(|it| it.last_seen >= start).peekable();
        recent.peek().is_some() && recent.all(|it| ReleaseId::of(&service.name, it).is_none())
    };
    let unversioned = services.iter().filter(names_no_version).map(|it| operations.service_name(it));
    let unversioned: Vec<_> = unversioned.filter(|name| is_asked(name)).collect();

    let mut reasons = Vec::new();
    if services.iter().all(|it| it.last_seen < start) {
        reasons.push(format!("no spans have come in the last {}", basis.window));
    }
    if !unjudged.is_empty() {
        reasons.push(format!("too few calls, before or since, to judge {}", list(&unjudged, 6)));
    }
    if !unversioned.is_empty() {
        reasons.push(format!(
            "the spans of {} name no version, so no deployment shows; set `service.version` or `vcs.ref.head.revision`",
            list(&unversioned, 4)
        ));
    }
    if kept_from > start && services.iter().any(|it| it.first_seen < kept_from && it.last_seen >= start) {
        let time = kept_from.format("%Y-%m-%d %H:%M");
        reasons
            .push(format!("counts by five minutes start at {time} UTC, so no earlier deployment is judged"));
    }
    let gaps = reasons.into_iter().map(|reason| Gap::new(GapKind::Unknown, reason)).collect();
    Regressions { regressions, omitted: 0, deployments: rollouts, comparisons: tests, gaps, basis }
}

fn regression(finding: Finding, operations: &Operations<'_>) -> Option<Regression> {
    let Finding { operation, rise, rollout, also, begins_at } = finding;
    Some(Regression {
        operation: operations.node(operation)?,
        measure: rise.measure,
        percentile: rise.percentile,
        state: rise.state,
        deployment: rollout,
        also,
        begins_at: begins_at.and_then(|origin| operations.node(origin)),
        before: rise.before,
        after: rise.after,
        p_value: rise.chance,
        suspects: Vec::new(),
        gaps: Vec::new(),
    })
}
