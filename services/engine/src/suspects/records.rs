//! Where a repository's commits are known from: a clone, the stored history, or the commits that were indexed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use blastline_change::suspects::{ChosenBy, CommitRange, KnownChanges, Landed, Lead, Needs, Precision};
use blastline_git::Git;
use blastline_graph::words::count;
use blastline_index::in_pool;
use blastline_model::history::History;
use blastline_model::report::{Change, Gap, GapKind};
use blastline_model::stored::{Repository, StoredNode};
use rustc_hash::FxHashMap;

use super::cloned::Commits;
use super::leads::LeadFinder;
use super::unknown;
use crate::{Error, Indexer, Result};

/// How many commits are looked at when nothing says where to start, and at most in one range.
const LATEST_COMMITS: usize = 30;
const MAX_COMMITS: usize = 500;
/// Fewer digits than this would match by chance.
const LEAST_DIGITS: usize = 7;

pub(super) struct Records {
    indexer: Indexer,
    repository: Repository,
    source: Source,
}

enum Source {
    Clone(Git, PathBuf),
    History(History),
    /// Each commit with its generation, the last indexed first.
    Generations(Vec<(String, i64)>),
}

impl Records {
    pub async fn open(indexer: &Indexer, repository: &Repository) -> Result<Self> {
        let is_here = indexer.repo_name().await.is_ok_and(|name| name == repository.name);
        let folders = [repository.root.as_deref().map(Path::new), is_here.then(|| indexer.root())];
        let (folders, commit): (Vec<_>, _) =
            (folders.into_iter().flatten().map(Path::to_owned).collect(), repository.commit.clone());
        // On another machine the folder that it was indexed from may hold something else.
        let has_it = move |git: &Git| {
            commit.as_ref().is_some_and(|it| git.find_commit(it).is_ok_and(|it| it.is_some()))
        };
        let clone = tokio::task::spawn_blocking(move || {
            folders.into_iter().filter_map(|it| Some((Git::open(&it).ok()?, it))).find(|(git, _)| has_it(git))
        });
        let (clone, mut reader) = (clone.await?, indexer.store().read_graph().await?);
        let source = if let Some((git, root)) = clone {
            Source::Clone(git, root)
        } else if let Some(history) =
            reader.history(repository.number).await?.filter(|it| !it.recent.is_empty())
        {
            Source::History(history)
        } else {
            let own = reader.commits().await?.into_iter().filter(|(repo, ..)| *repo == repository.number);
            Source::Generations(own.map(|(_, commit, generation)| (commit, generation)).collect())
        };
        Ok(Self { indexer: indexer.clone(), repository: repository.clone(), source })
    }

    pub fn precision(&self) -> Precision {
        match self.source {
            Source::Clone(..) => Precision::Definitions,
            Source::History(_) => Precision::Files,
            Source::Generations(_) => Precision::Generations,
        }
    }

    /// What cannot be known this way.
    pub fn gap(&self) -> Option<Gap> {
        let lacks = match self.source {
            Source::Clone(..) => return None,
            Source::History(_) => {
                "only each commit's files are known, a merge stands for its branch, and the graph is the latest index's, not the deployed revision's"
            }
            Source::Generations(_) => {
                "only indexed commits are known, and an edit that keeps a definition's length and uses is not seen"
            }
        };
        Some(Gap::new(
            GapKind::Approximate,
            format!("there is no clone of {} here, so {lacks}", self.repository.name),
        ))
    }

    /// Newest first.
    fn ids(&self) -> Vec<&str> {
        match &self.source {
            Source::Clone(..) => Vec::new(),
            Source::History(history) => history.recent.iter().map(|it| it.id.as_str()).collect(),
            Source::Generations(commits) => commits.iter().map(|(id, _)| id.as_str()).collect(),
        }
    }

    /// The id of a revision that git may know under any of these names. The first is the one that was written.
    pub async fn find(&self, names: Vec<String>) -> Result<String> {
        if let Source::Clone(git, _) = &self.source {
            let git = git.clone();
            let find = move || match names.iter().find_map(|name| git.find_commit(name).ok()?) {
                Some(id) => Ok(id),
                None => git.commit(&names[0]),
            };
            return Ok(tokio::task::spawn_blocking(find).await??);
        }
        let (ids, revision) = (self.ids(), &names[0]);
        let mut starts =
            names.iter().filter(|name| name.len() >= LEAST_DIGITS).map(|name| name.to_ascii_lowercase());
        starts.find_map(|start| ids.iter().find(|id| id.starts_with(&start))).map(|&id| id.to_owned()).ok_or_else(|| {
            let known = count(ids.len(), "commit");
            Error::Invalid(format!("`{revision}` is not the id of one of the {known} known here, and without a clone no name is known"))
        })
    }

