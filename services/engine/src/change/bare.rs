//! A patch that comes without its two sides: which repository it changes, and what it does to the source.
//!
//! Invariant: whoever sends a patch cannot make the server parse a branch that was never published,
//! or a file that the index leaves out.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use blastline_change::patch::{self, FilePatch};
use blastline_change::{ChangeRequest, Comparison, Diff};
use blastline_git::Git;
use blastline_index::checkout::GIT_FOLDER;
use blastline_model::stored::Repository;
use blastline_model::{NodeKind, paths};
use blastline_source::files::IndexScope;
use rustc_hash::FxHashSet;

use super::Changes;
use super::compare::with_store;
use crate::{Error, Indexer, Progress, Result, Settings, Silent};

/// Of the folders that are looked up to tell which repository a patch changes.
const MAX_FOLDERS: usize = 32;

/// The clones of the repositories that a server follows.
#[derive(Default)]
pub(crate) struct Clones {
    by_name: Mutex<BTreeMap<String, PathBuf>>,
    /// One comparison keeps every core busy, and may hold two graphs.
    turn: tokio::sync::Mutex<()>,
}

impl Clones {
    /// The follower rewrites the work tree at any time, so only git's objects are read.
    pub fn add(&self, name: &str, root: &Path) {
        self.by_name
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(name.to_owned(), root.join(GIT_FOLDER));
    }

    fn get(&self, name: &str) -> Option<PathBuf> {
        self.by_name.lock().unwrap_or_else(PoisonError::into_inner).get(name).cloned()
    }
}

/// Where a patch can be applied.
struct Source {
    root: PathBuf,
    /// `None` for whichever of `HEAD` and the work tree it fits.
    base: Option<String>,
}

