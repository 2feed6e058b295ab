//! Imported per-test coverage: one value for each repository, apart from its generations.

use blastline_model::testing::TestCoverage;
use chrono::{DateTime, Utc};
use xxhash_rust::xxh3::xxh3_64;

use super::GraphReader;
use super::rows::{pack, unpack};
use crate::sql::Session;
use crate::{Result, Store, values};

impl GraphReader {
    /// Each repository that has coverage, with a number that changes when the coverage does.
    pub async fn test_coverage_digests(&mut self) -> Result<Vec<(u32, i64)>> {
        self.0.all("SELECT repo, digest FROM test_coverage ORDER BY repo", []).await
    }

    pub async fn test_coverage(&mut self, repo: u32) -> Result<Option<TestCoverage>> {
        read(&mut self.0, repo).await
    }
}

impl Store {
    /// Lays an import over what a repository had, and counts the tests that then have coverage.
    pub async fn add_test_coverage(&self, repo: u32, new: TestCoverage, now: DateTime<Utc>) -> Result<usize> {
        let mut session = self.graph.write().await?;
        // Otherwise one of two imports at once would be lost.
        session.lock(&format!("test coverage of {repo}")).await?;
        let all = new.laid_over(read(&mut session, repo).await?.unwrap_or_default(), now);
        let packed = pack(&all)?;
        let sql = "INSERT INTO test_coverage (repo, digest, coverage) SELECT number, $2, $3 FROM repos WHERE number = $1 \
            ON CONFLICT (repo) DO UPDATE SET digest = excluded.digest, coverage = excluded.coverage";
        session.execute(sql, values![repo, xxh3_64(&packed) as i64, packed]).await?;
        session.commit().await?;
        Ok(all.tests.len())
    }

    /// Whether the repository had any.
    pub async fn forget_test_coverage(&self, repo: u32) -> Result<bool> {
        let mut session = self.graph.write().await?;
        let rows = session.execute("DELETE FROM test_coverage WHERE repo = $1", values![repo]).await?;
        session.commit().await?;
        Ok(rows > 0)
    }
}

async fn read(session: &mut Session, repo: u32) -> Result<Option<TestCoverage>> {
    let found: Option<(Vec<u8>,)> =
        session.optional("SELECT coverage FROM test_coverage WHERE repo = $1", values![repo]).await?;
    found.map(|(bytes,)| unpack(&bytes)).transpose()
}
