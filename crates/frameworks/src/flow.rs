//! Follows a value back to where it was made, through variables, fields, arguments and results.
//!
//! The evaluator knows a value's type. Frameworks need its identity: which router this is, and what
//! this string says. Every search has a budget, so its cost is bounded whatever the code does.

mod additions;
mod context;
mod modules;
mod parts;
mod settings;
mod text;
mod wrappers;

use blastline_model::NodeKind;
use blastline_model::code::{BindingKind, Expr, Traits, WHOLE_MODULE};
use blastline_resolve::evaluate::{Evaluator, Meaning, Want};
use blastline_resolve::modules::ModuleId;
use blastline_resolve::program::{At, Def, Program, Scope, receiver};
use blastline_resolve::seats::Seat;
use blastline_resolve::usage::Usage;
use blastline_resolve::value::Value;
use rustc_hash::FxHashMap;

use crate::rulebook::Rulebook;

pub(crate) use context::{Open, Point};
pub(crate) use settings::BoundFields;
pub(crate) use text::{HOLE, Spelling};

const MAX_STEPS: u32 = 400;
const MAX_CALL_DEPTH: usize = 6;
const MAX_OVERRIDES: usize = 8;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Origin {
    /// A literal, an outside call, or whatever could be followed no further.
    Expr(Point),
    /// A function or a class.
    Def(Def),
    Module(ModuleId),
}

/// What one step back from an expression finds.
pub(crate) enum BackStep {
    /// The value is one of these.
    From(Vec<Point>),
    /// The same, and they are held by this variable or field.
    Held(Def, Vec<Point>),
    /// The same, for lack of an assumption.
    Open(Open, Vec<Point>),
    Found(Vec<Origin>),
    End,
}

pub(crate) struct Tracer<'p, 'a> {
    pub program: &'p Program<'a>,
    pub usage: &'p Usage,
    rules: &'p Rulebook<'a>,
    pub evaluator: Evaluator<'p, 'a>,
    steps: u32,
    /// How many searches are under way, one inside another. They share one budget.
    nesting: u32,
    /// While a string is spelled, the places whose functions' parameters are left as holes.
    users: Option<[At; 2]>,
    /// By file.
    additions: FxHashMap<u32, additions::Additions>,
    /// Whether a type is a wrapper, by the methods that it has in a file.
    wrappers: FxHashMap<(Def, u32), bool>,
}

impl<'p, 'a> Tracer<'p, 'a> {
    pub fn new(program: &'p Program<'a>, usage: &'p Usage, rules: &'p Rulebook<'a>, home: u32) -> Self {
        Self {
            program,
            usage,
            rules,
            evaluator: Evaluator::new(program, home),
            steps: 0,
            nesting: 0,
            users: None,
            additions: FxHashMap::default(),
            wrappers: FxHashMap::default(),
        }
    }

    /// Runs a search, unless the searches around it have spent their budget.
    pub fn bounded<T: Default>(&mut self, search: impl FnOnce(&mut Self) -> T) -> T {
        if self.nesting == 0 {
            self.steps = 0;
        }
        if self.steps >= MAX_STEPS {
            return T::default();
        }
        (self.steps, self.nesting) = (self.steps + 1, self.nesting + 1);
        let found = search(self);
        self.nesting -= 1;
        found
    }

    /// Runs a search that leaves some of the budget for those after it, even if it goes round in a circle.
    fn sparing<T>(&mut self, search: impl FnOnce(&mut Self) -> T) -> T {
        let kept = MAX_STEPS.saturating_sub(self.steps) / 8;
        self.steps += kept;
        let found = search(self);
        self.steps = self.steps.saturating_sub(kept);
        found
    }

    /// Where the value at `point` may have been made.
    pub fn origins(&mut self, point: &Point) -> Vec<Origin> {
        self.trace(point, true)
    }

    /// The same. Without `enter_calls`, a call of one of the repository's functions is an origin too.
    pub fn trace(&mut self, point: &Point, enter_calls: bool) -> Vec<Origin> {
        self.bounded(|this| {
            let (mut origins, mut seen, mut pending) = (Vec::new(), Vec::new(), vec![point.clone()]);
            while let Some(point) = pending.pop().filter(|_| this.steps < MAX_STEPS) {
                if seen.contains(&point) {
                    continue;
                }
                this.steps += 1;
                match this.step(&point, enter_calls) {
                    BackStep::From(points) | BackStep::Held(_, points) | BackStep::Open(_, points)
                        if !points.is_empty() =>
                    {
                        pending.extend(points.into_iter().rev());
                    }
                    BackStep::Found(found) => origins.extend(found),
                    _ => origins.push(Origin::Expr(point.clone())),
                }
                seen.push(point);
            }
            origins
        })
    }

