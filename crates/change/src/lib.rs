//! From a diff to changed definitions, findings, risk and owners. No I/O.
//!
//! Invariant: a change that could not be judged never looks like one that affects nothing.

mod comparison;
pub mod coverage;
pub mod differences;
pub mod edits;
pub mod findings;
pub mod lines;
pub mod merge;
pub mod moves;
pub mod owners;
pub mod patch;
pub mod reach;
pub mod render;
mod report;
mod request;
pub mod risk;
pub mod settings;
pub mod suspects;

pub use blastline_lang::contracts::Break;
pub use comparison::{CodeOwners, Comparison, Edit, Policy, Side};
pub use report::{
    Accepted, Caller, ChangeReport, ChangedFile, FileStatus, Finding, FindingKind, Gate, Level, Mapping,
    Owner, Risk, Rule,
};
pub use request::{Acceptance, ChangeRequest, Diff};
