//! The rows of counts by five minutes, and the bound on them.
//!
//! Invariant: every interval from `kept_from` on holds all that the daily counts hold of it, and none
//! before it is kept. Room is made by giving up the oldest intervals whole, in the commit that needs it.

use std::collections::{BTreeMap, BTreeSet};

use blastline_model::observed::changes::{Counts, SECONDS_A_DAY, SeenParty, Slice, Tallies, Tally, TallyKey};
use blastline_model::observed::{INTERVALS_KEPT, Interval, PartyId, ReleaseId};
use chrono::{DateTime, Utc};

use super::days::{key_of, relation_code};
use super::tallies::{Grain, add_tallies};
use crate::sql::{FromRow, Row, Session};
use crate::{Result, values};

const KEY: &str = "five_minutes, source, target, relation, via, environment, release_id, stratum";
const COUNTS: &str =
    "calls, unanswered, errors, estimated, synthetic, calling_requests, first_seen, last_seen, latency";

/// What may be kept by interval.
#[derive(Debug, Clone, Copy)]
pub struct IntervalBound {
    pub oldest: Interval,
    pub max_rows: u64,
}

impl IntervalBound {
    /// A clock that was set ahead does not count, or it would refuse the real present's intervals.
    pub fn new(now: DateTime<Utc>, max_rows: u64) -> Self {
        Self { oldest: Interval::of(now.min(Utc::now()) - INTERVALS_KEPT), max_rows }
    }
}

pub(super) struct IntervalRow(pub TallyKey, pub Slice, pub Tally);

pub(super) fn columns() -> String {
    format!("{KEY}, {COUNTS}")
}

impl FromRow for IntervalRow {
    fn from_row(row: &Row) -> Result<Self> {
        let interval = Interval(row.get(0)?);
        let release = Some(ReleaseId(row.get(6)?)).filter(|release| release.0 != 0);
        let slice = Slice { interval, release, stratum: row.get(7)? };
        let day = interval.start().timestamp() / SECONDS_A_DAY;
        let counts = Counts {
            calls: row.get(8)?,
            unanswered: row.get(9)?,
            errors: row.get(10)?,
            estimated: row.get(11)?,
            synthetic: row.get(12)?,
            calling_requests: row.get(13)?,
            latency: postcard::from_bytes(&row.get::<Vec<u8>>(16)?)?,
            ..Counts::default()
        };
        let tally = Tally { counts, first_seen: row.get(14)?, last_seen: row.get(15)?, ..Tally::default() };
        Ok(Self(TallyKey { slice: Some(slice), ..key_of(day, row)? }, slice, tally))
    }
}

/// The first interval that is kept, and the number of rows.
pub(super) async fn extent(session: &mut Session) -> Result<(Interval, i64)> {
    let sql = "SELECT kept_from, kept_rows FROM observed_intervals_extent";
    let (kept_from, rows) = session.one(sql, values![]).await?;
    Ok((Interval(kept_from), rows))
}

/// Adds the changes, and then gives up what the bound has no room for.
pub(super) async fn add_within(
    session: &mut Session,
    bound: IntervalBound,
    mut tallies: Tallies,
    parties: &BTreeMap<PartyId, SeenParty>,
) -> Result<()> {
    let before = extent(session).await?;
    let (mut kept_from, mut rows) = before;
    if bound.oldest > kept_from {
        kept_from = bound.oldest;
        rows -= delete_before(session, kept_from).await?;
    }
    tallies.retain(|key, _| key.slice.is_some_and(|slice| slice.interval >= kept_from));
    if !tallies.is_empty() {
        rows += add_tallies(session, Grain::Interval, tallies, parties).await?;
    }
    while rows > bound.max_rows as i64 {
        let sql = "SELECT five_minutes FROM observed_intervals ORDER BY five_minutes LIMIT 1";
        let Some((oldest,)) = session.optional::<(i64,)>(sql, values![]).await? else { break };
        kept_from = Interval(oldest + 1);
        rows -= delete_before(session, kept_from).await?;
    }
    if (kept_from, rows) != before {
        let sql = "UPDATE observed_intervals_extent SET kept_from = $1, kept_rows = $2";
        session.execute(sql, values![kept_from.0, rows]).await?;
    }
    Ok(())
}

