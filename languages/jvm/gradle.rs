//! How Gradle runs tests.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use blastline_model::paths;
use blastline_model::testing::{ChosenFile, Invocation, Launch, Project, ProjectFiles, Runner, Setup};
use regex::Regex;

use super::testing::{class_pattern, wrapper};
use crate::pattern;

pub(super) const GRADLE: Invocation = Invocation::new(Runner::Gradle, &["gradle"], gradle, &["--version"]);

/// `project(":api").projectDir = file("services/api")`, in its usual spellings.
static MOVED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"project\(\s*["']:?([\w:.-]+)["']\s*\)\.projectDir\s*=\s*(?:file|new File|File)\(\s*(?:\w+Dir\s*,\s*)?["'](?:\$\{?\w+Dir\}?/)?([^"'$]+)["']\s*\)"#,
    )
});
static RENAMED: LazyLock<Regex> = LazyLock::new(|| pattern(r"(\w*)\.(?:projectDir|name)\s*=[^=]"));
static ANDROID: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^android\s*\{"));
static MULTIPLATFORM: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)multiplatform|commonMain"));

pub(super) fn read_settings(text: &str, setup: &mut Setup) {
    for moved in MOVED.captures_iter(text) {
        setup.add(&format!("project in {}", paths::join("", &moved[2]).unwrap_or_default()), &moved[1]);
    }
    let rest = MOVED.replace_all(text, "");
    setup.mark("computes projects", RENAMED.captures_iter(&rest).any(|it| &it[1] != "rootProject"));
}

pub(super) fn read_build(text: &str, setup: &mut Setup) {
    setup.mark("android", ANDROID.is_match(text));
    setup.mark("flavors", text.contains("productFlavors"));
    setup.mark("multiplatform", MULTIPLATFORM.is_match(text));
}

/// `builds` are the build files above the test, nearest first. There is at least one.
pub(super) fn project(files: &dyn ProjectFiles, builds: &[String], path: &str) -> Project {
    let settings = files.above(path, &["settings.gradle", "settings.gradle.kts"]);
    let top = settings.first().or(builds.last());
    let (root, setup) = (top.map_or("", |it| paths::folder(it)), files.setup(top.map_or("", String::as_str)));
    // A project needs no build file of its own, since the root's may configure it.
    let built = paths::folder(&builds[0]);
    let in_source_set = path.rsplit_once("/src/").or(path.strip_prefix("src/").map(|rest| ("", rest)));
    let (folder, source_set) = match in_source_set.filter(|it| paths::inside(built, it.0).is_some()) {
        Some((folder, rest)) => (folder, rest.split('/').next().unwrap_or_default()),
        None => (built, "test"),
    };
    let (task, takes_names) = task(files.setup(&builds[0]), source_set);
    let inner = paths::inside(root, folder).unwrap_or_default();
    let name = setup
        .all(&format!("project in {inner}"))
        .first()
        .map_or_else(|| inner.replace('/', ":"), |&it| it.to_owned());
    let (start, task) = match name.as_str() {
        "" => (root, format!(":{task}")),
        // Only Gradle can tell its name. Started in its folder, it needs none.
        _ if setup.has("computes projects") => (folder, task.to_owned()),
        _ => (root, format!(":{name}:{task}")),
    };
    let program = Vec::from_iter(wrapper(files, start, "gradlew"));
    let project =
        Project { folder: start.to_owned(), package: Some(task), ..Project::at(Runner::Gradle, None) };
    project.launched(Launch { program, is_unfiltered: !takes_names, ..Launch::default() })
}

/// The task that runs a source set's tests, and whether it takes `--tests`.
fn task<'a>(build: &Setup, source_set: &'a str) -> (&'a str, bool) {
    let (is_android, is_multiplatform) = (build.has("android"), build.has("multiplatform"));
    match source_set {
        "androidInstrumentedTest" => ("connectedAndroidTest", false),
        "jvmTest" => (source_set, true),
        "commonTest" => ("allTests", false),
        _ if is_multiplatform && source_set != "test" => ("allTests", false),
        _ if source_set.starts_with("androidTest") => ("connectedAndroidTest", false),
        "test" if is_android && !build.has("flavors") => ("testDebugUnitTest", true),
        _ if is_android => ("test", false),
        _ if source_set.ends_with("Test") => (source_set, true),
        _ => ("test", true),
    }
}

fn gradle(_: &str, files: &[ChosenFile<'_>], by_name: bool) -> Vec<String> {
    let mut tasks = BTreeMap::<_, BTreeSet<_>>::new();
    for chosen in files {
        let patterns = tasks.entry(chosen.file.package.as_deref().unwrap_or("test")).or_default();
        for (class, methods) in chosen.classes(by_name).into_iter().filter(|_| chosen.takes_names()) {
            let class = class_pattern(class);
            match methods {
                Some(methods) => patterns.extend(methods.iter().map(|method| format!("{class}.{method}"))),
                None => patterns.extend([format!("{class}$*"), class]),
            }
        }
    }
    let arguments = tasks.into_iter().flat_map(|(task, patterns)| {
        [task.to_owned()].into_iter().chain(patterns.into_iter().map(|it| format!("--tests={it}")))
    });
    arguments.collect()
}
