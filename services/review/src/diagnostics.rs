//! Findings for programs that show them beside the diff: SARIF, GitLab's code quality, and GitHub's
//! workflow commands.
//!
//! Invariant: paths are from the top of the repository, and a fingerprint is the finding's id, which
//! is the same from push to push. Accepted findings are left out.

use blastline_change::{Caller, Finding, FindingKind, Level};
use blastline_graph::words::count;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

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
        let results = self.report.findings.iter().take(MAX_RESULTS).map(|finding| {
            let (path, line) = self.position(finding);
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
                "message": { "text": sarif_text(&finding.message), "markdown": braced(&prose(&finding.message)) },
                "locations": [{ "physicalLocation": physical(&path, line) }],
                "relatedLocations": Vec::from_iter(related),
                "partialFingerprints": { "blastlineFinding/v1": finding.id },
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
        let issues = self.report.findings.iter().map(|finding| {
            let (path, line) = self.position(finding);
            json!({
                "description": log_line(&finding.message),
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
        let mut lines = Vec::new();
        for command in COMMANDS {
            let findings: Vec<_> =
                self.report.findings.iter().filter(|it| by_level(it.level, COMMANDS) == command).collect();
            let shown =
                if findings.len() > ANNOTATIONS_A_LEVEL { ANNOTATIONS_A_LEVEL - 1 } else { findings.len() };
            lines.extend(findings[..shown].iter().map(|finding| {
                let (path, line) = self.position(finding);
                let (path, title) = (property(&path), property(about(finding.kind).0));
                format!(
                    "::{command} file={path},line={line},title={title}::{}",
                    data(&clip(&finding.message, 1000))
                )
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

    /// These formats need a place, so a finding that has none goes to the first changed file.
    fn position(&self, finding: &Finding) -> (String, u32) {
        let (path, line) = match &finding.file {
            Some(file) => (file.as_str(), finding.line.unwrap_or(1).max(1)),
            None => (self.report.files.first().map_or(".", |file| &file.path), 1),
        };
        (format!("{}{path}", self.sources.prefix), line)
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