async fn delete_before(session: &mut Session, interval: Interval) -> Result<i64> {
    let sql = "DELETE FROM observed_intervals WHERE five_minutes < $1";
    Ok(session.execute(sql, values![interval.0]).await? as i64)
}

/// Deletes the rows from or to these parties.
pub(super) async fn delete_parties(session: &mut Session, ids: Vec<i64>) -> Result<()> {
    let sql = "DELETE FROM observed_intervals WHERE source IN LIST($1) OR target IN LIST($1)";
    let deleted = session.execute(sql, values![ids]).await?;
    note_deleted(session, deleted as i64).await
}

/// Deletes the rows that name these parties, and gives them. `days` are the parties' daily counts,
/// which say where to look, so that the whole table is not read.
pub(super) async fn take_parties(
    session: &mut Session,
    ids: Vec<i64>,
    days: &[(TallyKey, Tally)],
) -> Result<Vec<IntervalRow>> {
    let (kept_from, _) = extent(session).await?;
    let (mut intervals, mut sources) = (BTreeSet::new(), BTreeSet::new());
    for (key, tally) in days {
        let first = Interval::of_seconds(tally.first_seen).max(kept_from);
        intervals.extend(first.0..=Interval::of_seconds(tally.last_seen).0);
        sources.insert(key.source.0);
    }
    let sql = format!(
        "DELETE FROM observed_intervals
         WHERE five_minutes IN LIST($2) AND source IN LIST($3)
           AND (source IN LIST($1) OR target IN LIST($1) OR via IN LIST($1))
         RETURNING {}",
        columns()
    );
    let taken = session.all(&sql, values![ids, Vec::from_iter(intervals), Vec::from_iter(sources)]).await?;
    note_deleted(session, taken.len() as i64).await?;
    Ok(taken)
}

async fn note_deleted(session: &mut Session, rows: i64) -> Result<()> {
    let sql = "UPDATE observed_intervals_extent SET kept_rows = kept_rows - $1";
    session.execute(sql, values![rows]).await.map(drop)
}

pub(super) async fn read(session: &mut Session, keys: Vec<&TallyKey>) -> Result<Tallies> {
    let intervals: BTreeSet<_> = keys.iter().filter_map(|key| Some(key.slice?.interval.0)).collect();
    let sources: BTreeSet<_> = keys.iter().map(|key| key.source.0).collect();
    let sql = format!(
        "SELECT {} FROM observed_intervals WHERE five_minutes IN LIST($1) AND source IN LIST($2)",
        columns()
    );
    let stored = session.all(&sql, values![Vec::from_iter(intervals), Vec::from_iter(sources)]).await?;
    Ok(stored.into_iter().map(|IntervalRow(key, _, tally)| (key, tally)).collect())
}

pub(super) async fn write(session: &mut Session, tallies: Tallies) -> Result<()> {
    let mut rows = Vec::new();
    for (key, Tally { counts, first_seen, last_seen, .. }) in tallies {
        let Some(Slice { interval, release, stratum }) = key.slice else { continue };
        let row = values![
            interval.0,
            key.source.0,
            key.target.0,
            relation_code(&key),
            key.via.map_or(0, |via| via.0),
            key.environment,
            release.map_or(0, |release| release.0),
            stratum,
            counts.calls,
            counts.unanswered,
            counts.errors,
            counts.estimated,
            counts.synthetic,
            counts.calling_requests,
            first_seen,
            last_seen,
            postcard::to_stdvec(&counts.latency)?,
        ];
        if counts.seen() > 0 {
            rows.push(row);
        } else {
            let sql =
                format!("DELETE FROM observed_intervals WHERE ({KEY}) = ($1, $2, $3, $4, $5, $6, $7, $8)");
            session.execute(&sql, &row[..8]).await?;
        }
    }
    session.replace("observed_intervals", &columns(), KEY, rows).await
}
