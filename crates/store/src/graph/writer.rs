//! Publishes a generation by writing only what differs from the last.

use std::hash::{Hash, Hasher};

use blastline_model::EdgeKind;
use blastline_model::report::IndexReport;
use blastline_model::stored::{Record, Surface, Tie, Vertex};
use chrono::{DateTime, Utc};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::Xxh3Default;

use super::rows::{mask, pack, range, vertices};
use super::{CachedFile, Digest, FileStamp};
use crate::sql::{Session, Value};
use crate::{Result, Store, values};

/// The published generation and the one before it. Rows of older ones are swept.
const KEPT_GENERATIONS: i64 = 2;
/// Rows are converted this many at a time, which bounds the memory that a first index takes.
const CHUNK: usize = 8192;
const VERSIONED_BY_VERTEX: [&str; 3] = ["nodes", "mentions", "gaps"];

/// The only writer of one repository, until it is committed or dropped.
pub struct GraphWriter {
    session: Session,
    repo: u32,
    generation: i64,
    next_node: u32,
    /// The published digests of each node's row and of what it owns.
    digests: FxHashMap<Vertex, (i64, i64)>,
}

pub struct Generation<'a> {
    pub records: &'a [Record],
    pub surface: &'a Surface,
    pub summary: &'a IndexReport,
    pub inputs: Digest,
    pub indexed_at: DateTime<Utc>,
}

impl Store {
    /// Waits for any other writer of the repository, and creates it if it is new.
    pub async fn write_graph(&self, name: &str) -> Result<GraphWriter> {
        let mut session = self.graph.write().await?;
        session.lock(&format!("repo/{name}")).await?;
        let find = "SELECT number, generation, next_node FROM repos WHERE name = $1";
        let (repo, generation, next_node) = match session.optional(find, values![name]).await? {
            Some(found) => found,
            None => {
                session.lock("repos").await?;
                let create = "INSERT INTO repos (number, name, generation, next_node) \
                    SELECT coalesce(max(number) + 1, 0), $1, 0, 0 FROM repos RETURNING number, generation, next_node";
                session.one(create, values![name]).await?
            }
        };
        Ok(GraphWriter { session, repo, generation, next_node, digests: FxHashMap::default() })
    }
}

impl GraphWriter {
    /// The published generation; 0 for a new repository.
    pub fn generation(&self) -> i64 {
        self.generation
    }

    /// The vertex of each id: the one that it has, or a new one.
    pub async fn number(&mut self, ids: &[&str]) -> Result<Vec<Vertex>> {
        let sql = "SELECT id, vertex, digest, owned_digest FROM nodes WHERE vertex BETWEEN $1 AND $2 AND died IS NULL";
        let (first, last) = range(self.repo);
        let mut known = FxHashMap::<String, _>::default();
        let visit = self.session.each(sql, values![first, last], |row| {
            let vertex = Vertex(row.get(1)?);
            known.insert(row.get(0)?, vertex);
            self.digests.insert(vertex, (row.get(2)?, row.get(3)?));
            Ok(())
        });
        visit.await?;
        let mut fresh = || {
            self.next_node += 1;
            Vertex::node(self.repo, self.next_node - 1)
        };
        Ok(ids.iter().map(|&id| known.remove(id).unwrap_or_else(&mut fresh)).collect())
    }

    /// Makes these records, [numbered](Self::number) by this writer, the next generation.
    pub async fn publish(&mut self, generation: Generation<'_>) -> Result<()> {
        self.generation += 1;
        let (mut new_nodes, mut new_owners, mut old_nodes, mut old_owners) = (vec![], vec![], vec![], vec![]);
        for record in generation.records {
            let now = (digest(&record.node), digest(&(&record.edges, &record.mentions, &record.gaps)));
            let before = self.digests.remove(&record.node.vertex);
            if before != Some(now) {
                new_nodes.push((record, now));
                old_nodes.extend(before.map(|_| record.node.vertex));
            }
            if before.map(|(_, owned)| owned) != Some(now.1) {
                new_owners.push(record);
                old_owners.extend(before.map(|_| record.node.vertex));
            }
        }
        let removed: Vec<_> = self.digests.drain().map(|(vertex, _)| vertex).collect();
        self.retire([old_nodes, removed.clone()].concat(), [old_owners, removed].concat()).await?;
        self.insert_nodes(&new_nodes).await?;
        self.insert_edges(&new_owners).await?;
        self.insert_notes(&new_owners).await?;

        let sql = "INSERT INTO generations (repo, generation, indexed_at, inputs, summary, surface) \
            VALUES ($1, $2, $3, $4, $5, $6)";
        let (summary, surface) = (pack(generation.summary)?, pack(generation.surface)?);
        let (time, inputs) = (generation.indexed_at.timestamp(), &generation.inputs[..]);
        self.session
            .execute(sql, values![self.repo, self.generation, time, inputs, summary, surface])
            .await?;
        self.sweep(self.generation - KEPT_GENERATIONS + 1).await
    }

