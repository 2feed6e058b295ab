//! The files of a commit, of the work tree, or of either with a patch applied.
//!
//! Invariant: a file that the work tree holds as it was committed is read from disk, so that it has
//! the bytes that were indexed, whatever git does to line ends on checkout.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use blastline_git::{EntryKind, Git};
use blastline_source::files::{self, MAX_FILE_BYTES};

use crate::{Error, Result, workspace};

pub const GIT_FOLDER: &str = ".git";

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Content {
    Disk,
    Blob(String),
    Bytes(Arc<[u8]>),
    /// A link or a submodule holds an id that changes when its target does.
    Link(String),
    Submodule(String),
}

pub type ContentTree = BTreeMap<String, Content>;

pub struct Checkout {
    pub root: PathBuf,
    pub git: Option<Git>,
    /// Those that are checked out, at any depth, by their paths.
    submodules: BTreeMap<String, Git>,
    /// The commit that is checked out, and its files.
    pub commit: Option<String>,
    pub committed: ContentTree,
    /// What is on disk. `None` in a bare repository.
    pub work: Option<ContentTree>,
}

impl Checkout {
    /// A clone that is opened at its git folder counts as bare.
    pub fn open(git: Git) -> Result<Self> {
        let (root, commit) = (git.folder().to_owned(), git.find_commit("HEAD")?);
        let has_work = !root.ends_with(GIT_FOLDER) && !git.is_bare()?;
        let uncommitted = has_work.then(|| git.uncommitted()).transpose()?;
        let submodules = if has_work { submodules(&git)? } else { BTreeMap::new() };
        let mut checkout =
            Self { root, git: Some(git), submodules, commit, committed: ContentTree::new(), work: None };
        if let Some(commit) = &checkout.commit {
            checkout.committed = checkout.tree(commit)?;
        }
        checkout.work = uncommitted.map(|paths| checkout.with_uncommitted(paths)).transpose()?;
        Ok(checkout)
    }

    /// A folder that git does not know.
    pub fn plain(root: &Path) -> Result<Self> {
        let found = files::discover(root).map_err(|cause| Error::Failed(cause.to_string()))?;
        let others = found.left_out.into_iter().filter(|it| !it.is_folder).map(|it| it.path);
        let work = found.files.into_iter().map(|it| it.path).chain(others).map(|path| (path, Content::Disk));
        Ok(Self {
            root: root.to_owned(),
            git: None,
            submodules: BTreeMap::new(),
            commit: None,
            committed: ContentTree::new(),
            work: Some(work.collect()),
        })
    }

    /// A commit's files. A submodule's are those of the commit that it names, if that is here.
    pub fn tree(&self, commit: &str) -> Result<ContentTree> {
        let Some(git) = &self.git else { return Ok(ContentTree::new()) };
        if self.commit.as_deref() == Some(commit) && !self.committed.is_empty() {
            return Ok(self.committed.clone());
        }
        let mut tree = ContentTree::new();
        self.add_commit(&mut tree, "", git, commit)?;
        Ok(tree)
    }

    /// `prefix` is empty, or a submodule's path and a `/`.
    fn add_commit(&self, tree: &mut ContentTree, prefix: &str, git: &Git, commit: &str) -> Result<()> {
        for (path, entry) in git.tree(commit)? {
            let path = format!("{prefix}{path}");
            let content = match entry.kind {
                EntryKind::File => Content::Blob(entry.id),
                EntryKind::Link => Content::Link(entry.id),
                EntryKind::Submodule => {
                    self.add_submodule(tree, &path, &entry.id)?;
                    Content::Submodule(entry.id)
                }
            };
            tree.insert(path, content);
        }
        Ok(())
    }

    /// A commit that the submodule's clone lacks is taken to hold what is checked out.
    fn add_submodule(&self, tree: &mut ContentTree, path: &str, commit: &str) -> Result<()> {
        if let Some(git) = self.submodules.get(path) {
            for revision in [commit, "HEAD"] {
                if let Some(commit) = git.find_commit(revision)? {
                    return self.add_commit(tree, &format!("{path}/"), git, &commit);
                }
            }
        }
        let inside = files::discover(&self.root.join(path)).unwrap_or_default().files;
        tree.extend(inside.iter().map(|file| (format!("{path}/{}", file.path), Content::Disk)));
        Ok(())
    }

