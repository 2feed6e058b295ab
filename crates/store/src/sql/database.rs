//! A pool of connections to either database.

use std::path::Path;
use std::time::Duration;

use super::postgres::PostgresServer;
use super::session::{Link, Session};
use super::sqlite::SqliteFile;
use crate::{Error, Result};

/// Short enough that a trace exporter, which waits ten seconds, hears a retryable refusal.
pub(super) const CONNECTION_WAIT: Duration = Duration::from_secs(5);
/// How long a writer of the graph, or any in SQLite, queues behind another.
pub const WRITER_WAIT: Duration = Duration::from_secs(60);
pub(super) const CONNECTIONS: u32 = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Sqlite,
    Postgres,
}

impl Dialect {
    /// For the rare fragment that the two spell differently.
    pub const fn pick<'a>(self, sqlite: &'a str, postgres: &'a str) -> &'a str {
        match self {
            Self::Sqlite => sqlite,
            Self::Postgres => postgres,
        }
    }
}

#[derive(Debug, Clone)]
pub enum Database {
    Sqlite(SqliteFile),
    Postgres(PostgresServer),
}

impl Database {
    /// Connects on first use, and never creates the file. One that cannot be written is read-only anyway.
    pub(crate) fn sqlite(file: &Path, is_read_only: bool) -> Self {
        Self::Sqlite(SqliteFile::new(file, is_read_only))
    }

    pub(crate) async fn postgres(url: &str) -> Result<Self> {
        PostgresServer::connect(url).await.map(Self::Postgres)
    }

    pub fn dialect(&self) -> Dialect {
        match self {
            Self::Sqlite(_) => Dialect::Sqlite,
            Self::Postgres(_) => Dialect::Postgres,
        }
    }

    /// A connection on which each statement commits by itself.
    pub async fn session(&self) -> Result<Session> {
        Ok(match self {
            Self::Sqlite(file) => {
                let (pool, unlocked) = file.pool();
                Session(Link::Sqlite(pool.acquire().await?), unlocked)
            }
            Self::Postgres(server) => Session(server.connection().await?, None),
        })
    }

    /// A transaction whose every query sees the same snapshot. Drop it when done.
    pub async fn read(&self) -> Result<Session> {
        self.begin("BEGIN", "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await
    }

    /// A transaction that is rolled back unless [committed](Session::commit). In SQLite it is the
    /// file's only writer; in PostgreSQL it reads what is committed, and [`Session::lock`] orders writers.
    pub async fn write(&self) -> Result<Session> {
        if matches!(self, Self::Sqlite(file) if file.is_read_only()) {
            return Err(Error::ReadOnly);
        }
        self.check_file()?;
        self.begin("BEGIN IMMEDIATE", "BEGIN").await
    }

    async fn begin(&self, sqlite: &'static str, postgres: &'static str) -> Result<Session> {
        Ok(match self {
            Self::Sqlite(file) => {
                let (pool, unlocked) = file.pool();
                Session(Link::SqliteTransaction(pool.begin_with(sqlite).await?), unlocked)
            }
            Self::Postgres(server) => Session(server.transaction(postgres).await?, None),
        })
    }

    /// Fails if the file was deleted or emptied. Open connections would go on using what is left of it.
    pub(crate) fn check_file(&self) -> Result<()> {
        match self {
            Self::Sqlite(file) if !file.path.metadata().is_ok_and(|it| it.len() > 0) => {
                Err(std::io::Error::other(format!("{} was deleted or emptied", file.path.display())).into())
            }
            _ => Ok(()),
        }
    }

    pub(crate) async fn use_log(&self) -> Result<()> {
        match self {
            Self::Sqlite(file) => file.use_log().await,
            Self::Postgres(_) => Ok(()),
        }
    }

    pub(crate) async fn close(&self) {
        match self {
            Self::Sqlite(file) => file.close().await,
            Self::Postgres(server) => server.close().await,
        }
    }
}