    /// The same, keeping only expressions.
    pub fn sources(&mut self, point: &Point) -> Vec<Point> {
        self.origins(point)
            .into_iter()
            .filter_map(|it| if let Origin::Expr(point) = it { Some(point) } else { None })
            .collect()
    }

    /// The same, keeping only functions and classes.
    pub fn definitions(&mut self, point: &Point) -> Vec<Def> {
        self.origins(point)
            .into_iter()
            .filter_map(|it| if let Origin::Def(def) = it { Some(def) } else { None })
            .collect()
    }

    /// The definition that a name means; of several, the first.
    pub fn definition_meant(&mut self, name: At) -> Option<Def> {
        self.evaluator.meanings(name).first().and_then(Meaning::def)
    }

    /// One step back. With `enter_calls`, a call of one of the repository's functions leads to its results.
    pub fn step(&mut self, point: &Point, enter_calls: bool) -> BackStep {
        let (program, at) = (self.program, point.at);
        let one = |id| BackStep::From(vec![point.to(at.to(id))]);
        if let Some(values) = self.set_in_code(at) {
            return BackStep::From(values);
        }
        match program.form(at) {
            Expr::Local(local) => {
                let binding = program.binding(at.file, local);
                match (binding.kind, binding.value) {
                    (BindingKind::Alias, _) => self.named(point),
                    (BindingKind::Parameter { function, place }, default) => {
                        self.parameter(point, at.def(function), place.into(), default.map(|it| at.to(it)))
                    }
                    (_, Some(value)) => one(value),
                    _ if program.around(at).any(|def| {
                        program.def(def).attached_to == binding.declared && binding.declared.is_some()
                    }) =>
                    {
                        self.extended(point)
                    }
                    _ => BackStep::End,
                }
            }
            Expr::This => self.extended(point),
            Expr::Member { object, name } => {
                if let Some(step) = self.wrapped(point) {
                    return step;
                }
                match self.entries(&point.to(at.to(object)), program.code(at.file).text(name)) {
                    BackStep::End => self.named(point),
                    step => step,
                }
            }
            Expr::Name(_) | Expr::Import(_) | Expr::Definition(_) => self.named(point),
            Expr::Cast { value, .. } if value.known().is_some() => one(value),
            Expr::Unwrap { object: inner, .. } | Expr::Spread(inner) | Expr::Entry { value: inner, .. } => {
                one(inner)
            }
            Expr::Either(choices) => {
                BackStep::From(program.items(at.file, choices).map(|it| point.to(it)).collect())
            }
            Expr::Nth { tuple, place } => self.place_of(&point.to(at.to(tuple)), place as usize),
            Expr::Implicit { object, .. } => self.element(point, at.to(object)),
            Expr::Index { object, indexes } => {
                match program.items(at.file, indexes).next().map(|key| program.form(key)) {
                    Some(Expr::Text(key)) => {
                        self.entries(&point.to(at.to(object)), program.code(at.file).text(key))
                    }
                    _ => BackStep::End,
                }
            }
            Expr::Call { callee, .. } if enter_calls => self.results(point, at.to(callee)),
            _ => BackStep::End,
        }
    }

    fn named(&mut self, point: &Point) -> BackStep {
        let (program, mut found) = (self.program, Vec::new());
        for meaning in self.evaluator.meanings(point.at) {
            match meaning {
                Meaning::Def(it) if program.source(it.def.file).is_prelude => {}
                Meaning::Def(it) if program.def(it.def).kind.is_type() => found.push(Origin::Def(it.def)),
                Meaning::Def(it)
                    if program.def(it.def).kind.is_callable() && !program.def(it.def).is(Traits::GETTER) =>
                {
                    found.push(Origin::Def(it.def));
                }
                Meaning::Def(it) => return BackStep::Held(it.def, self.held_by(it.def)),
                Meaning::Value(Value::Module(module)) => found.push(Origin::Module(module)),
                Meaning::Value(Value::Record(record)) => found.push(Origin::Expr(record.into())),
                _ => {}
            }
        }
        if found.is_empty() {
            self.listed_export(point.at).map_or(BackStep::End, |it| BackStep::From(vec![it]))
        } else {
            BackStep::Found(found)
        }
    }

