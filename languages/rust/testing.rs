//! How Rust's tests are found and run.

use std::collections::BTreeSet;

use blastline_model::paths;
use blastline_model::rules::Words;
use blastline_model::testing::{
    ChosenFile, Extent, Invocation, Launch, Project, ProjectFiles, Runner, SelectedTest, Setup, Testing,
};

use super::features;

pub(super) static TESTING: Testing = Testing {
    is_project_file: |name| Words("Cargo.toml Cargo.lock build.rs rust-toolchain*").has(name),
    is_test_file: |path| paths::file_name(paths::folder(path)) == "tests" && paths::stem(path) != "mod",
    has_inline_tests: true,
    // Cargo builds a crate's programs for its integration tests to start.
    program_tests: Some("tests"),
    read_setup,
    examples,
    extends_outside_types: true,
    ..Testing::new(&[CARGO, RUSTDOC], project)
};

const CARGO: Invocation = Invocation {
    options_add_up: true,
    ..Invocation::new(Runner::Cargo, &["cargo", "test"], cargo, &["--help"])
};
const RUSTDOC: Invocation = Invocation {
    options_add_up: true,
    ..Invocation::new(
        Runner::Rustdoc,
        &["cargo", "test", "--doc"],
        |_, files, _| packages(files),
        &["--help"],
    )
};

fn read_setup(path: &str, text: &str, setup: &mut Setup) {
    if paths::file_name(path) == "Cargo.toml" {
        features::read_manifest(text, setup);
    } else if paths::extension(path) == "rs" {
        features::read_source(text, setup);
        setup.mark(
            Setup::EXAMPLES,
            text.contains("doc = include_str!") || text.contains("```") && has_examples(text),
        );
    }
}

fn has_examples(text: &str) -> bool {
    let docs =
        text.lines().map(str::trim_start).filter_map(|it| it.strip_prefix("///").or(it.strip_prefix("//!")));
    let mut openings = docs.filter_map(|it| it.trim_start().strip_prefix("```")).step_by(2);
    let is_run =
        |word: &str| word.is_empty() || Words("rust should_panic no_run compile_fail edition*").has(word);
    openings.any(|it| it.split([',', ' ', '`']).all(is_run))
}

fn project(files: &dyn ProjectFiles, path: &str) -> Project {
    with_features(files, path, false)
}

fn with_features(files: &dyn ProjectFiles, path: &str, for_examples: bool) -> Project {
    let manifests = files.above(path, &["Cargo.toml"]);
    let package = manifests.first().and_then(|it| files.published_name(it));
    let mut project = Project::at(Runner::Cargo, manifests.first());
    if let Some((manifest, package)) = manifests.first().zip(package.as_ref()) {
        let builds = features::builds(files, manifest, package, path, for_examples).into_iter();
        project.launches = builds.map(|options| Launch { options, ..Launch::default() }).collect();
    }
    Project { package, ..project }
}

/// Only a library's examples are run.
fn examples(files: &dyn ProjectFiles, path: &str) -> Option<Project> {
    let project = with_features(files, path, true);
    let manifest = files.setup(&paths::join(&project.folder, "Cargo.toml")?);
    let has_library = manifest.has("library") || files.has_file(&paths::join(&project.folder, "src/lib.rs")?);
    (has_library && !manifest.has("no doc tests")).then_some(Project { runner: Runner::Rustdoc, ..project })
}

fn packages(files: &[ChosenFile<'_>]) -> Vec<String> {
    let packages: BTreeSet<_> = files.iter().filter_map(|it| it.file.package.as_ref()).collect();
    packages.into_iter().map(|name| format!("--package={name}")).collect()
}

/// A filter matches any test whose path holds it, so a file's own module needs no naming.
fn cargo(_: &str, files: &[ChosenFile<'_>], by_name: bool) -> Vec<String> {
    let mut arguments = packages(files);
    if by_name && files.iter().all(|it| it.file.extent != Extent::Unlisted) {
        let path = |test: &SelectedTest| {
            test.scope.iter().chain([&test.name]).cloned().collect::<Vec<_>>().join("::")
        };
        arguments.extend(["--tests".to_owned(), "--".to_owned()]);
        arguments
            .extend(files.iter().flat_map(|it| it.tests.iter().copied()).map(path).collect::<BTreeSet<_>>());
    } else {
        arguments.push("--no-fail-fast".to_owned());
    }
    arguments
}
