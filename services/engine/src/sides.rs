//! The two trees that a diff names, and the rules that both are read by.
//!
//! Invariant: the configuration, its models, the ignore files and CODEOWNERS are the base's. A change
//! can rewrite them, and is still judged by what they were.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use blastline_change::owners::Dialect;
use blastline_change::patch::{self, FilePatch};
use blastline_change::{CodeOwners, Diff};
use blastline_git::Git;
use blastline_index::checkout::{Checkout, Content, ContentTree};
use blastline_model::paths;
use blastline_source::files::{IGNORE_FILE, IndexScope, Reason};

use crate::{CONFIG_FILE, Config, Error, Progress, Result};

pub(crate) struct Sides {
    pub checkout: Checkout,
    pub base: ContentTree,
    pub head: ContentTree,
    pub base_commit: Option<String>,
    pub head_commit: Option<String>,
    pub config: Config,
}

/// The configuration as a commit of the repository around `root` has it.
pub fn config_at(root: &Path, commit: &str) -> Result<Config> {
    let Some(bytes) = Git::open(root)?.file(commit, CONFIG_FILE)? else { return Ok(Config::default()) };
    Config::parse(&clean_text(&bytes))
        .map_err(|problem| Error::Invalid(format!("{commit}:{CONFIG_FILE}:{problem}")))
}

impl Sides {
    /// `None` for a patch of which no file is here: it may be another repository's.
    pub fn open(root: &Path, diff: &Diff, progress: &dyn Progress) -> Result<Option<Self>> {
        let checkout = match (Git::open(root), diff) {
            (Ok(git), _) => Checkout::open(git)?,
            (Err(_), Diff::Patch { text, base: None }) => {
                let patches = patch::parse(text).map_err(Error::Invalid)?;
                if !patches.iter().any(|patch| root.join(patch.path()).exists()) {
                    return Ok(None);
                }
                Checkout::plain(root)?
            }
            (Err(cause @ blastline_git::Error::NotARepository(_)), Diff::Uncommitted) => {
                return Err(Error::Invalid(format!(
                    "nothing to ask about: {cause}, so give a target, such as path/to/file.go:12"
                )));
            }
            (Err(cause), _) => return Err(cause.into()),
        };
        let git = || Git::open(root);
        let work = || {
            let bare =
                || Error::Invalid("a bare repository has no uncommitted work; give BASE...HEAD".to_owned());
            checkout.work.clone().ok_or_else(bare)
        };
        let (base, head, base_commit, head_commit) = match diff {
            Diff::Uncommitted => (checkout.committed.clone(), work()?, checkout.commit.clone(), None),
            Diff::Range(range) => {
                let range = checkout.git.clone().map_or_else(git, Ok)?.range(range)?;
                let head = range.head.as_ref().map_or_else(work, |head| checkout.tree(head))?;
                let head_commit =
                    range.head.or_else(|| checkout.commit.clone().filter(|_| head == checkout.committed));
                (checkout.tree(&range.base)?, head, Some(range.base), head_commit)
            }
            Diff::Patch { text, base: Some(base) } => {
                let (patches, commit) = (patch::parse(text).map_err(Error::Invalid)?, git()?.commit(base)?);
                let tree = checkout.tree(&commit)?;
                let misfit =
                    |path| Error::Invalid(format!("the patch does not apply to `{path}` as `{base}` has it"));
                let head = patched(&checkout, &tree, &patches, true)?.map_err(misfit)?;
                (tree, head, Some(commit), None)
            }
            Diff::Patch { text, base: None } => {
                let patches = patch::parse(text).map_err(Error::Invalid)?;
                let (base, head) = match fitted(&checkout, &patches)? {
                    Ok(sides) => sides,
                    Err(_) if is_foreign(&checkout, &patches) => return Ok(None),
                    Err(path) => {
                        return Err(Error::Invalid(format!(
                            "the patch does not apply to `{path}`; name the commit that it was made from, with --diff or as `base`"
                        )));
                    }
                };
                let commit = checkout.commit.clone().filter(|_| base == checkout.committed);
                (base, head, commit, None)
            }
        };
        let mut sides = Self { checkout, base, head, base_commit, head_commit, config: Config::default() };
        sides.config = sides.read_config(progress)?;
        Ok(Some(sides))
    }

