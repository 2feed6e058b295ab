//! Where to show a finding in the head, over which SARIF, annotations and code quality are laid.
//!
//! A finding about removed code has a line of the base. The same number in the head is other code.

use std::collections::BTreeMap;

use blastline_change::patch::LineMap;
use blastline_change::{FileStatus, Finding};
use blastline_engine::clean_text;

use crate::Review;

pub(super) struct Placed<'a> {
    pub finding: &'a Finding,
    /// From the top of the repository.
    pub path: String,
    pub line: u32,
    /// The finding's own, with the place in the base if it is shown at another.
    pub message: String,
}

impl Review {
    pub(super) fn placed_findings(&self) -> Vec<Placed<'_>> {
        let (prefix, mut maps) = (&self.sources.prefix, BTreeMap::new());
        let mut placed = Vec::new();
        for finding in &self.report.findings {
            let (line, mut message) = (finding.line.unwrap_or(1).max(1), finding.message.clone());
            let own = match finding.file.as_deref() {
                Some(file) if finding.in_base => {
                    message = format!("{} (was at `{prefix}{file}:{line}`)", finding.message);
                    self.path_in_head(file).map(|path| {
                        let map = maps.entry(file).or_insert_with(|| self.line_map(file, path));
                        (path, map.as_ref().map_or(1, |map| map.in_head(line)))
                    })
                }
                file => file.map(|file| (file, line)),
            };
            let (path, line) = own.unwrap_or_else(|| self.stand_in(finding));
            placed.push(Placed { finding, path: format!("{prefix}{path}"), line, message });
        }
        placed
    }

    /// `None` for a file that is removed.
    fn path_in_head<'a>(&'a self, path: &'a str) -> Option<&'a str> {
        let mut files = self.report.files.iter();
        match files.find(|it| it.previous_path.as_deref().unwrap_or(&it.path) == path) {
            Some(file) => (file.status != FileStatus::Removed).then_some(file.path.as_str()),
            None => Some(path),
        }
    }

    fn line_map(&self, before: &str, after: &str) -> Option<LineMap> {
        let git = self.sources.git.as_ref()?;
        let before = git.file(self.report.base.as_deref()?, before).ok()??;
        let after = match &self.report.head {
            Some(head) => git.file(head, after).ok()??,
            None => std::fs::read(git.folder().join(after)).ok()?,
        };
        Some(LineMap::new(&clean_text(&before), &clean_text(&after)))
    }

    /// These formats need a place. Without a file, it is a caller that breaks, or else a changed file.
    fn stand_in<'a>(&'a self, finding: &'a Finding) -> (&'a str, u32) {
        let report = &self.report;
        let callers =
            finding.evidence.iter().filter(|it| it.repo.as_ref().is_none_or(|repo| *repo == report.repo));
        let site =
            callers.flat_map(|it| &it.sites).find(|it| self.path_in_head(&it.file) == Some(it.file.as_str()));
        let kept = report.files.iter().find(|it| it.status != FileStatus::Removed).map(|it| it.path.as_str());
        let file = kept.or(finding.file.as_deref()).or(report.files.first().map(|it| it.path.as_str()));
        site.map_or((file.unwrap_or("."), 1), |site| (site.file.as_str(), site.line.max(1)))
    }
}
