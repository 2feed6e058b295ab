//! How TypeScript's and JavaScript's tests are found and run.

use std::sync::LazyLock;

use blastline_model::paths;
use blastline_model::rules::Words;
use blastline_model::testing::{
    ChosenFile, Invocation, Loading, Project, ProjectFiles, Runner, Setup, Testing,
};
use regex::Regex;

use super::launches;
use crate::pattern;

pub(super) static TESTING: Testing = Testing {
    is_project_file: |name| PROJECT_FILES.has(name),
    is_test_file: |path| paths::stem(path).ends_with(".test") || paths::stem(path).ends_with(".spec"),
    has_test_classes: false,
    loading: Loading::Files,
    declaring_makes_values: false,
    has_unmarked_overrides: true,
    read_setup,
    ..Testing::new(&[JEST, VITEST, PLAYWRIGHT, CYPRESS, NPM], project)
};

const NO_TEST: &[&str] = &["--passWithNoTests", "blastline-selected-no-test"];
const JEST: Invocation = Invocation {
    stands_in_for: Some(Runner::Npm),
    ..Invocation::new(Runner::Jest, &["npx", "--no", "--", "jest"], jest, NO_TEST)
};
const VITEST: Invocation = Invocation {
    stands_in_for: Some(Runner::Npm),
    spare: lookalikes,
    ..Invocation::new(Runner::Vitest, &["npx", "--no", "--", "vitest", "run"], whole_files, NO_TEST)
};
const PLAYWRIGHT: Invocation = Invocation::new(
    Runner::Playwright,
    &["npx", "--no", "--", "playwright", "test"],
    playwright,
    &["--help"],
);
const CYPRESS: Invocation =
    Invocation::new(Runner::Cypress, &["npx", "--no", "--", "cypress", "run"], cypress, &["--help"]);
const NPM: Invocation = Invocation::new(Runner::Npm, &["npm", "test", "--"], whole_files, &["--help"]);
const PROJECT_FILES: Words = Words(
    "package.json package-lock.json npm-shrinkwrap.json yarn.lock pnpm-* bun.lock* tsconfig* jest.* \
     vitest.* vite.config.* babel.config.* .babelrc* setupTests.* playwright.config.* cypress.config.*",
);

static TEST_FOLDER: LazyLock<Regex> = LazyLock::new(|| pattern(r#"testDir:\s*["'`]([^"'`$]+)["'`]"#));

fn read_setup(path: &str, text: &str, setup: &mut Setup) {
    if paths::file_name(path) == "package.json" {
        launches::read(text, setup);
    } else if paths::stem(path) == "playwright.config" {
        let folders =
            TEST_FOLDER.captures_iter(text).filter_map(|it| paths::join(paths::folder(path), &it[1]));
        folders.filter(|it| it != paths::folder(path)).for_each(|it| setup.add("test folder", &it));
    } else if Words("js jsx mjs cjs ts tsx mts cts").has(paths::extension(path)) && super::is_test(path) {
        setup.mark("playwright", text.contains("@playwright/test"));
    }
}

/// The runners that drive a browser, whose files lie beside those of another.
fn browser_project(files: &dyn ProjectFiles, path: &str, manifests: &[String]) -> Option<Project> {
    let configurations = |runner: &str| {
        let names = ["ts", "js", "mjs", "cjs", "mts", "cts"].map(|it| format!("{runner}.config.{it}"));
        files.above(path, &names.each_ref().map(String::as_str))
    };
    if paths::stem(path).ends_with(".cy") || paths::is_under(path, &["cypress"]) {
        return Some(Project::at(Runner::Cypress, configurations("cypress").first().or(manifests.first())));
    }
    let found = configurations("playwright");
    let folders = found.first().map(|it| files.setup(it).all("test folder")).unwrap_or_default();
    // A folder with a common name may hold the other runner's files too.
    let is_own = |folder: &&str| {
        paths::inside(folder, path).is_some()
            && (!Words("src test tests").has(paths::file_name(folder))
                || unit_runner(files, manifests).is_none())
    };
    (files.setup(path).has("playwright") || folders.iter().any(is_own))
        .then(|| Project::at(Runner::Playwright, found.first().or(manifests.first())))
}

fn unit_runner<'a>(files: &dyn ProjectFiles, manifests: &'a [String]) -> Option<(Runner, &'a String)> {
    manifests.iter().find_map(|manifest| {
        Some((
            [Runner::Vitest, Runner::Jest].into_iter().find(|it| files.declares(manifest, it.name()))?,
            manifest,
        ))
    })
}

fn project(files: &dyn ProjectFiles, path: &str) -> Project {
    let manifests = files.above(path, &["package.json"]);
    browser_project(files, path, &manifests).unwrap_or_else(|| match unit_runner(files, &manifests) {
        Some((runner, manifest)) => Project {
            launches: launches::of(files, manifest, path, runner),
            ..Project::at(runner, Some(manifest))
        },
        None => Project::at(Runner::Npm, manifests.first()),
    })
}

/// Vitest runs every file whose path holds one of its arguments.
fn lookalikes(chosen: &[&str], others: &[&str]) -> Vec<String> {
    let is_plain = |path: &str| path.chars().all(|it| it.is_alphanumeric() || "/._-".contains(it));
    let alike = others.iter().filter(|other| is_plain(other) && chosen.iter().any(|it| other.contains(it)));
    alike.map(|it| format!("--exclude={it}")).collect()
}

/// Its arguments are regular expressions, which it tries on whole paths.
fn playwright(folder: &str, files: &[ChosenFile<'_>], _: bool) -> Vec<String> {
    let escaped = |it: char| if r"\.+*?()|[]{}^$".contains(it) { format!("\\{it}") } else { it.to_string() };
    let inner = files.iter().map(|it| paths::inside(folder, &it.file.path).unwrap_or(&it.file.path));
    inner.map(|path| format!("[/]{}$", path.chars().map(escaped).collect::<String>())).collect()
}

fn cypress(folder: &str, files: &[ChosenFile<'_>], by_name: bool) -> Vec<String> {
    vec![format!("--spec={}", whole_files(folder, files, by_name).join(","))]
}

/// No titles, since a title may be computed and one filter of titles serves every file.
fn whole_files(folder: &str, files: &[ChosenFile<'_>], _: bool) -> Vec<String> {
    files.iter().map(|it| paths::relative(folder, &it.file.path)).collect()
}

fn jest(folder: &str, files: &[ChosenFile<'_>], by_name: bool) -> Vec<String> {
    [vec!["--runTestsByPath".to_owned()], whole_files(folder, files, by_name)].concat()
}
