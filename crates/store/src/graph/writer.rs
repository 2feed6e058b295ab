//! Publishes a generation by writing only what differs from the last.

use blastline_model::report::IndexReport;
use blastline_model::stored::{Record, Surface, Vertex};
use chrono::{DateTime, Utc};
use rustc_hash::FxHashMap;

use super::rows::{VERSIONED_BY_VERTEX, forward_ties, pack, range, vertices};
use super::staged::Staged;
use super::{CachedFile, Digest, FileStamp, Origin, Retention, history};
use crate::sql::{Dialect, Session, Value, WRITER_WAIT};
use crate::{Result, Store, values};

/// Rows are converted this many at a time, which bounds the memory that a first index takes.
const CHUNK: usize = 8192;

/// The only writer of one repository, until it is committed or dropped.
pub struct GraphWriter {
    pub(super) session: Session,
    pub(super) repo: u32,
    pub(super) generation: i64,
    next_node: u32,
    /// The published digests of each node's row and of what it owns.
    digests: FxHashMap<Vertex, (i64, i64)>,
    staged: Staged,
}

pub struct Generation<'a> {
    pub records: &'a [Record],
    pub surface: &'a Surface,
    pub summary: &'a IndexReport,
    pub inputs: Digest,
    pub indexed_at: DateTime<Utc>,
}

impl Store {
    /// Waits up to [`WRITER_WAIT`] for any other writer of the repository, and creates it if it is new.
    pub async fn write_graph(&self, name: &str) -> Result<GraphWriter> {
        let mut session = self.graph.write().await?;
        if session.dialect() == Dialect::Postgres {
            session.execute(&format!("SET LOCAL lock_timeout = {}", WRITER_WAIT.as_millis()), []).await?;
        }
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
        Ok(GraphWriter {
            session,
            repo,
            generation,
            next_node,
            digests: FxHashMap::default(),
            staged: Staged::default(),
        })
    }
}

impl GraphWriter {
    /// The published generation; 0 for a new repository.
    pub fn generation(&self) -> i64 {
        self.generation
    }

    /// The vertex of each id: the one that it has, or a new one.
    pub async fn number(&mut self, ids: &[&str]) -> Result<Vec<Vertex>> {
        self.number_where(ids, "TRUE", None).await
    }

    /// The same for a generation that differs only in these files, and in nodes that have no file.
    /// Give the ids and then the records of all those; every other record stays as it is.
    pub async fn number_some(&mut self, ids: &[&str], files: Vec<String>) -> Result<Vec<Vertex>> {
        self.number_where(ids, "(file IS NULL OR file IN LIST($3))", Some(files.into())).await
    }

    async fn number_where(
        &mut self,
        ids: &[&str],
        condition: &str,
        given: Option<Value>,
    ) -> Result<Vec<Vertex>> {
        let sql = format!(
            "SELECT id, vertex, digest, owned_digest FROM nodes \
             WHERE vertex BETWEEN $1 AND $2 AND died IS NULL AND {condition}"
        );
        let (first, last) = range(self.repo);
        let parameters: Vec<_> = values![first, last].into_iter().chain(given).collect();
        let mut known = FxHashMap::<String, _>::default();
        let visit = self.session.each(&sql, parameters, |row| {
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
            let now = record.digests();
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
            .await
            .map(drop)
    }

    /// Checks what was written, publishes it with its origin, and collects old generations, all at once.
    pub async fn commit(mut self, origin: Origin, retention: Retention) -> Result<()> {
        self.staged.check(&mut self.session, self.generation).await?;
        let (root, stamp) = (origin.root.as_deref(), origin.stamp.map(Vec::from));
        let release = "UPDATE repos SET root = NULL WHERE root = $1 AND number <> $2";
        self.session.execute(release, values![root, self.repo]).await?;
        let point =
            "UPDATE repos SET generation = $2, next_node = $3, root = $4, stamp = $5 WHERE number = $1";
        self.session.execute(point, values![self.repo, self.generation, self.next_node, root, stamp]).await?;
        history::record(&mut self.session, self.repo, self.generation, &origin).await?;
        history::collect(&mut self.session, self.repo, retention).await?;
        self.session.commit().await
    }

    /// Deletes this repository, and ends the transaction.
    pub async fn remove(mut self) -> Result<()> {
        self.remove_repository(self.repo).await?;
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
        for (table, column) in [
            ("facts", "repo"),
            ("memos", "repo"),
            ("answers", "repo"),
            ("commits", "repo"),
            ("superseded", "repo"),
            ("history", "repo"),
            ("test_coverage", "repo"),
            ("generations", "repo"),
            ("repos", "number"),
        ] {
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
        self.staged.retired.extend(&nodes);
        let (nodes, owners, now) = (vertices(nodes), vertices(owners), Value::from(self.generation));
        for (table, list) in VERSIONED_BY_VERTEX.into_iter().zip([&nodes, &owners, &owners, &owners]) {
            let sql = format!("UPDATE {table} SET died = $1 WHERE vertex IN LIST($2) AND died IS NULL");
            self.session.execute(&sql, [now.clone(), list.clone()]).await?;
        }
        for (source, is_forward) in [("cause", 1), ("effect", 0)] {
            let sql = format!(
                "UPDATE edges SET died = $1 \
                 WHERE {source} IN LIST($2) AND died IS NULL AND ($3 >> CAST(kind AS INTEGER)) & 1 = {is_forward}"
            );
            self.session.execute(&sql, [now.clone(), owners.clone(), forward_ties().into()]).await?;
        }
        Ok(())
    }

    async fn insert_nodes(&mut self, nodes: &[(&Record, (i64, i64))]) -> Result<()> {
        let head = "INSERT INTO nodes (vertex, born, digest, owned_digest, id, kind, name, file, line, first_line, \
            signature_line, last_line, owner, unit, flags, language, doc, complexity)";
        self.staged.inserted.extend(nodes.iter().map(|(record, _)| record.node.vertex));
        for chunk in nodes.chunks(CHUNK) {
            let rows = chunk.iter().map(|&(Record { node, about, .. }, (digest, owned_digest))| {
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
                    Some(node.language.as_str()).filter(|language| !language.is_empty()),
                    Some(about.doc.as_str()).filter(|doc| !doc.is_empty()),
                    Some(about.complexity).filter(|&complexity| complexity > 0),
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
                self.staged.ends.extend([cause, effect]);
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
        let (mut mentions, mut gaps, mut callers, born) = (vec![], vec![], vec![], self.generation);
        for record in owners {
            let vertex = record.node.vertex.0;
            let rows = record.mentions.iter();
            mentions.extend(
                rows.map(|it| values![vertex, it.name.as_str(), born, it.calls, it.other_uses, it.line]),
            );
            gaps.extend(
                record.gaps.iter().map(|it| values![vertex, born, it.line, &it.reason, it.cause.code()]),
            );
            callers.extend(record.unseen_callers.iter().map(|it| {
                let (name, file) = (it.name.as_str(), it.file.as_deref());
                values![vertex, born, it.sign.code(), name, file, it.first_line, it.last_line]
            }));
        }
        let head = "INSERT INTO unseen_callers (vertex, born, sign, name, file, first_line, last_line)";
        self.session.insert(head, callers, "").await?;
        self.session
            .insert("INSERT INTO mentions (vertex, name, born, calls, other_uses, line)", mentions, "")
            .await?;
        self.session.insert("INSERT INTO gaps (vertex, born, line, reason, cause)", gaps, "").await
    }
}
