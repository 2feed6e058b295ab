//! Works out what a call invokes, and so which rules match it.

use blastline_model::code::{Expr, Traits};
use blastline_resolve::evaluate::{Meaning, Want};
use blastline_resolve::program::{At, Def};
use blastline_resolve::seats::Seat;
use blastline_resolve::value::{Outside, Value};

use super::Matcher;
use super::calls::Call;
use super::routers::RouterId;
use crate::Callee;
use crate::flow::{Origin, Point};
use crate::format::{Action, Model, Rule};
use crate::rulebook::Subject;

/// How many members of an untyped value are followed in search of one whose origin is known.
const MAX_UNTYPED_MEMBERS: usize = 6;
/// How many expressions are searched for the object behind an untyped receiver.
const MAX_RECEIVERS: usize = 16;

impl<'a> Matcher<'_, 'a> {
    pub(super) fn may_match(&self, call: &Call) -> bool {
        call.names(self.program).any(|name| self.rules.may_match(self.program, name))
    }

    /// The rules that match a call: the first of each kind, or all of a kind that adds up.
    pub(super) fn matches(&mut self, call: &Call) -> Vec<(&'a Model, &'a Rule)> {
        let mut matches: Vec<(&'a Model, &'a Rule)> = Vec::new();
        if !self.may_match(call) {
            return matches;
        }
        for subject in self.callees(call) {
            for (model, rule) in self.rules.select(&mut self.tracer.evaluator, &subject) {
                let is_annotation = || {
                    let decorates = call.decorates(self.program).is_some();
                    !rule.selector.annotation.is_empty()
                        && (decorates || call.decorates_parameter(self.program).is_some())
                };
                let is_apart = |other: &Rule| {
                    other.kind != rule.kind || rule.action.adds_up() && !std::ptr::eq(other, rule)
                };
                let is_new = matches.iter().all(|it| is_apart(it.1));
                if is_new && (!rule.selector.call.is_empty() || is_annotation()) {
                    self.note(model, rule.line, call.callee);
                    matches.push((model, rule));
                }
            }
        }
        matches
    }

    /// The rules that select a type by one of its bases, near or far, each with that base.
    pub(super) fn matches_of_type(&mut self, class: Def) -> Vec<(&'a Model, &'a Rule, Value<'a>)> {
        let mut matches: Vec<(&'a Model, &'a Rule, Value<'a>)> = Vec::new();
        let Some(&first) = self.program.def(class).bases.first() else { return matches };
        for base in self.tracer.evaluator.lineage(class).iter() {
            let Some(subject) = Subject::type_of(base) else { continue };
            for (model, rule) in self.rules.select(&mut self.tracer.evaluator, &subject) {
                if rule.selector.call.is_empty() && !rule.selector.subtype_of.is_empty() {
                    self.note(model, rule.line, class.at(first));
                    matches.push((model, rule, base.clone()));
                }
            }
        }
        matches
    }

    /// What `read` makes of the first rule that a call matches and that it accepts.
    pub(super) fn action<T>(&mut self, call: &Call, read: impl Fn(&'a Action) -> Option<T>) -> Option<T> {
        self.matches(call).into_iter().find_map(|(_, rule)| read(&rule.action))
    }

    /// Whether a rule of the wanted kind selects a subject that is named at `at`.
    pub(super) fn is_selected(
        &mut self,
        subject: &Subject<'a>,
        at: At,
        is_wanted: fn(&Action) -> bool,
    ) -> bool {
        let rules = self.rules.select(&mut self.tracer.evaluator, subject);
        let wanted = rules.into_iter().find(|(_, rule)| is_wanted(&rule.action));
        wanted.inspect(|(model, rule)| self.note(model, rule.line, at)).is_some()
    }

    /// All that a call may invoke.
    pub(super) fn callees(&mut self, call: &Call) -> Vec<Subject<'a>> {
        let (mut own, mut outsides) = (Vec::new(), Vec::new());
        for name in call.names(self.program).map(|name| call.point.to(name)) {
            own.extend(self.own_subjects(&name));
            outsides.extend(self.outsides(&name));
        }
        outsides.extend(self.on_implied_receiver(call).unwrap_or_default());
        outsides.extend(self.implied_callees(call));
        outsides.extend(self.behind_namesake(call));
        outsides.splice(0..0, self.on_injected(call));
        own.into_iter().chain(outsides.into_iter().map(Subject::Outside)).collect()
    }

    /// An extension that calls its own name on a library's type most often adapts that library's overload.
    fn behind_namesake(&mut self, call: &Call) -> Vec<Outside<'a>> {
        let (program, name) = (self.program, self.program.name_of(call.callee).unwrap_or_default());
        let mut around = program.around(call.callee).map(|it| program.def(it));
        let is_own_name = around.any(|it| it.is(Traits::EXTENSION) && it.name == name);
        let receivers = call.receiver(program).filter(|_| is_own_name).map(|it| self.outsides(&it));
        receivers.iter().flatten().map(|it| it.then(name)).collect()
    }

    /// The calls on a line, for the author of a model.
    pub(super) fn callees_on(&mut self, file: u32, line: u32) -> Vec<Callee> {
        let program = self.program;
        let calls = program.source(file).expressions(file).filter_map(|(at, _)| Call::at(program, at.into()));
        let on_line = calls.filter(|call| program.expression(call.callee).at.line == line);
        let described = on_line.filter_map(|call| {
            let mut resolves_to: Vec<_> =
                self.callees(&call).iter().map(|it| it.qualified(program)).collect();
            resolves_to.dedup();
            Some(Callee { name: program.name_of(call.callee)?.to_owned(), resolves_to })
        });
        described.collect()
    }

    /// The repository's definitions that a name may mean. Where its receiver has no type, its origins are asked.
    pub(super) fn own_subjects(&mut self, name: &Point) -> Vec<Subject<'a>> {
        let program = self.program;
        if !self.rules.selects_own {
            return Vec::new();
        }
        let mut meanings = self.tracer.evaluator.meanings(name.at);
        if let (Expr::Member { object, name: member }, true) = (program.form(name.at), meanings.is_empty()) {
            for value in self.objects_behind(name.to(name.at.to(object))) {
                meanings.extend(self.tracer.evaluator.member(
                    &value,
                    program.code(name.at.file).text(member),
                    Want::Value,
                ));
            }
        }
        let own = meanings.iter().filter_map(|meaning| match meaning {
            Meaning::Def(it) if !program.source(it.def.file).is_prelude => {
                Some(Subject::own(program, it.def, it.through))
            }
            _ => None,
        });
        own.collect()
    }

    /// An untyped router that a call gives back, or hands to a function, is of its receiver's type.
    fn objects_behind(&mut self, receiver: Point) -> Vec<Value<'a>> {
        let (mut objects, mut pending) = (Vec::new(), vec![receiver]);
        for _ in 0..MAX_RECEIVERS {
            let Some(point) = pending.pop() else { break };
            for source in self.tracer.sources(&point) {
                let value = self.tracer.evaluator.value(source.at);
                if value.is_known() {
                    objects.push(value);
                    continue;
                }
                let handed = self.handed_router(source.at).into_iter().flat_map(|(routers, _)| routers);
                let makers = handed
                    .filter_map(|it| if let RouterId::MadeAt(at, _) = it { Some(at.into()) } else { None });
                pending.extend(
                    makers
                        .chain([source])
                        .filter_map(|it| Call::at(self.program, it)?.receiver(self.program)),
                );
            }
        }
        objects
    }

    /// The code that a router of the repository's own runs for any request: the method that adds the route,
    /// and those of its type that no rule describes, such as the one that dispatches.
    pub(super) fn router_code(&mut self, route: &Call) -> Vec<Def> {
        let (program, mut code) = (self.program, Vec::new());
        for subject in self.own_subjects(&route.point.to(route.callee)) {
            let Subject::Own(adder, _) = subject else { continue };
            let members = program.owner(adder).into_iter().flat_map(|it| program.hierarchy.own_members(it));
            let methods = members.filter(|&it| program.def(it).kind.is_callable());
            code.extend(
                methods.filter(|&it| !self.rules.describes(&mut self.tracer.evaluator, it)).chain([adder]),
            );
        }
        code
    }

    /// What a bare name may be as a member of the receiver that a scope function gives it.
    fn on_implied_receiver(&mut self, call: &Call) -> Option<Vec<Outside<'a>>> {
        let (program, at) = (self.program, call.callee);
        let name = program.name_of(at).filter(|_| matches!(program.form(at), Expr::Name(_)))?;
        let Seat::In(scope) = program.seat_of(at.def(program.expression(at).within?)) else {
            return None;
        };
        let scope = Call::at(program, call.point.to(at.to(scope)))?;
        let function = program.name_of(scope.callee)?;
        let is_scope = self.rules.models(program, at.file).any(|it| it.scope_functions.has(function));
        let receiver = scope.receiver(program).filter(|_| is_scope && self.own_callee(call).is_none())?;
        Some(self.outsides(&receiver).iter().map(|it| it.then(name)).collect())
    }

    /// What an expression may be outside the repository. Where its type is not known, its origins are asked.
    pub(super) fn outsides(&mut self, point: &Point) -> Vec<Outside<'a>> {
        self.outsides_within(point, true)
    }

    /// With `may_step`, a receiver that holds a member of something untyped is followed too.
    fn outsides_within(&mut self, point: &Point, may_step: bool) -> Vec<Outside<'a>> {
        let (program, mut value) = (self.program, self.tracer.evaluator.value(point.at));
        // A macro is imported without its `!`.
        if let Expr::Name(_) = program.form(point.at)
            && let Some((name, plain)) =
                program.name_of(point.at).and_then(|it| Some((it, it.strip_suffix('!')?)))
            && let Some(&alias) = program.aliases(point.at.file, None, plain).first()
            && let Value::Outside(imported) = self.tracer.evaluator.value(point.at.to(alias))
        {
            value = imported.then(name).into();
        }
        let typed: Vec<_> = value.choices().iter().filter_map(outside_of).collect();
        // A library's type may satisfy an interface of the repository's without either saying so.
        let is_open = matches!(value, Value::Function(def, _)
            if program.owner(def).is_some_and(|it| program.def(it).is(Traits::STRUCTURAL)));
        if !typed.is_empty() || value.is_known() && !is_open {
            return typed;
        }
        let mut chain = Vec::new();
        let mut root = point.at;
        loop {
            match self.program.form(root) {
                Expr::Member { object, name } if chain.len() < MAX_UNTYPED_MEMBERS => {
                    chain.push(self.program.code(root.file).text(name));
                    root = root.to(object);
                }
                Expr::Call { callee, .. }
                    if !chain.is_empty()
                        && matches!(self.program.form(root.to(callee)), Expr::Member { .. }) =>
                {
                    root = root.to(callee)
                }
                _ => return Vec::new(),
            }
            let mut found = Vec::new();
            let direct = point.to(root);
            let mut sources = self.tracer.trace(&direct, false);
            sources.extend(self.tracer.origins(&direct));
            sources.dedup();
            for source in sources {
                let Origin::Expr(source) = source else { continue };
                let value = self.tracer.evaluator.value(source.at);
                if may_step
                    && !value.is_known()
                    && source.at != root
                    && matches!(program.form(source.at), Expr::Member { .. })
                {
                    found.extend(self.outsides_within(&source, false));
                }
                let handed = self.handed_router(source.at).and_then(|(_, model)| model.packages.first());
                found.extend(
                    outside_of(&value)
                        .or(handed.map(|package| Outside::new(package, source.at.file).then("router"))),
                );
            }
            if !found.is_empty() {
                return found
                    .iter()
                    .map(|outside| chain.iter().rev().fold(outside.clone(), |it, name| it.then(name)))
                    .collect();
            }
        }
    }
}

fn outside_of<'a>(value: &Value<'a>) -> Option<Outside<'a>> {
    if let Value::Outside(outside) = value { Some((**outside).clone()) } else { None }
}
