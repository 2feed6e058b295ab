//! What pairing hands to the store: signed changes to the counts by day and by interval.
//!
//! Invariant: counts only ever add, so changes may be merged and applied in any order. A negative
//! count withdraws what an earlier change recorded before the rest of its trace came.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    CodeHint, Counter, Deployment, FailureKey, Histogram, Interval, Latency, MAX_TRACE_IDS, Party, PartyId,
    ReleaseId, ServiceName, TraceId,
};
use crate::named_enum;

pub const SECONDS_A_DAY: i64 = 86_400;
const SECONDS_A_QUARTER: i64 = 900;
const MAX_WITHDRAWN_IDS: usize = 32;

named_enum! {
    /// What a tally counts.
    pub enum Relation as "relation" {
        /// Requests that an operation served. It is both source and target.
        Served = (0, "served"),
        Calls = (1, "calls"),
        Rpc = (2, "rpc"),
        Produces = (3, "produces"),
        Consumes = (4, "consumes"),
        /// From producer to consumer, via a topic.
        Flow = (5, "flow"),
        /// As `Served`, but under a release of another service that the requests relied on. It is not
        /// counted by day.
        Relied = (6, "relied"),
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct TallyKey {
    /// Days since 1970, in UTC.
    pub day: i64,
    pub relation: Relation,
    /// Whether an access log showed it. Readers take out what traces showed too.
    pub logged: bool,
    pub source: PartyId,
    pub target: PartyId,
    pub via: Option<PartyId>,
    /// Empty where spans name none.
    pub environment: String,
    /// `None` for the whole day.
    pub slice: Option<Slice>,
}

/// The part of a day's counts that one row by interval holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slice {
    pub interval: Interval,
    /// Only requests are counted by release, and edges are not.
    pub release: Option<ReleaseId>,
    pub stratum: u8,
}

impl Slice {
    /// Sorts calls by what they stand for before sampling, in steps of √2. Strata are stored.
    ///
    /// A sampler may keep every failure and few successes. Counted apart, each can be weighted rightly.
    pub fn stratum(weight: f32) -> u8 {
        ((weight * weight) as u64).max(1).ilog2() as u8
    }
}

pub type Tallies = BTreeMap<TallyKey, Tally>;

/// The counts of [`super::Traffic`], for one day.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Counts {
    pub calls: i64,
    pub unanswered: i64,
    pub errors: i64,
    /// In thousandths, so that a withdrawal is exact.
    pub estimated: i64,
    pub synthetic: i64,
    pub calling_requests: i64,
    pub latency: Latency,
    /// For calls and RPCs, how many there were in each [`Quarter`] of the day.
    pub quarters: Histogram,
}

/// A quarter of an hour, with its synthetic calls apart from the rest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Quarter {
    /// Since 1970.
    pub number: i64,
    pub synthetic: bool,
}

impl Quarter {
    /// The bucket of [`Counts::quarters`] for a time in seconds since 1970. Buckets are stored.
    pub fn bucket(seconds: u32, synthetic: bool) -> u16 {
        (i64::from(seconds) % SECONDS_A_DAY / SECONDS_A_QUARTER * 2) as u16 + u16::from(synthetic)
    }

    pub fn of_bucket(day: i64, bucket: u16) -> Self {
        let number = day * (SECONDS_A_DAY / SECONDS_A_QUARTER) + i64::from(bucket / 2);
        Self { number, synthetic: bucket % 2 == 1 }
    }
}

impl Counts {
    /// Everything that was seen, whatever came of it.
    pub fn seen(&self) -> i64 {
        self.calls + self.unanswered + self.synthetic
    }

    fn numbers(&mut self) -> [&mut i64; 6] {
        let Self { calls, unanswered, errors, estimated, synthetic, calling_requests, .. } = self;
        [calls, unanswered, errors, estimated, synthetic, calling_requests]
    }

    pub fn merge(&mut self, mut other: Self) {
        for (sum, term) in self.numbers().into_iter().zip(other.numbers()) {
            *sum = sum.saturating_add(*term);
        }
        self.latency.merge(&other.latency);
        self.quarters.merge(&other.quarters);
    }

