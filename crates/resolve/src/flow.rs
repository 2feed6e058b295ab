//! Follows a value back to where it was made, through variables, fields, arguments and results.
//!
//! The evaluator knows a value's type. Frameworks need its identity: which router this is, and what
//! this string says. Every search has a budget, so its cost is bounded whatever the code does.

mod text;

use std::rc::Rc;

use blastline_model::EdgeKind;
use blastline_model::code::{BindingKind, Expr, Role};
use rustc_hash::FxHashMap;

pub(crate) use text::{HOLE, Spelling};

use crate::evaluate::{Evaluator, Meaning};
use crate::modules::ModuleId;
use crate::overrides::Inheritance;
use crate::program::{At, Def, Program};
use crate::references::{FileReferences, Verdict};
use crate::value::Value;

const MAX_STEPS: u32 = 400;
const MAX_CALL_DEPTH: usize = 6;

/// What is assumed while following a value: which call a function was entered by, or which item a loop is at.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Context(Option<Rc<(Open, Point, Context)>>);

/// Something that takes many values, one at a time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Open {
    Parameters(Def),
    Element(At),
}

impl Context {
    pub fn with(&self, open: Open, point: Point) -> Self {
        Self(Some(Rc::new((open, point, self.clone()))))
    }

    /// The assumptions, latest first.
    pub fn assumptions(&self) -> impl Iterator<Item = (Open, &Point)> {
        std::iter::successors(self.0.as_deref(), |(_, _, outer)| outer.0.as_deref())
            .map(|(open, point, _)| (*open, point))
    }

    fn get(&self, wanted: Open) -> Option<&Point> {
        self.assumptions().find(|(open, _)| *open == wanted).map(|(_, point)| point)
    }
}

/// An expression, under some assumptions.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Point {
    pub at: At,
    pub context: Context,
}

impl From<At> for Point {
    fn from(at: At) -> Self {
        Self { at, context: Context::default() }
    }
}

