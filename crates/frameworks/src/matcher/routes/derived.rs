//! What a team builds on a library's classes and annotations.
//!
//! ```text
//! class Api(route) : Route("api/" + route)           a subclass: its constructor calls the library's
//! @RequestMapping("/api") @interface Api {}          a composed annotation
//! const Api = (it) => apply(Controller("api/" + it)) a function that gives the library's decorators
//! ```
//!
//! Each use of `Api` is read as the library's own call, with the use's arguments assumed.

use blastline_model::code::{Expr, ExprId, Traits};
use blastline_resolve::evaluate::Meaning;
use blastline_resolve::program::{At, Def, receiver};
use blastline_resolve::value::{Precision, Value};

use crate::flow::{Open, Point};
use crate::format::actions::routes::RouteAction;
use crate::format::{Action, Arg, Model, Rule, Verb};
use crate::matcher::calls::Call;
use crate::matcher::routers::{Mount, RouterId};
use crate::matcher::{Matcher, paths};
use crate::rulebook::Subject;

const MAX_LEVELS: u8 = 6;

/// A rule that an annotation matches, itself or through what it is built on.
pub(in crate::matcher) struct Meant<'a> {
    pub model: &'a Model,
    pub rule: &'a Rule,
    /// The name that the rule selects.
    name: &'a str,
    /// The calls that may hold its arguments, the strongest first.
    calls: Vec<Call>,
    /// Its class, and the constructors that run for it, each with what is assumed there.
    class: Option<(Def, Vec<(Def, Point)>)>,
}

