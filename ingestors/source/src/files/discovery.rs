//! Walks a repository.
//!
//! Invariant: whatever git would not ignore is either a file to read or listed with the reason why not.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::SystemTime;
use std::{fmt, fs, io};

use blastline_model::paths;
use ignore::{DirEntry, WalkBuilder, WalkState};

use super::folders;

pub const MAX_FILE_BYTES: u64 = 4 << 20;

/// Not part of the work tree, so not worth listing.
const PRIVATE: &[&str] = &[".git", ".hg", ".jj", ".svn", ".blastline"];

const LOCK_FILES: &[&str] =
    &["npm-shrinkwrap.json", "package-lock.json", "packages.lock.json", "pnpm-lock.yaml"];

const BINARY: &str = "7z a avif bin bmp bz2 class db dll dylib eot exe gif gz ico jar jpeg jpg mov mp3 mp4 o otf \
    parquet pdf png pyc so sqlite tar tgz ttf war wasm wav webm webp woff woff2 xz zip zst";

const UNPARSED_LANGUAGES: &str = "astro bash c cc clj cljs cpp cr cshtml cxx dart elm erl ex exs fs groovy h hpp \
    hs jl less lua m ml mm nim php pl ps1 r razor rb sass scala scss sh sol svelte swift vb vue zig";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SourceFile {
    /// Relative to the repository, with `/`.
    pub path: String,
    pub size: u64,
    pub modified: SystemTime,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Vendored,
    Built,
    Binary,
    Minified,
    /// Over [`MAX_FILE_BYTES`].
    TooLarge,
    /// A symbolic link. What it leads to is read under its own name, if that is in the repository.
    Link,
    /// It could not be opened, or its name is not Unicode.
    Unreadable,
    /// Source code in a language that is not parsed.
    UnparsedLanguage,
    /// Prose, data and the like.
    NotCode,
}

impl Reason {
    pub const fn name(self) -> &'static str {
        match self {
            Self::Vendored => "vendored",
            Self::Built => "built",
            Self::Binary => "binary",
            Self::Minified => "minified",
            Self::TooLarge => "too large",
            Self::Link => "symbolic link",
            Self::Unreadable => "unreadable",
            Self::UnparsedLanguage => "unparsed language",
            Self::NotCode => "not code",
        }
    }

    /// Whether the graph may lack code of the repository's own because of it.
    pub const fn is_gap(self) -> bool {
        matches!(self, Self::TooLarge | Self::Unreadable | Self::UnparsedLanguage)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct LeftOut {
    pub path: String,
    pub reason: Reason,
    /// A folder is not entered, and counts once.
    pub is_folder: bool,
}

/// Both lists are sorted by path.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Discovery {
    pub files: Vec<SourceFile>,
    pub left_out: Vec<LeftOut>,
}

impl Discovery {
    pub fn left_out_by_reason(&self) -> BTreeMap<Reason, usize> {
        tally(self.left_out.iter().map(|it| it.reason))
    }

    /// How many source files there are in each language that is not parsed, by extension.
    pub fn unparsed_by_extension(&self) -> BTreeMap<String, usize> {
        let unparsed = self.left_out.iter().filter(|it| it.reason == Reason::UnparsedLanguage);
        tally(unparsed.map(|it| paths::extension(&it.path).to_ascii_lowercase()))
    }
}

fn tally<T: Ord>(items: impl Iterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}

#[derive(Debug, thiserror::Error)]
#[error("cannot read the folder {}: {cause}", .root.display())]
pub struct DiscoverError {
    pub root: PathBuf,
    pub cause: io::Error,
}

