//! Regressions for people.

use blastline_change::suspects::Suspect;
use blastline_graph::words::{ago, count, list, number};
use blastline_impact::render::Document;
use blastline_impact::render::Style::{Code, Words};
use blastline_impact::render::figures::{basis, location, milliseconds, percent};
use blastline_model::report::{Basis, Node};

use crate::{Figures, Regression, Regressions, Release, Rollout, State};

const LISTED_DEPLOYMENTS: usize = 6;
const SUBJECT_LETTERS: usize = 60;

pub fn render(report: &Regressions) -> Document {
    let (found, judged) = (report.regressions.len() + report.omitted as usize, report.deployments.len());
    let (deployments, window) = (count(judged, "deployment"), report.basis.window);
    let mut document = Document::new(match (found, judged) {
        (0, 0) if report.gaps.is_empty() => format!("nothing was deployed in the last {window}"),
        (0, 0) => format!("no deployment of the last {window} could be judged"),
        (0, _) => format!("no regression in {deployments} of the last {window}"),
        _ => format!("{} in {deployments} of the last {window}", count(found, "regression")),
    });
    for regression in &report.regressions {
        let service = regression.operation.service.as_deref().unwrap_or_default();
        let heading = format!("{service} {}: {}", regression.operation.name, rise(regression));
        document.notes(heading, evidence(regression, &report.basis));
        let columns = [("Commit", Code), ("Author", Words), ("Subject", Words), ("Changes", Words)];
        document.table(
            "suspects",
            &columns,
            regression.suspects.iter().map(|it| suspect(it, &report.basis)).collect(),
        );
    }
    let more = format!("{}; a higher limit lists them", count(report.omitted, "more regression"));
    let names =
        report.deployments.iter().map(|it| format!("{} {}", it.service, release(&it.to, Some(&it.from))));
    let judged =
        format!("judged {}, in {}", list(names, LISTED_DEPLOYMENTS), count(report.comparisons, "comparison"));
    let notes = (report.omitted > 0).then_some(more).into_iter();
    let notes = notes.chain((!report.deployments.is_empty()).then_some(judged));
    document.notes(
        "",
        notes.chain(report.gaps.iter().map(|gap| gap.reason.clone())).chain([basis(&report.basis)]),
    );
    document
}

/// Its version; or its revision, if it has no version or the same as `other`.
pub(crate) fn release(release: &Release, other: Option<&Release>) -> String {
    let version = release.version.as_ref().filter(|_| other.is_none_or(|it| it.version != release.version));
    short(version.or(release.commit()).map_or("", String::as_str)).to_owned()
}

fn short(revision: &str) -> &str {
    revision.get(..10).filter(|_| revision.bytes().all(|byte| byte.is_ascii_hexdigit())).unwrap_or(revision)
}

/// `errors 0.1% -> 38%`, or `p95 12 ms -> 340 ms`.
fn rise(regression: &Regression) -> String {
    let figure = |figures: &Figures| match (regression.percentile, figures.latency_ms) {
        (Some(50), Some(ms)) => milliseconds(ms.p50),
        (Some(95), Some(ms)) => milliseconds(ms.p95),
        (Some(_), Some(ms)) => milliseconds(ms.p99),
        _ => figures.error_rate.filter(|&rate| rate > 0.0).map_or("0%".to_owned(), percent),
    };
    let name = regression.percentile.map_or("errors".to_owned(), |percentile| format!("p{percentile}"));
    let state = match regression.state {
        State::Ongoing => "",
        State::RolledBack => " (rolled back)",
        State::Recovered => " (recovered)",
    };
    format!("{name} {} -> {}{state}", figure(&regression.before), figure(&regression.after))
}

fn deployment(rollout: &Rollout, basis: &Basis) -> String {
    let Rollout { service, env, from, to, at, rollback } = rollout;
    let (from, to) = (release(from, Some(to)), release(to, Some(from)));
    let env = env.as_ref().map(|env| format!(" in {env}")).unwrap_or_default();
    let how = if *rollback { "rolled back" } else { "deployed" };
    format!("{service} {from} -> {to}, {how}{env} {}", ago(basis.now - *at))
}

fn evidence(regression: &Regression, basis: &Basis) -> Vec<String> {
    let Regression { before, after, p_value, .. } = regression;
    let mut lines = vec![format!("with {}", deployment(&regression.deployment, basis))];
    lines.extend(regression.also.iter().map(|it| format!("or with {}", deployment(it, basis))));
    lines.extend(
        regression.begins_at.iter().map(|origin| format!("begins at {}, which it calls", origin.name)),
    );
    let chance = if *p_value < 1e-9 { "p < 1e-9".to_owned() } else { format!("p = {p_value:.0e}") };
    lines.push(format!("{} before, {} after; {chance}", count(before.calls, "call"), number(after.calls)));
    let (first, rest) = regression.gaps.split_at(regression.gaps.len().min(1));
    lines.extend(first.iter().map(|gap| gap.reason.clone()));
    if !rest.is_empty() {
        lines.push(format!("{} in its suspects, which JSON lists", count(rest.len(), "more gap")));
    }
    lines
}

fn suspect(suspect: &Suspect, basis: &Basis) -> Vec<String> {
    let subject = suspect.subject.as_deref().unwrap_or_default();
    let cut = subject.char_indices().nth(SUBJECT_LETTERS).map(|(end, _)| format!("{}...", &subject[..end]));
    let change = suspect.hits.first().map(|hit| {
        let changed = Node { line: hit.changed_line.or(hit.node.line), ..hit.node.clone() };
        format!("`{}` {}", changed.name, location(&changed, basis))
    });
    vec![
        short(&suspect.commit).to_owned(),
        suspect.author.clone().unwrap_or_default(),
        cut.unwrap_or_else(|| subject.to_owned()),
        change.or(suspect.files.first().map(|file| format!("`{file}`"))).unwrap_or_default(),
    ]
}
