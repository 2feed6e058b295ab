//! A span as every format gives it, and the builder that reduces it to records.

use blastline_model::observed::{Counter, Exception, TraceId};
use blastline_pairing::{Flags, Kind, MessageStep, Resource, SpanBatch, SpanRecord, Subject};

use crate::attributes::{Attribute, Attributes, Name};
use crate::classify;
use crate::rules::Rules;

const UNNAMED_SERVICE: &str = "unknown_service";
/// In span flags: that remoteness is known, and that the parent is remote.
const REMOTE_PARENT: u32 = 0x300;
/// Keeps sums far from overflow, whatever threshold a span claims.
const MAX_WEIGHT: f64 = 1e9;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Status {
    #[default]
    Unset,
    Ok,
    Error,
}

impl Status {
    pub fn from_code(code: u64) -> Self {
        match code {
            1 => Self::Ok,
            2 => Self::Error,
            _ => Self::Unset,
        }
    }
}

pub fn kind_from_code(code: u64) -> Kind {
    match code {
        1 => Kind::Internal,
        2 => Kind::Server,
        3 => Kind::Client,
        4 => Kind::Producer,
        5 => Kind::Consumer,
        _ => Kind::Unset,
    }
}

/// An id is `None` if it has the wrong length, and zero if it is absent.
#[derive(Default)]
pub struct Span<'a> {
    pub trace: Option<u128>,
    pub id: Option<u64>,
    pub parent: Option<u64>,
    pub name: &'a [u8],
    pub kind: Kind,
    /// Nanoseconds since 1970.
    pub start: u64,
    pub end: u64,
    pub status: Status,
    pub trace_state: &'a [u8],
    pub flags: u32,
    pub attributes: Attributes<'a>,
    pub links: Vec<(u128, u64)>,
    /// The last that it recorded.
    pub exception: Option<Exception>,
    /// For a line of an access log, with the caller that it names.
    pub logged: Option<Option<&'a str>>,
}

/// The good spans of a request, and what its sender should hear about the rest.
#[derive(Debug, Default, PartialEq)]
pub struct Decoded {
    pub batch: SpanBatch,
    /// Why the first bad span was refused, or a warning.
    pub message: Option<String>,
}

pub struct Builder<'r> {
    rules: &'r Rules,
    decoded: Decoded,
    accepted: u64,
    /// Of the current resource.
    weight: f32,
    synthetic: bool,
}

impl<'r> Builder<'r> {
    pub fn new(rules: &'r Rules) -> Self {
        Self { rules, decoded: Decoded::default(), accepted: 0, weight: 1.0, synthetic: false }
    }

    /// The attribute that a key names, if it is one that is read.
    #[inline]
    pub fn name(&self, key: &[u8]) -> Option<Name> {
        let marks = self.rules.synthetic.attributes.iter().any(|name| name.as_bytes() == key);
        if marks { Some(Attribute::Marked.into()) } else { Name::of(key) }
    }

    pub fn len(&self) -> usize {
        self.decoded.batch.records.len()
    }

    /// Names the process of the spans that follow.
    pub fn resource(&mut self, attributes: &Attributes<'_>) {
        let text = |attribute| attributes.text(attribute);
        let service = text(Attribute::Service).unwrap_or(UNNAMED_SERVICE.into());
        let ratio = self.rules.sampling_by_service.get(&*service).copied().or(self.rules.sampling);
        self.weight = ratio.map_or(1.0, |ratio| ratio.recip().min(MAX_WEIGHT) as f32);
        self.synthetic = attributes.holds(Attribute::Marked)
            || self.rules.synthetic.services.iter().any(|name| *name == service);
        self.decoded.batch.set_resource(&Resource {
            service,
            namespace: text(Attribute::Namespace),
            environment: text(Attribute::Environment).or(self.rules.environment.as_deref().map(Into::into)),
            version: text(Attribute::Version),
            revision: text(Attribute::Revision),
        });
    }