impl<'a> Matcher<'_, 'a> {
    /// What an annotation says of routes.
    pub(in crate::matcher) fn meant_by(&mut self, annotation: &Call) -> Vec<Meant<'a>> {
        let direct = self.matches(annotation);
        if direct.is_empty() {
            let derived = self.derived_rules(annotation, MAX_LEVELS);
            derived.iter().for_each(|it| self.note(it.model, it.rule.line, annotation.callee));
            return derived;
        }
        let name = self.callees(annotation).first().map_or("", |it| it.name(self.program));
        let meant = |(model, rule)| Meant { model, rule, name, calls: vec![annotation.clone()], class: None };
        direct.into_iter().map(meant).collect()
    }

    fn route_annotations(&mut self, subject: &Subject<'a>) -> Vec<Meant<'a>> {
        let (name, mut rules) =
            (subject.name(self.program), self.rules.select(&mut self.tracer.evaluator, subject));
        rules.retain(|(_, it)| !it.selector.annotation.is_empty() && matches!(it.action, Action::Routes(_)));
        rules
            .into_iter()
            .map(|(model, rule)| Meant { model, rule, name, calls: Vec::new(), class: None })
            .collect()
    }

    /// The same, for a call inside a team's annotation.
    fn inner_rules(&mut self, call: &Call, levels: u8) -> Vec<Meant<'a>> {
        let subjects = if self.may_match(call) { self.callees(call) } else { Vec::new() };
        let mut found: Vec<_> = subjects.iter().take(1).flat_map(|it| self.route_annotations(it)).collect();
        found.iter_mut().for_each(|it| it.calls.push(call.clone()));
        if found.is_empty() { self.derived_rules(call, levels) } else { found }
    }

    fn derived_rules(&mut self, call: &Call, levels: u8) -> Vec<Meant<'a>> {
        let (program, mut found) = (self.program, Vec::new());
        let Some(levels) = levels.checked_sub(1) else { return found };
        let meanings: Vec<_> =
            call.names(program).flat_map(|it| self.tracer.evaluator.meanings(it)).collect();
        let own = meanings.iter().filter_map(Meaning::def).find(|it| !program.source(it.file).is_prelude);
        let is_constructor = |it: &Def| program.def(*it).is(Traits::CONSTRUCTOR);
        let class = own.filter(is_constructor).and_then(|it| program.owner(it));
        let Some(class) = class.or(own.filter(|&it| program.def(it).kind.is_type())) else {
            // A library's function may combine the decorators that it is given.
            let inner = match own {
                Some(_) => self.tracer.sources(&call.point),
                None if levels + 1 < MAX_LEVELS => call.arguments(program).collect(),
                None => Vec::new(),
            };
            let inner = inner.into_iter().filter(|it| it.at != call.point.at).take(16);
            for inner in inner.filter_map(|it| Call::at(program, it)) {
                found.extend(self.inner_rules(&inner, levels));
            }
            return found;
        };
        for base in self.tracer.evaluator.lineage(class).iter().filter_map(Subject::type_of) {
            found.extend(self.route_annotations(&base));
        }
        if !found.is_empty() {
            let (constructors, last) = self.construction(call, class);
            for meant in &mut found {
                (meant.calls, meant.class) =
                    (Vec::from_iter(last.clone()), Some((class, constructors.clone())));
            }
        }
        // A member with an annotation of its own stands for one of the inner annotation's.
        let has_alias = program.hierarchy.own_members(class).any(|it| !program.def(it).decorators.is_empty());
        for inner in self.decorators(class) {
            for mut meant in self.inner_rules(&inner, levels) {
                meant.calls.insert(if has_alias { 0 } else { meant.calls.len() }, call.clone());
                found.push(meant);
            }
        }
        found
    }

    /// The constructors that making an instance runs, and the call that reaches the library's, if one is written.
    fn construction(&mut self, call: &Call, class: Def) -> (Vec<(Def, Point)>, Option<Call>) {
        let (program, mut constructors, mut call) = (self.program, Vec::new(), call.clone());
        let mut instance = Value::object(class, Vec::new());
        for _ in 0..MAX_LEVELS {
            let found = self.tracer.evaluator.constructors(&instance, call.point.at);
            let Some(own) =
                found.iter().filter_map(Meaning::def).find(|it| !program.source(it.file).is_prelude)
            else {
                break;
            };
            let context = call.point.context.with(Open::Parameters(own), call.point.clone());
            let inside = Point { at: own.at(ExprId::UNKNOWN), context };
            let next = self.base_call(own).and_then(|it| Call::at(program, inside.to(it)));
            constructors.push((own, inside));
            let (Some(next), Some(owner)) = (next, program.owner(own)) else { return (constructors, None) };
            let is_sibling = program.form(next.callee) == Expr::This;
            let precision = if is_sibling { Precision::Exact } else { Precision::Inherited };
            (instance, call) = (Value::object(owner, Vec::new()).with_precision(precision), next);
        }
        (constructors, Some(call))
    }

    /// The call by which a constructor runs another of its class or its base.
    pub(super) fn base_call(&self, constructor: Def) -> Option<At> {
        let program = self.program;
        // This is what tells an update that the body was read.
        let _ = program.values(constructor);
        program.own_expressions(constructor).map(|(at, _)| at).find(|&at| {
            program.invocation(at).is_some_and(|(callee, _)| {
                matches!(program.form(callee), Expr::Super | Expr::This)
                    || program.name_of(callee) == Some(program.def(constructor).name.as_str())
                        && receiver(program, callee).is_some_and(|it| program.form(it) == Expr::Super)
            })
        })
    }

    /// Where an annotation holds something, with the call that gives it. A class of the repository's may
    /// also hold it in a member.
    pub(in crate::matcher) fn meant_points(&mut self, meant: &Meant<'a>, arg: Option<&Arg>) -> Vec<Point> {
        let (program, Some(arg)) = (self.program, arg) else { return Vec::new() };
        if let Some(points) = meant.calls.iter().map(|it| self.pick(it, arg)).find(|it| !it.is_empty()) {
            return points;
        }
        let Some((class, constructors)) = &meant.class else { return Vec::new() };
        let is_key = |name: &str| arg.keys.iter().any(|it| it.eq_ignore_ascii_case(name));
        for (constructor, inside) in constructors {
            let assigned = program.code(constructor.file).assignments.iter().find(|(target, _)| {
                let target = constructor.at(*target);
                program.expression(target).within == Some(constructor.id)
                    && program.name_of(target).is_some_and(is_key)
            });
            if let Some(&(_, value)) = assigned {
                return vec![inside.to(constructor.at(value))];
            }
        }
        let member = self.members_had(*class).into_iter().find(|&it| is_key(&program.def(it).name));
        let context = constructors.last().map(|it| it.1.context.clone()).unwrap_or_default();
        member
            .into_iter()
            .flat_map(|it| program.values(it))
            .map(|at| Point { at, context: context.clone() })
            .collect()
    }

    pub(in crate::matcher) fn meant_verbs(
        &mut self,
        meant: &Meant<'a>,
        written: &Call,
        verb: &Verb,
    ) -> Vec<String> {
        if meant.class.is_some() {
            let points = self.meant_points(meant, verb.arg());
            if let Some(named) = self.verbs_at(&points, written) {
                return named.into_iter().map(str::to_owned).collect();
            }
        }
        let holder =
            meant.calls.iter().find(|it| !self.pick(it, verb.arg()).is_empty()).or(meant.calls.first());
        let named = match (verb, holder) {
            (Verb::InName, _) => paths::verb_in(meant.name),
            (_, Some(call)) => return self.verbs(call, verb),
            (Verb::Is(method) | Verb::In(_, method), None) => paths::verb_in(method.name),
            _ => None,
        };
        Vec::from_iter(named.map(str::to_owned))
    }

    /// The `router` rule that selects one of a class's bases.
    pub(super) fn router_rule_of(&mut self, class: Def) -> Option<(&'a Model, &'a RouteAction)> {
        let bases: Vec<_> =
            self.tracer.evaluator.lineage(class).iter().filter_map(Subject::type_of).collect();
        let rules: Vec<_> =
            bases.iter().flat_map(|it| self.rules.select(&mut self.tracer.evaluator, it)).collect();
        rules.into_iter().find_map(|(model, rule)| match &rule.action {
            Action::Routes(action @ RouteAction::Router(_)) => Some((model, action)),
            _ => None,
        })
    }

    /// The router that `call` makes, if `class` derives from one that a `router` rule selects.
    pub(in crate::matcher) fn derived_router(&mut self, call: &Call, class: Def) -> Option<RouterId> {
        let (model, action) = self.router_rule_of(class)?;
        let new = action.new_router()?;
        let (at, id) = (call.point.at, RouterId::MadeAt(call.point.at, None));
        if !self.routers.all.contains_key(&id) {
            // A constructor that passes its keywords on unread leaves them to be found at its call.
            let last = self.construction(call, class).1;
            let given = last.filter(|it| !self.pick(it, &new.prefix).is_empty()).unwrap_or(call.clone());
            self.set_up(id, &given, model, action);
            for class in self.own_lineage(class) {
                self.routers.mount(RouterId::Given(class, 0), Mount::on(id, "", at));
                self.routers.all.entry(id).or_default().shares.push(RouterId::Given(class, 0));
            }
        }
        Some(id)
    }
}
