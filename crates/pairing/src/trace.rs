//! What one trace counts for.
//!
//! Invariant: the result depends on the set of spans alone. Spans are put in an order of their own
//! before anything is decided.

mod calls;
mod failures;
mod messages;
mod reliance;
mod requests;
mod tree;

use blastline_model::observed::ReleaseId;
use blastline_model::observed::changes::Relation;

use crate::batch::{Flags, SpanRecord};
use crate::catalog::{Catalog, End, Traits};
use crate::shape::Kind;
pub(crate) use failures::Failure;
use requests::{Place, Request};
use tree::SpanTree;

/// A record whose `shape` is a number in the catalog, with where in the log it first came.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Span {
    pub record: SpanRecord,
    pub position: i64,
}

impl Span {
    pub fn has(&self, flag: Flags) -> bool {
        self.record.flags.contains(flag)
    }

    /// Equal for the copies of a span. Zipkin gives a client span and its server span one id.
    pub fn identity(&self, catalog: &Catalog) -> (Option<u64>, u64, bool) {
        let linked = self.has(Flags::LINK).then_some(self.record.parent);
        (linked, self.record.id, catalog.traits(self.record.shape).kind == Kind::Server)
    }
}

/// One thing to count.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Sighting {
    pub relation: Relation,
    pub source: End,
    pub target: End,
    pub via: Option<End>,
    pub facts: Facts,
    /// The request that made the call, until all but its first such call have been struck.
    pub by_request: Option<usize>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Facts {
    pub environment: Option<u32>,
    pub release: Option<ReleaseId>,
    pub seen: u32,
    pub duration: f32,
    pub weight: f32,
    pub error: bool,
    pub synthetic: bool,
    pub unanswered: bool,
    pub logged: bool,
    /// Whether a span that is still on its way would change this.
    pub provisional: bool,
    /// Of the span that this is about.
    pub position: i64,
}

/// Working memory, kept from one trace to the next.
#[derive(Default)]
pub(crate) struct Pairer {
    tree: SpanTree,
    places: Vec<Place>,
    requests: Vec<Request>,
    deliveries: Vec<messages::Delivery>,
    reliances: Vec<reliance::Reliance>,
    pub sightings: Vec<Sighting>,
    pub failures: Vec<Failure>,
    /// The code that operations ran.
    pub code: Vec<(End, u32)>,
}

impl Pairer {
    /// Replaces `sightings`, `failures` and `code` by those of this trace, and gives its count of distinct spans.
    pub fn pair(&mut self, catalog: &Catalog, spans: impl Iterator<Item = Span>) -> usize {
        self.tree.rebuild(catalog, spans);
        self.sightings.clear();
        self.code.clear();
        let trace = Trace { catalog, tree: &self.tree };
        requests::place(trace, &mut self.places, &mut self.requests);
        let placed = Placed { trace, places: &self.places, requests: &self.requests };
        calls::sight(placed, &mut self.sightings);
        failures::sight(placed, &mut self.failures);
        calls::note_code(placed, &mut self.code);
        messages::sight(placed, &mut self.deliveries, &mut self.sightings);
        keep_first_call_of_each_request(&mut self.sightings);
        reliance::sight(placed, &mut self.reliances, &mut self.sightings);
        self.tree.spans.iter().filter(|span| !span.has(Flags::LINK)).count()
    }
}

fn keep_first_call_of_each_request(sightings: &mut [Sighting]) {
    let call = |sighting: &Sighting| (sighting.by_request, sighting.relation, sighting.target);
    sightings.sort_by_key(|sighting| (call(sighting), sighting.facts.synthetic));
    for alike in sightings.chunk_by_mut(|a, b| call(a) == call(b)) {
        for repeat in &mut alike[1..] {
            repeat.by_request = None;
        }
    }
}

#[derive(Clone, Copy)]
struct Trace<'a> {
    catalog: &'a Catalog,
    tree: &'a SpanTree,
}

impl<'a> Trace<'a> {
    fn span(self, at: usize) -> &'a Span {
        &self.tree.spans[at]
    }

    fn traits(self, at: usize) -> &'a Traits {
        self.catalog.traits(self.span(at).record.shape)
    }

    /// What a span says of itself.
    fn facts(self, at: usize) -> Facts {
        let (span, traits) = (self.span(at), self.traits(at));
        Facts {
            environment: traits.environment,
            release: traits.release,
            seen: span.record.seen,
            duration: span.record.duration,
            weight: span.record.weight,
            error: span.has(Flags::ERROR),
            synthetic: traits.synthetic,
            unanswered: false,
            logged: span.has(Flags::UNTRACED),
            provisional: false,
            position: span.position,
        }
    }
}

/// A trace whose spans have been gathered into requests.
#[derive(Clone, Copy)]
struct Placed<'a> {
    trace: Trace<'a>,
    places: &'a [Place],
    requests: &'a [Request],
}

impl<'a> Placed<'a> {
    fn request_of(self, span: usize) -> &'a Request {
        &self.requests[self.places[span].request]
    }
}

impl Sighting {
    fn new(relation: Relation, source: End, target: End, facts: Facts) -> Self {
        Self { relation, source, target, via: None, facts, by_request: None }
    }
}
