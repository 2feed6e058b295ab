//! What the decorators of a class or a method say of routes, and of clients declared the same way.

use std::collections::BTreeMap;

use blastline_resolve::program::Def;

use super::calls::Call;
use super::clients::service_named_by;
use super::routes::derived::Meant;
use super::routes::unknown::Part;
use super::{Matcher, paths};
use crate::flow::HOLE;
use crate::format::actions::remote::RemoteAction;
use crate::format::actions::routes::RouteAction;
use crate::format::{Action, Arg, Model};

/// What each placeholder stands for.
pub(super) type Values = BTreeMap<String, Vec<String>>;

/// An annotation that makes a route.
pub(super) struct Mapping<'a> {
    pub call: Call,
    pub model: &'a Model,
    pub methods: Vec<String>,
    pub paths: Vec<String>,
}

/// What the decorators of one definition say.
#[derive(Default)]
pub(super) struct Annotations<'a> {
    pub mappings: Vec<Mapping<'a>>,
    pub paths: Vec<String>,
    /// The route that a path makes when no mapping stands beside it.
    pub bare: Option<Mapping<'a>>,
    /// The path under which a method then mounts its result.
    pub locator: Option<Mapping<'a>>,
    pub values: Values,
    pub guards: Vec<Def>,
    pub is_refused: bool,
    /// The service that its methods call, if it is a client, with hints of where that is.
    pub client: Option<(Option<String>, Vec<String>)>,
}

impl Annotations<'_> {
    pub fn prefixes(&self) -> Vec<String> {
        self.mappings.iter().flat_map(|it| &it.paths).chain(&self.paths).cloned().collect()
    }
}

impl<'a> Matcher<'_, 'a> {
    /// A class's own annotations, with the prefix and the values of its nearest base if it has none.
    pub(super) fn inherited_annotations(&mut self, class: Def) -> Annotations<'a> {
        let mut found = self.annotations(class);
        for base in self.own_lineage(class).into_iter().skip(1) {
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
                        let methods = self.meant_verbs(&meant, &call, &new.method);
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
