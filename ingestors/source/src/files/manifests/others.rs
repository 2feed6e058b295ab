//! The manifests of languages whose code is not parsed: PHP, Ruby, Swift and Dart.

use std::sync::LazyLock;

use blastline_model::manifest::{Dependency, Ecosystem, Manifest};
use blastline_model::{Problem, paths};
use regex::Regex;

use super::{code_lines, dependency, lines, set_name, without_comments};
use crate::files::document::{self, Lines};

pub(super) fn read_composer(_: &str, text: &str, problems: &mut Vec<Problem>) -> Manifest {
    let root = document::json(text, problems);
    let mut manifest = Manifest::new(Ecosystem::Composer);
    set_name(&mut manifest, &root);
    // Names without a vendor are PHP itself and its extensions.
    let packages =
        root["require"].entries().chain(root["require-dev"].entries()).filter(|it| it.0.contains('/'));
    manifest.dependencies = packages.map(|(name, version)| dependency(name, lines(version))).collect();
    let local = root["repositories"].items().iter().filter(|it| it["type"].text() == Some("path"));
    manifest.members = local.filter_map(|repository| repository["url"].string()).collect();
    manifest
}

pub(super) fn read_pubspec(_: &str, text: &str, problems: &mut Vec<Problem>) -> Manifest {
    let root = document::yaml(text, problems).into_iter().next().unwrap_or_default();
    let mut manifest = Manifest::new(Ecosystem::Pub);
    set_name(&mut manifest, &root);
    let entries =
        ["dependencies", "dev_dependencies", "dependency_overrides"].iter().flat_map(|it| root[it].entries());
    let packages = entries
        .map(|(name, it)| Dependency { local_path: it["path"].string(), ..dependency(name, lines(it)) });
    manifest.dependencies = packages.collect();
    manifest.members = root["workspace"].strings();
    manifest
}

pub(super) fn read_gems(_: &str, text: &str, _: &mut Vec<Problem>) -> Manifest {
    static GEM: LazyLock<Regex> = pattern!(r#"^(?:gem|\w+\.add_\w*dependency)[\s(]+["']([^"']+)"#);
    static PATH: LazyLock<Regex> = pattern!(r#"(?:path:|:path\s*=>)\s*["']([^"']+)"#);
    static NAME: LazyLock<Regex> = pattern!(r#"^\w+\.name\s*=\s*["']([^"']+)"#);

    let mut manifest = Manifest::new(Ecosystem::Gem);
    for (number, line) in code_lines(text, "#") {
        if let Some(gem) = GEM.captures(line) {
            let local_path = PATH.captures(line).map(|found| found[1].to_owned());
            manifest.dependencies.push(Dependency { local_path, ..dependency(&gem[1], (number, number)) });
        } else if let Some(name) = NAME.captures(line) {
            (manifest.name, manifest.name_lines) = (Some(name[1].to_owned()), Some((number, number)));
        }
    }
    manifest
}

pub(super) fn read_swift(_: &str, text: &str, _: &mut Vec<Problem>) -> Manifest {
    static NAME: LazyLock<Regex> = pattern!(r#"\bPackage\(\s*name:\s*"([^"]+)""#);
    static PACKAGE: LazyLock<Regex> = pattern!(
        r#"\.package\(\s*(?:name:\s*"[^"]*"\s*,\s*)?(url|path|id):\s*"([^"]+)"(?:[^()]|\([^()]*\))*\)"#
    );

    let text = without_comments(text, "//");
    let lines = Lines::of(&text);
    let mut manifest = Manifest::new(Ecosystem::Swift);
    if let Some(name) = NAME.captures(&text).and_then(|found| found.get(1)) {
        (manifest.name, manifest.name_lines) =
            (Some(name.as_str().to_owned()), Some(lines.spanning(name.range())));
    }
    for found in PACKAGE.captures_iter(&text) {
        let name = paths::file_name(found[2].trim_end_matches('/')).trim_end_matches(".git");
        let local_path = (&found[1] == "path").then(|| found[2].to_owned());
        manifest
            .dependencies
            .push(Dependency { local_path, ..dependency(name, lines.spanning(found.get_match().range())) });
    }
    manifest
}
