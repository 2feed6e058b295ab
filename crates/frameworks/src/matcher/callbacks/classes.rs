//! Finds the repository's types in a value: its own, its elements', and those of what it is built from.

use blastline_model::code::{BindingKind, Expr, Traits};
use blastline_resolve::program::{At, Def, receiver};
use blastline_resolve::value::Value;

use crate::flow::{BackStep, Open, Point};
use crate::format::actions::callbacks::CallsBack;
use crate::matcher::Matcher;
use crate::matcher::calls::Call;

/// How many expressions are looked at for one value.
const MAX_POINTS: usize = 96;
/// How far into generic types, and back along a chain of calls, a search goes.
const MAX_DEPTH: u32 = 6;

#[derive(Default)]
pub(super) struct Given {
    pub classes: Vec<Def>,
    /// The function whose callers must be asked for the rest.
    pub open: Option<Open>,
}

impl<'a> Matcher<'_, 'a> {
    /// The types in the value that a call hands over.
    pub(super) fn classes_given(&mut self, call: &Call, how: &CallsBack) -> Given {
        let points = match &how.value {
            Some(value) => self.pick(call, value),
            None => Vec::from_iter(call.receiver(self.program)),
        };
        self.classes_behind(points, call.users())
    }

    pub(super) fn classes_returned(&mut self, function: Def, how: &CallsBack) -> Vec<Def> {
        let program = self.program;
        let declared = program.def(function).declared.map(|it| function.at(it));
        let mut classes = self.classes_declared(declared, &how.wrapped_in);
        if classes.is_empty() && how.wrapped_in.is_empty() {
            let results: Vec<_> = program.values(function).map(Point::from).collect();
            if let Some(first) = results.first().map(|it| it.at) {
                classes = self.classes_behind(results, [first; 2]).classes;
            }
        }
        classes
    }

    pub(super) fn classes_taken(&mut self, function: Def, place: usize, how: &CallsBack) -> Vec<Def> {
        let (program, code) = (self.program, self.program.code(function.file));
        let Some(binding) = program.def(function).parameters.get(place).map(|&it| code.binding(it)) else {
            return Vec::new();
        };
        let mut marks = code.list(binding.decorators).iter().copied().chain(binding.value);
        let declared = binding.declared.map(|it| function.at(it));
        // A variable that stands for a type may hold marks too, which are not seen here.
        let is_variable = declared.is_some_and(|it| {
            let meaning = self.tracer.definition_meant(it);
            meaning.is_some_and(|def| !program.def(def).kind.is_type() || program.def(def).is(Traits::ALIAS))
        });
        if marks.any(|it| self.is_among(function.at(it), &how.except))
            || is_variable && !how.except.is_empty()
        {
            return Vec::new();
        }
        self.classes_declared(declared, &how.wrapped_in)
    }

    /// The types that a call must give, as the variable that takes its result declares.
    pub(super) fn classes_expected(&mut self, call: &Call) -> Vec<Def> {
        let (program, at) = (self.program, call.point.at);
        let inner = |&part: &At| match program.form(part) {
            Expr::Unwrap { object, .. } | Expr::Implicit { object, .. } => Some(part.to(object)),
            _ => receiver(program, program.invocation(part)?.0),
        };
        let comes_from_call = |value| {
            std::iter::successors(Some(at.to(value)), inner).take(MAX_DEPTH as usize).any(|it| it == at)
        };
        let mut bindings = program.code(at.file).bindings.iter().filter(|it| it.declared.is_some());
        let variable =
            bindings.find(|it| it.value.is_some_and(|value| value >= at.id && comes_from_call(value)));
        let mut classes = self.classes_declared(variable.and_then(|it| it.declared).map(|it| at.to(it)), &[]);
        if classes.is_empty() {
            let expected = self.tracer.evaluator.expected(at);
            self.collect_classes(&expected, MAX_DEPTH, &mut classes);
        }
        classes
    }

    /// The types in a field, or in what a getter gives.
    pub(super) fn classes_held(&mut self, member: Def) -> Vec<Def> {
        let definition = self.program.def(member);
        let mut classes = self.classes_declared(definition.declared.map(|it| member.at(it)), &[]);
        if definition.declared.is_none() {
            let evaluator = &mut self.tracer.evaluator;
            let value = if definition.kind.is_callable() {
                evaluator.result(member)
            } else {
                evaluator.definition(member)
            };
            self.collect_classes(&value, MAX_DEPTH, &mut classes);
        }
        classes
    }

    /// The evaluator drops the arguments of an outside generic type, as in `Page<Order>`, so these are read
    /// as they are written. With `wrappers`, only what is inside one of them counts.
    pub(super) fn classes_declared(&mut self, declared: Option<At>, wrappers: &[String]) -> Vec<Def> {
        let (program, mut classes) = (self.program, Vec::new());
        let mut pending = Vec::from_iter(declared.map(|at| (at, wrappers.is_empty())));
        for _ in 0..MAX_POINTS {
            let Some((at, counts)) = pending.pop() else { break };
            if counts {
                let value = self.tracer.evaluator.value(at);
                self.collect_classes(&value, MAX_DEPTH, &mut classes);
            }
            if let Expr::Apply { arguments: parts, .. } | Expr::Either(parts) | Expr::Tuple(parts) =
                program.form(at)
            {
                let counts = counts || self.is_among(at, wrappers);
                pending.extend(program.items(at.file, parts).map(|it| (it, counts)));
            }
        }
        classes
    }

    pub(in crate::matcher) fn collect_classes(
        &mut self,
        value: &Value<'a>,
        depth: u32,
        classes: &mut Vec<Def>,
    ) {
        let parts: &[Value<'a>] = match value {
            _ if depth == 0 => &[],
            Value::Object(object) => {
                let is_new =
                    !self.program.source(object.class.file).is_prelude && !classes.contains(&object.class);
                classes.extend(is_new.then_some(object.class));
                object.arguments()
            }
            Value::Type(inner) => std::slice::from_ref(&**inner),
            Value::Tuple(parts) | Value::Union(parts) => parts,
            _ => &[],
        };
        parts.iter().for_each(|part| self.collect_classes(part, depth - 1, classes));
    }

    /// Goes back from values until each has a type. A parameter of a function around `users` is left open.
    fn classes_behind(&mut self, mut pending: Vec<Point>, users: [At; 2]) -> Given {
        let (program, mut given, mut seen) = (self.program, Given::default(), Vec::new());
        while let Some(point) = pending.pop().filter(|_| seen.len() < MAX_POINTS) {
            if seen.contains(&point) {
                continue;
            }
            seen.push(point.clone());
            let (classes, is_plain) = self.classes_at(point.at);
            let is_known = is_plain || !classes.is_empty();
            given.classes.extend(classes);
            let mut parts = |list| pending.extend(program.items(point.at.file, list).map(|it| point.to(it)));
            match program.form(point.at) {
                // What a literal is given may say more than the types of its fields do.
                Expr::Record(list)
                | Expr::List(list)
                | Expr::Tuple(list)
                | Expr::New { arguments: list, .. } => parts(list),
                Expr::Entry { value, .. } | Expr::Cast { value, .. } => {
                    pending.push(point.to(point.at.to(value)))
                }
                _ if is_known => {}
                form => match (self.tracer.step(&point, true), form) {
                    (BackStep::Open(open @ Open::Parameters(_), _), _)
                        if self.tracer.is_open_for(open, users) =>
                    {
                        given.open = given.open.or(Some(open));
                    }
                    (BackStep::From(points) | BackStep::Held(_, points) | BackStep::Open(_, points), _) => {
                        pending.extend(points);
                    }
                    // An outside call most often wraps what it is given, as one that makes a response does.
                    (BackStep::End, Expr::Call { arguments, .. }) => parts(arguments),
                    _ => {}
                },
            }
        }
        given.classes.sort_unstable();
        given.classes.dedup();
        given
    }

    /// The types of one expression, and whether it surely has none, as a string has.
    fn classes_at(&mut self, at: At) -> (Vec<Def>, bool) {
        let program = self.program;
        let declared = if let Expr::Local(local) = program.form(at) {
            let binding = program.binding(at.file, local);
            // Its type may be that of all its callers' arguments together.
            if matches!(binding.kind, BindingKind::Parameter { .. }) && binding.declared.is_none() {
                return (Vec::new(), false);
            }
            binding.declared.map(|it| at.to(it))
        } else {
            let name = program.head_of(at);
            let def = self.tracer.definition_meant(name);
            def.and_then(|def| Some(def.at(program.def(def).declared?)))
        };
        let (mut classes, value) = (self.classes_declared(declared, &[]), self.tracer.evaluator.value(at));
        self.collect_classes(&value, MAX_DEPTH, &mut classes);
        let is_text = |class: Def| program.def(class).name == program.rules(at.file).builtins.text;
        (classes, matches!(value, Value::Object(it) if is_text(it.class)))
    }

    /// Whether an annotation, a call or a type is spelled as one of `names`, or a field's tag holds one.
    pub(super) fn is_among(&self, at: At, names: &[String]) -> bool {
        let program = self.program;
        if let Expr::Text(tag) = program.form(at) {
            return program.code(at.file).text(tag).split(' ').any(|part| names.iter().any(|it| it == part));
        }
        let name = program.name_of(program.head_of(at));
        name.is_some_and(|name| names.iter().any(|it| it == name))
    }
}
