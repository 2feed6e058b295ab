//! Counts each request once more under the release of every other service that it relied on.
//!
//! So a caller's requests can be told apart by the version of a callee, even while two versions run
//! side by side. A request relies on the services that it calls, directly or not, and a consumer on the
//! sender of its message.

use blastline_model::observed::changes::Relation;

use super::requests::Cause;
use super::{Facts, Placed, Sighting};
use crate::catalog::{End, Layer, Role};

/// Bounds the work on a very deep trace.
const MAX_HOPS: usize = 8;

/// A request, and one that was served on its behalf.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Reliance {
    caller: usize,
    service: u32,
    start: i64,
    id: u64,
    /// The first span of the request that was served.
    head: usize,
}

pub(super) fn sight(placed: Placed<'_>, reliances: &mut Vec<Reliance>, sightings: &mut Vec<Sighting>) {
    let trace = placed.trace;
    reliances.clear();
    for (at, request) in placed.requests.iter().enumerate() {
        let (head, traits) = (request.head, trace.traits(request.head));
        if traits.release.is_some() {
            let (service, record) = (traits.service, &trace.span(head).record);
            let callers = std::iter::successors(caller_of(placed, at), |&it| caller_of(placed, it));
            let reliance = |caller| Reliance { caller, service, start: record.start, id: record.id, head };
            reliances.extend(callers.take(MAX_HOPS).map(reliance));
        }
    }
    // Only a request's first call to a service counts. Otherwise those with many calls, which are slower
    // and fail more, would be the likeliest to meet a canary.
    reliances.sort_unstable();
    reliances.dedup_by_key(|it| (it.caller, it.service));
    for &Reliance { caller, head, .. } in &*reliances {
        let request = &placed.requests[caller];
        if request.cause != Cause::Unknown {
            sightings.extend(on_release_of(placed, head, request.end(), request.facts));
        }
    }
}

/// A request of `operation`, under the release that ran a span of another service.
pub(super) fn on_release_of(
    placed: Placed<'_>,
    span: usize,
    operation: End,
    facts: Facts,
) -> Option<Sighting> {
    let other = placed.trace.traits(span);
    let is_own = matches!(operation, End::Operation { service, .. } if service == other.service);
    let facts = Facts { release: other.release, ..facts };
    (other.release.is_some() && !is_own && !facts.synthetic)
        .then(|| Sighting::new(Relation::Relied, operation, operation, facts))
}

/// The request that waited for this one. The sender of a message does not wait.
fn caller_of(placed: Placed<'_>, request: usize) -> Option<usize> {
    let Cause::Call(parent) = placed.requests[request].cause else { return None };
    let place = placed.places[parent];
    (placed.trace.traits(place.call.unwrap_or(parent)).role != Role::Outgoing(Layer::Send))
        .then_some(place.request)
}