    /// Takes out the withdrawals that found nothing to withdraw.
    pub fn take_negative(&mut self) -> Self {
        let (latency, quarters) = (self.latency.take_negative(), self.quarters.take_negative());
        let mut negative = Self { latency, quarters, ..Self::default() };
        for (number, taken) in self.numbers().into_iter().zip(negative.numbers()) {
            (*number, *taken) = ((*number).max(0), (*number).min(0));
        }
        negative
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tally {
    pub counts: Counts,
    /// Seconds since 1970.
    pub first_seen: i64,
    pub last_seen: i64,
    pub trace_ids: Vec<TraceId>,
    /// Examples in which the call failed. Any of `trace_ids` that did is among them.
    pub failed_ids: Vec<TraceId>,
    /// Traces that no longer serve as examples.
    pub withdrawn_ids: Vec<TraceId>,
}

impl Default for Tally {
    fn default() -> Self {
        Self {
            counts: Counts::default(),
            first_seen: i64::MAX,
            last_seen: i64::MIN,
            trace_ids: Vec::new(),
            failed_ids: Vec::new(),
            withdrawn_ids: Vec::new(),
        }
    }
}

impl Tally {
    pub fn add_example(&mut self, trace: TraceId, has_failed: bool) {
        if self.withdrawn_ids.last() == Some(&trace) {
            self.withdrawn_ids.pop();
        }
        for ids in std::iter::once(&mut self.trace_ids).chain(has_failed.then_some(&mut self.failed_ids)) {
            if ids.len() < MAX_TRACE_IDS && !ids.contains(&trace) {
                ids.push(trace);
            }
        }
    }

    pub fn withdraw_example(&mut self, trace: TraceId) {
        self.trace_ids.retain(|&id| id != trace);
        self.failed_ids.retain(|&id| id != trace);
        if self.withdrawn_ids.len() < MAX_WITHDRAWN_IDS && self.withdrawn_ids.last() != Some(&trace) {
            self.withdrawn_ids.push(trace);
        }
    }

    /// Adds a later change. Its examples come first, since tracing backends keep only recent traces.
    pub fn merge(&mut self, mut later: Self) {
        self.counts.merge(later.counts);
        self.first_seen = self.first_seen.min(later.first_seen);
        self.last_seen = self.last_seen.max(later.last_seen);
        for (ids, newer) in [(&mut self.trace_ids, later.trace_ids), (&mut self.failed_ids, later.failed_ids)]
        {
            ids.retain(|id| !later.withdrawn_ids.contains(id) && !newer.contains(id));
            ids.splice(..0, newer);
            ids.truncate(MAX_TRACE_IDS);
        }
        self.withdrawn_ids.append(&mut later.withdrawn_ids);
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SeenParty {
    pub party: Party,
    pub declared_route: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Changes {
    /// Holds every party that `tallies` and `intervals` name.
    pub parties: BTreeMap<PartyId, SeenParty>,
    /// By day.
    pub tallies: Tallies,
    pub intervals: Tallies,
    /// Signed, as the tallies are.
    pub failures: BTreeMap<FailureKey, i64>,
    pub code: BTreeSet<(PartyId, CodeHint)>,
    pub deployments: Vec<(ServiceName, Deployment)>,
    pub counters: BTreeMap<Counter, u64>,
}

impl Changes {
    pub fn add_party(&mut self, party: Party, declared_route: bool) -> PartyId {
        let id = party.id();
        self.parties.entry(id).or_insert(SeenParty { party, declared_route }).declared_route |=
            declared_route;
        id
    }

    pub fn add_tally(&mut self, key: TallyKey, tally: Tally) {
        let tallies = if key.slice.is_some() { &mut self.intervals } else { &mut self.tallies };
        tallies.entry(key).or_default().merge(tally);
    }

    pub fn count(&mut self, counter: Counter, by: u64) {
        if by > 0 {
            *self.counters.entry(counter).or_default() += by;
        }
    }
}
