//! Counts the messages that consumers got.
//!
//! Invariant: a message is counted in its producer's trace, where the consumer's link is filed. The
//! `receive` and `process` spans of one message meet there, whichever traces they are in.

use std::collections::BTreeSet;

use blastline_model::observed::changes::Relation;

use super::requests::Cause;
use super::tree::Parent;
use super::{Facts, Placed, Sighting, Trace, reliance};
use crate::batch::Flags;
use crate::catalog::{End, Layer, Role, Specificity, Traits};
use crate::shape::MessageStep;

/// A consumer's span or link, and what it says the message came from.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Delivery {
    origin: Origin,
    consumer: End,
    processed: bool,
    id: u64,
    at: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    /// A producer's span, or one in another service.
    Sender(usize),
    Missing(u64),
    /// Nothing ties the message to a sender. The span is the outermost that consumed it.
    Untraced(usize),
}

pub(super) fn sight(placed: Placed<'_>, deliveries: &mut Vec<Delivery>, sightings: &mut Vec<Sighting>) {
    let trace = placed.trace;
    deliveries.clear();
    deliveries.extend((0..trace.tree.spans.len()).filter_map(|at| delivery(placed, at)));
    deliveries.sort_unstable();
    // A span may name one sender as both its parent and a link.
    deliveries.dedup_by_key(|delivery| (delivery.origin, delivery.consumer, delivery.id));
    for alike in deliveries.chunk_by(|a, b| (a.origin, a.consumer) == (b.origin, b.consumer)) {
        let (received, processed) = alike.split_at(alike.partition_point(|delivery| !delivery.processed));
        for delivery in if processed.len() >= received.len() { processed } else { received } {
            let mut facts = trace.facts(delivery.at);
            facts.provisional = matches!(delivery.origin, Origin::Missing(_));
            let sender = if let Origin::Sender(sender) = delivery.origin { Some(sender) } else { None };
            sight_delivery(
                placed,
                delivery.consumer,
                trace.traits(delivery.at).other,
                sender,
                facts,
                sightings,
            );
        }
    }
    sight_implied_sends(placed, deliveries, sightings);
}

/// A sender with no producer span is known by its consumers alone. However many they are, it sent once.
fn sight_implied_sends(placed: Placed<'_>, deliveries: &[Delivery], sightings: &mut Vec<Sighting>) {
    let trace = placed.trace;
    let implied = |delivery: &Delivery| match delivery.origin {
        Origin::Sender(sender) if trace.traits(sender).role != Role::Outgoing(Layer::Send) => {
            Some((sender, trace.traits(delivery.at).other?))
        }
        _ => None,
    };
    for (sender, topic) in deliveries.iter().filter_map(implied).collect::<BTreeSet<_>>() {
        let request = placed.request_of(sender);
        let (provisional, synthetic) = (request.cause == Cause::Unknown, request.facts.synthetic);
        let facts = Facts { provisional, synthetic, duration: 0.0, error: false, ..trace.facts(sender) };
        let sighting = Sighting::new(Relation::Produces, request.end(), topic, facts);
        sightings.push(Sighting { by_request: Some(placed.places[sender].request), ..sighting });
    }
}

fn delivery(placed: Placed<'_>, at: usize) -> Option<Delivery> {
    let (span, traits) = (placed.trace.span(at), placed.trace.traits(at));
    let Role::Consumer(step) = traits.role else { return None };
    let consumer = End::Operation { service: traits.service, operation: consumer_at(placed.trace, at) };
    let outermost = match enclosing_consumer(placed, at, consumer) {
        Some(outer) => {
            let opens_a_poll = step == MessageStep::Process
                && placed.trace.traits(outer).role == Role::Consumer(MessageStep::Receive)
                && !placed.trace.span(outer).has(Flags::HAS_LINKS)
                && !span.has(Flags::HAS_LINKS);
            opens_a_poll.then_some(outer)?
        }
        None => at,
    };
    let origin = origin_of(placed, outermost);
    let counted_by_links = match origin {
        Origin::Sender(_) => false,
        Origin::Missing(_) => span.has(Flags::HAS_LINKS),
        Origin::Untraced(_) => span.has(Flags::HAS_LINKS) || span.has(Flags::LINK),
    } || placed.places[at].wrapper;
    let processed = step == MessageStep::Process;
    (!counted_by_links).then_some(Delivery { origin, consumer, processed, id: span.record.id, at })
}

