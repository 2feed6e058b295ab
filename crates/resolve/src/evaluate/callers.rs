//! What callers pass for untyped parameters.
//!
//! - Callers *agree* when they pass one [own](super::own) value between them. Only then has the parameter a type:
//!   a union would tie each caller to what the others pass.
//! - A [`Frame`] is a function with one call's arguments. An evaluator that *assumes* it sees the body
//!   as that call runs it, which gives the call's result, and the uses that belong to that caller.
//!
//! ```text
//! def total(cart): return cart.sum()     every caller passes a Cart, so this calls Cart.sum
//! def run(job): return job.go()          callers disagree, so `job` has no type
//! run(Export())                          the frame (run, Export) calls Export.go, and gives its result
//! run(Import())
//! ```
//!
//! Arguments are worked out by a second evaluator, the one *beyond*, which has another beyond it. So a
//! function that passes a value to itself makes no cycle, and a chain of calls ends after `MAX_HOPS`.

use std::rc::Rc;

use blastline_model::code::{BindingId, Traits};
use blastline_model::gifts::Way;
use rustc_hash::FxHashMap;

use super::{Evaluator, MAX_DEPTH};
use crate::gifts::Offer;
use crate::program::{At, Def};
use crate::value::{Precision, Value};

/// How many calls each evaluator examines in all, from the first to the last but one. The last asks nobody.
const MAX_EXAMINED_CALLS: [usize; 3] = [2000, 400, 60];
const MAX_HOPS: u8 = MAX_EXAMINED_CALLS.len() as u8;
/// What a frame adds to the depth, which lets a few of them nest.
const FRAME_DEPTH: u32 = 24;

#[derive(Clone, PartialEq)]
pub(crate) struct Frame<'a> {
    pub function: Def,
    /// By parameter. Unknown for what is not own.
    pub arguments: Vec<Value<'a>>,
}

/// An evaluator's state for following values into functions and collections.
#[derive(Default)]
pub(super) struct Inflow<'p, 'a> {
    /// How many evaluators lie before this one.
    hops: u8,
    examined: usize,
    assumed: Option<Frame<'a>>,
    beyond: Option<Box<Evaluator<'p, 'a>>>,
    calls: FxHashMap<Def, Rc<[Offer]>>,
    /// What is passed, and whether every call passes something own.
    passed: FxHashMap<(Def, usize), (Value<'a>, bool)>,
    results: FxHashMap<Def, Vec<(Frame<'a>, Value<'a>)>>,
    pub(super) collections: FxHashMap<(u32, BindingId), Value<'a>>,
}

impl<'p, 'a> Evaluator<'p, 'a> {
    /// The evaluator for what other code gives. There a parameter is anything that any caller passes.
    pub(super) fn beyond(&mut self) -> Option<&mut Self> {
        (self.inflow.hops < MAX_HOPS).then(|| self.next())
    }

    /// The last evaluator, to which untyped parameters are unknown. It checks what a name means.
    pub(super) fn plain(&mut self) -> &mut Self {
        if self.inflow.hops < MAX_HOPS { self.next().plain() } else { self }
    }

    fn next(&mut self) -> &mut Self {
        let (program, home) = (self.program, self.home);
        let next = self.inflow.beyond.get_or_insert_with(|| Box::new(Self::new(program, home)));
        (next.depth, next.inflow.hops) = (self.depth, self.inflow.hops + 1);
        next
    }

    /// Whether a parameter has a value here only if its callers agree.
    pub(super) fn needs_agreement(&self) -> bool {
        self.inflow.hops == 0
    }

    /// Whether it seeks what other code stores in a field. Further out, that costs more than it finds.
    pub(super) fn follows_stores(&self) -> bool {
        self.inflow.hops < 2
    }

    pub(crate) fn assuming(&self, frame: Frame<'a>) -> Self {
        let mut evaluator = Self::new(self.program, self.home);
        evaluator.depth = self.depth + FRAME_DEPTH;
        (evaluator.inflow.hops, evaluator.inflow.assumed) = (MAX_HOPS, Some(frame));
        evaluator
    }

    /// An untyped parameter's value, given what its own function says of it.
    pub(super) fn parameter(&mut self, function: Def, place: usize, default: Value<'a>) -> Value<'a> {
        if let Some(frame) = &self.inflow.assumed {
            let given = frame.arguments.get(place).filter(|_| frame.function == function);
            return given.cloned().unwrap_or(Value::Unknown).or_else(|| default);
        }
        if self.inflow.hops == MAX_HOPS {
            return default;
        }
        if !self.needs_agreement() {
            return Value::union([self.passed(function, place).0, default]);
        }
        default.or_else(|| match self.passed_if_needed(function, place) {
            (one @ Value::Function(..), true) => one,
            (Value::Function(..) | Value::Union(_), _) => Value::Unknown,
            (one, _) => self.without_records(&one),
        })
    }

    /// A function with all that its callers pass. `None` if that is nothing own.
    pub(crate) fn widest_frame(&mut self, function: Def) -> Option<Frame<'a>> {
        let places = 0..self.program.def(function).parameters.len();
        let arguments: Vec<_> = places.map(|place| self.passed_if_needed(function, place).0).collect();
        arguments.iter().any(Value::is_known).then_some(Frame { function, arguments })
    }

