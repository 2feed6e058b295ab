//! Changed settings and data: what they edit, and what the findings about them rest on.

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
    let edits = edits.iter().filter(|edit| !edit.is_inert && !edit.is_routine);
    let nodes = edits.flat_map(|edit| [sides[0].node(&edit.before), sides[1].node(&edit.after)]).flatten();
    let wide = nodes.filter(|node| node.flags.contains(NodeFlags::WIDE_SETTING));
    let paths: FxHashSet<_> = wide.filter_map(|node| node.file.as_deref()).collect();
    for file in files.iter_mut().filter(|it| paths.contains(it.path.as_str())) {
        file.uncovered.get_or_insert_with(|| coverage::DATA.to_owned());
    }
    files
}

impl ChangeViews {
    /// A data file has no definitions to differ. One that code imports is itself the edit.
    pub(super) async fn add_imported_data(&mut self) -> Result<()> {
        let data = self.files.iter().filter(|it| it.uncovered.as_deref() == Some(coverage::DATA));
        let known: FxHashSet<_> = self.base.nodes.values().filter_map(|it| it.file.as_deref()).collect();
        let ids = data
            .filter(|it| !known.contains(it.path.as_str()))
            .map(|it| format!("{}:{}", self.repo, it.path));
        let ids: Vec<_> = ids.collect();
        if ids.is_empty() {
            return Ok(());
        }
        let repo = self.number;
        let before = self.base().reader.nodes_with_ids(repo, ids.clone()).await?;
        let after = self.head().reader.nodes_with_ids(repo, ids).await?;
        let vertices = before.iter().map(|it| it.vertex).collect();
        let uses = self.base().reader.edges_to(EdgeKind::References, vertices).await?;
        let used: FxHashSet<_> = uses.iter().map(|edge| edge.target).collect();
        for old in before.into_iter().filter(|it| used.contains(&it.vertex)) {
            let new = after.iter().find(|it| it.id == old.id);
            let change = if new.is_some() { Change::Body } else { Change::Removed };
            self.edits.push(Edit::new(change, Some(&old.id), new.map(|it| &it.id)));
            self.head.nodes.extend(new.map(|it| (it.id.clone(), it.clone())));
            self.base.nodes.insert(old.id.clone(), old);
        }
        Ok(())
    }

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
        let ids =
            |change| FxHashSet::from_iter(self.edits.iter().filter(|it| it.change == change).map(Edit::id));
        let sides = Sides {
            base: (&self.base.system, &base),
            head: (&self.head.system, &head),
            added: ids(Change::Added),
            edited: &ids(Change::Body) | &ids(Change::Signature),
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