    fn read_config(&self, progress: &dyn Progress) -> Result<Config> {
        let Some(text) = self.checkout.text(&self.base, CONFIG_FILE)? else {
            // One that no commit holds is the user's own, and no part of a pull request.
            let is_own = !self.checkout.committed.contains_key(CONFIG_FILE)
                && matches!(self.head.get(CONFIG_FILE), None | Some(Content::Disk));
            return if is_own { Config::load(&self.checkout.root) } else { Ok(Config::default()) };
        };
        // Failing here would also fail the change that mends it.
        let mut config = Config::parse(&text).unwrap_or_else(|problem| {
            progress.warn(&format!("the base's {CONFIG_FILE} is not used: line {problem}"));
            Config::default()
        });
        match config.read_models(|file| self.checkout.text(&self.base, file)) {
            Err(Error::Invalid(problem)) => {
                progress.warn(&format!("the base's models are not used: {problem}"))
            }
            outcome => outcome?,
        }
        Ok(config)
    }

    /// The base's `[services]`, but for one whose folder the head has moved.
    pub fn head_services(&self) -> Result<BTreeMap<String, String>> {
        let text = self.checkout.text(&self.head, CONFIG_FILE)?;
        let own = text.and_then(|text| Config::parse(&text).ok()).unwrap_or_default().services;
        let exists = |folder: &str| {
            paths::join("", folder)
                .is_some_and(|folder| self.head.keys().any(|path| paths::inside(&folder, path).is_some()))
        };
        let services = self.config.services.iter().map(|(name, folder)| {
            (name.clone(), own.get(name).filter(|_| !exists(folder)).unwrap_or(folder).clone())
        });
        Ok(services.collect())
    }

    pub fn code_owners(&self, known: Option<Dialect>) -> Result<Option<CodeOwners>> {
        let git = self.checkout.git.as_ref();
        let prefix = git.map_or("", Git::prefix);
        let dialect = known.or_else(|| Dialect::of_remote(git?.remote_urls().ok()?.first()?));
        CodeOwners::find(dialect, prefix, |place| match git.zip(self.base_commit.as_ref()) {
            Some((git, commit)) if !prefix.is_empty() => {
                let path = format!("{}{place}", "../".repeat(prefix.matches('/').count()));
                Ok(git.file(commit, &path)?.map(|bytes| clean_text(&bytes)))
            }
            _ => self.checkout.text(&self.base, place),
        })
    }

    /// Why each path of either side is not read.
    pub fn skipped(&self, scope: &IndexScope) -> Result<BTreeMap<String, Reason>> {
        // Whether a folder is skipped depends on what lies in and beside it, as the base has that.
        let is_rule = |path: &str| paths::file_name(path) == IGNORE_FILE;
        let is_alike = self.checkout.work.as_ref().is_some_and(|work| {
            work.keys().eq(self.base.keys())
                && work.iter().all(|(path, content)| !is_rule(path) || self.base[path] == *content)
        });
        let failed =
            |cause| Error::Failed(format!("cannot lay out the base's folders in a temporary one: {cause}"));
        let outline = (!is_alike).then(tempfile::tempdir).transpose().map_err(failed)?;
        if let Some(outline) = &outline {
            for path in self.base.keys().filter(|path| !path.split('/').any(|part| part == "..")) {
                let text = if is_rule(path) { self.checkout.text(&self.base, path)? } else { None };
                let (file, text) = (outline.path().join(path), text.unwrap_or_default());
                // A name that this file system refuses decides nothing about its folder.
                _ = fs::write(&file, &text).or_else(|_| {
                    fs::create_dir_all(outline.path().join(paths::folder(path)))
                        .and_then(|()| fs::write(&file, &text))
                });
            }
        }
        let mut gate = scope.gate(outline.as_ref().map_or(&self.checkout.root, |it| it.path()));
        let all = self.base.keys().chain(self.head.keys().filter(|path| !self.base.contains_key(*path)));
        Ok(all.filter_map(|path| Some((path.clone(), gate.reason_to_skip(path)?))).collect())
    }
}

