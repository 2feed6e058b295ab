//! Which files set up each endpoint: its own, and those that import it, however indirectly.
//!
//! A library's middleware runs before every route that such a file mounts, but it is no code of the
//! repository, so no edge leads from the line that adds it to a route.

use std::collections::BTreeMap;

use blastline_change::suspects::SetUp;
use blastline_graph::{System, closure};
use blastline_model::{EdgeKind, NodeKind};
use blastline_store::graph::GraphReader;
use rustc_hash::FxHashMap;

use crate::Result;

pub(super) async fn read(reader: &mut GraphReader, system: &System, repo: u32) -> Result<SetUp> {
    let mut declared = BTreeMap::<_, Vec<_>>::new();
    for (&vertex, endpoint) in &system.endpoints {
        let route = endpoint.method_of.unwrap_or(vertex);
        let node = &system.nodes[&route];
        if let Some(file) =
            node.file.as_ref().filter(|_| node.kind.is_operation() && route.repo() == Some(repo))
        {
            declared.entry(file.clone()).or_default().push(vertex);
        }
    }
    let mut found = reader.nodes_in_files(declared.keys().map(ToString::to_string).collect()).await?;
    let (mut paths, mut importers) = (FxHashMap::default(), FxHashMap::<_, Vec<_>>::default());
    loop {
        found.retain(|it| it.kind == NodeKind::File && it.vertex.repo() == Some(repo) && !it.is_test());
        found.retain(|it| paths.insert(it.vertex, it.file.clone().unwrap_or_default()).is_none());
        if found.is_empty() {
            break;
        }
        let imports = reader.edges_to(EdgeKind::Imports, found.iter().map(|it| it.vertex).collect()).await?;
        imports.iter().for_each(|edge| importers.entry(edge.target).or_default().push(edge.source));
        found = reader.nodes(imports.iter().map(|edge| edge.source).collect()).await?;
    }

    let mut set_up = SetUp::default();
    for (&file, operations) in paths.iter().filter_map(|(file, path)| Some((file, declared.get(path)?))) {
        let above = closure([file], |file| importers.get(file).cloned().unwrap_or_default());
        for path in above.iter().filter_map(|file| paths.get(file)) {
            set_up.entry(path.clone()).or_default().extend(operations);
        }
    }
    Ok(set_up)
}
