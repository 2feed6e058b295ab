//! Counts by five minutes and by release, which are kept for two days beside the daily ones.

use chrono::{DateTime, TimeDelta, Utc};
use xxhash_rust::xxh3::xxh3_64;

use super::{Deployment, Latency, PartyId, ServiceName};

/// How long counts by interval are kept, and so the longest window that they answer.
pub const INTERVALS_KEPT: TimeDelta = TimeDelta::days(2);

/// Five minutes, by their number since 1970.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Interval(pub i64);

impl Interval {
    pub const SECONDS: i64 = 300;

    pub const fn of(time: DateTime<Utc>) -> Self {
        Self::of_seconds(time.timestamp())
    }

    pub const fn of_seconds(seconds: i64) -> Self {
        Self(seconds.div_euclid(Self::SECONDS))
    }

    pub fn start(self) -> DateTime<Utc> {
        DateTime::from_timestamp_secs(self.0 * Self::SECONDS).unwrap_or_default()
    }

    pub fn end(self) -> DateTime<Utc> {
        Self(self.0 + 1).start()
    }
}

/// One version of one service, in any environment. It is stored, so how it is made never changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ReleaseId(pub i64);

impl ReleaseId {
    /// `None` if the deployment names neither a version nor a revision.
    pub fn of(service: &ServiceName, deployment: &Deployment) -> Option<Self> {
        Self::named(service, deployment.version.as_deref(), deployment.revision.as_deref())
    }

    pub fn named(service: &ServiceName, version: Option<&str>, revision: Option<&str>) -> Option<Self> {
        let [namespace, version, revision] =
            [service.namespace.as_deref(), version, revision].map(Option::unwrap_or_default);
        let hash = xxh3_64([namespace, &service.name, version, revision].join("\0").as_bytes());
        // The store writes zero for no release.
        (!version.is_empty() || !revision.is_empty()).then_some(Self((hash >> 1).max(1) as i64))
    }
}

/// Requests that one operation served in one interval, all sampled at about the same rate.
/// Health checks and synthetic callers are left out.
#[derive(Debug, Clone, PartialEq)]
pub struct IntervalCounts {
    pub interval: Interval,
    pub operation: PartyId,
    /// Empty where spans name none.
    pub environment: String,
    /// The release that served them, or one of another service that they relied on.
    pub release: Option<ReleaseId>,
    /// Whether an access log showed them. Traces may show the same requests.
    pub logged: bool,
    pub calls: u64,
    pub errors: u64,
    /// What one call stands for before sampling.
    pub weight: f64,
    pub first_seen: DateTime<Utc>,
    pub last_seen: DateTime<Utc>,
    pub latency: Latency,
}
