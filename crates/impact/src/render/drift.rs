//! Where code and production disagree.

use blastline_model::NodeKind;
use blastline_model::report::Drift;

use super::Document;
use super::document::Style::{Code, Figure, Words};
use super::figures::{basis, calls, calls_and_unanswered, location, services};
use blastline_graph::words::{ago, count, duration, list};

pub fn drift(drift: &Drift) -> Document {
    let findings = [
        (drift.unused_endpoints.len(), "uncalled endpoint", ""),
        (drift.unexplained_calls.len(), "unexplained call", ""),
        (drift.unhandled_endpoints.len(), "traced endpoint", " with no handler"),
    ];
    let findings: Vec<_> =
        findings.iter().filter(|it| it.0 > 0).map(|(found, noun, rest)| count(*found, noun) + rest).collect();
    let mut document = Document::new(match (drift.basis.newest_span, drift.basis.repos.is_empty()) {
        (None, _) => "nothing to compare: there are no traces".to_owned(),
        (_, true) => "nothing to compare: no code is indexed".to_owned(),
        _ if findings.is_empty() => "code and traces agree wherever both are known".to_owned(),
        _ => list(findings, 3),
    });

    let unused = drift.unused_endpoints.iter().map(|it| {
        let last = it
            .last_seen
            .map(|time| format!("; last called {}", ago(drift.basis.now - time)))
            .unwrap_or_default();
        let watched = format!("watched for {}{last}", duration(it.watched_until - it.watched_from));
        vec![services(&it.node), it.node.name.to_string(), location(&it.node, &drift.basis), watched]
    });
    let columns = [("Service", Words), ("Endpoint", Code), ("Where", Code), ("Watched", Words)];
    document.table("in code, but never called", &columns, unused.collect());

    let unexplained = drift.unexplained_calls.iter().map(|call| {
        let callee = if call.to.kind == NodeKind::Topic { "topic".to_owned() } else { services(&call.to) };
        vec![
            services(&call.from),
            call.from.name.to_string(),
            format!("-> {callee}"),
            call.to.name.to_string(),
            calls_and_unanswered(&call.traffic),
        ]
    });
    let columns =
        [("Service", Words), ("Operation", Code), ("Calls", Words), ("Endpoint", Code), ("Traffic", Figure)];
    document.table(
        "called in production, but not by any code that was found",
        &columns,
        unexplained.collect(),
    );

    let unhandled = drift
        .unhandled_endpoints
        .iter()
        .map(|it| vec![services(&it.node), it.node.name.to_string(), calls(&it.traffic)]);
    let columns = [("Service", Words), ("Endpoint", Code), ("Traffic", Figure)];
    document.table("served in production, but with no handler in code", &columns, unhandled.collect());

    let unjudged = [
        (&drift.untraced_services, "no traces"),
        (&drift.services_without_code, "no code that could be read"),
        (&drift.services_without_environment, "spans that name no environment"),
    ];
    let unjudged = unjudged.iter().filter(|(names, _)| !names.is_empty());
    let unjudged = unjudged.map(|(names, why)| format!("not compared, having {why}: {}", list(*names, 8)));
    document.notes("", unjudged.chain([basis(&drift.basis)]));
    document
}
