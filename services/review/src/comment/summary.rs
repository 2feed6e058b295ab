//! The first lines: the verdict, what to do, why, the services, the entry points, and what was looked at.

use blastline_change::Level;
use blastline_graph::words::{count, list};
use blastline_impact::render::figures;

use super::radius::Endpoint;
use super::{Page, names};
use crate::diagnostics::about;
use crate::markup::{code, prose};

const SHOWN_SUBJECTS: usize = 2;
const SHOWN_SERVICES: usize = 5;
const SHOWN_ENTRY_POINTS: usize = 2;

pub(super) fn badge(level: Level) -> &'static str {
    match level {
        Level::None | Level::Low => "🟢",
        Level::Medium => "🟡",
        Level::High => "🔴",
        Level::Unknown => "⚪",
    }
}

impl Page<'_> {
    pub(super) fn summary(&self) -> String {
        let why = self.report.risk.rules.first().map(|rule| {
            let findings = self
                .report
                .findings
                .iter()
                .filter(|it| it.kind.name() == rule.name && it.level == rule.level);
            let subjects = names(findings.map(|finding| &finding.subject.name), SHOWN_SUBJECTS);
            format!(
                "- **Why:** {}{}{subjects}",
                prose(&rule.reason),
                if subjects.is_empty() { "" } else { ": " }
            )
        });
        let lines = [
            Some(self.verdict()),
            Some(format!("- **To do:** {}", self.advice())),
            why,
            Some(format!("- **Services:** {}", self.services())),
            Some(self.entry_points()),
            Some(format!("- **Change:** {}", self.extent())),
        ];
        lines.into_iter().flatten().collect::<Vec<_>>().join("\n")
    }

    fn verdict(&self) -> String {
        let level = self.report.risk.level;
        let risk = if level == Level::None { "no risk found".to_owned() } else { format!("{level} risk") };
        let gate = match self.report.gate {
            Some(gate) if gate.failed => ", which fails the gate",
            Some(_) => ", which passes the gate",
            None => "",
        };
        let cut = if self.report.is_cut() { "; the walk was cut" } else { "" };
        format!("### {} Blastline: {risk}{gate}{cut}", badge(level))
    }

    /// For the gravest finding, or else the gravest rule.
    fn advice(&self) -> &'static str {
        let (report, level) = (self.report, self.report.risk.level);
        if let Some(finding) = report.findings.first().filter(|it| it.level == level) {
            return about(finding.kind).1;
        }
        match (level, report.risk.rules.first().map_or("", |it| &it.name)) {
            (Level::Unknown, _) => {
                "Judge it again in a full checkout, or review it by hand: part of it is out of sight."
            }
            (_, "crosses_services") => {
                "Ask the owners of the other services to look, and check that their calls still work."
            }
            (_, "busy_endpoint" | "shared_code") => {
                "Run the tests of the endpoints below, and watch them as it rolls out."
            }
            (Level::Medium | Level::High, _) => {
                "Check by hand what the graph does not show, which is named below."
            }
            (Level::Low, _) if report.impact.tests > 0 => "Run the tests below.",
            _ => "Nothing beyond the usual review.",
        }
    }

    fn services(&self) -> String {
        let named = |by_message: bool| {
            let services = self.report.impact.services.iter().filter(|it| it.is_async == by_message);
            names(services.map(|it| &it.name), SHOWN_SERVICES)
        };
        match (named(false), named(true)) {
            (direct, later) if direct.is_empty() && later.is_empty() => self.none(),
            (direct, later) if later.is_empty() => direct,
            (direct, later) if direct.is_empty() => format!("{later} by message"),
            (direct, later) => format!("{direct}; {later} by message"),
        }
    }

    /// Without traces nothing may be known as an entry point, and then any endpoint is named.
    fn entry_points(&self) -> String {
        let endpoints = &self.radius.endpoints;
        let entries = endpoints.iter().take_while(|it| it.is_entry).count();
        let describe = |it: &Endpoint| match it.traffic {
            Some(traffic) => format!("{} ({})", code(&it.as_called().name), figures::calls(traffic)),
            None => code(&it.node.name),
        };
        let (title, listed) = match entries {
            0 if !endpoints.is_empty() => ("Endpoints", &endpoints[..]),
            _ => ("Entry points", &endpoints[..entries]),
        };
        let text = match listed.iter().any(|it| it.traffic.is_some()) {
            _ if listed.is_empty() => self.none(),
            true => list(listed.iter().map(describe), SHOWN_ENTRY_POINTS),
            false => format!(
                "{}; no traces show their traffic",
                list(listed.iter().map(describe), SHOWN_ENTRY_POINTS)
            ),
        };
        format!("- **{title}:** {text}")
    }

    fn none(&self) -> String {
        if self.report.impact.gaps.is_empty() { "none" } else { "none that are known" }.to_owned()
    }

    fn extent(&self) -> String {
        let impact = &self.report.impact;
        let files = count(self.report.files.len(), "file");
        let mut text = format!("{} in {files}", count(impact.changed.len(), "definition"));
        match impact.tests {
            0 if impact.changed.iter().all(|it| it.node.test) => {}
            0 => text.push_str(", reached by no test"),
            tests => text.push_str(&format!(", reached by {}", count(tests, "test"))),
        }
        if !impact.gaps.is_empty() {
            text.push_str(&format!("; **{}** may hide more", count(impact.gaps.len(), "gap")));
        }
        text
    }
}
