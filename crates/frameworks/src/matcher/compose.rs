//! Gives each route its full path, methods and middleware, from the routers that it is mounted on.

use blastline_model::{ANY_METHOD, Key, NodeKind};
use blastline_resolve::program::{At, Def};
use rustc_hash::FxHashSet;

use super::routers::{Middleware, Mount, RouterId, or_empty, without_wildcard};
use super::routes::Route;
use super::routes::unknown::is_marked;
use super::{Endpoint, Matcher, paths};
use crate::format::Covers;

/// Routers can be mounted in cycles, and in more ways than are worth listing.
const MAX_MOUNT_DEPTH: usize = 12;
const MAX_PATHS_PER_ROUTE: usize = 32;
const MAX_SHARED: usize = 64;

/// A route on its way out through the routers that it is mounted on.
#[derive(Clone)]
struct Composed {
    path: String,
    methods: Vec<String>,
    middleware: Vec<Def>,
    /// Where it entered the current router.
    entered: At,
    is_whole: bool,
    /// What comes before all its prefixes.
    outermost: Option<String>,
}

struct Served<'r> {
    route: &'r Route,
    method: String,
    path: String,
    middleware: Vec<Def>,
}

impl Matcher<'_, '_> {
    pub(super) fn finish_routes(&mut self) {
        self.finish_conventions();
        self.finish_pages();
        self.finish_generated_servers();
        self.finish_unscoped();
        self.mount_strays();
        let (program, routes) = (self.program, std::mem::take(&mut self.routers.routes));
        // A function that sets routes up names all their handlers, so as middleware it would tie them together.
        let setting_up = routes.iter().filter(|it| !matches!(it.router, RouterId::Annotated(_)));
        let setting_up: FxHashSet<Def> = setting_up
            .flat_map(|route| program.around(route.call).filter(|def| !route.handlers.contains(def)))
            .filter(|&def| program.def(def).kind.is_callable())
            .collect();
        let handling: FxHashSet<Def> = routes.iter().flat_map(|it| &it.handlers).copied().collect();
        let mut served: Vec<_> = routes.iter().flat_map(|route| self.served(route)).collect();
        served.sort_by_key(|it| is_marked(&it.path));
        for Served { route, method, path, mut middleware } in served {
            let source = program.source(route.place.0);
            middleware.retain(|def| !setting_up.contains(def));
            // One that is written in place would otherwise stand for the function around it.
            let in_place = middleware
                .iter()
                .copied()
                .filter(|&it| program.def(it).kind.is_callable() && !handling.contains(&it));
            self.promote(in_place, "middleware");
            self.note_unknown_prefixes(route, &path);
            let path = self.routers.unknowns.name(source.unit, &method, &path, &route.handlers);
            self.offer_to_tests(route, &method, &path);
            let key = Key::Http { method, path };
            self.promote(route.handlers.iter().copied(), &key.to_string());
            self.wiring.endpoints.push(Endpoint {
                kind: NodeKind::Route,
                key,
                file: route.place.0,
                at: route.place.1,
                holds_line: route.holds_line,
                is_test: source.code.is_test || self.is_test(route.call),
                handlers: route.handlers.iter().map(|&def| def.into()).collect(),
                middleware,
            });
        }
    }

