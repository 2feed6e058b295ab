//! Routes that follow from where files are.

use blastline_model::code::ExprId;
use blastline_model::graph::Position;
use blastline_model::rules::Layout;
use blastline_model::{ANY_METHOD, paths};
use blastline_resolve::evaluate::{Meaning, Want};
use blastline_resolve::program::{At, Def};
use blastline_resolve::value::Value;
use regex::Captures;

use super::paths::verb_in;
use super::routers::RouterId;
use super::routes::coverage::{Blanket, Selection};
use super::routes::{Route, shaped};
use super::{Match, Matcher};
use crate::format::{ExportedKey, FileRoute, Model, rewritten};
use crate::rulebook::belongs;

impl<'a> Matcher<'_, 'a> {
    pub(super) fn file_routes(&mut self, file: u32) {
        let (program, source) = (self.program, self.program.source(file));
        let (Some(ecosystem), false) = (source.rules.ecosystem, source.code.is_test) else {
            return;
        };
        for (model, routes) in
            self.rules.models(program, file).filter_map(|it| Some((it, it.file_routes.as_ref()?)))
        {
            let above = program.repository.manifests_above(paths::folder(source.path), ecosystem);
            let project = above
                .iter()
                .find(|(_, it)| it.dependencies.iter().any(|dependency| belongs(model, &dependency.name)));
            let configured = || {
                let has_config = |folder: &&str| {
                    routes
                        .config_files
                        .iter()
                        .filter_map(|it| paths::join(folder, it))
                        .any(|it| program.repository.has_file(&it))
                };
                paths::upward(paths::folder(source.path)).find(has_config)
            };
            let Some(root) = configured().or(project.map(|(path, _)| paths::folder(path))) else { continue };
            if let Some(directive) = &routes.action_directive {
                self.note_actions(file, model, directive);
            }
            let Some((stem, _)) = paths::inside(root, source.path).and_then(|it| it.rsplit_once('.')) else {
                continue;
            };
            let Some((served, groups)) =
                routes.files.iter().find_map(|it| Some((it, it.pattern.0.captures(stem)?)))
            else {
                continue;
            };
            let place = (file, 1);
            self.matched.insert(Match { model: model.id, rule: model.line_of("file_routes"), place });
            self.serve_file(file, root, model, served, &groups);
        }
    }

    /// Acts on the entry of `file_routes.files` that fits a file.
    fn serve_file(
        &mut self,
        file: u32,
        root: &str,
        model: &'a Model,
        served: &'a FileRoute,
        groups: &Captures<'_>,
    ) {
        let (program, source) = (self.program, self.program.source(file));
        let (Some(routes), Some(module)) = (&model.file_routes, program.modules.of(file, None)) else {
            return;
        };
        let (module, group) = (Value::Module(module), |name: &str| groups.name(name).map(|it| it.as_str()));
        let written = group("path").map(|it| rewritten(it, &routes.rewrite));
        let path = format!("/{}", written.as_deref().unwrap_or_default().trim_start_matches('/'));
        if routes.page_export.as_ref().is_some_and(|it| self.own_member(&module, it).is_some()) {
            self.routers.pages.files.insert(file);
        }
        let usual = served.method.map(|it| it.name).or(group("method").and_then(verb_in));
        let exports = served.exports.iter().map(|it| (it, usual.or(verb_in(it))));
        for (export, method) in
            exports.chain(served.methods.iter().map(|(it, method)| (it, Some(method.name))))
        {
            let found = self.tracer.evaluator.member(&module, export, Want::Value);
            let handlers: Vec<Def> = found.iter().filter_map(Meaning::def).collect();
            let Some(&first) = handlers.first() else { continue };
            if served.is_middleware {
                let mut prefixes =
                    self.exported_patterns(&module, routes.matcher.as_ref()).unwrap_or_default();
                prefixes.extend(prefixes.is_empty().then(|| path.clone()));
                let folder = if written.is_none() { root } else { paths::folder(source.path) };
                let covered = prefixes.iter().map(|it| Selection::under(&shaped(it, model))).collect();
                self.routers.blankets.push(Blanket::over(model, folder, covered, handlers));
                continue;
            }
            if let Some(layout) = group("layout").filter(|_| method == Some("GET")) {
                let start = if root.is_empty() { layout.to_owned() } else { format!("{root}/{layout}") };
                self.routers.pages.layouts.push((start, handlers.clone()));
            }
            if served.is_layout {
                continue;
            }
            let at = if first.file == file {
                program.def(first).extent.name
            } else {
                Position { line: 1, column: 0 }
            };
            let call = At { file, id: ExprId::UNKNOWN };
            self.routers.pages.routes.push(Route {
                methods: Vec::from_iter(method.filter(|&it| it != ANY_METHOD).map(str::to_owned)),
                path: path.clone(),
                holds_line: false,
                handlers,
                ..Route::at(RouterId::Global(model.id, source.unit), model, call, (file, at))
            });
        }
    }

    /// The patterns under a key of an exported record.
    fn exported_patterns(
        &mut self,
        module: &Value<'a>,
        place: Option<&'a ExportedKey>,
    ) -> Option<Vec<String>> {
        let ExportedKey { export, key } = place?;
        let record = self.own_member(module, export)?;
        let value = self.tracer.held_by(record).iter().find_map(|record| self.tracer.entry(record, key))?;
        Some(self.texts_at(&[value], None).into_iter().map(|it| it.text).collect())
    }
}
