//! One way to run SQL on either database.
//!
//! Write the SQL that both accept, with `$1` for parameters. Columns are `BIGINT`, `DOUBLE PRECISION`,
//! `TEXT` or `BYTEA`, and a boolean is an integer. Cast what PostgreSQL would widen or narrow:
//! `CAST(sum(calls) AS BIGINT)`. `LIST($1)` is a subquery over a list parameter, whose one column is
//! `value`: `WHERE id IN LIST($1)`.

mod database;
mod postgres;
mod schema;
mod session;
mod sqlite;
mod url;
mod value;

pub use database::{Database, Dialect, WRITER_WAIT};
pub use schema::Schema;
pub use session::Session;
pub(crate) use sqlite::is_writable;
pub use value::{Column, FromRow, Row, Value};
