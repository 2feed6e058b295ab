//! The tests that a name in a coverage report stands for.
//!
//! Each tool has its own spelling, so a name is compared as a list of words with the ends of a test's
//! place. All of these are `test_total`, in the class `CartTests` of `shop/tests/test_cart.py`:
//!
//! ```text
//! tests/test_cart.py::CartTests::test_total[empty]
//! shop.tests.test_cart.CartTests.test_total
//! CartTests_test_total
//! ```
//!
//! The name of a file or a class stands for all of its tests.

use blastline_model::paths;
use blastline_model::stored::Vertex;
use rustc_hash::FxHashMap;

use crate::atlas::{Atlas, path_of, repo_of};

const SEPARATORS: [char; 7] = ['/', '\\', '.', ':', '#', '>', '+'];
/// No test's name is longer, and each of a name's ends is tried.
const MAX_NAME_BYTES: usize = 4096;

/// Some tests as places in the suite, by the file, class or definition that a spelling names.
type Named = FxHashMap<Vertex, Vec<usize>>;

#[derive(Default)]
pub(super) struct Names {
    whole: FxHashMap<String, Named>,
    /// By each end of each spelling.
    ends: FxHashMap<String, Named>,
}

pub(super) struct Fit {
    pub tests: Vec<usize>,
    /// Whether the name can mean nothing else.
    pub is_sure: bool,
}

impl Names {
    pub fn new(atlas: &Atlas, repo: u32) -> Self {
        let (graph, mut names) = (&atlas.graph, Self::default());
        for (place, test) in atlas.suite.tests.iter().enumerate() {
            let Some((file, own)) = graph.node(test.file).zip(graph.node(test.definition)) else { continue };
            if repo_of(file) != repo {
                continue;
            }
            let (path, mut inner) = (path_of(file), Vec::new());
            names.add(&[path], file.vertex, place);
            names.add(&[without_extension(path)], file.vertex, place);
            for node in test.scope.iter().filter_map(|&it| graph.node(it)).chain([own]) {
                inner.push(node.name.as_str());
                for start in [path, without_extension(path), paths::folder(path)] {
                    names.add(&[&[start], &inner[..]].concat(), node.vertex, place);
                }
            }
            // Some tools name an inherited test by the class that defines it.
            names.add(&[without_extension(path_of(own)), own.qualified_name()], own.vertex, place);
        }
        names
    }

    fn add(&mut self, parts: &[&str], named: Vertex, test: usize) {
        let words: Vec<_> = parts.iter().flat_map(|it| it.split(SEPARATORS)).collect();
        let note = |index: &mut FxHashMap<String, Named>, words: &[&str]| {
            let tests = index.entry(key(words)).or_default().entry(named).or_default();
            tests.extend((tests.last() != Some(&test)).then_some(test));
        };
        note(&mut self.whole, &words);
        (0..words.len()).for_each(|start| note(&mut self.ends, &words[start..]));
    }

    pub fn fit(&self, name: &str) -> Option<Fit> {
        if name.len() > MAX_NAME_BYTES {
            return None;
        }
        let after_path = name.find("::").unwrap_or_default();
        let bare = name[after_path..].find(['[', '(']).map_or(name, |at| &name[..after_path + at]);
        // `TestTotal/empty` is only a part of its test.
        let mut wholes = paths::upward(bare).skip(1).filter(|_| after_path == 0);
        self.exact(name)
            .or_else(|| self.exact(bare))
            .or_else(|| wholes.find_map(|it| self.exact(it)).map(|fit| Fit { is_sure: false, ..fit }))
    }

    /// The name is an end of a spelling, or has one for its end, as a path from another machine does.
    fn exact(&self, name: &str) -> Option<Fit> {
        let words: Vec<_> = name.split(SEPARATORS).collect();
        let own = Some(key(&words)).filter(|it| !it.is_empty())?;
        let named = self.whole.get(&own).or_else(|| self.ends.get(&own));
        let named =
            named.or_else(|| (1..words.len()).find_map(|start| self.whole.get(&key(&words[start..]))))?;
        Some(Fit { tests: named.values().flatten().copied().collect(), is_sure: named.len() == 1 })
    }
}

/// Only letters and digits count, since LCOV's own tools turn all else into `_`.
fn key(words: &[&str]) -> String {
    let runs = words.iter().flat_map(|it| it.split(|letter: char| !letter.is_alphanumeric()));
    runs.filter(|it| !it.is_empty()).collect::<Vec<_>>().join("_")
}

fn without_extension(path: &str) -> &str {
    path.strip_suffix(paths::extension(path)).unwrap_or(path)
}