    /// Records where the published generation was read from, and ends the transaction.
    pub async fn commit(mut self, root: &str, commit: Option<&str>, stamp: Option<Digest>) -> Result<()> {
        let release = "UPDATE repos SET root = NULL WHERE root = $1 AND number <> $2";
        self.session.execute(release, values![root, self.repo]).await?;
        let point =
            "UPDATE repos SET generation = $2, next_node = $3, root = $4, stamp = $5 WHERE number = $1";
        let stamp = stamp.map(Vec::from);
        self.session.execute(point, values![self.repo, self.generation, self.next_node, root, stamp]).await?;
        let label = "UPDATE generations SET commit_id = $3 WHERE repo = $1 AND generation = $2";
        self.session.execute(label, values![self.repo, self.generation, commit]).await?;
        self.session.commit().await
    }

    /// Deletes another repository, with everything that it owns.
    pub async fn remove_repository(&mut self, repo: u32) -> Result<()> {
        let (first, last) = range(repo);
        let by_vertex = VERSIONED_BY_VERTEX.map(|table| (table, "vertex"));
        for (table, column) in by_vertex.into_iter().chain([("edges", "cause"), ("edges", "effect")]) {
            let sql = format!("DELETE FROM {table} WHERE {column} BETWEEN $1 AND $2");
            self.session.execute(&sql, values![first, last]).await?;
        }
        for (table, column) in
            [("facts", "repo"), ("answers", "repo"), ("generations", "repo"), ("repos", "number")]
        {
            self.session.execute(&format!("DELETE FROM {table} WHERE {column} = $1"), values![repo]).await?;
        }
        Ok(())
    }

    /// Caches these files' facts, and forgets every file that is not in `kept`.
    pub async fn cache_facts(
        &mut self,
        extractor: &str,
        files: Vec<(String, FileStamp, CachedFile)>,
        kept: Vec<String>,
    ) -> Result<()> {
        let repo = self.repo;
        self.session
            .execute("DELETE FROM facts WHERE repo = $1 AND path NOT IN LIST($2)", values![repo, kept])
            .await?;
        let rows = files.into_iter().map(|(path, stamp, CachedFile(facts))| {
            values![repo, path, stamp.size, stamp.modified, &stamp.digest[..], extractor, facts]
        });
        let head = "INSERT INTO facts (repo, path, size, modified, digest, extractor, facts)";
        let tail = "ON CONFLICT (repo, path) DO UPDATE SET size = excluded.size, modified = excluded.modified, \
            digest = excluded.digest, extractor = excluded.extractor, facts = excluded.facts";
        self.session.insert(head, rows.collect(), tail).await
    }

    /// Notes a new time for files whose content is as cached.
    pub async fn restamp(&mut self, files: Vec<(String, FileStamp)>) -> Result<()> {
        let rows = files
            .into_iter()
            .map(|(path, stamp)| values![self.repo, path, stamp.modified, &stamp.digest[..]]);
        let head = "UPDATE facts SET modified = v.column3 FROM (";
        let tail = ") AS v WHERE repo = v.column1 AND path = v.column2 AND digest = v.column4";
        self.session.insert(head, rows.collect(), tail).await
    }

    /// Stores the answers for a path and producer, or removes them.
    pub async fn set_answers(&mut self, path: &str, producer: &str, answers: Option<&[u8]>) -> Result<()> {
        let delete = "DELETE FROM answers WHERE repo = $1 AND path = $2 AND producer = $3";
        self.session.execute(delete, values![self.repo, path, producer]).await?;
        let rows = answers.map(|answers| values![self.repo, path, producer, answers]);
        self.session
            .insert("INSERT INTO answers (repo, path, producer, answers)", Vec::from_iter(rows), "")
            .await
    }

