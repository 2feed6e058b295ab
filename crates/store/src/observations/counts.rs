//! Applies a fold's changes to the daily counts.

use std::collections::{BTreeMap, BTreeSet};

use blastline_model::observed::changes::{Changes, Counts, Relation, Tally, TallyKey};
use blastline_model::observed::{Deployment, PartyId, ServiceName, TraceId};

use super::{advance_version, quota};
use crate::sql::{FromRow, Row, Session, Value};
use crate::{Error, Result, Store, values};

const KEY: &str = "day, source, target, relation, via, environment";
pub(super) const DAY_COLUMNS: &str = "day, source, target, relation, via, environment, calls, unanswered, errors, \
    estimated, synthetic, calling_requests, first_seen, last_seen, latency, trace_ids";

/// How far a shard's log has been counted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Offsets {
    pub folded: i64,
    /// Provisional counts are in up to here.
    pub settled: i64,
}

#[derive(Debug, Clone, Copy)]
pub struct Advance {
    pub shard: usize,
    pub from: Offsets,
    pub to: Offsets,
    /// In the newly folded entries.
    pub spans: u64,
}

pub(super) struct DayRow(pub TallyKey, pub Tally);

impl FromRow for DayRow {
    fn from_row(row: &Row) -> Result<Self> {
        let relation = row.get(3)?;
        let key = TallyKey {
            day: row.get(0)?,
            source: PartyId(row.get(1)?),
            target: PartyId(row.get(2)?),
            relation: Relation::from_code(relation)
                .ok_or_else(|| Error::Damaged(format!("{relation} is no relation")))?,
            via: Some(PartyId(row.get(4)?)).filter(|via| via.0 != 0),
            environment: row.get(5)?,
        };
        let counts = Counts {
            calls: row.get(6)?,
            unanswered: row.get(7)?,
            errors: row.get(8)?,
            estimated: row.get(9)?,
            synthetic: row.get(10)?,
            calling_requests: row.get(11)?,
            latency: postcard::from_bytes(&row.get::<Vec<u8>>(14)?)?,
        };
        let trace_ids = row.get::<Vec<u8>>(15)?.as_chunks().0.iter().copied().map(TraceId).collect();
        let (first_seen, last_seen) = (row.get(12)?, row.get(13)?);
        Ok(Self(key, Tally { counts, first_seen, last_seen, trace_ids, withdrawn_ids: Vec::new() }))
    }
}

impl Store {
    /// Commits the changes with the shards' new offsets. Gives `false`, and changes nothing, if
    /// another process has moved one of those shards.
    pub async fn commit_fold(&self, advances: &[Advance], mut changes: Changes, cap: usize) -> Result<bool> {
        let mut session = self.observations.write().await?;
        advance_version(&mut session).await?;
        for &Advance { shard, from, to, spans } in advances {
            let sql = "UPDATE span_shards SET folded = $4, settled = $5, kept_spans = kept_spans + $6
                       WHERE shard = $1 AND folded = $2 AND settled = $3";
            let parameters =
                values![shard as i64, from.folded, from.settled, to.folded, to.settled, spans as i64];
            if session.execute(sql, parameters).await? == 0 {
                return Ok(false);
            }
        }
        quota::admit_parties(&mut session, &mut changes, cap).await?;
        add_code(&mut session, &changes).await?;
        add_tallies(&mut session, changes.tallies).await?;
        add_deployments(&mut session, changes.deployments).await?;
        let counters =
            changes.counters.iter().map(|(counter, &by)| values![counter.name(), by as i64]).collect();
        let sum = "ON CONFLICT (name) DO UPDATE SET total = ingest_counters.total + excluded.total";
        session.insert("INSERT INTO ingest_counters (name, total)", counters, sum).await?;
        session.commit().await?;
        Ok(true)
    }

    /// The time of the newest span, in seconds since 1970, of an imported file with this digest.
    pub async fn imported_file(&self, digest: i64) -> Result<Option<i64>> {
        let sql = "SELECT newest_span FROM imported_files WHERE digest = $1";
        Ok(self.observations.session().await?.optional(sql, values![digest]).await?.map(|(newest,)| newest))
    }

