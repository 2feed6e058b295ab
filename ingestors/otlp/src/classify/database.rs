//! Database spans: which datastore, and which tables.

use blastline_pairing::{Kind, Subject, Text};

use super::{split_port, sql};
use crate::attributes::{Attribute, Attributes, lower_case, part};
use crate::redact::{self, Locator};
use crate::span::Span;

const UNNAMED_SQL: &str = "sql";
/// Old or informal names, with the current one.
const RENAMED: [(&str, &str); 20] = [
    ("postgres", "postgresql"),
    ("mssql", "microsoft.sql_server"),
    ("oracle", "oracle.db"),
    ("db2", "ibm.db2"),
    ("h2", "h2database"),
    ("dynamodb", "aws.dynamodb"),
    ("cosmosdb", "azure.cosmosdb"),
    ("redshift", "aws.redshift"),
    ("spanner", "gcp.spanner"),
    ("hanadb", "sap.hana"),
    ("maxdb", "sap.maxdb"),
    ("firebird", "firebirdsql"),
    ("informix", "ibm.informix"),
    ("netezza", "ibm.netezza"),
    ("ingres", "actian.ingres"),
    ("adabas", "softwareag.adabas"),
    ("intersystems_cache", "intersystems.cache"),
    ("sqlserver", "microsoft.sql_server"),
    ("sqlite3", "sqlite"),
    ("other_sql", UNNAMED_SQL),
];
const USUAL_PORTS: [(&str, i64); 11] = [
    ("postgresql", 5432),
    ("mysql", 3306),
    ("mariadb", 3306),
    ("redis", 6379),
    ("valkey", 6379),
    ("mongodb", 27017),
    ("memcached", 11211),
    ("cassandra", 9042),
    ("elasticsearch", 9200),
    ("microsoft.sql_server", 1433),
    ("oracle.db", 1521),
];
/// Their statements hold keys and documents, which must not be taken for tables.
const NOT_SQL: [&str; 8] =
    ["redis", "valkey", "memcached", "mongodb", "elasticsearch", "opensearch", "aws.dynamodb", "neo4j"];

pub fn subject<'a>(span: &Span<'a>) -> Option<Subject<'a>> {
    let attributes = &span.attributes;
    let statement =
        attributes.bytes(Attribute::DbStatement).or_else(|| attributes.bytes(Attribute::SqlStatement));
    let system = match attributes.text(Attribute::DbSystem).map(lower_case) {
        _ if span.kind == Kind::Server => return None,
        Some(system) => RENAMED.iter().find(|(old, _)| *old == system).map_or(system, |&(_, new)| new.into()),
        None => statement.map(|_| UNNAMED_SQL.into())?,
    };
    let mut tables = statement.filter(|_| !NOT_SQL.contains(&&*system)).map(sql::tables).unwrap_or_default();
    tables.extend(attributes.text(Attribute::DbTable).map(|table| {
        lower_case(part(&table, |table| {
            table.rsplit('.').next().unwrap_or(table).trim_matches(['"', '`', '[', ']'])
        }))
    }));
    tables.retain(|table| !table.is_empty());
    tables.sort();
    tables.dedup();
    // `db.namespace` may add a schema after the database, which `db.name` never did.
    let name = attributes.redacted(Attribute::DbName, redact::database).map(|name| match &*system {
        "postgresql" => part(&name, |name| name.split('|').next().unwrap_or(name)),
        _ => name,
    });
    Some(Subject::Query { host: host(attributes, &system), system, name, tables })
}

fn host<'a>(attributes: &Attributes<'a>, system: &str) -> Option<Text<'a>> {
    let host = |attribute| attributes.redacted(attribute, redact::host);
    let address = (host(Attribute::Host))
        .or_else(|| attributes.redacted(Attribute::DbUrl, host_in_url))
        .or_else(|| host(Attribute::PeerService))
        .or_else(|| host(Attribute::Address))?;
    let host = lower_case(part(&address, |address| split_port(address).0));
    Some(match split_port(&address).1.or_else(|| attributes.integer(Attribute::Port)) {
        Some(port) if port > 0 && !USUAL_PORTS.contains(&(system, port)) => format!("{host}:{port}").into(),
        _ => host,
    })
}

/// Only a URL or a list of settings is sure to name a host.
fn host_in_url(url: Text<'_>) -> Text<'_> {
    part(&url, |url| if url.contains("://") || url.contains('=') { Locator::of(url).host } else { "" })
}