    /// The value that an import names, in a module that is one record. It has no definition.
    fn listed_export(&mut self, at: At) -> Option<Point> {
        let program = self.program;
        let member = match program.form(at) {
            Expr::Local(local) => at.to(program.binding(at.file, local).value?),
            Expr::Name(_) => at.to(*program.aliases(at.file, None, program.name_of(at)?).first()?),
            _ => at,
        };
        let module @ Value::Module(_) = self.evaluator.value(receiver(program, member)?) else { return None };
        let whole = self.evaluator.member(&module, WHOLE_MODULE, Want::Anything);
        let Value::Record(record) = self.evaluator.value_of(&whole) else { return None };
        self.entry(&record.into(), program.name_of(member)?)
    }

    /// Every value that a variable or field is given. Tests set their own, which production never sees.
    pub fn held_by(&self, def: Def) -> Vec<Point> {
        let written = self.usage.writes(def).iter().copied();
        let written =
            written.filter(|at| !self.program.source(at.file).code.is_test || self.program.is_test(def));
        self.program.values(def).chain(written).map(Point::from).collect()
    }

    fn parameter(&mut self, point: &Point, function: Def, place: usize, default: Option<At>) -> BackStep {
        let given =
            |this: &Self, call: &Point| this.argument_for(function, place, call).or(default.map(Point::from));
        if let Some(call) = point.context.get(Open::Parameters(function)) {
            return BackStep::From(given(self, call).into_iter().collect());
        }
        let mut calls = self.relayed_calls(function, point);
        let mut direct = self.calls_of(function);
        direct.retain(|&at| calls.iter().all(|it| it.at != at));
        calls.extend(direct.into_iter().map(Point::from));
        if calls.is_empty()
            && let Some(step) = self.supplied(point, function, place)
        {
            return step;
        }
        let values = calls.iter().filter_map(|call| given(self, call)).collect::<Vec<_>>();
        BackStep::Open(
            Open::Parameters(function),
            if values.is_empty() { default.map(Point::from).into_iter().collect() } else { values },
        )
    }

    /// A parameter of a function that only a library calls: an item of the list that it is mapped
    /// over, or the result of the decorated function of its name, as a fixture or a bean gives.
    fn supplied(&mut self, point: &Point, function: Def, place: usize) -> Option<BackStep> {
        let program = self.program;
        if let (Seat::In(call), 0) = (program.seat_of(function), place) {
            let list =
                program.invocation(function.at(call)).and_then(|(callee, _)| receiver(program, callee))?;
            let is_list = self.wrapping_method(list).is_none() && !self.items(&point.to(list)).is_empty();
            return is_list.then(|| self.element(point, list));
        }
        let owner = program.owner(function).map(Scope::Owner);
        let scope = owner.or(program.modules.of(function.file, None).map(Scope::Module))?;
        let &provider = program.named(scope, program.name_of(point.at)?).first()?;
        let is_provider = provider != function
            && program.def(provider).kind.is_callable()
            && !program.def(provider).decorators.is_empty();
        let is_injected = program.is_test(function) || owner.is_some();
        (is_provider && is_injected)
            .then(|| BackStep::From(program.values(provider).map(Point::from).collect()))
    }

    /// What an extension function is called on.
    fn extended(&mut self, point: &Point) -> BackStep {
        let program = self.program;
        let Some(function) = program.around(point.at).find(|&def| program.def(def).is(Traits::EXTENSION))
        else {
            return BackStep::End;
        };
        let given = |call: &Point| Some(call.to(receiver(program, program.invocation(call.at)?.0)?));
        match point.context.get(Open::Parameters(function)) {
            Some(call) => BackStep::From(given(call).into_iter().collect()),
            None => BackStep::Open(
                Open::Parameters(function),
                self.calls_of(function).into_iter().filter_map(|call| given(&call.into())).collect(),
            ),
        }
    }

