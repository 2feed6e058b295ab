//! From a change to its report.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use blastline_graph::words::{count, list};
use blastline_graph::{Seed, System, View};
use blastline_model::graph::GapCause;
use blastline_model::paths;
use blastline_model::report::{Gap, GapKind, Length};
use blastline_model::stored::StoredNode;
use blastline_model::testing::{Loading, Project};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::atlas::{Atlas, path_of, repo_of};
use crate::choice::Choice;
use crate::{Extent, SelectedTest, Selection, TestFile, examples, runs};

/// A graph, and what changed in it.
pub struct Side {
    pub atlas: Arc<Atlas>,
    pub system: Arc<System>,
    pub seeds: Vec<Seed>,
}

pub struct Change {
    /// The code whose tests are to run.
    pub head: Side,
    /// The code before, where only that shows what was removed.
    pub base: Option<Side>,
    /// The changed files that no edge leads from, each with its repository.
    pub uncovered: Vec<(u32, String)>,
    /// Whether to leave out the tests that imported coverage shows not to run it.
    pub trusts_coverage: bool,
}

pub fn select(change: &Change, window: Length) -> Selection {
    let mut choice = Choice::new(&change.head, &change.uncovered, change.trusts_coverage);
    if let Some(base) = &change.base {
        choice.carry_over(Choice::new(base, &[], change.trusts_coverage));
    }
    choice.add_unnameable();
    choice.tally();

    let mut changed = BTreeMap::new();
    for side in change.base.iter().chain([&change.head]) {
        let view = View::new(&side.system, Vec::new());
        changed.extend(side.seeds.iter().map(|seed| (&seed.node.id, view.node(&seed.node))));
    }
    let report = Report { head: &change.head, choice };
    let (tests, mut gaps) = (report.tests(), report.gaps(change));
    let mut files = report.files(&mut gaps);
    let first_tests: FxHashMap<_, _> =
        tests.iter().enumerate().rev().map(|(at, it)| ((&it.repo, &it.file), at)).collect();
    files.sort_by_cached_key(|it| first_tests.get(&(&it.repo, &it.path)).copied().unwrap_or(usize::MAX));
    files.extend(report.examples(change.base.as_ref(), &mut gaps));
    Selection {
        changed: changed.into_values().collect(),
        runs: runs::of(change.head.system.languages, &files, &tests, &report.spared(&files)),
        suite: change.head.atlas.suite.tests.len() as u32,
        gaps,
        basis: View::new(&change.head.system, Vec::new()).basis(window),
        widenings: report.choice.widenings,
        tests,
        files,
    }
}

struct Report<'a> {
    head: &'a Side,
    choice: Choice<'a>,
}