    pub fn span(&mut self, span: &Span<'_>) {
        let (trace, id, parent) = match (span.trace, span.id, span.parent) {
            (None | Some(0), ..) => {
                return self.reject("a trace id must be 16 bytes (32 hex digits), not all zero");
            }
            (_, None | Some(0), _) => {
                return self.reject("a span id must be 8 bytes (16 hex digits), not all zero");
            }
            (.., None) => return self.reject("a parent span id must be 8 bytes (16 hex digits), or empty"),
            (Some(trace), Some(id), Some(parent)) => (trace, id, parent),
        };
        let mut shape = classify::shape(span, &self.rules.synthetic);
        shape.synthetic |= self.synthetic;
        let consumes = matches!(
            shape.subject,
            Subject::Message { step: MessageStep::Receive | MessageStep::Process, .. }
        );
        let links = if consumes { &span.links[..] } else { &[] };

        let mut flags = Flags::empty();
        flags.set(Flags::ERROR, classify::failed(span, shape.kind));
        flags.set(Flags::REMOTE_PARENT, span.flags & REMOTE_PARENT == REMOTE_PARENT);
        flags.set(Flags::UNTRACED, span.logged.is_some());
        // With one of the two times missing, the other still says when.
        let start = if span.start == 0 { span.end } else { span.start };
        // A sampler of traces drops no line of a log.
        let weight =
            if span.logged.is_some() { 1.0 } else { sampled_weight(span.trace_state).unwrap_or(self.weight) };
        let batch = &mut self.decoded.batch;
        let record = SpanRecord {
            trace: TraceId(trace.to_be_bytes()),
            id,
            parent,
            start: (start / 1000) as i64,
            duration: span.end.saturating_sub(start) as f32 / 1000.0,
            seen: 0,
            weight,
            shape: batch.shape_with(&shape, span.exception.as_ref()),
            flags,
        };
        let mut own = record;
        for &(trace, parent) in links.iter().filter(|&&(trace, parent)| trace != 0 && parent != 0) {
            let trace = TraceId(trace.to_be_bytes());
            batch.records.push(SpanRecord { trace, parent, flags: flags | Flags::LINK, ..record });
            own.flags |= Flags::HAS_LINKS;
        }
        batch.records.push(own);
        self.accepted += 1;
    }

    pub fn reject(&mut self, reason: &str) {
        self.decoded.batch.count(Counter::Rejected, 1);
        self.warn(reason);
    }

    pub fn warn(&mut self, message: &str) {
        self.decoded.message.get_or_insert_with(|| message.to_owned());
    }

    /// All that has been built. The resource must be named again.
    pub fn take(&mut self) -> Decoded {
        self.decoded.batch.count(Counter::Accepted, std::mem::take(&mut self.accepted));
        std::mem::take(&mut self.decoded)
    }
}

/// How many spans one stands for, by the rejection threshold in the `ot` entry of its trace state.
fn sampled_weight(trace_state: &[u8]) -> Option<f32> {
    const DIGITS: usize = 14;
    const RANGE: u64 = 1 << (4 * DIGITS);
    let entry =
        trace_state.split(|&byte| byte == b',').find_map(|entry| entry.trim_ascii().strip_prefix(b"ot="))?;
    let digits = entry.split(|&byte| byte == b';').find_map(|field| field.strip_prefix(b"th:"))?;
    if digits.len() > DIGITS || !digits.iter().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f')) {
        return None;
    }
    let threshold =
        u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()? << (4 * (DIGITS - digits.len()));
    Some((RANGE as f64 / (RANGE - threshold) as f64).min(MAX_WEIGHT) as f32)
}

#[cfg(test)]
mod tests {
    use super::sampled_weight;

    #[test]
    fn a_threshold_gives_the_adjusted_count() {
        let weights = ["ot=th:0", "ot=th:8", "vendor=x, ot=rv:1;th:c", "ot=th:ffffffffffffff"];
        assert_eq!(weights.map(|state| sampled_weight(state.as_bytes())), [1.0, 2.0, 4.0, 1e9].map(Some));
        for unknown in ["", "ot=rv:1", "ot=th:", "ot=th:C", "ot=th:+8", "ot=th:800000000000000", "not=th:8"] {
            assert_eq!(sampled_weight(unknown.as_bytes()), None, "{unknown}");
        }
    }
}
