//! Span records on their way from a decoder to the log.

use std::collections::BTreeMap;

use blastline_model::observed::{Counter, Exception, RETENTION_DAYS, TraceId};
use chrono::{DateTime, TimeDelta, Utc};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::entry::trace_hash;
use crate::shape::{Kind, Resource, Shape};

const MICROS_A_SECOND: i64 = 1_000_000;
/// The start of 2000. A clock that reads less was never set.
const EARLIEST_MICROS: i64 = 946_684_800 * MICROS_A_SECOND;
/// A clock that is ahead by less than this is ordinary skew, and is not reported.
const SKEW_MICROS: i64 = 300 * MICROS_A_SECOND;

bitflags::bitflags! {
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
    pub struct Flags: u8 {
        const ERROR = 1;
        /// The record is a consumer's link, filed under the trace that it points into, with the
        /// linked span as its parent. It thus lands in the producer's shard.
        const LINK = 1 << 1;
        /// The span's links have records of their own.
        const HAS_LINKS = 1 << 2;
        /// The span says that its parent is in another process.
        const REMOTE_PARENT = 1 << 3;
        /// The ids were made up, for a line of an access log.
        const UNTRACED = 1 << 4;
        /// An earlier import counted the span. It is here only for new spans of its trace to pair with.
        const COUNTED = 1 << 5;
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SpanRecord {
    pub trace: TraceId,
    pub id: u64,
    /// Zero for a root.
    pub parent: u64,
    /// Microseconds since 1970 by the sender's clock. It only orders a span among its siblings.
    pub start: i64,
    /// In microseconds.
    pub duration: f32,
    /// The second that the span counts under, which [`SpanBatch::stamp`] sets.
    pub seen: u32,
    /// How many spans this one stands for.
    pub weight: f32,
    /// From [`SpanBatch::shape`].
    pub shape: u32,
    pub flags: Flags,
}

/// The span id for a line of an access log. It is odd if the `hash` also covers the line before.
pub fn line_id(hash: u64, follows_a_line: bool) -> u64 {
    (hash & !1).max(2) | u64::from(follows_a_line)
}

impl SpanRecord {
    /// Whether this is a line of an access log whose id also covers the line before it.
    pub fn follows_a_line(&self) -> bool {
        self.flags.contains(Flags::UNTRACED) && self.id & 1 == 1
    }

    pub(crate) fn end(&self) -> i64 {
        self.start.saturating_add(self.duration as i64)
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct SpanBatch {
    pub records: Vec<SpanRecord>,
    /// Travel through the log with the spans, so that they are as exact as the counts.
    pub counters: BTreeMap<Counter, u64>,
    pub(crate) shapes: Shapes,
    resource: Vec<u8>,
    scratch: Vec<u8>,
}

impl SpanBatch {
    /// Names the process of the shapes that follow.
    pub fn set_resource(&mut self, resource: &Resource<'_>) {
        self.resource.clear();
        append(resource, &mut self.resource);
    }

    /// The number by which a record refers to this shape.
    pub fn shape(&mut self, shape: &Shape<'_>) -> u32 {
        self.shape_with(shape, None)
    }

    /// The same for a span that may have recorded an exception, which is stored after its shape.
    pub fn shape_with(&mut self, shape: &Shape<'_>, exception: Option<&Exception>) -> u32 {
        self.scratch.clone_from(&self.resource);
        append(shape, &mut self.scratch);
        exception.into_iter().for_each(|exception| append(exception, &mut self.scratch));
        self.shapes.intern(&self.scratch)
    }

    /// What a record's shape number stands for.
    pub fn describe(&self, record: &SpanRecord) -> Option<(Resource<'static>, Shape<'static>)> {
        postcard::from_bytes(self.shapes.get(record.shape)).ok()
    }

    pub fn count(&mut self, counter: Counter, by: u64) {
        if by > 0 {
            *self.counters.entry(counter).or_default() += by;
        }
    }

    pub fn counted(&self, counter: Counter) -> u64 {
        self.counters.get(&counter).copied().unwrap_or_default()
    }

    /// The end of the newest span whose clock can be believed.
    pub fn newest(&self, now: DateTime<Utc>) -> Option<DateTime<Utc>> {
        let believable = EARLIEST_MICROS..=now.timestamp_micros() + SKEW_MICROS;
        let ends = self.records.iter().map(SpanRecord::end).filter(|end| believable.contains(end));
        ends.max().and_then(DateTime::from_timestamp_micros)
    }

    /// Depends on which spans are here, and not on their order, batching or format. Digests add.
    pub fn digest(&self) -> u64 {
        let hash = |record: &SpanRecord| {
            // Digests are stored, and know a logged line by its trace id alone.
            let id = if record.flags.contains(Flags::UNTRACED) { 1 } else { record.id };
            xxh3_64(&(trace_hash(record.trace) ^ id).to_le_bytes())
        };
        self.records.iter().map(hash).fold(0, u64::wrapping_add)
    }

    /// For each record, a number that only its copies share, in any file or format. These are stored.
    pub fn fingerprints(&self) -> Vec<u64> {
        let is_server = |shape| {
            postcard::from_bytes::<(Resource<'_>, Shape<'_>)>(shape).is_ok_and(|it| it.1.kind == Kind::Server)
        };
        let serves: Vec<_> = self.shapes.iter().map(is_server).collect();
        let fingerprint = |record: &SpanRecord| {
            if record.flags.contains(Flags::UNTRACED) {
                return record.id;
            }
            // A link has its consumer's id, and Zipkin gives a client span and its server span one id.
            let linked = if record.flags.contains(Flags::LINK) { record.parent } else { 0 };
            let ids = u128::from(record.id) << 64 | u128::from(linked);
            let side = u64::from(serves[record.shape as usize]);
            xxh3_64_with_seed([record.trace.0, ids.to_le_bytes()].as_flattened(), side)
        };
        self.records.iter().map(fingerprint).collect()
    }

    /// Gives each span the time that it counts under: its end moved by `shift`, or `now` if its clock
    /// is unset or ahead. Spans too old to be kept are counted and dropped.
    pub fn stamp(&mut self, shift: TimeDelta, now: DateTime<Utc>) {
        let shift = shift.num_microseconds().unwrap_or_default();
        let oldest = (now - TimeDelta::days(RETENTION_DAYS)).timestamp_micros();
        let now = now.timestamp_micros();
        let (mut retimed, mut too_old) = (0, 0);
        self.records.retain_mut(|record| {
            let is_span = u64::from(!record.flags.contains(Flags::LINK));
            let mut end = record.end().saturating_add(shift);
            if record.end() < EARLIEST_MICROS || end > now + SKEW_MICROS {
                retimed += is_span;
                end = now;
            }
            record.seen = (end.min(now) / MICROS_A_SECOND) as u32;
            too_old += is_span * u64::from(end < oldest);
            end >= oldest
        });
        self.count(Counter::Retimed, retimed);
        self.count(Counter::TooOld, too_old);
    }

    pub fn absorb(&mut self, other: &Self) {
        let numbers: Vec<u32> = other.shapes.iter().map(|shape| self.shapes.intern(shape)).collect();
        let renumber = |record: &SpanRecord| SpanRecord { shape: numbers[record.shape as usize], ..*record };
        self.records.extend(other.records.iter().map(renumber));
        for (&counter, &by) in &other.counters {
            self.count(counter, by);
        }
    }
}

fn append(value: &impl serde::Serialize, bytes: &mut Vec<u8>) {
    postcard::to_io(value, bytes).expect("writing to a vector cannot fail");
}

/// Encoded shapes, each kept once.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Shapes {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    by_hash: FxHashMap<u64, u32>,
}

impl Shapes {
    pub fn intern(&mut self, shape: &[u8]) -> u32 {
        *self.by_hash.entry(xxh3_64(shape)).or_insert_with(|| {
            self.bytes.extend_from_slice(shape);
            self.ends.push(self.bytes.len());
            self.ends.len() as u32 - 1
        })
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn get(&self, number: u32) -> &[u8] {
        let start = number.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.bytes[start..self.ends[number as usize]]
    }

    fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len() as u32).map(|number| self.get(number))
    }
}
