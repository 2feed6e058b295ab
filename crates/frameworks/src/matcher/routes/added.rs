//! Routes that a call adds to a router, as `app.get("/cart", show)` does.

use blastline_model::code::{Expr, Role};
use blastline_model::graph::GapCause;
use blastline_resolve::value::Value;

use super::Route;
use super::unknown::Part;
use crate::flow::{HOLE, Open, Point, Spelling};
use crate::format::actions::routes::NewRoute;
use crate::format::{Arg, Model};
use crate::matcher::calls::Call;
use crate::matcher::routers::{Middleware, Mount, RouterId, or_empty};
use crate::matcher::{Matcher, paths};

impl<'a> Matcher<'_, 'a> {
    /// The calls that follow a route in its chain and still speak of it.
    fn modifiers(&mut self, route: &Call) -> Vec<Call> {
        route.later(self.program).take_while(|link| !self.is_route(link)).collect()
    }

    pub(super) fn route(&mut self, call: &Call, model: &'a Model, new: &'a NewRoute) {
        if call.decorates(self.program).is_none()
            && !model.routing.classes_are_routers
            && self.handler_arguments(call, new).is_empty()
            && !self
                .pick(call, new.path.as_ref().filter(|it| it.place.is_some()))
                .iter()
                .any(|it| self.runs(it, model))
        {
            return;
        }
        let undecided = |this: &mut Self, call: &Call| -> Option<Open> {
            let limited = |this: &mut Self| {
                this.modifiers(call)
                    .iter()
                    .find_map(|link| this.limit(link).and_then(|verb| this.first_open(link, &[verb.arg()])))
            };
            this.first_open(call, &[new.path.as_ref(), new.method.arg()])
                .or_else(|| limited(this))
                .or_else(|| this.open_receiver(call, new.parent.as_ref(), model))
        };
        self.instances(call, &undecided).iter().for_each(|call| self.one_route(call, call, model, new));
    }

    /// A route's handlers may also follow it, as in `get("/a").handler(f).handler(g)` and `get("/a")(f)`.
    fn handler_arguments(&mut self, call: &Call, new: &NewRoute) -> Vec<Point> {
        let (program, at) = (self.program, call.point.at);
        let names = new.handler.iter().filter(|it| it.place.is_none()).flat_map(|it| &it.keys);
        let is_named =
            |link: &Call| names.clone().any(|it| program.name_of(link.callee) == Some(it.as_str()));
        let links: Vec<_> = call.later(program).filter(is_named).collect();
        let mut found: Vec<_> = links.iter().filter_map(|link| link.arguments(program).next()).collect();
        if found.is_empty() {
            found = self.pick(call, &new.handler);
        }
        if found.is_empty()
            && call.decorates(program).is_none()
            && let Role::Callee(outer) = program.expression(at).role
            && let Some(outer) = Call::at(program, call.point.to(at.to(outer)))
        {
            found.extend(outer.arguments(program));
        }
        found
    }

    /// The arguments that are a route's path, and its handlers. One whose first argument is a handler has the
    /// path before it in its chain.
    fn path_and_handlers(
        &mut self,
        call: &Call,
        model: &'a Model,
        new: &NewRoute,
    ) -> (Vec<Point>, Vec<Point>) {
        let (mut first, mut rest) = (self.pick(call, &new.path), self.handler_arguments(call, new));
        if !first.iter().any(|it| self.runs(it, model)) {
            // A route's name may come before its path.
            let is_path = |this: &mut Self, it: &[Point]| {
                this.texts_at(it, None).iter().any(|it| it.text.starts_with('/'))
            };
            if rest.len() > 1
                && !is_path(self, &first)
                && self.is_literal(&rest[0])
                && is_path(self, &rest[..1])
            {
                first = vec![rest.remove(0)];
            }
            return (first, rest);
        }
        first.retain(|it| !rest.contains(it));
        let previous = call
            .earlier(self.program)
            .next()
            .filter(|link| model.routing.chains_keep_path && self.is_route(link));
        let inherited = previous.map(|link| self.path_and_handlers(&link, model, new).0);
        (inherited.unwrap_or_default(), [first, rest].concat())
    }

    fn is_literal(&self, point: &Point) -> bool {
        matches!(self.program.form(point.at), Expr::Text(_))
    }

    /// The routers that a call adds routes to. With none in sight it makes its own, which may be mounted later.
    pub(super) fn routers_for(
        &mut self,
        call: &Call,
        parent: Option<&Arg>,
        model: &'a Model,
    ) -> Vec<RouterId> {
        let (at, mut routers) = (call.point.at, self.parents(call, parent, model));
        if routers.is_empty() {
            routers.push(RouterId::MadeAt(at, None));
            // A router's own method is taken to make routes for that router.
            let class = self.program.around(at).find_map(|it| self.program.owner(it));
            let own = class.filter(|&it| self.router_rule_of(it).is_some()).map(|it| RouterId::Given(it, 0));
            self.routers.mount(routers[0], Mount::on(own.unwrap_or(self.global_router(model, at)), "", at));
        }
        routers
    }

    /// Adds the route that `row` describes. That is `call` itself, unless the call takes a table.
    pub(super) fn one_route(&mut self, call: &Call, row: &Call, model: &'a Model, new: &'a NewRoute) {
        let (program, at, decorated) = (self.program, call.point.at, row.decorates(self.program));
        let (path, mut points) = self.path_and_handlers(row, model, new);
        let mut written = self.texts_at(&path, Some(row.users()));
        let last = points.pop().filter(|_| decorated.is_none());
        let children: Vec<_> = last.iter().flat_map(|it| self.routers_at(it, model, false)).collect();
        let mut found = self.handlers(last.as_slice(), model);
        let suffix = self.texts(row, &new.member_suffix).pop().map(|it| it.text).unwrap_or_default();
        let by_verb = last.as_ref().map(|it| self.handlers_by_verb(it, &suffix, model)).unwrap_or_default();
        if let Some(class) = last
            .as_ref()
            .filter(|_| children.is_empty())
            .and_then(|it| self.handling_class(it, &found.inner, model))
        {
            found.inner = vec![class];
        }
        found.inner.extend(decorated.or_else(|| self.class_around(call, model).filter(|_| last.is_none())));
        // A lookup by key may be spelled like a route; a library's handler is known only by its path.
        let is_served_outside = last.as_ref().is_some_and(|it| {
            matches!(self.tracer.evaluator.value(it.at), Value::Outside(_) | Value::Unknown)
        }) && (new.wildcard_wraps
            || new.path.is_some() && call.receiver(program).is_none() && !written.is_empty()
            || written.iter().any(|it| it.text.contains('/')));
        if found.inner.is_empty() && children.is_empty() && by_verb.is_empty() && !is_served_outside {
            return;
        }
        if children.is_empty() && written.iter().any(Spelling::is_unknown) {
            return self.gap(row.outermost(), GapCause::Route, &format!("a route's path ({})", model.name));
        }
        written
            .extend(self.paths_of_type(row, new.path_of.as_ref(), model).iter().map(|it| Spelling::of(it)));
        let routers = match &new.router_name {
            Some(name) => self.routers_named(row, name),
            None => self.routers_for(call, new.parent.as_ref(), model),
        };
        let Some(&router) = routers.first() else { return };
        let mut route = Route { call: at, ..self.new_route(router, model, row) };
        let modifiers = self.modifiers(row);
        let guards: Vec<_> = modifiers.iter().filter_map(|link| self.guards(link, model)).flatten().collect();
        route.middleware = [
            self.middleware_at(&points, model),
            self.middleware(call, new.middleware.as_ref(), model),
            self.middleware(row, new.middleware.as_ref().filter(|_| row.point != call.point), model),
            guards,
            found.wrappers,
            self.router_code(call),
        ]
        .concat();
        route.handlers = found.inner;
        route.outermost = self.version_segment(row, new.version.as_ref(), model);
        route.needs_path = new.path.is_none();
        route.holds_line =
            decorated.is_none_or(|def| program.def(def).extent.name.line != route.place.1.line);
        route.methods = self.methods_of(row, new, model, &route.handlers, modifiers);
        if let (Some(last), false) = (&last, children.is_empty()) {
            // The function that builds a router is not run by it, but those that wrap it are.
            let around =
                if model.routing.handlers_see_whole_path { route.handlers.clone() } else { Vec::new() };
            self.promote(around.iter().copied(), "middleware");
            route.middleware.extend(around.into_iter().chain(self.wrappers_of(last, model)));
        }
        let mut prefixes = self.route_patterns(row, &new.prefix, model, Part::Prefix);
        if prefixes.is_empty() {
            prefixes = self.route_patterns(call, &new.prefix, model, Part::Prefix);
        }
        written.extend(written.is_empty().then(Spelling::default));
        for text in written {
            let pattern = with_method(&text);
            let (method, pattern) = paths::split_method(&pattern);
            let part = if children.is_empty() { Part::Path } else { Part::Prefix };
            let own = self.marked(&Spelling { text: pattern.to_owned(), ..text }, row, &path, model, part);
            let methods = method.map_or(route.methods.clone(), |it| vec![it.to_owned()]);
            for (&router, prefix) in routers.iter().flat_map(|it| or_empty(&prefixes).map(move |p| (it, p))) {
                let path = if prefix.is_empty() { own.clone() } else { paths::join(prefix, &own) };
                let (methods, written) = (methods.clone(), pattern.to_owned());
                let route = Route { router, path, written, methods, ..route.clone() };
                if !children.is_empty() {
                    self.mount_at_route(&route, &children, model);
                } else if new.wildcard_wraps && (route.path.is_empty() || route.path.ends_with("...}")) {
                    self.wrap_at_route(route, model);
                } else if by_verb.is_empty() {
                    self.add_route(route, row, &suffix, model, new);
                } else {
                    self.routers.routes.extend(by_verb.iter().map(|(method, handlers)| Route {
                        methods: vec![(*method).to_owned()],
                        handlers: handlers.clone(),
                        ..route.clone()
                    }));
                }
            }
        }
    }

    fn mount_at_route(&mut self, route: &Route, children: &[RouterId], model: &Model) {
        let sees_whole_path = model.routing.handlers_see_whole_path;
        for &child in children {
            let (middleware, mount) =
                (route.middleware.clone(), Mount::on(route.router, &route.path, route.call));
            self.routers.mount(child, Mount { middleware, sees_whole_path, ..mount });
        }
    }

    /// Makes middleware of a route's handlers. They stay a route too if they serve one method.
    fn wrap_at_route(&mut self, route: Route, model: &Model) {
        let defs = [&route.middleware[..], &route.handlers].concat();
        if !route.methods.is_empty() && !route.path.is_empty() {
            return self.routers.routes.push(route);
        }
        self.promote(defs.iter().copied(), "middleware");
        self.routers.add_middleware(route.router, Middleware::at_path(defs, &route.path, model, route.call));
    }
}

/// A pattern's text, where a library's constant may give the method before its path.
fn with_method(pattern: &Spelling<'_>) -> String {
    let method = pattern.hints.first().and_then(|hint| paths::verb_in(hint));
    let path = pattern.text.strip_prefix(HOLE).filter(|rest| rest.starts_with(' '));
    method.zip(path).map_or(pattern.text.clone(), |(method, path)| format!("{method}{path}"))
}
