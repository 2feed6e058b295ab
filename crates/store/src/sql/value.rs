//! Parameters in, columns out.

use sqlx::postgres::{PgArguments, PgRow};
use sqlx::sqlite::{SqliteArguments, SqliteRow};
use sqlx::{Arguments, Row as _};

use crate::{Error, Result};

/// A parameter. Nulls keep their type, which PostgreSQL needs.
#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    Integer(Option<i64>),
    Real(Option<f64>),
    Text(Option<String>),
    Bytes(Option<Vec<u8>>),
    /// For `LIST($n)`.
    Integers(Vec<i64>),
    /// For `LIST($n)`.
    Texts(Vec<String>),
}

/// An array of [`Value`]s from anything that converts to one.
#[macro_export]
macro_rules! values {
    ($($value:expr),* $(,)?) => { [$($crate::sql::Value::from($value)),*] };
}

macro_rules! value_from {
    ($($variant:ident: $($type:ty),+;)+) => {$($(
        impl From<$type> for Value {
            fn from(value: $type) -> Self {
                Self::$variant(Some(value.into()))
            }
        }

        impl From<Option<$type>> for Value {
            fn from(value: Option<$type>) -> Self {
                Self::$variant(value.map(Into::into))
            }
        }
    )+)+};
}

value_from! {
    Integer: i64, i32, u32, u16, u8, bool;
    Real: f64;
    Text: String, &String, &str;
    Bytes: Vec<u8>, &[u8];
}

impl From<Vec<i64>> for Value {
    fn from(list: Vec<i64>) -> Self {
        Self::Integers(list)
    }
}

impl From<Vec<String>> for Value {
    fn from(list: Vec<String>) -> Self {
        Self::Texts(list)
    }
}

/// PostgreSQL refuses NUL in text, so both stores keep a replacement character instead.
fn storable(text: String) -> String {
    if text.contains('\0') { text.replace('\0', "\u{fffd}") } else { text }
}

pub(super) fn for_sqlite(values: Vec<Value>) -> Result<SqliteArguments> {
    let mut arguments = SqliteArguments::default();
    for value in values {
        match value {
            Value::Integer(value) => arguments.add(value),
            Value::Real(value) => arguments.add(value),
            Value::Text(value) => arguments.add(value.map(storable)),
            Value::Bytes(value) => arguments.add(value),
            Value::Integers(list) => arguments.add(serde_json::to_string(&list)?),
            Value::Texts(list) => {
                arguments.add(serde_json::to_string(&list.into_iter().map(storable).collect::<Vec<_>>())?)
            }
        }
        .map_err(sqlx::Error::Encode)?;
    }
    Ok(arguments)
}

pub(super) fn for_postgres(values: Vec<Value>) -> Result<PgArguments> {
    let mut arguments = PgArguments::default();
    for value in values {
        match value {
            Value::Integer(value) => arguments.add(value),
            Value::Real(value) => arguments.add(value),
            Value::Text(value) => arguments.add(value.map(storable)),
            Value::Bytes(value) => arguments.add(value),
            Value::Integers(list) => arguments.add(list),
            Value::Texts(list) => arguments.add(list.into_iter().map(storable).collect::<Vec<_>>()),
        }
        .map_err(sqlx::Error::Encode)?;
    }
    Ok(arguments)
}

pub enum Row {
    Sqlite(SqliteRow),
    Postgres(PgRow),
}

impl Row {
    pub fn get<T: Column>(&self, index: usize) -> Result<T> {
        T::read(self, index)
    }
}

/// A type that one column can be read as.
pub trait Column: Sized {
    fn read(row: &Row, index: usize) -> Result<Self>;
}

macro_rules! native_columns {
    ($($type:ty),+) => {$(
        impl Column for Option<$type> {
            fn read(row: &Row, index: usize) -> Result<Self> {
                Ok(match row {
                    Row::Sqlite(row) => row.try_get_unchecked(index)?,
                    Row::Postgres(row) => row.try_get(index)?,
                })
            }
        }
    )+};
}

macro_rules! narrow_columns {
    ($($type:ty),+) => {$(
        impl Column for Option<$type> {
            fn read(row: &Row, index: usize) -> Result<Self> {
                let narrow = |wide: i64| wide.try_into().map_err(|_| Error::Damaged(format!("{wide} is out of range")));
                row.get::<Option<i64>>(index)?.map(narrow).transpose()
            }
        }
    )+};
}

macro_rules! required_columns {
    ($($type:ty),+) => {$(
        impl Column for $type {
            fn read(row: &Row, index: usize) -> Result<Self> {
                row.get::<Option<Self>>(index)?.ok_or_else(|| Error::Damaged(format!("column {index} is null")))
            }
        }
    )+};
}

native_columns!(i64, f64, String, Vec<u8>);
narrow_columns!(u64, i32, u32, u16, u8);
required_columns!(i64, f64, String, Vec<u8>, u64, i32, u32, u16, u8);

impl Column for bool {
    fn read(row: &Row, index: usize) -> Result<Self> {
        Ok(row.get::<i64>(index)? != 0)
    }
}

/// A type that a whole row can be read as. Tuples of [`Column`]s are.
pub trait FromRow: Sized {
    fn from_row(row: &Row) -> Result<Self>;
}

macro_rules! tuple_rows {
    ([$($done:tt)*]) => {};
    ([$(($name:ident $index:literal))*] $next_name:ident $next_index:literal $($rest:tt)*) => {
        impl<$($name: Column,)* $next_name: Column> FromRow for ($($name,)* $next_name,) {
            fn from_row(row: &Row) -> Result<Self> {
                Ok(($(row.get($index)?,)* row.get($next_index)?,))
            }
        }
        tuple_rows!([$(($name $index))* ($next_name $next_index)] $($rest)*);
    };
}

tuple_rows!([] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
