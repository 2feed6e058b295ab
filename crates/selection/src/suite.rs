//! The tests that runners would find.
//!
//! A test is a definition in a class, so one that three classes inherit is three tests.

use blastline_model::graph::NodeFlags;
use blastline_model::stored::{StoredNode, Vertex};
use blastline_model::testing::Testing;
use blastline_model::{EdgeKind, NodeKind};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::atlas::{Graph, path_of};

pub(crate) struct Test {
    pub definition: Vertex,
    /// What it runs in, outermost first.
    pub scope: Vec<Vertex>,
    pub file: Vertex,
    pub line: u32,
    /// Whether its runner is sure to accept its name.
    pub is_nameable: bool,
}

#[derive(Default)]
pub(crate) struct Suite {
    pub tests: Vec<Test>,
    /// The files that a runner runs, sorted by id.
    pub files: Vec<Vertex>,
    /// The tests of each definition, scope and file.
    under: FxHashMap<Vertex, Vec<usize>>,
    /// The classes that tests run in, and their bases.
    test_classes: FxHashSet<Vertex>,
}

impl Suite {
    pub fn new(graph: &Graph) -> Self {
        let mut suite = Self::default();
        for file in graph.files() {
            let Some(language) = graph.testing(file) else { continue };
            let path = path_of(file);
            if (language.is_data)(path) || (language.holds_no_tests)(path) {
                continue;
            }
            let before = suite.tests.len();
            for node in graph.definitions(file).filter(|node| node.is_test()) {
                match node.kind {
                    NodeKind::Class if language.has_test_classes => {
                        suite.add_class(graph, language, file, node)
                    }
                    NodeKind::Function if is_case(node, language) => {
                        let is_nameable = !node.flags.contains(NodeFlags::CONDITIONAL);
                        suite.add(graph, file, node, graph.owner(node), is_nameable);
                    }
                    _ => {}
                }
            }
            // A macro may make all of a test module's tests, and the graph then has none.
            let has_test_module = graph
                .definitions(file)
                .any(|it| it.kind == NodeKind::Module && it.is_test() && it.last_line > it.line);
            if suite.tests.len() > before
                || has_test_module
                || file.is_test() && (language.is_test_file)(path)
            {
                suite.under.entry(file.vertex).or_default();
                suite.files.push(file.vertex);
            }
        }
        suite
    }

    fn add_class(&mut self, graph: &Graph, language: &Testing, file: &StoredNode, class: &StoredNode) {
        let is_collected = graph.outward(class).all(|class| {
            let lineage = graph.lineage(class);
            (language.collects_class)(
                &lineage,
                &Vec::from_iter(lineage.iter().flat_map(|it| graph.members(it))),
            )
        });
        let has_subclasses = graph.hops(class.vertex).iter().any(|hop| hop.is(EdgeKind::Extends));
        let is_mixin = has_subclasses && !is_collected && !language.test_class_names.has(&class.name);
        let (lineage, mut names) = (graph.lineage(class), FxHashSet::default());
        for member in lineage.iter().flat_map(|it| graph.members(it)).filter(|_| !is_mixin) {
            let is_inherited = member.kind == NodeKind::Method
                && !member.is_test()
                && is_collected
                && language.inherited_tests.has(&member.name);
            let is_test = is_case(member, language) || is_inherited && is_from_test_kit(member);
            let is_first = (is_test || language.overrides_hide_tests) && names.insert(&member.name);
            if is_first && is_test {
                let is_nameable = is_collected && !member.flags.contains(NodeFlags::CONDITIONAL);
                self.add(graph, file, member, Some(class), is_nameable);
                self.test_classes.extend(lineage.iter().map(|it| it.vertex));
            }
        }
    }

    fn add(
        &mut self,
        graph: &Graph,
        file: &StoredNode,
        test: &StoredNode,
        owner: Option<&StoredNode>,
        is_nameable: bool,
    ) {
        let mut scope: Vec<_> =
            owner.into_iter().flat_map(|it| graph.outward(it)).map(|it| it.vertex).collect();
        scope.reverse();
        for &holder in scope.iter().chain([&test.vertex, &file.vertex]) {
            self.under.entry(holder).or_default().push(self.tests.len());
        }
        let line = if test.file == file.file { test.line } else { owner.map_or(1, |it| it.line) };
        self.tests.push(Test { definition: test.vertex, scope, file: file.vertex, line, is_nameable });
    }

    /// The places in `tests` of those that a node is, or holds.
    pub fn under(&self, vertex: Vertex) -> &[usize] {
        self.under.get(&vertex).map_or(&[], Vec::as_slice)
    }

    pub fn runs(&self, file: Vertex) -> bool {
        self.under.contains_key(&file)
    }

    pub fn is_test_class(&self, class: &StoredNode) -> bool {
        self.test_classes.contains(&class.vertex)
    }
}

/// Whether code lies where a project keeps what its tests are built from, as in `testing/views.py`.
fn is_from_test_kit(node: &StoredNode) -> bool {
    path_of(node).contains("test")
}

fn is_case(node: &StoredNode, language: &Testing) -> bool {
    node.flags.contains(NodeFlags::TEST_CASE) && !language.on_request.has(&node.name)
}
