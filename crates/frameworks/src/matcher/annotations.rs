//! Routes that decorators declare on classes and their methods, and clients declared the same way.

use blastline_model::{EdgeKind, Key, Need};
use blastline_resolve::program::Def;
use blastline_resolve::value::Value;

use super::calls::Call;
use super::clients::service_named_by;
use super::routers::{RouterId, or_empty};
use super::routes::Route;
use super::{Matcher, Outbound, paths};
use crate::flow::HOLE;
use crate::format::actions::remote::RemoteAction;
use crate::format::actions::routes::RouteAction;
use crate::format::{Action, Model, NameOf, Rule};

/// What the decorators of one definition say.
#[derive(Default)]
struct Annotations<'a> {
    /// Each with its methods and paths.
    mappings: Vec<(Call, &'a Model, Vec<String>, Vec<String>)>,
    paths: Vec<String>,
    /// The route that a path makes when no mapping stands beside it.
    bare: Option<(Call, &'a Model)>,
    guards: Vec<Def>,
    /// The service that its methods call, if it is a client, with hints of where that is.
    client: Option<(Option<String>, Vec<String>)>,
}

impl Annotations<'_> {
    fn prefixes(&self) -> Vec<String> {
        self.mappings.iter().flat_map(|it| &it.3).chain(&self.paths).cloned().collect()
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
            if let (true, Some((call, model))) = (own.mappings.is_empty(), own.bare.take()) {
                own.mappings.push((call, model, Vec::new(), Vec::new()));
            }
            let Some(&(_, model, ..)) = own.mappings.first() else { continue };
            self.routers.all.entry(RouterId::Annotated(def)).or_default();
            for (class, outer) in self.controllers(def, model) {
                self.map(def, class, &own, &outer);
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
        let own = self.inherited_annotations(class);
        let subtypes = program.hierarchy.subtypes(class).iter().filter(|&&it| !program.is_test(it));
        let mut found: Vec<_> = subtypes.map(|&it| (Some(it), self.inherited_annotations(it))).collect();
        // A prefix that is the same for a subtype adds nothing, unless it holds the class's name.
        let mut class_names = model.routing.placeholders.iter().filter(|it| it.name_of == NameOf::Class);
        let is_named = class_names.any(|name| own.prefixes().iter().any(|it| it.contains(&name.text)));
        found.retain(|(_, it)| !it.prefixes().is_empty() && (is_named || it.prefixes() != own.prefixes()));
        if found.is_empty() || !own.prefixes().is_empty() && !is_named {
            found.push((Some(class), own));
        }
        found
    }

    fn map(&mut self, def: Def, class: Option<Def>, own: &Annotations<'a>, outer: &Annotations<'a>) {
        let (program, prefixes) = (self.program, outer.prefixes());
        let definition = program.def(def);
        let class_name = class.map_or("", |class| &program.def(class).name);
        for (call, model, methods, written) in &own.mappings {
            let written = if written.is_empty() { &own.paths } else { written };
            for (prefix, path) in
                or_empty(&prefixes).flat_map(|prefix| or_empty(written).map(move |path| (prefix, path)))
            {
                let is_absolute = model.routing.absolute_method_paths && path.starts_with('/');
                let mut path = paths::join(if is_absolute { "" } else { prefix }, path);
                for it in &model.routing.placeholders {
                    let name = if it.name_of == NameOf::Class { class_name } else { &definition.name };
                    path = path.replace(
                        &it.text,
                        &name.strip_suffix(&it.without_suffix).unwrap_or(name).to_lowercase(),
                    );
                }
                if let Some((host, hints)) = outer.client.clone() {
                    let key =
                        Key::Http { method: methods.first().map_or("GET", String::as_str).to_owned(), path };
                    let need = Need { key, host, hints };
                    self.wiring.outbound.push(Outbound {
                        from: def.into(),
                        at: definition.extent.name,
                        kind: EdgeKind::Requests,
                        need,
                    });
                    continue;
                }
                let middleware = [&outer.guards[..], &own.guards].concat();
                let route = self.new_route(RouterId::Annotated(def), model, call);
                let holds_line = route.place.1.line != definition.extent.name.line;
                let inherits = class.filter(|&class| Some(class) != program.owner(def));
                let replaced = inherits
                    .and_then(|class| self.own_member(&Value::object(class, Vec::new()), &definition.name));
                self.add_route(Route {
                    methods: methods.clone(),
                    path,
                    handlers: vec![replaced.unwrap_or(def)],
                    middleware,
                    holds_line,
                    ..route
                });
            }
        }
    }

    /// A class's own annotations, with the prefix of its nearest base if it has none.
    fn inherited_annotations(&mut self, class: Def) -> Annotations<'a> {
        let mut found = self.annotations(class);
        for base in self.tracer.evaluator.lineage(class).iter() {
            if let (Value::Object(base), true) = (base, found.mappings.is_empty() && found.paths.is_empty()) {
                let inherited = self.annotations(base.class);
                (found.mappings, found.paths) = (inherited.mappings, inherited.paths);
            }
        }
        found
    }

    fn annotations(&mut self, def: Def) -> Annotations<'a> {
        let mut found = Annotations::default();
        for call in self.decorators(def) {
            for (model, rule) in self.matches(&call) {
                match &rule.action {
                    Action::Routes(RouteAction::Route { method, path, middleware, .. })
                        if self.is_mapping(&call, model, rule) =>
                    {
                        let (methods, paths) = (self.verbs(&call, method), self.patterns(&call, path, model));
                        found.mappings.push((call.clone(), model, methods, paths));
                        found.guards.extend(self.middleware(&call, middleware.as_ref(), model));
                    }
                    Action::Routes(RouteAction::RoutePath { path, routes_alone }) => {
                        found.paths.extend(self.patterns(&call, path, model));
                        found.bare = routes_alone.then(|| (call.clone(), model));
                    }
                    Action::Routes(RouteAction::Guard { middleware }) => {
                        found.guards.extend(self.middleware(&call, Some(middleware), model))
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
