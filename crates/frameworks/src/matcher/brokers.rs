//! Ties queues to their exchanges, and consumers to their topics.
//!
//! A message with a routing key goes to the topic `exchange:key`, and one without to `exchange`. A bound
//! queue subscribes to `exchange:pattern`, and to `exchange`, whose messages may have any key. Which keys fit
//! a pattern is left to linking, since the two may be in different repositories.

use blastline_model::graph::Position;
use blastline_model::topics::keyed;
use blastline_model::{EdgeKind, Key, NodeKind};
use blastline_resolve::program::{At, Def};

use super::{Holder, Matcher, Outbound};

#[derive(Clone, PartialEq)]
pub(super) enum Destination {
    Named(String),
    /// A queue that the broker names, known by the call that declares it.
    Unnamed(At),
}

pub(super) struct Binding<'a> {
    pub system: &'a str,
    pub queue: Destination,
    pub exchange: String,
    /// Empty when it takes everything.
    pub key: String,
}

pub(super) struct Subscription<'a> {
    pub at: At,
    pub system: &'a str,
    pub destination: Destination,
    pub handlers: Vec<Def>,
    /// Where the consumer that it is made on came from.
    pub consumers: Vec<At>,
}

#[derive(Default)]
pub(super) struct Messaging<'a> {
    pub bindings: Vec<Binding<'a>>,
    pub subscriptions: Vec<Subscription<'a>>,
    /// Consumers, with the handlers that they are given apart from their subscriptions.
    pub deliveries: Vec<(Vec<At>, Vec<Def>)>,
}

/// The system of a library that works with any broker.
const ANY_SYSTEM: &str = "any";

pub(super) fn topic(system: &str, name: &str) -> Key {
    Key::Topic { system: (system != ANY_SYSTEM).then(|| system.to_owned()), name: name.to_owned() }
}

impl Binding<'_> {
    /// An unnamed queue goes by what it is bound to.
    fn queue_name(&self) -> String {
        match &self.queue {
            Destination::Named(name) => name.clone(),
            Destination::Unnamed(_) => keyed(&self.exchange, &self.key),
        }
    }
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn send_message(&mut self, at: At, system: &str, name: &str) {
        if !name.is_empty() {
            self.leave(at, EdgeKind::Publishes, topic(system, name).into());
        }
    }

    pub(super) fn receive_message(&mut self, at: At, system: &'a str, name: &str, handlers: Vec<Def>) {
        let (destination, consumers) = (Destination::Named(name.to_owned()), Vec::new());
        self.messaging.subscriptions.push(Subscription { at, system, destination, handlers, consumers });
    }

    pub(super) fn finish_messaging(&mut self) {
        let Messaging { bindings, subscriptions, deliveries } = std::mem::take(&mut self.messaging);
        for binding @ Binding { system, exchange, key, .. } in &bindings {
            let (queue, pattern) =
                (binding.queue_name(), keyed(exchange, if key.is_empty() { "#" } else { key }));
            for from in [exchange, &pattern].into_iter().filter(|&it| *it != queue) {
                self.wiring.bindings.push((topic(system, &queue), topic(system, from)));
            }
        }
        for Subscription { at, system, destination, mut handlers, consumers } in subscriptions {
            let delivered = deliveries.iter().filter(|(to, _)| to.iter().any(|it| consumers.contains(it)));
            handlers.extend(delivered.flat_map(|(_, handlers)| handlers));
            if handlers.is_empty() {
                handlers = self.loops_over(&consumers, at);
            }
            let names = match &destination {
                Destination::Named(name) => vec![name.clone()],
                unnamed => {
                    bindings.iter().filter(|it| it.queue == *unnamed).map(Binding::queue_name).collect()
                }
            };
            names.iter().for_each(|name| self.consume(at, topic(system, name), &handlers));
        }
    }

    /// With no handler, the function around the call consumes.
    fn consume(&mut self, at: At, key: Key, defs: &[Def]) {
        let (place, is_test) = (self.program.place(at), self.is_test(at));
        self.consume_at(place, key.clone(), defs);
        let around = defs.is_empty().then(|| Holder::around(self.program, at));
        if let Some(endpoint) = self.wiring.endpoints.last_mut() {
            endpoint.is_test = is_test;
            endpoint.handlers.extend(around);
        }
        around.into_iter().for_each(|from| self.subscribe_from(from, place.1, key.clone()));
    }

    pub(super) fn consume_at(&mut self, place: (u32, Position), key: Key, defs: &[Def]) {
        let defs = self.bodies_of(defs);
        self.promote(defs.iter().copied(), &format!("on {key}"));
        for &def in &defs {
            let at = if def.file == place.0 { place.1 } else { self.program.def(def).extent.name };
            self.subscribe_from(def.into(), at, key.clone());
        }
        self.add_entry_point(NodeKind::Consumer, key, place, &defs);
    }

    fn subscribe_from(&mut self, from: Holder, at: Position, key: Key) {
        self.wiring.outbound.push(Outbound { from, at, kind: EdgeKind::Subscribes, need: key.into() });
    }
}
