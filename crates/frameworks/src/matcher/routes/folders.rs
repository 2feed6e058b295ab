//! Functions that are handed a router: named in a call, or found by loading a whole folder.

use blastline_model::code::ExprId;
use blastline_model::paths as files;
use blastline_resolve::evaluate::Meaning;
use blastline_resolve::program::{At, Def};
use blastline_resolve::value::Value;

use super::shaped;
use super::unknown::Part;
use crate::flow::{HOLE, Origin, Point};
use crate::format::actions::routes::{Folder, NewRouter};
use crate::format::{Arg, Model, Pattern, rewritten};
use crate::matcher::calls::Call;
use crate::matcher::routers::{Mount, RouterId};
use crate::matcher::{Matcher, paths};

impl<'a> Matcher<'_, 'a> {
    /// Hands the router `id` to its `body`. One that takes nothing gives a router back instead.
    pub(in crate::matcher) fn hand_to_body(
        &mut self,
        id: RouterId,
        call: &Call,
        model: &'a Model,
        new: &'a NewRouter,
    ) {
        let (program, at) = (self.program, call.point.at);
        for point in self.pick(call, &new.body) {
            let mut functions = self.functions(&point, 2);
            if let Some(export) = &new.body_export {
                match self
                    .dotted(&point)
                    .unwrap_or_else(|| Meaning::Value(self.tracer.evaluator.value(point.at)))
                {
                    Meaning::Value(module @ Value::Module(_)) => {
                        functions.extend(self.own_member(&module, export))
                    }
                    named => functions.extend(named.def()),
                }
            }
            for function in functions {
                self.hand(function, id, model, at);
                for result in program.values(function).filter(|_| program.def(function).parameters.is_empty())
                {
                    let children = self.routers_at(&point.to(result), model, false);
                    children.into_iter().for_each(|child| self.routers.mount(child, Mount::on(id, "", at)));
                }
            }
        }
    }

    fn hand(&mut self, function: Def, id: RouterId, model: &'a Model, at: At) {
        self.routers.handed.entry(function).or_insert((Vec::new(), model)).0.push(id);
        self.routers.mount(RouterId::Given(function, 0), Mount::on(id, "", at));
        self.routers.has_new_callbacks = true;
    }

    pub(super) fn unscope(&mut self, call: &Call, function: &Arg) {
        for point in self.pick(call, function) {
            let functions = self.functions(&point, 2);
            self.routers.unscoped.extend(functions);
        }
    }

    /// Lets the routers that include an unscoped function share its middleware.
    pub(in crate::matcher) fn finish_unscoped(&mut self) {
        for function in std::mem::take(&mut self.routers.unscoped) {
            let parents = |id: &RouterId| {
                self.routers.all.get(id).into_iter().flat_map(|it| &it.mounts).map(|it| it.parent)
            };
            let own = RouterId::Given(function, 0);
            let including: Vec<_> = parents(&own).flat_map(|it| parents(&it)).collect();
            including.into_iter().for_each(|it| self.routers.all.entry(it).or_default().shares.push(own));
        }
    }

    pub(super) fn include_folder(&mut self, call: &Call, model: &'a Model, rule: &'a Folder) {
        let (program, at) = (self.program, call.point.at);
        let Some(written) = self.texts(call, &rule.folder).pop().filter(|it| !it.is_unknown()) else {
            return;
        };
        // What is not known of the folder is where the calling file lies.
        let relative = written.text.rsplit(HOLE).next().unwrap_or_default().trim_start_matches('/');
        let Some(root) = files::join(files::folder(program.source(at.file).path), relative) else { return };
        let outer = self.route_patterns(call, &rule.prefix, model, Part::Prefix).pop().unwrap_or_default();
        let own = program.files().filter(|(_, it)| !it.code.is_test);
        let loaded: Vec<_> =
            own.filter_map(|(file, it)| Some((file, files::inside(&root, it.path)?))).collect();
        let fits = |pattern: &Option<Pattern>, path: &str| {
            pattern.as_ref().is_some_and(|it| it.0.is_match(files::file_name(path)))
        };
        let hooks: Vec<_> = loaded
            .iter()
            .filter(|it| fits(&rule.hooks, it.1))
            .map(|it| (files::folder(it.1), it.0))
            .collect();
        let indexed: Vec<_> =
            loaded.iter().filter(|it| fits(&rule.index, it.1)).map(|it| files::folder(it.1)).collect();
        let parents = self.receivers(call, model);
        for &(file, path) in &loaded {
            let folder = files::folder(path);
            if indexed.contains(&folder) && !fits(&rule.index, path) && !fits(&rule.hooks, path) {
                continue;
            }
            let id = RouterId::MadeAt(at, Some(At { file, id: ExprId::UNKNOWN }));
            let mut prefix = paths::join(&outer, &shaped(&rewritten(folder, &rule.rewrite), model));
            let module = program.modules.of(file, None).map(Value::Module);
            if let Some(export) =
                module.zip(rule.prefix_export.as_ref()).and_then(|it| self.own_member(&it.0, it.1))
            {
                let values = self.tracer.held_by(export);
                prefix = self
                    .patterns_at(&values, call, model, Part::Prefix)
                    .pop()
                    .map_or(prefix, |it| paths::join(&outer, &it));
            }
            parents.iter().for_each(|&parent| self.routers.mount(id, Mount::on(parent, &prefix, at)));
            let above = hooks.iter().filter(|it| files::inside(it.0, path).is_some());
            let shared: Vec<_> =
                above.flat_map(|it| self.exported_functions(it.1)).map(|it| RouterId::Given(it, 0)).collect();
            self.routers.all.entry(id).or_default().shares.extend(shared);
            self.exported_functions(file).into_iter().for_each(|function| self.hand(function, id, model, at));
        }
    }

    /// The functions that a file's default export is, or wraps.
    fn exported_functions(&mut self, file: u32) -> Vec<Def> {
        let (program, mut found) = (self.program, Vec::new());
        let Some(module) = program.modules.of(file, None) else { return found };
        for def in self.defs_of(&Origin::Module(module)) {
            if program.def(def).kind.is_callable() {
                found.push(def);
            } else {
                found.extend(program.values(def).flat_map(|it| self.functions(&Point::from(it), 2)));
            }
        }
        found
    }
}
