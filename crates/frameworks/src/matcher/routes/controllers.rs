//! The routes of annotated methods, under each class that serves them.

use blastline_model::code::Traits;
use blastline_model::{EdgeKind, Key, Need, NodeKind};
use blastline_resolve::program::Def;
use blastline_resolve::value::Value;

use super::Route;
use super::unknown::unmarked;
use crate::format::actions::routes::RouteAction;
use crate::format::{Action, Model, NameOf, Rule};
use crate::matcher::annotations::{Annotations, Mapping, Values};
use crate::matcher::calls::Call;
use crate::matcher::routers::{Mount, RouterId, or_empty};
use crate::matcher::{Matcher, Outbound, paths};

/// The placeholder whose value a `versioning` rule uses.
const VERSION: &str = "[version]";

impl<'a> Matcher<'_, 'a> {
    pub(in crate::matcher) fn annotated(&mut self, file: u32) {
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
    pub(in crate::matcher) fn is_mapping(&mut self, call: &Call, model: &'a Model, rule: &Rule) -> bool {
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
        let definition = self.program.def(class);
        definition.is(Traits::ABSTRACT_TYPE) || definition.kind == NodeKind::Interface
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
        let nearer = self.own_lineage(class).into_iter();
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
                    (route.place, route.holds_line) = (program.place_of(heir), false);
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
        found.paths.extend(held.map(|it| super::shaped(&it, model)));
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
