//! Gradle's build and settings scripts, properties and version catalogs.

use std::sync::LazyLock;

use blastline_model::manifest::{Dependency, Ecosystem, Manifest, VersionSource};
use blastline_model::{Problem, paths};
use regex::Regex;

use super::maven::artifact;
use super::{code_lines, dependency, lines, without_comments};
use crate::files::document;

pub(super) fn read(path: &str, text: &str, _: &mut Vec<Problem>) -> Manifest {
    static COORDINATES: LazyLock<Regex> =
        pattern!(r#"["']([A-Za-z][\w.-]*):([A-Za-z][\w.-]*)(?::([^"':@]+))?[^"'\s]*["']"#);
    static NAMED: LazyLock<Regex> = pattern!(
        r#"group\s*[:=]\s*["']([\w.-]+)["']\s*,\s*name\s*[:=]\s*["']([\w.-]+)["'](?:\s*,\s*version\s*[:=]\s*["']([^"']+))?"#
    );
    static PROJECT: LazyLock<Regex> =
        pattern!(r#"[\w(]\s*\(?project\(\s*(?:path\s*[:=]\s*)?["']:([\w:.-]+)"#);
    static CATALOG: LazyLock<Regex> = pattern!(r"[\s(]libs\.([\w.]+)");
    static VARIABLE: LazyLock<Regex> =
        pattern!(r#"^(?:def |val |var |ext\.)?\s*(\w+)(?:\s*:\s*String)?\s*=\s*["']([^"']*)"#);
    static STRING: LazyLock<Regex> = pattern!(r#"["']:?([\w:.-]+)["']"#);

    let file = paths::file_name(path).to_ascii_lowercase();
    let mut manifest =
        Manifest { marks_unit: file.starts_with("build.gradle"), ..Manifest::new(Ecosystem::Maven) };
    let mut in_include = false;
    for (number, line) in (1..).zip(without_comments(text, "//").lines()) {
        let at = (number, number);
        if file.starts_with("settings.") {
            in_include |= line.starts_with("include");
            let members = STRING.captures_iter(line).filter(|_| in_include);
            manifest.members.extend(members.map(|found| found[1].replace(':', "/")));
            in_include &= line.ends_with([',', '(']);
            continue;
        }
        if let Some(found) = VARIABLE.captures(line).filter(|_| !NAMED.is_match(line)) {
            let project = paths::file_name(paths::folder(path));
            if &found[1] == "group" && !project.is_empty() {
                (manifest.name, manifest.name_lines) = (Some(format!("{}:{project}", &found[2])), Some(at));
            }
            manifest.versions.push((found[1].to_owned(), number));
            continue;
        }
        for found in COORDINATES.captures_iter(line).chain(NAMED.captures_iter(line)) {
            manifest.dependencies.push(artifact(
                &found[1],
                &found[2],
                found.get(3).map(|it| it.as_str()),
                at,
            ));
        }
        for found in PROJECT.captures_iter(line) {
            manifest
                .dependencies
                .push(Dependency { provides: Vec::new(), ..dependency(&format!(":{}", &found[1]), at) });
        }
        let aliases = CATALOG
            .captures_iter(line)
            .filter(|it| !it[1].starts_with("plugins.") && !it[1].starts_with("versions."));
        for alias in aliases.map(|found| format!("libs.{}", &found[1])) {
            let version_from = Some(VersionSource::Dependency(alias.clone()));
            manifest.dependencies.push(Dependency {
                provides: Vec::new(),
                version_from,
                ..dependency(&alias, at)
            });
        }
    }
    manifest
}

pub(super) fn read_properties(_: &str, text: &str, _: &mut Vec<Problem>) -> Manifest {
    let names = code_lines(text, "#")
        .filter_map(|(number, line)| Some((line.split_once('=')?.0.trim().to_owned(), number)));
    Manifest { marks_unit: false, versions: names.collect(), ..Manifest::new(Ecosystem::Maven) }
}

pub(super) fn read_catalog(_: &str, text: &str, problems: &mut Vec<Problem>) -> Manifest {
    let root = document::toml(text, problems);
    let libraries = root["libraries"].entries().filter_map(|(alias, library)| {
        let mut parts = library["module"].or(library).text().into_iter().flat_map(|module| module.split(':'));
        let (group, id) =
            (parts.next().or(library["group"].text())?, parts.next().or(library["name"].text())?);
        Some(Dependency {
            alias: Some(format!("libs.{}", alias.replace(['-', '_'], "."))),
            version_from: library["version"]["ref"].string().map(VersionSource::Variable),
            ..artifact(group, id, None, lines(library))
        })
    });
    Manifest {
        marks_unit: false,
        dependencies: libraries.collect(),
        versions: root["versions"]
            .entries()
            .map(|(name, value)| (name.to_owned(), value.first_line))
            .collect(),
        ..Manifest::new(Ecosystem::Maven)
    }
}
