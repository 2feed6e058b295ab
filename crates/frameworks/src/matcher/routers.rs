//! Routers, and how they are mounted on one another. `routes::identity` tells which one a value is.

use blastline_model::graph::UnitIndex;
use blastline_resolve::program::{At, Def};
use rustc_hash::{FxHashMap, FxHashSet};

use super::routes::coverage::{Blanket, Selection};
use super::routes::unknown::{Unknowns, is_marked};
use super::routes::{Conventions, Loader, Pages, Route, Server, UnitPrefixes};
use crate::flow::Open;
use crate::format::{Covers, Model, ModelId};

const MAX_CHAIN: u32 = 400;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum RouterId {
    /// With the caller or item that it is made for, if it differs for each.
    MadeAt(At, Option<At>),
    /// A parameter that nothing is seen to fill, or a field that nothing is seen to set.
    Given(Def, u16),
    /// A function or a class that carries its own routes.
    Annotated(Def),
    /// The one that goes by a name, given by its hash.
    Named(Option<UnitIndex>, u64),
    /// The one that a framework's package-level functions use.
    Global(ModelId, Option<UnitIndex>),
}

#[derive(Default)]
pub(super) struct Router {
    /// Its own possible prefixes. None means none.
    pub prefixes: Vec<String>,
    /// Those that it is given afterwards, which replace them.
    pub later_prefixes: Vec<String>,
    pub has_no_trailing_slash: bool,
    /// The segment that its version puts before all prefixes.
    pub outermost: Option<String>,
    /// The routers whose middleware is its own too.
    pub shares: Vec<RouterId>,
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
    pub paths: Selection,
    pub covers: Covers,
    pub at: At,
}

impl Middleware {
    pub fn for_all(defs: Vec<Def>, at: At) -> Self {
        Self { defs, paths: Selection::default(), covers: Covers::All, at }
    }

    pub fn at_path(defs: Vec<Def>, path: &str, model: &Model, at: At) -> Self {
        let is_exact = model.routing.exact_middleware_paths && !path.is_empty() && !is_marked(path);
        let paths = Selection { is_exact, ..Selection::under(path) };
        Self { defs, paths, covers: model.routing.middleware_covers, at }
    }
}

#[derive(Default)]
pub(super) struct Routers<'a> {
    pub all: FxHashMap<RouterId, Router>,
    pub routes: Vec<Route>,
    /// The routers that functions are handed as their first parameter.
    pub handed: FxHashMap<Def, (Vec<RouterId>, &'a Model)>,
    pub has_new_callbacks: bool,
    pub prefixes: UnitPrefixes,
    pub unknowns: Unknowns,
    pub conventions: Conventions<'a>,
    pub pages: Pages,
    /// The routers that need a mount, and the units that make one that needs none.
    pub parts: Vec<(RouterId, ModelId)>,
    pub roots: FxHashSet<(Option<UnitIndex>, ModelId)>,
    pub unscoped: Vec<Def>,
    pub blankets: Vec<Blanket>,
    /// For each call that makes a router, the parameter or loop that makes it a different one each time.
    pub opens: FxHashMap<At, Option<Open>>,
    /// One of those, if the last search met it unsettled.
    pub undecided: Option<Open>,
    /// The lists whose additions are being searched.
    pub growing: FxHashSet<At>,
    pub loaders: Vec<Loader>,
    pub generated: Vec<Server<'a>>,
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

    pub fn add_middleware(&mut self, router: RouterId, middleware: Middleware) {
        self.all.entry(router).or_default().middleware.push(middleware);
    }

    /// Starts a search for routers, unless those that it is part of have spent their budget.
    pub fn enter(&mut self) -> Option<()> {
        self.steps = if self.depth == 0 { 0 } else { self.steps + 1 };
        (self.depth < MAX_CHAIN && self.steps < 10 * MAX_CHAIN).then(|| self.depth += 1)
    }

    pub fn leave(&mut self) {
        self.depth -= 1;
    }
}

/// A pattern as a prefix: without a last parameter that takes all remaining segments.
pub(super) fn without_wildcard(pattern: &str) -> &str {
    pattern
        .rsplit_once('{')
        .filter(|it| it.1.ends_with("...}"))
        .map_or(pattern, |it| it.0.trim_end_matches('/'))
}

/// The prefixes, or one that is empty.
pub(super) fn or_empty(prefixes: &[String]) -> impl Iterator<Item = &str> + Clone {
    prefixes.iter().map(String::as_str).chain(prefixes.is_empty().then_some(""))
}
