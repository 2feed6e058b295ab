//! Which services run some code, and so whose endpoints its wrappers cover.
//!
//! Code is run by the units that its callers are in. A unit with no entry point is a library, and what nothing
//! calls in it is run by the units that depend on it. A service also serves its libraries' endpoints.

use blastline_model::code::Traits;
use blastline_model::manifest::Dependency;
use blastline_model::paths;
use blastline_model::rules::Layout;
use blastline_resolve::modules::Target;
use blastline_resolve::program::{At, Def, Program};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Registration;
use super::cover::Cover;
use crate::format::actions::around::AroundAction;
use crate::matcher::Matcher;

const MAX_CALLERS: usize = 400;
const MAX_APPLICATIONS: usize = 64;

/// Units go by their folders.
pub(super) type Units<'a> = FxHashSet<&'a str>;

#[derive(Default)]
pub(super) struct Services<'a> {
    with_entry_point: Units<'a>,
    needs: FxHashMap<&'a str, Vec<&'a str>>,
    needed_by: FxHashMap<&'a str, Vec<&'a str>>,
    /// The files that each application imports, at any distance.
    applications: Vec<FxHashSet<u32>>,
}

impl<'a> Services<'a> {
    pub fn new(program: &Program<'a>) -> Self {
        let (mut services, mut folders, mut ecosystems) = (Self::default(), Units::default(), Vec::new());
        for (_, source) in program.files().filter(|(_, it)| !it.code.is_test) {
            folders.insert(source.unit_folder);
            ecosystems.extend(source.rules.ecosystem.filter(|it| !ecosystems.contains(it)));
            if source.code.is_script || source.code.definitions.iter().any(|it| it.is(Traits::ENTRY_POINT)) {
                services.with_entry_point.insert(source.unit_folder);
            }
        }
        for ecosystem in ecosystems {
            for (path, manifest) in program.repository.manifests(ecosystem) {
                let Some(&user) = folders.get(paths::folder(path)) else { continue };
                let unit_at = |folder: &str| folders.get(folder).copied();
                let local = |it: &Dependency| match &it.local_path {
                    Some(relative) => unit_at(&paths::join(user, relative)?),
                    // A path from the workspace's root.
                    None if it.name.starts_with(':') => paths::upward(user)
                        .find_map(|root| unit_at(&paths::join(root, &it.name.replace(':', "/"))?)),
                    None => unit_at(paths::folder(program.repository.package(ecosystem, &it.name, path)?.0)),
                };
                for needed in manifest.dependencies.iter().filter_map(local) {
                    services.needs.entry(user).or_default().push(needed);
                    services.needed_by.entry(needed).or_default().push(user);
                }
            }
        }
        services
    }

    fn is_library(&self, unit: &str) -> bool {
        !self.with_entry_point.contains(unit)
    }

    /// Whether an endpoint's file belongs to applications, none of which has the registration's file.
    pub fn are_apart(&self, registration: u32, endpoint: u32) -> bool {
        let has = |file: u32| self.applications.iter().any(|it| it.contains(&file));
        let shared = self.applications.iter().any(|it| it.contains(&registration) && it.contains(&endpoint));
        !shared && has(registration) && has(endpoint)
    }
}

/// `start`, and all that `next` leads to from there.
fn closure<T: Copy + Eq + std::hash::Hash>(start: Vec<T>, next: impl Fn(T) -> Vec<T>) -> FxHashSet<T> {
    let (mut reached, mut pending) = (FxHashSet::default(), start);
    while let Some(one) = pending.pop() {
        if reached.insert(one) {
            pending.extend(next(one));
        }
    }
    reached
}

impl<'a> Matcher<'_, 'a> {
    /// The units whose endpoints are served together with the code at `at`.
    pub(super) fn units_running(&self, at: At, services: &Services<'a>) -> Units<'a> {
        let roots =
            self.root_files(at).into_iter().map(|file| self.program.source(file).unit_folder).collect();
        let users = closure(roots, |unit| {
            services.needed_by.get(unit).filter(|_| services.is_library(unit)).cloned().unwrap_or_default()
        });
        let start = users.into_iter().chain([self.program.source(at.file).unit_folder]).collect();
        closure(start, |unit| {
            services
                .needs
                .get(unit)
                .into_iter()
                .flatten()
                .copied()
                .filter(|it| services.is_library(it))
                .collect()
        })
    }

    /// The files in which the chains of calls start that lead to `at`.
    fn root_files(&self, at: At) -> Vec<u32> {
        let (program, mut roots) = (self.program, Vec::new());
        let (mut seen, mut pending) = (FxHashSet::<Def>::default(), vec![at]);
        while let Some(at) = pending.pop() {
            let function = program.around(at).filter(|&it| program.def(it).kind.is_callable()).last();
            let Some(function) = function.filter(|_| seen.len() < MAX_CALLERS) else {
                roots.push(at.file);
                continue;
            };
            if !seen.insert(function) {
                continue;
            }
            let before = pending.len();
            pending.extend(self.tracer.usage.callers(function).iter().filter(|&&it| !self.is_test(it)));
            if pending.len() == before {
                // What a base class sets up runs where it is derived from.
                let heirs = program.owner(function).map_or(&[][..], |it| program.hierarchy.subtypes(it));
                let heirs: Vec<_> =
                    heirs.iter().filter(|&&it| !program.is_test(it)).map(|it| it.file).collect();
                roots.extend(if heirs.is_empty() { vec![at.file] } else { heirs });
            }
        }
        roots.extend(roots.is_empty().then_some(at.file));
        roots.sort_unstable();
        roots.dedup();
        roots
    }

    pub(super) fn read_applications(&mut self, registrations: &[Registration<'a>], cover: &mut Cover<'a>) {
        let program = self.program;
        if !registrations.is_empty() {
            cover.services = Services::new(program);
        }
        let starts = registrations.iter().filter(|it| matches!(it.action, AroundAction::Application {}));
        let starts = starts.filter(|it| !self.is_test(it.at));
        let mut roots: Vec<_> = starts.flat_map(|it| self.root_files(it.at)).collect();
        roots.sort_unstable();
        roots.dedup();
        if !(2..=MAX_APPLICATIONS).contains(&roots.len()) {
            return;
        }
        let parts = |module| program.modules.get(module).parts.iter().map(|part| part.0).collect::<Vec<_>>();
        let imported = |file: u32| {
            let imports = program.import_targets(file).iter().flat_map(|target| match *target {
                Target::Inside(_, Some(only)) => vec![only],
                Target::Inside(module, None) => parts(module),
                Target::Outside | Target::Missing => Vec::new(),
            });
            let siblings = program.modules.of(file, None).map(parts).unwrap_or_default();
            imports.chain(siblings).filter(|&it| !program.source(it).code.is_test).collect::<Vec<_>>()
        };
        cover.services.applications = roots.into_iter().map(|root| closure(vec![root], imported)).collect();
    }
}
