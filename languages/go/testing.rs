//! How Go's tests are found and run.

use std::collections::BTreeSet;

use blastline_model::paths;
use blastline_model::rules::Words;
use blastline_model::testing::{
    ChosenFile, Extent, Invocation, Launch, Loading, Project, ProjectFiles, Runner, Setup, Testing,
    join_sorted,
};

use super::constraints;

pub(super) static TESTING: Testing = Testing {
    is_project_file: |name| Words("go.mod go.sum go.work go.work.sum").has(name),
    is_test_file: |path| paths::stem(path).ends_with("_test"),
    is_data: |path| path.split('/').any(|name| name == "testdata" || name.starts_with(['_', '.'])),
    owns_data: |test, data| test.ends_with("_test.go") && data.contains("testdata/"),
    on_request: Words("Benchmark*"),
    loading: Loading::Folders,
    is_private: |name| !name.starts_with(char::is_uppercase),
    finds_unused_code: false,
    read_setup,
    ..Testing::new(&[GO], project)
};

const GO: Invocation = Invocation {
    has_one_filter: true,
    ..Invocation::new(Runner::Go, &["go", "test"], go, &["-run", "^$", "unsafe"])
};

fn read_setup(path: &str, text: &str, setup: &mut Setup) {
    if paths::extension(path) == "go" {
        match constraints::tags(text) {
            Some(tags) => tags.iter().for_each(|tag| setup.add("tag", tag)),
            None => setup.mark("elsewhere", path.ends_with("_test.go")),
        }
    }
}

fn project(files: &dyn ProjectFiles, path: &str) -> Project {
    let (setup, mut package) = (files.setup(path), files.files_in(paths::folder(path)));
    let mut tags = setup.all("tag");
    // Its package may have nothing to test without a tag.
    package.retain(|it| paths::extension(it) == "go" && !it.ends_with("_test.go"));
    if let Some(first) =
        package.first().filter(|_| tags.is_empty() && package.iter().all(|it| files.setup(it).has("tag")))
    {
        tags = files.setup(first).all("tag");
    }
    let options = Vec::from_iter((!tags.is_empty()).then(|| format!("-tags={}", tags.join(","))));
    let project = Project::at(Runner::Go, files.above(path, &["go.mod"]).first());
    let is_elsewhere = setup.has("elsewhere") || constraints::is_named_for_elsewhere(paths::file_name(path));
    let caveat = is_elsewhere.then_some("has a build constraint that no tag meets on Linux and amd64");
    Project { caveat, ..project.launched(Launch { options, ..Launch::default() }) }
}

/// One pattern serves all packages, so a namesake in another of them runs too.
fn go(folder: &str, files: &[ChosenFile<'_>], by_name: bool) -> Vec<String> {
    let has = |extent| files.iter().any(|it| it.file.extent == extent);
    let mut arguments = Vec::new();
    if by_name && has(Extent::Listed) && !has(Extent::Unlisted) {
        arguments = vec![
            "-run".to_owned(),
            format!(
                "^({})$",
                join_sorted(files.iter().flat_map(|it| &it.tests).map(|it| it.name.clone()), "|")
            ),
        ];
    }
    let packages: BTreeSet<_> =
        files.iter().map(|it| paths::relative(folder, paths::folder(&it.file.path))).collect();
    arguments.into_iter().chain(packages).collect()
}
