//! Events that are told apart by their type.
//!
//! Where an emitter's argument has only a base type, the event is sought further back:
//!
//! ```text
//! void fire(Event it) { bus.publish(it); }         relayed   look at the calls of `fire`
//! fire(new LoanOpened())                           sent      runs the listeners of LoanOpened
//! for (Event it : pending) bus.publish(it);        vague     whoever makes an event runs its listeners
//! ```

use std::collections::VecDeque;

use blastline_model::EdgeKind;
use blastline_model::code::{BindingKind, Expr};
use blastline_model::graph::EdgeFlags;
use blastline_resolve::frameworks::Holder;
use blastline_resolve::program::At;
use blastline_resolve::receivers::{are_disjoint, views_as};
use blastline_resolve::value::{Precision, Value};
use rustc_hash::FxHashSet;

use super::Listener;
use crate::matcher::Matcher;

/// How many functions an event is followed back through.
const MAX_RELAYS: u8 = 4;
/// A function with this many calls may have more that are not listed.
const MAX_CALLS: usize = 400;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Knowledge {
    /// The event's exact type is known here.
    Sent,
    /// The event is a parameter, and the function's callers say more.
    Relayed,
    /// Only a base type is known, and nothing further back says more.
    Vague,
}

/// One call through which an event passes on its way to listeners.
pub(super) struct Passage<'a> {
    pub callee: At,
    pub event: Value<'a>,
    pub knowledge: Knowledge,
    /// How many relays lie between it and the emitter.
    pub depth: u8,
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn deliver_by_type(&mut self, emits: &[(&'a str, At, At)], listeners: &[Listener<'a>]) {
        let mut buses: Vec<_> = emits.iter().map(|it| it.0).collect();
        buses.sort_unstable();
        buses.dedup();
        for bus in buses {
            let passages = self.passages(emits.iter().filter(|it| it.0 == bus).map(|it| (it.1, it.2)));
            for listener in listeners.iter().filter(|it| it.bus == bus) {
                let types = self.heard_types(listener);
                if types.is_empty() {
                    self.deliver_all(&passages, listener);
                }
                types.iter().for_each(|heard| self.deliver_type(&passages, listener, heard));
            }
        }
    }

    /// Follows each event, given with its callee, back through the functions that only pass it on.
    pub(super) fn passages(&mut self, emits: impl Iterator<Item = (At, At)>) -> Vec<Passage<'a>> {
        let (program, mut seen, mut passages) = (self.program, FxHashSet::default(), Vec::new());
        let mut pending: VecDeque<_> = emits.map(|(callee, event)| (callee, event, 0)).collect();
        while let Some((callee, argument, depth)) = pending.pop_front() {
            if !seen.insert(argument) {
                continue;
            }
            let event = self.tracer.evaluator.value(argument);
            let is_plain = |it: &Value<'a>| match it {
                Value::Object(it) => {
                    it.precision == Precision::Exact
                        || program.hierarchy.subtypes(it.class).is_empty()
                            && program.def(it.class).kind != blastline_model::NodeKind::Interface
                }
                _ => matches!(program.form(argument), Expr::New { .. }),
            };
            if event.choices().iter().all(is_plain) {
                passages.push(Passage { callee, event, knowledge: Knowledge::Sent, depth });
                continue;
            }
            let earlier = if depth < MAX_RELAYS { self.given_as(argument) } else { Vec::new() };
            let is_explained = earlier.len() < MAX_CALLS
                && earlier.iter().any(|it| self.is_test(argument) || !self.is_test(it.0));
            let knowledge = if is_explained { Knowledge::Relayed } else { Knowledge::Vague };
            passages.push(Passage { callee, event, knowledge, depth });
            pending.extend(earlier.into_iter().map(|(callee, given)| (callee, given, depth + 1)));
        }
        passages
    }

    /// If an expression is a parameter, each call of its function with what that gives for it.
    fn given_as(&mut self, at: At) -> Vec<(At, At)> {
        let program = self.program;
        let local = match program.form(at) {
            Expr::Local(local) => local,
            Expr::Cast { value: inner, .. } | Expr::Entry { value: inner, .. } => {
                return self.given_as(at.to(inner));
            }
            _ => return Vec::new(),
        };
        let BindingKind::Parameter { function, .. } = program.binding(at.file, local).kind else {
            return Vec::new();
        };
        let (function, evaluator) = (at.def(function), &self.tracer.evaluator);
        let given = self.tracer.usage.callers(function).iter().filter_map(|&call| {
            let (callee, arguments) = program.invocation(call)?;
            let mut arguments = program.items(call.file, arguments).enumerate();
            let (_, given) =
                arguments.find(|&(place, it)| evaluator.parameter_for(function, it, place) == Some(local))?;
            Some((callee, given))
        });
        given.collect()
    }

    /// The types that a listener hears; none for all. A type parameter stands for its bound.
    pub(super) fn heard_types(&mut self, listener: &Listener<'a>) -> Vec<Value<'a>> {
        let mut types = Vec::new();
        for heard in listener.types.iter().flat_map(Value::choices) {
            let bound = match heard {
                Value::Parameter(it) => self.program.def(*it).declared.map(|bound| it.at(bound)),
                _ => None,
            };
            match bound.map(|it| self.tracer.evaluator.instance(it)) {
                Some(bound @ Value::Object(_)) => types.push(bound),
                None if matches!(heard, Value::Object(_)) => types.push(heard.clone()),
                None if matches!(heard, Value::Outside(it) if !matches!(it.names[..], ["Object" | "Any"])) => {
                    types.push(heard.clone())
                }
                _ => return Vec::new(),
            }
        }
        types
    }

    /// A listener of everything runs for the events of its own unit; a library's, which has none, for all.
    fn deliver_all(&mut self, passages: &[Passage<'a>], listener: &Listener<'a>) {
        let unit = self.unit_at(listener.function.file);
        let is_near = |it: &&Passage<'a>| {
            self.unit_at(it.callee.file) == unit
                || matches!(&it.event, Value::Object(event) if self.unit_at(event.class.file) == unit)
        };
        let mut heard: Vec<_> = passages.iter().filter(is_near).collect();
        if heard.is_empty() {
            heard.extend(passages.iter().filter(|it| it.depth == 0));
        }
        heard.into_iter().for_each(|it| self.run_listener(it.callee, listener, false));
    }

    fn deliver_type(&mut self, passages: &[Passage<'a>], listener: &Listener<'a>, heard: &Value<'a>) {
        // A generic listener that emits what its event holds unwraps it.
        let unwraps = passages
            .iter()
            .any(|it| it.knowledge == Knowledge::Vague && matches!(it.event, Value::Parameter(_)));
        let (mut is_sent, mut possible) = (false, Vec::new());
        for passage in passages {
            let wrapped = match &passage.event {
                Value::Object(it) if unwraps => it.arguments(),
                _ => &[],
            };
            if passage.event.choices().iter().chain(wrapped).any(|it| self.is_instance(it, heard)) {
                is_sent |= !self.is_test(passage.callee);
                self.run_listener(passage.callee, listener, passage.knowledge == Knowledge::Sent);
            } else if passage.knowledge != Knowledge::Sent
                && !self.is_test(passage.callee)
                && self.may_hold(&passage.event, heard)
            {
                possible.push(passage);
            }
        }
        let is_vague = |it: &Passage<'a>| it.knowledge == Knowledge::Vague;
        if possible.iter().copied().any(is_vague) {
            is_sent |= self.deliver_from_makers(listener, heard);
        }
        for passage in possible {
            if is_vague(passage) && !is_sent {
                self.run_listener(passage.callee, listener, false);
            } else if is_sent {
                // It does run the listener, but not for all of its own callers.
                let (from, edge) =
                    (Holder::around(self.program, passage.callee), (EdgeKind::Calls, EdgeFlags::LAST_STEP));
                self.bind_to(from, passage.callee, edge, listener.function.into(), &listener.rule);
            }
        }
    }

    /// Makes whoever makes an event run its listener. False if nobody does.
    pub(super) fn deliver_from_makers(&mut self, listener: &Listener<'a>, heard: &Value<'a>) -> bool {
        let (program, Value::Object(object)) = (self.program, heard) else { return false };
        let classes = program.hierarchy.subtypes(object.class).iter().copied().chain([object.class]);
        let mut calls: Vec<_> = classes.flat_map(|it| self.handwritten_calls(it)).collect();
        calls.retain(|&call| {
            let made = self.tracer.evaluator.value(call);
            self.is_instance(&made, heard)
        });
        for (callee, _) in calls.iter().filter_map(|&it| program.invocation(it)) {
            self.run_listener(callee, listener, true);
        }
        !calls.is_empty()
    }

    /// Whether every value of one type is also of another.
    pub(super) fn is_instance(&mut self, event: &Value<'a>, heard: &Value<'a>) -> bool {
        let evaluator = &mut self.tracer.evaluator;
        match (event, heard) {
            (Value::Object(own), Value::Object(base)) if own.class == base.class => {
                !are_disjoint(evaluator, event, heard)
            }
            (Value::Object(own), Value::Object(base)) => {
                let views = views_as(evaluator, own.class, base.class);
                views.into_iter().any(|it| !are_disjoint(evaluator, &Value::Object(it), heard))
            }
            (Value::Object(_) | Value::Outside(_), Value::Outside(_)) => {
                evaluator.fit(event, heard) > Some(0)
            }
            _ => false,
        }
    }

    /// Whether a value that is declared to be of one type may be an event of the repository's.
    fn may_hold(&mut self, declared: &Value<'a>, event: &Value<'a>) -> bool {
        matches!(event, Value::Object(it) if self.is_of_repository(it.class))
            && (!matches!(declared, Value::Object(_)) || self.is_instance(event, declared))
    }
}
