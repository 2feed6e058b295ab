//! Which tests a change reaches, and the commands that run them. No I/O.
//!
//! Invariant: where the graph cannot tell whether a test runs the change, the test is selected and
//! the report says why. A blast radius leaves such a doubt as a gap; a selection cannot, because
//! what it leaves out does not run.

mod atlas;
mod choice;
mod conventions;
mod coverage;
mod examples;
mod loading;
mod projects;
mod render;
mod report;
mod runs;
mod select;
mod suite;
mod walk;

pub use atlas::{Atlas, Rows};
pub use blastline_model::testing::{Extent, Launch, Runner, SelectedTest, TestFile, TestProvenance};
pub use coverage::{Matched, match_coverage};
pub use render::{render, verdict};
pub use report::{Run, Selection, Widening, WideningKind};
pub use runs::{arguments, for_xargs};
pub use select::{Change, Side, select};
