//! Between the model's types and their columns.

use blastline_model::graph::{EdgeFlags, GapCause, NodeFlags};
use blastline_model::stored::{Mention, Reach, Repository, StoredEdge, StoredGap, StoredNode, Tie, Vertex};
use blastline_model::unseen::{Sign, UnseenCaller};
use blastline_model::{EdgeKind, NodeKind, Provenance};
use chrono::DateTime;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::sql::{FromRow, Row, Value};
use crate::{Error, Result};

/// Of `nodes n`.
pub(super) const NODE: &str = "n.vertex, n.id, n.kind, n.name, n.file, n.line, n.first_line, n.signature_line, \
    n.last_line, n.owner, n.unit, n.flags, n.language";
pub(super) const NODE_COLUMNS: usize = 13;

/// Of `edges e`.
pub(super) const EDGE: &str =
    "e.cause, e.effect, e.kind, e.provenance, e.gate, e.yields, e.flags, e.evidence";

/// Of `mentions m`.
pub(super) const MENTION: &str = "m.name, m.calls, m.other_uses, m.line";

/// Of `gaps g`.
pub(super) const GAP: &str = "g.line, g.reason, g.cause";

/// Of `unseen_callers u`.
pub(super) const UNSEEN_CALLER: &str = "u.sign, u.name, u.file, u.first_line, u.last_line";

/// An end of `edges e` that is a node, and so tells its repository.
pub(super) const EDGE_VERTEX: &str = "CASE WHEN e.cause < 0 THEN e.effect ELSE e.cause END";

pub(super) const VERSIONED_BY_VERTEX: [&str; 4] = ["nodes", "mentions", "gaps", "unseen_callers"];

/// Of `repos r` and `generations g`.
pub(super) const REPOSITORY: &str =
    "r.number, r.name, r.root, g.generation, g.commit_id, g.indexed_at, g.dirty";
pub(super) const REPOSITORY_COLUMNS: usize = 7;
pub(super) const PUBLISHED: &str =
    "repos r JOIN generations g ON g.repo = r.number AND g.generation = r.generation";

fn known<T>(decoded: Option<T>, what: &str) -> Result<T> {
    decoded.ok_or_else(|| Error::Damaged(format!("an unknown {what}")))
}

impl FromRow for StoredNode {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            vertex: Vertex(row.get(0)?),
            id: row.get::<String>(1)?.into(),
            kind: known(NodeKind::from_code(row.get(2)?), "node kind")?,
            name: row.get::<String>(3)?.into(),
            file: row.get::<Option<String>>(4)?.map(Into::into),
            language: row.get::<Option<String>>(12)?.unwrap_or_default().into(),
            line: row.get(5)?,
            first_line: row.get(6)?,
            signature_line: row.get(7)?,
            last_line: row.get(8)?,
            owner: row.get::<Option<i64>>(9)?.map(Vertex),
            unit: row.get::<Option<String>>(10)?.map(Into::into),
            flags: NodeFlags::from_bits_truncate(row.get(11)?),
        })
    }
}

impl FromRow for StoredEdge {
    fn from_row(row: &Row) -> Result<Self> {
        let codes = ([row.get(2)?, row.get(3)?, row.get(4)?, row.get(5)?], row.get(6)?);
        edge(Vertex(row.get(0)?), Vertex(row.get(1)?), codes, &row.get::<Vec<u8>>(7)?)
    }
}

/// From the columns of [`EDGE`].
pub(super) fn edge(
    cause: Vertex,
    effect: Vertex,
    codes: ([u8; 4], u16),
    evidence: &[u8],
) -> Result<StoredEdge> {
    let ([kind, provenance, gate, yields], flags) = codes;
    let tie = known(Tie::from_code(kind), "edge kind")?;
    let (source, target) = if tie.flows_to_target() { (cause, effect) } else { (effect, cause) };
    Ok(StoredEdge {
        source,
        target,
        tie,
        provenance: known(Provenance::from_code(provenance), "provenance")?,
        gate: known(Reach::from_code(gate), "gate")?,
        yields: known(Reach::from_code(yields), "reach")?,
        flags: EdgeFlags::from_bits_truncate(flags),
        evidence: postcard::from_bytes(evidence)?,
    })
}

impl FromRow for Repository {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            number: row.get(0)?,
            name: row.get(1)?,
            root: row.get(2)?,
            generation: row.get(3)?,
            commit: row.get(4)?,
            dirty: row.get::<Option<i64>>(6)?.map(|dirty| dirty != 0),
            indexed_at: known(DateTime::from_timestamp(row.get(5)?, 0), "time")?,
        })
    }
}

/// From the columns of [`MENTION`], which start at `first`.
pub(super) fn mention(row: &Row, first: usize) -> Result<Mention> {
    Ok(Mention {
        name: row.get::<String>(first)?.into(),
        calls: row.get(first + 1)?,
        other_uses: row.get(first + 2)?,
        line: row.get(first + 3)?,
    })
}

/// From the columns of [`GAP`], which start at `first`.
pub(super) fn gap(row: &Row, first: usize) -> Result<StoredGap> {
    let cause = known(GapCause::from_code(row.get(first + 2)?), "cause of a gap")?;
    Ok(StoredGap { line: row.get(first)?, reason: row.get(first + 1)?, cause })
}

/// From the columns of [`UNSEEN_CALLER`], which start at `first`.
pub(super) fn unseen_caller(row: &Row, first: usize) -> Result<UnseenCaller> {
    Ok(UnseenCaller {
        sign: known(Sign::from_code(row.get(first)?), "sign")?,
        name: row.get::<String>(first + 1)?.into(),
        file: row.get::<Option<String>>(first + 2)?.map(Into::into),
        first_line: row.get(first + 3)?,
        last_line: row.get(first + 4)?,
    })
}

pub(super) fn vertices(vertices: impl IntoIterator<Item = Vertex>) -> Value {
    let mut numbers: Vec<_> = vertices.into_iter().map(|vertex| vertex.0).collect();
    numbers.sort_unstable();
    numbers.dedup();
    Value::Integers(numbers)
}

/// The first and last vertex that a repository can have.
pub(super) fn range(repo: u32) -> (i64, i64) {
    (Vertex::node(repo, 0).0, Vertex::node(repo, u32::MAX).0)
}

/// One bit for each code, to test with `($mask >> code) & 1`.
pub(super) fn mask(codes: impl IntoIterator<Item = u8>) -> i64 {
    codes.into_iter().fold(0, |mask, code| mask | 1 << code)
}

/// The [`mask`] of the ties whose source is their cause.
pub(super) fn forward_ties() -> i64 {
    let ties = EdgeKind::ALL.iter().copied().map(Tie::Edge).chain([Tie::Serves, Tie::Needs]);
    mask(ties.filter(|tie| tie.flows_to_target()).map(Tie::code))
}

/// JSON, so that a later release can add fields and still read it.
pub(super) fn pack(value: &impl Serialize) -> Result<Vec<u8>> {
    Ok(zstd::encode_all(serde_json::to_vec(value)?.as_slice(), 1)?)
}

pub(super) fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let json = zstd::decode_all(bytes).map_err(|cause| Error::Damaged(cause.to_string()))?;
    Ok(serde_json::from_slice(&json)?)
}
