//! Works out which of the repository's files a report's paths stand for.
//!
//! A report may come from another machine, or from one folder of the repository. All its paths are
//! moved alike, by the move that fits most of them: `/ci/build/src/a.py` to `api/src/a.py`, say.

use std::collections::{BTreeMap, HashMap};

use blastline_model::paths;

use crate::Error;

/// How many of a report's paths are tried against their namesakes.
const MAX_VOTERS: usize = 500;

pub struct Hints<'a> {
    /// The repository's folder on this machine.
    pub root: &'a str,
    /// The folder of the repository that the report lies in.
    pub beside: Option<&'a str>,
    /// The folder that the user says it was made in.
    pub folder: Option<&'a str>,
}

/// Paths that start with `from` in the report start with `to` in the repository.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Placement {
    from: String,
    to: String,
}

impl Placement {
    pub fn find(reported: &[&str], files: &[&str], hints: &Hints<'_>) -> Result<Self, Error> {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for &file in files.iter().filter(|it| paths::inside(hints.folder.unwrap_or_default(), it).is_some()) {
            by_name.entry(paths::file_name(file)).or_default().push(file);
        }
        let mut named: Vec<_> = reported.iter().map(|it| plain(it)).collect();
        named.retain(|it| by_name.contains_key(paths::file_name(it)));
        let here = Self { from: plain(hints.root), to: String::new() };
        let is_here = |path: &String| {
            let mut namesakes = by_name[paths::file_name(path)].iter();
            paths::inside(&here.from, path).is_some_and(|rest| namesakes.any(|it| *it == rest))
        };
        if named.iter().any(is_here) {
            return Ok(here);
        }

        let mut votes = BTreeMap::<Self, usize>::new();
        for path in named.iter().step_by(named.len() / MAX_VOTERS + 1) {
            for file in &by_name[paths::file_name(path)] {
                *votes.entry(Self::between(path, file)).or_default() += 1;
            }
        }
        // Where both paths have a start of their own, one file in common is chance.
        votes.retain(|it, count| {
            *count > 1 || it.from.is_empty() || it.to.is_empty() || hints.folder.is_some()
        });
        let most = votes.values().max().copied();
        let tied: Vec<_> = votes.into_iter().filter(|it| Some(it.1) == most).map(|it| it.0).collect();
        let around = hints.folder.or(hints.beside).into_iter().flat_map(paths::upward);
        let hinted = around.chain([""]).find_map(|folder| tied.iter().find(|it| it.to == folder));
        match (hinted, &tied[..]) {
            (Some(chosen), _) | (None, [chosen]) => Ok(chosen.clone()),
            (None, [first, second, ..]) => Err(Error::WhichFolder(first.to.clone(), second.to.clone())),
            (None, []) => Err(Error::OtherTree(reported.first().copied().unwrap_or_default().to_owned())),
        }
    }

    /// What is left of two paths without the end that they share.
    fn between(mut reported: &str, mut file: &str) -> Self {
        while !file.is_empty() && paths::file_name(reported) == paths::file_name(file) {
            (reported, file) = (paths::folder(reported), paths::folder(file));
        }
        Self { from: reported.to_owned(), to: file.to_owned() }
    }

    /// The repository's path for one of the report's, whether or not there is such a file.
    pub fn of(&self, reported: &str) -> Option<String> {
        paths::join(&self.to, paths::inside(&self.from, &plain(reported))?)
    }
}

/// With `/` between its names, and none at its start.
fn plain(path: &str) -> String {
    let names = path.split(['/', '\\']).filter(|it| !it.is_empty() && *it != ".");
    names.collect::<Vec<_>>().join("/")
}
