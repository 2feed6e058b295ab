//! The tests that were chosen, and why.

use std::collections::BTreeMap;

use blastline_graph::{Plan, Seed, System};
use blastline_model::NodeKind;
use blastline_model::report::ImpactRequest;
use blastline_model::stored::Vertex;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::atlas::{Atlas, path_of};
use crate::suite::Test;
use crate::walk::Walk;
use crate::{Side, TestProvenance, Widening, WideningKind};

pub(crate) struct Choice<'a> {
    atlas: &'a Atlas,
    /// By their places in the suite.
    pub tests: BTreeMap<usize, Reason>,
    /// The files that are run whole, each with its widening.
    pub files: FxHashMap<Vertex, Option<usize>>,
    pub widenings: Vec<Widening>,
    /// The tests that trusted coverage spared from some part of the change.
    pub cleared: FxHashSet<usize>,
}

#[derive(Clone)]
pub(crate) struct Reason {
    pub path: Vec<String>,
    pub widening: Option<usize>,
    pub provenance: TestProvenance,
    /// Whether coverage alone shows it, so that its path leaves out the calls in between.
    is_abridged: bool,
}

impl Reason {
    /// The surest and nearest is the least.
    pub fn distance(&self) -> (TestProvenance, bool, usize) {
        (self.provenance, self.widening.is_some() || self.is_abridged, self.path.len())
    }
}

impl<'a> Choice<'a> {
    pub fn new(side: &'a Side, uncovered: &[(u32, String)], trusts_coverage: bool) -> Self {
        let (graph, links) = (&side.atlas.graph, links(&side.system, &side.seeds));
        let mut walk = Walk::new(&side.atlas, &links);
        walk.run(&side.seeds, uncovered, trusts_coverage);
        let steps = &walk.steps;
        let path = |back: &mut dyn Iterator<Item = Vertex>| {
            let nodes = back.filter_map(|it| graph.node(it).or_else(|| side.system.nodes.get(&it)));
            let mut path: Vec<_> =
                nodes.filter(|it| it.kind != NodeKind::StandIn).map(|it| it.id.to_string()).collect();
            path.reverse();
            path.dedup();
            path
        };
        let reason = |step: usize| {
            let back = std::iter::successors(Some(step), |&at| steps[at].from);
            let (path, widening) = (path(&mut back.map(|at| steps[at].vertex)), steps[step].widening);
            Reason { path, widening, provenance: TestProvenance::Graph, is_abridged: false }
        };
        let mut tests: BTreeMap<_, _> =
            walk.tests.iter().map(|(&test, &step)| (test, reason(step))).collect();
        for (test, back) in walk.covering {
            let known = tests.remove(&test).filter(|it| it.widening.is_none()).map(|it| it.path);
            let (is_abridged, own) = (known.is_none(), side.atlas.suite.tests[test].definition);
            let path = known.unwrap_or_else(|| path(&mut [own].into_iter().chain(back)));
            tests.insert(
                test,
                Reason { path, widening: None, provenance: TestProvenance::Coverage, is_abridged },
            );
        }
        Self {
            atlas: &side.atlas,
            tests,
            files: walk.files.iter().map(|(&file, &step)| (file, steps[step].widening)).collect(),
            widenings: walk.widenings,
            cleared: walk.cleared,
        }
    }

