//! Which routes some middleware covers, where it is not added to their router.

use blastline_model::code::Expr;
use blastline_model::paths::inside;
use blastline_resolve::program::{Def, Scope, Source};

use super::unknown::unmarked;
use super::{Route, shaped};
use crate::flow::Origin;
use crate::format::actions::routes::{RouteAction, RouteKeys};
use crate::format::{Arg, Model, ModelId};
use crate::matcher::calls::Call;
use crate::matcher::{Match, Matcher};

/// Some routes. By default, all.
#[derive(Clone, Default)]
pub(in crate::matcher) struct Selection {
    pub path: String,
    /// Whether it leaves out the paths below its own, unless that ends in a wildcard.
    pub is_exact: bool,
    pub method: Option<&'static str>,
    pub class: Option<Def>,
    /// Text that the route's own pattern must hold.
    pub written: String,
}

impl Selection {
    pub fn under(path: &str) -> Self {
        Self { path: path.to_owned(), ..Self::default() }
    }

    pub fn has_path(&self, path: &str) -> bool {
        let (own, path) = (unmarked(&self.path), unmarked(path));
        let mut segments = path.split('/').filter(|it| !it.is_empty());
        let mut wanted = own.split('/').filter(|it| !it.is_empty() && !it.ends_with("...}"));
        wanted.all(|wanted| segments.next().is_some_and(|it| it == wanted || wanted.starts_with('{')))
            && (!self.is_exact || own.ends_with("...}") || segments.next().is_none())
    }

    /// A route for any method is in a selection of one, since some of its requests are.
    pub fn has(&self, route: &Route, method: &str, path: &str) -> bool {
        self.method.is_none_or(|it| it == method || method == blastline_model::ANY_METHOD)
            && (self.class.is_none() || self.class == route.class)
            && route.written.contains(&self.written)
            && self.has_path(path)
    }
}

/// Middleware for a framework's routes in a folder, whatever routers they are on.
pub(in crate::matcher) struct Blanket {
    pub model: ModelId,
    /// The family of languages whose other routes it also covers, since they are mounted on the framework's.
    pub family: Option<&'static str>,
    pub folder: String,
    pub routes: Vec<Selection>,
    pub except: Vec<Selection>,
    pub defs: Vec<Def>,
}

impl Blanket {
    pub fn over(model: &Model, folder: &str, routes: Vec<Selection>, defs: Vec<Def>) -> Self {
        Self { model: model.id, family: None, folder: folder.to_owned(), routes, except: Vec::new(), defs }
    }

    pub fn covers(&self, route: &Route, source: &Source<'_>, method: &str, path: &str) -> bool {
        let has = |it: &Selection| it.has(route, method, path);
        (self.model == route.model
            || self.family == Some(source.rules.family) && self.folder == source.unit_folder)
            && inside(&self.folder, source.path).is_some()
            && (self.routes.is_empty() || self.routes.iter().any(has))
            && !self.except.iter().any(|it| has(it) && it.method.is_none_or(|it| it == method))
    }
}

impl<'a> Matcher<'_, 'a> {
    /// The routes that some paths, classes and records pick.
    pub(super) fn selections(
        &mut self,
        call: &Call,
        arg: Option<&Arg>,
        keys: Option<&RouteKeys>,
        model: &Model,
        are_exact: bool,
    ) -> Vec<Selection> {
        let mut found = Vec::new();
        for row in self.table_rows(call, arg) {
            let (path, method, is_exact) = match (row, keys) {
                (Origin::Def(class), _) => {
                    found.push(Selection { class: Some(class), ..Selection::default() });
                    continue;
                }
                (Origin::Expr(row), Some(keys)) if matches!(self.program.form(row.at), Expr::Record(_)) => {
                    let method = self.tracer.entry(&row, &keys.method);
                    let method = self.verbs_at(method.as_slice(), call).and_then(|it| it.first().copied());
                    (self.tracer.entry(&row, &keys.path), method, are_exact || method.is_some())
                }
                (Origin::Expr(row), _) => (Some(row), None, are_exact),
                (Origin::Module(_), _) => continue,
            };
            for text in self.texts_at(path.as_slice(), None) {
                // What is not known covers everything, and spares nothing.
                if !(text.is_unknown() && are_exact) {
                    let (path, is_exact) = (shaped(&text.text, model), is_exact && !text.is_unknown());
                    found.push(Selection { path, is_exact, method, ..Selection::default() });
                }
            }
        }
        found
    }

    pub(super) fn cover(&mut self, call: &Call, model: &'a Model, action: &'a RouteAction) {
        let RouteAction::GlobalMiddleware { middleware, routes, except, record } = action else { return };
        let defs = self.middleware(call, Some(middleware), model);
        let routes = self.selections(call, routes.as_ref(), record.as_ref(), model, false);
        let except = self.selections(call, except.as_ref(), record.as_ref(), model, true);
        let folder = self.program.source(call.callee.file).unit_folder;
        self.routers.blankets.push(Blanket { except, ..Blanket::over(model, folder, routes, defs) });
    }

    pub(super) fn converter(&mut self, call: &Call, model: &'a Model, action: &'a RouteAction) {
        let RouteAction::Converter { name, pattern, middleware } = action else { return };
        let Some(name) = self.texts(call, name).pop() else { return };
        let defs = self.middleware(call, Some(middleware), model);
        let routes = vec![Selection { written: pattern.replace("{}", &name.text), ..Selection::default() }];
        let folder = self.program.source(call.callee.file).unit_folder;
        self.routers.blankets.push(Blanket::over(model, folder, routes, defs));
    }

    /// Middleware that a settings module lists by name, and prefixes that a file assigns.
    pub(in crate::matcher) fn module_settings(&mut self, file: u32) {
        let (program, source) = (self.program, self.program.source(file));
        let Some(module) = program.modules.of(file, None).filter(|_| !source.code.is_test) else { return };
        for model in self.rules.models(program, file) {
            self.assigned_prefix(file, model);
            let Some(name) = &model.routing.module_middleware else { continue };
            for &list in program.named(Scope::Module(module), name) {
                let place = (file, program.def(list).extent.name.line);
                self.matched.insert(Match { model: model.id, rule: model.line_of("routing"), place });
                let names: Vec<_> =
                    self.tracer.held_by(list).iter().flat_map(|value| self.tracer.items(value)).collect();
                let listed: Vec<_> = names.iter().filter_map(|name| self.dotted(name)?.def()).collect();
                let defs =
                    listed.into_iter().flat_map(|def| self.with_hooks(def, &[])).chain([list]).collect();
                let blanket = Blanket::over(model, source.unit_folder, Vec::new(), defs);
                self.routers.blankets.push(Blanket { family: Some(source.rules.family), ..blanket });
            }
        }
    }
}
