//! Routers: which one an expression is, and how they are mounted on one another.
//!
//! A router is known by the call that made it. An outside call on a router is taken to return that
//! router, so a chain with a third party's method in it is not lost.

use blastline_model::code::{BindingKind, Expr};
use blastline_model::frameworks::{Action, Arg, Framework, Verb};
use blastline_model::graph::UnitIndex;
use rustc_hash::FxHashMap;

use super::Matcher;
use super::calls::{Call, belongs};
use super::routes::Route;
use crate::evaluate::{Meaning, Want};
use crate::flow::{Open, Origin, Point};
use crate::program::{At, Def};
use crate::slots::Slot;
use crate::value::Value;

const MAX_CHAIN: u32 = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum RouterId {
    MadeAt(At),
    /// A parameter that nothing is seen to fill, or a field that nothing is seen to set.
    Given(Def, u16),
    /// A function that carries its own route.
    Annotated(Def),
    /// The one that a framework's package-level functions use.
    Global(&'static str, Option<UnitIndex>),
}

#[derive(Default)]
pub(super) struct Router {
    /// Its own possible prefixes. None means none.
    pub prefixes: Vec<String>,
    pub methods: Vec<String>,
    pub mounts: Vec<Mount>,
    pub middleware: Vec<Middleware>,
}

#[derive(Clone, PartialEq)]
pub(super) struct Mount {
    pub parent: RouterId,
    pub prefix: String,
    pub at: At,
    pub middleware: Vec<Def>,
    /// Whether `prefix` stands instead of the router's own.
    pub replaces: bool,
    /// Whether the parent's prefixes are already part of the router's paths.
    pub sees_whole_path: bool,
}

pub(super) struct Middleware {
    pub defs: Vec<Def>,
    /// The paths, within its router, that it covers.
    pub prefix: String,
    /// Where it is added, if it covers only what is added later.
    pub after: Option<At>,
}

#[derive(Default)]
pub(super) struct Routers {
    pub all: FxHashMap<RouterId, Router>,
    pub routes: Vec<Route>,
    /// The routers that functions are handed as their first parameter.
    handed: FxHashMap<Def, (Vec<RouterId>, &'static Framework)>,
    pub has_new_callbacks: bool,
    pub unit_prefixes: FxHashMap<Option<UnitIndex>, String>,
    /// Middleware for all of a framework's routes in a folder, each with the paths that it covers.
    pub folder_middleware: Vec<(&'static str, String, String, Vec<Def>)>,
    depth: u32,
    steps: u32,
}

impl Mount {
    pub fn on(parent: RouterId, prefix: &str, at: At) -> Self {
        Self {
            parent,
            prefix: prefix.to_owned(),
            at,
            middleware: Vec::new(),
            replaces: false,
            sees_whole_path: false,
        }
    }
}

impl Routers {
    pub fn mount(&mut self, child: RouterId, mount: Mount) {
        let mounts = &mut self.all.entry(child).or_default().mounts;
        if child != mount.parent && !mounts.contains(&mount) {
            mounts.push(mount);
        }
    }
}

impl<'a> Matcher<'_, 'a> {
    /// The routers that a parameter is handed by its framework.
    pub(super) fn handed_router(&self, at: At) -> Option<(Vec<RouterId>, &'static Framework)> {
        let Expr::Local(local) = self.program.form(at) else { return None };
        let BindingKind::Parameter { function, place: 0 } = self.program.binding(at.file, local).kind else {
            return None;
        };
        self.routers.handed.get(&at.def(function)).cloned().or_else(|| {
            let name = self.program.name_of(at)?;
            let framework =
                self.program.rules(at.file).frameworks.iter().find(|it| it.router_names.contains(&name))?;
            Some((Vec::new(), framework))
        })
    }

    /// The routers that a call is made on. With none, it is made on its package.
    pub(super) fn receivers(&mut self, call: &Call, framework: &'static Framework) -> Vec<RouterId> {
        call.receiver(self.program)
            .map(|receiver| self.routers_at(&receiver, framework, true))
            .unwrap_or_default()
    }

    /// The routers that a value may be, or hold. With `trust`, an untraceable value is taken to be one.
    pub(super) fn routers_at(
        &mut self,
        point: &Point,
        framework: &'static Framework,
        trust: bool,
    ) -> Vec<RouterId> {
        self.routers.steps = if self.routers.depth == 0 { 0 } else { self.routers.steps + 1 };
        if self.routers.depth >= MAX_CHAIN || self.routers.steps >= 10 * MAX_CHAIN {
            return Vec::new();
        }
        self.routers.depth += 1;
        let mut found = Vec::new();
        for origin in self.tracer.origins(point) {
            found.extend(match origin {
                Origin::Def(def) => self
                    .routers
                    .all
                    .contains_key(&RouterId::Annotated(def))
                    .then_some(RouterId::Annotated(def))
                    .into_iter()
                    .collect(),
                Origin::Module(module) => self.routers_in_module(&Value::Module(module), framework),
                Origin::Expr(source) => self.routers_from(&source, framework, trust),
            });
        }
        self.routers.depth -= 1;
        found.sort_unstable();
        found.dedup();
        found
    }

    fn routers_in_module(&mut self, module: &Value<'a>, framework: &'static Framework) -> Vec<RouterId> {
        let listed = self.tracer.evaluator.member(module, framework.module_routes, Want::Value);
        let values: Vec<_> =
            listed.iter().filter_map(Meaning::def).flat_map(|def| self.tracer.held_by(def)).collect();
        values.iter().flat_map(|value| self.routers_at(value, framework, false)).collect()
    }

    fn routers_from(&mut self, source: &Point, framework: &'static Framework, trust: bool) -> Vec<RouterId> {
        let (program, at) = (self.program, source.at);
        let parts: Vec<_> = match program.form(at) {
            Expr::Call { .. } | Expr::New { .. } if self.tracer.items_written(source).is_none() => {
                return self.routers_from_call(source, framework, trust);
            }
            Expr::Text(_) if !framework.module_routes.is_empty() => match self.dotted(source) {
                Some(Meaning::Value(module @ Value::Module(_))) => {
                    return self.routers_in_module(&module, framework);
                }
                _ => return Vec::new(),
            },
            // `routes += more` holds `routes` itself, whose other values are found anyway.
            Expr::Concat(parts) => program
                .items(at.file, parts)
                .skip(usize::from(self.is_appended(at)))
                .map(|it| source.to(it))
                .collect(),
            Expr::Local(_) | Expr::Member { .. } | Expr::Name(_) | Expr::This => {
                return self.routers_given(source, framework, trust);
            }
            _ => self.tracer.items_written(source).unwrap_or_default(),
        };
        parts.iter().flat_map(|part| self.routers_at(part, framework, false)).collect()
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
    fn routers_given(&mut self, source: &Point, framework: &'static Framework, trust: bool) -> Vec<RouterId> {
        let (program, at) = (self.program, source.at);
        let given = match program.form(at) {
            Expr::Local(local) => match program.binding(at.file, local).kind {
                BindingKind::Parameter { function, place } => Some(RouterId::Given(at.def(function), place)),
                _ => None,
            },
            Expr::This => program
                .around(at)
                .find_map(|def| program.hierarchy.owner(program, def))
                .map(|class| RouterId::Given(class, 0)),
            _ => self
                .tracer
                .evaluator
                .meanings(at)
                .first()
                .and_then(Meaning::def)
                .map(|def| RouterId::Given(def, 0)),
        };
        match (given, program.form(at)) {
            (Some(given), _) => {
                (trust || self.routers.all.contains_key(&given)).then_some(given).into_iter().collect()
            }
            (None, Expr::Member { object, .. }) => {
                self.routers_at(&source.to(at.to(object)), framework, false)
            }
            (None, _) => Vec::new(),
        }
    }

    fn routers_from_call(
        &mut self,
        source: &Point,
        framework: &'static Framework,
        trust: bool,
    ) -> Vec<RouterId> {
        let Some(call) = Call::at(self.program, source.clone()) else { return Vec::new() };
        for (framework, action) in self.matches(&call) {
            match action {
                Action::Router { .. } | Action::Group { .. } | Action::Wrap { .. } => {
                    return vec![self.router_made_by(&call, framework, action)];
                }
                Action::Route { .. } | Action::Methods(_) if self.receivers(&call, framework).is_empty() => {
                    return vec![RouterId::MadeAt(source.at)];
                }
                Action::Methods(_) if self.routers.all.contains_key(&RouterId::MadeAt(source.at)) => {
                    return vec![RouterId::MadeAt(source.at)];
                }
                _ => {}
            }
        }
        let mut found =
            call.receiver(self.program).map(|it| self.routers_at(&it, framework, trust)).unwrap_or_default();
        if let Value::Object(object) = self.tracer.evaluator.value(source.at) {
            // An instance of the repository's own subclass of a router.
            let lineage = self.tracer.evaluator.lineage(object.class);
            let is_router = lineage
                .iter()
                .any(|it| matches!(it, Value::Outside(base) if belongs(framework, base.package)));
            let is_view = self
                .program
                .hierarchy
                .own_members(object.class)
                .any(|it| framework.handler_methods.contains(&self.program.def(it).name.as_str()));
            found.extend(
                (is_router
                    && !is_view
                    && (trust || self.routers.all.contains_key(&RouterId::Given(object.class, 0))))
                .then_some(RouterId::Given(object.class, 0)),
            );
        }
        for argument in call.arguments(self.program).filter(|_| found.is_empty()).collect::<Vec<_>>() {
            found.extend(self.routers_at(&argument, framework, false));
        }
        found
    }

    /// The router that a `Router`, `Group` or `Wrap` call makes, set up on first sight.
    pub(super) fn router_made_by(
        &mut self,
        call: &Call,
        framework: &'static Framework,
        action: Action,
    ) -> RouterId {
        let id = self.identity(call);
        if self.routers.all.get(&id).is_some_and(|router| !router.prefixes.is_empty()) {
            return id;
        }
        self.routers.all.entry(id).or_default().prefixes.push(String::new());
        let (Action::Router { prefix, .. } | Action::Group { prefix, .. } | Action::Wrap { prefix, .. }) =
            action
        else {
            return id;
        };
        let prefixes: Vec<_> = self
            .instances_for(call, &[prefix])
            .iter()
            .flat_map(|call| self.patterns(call, prefix, framework))
            .collect();
        let mut router = Router {
            prefixes: if prefixes.is_empty() { vec![String::new()] } else { prefixes },
            ..Router::default()
        };
        if let Action::Router { middleware, .. } | Action::Group { middleware, .. } = action {
            let defs = self.middleware(call, middleware, framework);
            router.middleware.push(Middleware { defs, prefix: String::new(), after: None });
        }
        match action {
            Action::Router { verb: Verb::InChain, .. } => {}
            Action::Router { verb, .. } => router.methods = self.verbs(call, verb),
            Action::Group { body, .. } => {
                self.receivers(call, framework)
                    .into_iter()
                    .for_each(|parent| self.routers.mount(id, Mount::on(parent, "", call.point.at)));
                self.hand_over(call, body, id, framework);
            }
            Action::Wrap { inner, .. } => {
                for child in self
                    .pick(call, inner)
                    .iter()
                    .flat_map(|it| self.routers_at(it, framework, false))
                    .collect::<Vec<_>>()
                {
                    self.routers.mount(child, Mount::on(id, "", call.point.at));
                }
            }
            _ => {}
        }
        let known = self.routers.all.entry(id).or_default();
        (known.prefixes, known.methods) = (router.prefixes, router.methods);
        known.middleware.extend(router.middleware);
        id
    }

    /// A function that only returns a new router makes one for each of its callers.
    fn identity(&self, call: &Call) -> RouterId {
        let at = call.point.at;
        let returned_to = call.point.context.assumptions().next().filter(|&(open, _)| {
            matches!(self.program.source(at.file).slots().of(at.id), Slot::ValueOf(def) if open == Open::Parameters(at.def(def)))
        });
        RouterId::MadeAt(returned_to.map_or(at, |(_, caller)| caller.at))
    }

    fn hand_over(&mut self, call: &Call, body: Arg, router: RouterId, framework: &'static Framework) {
        for function in self.pick(call, body).iter().flat_map(|it| self.functions(it, 2)).collect::<Vec<_>>()
        {
            self.routers.handed.entry(function).or_insert((Vec::new(), framework)).0.push(router);
            self.routers.mount(RouterId::Given(function, 0), Mount::on(router, "", call.point.at));
            self.routers.has_new_callbacks = true;
        }
    }

    pub(super) fn middleware(&mut self, call: &Call, arg: Arg, framework: &'static Framework) -> Vec<Def> {
        let points = self.pick(call, arg);
        self.middleware_at(&points, framework)
    }

    pub(super) fn middleware_at(&mut self, points: &[Point], framework: &'static Framework) -> Vec<Def> {
        let defs: Vec<_> = self.handlers(points, framework).all().collect();
        self.promote(defs.iter().copied(), "middleware");
        defs.into_iter()
            .flat_map(|def| {
                if self.program.def(def).kind.is_type() { self.with_hooks(def, &[]) } else { vec![def] }
            })
            .collect()
    }

    /// `use`, `mount`, `include_router` and their like.
    pub(super) fn mount(
        &mut self,
        call: &Call,
        framework: &'static Framework,
        prefix: Arg,
        targets: Arg,
        replaces: bool,
    ) {
        for call in self.instances_for(call, &[prefix]) {
            let (at, mut children, mut plain) = (call.point.at, Vec::new(), Vec::new());
            let mut prefix_points = self.pick(&call, prefix);
            for target in self.pick(&call, targets) {
                let routers = self.routers_at(&target, framework, false);
                if !routers.is_empty()
                    || self.handlers(std::slice::from_ref(&target), framework).all().next().is_some()
                {
                    prefix_points.retain(|it| *it != target);
                }
                if routers.is_empty() { plain.push(target) } else { children.extend(routers) }
            }
            let mut defs = self.middleware_at(&plain, framework);
            defs.extend(call.decorates(self.program));
            for (_, action) in self.matches(&call) {
                if let Action::Guard(guards) = action {
                    defs.extend(self.middleware(&call, guards, framework));
                }
            }
            let given =
                if prefix_points.is_empty() { Vec::new() } else { self.patterns(&call, prefix, framework) };
            let replaces = replaces && !given.is_empty();
            for (parent, prefix) in self
                .receivers(&call, framework)
                .into_iter()
                .flat_map(|it| or_empty(&given).map(move |prefix| (it, prefix)))
            {
                for &child in &children {
                    self.routers.mount(
                        child,
                        Mount { middleware: defs.clone(), replaces, ..Mount::on(parent, prefix, at) },
                    );
                }
                if children.is_empty() {
                    let middleware = Middleware {
                        defs: defs.clone(),
                        prefix: prefix.to_owned(),
                        after: framework.ordered_middleware.then_some(at),
                    };
                    self.routers.all.entry(parent).or_default().middleware.push(middleware);
                }
            }
        }
    }

    pub(super) fn listen(&mut self, call: &Call, framework: &'static Framework, handler: Arg) {
        for point in self.pick(call, handler) {
            let defs = self.middleware_at(std::slice::from_ref(&point), framework);
            for router in self.routers_at(&point, framework, false) {
                let middleware = Middleware { defs: defs.clone(), prefix: String::new(), after: None };
                self.routers.all.entry(router).or_default().middleware.push(middleware);
            }
        }
    }

    pub(super) fn unit_prefix(&mut self, call: &Call, prefix: Arg) {
        if let Some(text) = self.texts(call, prefix).first() {
            self.routers
                .unit_prefixes
                .insert(self.program.source(call.callee.file).unit, super::paths::template(&text.text));
        }
    }

    /// Middleware that a settings module lists by name.
    pub(super) fn module_settings(&mut self, file: u32) {
        let (program, source) = (self.program, self.program.source(file));
        for framework in source.rules.frameworks.iter().filter(|it| !it.module_middleware.is_empty()) {
            let Some(module) = program.modules.of(file, None) else { continue };
            for &list in program.named(crate::program::Scope::Module(module), framework.module_middleware) {
                let names: Vec<_> =
                    self.tracer.held_by(list).iter().flat_map(|value| self.tracer.items(value)).collect();
                let listed: Vec<_> = names.iter().filter_map(|name| self.dotted(name)?.def()).collect();
                let defs =
                    listed.into_iter().flat_map(|def| self.with_hooks(def, &[])).chain([list]).collect();
                self.routers.folder_middleware.push((
                    framework.name,
                    source.unit_folder.to_owned(),
                    String::new(),
                    defs,
                ));
            }
        }
    }
}

/// The prefixes, or one that is empty.
pub(super) fn or_empty(prefixes: &[String]) -> impl Iterator<Item = &str> + Clone {
    prefixes.iter().map(String::as_str).chain(prefixes.is_empty().then_some(""))
}
