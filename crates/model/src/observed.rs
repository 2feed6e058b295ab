//! What traces and access logs have shown, as readers see it.
//!
//! Invariant: nothing here refers to the code graph. Observations are stored on their own and
//! linked afterwards, so traces then index equals index then traces.

mod age;
pub mod changes;
mod failures;
mod folding;
mod histogram;
mod intervals;
mod latency;
mod party;
mod refused;
mod traffic;

use std::collections::BTreeMap;

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

pub use age::{Age, RETENTION_DAYS, WINDOW_DAYS, confidence};
pub use failures::{Exception, FailureKey, Failures, Frame, Outcome};
pub use folding::{FOLDED, RARE_CALLS, fold_paths};
pub use histogram::Histogram;
pub use intervals::{INTERVALS_KEPT, Interval, IntervalCounts, ReleaseId};
pub use latency::Latency;
pub use party::{Datastore, Operation, Party, PartyId, ServiceName, Topic};
pub use refused::{Receiver, RefusalCause, RefusedExports};
pub use traffic::{DayTraffic, MAX_TRACE_IDS, TraceId, Traffic};

use crate::{EdgeKind, named_enum};

/// The stretch of time and the environment that a question is about.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Window {
    pub now: DateTime<Utc>,
    /// A window of up to two days holds every [`Interval`] that it touches, and a longer one every UTC day.
    pub length: TimeDelta,
    /// `None` counts all environments.
    pub environment: Option<String>,
}

impl Window {
    /// The default window, over all environments.
    pub fn ending(now: DateTime<Utc>) -> Self {
        Self { now, length: TimeDelta::days(WINDOW_DAYS), environment: None }
    }

    /// Takes the environment as it is stored: empty where spans name none.
    pub fn counts_environment(&self, environment: &str) -> bool {
        self.environment.as_deref().is_none_or(|wanted| wanted == environment)
    }
}

/// Everything seen in the [`RETENTION_DAYS`] before a window's end, with counts for the window.
/// What was last seen before the window is present, with zero calls. Every list is sorted.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Observations {
    /// Changes whenever the stored observations do.
    pub version: i64,
    /// Holds both ends of every edge and flow.
    pub parties: BTreeMap<PartyId, ObservedParty>,
    pub edges: Vec<RuntimeEdge>,
    pub flows: Vec<MessageFlow>,
    pub services: Vec<WatchedService>,
    /// Every environment that has been seen, whichever the window asks for.
    pub environments: Vec<String>,
    /// Whether the counts are by interval. If not, the window's first and last day count whole.
    pub by_interval: bool,
    /// The start of the window's first interval or day.
    pub counted_from: DateTime<Utc>,
    /// The stored parties that are shown as another: a fuller spelling, or the operation behind a peer.
    pub spellings: BTreeMap<PartyId, PartyId>,
}

impl Observations {
    /// The id that a stored party is shown under.
    pub fn shown(&self, stored: PartyId) -> PartyId {
        self.spellings.get(&stored).copied().unwrap_or(stored)
    }

    /// The time of the newest span.
    pub fn newest(&self) -> Option<DateTime<Utc>> {
        self.services.iter().map(|service| service.last_seen).max()
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct ObservedParty {
    pub party: Party,
    /// The requests that an operation served, as its own spans tell them, or the messages sent to a
    /// topic, or the calls made to a datastore, table or peer.
    pub traffic: Traffic,
    /// Whether `http.route` gave a route's path. If not, it is a request's path with its ids
    /// replaced by `{id}`, and may still hold a value that the code treats as a parameter.
    pub declared_route: bool,
    /// The code that the operation's spans name.
    pub code: Vec<CodeHint>,
}

/// The `code.*` attributes of a span.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CodeHint {
    /// Qualified, as the runtime spells it.
    pub function: Option<String>,
    /// As the process saw it, so often absolute.
    pub file: Option<String>,
    pub line: Option<u32>,
}

/// | Kind | Source | Target |
/// |---|---|---|
/// | `runtime_calls`, `runtime_rpc` | operation, outside, unknown caller, peer | operation, datastore, table, peer |
/// | `runtime_produces` | operation | topic |
/// | `runtime_consumes` | operation | topic |
///
/// A query that names tables has an edge to its datastore and one to each table.
#[derive(Debug, Clone, PartialEq)]
pub struct RuntimeEdge {
    pub source: PartyId,
    pub target: PartyId,
    pub kind: EdgeKind,
    pub traffic: Traffic,
}

/// Messages that were followed from the operation that sent them to one that received them.
#[derive(Debug, Clone, PartialEq)]
pub struct MessageFlow {
    pub producer: PartyId,
    pub topic: PartyId,
    pub consumer: PartyId,
    pub traffic: Traffic,
}

/// A service that sent spans or logs. `first_seen` to `last_seen` is how long it has been watched.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WatchedService {
    pub name: ServiceName,
    pub first_seen: DateTime<Utc>,
    pub last_seen: DateTime<Utc>,
    /// Oldest first. Spans that name no version or revision make one that names neither.
    pub deployments: Vec<Deployment>,
}

/// One version of a service in one environment.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Deployment {
    pub first_seen: DateTime<Utc>,
    pub last_seen: DateTime<Utc>,
    pub environment: Option<String>,
    /// From `service.version`.
    pub version: Option<String>,
    /// From `vcs.ref.head.revision`.
    pub revision: Option<String>,
}

named_enum! {
    /// A running total that ingestion keeps in the store.
    pub enum Counter as "counter" {
        /// Spans acknowledged, duplicates included.
        Accepted = (0, "spans_accepted"),
        /// Spans refused for a bad id.
        Rejected = (1, "spans_rejected"),
        /// Spans that had been seen before.
        Duplicate = (2, "spans_duplicate"),
        /// Spans older than anything that is kept.
        TooOld = (3, "spans_too_old"),
        /// Spans whose clock was unset or in the future, and that took their time of arrival.
        Retimed = (4, "spans_retimed"),
        /// Requests and calls counted under an overflow name, because a cap on names was reached.
        Overflowed = (5, "calls_overflowed"),
        /// Spans of a trace too large to pair as a whole.
        Oversized = (6, "spans_in_oversized_traces"),
        /// Batches answered with "try again".
        Deferred = (7, "batches_deferred"),
        /// Entries of the span log that could not be read back.
        Corrupt = (8, "log_entries_corrupt"),
    }
}

/// How ingestion is doing.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct IngestStatus {
    /// Every [`Counter`], by name.
    pub counters: BTreeMap<String, u64>,
    /// Spans that are acknowledged and not yet counted.
    pub backlog: u64,
    #[serde(default)]
    pub refused: Vec<RefusedExports>,
}
