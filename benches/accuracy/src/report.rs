//! Prints a score: the figures, then the commonest faults.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Write};

use blastline_model::graph::CodeGraph;

use crate::score::{Finding, Score, Share, Tally};
use crate::truth::Truth;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Class {
    Calls,
    References,
}

pub struct Report<'a> {
    pub truth: &'a Truth,
    pub graph: &'a CodeGraph,
    pub score: &'a Score,
}

impl fmt::Display for Share {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Rounded down, so that a figure never reads as meeting a target that it misses.
        let percent = match (self.part * 1000).checked_div(self.whole) {
            Some(tenths) => format!("{}.{}%", tenths / 10, tenths % 10),
            None => "-".to_owned(),
        };
        formatter.pad(&format!("{percent:>6} ({}/{})", self.part, self.whole))
    }
}

impl Report<'_> {
    pub fn figures(&self, out: &mut impl Write) -> io::Result<()> {
        let lines: usize = self.truth.files.iter().map(|file| file.line_count()).sum();
        writeln!(
            out,
            "{}: the index covers {} files, {lines} lines\n",
            self.graph.repo,
            self.truth.files.len()
        )?;
        writeln!(out, "{:18}{:24}{:24}unjudged", "", "precision", "recall")?;
        for (class, tally) in [("call", &self.score.calls), ("reference", &self.score.references)] {
            let Tally { edges, sites, unjudged, .. } = tally;
            writeln!(out, "{:17}{:24}{}", format!("{class} edges"), edges.precision, edges.recall)?;
            let label = format!("{class} sites");
            writeln!(out, "{label:17}{:24}{:25}{}", sites.precision, sites.recall, unjudged.len())?;
        }
        Ok(())
    }

    /// The `top` largest groups of faults, by kind and by target.
    pub fn commonest(
        &self,
        out: &mut impl Write,
        class: Class,
        top: usize,
        examples: usize,
    ) -> io::Result<()> {
        let tally = self.tally(class);
        for (title, findings) in [("Missed", &tally.missed), ("Wrong", &tally.wrong)] {
            if findings.is_empty() || top == 0 {
                continue;
            }
            writeln!(out, "\n{title} sites, by kind")?;
            let by_kind = groups(findings, |finding| format!("{}: {}", finding.cause, finding.shape));
            self.list(out, by_kind.iter().take(top), examples)?;
            writeln!(out, "\n{title} sites, by target")?;
            let by_target = groups(findings, |finding| self.targets(finding));
            self.list(out, by_target.iter().take(top), examples.min(1))?;
        }
        Ok(())
    }

    /// Every finding, one a line, with tabs between the columns.
    pub fn dump(&self, out: &mut impl Write, class: Class) -> io::Result<()> {
        let Tally { missed, wrong, unjudged, .. } = self.tally(class);
        for (title, findings) in [("missed", missed), ("wrong", wrong), ("unjudged", unjudged)] {
            for finding in findings {
                let Finding { cause, shape, .. } = finding;
                let (place, targets, text) = (self.place(finding), self.targets(finding), self.text(finding));
                writeln!(out, "{title}\t{cause}\t{shape}\t{place}\t{targets}\t{text}")?;
            }
        }
        Ok(())
    }

    fn tally(&self, class: Class) -> &Tally {
        match class {
            Class::Calls => &self.score.calls,
            Class::References => &self.score.references,
        }
    }

    fn list<'a>(
        &self,
        out: &mut impl Write,
        groups: impl Iterator<Item = &'a (String, Vec<&'a Finding>)>,
        examples: usize,
    ) -> io::Result<()> {
        for (title, findings) in groups {
            writeln!(out, "{:7}  {title}", findings.len())?;
            // Neighbours are usually the same fault, so spread the examples out.
            let shown = examples.min(findings.len());
            for finding in (0..shown).map(|example| findings[example * findings.len() / shown]) {
                writeln!(out, "{:11}{}  {}", "", self.place(finding), self.text(finding))?;
            }
        }
        Ok(())
    }

    fn place(&self, finding: &Finding) -> String {
        format!("{}:{}", self.truth.files[finding.place.0].path, finding.place.1.line)
    }

    fn targets(&self, finding: &Finding) -> String {
        let expected = finding.expected.map_or("?", |symbol| self.truth.name(symbol));
        match finding.found {
            Some(found) => format!("{expected}, graph has {}", self.graph.node(found).id),
            None => expected.to_owned(),
        }
    }

    /// The source around the site, with `»` before its name.
    fn text(&self, finding: &Finding) -> String {
        const REACH: usize = 60;
        let (file, position) = finding.place;
        let line = self.truth.files[file].line(position.line).unwrap_or_default();
        let (before, after) = line.split_at_checked(position.column as usize).unwrap_or(("", line));
        let before = before.trim_start();
        let before = before.chars().skip(before.chars().count().saturating_sub(REACH));
        let shown = before.chain(['»']).chain(after.chars().take(REACH));
        shown.map(|character| if character.is_control() { ' ' } else { character }).collect()
    }
}

/// Largest first.
fn groups(findings: &[Finding], title: impl Fn(&Finding) -> String) -> Vec<(String, Vec<&Finding>)> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for finding in findings {
        groups.entry(title(finding)).or_default().push(finding);
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(_, findings)| Reverse(findings.len()));
    groups
}