/// The operation of a consumer's span. One that knows only the exchange takes the routing key from its sender.
pub(super) fn consumer_at(trace: Trace<'_>, at: usize) -> u32 {
    let (own, has_links) =
        (trace.traits(at).operation, trace.span(at).has(Flags::LINK) || trace.span(at).has(Flags::HAS_LINKS));
    match trace.tree.parents[at] {
        Parent::At(sender) if trace.traits(sender).exchange == Some(own) && !has_links => {
            trace.traits(sender).operation
        }
        _ => own,
    }
}

/// Whether `outer` only receives, from nothing that it can name, what `inner` processes.
pub(super) fn receives_for(outer: &Traits, inner: &Traits) -> bool {
    (outer.role, outer.specificity) == (Role::Consumer(MessageStep::Receive), Specificity::Nothing)
        && (inner.role, inner.service) == (Role::Consumer(MessageStep::Process), outer.service)
        && inner.operation != outer.operation
}

/// The span of the same consumer that this one runs under, unless it sent the message itself.
fn enclosing_consumer(placed: Placed<'_>, at: usize, consumer: End) -> Option<usize> {
    let Parent::At(parent) = placed.trace.tree.parents[at] else { return None };
    let request = placed.request_of(parent);
    let encloses = request.cause == Cause::Message
        && (request.end() == consumer
            || receives_for(placed.trace.traits(request.head), placed.trace.traits(at)));
    (encloses && placed.places[parent].call.is_none()).then_some(request.head)
}

fn origin_of(placed: Placed<'_>, at: usize) -> Origin {
    let trace = placed.trace;
    match trace.tree.parents[at] {
        Parent::Missing(id) => Origin::Missing(id),
        Parent::At(parent) => match placed.places[parent].call {
            Some(call) if trace.traits(call).role == Role::Outgoing(Layer::Send) => Origin::Sender(call),
            _ if trace.traits(parent).service != trace.traits(at).service => Origin::Sender(parent),
            _ => Origin::Untraced(at),
        },
        Parent::Root => Origin::Untraced(at),
    }
}

/// The sender's name for the topic wins, since a consumer may know only its queue or subscription.
pub(super) fn sight_delivery(
    placed: Placed<'_>,
    consumer: End,
    own_topic: Option<End>,
    sender: Option<usize>,
    mut facts: Facts,
    sightings: &mut Vec<Sighting>,
) {
    let trace = placed.trace;
    let producer = sender.filter(|&sender| trace.traits(sender).role == Role::Outgoing(Layer::Send));
    let Some(topic) = producer.and_then(|producer| trace.traits(producer).other).or(own_topic) else {
        return;
    };
    if let Some(sender) = sender {
        let request = placed.request_of(sender);
        facts.environment = trace.traits(sender).environment.or(facts.environment);
        facts.synthetic |= request.facts.synthetic;
        let sent = Facts { provisional: request.cause == Cause::Unknown, ..facts };
        let by_request = Some(placed.places[sender].request);
        let flow = Sighting::new(Relation::Flow, request.end(), consumer, sent);
        sightings.push(Sighting { via: Some(topic), by_request, ..flow });
        sightings.extend(reliance::on_release_of(placed, sender, consumer, facts));
    }
    sightings.push(Sighting::new(Relation::Consumes, consumer, topic, facts));
    sightings.push(Sighting::new(Relation::Served, consumer, consumer, facts));
}
