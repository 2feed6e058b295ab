//! Routes that decorators declare on classes and their methods, and clients declared the same way.

use std::collections::BTreeMap;

use blastline_model::{EdgeKind, Key, Need};
use blastline_resolve::program::Def;
use blastline_resolve::value::Value;

use super::calls::Call;
use super::clients::service_named_by;
use super::routers::{Mount, RouterId, or_empty};
use super::routes::Route;
use super::routes::derived::Meant;
use super::routes::unknown::{Part, unmarked};
use super::{Matcher, Outbound, paths};
use crate::flow::HOLE;
use crate::format::actions::remote::RemoteAction;
use crate::format::actions::routes::RouteAction;
use crate::format::{Action, Arg, Model, NameOf, Rule};

/// The placeholder whose value a `versioning` rule uses.
const VERSION: &str = "[version]";

/// What each placeholder stands for.
pub(super) type Values = BTreeMap<String, Vec<String>>;

/// An annotation that makes a route.
pub(super) struct Mapping<'a> {
    call: Call,
    model: &'a Model,
    pub methods: Vec<String>,
    paths: Vec<String>,
}

/// What the decorators of one definition say.
#[derive(Default)]
pub(super) struct Annotations<'a> {
    pub mappings: Vec<Mapping<'a>>,
    paths: Vec<String>,
    /// The route that a path makes when no mapping stands beside it.
    bare: Option<Mapping<'a>>,
    /// The path under which a method then mounts its result.
    locator: Option<Mapping<'a>>,
    values: Values,
    pub guards: Vec<Def>,
    pub is_refused: bool,
    /// The service that its methods call, if it is a client, with hints of where that is.
    client: Option<(Option<String>, Vec<String>)>,
}

