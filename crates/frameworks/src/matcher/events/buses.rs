//! A repository's own bus, which no model describes: a generic interface whose one method takes the message.
//!
//! ```text
//! interface IHandle<T> { void Handle(T message); }
//! class Shelves : IHandle<LoanOpened> { .. }                 listens to LoanOpened
//!
//! void Publish<T>(T message) { handler.Handle(message); }    delivers, to any handler
//! bus.Publish(new LoanOpened())                              sends, and runs only those of LoanOpened
//! ```
//!
//! By its types alone, `Publish` would carry a change in any handler to all of its callers. Each caller whose
//! message is known is tied to that message's handlers instead. Where the way to the handlers leads through
//! reflection or a queue, the bus is *open*, and whoever makes a message or hands it over runs them too.

use blastline_model::code::Traits;
use blastline_model::graph::EdgeFlags;
use blastline_model::{EdgeKind, paths};
use blastline_resolve::evaluate::{Meaning, Want};
use blastline_resolve::frameworks::{Dispatch, Holder};
use blastline_resolve::program::{At, Def};
use blastline_resolve::receivers::{are_disjoint, views_as};
use blastline_resolve::value::Value;

use super::Listener;
use super::by_type::{Knowledge, Passage};
use crate::matcher::Matcher;

/// What the evidence of its edges gives as their rule.
const RULE: &str = "dispatch: message type";

/// The method by which a generic type takes a message, and the type parameter that is the message's type.
#[derive(Clone, Copy)]
struct Port {
    method: Def,
    parameter: Def,
    /// That parameter's place among the type's.
    place: usize,
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn deliver_on_own_buses(&mut self) {
        let program = self.program;
        let files = program.files().filter(|(_, it)| !it.code.is_test && it.rules.subtypes_override);
        for (def, definition) in files.flat_map(|(file, source)| source.definitions(file)) {
            if definition.kind.is_type()
                && !definition.type_parameters.is_empty()
                && !program.hierarchy.subtypes(def).is_empty()
                && let Some(port) = self.port_of(def)
            {
                self.deliver_on_bus(def, port);
            }
        }
    }

    fn port_of(&mut self, class: Def) -> Option<Port> {
        let (program, mut ports) = (self.program, Vec::new());
        let Value::Object(own) = self.tracer.evaluator.receiver(class) else { return None };
        for method in program.hierarchy.own_members(class).filter(|&it| program.def(it).kind.is_callable()) {
            if let taken @ Value::Parameter(parameter) = self.first_parameter_type(method)
                && let Some(place) = own.arguments().iter().position(|it| *it == taken)
            {
                ports.push(Port { method, parameter, place });
            }
        }
        let [port] = ports[..] else { return None };
        program.def(port.method).is(Traits::ABSTRACT).then_some(port)
    }

    fn deliver_on_bus(&mut self, class: Def, port: Port) {
        let calls = self.first_arguments(port.method);
        let passages = self.passages(calls.into_iter());
        let direct: Vec<_> = passages.iter().filter(|it| it.depth == 0 && !self.is_test(it.callee)).collect();
        let is_called_plainly = direct.iter().any(|it| it.knowledge == Knowledge::Sent);
        if is_called_plainly && direct.iter().all(|it| it.knowledge != Knowledge::Relayed) {
            return;
        }
        let is_vague = |it: &Passage<'a>| it.knowledge == Knowledge::Vague && !self.is_test(it.callee);
        let is_open = !is_called_plainly && (direct.is_empty() || passages.iter().any(is_vague));
        let handed = if is_open { self.handed_to_bus(class, port) } else { Vec::new() };
        let sends: Vec<_> =
            passages.iter().filter(|it| it.knowledge == Knowledge::Sent && it.depth > 0).collect();
        passages.iter().for_each(|it| self.mark_passage(it));

        for listener in self.handlers_of(class, port) {
            let types = self.heard_types(&listener);
            // A handler that wraps others is itself part of the bus.
            let relays =
                direct.iter().any(|it| self.program.around(it.callee).any(|def| def == listener.function));
            for passage in sends.iter().copied().chain(handed.iter().filter(|_| !types.is_empty())) {
                let mut events = passage.event.choices().iter();
                if !types.is_empty()
                    && !events.any(|event| types.iter().any(|it| self.is_instance(event, it)))
                {
                    continue;
                }
                if relays {
                    let (at, edge) = (passage.callee, (EdgeKind::Calls, EdgeFlags::KNOWN_RECEIVER));
                    self.wiring.dispatches.insert((at, listener.function), Dispatch::Sends);
                    self.bind_to(
                        Holder::around(self.program, at),
                        at,
                        edge,
                        listener.function.into(),
                        &listener.rule,
                    );
                } else {
                    self.run_listener(passage.callee, &listener, !types.is_empty());
                }
            }
            let is_typed = listener
                .types
                .iter()
                .all(|it| matches!(it, Value::Object(it) if self.is_of_repository(it.class)));
            let is_unreached = !direct.is_empty() || self.handwritten_calls(listener.function).is_empty();
            if is_open && is_typed && is_unreached {
                types.iter().for_each(|heard| _ = self.deliver_from_makers(&listener, heard));
            }
        }
    }

