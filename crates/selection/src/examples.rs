//! The examples in documentation that runners run as tests. The graph does not hold their code.

use blastline_model::stored::StoredNode;
use blastline_model::testing::Setup;

use crate::Side;
use crate::atlas::path_of;
use crate::loading::Sight;

/// The files whose examples may run a change, each with whether the file itself changed.
pub(crate) fn in_sight<'a>(head: &'a Side, base: Option<&Side>) -> Vec<(&'a StoredNode, bool)> {
    let graph = &head.atlas.graph;
    let seeds = base.into_iter().chain([head]).flat_map(|side| &side.seeds).filter(|it| !it.node.is_test());
    let changed: Vec<_> =
        seeds.filter_map(|it| graph.file(it.node.vertex.repo()?, path_of(&it.node))).collect();
    let sight = Sight::new(graph, &head.atlas.loaders, &changed);
    let setups = graph.notes.iter().flat_map(|(&repo, notes)| notes.setups.iter().map(move |it| (repo, it)));
    let files =
        setups.filter(|(_, it)| it.1.has(Setup::EXAMPLES)).filter_map(|(repo, it)| graph.file(repo, it.0));
    files
        .filter(|it| sight.holds(it))
        .map(|file| (file, changed.iter().any(|it| it.vertex == file.vertex)))
        .collect()
}
