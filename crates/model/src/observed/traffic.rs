//! Counts over a window.

use std::fmt;

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};

use super::{Age, Latency, confidence};

pub const MAX_TRACE_IDS: usize = 5;

/// Shown as 32 hex digits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TraceId(pub [u8; 16]);

impl fmt::Display for TraceId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:032x}", u128::from_be_bytes(self.0))
    }
}

/// Health checks and synthetic callers count in `synthetic` and the times seen, and nowhere else.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Traffic {
    /// Calls that were seen to arrive. A call to a datastore or topic needs no second side.
    pub calls: u64,
    /// Calls of which only the caller's side was seen.
    pub unanswered: u64,
    /// Failures among `calls` and `unanswered`. On an edge, either side's failure counts.
    pub errors: u64,
    /// What `calls` and `unanswered` stand for before sampling; their sum where nothing was sampled.
    pub estimated: f64,
    pub synthetic: u64,
    /// On an edge, how many of the source's requests made at least one such call. Over the source's
    /// own `calls`, this is the share of its requests that go on to the target.
    pub calling_requests: u64,
    pub latency: Latency,
    /// Over all that is kept, not just the window.
    pub first_seen: Option<DateTime<Utc>>,
    pub last_seen: Option<DateTime<Utc>>,
    /// Up to [`MAX_TRACE_IDS`], from the latest days.
    pub trace_ids: Vec<TraceId>,
    /// As many in which the call failed, from the window's days.
    pub failed_ids: Vec<TraceId>,
    /// The window's days that had traffic, oldest first.
    pub days: Vec<DayTraffic>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct DayTraffic {
    pub day: NaiveDate,
    /// Answered or not.
    pub calls: u64,
    pub errors: u64,
}

impl Traffic {
    pub fn age(&self, now: DateTime<Utc>) -> Option<Age> {
        self.last_seen.map(|last_seen| Age::of(last_seen, now))
    }

    /// The confidence of an edge with this traffic. A synthetic call proves an edge as any other does.
    pub fn confidence(&self, now: DateTime<Utc>) -> f64 {
        confidence(self.calls + self.unanswered + self.synthetic, self.age(now).unwrap_or(Age::Stale))
    }

    pub fn merge(&mut self, other: &Self) {
        self.calls += other.calls;
        self.unanswered += other.unanswered;
        self.errors += other.errors;
        self.estimated += other.estimated;
        self.synthetic += other.synthetic;
        self.calling_requests += other.calling_requests;
        self.latency.merge(&other.latency);

        let (newer, older) = if other.last_seen > self.last_seen { (other, &*self) } else { (&*self, other) };
        let latest = |newer: &[TraceId], older: &[TraceId]| -> Vec<_> {
            newer
                .iter()
                .chain(older.iter().filter(|id| !newer.contains(id)))
                .take(MAX_TRACE_IDS)
                .copied()
                .collect()
        };
        (self.trace_ids, self.failed_ids) =
            (latest(&newer.trace_ids, &older.trace_ids), latest(&newer.failed_ids, &older.failed_ids));
        self.first_seen = self.first_seen.into_iter().chain(other.first_seen).min();
        self.last_seen = self.last_seen.max(other.last_seen);

        for day in &other.days {
            match self.days.binary_search_by_key(&day.day, |known| known.day) {
                Ok(at) => {
                    self.days[at].calls += day.calls;
                    self.days[at].errors += day.errors;
                }
                Err(at) => self.days.insert(at, *day),
            }
        }
    }
}
