//! Suspect commits for people.

use blastline_graph::words::{ago, count, list};
use blastline_impact::render::Document;
use blastline_impact::render::Style::{Code, Figure, Words};
use blastline_impact::render::figures::basis;

use super::{ChosenBy, CommitRange, Precision, Suspect, Suspects};

const SUBJECT_LETTERS: usize = 60;
/// How many suspects get all their reasons. The others get the first, which names the edit.
const EXPLAINED: usize = 3;

pub fn render(report: &Suspects) -> Document {
    let (found, examined) =
        (report.suspects.len() + report.omitted as usize, count(report.examined, "commit"));
    let name = &report.endpoint.name;
    let mut document = Document::new(match found {
        0 if report.examined == 0 => format!("no commit could be examined for {name}"),
        0 if report.gaps.is_empty() => format!("none of {examined} reaches {name}"),
        0 => format!("none of {examined} is known to reach {name}, but there are gaps"),
        found => format!("{found} of {examined} could reach {name}"),
    });
    let columns = [
        ("Score", Figure),
        ("Commit", Code),
        ("When", Words),
        ("Author", Words),
        ("Subject", Words),
        ("Changes", Words),
    ];
    document.table("", &columns, report.suspects.iter().map(|it| row(report, it)).collect());
    document.notes("What got worse", report.symptoms.iter().map(|it| it.summary.clone()));
    let why = report.suspects.iter().enumerate().map(|(at, suspect)| {
        let reasons = suspect.reasons.iter().take(if at < EXPLAINED { usize::MAX } else { 1 });
        format!("`{}`: {}", short(&suspect.commit), Vec::from_iter(reasons.map(String::as_str)).join("; "))
    });
    document.notes("Why", why);
    let more =
        (report.omitted > 0).then(|| format!("{}; --limit lists them", count(report.omitted, "more commit")));
    let ranges = report.ranges.iter().map(|it| range(report, it));
    let gaps = report.gaps.iter().map(|gap| gap.reason.clone());
    document.notes("", more.into_iter().chain(ranges).chain(gaps).chain([basis(&report.basis)]));
    document
}

fn short(revision: &str) -> &str {
    let is_id = revision.bytes().all(|byte| byte.is_ascii_hexdigit());
    revision.get(..10).filter(|_| is_id).unwrap_or(revision)
}

fn row(report: &Suspects, suspect: &Suspect) -> Vec<String> {
    let is_alone = report.ranges.iter().all(|it| it.repo == suspect.repo);
    let repo = if is_alone { String::new() } else { format!("{}:", suspect.repo) };
    let subject = suspect.subject.as_deref().unwrap_or_default();
    let subject = subject
        .char_indices()
        .nth(SUBJECT_LETTERS)
        .map_or(subject.to_owned(), |(end, _)| format!("{}...", &subject[..end]));
    let hits = suspect.hits.iter().map(|hit| match (&hit.node.file, hit.change) {
        (Some(file), None) => format!("`{file}`"),
        _ => format!("`{}`", hit.node.name),
    });
    let changes = list(hits.chain(suspect.files.iter().map(|file| format!("`{file}`"))), 2);
    let host = suspect
        .hits
        .first()
        .and_then(|hit| hit.node.service.as_ref())
        .filter(|&it| report.endpoint.service.as_ref() != Some(it));
    vec![
        format!("{:.2}", suspect.score),
        format!("{repo}{}", short(&suspect.commit)),
        suspect.time.map(|time| ago(report.basis.now - time)).unwrap_or_default(),
        suspect.author.clone().unwrap_or_default(),
        subject,
        host.map_or(changes.clone(), |host| format!("{changes} ({host})")),
    ]
}

fn range(report: &Suspects, range: &CommitRange) -> String {
    let ends =
        format!("{}..{}", range.since.as_deref().map_or("", short), range.until.as_deref().map_or("", short));
    let why = match (range.chosen_by, range.deployed_at) {
        (ChosenBy::Recency, _) => "the latest".to_owned(),
        (_, Some(time)) => {
            format!("{ends}, deployed to {} {}", list(&range.services, 3), ago(report.basis.now - time))
        }
        (_, None) => ends,
    };
    let how = match range.precision {
        Precision::Definitions => "",
        Precision::Files => "; known by their files only",
        Precision::Generations => "; known by their indexed graphs only",
    };
    format!("looked at {} of {}: {why}{how}", count(range.commits, "commit"), range.repo)
}
