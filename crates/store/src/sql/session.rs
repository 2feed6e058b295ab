//! Statements on one connection.

use std::fmt::Write;

use futures_util::TryStreamExt;
use sqlx::pool::PoolConnection;
use sqlx::{AssertSqlSafe, PgConnection, Postgres, Sqlite, SqliteConnection, Transaction};

use super::postgres::begin_at_pooler;
use super::sqlite::Unlocked;
use super::value::{for_postgres, for_sqlite};
use super::{Dialect, FromRow, Row, Value};
use crate::{Result, values};

/// Rows in one statement of [`Session::insert`]. Few sizes keep the prepared statements few.
const BATCH_SIZES: [usize; 4] = [512, 64, 8, 1];

/// A connection, perhaps inside a transaction. SQL text must never hold a user's input: bind it.
pub struct Session(pub(super) Link, pub(super) Option<Unlocked>);

pub(super) enum Link {
    Sqlite(PoolConnection<Sqlite>),
    Postgres(PoolConnection<Postgres>),
    /// PostgreSQL behind a pooler, where each statement gets a transaction of its own.
    Pooler(PoolConnection<Postgres>),
    SqliteTransaction(Transaction<'static, Sqlite>),
    PostgresTransaction(Transaction<'static, Postgres>),
}

enum Connection<'a> {
    Sqlite(&'a mut SqliteConnection),
    Postgres(&'a mut PgConnection),
    Pooler(&'a mut PgConnection),
}

impl Session {
    pub fn dialect(&self) -> Dialect {
        match self.0 {
            Link::Sqlite(_) | Link::SqliteTransaction(_) => Dialect::Sqlite,
            Link::Postgres(_) | Link::Pooler(_) | Link::PostgresTransaction(_) => Dialect::Postgres,
        }
    }

    /// Runs a statement, and counts the rows that it changed.
    pub async fn execute(&mut self, sql: &str, parameters: impl Into<Vec<Value>>) -> Result<u64> {
        self.execute_with(sql, parameters.into()).await
    }

    pub async fn all<T: FromRow + Send>(
        &mut self,
        sql: &str,
        parameters: impl Into<Vec<Value>>,
    ) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.stream(sql, parameters.into(), &mut |row| T::from_row(row).map(|row| rows.push(row))).await?;
        Ok(rows)
    }

    pub async fn optional<T: FromRow + Send>(
        &mut self,
        sql: &str,
        parameters: impl Into<Vec<Value>>,
    ) -> Result<Option<T>> {
        Ok(self.all(sql, parameters).await?.into_iter().next())
    }

    pub async fn one<T: FromRow + Send>(
        &mut self,
        sql: &str,
        parameters: impl Into<Vec<Value>>,
    ) -> Result<T> {
        Ok(self.optional(sql, parameters).await?.ok_or(sqlx::Error::RowNotFound)?)
    }

    /// Visits rows as they arrive, without keeping them.
    pub async fn each(
        &mut self,
        sql: &str,
        parameters: impl Into<Vec<Value>>,
        mut visit: impl FnMut(&Row) -> Result<()> + Send,
    ) -> Result<()> {
        self.stream(sql, parameters.into(), &mut visit).await
    }

    /// Inserts rows, each in place of a stored one with its key. `columns` lists those of `key` too.
    pub async fn replace<const COLUMNS: usize>(
        &mut self,
        table: &str,
        columns: &str,
        key: &str,
        rows: Vec<[Value; COLUMNS]>,
    ) -> Result<()> {
        let others = columns.split(", ").filter(|&name| key.split(", ").all(|it| it != name));
        let updates: Vec<_> = others.map(|name| format!("{name} = excluded.{name}")).collect();
        let tail = format!("ON CONFLICT ({key}) DO UPDATE SET {}", updates.join(", "));
        self.insert(&format!("INSERT INTO {table} ({columns})"), rows, &tail).await
    }

    /// Runs `{head} VALUES (...), (...) {tail}` over the rows, many to a statement.
    ///
    /// Sort an upsert's rows by key, and give each key once: PostgreSQL deadlocks or refuses otherwise.
    pub async fn insert<const COLUMNS: usize>(
        &mut self,
        head: &str,
        rows: Vec<[Value; COLUMNS]>,
        tail: &str,
    ) -> Result<()> {
        let mut rows = rows.into_iter();
        for size in BATCH_SIZES {
            if rows.len() < size {
                continue;
            }
            let sql = format!("{head} VALUES {} {tail}", placeholders(self.dialect(), size, COLUMNS));
            while rows.len() >= size {
                let parameters = rows.by_ref().take(size).flatten().collect();
                self.execute_with(&sql, parameters).await?;
            }
        }
        Ok(())
    }

    /// Waits until no other transaction holds `name`, and holds it to the end of this one.
    pub async fn lock(&mut self, name: &str) -> Result<()> {
        if self.dialect() == Dialect::Postgres {
            let sql = "SELECT pg_advisory_xact_lock(hashtextextended(current_schema() || '/' || $1, 0))";
            self.execute(sql, values![name]).await?;
        }
        Ok(())
    }

    /// Has PostgreSQL end this transaction if its process falls silent. One that froze, or lost its
    /// network, would otherwise keep its locks from the other replicas for hours.
    pub async fn expect_no_pause(&mut self) -> Result<()> {
        if self.dialect() == Dialect::Postgres {
            self.execute("SET LOCAL idle_in_transaction_session_timeout = '20s'", values![]).await?;
        }
        Ok(())
    }

    pub async fn commit(self) -> Result<()> {
        match self.0 {
            Link::SqliteTransaction(transaction) => transaction.commit().await?,
            Link::PostgresTransaction(transaction) => transaction.commit().await?,
            Link::Sqlite(_) | Link::Postgres(_) | Link::Pooler(_) => {}
        }
        Ok(())
    }

    fn connection(&mut self) -> Connection<'_> {
        match &mut self.0 {
            Link::Sqlite(link) => Connection::Sqlite(link),
            Link::SqliteTransaction(link) => Connection::Sqlite(link),
            Link::Postgres(link) => Connection::Postgres(link),
            Link::PostgresTransaction(link) => Connection::Postgres(link),
            Link::Pooler(link) => Connection::Pooler(link),
        }
    }

    async fn execute_with(&mut self, sql: &str, parameters: Vec<Value>) -> Result<u64> {
        let sql = AssertSqlSafe(expand_lists(self.dialect(), sql));
        let changed = match self.connection() {
            Connection::Sqlite(link) => {
                sqlx::query_with(sql, for_sqlite(parameters)?).execute(link).await?.rows_affected()
            }
            Connection::Postgres(link) => {
                sqlx::query_with(sql, for_postgres(parameters)?).execute(link).await?.rows_affected()
            }
            Connection::Pooler(link) => {
                let mut own = begin_at_pooler(link).await?;
                let done = sqlx::query_with(sql, for_postgres(parameters)?).execute(&mut *own).await?;
                own.commit().await?;
                done.rows_affected()
            }
        };
        self.check_unlocked().map(|()| changed)
    }

    /// What was read without locks holds only if nobody has written since the session began.
    fn check_unlocked(&self) -> Result<()> {
        self.1.as_ref().map_or(Ok(()), Unlocked::check)
    }

    async fn stream(
        &mut self,
        sql: &str,
        parameters: Vec<Value>,
        visit: &mut (dyn FnMut(&Row) -> Result<()> + Send),
    ) -> Result<()> {
        let sql = AssertSqlSafe(expand_lists(self.dialect(), sql));
        match self.connection() {
            Connection::Sqlite(link) => {
                let mut rows = sqlx::query_with(sql, for_sqlite(parameters)?).fetch(link);
                while let Some(row) = rows.try_next().await? {
                    visit(&Row::Sqlite(row))?;
                }
            }
            Connection::Postgres(link) => stream_postgres(link, sql, parameters, visit).await?,
            Connection::Pooler(link) => {
                let mut own = begin_at_pooler(link).await?;
                stream_postgres(&mut own, sql, parameters, visit).await?;
                own.commit().await?;
            }
        }
        self.check_unlocked()
    }
}

async fn stream_postgres(
    link: &mut PgConnection,
    sql: AssertSqlSafe<String>,
    parameters: Vec<Value>,
    visit: &mut (dyn FnMut(&Row) -> Result<()> + Send),
) -> Result<()> {
    let mut rows = sqlx::query_with(sql, for_postgres(parameters)?).fetch(link);
    while let Some(row) = rows.try_next().await? {
        visit(&Row::Postgres(row))?;
    }
    Ok(())
}

fn expand_lists(dialect: Dialect, sql: &str) -> String {
    let mut pieces = sql.split("LIST(");
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for (parameter, rest) in pieces.filter_map(|piece| piece.split_once(')')) {
        _ = match dialect {
            Dialect::Sqlite => write!(expanded, "(SELECT value FROM json_each({parameter})){rest}"),
            Dialect::Postgres => write!(expanded, "(SELECT unnest({parameter}) AS value){rest}"),
        };
    }
    expanded
}

/// SQLite finds a numbered parameter by linear search, so its batches use anonymous ones.
fn placeholders(dialect: Dialect, rows: usize, columns: usize) -> String {
    let mut text = String::new();
    for place in 0..rows * columns {
        text.push_str(match place {
            0 => "(",
            _ if place % columns == 0 => "),(",
            _ => ",",
        });
        match dialect {
            Dialect::Sqlite => text.push('?'),
            Dialect::Postgres => _ = write!(text, "${}", place + 1),
        }
    }
    text + ")"
}
