//! The files that differ between two sides, read as tokens where the graph covers them.

mod readers;

use std::collections::{BTreeMap, BTreeSet};

use blastline_change::edits::{Names, Version, Versions};
use blastline_change::{ChangedFile, coverage, moves};
use blastline_index::checkout::{Content, ContentTree};
use blastline_model::declared::Declarations;
use blastline_model::{FileFacts, paths};
use blastline_source::files::breaks::{Description, describes_api};
use blastline_source::files::{self, IndexScope, MAX_FILE_BYTES, Reason};
use blastline_source::tokens;
use rayon::prelude::*;

use crate::sides::Sides;
use crate::{CONFIG_FILE, Config, Result};

const MAX_LOCK_FILE_BYTES: u64 = 64 << 20;

#[derive(Default)]
pub(super) struct Differences {
    pub files: Vec<ChangedFile>,
    /// Without their nodes.
    pub versions: Vec<Versions>,
    /// Each modified lock file's path, and its text on each side.
    pub locks: Vec<(String, String, String)>,
    pub descriptions: Vec<Description>,
}

/// One side's version of a file that differs.
struct Read {
    path: String,
    /// Or else something that stands for its content.
    text: String,
    version: Result<Version, &'static str>,
    /// Whether it is neither code, a manifest nor a template, and declares nothing.
    is_data: bool,
    is_manifest: bool,
    names: Names,
    /// Its language, if it describes an API.
    api: Option<String>,
}

pub(super) struct Reader<'a> {
    pub sides: &'a Sides,
    pub scope: &'a IndexScope,
    pub skipped: &'a BTreeMap<String, Reason>,
}

impl Reader<'_> {
    pub fn differences(&self) -> Result<Differences> {
        let Sides { base, head, .. } = self.sides;
        let differing = |own: &ContentTree, other: &ContentTree| -> BTreeSet<String> {
            own.iter()
                .filter(|&(path, content)| other.get(path) != Some(content))
                .map(|(path, _)| path.clone())
                .collect()
        };
        let (old_paths, new_paths) = (differing(base, head), differing(head, base));
        // A file that is not in git has no id by which to know it in another place.
        let gone =
            old_paths.iter().filter(|path| !head.contains_key(*path)).map(|path| paths::extension(path));
        let gone: BTreeSet<_> = gone.collect();
        let loose = new_paths
            .iter()
            .filter(|path| !base.contains_key(*path) && !matches!(head[*path], Content::Blob(_)));
        let movable = loose.map(|path| paths::extension(path)).filter(|it| gone.contains(it)).collect();
        let (before, after) =
            rayon::join(|| self.read(base, &old_paths, &movable), || self.read(head, &new_paths, &movable));
        let (before, after) = (before?, after?);
        let (kept_before, removed): (Vec<_>, Vec<_>) =
            before.into_iter().partition(|it| head.contains_key(&it.path));
        let (kept_after, added): (Vec<_>, Vec<_>) =
            after.into_iter().partition(|it| base.contains_key(&it.path));

        fn candidates(files: &[Read]) -> Vec<moves::Candidate<'_>> {
            files.iter().map(|it| (it.path.as_str(), it.text.as_str())).collect()
        }
        let moves: BTreeMap<_, _> =
            moves::moves(&candidates(&removed), &candidates(&added)).into_iter().collect();
        let mut added: Vec<_> = added.into_iter().map(Some).collect();
        let modified = kept_before.into_iter().zip(kept_after).filter(|(old, new)| {
            // Git also names a file whose edit was staged and then undone.
            old.text != new.text || head[&new.path] != Content::Disk
        });
        let mut pairs: Vec<_> = modified.map(|(old, new)| (Some(old), Some(new))).collect();
        pairs.extend(
            removed
                .into_iter()
                .enumerate()
                .map(|(at, old)| (Some(old), moves.get(&at).and_then(|&to| added[to].take()))),
        );
        pairs.extend(added.into_iter().flatten().map(|new| (None, Some(new))));

        let mut differences = Differences::default();
        pairs.into_iter().for_each(|(old, new)| differences.add(old, new, &self.sides.config));
        self.find_read_documentation(&mut differences.files)?;
        Ok(differences)
    }

    /// Files that both sides have as they are.
    pub fn unchanged(&self, paths: &BTreeSet<String>) -> Result<Vec<Versions>> {
        let versions = self
            .read(&self.sides.head, paths, &BTreeSet::new())?
            .into_iter()
            .filter_map(|it| it.version.ok());
        Ok(versions
            .map(|version| Versions {
                before: Some(version.clone()),
                after: Some(version),
                ..Versions::default()
            })
            .collect())
    }

    /// A file that the graph does not cover is read only if its extension is among `movable`.
    fn read(
        &self,
        tree: &ContentTree,
        paths: &BTreeSet<String>,
        movable: &BTreeSet<&str>,
    ) -> Result<Vec<Read>> {
        let files: Vec<_> = paths.iter().filter_map(|path| Some((path.as_str(), tree.get(path)?))).collect();
        let is_needed = |path: &str| {
            !self.skipped.contains_key(path)
                || coverage::is_lock_file(path)
                || movable.contains(paths::extension(path))
        };
        let needed: Vec<_> = files.iter().copied().filter(|(path, _)| is_needed(path)).collect();
        let bytes = self.sides.checkout.read(&needed, MAX_LOCK_FILE_BYTES)?;
        let bytes: BTreeMap<_, _> =
            needed.iter().zip(bytes).filter_map(|((path, _), bytes)| Some((*path, bytes?))).collect();
        let files = files.par_iter().with_max_len(1);
        Ok(files.map(|&(path, content)| self.read_one(path, content, bytes.get(path))).collect())
    }

    fn read_one(&self, path: &str, content: &Content, bytes: Option<&Vec<u8>>) -> Read {
        let text = bytes.and_then(|bytes| files::decode(bytes)).map(|it| it.text.into_owned());
        let facts = match (content, self.skipped.get(path), bytes) {
            (Content::Link(_), ..) => Err(Reason::Link.name()),
            (Content::Submodule(_), ..) => Err(coverage::SUBMODULE),
            (_, Some(reason), _) => Err(reason.name()),
            (_, _, None) => Err(Reason::Unreadable.name()),
            (_, _, Some(bytes)) if bytes.len() as u64 > MAX_FILE_BYTES => Err(Reason::TooLarge.name()),
            (_, _, Some(bytes)) => {
                let facts = self.scope.extract(path, bytes);
                files::left_out(&facts).map_or(Ok(facts), |reason| Err(reason.name()))
            }
        };
        let declares_nothing = |facts: &FileFacts| {
            facts.code.is_none()
                && facts.manifest.is_none()
                && facts.template.is_none()
                && facts.queries.is_none()
                && facts.declarations == Declarations::default()
        };
        let text = text.unwrap_or_else(|| match (bytes, content) {
            (Some(bytes), _) => blake3::hash(bytes).to_string(),
            (None, Content::Disk) => format!("on disk at {path}"),
            (None, other) => format!("{other:?}"),
        });
        Read {
            path: path.to_owned(),
            is_data: facts.as_ref().is_ok_and(declares_nothing),
            is_manifest: facts.as_ref().is_ok_and(|it| it.manifest.is_some()),
            names: facts.as_ref().ok().and_then(|it| it.code.as_ref()).map(Names::of).unwrap_or_default(),
            api: facts.as_ref().ok().map(|it| it.language.to_string()).filter(|it| describes_api(it)),
            version: facts.map(|facts| Version {
                path: path.to_owned(),
                tokens: tokens::read(&text, &facts),
                nodes: Vec::new(),
            }),
            text,
        }
    }
}

