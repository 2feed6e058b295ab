//! The rules that give a change its risk, and the gate.
//!
//! Invariant: the risk is that of the gravest rule that applies, and the report states each one. Where
//! a finding could be out of sight, as beyond a cut walk, the risk is unknown and fails every gate.

use std::collections::BTreeSet;

use blastline_graph::words::{count, list};
use blastline_model::report::{Impact, Node, Traffic};

use crate::{Acceptance, Accepted, ChangedFile, Finding, FindingKind, Gate, Level, Risk, Rule, coverage};

pub(crate) const WALK_CUT: &str = "walk_cut";

/// The endpoints that are changed or reached and had at least this many calls, the busiest first.
pub fn busy_endpoints(impact: &Impact, least: u64) -> Vec<(&Node, &Traffic)> {
    let changed = impact.changed.iter().filter_map(|it| Some((&it.node, it.traffic.as_ref()?)));
    let reached = impact.impacted.iter().filter_map(|it| Some((&it.node, it.traffic.as_deref()?)));
    let is_busy = |(node, traffic): &(&Node, &Traffic)| {
        node.kind.is_operation()
            && traffic.calls > 0
            && traffic.estimated_calls.round().max(traffic.calls as f64) >= least as f64
    };
    let mut busy: Vec<_> = changed.chain(reached).filter(is_busy).collect();
    busy.sort_by_key(|(node, traffic)| (std::cmp::Reverse(traffic.calls), &node.id));
    busy
}

/// Parts the findings that stand, the gravest first, from those that were accepted.
pub fn accept(mut findings: Vec<Finding>, acceptances: &[&Acceptance]) -> (Vec<Finding>, Vec<Accepted>) {
    let mut ids = BTreeSet::new();
    findings.retain(|finding| ids.insert(finding.id.clone()));
    findings.sort_by_key(|it| (std::cmp::Reverse(it.level), it.kind, std::cmp::Reverse(it.calls)));
    let (mut standing, mut accepted) = (Vec::new(), Vec::new());
    for finding in findings {
        match acceptances.iter().find(|it| it.id.trim() == finding.id) {
            Some(acceptance) => {
                accepted.push(Accepted { finding, reason: acceptance.reason.trim().to_owned() })
            }
            None => standing.push(finding),
        }
    }
    (standing, accepted)
}

/// The rule for endpoints that are removed or broken, and seem idle only because their calls have no name.
pub fn uncounted(endpoints: &BTreeSet<String>) -> Option<Rule> {
    (!endpoints.is_empty()).then(|| Rule {
        name: "calls_uncounted".to_owned(),
        level: Level::Unknown,
        reason: format!(
            "it removes or breaks {}, whose calls may be among those past the service's cap on operations, \
             or those that name no environment",
            list(endpoints.iter().map(|name| format!("`{name}`")), 3)
        ),
    })
}

/// `impact` is the whole radius. `rules` holds those that were found to apply elsewhere.
pub fn judge(
    impact: &Impact,
    findings: &[Finding],
    files: &[ChangedFile],
    busy_calls: u64,
    mut rules: Vec<Rule>,
) -> Risk {
    // No finding that is hidden could be graver than a high one that stands.
    if findings.iter().any(|it| it.level == Level::High) {
        rules.retain(|rule| rule.level != Level::Unknown);
    }
    let mut add = |name: &str, level, reason| rules.push(Rule { name: name.to_owned(), level, reason });
    if let Some(depth) = impact.complete_to_depth {
        add(
            WALK_CUT,
            Level::Unknown,
            format!("the walk was cut after depth {depth}, so services may be missing"),
        );
    }
    for alike in findings.chunk_by(|left, right| (left.kind, left.level) == (right.kind, right.level)) {
        let (noun, what) = match alike[0].kind {
            FindingKind::RemovedEndpointInUse => ("endpoint", "in use removed or renamed"),
            FindingKind::IncompatibleContract => ("incompatible change", "to a contract"),
            FindingKind::RemovedEndpoint => ("endpoint", "with no known caller removed or renamed"),
            FindingKind::GuardRemoved => ("change", "that leaves endpoints without a guard"),
            FindingKind::CallersNotUpdated => ("definition", "with users that were not updated"),
            FindingKind::SchemaBreaksCode => ("schema change", "to what code still uses"),
            FindingKind::SettingMissing => ("setting", "removed and still read"),
            FindingKind::UntestedBusyEndpoint => ("busy endpoint", "that no test reaches"),
        };
        add(alike[0].kind.name(), alike[0].level, format!("{} {what}", count(alike.len(), noun)));
    }
    let quoted = |name: &str| format!("`{name}`");
    if let [(node, traffic), ..] = busy_endpoints(impact, busy_calls)[..] {
        add(
            "busy_endpoint",
            Level::Medium,
            format!("it reaches `{}`, which had {}", node.name, count(traffic.calls, "call")),
        );
    }
    let uncovered =
        files.iter().filter(|it| it.uncovered.as_deref().is_some_and(|it| it != coverage::DOCUMENTATION));
    let (source, other): (Vec<_>, Vec<_>) = uncovered.partition(|it| coverage::hides_service_code(it));
    for (name, level, noun, files) in [
        ("uncovered_source", Level::Medium, "source file", source),
        ("uncovered_file", Level::Low, "file", other),
    ] {
        if !files.is_empty() {
            let paths = list(files.iter().map(|it| quoted(&it.path)), 2);
            add(
                name,
                level,
                format!("it changes {} that the graph does not cover: {paths}", count(files.len(), noun)),
            );
        }
    }
    if !impact.changed.is_empty() {
        add("changes_code", Level::Low, format!("it changes {}", count(impact.changed.len(), "definition")));
    }
    if rules.is_empty() {
        let reason = if files.is_empty() {
            "no file differs"
        } else {
            "only comments, formatting or documentation differ"
        };
        rules.push(Rule {
            name: "changes_nothing".to_owned(),
            level: Level::None,
            reason: reason.to_owned(),
        });
    }
    // Of one level, a finding says more than any other rule.
    let is_finding = |rule: &Rule| findings.iter().any(|it| it.kind.name() == rule.name);
    rules.sort_by_key(|rule| std::cmp::Reverse((rule.level, is_finding(rule))));
    Risk { level: rules[0].level, rules }
}

/// Of the levels that the caller and the base's configuration ask for, the stricter holds.
pub fn gate(risk: &Risk, levels: [Option<Level>; 2]) -> Option<Gate> {
    levels.into_iter().flatten().min().map(|fail_on| Gate { fail_on, failed: risk.level >= fail_on })
}
