//! Reads what a repository's commits touched.
//!
//! Invariant: a history depends on its head commit alone. Nothing later, and nothing uncommitted,
//! is read.

use std::path::Path;

use blastline_git::{Git, Log, Result};
use blastline_model::history::{Commit, History, RecentCommit};
use rustc_hash::FxHashMap;

/// Older commits say little about today's code, and cost as much to read.
pub const MAX_COMMITS: u32 = 2_000;
/// A commit of more files is a reformatting, an import or the like, and ties none to another.
pub const SWEEPING_FILES: usize = 30;
/// How many commits are kept whole, for naming suspects where there is no clone, and how many files of each.
pub const RECENT_COMMITS: u32 = 300;
const RECENT_FILES: usize = 500;
const MAX_SUBJECT_BYTES: usize = 200;

/// The history of the files under `folder` that `head` has.
pub fn read(folder: &Path, head: &str) -> Result<History> {
    let git = Git::open(folder)?;
    let log = Log { until: Some(head.to_owned()), limit: Some(MAX_COMMITS), ..Log::default() };
    // Finding moves takes blobs, which a partial clone may lack.
    let commits = git.log(&Log { find_moves: true, ..log.clone() }).or_else(|_| git.log(&log))?;
    let is_shallow = commits.len() < MAX_COMMITS as usize && git.is_shallow()?;
    let mut history = History { head: head.to_owned(), is_shallow, ..History::default() };
    let recent = git.log(&Log { limit: Some(RECENT_COMMITS), first_parent: true, ..log })?;
    history.recent.extend(recent.into_iter().map(|commit| {
        let most = if is_shallow && commit.parents.is_empty() { 0 } else { RECENT_FILES };
        RecentCommit {
            subject: subject(&commit.subject),
            files: commit.files.into_iter().take(most).map(|change| change.path).collect(),
            time: commit.time.timestamp(),
            author: commit.author,
            id: commit.id,
        }
    }));

    // Going back in time, each name and what its file is called at the head.
    let mut latest: FxHashMap<_, _> = git.tree(head)?.into_keys().map(|path| (path.clone(), path)).collect();
    let mut places = FxHashMap::default();
    for commit in commits {
        // The oldest commit of a shallow clone seems to add every file.
        let counts = commit.files.len() <= SWEEPING_FILES && !(is_shallow && commit.parents.is_empty());
        let touched = commit.files.iter().filter_map(|change| latest.get(&change.path)).filter(|_| counts);
        let mut files: Vec<_> = touched
            .map(|path| {
                *places.entry(path.clone()).or_insert_with(|| {
                    history.paths.push(path.clone());
                    history.paths.len() as u32 - 1
                })
            })
            .collect();
        files.sort_unstable();
        files.dedup();
        if !files.is_empty() {
            history.commits.push(Commit { subject: subject(&commit.subject), files });
        }
        let moves =
            commit.files.into_iter().filter_map(|it| Some((it.previous_path?, latest.remove(&it.path)?)));
        let moves: Vec<_> = moves.collect();
        latest.extend(moves);
    }
    Ok(history)
}

/// Git itself writes the remote's URL, with any password, into the subject of a merge.
fn subject(written: &str) -> String {
    let mut subject = blastline_model::secrets::prose(written);
    subject.truncate(subject.floor_char_boundary(MAX_SUBJECT_BYTES));
    subject
}
