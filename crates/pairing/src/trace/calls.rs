//! Counts a trace's requests, and the calls, queries and sends that they made.

use blastline_model::observed::changes::Relation;

use super::requests::{Cause, Request};
use super::tree::Parent;
use super::{Facts, Placed, Sighting, messages};
use crate::batch::Flags;
use crate::catalog::{End, Layer, Role, Specificity};
use crate::shape::Kind;

pub(super) fn sight(placed: Placed<'_>, sightings: &mut Vec<Sighting>) {
    for request in placed.requests {
        sight_request(placed, request, sightings);
    }
    for (at, place) in placed.places.iter().enumerate() {
        if place.call == Some(at) && !place.wrapper {
            sight_outgoing(placed, at, sightings);
        }
    }
}

fn sight_request(placed: Placed<'_>, request: &Request, sightings: &mut Vec<Sighting>) {
    let (trace, callee) = (placed.trace, request.end());
    let relation =
        if matches!(request.specificity, Specificity::Rpc(_)) { Relation::Rpc } else { Relation::Calls };
    let from = |source: End| Sighting::new(relation, source, callee, request.facts);
    match request.cause {
        Cause::Message | Cause::Unknown => return,
        // An acknowledgement or an empty poll is no work of the service's own.
        Cause::Job if trace.traits(request.head).role == Role::Outgoing(Layer::Upkeep) => return,
        Cause::Job => {}
        Cause::Outside => {
            sightings.push(from(trace.traits(request.head).other.unwrap_or(trace.catalog.outside)))
        }
        Cause::UnknownCaller => sightings.push(from(trace.catalog.unknown_caller)),
        Cause::Call(parent) => {
            let call = placed.places[parent].call.unwrap_or(parent);
            if trace.traits(call).role == Role::Outgoing(Layer::Send) {
                return messages::sight_delivery(placed, callee, None, Some(call), request.facts, sightings);
            }
            let (caller, client) = (placed.request_of(parent), trace.facts(call));
            let mut facts = request.facts;
            facts.weight = facts.weight.max(client.weight);
            facts.provisional = caller.cause == Cause::Unknown;
            // A span that covers several attempts, or other work too, does not speak for this one.
            if trace.traits(call).kind == Kind::Client && placed.places[call].answers == 1 {
                facts.duration = client.duration;
                facts.error |= client.error;
            }
            let by_request = Some(placed.places[parent].request);
            sightings.push(Sighting { by_request, facts, ..from(caller.end()) });
        }
    }
    sightings.push(Sighting::new(Relation::Served, callee, callee, request.facts));
}

fn sight_outgoing(placed: Placed<'_>, at: usize, sightings: &mut Vec<Sighting>) {
    let (traits, place, request) = (placed.trace.traits(at), placed.places[at], placed.request_of(at));
    let (Role::Outgoing(layer), Some(target)) = (traits.role, traits.other) else { return };
    let unanswered = layer < Layer::Query;
    if unanswered && place.answers > 0 {
        return;
    }
    let facts = Facts {
        unanswered,
        provisional: unanswered || request.cause == Cause::Unknown,
        synthetic: traits.synthetic || request.facts.synthetic,
        ..placed.trace.facts(at)
    };
    let relation = match layer {
        Layer::Send => Relation::Produces,
        Layer::Rpc => Relation::Rpc,
        _ => Relation::Calls,
    };
    for &target in std::iter::once(&target).chain(&traits.tables) {
        let sighting = Sighting::new(relation, request.end(), target, facts);
        sightings.push(Sighting { by_request: Some(place.request), ..sighting });
    }
}

/// Takes `code.*` from entry spans and from the spans just under them, where handlers are.
pub(super) fn note_code(placed: Placed<'_>, code: &mut Vec<(End, u32)>) {
    let trace = placed.trace;
    let is_entry = |at: usize| placed.request_of(at).head == at || trace.traits(at).role == Role::Server;
    for (at, &parent) in trace.tree.parents.iter().enumerate() {
        let traits = trace.traits(at);
        let Some(hint) = traits.code.filter(|_| !trace.span(at).has(Flags::LINK)) else { continue };
        let near_entry = is_entry(at) || matches!(parent, Parent::At(parent) if is_entry(parent));
        if near_entry && placed.request_of(at).cause != Cause::Unknown {
            code.push((placed.request_of(at).end(), hint));
        }
    }
}
