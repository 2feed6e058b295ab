//! What comes before all of a service's routes: its context path, then a global prefix, then a version.

use blastline_model::graph::UnitIndex;
use blastline_resolve::program::Def;
use rustc_hash::FxHashMap;

use super::Route;
use super::coverage::Selection;
use super::unknown::Part;
use crate::flow::{HOLE, Point};
use crate::format::actions::routes::{RouteAction, Versioning};
use crate::format::{Arg, Model, ModelId};
use crate::matcher::calls::Call;
use crate::matcher::routers::{RouterId, without_wildcard};
use crate::matcher::{Matcher, paths};
use crate::rulebook::Subject;

type Unit = Option<UnitIndex>;

struct GlobalPrefix {
    text: String,
    except: Vec<Selection>,
    /// The annotations, bases and packages of the classes that it is for. With none, it is for all.
    classes: Vec<String>,
}

#[derive(Default)]
pub(in crate::matcher) struct UnitPrefixes {
    global: FxHashMap<Unit, Vec<GlobalPrefix>>,
    /// What precedes a version, and the default versions.
    versioning: FxHashMap<Unit, (String, Vec<String>)>,
    assigned: FxHashMap<(Unit, ModelId), String>,
    configured: FxHashMap<(Unit, ModelId), String>,
}

