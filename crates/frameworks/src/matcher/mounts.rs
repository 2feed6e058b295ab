//! The calls that make routers, mount them on one another, and give them middleware.

use blastline_model::code::Expr;
use blastline_resolve::program::Def;
use blastline_resolve::seats::Seat;
use blastline_resolve::value::Value;

use super::Matcher;
use super::calls::Call;
use super::routers::{Middleware, Mount, RouterId, or_empty};
use super::routes::unknown::Part;
use crate::flow::{Open, Point};
use crate::format::actions::routes::{NewRouter, RouteAction};
use crate::format::{Action, Arg, Model};

const PATH_WORDS: [&str; 6] = ["path", "prefix", "url", "route", "root", "base"];

impl<'a> Matcher<'_, 'a> {
    /// The routers that a call gives, each set up on first sight. `None` if its action makes none.
    pub(super) fn routers_made_by(
        &mut self,
        call: &Call,
        model: &'a Model,
        action: &'a RouteAction,
    ) -> Option<Vec<RouterId>> {
        match action {
            RouteAction::JoinSteps { next } => Some(self.router_of_steps(call, model, next, false)),
            RouteAction::HandleSteps { handler } => Some(self.router_of_steps(call, model, handler, true)),
            RouteAction::PrefixedRouter { router, .. }
                if self.pick(call, router).iter().all(|it| self.routers_at(it, model, false).is_empty()) =>
            {
                None
            }
            RouteAction::Router(_)
            | RouteAction::Group(_)
            | RouteAction::PrefixedRouter { .. }
            | RouteAction::AllowMethods { .. } => Some(self.make_routers(call, model, action)),
            _ => None,
        }
    }

    pub(super) fn make_routers(
        &mut self,
        call: &Call,
        model: &'a Model,
        action: &'a RouteAction,
    ) -> Vec<RouterId> {
        let (at, new) = (call.point.at, action.new_router());
        let args = match action {
            RouteAction::PrefixedRouter { prefix, .. } => [prefix.as_ref()],
            RouteAction::AllowMethods { method } => [method.arg()],
            _ => [new.and_then(|it| it.prefix.as_ref())],
        };
        if !self.routers.opens.contains_key(&at) {
            self.routers.opens.insert(at, None);
            let (general, parent) = (call.in_general(), new.and_then(|it| it.parent.as_ref()));
            let open =
                self.first_open(&general, &args).or_else(|| self.open_receiver(&general, parent, model));
            self.routers.opens.insert(at, open);
        }
        // A function that only returns a new router makes one for each of its callers.
        let returned = match self.program.seat(at) {
            Seat::ValueOf(def) => {
                Some(Open::Parameters(at.def(def))).filter(|&it| call.point.context.get(it).is_some())
            }
            _ => None,
        };
        // What is listed in it, or written in its block, is there for every caller.
        let is_filled = new.is_some_and(|it| it.block.is_some() || !self.pick(call, &it.routes).is_empty());
        let Some(open) = self.routers.opens[&at].or(returned.filter(|_| !is_filled)) else {
            return vec![self.set_up(RouterId::MadeAt(at, None), &call.in_general(), model, action)];
        };
        let is_undecided = call.point.context.get(open).is_none();
        let instances = self.instances(call, &|this, call| match call.point.context.get(open) {
            Some(_) => this.first_open(call, &args),
            None => Some(open),
        });
        let made = instances.iter().map(|call| {
            self.set_up(
                RouterId::MadeAt(at, call.point.context.get(open).map(|it| it.at)),
                call,
                model,
                action,
            )
        });
        let made = made.collect();
        self.routers.undecided = Some(open).filter(|_| is_undecided);
        made
    }

    pub(super) fn set_up(
        &mut self,
        id: RouterId,
        call: &Call,
        model: &'a Model,
        action: &'a RouteAction,
    ) -> RouterId {
        let (at, new) = (call.point.at, action.new_router());
        let (prefix, verb, children) = match (action, new) {
            (_, Some(new)) => (new.prefix.as_ref(), new.method.as_ref(), new.routes.as_ref()),
            (RouteAction::PrefixedRouter { prefix, router, .. }, _) => (prefix.as_ref(), None, Some(router)),
            (RouteAction::AllowMethods { method }, _) => (None, Some(method), None),
            _ => return id,
        };
        // Where a prefix may be left out, its place may hold what follows it.
        let (mut written, mut others) = (self.pick(call, prefix), self.pick(call, children));
        let listed = others.clone();
        if let Some(new) = new {
            others.extend([&new.body, &new.block].into_iter().flat_map(|it| self.pick(call, it)));
        }
        written.retain(|it| !others.contains(it));
        let mut prefixes = self.patterns_at(&written, call, model, Part::Prefix);
        prefixes.extend(self.paths_of_type(call, new.and_then(|it| it.prefix_of.as_ref()), model));
        let known = &mut self.routers.all.entry(id).or_default().prefixes;
        let is_new = known.is_empty();
        let unseen: Vec<_> =
            or_empty(&prefixes).map(str::to_owned).filter(|it| !known.contains(it)).collect();
        known.extend(unseen);
        if !is_new {
            return id;
        }
        self.routers.all.entry(id).or_default().methods =
            verb.map(|verb| self.verbs(call, verb)).unwrap_or_default();
        for point in listed {
            let mounted = self.routers_at(&point, model, false);
            let middleware = if mounted.is_empty() { Vec::new() } else { self.wrappers_of(&point, model) };
            for child in mounted {
                self.routers.mount(child, Mount { middleware: middleware.clone(), ..Mount::on(id, "", at) });
            }
        }
        // A call of a base's constructor makes its receiver, and nothing inside it.
        let is_on_base =
            call.receiver(self.program).is_some_and(|it| self.program.form(it.at) == Expr::Super);
        if !is_on_base && !matches!(action, RouteAction::PrefixedRouter { .. }) {
            let mut parents = self.parents(call, new.and_then(|it| it.parent.as_ref()), model);
            if parents.is_empty() && matches!(action, RouteAction::Group(_)) {
                parents.push(self.global_router(model, at));
            }
            parents.into_iter().for_each(|parent| self.routers.mount(id, Mount::on(parent, "", at)));
        }
        if let RouteAction::PrefixedRouter { middleware, .. } = action {
            let defs = self.middleware(call, middleware.as_ref(), model);
            self.routers.add_middleware(id, Middleware::for_all(defs, at));
        }
        if let Some(new) = new {
            self.furnish(id, call, model, new);
        }
        if new.is_some_and(|it| it.needs_mount) {
            self.routers.parts.push((id, model.id));
        } else if matches!(action, RouteAction::Router(_)) && !self.is_test(at) {
            self.routers.roots.insert((self.program.source(at.file).unit, model.id));
        }
        id
    }

    /// Gives a new router its middleware, name and body.
    fn furnish(&mut self, id: RouterId, call: &Call, model: &'a Model, new: &'a NewRouter) {
        let at = call.point.at;
        let mut given = self.pick(call, &new.middleware);
        let bodies: Vec<_> = [&new.body, &new.block].into_iter().flat_map(|it| self.pick(call, it)).collect();
        given.retain(|it| !bodies.contains(it));
        let defs = [self.middleware_at(&given, model), self.serve_module(id, call, model, new)].concat();
        self.routers.add_middleware(id, Middleware::for_all(defs, at));
        self.routers.all.entry(id).or_default().has_no_trailing_slash =
            self.route_flag(call, new.trailing_slash.as_ref()) == Some(false);
        self.routers.all.entry(id).or_default().outermost =
            self.version_segment(call, new.version.as_ref(), model);
        for named in new.name.as_ref().map(|it| self.routers_named(call, it)).unwrap_or_default() {
            self.routers.mount(named, Mount::on(id, "", at));
        }
        self.hand_to_body(id, call, model, new);
    }

    pub(super) fn include(
        &mut self,
        call: &Call,
        model: &'a Model,
        action: &'a RouteAction,
        prefix: Option<&Arg>,
    ) {
        for instance in self.instances_for(call, &[prefix]) {
            let given = instance.point.context.assumptions().last().map(|(_, given)| given.at);
            self.set_up(RouterId::MadeAt(call.point.at, given), &instance, model, action);
        }
    }

    pub(super) fn middleware(&mut self, call: &Call, arg: Option<&Arg>, model: &'a Model) -> Vec<Def> {
        let points = self.pick(call, arg);
        self.middleware_at(&points, model)
    }

    pub(super) fn middleware_at(&mut self, points: &[Point], model: &'a Model) -> Vec<Def> {
        let defs: Vec<_> = self.handlers(points, model).all().collect();
        self.promote(defs.iter().copied(), "middleware");
        let whole =
            |def| if self.program.def(def).kind.is_type() { self.with_hooks(def, &[]) } else { vec![def] };
        defs.into_iter().flat_map(whole).collect()
    }

    /// The middleware that a call's `guard` rule names.
    pub(super) fn guards(&mut self, call: &Call, model: &'a Model) -> Option<Vec<Def>> {
        let guards = self.action(call, |it| {
            if let Action::Routes(RouteAction::Guard { middleware }) = it { Some(middleware) } else { None }
        })?;
        Some(self.middleware(call, Some(guards), model))
    }

    /// Acts on a `use` rule.
    pub(super) fn mount(&mut self, call: &Call, model: &'a Model, action: &'a RouteAction) {
        let RouteAction::Use { prefix, targets, parent, replaces_prefix } = action else { return };
        let guards = self.guards(call, model);
        if guards.is_some() && call.earlier(self.program).any(|link| self.is_route(&link)) {
            return;
        }
        let undecided = |this: &mut Self, call: &Call| {
            this.first_open(call, &[prefix.as_ref()]).or_else(|| this.open_wrapper(call))
        };
        if self.mount_loaded(call, model, prefix.as_ref(), targets.as_ref()).is_some() {
            return;
        }
        for call in self.instances(call, &undecided) {
            let (at, mut children, mut plain) = (call.point.at, Vec::new(), Vec::new());
            let (mut prefixes, targets) = (self.pick(&call, prefix), self.pick(&call, targets));
            if targets.is_empty() && parent.is_some() {
                children.extend(self.receivers(&call, model).into_iter().map(|it| (it, Vec::new())));
            }
            for (place, target) in targets.iter().enumerate() {
                let routers = self.routers_at(target, model, false);
                // A prefix is followed by what it is for.
                let is_last = place + 1 == targets.len() && call.decorates(self.program).is_none();
                if !routers.is_empty() || is_last || self.is_no_prefix(target, model) {
                    prefixes.retain(|it| it != target);
                }
                let wrappers = if routers.is_empty() { Vec::new() } else { self.wrappers_of(target, model) };
                plain.extend(routers.is_empty().then(|| target.clone()));
                children.extend(routers.into_iter().map(|it| (it, wrappers.clone())));
            }
            plain.retain(|it| !prefixes.contains(it));
            let mut defs = self.middleware_at(&plain, model);
            defs.extend(call.decorates(self.program).iter().chain(guards.iter().flatten()));
            let given = self.patterns_at(&prefixes, &call, model, Part::Prefix);
            let replaces = *replaces_prefix && !given.is_empty();
            let mut parents = self.parents(&call, parent.as_ref(), model);
            parents.extend(parents.is_empty().then(|| self.global_router(model, at)));
            for (parent, prefix) in parents.into_iter().flat_map(|it| or_empty(&given).map(move |p| (it, p)))
            {
                for (child, wrappers) in &children {
                    let middleware = [&defs[..], wrappers].concat();
                    self.routers
                        .mount(*child, Mount { middleware, replaces, ..Mount::on(parent, prefix, at) });
                }
                if children.is_empty() {
                    self.routers.add_middleware(parent, Middleware::at_path(defs.clone(), prefix, model, at));
                }
            }
        }
    }

    /// Whether an argument that may be a prefix is middleware: the repository's, or what a library's call makes.
    fn is_no_prefix(&mut self, point: &Point, model: &'a Model) -> bool {
        if self.runs(point, model) {
            return true;
        }
        // A library also gives settings, which are told by their names.
        let is_named = |it: &&str| PATH_WORDS.iter().any(|word| it.to_lowercase().contains(word));
        let texts = self.texts_at(std::slice::from_ref(point), None);
        matches!(self.tracer.evaluator.value(point.at), Value::Outside(_))
            && texts.iter().all(|it| it.is_unknown() && !it.hints.iter().any(is_named))
    }
}
