//! The resolver's memos against a rebuild, in memory, over every fixture.
//!
//! `EDITS=n` makes more edits of each, `SEED=n` makes others, and `FIXTURE=text` chooses among them.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use blastline_frameworks::Models;
use blastline_model::FileFacts;
use blastline_model::graph::{CodeGraph, FileIndex, NodeIndex, Outcome};
use blastline_resolve::{Files, Memos};
use blastline_source::{CATALOG, files};
use rayon::prelude::*;

use super::edits::{Editor, TextTree, corpus};

/// Resolves one tree after another, giving the resolver only outlines until it asks for more.
#[derive(Default)]
struct Updater {
    memos: Memos,
    facts: BTreeMap<String, (u64, FileFacts)>,
    /// For each file, its sites when it was last written out.
    published: BTreeMap<String, BTreeSet<String>>,
    /// For each file, its edges in the last graph.
    edges: BTreeMap<String, BTreeSet<String>>,
}

impl Updater {
    /// The update, and the rebuild.
    fn resolve(&mut self, tree: &TextTree) -> (CodeGraph, CodeGraph) {
        let mut before: BTreeMap<_, _> = self.facts.keys().cloned().zip(self.memos.files.drain(..)).collect();
        self.memos.files = tree.keys().map(|path| before.remove(path).flatten()).collect();
        self.facts.retain(|path, _| tree.contains_key(path));
        for (path, text) in tree {
            let content = BuildHasherDefault::<DefaultHasher>::default().hash_one(text);
            if self.facts.get(path).is_none_or(|known| known.0 != content) {
                self.facts.insert(path.clone(), (content, files::extract(path, text.as_bytes())));
            }
        }
        let (contents, whole): (Vec<_>, Vec<_>) = self.facts.values().cloned().unzip();
        let mut outlines = whole.clone();
        outlines.iter_mut().filter_map(|it| it.code.as_mut()).for_each(|code| drop(code.take_pools()));
        let load = whole.as_slice();
        let files = Files { facts: &outlines, contents: &contents, load: &load, unread: &[] };
        (
            blastline_resolve::update("repo", files, &CATALOG, &Models::default(), &mut self.memos),
            blastline_resolve::resolve("repo", &whole, &CATALOG, &Models::default()),
        )
    }

    /// Panics unless the two agree. Returns the files that were resolved again.
    fn check(&mut self, tree: &TextTree, context: &str) -> Vec<String> {
        let (mut update, rebuild) = self.resolve(tree);
        assert_same(&outline(&update), &outline(&rebuild), context);
        // As the indexer does, write a recalled file out after all if a later pass changed its edges.
        let edges = edges_by_file(&update);
        let is_stale = |path: &String| edges.get(path) != self.edges.get(path);
        if update.recalled.keys().any(|&file| is_stale(&update.file(file).path)) {
            for (place, (path, memo)) in tree.keys().zip(&mut self.memos.files).enumerate() {
                if is_stale(path) || !update.recalled.contains_key(&FileIndex::new(place)) {
                    memo.iter_mut().for_each(|memo| memo.forget_output());
                }
            }
            update = self.resolve(tree).0;
            assert_same(&outline(&update), &outline(&rebuild), context);
        }
        self.edges = edges;
        assert_eq!(update.outcomes(), rebuild.outcomes(), "{context}");
        let mut resolved = Vec::new();
        for (place, path) in tree.keys().enumerate() {
            let file = FileIndex::new(place);
            if !update.recalled.contains_key(&file) {
                self.published.insert(path.clone(), sites(&update, file));
                resolved.extend(self.facts[path].1.code.is_some().then(|| path.clone()));
            }
            assert_same(&self.published[path], &sites(&rebuild, file), context);
        }
        resolved
    }
}

#[track_caller]
pub fn assert_same(update: &BTreeSet<String>, rebuild: &BTreeSet<String>, context: &str) {
    let (stale, lost): (Vec<_>, Vec<_>) =
        (update.difference(rebuild).collect(), rebuild.difference(update).collect());
    assert!(
        stale.is_empty() && lost.is_empty(),
        "{context}\nonly in the update: {stale:#?}\nonly in the rebuild: {lost:#?}"
    );
}

/// All of a graph but its sites.
fn outline(graph: &CodeGraph) -> BTreeSet<String> {
    let id = |node: NodeIndex| &graph.node(node).id;
    let nodes = graph
        .nodes
        .iter()
        .map(|it| format!("{:?}", (&it.id, it.extent, it.owner.map(id), it.unit, it.flags, &it.port)));
    let edges = graph
        .edges()
        .into_iter()
        .map(|it| format!("{:?}", (id(it.source), it.kind, id(it.target), it.provenance, it.flags)));
    let callers = graph.unseen_callers.iter().map(|(node, it)| format!("{} {it:?}", graph.node(*node).id));
    nodes.chain(edges).chain([format!("{:?}", (&graph.units, &graph.gaps))]).chain(callers).collect()
}

fn edges_by_file(graph: &CodeGraph) -> BTreeMap<String, BTreeSet<String>> {
    let mut files = BTreeMap::<_, BTreeSet<_>>::new();
    for it in graph.edges() {
        let (source, target) = (graph.node(it.source), graph.node(it.target));
        let Some(file) = source.file else { continue };
        let edge = format!("{:?}", (&source.id, it.kind, &target.id, it.provenance, it.flags));
        files.entry(graph.file(file).path.clone()).or_default().insert(edge);
    }
    files
}