    async fn retire(&mut self, nodes: Vec<Vertex>, owners: Vec<Vertex>) -> Result<()> {
        let (nodes, owners, now) = (vertices(nodes), vertices(owners), Value::from(self.generation));
        for (table, list) in VERSIONED_BY_VERTEX.into_iter().zip([&nodes, &owners, &owners]) {
            let sql = format!("UPDATE {table} SET died = $1 WHERE vertex IN LIST($2) AND died IS NULL");
            self.session.execute(&sql, [now.clone(), list.clone()]).await?;
        }
        let ties = EdgeKind::ALL.iter().copied().map(Tie::Edge).chain([Tie::Serves, Tie::Needs]);
        let forward = mask(ties.filter(|tie| tie.flows_to_target()).map(Tie::code));
        for (source, is_forward) in [("cause", 1), ("effect", 0)] {
            let sql = format!(
                "UPDATE edges SET died = $1 \
                 WHERE {source} IN LIST($2) AND died IS NULL AND ($3 >> CAST(kind AS INTEGER)) & 1 = {is_forward}"
            );
            self.session.execute(&sql, [now.clone(), owners.clone(), forward.into()]).await?;
        }
        Ok(())
    }

    async fn insert_nodes(&mut self, nodes: &[(&Record, (i64, i64))]) -> Result<()> {
        let head = "INSERT INTO nodes (vertex, born, digest, owned_digest, id, kind, name, file, line, first_line, \
            signature_line, last_line, owner, unit, flags)";
        for chunk in nodes.chunks(CHUNK) {
            let rows = chunk.iter().map(|&(Record { node, .. }, (digest, owned_digest))| {
                values![
                    node.vertex.0,
                    self.generation,
                    digest,
                    owned_digest,
                    node.id.as_str(),
                    node.kind.code(),
                    node.name.as_str(),
                    node.file.as_deref(),
                    node.line,
                    node.first_line,
                    node.signature_line,
                    node.last_line,
                    node.owner.map(|owner| owner.0),
                    node.unit.as_deref(),
                    node.flags.bits(),
                ]
            });
            self.session.insert(head, rows.collect(), "").await?;
        }
        Ok(())
    }

    async fn insert_edges(&mut self, owners: &[&Record]) -> Result<()> {
        let head = "INSERT INTO edges (cause, effect, kind, provenance, born, gate, yields, flags, evidence)";
        let mut edges: Vec<_> = owners.iter().flat_map(|record| &record.edges).collect();
        // In the order of the key, rows load several times faster.
        edges.sort_unstable_by_key(|edge| (edge.cause_and_effect(), edge.tie));
        for chunk in edges.chunks(CHUNK) {
            let mut rows = Vec::with_capacity(chunk.len());
            for edge in chunk {
                let (cause, effect) = edge.cause_and_effect();
                rows.push(values![
                    cause.0,
                    effect.0,
                    edge.tie.code(),
                    edge.provenance.code(),
                    self.generation,
                    edge.gate as u8,
                    edge.yields as u8,
                    edge.flags.bits(),
                    postcard::to_stdvec(&edge.evidence)?,
                ]);
            }
            self.session.insert(head, rows, "").await?;
        }
        Ok(())
    }

    async fn insert_notes(&mut self, owners: &[&Record]) -> Result<()> {
        let (mut mentions, mut gaps, born) = (Vec::new(), Vec::new(), self.generation);
        for record in owners {
            let file = record.node.vertex.0;
            let rows = record.mentions.iter();
            mentions.extend(
                rows.map(|it| values![file, it.name.as_str(), born, it.calls, it.other_uses, it.line]),
            );
            gaps.extend(record.gaps.iter().map(|it| values![file, born, it.line, &it.reason, it.is_unread]));
        }
        self.session
            .insert("INSERT INTO mentions (vertex, name, born, calls, other_uses, line)", mentions, "")
            .await?;
        self.session.insert("INSERT INTO gaps (vertex, born, line, reason, is_unread)", gaps, "").await
    }

    /// Deletes what no generation from `oldest` on can see.
    async fn sweep(&mut self, oldest: i64) -> Result<()> {
        // Written so that the small index of dead rows is used, not the repository's whole range.
        let edge_repo = "CASE WHEN cause < 0 THEN effect ELSE cause END";
        for (table, vertex) in
            VERSIONED_BY_VERTEX.map(|table| (table, "vertex")).into_iter().chain([("edges", edge_repo)])
        {
            let sql = format!("DELETE FROM {table} WHERE died <= $1 AND ({vertex}) >> 32 = $2");
            self.session.execute(&sql, values![oldest, self.repo]).await?;
        }
        let sql = "DELETE FROM generations WHERE repo = $1 AND generation < $2";
        self.session.execute(sql, values![self.repo, oldest]).await.map(drop)
    }
}

/// A digest that differs from one build to another only makes the next run rewrite the rows.
fn digest(value: &impl Hash) -> i64 {
    let mut hasher = Xxh3Default::new();
    value.hash(&mut hasher);
    hasher.finish() as i64
}
