//! The rows of daily counts.

use std::collections::BTreeSet;

use blastline_model::observed::changes::{Counts, Relation, Tallies, Tally, TallyKey};
use blastline_model::observed::{PartyId, TraceId};

use crate::sql::{FromRow, Row, Session, Value};
use crate::{Error, Result, values};

const KEY: &str = "day, source, target, relation, via, environment";
pub(super) const DAY_COLUMNS: &str = "day, source, target, relation, via, environment, calls, unanswered, errors, \
    estimated, synthetic, calling_requests, first_seen, last_seen, latency, trace_ids, quarters, failed_trace_ids";
/// Added to the stored relation of what access logs show.
pub(crate) const LOGGED: u8 = 16;

/// A row's key, from the five columns after its first, which rows by interval have too.
pub(super) fn key_of(day: i64, row: &Row) -> Result<TallyKey> {
    let relation: u8 = row.get(3)?;
    Ok(TallyKey {
        day,
        source: PartyId(row.get(1)?),
        target: PartyId(row.get(2)?),
        relation: Relation::from_code(relation % LOGGED)
            .ok_or_else(|| Error::Damaged(format!("{relation} is no relation")))?,
        logged: relation >= LOGGED,
        via: Some(PartyId(row.get(4)?)).filter(|via| via.0 != 0),
        environment: row.get(5)?,
        slice: None,
    })
}

pub(super) fn relation_code(key: &TallyKey) -> u8 {
    key.relation.code() + if key.logged { LOGGED } else { 0 }
}

pub(super) struct DayRow(pub TallyKey, pub Tally);

impl FromRow for DayRow {
    fn from_row(row: &Row) -> Result<Self> {
        let key = key_of(row.get(0)?, row)?;
        // A reader that has no use for these leaves them out.
        let quarters = row.get::<Option<Vec<u8>>>(16)?.map(|bytes| postcard::from_bytes(&bytes));
        let counts = Counts {
            calls: row.get(6)?,
            unanswered: row.get(7)?,
            errors: row.get(8)?,
            estimated: row.get(9)?,
            synthetic: row.get(10)?,
            calling_requests: row.get(11)?,
            latency: postcard::from_bytes(&row.get::<Vec<u8>>(14)?)?,
            quarters: quarters.transpose()?.unwrap_or_default(),
        };
        let ids = |bytes: Vec<u8>| bytes.as_chunks().0.iter().copied().map(TraceId).collect();
        let (trace_ids, failed_ids) = (ids(row.get(15)?), ids(row.get(17)?));
        let (first_seen, last_seen) = (row.get(12)?, row.get(13)?);
        Ok(Self(
            key,
            Tally { counts, first_seen, last_seen, trace_ids, failed_ids, withdrawn_ids: Vec::new() },
        ))
    }
}

pub(super) async fn read(session: &mut Session, keys: Vec<&TallyKey>) -> Result<Tallies> {
    let distinct =
        |part: fn(&TallyKey) -> i64| Vec::from_iter(keys.iter().copied().map(part).collect::<BTreeSet<_>>());
    let sql = format!("SELECT {DAY_COLUMNS} FROM observed_days WHERE day IN LIST($1) AND source IN LIST($2)");
    let stored = session.all(&sql, values![distinct(|key| key.day), distinct(|key| key.source.0)]).await?;
    Ok(stored.into_iter().map(|DayRow(key, tally)| (key, tally)).collect())
}

pub(super) async fn write(session: &mut Session, tallies: Tallies) -> Result<()> {
    let mut rows = Vec::new();
    for (key, tally) in tallies {
        let relation = relation_code(&key);
        let via = key.via.map_or(0, |via| via.0);
        let key = values![key.day, key.source.0, key.target.0, relation, via, key.environment];
        if tally.counts.seen() > 0 {
            rows.push(day_row(key, tally)?);
        } else {
            let sql = format!("DELETE FROM observed_days WHERE ({KEY}) = ($1, $2, $3, $4, $5, $6)");
            session.execute(&sql, key).await?;
        }
    }
    session.replace("observed_days", DAY_COLUMNS, KEY, rows).await
}

fn day_row(
    key: [Value; 6],
    Tally { counts, first_seen, last_seen, trace_ids, failed_ids, .. }: Tally,
) -> Result<[Value; 18]> {
    let [day, source, target, relation, via, environment] = key;
    Ok(values![
        day,
        source,
        target,
        relation,
        via,
        environment,
        counts.calls,
        counts.unanswered,
        counts.errors,
        counts.estimated,
        counts.synthetic,
        counts.calling_requests,
        first_seen,
        last_seen,
        postcard::to_stdvec(&counts.latency)?,
        trace_ids.iter().flat_map(|id| id.0).collect::<Vec<u8>>(),
        postcard::to_stdvec(&counts.quarters)?,
        failed_ids.iter().flat_map(|id| id.0).collect::<Vec<u8>>(),
    ])
}
