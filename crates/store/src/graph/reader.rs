//! Look-ups in the published graph.

use blastline_model::report::IndexReport;
use blastline_model::stored::{Mention, Repository, StoredEdge, StoredGap, StoredNode, Surface, Tie, Vertex};
use blastline_model::{EdgeKind, NodeKind};

use super::rows::{EDGE, NODE, NODE_COLUMNS, PUBLISHED, REPOSITORY, range, unpack, vertices};
use crate::sql::{FromRow, Session, Value};
use crate::{Result, Store, values};

/// One snapshot of every repository. It holds a connection until dropped.
pub struct GraphReader(pub(super) Session);

impl Store {
    pub async fn read_graph(&self) -> Result<GraphReader> {
        Ok(GraphReader(self.graph.read().await?))
    }
}

impl GraphReader {
    /// Sorted by name.
    pub async fn repositories(&mut self) -> Result<Vec<Repository>> {
        let mut all: Vec<Repository> =
            self.0.all(&format!("SELECT {REPOSITORY} FROM {PUBLISHED}"), []).await?;
        all.sort_by(|left, right| left.name.cmp(&right.name));
        Ok(all)
    }

    pub async fn surface(&mut self, repository: &Repository) -> Result<Surface> {
        unpack(&self.packed("surface", repository).await?)
    }

    /// What the run that published the generation reported.
    pub async fn summary(&mut self, repository: &Repository) -> Result<IndexReport> {
        unpack(&self.packed("summary", repository).await?)
    }

    async fn packed(&mut self, column: &str, repository: &Repository) -> Result<Vec<u8>> {
        let sql = format!("SELECT {column} FROM generations WHERE repo = $1 AND generation = $2");
        let (bytes,) = self.0.one(&sql, values![repository.number, repository.generation]).await?;
        Ok(bytes)
    }

    pub async fn nodes(&mut self, wanted: Vec<Vertex>) -> Result<Vec<StoredNode>> {
        self.nodes_where("n.vertex IN LIST($1)", [vertices(wanted)]).await
    }

    pub async fn nodes_named(&mut self, names: Vec<String>) -> Result<Vec<StoredNode>> {
        self.nodes_where("n.name IN LIST($1)", values![names]).await
    }

    /// In every repository that has the file.
    pub async fn nodes_in_files(&mut self, paths: Vec<String>) -> Result<Vec<StoredNode>> {
        self.nodes_where("n.file IN LIST($1)", values![paths]).await
    }

    /// In every repository that has the folder, which is empty for the root.
    pub async fn nodes_in_folder(&mut self, folder: &str) -> Result<Vec<StoredNode>> {
        if folder.is_empty() {
            return self.nodes_where("n.file IS NOT NULL", []).await;
        }
        // `0` is the character after `/`.
        self.nodes_where("n.file > $1 AND n.file < $2", values![format!("{folder}/"), format!("{folder}0")])
            .await
    }

    pub async fn all_nodes(&mut self) -> Result<Vec<StoredNode>> {
        self.nodes_where("TRUE", []).await
    }

    async fn nodes_where(
        &mut self,
        condition: &str,
        parameters: impl Into<Vec<Value>>,
    ) -> Result<Vec<StoredNode>> {
        let sql = format!("SELECT {NODE} FROM nodes n WHERE n.died IS NULL AND {condition}");
        let mut nodes: Vec<StoredNode> = self.0.all(&sql, parameters).await?;
        nodes.sort_unstable_by(|left, right| left.id.cmp(&right.id));
        Ok(nodes)
    }

    /// Every name that a target could have meant, for suggestions.
    pub async fn names(&mut self) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT name FROM nodes WHERE died IS NULL AND kind <> $1";
        let names: Vec<(String,)> = self.0.all(sql, values![NodeKind::StandIn.code()]).await?;
        Ok(names.into_iter().map(|(name,)| name).collect())
    }

    pub async fn all_edges(&mut self) -> Result<Vec<StoredEdge>> {
        self.0.all(&format!("SELECT {EDGE} FROM edges e WHERE e.died IS NULL"), []).await
    }

    /// The edges of one kind that end at any of `targets`.
    pub async fn edges_to(&mut self, kind: EdgeKind, targets: Vec<Vertex>) -> Result<Vec<StoredEdge>> {
        let target = if Tie::Edge(kind).flows_to_target() { "effect" } else { "cause" };
        let sql = format!(
            "SELECT {EDGE} FROM edges e WHERE e.{target} IN LIST($1) AND e.kind = $2 AND e.died IS NULL"
        );
        self.0.all(&sql, [vertices(targets), kind.code().into()]).await
    }

    /// The uses of these names that made no edge, each with its file.
    pub async fn mentions(&mut self, names: Vec<String>) -> Result<Vec<(StoredNode, Mention)>> {
        let sql = format!(
            "SELECT {NODE}, m.name, m.calls, m.other_uses, m.line FROM mentions m CROSS JOIN nodes n \
             WHERE m.name IN LIST($1) AND m.died IS NULL AND n.vertex = m.vertex AND n.died IS NULL"
        );
        let mut found = Vec::new();
        let visit = self.0.each(&sql, values![names], |row| {
            let mention = Mention {
                name: row.get::<String>(NODE_COLUMNS)?.into(),
                calls: row.get(NODE_COLUMNS + 1)?,
                other_uses: row.get(NODE_COLUMNS + 2)?,
                line: row.get(NODE_COLUMNS + 3)?,
            };
            found.push((StoredNode::from_row(row)?, mention));
            Ok(())
        });
        visit.await?;
        Ok(found)
    }

    /// The gaps of a repository, each with its file.
    pub async fn gaps(&mut self, repo: u32) -> Result<Vec<(StoredNode, StoredGap)>> {
        let sql = format!(
            "SELECT {NODE}, g.line, g.reason, g.is_unread FROM gaps g CROSS JOIN nodes n \
             WHERE g.vertex BETWEEN $1 AND $2 AND g.died IS NULL AND n.vertex = g.vertex AND n.died IS NULL"
        );
        let (first, last) = range(repo);
        let mut found = Vec::new();
        let visit = self.0.each(&sql, values![first, last], |row| {
            let gap = StoredGap {
                line: row.get(NODE_COLUMNS)?,
                reason: row.get(NODE_COLUMNS + 1)?,
                is_unread: row.get(NODE_COLUMNS + 2)?,
            };
            found.push((StoredNode::from_row(row)?, gap));
            Ok(())
        });
        visit.await?;
        Ok(found)
    }
}
