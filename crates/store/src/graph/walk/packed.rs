//! Packs many edges into one text, since the driver takes longer to hand over a row than the database
//! takes to find it.
//!
//! ```text
//! cause,effect,codes,evidence cause,effect,codes,evidence ...
//! ```
//!
//! `codes` has one byte each for the kind, provenance, gate and yield, and two for the flags. `evidence` is in hexadecimal.

use blastline_model::stored::{Reach, StoredEdge, Vertex};
use rustc_hash::FxHashMap;

use crate::graph::rows;
use crate::sql::Dialect;
use crate::{Error, Result};

/// Packs rows that have a `vertex` and a `reach`.
pub(super) const REACHES: &str = "string_agg(vertex || ',' || reach, ' ')";

/// A query for the edges that each row `w` of `states` crosses, by the condition `open`.
pub(super) fn edges_leaving(dialect: Dialect, states: &str, open: &str) -> String {
    let codes = "e.kind + e.provenance * 256 + e.gate * 65536 + e.yields * 16777216 + e.flags * 4294967296";
    let (evidence, join) = match dialect {
        Dialect::Sqlite => ("hex(e.evidence)", format!("edges e WHERE {open}")),
        Dialect::Postgres => {
            ("encode(e.evidence, 'hex')", format!("LATERAL (SELECT * FROM edges e WHERE {open} OFFSET 0) e"))
        }
    };
    format!(
        "SELECT string_agg(concat_ws(',', e.cause, e.effect, {codes}, {evidence}), ' ') FROM {states} w CROSS JOIN {join}"
    )
}

fn damaged() -> Error {
    Error::Damaged("an edge that cannot be read".to_owned())
}

pub(super) fn read_edges(text: Option<&str>, edges: &mut Vec<StoredEdge>) -> Result<()> {
    let mut evidence = Vec::new();
    for edge in text.unwrap_or_default().split_ascii_whitespace() {
        let mut fields = edge.split(',');
        let mut number = || fields.next().and_then(|field| field.parse::<i64>().ok()).ok_or_else(damaged);
        let (cause, effect, [kind, provenance, gate, yields, low, high, ..]) =
            (number()?, number()?, number()?.to_le_bytes());
        let digits = fields.next().unwrap_or_default().as_bytes().chunks_exact(2);
        let value = |digit: u8| (digit & 0xF) + 9 * (digit >> 6);
        evidence.clear();
        evidence.extend(digits.map(|pair| value(pair[0]) << 4 | value(pair[1])));
        edges.push(rows::edge(
            Vertex(cause),
            Vertex(effect),
            ([kind, provenance, gate, yields], u16::from_le_bytes([low, high])),
            &evidence,
        )?);
    }
    Ok(())
}

pub(super) fn read_reaches(text: Option<&str>) -> Result<FxHashMap<Vertex, Reach>> {
    let read = |state: &str| {
        let (vertex, reach) = state.split_once(',')?;
        Some((Vertex(vertex.parse().ok()?), Reach::from_code(reach.parse().ok()?)?))
    };
    text.unwrap_or_default().split_ascii_whitespace().map(|state| read(state).ok_or_else(damaged)).collect()
}
