//! Connections to PostgreSQL, direct or through a pooler such as PgBouncer.
//!
//! A pooler may give each transaction another of the server's connections, which other programs use too.
//!
//! Invariant: behind a pooler, nothing outlives a transaction: no setting, and no prepared statement.

use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{
    AssertSqlSafe, ConnectOptions, Connection, Executor, PgConnection, PgPool, Postgres, Transaction,
};

use super::database::{CONNECTION_WAIT, CONNECTIONS};
use super::session::Link;
use super::url::connect_options;
use crate::Result;

/// Compiling a walk costs far more than running it.
const SETTINGS: [&str; 2] = ["jit = off", "client_min_messages = warning"];
/// The server knows that the name came from its client only if it read our greeting itself. A pooler
/// reads the greeting, and passes the name on with `SET`.
const GREETED_BY_US: &str =
    "SELECT FROM pg_settings WHERE name = 'application_name' AND setting = 'blastline' AND source = 'client'";

#[derive(Debug, Clone)]
pub struct PostgresServer {
    pool: PgPool,
    is_behind_pooler: bool,
}

impl PostgresServer {
    pub(super) async fn connect(url: &str) -> Result<Self> {
        // PgBouncer refuses `extra_float_digits`, which only concerns numbers that are sent as text.
        let options = connect_options(url)?
            .application_name("blastline")
            .extra_float_digits(None)
            .disable_statement_logging();
        // A pool retries a refused connection until it times out, and then hides the cause.
        let first = tokio::time::timeout(CONNECTION_WAIT, is_behind_pooler(&options));
        let is_behind_pooler = first.await.map_err(|_| sqlx::Error::PoolTimedOut)??;
        let pool = PgPoolOptions::new().max_connections(CONNECTIONS).acquire_timeout(CONNECTION_WAIT);
        let pool = if is_behind_pooler {
            pool.connect_lazy_with(options.statement_cache_capacity(0))
        } else {
            let pool = pool.after_connect(|connection, _| {
                let settings = sqlx::raw_sql(AssertSqlSafe(settings("SESSION")));
                Box::pin(async move { connection.execute(settings).await.map(drop) })
            });
            pool.connect_lazy_with(options)
        };
        Ok(Self { pool, is_behind_pooler })
    }

    pub(super) async fn connection(&self) -> Result<Link> {
        let connection = self.pool.acquire().await?;
        Ok(if self.is_behind_pooler { Link::Pooler(connection) } else { Link::Postgres(connection) })
    }

    pub(super) async fn transaction(&self, begin: &str) -> Result<Link> {
        let begin = if self.is_behind_pooler { with_settings(begin) } else { begin.to_owned() };
        Ok(Link::PostgresTransaction(self.pool.begin_with(AssertSqlSafe(begin)).await?))
    }

    pub(super) async fn close(&self) {
        self.pool.close().await;
    }
}

/// The driver prepares a statement and runs it in two exchanges. Only a transaction keeps a pooler from
/// sending them to two connections.
pub(super) async fn begin_at_pooler(connection: &mut PgConnection) -> Result<Transaction<'_, Postgres>> {
    Ok(connection.begin_with(AssertSqlSafe(with_settings("BEGIN"))).await?)
}

async fn is_behind_pooler(options: &PgConnectOptions) -> Result<bool> {
    let mut connection = options.connect().await?;
    let found = connection.fetch_all(sqlx::raw_sql(GREETED_BY_US)).await?;
    connection.close().await?;
    Ok(found.is_empty())
}

fn with_settings(begin: &str) -> String {
    format!("{begin}; {}", settings("LOCAL"))
}

fn settings(scope: &str) -> String {
    SETTINGS.map(|setting| format!("SET {scope} {setting}")).join("; ")
}
