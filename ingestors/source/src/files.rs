//! Which files are read, and what each one yields.
//!
//! Invariant: [`discover`] opens no source file, and [`extract`] sees nothing but one path, its bytes
//! and the language that the settings give its extension.

/// A regular expression for a `static`, compiled on first use.
macro_rules! pattern {
    ($pattern:literal) => {
        std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("the pattern is valid"))
    };
}

pub mod breaks;
mod discovery;
mod document;
mod folders;
mod format;
mod git;
mod infra;
mod manifests;
mod namings;
mod patterns;
mod scope;
mod sql;
mod templates;
mod text;

use std::panic::{AssertUnwindSafe, catch_unwind};

use blastline_model::{FileFacts, Problem};

pub use blastline_model::skipped::{MAX_FILE_BYTES, MAX_FOLDER_DEPTH, Reason};
pub use discovery::{DiscoverError, Discovery, Gate, IGNORE_FILE, LeftOut, SourceFile, discover};
use format::Readers;
pub use namings::{MAX_NAMING_BYTES, may_name_code, search_unread};
pub use scope::{IndexScope, ScopeError, classify};
pub use text::{Decoded, decode};

const MAX_PROBLEMS: usize = 20;
/// A resource's name is repeated in the id of each of its members.
const MAX_NAME_BYTES: usize = 512;

/// Whether a file of this name is read, wherever it lies.
pub fn reads(path: &str) -> bool {
    Readers::of(path).any()
}

/// Reads one file. Broken input gives the facts that could be found, and problems.
pub fn extract(path: &str, bytes: &[u8]) -> FileFacts {
    extract_with(Readers::of(path), path, bytes)
}

fn extract_with(readers: Readers, path: &str, bytes: &[u8]) -> FileFacts {
    let mut facts = FileFacts { path: path.to_owned(), ..FileFacts::default() };
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return leave_out(facts, Reason::TooLarge);
    }
    let Some(Decoded { text, problems, .. }) = decode(bytes) else {
        return leave_out(facts, Reason::Binary);
    };
    facts.lines = text::count_lines(&text);
    if readers.may_be_minified() && text::is_minified(&text) {
        return leave_out(facts, Reason::Minified);
    }
    if catch_unwind(AssertUnwindSafe(|| readers.read(&text, &mut facts))).is_err() {
        let problem = Problem { line: 1, reason: "not read: its parser failed".to_owned() };
        let (path, lines) = (facts.path, facts.lines);
        facts = FileFacts { path, lines, problems: vec![problem], ..FileFacts::default() };
    }
    // Text in another encoding hides none of a template's tags.
    facts.problems.extend(problems.into_iter().filter(|_| facts.template.is_none()));
    facts.namings = namings::search(&facts, &text);
    shorten_names(&mut facts);
    facts.problems.sort_by_key(|problem| problem.line);
    facts.problems.truncate(MAX_PROBLEMS);
    facts
}

fn shorten_names(facts: &mut FileFacts) {
    for resource in &mut facts.declarations.resources {
        for name in [&mut resource.name].into_iter().chain(&mut resource.qualifier) {
            name.truncate(name.floor_char_boundary(MAX_NAME_BYTES));
        }
    }
}

/// Why [`extract`] made nothing of a file whose name looked fine.
pub fn left_out(facts: &FileFacts) -> Option<Reason> {
    [Reason::Binary, Reason::Minified, Reason::TooLarge].into_iter().find(|it| facts.language == it.name())
}

fn leave_out(mut facts: FileFacts, reason: Reason) -> FileFacts {
    facts.language = reason.name().into();
    facts
}
