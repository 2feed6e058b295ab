//! Questions and answers, as the command line, the API and their JSON give them.
//!
//! Invariant: a released field keeps its name and meaning. Fields are only added.

mod coverage;
mod drift;
mod impact;
mod map;
mod page;
mod request;
mod status;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;
use utoipa::ToSchema;

pub use coverage::{
    Coverage, LanguageCoverage, Listing, Mode, PathCoverage, PathStatus, References, RepoCoverage,
};
pub use drift::{Drift, UnexplainedCall, UnhandledEndpoint, UnusedEndpoint};
pub use impact::{Change, Changed, Gap, GapKind, GapSubject, Impact, Impacted, ImpactedService};
pub use map::{DatastoreUse, Entry, JoinedBy, MapEdge, Service, ServiceMap, TopicRole, TopicUse};
pub use page::{Page, Paging};
pub use request::{Direction, ImpactRequest, Length, Scope};
pub use status::{FileProblem, IndexReport, RepoStatus, SilentService, Status, TraceStatus};

use crate::{EdgeKind, NodeKind, Provenance};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Node {
    #[schema(value_type = String)]
    pub id: SmolStr,
    pub kind: NodeKind,
    #[schema(value_type = String)]
    pub name: SmolStr,
    /// Null for what only traces have shown.
    #[schema(value_type = Option<String>)]
    pub repo: Option<SmolStr>,
    /// Relative to the repository, with `/`.
    #[schema(value_type = Option<String>)]
    pub file: Option<SmolStr>,
    pub line: Option<u32>,
    /// The first of `services`.
    #[schema(value_type = Option<String>)]
    pub service: Option<SmolStr>,
    /// Empty for a library, a contract or a topic.
    #[schema(value_type = Vec<String>)]
    pub services: Vec<SmolStr>,
    pub test: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Edge {
    #[schema(value_type = String)]
    pub source: SmolStr,
    #[schema(value_type = String)]
    pub target: SmolStr,
    pub kind: EdgeKind,
    pub provenance: Provenance,
    pub confidence: f64,
    /// Where the source code says so.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sites: Vec<Site>,
    /// The names that an import brings in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<String>)]
    pub specifiers: Vec<SmolStr>,
    /// Where no reference in the source shows the edge, the rules that made it, each as `model: kind`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<String>)]
    pub rules: Vec<SmolStr>,
    /// Any of `virtual`, `type_only`, `dynamic`, `re-export`, `middleware` and `inert`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<String>)]
    pub flags: Vec<SmolStr>,
    /// On an edge seen in traces.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub traffic: Option<Box<Traffic>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Site {
    #[schema(value_type = String)]
    pub file: SmolStr,
    pub line: u32,
    /// From 1, in bytes of UTF-8.
    pub column: u32,
}

/// Counts for the window and environment that were asked about.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Traffic {
    pub calls: u64,
    /// Calls of which only the caller's side was seen.
    pub unanswered: u64,
    pub errors: u64,
    /// From 0 to 1; null without calls.
    pub error_rate: Option<f64>,
    /// What the calls stand for before sampling.
    pub estimated_calls: f64,
    /// The estimate over the days watched; null until that is a whole day.
    pub calls_per_day: Option<f64>,
    /// Health checks and synthetic callers, which count nowhere else.
    pub synthetic: u64,
    pub latency_ms: Option<Percentiles>,
    pub last_seen: Option<DateTime<Utc>>,
    pub trace_ids: Vec<String>,
    /// The latest traces in which it failed, which may be among `trace_ids` too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed_trace_ids: Vec<String>,
}

impl Traffic {
    /// The share of `estimated_calls` and `calls_per_day` that is shown as calls. Unanswered calls are
    /// shown beside that figure, unless they are all there is.
    pub fn shown_share(&self) -> f64 {
        if self.calls == 0 { 1.0 } else { self.calls as f64 / (self.calls + self.unanswered) as f64 }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Percentiles {
    pub p50: f64,
    pub p95: f64,
    pub p99: f64,
}

/// What an answer rests on, and how old that is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Basis {
    /// The time that the answer is for.
    pub now: DateTime<Utc>,
    pub window: Length,
    /// Set when counts by five minutes do not reach the start of a window of up to two days. Traffic is
    /// then counted by whole days, from this midnight.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub widened_to: Option<DateTime<Utc>>,
    /// Null when all environments count.
    pub env: Option<String>,
    pub repos: Vec<IndexedRepo>,
    pub newest_span: Option<DateTime<Utc>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct IndexedRepo {
    pub name: String,
    pub commit: Option<String>,
    /// Whether the graph also holds uncommitted work; null when that is unknown.
    pub dirty: Option<bool>,
    pub indexed_at: DateTime<Utc>,
    /// When most of its source files were not read, their share in percent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub percent_unread: Option<u8>,
}

/// The whole graph, sorted, without times of indexing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Export {
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
}
