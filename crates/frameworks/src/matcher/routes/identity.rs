//! Which router a value is.
//!
//! A router is known by the call that made it. An outside call on a router is taken to return that
//! router, so a chain with a third party's method in it is not lost.

use std::hash::BuildHasher;

use blastline_model::code::{BindingKind, Expr, Traits};
use blastline_resolve::evaluate::{Meaning, Want};
use blastline_resolve::program::{At, Def, receiver};
use blastline_resolve::seats::Seat;
use blastline_resolve::value::Value;
use rustc_hash::FxBuildHasher;

use crate::flow::{BackStep, Open, Origin, Point};
use crate::format::actions::routes::RouteAction;
use crate::format::{Action, Arg, Model};
use crate::matcher::Matcher;
use crate::matcher::calls::Call;
use crate::matcher::routers::RouterId;
use crate::rulebook::{Subject, belongs};

const MAX_RESULTS: usize = 4;

impl<'a> Matcher<'_, 'a> {
    /// The routers that a parameter is handed by its framework.
    pub(in crate::matcher) fn handed_router(&self, at: At) -> Option<(Vec<RouterId>, &'a Model)> {
        let Expr::Local(local) = self.program.form(at) else { return None };
        let BindingKind::Parameter { function, place: 0 } = self.program.binding(at.file, local).kind else {
            return None;
        };
        self.asked.borrow_mut().push(at.def(function));
        self.routers.handed.get(&at.def(function)).cloned().or_else(|| {
            let name = self.program.name_of(at)?;
            let model =
                self.rules.models(self.program, at.file).find(|it| it.routing.router_names.has(name))?;
            Some((Vec::new(), model))
        })
    }

    /// The routers that a call is made on. With none, it is made on its package.
    pub(in crate::matcher) fn receivers(&mut self, call: &Call, model: &'a Model) -> Vec<RouterId> {
        let named =
            call.receiver(self.program).map(|it| self.routers_at(&it, model, true)).unwrap_or_default();
        if named.is_empty() { self.implied_routers(call, model) } else { named }
    }

    /// The same, where a rule may say that an argument holds them.
    pub(in crate::matcher) fn parents(
        &mut self,
        call: &Call,
        parent: Option<&Arg>,
        model: &'a Model,
    ) -> Vec<RouterId> {
        match parent {
            Some(arg) => {
                self.pick(call, arg).iter().flat_map(|it| self.routers_at(it, model, true)).collect()
            }
            None => self.receivers(call, model),
        }
    }

    pub(in crate::matcher) fn global_router(&self, model: &Model, at: At) -> RouterId {
        RouterId::Global(model.id, self.program.source(at.file).unit)
    }

    /// The routers that go by the names that a call gives, or else an annotation of the class around it.
    pub(in crate::matcher) fn routers_named(&mut self, call: &Call, name: &Arg) -> Vec<RouterId> {
        let (program, mut names) = (self.program, self.texts(call, name));
        if let Some(class) =
            call.decorates(program).and_then(|it| program.owner(it)).filter(|_| names.is_empty())
        {
            names.extend(self.decorators(class).iter().flat_map(|it| self.texts(it, name)));
        }
        let (unit, known) =
            (program.source(call.callee.file).unit, names.iter().filter(|it| !it.is_unknown()));
        known.map(|it| RouterId::Named(unit, FxBuildHasher.hash_one(&it.text))).collect()
    }

    /// The routers that a function or a class is, by its own annotations or those of its methods.
    pub(super) fn routers_of_definition(&mut self, def: Def, model: &Model, trust: bool) -> Vec<RouterId> {
        let (id, is_class) = (RouterId::Annotated(def), self.program.def(def).kind.is_type());
        let is_one =
            self.routers.all.contains_key(&id) || trust && is_class && model.routing.classes_are_routers;
        let mut found = Vec::from_iter(is_one.then_some(id));
        for call in self.decorators(def).iter().filter(|_| is_class) {
            for (model, rule) in self.matches(call) {
                if let Action::Routes(action @ RouteAction::Router(_)) = &rule.action {
                    found.extend(self.make_routers(call, model, action));
                }
            }
        }
        found
    }

    /// The routers that a value may be, or hold. With `trust`, an untraceable value is taken to be one.
    pub(in crate::matcher) fn routers_at(
        &mut self,
        point: &Point,
        model: &'a Model,
        trust: bool,
    ) -> Vec<RouterId> {
        if self.routers.enter().is_none() {
            return Vec::new();
        }
        let mut found = Vec::new();
        for origin in self.tracer.origins(point) {
            found.extend(match origin {
                Origin::Def(def) => self.routers_of_definition(def, model, trust),
                Origin::Module(module) => self.routers_in_module(&Value::Module(module), model),
                Origin::Expr(source) => {
                    [self.routers_from(&source, model, trust), self.routers_added(&source, model)].concat()
                }
            });
        }
        // What a subclass's member makes of its own routes is served by the instance that it is read from.
        let is_class =
            |it: &RouterId| matches!(it, RouterId::Given(def, _) if self.program.def(*def).kind.is_type());
        if let Some(object) = receiver(self.program, point.at).filter(|_| found.iter().any(is_class)) {
            let (mut others, instances) = (found.clone(), self.routers_at(&point.to(object), model, false));
            let is_shared = |it: &RouterId| {
                instances
                    .iter()
                    .filter_map(|id| self.routers.all.get(id))
                    .any(|router| router.shares.contains(it))
            };
            others.retain(|it| !is_shared(it));
            if others.len() < found.len() {
                found = [others, instances].concat();
            }
        }
        if found.is_empty() {
            found = self.routers_wrapped(point, model);
        }
        self.routers.leave();
        found.sort_unstable();
        found.dedup();
        found
    }

    /// The routers that are added to a list after it is made.
    fn routers_added(&mut self, list: &Point, model: &'a Model) -> Vec<RouterId> {
        // A list may be added to itself.
        if !self.routers.growing.insert(list.at) {
            return Vec::new();
        }
        let found = self.added_to(list).iter().flat_map(|it| self.routers_at(it, model, false)).collect();
        self.routers.growing.remove(&list.at);
        found
    }

    /// A wrapper that gives back a function of its own still serves the router that it was given. So does a
    /// function that returns such a wrapper's result.
    fn routers_wrapped(&mut self, point: &Point, model: &'a Model) -> Vec<RouterId> {
        let (mut found, mut pending) = (Vec::new(), vec![point.clone()]);
        for _ in 0..MAX_RESULTS {
            let Some(point) = pending.pop() else { break };
            for origin in self.tracer.trace(&point, false) {
                let Origin::Expr(source) = origin else { continue };
                let Some(call) = Call::at(self.program, source) else { continue };
                if self.own_callee(&call).is_none() {
                    continue;
                }
                let given = self.routers_among(&call, model);
                if given.is_empty()
                    && let BackStep::From(results) = self.tracer.step(&call.point, true)
                {
                    pending.extend(results);
                }
                found.extend(given);
            }
        }
        found
    }

    /// The routers among a call's arguments.
    pub(in crate::matcher) fn routers_among(&mut self, call: &Call, model: &'a Model) -> Vec<RouterId> {
        call.arguments(self.program).flat_map(|argument| self.routers_at(&argument, model, false)).collect()
    }

    /// The parameter or loop that decides which router a call is made on.
    pub(in crate::matcher) fn open_receiver(
        &mut self,
        call: &Call,
        parent: Option<&Arg>,
        model: &'a Model,
    ) -> Option<Open> {
        if let Some(open) = self.open_wrapper(call) {
            return Some(open);
        }
        let outer = self.routers.undecided.take();
        self.parents(call, parent, model);
        std::mem::replace(&mut self.routers.undecided, outer)
            .filter(|&open| self.tracer.is_open_for(open, call.users()))
    }

    /// The method of a wrapper whose caller decides which router a call is made on, unless that is assumed.
    pub(in crate::matcher) fn open_wrapper(&mut self, call: &Call) -> Option<Open> {
        let held = call.chain_start(self.program).receiver(self.program)?;
        let open = Open::Parameters(self.tracer.wrapping_method(held.at)?);
        let Some(caller) = call.point.context.get(open) else { return Some(open) };
        // That caller may be another of the wrapper's methods.
        let mut caller = caller.clone();
        for _ in 0..MAX_RESULTS {
            let own = Call::at(self.program, caller.clone())?.receiver(self.program)?;
            let open = Open::Parameters(self.tracer.method_received_at(own.at)?);
            let Some(outer) = caller.context.get(open) else { return Some(open) };
            caller = outer.clone();
        }
        None
    }

    /// The router that a function in a wrapper's method is handed, for the assumed call of that method.
    fn handed_in_wrapper(&mut self, function: Def, within: &Point) -> Option<Vec<RouterId>> {
        let Seat::In(outer) = self.program.seat_of(function) else { return None };
        let call = Call::at(self.program, within.to(function.at(outer)))?;
        self.tracer.wrapping_method(call.chain_start(self.program).receiver(self.program)?.at)?;
        self.matches(&call).into_iter().find_map(|(model, rule)| match &rule.action {
            Action::Routes(action @ RouteAction::Group(_)) => Some(self.make_routers(&call, model, action)),
            _ => None,
        })
    }

    fn routers_in_module(&mut self, module: &Value<'a>, model: &'a Model) -> Vec<RouterId> {
        let Some(name) = &model.routing.module_routes else { return Vec::new() };
        let listed = self.tracer.evaluator.member(module, name, Want::Value);
        let values: Vec<_> =
            listed.iter().filter_map(Meaning::def).flat_map(|def| self.tracer.held_by(def)).collect();
        values.iter().flat_map(|value| self.routers_at(value, model, false)).collect()
    }

    fn routers_from(&mut self, source: &Point, model: &'a Model, trust: bool) -> Vec<RouterId> {
        let (program, at) = (self.program, source.at);
        let parts: Vec<_> = match program.form(at) {
            Expr::Call { .. } | Expr::New { .. } if self.tracer.items_written(source).is_none() => {
                return self.routers_from_call(source, model, trust);
            }
            Expr::Text(_) if model.routing.module_routes.is_some() => match self.dotted(source) {
                Some(Meaning::Value(module @ Value::Module(_))) => {
                    return self.routers_in_module(&module, model);
                }
                named => named.and_then(|it| it.def()).map(|it| self.tracer.held_by(it)).unwrap_or_default(),
            },
            // `routes += more` holds `routes` itself, whose other values are found anyway.
            Expr::Concat(parts) => program
                .items(at.file, parts)
                .skip(usize::from(self.is_appended(at)))
                .map(|it| source.to(it))
                .collect(),
            // A library's type may be allocated with no call.
            Expr::Cast { .. } => {
                let id = RouterId::MadeAt(at, None);
                let Value::Outside(class) = self.tracer.evaluator.value(at) else { return Vec::new() };
                let rules =
                    self.rules.select(&mut self.tracer.evaluator, &Subject::Outside((*class).clone()));
                let is_router =
                    rules.iter().any(|it| matches!(it.1.action, Action::Routes(RouteAction::Router(_))));
                return Vec::from_iter(is_router.then_some(id));
            }
            Expr::This | Expr::Super => match self.assumed_receiver(source) {
                Some(receiver) => return self.routers_at(&receiver, model, trust),
                None => return self.routers_given(source, model, trust),
            },
            Expr::Local(_) | Expr::Member { .. } | Expr::Name(_) => {
                return self.routers_given(source, model, trust);
            }
            _ => self.tracer.items_written(source).unwrap_or_default(),
        };
        parts.iter().flat_map(|part| self.routers_at(part, model, false)).collect()
    }

    /// What the method around `this` is called on, if its call is assumed.
    fn assumed_receiver(&self, this: &Point) -> Option<Point> {
        let program = self.program;
        let method = program.around(this.at).find(|&it| program.owner(it).is_some())?;
        let call = this
            .context
            .get(Open::Parameters(method))
            .filter(|_| !program.def(method).is(Traits::CONSTRUCTOR))?;
        Call::at(program, call.clone())?.receiver(program)
    }

    fn is_appended(&self, value: At) -> bool {
        self.program.code(value.file).assignments.iter().any(|&(target, assigned)| {
            let Expr::Concat(parts) = self.program.form(value) else { return false };
            let first = self.program.items(value.file, parts).next();
            assigned == value.id
                && first.is_some_and(|first| {
                    self.program.name_of(first) == self.program.name_of(value.to(target))
                })
        })
    }

    /// A router that comes from where it cannot be followed.
    fn routers_given(&mut self, source: &Point, model: &'a Model, trust: bool) -> Vec<RouterId> {
        let (program, at) = (self.program, source.at);
        let given = match program.form(at) {
            Expr::Local(local) => match program.binding(at.file, local).kind {
                BindingKind::Parameter { function, place } => {
                    if let Some(routers) = self.handed_in_wrapper(at.def(function), source) {
                        return routers;
                    }
                    Some(RouterId::Given(at.def(function), place))
                }
                _ => None,
            },
            Expr::This | Expr::Super => {
                program.around(at).find_map(|def| program.owner(def)).map(|class| RouterId::Given(class, 0))
            }
            _ => self.tracer.definition_meant(at).map(|def| RouterId::Given(def, 0)),
        };
        match (given, program.form(at)) {
            (Some(given), _) => {
                (trust || self.routers.all.contains_key(&given)).then_some(given).into_iter().collect()
            }
            (None, Expr::Member { object, .. }) => self.routers_at(&source.to(at.to(object)), model, false),
            (None, _) => Vec::new(),
        }
    }

    fn routers_from_call(&mut self, source: &Point, model: &'a Model, trust: bool) -> Vec<RouterId> {
        let Some(call) = Call::at(self.program, source.clone()) else { return Vec::new() };
        let mut is_route = false;
        for (model, rule) in self.matches(&call) {
            let Action::Routes(action) = &rule.action else { continue };
            if let Some(made) = self.routers_made_by(&call, model, action) {
                return made;
            }
            is_route |= match action {
                RouteAction::Route(new) => new.each.is_none() || !self.route_rows(&call, new).is_empty(),
                _ => matches!(action, RouteAction::Contract(_) | RouteAction::Resource { .. }),
            };
        }
        let mut found =
            call.receiver(self.program).map(|it| self.routers_at(&it, model, trust)).unwrap_or_default();
        found.extend((is_route && found.is_empty()).then_some(RouterId::MadeAt(source.at, None)));
        if let Value::Object(object) = self.tracer.evaluator.value(source.at) {
            let is_new = matches!(self.tracer.evaluator.value(call.callee), Value::Type(_));
            if is_new && let Some(router) = self.derived_router(&call, object.class) {
                return vec![router];
            }
            found.extend(self.routers_of_definition(object.class, model, false));
            // An instance of a type that embeds a router.
            let lineage = self.tracer.evaluator.lineage(object.class);
            let is_router =
                lineage.iter().any(|it| matches!(it, Value::Outside(base) if belongs(model, base.package)));
            let is_view = self
                .program
                .hierarchy
                .own_members(object.class)
                .any(|it| model.handler_methods.has(&self.program.def(it).name));
            found.extend(
                (is_router
                    && !is_view
                    && (trust || self.routers.all.contains_key(&RouterId::Given(object.class, 0))))
                .then_some(RouterId::Given(object.class, 0)),
            );
        }
        if found.is_empty() { self.routers_among(&call, model) } else { found }
    }
}
