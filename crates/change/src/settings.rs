//! Changed settings files that the graph does not cover, and the services that run with them.
//!
//! One line such as `server.servlet.context-path=/v2` moves every route, and no edge shows it.

mod files;

use std::collections::BTreeSet;

use blastline_graph::words::list;
use blastline_graph::{Place, System};
use blastline_model::report::{Gap, Impact, ImpactedService};
use blastline_model::skipped::Reason;
use blastline_model::{Provenance, paths};

use crate::{ChangedFile, FileStatus, Level, Rule, coverage};

pub struct SettingsFile {
    path: String,
    services: BTreeSet<String>,
}

/// `sides` holds the head's system and the base's, and `repo` is the changed repository's number.
pub fn changed(files: &[ChangedFile], sides: [&System; 2], repo: u32) -> Vec<SettingsFile> {
    let never_settings = [
        coverage::DOCUMENTATION,
        coverage::LOCK_FILE,
        coverage::CONFIGURATION,
        Reason::Vendored.name(),
        Reason::Built.name(),
    ];
    let uncovered =
        files.iter().filter(|it| it.uncovered.as_deref().is_some_and(|it| !never_settings.contains(&it)));
    let found = uncovered.map(|file| {
        // A file that goes with its service lies, in the head, above all the others.
        let sides = if file.status == FileStatus::Removed { [sides[1], sides[0]] } else { sides };
        let services = file.previous_path.iter().chain([&file.path]).flat_map(|path| {
            sides
                .into_iter()
                .map(|system| services_of(path, system, repo))
                .find(|it| !it.is_empty())
                .unwrap_or_default()
        });
        SettingsFile { path: file.path.clone(), services: services.collect() }
    });
    found.filter(|it| !it.services.is_empty()).collect()
}

/// Those of the unit that holds the file. One that lies above several services, as `config/orders.yml`
/// may, belongs to those that its path names, or else to them all.
fn services_of(path: &str, system: &System, repo: u32) -> Vec<String> {
    let names =
        |place: &Place| Vec::from_iter(place.services.iter().map(|&at| system.services[at].name.to_string()));
    let holder = paths::upward(paths::folder(path)).find_map(|folder| system.place_at(repo, &folder.into()));
    let holder = holder.map(|at| &system.places[at]);
    let folder = holder.map_or("", |it| &it.unit.folder);
    if !paths::inside(folder, path).is_some_and(files::may_configure) {
        return Vec::new();
    }
    let below = system.places.iter().filter(|it| {
        it.repo == repo && it.unit.folder != folder && paths::inside(folder, &it.unit.folder).is_some()
    });
    let below: Vec<_> = below.flat_map(names).collect();

    let words =
        |text: &str| format!("-{}-", text.to_lowercase().replace(|it: char| !it.is_alphanumeric(), "-"));
    let named: Vec<_> = below.iter().filter(|name| words(path).contains(&words(name))).cloned().collect();
    match holder.map(names).unwrap_or_default() {
        own if !own.is_empty() || !named.is_empty() => [own, named].concat(),
        _ if files::is_named_as_settings(path) => below,
        _ => Vec::new(),
    }
}

/// Makes each file's gap say whose settings it holds.
pub fn name_services(gaps: &mut [Gap], files: &[SettingsFile]) {
    for gap in gaps {
        if let Some(file) = files.iter().find(|it| gap.file.as_ref() == Some(&it.path)) {
            let services = list(&file.services, 3);
            gap.reason = format!(
                "{} changed (settings of {services}); any endpoint there may depend on it",
                file.path
            );
        }
    }
}

/// A service whose settings change is itself changed, whatever else reaches it.
pub fn add_services(impact: &mut Impact, files: &[SettingsFile]) {
    let confidence = Provenance::AstInferred.fixed_confidence().unwrap_or_default();
    for name in services(files) {
        match impact.services.iter_mut().find(|it| it.name == *name) {
            Some(known) => (known.depth, known.is_async) = (0, false),
            None => impact.services.push(ImpactedService {
                name: name.clone(),
                depth: 0,
                confidence,
                is_async: false,
            }),
        }
    }
    impact.services.sort_by_key(|service| (service.is_async, service.depth));
}

pub fn rule(files: &[SettingsFile]) -> Option<Rule> {
    (!files.is_empty()).then(|| Rule {
        name: "service_settings".to_owned(),
        level: Level::Medium,
        reason: format!(
            "it changes the settings of {}, in {}",
            list(services(files).iter().map(|name| format!("`{name}`")), 3),
            list(files.iter().map(|it| format!("`{}`", it.path)), 2)
        ),
    })
}

fn services(files: &[SettingsFile]) -> BTreeSet<&String> {
    files.iter().flat_map(|it| &it.services).collect()
}
