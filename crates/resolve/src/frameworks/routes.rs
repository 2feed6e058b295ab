//! Routes: reading them from calls, and giving each its full path and middleware.

use blastline_model::frameworks::{Action, Arg, Framework, Verb};
use blastline_model::graph::Position;
use blastline_model::{ANY_METHOD, Key, NodeKind};

use super::calls::Call;
use super::paths::{self, VERBS};
use super::routers::{Mount, RouterId, or_empty};
use super::{Endpoint, Matcher};
use crate::program::{At, Def};
use crate::value::Value;

/// Routers can be mounted in cycles, and in more ways than are worth listing.
const MAX_MOUNT_DEPTH: usize = 12;
const MAX_PATHS_PER_ROUTE: usize = 32;

/// A route as its own router knows it.
#[derive(Clone)]
pub(super) struct Route {
    pub router: RouterId,
    pub framework: &'static str,
    /// Empty when the route leaves it to its routers.
    pub methods: Vec<String>,
    pub path: String,
    /// The call that adds it, and where that is shown.
    pub call: At,
    pub place: (u32, Position),
    pub holds_line: bool,
    pub handlers: Vec<Def>,
    pub middleware: Vec<Def>,
}

/// A route on its way out through the routers that it is mounted on.
#[derive(Clone)]
struct Composed {
    path: String,
    methods: Vec<String>,
    middleware: Vec<Def>,
    /// Where it entered the current router.
    entered: At,
    is_whole: bool,
}

