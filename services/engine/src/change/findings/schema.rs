//! Reads who still uses the tables and columns that a change takes away.

use std::collections::BTreeSet;

use blastline_change::Finding;
use blastline_change::findings::Use;
use blastline_change::findings::schema::{self, Declared, Loss, Rebuild};
use blastline_model::stored::{StoredNode, Tie, Vertex};
use blastline_model::{EdgeKind, Key, NodeKind};
use blastline_store::graph::GraphReader;
use rustc_hash::FxHashSet;

use super::direct_uses;
use crate::Result;
use crate::change::ChangeViews;

/// The edges by which code needs a table or a column.
const NEEDING: [EdgeKind; 2] = [EdgeKind::References, EdgeKind::DependsOn];

impl ChangeViews {
    pub(super) async fn broken_schema(&mut self) -> Result<Vec<Finding>> {
        if !self.base.nodes.values().chain(self.head.nodes.values()).any(schema::is_schema) {
            return Ok(Vec::new());
        }
        let paths = self.files.iter().flat_map(|it| it.previous_path.iter().chain([&it.path]));
        let (paths, repo): (Vec<_>, _) = (paths.cloned().collect(), self.number);
        let before = declared_in(self.base().reader, repo, paths.clone()).await?;
        let after = declared_in(self.head().reader, repo, paths).await?;
        let (mut losses, rebuilds) = schema::losses(&before, &after);
        for rebuild in rebuilds {
            losses.extend(lost_columns(self.base().reader, repo, rebuild).await?);
        }
        let (mut found, mut told) = (Vec::new(), BTreeSet::new());
        for loss in losses {
            let is_kept =
                loss.by.is_none() && !servers(self.head().reader, repo, &loss.what.key).await?.is_empty();
            if is_kept || !told.insert(loss.what.key.clone()) {
                continue;
            }
            let uses = self.uses_left(&loss).await?;
            if !uses.is_empty() {
                found.push(schema::finding(&self.head.system, &self.base.system, &loss, &uses));
            }
        }
        Ok(found)
    }

    async fn uses_left(&mut self, loss: &Loss) -> Result<Vec<Use>> {
        let apart = units_apart(self.head().reader, loss).await?;
        let mut uses = users(self.head().reader, &loss.what.key, &apart).await?;
        // A library may spell one field's column in two ways.
        if let Some(new) = &loss.renamed_to {
            let moved = users(self.head().reader, &new.key, &apart).await?;
            uses.retain(|it| {
                it.user.kind.is_callable() || moved.iter().all(|other| other.user.vertex != it.user.vertex)
            });
        }
        // A field or an entity that went with it may have left its own users behind.
        let mappers = users(self.base().reader, &loss.what.key, &apart).await?;
        for (&at, stale) in &self.stale {
            let edit = &self.edits[at];
            if edit.before != edit.after
                && mappers
                    .iter()
                    .any(|it| !it.user.kind.is_callable() && edit.before.as_ref() == Some(&it.user.id))
            {
                uses.extend(stale.iter().cloned());
            }
        }
        let files: BTreeSet<_> =
            uses.iter().filter_map(|it| Some(it.user.file.as_ref()?.to_string())).collect();
        let around = self.head().reader.nodes_in_files(files.into_iter().collect()).await?;
        let around: Vec<_> = around.into_iter().filter(schema::is_schema).collect();
        uses.retain(|it| schema::is_current(&it.user, &around));
        Ok(uses)
    }
}

/// A repository, and the folder of one of its units.
type Unit = (Option<u32>, Option<smol_str::SmolStr>);

fn unit(node: &StoredNode) -> Unit {
    (node.vertex.repo(), node.unit.clone())
}

async fn declared_in(reader: &mut GraphReader, repo: u32, paths: Vec<String>) -> Result<Vec<Declared>> {
    let mut nodes = reader.nodes_in_files(paths).await?;
    nodes.retain(|it| it.vertex.repo() == Some(repo) && schema::is_schema(it));
    with_keys(reader, nodes).await
}

async fn with_keys(reader: &mut GraphReader, nodes: Vec<StoredNode>) -> Result<Vec<Declared>> {
    let edges = reader.edges_at(nodes.iter().map(|it| it.vertex).collect()).await?;
    let served = edges.iter().filter(|it| it.tie == Tie::Serves).map(|it| (it.source, it.target));
    Ok(schema::declared(&nodes, &served.collect()))
}

/// The repository's nodes that serve a key.
async fn servers(reader: &mut GraphReader, repo: u32, key: &Key) -> Result<Vec<Vertex>> {
    let edges = reader.edges_at(vec![Vertex::key(key)]).await?.into_iter();
    Ok(edges
        .filter(|it| it.tie == Tie::Serves && it.source.repo() == Some(repo))
        .map(|it| it.source)
        .collect())
}

/// The columns that the table ever had, and that it is rebuilt without.
async fn lost_columns(base: &mut GraphReader, repo: u32, rebuild: Rebuild) -> Result<Vec<Loss>> {
    let mut vertices = servers(base, repo, &rebuild.dropped.key).await?;
    let members = base.edges_to(EdgeKind::MemberOf, vertices.clone()).await?;
    vertices.extend(members.iter().map(|it| it.source));
    let nodes = base.nodes(vertices).await?;
    let mut lost = with_keys(base, nodes).await?;
    lost.retain(|it| it.node.kind == NodeKind::Column && !it.drops() && !rebuild.columns.contains(&it.key));
    Ok(lost
        .into_iter()
        .map(|what| Loss { what, by: Some(rebuild.dropped.node.clone()), renamed_to: None })
        .collect())
}

async fn stand_ins(reader: &mut GraphReader, key: &Key) -> Result<Vec<StoredNode>> {
    let mut nodes = reader.nodes_named(vec![key.to_string()]).await?;
    nodes.retain(|it| it.kind == NodeKind::StandIn && it.id.rsplit("::").next() == Some(key.family()));
    Ok(nodes)
}

/// The units whose code means another table of the same name.
async fn units_apart(head: &mut GraphReader, loss: &Loss) -> Result<FxHashSet<Unit>> {
    let (place, mut apart) = (loss.by.as_ref().unwrap_or(&loss.what.node), FxHashSet::default());
    for stand_in in stand_ins(head, &loss.what.table()).await? {
        let mut edges = head.edges_at(vec![stand_in.vertex]).await?;
        edges.retain(|it| it.source == stand_in.vertex && it.tie == Tie::Edge(EdgeKind::DependsOn));
        let meant = head.nodes(edges.iter().map(|it| it.target).collect()).await?;
        let is_here = |it: &StoredNode| it.vertex.repo() == place.vertex.repo() && it.file == place.file;
        if !meant.is_empty() && !meant.iter().any(is_here) {
            apart.insert(unit(&stand_in));
        }
    }
    Ok(apart)
}

async fn users(reader: &mut GraphReader, key: &Key, apart: &FxHashSet<Unit>) -> Result<Vec<Use>> {
    let mut stand_ins = stand_ins(reader, key).await?;
    stand_ins.retain(|it| !apart.contains(&unit(it)));
    direct_uses(reader, stand_ins.iter().map(|it| it.vertex).collect(), &NEEDING).await
}
