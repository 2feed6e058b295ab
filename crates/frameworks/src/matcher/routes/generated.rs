//! Servers whose interfaces the build generates from an API document.
//!
//! The interface, which holds the annotations, is not in the repository. But its methods are named after the
//! operations of a document that is:
//!
//! ```text
//! /pets: { get: { operationId: listPets } }
//! class Pets implements PetsApi { listPets() {..} }      GET /pets
//! ```

use std::collections::BTreeMap;

use blastline_model::names::squeezed;
use blastline_model::paths::inside;
use blastline_resolve::program::{At, Def};

use super::{Route, shaped};
use crate::format::Model;
use crate::matcher::classes::public_methods;
use crate::matcher::documents::{Documented, operations_by_id};
use crate::matcher::routers::RouterId;
use crate::matcher::{Matcher, paths};

/// A class, and the base of it that the build may generate.
pub(in crate::matcher) type Server<'a> = (Def, At, &'a Model);

impl<'a> Matcher<'_, 'a> {
    pub(in crate::matcher) fn generated_servers_in(&mut self, file: u32) {
        let (program, source) = (self.program, self.program.source(file));
        for model in self.rules.models(program, file).filter(|_| !source.code.is_test) {
            let Some(pattern) = &model.routing.generated_bases else { continue };
            for (class, _) in source.definitions(file).filter(|(_, it)| it.kind.is_type()) {
                let mut named = program
                    .bases(class)
                    .filter(|&it| program.name_of(it).is_some_and(|it| pattern.0.is_match(it)));
                let base = named.find(|&it| self.tracer.definition_meant(it).is_none());
                if let Some(base) = base.filter(|_| !self.is_only_a_base(class)) {
                    self.note(model, model.line_of("routing"), base);
                    self.routers.generated.push((class, base, model));
                }
            }
        }
    }

    pub(in crate::matcher) fn finish_generated_servers(&mut self) {
        let (program, servers) = (self.program, std::mem::take(&mut self.routers.generated));
        let operations = if servers.is_empty() { BTreeMap::new() } else { operations_by_id(program) };
        for server @ (class, ..) in servers {
            let mut by_document = BTreeMap::<u32, Vec<_>>::new();
            for method in public_methods(program, class) {
                for operation in operations.get(&squeezed(&program.def(method).name)).into_iter().flatten() {
                    by_document.entry(operation.file).or_default().push((method, operation));
                }
            }
            // The documents of other services may use the same ids.
            let is_near = |file| {
                inside(program.source(class.file).unit_folder, &program.repository.facts(file).path).is_some()
            };
            let best = by_document.into_iter().max_by_key(|(file, served)| (served.len(), is_near(*file)));
            for (method, operation) in best.into_iter().flat_map(|it| it.1) {
                self.serve_operation(server, method, operation);
            }
        }
    }

    fn serve_operation(&mut self, (class, base, model): Server<'a>, method: Def, operation: &Documented<'_>) {
        if !self.annotations(method).mappings.is_empty() {
            return;
        }
        let route = Route {
            methods: vec![operation.method.to_owned()],
            handlers: vec![method],
            class: Some(class),
            holds_line: false,
            ..Route::at(RouterId::Annotated(class), model, base, self.program.place_of(method))
        };
        let prefixes = self.inherited_annotations(class).prefixes();
        let mut paths: Vec<_> =
            prefixes.iter().map(|it| paths::join(it, &shaped(operation.path, model))).collect();
        if paths.is_empty() {
            // The document's base path is what the code's prefixes add up to, where it has any.
            let has_prefix = !self.context_path(&route).is_empty();
            paths.push(shaped(if has_prefix { operation.path } else { operation.whole_path }, model));
        }
        self.routers.routes.extend(paths.into_iter().map(|path| Route { path, ..route.clone() }));
    }
}
