//! Routes. Each module below reads them from one kind of place, onto *routers* that are mounted on one
//! another. `compose` then gives each its whole path. Start reading at `added`.

mod added;
mod blocks;
mod classes;
mod contracts;
mod controllers;
mod conventions;
pub(super) mod coverage;
pub(super) mod derived;
mod folders;
mod generated;
mod identity;
mod loaders;
mod methods;
mod missing;
mod pages;
mod prefixes;
mod resources;
mod steps;
mod tables;
pub(super) mod unknown;
mod wrappers;

use blastline_model::graph::Position;
use blastline_resolve::program::{At, Def};

pub(super) use self::conventions::Conventions;
pub(super) use self::generated::Server;
pub(super) use self::loaders::Loader;
pub(super) use self::pages::Pages;
pub(super) use self::prefixes::UnitPrefixes;
use super::Matcher;
use super::calls::Call;
use super::paths;
use super::routers::RouterId;
use crate::format::actions::routes::RouteAction;
use crate::format::{Action, Arg, Model, ModelId, Rule, rewritten};

/// A route as its own router knows it.
#[derive(Clone)]
pub(super) struct Route {
    pub router: RouterId,
    pub model: ModelId,
    /// Empty when the route leaves it to its routers.
    pub methods: Vec<String>,
    pub path: String,
    /// Its path as the code spells it.
    pub written: String,
    /// Whether it is a route only where a router gives it a path.
    pub needs_path: bool,
    /// The call that adds it, and where that is shown.
    pub call: At,
    pub place: (u32, Position),
    pub holds_line: bool,
    pub handlers: Vec<Def>,
    pub middleware: Vec<Def>,
    /// The class through which it is served, which may only inherit the handler.
    pub class: Option<Def>,
    /// The version that its annotations give. An empty one says that it has none.
    pub version: Option<String>,
    /// The segment that its call's version puts before all prefixes.
    pub outermost: Option<String>,
}

impl Route {
    pub fn at(router: RouterId, model: &Model, call: At, place: (u32, Position)) -> Self {
        Self {
            router,
            model: model.id,
            methods: Vec::new(),
            path: String::new(),
            written: String::new(),
            needs_path: false,
            call,
            place,
            holds_line: true,
            handlers: Vec::new(),
            middleware: Vec::new(),
            class: None,
            version: None,
            outermost: None,
        }
    }
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn act_on_routes(
        &mut self,
        call: &Call,
        model: &'a Model,
        rule: &'a Rule,
        action: &'a RouteAction,
    ) {
        match action {
            RouteAction::Router(_)
            | RouteAction::Group(_)
            | RouteAction::PrefixedRouter { .. }
            | RouteAction::JoinSteps { .. }
            | RouteAction::HandleSteps { .. } => _ = self.routers_made_by(call, model, action),
            RouteAction::Include(new) => self.include(call, model, action, new.prefix.as_ref()),
            RouteAction::IncludeFolder(folder) => self.include_folder(call, model, folder),
            RouteAction::Unscoped { function } => self.unscope(call, function),
            RouteAction::Prefix { prefix } => self.set_prefix(call, model, prefix),
            RouteAction::Route(_) if self.is_mapping(call, model, rule) => {}
            RouteAction::Route(new) if new.each.is_some() => self.table(call, model, new),
            RouteAction::Route(new) => self.route(call, model, new),
            RouteAction::Convention(convention) => self.convention(call, convention),
            RouteAction::AllowMethods { method } => self.limit_held(call, method),
            RouteAction::Use { .. } => self.mount(call, model, action),
            RouteAction::MountTable { .. } => self.mount_table(call, model, action),
            RouteAction::GlobalMiddleware { .. } => self.cover(call, model, action),
            RouteAction::Converter { .. } => self.converter(call, model, action),
            RouteAction::Server { handler, routes_alone } => self.listen(call, model, handler, *routes_alone),
            RouteAction::Resource { .. } => self.resource(call, model, action),
            RouteAction::Contract(contract) => self.contract_routes(call, model, contract),
            RouteAction::GlobalPrefix { .. } => self.unit_prefix(call, model, action),
            RouteAction::Versioning(versioning) => self.versioning(call, versioning),
            // These are read from the definitions that they stand on, or the chains that they stand in.
            RouteAction::RoutePath { .. }
            | RouteAction::NoRoute {}
            | RouteAction::Placeholder { .. }
            | RouteAction::RouteClass(_)
            | RouteAction::Step { .. }
            | RouteAction::Guard { .. }
            | RouteAction::ResourceMethod { .. } => {}
        }
    }

    /// The patterns that `arg` may be, in the shared shape and without an unknown start. For the paths
    /// and prefixes of routes, see [`Self::route_patterns`].
    pub(super) fn patterns<'r>(
        &mut self,
        call: &Call,
        arg: impl Into<Option<&'r Arg>>,
        model: &Model,
    ) -> Vec<String> {
        self.texts(call, arg).iter().map(|text| shaped(&text.text, model)).collect()
    }

    pub(super) fn new_route(&self, router: RouterId, model: &Model, call: &Call) -> Route {
        // A table's row, or a helper's call, is what declares the route.
        let shown = call.point.context.assumptions().last().map_or(call.point.at, |(_, given)| given.at);
        let name = self.program.head_of(shown);
        Route::at(router, model, call.point.at, (shown.file, self.program.expression(name).at))
    }

    pub(super) fn is_route(&mut self, call: &Call) -> bool {
        self.matches(call)
            .iter()
            .any(|(_, rule)| matches!(rule.action, Action::Routes(RouteAction::Route(_))))
    }
}

pub(super) fn shaped(pattern: &str, model: &Model) -> String {
    paths::template(&rewritten(pattern, &model.routing.rewrite))
}