impl<'a> Matcher<'_, 'a> {
    /// The route patterns that `arg` may be, in the shared shape.
    pub(super) fn patterns(&mut self, call: &Call, arg: Arg, framework: &Framework) -> Vec<String> {
        self.texts(call, arg).iter().map(|text| shaped(&text.text, framework)).collect()
    }

    /// The HTTP methods that a call names; none when it leaves them open.
    pub(super) fn verbs(&mut self, call: &Call, verb: Verb) -> Vec<String> {
        let named: Vec<&str> = match verb {
            Verb::Is(method) => vec![method],
            Verb::InName => {
                let resolved = self
                    .outsides(&call.point.to(call.callee))
                    .first()
                    .and_then(|it| it.names.last().copied());
                resolved.and_then(paths::verb_in).into_iter().collect()
            }
            Verb::InChain => {
                let earlier = |call: &Call| Call::at(self.program, call.receiver(self.program)?);
                let names = std::iter::successors(earlier(call), earlier)
                    .filter_map(|call| self.program.name_of(call.callee));
                names.filter_map(paths::verb_in).take(1).collect()
            }
            Verb::In(arg, default) => {
                let texts = self.texts(call, arg);
                let given = texts.iter().filter_map(|it| {
                    paths::verb_in(&it.text).or(it.hints.iter().find_map(|hint| paths::verb_in(hint)))
                });
                given.chain(texts.is_empty().then_some(default)).collect()
            }
        };
        named.into_iter().filter(|&method| method != ANY_METHOD).map(str::to_owned).collect()
    }

    pub(super) fn new_route(&self, router: RouterId, framework: &Framework, call: &Call) -> Route {
        let shown = call.outermost();
        let name = self.program.invocation(shown).map_or(shown, |(callee, _)| callee);
        Route {
            router,
            framework: framework.name,
            methods: Vec::new(),
            path: String::new(),
            call: call.point.at,
            place: (shown.file, self.program.expression(name).at),
            holds_line: true,
            handlers: Vec::new(),
            middleware: Vec::new(),
        }
    }

    pub(super) fn route(&mut self, call: &Call, framework: &'static Framework, action: Action) {
        let Action::Route { verb, path, handlers, middleware } = action else { return };
        let method_arg = if let Verb::In(arg, _) = verb { arg } else { Arg::NONE };
        for call in self.instances_for(call, &[path, method_arg]) {
            let mut routers = self.receivers(&call, framework);
            if routers.is_empty() {
                let (own, unit) =
                    (RouterId::MadeAt(call.point.at), self.program.source(call.callee.file).unit);
                self.routers.mount(own, Mount::on(RouterId::Global(framework.name, unit), "", call.point.at));
                routers.push(own);
            }
            let mut points = self.pick(&call, handlers);
            let (mut written, path_points) = (self.texts(&call, path), self.pick(&call, path));
            // After `.route("/x")`, what stands where a path may is the handler.
            if self.handlers(&path_points, framework).all().next().is_some() {
                written.clear();
                points.splice(
                    0..0,
                    path_points.into_iter().filter(|it| !points.contains(it)).collect::<Vec<_>>(),
                );
            }
            if written.iter().any(crate::flow::Spelling::is_unknown) {
                self.wiring.gaps.push((
                    call.outermost(),
                    format!("a {} route's path is not known until the program runs", framework.name),
                ));
                continue;
            }
            let last = points.pop().filter(|_| call.decorates(self.program).is_none());
            let children: Vec<_> = last.iter().flat_map(|it| self.routers_at(it, framework, false)).collect();
            let found = self.handlers(last.as_slice(), framework);
            let mut route =
                Route { methods: self.verbs(&call, verb), ..self.new_route(routers[0], framework, &call) };
            route.middleware = [
                self.middleware_at(&points, framework),
                self.middleware(&call, middleware, framework),
                found.wrappers,
            ]
            .concat();
            route.handlers = found.inner.into_iter().chain(call.decorates(self.program)).collect();
            let patterns: Vec<_> = written.into_iter().map(|it| it.text).collect();
            for (&router, pattern) in
                routers.iter().flat_map(|router| or_empty(&patterns).map(move |it| (router, it)))
            {
                let (method, pattern) = paths::split_method(pattern);
                let route = Route { router, path: shaped(pattern, framework), ..route.clone() };
                for &child in &children {
                    let (middleware, sees_whole_path) = (
                        [&route.middleware[..], &route.handlers].concat(),
                        framework.handlers_see_whole_path,
                    );
                    let middleware = if sees_whole_path { middleware } else { route.middleware.clone() };
                    self.routers.mount(
                        child,
                        Mount {
                            middleware,
                            sees_whole_path,
                            ..Mount::on(router, &route.path, call.point.at)
                        },
                    );
                }
                if children.is_empty() && (last.is_some() || !route.handlers.is_empty()) {
                    self.add_route(Route {
                        methods: method.map_or(route.methods.clone(), |it| vec![it.to_owned()]),
                        ..route
                    });
                }
            }
        }
    }

    /// Adds a route. One that a class handles becomes one for each method that the class names after a verb.
    pub(super) fn add_route(&mut self, route: Route) {
        let Some(&class) = route.handlers.iter().find(|&&def| self.program.def(def).kind.is_type()) else {
            return self.routers.routes.push(route);
        };
        let instance = Value::object(class, Vec::new());
        let names = ["get", "post", "put", "patch", "delete", "head", "options"];
        let methods: Vec<_> = VERBS
            .iter()
            .zip(names)
            .filter_map(|(verb, name)| Some((verb, self.own_member(&instance, name)?)))
            .collect();
        let hooks = self.with_hooks(class, &methods.iter().map(|it| it.1).collect::<Vec<_>>());
        if methods.is_empty() {
            return self.routers.routes.push(Route { handlers: hooks, ..route });
        }
        for (verb, method) in methods {
            let middleware = [&route.middleware[..], &hooks].concat();
            self.routers.routes.push(Route {
                methods: vec![(*verb).to_owned()],
                handlers: vec![method],
                middleware,
                ..route.clone()
            });
        }
    }

    pub(super) fn resource(&mut self, call: &Call, framework: &'static Framework, action: Action) {
        let Action::Resource { path, class, methods, complete_bases } = action else { return };
        let classes = self.pick(call, class);
        let Some(&class) = self.handlers(&classes, framework).inner.first() else { return };
        let lineage = self.tracer.evaluator.lineage(class);
        let is_complete = lineage.iter().any(|it| matches!(it, Value::Outside(base) if base.names.last().is_some_and(|it| complete_bases.contains(it))));
        let own: Vec<_> = methods
            .iter()
            .map(|[name, ..]| self.own_member(&Value::object(class, Vec::new()), name))
            .collect();
        let hooks = self.with_hooks(class, &own.iter().flatten().copied().collect::<Vec<_>>());
        let prefixes = self.patterns(call, path, framework);
        for (router, prefix) in self
            .receivers(call, framework)
            .into_iter()
            .flat_map(|it| prefixes.iter().map(move |prefix| (it, prefix)))
        {
            for ([_, verb, suffix], method) in
                methods.iter().zip(&own).filter(|(_, method)| method.is_some() || is_complete)
            {
                let (methods, path, handlers) = (
                    vec![(*verb).to_owned()],
                    paths::join(prefix, "") + suffix,
                    vec![method.unwrap_or(class)],
                );
                self.routers.routes.push(Route {
                    methods,
                    path,
                    handlers,
                    middleware: hooks.clone(),
                    ..self.new_route(router, framework, call)
                });
            }
        }
    }

    /// `.Methods("GET")` after a route limits it. Anywhere else it makes a router that limits its own.
    pub(super) fn limit_methods(&mut self, call: &Call, framework: &'static Framework, methods: Arg) {
        let program = self.program;
        let earlier = |call: &Call| Call::at(program, call.receiver(program)?);
        let chain: Vec<_> = std::iter::successors(earlier(call), earlier).map(|it| it.point.at).collect();
        let mut limited = false;
        for instance in self.instances_for(call, &[methods]) {
            let verbs = self.verbs(&instance, Verb::In(methods, ANY_METHOD));
            let place = (instance.outermost() != call.point.at)
                .then(|| self.new_route(RouterId::MadeAt(call.point.at), framework, &instance).place);
            for route in self
                .routers
                .routes
                .iter_mut()
                .rev()
                .filter(|it| chain.contains(&it.call) && place.is_none_or(|place| place == it.place))
            {
                route.methods.extend(verbs.iter().cloned());
                limited = true;
            }
        }
        if !limited {
            let (id, verbs) =
                (RouterId::MadeAt(call.point.at), self.verbs(call, Verb::In(methods, ANY_METHOD)));
            self.receivers(call, framework)
                .into_iter()
                .for_each(|parent| self.routers.mount(id, Mount::on(parent, "", call.point.at)));
            self.routers.all.entry(id).or_default().methods = verbs;
        }
    }

    pub(super) fn finish_routes(&mut self) {
        for route in std::mem::take(&mut self.routers.routes) {
            let (path, methods, middleware) =
                (route.path.clone(), route.methods.clone(), route.middleware.clone());
            let mut served = Vec::new();
            self.compose(
                route.router,
                Composed { path, methods, middleware, entered: route.call, is_whole: false },
                &mut Vec::new(),
                &mut served,
            );
            let source = self.program.source(route.place.0);
            let unit_prefix = self
                .routers
                .unit_prefixes
                .get(&source.unit)
                .filter(|_| matches!(route.router, RouterId::Annotated(_)))
                .cloned();
            for mut one in served {
                let path = paths::join(unit_prefix.as_deref().unwrap_or_default(), &one.path);
                for (framework, folder, prefix, defs) in &self.routers.folder_middleware {
                    let is_inside = blastline_model::paths::inside(folder, source.path).is_some();
                    one.middleware.extend(
                        defs.iter()
                            .filter(|_| *framework == route.framework && is_inside && covers(prefix, &path)),
                    );
                }
                for method in or_empty(&one.methods).map(|it| if it.is_empty() { ANY_METHOD } else { it }) {
                    let key = Key::Http { method: method.to_owned(), path: path.clone() };
                    self.promote(route.handlers.iter().copied(), &key.to_string());
                    self.wiring.endpoints.push(Endpoint {
                        kind: NodeKind::Route,
                        key,
                        file: route.place.0,
                        at: route.place.1,
                        holds_line: route.holds_line,
                        is_test: source.code.is_test || self.is_test(route.call),
                        handlers: route.handlers.iter().map(|&def| def.into()).collect(),
                        middleware: one.middleware.clone(),
                    });
                }
            }
        }
    }

    /// Carries a route out through `id` and each router that it is mounted on.
    fn compose(
        &self,
        id: RouterId,
        mut route: Composed,
        through: &mut Vec<RouterId>,
        served: &mut Vec<Composed>,
    ) {
        let Some(router) = self.routers.all.get(&id) else { return served.push(route) };
        for middleware in &router.middleware {
            let is_later = |at: At| {
                at.file == route.entered.file
                    && self.program.expression(at).within == self.program.expression(route.entered).within
                    && at > route.entered
            };
            if covers(&middleware.prefix, &route.path) && !middleware.after.is_some_and(is_later) {
                route.middleware.extend(&middleware.defs);
            }
        }
        if route.methods.is_empty() {
            route.methods.clone_from(&router.methods);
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
        for own in or_empty(&router.prefixes) {
            let under = |prefix: &str, path: &str| {
                if route.is_whole || prefix.is_empty() { path.to_owned() } else { paths::join(prefix, path) }
            };
            if mounts.is_empty() {
                served.push(Composed { path: under(own, &route.path), ..route.clone() });
            }
            for mount in mounts.iter().take(MAX_PATHS_PER_ROUTE.saturating_sub(served.len())) {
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
                    },
                    through,
                    served,
                );
            }
        }
        through.pop();
    }
}

pub(super) fn shaped(pattern: &str, framework: &Framework) -> String {
    paths::template(&framework.rewrite_path.map_or_else(|| pattern.to_owned(), |rewrite| rewrite(pattern)))
}

/// Whether middleware under `prefix` runs for `path`.
fn covers(prefix: &str, path: &str) -> bool {
    let mut segments = path.split('/').filter(|it| !it.is_empty());
    let wanted = prefix.split('/').filter(|it| !it.is_empty() && !it.ends_with("...}"));
    wanted.into_iter().all(|wanted| segments.next().is_some_and(|it| it == wanted || wanted.starts_with('{')))
}
