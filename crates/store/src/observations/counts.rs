//! Applies a fold's changes to the counts.

use std::collections::BTreeMap;

use blastline_model::observed::changes::Changes;
use blastline_model::observed::{Deployment, ServiceName};

use super::tallies::{Grain, add_tallies};
use super::{IntervalBound, advance_version, failures, intervals, quota};
use crate::sql::Session;
use crate::{Result, Store, values};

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

impl Store {
    /// Commits the changes with the shards' new offsets. Gives `false`, and changes nothing, if
    /// another process has moved one of those shards.
    pub async fn commit_fold(
        &self,
        advances: &[Advance],
        mut changes: Changes,
        cap: usize,
        bound: IntervalBound,
    ) -> Result<bool> {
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
        add_tallies(&mut session, Grain::Day, changes.tallies, &changes.parties).await?;
        intervals::add_within(&mut session, bound, changes.intervals, &changes.parties).await?;
        failures::add(&mut session, changes.failures).await?;
        add_deployments(&mut session, changes.deployments).await?;
        let counters =
            changes.counters.iter().map(|(counter, &by)| values![counter.name(), by as i64]).collect();
        let sum = "ON CONFLICT (name) DO UPDATE SET total = ingest_counters.total + excluded.total";
        session.insert("INSERT INTO ingest_counters (name, total)", counters, sum).await?;
        session.commit().await?;
        Ok(true)
    }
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
