//! Finds a repository's files and turns each into facts.

mod code;
pub mod files;

pub use code::CATALOG;
