//! The service map.

use blastline_model::report::{MapEdge, Service, ServiceMap, TopicRole, TopicUse, Traffic};
use chrono::{DateTime, Utc};

use super::Document;
use super::document::Style::{self, Code, Figure, Words};
use super::figures::{basis, calls, errors, gap, latency, unanswered};
use blastline_graph::words::{ago, count, duration, list, number};

const SHOWN_ENTRIES: usize = 15;
const SHOWN_SILENT: usize = 8;

fn with_traffic(start: Vec<String>, traffic: Option<&Traffic>, end: String) -> Vec<String> {
    start
        .into_iter()
        .chain([calls, errors, latency].map(|cell| traffic.map(cell).unwrap_or_default()))
        .chain([end])
        .collect()
}

fn columns(from: &'static str, to: &'static str, last: &'static str) -> [(&'static str, Style); 6] {
    [(from, Words), (to, Words), ("Traffic", Figure), ("Errors", Figure), ("Latency", Figure), (last, Words)]
}

pub fn service_map(map: &ServiceMap) -> Document {
    let traced = map.services.iter().filter(|service| service.traced).count();
    let mut document = Document::new(match map.services.len() {
        0 => "no services yet: run `blastline index` in a repository, or send traces".to_owned(),
        all => format!("{}, {} with traces", count(all, "service"), number(traced as u64)),
    });
    let services = map.services.iter().map(|service| {
        let repo = service.repo.as_ref().filter(|_| map.basis.repos.len() > 1).map(|repo| format!("{repo}:"));
        let folder = repo.unwrap_or_default() + service.folder.as_deref().unwrap_or_default();
        let is_worth_saying = !map.basis.repos.is_empty() && traced > 0;
        let reason = if is_worth_saying { service.reason.clone() } else { String::new() };
        vec![service.name.clone(), folder, count(service.endpoints, "endpoint"), reason]
    });
    document.table(
        "",
        &[("Service", Words), ("Folder", Code), ("Endpoints", Figure), ("Why", Words)],
        services.collect(),
    );

    let edges = map.edges.iter().map(|edge| {
        let via = edge.via.as_ref().map(|topic| format!(" (topic {topic})")).unwrap_or_default();
        with_traffic(
            vec![edge.from.clone(), format!("-> {}{via}", edge.to)],
            edge.in_traces.then_some(&edge.traffic),
            edge_evidence(edge),
        )
    });
    document.table("calls", &columns("From", "To", "Seen in"), edges.collect());
    add_topics(&mut document, &map.topics);
    let datastores = map.datastores.iter().map(|it| {
        with_traffic(vec![it.from.clone(), format!("-> {}", it.name)], Some(&it.traffic), list(&it.tables, 4))
    });
    document.table("datastores", &columns("From", "Datastore", "Tables"), datastores.collect());

    let mut entries: Vec<_> = map.entries.iter().collect();
    entries.sort_by_key(|entry| std::cmp::Reverse(entry.traffic.calls));
    let heading = match entries.len() > SHOWN_ENTRIES {
        true => format!("entries (the busiest {SHOWN_ENTRIES} of {})", entries.len()),
        false => "entries".to_owned(),
    };
    let entries = entries.iter().take(SHOWN_ENTRIES);
    let entries = entries.map(|it| {
        with_traffic(
            vec![it.service.clone(), it.operation.clone()],
            Some(&it.traffic),
            format!("from {}", it.from),
        )
    });
    document.table(heading, &columns("Service", "Operation", "Caller"), entries.collect());

    let titles =
        [("Service", Words), ("Environment", Words), ("Version", Code), ("Revision", Code), ("Seen", Words)];
    document.table(
        "deployments",
        &titles,
        map.services.iter().flat_map(|service| deployments(service, map)).collect(),
    );
    let environments =
        (map.environments.len() > 1).then(|| format!("environments: {}", map.environments.join(", ")));
    let no_code = (traced > 0 && map.basis.repos.is_empty()).then(|| {
        "no service is joined to a folder: run `blastline index`, then name any that is left under [services] in blastline.toml".to_owned()
    });
    let silent = map.services.iter().filter(|it| it.silent).filter_map(|it| Some((&it.name, it.last_seen?)));
    document.notes(
        "",
        silence(silent, map.basis.now)
            .into_iter()
            .chain(environments)
            .chain(no_code)
            .chain(map.gaps.iter().map(gap))
            .chain([basis(&map.basis)]),
    );
    document
}

pub(super) fn add_topics(document: &mut Document, topics: &[TopicUse]) {
    let rows = topics.iter().map(|it| {
        let arrow = if it.role == TopicRole::Producer { "->" } else { "<-" };
        let ends = vec![it.service.clone(), format!("{arrow} {}", it.topic)];
        with_traffic(ends, it.in_traces.then_some(&it.traffic), topic_evidence(it))
    });
    document.table("topics", &columns("Service", "Topic", "Seen in"), rows.collect());
}

/// Names the services that have gone silent, each with the time of its last span.
pub(super) fn silence<'a>(
    services: impl Iterator<Item = (&'a String, DateTime<Utc>)>,
    now: DateTime<Utc>,
) -> Option<String> {
    let services: Vec<_> =
        services.map(|(name, last)| format!("{name} (for {})", duration(now - last))).collect();
    (!services.is_empty()).then(|| format!("silent: {}", list(services, SHOWN_SILENT)))
}

fn seen_in(in_code: bool, in_traces: bool) -> &'static str {
    match (in_code, in_traces) {
        (true, true) => "code and traces",
        (true, false) => "code",
        (false, true) => "traces",
        (false, false) => "one side in code, the other in traces",
    }
}

/// Where an edge was found.
pub fn edge_evidence(edge: &MapEdge) -> String {
    let notes: Vec<_> = [seen_in(edge.in_code, edge.in_traces).to_owned()]
        .into_iter()
        .chain(unanswered(&edge.traffic))
        .chain(edge.external.then(|| "not a known service".to_owned()))
        .collect();
    notes.join("; ")
}

/// Where a topic's end was found, and why it is listed.
pub fn topic_evidence(it: &TopicUse) -> String {
    format!("{}; {}", seen_in(it.in_code, it.in_traces), it.remark())
}

/// The latest deployment in each environment.
fn deployments(service: &Service, map: &ServiceMap) -> Vec<Vec<String>> {
    let named = service.deployments.iter().filter(|it| it.version.is_some() || it.revision.is_some());
    let latest: std::collections::BTreeMap<_, _> = named.map(|it| (&it.environment, it)).collect();
    let rows = latest.into_values().map(|it| {
        let revision = it.revision.iter().flat_map(|revision| revision.chars().take(12)).collect();
        let seen = format!(
            "first seen {}, last {}",
            ago(map.basis.now - it.first_seen),
            ago(map.basis.now - it.last_seen)
        );
        vec![
            service.name.clone(),
            it.environment.clone().unwrap_or_default(),
            it.version.clone().unwrap_or_default(),
            revision,
            seen,
        ]
    });
    rows.collect()
}
