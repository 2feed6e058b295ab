//! The counts of refused exports. They lie beside the tokens, so that storing one never holds up a span.

use blastline_model::observed::RefusedExports;
use chrono::DateTime;

use crate::{Result, Store, values};

impl Store {
    /// Adds to the counts. They are sorted by receiver and cause, each pair once.
    pub async fn add_refused_exports(&self, refused: &[RefusedExports]) -> Result<()> {
        let row = |it: &RefusedExports| {
            let last_seen = it.last_seen.timestamp();
            values![
                it.receiver.name(),
                it.cause.name(),
                it.count as i64,
                last_seen,
                &it.message,
                it.sender.clone()
            ]
        };
        let head = "INSERT INTO refused_exports (receiver, cause, total, last_seen, message, sender)";
        let tail =
            "ON CONFLICT (receiver, cause) DO UPDATE SET total = refused_exports.total + excluded.total,
                    last_seen = excluded.last_seen, message = excluded.message, sender = excluded.sender";
        let mut session = self.tokens.write().await?;
        session.insert(head, refused.iter().map(row).collect(), tail).await?;
        session.commit().await
    }

    /// By receiver and cause.
    pub(crate) async fn refused_exports(&self) -> Result<Vec<RefusedExports>> {
        let sql = "SELECT receiver, cause, total, last_seen, message, sender FROM refused_exports";
        let rows: Vec<(String, String, u64, i64, String, Option<String>)> =
            self.tokens.session().await?.all(sql, values![]).await?;
        let refused = rows.into_iter().filter_map(|(receiver, cause, count, last_seen, message, sender)| {
            let (receiver, cause) = (receiver.parse().ok()?, cause.parse().ok()?);
            let last_seen = DateTime::from_timestamp_secs(last_seen)?;
            Some(RefusedExports { receiver, cause, count, last_seen, message, sender })
        });
        let mut refused: Vec<_> = refused.collect();
        refused.sort_by_key(|it| (it.receiver, it.cause));
        Ok(refused)
    }
}
