//! From what changed to the tests that may run it.
//!
//! Invariant: every known edge is followed before any doubt is, so a test that known edges reach is
//! never put down to a widening, and each test has a shortest path among those with fewest doubts.

mod covered;
mod doubts;
mod files;
mod requests;
mod values;

use std::collections::BTreeMap;

use blastline_graph::{Hit, Search, Seed};
use blastline_model::graph::{EdgeFlags, NodeFlags};
use blastline_model::stored::{StoredNode, Tie, Vertex};
use blastline_model::testing::Loading;
use blastline_model::{EdgeKind, NodeKind};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use crate::atlas::{Atlas, Graph, Hop, path_of, repo_of};
use crate::{Widening, WideningKind};

/// How a change has touched a node.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Touch {
    /// Only a method's slot, because an override was reached.
    Slot,
    /// A type, because whoever has a value of it may run the change.
    Values,
    /// A method, for only those of its receivers whose override it calls on itself.
    Partly,
    /// Whoever uses it may run the change.
    Used,
    Changed,
    /// A test file, which is to be run.
    Run,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct SelectionStep {
    pub vertex: Vertex,
    touch: Touch,
    /// Whether nothing but calls lead from here to the change, so that running this runs that.
    calls_change: bool,
    /// Whether the last edge only names a type.
    by_type: bool,
    /// Whether the way leads through code that only registers a route's handler, and does not run it.
    only_registers: bool,
    /// A place in [`Walk::steps`].
    pub from: Option<usize>,
    /// The first doubt on the way, as a place in [`Walk::widenings`].
    pub widening: Option<usize>,
}

impl SelectionStep {
    fn changed(node: &StoredNode) -> Self {
        let calls_change = node.kind.is_callable();
        Self {
            vertex: node.vertex,
            touch: Touch::Changed,
            calls_change,
            by_type: false,
            only_registers: false,
            from: None,
            widening: None,
        }
    }
}

pub(crate) struct Walk<'a> {
    atlas: &'a Atlas,
    graph: &'a Graph,
    /// The steps between processes.
    links: &'a FxHashMap<Vertex, Vec<Vertex>>,
    pub steps: Vec<SelectionStep>,
    pub widenings: Vec<Widening>,
    /// The step that chose each test, by its place in the suite.
    pub tests: BTreeMap<usize, usize>,
    /// The step that chose each file that is run whole.
    pub files: FxHashMap<Vertex, usize>,
    /// The tests that coverage shows to run the change, each with the way back from what it ran.
    pub covering: BTreeMap<usize, Vec<Vertex>>,
    /// The tests that were dropped, since trusted coverage shows that they do not.
    pub cleared: FxHashSet<usize>,
    /// In the walk of [`covered`], the steps to functions that tests ran.
    covered_steps: Option<Vec<usize>>,
    round: Round<'a>,
    /// The steps into other processes, which the last round takes.
    exits: Vec<SelectionStep>,
    /// The steps to tests that may request a reached endpoint.
    requests: Vec<SelectionStep>,
    /// The changed keys of settings whose readers are not known, each with its step.
    wide_settings: Vec<(usize, &'a StoredNode)>,
    /// Whether this is the second walk of [`values`], and whether there is any call for one.
    follows_values: bool,
    has_dispatched: bool,
}

/// One search, from seeds that share its limits.
#[derive(Default)]
struct Round<'a> {
    /// Ranked by whether a step only registers the change, then by whether it rests on a doubt.
    search: Search<(bool, bool), (Vertex, Touch, bool, bool), SelectionStep>,
    /// The doubts that have been followed, so that each is followed once.
    doubted: FxHashSet<(WideningKind, Vertex, &'a str)>,
    /// The same for open requests: each by its repository, the unit that it may ask, and its place.
    opened: FxHashSet<(u32, Option<SmolStr>, usize)>,
    /// Where imports decide what a test can run: the repositories, and the files that load a change.
    fence: Option<(FxHashSet<u32>, FxHashSet<Vertex>)>,
    /// The files that load each file, as far as they have been asked for.
    loading: FxHashMap<Vertex, FxHashSet<Vertex>>,
    /// Whether the change runs in another process than the code being walked.
    is_remote: bool,
}

impl<'a> Walk<'a> {
    pub fn new(atlas: &'a Atlas, links: &'a FxHashMap<Vertex, Vec<Vertex>>) -> Self {
        Self {
            atlas,
            graph: &atlas.graph,
            links,
            steps: Vec::new(),
            widenings: Vec::new(),
            tests: BTreeMap::new(),
            files: FxHashMap::default(),
            covering: BTreeMap::new(),
            cleared: FxHashSet::default(),
            covered_steps: None,
            round: Round::default(),
            exits: Vec::new(),
            requests: Vec::new(),
            wide_settings: Vec::new(),
            follows_values: false,
            has_dispatched: false,
        }
    }