impl Point {
    pub fn to(&self, at: At) -> Self {
        Self { at, context: self.context.clone() }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Origin {
    /// A literal, an outside call, or whatever could be followed no further.
    Expr(Point),
    /// A function or a class.
    Def(Def),
    Module(ModuleId),
}

/// What one step back from an expression finds.
pub(crate) enum Step {
    /// The value is one of these.
    From(Vec<Point>),
    /// The same, and they are held by this variable or field.
    Held(Def, Vec<Point>),
    /// The same, for lack of an assumption.
    Open(Open, Vec<Point>),
    Found(Vec<Origin>),
    End,
}

/// Who calls each function, and what is written to each variable and field.
#[derive(Default)]
pub(crate) struct Usage {
    callers: FxHashMap<Def, Vec<At>>,
    writes: FxHashMap<Def, Vec<At>>,
}

impl Usage {
    pub fn new(program: &Program<'_>, files: &[FileReferences<'_>], inheritance: &[Inheritance]) -> Self {
        let mut usage = Self::default();
        for (file, found) in (0..).zip(files) {
            let assigned: FxHashMap<_, _> = program.code(file).assignments.iter().copied().collect();
            let named = found
                .references
                .iter()
                .filter_map(|it| if let Verdict::To(def) = it.verdict { Some((it.at, def)) } else { None });
            let implied =
                found.implied.iter().filter(|it| it.1 == EdgeKind::Calls).map(|&(at, _, def)| (at, def));
            for (at, def) in named.chain(implied) {
                match (program.expression(at).role, program.form(at)) {
                    (Role::Callee(call), _) => usage.callers.entry(def).or_default().push(at.to(call)),
                    (Role::FieldOf(_), Expr::Entry { value, .. }) => {
                        usage.writes.entry(def).or_default().push(at.to(value))
                    }
                    (Role::Written, _) => {
                        usage.writes.entry(def).or_default().extend(assigned.get(&at.id).map(|&it| at.to(it)))
                    }
                    _ => {}
                }
            }
        }
        for &(own, _, base) in inheritance.iter().filter(|it| it.1 == EdgeKind::Overrides) {
            let inherited = usage.callers(base).iter().copied().take(MAX_STEPS as usize).collect::<Vec<_>>();
            usage.callers.entry(own).or_default().extend(inherited);
        }
        usage
    }

    pub fn callers(&self, function: Def) -> &[At] {
        self.callers.get(&function).map_or(&[], |calls| calls)
    }
}

pub(crate) struct Tracer<'p, 'a> {
    pub program: &'p Program<'a>,
    pub usage: &'p Usage,
    pub evaluator: Evaluator<'p, 'a>,
    steps: u32,
    /// How many searches are under way, one inside another. They share one budget.
    nesting: u32,
}

impl<'p, 'a> Tracer<'p, 'a> {
    pub fn new(program: &'p Program<'a>, usage: &'p Usage, home: u32) -> Self {
        Self { program, usage, evaluator: Evaluator::new(program, home), steps: 0, nesting: 0 }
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

    /// Where the value at `point` may have been made.
    pub fn origins(&mut self, point: &Point) -> Vec<Origin> {
        self.bounded(|this| {
            let (mut origins, mut seen, mut pending) = (Vec::new(), Vec::new(), vec![point.clone()]);
            while let Some(point) = pending.pop().filter(|_| this.steps < MAX_STEPS) {
                if seen.contains(&point) {
                    continue;
                }
                this.steps += 1;
                match this.step(&point, true) {
                    Step::From(points) | Step::Held(_, points) | Step::Open(_, points)
                        if !points.is_empty() =>
                    {
                        pending.extend(points.into_iter().rev());
                    }
                    Step::Found(found) => origins.extend(found),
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

    /// One step back. With `enter_calls`, a call of one of the repository's functions leads to its results.
    pub fn step(&mut self, point: &Point, enter_calls: bool) -> Step {
        let (program, at) = (self.program, point.at);
        let one = |id| Step::From(vec![point.to(at.to(id))]);
        match program.form(at) {
            Expr::Local(local) => match *program.binding(at.file, local) {
                binding if binding.kind == BindingKind::Alias => self.named(point),
                blastline_model::code::Binding {
                    kind: BindingKind::Parameter { function, place },
                    value,
                    ..
                } => self.parameter(point, at.def(function), place.into(), value.map(|it| at.to(it))),
                binding => binding.value.map_or(Step::End, one),
            },
            Expr::Member { object, name } => {
                match self.entries(&point.to(at.to(object)), program.code(at.file).text(name)) {
                    Step::End => self.named(point),
                    step => step,
                }
            }
            Expr::Name(_) | Expr::Import(_) | Expr::Definition(_) => self.named(point),
            Expr::Cast { value, .. } if value.known().is_some() => one(value),
            Expr::Unwrap { object: inner, .. } | Expr::Spread(inner) | Expr::Entry { value: inner, .. } => {
                one(inner)
            }
            Expr::Either(choices) => {
                Step::From(program.items(at.file, choices).map(|it| point.to(it)).collect())
            }
            Expr::Nth { tuple, place } => self.place_of(&point.to(at.to(tuple)), place as usize),
            Expr::Implicit { object, .. } => self.element(point, at.to(object)),
            Expr::Index { object, indexes } => {
                match program.items(at.file, indexes).next().map(|key| program.form(key)) {
                    Some(Expr::Text(key)) => {
                        self.entries(&point.to(at.to(object)), program.code(at.file).text(key))
                    }
                    _ => Step::End,
                }
            }
            Expr::Call { callee, .. } if enter_calls => self.results(point, at.to(callee)),
            _ => Step::End,
        }
    }

    fn named(&mut self, point: &Point) -> Step {
        let (program, mut found) = (self.program, Vec::new());
        for meaning in self.evaluator.meanings(point.at) {
            match meaning {
                Meaning::Def(it) if program.source(it.def.file).is_prelude => {}
                Meaning::Def(it) if program.def(it.def).kind.is_type() => found.push(Origin::Def(it.def)),
                Meaning::Def(it)
                    if program.def(it.def).kind.is_callable()
                        && !program.def(it.def).is(blastline_model::code::Traits::GETTER) =>
                {
                    found.push(Origin::Def(it.def));
                }
                Meaning::Def(it) => return Step::Held(it.def, self.held_by(it.def)),
                Meaning::Value(Value::Module(module)) => found.push(Origin::Module(module)),
                Meaning::Value(Value::Record(record)) => found.push(Origin::Expr(record.into())),
                _ => {}
            }
        }
        if found.is_empty() { Step::End } else { Step::Found(found) }
    }

    /// Every value that a variable or field is given. Tests set their own, which production never sees.
    pub fn held_by(&self, def: Def) -> Vec<Point> {
        let written = self.usage.writes.get(&def).into_iter().flatten().copied();
        let written = written.filter(|at| !self.program.code(at.file).is_test || self.program.is_test(def));
        self.program.def(def).values.iter().map(|&it| def.at(it)).chain(written).map(Point::from).collect()
    }

    fn parameter(&mut self, point: &Point, function: Def, place: usize, default: Option<At>) -> Step {
        let given =
            |this: &Self, call: &Point| this.argument_for(function, place, call).or(default.map(Point::from));
        if let Some(call) = point.context.get(Open::Parameters(function)) {
            return Step::From(given(self, call).into_iter().collect());
        }
        let calls = self.calls_of(function);
        let values = calls.into_iter().filter_map(|call| given(self, &call.into())).collect::<Vec<_>>();
        Step::Open(
            Open::Parameters(function),
            if values.is_empty() { default.map(Point::from).into_iter().collect() } else { values },
        )
    }

    /// The calls of a function, leaving out those of tests unless there are no others.
    pub fn calls_of(&self, function: Def) -> Vec<At> {
        let calls = self.usage.callers(function).iter().copied();
        let in_production: Vec<_> =
            calls.clone().filter(|call| !self.program.code(call.file).is_test).collect();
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

    fn results(&mut self, call: &Point, callee: At) -> Step {
        let program = self.program;
        let functions = match self.evaluator.value(callee) {
            Value::Function(def, _) if !program.source(def.file).is_prelude => def,
            _ => return Step::End,
        };
        if call.context.assumptions().count() >= MAX_CALL_DEPTH {
            return Step::End;
        }
        let context = call.context.with(Open::Parameters(functions), call.clone());
        Step::From(
            program
                .def(functions)
                .values
                .iter()
                .map(|&it| Point { at: functions.at(it), context: context.clone() })
                .collect(),
        )
    }

    /// The values under `key` in the records and struct literals that `object` may be.
    fn entries(&mut self, object: &Point, key: &str) -> Step {
        if !matches!(
            self.evaluator.value(object.at),
            Value::Unknown | Value::Record(_) | Value::Object(_) | Value::Union(_)
        ) {
            return Step::End;
        }
        let open = match self.step_to_open(object) {
            Some(open @ Open::Element(_)) => Some(open),
            Some(open) if matches!(self.evaluator.value(object.at), Value::Unknown) => Some(open),
            _ => None,
        };
        let values: Vec<_> =
            self.sources(object).iter().filter_map(|record| self.entry(record, key)).collect();
        match open {
            _ if values.is_empty() => Step::End,
            Some(open) => Step::Open(open, values),
            None => Step::From(values),
        }
    }

    /// The parameter or loop that a value comes straight from.
    fn step_to_open(&mut self, point: &Point) -> Option<Open> {
        self.bounded(|this| match this.step(point, false) {
            Step::Open(open, _) => Some(open),
            Step::From(points) if points.len() == 1 => this.step_to_open(&points[0]),
            _ => None,
        })
    }

    /// The value under `key` in a record, a struct literal, or a call's keyword arguments.
    pub fn entry(&mut self, record: &Point, key: &str) -> Option<Point> {
        let program = self.program;
        let (Expr::Record(entries)
        | Expr::New { arguments: entries, .. }
        | Expr::Call { arguments: entries, .. }) = program.form(record.at)
        else {
            return None;
        };
        let mut entries = program.items(record.at.file, entries);
        if let Some(entry) = entries
            .clone()
            .rfind(|&it| matches!(program.form(it), Expr::Entry { .. }) && program.name_of(it) == Some(key))
        {
            return Some(record.to(entry));
        }
        // A struct literal may give its fields in order, without their names.
        let (Expr::New { .. }, Value::Object(object)) =
            (program.form(record.at), self.evaluator.value(record.at))
        else {
            return None;
        };
        let is_struct = program.def(object.class).kind == blastline_model::NodeKind::Struct;
        let place = program
            .hierarchy
            .own_members(object.class)
            .position(|it| program.def(it).name == key)
            .filter(|_| is_struct)?;
        entries
            .nth(place)
            .filter(|&it| !matches!(program.form(it), Expr::Entry { .. }))
            .map(|it| record.to(it))
    }

    fn place_of(&mut self, tuple: &Point, place: usize) -> Step {
        let (program, open) = (self.program, self.step_to_open(tuple));
        let values = self.sources(tuple).into_iter().filter_map(|source| match program.form(source.at) {
            Expr::Tuple(items) | Expr::List(items) => {
                program.items(source.at.file, items).nth(place).map(|it| source.to(it))
            }
            _ => (place == 0).then_some(source),
        });
        let values = values.collect();
        if let Some(open) = open { Step::Open(open, values) } else { Step::From(values) }
    }

    fn element(&mut self, point: &Point, collection: At) -> Step {
        match point.context.get(Open::Element(point.at)) {
            Some(item) => Step::From(vec![item.clone()]),
            None => Step::Open(Open::Element(point.at), self.items(&point.to(collection))),
        }
    }

    /// The items of the lists that a value may be.
    pub fn items(&mut self, list: &Point) -> Vec<Point> {
        // A loop may take an iterator first, which has the items of what it came from.
        if let Expr::Implicit { object, .. } = self.program.form(list.at) {
            return self.items(&list.to(list.at.to(object)));
        }
        self.sources(list).iter().flat_map(|source| self.items_written(source).unwrap_or_default()).collect()
    }

    /// The items of a list that is written out at `list`; `None` if that is something else.
    pub fn items_written(&mut self, list: &Point) -> Option<Vec<Point>> {
        let program = self.program;
        let is_collection = |value: Value<'_>| match value {
            Value::Object(object) => {
                program.def(object.class).name == program.rules(list.at.file).builtins.list
                    || program.def(object.class).declared.is_some()
            }
            _ => false,
        };
        match program.form(list.at) {
            Expr::List(items) | Expr::Tuple(items) => {
                Some(program.items(list.at.file, items).map(|it| list.to(it)).collect())
            }
            Expr::New { arguments, .. } if is_collection(self.evaluator.value(list.at)) => {
                Some(program.items(list.at.file, arguments).map(|it| list.to(it)).collect())
            }
            _ => None,
        }
    }

    /// Each way of settling `open` for the code at `point`.
    pub fn assume(&mut self, point: &Point, open: Open) -> Vec<Point> {
        let choices = match open {
            _ if point.context.assumptions().count() >= MAX_CALL_DEPTH => Vec::new(),
            Open::Parameters(function) => {
                self.usage.callers(function).iter().map(|&call| call.into()).collect()
            }
            Open::Element(element) => match self.program.form(element) {
                Expr::Implicit { object, .. } => self.items(&point.to(element.to(object))),
                _ => Vec::new(),
            },
        };
        choices
            .into_iter()
            .map(|choice| Point { at: point.at, context: point.context.assuming(open, choice) })
            .collect()
    }
}

impl Context {
    /// Adds an assumption that also holds for the calls already assumed, which were made under it.
    fn assuming(&self, open: Open, choice: Point) -> Self {
        match self.0.as_deref() {
            None => self.with(open, choice),
            Some((known, point, outer)) => {
                let point = Point { at: point.at, context: point.context.assuming(open, choice.clone()) };
                outer.assuming(open, choice).with(*known, point)
            }
        }
    }
}
