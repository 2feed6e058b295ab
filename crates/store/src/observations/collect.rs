//! Deletes what readers already ignore.

use blastline_model::observed::RETENTION_DAYS;
use blastline_model::observed::changes::SECONDS_A_DAY;
use chrono::{DateTime, TimeDelta, Utc};

use super::{IntervalBound, advance_version, failures, intervals};
use crate::sql::Dialect;
use crate::{Result, Store, values};

/// Rows deleted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Collected {
    pub daily_counts: u64,
    pub parties: u64,
    pub deployments: u64,
}

impl Store {
    pub async fn collect_observations(&self, now: DateTime<Utc>, bound: IntervalBound) -> Result<Collected> {
        let oldest = (now - TimeDelta::days(RETENTION_DAYS)).timestamp();
        let mut session = self.observations.write().await?;
        advance_version(&mut session).await?;
        intervals::add_within(&mut session, bound, Default::default(), &Default::default()).await?;
        failures::forget_old(&mut session).await?;
        let sql = "DELETE FROM observed_days WHERE day <= $1 AND last_seen < $2";
        let daily_counts = session.execute(sql, values![oldest.div_euclid(SECONDS_A_DAY), oldest]).await?;
        let sql = "DELETE FROM observed_parties WHERE id IN (
                     SELECT id FROM observed_parties
                     EXCEPT SELECT source FROM observed_days
                     EXCEPT SELECT target FROM observed_days
                     EXCEPT SELECT via FROM observed_days)";
        let parties = session.execute(sql, values![]).await?;
        let sql = "DELETE FROM observed_deployments WHERE last_seen < $1";
        let deployments = session.execute(sql, values![oldest]).await?;
        session.execute("DELETE FROM observed_code WHERE last_seen < $1", values![oldest]).await?;
        session.execute("DELETE FROM imported_files WHERE newest_span < $1", values![oldest]).await?;
        session.execute("DELETE FROM imported_spans WHERE seen < $1", values![oldest]).await?;
        let sql = "DELETE FROM observed_quotas WHERE quota NOT IN (SELECT quota FROM observed_parties)";
        session.execute(sql, values![]).await?;
        session.commit().await?;
        Ok(Collected { daily_counts, parties, deployments })
    }

    /// Gives some of SQLite's free pages back to the file system, and says whether more remain.
    pub async fn shrink_observations(&self) -> Result<bool> {
        if self.observations.dialect() == Dialect::Postgres {
            return Ok(false);
        }
        let mut session = self.observations.session().await?;
        let (before,): (i64,) = session.one("PRAGMA freelist_count", values![]).await?;
        session.execute("PRAGMA incremental_vacuum(4096)", values![]).await?;
        let (after,): (i64,) = session.one("PRAGMA freelist_count", values![]).await?;
        Ok(0 < after && after < before)
    }
}
