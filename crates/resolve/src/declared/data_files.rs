//! Joins a data file to the code that imports it.
//!
//! To the resolver of code, `./zones.json` is a package from outside, and its users need that package.

use std::collections::BTreeSet;

use blastline_model::graph::{CodeGraph, FileIndex, NodeIndex, Relation};
use blastline_model::{EdgeKind, Key, paths};
use rustc_hash::FxHashMap;

use super::code::needed;
use super::inventory::{Inventory, nearest};
use crate::builder::GraphBuilder;

const EXTENSIONS: [&str; 3] = ["json", "yaml", "yml"];

/// Returns the files that are imported.
pub(super) fn join(inventory: &Inventory<'_>, builder: &mut GraphBuilder) -> BTreeSet<FileIndex> {
    let graph = &builder.graph;
    let mut by_name = FxHashMap::<_, Vec<_>>::default();
    for (place, facts) in inventory.files.iter().enumerate().filter(|(_, it)| is_data(&it.path)) {
        by_name.entry(paths::file_name(&facts.path)).or_default().push(FileIndex::new(place));
    }
    let specifiers: FxHashMap<_, _> = (0..)
        .map(NodeIndex)
        .zip(&graph.nodes)
        .filter_map(|(index, node)| match needed(node)? {
            Key::Package { name, .. } if is_data(name) => Some((index, name.as_str())),
            _ => None,
        })
        .collect();
    let (mut relations, mut imported) = (Vec::new(), BTreeSet::new());
    for used in graph.relations.iter().filter(|it| it.kind == EdgeKind::References) {
        let Some((specifier, user)) = specifiers.get(&used.target).zip(graph.node(used.source).file) else {
            continue;
        };
        let namesakes = by_name.get(paths::file_name(specifier)).map_or(&[][..], Vec::as_slice);
        for file in meant(graph, user, specifier, namesakes) {
            imported.insert(file);
            relations.push(Relation::new(used.source, EdgeKind::References, graph.file(file).node));
        }
    }
    relations.into_iter().for_each(|relation| builder.relate(relation));
    imported
}

fn is_data(path: &str) -> bool {
    EXTENSIONS.contains(&paths::extension(path))
}

/// The specifier may start with an alias, or be written in a module that passes the import on.
fn meant(graph: &CodeGraph, user: FileIndex, specifier: &str, namesakes: &[FileIndex]) -> Vec<FileIndex> {
    let path = |file: &FileIndex| graph.file(*file).path.as_str();
    let folder = paths::folder(path(&user));
    let beside = paths::join(folder, specifier);
    if let Some(&file) = namesakes.iter().find(|it| Some(path(it)) == beside.as_deref()) {
        return vec![file];
    }
    let is_own = specifier.starts_with(['.', '~', '#', '$']) || specifier.starts_with("@/");
    let parts = specifier.split('/').skip_while(|it| it.starts_with(['.', '~', '#', '$', '@']));
    let ending = format!("/{}", parts.collect::<Vec<_>>().join("/"));
    // `other/package.json` is another package's file, unless a folder here has that name.
    let fits = |file: &&FileIndex| {
        (is_own || ending.matches('/').count() > 1) && format!("/{}", path(file)).ends_with(&ending)
    };
    nearest(folder, namesakes.iter().filter(fits).copied().collect(), |file| paths::folder(path(file)))
}