    fn with_uncommitted(&self, paths: BTreeSet<String>) -> Result<ContentTree> {
        let mut tree = self.committed.clone();
        // A submodule comes before its files.
        for path in paths.into_iter().filter(|path| !workspace::is_store_file(path)) {
            let content = match self.root.join(&path).symlink_metadata() {
                Ok(metadata) if metadata.is_file() => Some(Content::Disk),
                Ok(metadata) if metadata.is_symlink() => Some(Content::Link(String::new())),
                Ok(_) if self.submodules.contains_key(&path) => {
                    let folder = format!("{path}/");
                    tree.retain(|file, _| !file.starts_with(&folder));
                    self.add_submodule(&mut tree, &path, "HEAD")?;
                    Some(Content::Submodule(String::new()))
                }
                Ok(_) if matches!(tree.get(&path), Some(Content::Submodule(_))) => {
                    Some(Content::Submodule(String::new()))
                }
                _ => None,
            };
            match content {
                Some(content) => tree.insert(path, content),
                None => tree.remove(&path),
            };
        }
        Ok(tree)
    }

    /// The metadata of the file on disk, if that file holds this content.
    pub fn metadata(&self, path: &str, content: &Content) -> Option<Metadata> {
        let is_there = match content {
            Content::Disk => true,
            Content::Blob(_) => self.work.as_ref().is_some_and(|work| work.get(path) == Some(content)),
            _ => false,
        };
        is_there.then(|| self.root.join(path).symlink_metadata().ok())?.filter(Metadata::is_file)
    }

    /// `None` for what cannot be read. A file on disk is read only to just past the limit on size.
    pub fn read(&self, wanted: &[(&str, &Content)], limit: u64) -> Result<Vec<Option<Vec<u8>>>> {
        let at_hand = |&(path, content): &(&str, &Content)| match content {
            Content::Bytes(bytes) => Some(bytes.to_vec()),
            _ => {
                let size = self.metadata(path, content)?.len().min(limit + 1);
                let (file, mut bytes) =
                    (fs::File::open(self.root.join(path)).ok()?, Vec::with_capacity(size as usize));
                std::io::Read::read_to_end(&mut std::io::Read::take(file, limit + 1), &mut bytes)
                    .ok()
                    .map(|_| bytes)
            }
        };
        let mut all: Vec<_> = wanted.iter().map(at_hand).collect();
        // The innermost submodule first. A folder that is one now may have held plain files before.
        let submodules = self.submodules.iter().rev().map(|(path, git)| (format!("{path}/"), git));
        for (folder, git) in submodules.chain(self.git.iter().map(|git| (String::new(), git))) {
            let in_git = wanted.iter().enumerate().filter_map(|(at, (path, content))| match content {
                Content::Blob(id) if all[at].is_none() && path.starts_with(&folder) => {
                    Some((at, id.as_str()))
                }
                _ => None,
            });
            let (places, ids): (Vec<_>, Vec<_>) = in_git.unzip();
            places.into_iter().zip(git.blobs(&ids)?).for_each(|(at, bytes)| all[at] = bytes);
        }
        Ok(all)
    }

    /// One file of a tree, as clean text.
    pub fn text(&self, tree: &ContentTree, path: &str) -> Result<Option<String>> {
        let Some(content) = tree.get(path) else { return Ok(None) };
        let bytes = self.read(&[(path, content)], 16 * MAX_FILE_BYTES)?.pop().flatten();
        Ok(bytes.and_then(|bytes| Some(files::decode(&bytes)?.text.into_owned())))
    }
}

fn submodules(git: &Git) -> Result<BTreeMap<String, Git>> {
    let mut all = BTreeMap::new();
    for (path, git) in git.submodules()? {
        all.extend(submodules(&git)?.into_iter().map(|(inner, git)| (format!("{path}/{inner}"), git)));
        all.insert(path, git);
    }
    Ok(all)
}
