//! From the lines that a report names to the definitions and tests of a graph.

use std::collections::{BTreeMap, BTreeSet};

use blastline_model::stored::StoredNode;
use blastline_model::testing::{CoveredDefinition, CoveredLines, CoveredTest, Executed, TestCoverage};
use chrono::{DateTime, Utc};

use super::names::Names;
use super::{Digests, ids_of, local_id};
use crate::Atlas;

pub struct Matched {
    pub coverage: TestCoverage,
    /// The names that fit no test.
    pub unknown_tests: Vec<String>,
}

/// What one test ran, as places among the definitions.
#[derive(Default)]
struct Ran {
    functions: BTreeSet<u32>,
    is_unsure: bool,
}

/// The paths of `reports` are those of the repository. `is_partial` says that files were left out of them.
pub fn match_coverage(
    atlas: &Atlas,
    repo: u32,
    reports: &[CoveredLines],
    is_partial: bool,
    now: DateTime<Utc>,
) -> Matched {
    let (graph, names, digests) = (&atlas.graph, Names::new(atlas, repo), Digests::new(&atlas.graph));
    let (mut fits, mut places) = (BTreeMap::new(), BTreeMap::new());
    let (mut definitions, mut ran) = (Vec::new(), BTreeMap::<usize, Ran>::new());
    for (path, tests) in reports.iter().flatten() {
        let Some(file) = graph.file(repo, path) else { continue };
        let functions: Vec<_> = graph.definitions(file).filter(|it| it.kind.is_callable()).collect();
        for (name, executed) in tests {
            let (fit, sorted) = (&*fits.entry(name).or_insert_with(|| names.fit(name)), sorted(executed));
            let mut own = Vec::new();
            for &function in &functions {
                let is_in_set_up = runs_body(&sorted.set_up, function);
                let is_called = has_any(&sorted.functions, function.first_line, function.signature_line);
                // Only a report's list of calls tells whether a function of one line ran, or was just defined.
                let goes_by_lines =
                    function.last_line > function.signature_line || sorted.functions.is_empty();
                if is_in_set_up || is_called || goes_by_lines && runs_body(&sorted.lines, function) {
                    let place = *places.entry(function.vertex).or_insert_with(|| {
                        let (id, digest) = (local_id(function).to_owned(), digests.of(function));
                        definitions.push(CoveredDefinition { id, digest, is_shared: false });
                        definitions.len() - 1
                    });
                    definitions[place].is_shared |= is_in_set_up || fit.is_none();
                    own.push(place as u32);
                }
            }
            let Some(fit) = fit else { continue };
            for &test in &fit.tests {
                let ran = ran.entry(test).or_default();
                ran.functions.extend(&own);
                ran.is_unsure |= is_partial || !fit.is_sure;
            }
        }
    }
    let tests = ran.into_iter().filter_map(|(place, ran)| {
        let test = &atlas.suite.tests[place];
        let ((id, scope), own) = (ids_of(graph, test)?, graph.node(test.definition)?);
        let digest = (!ran.is_unsure).then(|| digests.of(own));
        Some(CoveredTest { id, scope, digest, imported_at: now, ran: ran.functions.into_iter().collect() })
    });
    let unknown = fits.into_iter().filter(|(name, fit)| fit.is_none() && !name.is_empty());
    Matched {
        coverage: TestCoverage { definitions, tests: tests.collect() },
        unknown_tests: unknown.map(|(name, _)| name.clone()).collect(),
    }
}

fn sorted(executed: &Executed) -> Executed {
    let mut copy = executed.clone();
    [&mut copy.lines, &mut copy.functions, &mut copy.set_up].into_iter().for_each(|it| it.sort_unstable());
    copy
}

/// A function's signature runs when it is defined, so only its body counts, unless both are on one line.
fn runs_body(lines: &[u32], function: &StoredNode) -> bool {
    has_any(lines, (function.signature_line + 1).min(function.last_line), function.last_line)
}

fn has_any(sorted: &[u32], first: u32, last: u32) -> bool {
    sorted.get(sorted.partition_point(|&line| line < first)).is_some_and(|&line| line <= last)
}
