//! Joins imported coverage to a finished walk.
//!
//! Coverage knows only functions. So another walk goes from the change to the first functions that
//! coverage accounts for, and no further: from a setting to its readers, or from new code to its callers.

use blastline_graph::Seed;
use rustc_hash::FxHashSet;

use super::{Touch, Walk};

impl Walk<'_> {
    /// Adds the tests that were seen to run the change. With `is_trusted`, also drops those that were
    /// seen not to.
    pub(super) fn join_coverage(&mut self, seeds: &[Seed], is_trusted: bool) {
        let coverage = &self.atlas.coverage;
        if coverage.is_empty() {
            return;
        }
        let mut short = Self { covered_steps: Some(Vec::new()), ..Self::new(self.atlas, self.links) };
        short.search(seeds);
        let met = short.covered_steps.take().unwrap_or_default();
        let tests_of = |at: usize| coverage.tests_that_ran(short.steps[at].vertex);
        if is_trusted {
            let may_run: FxHashSet<_> =
                met.iter().flat_map(|&at| tests_of(at)).chain(short.tests.keys()).collect();
            let witnesses = coverage.witnesses(self.graph, met.iter().map(|&at| short.steps[at].vertex));
            let is_cleared = |test: &usize| witnesses.contains(test) && !may_run.contains(test);
            self.cleared.extend(self.tests.extract_if(.., |test, _| is_cleared(test)).map(|(test, _)| test));
        }
        for &at in met.iter().filter(|&&at| short.steps[at].widening.is_none()) {
            let back = std::iter::successors(Some(at), |&at| short.steps[at].from);
            let way: Vec<_> = back.map(|at| short.steps[at].vertex).collect();
            tests_of(at)
                .iter()
                .for_each(|&test| _ = self.covering.entry(test).or_insert_with(|| way.clone()));
        }
    }

    /// In that other walk, notes a step to a function that tests ran, and says whether the walk ends there.
    pub(super) fn ends_at_coverage(&mut self, at: usize) -> bool {
        let (step, coverage) = (self.steps[at], &self.atlas.coverage);
        let Some(met) = self.covered_steps.as_mut().filter(|_| step.touch != Touch::Slot) else {
            return false;
        };
        met.extend((!coverage.tests_that_ran(step.vertex).is_empty()).then_some(at));
        coverage.accounts_for(step.vertex)
    }
}
