//! Lowers source code to facts.

use blastline_model::FileFacts;
use blastline_model::rules::Catalog;

pub static CATALOG: Catalog = Catalog {};

/// Whether `path` names a source file of a language that is parsed.
pub(crate) fn reads(_path: &str) -> bool {
    false
}

/// Fills in `language`, `code` and `problems` for the file at `facts.path`.
pub(crate) fn extract(_text: &str, _facts: &mut FileFacts) {}
