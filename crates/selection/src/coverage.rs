//! Imported per-test coverage, laid over a graph that may have changed since.
//!
//! Coverage names definitions by their ids, so it holds across edits for as long as those do. It adds
//! the tests that ran a change. Only on request does it also remove tests, and then only *current*
//! ones: neither they nor anything that they ran has been edited since.

mod import;
mod names;

use blastline_model::stored::{StoredNode, Vertex};
use blastline_model::testing::TestCoverage;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;
use xxhash_rust::xxh3::xxh3_64;

pub use self::import::{Matched, match_coverage};
use crate::atlas::Graph;
use crate::suite::{Suite, Test};

#[derive(Default)]
pub(crate) struct Coverage {
    /// The tests that ran each function, as places in the suite.
    runners: FxHashMap<Vertex, Vec<usize>>,
    /// The functions that also ran outside a test's own body.
    shared: FxHashSet<Vertex>,
    /// The current tests, each with the parts of the code that it was recorded in.
    current: FxHashMap<usize, FxHashSet<Part>>,
}

/// A repository, a unit's folder and a family of languages: what one recording can see.
type Part = (Option<u32>, Option<SmolStr>, Option<&'static str>);

fn part_of(graph: &Graph, node: &StoredNode) -> Part {
    (node.vertex.repo(), node.unit.clone(), graph.family(node))
}

impl Coverage {
    pub fn new(graph: &Graph, suite: &Suite, imported: Vec<(u32, TestCoverage)>) -> Self {
        let mut this = Self::default();
        if imported.is_empty() {
            return this;
        }
        let digests = Digests::new(graph);
        let nodes: FxHashMap<_, _> =
            graph.nodes.iter().map(|it| ((it.vertex.repo(), local_id(it)), it)).collect();
        let tests = suite.tests.iter().enumerate();
        let places: FxHashMap<_, _> =
            tests.map(|(place, it)| ((it.definition, it.scope.last().copied()), place)).collect();
        for (repo, TestCoverage { definitions, tests }) in &imported {
            let find = |id: &str| nodes.get(&(Some(*repo), id)).copied();
            let found: Vec<_> = definitions.iter().map(|it| Some((find(&it.id)?, it))).collect();
            for test in tests {
                let scope = test.scope.as_deref().and_then(find).map(|it| it.vertex);
                let Some(own) = find(&test.id) else { continue };
                let Some(&place) = places.get(&(own.vertex, scope)) else { continue };
                let (mut is_current, mut units) =
                    (test.digest == Some(digests.of(own)), FxHashMap::default());
                for ran in test.ran.iter().map(|&at| found.get(at as usize).copied().flatten()) {
                    is_current &= ran.is_some_and(|(node, then)| then.digest == digests.of(node));
                    let Some((node, then)) = ran.filter(|it| !it.0.is_test()) else { continue };
                    this.runners.entry(node.vertex).or_default().push(place);
                    this.shared.extend(then.is_shared.then_some(node.vertex));
                    units.entry((&node.unit, &node.language)).or_insert(node);
                }
                if is_current {
                    this.current.insert(place, units.into_values().map(|it| part_of(graph, it)).collect());
                }
            }
        }
        this
    }

    pub fn is_empty(&self) -> bool {
        self.runners.is_empty()
    }

    pub fn tests_that_ran(&self, function: Vertex) -> &[usize] {
        self.runners.get(&function).map_or(&[], Vec::as_slice)
    }

    /// Whether the tests that ran a function are all that depend on it.
    pub fn accounts_for(&self, function: Vertex) -> bool {
        self.runners.contains_key(&function) && !self.shared.contains(&function)
    }

    /// The current tests whose recordings would have shown a run of each of these functions.
    pub fn witnesses(&self, graph: &Graph, functions: impl Iterator<Item = Vertex>) -> FxHashSet<usize> {
        let parts: FxHashSet<_> = functions.filter_map(|it| Some(part_of(graph, graph.node(it)?))).collect();
        self.current.iter().filter(|(_, seen)| parts.is_subset(seen)).map(|(&test, _)| test).collect()
    }
}

/// A node's id without its repository's name.
fn local_id(node: &StoredNode) -> &str {
    node.id.split_once(':').map_or(&node.id, |(_, rest)| rest)
}

/// The ids of a test and of what it runs in, which tell it from those that inherit the same definition.
fn ids_of(graph: &Graph, test: &Test) -> Option<(String, Option<String>)> {
    let id = |vertex: Vertex| Some(local_id(graph.node(vertex)?).to_owned());
    Some((id(test.definition)?, test.scope.last().copied().and_then(id)))
}

/// For each definition, the sum of the hashes of the names that it uses. The graph holds no source,
/// so this and its length are all that can show an edit.
struct Digests(FxHashMap<Vertex, u64>);

impl Digests {
    fn new(graph: &Graph) -> Self {
        let mut sums = FxHashMap::<_, u64>::default();
        for used in &graph.nodes {
            let hash = xxh3_64(used.name.as_bytes());
            let hops = graph.hops(used.vertex).iter().filter(|it| !it.tie.flows_to_target());
            // A compiler's index may add a second edge beside the first.
            for user in hops.map(|it| it.to).collect::<FxHashSet<_>>() {
                let sum = sums.entry(user).or_default();
                *sum = sum.wrapping_add(hash);
            }
        }
        Self(sums)
    }

    fn of(&self, node: &StoredNode) -> u32 {
        let uses = self.0.get(&node.vertex).copied().unwrap_or_default();
        (uses as u32).wrapping_add(node.last_line.wrapping_sub(node.first_line))
    }
}
