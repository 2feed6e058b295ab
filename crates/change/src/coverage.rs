//! Changed files whose effect the graph does not show.
//!
//! Invariant: each of them is a gap, whatever else the report says.

use std::collections::BTreeMap;

use blastline_graph::words::count;
use blastline_model::documentation::is_documentation;
use blastline_model::paths;
use blastline_model::report::{Gap, GapKind};
use blastline_model::skipped::Reason;
use blastline_model::testing::is_in_test_folder;

use crate::ChangedFile;

pub const DOCUMENTATION: &str = "documentation";
/// It looks like documentation, and some code embeds or opens it.
pub const READ_BY_CODE: &str = "read by code";
pub const LOCK_FILE: &str = "lock file";
pub const SUBMODULE: &str = "submodule";
/// It is read, and declares nothing.
pub const DATA: &str = "data";
/// Git stores it through a filter, in a form that cannot be compared.
pub const FILTERED: &str = "filtered";
pub const NOT_INDEXED: &str = "not indexed";
/// Only a bare patch cannot read one.
pub const NEW_FILE: &str = "new file";
pub const CONFIGURATION: &str = "configuration";

/// These hold no program text of the repository's own.
const NOT_SOURCE: [&str; 11] = [
    DOCUMENTATION,
    READ_BY_CODE,
    CONFIGURATION,
    NEW_FILE,
    LOCK_FILE,
    DATA,
    "binary",
    "built",
    "minified",
    "not code",
    "symbolic link",
];
const LOCK_NAMES: [&str; 7] = [
    "go.sum",
    "go.work.sum",
    "npm-shrinkwrap.json",
    "package-lock.json",
    "package.resolved",
    "packages.lock.json",
    "pnpm-lock.yaml",
];
const STYLE_SHEETS: [&str; 4] = ["css", "less", "sass", "scss"];
const SCRIPTS: [&str; 3] = ["bash", "ps1", "sh"];
const UPKEEP_FOLDERS: [&str; 9] =
    ["build", "ci", "contrib", "docs", "eng", "hack", "packaging", "scripts", "tools"];
/// How the names of such scripts start elsewhere.
const UPKEEP: [&str; 5] = ["build", "format", "lint", "release", "test"];
/// The most files of one sort that each get a gap.
const MAX_LISTED: usize = 10;

pub fn is_lock_file(path: &str) -> bool {
    let name = paths::file_name(path).to_ascii_lowercase();
    LOCK_NAMES.contains(&name.as_str()) || matches!(paths::extension(&name), "lock" | "lockfile" | "lockb")
}

/// How the names end of the manifests whose dependencies a lock file pins. Go's are pinned in `go.mod`.
pub fn manifest_of(lock: &str) -> Option<&'static str> {
    Some(match paths::file_name(lock).to_ascii_lowercase().as_str() {
        "package-lock.json" | "npm-shrinkwrap.json" | "pnpm-lock.yaml" | "yarn.lock" | "bun.lock" => {
            "package.json"
        }
        "cargo.lock" => "Cargo.toml",
        "poetry.lock" | "uv.lock" | "pdm.lock" => "pyproject.toml",
        "pipfile.lock" => "Pipfile",
        "gemfile.lock" => "Gemfile",
        "composer.lock" => "composer.json",
        "packages.lock.json" => "proj",
        "pubspec.lock" => "pubspec.yaml",
        _ => return None,
    })
}

/// Why a file is not covered, given why it is not read.
pub fn uncovered(path: &str, reason: &str) -> String {
    let is_plain_file = reason != SUBMODULE && reason != DATA && reason != Reason::Link.name();
    match reason {
        _ if is_lock_file(path) => LOCK_FILE,
        _ if is_plain_file && is_documentation(path) => DOCUMENTATION,
        reason => reason,
    }
    .to_owned()
}

/// Whether the file may hold code that the graph lacks.
fn hides_source(file: &ChangedFile) -> bool {
    file.uncovered.as_deref().is_some_and(|reason| !NOT_SOURCE.contains(&reason))
}

