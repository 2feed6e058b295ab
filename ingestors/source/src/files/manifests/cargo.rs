//! `Cargo.toml`.

use blastline_model::Problem;
use blastline_model::manifest::{Dependency, Ecosystem, Manifest, PathMapping, VersionSource};

use super::{dependency, lines, set_name};
use crate::files::document::{self, Value};

pub(super) fn read(_: &str, text: &str, problems: &mut Vec<Problem>) -> Manifest {
    let root = document::toml(text, problems);
    let mut manifest = Manifest::new(Ecosystem::Cargo);
    set_name(&mut manifest, &root["package"]);
    manifest.members = root["workspace"]["members"].strings();
    manifest.programs = root["bin"].items().iter().filter_map(|bin| bin["path"].string()).collect();
    if root["package"].exists() {
        let library = root["lib"]["path"].string().unwrap_or_else(|| "src/lib.rs".to_owned());
        manifest.exports.push(PathMapping { pattern: ".".to_owned(), targets: vec![library] });
    }
    let tables = [&root, &root["workspace"]].into_iter().chain(root["target"].entries().map(|(_, it)| it));
    let sections =
        tables.flat_map(|it| [&it["dependencies"], &it["dev-dependencies"], &it["build-dependencies"]]);
    let entries = sections.chain(root["patch"].entries().map(|(_, it)| it)).flat_map(Value::entries);
    manifest.dependencies = entries.map(|(key, value)| package(key, value)).collect();
    manifest
}

fn package(key: &str, value: &Value) -> Dependency {
    let published = value["package"].text();
    Dependency {
        alias: published.map(|_| key.to_owned()),
        local_path: value["path"].string(),
        provides: vec![key.replace('-', "_")],
        version_from: value["workspace"].exists().then(|| VersionSource::Dependency(key.to_owned())),
        ..dependency(published.unwrap_or(key), lines(value))
    }
}
