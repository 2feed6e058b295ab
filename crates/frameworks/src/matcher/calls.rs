//! Calls and decorators, the chains that they stand in, and their arguments.

use blastline_model::code::{Expr, ExprId, List, Role};
use blastline_resolve::program::{At, Def, Program, receiver};
use blastline_resolve::seats::Seat;
use blastline_resolve::value::Value;

use super::Matcher;
use crate::flow::{Open, Origin, Point, Spelling};
use crate::format::{Arg, Place};

/// A helper with more callers than this is followed to the first ones only.
const MAX_INSTANCES: usize = 2000;
/// How far along a builder's chain, each way, a call's settings are sought.
const MAX_LINKS: usize = 16;

/// A call, a construction, or a decorator with or without arguments.
#[derive(Clone)]
pub(super) struct Call {
    pub point: Point,
    pub callee: At,
    arguments: List,
}

impl Call {
    pub fn at(program: &Program<'_>, point: Point) -> Option<Self> {
        let (callee, arguments) = program.invocation(point.at).or_else(|| {
            let is_name = matches!(program.form(point.at), Expr::Name(_) | Expr::Member { .. });
            let within = program.around(point.at).next().filter(|_| is_name)?;
            let (code, definition) = (program.code(point.at.file), program.def(within));
            let of_parameters =
                definition.parameters.iter().flat_map(|&it| code.list(code.binding(it).decorators));
            let mut decorators = definition.decorators.iter().chain(of_parameters);
            decorators.any(|&it| it == point.at.id).then_some((point.at, List::default()))
        })?;
        Some(Self { point, callee, arguments })
    }

    /// A row of a table, read as a call: a record's keys are its keywords, and a tuple's items its arguments.
    pub fn row(program: &Program<'_>, point: Point) -> Option<Self> {
        match program.form(point.at) {
            Expr::Record(_) => Some(Self { callee: point.at, point, arguments: List::default() }),
            Expr::Tuple(arguments) => Some(Self { callee: point.at, point, arguments }),
            _ => Self::at(program, point),
        }
    }

    /// The names of what it invokes. Where `[Get]` may mean the type `GetAttribute`, lowering puts that
    /// second name just before the call, at the position of the first.
    pub fn names(&self, program: &Program<'_>) -> impl Iterator<Item = At> + use<> {
        let before = self.point.at.to(ExprId(self.point.at.id.0.saturating_sub(1)));
        let (other, callee) = (program.expression(before), program.expression(self.callee));
        let is_second = before != self.callee
            && matches!((other.form, other.role), (Expr::Name(_), Role::Type))
            && other.at == callee.at;
        std::iter::once(self.callee).chain(is_second.then_some(before))
    }

    /// The same call, with nothing assumed.
    pub fn in_general(&self) -> Self {
        Self { point: self.point.at.into(), ..self.clone() }
    }

    pub fn receiver(&self, program: &Program<'_>) -> Option<Point> {
        receiver(program, self.callee).map(|at| self.point.to(at))
    }

    /// The calls before this one in its chain, nearest first.
    pub fn earlier<'p>(&self, program: &'p Program<'_>) -> impl Iterator<Item = Self> + 'p {
        let before = |call: &Self| Self::at(program, call.receiver(program)?);
        std::iter::successors(before(self), before).take(MAX_LINKS)
    }

    /// This call, then those before it in its chain.
    pub fn and_earlier<'p>(&self, program: &'p Program<'_>) -> impl Iterator<Item = Self> + 'p {
        std::iter::once(self.clone()).chain(self.earlier(program))
    }

    /// The first call of its chain, which may be itself.
    pub fn chain_start(&self, program: &Program<'_>) -> Self {
        self.earlier(program).last().unwrap_or_else(|| self.clone())
    }

    /// The calls after this one in its chain, nearest first.
    pub fn later<'p>(&self, program: &'p Program<'_>) -> impl Iterator<Item = Self> + 'p {
        let after = |call: &Self| {
            let at = call.point.at;
            let Seat::In(member) = program.seat(at) else { return None };
            let Role::Callee(next) = program.expression(at.to(member)).role else { return None };
            Self::at(program, call.point.to(at.to(next)))
                .filter(|next| receiver(program, next.callee) == Some(at))
        };
        std::iter::successors(after(self), after).take(MAX_LINKS)
    }