impl Annotations<'_> {
    pub fn prefixes(&self) -> Vec<String> {
        self.mappings.iter().flat_map(|it| &it.paths).chain(&self.paths).cloned().collect()
    }
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn annotated(&mut self, file: u32) {
        let program = self.program;
        for (def, _) in program
            .source(file)
            .definitions(file)
            .filter(|(_, it)| it.kind.is_callable() && !it.decorators.is_empty())
        {
            let mut own = self.annotations(def);
            if own.mappings.is_empty() {
                own.mappings.extend(own.bare.take());
            }
            let first = own.mappings.first().or(own.locator.as_ref());
            let Some(model) = first.map(|it| it.model).filter(|_| !own.is_refused) else { continue };
            for (class, outer) in self.controllers(def, model) {
                let router = RouterId::Annotated(class.unwrap_or(def));
                self.routers.all.entry(router).or_default();
                if own.mappings.is_empty() {
                    self.locate(def, router, &own, &outer);
                } else {
                    self.map(def, class, &own, &outer);
                }
            }
        }
    }

    /// Whether a `route` rule matched an annotation that belongs to no router, as `@Get("/cart")` does and
    /// `@router.get("/cart")` does not. Such a *mapping* takes its prefix from its class.
    pub(super) fn is_mapping(&mut self, call: &Call, model: &'a Model, rule: &Rule) -> bool {
        !rule.selector.annotation.is_empty() && self.receivers(call, model).is_empty()
    }

    /// The classes through which a method is served: its own, or those of its subtypes that have a prefix.
    fn controllers(&mut self, method: Def, model: &Model) -> Vec<(Option<Def>, Annotations<'a>)> {
        let program = self.program;
        let Some(class) = program.owner(method) else {
            return vec![(None, Annotations::default())];
        };
        let own = self.class_annotations(class, model);
        let subtypes = program.hierarchy.subtypes(class).iter().filter(|&&it| !program.is_test(it));
        let mut found: Vec<_> = subtypes.map(|&it| (Some(it), self.class_annotations(it, model))).collect();
        // A prefix that is the same for a subtype adds nothing, unless it holds the class's name.
        let mut class_names = model.routing.placeholders.iter().filter(|it| it.name_of == NameOf::Class);
        let is_named = class_names.any(|name| own.prefixes().iter().any(|it| it.contains(&name.text)));
        let is_same =
            |it: &Annotations<'_>| !is_named && it.prefixes() == own.prefixes() && it.values == own.values;
        let is_shared = found.iter().any(|it| is_same(&it.1)) && !own.prefixes().is_empty();
        found.retain(|(subtype, it)| {
            !it.prefixes().is_empty()
                && !is_same(it)
                && !subtype.is_some_and(|it| is_named && self.is_only_a_base(it))
        });
        if found.is_empty() || is_shared || !own.prefixes().is_empty() && !self.is_only_a_base(class) {
            found.push((Some(class), own));
        }
        found
    }

    /// Whether a class is there only to be derived from.
    pub(super) fn is_only_a_base(&self, class: Def) -> bool {
        self.program.hierarchy.subtypes(class).iter().any(|&it| !self.program.is_test(it))
    }

    /// Mounts the class that a method returns under the method's path. One with a path of its own is served there.
    fn locate(&mut self, def: Def, router: RouterId, own: &Annotations<'a>, outer: &Annotations<'a>) {
        let (Some(locator), None) = (&own.locator, &outer.client) else { return };
        let result = self.tracer.evaluator.result(def);
        let returned = self.program.values(def).filter_map(|it| self.class_at(&it.into(), locator.model));
        let mut classes: Vec<_> = returned.collect();
        if let Value::Object(declared) = result {
            classes.push(declared.class);
        }
        for class in classes {
            if !self.inherited_annotations(class).prefixes().is_empty() {
                continue;
            }
            for (prefix, path) in
                or_empty(&outer.prefixes()).flat_map(|it| own.paths.iter().map(move |path| (it, path)))
            {
                let mount = Mount::on(router, &paths::join(prefix, path), locator.call.point.at);
                self.routers.mount(RouterId::Annotated(class), Mount { middleware: vec![def], ..mount });
            }
        }
    }

    /// The method that `class` runs in place of one that it inherits. `None` if that says for itself how it is routed.
    fn served_by(&mut self, class: Def, method: Def) -> Option<Def> {
        let (program, overrides) = (self.program, self.tracer.usage.overrides(method));
        let nearer = self.own_classes(class).into_iter();
        let mut nearest = None;
        for replacement in
            nearer.filter_map(|class| overrides.iter().find(|&&it| program.owner(it) == Some(class)))
        {
            let own = self.annotations(*replacement);
            if own.is_refused || !own.mappings.is_empty() {
                return None;
            }
            nearest = nearest.or(Some(*replacement));
        }
        nearest.or(Some(method))
    }

    pub(super) fn placeholder_values(
        &self,
        model: &Model,
        class: Option<Def>,
        method: Def,
        own: &Annotations<'a>,
        outer: &Annotations<'a>,
    ) -> Values {
        let named = model.routing.placeholders.iter().map(|it| {
            let def = if it.name_of == NameOf::Class { class } else { Some(method) };
            let name = def.map_or("", |def| self.program.def(def).name.as_str());
            (it.text.clone(), vec![name.strip_suffix(&it.without_suffix).unwrap_or(name).to_lowercase()])
        });
        named.chain(outer.values.clone()).chain(own.values.clone()).collect()
    }

    fn map(&mut self, def: Def, class: Option<Def>, own: &Annotations<'a>, outer: &Annotations<'a>) {
        let (program, prefixes) = (self.program, outer.prefixes());
        let definition = program.def(def);
        let heir = class.filter(|&class| Some(class) != program.owner(def));
        let Some(handler) = heir.map_or(Some(def), |heir| self.served_by(heir, def)) else { return };
        for Mapping { call, model, methods, paths: written } in &own.mappings {
            let written = if written.is_empty() { &own.paths } else { written };
            if written.is_empty() && prefixes.is_empty() && class.is_some_and(|it| self.is_conventional(it)) {
                continue;
            }
            let values = self.placeholder_values(model, class, def, own, outer);
            let joined = or_empty(&prefixes).flat_map(|prefix| {
                let is_absolute = |path: &str| model.routing.absolute_method_paths && path.starts_with('/');
                or_empty(written)
                    .map(move |path| paths::join(if is_absolute(path) { "" } else { prefix }, path))
            });
            for path in joined.flat_map(|path| filled(path, &values, model)) {
                if let Some((host, hints)) = outer.client.clone() {
                    let method = methods.first().map_or("GET", String::as_str).to_owned();
                    let key = Key::Http { method, path: paths::join("", &unmarked(&path)) };
                    let need = Need { key, host, hints };
                    self.wiring.outbound.push(Outbound {
                        from: def.into(),
                        at: definition.extent.name,
                        kind: EdgeKind::Requests,
                        need,
                    });
                    continue;
                }
                let middleware = outer.guards.iter().chain(&own.guards).copied().chain(heir).collect();
                let route = self.new_route(RouterId::Annotated(class.unwrap_or(def)), model, call);
                let holds_line = route.place.1.line != definition.extent.name.line;
                let (methods, handlers) = (methods.clone(), vec![handler]);
                let mut route = Route { methods, path, handlers, middleware, holds_line, class, ..route };
                // A base in a library is served by the service that derives from it.
                if let Some(heir) =
                    heir.filter(|it| program.source(it.file).unit != program.source(def.file).unit)
                {
                    (route.place, route.holds_line) = ((heir.file, program.def(heir).extent.name), false);
                }
                match values.get(VERSION) {
                    Some(all) => self
                        .routers
                        .routes
                        .extend(all.iter().map(|it| Route { version: Some(it.clone()), ..route.clone() })),
                    None => self.routers.routes.push(route),
                }
            }
        }
    }

    fn is_conventional(&mut self, class: Def) -> bool {
        let is_it = |rule: &Rule| matches!(&rule.action, Action::Routes(RouteAction::RouteClass(it)) if it.conventional);
        self.matches_of_type(class).iter().any(|it| is_it(it.1))
    }

    fn class_annotations(&mut self, class: Def, model: &Model) -> Annotations<'a> {
        let mut found = self.inherited_annotations(class);
        let held = model.routing.prefix_member.as_ref().and_then(|it| self.text_of_member(class, it));
        found.paths.extend(held.map(|it| super::routes::shaped(&it, model)));
        found
    }

    /// A class's own annotations, with the prefix and the values of its nearest base if it has none.
    pub(super) fn inherited_annotations(&mut self, class: Def) -> Annotations<'a> {
        let mut found = self.annotations(class);
        for base in self.own_classes(class).into_iter().skip(1) {
            let inherited = self.annotations(base);
            if found.mappings.is_empty() && found.paths.is_empty() {
                (found.mappings, found.paths) = (inherited.mappings, inherited.paths);
            }
            found.values = inherited.values.into_iter().chain(found.values).collect();
            found.guards.extend(inherited.guards);
        }
        found
    }

    /// The paths of the types that a call names, each after those of the types around it.
    pub(super) fn paths_of_type(&mut self, call: &Call, arg: Option<&Arg>, model: &Model) -> Vec<String> {
        let (program, points) = (self.program, self.pick(call, arg));
        let Some(class) = points.first().and_then(|it| self.class_at(it, model)) else { return Vec::new() };
        let own = |def| self.annotations(def).paths.pop();
        let parts: Vec<_> = program.outward(Some(class)).filter_map(own).collect();
        Vec::from_iter(parts.into_iter().reduce(|inner, outer| paths::join(&outer, &inner)))
    }

    fn meant_paths(&mut self, meant: &Meant<'a>, call: &Call, arg: Option<&Arg>) -> Vec<String> {
        let points = self.meant_points(meant, arg);
        self.patterns_at(&points, call, meant.model, Part::Path)
    }

    pub(super) fn annotations(&mut self, def: Def) -> Annotations<'a> {
        let mut found = Annotations::default();
        let parts = self.program.hierarchy.blocks(def).iter().copied().chain([def]);
        for call in parts.flat_map(|it| self.decorators(it)).collect::<Vec<_>>() {
            for meant in self.meant_by(&call) {
                let (model, rule) = (meant.model, meant.rule);
                let mapping = |methods, paths| Mapping { call: call.clone(), model, methods, paths };
                match &rule.action {
                    Action::Routes(RouteAction::Route(new)) if self.is_mapping(&call, model, rule) => {
                        let methods = self.meant_verbs(&meant, &new.method);
                        found
                            .mappings
                            .push(mapping(methods, self.meant_paths(&meant, &call, new.path.as_ref())));
                        let guards = self.meant_points(&meant, new.middleware.as_ref());
                        found.guards.extend(self.middleware_at(&guards, model));
                    }
                    Action::Routes(RouteAction::RoutePath { path, routes_alone, mounts_result }) => {
                        found.paths.extend(self.meant_paths(&meant, &call, Some(path)));
                        found.bare = routes_alone.then(|| mapping(Vec::new(), Vec::new()));
                        found.locator = mounts_result.then(|| mapping(Vec::new(), Vec::new()));
                    }
                    Action::Routes(RouteAction::NoRoute {}) => found.is_refused = true,
                    Action::Routes(RouteAction::Placeholder { text, value, without_suffix }) => {
                        let points = self.meant_points(&meant, Some(value));
                        for value in self.texts_at(&points, None) {
                            let value = value.text.strip_suffix(without_suffix).unwrap_or(&value.text);
                            let value = value.replace(HOLE, "").to_lowercase();
                            found.values.entry(text.clone()).or_default().push(value);
                        }
                    }
                    Action::Routes(RouteAction::Guard { middleware }) => {
                        let guards = self.meant_points(&meant, Some(middleware));
                        found.guards.extend(self.middleware_at(&guards, model));
                    }
                    Action::Remote(RemoteAction::DeclaredClient { host, prefix }) => {
                        let names = self.texts(&call, host);
                        let address = names.iter().find_map(|it| {
                            paths::address(&format!("{}/", it.text)).filter(|it| it.host.is_some())
                        });
                        let known =
                            names.iter().map(|it| it.text.as_str()).filter(|it| !it.contains([HOLE, '/']));
                        let hints = known.chain(names.iter().flat_map(|it| it.hints.iter().copied()));
                        let hints = hints
                            .chain([service_named_by(&self.program.def(def).name)])
                            .map(str::to_owned)
                            .collect();
                        found.paths.extend(address.iter().map(|it| it.path.clone()).filter(|it| it != "/"));
                        found.client = Some((address.and_then(|it| it.host), hints));
                        found.paths.extend(self.patterns(&call, prefix, model));
                    }
                    _ => {}
                }
            }
        }
        found
    }
}

/// A path with each value of its placeholders. One that has none is a parameter.
fn filled(path: String, values: &Values, model: &Model) -> Vec<String> {
    let mut paths = vec![path];
    for (text, values) in values {
        if paths[0].contains(text) && values.iter().all(|it| !it.is_empty()) {
            paths =
                paths.iter().flat_map(|path| values.iter().map(move |it| path.replace(text, it))).collect();
        }
    }
    for rule in &model.rules {
        if let Action::Routes(RouteAction::Placeholder { text, .. }) = &rule.action {
            let parameter = format!("{{{}}}", text.trim_matches(['[', ']']));
            paths.iter_mut().for_each(|path| *path = path.replace(text, &parameter));
        }
    }
    paths
}
