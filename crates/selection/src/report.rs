//! A selection, as the command line and the API give it.
//!
//! Invariant: a released field keeps its name and meaning. Fields are only added.

use blastline_model::named_enum;
use blastline_model::report::{Basis, Gap, Node};
use blastline_model::testing::{Runner, SelectedTest, TestFile};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Selection {
    /// The definitions and files that were taken as changed.
    pub changed: Vec<Node>,
    /// The nearest to the change first: those that coverage shows, then those of known edges, then the rest; each by the length of `path`.
    pub tests: Vec<SelectedTest>,
    /// The files to run, in the order of their first tests. One may have no entry in `tests`, if its tests could not be read.
    pub files: Vec<TestFile>,
    /// How many tests there are in all.
    pub suite: u32,
    /// Each doubt that added tests.
    pub widenings: Vec<Widening>,
    /// The commands that run the selection. None when it is empty.
    pub runs: Vec<Run>,
    /// What the selection may still lack.
    pub gaps: Vec<Gap>,
    pub basis: Basis,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Widening {
    pub kind: WideningKind,
    pub reason: String,
    /// The first place to look.
    pub file: Option<String>,
    pub line: Option<u32>,
    /// How many tests it added.
    pub tests: u32,
}

named_enum! {
    pub enum WideningKind as "widening kind" {
        /// A use of a reached name could not be tied to a definition.
        Unresolved = (0, "unresolved"),
        /// Code outside the graph may call it: through an interface, an operator or its name.
        ImplicitCall = (1, "implicit_call"),
        /// It runs when its file is loaded.
        ImportTime = (2, "import_time"),
        /// It serves an endpoint, which tests may request in ways that were not understood.
        Endpoint = (3, "endpoint"),
        /// Source that was not read, or not all of it.
        Unread = (4, "unread"),
        /// A changed file that no edge leads from: data, a lock file, a runner's configuration.
        Uncovered = (5, "uncovered"),
        /// The runner may refuse the test's name, so its file runs.
        Unnameable = (6, "unnameable"),
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Run {
    pub runner: Runner,
    pub repo: String,
    /// Where to run it; empty for the repository's root.
    pub folder: String,
    /// The program and its arguments, unquoted.
    pub command: Vec<String>,
}
