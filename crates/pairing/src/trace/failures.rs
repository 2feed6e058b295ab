//! Says of each request that went wrong whether that began in it, and which exception it recorded.

use blastline_model::observed::{Interval, Outcome, ReleaseId};

use super::Placed;
use super::requests::Cause;
use crate::batch::Flags;
use crate::catalog::{End, Layer, Role};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Failure {
    pub interval: Interval,
    pub operation: End,
    pub environment: Option<u32>,
    pub release: Option<ReleaseId>,
    pub outcome: Outcome,
    /// A number in the catalog.
    pub exception: Option<u32>,
}

/// What a request's spans, and those of its neighbours, say against it.
#[derive(Clone, Copy, Default)]
struct Marks {
    has_failed_callee: bool,
    has_unanswered_call: bool,
    is_refused: bool,
    /// The span whose exception tells most.
    thrower: Option<usize>,
}

pub(super) fn sight(placed: Placed<'_>, failures: &mut Vec<Failure>) {
    let trace = placed.trace;
    let spans = (0..trace.tree.spans.len()).filter(|&at| !trace.span(at).has(Flags::LINK));
    let has_failed = |at: usize| trace.span(at).has(Flags::ERROR);
    failures.clear();
    if !spans.clone().any(|at| has_failed(at) || trace.traits(at).exception.is_some()) {
        return;
    }

    // Of several exceptions, one that failed its span and has frames; of those, the first to be thrown.
    let precedence = |at: usize| {
        let traits = trace.traits(at);
        let lacks_frames =
            traits.exception.is_none_or(|it| trace.catalog.exceptions.get(it).frames.is_empty());
        (!has_failed(at), lacks_frames, trace.span(at).record.end(), traits.hash)
    };
    let mut marks = vec![Marks::default(); placed.requests.len()];
    for at in spans {
        let (place, traits) = (placed.places[at], trace.traits(at));
        let own = &mut marks[place.request];
        let is_unanswered = place.call == Some(at) && !place.wrapper && place.answers == 0;
        own.has_unanswered_call |= is_unanswered
            && has_failed(at)
            && matches!(traits.role, Role::Outgoing(Layer::Http | Layer::Rpc));
        if traits.exception.is_some() && own.thrower.is_none_or(|other| precedence(at) < precedence(other)) {
            own.thrower = Some(at);
        }
    }
    for (at, request) in placed.requests.iter().enumerate() {
        let Cause::Call(parent) = request.cause else { continue };
        let place = placed.places[parent];
        let call_failed = place.call.is_some_and(has_failed);
        marks[at].is_refused = call_failed;
        marks[place.request].has_failed_callee |= call_failed || request.facts.error;
    }

    for (request, marks) in placed.requests.iter().zip(marks) {
        let facts = request.facts;
        let outcome = match (facts.error, marks) {
            _ if request.cause == Cause::Unknown || facts.synthetic || facts.logged => continue,
            (true, Marks { has_failed_callee: true, .. }) => Outcome::PassedOn,
            (true, Marks { has_unanswered_call: true, .. }) => Outcome::Unanswered,
            (true, _) => Outcome::Failed,
            (false, Marks { has_failed_callee: true, .. }) => continue,
            (false, Marks { is_refused: true, .. }) => Outcome::Refused,
            (false, Marks { thrower: Some(_), .. }) => Outcome::Handled,
            (false, _) => continue,
        };
        failures.push(Failure {
            interval: Interval::of_seconds(facts.seen.into()),
            operation: request.end(),
            environment: facts.environment,
            release: facts.release,
            outcome,
            exception: marks.thrower.and_then(|at| trace.traits(at).exception),
        });
    }
}
