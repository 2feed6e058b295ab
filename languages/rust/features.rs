//! The features that tests need, as source files and manifests write them.

use std::sync::LazyLock;

use blastline_model::paths;
use blastline_model::testing::{ProjectFiles, Setup};
use regex::Regex;

use crate::pattern;

/// A `cfg`, the attributes after it, and how its item starts.
static GATE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(#\[[\w:]*test\]\s*)?#(!?)\[cfg\(([^\]]*)\)\]((?:\s*(?:#\[[^\]]*\]|//.*))*)\s*(?:pub(?:\([^)]*\))?\s+)?(?:mod\s+(\w+)\s*([;{]))?",
    )
});
static FEATURE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(not\(\s*)?feature\s*=\s*"([^"]+)""#));

/// Notes the features around a file's tests, and those around each module that it declares.
pub(super) fn read_source(text: &str, setup: &mut Setup) {
    if !text.contains("feature") {
        return;
    }
    let has_tests = text.contains("test]") || text.contains("test(");
    for gate in GATE.captures_iter(text) {
        let group = |at: usize| gate.get(at).map_or("", |it| it.as_str());
        let is_on_tests = !group(1).is_empty() || group(4).contains("test") || group(6) == "{" && has_tests;
        let key = match (group(2), group(6)) {
            ("!", _) => "file needs".to_owned(),
            (_, ";") => format!("module {} needs", group(5)),
            _ if is_on_tests => "tests need".to_owned(),
            _ if follows_example(&text[..gate.get(0).map_or(0, |it| it.start())])
                || group(4).contains("```") =>
            {
                "examples need".to_owned()
            }
            _ => continue,
        };
        let wanted = if group(3).trim_start().starts_with("any") { 1 } else { usize::MAX };
        for feature in FEATURE.captures_iter(group(3)).take(wanted) {
            match feature.get(1) {
                None => setup.add(&key, &feature[2]),
                Some(_) if is_on_tests => setup.add("tests shun", &feature[2]),
                Some(_) => {}
            }
        }
    }
}

/// Whether the doc comment at the end of some source has an example.
fn follows_example(before: &str) -> bool {
    let lines = before.trim_end().lines().rev().map(str::trim_start);
    lines.take_while(|it| it.starts_with("///")).any(|it| it.contains("```"))
}

/// Notes each target's required features, and what the manifest says of its library.
pub(super) fn read_manifest(text: &str, setup: &mut Setup) {
    let Ok(manifest) = text.parse::<toml::Table>() else { return };
    let strings = |list: Option<&toml::Value>| -> Vec<String> {
        let items = list.and_then(toml::Value::as_array).into_iter().flatten();
        items.filter_map(|it| it.as_str().map(str::to_owned)).collect()
    };
    for (kind, folder) in
        [("test", "tests"), ("bin", "src/bin"), ("example", "examples"), ("bench", "benches")]
    {
        for target in manifest.get(kind).and_then(toml::Value::as_array).into_iter().flatten() {
            let written = |key: &str| target.get(key).and_then(toml::Value::as_str);
            let name = written("name").unwrap_or_default();
            let mut files = vec![format!("{folder}/{name}.rs"), format!("{folder}/{name}/main.rs")];
            files.extend(written("path").and_then(|it| paths::join("", it)));
            files.extend((kind == "bin" && written("path").is_none()).then(|| "src/main.rs".to_owned()));
            for feature in strings(target.get("required-features")) {
                files.iter().for_each(|file| setup.add(&format!("target {file} needs"), &feature));
            }
        }
    }
    strings(manifest.get("features").and_then(|it| it.get("default")))
        .iter()
        .for_each(|it| setup.add("default", it));
    let library = manifest.get("lib");
    setup.mark("library", library.is_some());
    setup.mark("no doc tests", library.and_then(|it| it.get("doctest")?.as_bool()) == Some(false));
}

/// The options of each build that it takes to run all the tests of a file, or else its examples.
pub(super) fn builds(
    files: &dyn ProjectFiles,
    manifest: &str,
    package: &str,
    path: &str,
    for_examples: bool,
) -> Vec<Vec<String>> {
    let (root, own, settings) = (paths::folder(manifest), files.setup(path), files.setup(manifest));
    let mut needed = own.all("file needs");
    needed.extend(settings.all(&format!("target {} needs", paths::inside(root, path).unwrap_or(path))));
    let mut module =
        if paths::stem(path) == "mod" { paths::file_name(paths::folder(path)) } else { paths::stem(path) };
    for folder in paths::upward(paths::folder(path)).take_while(|it| *it != root) {
        for parent in ["/mod.rs", "/lib.rs", "/main.rs", ".rs"].map(|ending| format!("{folder}{ending}")) {
            let setup = files.setup(&parent);
            needed.extend(setup.all("file needs"));
            needed.extend(setup.all(&format!("module {module} needs")));
            if parent.ends_with("/main.rs") && files.has_file(&parent) {
                needed.extend(
                    settings.all(&format!("target {} needs", paths::inside(root, &parent).unwrap_or(path))),
                );
            }
        }
        module = paths::file_name(folder);
    }
    let options = |mut features: Vec<&str>| -> Vec<String> {
        features.sort_unstable();
        features.dedup();
        let option = |it: &&str| {
            if it.contains('/') { format!("--features={it}") } else { format!("--features={package}/{it}") }
        };
        features.iter().map(option).collect()
    };
    if for_examples {
        return vec![options([needed, own.all("examples need")].concat())];
    }
    let (wanted, shunned) = (own.all("tests need"), own.all("tests shun"));
    let mut builds = vec![options([needed.clone(), wanted].concat())];
    if !shunned.is_empty() {
        let is_default = settings.all("default").iter().any(|it| shunned.contains(it));
        builds.push(
            options(needed)
                .into_iter()
                .chain(is_default.then(|| "--no-default-features".to_owned()))
                .collect(),
        );
    }
    builds.dedup();
    builds
}
