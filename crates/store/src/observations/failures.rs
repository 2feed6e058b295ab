//! The rows of failed requests by five minutes, and of the exceptions that they name.
//!
//! Invariant: an operation keeps at most [`MAX_EXCEPTIONS`] for each release. Requests with any other
//! are still counted, as having recorded none.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use blastline_model::observed::{
    Exception, FailureKey, Failures, Interval, Observations, Outcome, PartyId, ReleaseId, Window,
};

use super::intervals::extent;
use super::recent::intervals_of;
use crate::sql::Session;
use crate::{Error, Result, Store, values};

const MAX_EXCEPTIONS: usize = 32;
const KEY: &str = "five_minutes, operation, environment, release_id, outcome, exception";
/// Stands for no exception, and for no release.
const NONE: i64 = 0;

fn id_of(json: &str) -> i64 {
    (xxhash_rust::xxh3::xxh3_64(json.as_bytes()) >> 1).max(1) as i64
}

/// Adds signed changes. It follows the counts by interval, whose extent it keeps to.
pub(super) async fn add(session: &mut Session, mut changes: BTreeMap<FailureKey, i64>) -> Result<()> {
    if changes.is_empty() {
        return Ok(());
    }
    let kept_from = forget_old(session).await?;
    changes.retain(|key, by| key.interval >= kept_from && *by != 0);
    let operations = Vec::from_iter(changes.keys().map(|key| key.operation.0).collect::<BTreeSet<_>>());
    let sql = "SELECT operation, release_id, id FROM observed_exceptions WHERE operation IN LIST($1)";
    let mut known = BTreeMap::<_, BTreeSet<_>>::new();
    for (operation, release, id) in session.all::<(i64, i64, i64)>(sql, values![operations]).await? {
        known.entry((operation, release)).or_default().insert(id);
    }

    let (mut counts, mut exceptions) = (BTreeMap::<_, i64>::new(), BTreeMap::new());
    for (FailureKey { interval, operation, environment, release, outcome, exception }, by) in changes {
        let (operation, release, mut id) = (operation.0, release.map_or(NONE, |it| it.0), NONE);
        if let Some(json) = exception.as_deref().map(serde_json::to_string).transpose()? {
            let known = known.entry((operation, release)).or_default();
            if known.contains(&id_of(&json)) || by > 0 && known.len() < MAX_EXCEPTIONS {
                id = id_of(&json);
                known.insert(id);
                exceptions.insert((operation, release, id), (json, interval.0));
            }
        }
        *counts.entry((interval.0, operation, environment, release, outcome.code(), id)).or_default() += by;
    }

    let rows = exceptions
        .into_iter()
        .map(|((operation, release, id), (json, last))| values![operation, release, id, json, last]);
    let later = session.dialect().pick("max", "greatest");
    let tail = format!(
        "ON CONFLICT (operation, release_id, id) DO UPDATE
         SET five_minutes = {later}(observed_exceptions.five_minutes, excluded.five_minutes)"
    );
    let head = "INSERT INTO observed_exceptions (operation, release_id, id, exception, five_minutes)";
    session.insert(head, rows.collect(), &tail).await?;

    let withdrawn: BTreeSet<_> = counts.iter().filter(|&(_, &by)| by <= 0).map(|(key, _)| key.0).collect();
    let rows = counts.into_iter().map(|((interval, operation, environment, release, outcome, id), by)| {
        values![interval, operation, environment, release, outcome, id, by]
    });
    let tail = format!(
        "ON CONFLICT ({KEY}) DO UPDATE SET requests = observed_failures.requests + excluded.requests"
    );
    session
        .insert(&format!("INSERT INTO observed_failures ({KEY}, requests)"), rows.collect(), &tail)
        .await?;
    if !withdrawn.is_empty() {
        let sql = "DELETE FROM observed_failures WHERE five_minutes IN LIST($1) AND requests <= 0";
        session.execute(sql, values![Vec::from_iter(withdrawn)]).await?;
    }
    Ok(())
}

/// Deletes what is older than the counts by interval, and gives the first interval that is kept.
pub(super) async fn forget_old(session: &mut Session) -> Result<Interval> {
    let (kept_from, _) = extent(session).await?;
    for table in ["observed_failures", "observed_exceptions"] {
        session
            .execute(&format!("DELETE FROM {table} WHERE five_minutes < $1"), values![kept_from.0])
            .await?;
    }
    Ok(kept_from)
}

pub(super) async fn delete_parties(session: &mut Session, ids: &[i64]) -> Result<()> {
    for table in ["observed_failures", "observed_exceptions"] {
        session
            .execute(&format!("DELETE FROM {table} WHERE operation IN LIST($1)"), values![ids.to_vec()])
            .await?;
    }
    Ok(())
}

impl Store {
    /// How these operations' requests went wrong in a window, or in as much of it as is kept by interval.
    pub async fn operation_failures(
        &self,
        observations: &Observations,
        operations: &[PartyId],
        window: &Window,
    ) -> Result<Vec<Failures>> {
        let spellings = observations.spellings.iter().filter(|(_, shown)| operations.contains(shown));
        let ids: Vec<i64> = operations.iter().chain(spellings.map(|(id, _)| id)).map(|id| id.0).collect();
        let mut session = self.observations.read().await?;
        let sql = "SELECT id, exception FROM observed_exceptions WHERE operation IN LIST($1)";
        let mut exceptions = BTreeMap::new();
        for (id, json) in session.all::<(i64, String)>(sql, values![ids.clone()]).await? {
            exceptions.insert(id, Arc::new(serde_json::from_str::<Exception>(&json)?));
        }

        let (first, last) = intervals_of(window);
        let sql = format!(
            "SELECT {KEY}, requests FROM observed_failures
             WHERE operation IN LIST($1) AND five_minutes BETWEEN $2 AND $3 ORDER BY {KEY}"
        );
        let rows: Vec<(i64, i64, String, i64, u8, i64, u64)> =
            session.all(&sql, values![ids, first.0, last.0]).await?;
        let rows = rows.into_iter().filter(|row| window.counts_environment(&row.2));
        let failures = rows.map(|(interval, operation, environment, release, outcome, exception, count)| {
            let key = FailureKey {
                interval: Interval(interval),
                operation: observations
                    .spellings
                    .get(&PartyId(operation))
                    .copied()
                    .unwrap_or(PartyId(operation)),
                environment,
                release: (release != NONE).then_some(ReleaseId(release)),
                outcome: Outcome::from_code(outcome)
                    .ok_or_else(|| Error::Damaged(format!("{outcome} is no outcome")))?,
                exception: exceptions.get(&exception).cloned(),
            };
            Ok(Failures { key, count })
        });
        failures.collect()
    }
}