/// Lists the files under `root`, by git's ignore rules whether or not it is a git repository.
pub fn discover(root: &Path) -> Result<Discovery, DiscoverError> {
    let root = &fs::read_dir(root)
        .and_then(|_| root.canonicalize())
        .map_err(|cause| DiscoverError { root: root.to_owned(), cause })?;
    // Outside git, ignore files above the root belong to something else.
    let in_git = root.ancestors().any(|folder| folder.join(".git").exists());
    let mut walk = WalkBuilder::new(root);
    walk.hidden(false).ignore(false).parents(in_git).require_git(in_git).git_global(in_git).current_dir(root);

    let (sender, found) = mpsc::channel();
    walk.build_parallel().run(|| {
        let sender = sender.clone();
        Box::new(move |entry| {
            let verdict = match entry {
                Ok(entry) if entry.depth() == 0 => None,
                Ok(entry) if PRIVATE.iter().any(|name| entry.file_name() == *name) => return WalkState::Skip,
                Ok(entry) => judge(root, &entry),
                Err(error) => failed_path(&error).map(|path| {
                    Err(LeftOut { path: relative(root, path), reason: Reason::Unreadable, is_folder: true })
                }),
            };
            let Some(verdict) = verdict else { return WalkState::Continue };
            _ = sender.send(verdict);
            WalkState::Skip
        })
    });
    drop(sender);

    let mut discovery = Discovery::default();
    for verdict in found {
        match verdict {
            Ok(file) => discovery.files.push(file),
            Err(left_out) => discovery.left_out.push(left_out),
        }
    }
    discovery.files.sort_unstable_by(|left, right| left.path.cmp(&right.path));
    discovery.left_out.sort_unstable();
    Ok(discovery)
}

/// `None` for a folder to enter.
fn judge(root: &Path, entry: &DirEntry) -> Option<Result<SourceFile, LeftOut>> {
    let path = relative(root, entry.path());
    let kind = entry.file_type()?;
    let reason = if entry.file_name().to_str().is_none() {
        Reason::Unreadable
    } else if kind.is_symlink() {
        Reason::Link
    } else if kind.is_dir() {
        folders::reason_to_skip(entry.path(), paths::file_name(&path))?
    } else if !kind.is_file() {
        Reason::NotCode
    } else if let Some(reason) = reason_by_name(&path) {
        reason
    } else {
        match entry.metadata() {
            Ok(metadata) if metadata.len() > MAX_FILE_BYTES => Reason::TooLarge,
            Ok(metadata) => {
                let modified = metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH);
                return Some(Ok(SourceFile { path, size: metadata.len(), modified }));
            }
            Err(_) => Reason::Unreadable,
        }
    };
    Some(Err(LeftOut { path, reason, is_folder: kind.is_dir() }))
}

fn reason_by_name(path: &str) -> Option<Reason> {
    let name = paths::file_name(path).to_ascii_lowercase();
    let listed_in = |extensions: &str| extensions.split(' ').any(|it| it == paths::extension(&name));
    if [".min.js", ".min.mjs", ".min.css", "-min.js"].iter().any(|ending| name.ends_with(ending)) {
        Some(Reason::Minified)
    } else if LOCK_FILES.contains(&name.as_str()) || name.starts_with(".pnp.") {
        Some(Reason::Built)
    } else if name.starts_with("._") {
        // macOS writes these resource forks beside the real files.
        Some(Reason::Binary)
    } else if super::reads(path) {
        None
    } else if listed_in(BINARY) {
        Some(Reason::Binary)
    } else if listed_in(UNPARSED_LANGUAGES) {
        Some(Reason::UnparsedLanguage)
    } else {
        Some(Reason::NotCode)
    }
}

fn relative(root: &Path, path: &Path) -> String {
    let parts = path.strip_prefix(root).unwrap_or(path).iter().map(|part| part.to_string_lossy());
    parts.collect::<Vec<_>>().join("/")
}

/// A bad line in an ignore file hides nothing, so only failures to read are listed.
fn failed_path(error: &ignore::Error) -> Option<&Path> {
    match error {
        ignore::Error::WithPath { path, err } if err.is_io() => Some(path),
        ignore::Error::WithDepth { err, .. } => failed_path(err),
        _ => None,
    }
}