fn is_foreign(checkout: &Checkout, patches: &[FilePatch<'_>]) -> bool {
    let prefix = checkout.git.as_ref().map_or("", Git::prefix);
    let paths = patches.iter().flat_map(|patch| patch.before.iter().chain(&patch.after));
    !paths
        .map(|path| path.strip_prefix(prefix).unwrap_or(path))
        .any(|path| checkout.work.iter().chain([&checkout.committed]).any(|tree| tree.contains_key(path)))
}

/// The base and head of a patch that is yet to be applied, to `HEAD` or to the work tree, or that
/// already is. Or else a path that it does not fit.
fn fitted(
    checkout: &Checkout,
    patches: &[FilePatch<'_>],
) -> Result<Result<(ContentTree, ContentTree), String>> {
    let committed = checkout.commit.as_ref().map(|_| &checkout.committed);
    let mut misfit = String::new();
    for tree in committed.into_iter().chain(&checkout.work) {
        match patched(checkout, tree, patches, true)? {
            Ok(head) => return Ok(Ok((tree.clone(), head))),
            Err(path) => misfit = path,
        }
    }
    let head = checkout.work.as_ref().unwrap_or(&checkout.committed);
    Ok(patched(checkout, head, patches, false)?.map(|base| (base, head.clone())).or(Err(misfit)))
}

/// The tree with the patch applied or taken back, or the first path that it does not fit.
fn patched(
    checkout: &Checkout,
    tree: &ContentTree,
    patches: &[FilePatch<'_>],
    forward: bool,
) -> Result<Result<ContentTree, String>> {
    let (mut tree, mut patches) = (tree.clone(), Vec::from_iter(patches));
    if !forward {
        patches.reverse();
    }
    let prefix = checkout.git.as_ref().map_or("", Git::prefix);
    let here = |path: &Option<String>| {
        path.as_ref().map(|path| path.strip_prefix(prefix).unwrap_or(path).to_owned())
    };
    if let Some(git) = &checkout.git {
        let sources = patches.iter().filter_map(|patch| match tree.get(&here(&patch.before)?)? {
            Content::Blob(id) => Some(id.as_str()),
            _ => None,
        });
        git.fetch_missing(&Vec::from_iter(sources))?;
    }
    for patch in patches {
        let (from, to) = if forward { (&patch.before, &patch.after) } else { (&patch.after, &patch.before) };
        let (from, to) = (here(from), here(to));
        let source = from.clone().or_else(|| here(&patch.copy_of).filter(|_| forward));
        let is_free = to == from || to.as_ref().is_none_or(|to| !tree.contains_key(to));
        let old = source.as_ref().and_then(|source| tree.get(source));
        let new = match (old, &source) {
            (None, Some(_)) => None,
            _ if !is_free => None,
            (Some(Content::Disk), _) if patch.keeps_content() && to != source => checkout
                .text(&tree, source.as_deref().unwrap_or_default())?
                .map(|text| Content::Bytes(text.as_bytes().into())),
            (Some(old), _) if patch.keeps_content() => Some(old.clone()),
            (Some(Content::Link(_)), _) => Some(Content::Link(String::new())),
            (Some(Content::Submodule(_)), _) => Some(Content::Submodule(String::new())),
            _ if patch.is_binary() => Some(Content::Bytes([0; 8].into())),
            _ => {
                let text = source
                    .map(|source| checkout.text(&tree, &source))
                    .transpose()?
                    .flatten()
                    .unwrap_or_default();
                let text = if forward { patch.apply(&text) } else { patch.revert(&text) };
                text.map(|text| Content::Bytes(text.as_bytes().into()))
            }
        };
        let Some(new) = new else { return Ok(Err(patch.path().to_owned())) };
        from.and_then(|from| tree.remove(&from));
        tree.extend(to.map(|to| (to, new)));
    }
    Ok(Ok(tree))
}

/// A file's text, whatever its encoding and line ends.
pub fn clean_text(bytes: &[u8]) -> String {
    match blastline_source::files::decode(bytes) {
        Some(decoded) => decoded.text.into(),
        None => String::from_utf8_lossy(bytes).into_owned(),
    }
}
