//! Messages that are routed by their type. Each type is a topic, named without its package, since every
//! service may declare its own copy.
//!
//! A model may say so of a library. A *bus* of the repository's own needs none: it is a function that
//! hands a broker a destination made from the type of one of its parameters.
//!
//! ```text
//! Publish(Event e) { channel.BasicPublish("shop", e.GetType().Name, ..) }     the bus; `Event` is its base
//! bus.Publish(new OrderPaid(..))                                              publishes OrderPaid
//! class Ship : IHandler<OrderPaid> { Handle(OrderPaid e) }                    consumes OrderPaid
//! ```

use blastline_model::code::{Role, Traits};
use blastline_model::graph::GapCause;
use blastline_resolve::program::{At, Def};
use rustc_hash::FxHashSet;

use super::message_types::{applied_bases, methods_taking};
use crate::format::{Arg, Model, Place, Rule};
use crate::matcher::Matcher;
use crate::matcher::calls::Call;
use crate::matcher::classes::public_methods;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Bus<'a> {
    pub system: &'a str,
    pub function: Def,
    /// The message's place among its parameters.
    pub place: usize,
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn publish_by_type(&mut self, call: &Call, system: &'a str, message: Option<&Arg>) {
        let (program, at) = (self.program, call.point.at);
        let points = self.pick(call, message);
        let written = match message {
            Some(_) => program.type_arguments(at).into_iter().next(),
            None => call.receiver(program).and_then(|it| self.declared_argument(it.at)),
        };
        let written = written.filter(|&it| self.type_parameter(it).is_none());
        if let Some(name) = written.and_then(|it| program.name_of(it)) {
            return self.send_message(at, system, name);
        }
        let Some(value) = points.iter().find(|it| self.type_parameter(it.at).is_none()) else { return };
        if let Some((function, place)) = self.relayed_parameter(value) {
            return self.remote.buses.push(Bus { system, function, place });
        }
        let names = self.message_types(value);
        names.iter().for_each(|name| self.send_message(at, system, name));
        if names.is_empty() {
            self.gap(at, GapCause::Destination, &format!("a message's type ({system})"));
        }
    }

    pub(super) fn subscribe_by_type(
        &mut self,
        call: &Call,
        model: &'a Model,
        system: &'a str,
        message: Option<&Arg>,
        handler: Option<&Arg>,
    ) {
        let (program, points) = (self.program, self.pick(call, handler));
        let handlers: Vec<_> = self.handlers(&points, model).all().chain(call.decorates(program)).collect();
        let class = match self.pick(call, message).first().map(|it| it.at) {
            Some(at) if program.expression(at).role == Role::Type || self.is_own_type(at) => Some(at),
            Some(value) => self.declared_argument(value),
            None => handlers.first().and_then(|&it| *program.parameter_types(it).first()?),
        };
        let class = class.map(|it| self.message_in(it));
        let is_handled = !handlers.is_empty() || handler.is_none();
        if let Some(name) = class.and_then(|it| program.name_of(it)).filter(|_| is_handled) {
            self.receive_message(call.point.at, system, name, handlers);
        }
    }

    pub(super) fn consumer_class(&mut self, class: Def, system: &'a str, rule: &Rule) {
        let program = self.program;
        for (generic, message) in applied_bases(program, class) {
            let is_selected =
                rule.selector.subtype_of.iter().any(|it| program.name_of(generic) == Some(&it.last));
            // A team's own base may pass its type argument on to the library's.
            if (is_selected || self.is_own_type(generic)) && self.type_parameter(message).is_none() {
                self.consume_type(class, system, message);
            }
        }
    }

    fn consume_type(&mut self, class: Def, system: &'a str, message: At) {
        let Some(name) = self.program.name_of(self.message_in(message)) else { return };
        let handlers = methods_taking(self.program, class, name);
        if !handlers.is_empty() {
            self.receive_message(message, system, name, handlers);
        }
    }

    pub(super) fn finish_buses(&mut self) {
        let (program, mut done) = (self.program, Vec::new());
        let mut routed = FxHashSet::<(&'a str, &'a str)>::default();
        let buses = std::mem::take(&mut self.remote.buses);
        // A bus's own queue and bindings are accounted for by its types.
        let is_of_bus = |at: At| {
            buses.iter().any(|it| program.around(at).any(|def| Some(def) == program.owner(it.function)))
        };
        self.wiring.gaps.retain(|it| it.1 != GapCause::Destination || !is_of_bus(it.0));
        for bus in buses {
            if !done.contains(&bus) {
                done.push(bus);
                let kinds = self.kinds_of_message(bus);
                let names = kinds.iter().map(|&it| program.def(it).name.as_str());
                routed.extend(names.chain(self.send_through(bus, &kinds)).map(|name| (bus.system, name)));
                self.subscribe_through(bus);
            }
        }
        let mut systems: Vec<_> = done.iter().map(|it| it.system).collect();
        systems.sort_unstable();
        systems.dedup();
        for system in systems {
            let definitions = program.files().flat_map(|(file, source)| source.definitions(file));
            for (class, _) in definitions.filter(|(_, it)| it.kind.is_type() && !it.bases.is_empty()) {
                for (generic, message) in applied_bases(program, class) {
                    let is_routed =
                        program.name_of(message).is_some_and(|name| routed.contains(&(system, name)));
                    if is_routed && self.is_own_type(generic) {
                        self.consume_type(class, system, message);
                    }
                }
            }
        }
    }

    /// The types that derive from a bus's base.
    fn kinds_of_message(&mut self, bus: Bus<'a>) -> Vec<Def> {
        let program = self.program;
        let declared = program.parameter_types(bus.function).get(bus.place).copied().flatten();
        let bound = |it: Def| program.def(it).declared.map(|bound| it.at(bound));
        let declared = declared.map(|at| self.type_parameter(at).and_then(bound).unwrap_or(at));
        let base = declared.and_then(|it| self.class_named_at(it));
        base.map(|it| program.hierarchy.subtypes(it).to_vec()).unwrap_or_default()
    }

    /// Publishes from the calls that hand a bus its messages, through any helpers. Returns their types.
    fn send_through(&mut self, bus: Bus<'a>, kinds: &[Def]) -> Vec<&'a str> {
        let (program, usage) = (self.program, self.tracer.usage);
        let (mut relays, mut next, mut sent) = (vec![(bus.function, bus.place)], 0, Vec::new());
        while let Some(&(function, place)) = relays.get(next) {
            next += 1;
            for call in usage.callers(function).iter().filter_map(|&it| Call::at(program, it.into())) {
                let (at, Some(message)) = (call.point.at, call.arguments(program).nth(place)) else {
                    continue;
                };
                if let Some(relay) = self.relayed_parameter(&message) {
                    relays.extend((!relays.contains(&relay)).then_some(relay));
                    continue;
                }
                let names = self.message_types(&message);
                names.iter().for_each(|name| self.send_message(at, bus.system, name));
                if names.is_empty() && !self.is_test(at) {
                    self.send_stored(at, bus.system, kinds);
                }
                sent.extend(names);
            }
        }
        sent
    }

    /// A message of no known type was kept somewhere first, as in an outbox. It may be any that its service
    /// makes, and the code that makes one sends it.
    fn send_stored(&mut self, at: At, system: &'a str, kinds: &[Def]) {
        let (program, usage, mut is_found) = (self.program, self.tracer.usage, false);
        let unit = |at: At| program.source(at.file).unit;
        let mut made = Vec::new();
        for &class in kinds {
            let constructors =
                program.hierarchy.own_members(class).filter(|&it| program.def(it).is(Traits::CONSTRUCTOR));
            let calls = constructors.chain([class]).flat_map(|it| usage.callers(it)).copied();
            made.extend(
                calls.filter(|&it| !self.is_test(it)).map(|it| (it, program.def(class).name.as_str())),
            );
        }
        // A relay in a shared library sends for every service.
        let is_local = made.iter().any(|it| unit(it.0) == unit(at));
        for (making, name) in made.into_iter().filter(|it| !is_local || unit(it.0) == unit(at)) {
            is_found = true;
            self.send_message(making, system, name);
            if is_local {
                self.send_message(at, system, name);
            }
        }
        if !is_found {
            self.gap(at, GapCause::Destination, &format!("a message's type ({system})"));
        }
    }

    /// `bus.subscribe(OrderPaid, ship)`: another method of the bus is given a type and a function.
    fn subscribe_through(&mut self, bus: Bus<'a>) {
        let (program, usage) = (self.program, self.tracer.usage);
        let all = Arg { place: Some(Place::Types), keys: Vec::new() };
        let methods = program.owner(bus.function).map(|it| public_methods(program, it)).unwrap_or_default();
        let calls = methods.into_iter().filter(|&it| it != bus.function).flat_map(|it| usage.callers(it));
        for call in calls.filter_map(|&it| Call::at(program, it.into())) {
            let given = self.pick(&call, &all);
            let Some(class) = given.first().and_then(|it| self.class_named_at(it.at)) else { continue };
            let handlers: Vec<_> = given[1..].iter().flat_map(|it| self.functions(it, 1)).collect();
            if !handlers.is_empty() {
                self.receive_message(call.point.at, bus.system, &program.def(class).name, handlers);
            }
        }
    }
}