    fn passed_if_needed(&mut self, function: Def, place: usize) -> (Value<'a>, bool) {
        if !self.inflow.passed.contains_key(&(function, place))
            && !self.program.needs_callers(function, place)
        {
            self.inflow.passed.insert((function, place), (Value::Unknown, false));
        }
        self.passed(function, place)
    }

    fn passed(&mut self, function: Def, place: usize) -> (Value<'a>, bool) {
        if let Some(known) = self.inflow.passed.get(&(function, place)) {
            return known.clone();
        }
        let calls = if self.is_untyped(function, place) { self.calls_of(function) } else { Rc::from([]) };
        let given = calls.iter().map(|&call| match self.beyond() {
            Some(beyond) => beyond.own_argument(function, place, call).with_precision(Precision::Guessed),
            None => Value::Unknown,
        });
        let given: Vec<_> = given.collect();
        let is_always = given.iter().all(Value::is_known);
        let passed = (Value::union(given), is_always);
        self.inflow.passed.insert((function, place), passed.clone());
        passed
    }

    fn is_untyped(&self, function: Def, place: usize) -> bool {
        let definition = self.program.def(function);
        let is_rest = definition.is(Traits::VARIADIC) && place + 1 == definition.parameters.len();
        let parameter = definition.parameters.get(place).filter(|_| !is_rest);
        parameter.is_some_and(|&it| self.program.binding(function.file, it).declared.is_none())
    }

    /// The calls and decorations that run a function.
    pub(super) fn calls_of(&mut self, function: Def) -> Rc<[Offer]> {
        if let Some(known) = self.inflow.calls.get(&function) {
            return known.clone();
        }
        let (program, mut offers) = (self.program, Vec::<Offer>::new());
        let most = MAX_EXAMINED_CALLS.get(usize::from(self.inflow.hops)).copied().unwrap_or(0);
        if self.inflow.examined < most && !program.source(function.file).is_prelude {
            for name in self.names_called_by(function).into_iter().filter(|it| !it.is_empty()) {
                offers.extend(program.offers(Way::Argument, name, function));
            }
        }
        if self.inflow.examined + offers.len() > most {
            offers.retain(|offer| offer.at.file == function.file);
        }
        self.inflow.examined += offers.len();
        offers.retain(|&offer| self.plain().runs(offer, function));
        let calls = Rc::<[Offer]>::from(offers);
        self.inflow.calls.insert(function, calls.clone());
        calls
    }

    fn own_argument(&mut self, function: Def, place: usize, call: Offer) -> Value<'a> {
        self.argument(function, place, call).map_or(Value::Unknown, |it| self.own_value(it))
    }

    fn frame(&mut self, function: Def, call: At) -> Frame<'a> {
        let arguments = (0..self.program.def(function).parameters.len()).map(|place| {
            let is_open = self.is_untyped(function, place);
            if is_open { self.own_argument(function, place, Offer::call(call)) } else { Value::Unknown }
        });
        Frame { function, arguments: arguments.collect() }
    }

    /// The frames of a call that passes something own to an untyped parameter.
    pub(crate) fn frames(&mut self, call: At) -> Vec<Frame<'a>> {
        if !self.program.rules(call.file).dynamic_types || self.program.invocation(call).is_none() {
            return Vec::new();
        }
        let frames = self.functions_run(Offer::call(call)).into_iter().map(|it| self.frame(it, call));
        frames.filter(|frame| frame.arguments.iter().any(Value::is_known)).collect()
    }

    /// What a function gives to one call, which matters when it returns what it is passed.
    pub(super) fn result_of_call(&mut self, function: Def, call: Option<At>) -> Value<'a> {
        let (program, definition) = (self.program, self.program.def(function));
        let passes_on = program.rules(function.file).dynamic_types
            && definition.declared.is_none()
            && !definition.parameters.is_empty()
            && program.values(function).any(|it| program.relies_on(it) == Some(function));
        let Some(call) = call.filter(|_| passes_on && self.depth + 2 * FRAME_DEPTH < MAX_DEPTH) else {
            return self.result(function);
        };
        let frame = self.frame(function, call);
        if !frame.arguments.iter().any(Value::is_known) {
            return self.plain().result(function);
        }
        let mut known = self.inflow.results.get(&function).into_iter().flatten();
        if let Some((_, result)) = known.find(|it| it.0 == frame) {
            return result.clone();
        }
        let result = self.assuming(frame.clone()).result(function);
        self.inflow.results.entry(function).or_default().push((frame, result.clone()));
        result
    }
}