impl Changes {
    /// Puts both sides in place of a bare patch, as the command line would, if the source is at hand.
    /// If not, the patch stays, and the request names its repository.
    pub(super) async fn compared_on_source<'a>(
        &self,
        request: &'a ChangeRequest,
    ) -> Result<Cow<'a, ChangeRequest>> {
        let (None, Some(text)) = (&request.comparison, &request.patch) else {
            return Ok(Cow::Borrowed(request));
        };
        let text = super::patch_text(text.as_bytes());
        let patches = patch::parse(&text).map_err(Error::Invalid)?;
        let (repository, indexed) = self.patched_repository(request.repo.as_deref(), &patches).await?;
        let request = ChangeRequest { repo: Some(repository.name.clone()), ..request.clone() };
        let source = match patches.iter().any(|patch| exposes_unread_file(patch, &indexed)) {
            true => None,
            false => self.source_of(&repository, request.base.clone()).await?,
        };
        let Some(Source { root, base }) = source else { return Ok(Cow::Owned(request)) };

        let indexer = self.indexer_at(root, Arc::new(Silent));
        let (diff, _turn) = (Diff::Patch { text: text.clone(), base }, self.clones.turn.lock().await);
        let compared = with_store(&indexer, &diff, ChangeRequest { patch: None, ..request }).await?;
        match patches.iter().find_map(|patch| patch.before.as_ref()).filter(|_| compared.comparison.is_none())
        {
            Some(path) => Err(Error::Invalid(format!(
                "the patch does not apply: `{}` has no `{path}`",
                repository.name
            ))),
            None => Ok(Cow::Owned(compared)),
        }
    }

    /// Compares two commits, given by their ids, of a repository that has a clone at `root`.
    pub(crate) async fn compare_commits(
        &self,
        repository: &Repository,
        root: &Path,
        [base, head]: &[String; 2],
    ) -> Result<Comparison> {
        let followed = self.clones.get(&repository.name).filter(|_| !self.was_indexed_here(repository));
        let indexer =
            self.indexer_at(followed.unwrap_or_else(|| root.to_owned()), self.indexer.progress().clone());
        let request = ChangeRequest { repo: Some(repository.name.clone()), ..ChangeRequest::default() };
        let (diff, _turn) = (Diff::Range(format!("{base}..{head}")), self.clones.turn.lock().await);
        Ok(*with_store(&indexer, &diff, request).await?.comparison.unwrap_or_default())
    }

    fn indexer_at(&self, root: PathBuf, progress: Arc<dyn Progress>) -> Indexer {
        let settings = Settings { root, progress, ..self.indexer.settings().clone() };
        Indexer::new(settings, self.indexer.config().clone(), self.store.clone())
    }

    /// The repository with this name, or else with the most of the patch's files or folders, and the files that it has.
    async fn patched_repository(
        &self,
        name: Option<&str>,
        patches: &[FilePatch<'_>],
    ) -> Result<(Repository, FxHashSet<String>)> {
        let mut reader = self.store.read_graph().await?;
        let paths = patches.iter().filter_map(|patch| patch.before.clone().or(patch.copy_of.clone()));
        let mut files = reader.nodes_in_files(paths.collect()).await?;
        files.retain(|node| node.kind == NodeKind::File);
        let with_files = |repository: Repository| {
            let own = files.iter().filter(|node| node.vertex.repo() == Some(repository.number));
            let own: FxHashSet<_> = own.filter_map(|node| Some(node.file.as_ref()?.to_string())).collect();
            (repository, own)
        };
        let named =
            reader.repositories().await?.into_iter().filter(|it| name.is_none_or(|name| it.name == name));
        let mut candidates: Vec<_> = named.map(with_files).collect();
        let most = candidates.iter().map(|(_, files)| files.len()).max();
        candidates.retain(|(_, files)| Some(files.len()) == most);
        // New files are in no repository yet, but their folders may be.
        for folder in folders_of(patches) {
            if candidates.len() < 2 {
                break;
            }
            let nodes = reader.nodes_in_folder(folder).await?;
            let homes: FxHashSet<_> = nodes.iter().filter_map(|node| node.vertex.repo()).collect();
            if candidates.iter().any(|(it, _)| homes.contains(&it.number)) {
                candidates.retain(|(it, _)| homes.contains(&it.number));
            }
        }
        if candidates.len() > 1 {
            let message = "the patch fits several repositories; name one as `repo`".to_owned();
            let suggestions = candidates.into_iter().take(20).map(|(it, _)| it.name).collect();
            return Err(Error::Ambiguous { message, suggestions });
        }
        candidates.pop().ok_or_else(|| {
            let which = name.map_or("no code".to_owned(), |name| format!("no repository called `{name}`"));
            let message = format!("{which} is indexed, so the patch cannot be mapped; run `blastline index`");
            Error::NotFound { message, suggestions: Vec::new() }
        })
    }

    pub(super) fn was_indexed_here(&self, repository: &Repository) -> bool {
        repository.root.as_deref().is_some_and(|root| self.indexer.root() == Path::new(root))
    }

    /// `None` unless a clone here has the base, in the history of what is published.
    async fn source_of(&self, repository: &Repository, base: Option<String>) -> Result<Option<Source>> {
        let is_own = self.was_indexed_here(repository);
        let root = match self.clones.get(&repository.name) {
            _ if is_own && base.is_none() => {
                return Ok(Some(Source { root: self.indexer.root().to_owned(), base }));
            }
            Some(clone) if !is_own => clone,
            _ if is_own || self.indexer.repo_name().await? == repository.name => {
                self.indexer.root().to_owned()
            }
            _ => return Ok(None),
        };
        let tip = if is_own { Some("HEAD".to_owned()) } else { repository.commit.clone() };
        let find = move || {
            let (git, tip) = (Git::open(&root).ok()?, tip?);
            if base.is_none() && git.find_commit("HEAD").ok()?.as_ref() == Some(&tip) {
                return Some(Source { root, base });
            }
            let base = git.find_commit(base.as_ref().unwrap_or(&tip)).ok()??;
            git.is_ancestor(&base, &tip).ok()?.then_some(Source { root, base: Some(base) })
        };
        Ok(tokio::task::spawn_blocking(find).await?)
    }
}

/// The folders around the files that a patch leaves, the deepest first.
fn folders_of<'a>(patches: &'a [FilePatch<'_>]) -> Vec<&'a str> {
    let files = patches.iter().filter_map(|patch| patch.after.as_deref());
    let mut folders: Vec<_> =
        files.flat_map(|file| file.match_indices('/').map(move |(end, _)| &file[..end])).collect();
    folders.retain(|folder| !folder.is_empty());
    folders.sort_unstable_by_key(|&folder| (std::cmp::Reverse(folder.matches('/').count()), folder));
    folders.dedup();
    folders.truncate(MAX_FOLDERS);
    folders
}

/// Whether it moves or copies a file that is not indexed to where it may be read, and so reported.
fn exposes_unread_file(patch: &FilePatch<'_>, indexed: &FxHashSet<String>) -> bool {
    patch.before.as_ref().or(patch.copy_of.as_ref()).zip(patch.after.as_ref()).is_some_and(|(from, to)| {
        let stays_unread = paths::extension(from) == paths::extension(to)
            && IndexScope::default().reason_to_skip(to).is_some();
        from != to && !indexed.contains(from) && !stays_unread
    })
}
