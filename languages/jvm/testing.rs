//! How Java's and Kotlin's tests are found and run.

use blastline_model::paths;
use blastline_model::rules::Words;
use blastline_model::testing::{Project, ProjectFiles, Setup, Testing};

use super::{gradle, maven};

pub(super) static TESTING: Testing = Testing {
    is_project_file: |name| {
        Words("pom.xml build.gradle* settings.gradle* gradle.properties gradle.lockfile").has(name)
    },
    is_test_file: |path| paths::stem(path).ends_with("Test") || paths::stem(path).ends_with("Tests"),
    runner_files: Words("gradlew mvnw"),
    read_setup,
    ..Testing::new(&[maven::MAVEN, maven::FAILSAFE, gradle::GRADLE], project)
};

fn read_setup(path: &str, text: &str, setup: &mut Setup) {
    match paths::file_name(path) {
        "pom.xml" => maven::read(text, setup),
        "settings.gradle" | "settings.gradle.kts" => gradle::read_settings(text, setup),
        "build.gradle" | "build.gradle.kts" => gradle::read_build(text, setup),
        _ => {}
    }
}

fn project(files: &dyn ProjectFiles, path: &str) -> Project {
    let (poms, builds) =
        (files.above(path, &["pom.xml"]), files.above(path, &["build.gradle", "build.gradle.kts"]));
    let depth = |manifests: &[String]| manifests.first().map(|it| paths::folder(it).len());
    if depth(&poms) >= depth(&builds) {
        maven::project(files, &poms, path)
    } else {
        gradle::project(files, &builds, path)
    }
}

/// The script that starts the version which the repository pins, as seen from `folder`.
pub(super) fn wrapper(files: &dyn ProjectFiles, folder: &str, name: &str) -> Option<String> {
    Some(paths::relative(folder, files.above(&paths::join(folder, name)?, &[name]).first()?))
}

/// A class's name as a pattern, in which nothing else has a meaning.
pub(super) fn class_pattern(class: &str) -> String {
    class.replace(|c: char| !c.is_alphanumeric() && c != '_', "*")
}