    /// Adds what was chosen before the change, as far as it still exists.
    pub fn carry_over(&mut self, before: Choice<'_>) {
        let shift = |widening: Option<usize>| widening.map(|at| at + self.widenings.len());
        let tests = self.atlas.suite.tests.iter().enumerate();
        let places: FxHashMap<_, _> =
            tests.map(|(place, test)| (identity(self.atlas, test), place)).collect();
        let place_now =
            |test: usize| places.get(&identity(before.atlas, &before.atlas.suite.tests[test])).copied();
        self.cleared.extend(before.cleared.iter().filter_map(|&test| place_now(test)));
        for (test, reason) in before.tests {
            let Some(place) = place_now(test) else { continue };
            let reason = Reason { widening: shift(reason.widening), ..reason };
            let known = self.tests.entry(place).or_insert_with(|| reason.clone());
            if reason.distance() < known.distance() {
                *known = reason;
            }
        }
        for (file, widening) in before.files {
            if let Some(file) = before.atlas.graph.node(file).and_then(|it| self.atlas.node_with_id(&it.id)) {
                self.files.entry(file.vertex).or_insert(shift(widening));
            }
        }
        self.widenings.extend(before.widenings);
    }

    /// A runner may run nothing at all when it is given one name that it did not collect.
    pub fn add_unnameable(&mut self) {
        let (graph, suite) = (&self.atlas.graph, &self.atlas.suite);
        let doubtful = self.tests.iter().filter(|(test, _)| !suite.tests[**test].is_nameable);
        for (test, path) in
            doubtful.map(|(&test, it)| (&suite.tests[test], it.path.clone())).collect::<Vec<_>>()
        {
            let project = graph.node(test.file).and_then(|file| graph.project(file));
            let Some((definition, project)) = graph.node(test.definition).zip(project) else { continue };
            let reason = Reason {
                path,
                widening: Some(self.widenings.len()),
                provenance: TestProvenance::Graph,
                is_abridged: false,
            };
            for &other in suite.under(test.file) {
                self.tests.entry(other).or_insert_with(|| reason.clone());
            }
            self.widenings.push(Widening {
                kind: WideningKind::Unnameable,
                reason: format!(
                    "{} may not collect `{}` under that name, so its file runs",
                    project.runner, definition.name
                ),
                file: graph.node(test.file).map(|file| path_of(file).to_owned()),
                line: Some(test.line),
                tests: 0,
            });
        }
    }

    /// Keeps the widenings that added something, those that added most first.
    pub fn tally(&mut self) {
        self.tests.values().filter_map(|it| it.widening).for_each(|at| self.widenings[at].tests += 1);
        let nameless = self.files.iter().filter(|(file, _)| self.atlas.suite.under(**file).is_empty());
        let for_files: FxHashSet<_> = nameless.filter_map(|(_, &widening)| widening).collect();
        let all = std::mem::take(&mut self.widenings).into_iter().enumerate();
        let mut kept: Vec<_> = all.filter(|(at, it)| it.tests > 0 || for_files.contains(at)).collect();
        kept.sort_by_key(|(_, it)| std::cmp::Reverse(it.tests));
        let places: FxHashMap<_, _> = kept.iter().enumerate().map(|(new, (old, _))| (*old, new)).collect();
        self.tests.values_mut().for_each(|it| it.widening = it.widening.map(|old| places[&old]));
        self.widenings = kept.into_iter().map(|(_, widening)| widening).collect();
    }
}

/// What tells a test from others in any graph: its id, and that of what it runs in.
fn identity<'a>(atlas: &'a Atlas, test: &Test) -> [Option<&'a str>; 2] {
    [Some(&test.definition), test.scope.last()].map(|vertex| Some(atlas.graph.node(*vertex?)?.id.as_str()))
}

/// The steps between processes: those of a blast radius, and from each endpoint that may answer a request.
fn links(system: &System, seeds: &[Seed]) -> FxHashMap<Vertex, Vec<Vertex>> {
    let topics: Vec<_> = seeds.iter().filter(|seed| seed.node.kind == NodeKind::Topic).cloned().collect();
    let known = Plan::new(system, &ImpactRequest::default(), &topics, &[]).links();
    let possible = system.requests.iter().flat_map(|it| it.rivals.iter().map(|&rival| (rival, it.stand_in)));
    let mut links = FxHashMap::<_, Vec<_>>::default();
    known.into_iter().chain(possible).for_each(|(from, to)| links.entry(from).or_default().push(to));
    links
}
