//! How a language's tests are found and run, as data that a selection reads.

mod coverage;
mod notes;
mod runners;

pub use self::coverage::{CoveredDefinition, CoveredLines, CoveredTest, Executed, TestCoverage};
pub use self::notes::{Lines, OpenRequest, Setup, TestNotes};
pub use self::runners::{
    ChosenFile, Extent, Invocation, Launch, Runner, SelectedTest, TestFile, TestProvenance, is_identifier,
    join_sorted,
};
use crate::paths;
use crate::rules::Words;
use crate::stored::StoredNode;

/// What an import loads into a test's process.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Loading {
    /// A file, whose statements then run.
    Files,
    /// A folder. Tests run a folder at a time, and can reach only what that folder imports.
    Folders,
    /// Nothing: any code of a project and its dependencies may run.
    Nothing,
}

/// Whether a runner finds a class, given its lineage (itself, then its bases) and all of their members.
pub type CollectsClass = fn(lineage: &[&StoredNode], members: &[&StoredNode]) -> bool;

pub struct Testing {
    pub runners: &'static [Invocation],
    /// Which of them runs the test file at this path, and from where.
    pub project: fn(&dyn ProjectFiles, path: &str) -> Project,
    /// The same for a file with [examples](Setup::EXAMPLES). `None` if its project does not run them.
    pub examples: fn(&dyn ProjectFiles, path: &str) -> Option<Project>,
    /// Notes what those two need to know of a file. It is shown every file, in any language.
    pub read_setup: fn(path: &str, text: &str, &mut Setup),
    /// The names of the files that are read for that alone.
    pub runner_files: Words,
    /// Whether a file of this name is a manifest, a lock file or a runner's settings.
    pub is_project_file: fn(name: &str) -> bool,
    /// Whether a runner takes a file for a test by its path, whatever the graph found in it.
    pub is_test_file: fn(path: &str) -> bool,
    /// Whether the build passes over this source file, which is then data for tests.
    pub is_data: fn(path: &str) -> bool,
    /// Whether the file `test` beside some data keeps the tests further down from reading it.
    pub owns_data: fn(test: &str, data: &str) -> bool,
    /// Whether no runner looks for tests in this file.
    pub holds_no_tests: fn(path: &str) -> bool,
    /// Tests that run only on request, such as benchmarks.
    pub on_request: Words,
    /// Methods that are tests of whichever test class inherits them, even from outside test code.
    pub inherited_tests: Words,
    /// Whether the methods of a class can be tests.
    pub has_test_classes: bool,
    /// Names that say a class is meant to run, and is not only a base for others.
    pub test_class_names: Words,
    pub collects_class: CollectsClass,
    /// Whether any override replaces an inherited test. If not, only one that is marked as a test does.
    pub overrides_hide_tests: bool,
    /// Whether tests stand in the files of the code, where macros can make ones that the graph lacks.
    pub has_inline_tests: bool,
    /// The folder, in a unit, whose tests may start the unit's programs.
    pub program_tests: Option<&'static str>,
    pub loading: Loading,
    /// The files that are loaded before any other in or below their folder.
    pub loaded_first: Words,
    /// Whether only its own folder can use this name.
    pub is_private: fn(name: &str) -> bool,
    /// Whether the language itself calls whatever has this name.
    pub is_special: fn(name: &str) -> bool,
    /// Whether a runner or framework can find a function that no code names.
    pub finds_unused_code: bool,
    /// Whether a method can be added to a type from outside, and so have no owner in the graph.
    pub extends_outside_types: bool,
    /// Whether naming a type in a declaration can make a value of it.
    pub declaring_makes_values: bool,
    /// Whether a method can override one of an outside base without saying so.
    pub has_unmarked_overrides: bool,
}

impl Testing {
    /// The defaults, for a language with these runners.
    pub const fn new(
        runners: &'static [Invocation],
        project: fn(&dyn ProjectFiles, &str) -> Project,
    ) -> Self {
        Self {
            runners,
            project,
            examples: |_, _| None,
            read_setup: |_, _, _| {},
            runner_files: Words(""),
            inherited_tests: Words(""),
            is_project_file: |_| false,
            is_test_file: |_| false,
            is_data: |_| false,
            owns_data: |_, _| false,
            holds_no_tests: |_| false,
            on_request: Words(""),
            has_test_classes: true,
            test_class_names: Words(""),
            collects_class: |_, _| true,
            overrides_hide_tests: false,
            has_inline_tests: false,
            program_tests: None,
            loading: Loading::Nothing,
            loaded_first: Words(""),
            is_private: |_| false,
            is_special: |_| false,
            finds_unused_code: true,
            extends_outside_types: false,
            declaring_makes_values: true,
            has_unmarked_overrides: false,
        }
    }
}

/// As the fields of [`TestFile`] that have these names.
pub struct Project {
    pub runner: Runner,
    pub folder: String,
    pub package: Option<String>,
    pub launches: Vec<Launch>,
    /// Why the runner may still pass over the file, in words that follow its path.
    pub caveat: Option<&'static str>,
}

impl Project {
    /// In a manifest's folder, or else at the repository's root.
    pub fn at(runner: Runner, manifest: Option<&String>) -> Self {
        let folder = manifest.map_or("", |it| paths::folder(it)).to_owned();
        Self { runner, folder, package: None, launches: vec![Launch::default()], caveat: None }
    }

    pub fn launched(self, launch: Launch) -> Self {
        Self { launches: vec![launch], ..self }
    }
}

/// What a `project` hook may know of the repository.
pub trait ProjectFiles {
    fn has_file(&self, path: &str) -> bool;
    fn files_in(&self, folder: &str) -> Vec<String>;
    /// Empty for a file that has none, or does not exist.
    fn setup(&self, path: &str) -> &Setup;
    fn definitions(&self, path: &str) -> Vec<&StoredNode>;
    /// Whether a manifest has a dependency or package of this name.
    fn declares(&self, manifest: &str, name: &str) -> bool;
    fn published_name(&self, manifest: &str) -> Option<String>;

    /// The files of these names in the folders around `path`, nearest first.
    fn above(&self, path: &str, names: &[&str]) -> Vec<String> {
        let folders = paths::upward(paths::folder(path));
        let places = folders.flat_map(|it| names.iter().filter_map(move |name| paths::join(it, name)));
        places.filter(|it| self.has_file(it)).collect()
    }
}

pub fn is_in_test_folder(path: &str) -> bool {
    let names = Words("test tests testdata __tests__ __snapshots__ __mocks__ fixtures");
    paths::folder(path).split('/').any(|name| names.has(name))
}