    pub async fn note_imported_file(&self, digest: i64, newest_span: i64) -> Result<()> {
        let sql = "INSERT INTO imported_files (digest, newest_span) VALUES ($1, $2)
                   ON CONFLICT (digest) DO UPDATE SET newest_span = excluded.newest_span";
        self.observations.session().await?.execute(sql, values![digest, newest_span]).await.map(drop)
    }
}

async fn add_tallies(session: &mut Session, tallies: BTreeMap<TallyKey, Tally>) -> Result<()> {
    let distinct =
        |part: fn(&TallyKey) -> i64| Vec::from_iter(tallies.keys().map(part).collect::<BTreeSet<_>>());
    let sql = format!("SELECT {DAY_COLUMNS} FROM observed_days WHERE day IN LIST($1) AND source IN LIST($2)");
    let stored = session.all(&sql, values![distinct(|key| key.day), distinct(|key| key.source.0)]).await?;
    let mut stored: BTreeMap<_, _> = stored.into_iter().map(|DayRow(key, tally)| (key, tally)).collect();

    let mut rows = Vec::new();
    for (key, change) in tallies {
        let mut tally = stored.remove(&key).unwrap_or_default();
        tally.merge(change);
        tally.counts.clamp();
        let via = key.via.map_or(0, |via| via.0);
        let key = values![key.day, key.source.0, key.target.0, key.relation.code(), via, key.environment];
        if tally.counts.seen() > 0 {
            rows.push(day_row(key, tally)?);
        } else {
            let sql = format!("DELETE FROM observed_days WHERE ({KEY}) = ($1, $2, $3, $4, $5, $6)");
            session.execute(&sql, key).await?;
        }
    }
    let replace: Vec<_> =
        DAY_COLUMNS.split(", ").skip(6).map(|name| format!("{name} = excluded.{name}")).collect();
    let tail = format!("ON CONFLICT ({KEY}) DO UPDATE SET {}", replace.join(", "));
    session.insert(&format!("INSERT INTO observed_days ({DAY_COLUMNS})"), rows, &tail).await
}

fn day_row(
    key: [Value; 6],
    Tally { counts, first_seen, last_seen, trace_ids, .. }: Tally,
) -> Result<[Value; 16]> {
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
    ])
}

async fn add_code(session: &mut Session, changes: &Changes) -> Result<()> {
    let newest = changes.deployments.iter().map(|(_, deployment)| deployment.last_seen.timestamp()).max();
    let rows = (changes.code.iter())
        .map(|(party, hint)| Ok(values![party.0, serde_json::to_string(hint)?, newest.unwrap_or_default()]))
        .collect::<Result<_>>()?;
    let later = session.dialect().pick("max", "greatest");
    let tail = format!(
        "ON CONFLICT (party, hint) DO UPDATE SET last_seen = {later}(observed_code.last_seen, excluded.last_seen)"
    );
    session.insert("INSERT INTO observed_code (party, hint, last_seen)", rows, &tail).await
}

async fn add_deployments(session: &mut Session, deployments: Vec<(ServiceName, Deployment)>) -> Result<()> {
    let mut spans = BTreeMap::new();
    for (service, Deployment { first_seen, last_seen, environment, version, revision }) in deployments {
        let key = [Some(service.name), service.namespace, environment, version, revision]
            .map(Option::unwrap_or_default);
        let (first, last) = spans.entry(key).or_insert((first_seen, last_seen));
        (*first, *last) = (first_seen.min(*first), last_seen.max(*last));
    }
    let rows = (spans.into_iter())
        .map(|([service, namespace, environment, version, revision], (first, last))| {
            values![service, namespace, environment, version, revision, first.timestamp(), last.timestamp()]
        })
        .collect();
    let key = "service, namespace, environment, version, revision";
    let (earlier, later) =
        (session.dialect().pick("min", "least"), session.dialect().pick("max", "greatest"));
    let tail = format!(
        "ON CONFLICT ({key}) DO UPDATE
         SET first_seen = {earlier}(observed_deployments.first_seen, excluded.first_seen),
             last_seen = {later}(observed_deployments.last_seen, excluded.last_seen)"
    );
    session
        .insert(&format!("INSERT INTO observed_deployments ({key}, first_seen, last_seen)"), rows, &tail)
        .await
}
