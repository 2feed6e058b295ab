//! What an index run did, and what the store holds.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Listing, Mode};
use crate::observed::IngestStatus;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct IndexReport {
    pub repo: String,
    pub generation: i64,
    /// Whether this run published a new generation.
    pub updated: bool,
    pub files: u64,
    /// How many files this run parsed; the rest came from the cache.
    pub parsed: u64,
    /// How many files of code this run resolved; the rest could not have been affected.
    pub resolved: u64,
    /// Files by language.
    pub languages: BTreeMap<String, u64>,
    /// Files and folders that were not read, by reason.
    pub left_out: BTreeMap<String, u64>,
    /// Nodes by kind.
    pub nodes: BTreeMap<String, u64>,
    /// Edges by kind.
    pub edges: BTreeMap<String, u64>,
    /// Edges by provenance.
    pub provenances: BTreeMap<String, u64>,
    /// References that are `resolved`, `external`, `ambiguous` and `unresolved`.
    pub references: BTreeMap<String, u64>,
    /// Files that could be read only in part, or not at all.
    pub problems: Vec<FileProblem>,
    pub mode: Mode,
    /// Only as it is stored: `coverage` shows it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(ignore, value_type = Object)]
    pub listing: Option<Listing>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FileProblem {
    pub file: String,
    pub line: Option<u32>,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Status {
    pub repos: Vec<RepoStatus>,
    /// Nodes by kind, in code and in traces.
    pub nodes: BTreeMap<String, u64>,
    /// Edges by kind, in code and in traces.
    pub edges: BTreeMap<String, u64>,
    /// Edges by provenance.
    pub provenances: BTreeMap<String, u64>,
    /// Runtime edges by age.
    pub ages: BTreeMap<String, u64>,
    pub traces: TraceStatus,
    pub now: DateTime<Utc>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct RepoStatus {
    pub name: String,
    pub generation: i64,
    pub commit: Option<String>,
    /// Whether the graph also holds uncommitted work; null when that is unknown.
    pub dirty: Option<bool>,
    pub indexed_at: DateTime<Utc>,
    pub files: u64,
    pub nodes: u64,
    pub edges: u64,
    /// References that are `resolved`, `external`, `ambiguous` and `unresolved`.
    pub references: BTreeMap<String, u64>,
    pub problems: Vec<FileProblem>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct TraceStatus {
    pub services: u64,
    pub environments: Vec<String>,
    pub newest_span: Option<DateTime<Utc>>,
    #[serde(default)]
    pub silent: Vec<SilentService>,
    #[serde(flatten)]
    pub ingest: IngestStatus,
}

/// A service whose spans have stopped for much longer than it usually pauses.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SilentService {
    pub name: String,
    pub last_seen: DateTime<Utc>,
}
