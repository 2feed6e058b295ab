//! A private schema in a real PostgreSQL.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};

const VARIABLE: &str = "BLASTLINE_TEST_POSTGRES";

/// Dropped with the value.
pub struct PrivateDatabase {
    schema: String,
    url: String,
}

impl PrivateDatabase {
    pub fn create() -> Self {
        Self::on(&std::env::var(VARIABLE).unwrap_or_else(|_| {
            panic!("this test needs PostgreSQL: use tests/run, or set {VARIABLE} to its URL")
        }))
    }

    pub fn on(server: &str) -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        let started = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
        let schema =
            format!("test_{started}_{}_{}", std::process::id(), NEXT.fetch_add(1, Ordering::Relaxed));
        let separator = if server.contains('?') { '&' } else { '?' };
        let url = format!("{server}{separator}options=-c%20search_path%3D{schema}");
        let database = Self { schema, url };
        database.execute(&format!("CREATE SCHEMA {}", database.schema)).unwrap();
        database
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn schema(&self) -> &str {
        &self.schema
    }

    /// Takes the tables away, as an outage would, until the guard is dropped.
    pub fn outage(&self) -> impl Drop + '_ {
        struct Restore<'a>(&'a PrivateDatabase);
        impl Drop for Restore<'_> {
            fn drop(&mut self) {
                _ = self.0.execute(&format!("ALTER SCHEMA {0}_away RENAME TO {0}", self.0.schema));
            }
        }
        self.execute(&format!("ALTER SCHEMA {0} RENAME TO {0}_away", self.schema)).unwrap();
        Restore(self)
    }

    /// Runs on a thread of its own, so that it also works inside an async test.
    pub fn execute(&self, sql: &str) -> Result<(), sqlx::Error> {
        let run = async {
            let mut connection = PgConnection::connect(&self.url).await?;
            connection.execute(AssertSqlSafe(sql)).await?;
            connection.close().await
        };
        let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        std::thread::scope(|scope| scope.spawn(|| runtime().block_on(run)).join().unwrap())
    }
}

impl Drop for PrivateDatabase {
    fn drop(&mut self) {
        _ = self.execute(&format!("DROP SCHEMA {} CASCADE", self.schema));
    }
}
