//! SQL: schemas and migrations, and the queries in code's strings.

mod embedded;
mod tokens;
mod uses;

#[allow(unused_imports)]
pub(crate) use embedded::tables_named;
