//! How Python's tests are found and run.

use std::collections::BTreeSet;

use blastline_model::graph::NodeFlags;
use blastline_model::rules::Words;
use blastline_model::stored::StoredNode;
use blastline_model::testing::{
    ChosenFile, Extent, Invocation, Loading, Project, ProjectFiles, Runner, Setup, Testing, is_in_test_folder,
};
use blastline_model::{NodeKind, paths};

pub(super) static TESTING: Testing = Testing {
    is_project_file: |name| PROJECT_FILES.has(name),
    is_test_file: |path| paths::stem(path).starts_with("test_") || paths::stem(path).ends_with("_test"),
    holds_no_tests: |path| LOADED_FIRST.has(paths::file_name(path)) || paths::extension(path) == "pyi",
    test_class_names: Words("Test*"),
    collects_class,
    overrides_hide_tests: true,
    loading: Loading::Files,
    loaded_first: LOADED_FIRST,
    is_special: |name| name.starts_with("__") && name.ends_with("__"),
    declaring_makes_values: false,
    has_unmarked_overrides: true,
    inherited_tests: Words("test*"),
    runner_files: Words("pytest.ini .pytest.ini pytest.toml tox.ini"),
    read_setup,
    examples,
    ..Testing::new(&[PYTEST, MANAGE, DOCTEST], project)
};

const PYTEST: Invocation = Invocation::new(Runner::Pytest, &["pytest"], pytest, &["--version"]);
const MANAGE: Invocation =
    Invocation::new(Runner::Manage, &["python3", "manage.py", "test"], labels, &["--help"]);
const DOCTEST: Invocation =
    Invocation::new(Runner::Doctest, &["pytest", "--doctest-modules"], pytest, &["--version"]);
/// Where pytest finds its settings.
const SETTINGS: &[&str] =
    &["pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg"];
const LOADED_FIRST: Words = Words("__init__.py conftest.py");
const PROJECT_FILES: Words = Words(
    "pyproject.toml setup.py setup.cfg tox.ini pytest.ini .pytest.ini pytest.toml requirements* Pipfile* \
     poetry.lock uv.lock pdm.lock",
);

/// As pytest does with its default settings.
fn collects_class(lineage: &[&StoredNode], members: &[&StoredNode]) -> bool {
    let (class, has) = (lineage[0], |name: &str| members.iter().any(|it| it.name == name));
    let is_unittest = lineage.iter().any(|it| it.flags.contains(NodeFlags::TEST_SUITE));
    class.kind == NodeKind::Class
        && !has("__test__")
        && (is_unittest || class.name.starts_with("Test") && !has("__init__") && !has("__new__"))
}

fn read_setup(path: &str, text: &str, setup: &mut Setup) {
    let name = paths::file_name(path);
    if SETTINGS.contains(&name) {
        setup.mark("runs examples", text.contains("--doctest-modules"));
        let mut own = text
            .lines()
            .skip_while(|it| !(it.starts_with('[') && it.contains("pytest")))
            .skip(1)
            .take_while(|it| !it.starts_with('['));
        setup
            .mark("starts application", own.any(|it| it.contains("_SETTINGS_MODULE") || it.contains("--ds")));
    } else if paths::extension(name) == "py" {
        setup.mark("runs tests", name == "manage.py" && text.contains("execute_from_command_line"));
        setup.mark(
            Setup::EXAMPLES,
            text.contains(">>> ") && text.lines().any(|it| it.trim_start().starts_with(">>> ")),
        );
    }
}

/// Where `manage.py` runs tests, pytest can do so only if it is set up to.
fn project(files: &dyn ProjectFiles, path: &str) -> Project {
    let is_function = |it: &&StoredNode| it.flags.contains(NodeFlags::TEST_CASE) && it.owner.is_none();
    let is_for_pytest = || {
        !files.above(path, &["conftest.py"]).is_empty()
            || files.above(path, SETTINGS).iter().any(|it| files.setup(it).has("starts application"))
            || files.definitions(path).iter().any(is_function)
    };
    match files.above(path, &["manage.py"]).first() {
        Some(script) if files.setup(script).has("runs tests") && !is_for_pytest() => {
            Project::at(Runner::Manage, Some(script))
        }
        _ => by_manifest(files, path, Runner::Pytest),
    }
}

fn by_manifest(files: &dyn ProjectFiles, path: &str, runner: Runner) -> Project {
    let manifests = files.above(path, &["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"]);
    Project::at(runner, manifests.iter().find(|it| !is_in_test_folder(it)))
}

fn examples(files: &dyn ProjectFiles, path: &str) -> Option<Project> {
    let are_run = files.above(path, SETTINGS).iter().any(|it| files.setup(it).has("runs examples"));
    are_run.then(|| by_manifest(files, path, Runner::Doctest))
}

/// Dotted names, from the folder of `manage.py`.
fn labels(_: &str, files: &[ChosenFile<'_>], by_name: bool) -> Vec<String> {
    let mut labels = Vec::new();
    for ChosenFile { file, tests } in files {
        let path = paths::inside(&file.folder, &file.path).unwrap_or(&file.path);
        let module = path.trim_end_matches(".py").replace('/', ".");
        if by_name && file.extent == Extent::Listed {
            labels.extend(tests.iter().map(|test| {
                test.scope
                    .iter()
                    .chain([&test.name])
                    .fold(module.clone(), |label, name| format!("{label}.{name}"))
            }));
        } else {
            labels.push(module);
        }
    }
    labels
}

fn pytest(folder: &str, files: &[ChosenFile<'_>], by_name: bool) -> Vec<String> {
    let mut arguments = Vec::new();
    for ChosenFile { file, tests } in files {
        // pytest reads a bracket or `::` in a path as the start of a test's name.
        let given =
            paths::upward(&file.path).find(|it| !it.contains('[') && !it.contains("::")).unwrap_or_default();
        let path = paths::relative(folder, given);
        if by_name && file.extent == Extent::Listed && given == file.path {
            arguments.extend(tests.iter().map(|test| {
                test.scope.iter().chain([&test.name]).fold(path.clone(), |id, name| format!("{id}::{name}"))
            }));
        } else {
            arguments.push(path);
        }
    }
    let mut seen = BTreeSet::new();
    arguments.retain(|it| seen.insert(it.clone()));
    arguments
}