impl<'a> Matcher<'_, 'a> {
    /// Acts on a `prefix` rule.
    pub(super) fn set_prefix(&mut self, call: &Call, model: &'a Model, prefix: &Arg) {
        for call in self.instances_for(call, &[Some(prefix)]) {
            let prefixes = self.route_patterns(&call, prefix, model, Part::Prefix);
            for router in self.receivers(&call, model) {
                self.routers.all.entry(router).or_default().later_prefixes.extend(prefixes.iter().cloned());
            }
        }
    }

    pub(super) fn unit_prefix(&mut self, call: &Call, model: &'a Model, action: &'a RouteAction) {
        let RouteAction::GlobalPrefix { prefix, except, record, classes } = action else { return };
        let text = self.route_patterns(call, prefix, model, Part::Prefix).into_iter().next();
        let Some(text) = text.filter(|_| !self.is_test(call.point.at)) else { return };
        let except = self.selections(call, except.as_ref(), record.as_ref(), model, true);
        let mut names = Vec::new();
        for point in self.pick(call, classes) {
            // A class may be named through a member, as in `Api.class`.
            let start = blastline_resolve::program::receiver(self.program, point.at);
            names.extend(
                start
                    .into_iter()
                    .chain([point.at])
                    .filter_map(|it| self.program.name_of(it))
                    .map(str::to_owned),
            );
            names.extend(
                self.texts_at(&[point], None).into_iter().filter(|it| !it.is_unknown()).map(|it| it.text),
            );
        }
        let prefix = GlobalPrefix { text: without_wildcard(&text).to_owned(), except, classes: names };
        self.routers
            .prefixes
            .global
            .entry(self.program.source(call.callee.file).unit)
            .or_default()
            .push(prefix);
    }

    pub(super) fn versioning(&mut self, call: &Call, rule: &Versioning) {
        let kinds = self.texts(call, &rule.kind);
        if self.is_test(call.point.at) || kinds.iter().any(|it| !it.hints.contains(&rule.in_path.as_str())) {
            return;
        }
        let prefix = match self.route_flag(call, rule.prefix.as_ref()) {
            Some(false) => Some(String::new()),
            _ => self.texts(call, &rule.prefix).pop().map(|it| it.text.replace(HOLE, "")),
        };
        let defaults = self.texts(call, &rule.default).iter().map(|it| it.text.replace(HOLE, "")).collect();
        let unit = self.program.source(call.callee.file).unit;
        self.routers.prefixes.versioning.insert(unit, (prefix.unwrap_or(rule.text.clone()), defaults));
    }

    /// The segment that a router's or a route's `version` puts at the start of its paths.
    pub(in crate::matcher) fn version_segment(
        &mut self,
        call: &Call,
        version: Option<&Arg>,
        model: &Model,
    ) -> Option<String> {
        let (version, prefix) = (self.texts(call, version).pop()?.text, &model.routing.version_prefix);
        Some(format!("{prefix}{}", version.trim_start_matches(prefix.as_str()).replace(HOLE, "{version}")))
    }

    pub(super) fn assigned_prefix(&mut self, file: u32, model: &'a Model) {
        let (program, Some(name)) = (self.program, model.routing.prefix_property.as_deref()) else { return };
        for &(target, value) in &program.code(file).assignments {
            let target = blastline_resolve::program::At { file, id: target };
            if program.name_of(target) != Some(name)
                || self.tracer.evaluator.meanings(target).iter().any(|it| it.def().is_some())
            {
                continue;
            }
            self.note(model, model.line_of("routing"), target);
            if let Some(text) = self.texts_at(&[Point::from(target.to(value))], None).pop() {
                self.routers
                    .prefixes
                    .assigned
                    .insert((program.source(file).unit, model.id), super::shaped(&text.text, model));
            }
        }
    }

    /// The paths at which a service serves a route that its routers put at `path`.
    pub(in crate::matcher) fn served_paths(
        &mut self,
        route: &Route,
        method: &str,
        path: &str,
    ) -> Vec<String> {
        let unit = self.program.source(route.place.0).unit;
        let is_annotated = matches!(route.router, RouterId::Annotated(_));
        let (mut outer, mut versions) = (self.context_path(route), vec![String::new()]);
        if is_annotated {
            let all = self.routers.prefixes.global.get(&unit);
            let needs_names = all.is_some_and(|all| all.iter().any(|it| !it.classes.is_empty()));
            let names =
                route.class.filter(|_| needs_names).map(|it| self.names_of_class(it)).unwrap_or_default();
            let is_named = |wanted: &String| {
                names
                    .iter()
                    .any(|it| it.strip_prefix(wanted).is_some_and(|it| it.is_empty() || it.starts_with('.')))
            };
            let mut all = self.routers.prefixes.global.get(&unit).into_iter().flatten();
            let global = all.find(|it| it.classes.is_empty() || it.classes.iter().any(is_named));
            if let Some(global) = global.filter(|it| !it.except.iter().any(|it| it.has(route, method, path)))
            {
                outer = paths::join(&outer, &global.text);
            }
            if let Some((prefix, defaults)) = self.routers.prefixes.versioning.get(&unit) {
                let named = if route.version.is_some() { route.version.as_slice() } else { &defaults[..] };
                let segment =
                    |it: &String| if it.is_empty() { String::new() } else { format!("{prefix}{it}") };
                versions = if named.is_empty() { versions } else { named.iter().map(segment).collect() };
            }
        }
        versions.iter().map(|it| paths::join(&paths::join(&outer, it), path)).collect()
    }

    /// A class's package, and the names of itself, its annotations and its bases.
    fn names_of_class(&mut self, class: Def) -> Vec<String> {
        let (program, lineage) = (self.program, self.tracer.evaluator.lineage(class));
        let bases = lineage.iter().filter_map(Subject::type_of).map(|it| it.name(program));
        let annotations = self.decorators(class).into_iter().filter_map(|it| program.name_of(it.callee));
        let own = [program.source(class.file).code.package.as_str(), program.def(class).name.as_str()];
        own.into_iter().chain(bases).chain(annotations).map(str::to_owned).collect()
    }

    /// The prefix that a service's settings, and its assignments, give the routes of one model.
    pub(super) fn context_path(&mut self, route: &Route) -> String {
        let (program, file) = (self.program, route.place.0);
        let key = (program.source(file).unit, route.model);
        if !self.routers.prefixes.configured.contains_key(&key) {
            let mut path = String::new();
            if let Some(model) = self.rules.models(program, file).find(|it| it.id == route.model) {
                for name in model.routing.prefix_settings.iter() {
                    let value = self.setting_values(file, name).into_iter().next().unwrap_or_default();
                    path = paths::join(&path, without_wildcard(&super::shaped(&value, model)));
                }
            }
            self.routers.prefixes.configured.insert(key, path);
        }
        let prefixes = &self.routers.prefixes;
        let path =
            paths::join(&prefixes.configured[&key], prefixes.assigned.get(&key).map_or("", String::as_str));
        path.trim_end_matches('/').to_owned()
    }
}
