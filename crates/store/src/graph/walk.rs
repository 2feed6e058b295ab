//! The recursive query that finds everything a change can reach, over stored edges and links together.
//!
//! Invariant: it returns every edge that a path within the limits could use. It carries no paths and
//! no confidences, which do not finish on a hub; the caller works those out from the edges.

use std::collections::BTreeMap;

use blastline_model::report::Direction;
use blastline_model::stored::{Reach, StoredEdge, Tie, Vertex};
use blastline_model::{EdgeKind, Provenance};

use super::GraphReader;
use super::rows::{EDGE, mask, vertices};
use crate::sql::{Dialect, FromRow};
use crate::{Result, values};

pub struct Walk {
    pub direction: Direction,
    pub seeds: Vec<Vertex>,
    /// Derived steps, each from one vertex to the next. They add no depth here, so none is missed.
    pub links: Vec<(Vertex, Vertex)>,
    pub kinds: Vec<EdgeKind>,
    pub provenances: Vec<Provenance>,
    pub max_depth: Option<u32>,
    /// The most states that the walk may visit.
    pub cap: u32,
}

#[derive(Debug, Default)]
pub struct Walked {
    /// The stored edges that leave a visited vertex.
    pub edges: Vec<StoredEdge>,
    pub visited: Vec<Vertex>,
    /// Whether the cap ended the walk, so that some edges lead to vertices that were not visited.
    pub cut: bool,
}

impl GraphReader {
    pub async fn walk(&mut self, walk: &Walk) -> Result<Walked> {
        let mut links = BTreeMap::<_, Vec<_>>::new();
        walk.links.iter().for_each(|(from, to)| links.entry(from.0).or_default().push(to.0));
        let ties = walk.kinds.iter().copied().map(Tie::Edge).chain([Tie::Serves, Tie::Needs]);
        let parameters = values![
            vertices(walk.seeds.iter().copied()),
            serde_json::to_string(&links)?,
            mask(ties.map(Tie::code)),
            mask(walk.provenances.iter().map(|provenance| provenance.code())),
            walk.max_depth.unwrap_or(0),
            i64::from(walk.cap) + 1,
        ];
        let sql = query(self.0.dialect(), walk.direction, walk.max_depth.is_some());
        let (mut walked, mut states) = (Walked::default(), 0);
        let visit = self.0.each(&sql, parameters, |row| {
            match row.get::<Option<i64>>(2)? {
                Some(_) => walked.edges.push(StoredEdge::from_row(row)?),
                None => {
                    walked.visited.push(Vertex(row.get(0)?));
                    states += row.get::<u32>(1)?;
                }
            }
            Ok(())
        });
        visit.await?;
        walked.cut = states > walk.cap;
        Ok(walked)
    }
}

/// A state is a vertex and its [`Reach`], and its depth only when that is limited. The rows are the
/// edges, then each visited vertex with its number of states.
fn query(dialect: Dialect, direction: Direction, limited: bool) -> String {
    let [slot, whole, seed, never] =
        [Reach::Slot, Reach::Whole, Reach::Seed, Reach::Never].map(|it| it as u8);
    // Backwards, a virtual call needs the method with its overrides, and any other only the one body.
    // An edge that can only be a walk's last step can then only be its first.
    let (from, to, gate, yields) = match direction {
        Direction::Dependents => ("cause", "effect", "e.gate".to_owned(), "e.yields".to_owned()),
        Direction::Dependencies => (
            "effect",
            "cause",
            format!(
                "CASE WHEN e.gate > {whole} THEN {never} WHEN e.yields <= {slot} THEN {seed} ELSE {whole} END"
            ),
            format!("CASE WHEN e.gate = {slot} THEN {seed} ELSE {whole} END"),
        ),
    };
    let open = format!(
        "e.{from} = w.vertex AND e.died IS NULL AND {gate} <= w.reach \
         AND ($3 >> CAST(e.kind AS INTEGER)) & 1 = 1 AND ($4 >> CAST(e.provenance AS INTEGER)) & 1 = 1"
    );
    let cost = if limited {
        format!("CASE WHEN e.kind >= {} OR e.yields = {slot} THEN 0 ELSE 1 END", Tie::Serves.code())
    } else {
        "0".to_owned()
    };
    let edge_step = format!("e.{to}, {yields}, w.depth + {cost}");
    let within = format!("w.depth + {cost} <= $5");

    // The joins are spelled out because neither planner knows how few rows each step starts from.
    let (links, step, leaving) = match dialect {
        Dialect::Sqlite => (
            "links(start, finish) AS MATERIALIZED \
             (SELECT CAST(o.key AS INTEGER), v.value FROM json_each($2) o, json_each(o.value) v)",
            format!(
                "SELECT {edge_step} FROM walk w CROSS JOIN edges e WHERE {open} AND {within} \
                 UNION SELECT l.finish, {whole}, w.depth FROM walk w CROSS JOIN links l \
                 WHERE w.reach >= {whole} AND w.vertex IN (SELECT start FROM links) AND l.start = w.vertex"
            ),
            format!("CROSS JOIN edges e WHERE {open}"),
        ),
        Dialect::Postgres => (
            "links(document) AS MATERIALIZED (SELECT CAST($2 AS jsonb))",
            format!(
                "SELECT s.* FROM walk w CROSS JOIN LATERAL (\
                 (SELECT {edge_step} FROM edges e WHERE {open} AND {within} OFFSET 0) \
                 UNION ALL SELECT CAST(finish AS BIGINT), {whole}, w.depth \
                 FROM jsonb_array_elements_text((SELECT document FROM links) -> CAST(w.vertex AS TEXT)) finish \
                 WHERE w.reach >= {whole}) s"
            ),
            format!("CROSS JOIN LATERAL (SELECT * FROM edges e WHERE {open} OFFSET 0) e"),
        ),
    };
    format!(
        "WITH RECURSIVE {links}, \
         walk(vertex, reach, depth) AS NOT MATERIALIZED (\
         SELECT value, CAST({seed} AS BIGINT), CAST(0 AS BIGINT) FROM LIST($1) seeds UNION {step}), \
         visited AS MATERIALIZED (\
         SELECT vertex, max(reach) AS reach, count(*) AS states FROM (SELECT * FROM walk LIMIT $6) capped GROUP BY vertex) \
         SELECT {EDGE} FROM visited w {leaving} \
         UNION ALL SELECT vertex, states, NULL, NULL, NULL, NULL, NULL, NULL FROM visited"
    )
}
