//! Findings with their evidence, and what the repository's history suggests.

use blastline_change::{Caller, Finding, FindingKind};
use blastline_graph::words::{ago, count, number};

use super::summary::badge;
use super::{Page, at_line};
use crate::markup::{code, link, prose};

const UNFOLDED_FINDINGS: usize = 2;
const SHOWN_CALLERS: usize = 2;

impl Page<'_> {
    pub(super) fn findings(&mut self) {
        let all = &self.report.findings;
        let shown: Vec<_> = self.fit(all, "finding").iter().map(|it| self.finding(it)).collect();
        if shown.is_empty() {
            return;
        }
        let (first, rest) = shown.split_at(shown.len().min(UNFOLDED_FINDINGS));
        self.blocks.extend(["#### Findings".to_owned(), first.join("\n")]);
        if !rest.is_empty() {
            self.fold(&count(rest.len(), "more finding"), rest.join("\n"));
        }
    }

    fn finding(&self, finding: &Finding) -> String {
        let mut lines = vec![format!("- {} {}", badge(finding.level), prose(&finding.message))];
        // A lost guard's evidence is its endpoints, which its message names.
        let callers =
            if finding.kind == FindingKind::GuardRemoved { Vec::new() } else { merged(&finding.evidence) };
        let (shown, rest) = callers.split_at(callers.len().min(SHOWN_CALLERS));
        lines.extend(shown.iter().map(|caller| format!("  - {}", self.caller(caller))));
        if !rest.is_empty() {
            lines.push(format!("  - From {}", count(rest.len() + finding.omitted, "more caller")));
        }
        let place = finding.file.as_ref().map(|file| {
            let url = self.sources.own(self.report, file, finding.line, finding.in_base);
            format!(", at {}", link(code(&at_line(file, finding.line)), url))
        });
        let (place, id) = (place.unwrap_or_default(), code(&finding.id));
        lines.push(format!("  - Rated {}{place}. To accept it, use the id {id}.", finding.level));
        lines.join("\n")
    }

    fn caller(&self, caller: &Caller) -> String {
        let service = caller.service.as_ref().filter(|&service| *service != caller.name);
        let service = service.map(|service| format!(" in {}", code(service))).unwrap_or_default();
        let site = caller.sites.first().map(|site| {
            let place = self.place(caller.repo.as_deref(), &site.file, Some(site.line));
            format!(", at {place}")
        });
        let seen = [
            caller.calls.map(|calls| count(calls, "call")),
            caller.last_seen.map(|time| format!("last seen {}", ago(self.report.impact.basis.now - time))),
        ];
        let seen = seen.into_iter().flatten().collect::<Vec<_>>().join(", ");
        let seen = if seen.is_empty() { seen } else { format!(": {seen}") };
        let trace = self.trace(&caller.trace_ids).map(|trace| format!(" ({trace})")).unwrap_or_default();
        format!("From {}{service}{}{seen}{trace}", code(&caller.name), site.unwrap_or_default())
    }

    pub(super) fn history(&mut self) {
        let report = self.report;
        let mut lines = Vec::new();
        for it in self.fit(&report.usually_changes_with, "companion file") {
            lines.push(format!(
                "- {} usually changes with {} ({} of {}), which this leaves alone",
                code(&it.with),
                self.place(None, &it.file, None),
                number(it.together.into()),
                count(it.commits, "commit")
            ));
        }
        for it in self.fit(&report.hot_spots, "hot spot") {
            let (name, commits) = (self.name(&it.node), count(it.commits, "commit"));
            lines.push(format!(
                "- {name} is a hot spot: complexity {}, in a file that {commits} changed",
                it.complexity
            ));
        }
        if !lines.is_empty() {
            self.fold(&format!("From the history ({})", lines.len()), lines.join("\n"));
        }
    }
}

/// A route that traces show and its inline handler in code are one caller to a reader.
fn merged(evidence: &[Caller]) -> Vec<Caller> {
    let mut callers: Vec<Caller> = Vec::new();
    for caller in evidence {
        let is_same = |it: &&mut Caller| {
            it.sites.is_empty() && (&it.name, &it.service) == (&caller.name, &caller.service)
        };
        match callers.iter_mut().take(SHOWN_CALLERS).find(is_same).filter(|_| caller.calls.is_none()) {
            Some(traced) => (traced.repo, traced.sites) = (caller.repo.clone(), caller.sites.clone()),
            None => callers.push(caller.clone()),
        }
    }
    callers
}
