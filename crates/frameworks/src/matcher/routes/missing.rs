//! Says where routes are missing: a router that nothing mounts, and a framework that gives none.

use blastline_model::graph::GapCause;
use blastline_model::paths;
use blastline_model::rules::Layout;
use blastline_resolve::program::At;
use rustc_hash::FxHashSet;

use crate::matcher::Matcher;
use crate::matcher::routers::{Mount, RouterId};
use crate::rulebook::belongs;

impl Matcher<'_, '_> {
    /// Gives an unknown prefix to each router that needs a mount and has none, in a unit that has an application.
    pub(in crate::matcher) fn mount_strays(&mut self) {
        for (id, model) in std::mem::take(&mut self.routers.parts) {
            let RouterId::MadeAt(at, _) = id else { continue };
            let source = self.program.source(at.file);
            let is_mounted = self.routers.all.get(&id).is_some_and(|it| !it.mounts.is_empty());
            let mut loaders = self.routers.loaders.iter().filter(|_| !is_mounted);
            if let Some(mounts) = loaders.find_map(|it| it.mounts_of(source.path)) {
                mounts.into_iter().for_each(|mount| self.routers.mount(id, mount));
            } else if !is_mounted && self.routers.roots.contains(&(source.unit, model)) {
                let prefix = self.routers.unknowns.missing(at, paths::stem(source.path), true);
                self.routers.mount(id, Mount::on(RouterId::Global(model, source.unit), &prefix, at));
            }
        }
    }

    pub(in crate::matcher) fn note_silent_frameworks(&mut self) {
        let program = self.program;
        let routes = self.wiring.endpoints.iter().filter(|it| !it.is_test);
        let files: FxHashSet<_> = routes.map(|it| it.file).collect();
        // A workspace's root may hold the dependencies of the units below it.
        let serving: FxHashSet<_> =
            files.iter().flat_map(|&it| paths::upward(program.source(it).unit_folder)).collect();
        let mut told = FxHashSet::default();
        for (file, source) in
            program.files().filter(|it| !it.1.code.is_test && !serving.contains(it.1.unit_folder))
        {
            let Some(ecosystem) = source.rules.ecosystem else { continue };
            for model in self.rules.models(program, file).filter(|it| !it.routing.dependencies.is_empty()) {
                let Some(import) =
                    source.code.imports.iter().find(|it| !it.type_only && belongs(model, &it.specifier))
                else {
                    continue;
                };
                let plain = |name: &str| name.to_ascii_lowercase().replace('_', "-");
                let is_named = |name: &str| {
                    model.routing.dependencies.iter().any(|it| plain(name).starts_with(&plain(it)))
                };
                let manifests = program.repository.manifests_in(source.unit_folder, ecosystem);
                let dependency =
                    manifests.iter().flat_map(|it| &it.1.dependencies).find(|it| is_named(&it.name));
                if let Some(dependency) = dependency.filter(|_| told.insert(source.unit_folder)) {
                    let reason = format!("{} is a dependency, but no route was found", dependency.name);
                    self.wiring.gaps.push((At { file, id: import.expression }, GapCause::Routes, reason));
                }
            }
        }
    }
}