    /// The calls of a function, leaving out those of tests unless there are no others.
    pub fn calls_of(&self, function: Def) -> Vec<At> {
        let calls = self.usage.callers(function).iter().copied();
        let in_production: Vec<_> =
            calls.clone().filter(|call| !self.program.source(call.file).code.is_test).collect();
        if in_production.is_empty() { calls.collect() } else { in_production }
    }

    fn argument_for(&self, function: Def, place: usize, call: &Point) -> Option<Point> {
        let (_, arguments) = self.program.invocation(call.at)?;
        let wanted = *self.program.def(function).parameters.get(place)?;
        let mut arguments = self.program.items(call.at.file, arguments).enumerate();
        arguments
            .find(|&(place, it)| self.evaluator.parameter_for(function, it, place) == Some(wanted))
            .map(|(_, it)| call.to(it))
    }

    fn results(&mut self, call: &Point, callee: At) -> BackStep {
        let program = self.program;
        let meanings = self.evaluator.meanings(callee);
        // A generated accessor stands for its field.
        let is_field =
            |it: &Meaning<'a>| it.def().is_some_and(|def| program.def(def).kind == NodeKind::Field);
        if !program.rules(callee.file).accessor_prefixes.is_empty()
            && meanings.first().is_some_and(is_field)
            && program.invocation(call.at).is_some_and(|(_, arguments)| arguments.len == 0)
        {
            return BackStep::From(vec![call.to(callee)]);
        }
        let function = match (self.evaluator.value_of(&meanings), self.evaluator.value(call.at)) {
            (Value::Function(def, _), _) if !program.source(def.file).is_prelude => def,
            // A standard function that gives back its argument, as one that freezes a record does.
            (_, Value::Record(record)) => return BackStep::From(vec![call.to(record)]),
            _ => return BackStep::End,
        };
        // A function that a rule describes is an origin, as a library's is.
        let is_described =
            meanings.iter().filter_map(Meaning::def).any(|it| self.rules.describes(&mut self.evaluator, it));
        if is_described || call.context.assumptions().count() >= MAX_CALL_DEPTH {
            return BackStep::End;
        }
        let promised = receiver(program, callee).and_then(|it| self.evaluator.value(it).class());
        let overrides = self.usage.overrides(function).iter().copied();
        let overrides = overrides.filter(|&it| !program.is_test(it) && may_be_of(program, it, promised));
        let results = std::iter::once(function).chain(overrides.take(MAX_OVERRIDES)).flat_map(|function| {
            let context = call.context.with(Open::Parameters(function), call.clone());
            program.values(function).map(move |at| Point { at, context: context.clone() })
        });
        BackStep::From(results.collect())
    }

    /// Each way of settling `open` for the code at `point`; none if it is settled already.
    pub fn assume(&mut self, point: &Point, open: Open) -> Vec<Point> {
        let choices = match open {
            _ if point.context.assumptions().count() >= MAX_CALL_DEPTH
                || point.context.get(open).is_some() =>
            {
                Vec::new()
            }
            Open::Parameters(function) => {
                self.usage.callers(function).iter().map(|&call| call.into()).collect()
            }
            Open::Element(collection) => self.items(&point.to(collection)),
        };
        choices
            .into_iter()
            .map(|choice| Point { at: point.at, context: point.context.assuming(open, choice) })
            .collect()
    }

    /// Whether the code at `users` runs once for each way of settling `open`.
    pub fn is_open_for(&self, open: Open, users: [At; 2]) -> bool {
        match open {
            Open::Parameters(function) => {
                users.iter().any(|&at| self.program.around(at).any(|def| def == function))
            }
            Open::Element(collection) => users.iter().any(|at| at.file == collection.file),
        }
    }
}

/// Whether a method's type can stand for `interface`. Where methods alone decide that, a type may satisfy the
/// part of an interface that declares this method, and not the rest.
fn may_be_of(program: &Program<'_>, method: Def, interface: Option<Def>) -> bool {
    let interface = interface.filter(|&it| program.def(it).is(Traits::STRUCTURAL));
    let Some((class, interface)) = program.owner(method).zip(interface) else { return true };
    let has = |wanted: Def| {
        let wanted = program.def(wanted);
        let found = program.members(class, &wanted.name);
        !wanted.kind.is_callable()
            || found.iter().any(|&it| program.def(it).parameters.len() == wanted.parameters.len())
    };
    // What it lacks may come from a base.
    program.bases(class).next().is_some() || program.hierarchy.own_members(interface).all(has)
}