    /// `uncovered` holds the changed files that are no node, each with its repository.
    pub fn run(&mut self, seeds: &[Seed], uncovered: &[(u32, String)], trusts_coverage: bool) {
        self.search(seeds);
        self.narrow(seeds);
        self.join_coverage(seeds, trusts_coverage);
        self.round = Round::default();
        for (at, key) in std::mem::take(&mut self.wide_settings) {
            self.uncovered(Some(at), repo_of(key), path_of(key));
        }
        uncovered.iter().for_each(|(repo, path)| self.uncovered(None, *repo, path));
        self.finish_round();
    }

    fn search(&mut self, seeds: &[Seed]) {
        let graph = self.graph;
        let (fenced, free): (Vec<_>, Vec<_>) = seeds
            .iter()
            .partition(|seed| graph.testing(&seed.node).is_some_and(|it| it.loading == Loading::Folders));
        let files = fenced.iter().filter_map(|seed| Some(graph.file_of(&seed.node)?.vertex));
        let fence = (fenced.iter().map(|seed| repo_of(&seed.node)).collect(), self.atlas.loaders.of(files));
        for (seeds, fence) in [(&fenced, Some(fence)), (&free, None)] {
            self.round = Round { fence, ..Round::default() };
            seeds.iter().for_each(|seed| self.start(seed));
            self.doubt_unread(seeds);
            self.finish_round();
        }
        self.round = Round { is_remote: true, ..Round::default() };
        self.exits.clone().into_iter().for_each(|step| self.queue(step));
        self.finish_round();
    }

    fn start(&mut self, seed: &Seed) {
        self.queue(SelectionStep::changed(&seed.node));
        let (mut methods, mut seen) = (vec![&seed.node], FxHashSet::default());
        while let Some(method) = methods.pop().filter(|_| seed.in_signature) {
            for below in self.graph.overriders(method).filter(|it| seen.insert(it.vertex)) {
                self.queue(SelectionStep::changed(below));
                methods.push(below);
            }
        }
    }

    fn queue(&mut self, step: SelectionStep) {
        let state = (step.vertex, step.touch, step.calls_change, step.by_type);
        self.round.search.offer((step.only_registers, step.widening.is_some()), state, step);
    }

    fn finish_round(&mut self) {
        while let Some((_, _, step)) = self.round.search.visit() {
            let node = self.graph.node(step.vertex);
            if node.is_some_and(|node| self.is_fenced_off(node)) {
                continue;
            }
            self.steps.push(step);
            let at = self.steps.len() - 1;
            if self.ends_at_coverage(at) {
                continue;
            }
            match (step.touch, node) {
                (Touch::Run, _) => self.run_file(at),
                (Touch::Slot, _) | (_, None) => self.follow_edges(at, node),
                (_, Some(node)) => {
                    self.follow_edges(at, Some(node));
                    self.follow_rules(at, node);
                }
            }
        }
    }

    fn is_fenced_off(&self, node: &StoredNode) -> bool {
        let Some((repos, loaders)) = self.round.fence.as_ref().filter(|_| node.is_test()) else {
            return false;
        };
        repos.contains(&repo_of(node))
            && self.graph.testing(node).is_some_and(|it| it.loading == Loading::Folders)
            && self.graph.file_of(node).is_some_and(|file| !loaders.contains(&file.vertex))
    }

    /// The step after the one at `at`.
    fn after(&self, at: usize, vertex: Vertex, touch: Touch) -> SelectionStep {
        SelectionStep {
            vertex,
            touch,
            calls_change: false,
            by_type: false,
            only_registers: self.steps[at].only_registers,
            from: Some(at),
            widening: self.steps[at].widening,
        }
    }

    fn follow_edges(&mut self, at: usize, node: Option<&'a StoredNode>) {
        let (step, registrars) = (self.steps[at], self.registrars(self.steps[at].vertex));
        for hop in self.graph.hops(step.vertex) {
            let Some(touch) = self.cross(&step, node, hop) else { continue };
            if touch == Touch::Slot && node.is_some_and(|method| !self.dispatches(at, method)) {
                continue;
            }
            let runs =
                matches!(hop.tie, Tie::Edge(EdgeKind::Calls | EdgeKind::Overrides | EdgeKind::Accesses));
            let calls_change = step.calls_change && runs && !hop.flags.contains(EdgeFlags::NOT_ON_LOAD);
            let by_type = hop.flags.contains(EdgeFlags::TYPE_ONLY)
                && self.graph.node(hop.to).is_some_and(|user| !user.kind.is_callable());
            let only_registers =
                step.only_registers || registrars.contains(&hop.to) && hop.is(EdgeKind::References);
            self.queue(SelectionStep {
                calls_change,
                by_type,
                only_registers,
                ..self.after(at, hop.to, touch)
            });
            if let (true, Some(handler), Some(endpoint)) =
                (hop.is(EdgeKind::HandlesRoute), node, self.graph.node(hop.to))
            {
                self.doubt_requests(at, handler, endpoint, hop.flags.contains(EdgeFlags::MIDDLEWARE));
            }
        }
        for &to in self.links.get(&step.vertex).into_iter().flatten().filter(|_| step.touch != Touch::Slot) {
            let next = self.after(at, to, Touch::Used);
            if self.round.is_remote { self.queue(next) } else { self.exits.push(next) }
        }
    }