    /// Each call of a function, as its callee and its first argument.
    fn first_arguments(&self, function: Def) -> Vec<(At, At)> {
        let calls = self.tracer.usage.callers(function).iter().filter_map(|&it| self.program.invocation(it));
        calls
            .filter_map(|(callee, given)| Some((callee, self.program.items(callee.file, given).next()?)))
            .collect()
    }

    /// Tells the walk which calls only pass a message on, and which have ties to their own handlers.
    fn mark_passage(&mut self, passage: &Passage<'a>) {
        for method in self.tracer.evaluator.meanings(passage.callee).iter().filter_map(Meaning::def) {
            let dispatch = match (passage.knowledge, passage.depth) {
                (Knowledge::Relayed, 0) => Dispatch::Delivers,
                (Knowledge::Relayed, _) => Dispatch::Relays,
                (Knowledge::Sent, 1..) => Dispatch::Sends,
                _ => continue,
            };
            self.wiring.dispatches.insert((passage.callee, self.program.hierarchy.whole(method)), dispatch);
        }
    }

    /// Every override of the port's method, with the type of the messages that it takes.
    fn handlers_of(&mut self, base: Def, port: Port) -> Vec<Listener<'a>> {
        let (program, overrides, mut found) =
            (self.program, self.tracer.usage.overrides(port.method), Vec::new());
        let Some(at) = program.def(base).type_parameters.first().map(|&it| base.at(it)) else { return found };
        let listener = |function| Listener::new("", at, RULE.into(), function);
        for &class in program.hierarchy.subtypes(base) {
            let is_template = !program.def(class).type_parameters.is_empty()
                && !program.hierarchy.subtypes(class).is_empty();
            let object = Value::object(class, Vec::new());
            let members =
                self.tracer.evaluator.member(&object, &program.def(port.method).name, Want::Anything);
            let mut members: Vec<_> =
                members.iter().filter_map(Meaning::def).filter(|it| overrides.contains(it)).collect();
            // A class may add an overload to those that it inherits.
            let lineage = self.tracer.evaluator.lineage(class);
            let is_inherited = |it: &&Def| {
                let owner = program.owner(**it);
                lineage.iter().any(|base| matches!(base, Value::Object(base) if Some(base.class) == owner))
            };
            members.extend(
                overrides.iter().filter(is_inherited).filter(|it| !members.contains(it)).collect::<Vec<_>>(),
            );
            for view in views_as(&mut self.tracer.evaluator, class, base).into_iter().filter(|_| !is_template)
            {
                let message = view.arguments().get(port.place).cloned().unwrap_or(Value::Unknown);
                for &function in &members {
                    let taken = self.first_parameter_type(function);
                    if !are_disjoint(&mut self.tracer.evaluator, &taken, &message) {
                        found.push(Listener {
                            class: Some(class),
                            types: vec![message.clone()],
                            ..listener(function)
                        });
                    }
                }
            }
        }
        let unplaced: Vec<_> =
            overrides.iter().filter(|&&it| found.iter().all(|known| known.function != it)).collect();
        for &function in unplaced {
            found.push(Listener { types: vec![self.first_parameter_type(function)], ..listener(function) });
        }
        found
    }

    /// The messages that are given to the functions beside an open bus's interface which take any message.
    fn handed_to_bus(&mut self, class: Def, port: Port) -> Vec<Passage<'a>> {
        let (program, mut calls) = (self.program, Vec::new());
        let (folder, marker) =
            (paths::folder(program.source(class.file).path), self.bound_class(port.parameter));
        let files = program.files().filter(|(_, it)| paths::folder(it.path) == folder);
        for (function, definition) in files.flat_map(|(file, source)| source.definitions(file)) {
            let taken =
                if definition.kind.is_callable() { self.first_parameter_type(function) } else { continue };
            let takes_any = match taken {
                Value::Parameter(it) => {
                    program.def(it).parent == Some(function.id) && self.bound_class(it) == marker
                }
                Value::Object(it) => Some(it.class) == marker,
                _ => false,
            };
            if takes_any && marker.is_some() {
                calls.extend(self.first_arguments(function));
            }
        }
        let mut passages = self.passages(calls.into_iter());
        passages.retain(|it| it.knowledge == Knowledge::Sent);
        passages
    }

    /// The repository's type that a type parameter must derive from.
    fn bound_class(&mut self, parameter: Def) -> Option<Def> {
        let bound = self.tracer.evaluator.instance(parameter.at(self.program.def(parameter).declared?));
        let classes = bound.choices().iter().filter_map(Value::class);
        classes.into_iter().find(|&it| self.is_of_repository(it))
    }
}
