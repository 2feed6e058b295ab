//! What an index run did, and what the store holds.

use std::collections::BTreeMap;

use blastline_model::observed::Age;
use blastline_model::report::{FileProblem, IndexReport, Status};

use super::Document;
use super::document::Style::{Code, Figure, Words};
use blastline_graph::words::{ago, count, number};

const SHOWN_FILES: usize = 4;
const SHOWN_REASONS: usize = 10;

/// The largest first.
fn ranked(counts: &BTreeMap<String, u64>) -> Vec<(&String, u64)> {
    let mut counts: Vec<_> =
        counts.iter().map(|(name, &count)| (name, count)).filter(|&(_, count)| count > 0).collect();
    counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    counts
}

fn tally(counts: &BTreeMap<String, u64>) -> String {
    ranked(counts)
        .iter()
        .map(|&(name, count)| format!("{} {name}", number(count)))
        .collect::<Vec<_>>()
        .join(", ")
}

/// A few files for each reason, so that a common one does not crowd out the rest.
fn add_files(document: &mut Document, heading: &str, files: &[FileProblem]) {
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    files.iter().for_each(|it| by_reason.entry(&it.reason).or_default().push(it));
    let mut rows = Vec::new();
    for (reason, alike) in by_reason.iter().take(SHOWN_REASONS) {
        let shown = if alike.len() > SHOWN_FILES + 1 { SHOWN_FILES } else { alike.len() };
        let place =
            |it: &FileProblem| it.line.map_or_else(|| it.file.clone(), |line| format!("{}:{line}", it.file));
        rows.extend(alike[..shown].iter().map(|it| vec![place(it), (*reason).clone()]));
        rows.extend(
            (shown < alike.len())
                .then(|| vec![format!("and {} like these", number((alike.len() - shown) as u64))]),
        );
    }
    let is_cut =
        by_reason.len() > SHOWN_REASONS || by_reason.values().any(|alike| alike.len() > SHOWN_FILES + 1);
    let hint = if is_cut {
        format!(" ({}; --format json lists all)", number(files.len() as u64))
    } else {
        String::new()
    };
    document.table(format!("{heading}{hint}"), &[("File", Code), ("Why", Words)], rows);
}

pub fn index(report: &IndexReport) -> Document {
    let total = |counts: &BTreeMap<String, u64>| counts.values().sum::<u64>();
    let size = format!(
        "{}, {}, {}",
        count(report.files, "file"),
        count(total(&report.nodes), "node"),
        count(total(&report.edges), "edge")
    );
    let mut document = Document::new(match (report.updated, report.parsed < report.files) {
        (false, _) => format!("{} is up to date: {size}", report.repo),
        (true, true) => format!("updated {}, parsing {}: {size}", report.repo, count(report.parsed, "file")),
        (true, false) => format!("indexed {}: {size}", report.repo),
    });
    let kinds =
        ["route", "rpc", "consumer", "job"].map(|kind| (kind, report.nodes.get(kind).copied().unwrap_or(0)));
    let endpoints: Vec<_> =
        kinds.iter().filter(|it| it.1 > 0).map(|&(kind, found)| count(found, kind)).collect();
    let lines = [
        ("read", tally(&report.languages)),
        ("left out", tally(&report.left_out)),
        ("endpoints", endpoints.join(", ")),
        ("references", tally(&report.references)),
    ];
    let rows = lines
        .into_iter()
        .filter(|(_, line)| !line.is_empty())
        .map(|(label, line)| vec![label.to_owned(), line]);
    document.table("", &[("What", Words), ("Count", Words)], rows.collect());
    add_files(&mut document, "not fully understood", &report.problems);
    document
}

fn add_refusals(document: &mut Document, status: &Status) {
    let rows = status.traces.ingest.refused.iter().map(|it| {
        let sender = it.sender.as_ref().map(|sender| format!(" from {sender}")).unwrap_or_default();
        let latest = format!("last {}{sender}: {}", ago(status.now - it.last_seen), it.message);
        vec![it.cause.to_string(), it.receiver.to_string(), number(it.count), latest]
    });
    let columns = [("Cause", Code), ("Receiver", Words), ("Count", Figure), ("Latest", Words)];
    document.table("refused exports", &columns, rows.collect());
}

pub fn status(status: &Status) -> Document {
    let repos = match status.repos.len() {
        1 => "1 repository".to_owned(),
        many => format!("{} repositories", number(many as u64)),
    };
    let mut document = Document::new(format!("{repos}, {}", count(status.traces.services, "traced service")));
    let repos = status.repos.iter().map(|repo| {
        let commit = repo.commit.as_deref().map(super::figures::commit).unwrap_or_default();
        let work = if repo.dirty == Some(true) { " with uncommitted work" } else { "" };
        let indexed =
            format!("generation {}, indexed {}{work}", repo.generation, ago(status.now - repo.indexed_at));
        vec![
            repo.name.clone(),
            commit,
            count(repo.files, "file"),
            count(repo.nodes, "node"),
            count(repo.edges, "edge"),
            indexed,
        ]
    });
    let columns = [
        ("Repository", Words),
        ("Commit", Code),
        ("Files", Figure),
        ("Nodes", Figure),
        ("Edges", Figure),
        ("Index", Words),
    ];
    document.table("", &columns, repos.collect());

    let by_age = Age::ALL
        .iter()
        .filter_map(|age| status.ages.get_key_value(age.name()))
        .map(|(name, &count)| (name, count));
    let tables = [
        ("nodes by kind", ranked(&status.nodes)),
        ("edges by kind", ranked(&status.edges)),
        ("edges by provenance", ranked(&status.provenances)),
        ("runtime edges by age", by_age.filter(|_| status.ages.values().any(|&count| count > 0)).collect()),
        ("trace intake", ranked(&status.traces.ingest.counters)),
    ];
    for (heading, counts) in tables {
        let rows = counts.into_iter().map(|(name, count)| vec![name.clone(), number(count)]);
        document.table(heading, &[("What", Code), ("Count", Figure)], rows.collect());
    }
    add_refusals(&mut document, status);
    for repo in &status.repos {
        add_files(&mut document, &format!("not fully understood, in {}", repo.name), &repo.problems);
    }
    let traces = &status.traces;
    let newest = traces
        .newest_span
        .map_or("no traces".to_owned(), |time| format!("newest span {}", ago(status.now - time)));
    let backlog = (traces.ingest.backlog > 0)
        .then(|| format!("{} of spans not yet counted", count(traces.ingest.backlog, "record")));
    let environments = (!traces.environments.is_empty())
        .then(|| format!("environments: {}", traces.environments.join(", ")));
    let silent = super::map::silence(traces.silent.iter().map(|it| (&it.name, it.last_seen)), status.now);
    document.notes("", [newest].into_iter().chain(silent).chain(backlog).chain(environments));
    document
}
