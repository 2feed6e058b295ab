//! Follows a library's value through a type of the repository's that wraps it.
//!
//! ```text
//! type router struct { inner Mux }
//! func (r *router) Get(path, h)    { r.inner.Get(path, h) }
//! func (r *router) Route(path, fn) { r.inner.Route(path, func(m Mux) { fn(&router{m}) }) }
//! ```
//!
//! A *wrapper* is a type whose methods make more of it, as `Route` does. Each instance holds another value, so
//! `r.inner` is known only once a call of the method around it is assumed.

use blastline_model::code::{Expr, Role};
use blastline_resolve::program::{At, Def, receiver};
use blastline_resolve::seats::Seat;
use blastline_resolve::value::Value;

use super::{BackStep, MAX_CALL_DEPTH, Open, Point, Tracer};

/// A function that is handed over in more places than this is followed to the first ones only.
const MAX_HANDOVERS: usize = 16;

impl Tracer<'_, '_> {
    /// The method of a wrapper in which `member` reads a library's value from the method's own receiver.
    pub fn wrapping_method(&mut self, member: At) -> Option<Def> {
        let program = self.program;
        let Expr::Member { object, .. } = program.form(member) else { return None };
        let method = self.method_received_at(member.to(object))?;
        let is_outside = matches!(self.evaluator.value(member), Value::Outside(_));
        (is_outside && self.is_of_wrapper(method)).then_some(method)
    }

    /// Whether a method's type is a wrapper, going by the methods in the same file.
    fn is_of_wrapper(&mut self, method: Def) -> bool {
        let program = self.program;
        let Some(class) = program.owner(method) else { return false };
        if let Some(&known) = self.wrappers.get(&(class, method.file)) {
            return known;
        }
        let is_wrapper = program.source(method.file).expressions(method.file).any(|(at, expression)| {
            let may_make = match expression.form {
                Expr::New { .. } => true,
                Expr::Call { callee, .. } => matches!(program.form(at.to(callee)), Expr::Name(_)),
                _ => false,
            };
            may_make
                && program.around(at).any(|it| program.owner(it) == Some(class))
                && self.evaluator.value(at).class() == Some(class)
        });
        self.wrappers.insert((class, method.file), is_wrapper);
        is_wrapper
    }

    /// What `member` holds in the wrapper that the assumed call of its method is made on.
    pub(super) fn wrapped(&mut self, member: &Point) -> Option<BackStep> {
        member.context.assumptions().next()?;
        self.wrapping_method(member.at)?;
        let (program, own) = (self.program, member.to(receiver(self.program, member.at)?));
        // One method may pass the call on to another.
        let receivers = std::iter::successors(self.receiver_assumed(&own), |it| self.receiver_assumed(it));
        let instance = receivers.take(MAX_CALL_DEPTH).last()?;
        Some(self.entries(&instance, program.name_of(member.at)?)).filter(|it| !matches!(it, BackStep::End))
    }

    /// The method whose own receiver an expression is.
    pub fn method_received_at(&self, at: At) -> Option<Def> {
        let program = self.program;
        match program.form(at) {
            Expr::This => program.around(at).find(|&it| program.owner(it).is_some()),
            Expr::Local(local) => {
                let declared = program.binding(at.file, local).declared?;
                program.around(at).find(|&it| program.def(it).attached_to == Some(declared))
            }
            _ => None,
        }
    }

    /// What a method's own receiver is, if a call of that method is assumed.
    fn receiver_assumed(&self, own: &Point) -> Option<Point> {
        let call = own.context.get(Open::Parameters(self.method_received_at(own.at)?))?;
        Some(call.to(receiver(self.program, self.program.invocation(call.at)?.0)?))
    }

    /// The calls of a function by those of the repository's that it is handed to. `within` lies in the function.
    pub(super) fn relayed_calls(&mut self, function: Def, within: &Point) -> Vec<Point> {
        let program = self.program;
        let handovers: Vec<(Point, Option<At>)> = match program.seat_of(function) {
            Seat::In(call) => vec![(within.to(function.at(call)), None)],
            _ => {
                let names = self.usage.handovers(function).iter().take(MAX_HANDOVERS);
                let names =
                    names.filter(|it| !program.source(it.file).code.is_test || program.is_test(function));
                names.filter_map(|&name| Some((program.enclosing(name)?.into(), Some(name)))).collect()
            }
        };
        let mut calls = Vec::new();
        for (call, name) in handovers {
            let Some((callee, arguments)) = program.invocation(call.at) else { continue };
            let Some(taker) = self
                .definition_meant(callee)
                .filter(|&it| !program.source(it.file).is_prelude && program.def(it).kind.is_callable())
            else {
                continue;
            };
            // A rule already says what such a function gives to the one that it is handed.
            if self.rules.describes(&mut self.evaluator, taker) {
                continue;
            }
            let is_handed = |at: At| {
                Some(at) == name || name.is_none() && program.form(at) == Expr::Definition(function.id)
            };
            let place = program.items(call.at.file, arguments).position(is_handed);
            let Some(&parameter) = place.and_then(|it| program.def(taker).parameters.get(it)) else {
                continue;
            };
            // This is what tells an update that the body was read.
            let _ = program.values(taker);
            let context = call.context.with(Open::Parameters(taker), call.clone());
            for (at, expression) in program.source(taker.file).expressions(taker.file) {
                if let (Expr::Local(local), Role::Callee(inner)) = (expression.form, expression.role)
                    && local == parameter
                {
                    calls.push(Point { at: at.to(inner), context: context.clone() });
                }
            }
        }
        calls
    }
}
