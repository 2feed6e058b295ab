//! Selected tests, and how a runner is told to run them.
//!
//! Invariant: a released field or runner keeps its name and meaning, since the API gives them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{named_enum, paths};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SelectedTest {
    /// Of its definition, which the classes that inherit a test share.
    pub id: String,
    pub name: String,
    /// The classes, modules or `describe` blocks that it runs in, outermost first.
    pub scope: Vec<String>,
    pub repo: String,
    pub file: String,
    pub line: u32,
    /// Ids, from something changed to the test or to what is run around it.
    pub path: Vec<String>,
    /// A place in `widenings`; null when known edges lead from the change to the test.
    pub widening: Option<u32>,
    #[serde(default)]
    pub provenance: TestProvenance,
}

named_enum! {
    /// Who vouches that a test runs the change.
    #[derive(Default)]
    pub enum TestProvenance as "test provenance" {
        /// Imported coverage shows that it ran the change, or the nearest function that uses it.
        Coverage = (0, "test_coverage"),
        #[default]
        Graph = (1, "graph"),
    }
}

impl SelectedTest {
    /// Its name with its scope.
    pub fn title(&self) -> String {
        self.scope.iter().chain([&self.name]).map(String::as_str).collect::<Vec<_>>().join(" > ")
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct TestFile {
    pub repo: String,
    pub path: String,
    pub extent: Extent,
    pub runner: Runner,
    /// Where its runner starts; empty for the repository's root.
    pub folder: String,
    /// Its crate, its Gradle task or its .NET project file.
    pub package: Option<String>,
    /// Each way in which its runner must be started for all of its tests to run.
    #[serde(default)]
    pub launches: Vec<Launch>,
}

/// How a project starts a runner, where that is not the usual way.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub struct Launch {
    /// A wrapper or a script that takes the place of the runner's own program; else empty.
    pub program: Vec<String>,
    /// Tags, features, profiles or a configuration.
    pub options: Vec<String>,
    /// Whether it takes no names, so that all the tests of the file's package run.
    pub is_unfiltered: bool,
}

named_enum! {
    /// How much of a file is selected.
    pub enum Extent as "extent" {
        /// The tests that are listed.
        Listed = (0, "listed"),
        /// All its tests, which are listed. In Go, all of its package's too.
        Whole = (1, "whole"),
        /// All its tests, of which some may have no name in the graph.
        Unlisted = (2, "unlisted"),
    }
}

named_enum! {
    pub enum Runner as "test runner" {
        Go = (0, "go"),
        Pytest = (1, "pytest"),
        Jest = (2, "jest"),
        Vitest = (3, "vitest"),
        /// The package's `test` script, when it has neither Jest nor Vitest.
        Npm = (4, "npm"),
        Cargo = (5, "cargo"),
        Maven = (6, "maven" | "mvn"),
        Gradle = (7, "gradle"),
        Dotnet = (8, "dotnet"),
        /// `manage.py test`.
        Manage = (9, "manage"),
        Playwright = (10, "playwright"),
        Cypress = (11, "cypress"),
        /// Maven's integration tests.
        Failsafe = (12, "failsafe"),
        /// `dotnet test` on the Microsoft Testing Platform.
        DotnetMtp = (13, "dotnet-mtp"),
        /// The examples in Rust's documentation.
        Rustdoc = (14, "rustdoc"),
        /// The examples in Python's docstrings.
        Doctest = (15, "doctest"),
    }
}

pub struct Invocation {
    pub runner: Runner,
    /// What comes before the arguments.
    pub program: &'static [&'static str],
    /// The arguments that run at least these files' tests from `folder`. Without `by_name`, the
    /// names were too many for a command line.
    pub arguments: fn(folder: &str, files: &[ChosenFile<'_>], by_name: bool) -> Vec<String>,
    /// Arguments with which it succeeds, and runs no test.
    pub run_nothing: &'static [&'static str],
    /// Another runner whose files this one takes when a user names it.
    pub stands_in_for: Option<Runner>,
    /// Whether one filter of names applies to all that it runs, so that whole files need a run of their own.
    pub has_one_filter: bool,
    /// Whether the options of several launches can be given together.
    pub options_add_up: bool,
    /// The arguments that keep other test files from running along with the chosen ones. All paths are
    /// inside the runner's folder.
    pub spare: fn(chosen: &[&str], others: &[&str]) -> Vec<String>,
}

impl Invocation {
    pub const fn new(
        runner: Runner,
        program: &'static [&'static str],
        arguments: fn(&str, &[ChosenFile<'_>], bool) -> Vec<String>,
        run_nothing: &'static [&'static str],
    ) -> Self {
        Self {
            runner,
            program,
            arguments,
            run_nothing,
            stands_in_for: None,
            has_one_filter: false,
            options_add_up: false,
            spare: |_, _| Vec::new(),
        }
    }
}

/// A file, with its selected tests.
#[derive(Clone)]
pub struct ChosenFile<'a> {
    pub file: &'a TestFile,
    pub tests: Vec<&'a SelectedTest>,
}

impl<'a> ChosenFile<'a> {
    pub fn takes_names(&self) -> bool {
        self.file.launches.iter().all(|it| !it.is_unfiltered)
    }

    /// Each outermost class, with its selected methods; none when all of it is to run.
    pub fn classes(&self, by_name: bool) -> BTreeMap<&'a str, Option<BTreeSet<&'a str>>> {
        let mut classes = BTreeMap::new();
        if self.file.extent == Extent::Unlisted {
            classes.insert(paths::stem(&self.file.path), None);
        }
        for test in &self.tests {
            let class = test.scope.first().map_or(paths::stem(&test.file), String::as_str);
            let methods = classes.entry(class).or_insert_with(|| Some(BTreeSet::new()));
            let is_named = by_name
                && self.file.extent == Extent::Listed
                && test.scope.len() == 1
                && is_identifier(&test.name);
            match methods {
                Some(methods) if is_named => _ = methods.insert(test.name.as_str()),
                _ => *methods = None,
            }
        }
        classes
    }
}

pub fn is_identifier(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_')
}

/// Each item once.
pub fn join_sorted(items: impl IntoIterator<Item = String>, separator: &str) -> String {
    Vec::from_iter(BTreeSet::from_iter(items)).join(separator)
}