    pub fn arguments<'a>(
        &self,
        program: &Program<'a>,
    ) -> impl DoubleEndedIterator<Item = Point> + use<'_, 'a> {
        program.items(self.callee.file, self.arguments).map(|at| self.point.to(at))
    }

    fn type_arguments(&self, program: &Program<'_>) -> Vec<Point> {
        let is_call = matches!(program.form(self.point.at), Expr::Call { .. });
        program.type_arguments(self.point.at).into_iter().filter(|_| is_call).map(Point::from).collect()
    }

    pub fn decorates(&self, program: &Program<'_>) -> Option<Def> {
        let at = self.point.at;
        if let Seat::Decorates(def) = program.seat(at) { Some(at.def(def)) } else { None }
    }

    /// The function, and the place among its parameters, of the parameter that this decorates.
    pub fn decorates_parameter(&self, program: &Program<'_>) -> Option<(Def, usize)> {
        let at = self.point.at;
        let Seat::DecoratesParameter(function, place) = program.seat(at) else { return None };
        Some((at.def(function), place.into()))
    }

    /// The definition that this decorates, or one of whose parameters it does.
    pub fn annotated(&self, program: &Program<'_>) -> Option<Def> {
        self.decorates(program).or(self.decorates_parameter(program).map(|(function, _)| function))
    }

    /// The call that this one is made on behalf of: itself, unless it is in a helper whose caller is assumed.
    pub fn outermost(&self) -> At {
        let calls = self.point.context.assumptions().filter(|(open, _)| matches!(open, Open::Parameters(_)));
        calls.last().map_or(self.point.at, |(_, call)| call.at)
    }

    pub fn users(&self) -> [At; 2] {
        [self.point.at, self.outermost()]
    }
}

