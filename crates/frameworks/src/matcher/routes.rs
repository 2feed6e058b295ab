//! Routes: reading them from calls and classes.

use blastline_model::ANY_METHOD;
use blastline_model::graph::{GapCause, Position};
use blastline_resolve::program::{At, Def};
use blastline_resolve::value::Value;

use super::Matcher;
use super::calls::Call;
use super::paths::{self, VERBS};
use super::routers::{Mount, RouterId, or_empty};
use crate::flow::{HOLE, Open, Origin, Point, Spelling};
use crate::format::actions::routes::{ResourceMethod, RouteAction};
use crate::format::{Action, Arg, HttpMethod, Model, ModelId, Place, Rule, Verb, rewritten};

/// A route as its own router knows it.
#[derive(Clone)]
pub(super) struct Route {
    pub router: RouterId,
    pub model: ModelId,
    /// Empty when the route leaves it to its routers.
    pub methods: Vec<String>,
    pub path: String,
    /// Whether it is a route only where a router gives it a path.
    pub needs_path: bool,
    /// The call that adds it, and where that is shown.
    pub call: At,
    pub place: (u32, Position),
    pub holds_line: bool,
    pub handlers: Vec<Def>,
    pub middleware: Vec<Def>,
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
            RouteAction::Router { .. } | RouteAction::Group { .. } | RouteAction::PrefixedRouter { .. } => {
                _ = self.routers_made_by(call, model, action)
            }
            RouteAction::Include { prefix, .. } => self.include(call, model, action, prefix.as_ref()),
            RouteAction::Route { .. } if self.is_mapping(call, model, rule) => {}
            RouteAction::Route { .. } => self.route(call, model, action),
            RouteAction::AllowMethods { method } => self.limit_held(call, method),
            RouteAction::Use { .. } => self.mount(call, model, action),
            RouteAction::GlobalMiddleware { middleware, routes } => {
                self.cover(call, model, middleware, routes.as_ref())
            }
            RouteAction::Server { handler } => self.listen(call, model, handler),
            RouteAction::Resource { .. } => self.resource(call, model, action),
            RouteAction::GlobalPrefix { prefix } => self.unit_prefix(call, prefix),
            // These are read from the definitions that they stand on.
            RouteAction::RoutePath { .. }
            | RouteAction::Guard { .. }
            | RouteAction::ResourceMethod { .. } => {}
        }
    }

    /// The route patterns that `arg` may be, in the shared shape.
    pub(super) fn patterns<'r>(
        &mut self,
        call: &Call,
        arg: impl Into<Option<&'r Arg>>,
        model: &Model,
    ) -> Vec<String> {
        self.texts(call, arg).iter().map(|text| shaped(&text.text, model)).collect()
    }

    /// The HTTP methods that a call names; none when it leaves them open.
    pub(super) fn verbs(&mut self, call: &Call, verb: &Verb) -> Vec<String> {
        let named: Vec<&str> = match verb {
            Verb::Is(method) => vec![method.name],
            Verb::InName => Vec::from_iter(
                self.callees(call).first().and_then(|it| paths::verb_in(it.name(self.program))),
            ),
            Verb::InChain => {
                for link in call.earlier(self.program).chain(call.later(self.program)) {
                    match self.program.name_of(link.callee).unwrap_or_default().to_ascii_uppercase() {
                        name if VERBS.contains(&name.as_str()) => return vec![name],
                        name if name == "METHOD" => {
                            let first = Arg { place: Some(Place::At(0)), keys: Vec::new() };
                            return self.verbs(&link, &Verb::In(first, HttpMethod { name: ANY_METHOD }));
                        }
                        _ => {}
                    }
                }
                vec!["GET"]
            }
            Verb::In(arg, default) => {
                let texts = self.texts(call, arg);
                let given = texts.iter().filter_map(|it| {
                    paths::verb_in(&it.text).or(it.hints.first().and_then(|hint| paths::verb_in(hint)))
                });
                given.chain(texts.is_empty().then_some(default.name)).collect()
            }
        };
        named.into_iter().filter(|&method| method != ANY_METHOD).map(str::to_owned).collect()
    }

    pub(super) fn new_route(&self, router: RouterId, model: &Model, call: &Call) -> Route {
        // A table's row, or a helper's call, is what declares the route.
        let shown = call.point.context.assumptions().last().map_or(call.point.at, |(_, given)| given.at);
        let name = self.program.invocation(shown).map_or(shown, |(callee, _)| callee);
        Route {
            router,
            model: model.id,
            methods: Vec::new(),
            path: String::new(),
            needs_path: false,
            call: call.point.at,
            place: (shown.file, self.program.expression(name).at),
            holds_line: true,
            handlers: Vec::new(),
            middleware: Vec::new(),
        }
    }

    pub(super) fn is_route(&mut self, call: &Call) -> bool {
        self.matches(call)
            .iter()
            .any(|(_, rule)| matches!(rule.action, Action::Routes(RouteAction::Route { .. })))
    }

    /// The calls that follow a route in its chain and still speak of it.
    fn modifiers(&mut self, route: &Call) -> Vec<Call> {
        route.later(self.program).take_while(|link| !self.is_route(link)).collect()
    }

    pub(super) fn route(&mut self, call: &Call, model: &'a Model, action: &'a RouteAction) {
        let RouteAction::Route { method: verb, path, handler: handlers, .. } = action else { return };
        if call.decorates(self.program).is_none()
            && self.pick(call, handlers).is_empty()
            && !self.pick(call, path).iter().any(|it| self.runs(it, model))
        {
            return;
        }
        let undecided = |this: &mut Self, call: &Call| -> Option<Open> {
            let limited = |this: &mut Self| {
                this.modifiers(call)
                    .iter()
                    .find_map(|link| this.limit(link).and_then(|verb| this.first_open(link, &[verb.arg()])))
            };
            this.first_open(call, &[path.as_ref(), verb.arg()])
                .or_else(|| limited(this))
                .or_else(|| this.open_receiver(call, model))
        };
        self.instances(call, &undecided).iter().for_each(|call| self.one_route(call, model, action));
    }

    /// A route's patterns and handlers. One whose first argument is a handler has the path before it in its chain.
    fn path_and_handlers(
        &mut self,
        call: &Call,
        model: &'a Model,
        path: Option<&Arg>,
        handlers: Option<&Arg>,
    ) -> (Vec<Spelling<'a>>, Vec<Point>) {
        let (mut first, rest) = (self.pick(call, path), self.pick(call, handlers));
        if !first.iter().any(|it| self.runs(it, model)) {
            return (self.texts(call, path), rest);
        }
        first.retain(|it| !rest.contains(it));
        let previous = call.earlier(self.program).next().filter(|link| self.is_route(link));
        let inherited = previous.map(|link| self.path_and_handlers(&link, model, path, handlers).0);
        (inherited.unwrap_or_default(), [first, rest].concat())
    }

    fn one_route(&mut self, call: &Call, model: &'a Model, action: &'a RouteAction) {
        let RouteAction::Route { method: verb, path, handler, middleware } = action else { return };
        let (at, decorated) = (call.point.at, call.decorates(self.program));
        let (written, mut points) = self.path_and_handlers(call, model, path.as_ref(), handler.as_ref());
        let last = points.pop().filter(|_| decorated.is_none());
        let children: Vec<_> = last.iter().flat_map(|it| self.routers_at(it, model, false)).collect();
        let found = self.handlers(last.as_slice(), model);
        // A lookup by key may be spelled like a route; a library's handler is known only by its path.
        let is_served_outside = last.as_ref().is_some_and(|it| {
            matches!(self.tracer.evaluator.value(it.at), Value::Outside(_) | Value::Unknown)
        }) && written.iter().any(|it| it.text.contains('/'));
        if found.inner.is_empty() && children.is_empty() && decorated.is_none() && !is_served_outside {
            return;
        }
        if written.iter().any(Spelling::is_unknown) {
            return self.gap(call.outermost(), GapCause::Route, &format!("a route's path ({})", model.name));
        }
        let mut routers = self.receivers(call, model);
        if routers.is_empty() {
            let global = RouterId::Global(model.id, self.program.source(at.file).unit);
            routers.push(RouterId::MadeAt(at, None));
            self.routers.mount(routers[0], Mount::on(global, "", at));
        }
        let mut route = self.new_route(routers[0], model, call);
        let modifiers = self.modifiers(call);
        let guards: Vec<_> = modifiers.iter().filter_map(|link| self.guards(link, model)).flatten().collect();
        route.middleware = [
            self.middleware_at(&points, model),
            self.middleware(call, middleware.as_ref(), model),
            guards,
            found.wrappers,
            self.router_code(call),
        ]
        .concat();
        route.handlers = found.inner.into_iter().chain(decorated).collect();
        route.needs_path = path.is_none();
        route.methods = self.verbs(call, verb);
        if route.methods.is_empty() {
            let decorators = route.handlers.iter().flat_map(|&def| self.decorators(def));
            route.methods = self.limits(&decorators.chain(modifiers).collect::<Vec<_>>());
        }
        let patterns: Vec<_> = written.into_iter().map(with_method).collect();
        for (&router, pattern) in
            routers.iter().flat_map(|router| or_empty(&patterns).map(move |it| (router, it)))
        {
            let (method, pattern) = paths::split_method(pattern);
            let methods = method.map_or(route.methods.clone(), |it| vec![it.to_owned()]);
            let route = Route { router, path: shaped(pattern, model), methods, ..route.clone() };
            let sees_whole_path = model.routing.handlers_see_whole_path;
            for &child in &children {
                let around = route.handlers.iter().filter(|_| sees_whole_path);
                let middleware = route.middleware.iter().chain(around).copied().collect();
                self.routers.mount(
                    child,
                    Mount { middleware, sees_whole_path, ..Mount::on(router, &route.path, at) },
                );
            }
            if children.is_empty() {
                self.add_route(route);
            }
        }
    }

    pub(super) fn decorators(&self, def: Def) -> Vec<Call> {
        self.program
            .def(def)
            .decorators
            .iter()
            .filter_map(|&it| Call::at(self.program, def.at(it).into()))
            .collect()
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

    pub(super) fn resource(&mut self, call: &Call, model: &'a Model, action: &'a RouteAction) {
        let RouteAction::Resource { path, class, methods } = action else { return };
        let classes = self.pick(call, class);
        let Some(&class) = self.handlers(&classes, model).inner.first() else { return };
        let lineage = self.tracer.evaluator.lineage(class);
        let bases: Vec<_> = lineage
            .iter()
            .filter_map(|it| if let Value::Outside(base) = it { base.names.last() } else { None })
            .collect();
        let mut served = self.resource_methods(class, methods);
        for ResourceMethod { name, method, suffix, inherited_from } in methods {
            let inherited = inherited_from.iter().any(|it| bases.contains(&&it.as_str())).then_some(class);
            let handler = self.own_member(&Value::object(class, Vec::new()), name).or(inherited);
            served.extend(handler.map(|handler| (vec![method.name.to_owned()], suffix.clone(), handler)));
        }
        let hooks = self.with_hooks(class, &served.iter().map(|it| it.2).collect::<Vec<_>>());
        let prefixes = self.patterns(call, path, model);
        for (router, prefix) in self
            .receivers(call, model)
            .into_iter()
            .flat_map(|it| prefixes.iter().map(move |prefix| (it, prefix)))
        {
            for (methods, suffix, handler) in served.iter().cloned() {
                let (path, middleware) = (paths::join(prefix, "") + &suffix, hooks.clone());
                self.routers.routes.push(Route {
                    methods,
                    path,
                    handlers: vec![handler],
                    middleware,
                    ..self.new_route(router, model, call)
                });
            }
        }
    }

    /// The methods that decorators add to a resource, each with its HTTP methods and its path's suffix.
    fn resource_methods(&mut self, class: Def, usual: &[ResourceMethod]) -> Vec<(Vec<String>, String, Def)> {
        let (program, mut found) = (self.program, Vec::new());
        for def in program.hierarchy.own_members(class) {
            for call in self.decorators(def) {
                let Some((verb, path)) = self.action(&call, |it| {
                    if let Action::Routes(RouteAction::ResourceMethod { method, path }) = it {
                        Some((method, path))
                    } else {
                        None
                    }
                }) else {
                    continue;
                };
                let code = program.code(def.file);
                let parameters = program
                    .def(def)
                    .parameters
                    .iter()
                    .map(|&it| format!("{{{}}}", code.text(code.binding(it).name)));
                let under = parameters
                    .filter_map(|name| {
                        usual.iter().map(|it| it.suffix.as_str()).find(|suffix| suffix.contains(&name))
                    })
                    .next();
                let name =
                    self.texts(&call, path).pop().map_or(program.def(def).name.to_string(), |it| it.text);
                found.push((self.verbs(&call, verb), format!("{}{name}/", under.unwrap_or("/")), def));
            }
        }
        found
    }

    /// Limits the routes that a variable holds. In a route's own chain, the route reads the limit itself.
    pub(super) fn limit_held(&mut self, call: &Call, verb: &Verb) {
        let Some(receiver) =
            call.receiver(self.program).filter(|it| self.program.invocation(it.at).is_none())
        else {
            return;
        };
        let (origins, verbs) = (self.tracer.trace(&receiver, true), self.verbs(call, verb));
        let is_held = |route: &&mut Route| {
            origins.iter().any(|it| matches!(it, Origin::Expr(made) if made.at == route.call))
        };
        self.routers
            .routes
            .iter_mut()
            .filter(is_held)
            .for_each(|route| route.methods.extend(verbs.iter().cloned()));
    }
}

/// A pattern's text, where a library's constant may give the method before its path.
fn with_method(pattern: Spelling<'_>) -> String {
    let method = pattern.hints.first().and_then(|hint| paths::verb_in(hint));
    let path = pattern.text.strip_prefix(HOLE).filter(|rest| rest.starts_with(' '));
    method.zip(path).map_or(pattern.text.clone(), |(method, path)| format!("{method}{path}"))
}

pub(super) fn shaped(pattern: &str, model: &Model) -> String {
    paths::template(&rewritten(pattern, &model.routing.rewrite))
}
