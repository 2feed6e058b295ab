//! `package.json` and `pnpm-workspace.yaml`.

use blastline_model::Problem;
use blastline_model::manifest::{Dependency, Ecosystem, Manifest, PathMapping, VersionSource};

use super::{dependency, lines, set_name};
use crate::files::document::{self, Value};

const SECTIONS: [&str; 6] = [
    "dependencies",
    "devDependencies",
    "peerDependencies",
    "optionalDependencies",
    "overrides",
    "resolutions",
];

pub(super) fn read(_: &str, text: &str, problems: &mut Vec<Problem>) -> Manifest {
    let root = document::json(text, problems);
    let mut manifest = Manifest::new(Ecosystem::Npm);
    set_name(&mut manifest, &root);
    let entries = SECTIONS.iter().flat_map(|section| root[section].entries());
    manifest.dependencies = entries.map(|(name, version)| package(name, version)).collect();
    manifest.members = root["workspaces"]["packages"].or(&root["workspaces"]).strings();
    manifest.aliases = root["imports"].entries().map(|(pattern, value)| mapping(pattern, value)).collect();
    if root["jest"].exists() || root["babel"].exists() || root["_moduleAliases"].exists() {
        manifest.bundler_aliases = super::bundlers::aliases("package.json", text);
    }
    manifest.exports = exports(&root);
    manifest.programs = targets(&root["bin"]);
    // `{"type": "module"}` alone only tells Node how to load the files beside it.
    manifest.marks_unit =
        root.entries().any(|(key, _)| !matches!(key, "type" | "sideEffects" | "main" | "module" | "types"))
            || root.entries().next().is_none();
    manifest
}

pub(super) fn read_pnpm_workspace(_: &str, text: &str, problems: &mut Vec<Problem>) -> Manifest {
    let root = document::yaml(text, problems).into_iter().next().unwrap_or_default();
    let catalogs = root["catalogs"].entries().map(|(_, catalog)| catalog).chain([&root["catalog"]]);
    Manifest {
        marks_unit: false,
        members: root["packages"].strings(),
        dependencies: catalogs
            .flat_map(Value::entries)
            .map(|(name, version)| package(name, version))
            .collect(),
        ..Manifest::new(Ecosystem::Npm)
    }
}

fn package(name: &str, version: &Value) -> Dependency {
    let mut package = dependency(name, lines(version));
    match version.text().and_then(|text| text.split_once(':')) {
        Some(("file" | "link" | "portal", folder)) => package.local_path = Some(folder.to_owned()),
        Some(("workspace", folder)) if folder.starts_with('.') => {
            package.local_path = Some(folder.to_owned())
        }
        Some(("catalog", _)) => package.version_from = Some(VersionSource::Dependency(name.to_owned())),
        Some(("npm", real)) => {
            let end = real.rfind('@').filter(|&at| at > 0).unwrap_or(real.len());
            (package.name, package.alias) = (real[..end].to_owned(), Some(name.to_owned()));
        }
        _ => {}
    }
    if let Some(typed) = name.strip_prefix("@types/") {
        let scoped = typed.split_once("__").map(|(scope, name)| format!("@{scope}/{name}"));
        package.provides = vec![scoped.unwrap_or_else(|| typed.to_owned())];
    }
    package
}

fn exports(root: &Value) -> Vec<PathMapping> {
    let subpaths = root["exports"].entries().filter(|(pattern, _)| pattern.starts_with('.'));
    let mut exports: Vec<_> = subpaths.map(|(pattern, value)| mapping(pattern, value)).collect();
    let mut main = match exports.iter().position(|it| it.pattern == ".") {
        Some(place) => exports.remove(place).targets,
        None if exports.is_empty() => targets(&root["exports"]),
        None => Vec::new(),
    };
    main.extend(["source", "module", "main", "types", "typings"].iter().filter_map(|key| root[key].string()));
    main.sort_by_key(|target| target.contains(".d."));
    if !main.is_empty() {
        exports.insert(0, PathMapping { pattern: ".".to_owned(), targets: main });
    }
    exports
}

fn mapping(pattern: &str, value: &Value) -> PathMapping {
    PathMapping { pattern: pattern.to_owned(), targets: targets(value) }
}

/// The paths under all conditions. Declaration files come last, since they hold no code.
fn targets(value: &Value) -> Vec<String> {
    let mut targets: Vec<_> = value.descendants().filter_map(|(_, it)| it.string()).collect();
    targets.sort_by_key(|target| target.contains(".d."));
    targets
}