impl Differences {
    fn add(&mut self, old: Option<Read>, new: Option<Read>, config: &Config) {
        let both = || new.iter().chain(&old);
        let (before, after) =
            (old.as_ref().map(|it| it.path.clone()), new.as_ref().map(|it| it.path.clone()));
        let path = after.clone().or(before.clone()).unwrap_or_default();
        let (reason, is_data) =
            (both().find_map(|it| it.version.as_ref().err().copied()), both().all(|it| it.is_data));
        if let Some((old, new)) = old.as_ref().zip(new.as_ref()).filter(|_| coverage::is_lock_file(&path)) {
            self.locks.push((path.clone(), old.text.clone(), new.text.clone()));
        }
        if let Some(language) = both().find_map(|it| it.api.clone()) {
            let texts = [&old, &new].map(|side| side.as_ref().map(|it| it.text.clone()).unwrap_or_default());
            self.descriptions.push(Description {
                path: before.clone().unwrap_or(path.clone()),
                language,
                texts,
            });
        }
        let names = [&old, &new].map(|side| side.as_ref().map(|it| it.names.clone()).unwrap_or_default());
        let versions = Versions {
            names,
            is_manifest: both().all(|it| it.is_manifest),
            describes_api: both().all(|it| it.api.is_some()),
            before: old.and_then(|it| it.version.ok()),
            after: new.and_then(|it| it.version.ok()),
        };
        let reason = match reason {
            _ if path == CONFIG_FILE || config.names_model(&path) => Some(coverage::CONFIGURATION),
            None if is_data && !versions.says_the_same() => Some(coverage::DATA),
            reason => reason,
        };
        // A file that moves is documentation only if it is so in both places.
        let uncovered = reason.and_then(|reason| {
            let sorts = after.iter().chain(&before).map(|path| coverage::uncovered(path, reason));
            sorts.min_by_key(|it| it == coverage::DOCUMENTATION)
        });
        self.files.push(ChangedFile::new(before.as_deref(), after.as_deref(), uncovered));
        if !is_data && (versions.before.is_some() || versions.after.is_some()) {
            self.versions.push(versions);
        }
    }
}