fn sites(graph: &CodeGraph, file: FileIndex) -> BTreeSet<String> {
    let id = |node: NodeIndex| &graph.node(node).id;
    let sites = graph.sites.iter().filter(|it| it.file == file).map(|it| {
        let outcome = if let Outcome::Resolved(target) = it.outcome {
            id(target).clone()
        } else {
            format!("{:?}", it.outcome)
        };
        format!("{:?}", (it.position, &it.name, id(it.source), it.kind, outcome, it.flags))
    });
    // Other passes give evidence here too, and a file with new evidence must be written out.
    let own = graph
        .relations
        .iter()
        .filter(|it| it.at.is_some_and(|at| at.0 == file) && graph.node(it.source).file == Some(file));
    let relations = own.filter(|it| graph.node(it.target).kind != blastline_model::NodeKind::Package);
    sites
        .chain(
            relations.map(|it| {
                format!("{:?}", (it.at.unwrap().1, id(it.source), it.kind, id(it.target), &it.notes))
            }),
        )
        .collect()
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

#[test]
fn random_edits_match_a_rebuild() {
    let wanted = std::env::var("FIXTURE").unwrap_or_default();
    let fixtures =
        corpus().into_iter().filter(|(name, _)| !name.contains("/repository/") && name.contains(&wanted));
    let pool = rayon::ThreadPoolBuilder::new().stack_size(64 << 20).build().unwrap();
    let (mut resolved, mut recalled) = (0, 0);
    for (name, tree) in fixtures {
        let (seed, steps) = (setting("SEED", 1), setting("EDITS", 12));
        let (mut editor, mut updater) = (Editor::new(tree, seed), Updater::default());
        let mut log = format!("{name}, seed {seed}");
        for _ in 0..=steps {
            let redone = pool.install(|| updater.check(&editor.tree, &log)).len();
            resolved += redone;
            recalled += updater.memos.files.iter().flatten().count() - redone;
            log = format!("{log}\n{}", editor.edit());
        }
    }
    assert!(
        recalled > resolved / 2,
        "{recalled} files were recalled and {resolved} resolved, which proves little"
    );
}

const SHOP: [(&str, &str); 5] = [
    (
        "tax.py",
        "class Rate:\n    def get(self): ...\n\ndef rate():\n    return Rate()\n\ndef audit():\n    print(1)\n",
    ),
    ("cart.py", "from tax import rate\n\ndef total():\n    return rate().get()\n"),
    ("report.py", "import tax\n\ndef run(job):\n    tax.Rate()\n    job.missing()\n"),
    ("shapes.py", "from tax import Rate as Base\n\nclass Flat(Base):\n    def get(self): ...\n"),
    ("other.py", "def alone():\n    pass\n"),
];

/// The files that are resolved again after `from` becomes `to` in one of them.
fn resolved_after(path: &str, from: &str, to: &str) -> Vec<String> {
    let mut tree: TextTree = SHOP.iter().map(|&(path, text)| (path.to_owned(), text.to_owned())).collect();
    let mut updater = Updater::default();
    updater.check(&tree, "at first");
    assert!(tree[path].contains(from));
    tree.insert(path.to_owned(), tree[path].replace(from, to));
    updater.check(&tree, to)
}

#[test]
fn an_edit_of_a_body_resolves_only_its_file_and_those_that_read_that_body() {
    assert_eq!(resolved_after("tax.py", "print(1)", "print(1)\n    rate()"), ["tax.py"]);
    assert_eq!(resolved_after("tax.py", "class Rate", "\n\n# moved down\nclass Rate"), ["tax.py"]);
    assert_eq!(resolved_after("tax.py", "return Rate()", "return None"), ["cart.py", "tax.py"]);
}

#[test]
fn a_new_definition_resolves_the_files_that_looked_for_its_name() {
    assert_eq!(resolved_after("other.py", "    pass\n", "    pass\ndef unheard_of(): ...\n"), ["other.py"]);
    assert_eq!(
        resolved_after("other.py", "    pass\n", "    pass\ndef missing(): ...\n"),
        ["other.py", "report.py"]
    );
}

#[test]
fn shadowing_re_exporting_and_rebasing_reach_the_files_that_they_affect() {
    let edits = [
        ("tax.py", "def rate():\n    return Rate()", "from other import alone as rate", "cart.py"),
        ("tax.py", "def audit", "def rate(): ...\ndef audit", "cart.py"),
        ("tax.py", "class Rate:\n    def get(self): ...", "from shapes import Flat as Rate", "report.py"),
        ("shapes.py", "from tax import Rate as Base", "from other import alone as Base", "shapes.py"),
        ("tax.py", "class Rate:", "from shapes import Flat\nclass Rate(Flat):", "cart.py"),
    ];
    edits.par_iter().for_each(|&(path, from, to, affected)| {
        let resolved = resolved_after(path, from, to);
        assert!(
            resolved.iter().any(|it| it == affected) && resolved.iter().all(|it| it != "other.py"),
            "{to}: {resolved:?}"
        );
    });
}
