//! Deletes all that traces have shown of one service.

use blastline_model::observed::{Party, ServiceName};

use super::{advance_version, failures, intervals};
use crate::{Result, Store, values};

impl Store {
    /// Deletes its operations, and every call to or from them. Gives the number of daily counts.
    pub async fn remove_service(&self, service: &ServiceName) -> Result<u64> {
        let mut session = self.observations.write().await?;
        advance_version(&mut session).await?;
        let mut ids = Vec::<i64>::new();
        let visit = session.each("SELECT id, party FROM observed_parties", values![], |row| {
            if serde_json::from_str::<Party>(&row.get::<String>(1)?)?.service() == Some(service) {
                ids.push(row.get(0)?);
            }
            Ok(())
        });
        visit.await?;
        let sql = "DELETE FROM observed_days WHERE source IN LIST($1) OR target IN LIST($1)";
        let daily_counts = session.execute(sql, values![ids.clone()]).await?;
        intervals::delete_parties(&mut session, ids.clone()).await?;
        failures::delete_parties(&mut session, &ids).await?;
        session.execute("DELETE FROM observed_code WHERE party IN LIST($1)", values![ids.clone()]).await?;
        session.execute("DELETE FROM observed_parties WHERE id IN LIST($1)", values![ids]).await?;
        let sql = "DELETE FROM observed_deployments WHERE service = $1 AND namespace = $2";
        session
            .execute(sql, values![&service.name, service.namespace.as_deref().unwrap_or_default()])
            .await?;
        session.commit().await?;
        Ok(daily_counts)
    }
}
