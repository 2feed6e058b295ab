//! The calls that make routers, mount them on one another, and give them middleware.

use blastline_resolve::program::{Def, Scope};
use blastline_resolve::seats::Seat;

use super::calls::Call;
use super::routers::{Blanket, Middleware, Mount, RouterId, or_empty};
use super::{Match, Matcher, paths};
use crate::flow::{Open, Point};
use crate::format::actions::routes::RouteAction;
use crate::format::{Action, Arg, Covers, Model, Verb};

impl<'a> Matcher<'_, 'a> {
    /// The routers that a call makes, each set up on first sight. `None` if its action makes none.
    pub(super) fn routers_made_by(
        &mut self,
        call: &Call,
        model: &'a Model,
        action: &'a RouteAction,
    ) -> Option<Vec<RouterId>> {
        let args = match action {
            RouteAction::Router { prefix, .. } | RouteAction::Group { prefix, .. } => [prefix.as_ref()],
            RouteAction::PrefixedRouter { prefix, .. } => [Some(prefix)],
            RouteAction::AllowMethods { method } => [method.arg()],
            _ => return None,
        };
        let at = call.point.at;
        if !self.routers.opens.contains_key(&at) {
            self.routers.opens.insert(at, None);
            let general = call.in_general();
            let open = self.first_open(&general, &args).or_else(|| self.open_receiver(&general, model));
            self.routers.opens.insert(at, open);
        }
        // A function that only returns a new router makes one for each of its callers.
        let returned = match self.program.seat(at) {
            Seat::ValueOf(def) => {
                Some(Open::Parameters(at.def(def))).filter(|&it| call.point.context.get(it).is_some())
            }
            _ => None,
        };
        let Some(open) = self.routers.opens[&at].or(returned) else {
            return Some(vec![self.set_up(RouterId::MadeAt(at, None), &call.in_general(), model, action)]);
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
        Some(made)
    }

    fn set_up(&mut self, id: RouterId, call: &Call, model: &'a Model, action: &'a RouteAction) -> RouterId {
        let (prefix, verb, middleware, body) = match action {
            RouteAction::Router { prefix, method, middleware } => {
                (prefix.as_ref(), method.as_ref(), middleware.as_ref(), None)
            }
            RouteAction::Group { prefix, middleware, body } => {
                (prefix.as_ref(), None, middleware.as_ref(), body.as_ref())
            }
            RouteAction::Include { prefix, body } => (prefix.as_ref(), None, None, Some(body)),
            RouteAction::PrefixedRouter { prefix, .. } => (Some(prefix), None, None, None),
            RouteAction::AllowMethods { method } => (None, Some(method), None, None),
            _ => return id,
        };
        let (prefixes, at) = (self.patterns(call, prefix, model), call.point.at);
        let known = &mut self.routers.all.entry(id).or_default().prefixes;
        let is_new = known.is_empty();
        let unseen: Vec<_> =
            or_empty(&prefixes).map(str::to_owned).filter(|it| !known.contains(it)).collect();
        known.extend(unseen);
        if !is_new {
            return id;
        }
        let defs = self.middleware(call, middleware, model);
        self.add_middleware(id, Middleware { defs, prefix: String::new(), covers: Covers::All, at });
        self.routers.all.entry(id).or_default().methods =
            verb.map(|verb| self.verbs(call, verb)).unwrap_or_default();
        if let RouteAction::PrefixedRouter { router, .. } = action {
            for point in self.pick(call, router) {
                self.routers_at(&point, model, false)
                    .into_iter()
                    .for_each(|child| self.routers.mount(child, Mount::on(id, "", at)));
            }
        } else {
            self.receivers(call, model)
                .into_iter()
                .for_each(|parent| self.routers.mount(id, Mount::on(parent, "", at)));
        }

        for function in self.pick(call, body).iter().flat_map(|it| self.functions(it, 2)).collect::<Vec<_>>()
        {
            self.routers.handed.entry(function).or_insert((Vec::new(), model)).0.push(id);
            self.routers.mount(RouterId::Given(function, 0), Mount::on(id, "", at));
            self.routers.has_new_callbacks = true;
        }
        id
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

    fn add_middleware(&mut self, router: RouterId, middleware: Middleware) {
        self.routers.all.entry(router).or_default().middleware.push(middleware);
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
        let RouteAction::Use { prefix, targets, replaces_prefix } = action else { return };
        let prefix = prefix.as_ref();
        let guards = self.guards(call, model);
        if guards.is_some() && call.earlier(self.program).any(|link| self.is_route(&link)) {
            return;
        }
        for call in self.instances_for(call, &[prefix]) {
            let (at, mut children, mut plain) = (call.point.at, Vec::new(), Vec::new());
            let mut prefixes = self.pick(&call, prefix);
            for target in self.pick(&call, targets) {
                let routers = self.routers_at(&target, model, false);
                if !routers.is_empty() || self.runs(&target, model) {
                    prefixes.retain(|it| *it != target);
                }
                if routers.is_empty() { plain.push(target) } else { children.extend(routers) }
            }
            let mut defs = self.middleware_at(&plain, model);
            defs.extend(call.decorates(self.program).iter().chain(guards.iter().flatten()));
            let given = if prefixes.is_empty() { Vec::new() } else { self.patterns(&call, prefix, model) };
            let replaces = *replaces_prefix && !given.is_empty();
            for parent in self.receivers(&call, model) {
                for prefix in or_empty(&given) {
                    for &child in &children {
                        self.routers.mount(
                            child,
                            Mount { middleware: defs.clone(), replaces, ..Mount::on(parent, prefix, at) },
                        );
                    }
                    if children.is_empty() {
                        self.add_middleware(
                            parent,
                            Middleware {
                                defs: defs.clone(),
                                prefix: prefix.to_owned(),
                                covers: model.routing.middleware_covers,
                                at,
                            },
                        );
                    }
                }
            }
        }
    }

    pub(super) fn listen(&mut self, call: &Call, model: &'a Model, handler: &'a Arg) {
        for point in self.pick(call, handler) {
            let defs = self.middleware_at(std::slice::from_ref(&point), model);
            for router in self.routers_at(&point, model, false) {
                self.add_middleware(
                    router,
                    Middleware {
                        defs: defs.clone(),
                        prefix: String::new(),
                        covers: Covers::All,
                        at: call.point.at,
                    },
                );
            }
        }
    }

    pub(super) fn cover(&mut self, call: &Call, model: &'a Model, middleware: &'a Arg, routes: Option<&Arg>) {
        let (defs, points) = (self.middleware(call, Some(middleware), model), self.pick(call, routes));
        let (classes, prefixes) = (self.handlers(&points, model).inner, self.patterns(call, routes, model));
        let mut covered: Vec<_> = classes.into_iter().map(|class| (String::new(), Some(class))).collect();
        covered.extend(prefixes.into_iter().map(|prefix| (prefix, None)));
        covered.extend(covered.is_empty().then_some((String::new(), None)));
        let folder = self.program.source(call.callee.file).unit_folder;
        self.routers.blankets.extend(covered.into_iter().map(|(prefix, class)| Blanket {
            model: model.id,
            folder: folder.to_owned(),
            prefix,
            class,
            defs: defs.clone(),
        }));
    }

    pub(super) fn unit_prefix(&mut self, call: &Call, prefix: &'a Arg) {
        if let Some(text) = self.texts(call, prefix).first().filter(|_| !self.is_test(call.point.at)) {
            self.routers
                .unit_prefixes
                .insert(self.program.source(call.callee.file).unit, paths::template(&text.text));
        }
    }

    /// Middleware that a settings module lists by name.
    pub(super) fn module_settings(&mut self, file: u32) {
        let (program, source) = (self.program, self.program.source(file));
        for (model, name) in self
            .rules
            .models(program, file)
            .filter_map(|it| Some((it, it.routing.module_middleware.as_ref()?)))
        {
            let Some(module) = program.modules.of(file, None).filter(|_| !source.code.is_test) else {
                continue;
            };
            for &list in program.named(Scope::Module(module), name) {
                let place = (file, program.def(list).extent.name.line);
                self.matched.insert(Match { model: model.id, rule: model.line_of("routing"), place });
                let names: Vec<_> =
                    self.tracer.held_by(list).iter().flat_map(|value| self.tracer.items(value)).collect();
                let listed: Vec<_> = names.iter().filter_map(|name| self.dotted(name)?.def()).collect();
                let defs =
                    listed.into_iter().flat_map(|def| self.with_hooks(def, &[])).chain([list]).collect();
                let folder = source.unit_folder.to_owned();
                self.routers.blankets.push(Blanket {
                    model: model.id,
                    folder,
                    prefix: String::new(),
                    class: None,
                    defs,
                });
            }
        }
    }

    /// The methods that the `allow_methods` rules among some calls allow.
    pub(super) fn limits(&mut self, calls: &[Call]) -> Vec<String> {
        calls
            .iter()
            .flat_map(|call| self.limit(call).map(|verb| self.verbs(call, verb)).unwrap_or_default())
            .collect()
    }

    pub(super) fn limit(&mut self, call: &Call) -> Option<&'a Verb> {
        self.action(call, |it| {
            if let Action::Routes(RouteAction::AllowMethods { method }) = it { Some(method) } else { None }
        })
    }
}
