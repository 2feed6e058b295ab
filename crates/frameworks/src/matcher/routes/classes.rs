//! Routes that a class, an object or a record handles, with one member for each HTTP method.

use blastline_model::code::{DEFAULT_EXPORT, Expr, Traits};
use blastline_model::paths::inside;
use blastline_resolve::program::Def;
use blastline_resolve::value::Value;

use super::Route;
use super::unknown::Part;
use crate::flow::{Origin, Point};
use crate::format::actions::routes::{NewRoute, RouteAction};
use crate::format::{Model, rewritten};
use crate::matcher::Matcher;
use crate::matcher::calls::Call;
use crate::matcher::paths::{self, VERBS, verb_in};
use crate::matcher::routers::{Mount, RouterId};

/// The method that a member serves, if its name says that it serves one.
fn verb_of(name: &str, suffix: &str, model: &Model) -> Option<&'static str> {
    let Some(pattern) = &model.routing.verb_members else {
        return VERBS.iter().copied().find(|it| it.to_ascii_lowercase() == name);
    };
    let groups = pattern.0.captures(name)?;
    let group = |name| groups.name(name).map(|it| it.as_str());
    group("method").map_or(Some("GET"), verb_in).filter(|_| group("suffix").unwrap_or_default() == suffix)
}

impl<'a> Matcher<'_, 'a> {
    /// Whether one of a class's bases outside the repository has one of these names.
    pub(super) fn has_outside_base(&mut self, class: Def, names: &[String]) -> bool {
        let is_named = |name: &&str| names.iter().any(|it| it == name);
        let lineage = self.tracer.evaluator.lineage(class);
        lineage.iter().any(|it| matches!(it, Value::Outside(base) if base.names.last().is_some_and(is_named)))
    }

    /// A class, with the members that only its framework can be calling.
    pub(in crate::matcher) fn with_hooks(&mut self, class: Def, besides: &[Def]) -> Vec<Def> {
        let (program, mut members) = (self.program, self.members_had(class));
        members.retain(|&def| {
            let definition = program.def(def);
            // An override that calls its base, and a test, leave the framework as the one that starts it.
            let is_own_call = |&call: &blastline_resolve::program::At| {
                !self.is_test(call) && program.around(call).all(|it| program.def(it).name != definition.name)
            };
            !besides.contains(&def)
                && definition.extent.holds(definition.extent.first_line)
                && !(definition.kind.is_callable() && self.tracer.usage.callers(def).iter().any(is_own_call))
        });
        std::iter::once(class).chain(members).collect()
    }

    /// The class that a value is, is an instance of, names in a string, or loads when it is called.
    pub(in crate::matcher) fn class_at(&mut self, point: &Point, model: &Model) -> Option<Def> {
        let (program, mut origins) = (self.program, self.tracer.origins(point));
        if let [Origin::Def(loader)] = origins[..]
            && program.def(loader).kind.is_callable()
        {
            origins = program.values(loader).flat_map(|it| self.tracer.origins(&it.into())).collect();
        }
        let is_own = |it: &Def| program.def(*it).kind.is_type() && !program.source(it.file).is_prelude;
        origins.into_iter().chain([Origin::Expr(point.clone())]).find_map(|origin| {
            let class = match origin {
                Origin::Def(def) => Some(def),
                Origin::Module(module) => self.own_member(&Value::Module(module), DEFAULT_EXPORT),
                Origin::Expr(source) => match self.tracer.evaluator.value(source.at) {
                    _ if matches!(program.form(source.at), Expr::Text(_)) => {
                        self.named_handler(&source, model).map(|it| it.0)
                    }
                    Value::Object(object) => Some(object.class),
                    _ => None,
                },
            };
            class.filter(is_own)
        })
    }

    /// The class that handles a route as a whole, given the definitions `found` behind its handler: one
    /// whose members are named for methods, or one that its base in a library makes callable.
    pub(super) fn handling_class(&mut self, handler: &Point, found: &[Def], model: &Model) -> Option<Def> {
        let by_members = model.routing.verb_members.is_some();
        let is_entry = |&it: &Def| by_members && model.handler_methods.has(&self.program.def(it).name);
        if !found.iter().all(is_entry) {
            return None;
        }
        let class = self.class_at(handler, model)?;
        let has_outside_base =
            self.tracer.evaluator.lineage(class).iter().any(|it| matches!(it, Value::Outside(_)));
        let call = self.program.rules(class.file).builtins.call;
        let is_callable = !call.is_empty() && self.member_named(class, call).is_some();
        (by_members || has_outside_base || is_callable).then_some(class)
    }

    /// The class, and perhaps its member, that text such as `"Users.show"` names.
    pub(in crate::matcher) fn named_handler(
        &mut self,
        text: &Point,
        model: &Model,
    ) -> Option<(Def, Option<Def>)> {
        let (program, Expr::Text(id)) = (self.program, self.program.form(text.at)) else { return None };
        let groups = model.routing.handler_names.as_ref()?.0.captures(program.code(text.at.file).text(id))?;
        let (end, unit) = (format!("/{}", groups.name("file")?.as_str()), program.source(text.at.file).unit);
        let is_named = |path: &str| path.rsplit_once('.').is_some_and(|it| it.0.ends_with(&end));
        let files =
            program.files().filter(|(_, it)| it.unit == unit && !it.code.is_test && is_named(it.path));
        let (file, _) = files.min_by_key(|(_, it)| it.path.len())?;
        let class = self.own_member(&Value::Module(program.modules.of(file, None)?), DEFAULT_EXPORT)?;
        let member = groups.name("member").and_then(|it| self.member_named(class, it.as_str()));
        Some((class, member))
    }

    /// The functions in a module, in a record or in the records inside it, whose names say which method they serve.
    pub(super) fn handlers_by_verb(
        &mut self,
        record: &Point,
        suffix: &str,
        model: &'a Model,
    ) -> Vec<(&'static str, Vec<Def>)> {
        let (program, mut found) = (self.program, Vec::new());
        let mut records = Vec::from_iter(model.routing.verb_members.as_ref().map(|_| record.clone()));
        if let Value::Module(module) = self.tracer.evaluator.value(record.at) {
            let files = program.modules.get(module).parts.iter().filter(|_| !records.is_empty());
            for (def, it) in files.flat_map(|&(file, _)| program.source(file).definitions(file)) {
                let verb =
                    verb_of(&it.name, suffix, model).filter(|_| it.parent.is_none() && it.kind.is_callable());
                found.extend(verb.map(|verb| (verb, vec![def])));
            }
        }
        for _ in 0..16 {
            let Some(record) = records.pop() else { break };
            for entry in self.entries_at(&record) {
                let Some(verb) = program.name_of(entry.at).and_then(|name| verb_of(name, suffix, model))
                else {
                    records.extend(
                        matches!(self.tracer.evaluator.value(entry.at), Value::Record(_)).then_some(entry),
                    );
                    continue;
                };
                let mut points = self.entries_at(&entry);
                points.push(entry);
                let handlers: Vec<_> = self.handlers(&points, model).all().collect();
                found.extend((!handlers.is_empty()).then_some((verb, handlers)));
            }
        }
        found
    }

    /// The entries of the records that a value may be.
    pub(super) fn entries_at(&mut self, record: &Point) -> Vec<Point> {
        let (program, mut found) = (self.program, Vec::new());
        for source in self.tracer.sources(record) {
            if let Expr::Record(entries) = program.form(source.at) {
                found.extend(program.items(source.at.file, entries).map(|it| source.to(it)));
            }
        }
        found
    }

    /// Adds a route that `call` describes. One that a class handles becomes one for each of its methods.
    pub(super) fn add_route(
        &mut self,
        mut route: Route,
        call: &Call,
        suffix: &str,
        model: &'a Model,
        new: &NewRoute,
    ) {
        let Some(&class) = route.handlers.iter().find(|&&def| self.program.def(def).kind.is_type()) else {
            return self.routers.routes.push(route);
        };
        let mut served = self.members_named_by(call, class, new);
        if served.is_empty() {
            served = self.verb_members(class, suffix, model);
        }
        // A default is for functions.
        if !served.is_empty() && new.method.arg().is_some_and(|it| self.pick(call, it).is_empty()) {
            route.methods.clear();
        }
        self.serve_class(route, class, served, model);
    }

    fn verb_members(&mut self, class: Def, suffix: &str, model: &Model) -> Vec<(Option<&'static str>, Def)> {
        let (program, members) = (self.program, self.members_had(class));
        let own =
            members.iter().filter_map(|&it| Some((Some(verb_of(&program.def(it).name, suffix, model)?), it)));
        let mut served: Vec<_> = own.collect();
        for (verb, bases) in &model.routing.inherited_verbs {
            let verb = verb_in(verb);
            if !served.is_empty()
                && served.iter().all(|it| it.0 != verb)
                && self.has_outside_base(class, bases)
            {
                served.push((verb, class));
            }
        }
        served
    }

    /// The members that a route itself picks: in text, or in a record from methods to their names. One
    /// that only a library's base has is the class.
    fn members_named_by(
        &mut self,
        call: &Call,
        class: Def,
        new: &NewRoute,
    ) -> Vec<(Option<&'static str>, Def)> {
        let (program, mut named) = (self.program, Vec::new());
        if let Some(members) = &new.members {
            for text in self.texts(call, &members.from) {
                for groups in members.pattern.0.captures_iter(&text.text) {
                    let group = |name| groups.name(name).map_or("", |it| it.as_str());
                    named.extend(
                        group("methods").split(',').map(|it| (verb_in(it), group("member").to_owned())),
                    );
                }
            }
        }
        let handlers = self.pick(call, &new.handler);
        let made: Vec<_> = handlers.iter().flat_map(|it| self.tracer.sources(it)).collect();
        for maker in made.into_iter().filter_map(|it| Call::at(program, it)) {
            for entry in maker.arguments(program).next().map(|it| self.entries_at(&it)).unwrap_or_default() {
                let is_key = |it: &&str| program.name_of(entry.at) == Some(&it.to_ascii_lowercase());
                let verb = VERBS.iter().copied().find(is_key);
                named.extend(verb.zip(self.texts_at(&[entry], None).pop()).map(|it| (Some(it.0), it.1.text)));
            }
        }
        named
            .into_iter()
            .map(|(verb, name)| (verb, self.member_named(class, &name).unwrap_or(class)))
            .collect()
    }

    fn serve_class(&mut self, route: Route, class: Def, served: Vec<(Option<&str>, Def)>, model: &'a Model) {
        let (program, route) = (self.program, Route { class: Some(class), ..route });
        let members = self.members_had(class);
        let name = |def: Def| program.def(def).name.as_str();
        let entries: Vec<_> =
            members.iter().copied().filter(|&it| model.handler_methods.has(name(it))).collect();
        let is_for_a_verb = |&def: &Def| match &model.routing.verb_members {
            Some(pattern) => pattern.0.is_match(name(def)),
            None => verb_of(name(def), "", model).is_some(),
        };
        let mut besides: Vec<_> = members.iter().copied().filter(is_for_a_verb).collect();
        besides.extend(served.iter().map(|it| it.1));
        if served.is_empty() && !entries.is_empty() {
            let middleware = [route.middleware.clone(), self.with_hooks(class, &entries)].concat();
            return self.routers.routes.push(Route { handlers: entries, middleware, ..route });
        }
        let mut hooks = self.with_hooks(class, &besides);
        if served.is_empty() {
            return self.routers.routes.push(Route { handlers: hooks, ..route });
        }
        // Other routes may pick the class's other methods by name.
        if served.iter().any(|it| it.1 != class && !is_for_a_verb(&it.1))
            && model.routing.verb_members.is_some()
        {
            hooks.retain(|&it| it == class || entries.contains(&it));
        }
        for (verb, member) in served {
            if verb.is_none_or(|verb| route.methods.is_empty() || route.methods.iter().any(|it| it == verb)) {
                self.routers.routes.push(Route {
                    methods: verb.map_or(route.methods.clone(), |it| vec![it.to_owned()]),
                    handlers: vec![member],
                    middleware: [&route.middleware[..], &hooks].concat(),
                    ..route.clone()
                });
            }
        }
    }

    /// Acts on a `route_class` rule.
    pub(in crate::matcher) fn route_class(&mut self, class: Def, model: &'a Model, action: &'a RouteAction) {
        let RouteAction::RouteClass(rule) = action else { return };
        let (program, source) = (self.program, self.program.source(class.file));
        let Some(at) = program.bases(class).next() else { return };
        if rule.conventional {
            self.routers.conventions.classes.push((class, model));
        }
        if let Some(body) = rule.body.as_deref().and_then(|it| self.member_named(class, it)) {
            let constructor =
                program.hierarchy.own_members(class).find(|&it| program.def(it).is(Traits::CONSTRUCTOR));
            let call =
                constructor.and_then(|it| self.base_call(it)).and_then(|it| Call::at(program, it.into()));
            let prefixes = call.map(|it| self.route_patterns(&it, &rule.prefix, model, Part::Prefix));
            for prefix in prefixes.unwrap_or_default() {
                self.routers
                    .mount(RouterId::Given(body, 0), Mount::on(RouterId::Annotated(class), &prefix, at));
            }
        }
        let path = inside(source.unit_folder, source.path).unwrap_or(source.path);
        if let Some(groups) = rule.file.as_ref().and_then(|it| it.0.captures(path)) {
            let written = groups.name("path").map_or("", |it| it.as_str());
            let place = program.place_of(class);
            let route = Route::at(self.global_router(model, at), model, at, place);
            let mut served = self.verb_members(class, "", model);
            served.extend(served.iter().all(|it| it.0 != Some("GET")).then_some((Some("GET"), class)));
            let path = paths::template(&rewritten(written, &model.routing.rewrite));
            self.serve_class(Route { path, holds_line: false, ..route }, class, served, model);
        }
    }
}
