//! Reads from both views what the findings about settings rest on.

use blastline_change::findings::settings::{Sides, Surroundings};
use blastline_change::{ChangedFile, Edit, Finding, coverage};
use blastline_model::graph::NodeFlags;
use blastline_model::report::Change;
use blastline_model::stored::{StoredNode, Tie};
use blastline_model::{EdgeKind, NodeKind};
use blastline_store::graph::GraphReader;
use rustc_hash::FxHashSet;

use super::ChangeViews;
use super::views::Seen;
use crate::Result;

const KINDS: [EdgeKind; 3] = [EdgeKind::Configures, EdgeKind::DependsOn, EdgeKind::References];

/// The graph does not show what a key does that only a framework reads, so its file counts as data.
pub(super) fn uncover(mut files: Vec<ChangedFile>, edits: &[Edit], sides: [&Seen; 2]) -> Vec<ChangedFile> {
    let edits = edits.iter().filter(|edit| !edit.is_inert);
    let nodes = edits.flat_map(|edit| [sides[0].node(&edit.before), sides[1].node(&edit.after)]).flatten();
    let wide = nodes.filter(|node| node.flags.contains(NodeFlags::WIDE_SETTING));
    let paths: FxHashSet<_> = wide.filter_map(|node| node.file.as_deref()).collect();
    for file in files.iter_mut().filter(|it| paths.contains(it.path.as_str())) {
        file.uncovered.get_or_insert_with(|| coverage::DATA.to_owned());
    }
    files
}

impl ChangeViews {
    pub(super) async fn missing_settings(&mut self) -> Result<Vec<Finding>> {
        let edited = |kind, change| {
            let nodes = self
                .edits
                .iter()
                .filter(|it| it.change == change)
                .filter_map(|it| self.base.node(&it.before));
            Vec::from_iter(nodes.filter(|it| it.kind == kind).cloned())
        };
        let (mut keys, workloads) =
            (edited(NodeKind::ConfigKey, Change::Removed), edited(NodeKind::Workload, Change::Body));
        if keys.is_empty() && workloads.is_empty() {
            return Ok(Vec::new());
        }
        // An edited workload may no longer take some file's or ConfigMap's keys.
        let given = surroundings(self.base().reader, workloads.clone(), 1).await?;
        let taken = workloads.iter().flat_map(|it| given.beside(it, EdgeKind::Configures, true));
        keys.extend(taken.map(|(key, _)| key).filter(|it| it.kind == NodeKind::ConfigKey).cloned());
        keys.sort_by(|left, right| left.id.cmp(&right.id));
        keys.dedup();

        let base = surroundings(self.base().reader, keys.clone(), 1).await?;
        let readers = keys.iter().flat_map(|key| base.readers(key));
        let (ids, repo) = (readers.chain(&keys).map(|it| it.id.to_string()).collect(), self.number);
        let starts = self.head().reader.nodes_with_ids(repo, ids).await?;
        let head = surroundings(self.head().reader, starts, 2).await?;
        let ids = |change| self.edits.iter().filter(|it| it.change == change).map(Edit::id).collect();
        let sides = Sides {
            base: (&self.base.system, &base),
            head: (&self.head.system, &head),
            added: ids(Change::Added),
            removed: ids(Change::Removed),
        };
        Ok(keys.iter().filter_map(|key| sides.missing(key)).collect())
    }
}

/// Some nodes and what is beside them. Each further round goes on from the keys that it met.
async fn surroundings(
    reader: &mut GraphReader,
    mut starts: Vec<StoredNode>,
    rounds: usize,
) -> Result<Surroundings> {
    let (mut found, mut seen) = (Surroundings::default(), FxHashSet::default());
    for _ in 0..rounds {
        starts.retain(|node| seen.insert(node.vertex));
        if starts.is_empty() {
            break;
        }
        let mut edges = reader.edges_at(starts.iter().map(|it| it.vertex).collect()).await?;
        edges.retain(|edge| matches!(edge.tie, Tie::Edge(kind) if KINDS.contains(&kind)));
        let ends: FxHashSet<_> = edges.iter().flat_map(|edge| [edge.source, edge.target]).collect();
        let nodes = reader.nodes(Vec::from_iter(ends)).await?;
        let keys = nodes.iter().filter(|it| it.kind == NodeKind::ConfigKey).cloned().collect();
        found.add([std::mem::replace(&mut starts, keys), nodes].concat(), edges);
    }
    Ok(found)
}