    /// The range's latest commits, newest first, and its leads if there is a clone to find them in.
    /// `ends` holds the ids of its two revisions. What keeps something out is added to `gaps`.
    pub async fn commits(
        &self,
        range: &mut CommitRange,
        ends: [Option<String>; 2],
        needs: &Needs,
        finder: &LeadFinder<'_>,
        gaps: &mut Vec<Gap>,
    ) -> Result<(Vec<Landed>, Vec<Lead>)> {
        let most = if range.chosen_by == ChosenBy::Recency { LATEST_COMMITS } else { MAX_COMMITS };
        // A rollback takes commits away, and is as much a change.
        let place = |id: &Option<String>| self.ids().iter().position(|it| Some(*it) == id.as_deref());
        let (oldest, newest) = (place(&ends[0]).unwrap_or(usize::MAX), place(&ends[1]).unwrap_or(0));
        let places = newest.min(oldest)..newest.max(oldest).min(self.ids().len());
        let (mut has_more, mut leads) = (places.len() > most, Vec::new());
        let mut commits = match &self.source {
            Source::Clone(git, root) => {
                let git = git.clone();
                let read = in_pool(move || Commits::read(git, ends, most)).await??;
                has_more = read.has_more;
                let commits;
                (commits, leads) = self.in_clone(read, root, range, finder, gaps).await?;
                commits
            }
            Source::History(history) => {
                let listed =
                    history.recent.iter().enumerate().skip(places.start).take(places.len().min(most));
                let landed = listed.map(|(at, commit)| Landed {
                    id: commit.id.clone(),
                    subject: Some(commit.subject.clone()),
                    author: Some(commit.author.clone()),
                    time: chrono::DateTime::from_timestamp(commit.time, 0),
                    is_first: at + 1 == history.recent.len()
                        && at + 1 < blastline_history::RECENT_COMMITS as usize
                        && !history.is_shallow,
                    files: commit.files.clone(),
                    changes: KnownChanges::Files,
                });
                landed.collect()
            }
            Source::Generations(commits) => {
                let pairs: Vec<_> =
                    commits.windows(2).skip(places.start).take(places.len().min(most)).collect();
                self.between_generations(&pairs, needs).await?
            }
        };
        if has_more && range.chosen_by != ChosenBy::Recency {
            let reason = format!("only the latest {most} commits of the range in {} were read", range.repo);
            gaps.push(Gap::new(GapKind::Cut, reason));
        }
        // A server's clone is not its readers' to see.
        for subject in commits.iter_mut().filter_map(|commit| commit.subject.as_mut()) {
            *subject = blastline_model::secrets::prose(subject);
        }
        range.commits = commits.len() as u32;
        Ok((commits, leads))
    }

    async fn in_clone(
        &self,
        read: Commits,
        root: &Path,
        range: &mut CommitRange,
        finder: &LeadFinder<'_>,
        gaps: &mut Vec<Gap>,
    ) -> Result<(Vec<Landed>, Vec<Lead>)> {
        let (repo, progress) = (self.repository.name.clone(), self.indexer.progress().clone());
        gaps.extend(read.is_shallow.then(|| {
            unknown(format!(
                "the clone of {repo} is shallow, and ends inside the range; run `git fetch --unshallow`"
            ))
        }));
        let (by_files, ends) = (read.by_files(), [read.base.clone(), read.head.clone()]);
        let blamed = match finder.find(&self.repository, root, ends, gaps).await {
            Ok(leads) => {
                in_pool(move || read.blamed(&repo, &leads, &*progress).map(|it| (it, leads))).await?
            }
            Err(cause) => Err(cause),
        };
        Ok(blamed.unwrap_or_else(|cause| {
            let reason = format!(
                "the source of {} at the range's ends cannot be read, so only each commit's files are known: {cause}",
                range.repo
            );
            gaps.push(Gap::new(GapKind::Approximate, reason));
            range.precision = Precision::Files;
            (by_files, Vec::new())
        }))
    }

    /// Each pair is a commit and the one that was indexed before it.
    async fn between_generations(&self, pairs: &[&[(String, i64)]], needs: &Needs) -> Result<Vec<Landed>> {
        let (repo, mut reader) = (self.repository.number, self.indexer.store().read_graph().await?);
        let ids: Vec<_> = needs.nodes().map(|node| node.id.to_string()).collect();
        let mut shapes = FxHashMap::default();
        for generation in pairs.iter().copied().flatten().map(|it| it.1).collect::<BTreeSet<_>>() {
            reader.look_at(repo, generation);
            let nodes = reader.nodes_with_ids(repo, ids.clone()).await?;
            let mut uses = FxHashMap::<_, BTreeSet<_>>::default();
            for edge in reader.edges_at(nodes.iter().map(|node| node.vertex).collect()).await? {
                uses.entry(edge.source).or_default().insert((edge.tie, edge.target));
            }
            let shape = |node: StoredNode| {
                (
                    node.id.clone(),
                    ((node.last_line.saturating_sub(node.first_line), uses.remove(&node.vertex)), node),
                )
            };
            shapes.insert(generation, nodes.into_iter().map(shape).collect::<FxHashMap<_, _>>());
        }
        let landed = pairs.iter().map(|pair| {
            let (after, before) = (&shapes[&pair[0].1], &shapes[&pair[1].1]);
            let (mut files, mut changes) = (BTreeSet::new(), FxHashMap::default());
            for (id, (shape, node)) in after {
                let change = match before.get(id) {
                    None => Change::Added,
                    Some((old, _)) if old != shape => Change::Body,
                    Some(_) => continue,
                };
                changes.insert(id.clone(), change);
                files.extend(node.file.as_deref().map(str::to_owned));
            }
            let (files, changes) = (Vec::from_iter(files), KnownChanges::Graphs(changes));
            Landed { id: pair[0].0.clone(), files, changes, ..Landed::default() }
        });
        Ok(landed.collect())
    }
}
