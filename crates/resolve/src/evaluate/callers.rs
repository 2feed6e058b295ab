//! What callers pass for untyped parameters.
//!
//! - A value is *own* if it is, or holds, a class, an instance or a function of the repository. Only
//!   those are followed into a function.
//! - Callers *agree* when they pass one such value between them. Only then has the parameter a type:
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

use blastline_model::code::{BindingId, DEFAULT_EXPORT, Expr, Traits};
use blastline_model::gifts::{Way, module_name};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Evaluator, MAX_DEPTH, Meaning};
use crate::gifts::Offer;
use crate::program::{At, Def};
use crate::value::{Precision, Value};

const MAX_HOPS: u8 = 4;
/// How many calls one evaluator examines in all.
const MAX_EXAMINED_CALLS: usize = 4000;
/// The subclasses under whose names a constructor's calls are sought.
const MAX_HEIRS: usize = 16;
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
        let (program, home, hops) = (self.program, self.home, self.inflow.hops + 1);
        if hops > MAX_HOPS {
            return None;
        }
        let beyond = self.inflow.beyond.get_or_insert_with(|| Box::new(Self::new(program, home)));
        (beyond.depth, beyond.inflow.hops) = (self.depth, hops);
        Some(&mut **beyond)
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
        if self.inflow.hops > 0 {
            return Value::union([self.passed(function, place).0, default]);
        }
        default.or_else(|| match self.passed(function, place) {
            (one @ Value::Function(..), true) => one,
            (Value::Function(..) | Value::Union(_), _) => Value::Unknown,
            (one, _) => self.without_records(&one),
        })
    }

    /// A function with all that its callers pass. `None` if that is nothing own.
    pub(crate) fn widest_frame(&mut self, function: Def) -> Option<Frame<'a>> {
        let places = 0..self.program.def(function).parameters.len();
        let arguments: Vec<_> = places.map(|place| self.passed(function, place).0).collect();
        arguments.iter().any(Value::is_known).then_some(Frame { function, arguments })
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
        let can_ask = self.inflow.hops < MAX_HOPS && self.inflow.examined < MAX_EXAMINED_CALLS;
        if can_ask && !program.source(function.file).is_prelude {
            for name in self.names_called_by(function).into_iter().filter(|it| !it.is_empty()) {
                offers.extend(program.offers(Way::Argument, name, function));
            }
        }
        self.inflow.examined += offers.len();
        offers.retain(|&offer| self.beyond().is_some_and(|it| it.runs(offer, function)));
        let calls = Rc::<[Offer]>::from(offers);
        self.inflow.calls.insert(function, calls.clone());
        calls
    }

    fn names_called_by(&self, function: Def) -> SmallVec<[&'a str; 2]> {
        let (program, definition) = (self.program, self.program.def(function));
        let name = |def: Def| match program.def(def).name.as_str() {
            DEFAULT_EXPORT => module_name(program.source(def.file).path),
            name => name,
        };
        let mut names = SmallVec::new();
        match program.owner(function).filter(|_| definition.is(Traits::CONSTRUCTOR)) {
            Some(class) => {
                let heirs = program.hierarchy.subtypes(class).iter().copied().take(MAX_HEIRS);
                names.extend(heirs.chain([class]).map(name));
            }
            None => names.push(name(function)),
        }
        let is_it = |at: At| {
            program.form(at) == Expr::Definition(function.id) || program.name_of(at) == Some(&definition.name)
        };
        let maker = definition.parent.map(|id| function.sibling(id));
        let maker = maker.filter(|&it| program.def(it).kind.is_callable() && program.values(it).any(is_it));
        names.extend(maker.map(name));
        names
    }

    fn runs(&mut self, offer: Offer, function: Def) -> bool {
        let program = self.program;
        self.functions_run(offer).into_iter().any(|run| {
            // A call of a method may run any of its overrides.
            let is_namesake = program.def(run).name == program.def(function).name
                && !program.def(run).is(Traits::CONSTRUCTOR);
            let owners = program.owner(run).zip(program.owner(function)).filter(|_| is_namesake);
            run == function
                || owners.is_some_and(|(base, own)| program.hierarchy.subtypes(base).contains(&own))
        })
    }

    /// The repository's functions and constructors that take a call's arguments.
    pub(super) fn functions_run(&mut self, offer: Offer) -> SmallVec<[Def; 2]> {
        let (program, mut run) = (self.program, SmallVec::<[Def; 2]>::new());
        let callee =
            program.invocation(offer.at).filter(|_| offer.value.is_none()).map_or(offer.at, |it| it.0);
        for choice in self.value(callee).choices() {
            let made = match choice {
                Value::Function(def, _) => {
                    run.push(*def);
                    continue;
                }
                Value::Module(_) => {
                    run.extend(self.signature(choice).map(|it| it.0));
                    continue;
                }
                Value::Type(instance) => &**instance,
                Value::Object(object) if object.precision == Precision::Inherited => choice,
                _ => continue,
            };
            run.extend(self.constructors(made, offer.at).iter().filter_map(Meaning::def));
        }
        run.retain(|def| !program.source(def.file).is_prelude);
        run
    }

    /// The expression that a call gives for a parameter.
    pub(super) fn argument(&mut self, function: Def, place: usize, call: Offer) -> Option<At> {
        let program = self.program;
        if call.value.is_some() {
            return call.value.filter(|_| place == 0);
        }
        let (callee, arguments) = program.invocation(call.at)?;
        if program.name_of(callee).is_some_and(|it| program.rules(callee.file).builtins.rebind.contains(&it))
        {
            return None;
        }
        let wanted = *program.def(function).parameters.get(place)?;
        let given = program.items(call.at.file, arguments);
        let skipped =
            usize::from(given.clone().next().is_some_and(|it| self.is_receiver_of(callee, it, function)));
        let mut in_place = true;
        let mut given = given.skip(skipped).enumerate().filter(|&(_, it)| {
            in_place &= !matches!(program.form(it), Expr::Spread(_));
            in_place || matches!(program.form(it), Expr::Entry { .. })
        });
        given.find(|&(place, it)| self.parameter_for(function, it, place) == Some(wanted)).map(|it| it.1)
    }

    /// Whether a method is called through its class, as in `Base.save(self, force)`.
    fn is_receiver_of(&mut self, callee: At, first: At, function: Def) -> bool {
        let Expr::Member { object, .. } = self.program.form(callee) else { return false };
        !self.program.def(function).is(Traits::STATIC)
            && matches!(self.value(callee.to(object)), Value::Type(_))
            && matches!(self.value(first), Value::Object(it) if it.precision == Precision::Receiver)
    }

    fn own_argument(&mut self, function: Def, place: usize, call: Offer) -> Value<'a> {
        self.argument(function, place, call).map_or(Value::Unknown, |it| self.own_value(it))
    }

    /// What is own of an expression's value, as other code would see it.
    pub(super) fn own_value(&mut self, at: At) -> Value<'a> {
        let value = self.value(at);
        let own = value.choices().iter().filter(|it| self.is_own(it)).map(|it| match it {
            Value::Object(object) if object.precision != Precision::Exact => {
                it.with_precision(Precision::Declared)
            }
            Value::Type(instance) => instance.with_precision(Precision::Declared).into_type(),
            _ => it.clone(),
        });
        Value::union(own)
    }

    pub(super) fn is_own(&self, value: &Value<'a>) -> bool {
        let is_here = |def: Def| !self.program.source(def.file).is_prelude;
        match value {
            Value::Object(it) => {
                is_here(it.class) || self.type_arguments(it).iter().any(|it| self.is_own(it))
            }
            Value::Function(def, _) => is_here(*def) && !self.program.def(*def).is(Traits::ABSTRACT),
            Value::Type(instance) => self.is_own(instance),
            Value::Tuple(items) | Value::Union(items) => items.iter().any(|it| self.is_own(it)),
            Value::Outside(outside) => outside.declared.as_ref().is_some_and(|it| self.is_own(it)),
            Value::Record(_) | Value::Module(_) => true,
            _ => false,
        }
    }

    /// To name one function of a record is to part all of them from the code around it. That is right
    /// only where every use of the record is seen, so a record is followed no further than a frame.
    pub(super) fn without_records(&self, value: &Value<'a>) -> Value<'a> {
        Value::union(value.choices().iter().filter(|it| !self.holds_record(it)).cloned())
    }

    fn holds_record(&self, value: &Value<'a>) -> bool {
        match value {
            Value::Record(_) => true,
            Value::Object(object) => self.type_arguments(object).iter().any(|it| self.holds_record(it)),
            Value::Tuple(items) | Value::Union(items) => items.iter().any(|it| self.holds_record(it)),
            _ => false,
        }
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
        let mut known = self.inflow.results.get(&function).into_iter().flatten();
        if let Some((_, result)) = known.find(|it| it.0 == frame) {
            return result.clone();
        }
        let result = self.assuming(frame.clone()).result(function);
        self.inflow.results.entry(function).or_default().push((frame, result.clone()));
        result
    }
}