impl<'a> Matcher<'_, 'a> {
    /// The annotations on a definition.
    pub(super) fn decorators(&self, def: Def) -> Vec<Call> {
        self.program
            .def(def)
            .decorators
            .iter()
            .filter_map(|&it| Call::at(self.program, def.at(it).into()))
            .collect()
    }

    /// The arguments that `arg` picks. A rule that leaves it out picks none.
    pub(super) fn pick<'r>(&mut self, call: &Call, arg: impl Into<Option<&'r Arg>>) -> Vec<Point> {
        let (program, Some(arg)) = (self.program, arg.into()) else { return Vec::new() };
        let (keywords, mut positional): (Vec<_>, Vec<_>) =
            call.arguments(program).partition(|it| matches!(program.form(it.at), Expr::Entry { .. }));
        let is_wanted =
            |at: At| program.name_of(at).is_some_and(|name| arg.keys.iter().any(|key| key == name));
        let mut keyed: Vec<_> = keywords.into_iter().filter(|it| is_wanted(it.at)).collect();
        if matches!(program.form(call.point.at), Expr::Record(_)) {
            return self.keyed_within(&call.point, &arg.keys, 2);
        }
        if keyed.is_empty() && !arg.keys.is_empty() {
            keyed =
                positional.iter().flat_map(|argument| self.keyed_within(argument, &arg.keys, 2)).collect();
        }
        if keyed.is_empty() && arg.place.is_none() {
            let link = call.earlier(program).chain(call.later(program)).find(|it| is_wanted(it.callee));
            keyed.extend(link.iter().flat_map(|link| link.arguments(program)));
        }
        match arg.place {
            _ if !keyed.is_empty() => return keyed,
            None => positional.clear(),
            Some(Place::At(place)) => positional = positional.into_iter().skip(place).take(1).collect(),
            Some(Place::From(place)) => _ = positional.drain(..place.min(positional.len())),
            Some(Place::Last) => positional = positional.pop().into_iter().collect(),
            Some(Place::ChainStart) => {
                let first = call.chain_start(program);
                positional = Vec::from_iter(first.receiver(program));
            }
            Some(Place::Types) => _ = positional.splice(0..0, call.type_arguments(program)),
        }
        positional
    }

    /// Values under any of `keys`: in records and struct literals, or set on a builder.
    fn keyed_within(&mut self, value: &Point, keys: &[String], depth: u8) -> Vec<Point> {
        let (program, mut found) = (self.program, Vec::new());
        let mut sources = Vec::new();
        for origin in self.tracer.origins(value) {
            match origin {
                Origin::Expr(source) => sources.push(source),
                // A function written in place may be handed the builder.
                Origin::Def(def) if program.def(def).name.is_empty() => {
                    sources.extend(
                        program
                            .values(def)
                            .map(|it| value.to(it))
                            .filter(|it| matches!(program.form(it.at), Expr::Call { .. })),
                    );
                }
                _ => {}
            }
        }
        for source in sources {
            if let Expr::Record(parts) | Expr::New { arguments: parts, .. } = program.form(source.at) {
                found.extend(keys.iter().filter_map(|key| self.tracer.entry(&source, key)));
                let parts = program.items(source.at.file, parts).filter(|&it| {
                    depth > 1 && matches!(program.form(it), Expr::Entry { .. } | Expr::Record(_))
                });
                for part in parts.filter(|_| found.is_empty()).collect::<Vec<_>>() {
                    found.extend(self.keyed_within(&source.to(part), keys, depth - 1));
                }
            } else if let Some(call) = Call::at(program, source) {
                let mut chain = call.and_earlier(program);
                let link = chain.find(|it| {
                    program.name_of(it.callee).is_some_and(|name| keys.iter().any(|key| key == name))
                });
                found.extend(link.and_then(|link| link.arguments(program).next()));
            }
        }
        found
    }

    /// The items, and lists of items, that are added to a list after it is made.
    pub(super) fn added_to(&mut self, list: &Point) -> Vec<Point> {
        let (program, mut added) = (self.program, Vec::new());
        for call in self.tracer.calls_adding_to(list.at) {
            // A router, or a type of the repository's, may have a method of the same name.
            if let Some(call) = Call::at(program, list.to(call))
                && self.matches(&call).is_empty()
                && self.own_callee(&call).is_none()
            {
                added.extend(call.arguments(program));
            }
        }
        added
    }

    /// What the strings, or lists of strings, that `arg` picks may say.
    pub(super) fn texts<'r>(&mut self, call: &Call, arg: impl Into<Option<&'r Arg>>) -> Vec<Spelling<'a>> {
        let points = self.pick(call, arg);
        self.texts_at(&points, Some(call.users()))
    }

    pub(super) fn texts_at(&mut self, points: &[Point], users: Option<[At; 2]>) -> Vec<Spelling<'a>> {
        let mut texts = Vec::new();
        for point in points {
            let is_chosen = self
                .tracer
                .step_to_open(point)
                .is_some_and(|open| users.is_some_and(|users| self.tracer.is_open_for(open, users)));
            let mut items = if is_chosen { Vec::new() } else { self.tracer.items(point) };
            let is_other = matches!(
                self.tracer.evaluator.value(point.at),
                Value::Record(_) | Value::Module(_) | Value::Type(_) | Value::Nothing
            );
            items.extend((items.is_empty() && !is_other).then(|| point.clone()));
            texts.extend(items.iter().flat_map(|item| self.tracer.spell_for(item, users)));
        }
        texts
    }

    /// The call once for each way of settling the parameters and loops that `needs` says it hangs on.
    pub(super) fn instances(
        &mut self,
        call: &Call,
        needs: &dyn Fn(&mut Self, &Call) -> Option<Open>,
    ) -> Vec<Call> {
        let (mut settled, mut pending) = (Vec::new(), vec![call.clone()]);
        for _ in 0..MAX_INSTANCES {
            let Some(call) = pending.pop() else { break };
            let open = needs(self, &call);
            // What a function does with its arguments is said by its own rule, if it has one.
            if matches!(open, Some(Open::Parameters(it)) if self.rules.describes(&mut self.tracer.evaluator, it))
            {
                continue;
            }
            let choices = open.map(|open| self.tracer.assume(&call.point, open)).unwrap_or_default();
            pending.extend(choices.iter().rev().map(|point| Call { point: point.clone(), ..call.clone() }));
            settled.extend(choices.is_empty().then_some(call));
        }
        settled
    }

    /// The same, for every parameter and loop in the strings that `args` pick.
    pub(super) fn instances_for(&mut self, call: &Call, args: &[Option<&Arg>]) -> Vec<Call> {
        self.instances(call, &|this, call| this.first_open(call, args))
    }

    pub(super) fn first_open(&mut self, call: &Call, args: &[Option<&Arg>]) -> Option<Open> {
        args.iter().find_map(|&arg| first_open(&self.texts(call, arg)))
    }
}

pub(super) fn first_open(texts: &[Spelling<'_>]) -> Option<Open> {
    texts.iter().find_map(|text| text.opens.first()).map(|&(_, open, _)| open)
}
