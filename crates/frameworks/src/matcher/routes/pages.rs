//! What belongs to the pages among the routes that files serve: their layouts, and their actions.

use blastline_model::code::Expr;
use blastline_model::paths as files;
use blastline_resolve::modules::Target;
use blastline_resolve::program::Def;
use blastline_resolve::value::Value;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Route;
use crate::format::Model;
use crate::format::actions::routes::NewRouter;
use crate::matcher::Matcher;
use crate::matcher::calls::Call;
use crate::matcher::routers::RouterId;

#[derive(Default)]
pub(in crate::matcher) struct Pages {
    /// The routes that follow from where their files are.
    pub routes: Vec<Route>,
    pub files: FxHashSet<u32>,
    /// How the paths of the files that a layout wraps start, and what it runs.
    pub layouts: Vec<(String, Vec<Def>)>,
    /// Each with the name that it is exported by.
    actions: Vec<(Def, Option<String>)>,
    /// The files that a router names, which then says where they are served.
    listed: FxHashSet<u32>,
}

impl<'a> Matcher<'_, 'a> {
    /// Serves a router's `module` at its path. Returns what runs for the routes below it.
    pub(in crate::matcher) fn serve_module(
        &mut self,
        id: RouterId,
        call: &Call,
        model: &'a Model,
        new: &NewRouter,
    ) -> Vec<Def> {
        let (program, mut around) = (self.program, Vec::new());
        let folder = files::folder(program.source(call.callee.file).path);
        let path = self.texts(call, &new.module).pop().and_then(|it| files::join(folder, &it.text));
        let Some(file) = path.and_then(|it| program.repository.file(&it)).map(|it| it as u32) else {
            return around;
        };
        let Some(module) = program.modules.of(file, None) else { return around };
        self.routers.pages.listed.insert(file);
        for (export, method) in model.file_routes.iter().flat_map(|it| &it.modules) {
            let Some(handler) = self.own_member(&Value::Module(module), export) else { continue };
            around.extend((method.name == "GET").then_some(handler));
            if new.prefix.is_some() || new.routes.is_none() {
                let (methods, handlers) = (vec![method.name.to_owned()], vec![handler]);
                self.routers.routes.push(Route { methods, handlers, ..self.new_route(id, model, call) });
            }
        }
        around
    }

    /// Notes the functions that a directive stands in, or the exports of a file that it stands at the top of.
    pub(in crate::matcher) fn note_actions(&mut self, file: u32, model: &Model, directive: &str) {
        let (program, code) = (self.program, self.program.code(file));
        for (at, expression) in program.source(file).expressions(file) {
            if !matches!(expression.form, Expr::Text(text) if code.text(text) == directive) {
                continue;
            }
            self.note(model, model.line_of("file_routes"), at);
            let exports = code.exports.iter().map(|it| code.text(it.name));
            let module = program.modules.of(file, None).map(Value::Module);
            let exported: Vec<_> =
                exports.filter_map(|name| Some((self.own_member(module.as_ref()?, name)?, name))).collect();
            let functions = match expression.within {
                Some(function) => vec![at.def(function)],
                None => {
                    exported.iter().map(|it| it.0).filter(|&it| !program.def(it).kind.is_type()).collect()
                }
            };
            let name_of = |def| exported.iter().find(|it| it.0 == def).map(|it| it.1.to_owned());
            self.routers.pages.actions.extend(functions.into_iter().map(|it| (it, name_of(it))));
        }
    }

    pub(in crate::matcher) fn finish_pages(&mut self) {
        let (program, mut pages) = (self.program, std::mem::take(&mut self.routers.pages));
        pages.routes.retain(|it| !pages.listed.contains(&it.place.0));
        for route in pages.routes.iter_mut().filter(|it| pages.files.contains(&it.place.0)) {
            let path = program.source(route.place.0).path;
            let goes_on = |start: &str| {
                path.strip_prefix(start)
                    .is_some_and(|it| start.ends_with('/') || it.starts_with(['.', '/', '+']))
            };
            let around = pages.layouts.iter().filter(|it| goes_on(&it.0)).flat_map(|it| &it.1);
            route.middleware.extend(around.filter(|it| it.file != route.place.0));
        }
        let mut importers: FxHashMap<u32, Vec<(u32, usize)>> = FxHashMap::default();
        for (file, _) in program.files().filter(|_| !pages.actions.is_empty()) {
            for (place, target) in program.import_targets(file).iter().enumerate() {
                if let Target::Inside(_, Some(imported)) = target {
                    importers.entry(*imported).or_default().push((file, place));
                }
            }
        }
        for (action, name) in &pages.actions {
            let (mut users, mut pending) = (FxHashSet::from_iter([action.file]), vec![action.file]);
            while let Some(file) = pending.pop() {
                for &(importer, place) in importers.get(&file).into_iter().flatten() {
                    let import = &program.source(importer).code.imports[place];
                    let takes =
                        |name: &String| import.names.is_empty() || import.names.iter().any(|it| it == name);
                    if !import.type_only
                        && (file != action.file || name.as_ref().is_none_or(takes))
                        && users.insert(importer)
                    {
                        pending.push(importer);
                    }
                }
            }
            let is_user = |it: &&Route| {
                pages.files.contains(&it.place.0) && users.contains(&it.place.0) && it.methods == ["GET"]
            };
            self.routers.routes.extend(pages.routes.iter().filter(is_user).map(|page| Route {
                methods: vec!["POST".to_owned()],
                handlers: vec![*action],
                ..page.clone()
            }));
        }
        self.routers.routes.extend(pages.routes);
    }
}
