//! Embedded migrations.

use sqlx::SqlSafeStr;
use sqlx::migrate::{Migration, MigrationType, Migrator};

use super::session::Link;
use super::{Database, Dialect, Session};
use crate::{Error, Result, values};

/// One set of migrations, in order. A released file never changes: its checksum is stored.
#[derive(Debug)]
pub struct Schema {
    pub name: &'static str,
    /// Each migration's name, its SQL for SQLite and its SQL for PostgreSQL.
    pub migrations: &'static [(&'static str, &'static str, &'static str)],
}

/// Embeds `migrations/{sqlite,postgres}/SET/FILE.sql` for each file.
#[macro_export]
macro_rules! schema {
    ($set:literal: $($file:literal),+) => {
        $crate::sql::Schema {
            name: $set,
            migrations: &[$((
                $file,
                include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../../migrations/sqlite/", $set, "/", $file, ".sql")),
                include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../../migrations/postgres/", $set, "/", $file, ".sql")),
            )),+],
        }
    };
}

impl Schema {
    /// Fails if `found` is newer than this build knows.
    pub(crate) fn is_current(&self, found: i64) -> Result<bool> {
        let known = self.migrations.len() as i64;
        if found > known { Err(Error::Newer { found, known }) } else { Ok(found == known) }
    }

    /// The number of the migration whose name ends so.
    pub(crate) fn version_of(&self, ending: &str) -> i64 {
        self.migrations.iter().take_while(|(name, ..)| !name.ends_with(ending)).count() as i64 + 1
    }

    fn table(&self) -> String {
        format!("{}_migrations", self.name)
    }

    fn migrator(&self, dialect: Dialect) -> Migrator {
        let migrations = (1..).zip(self.migrations).map(|(version, &(name, sqlite, postgres))| {
            let sql = dialect.pick(sqlite, postgres).into_sql_str();
            Migration::new(version, name.into(), MigrationType::Simple, sql, false)
        });
        let mut migrator = Migrator::with_migrations(migrations.collect());
        migrator.dangerous_set_table_name(self.table());
        migrator.set_locking(false);
        migrator
    }
}

impl Database {
    /// Like [`Session::version`], or `None` if the file is missing.
    pub(crate) async fn file_version(&self, schema: &Schema) -> Result<Option<i64>> {
        if let Self::Sqlite(file) = self {
            match file.path.metadata() {
                Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => return Ok(None),
                // Opening an empty file would delete the log beside it.
                Ok(metadata) if metadata.len() == 0 => return Ok(Some(0)),
                outcome => _ = outcome?,
            }
        }
        self.session().await?.version(schema).await.map(Some)
    }
}

impl Session {
    /// The number of the last migration that was applied, or 0.
    pub(crate) async fn version(&mut self, schema: &Schema) -> Result<i64> {
        if !self.has_table(&schema.table()).await? {
            return Ok(0);
        }
        let sql = format!("SELECT coalesce(max(version), 0) FROM {}", schema.table());
        Ok(self.one::<(i64,)>(&sql, []).await?.0)
    }

    pub(crate) async fn has_table(&mut self, name: &str) -> Result<bool> {
        let sql = self.dialect().pick(
            "SELECT count(*) FROM sqlite_schema WHERE name = $1",
            "SELECT count(*) FROM pg_class WHERE relname = CAST($1 AS name) AND pg_table_is_visible(oid)",
        );
        Ok(self.one::<(i64,)>(sql, values![name]).await?.0 > 0)
    }

    /// Applies the migrations that are missing, as part of this session's transaction.
    pub(crate) async fn migrate(&mut self, schema: &Schema) -> Result<()> {
        let migrator = schema.migrator(self.dialect());
        match &mut self.0 {
            Link::SqliteTransaction(link) => migrator.run_direct(None, &mut **link, false).await,
            Link::PostgresTransaction(link) => migrator.run_direct(None, &mut **link, false).await,
            Link::Sqlite(_) | Link::Postgres(_) | Link::Pooler(_) => {
                unreachable!("migrations run in a transaction")
            }
        }
        .map_err(Error::Migration)
    }
}