impl Report<'_> {
    fn repo_name(&self, node: &StoredNode) -> String {
        let mut repos = self.head.system.repos.iter().map(|(repo, _)| repo);
        repos.find(|repo| repo.number == repo_of(node)).map(|repo| repo.name.clone()).unwrap_or_default()
    }

    fn tests(&self) -> Vec<SelectedTest> {
        let (graph, suite) = (&self.head.atlas.graph, &self.head.atlas.suite);
        let tests = self.choice.tests.iter().filter_map(|(&place, reason)| {
            let test = &suite.tests[place];
            let (definition, file) = (graph.node(test.definition)?, graph.node(test.file)?);
            let selected = SelectedTest {
                id: definition.id.to_string(),
                name: definition.name.to_string(),
                scope: test.scope.iter().filter_map(|&it| Some(graph.node(it)?.name.to_string())).collect(),
                repo: self.repo_name(file),
                file: path_of(file).to_owned(),
                line: test.line,
                path: reason.path.clone(),
                widening: reason.widening.map(|at| at as u32),
                provenance: reason.provenance,
            };
            Some((reason.distance(), selected))
        });
        let mut tests: Vec<_> = tests.collect();
        tests.sort_by(|(to_a, a), (to_b, b)| {
            (to_a, &a.repo, &a.file, a.line).cmp(&(to_b, &b.repo, &b.file, b.line))
        });
        tests.into_iter().map(|(_, test)| test).collect()
    }

    fn files(&self, gaps: &mut Vec<Gap>) -> Vec<TestFile> {
        let (graph, suite) = (&self.head.atlas.graph, &self.head.atlas.suite);
        let is_chosen = |test: &usize| self.choice.tests.contains_key(test);
        let unread: FxHashSet<_> =
            graph.gaps.iter().filter(|(_, gap)| gap.cause == GapCause::Unread).map(|it| it.0).collect();
        let files = suite.files.iter().filter_map(|&vertex| {
            let (file, is_run) = (graph.node(vertex)?, self.choice.files.contains_key(&vertex));
            let language = graph.testing(file)?;
            let runs_by_folder = language.loading == Loading::Folders;
            let may_hide_tests = unread.contains(&vertex) || language.has_inline_tests;
            let extent = match suite.under(vertex) {
                _ if is_run && may_hide_tests => Extent::Unlisted,
                [] if is_run && !runs_by_folder => Extent::Unlisted,
                tests if !tests.iter().any(is_chosen) => return None,
                _ if runs_by_folder => {
                    let mut package = graph.files_in(repo_of(file), paths::folder(path_of(file)));
                    let is_whole = package.all(|it| suite.under(it.vertex).iter().all(is_chosen));
                    if is_whole { Extent::Whole } else { Extent::Listed }
                }
                tests if tests.iter().all(is_chosen) => Extent::Whole,
                _ => Extent::Listed,
            };
            let project = graph.project(file)?;
            gaps.extend(project.caveat.map(|why| {
                Gap::new(GapKind::Unknown, format!("{} {why}, so its tests may not run", path_of(file)))
            }));
            Some(self.file(file, extent, project))
        });
        files.collect()
    }

    fn file(&self, file: &StoredNode, extent: Extent, project: Project) -> TestFile {
        let Project { runner, folder, package, launches, .. } = project;
        TestFile {
            repo: self.repo_name(file),
            path: path_of(file).to_owned(),
            extent,
            runner,
            folder,
            package,
            launches,
        }
    }

    fn examples(&self, base: Option<&Side>, gaps: &mut Vec<Gap>) -> Vec<TestFile> {
        let (mut files, mut idle) = (Vec::new(), Vec::new());
        for (file, is_changed) in examples::in_sight(self.head, base) {
            match self.head.atlas.graph.examples_project(file) {
                Some(project) => files.push(self.file(file, Extent::Unlisted, project)),
                None => idle.extend(is_changed.then(|| path_of(file))),
            }
        }
        if !idle.is_empty() {
            gaps.push(Gap::new(
                GapKind::Unknown,
                format!("no runner is known to run the examples in {}", list(idle, 3)),
            ));
        }
        files
    }

    /// The test files that are not selected, each with its repository.
    fn spared(&self, selected: &[TestFile]) -> Vec<(String, &str)> {
        let selected: FxHashSet<_> = selected.iter().map(|it| (it.repo.clone(), it.path.as_str())).collect();
        let files = self.head.atlas.suite.files.iter().filter_map(|&it| self.head.atlas.graph.node(it));
        files
            .map(|it| (self.repo_name(it), path_of(it)))
            .filter(|it| !selected.contains(&(it.0.clone(), it.1)))
            .collect()
    }

    fn gaps(&self, change: &Change) -> Vec<Gap> {
        let seeds = change.base.iter().chain([self.head]).flat_map(|side| &side.seeds);
        let files = seeds.map(|seed| (repo_of(&seed.node), path_of(&seed.node)));
        let changed: BTreeSet<_> =
            files.chain(change.uncovered.iter().map(|it| (it.0, it.1.as_str()))).collect();
        let repos: FxHashSet<_> = changed.iter().map(|&(repo, _)| repo).collect();
        let mut gaps = Vec::new();
        for (repo, surface) in self.head.system.repos.iter().filter(|(repo, _)| repos.contains(&repo.number))
        {
            if self.head.atlas.suite.files.iter().all(|file| file.repo() != Some(repo.number)) {
                gaps.push(Gap::new(GapKind::Unknown, format!("no tests were found in {}", repo.name)));
            }
            let total: u32 = surface.unread.values().sum();
            if total > 0 {
                let (files, kinds) = (count(total, "source file"), list(surface.unread.keys(), 5));
                let reason = format!("{files} ({kinds}) not read; tests in or through them are not known");
                gaps.push(Gap::new(GapKind::Unparsed, reason));
            }
        }
        let cleared = self.choice.cleared.iter().filter(|it| !self.choice.tests.contains_key(it)).count();
        if cleared > 0 {
            let reason =
                format!("left out {} that coverage shows not to run this code", count(cleared, "test"));
            gaps.push(Gap::new(GapKind::Approximate, reason));
        } else if change.trusts_coverage && self.head.atlas.coverage.is_empty() {
            let reason = "there is no coverage to trust; `blastline ingest coverage` imports it";
            gaps.push(Gap::new(GapKind::Unknown, reason.to_owned()));
        }
        let prose: Vec<_> = changed
            .iter()
            .map(|&(_, path)| path)
            .filter(|path| self.head.atlas.graph.is_prose(path))
            .collect();
        if !prose.is_empty() {
            gaps.push(Gap::new(GapKind::Uncovered, format!("no test is taken to read {}", list(prose, 3))));
        }
        gaps
    }
}
