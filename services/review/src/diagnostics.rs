//! Findings for programs that show them beside the diff: SARIF, GitLab's code quality, and GitHub's
//! workflow commands.
//!
//! Invariant: paths are from the top of the repository, and a fingerprint is the finding's id, which
//! is the same from push to push. Accepted findings are left out.

mod position;

use blastline_change::{Caller, FindingKind, Level};
use blastline_graph::words::count;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use self::position::Placed;
use crate::Review;
use crate::markup::{clip, log_line, prose};

const URI_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'/');
/// GitHub shows no more of each level for one step.
const ANNOTATIONS_A_LEVEL: usize = 10;
/// GitHub's limits on a run's results, and on what it keeps of a result's locations.
const MAX_RESULTS: usize = 25_000;
const MAX_RELATED: usize = 100;

/// A kind's title, and what to do about it.
pub(crate) fn about(kind: FindingKind) -> (&'static str, &'static str) {
    match kind {
        FindingKind::RemovedEndpointInUse => (
            "An endpoint or topic that is in use is removed",
            "Keep the old name until its callers have moved, and its traffic has stopped.",
        ),
        FindingKind::IncompatibleContract => (
            "A change breaks a contract between services",
            "Add the new field or operation beside the old one, and remove that once its clients have moved.",
        ),
        FindingKind::RemovedEndpoint => (
            "An endpoint with no known caller is removed",
            "Check that no client outside this repository calls it, or keep the old name for a release.",
        ),
        FindingKind::GuardRemoved => (
            "An endpoint loses a guard or middleware",
            "Put the guard back before the handler, or accept the finding if the endpoint is meant to be open.",
        ),
        FindingKind::CallersNotUpdated => (
            "A changed definition has callers that were not updated",
            "Update the callers that are listed, or keep the old form beside the new one.",
        ),
        FindingKind::SchemaBreaksCode => (
            "A table or column that code still uses is dropped or renamed",
            "Release the code without it first, and migrate afterwards.",
        ),
        FindingKind::SettingMissing => (
            "A setting that is still read is removed",
            "Set it again, give its readers a default, or remove them.",
        ),
        FindingKind::UntestedBusyEndpoint => (
            "The change reaches a busy endpoint that no test does",
            "Add a test that runs the endpoint's handler.",
        ),
    }
}

/// One of three words, for a high, a medium and any lower level.
fn by_level(level: Level, [high, medium, low]: [&'static str; 3]) -> &'static str {
    match level {
        Level::High | Level::Unknown => high,
        Level::Medium => medium,
        Level::Low | Level::None => low,
    }
}

impl Review {
    /// SARIF 2.1.0.
    pub fn sarif(&self) -> Value {
        let rules = FindingKind::ALL.iter().map(|&kind| {
            let (title, help) = about(kind);
            let text = |text| json!({ "text": text });
            json!({ "id": kind, "shortDescription": text(title), "fullDescription": text(title), "help": text(help) })
        });
        let results = self.placed_findings().into_iter().take(MAX_RESULTS).map(|placed| {
            let Placed { finding, path, line, message } = placed;
            let is_here = |caller: &&Caller| caller.repo.as_ref().is_none_or(|repo| *repo == self.report.repo);
            let callers = finding.evidence.iter().filter(is_here);
            let sites = callers.flat_map(|caller| caller.sites.iter().map(move |site| (caller, site)));
            let related = sites.take(MAX_RELATED).enumerate().map(|(id, (caller, site))| {
                json!({
                    "id": id,
                    "physicalLocation": physical(&format!("{}{}", self.sources.prefix, site.file), site.line),
                    "message": { "text": sarif_text(&format!("used by {}", caller.name)) },
                })
            });
            json!({
                "ruleId": finding.kind,
                "ruleIndex": FindingKind::ALL.iter().position(|&kind| kind == finding.kind),
                "level": by_level(finding.level, ["error", "warning", "note"]),
                "message": { "text": sarif_text(&message), "markdown": braced(&prose(&message)) },
                "locations": [{ "physicalLocation": physical(&path, line) }],
                "relatedLocations": Vec::from_iter(related),
                // GitHub reads only the second, and would otherwise make it from the text at the line.
                "partialFingerprints": { "blastlineFinding/v1": finding.id, "primaryLocationLineHash": finding.id },
            })
        });
        let driver = json!({ "name": "Blastline", "version": env!("CARGO_PKG_VERSION"), "rules": Vec::from_iter(rules) });
        json!({
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{ "tool": { "driver": driver }, "results": Vec::from_iter(results) }],
        })
    }

    /// GitLab's `codequality` report.
    pub fn code_quality(&self) -> Value {
        let issues = self.placed_findings().into_iter().map(|Placed { finding, path, line, message }| {
            json!({
                "description": log_line(&message),
                "check_name": finding.kind,
                "fingerprint": finding.id,
                "severity": by_level(finding.level, ["critical", "major", "minor"]),
                "location": { "path": path, "lines": { "begin": line } },
            })
        });
        issues.collect()
    }

    /// Workflow commands, one a line. Where a level has too many, its last one counts the rest.
    pub fn annotations(&self) -> Vec<String> {
        const COMMANDS: [&str; 3] = ["error", "warning", "notice"];
        let (placed, mut lines) = (self.placed_findings(), Vec::new());
        for command in COMMANDS {
            let findings: Vec<_> =
                placed.iter().filter(|it| by_level(it.finding.level, COMMANDS) == command).collect();
            let shown =
                if findings.len() > ANNOTATIONS_A_LEVEL { ANNOTATIONS_A_LEVEL - 1 } else { findings.len() };
            lines.extend(findings[..shown].iter().map(|Placed { finding, path, line, message }| {
                let (path, title) = (property(path), property(about(finding.kind).0));
                format!("::{command} file={path},line={line},title={title}::{}", data(&clip(message, 1000)))
            }));
            if shown < findings.len() {
                lines.push(format!(
                    "::{command}::{}: see the summary",
                    count(findings.len() - shown, "more finding")
                ));
            }
        }
        lines
    }
}

fn physical(path: &str, line: u32) -> Value {
    let uri = utf8_percent_encode(path, URI_PATH).to_string();
    json!({ "artifactLocation": { "uri": uri }, "region": { "startLine": line.max(1) } })
}

/// In SARIF's plain text, brackets make links.
fn sarif_text(text: &str) -> String {
    braced(&log_line(text).replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]"))
}

/// `{0}` would be a placeholder for an argument.
fn braced(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}

fn data(text: &str) -> String {
    log_line(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A"))
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
