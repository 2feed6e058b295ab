//! Routes that a pattern makes of the names of classes and their methods.
//!
//! ```text
//! {controller=Home}/{action=Index}/{id?}     Home.Index()      /home/index, /home and /
//!                                            Books.Show(id)    /books/show/{id}
//! ```

use std::collections::BTreeMap;

use blastline_model::code::Traits;
use blastline_model::graph::UnitIndex;
use blastline_resolve::program::Def;

use super::{Route, shaped};
use crate::format::Model;
use crate::format::actions::routes::Convention;
use crate::matcher::Matcher;
use crate::matcher::calls::Call;
use crate::matcher::routers::RouterId;

#[derive(Default)]
pub(in crate::matcher) struct Conventions<'a> {
    pub classes: Vec<(Def, &'a Model)>,
    templates: Vec<Template>,
}

struct Template {
    unit: Option<UnitIndex>,
    pattern: String,
    /// The parameters that pick a method, each with the value that the call fixes.
    values: BTreeMap<String, Option<String>>,
}

impl Template {
    /// The paths of a method, given the value of each parameter that picks it, and what it takes.
    fn paths(&self, value_of: &dyn Fn(&str) -> Option<String>, takes: &dyn Fn(&str) -> bool) -> Vec<String> {
        let (mut segments, mut named) = (Vec::new(), Vec::new());
        for segment in self.pattern.split('/').filter(|it| !it.is_empty()) {
            let inner = segment.strip_prefix('{').and_then(|it| it.strip_suffix('}')).unwrap_or_default();
            let name = inner.split([':', '=', '?']).next().unwrap_or_default();
            let default = inner.split_once('=').map(|it| it.1);
            match self.values.get(name) {
                Some(fixed) => {
                    let Some(value) = value_of(name) else { return Vec::new() };
                    let is_default =
                        default.or(fixed.as_deref()).is_some_and(|it| it.eq_ignore_ascii_case(&value));
                    named.push(name);
                    segments.push((value, is_default));
                }
                None if inner.ends_with('?') && !takes(name) => {}
                None => segments.push((segment.to_owned(), inner.ends_with('?') || default.is_some())),
            }
        }
        let mut unnamed = self.values.iter().filter(|it| !named.contains(&it.0.as_str()));
        if unnamed.any(|(name, fixed)| fixed.as_ref().map(|it| it.to_lowercase()) != value_of(name)) {
            return Vec::new();
        }
        let shortest = segments.iter().rposition(|it| !it.1).map_or(0, |place| place + 1);
        let path =
            |length: usize| Vec::from_iter(segments[..length].iter().map(|it| it.0.as_str())).join("/");
        // A path that only leaves off a parameter is the same route.
        let is_apart = |&length: &usize| segments.get(length).is_none_or(|next| !next.0.starts_with('{'));
        (shortest..=segments.len()).filter(is_apart).map(path).collect()
    }
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn convention(&mut self, call: &Call, rule: &Convention) {
        let written = self.texts(call, &rule.pattern).pop().map(|it| it.text);
        let Some(pattern) = written.or(rule.text.clone()).filter(|_| !self.is_test(call.point.at)) else {
            return;
        };
        let fixed =
            |(name, arg): (&String, _)| (name.clone(), self.texts(call, Some(arg)).pop().map(|it| it.text));
        let values = rule.values.iter().map(fixed).collect();
        let unit = self.program.source(call.callee.file).unit;
        self.routers.conventions.templates.push(Template { unit, pattern, values });
    }

    pub(in crate::matcher) fn finish_conventions(&mut self) {
        let (program, Conventions { classes, templates }) =
            (self.program, std::mem::take(&mut self.routers.conventions));
        for (class, model) in classes {
            let outer = self.inherited_annotations(class);
            let Some(at) = program.bases(class).next() else { continue };
            if !outer.prefixes().is_empty() || self.is_only_a_base(class) {
                continue;
            }
            // A library's classes are routed by the applications that use it.
            let unit = program.source(class.file).unit;
            let has_own = templates.iter().any(|it| it.unit == unit);
            for method in self.members_had(class) {
                let (definition, code) = (program.def(method), program.code(method.file));
                let is_closed = Traits::STATIC
                    | Traits::PRIVATE
                    | Traits::RESTRICTED
                    | Traits::CONSTRUCTOR
                    | Traits::GETTER;
                if !definition.kind.is_callable()
                    || definition.is(is_closed)
                    || self.overrides_outside(method, class)
                {
                    continue;
                }
                let own = self.annotations(method);
                if own.is_refused || !own.prefixes().is_empty() {
                    continue;
                }
                let values = self.placeholder_values(model, Some(class), method, &own, &outer);
                let value_of = |name: &str| values.get(&format!("[{name}]"))?.first().cloned();
                let takes = |name: &str| {
                    definition.parameters.iter().any(|&it| code.text(code.binding(it).name) == name)
                };
                let usable = templates.iter().filter(|it| it.unit == unit || !has_own);
                let mut paths: Vec<_> =
                    usable.flat_map(|it| it.paths(&value_of, &takes)).map(|it| shaped(&it, model)).collect();
                if templates.is_empty() && !own.mappings.is_empty() {
                    let prefix = self.routers.unknowns.missing(at, &program.def(class).name, false);
                    paths.push(format!("{prefix}/{}", definition.name.to_lowercase()));
                }
                let is_inherited = program.owner(method) != Some(class);
                let place = if is_inherited {
                    program.place_of(class)
                } else {
                    (method.file, definition.extent.name)
                };
                let route = Route {
                    methods: own.mappings.iter().flat_map(|it| it.methods.clone()).collect(),
                    handlers: vec![method],
                    middleware: outer
                        .guards
                        .iter()
                        .chain(&own.guards)
                        .copied()
                        .chain(is_inherited.then_some(class))
                        .collect(),
                    class: Some(class),
                    holds_line: false,
                    ..Route::at(RouterId::Annotated(class), model, at, place)
                };
                self.routers.routes.extend(paths.into_iter().map(|path| Route { path, ..route.clone() }));
            }
        }
    }

    /// Whether a method replaces one of a library's, and so is a hook.
    fn overrides_outside(&mut self, method: Def, class: Def) -> bool {
        let (program, name) = (self.program, self.program.def(method).name.as_str());
        let declares = |&owner: &Def| {
            program.members(owner, name).iter().any(|&it| !program.def(it).is(Traits::OVERRIDE))
        };
        !self.own_lineage(class).iter().any(declares)
    }
}