    /// Each method and whole path at which a route is served.
    fn served<'r>(&mut self, route: &'r Route) -> Vec<Served<'r>> {
        let (path, methods, middleware) =
            (route.path.clone(), route.methods.clone(), route.middleware.clone());
        let start = Composed {
            path,
            methods,
            middleware,
            entered: route.call,
            is_whole: false,
            outermost: route.outermost.clone(),
        };
        let (source, mut composed, mut served) = (self.program.source(route.place.0), Vec::new(), Vec::new());
        self.compose(route.router, start, &mut Vec::new(), &mut composed);
        for one in composed.into_iter().filter(|it| !(route.needs_path && it.path.is_empty())) {
            for method in or_empty(&one.methods).map(|it| if it.is_empty() { ANY_METHOD } else { it }) {
                let blankets =
                    self.routers.blankets.iter().filter(|it| it.covers(route, source, method, &one.path));
                let middleware: Vec<_> =
                    one.middleware.iter().chain(blankets.flat_map(|it| &it.defs)).copied().collect();
                let whole = paths::join(one.outermost.as_deref().unwrap_or_default(), &one.path);
                for path in self.served_paths(route, method, &whole) {
                    served.push(Served {
                        route,
                        method: method.to_owned(),
                        path,
                        middleware: middleware.clone(),
                    });
                }
            }
        }
        served
    }

    /// A router's middleware, and that of the routers that it shares with.
    fn middleware_of(&self, id: RouterId) -> Vec<&Middleware> {
        let mut routers = vec![id];
        for next in 0..MAX_SHARED {
            let Some(id) = routers.get(next) else { break };
            for shared in self.routers.all.get(id).into_iter().flat_map(|it| &it.shares) {
                routers.extend((!routers.contains(shared)).then_some(*shared));
            }
        }
        routers.iter().filter_map(|it| self.routers.all.get(it)).flat_map(|it| &it.middleware).collect()
    }

    /// Whether middleware runs for a route that entered its router at `added`.
    pub(super) fn runs_for(&self, middleware: &Middleware, added: At, path: &str) -> bool {
        let is_in_order = match middleware.covers {
            Covers::All => true,
            Covers::Later => self.may_precede(middleware.at, added),
            Covers::Earlier => self.may_precede(added, middleware.at),
        };
        is_in_order && middleware.paths.has_path(path)
    }

    /// Order tells only within one function.
    pub(super) fn may_precede(&self, first: At, second: At) -> bool {
        let within = |at: At| (at.file, self.program.expression(at).within);
        first < second || within(first) != within(second)
    }

    /// Carries a route out through `id` and each router that it is mounted on.
    fn compose(
        &self,
        id: RouterId,
        mut route: Composed,
        through: &mut Vec<RouterId>,
        served: &mut Vec<Composed>,
    ) {
        if served.len() >= MAX_PATHS_PER_ROUTE {
            return;
        }
        let Some(router) = self.routers.all.get(&id) else { return served.push(route) };
        let middleware =
            self.middleware_of(id).into_iter().filter(|it| self.runs_for(it, route.entered, &route.path));
        route.middleware.extend(middleware.flat_map(|it| &it.defs).collect::<Vec<_>>());
        if route.methods.is_empty() {
            route.methods.clone_from(&router.methods);
        }
        route.outermost = route.outermost.take().or(router.outermost.clone());
        if router.has_no_trailing_slash {
            route.path.truncate(route.path.trim_end_matches('/').len());
        }
        through.push(id);
        let mut mounts: Vec<_> = router
            .mounts
            .iter()
            .filter(|it| !through.contains(&it.parent) && through.len() < MAX_MOUNT_DEPTH)
            .collect();
        // Where tests mount a router does not say where it is served, and neither does a default.
        let weight = |mount: &Mount| (!self.is_test(mount.at), !matches!(mount.parent, RouterId::Global(..)));
        let heaviest = mounts.iter().map(|it| weight(it)).max();
        mounts.retain(|it| Some(weight(it)) == heaviest);
        for own in
            or_empty(if router.later_prefixes.is_empty() { &router.prefixes } else { &router.later_prefixes })
        {
            let under = |prefix: &str, path: &str| {
                let prefix = if path.is_empty() { prefix } else { without_wildcard(prefix) };
                if route.is_whole || prefix.is_empty() { path.to_owned() } else { paths::join(prefix, path) }
            };
            if mounts.is_empty() {
                served.push(Composed { path: under(own, &route.path), ..route.clone() });
            }
            for mount in &mounts {
                let path = under(if mount.replaces { "" } else { own }, &route.path);
                let path = if mount.sees_whole_path { path } else { under(&mount.prefix, &path) };
                let middleware = [&route.middleware[..], &mount.middleware].concat();
                let is_whole = route.is_whole
                    || mount.sees_whole_path
                        && self
                            .routers
                            .all
                            .get(&mount.parent)
                            .is_some_and(|it| it.prefixes.iter().any(|it| !it.is_empty()));
                self.compose(
                    mount.parent,
                    Composed {
                        path,
                        middleware,
                        entered: mount.at,
                        is_whole,
                        methods: route.methods.clone(),
                        outermost: route.outermost.clone(),
                    },
                    through,
                    served,
                );
            }
        }
        through.pop();
    }
}