    /// How an edge's far end is touched, if it is.
    fn cross(&self, step: &SelectionStep, node: Option<&StoredNode>, hop: &Hop) -> Option<Touch> {
        let hit = match step.touch {
            Touch::Slot => Hit::Slot,
            Touch::Partly => Hit::Partly,
            Touch::Changed if hop.flags.contains(EdgeFlags::FROM_SEED) => Hit::Seed,
            _ => Hit::Whole,
        };
        let user = self.graph.node(hop.to);
        let by_type = hop.flags.contains(EdgeFlags::TYPE_ONLY);
        let is_idle_file = user.is_some_and(|it| it.kind == NodeKind::File)
            && (by_type && !hop.is(EdgeKind::Imports) || hop.flags.contains(EdgeFlags::NOT_ON_LOAD));
        match (hit.beyond((hop.gate, hop.yields), hop.flags, false)?, node, user) {
            _ if is_idle_file => None,
            (Hit::Last, ..) => None,
            (Hit::Slot, ..) => Some(Touch::Slot),
            (Hit::Partly, ..) => Some(Touch::Partly),
            (_, Some(class), Some(user)) if step.touch == Touch::Values => {
                // A type's own members need a value to start from, and a declaration's users get theirs elsewhere.
                let is_own = user.owner == Some(class.vertex) && !hop.is(EdgeKind::Calls);
                let only_declares = user.kind == NodeKind::Field
                    || user.flags.contains(NodeFlags::ABSTRACT)
                    || self.graph.testing(user).is_some_and(|it| !it.declaring_makes_values);
                let touch = if user.kind.is_type() { Touch::Values } else { Touch::Used };
                (!(is_own || by_type && only_declares)).then_some(touch)
            }
            _ => Some(Touch::Used),
        }
    }

    /// What runs a node although no edge says so.
    fn follow_rules(&mut self, at: usize, node: &'a StoredNode) {
        let (step, owner) = (self.steps[at], self.graph.owner(node));
        if node.kind == NodeKind::File {
            return self.reach_file(at, node);
        }
        self.choose_tests(at);
        // Only a framework reads such a key, and it may do so for any test that starts the program.
        let is_for_tests = node.kind == NodeKind::ConfigKey && node.is_test();
        if step.touch == Touch::Changed && (is_for_tests || node.flags.contains(NodeFlags::WIDE_SETTING)) {
            self.wide_settings.push((at, node));
        }
        let is_part = node.kind.changes_owner() && !step.by_type;
        let is_run_around = node.flags.contains(NodeFlags::SET_UP);
        // A suite's method, or a fake's, is run by whoever is handed the value.
        let is_of_test_value = node.is_test()
            && node.kind == NodeKind::Method
            && owner.is_some_and(|it| !self.atlas.suite.is_test_class(it));
        match owner {
            // An entity's slot leads to the code that makes, loads or stores it, and not to all that names it.
            Some(owner)
                if is_part && step.touch == Touch::Changed && node.flags.contains(NodeFlags::MAPPED) =>
            {
                self.queue(self.after(at, owner.vertex, Touch::Slot))
            }
            Some(owner) if is_part && step.touch == Touch::Changed => {
                self.queue(self.after(at, owner.vertex, Touch::Used))
            }
            Some(owner) if is_part || is_run_around || is_of_test_value => {
                self.queue(self.after(at, owner.vertex, Touch::Values))
            }
            None if is_run_around => self.reach_loaders(at, node, None, true),
            _ => {}
        }
        if self.follows_values {
            self.follow_lookups(at, node);
        }
        // Code in another process matters only as far as edges are known to lead.
        if !self.round.is_remote || node.is_test() {
            self.follow_doubts(at, node);
        }
    }

    fn run_file(&mut self, at: usize) {
        let file = self.steps[at].vertex;
        if !self.asks_for_itself(at, file) {
            self.files.entry(file).or_insert(at);
            self.choose_tests(at);
        }
    }

    /// Chooses the tests that a step's node is, or holds. A later round may find a surer way to one.
    fn choose_tests(&mut self, at: usize) {
        let (suite, step) = (&self.atlas.suite, self.steps[at]);
        for &test in suite.under(step.vertex) {
            let is_better = |known: &usize| self.steps[*known].widening.is_some() && step.widening.is_none();
            if self.tests.get(&test).is_none_or(is_better)
                && !self.asks_for_itself(at, suite.tests[test].file)
            {
                self.tests.insert(test, at);
            }
        }
    }
}
