//! Databases: SQL schemas, migrations and queries, wherever they are written, and schema languages.

mod alterations;
mod mappers;
pub(super) mod prisma;
mod schema;
mod statements;
mod strings;

use blastline_model::{FileFacts, Key};

use super::document;
use super::manifests::xml;

pub(super) use schema::{changelogs, read};
pub(super) use strings::read as read_strings;

/// Whether an XML file may be a mapper or a changelog, by where it lies.
pub(super) fn may_be_xml_at(path: &str) -> bool {
    mappers::may_be_at(path) || changelogs::may_be_at(path)
}

pub(super) fn read_xml(text: &str, facts: &mut FileFacts) {
    if !text.contains(&format!("<{}", changelogs::ROOT)) {
        return mappers::read(text, facts);
    }
    if let Some(changelog) = xml::parse(text, &mut facts.problems) {
        changelogs::read(&facts.path, &[document::xml(&changelog)], &mut facts.declarations);
    }
}

/// The columns that a query names. A piece of one has the tables `around` it.
fn columns(sql: &str, around: &[String]) -> impl Iterator<Item = Key> + use<> {
    blastline_sql::columns_named(sql, around).into_iter().map(|(table, name)| Key::Column { table, name })
}

/// The tables and the columns that a query names.
fn keys(sql: &str) -> Vec<Key> {
    let tables = blastline_sql::uses::tables(&blastline_sql::split(sql, 1).0);
    tables.iter().map(|table| Key::table(table.name)).chain(columns(sql, &[])).collect()
}

/// The name that a comment such as `-- name: GetUser :one` gives the query after it.
fn query_name(line: &str) -> Option<&str> {
    let rest = line.trim_start().strip_prefix("--").or(line.trim_start().strip_prefix("/*"))?;
    rest.trim_start().strip_prefix("name:")?.split_whitespace().next()
}

/// What joins a named query to the code that was generated from it, which keeps the comment.
fn query_key(name: &str) -> Key {
    Key::table(&format!("query {name}"))
}