/// Whether that code may run in a service. A style sheet cannot, nor does a script of the project's upkeep.
pub(crate) fn hides_service_code(file: &ChangedFile) -> bool {
    let may_run = |path: &String| {
        let name = paths::file_name(path).to_ascii_lowercase();
        let is_upkeep = SCRIPTS.contains(&paths::extension(&name))
            && (path.starts_with('.')
                || paths::is_under(path, &UPKEEP_FOLDERS)
                || UPKEEP.iter().any(|it| name.starts_with(it)))
            && !["entry", "start"].iter().any(|it| name.contains(it));
        !is_upkeep && !STYLE_SHEETS.contains(&paths::extension(&name)) && !is_in_test_folder(path)
    };
    hides_source(file) && file.previous_path.iter().chain([&file.path]).any(may_run)
}

/// Whether a lock file pins this dependency otherwise than it did.
///
/// Every format gives a version on the line that names a package, or on one of the next two.
pub fn is_repinned(name: &str, before: &str, after: &str) -> bool {
    fn pins<'a>(name: &str, text: &'a str) -> Vec<&'a str> {
        let is_part = |letter: char| letter.is_alphanumeric() || matches!(letter, '-' | '_' | '.');
        let mut pins = Vec::new();
        for (at, _) in text.match_indices(name) {
            let (lead, rest) = (&text[..at], &text[at + name.len()..]);
            let is_scoped = lead.ends_with('/') && !lead.ends_with("node_modules/") && !lead.ends_with(" /");
            if lead.ends_with(is_part) || is_scoped || rest.starts_with(|it| is_part(it) || it == '/') {
                continue;
            }
            let mut lines = rest.lines();
            let own = lines.next().unwrap_or_default();
            let is_version = |line: &&str| {
                ["version", "resolved"].iter().any(|it| line.trim_start_matches([' ', '"']).starts_with(it))
            };
            // What another package asks for is a range, and no pin.
            let is_pin =
                own.contains(|it: char| it.is_ascii_digit()) && !own.contains(['^', '~', '>', '<', '*']);
            pins.extend(
                lines
                    .take(2)
                    .find(is_version)
                    .or(is_pin.then_some(own))
                    .map(|it| it.trim().trim_end_matches(',')),
            );
        }
        pins.sort_unstable();
        pins.dedup();
        pins
    }
    !name.is_empty() && pins(name, before) != pins(name, after)
}

/// Those that may hide source come first.
pub fn gaps(files: &[ChangedFile]) -> Vec<Gap> {
    let mut sorts = BTreeMap::<_, Vec<_>>::new();
    for file in files {
        if let Some(reason) = &file.uncovered {
            sorts.entry((!hides_source(file), reason == DOCUMENTATION, reason)).or_default().push(&file.path);
        }
    }
    let mut gaps = Vec::new();
    for ((.., reason), paths) in sorts {
        let unknown = match reason.as_str() {
            LOCK_FILE => "only direct dependencies are followed",
            FILTERED => {
                "git's filter is not run, so how is not known; if it was only touched, run `git status`"
            }
            CONFIGURATION => "this change is judged by the base's",
            _ => "the graph does not show what that affects",
        };
        let listed = if paths.len() <= MAX_LISTED + 1 { paths.len() } else { MAX_LISTED };
        gaps.extend(paths[..listed].iter().map(|&path| Gap {
            file: Some(path.clone()),
            ..Gap::new(GapKind::Uncovered, format!("{path} changed ({reason}); {unknown}"))
        }));
        if listed < paths.len() {
            let more = count(paths.len() - listed, "more file");
            gaps.push(Gap::new(GapKind::Uncovered, format!("{more} changed ({reason}); {unknown}")));
        }
    }
    gaps
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_pin_is_found_in_every_format_and_spares_its_neighbours() {
        let formats = [
            "\"node_modules/qs-x\": {\n \"version\": \"5.0.0\",\n},\n\"node_modules/qs\": {\n \"version\": \"V\",\n}",
            "[[package]]\nname = \"qs-x\"\nversion = \"5.0.0\"\n\n[[package]]\nname = \"qs\"\nversion = \"V\"\n",
            "qs-x@^5:\n  version \"5.0.0\"\n\nqs@^6:\n  version \"V\"\n",
            "packages:\n  qs-x@5.0.0:\n    resolution: a\n\n  qs@V:\n    resolution: b\n",
            "  specs:\n    qs-x (5.0.0)\n    qs (V)\n",
        ];
        for format in formats {
            let (before, after) = (format.replace('V', "6.1.0"), format.replace('V', "6.2.0"));
            assert_eq!(
                ["qs", "qs-x"].map(|name| is_repinned(name, &before, &after)),
                [true, false],
                "{format}"
            );
        }
    }
}
