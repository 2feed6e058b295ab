//! Routers: which one an expression is, and how they are mounted on one another.
//!
//! A router is known by the call that made it. An outside call on a router is taken to return that
//! router, so a chain with a third party's method in it is not lost.

use blastline_model::code::{BindingKind, Expr};
use blastline_model::graph::UnitIndex;
use blastline_resolve::evaluate::{Meaning, Want};
use blastline_resolve::program::{At, Def};
use blastline_resolve::value::Value;
use rustc_hash::FxHashMap;

use super::Matcher;
use super::calls::Call;
use super::routes::Route;
use crate::flow::{Open, Origin, Point};
use crate::format::actions::routes::RouteAction;
use crate::format::{Action, Covers, Model, ModelId};
use crate::rulebook::belongs;

const MAX_CHAIN: u32 = 400;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum RouterId {
    /// With the caller or item that it is made for, if it differs for each.
    MadeAt(At, Option<At>),
    /// A parameter that nothing is seen to fill, or a field that nothing is seen to set.
    Given(Def, u16),
    /// A function that carries its own route.
    Annotated(Def),
    /// The one that a framework's package-level functions use.
    Global(ModelId, Option<UnitIndex>),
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
    pub covers: Covers,
    pub at: At,
}

/// Middleware for a framework's routes in a folder, whatever routers they are on.
pub(super) struct Blanket {
    pub model: ModelId,
    pub folder: String,
    /// The paths that it covers.
    pub prefix: String,
    /// The class whose routes it covers, if not all.
    pub class: Option<Def>,
    pub defs: Vec<Def>,
}

#[derive(Default)]
pub(super) struct Routers<'a> {
    pub all: FxHashMap<RouterId, Router>,
    pub routes: Vec<Route>,
    /// The routers that functions are handed as their first parameter.
    pub handed: FxHashMap<Def, (Vec<RouterId>, &'a Model)>,
    pub has_new_callbacks: bool,
    pub unit_prefixes: FxHashMap<Option<UnitIndex>, String>,
    pub blankets: Vec<Blanket>,
    /// For each call that makes a router, the parameter or loop that makes it a different one each time.
    pub opens: FxHashMap<At, Option<Open>>,
    /// One of those, if the last search met it unsettled.
    pub undecided: Option<Open>,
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

impl Routers<'_> {
    pub fn mount(&mut self, child: RouterId, mount: Mount) {
        let mounts = &mut self.all.entry(child).or_default().mounts;
        if child != mount.parent && !mounts.contains(&mount) {
            mounts.push(mount);
        }
    }
}

impl<'a> Matcher<'_, 'a> {
    /// The routers that a parameter is handed by its framework.
    pub(super) fn handed_router(&self, at: At) -> Option<(Vec<RouterId>, &'a Model)> {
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
    pub(super) fn receivers(&mut self, call: &Call, model: &'a Model) -> Vec<RouterId> {
        call.receiver(self.program)
            .map(|receiver| self.routers_at(&receiver, model, true))
            .unwrap_or_default()
    }

    /// The routers that a value may be, or hold. With `trust`, an untraceable value is taken to be one.
    pub(super) fn routers_at(&mut self, point: &Point, model: &'a Model, trust: bool) -> Vec<RouterId> {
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
                Origin::Module(module) => self.routers_in_module(&Value::Module(module), model),
                Origin::Expr(source) => self.routers_from(&source, model, trust),
            });
        }
        // A wrapper that gives back a function of its own still serves the router that it was given.
        for origin in if found.is_empty() { self.tracer.trace(point, false) } else { Vec::new() } {
            if let Origin::Expr(source) = origin
                && let Some(call) =
                    Call::at(self.program, source).filter(|call| self.own_callee(call).is_some())
            {
                found.extend(self.routers_among(&call, model));
            }
        }
        self.routers.depth -= 1;
        found.sort_unstable();
        found.dedup();
        found
    }

    /// The routers among a call's arguments.
    pub(super) fn routers_among(&mut self, call: &Call, model: &'a Model) -> Vec<RouterId> {
        call.arguments(self.program).flat_map(|argument| self.routers_at(&argument, model, false)).collect()
    }

    /// The parameter or loop that decides which router a call is made on.
    pub(super) fn open_receiver(&mut self, call: &Call, model: &'a Model) -> Option<Open> {
        let outer = self.routers.undecided.take();
        self.receivers(call, model);
        std::mem::replace(&mut self.routers.undecided, outer)
            .filter(|&open| self.tracer.is_open_for(open, call.users()))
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
                _ => return Vec::new(),
            },
            // `routes += more` holds `routes` itself, whose other values are found anyway.
            Expr::Concat(parts) => program
                .items(at.file, parts)
                .skip(usize::from(self.is_appended(at)))
                .map(|it| source.to(it))
                .collect(),
            Expr::Local(_) | Expr::Member { .. } | Expr::Name(_) | Expr::This => {
                return self.routers_given(source, model, trust);
            }
            _ => self.tracer.items_written(source).unwrap_or_default(),
        };
        parts.iter().flat_map(|part| self.routers_at(part, model, false)).collect()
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
                BindingKind::Parameter { function, place } => Some(RouterId::Given(at.def(function), place)),
                _ => None,
            },
            Expr::This => {
                program.around(at).find_map(|def| program.owner(def)).map(|class| RouterId::Given(class, 0))
            }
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
            is_route |= matches!(action, RouteAction::Route { .. });
        }
        let mut found =
            call.receiver(self.program).map(|it| self.routers_at(&it, model, trust)).unwrap_or_default();
        found.extend((is_route && found.is_empty()).then_some(RouterId::MadeAt(source.at, None)));
        if let Value::Object(object) = self.tracer.evaluator.value(source.at) {
            // An instance of the repository's own subclass of a router.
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

/// The prefixes, or one that is empty.
pub(super) fn or_empty(prefixes: &[String]) -> impl Iterator<Item = &str> + Clone {
    prefixes.iter().map(String::as_str).chain(prefixes.is_empty().then_some(""))
}
