//! One followed repository's tasks.
//!
//! Invariant: the branch is fetched under the lease, just before it is indexed, so a slow replica
//! cannot publish an old tip. A pull request is read from git's objects, and never checked out.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use blastline_change::{ChangeRequest, Diff};
use blastline_engine::{Engine, Error, Result};
use blastline_git::Mirror;
use chrono::{TimeDelta, Utc};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::Task;
use super::config::Repository;
use crate::forge::{Forge, Marker, PullRequest};
use crate::{DEFAULT_KEY, Review, Sources, log_line};

/// The schedule leaves older pull requests alone, or a new server would comment on every one.
const ACTIVE: TimeDelta = TimeDelta::hours(24);
const FOLDER_NAME: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

pub(super) struct Worker {
    server: Engine,
    repository: Arc<Repository>,
    folder: PathBuf,
    /// The commit that is checked out there, once it is indexed.
    indexed: Option<String>,
    /// The head and target that each active pull request's comment is known to be about.
    reviewed: BTreeMap<u64, (String, String)>,
}

impl Worker {
    /// The clone will be in a folder of its own, under `parent`.
    pub(super) fn new(server: Engine, repository: Arc<Repository>, parent: &Path) -> Self {
        let folder = parent.join(utf8_percent_encode(&repository.name, FOLDER_NAME).to_string());
        Self { server, repository, folder, indexed: None, reviewed: BTreeMap::new() }
    }

    pub(super) async fn perform(&mut self, task: Task) -> Result<()> {
        let checkout = self.index_branch().await?;
        let pulls = match task {
            Task::Everything if self.repository.comment => {
                let active = self.ask(|forge| forge.active_pull_requests(Utc::now() - ACTIVE)).await?;
                self.reviewed.retain(|&number, _| active.iter().any(|pull| pull.number == number));
                active
            }
            Task::Review(number) => vec![self.ask(move |forge| forge.pull_request(number)).await?],
            Task::Branch | Task::Everything => return Ok(()),
        };
        // One that cannot be reviewed does not hold up the rest.
        let mut failures = Vec::new();
        for pull in pulls.into_iter().filter(|pull| pull.is_open) {
            let state = (pull.head.clone(), pull.target.clone());
            if self.reviewed.get(&pull.number) == Some(&state) {
                continue;
            }
            match self.review(&checkout, &pull).await {
                Ok(()) => _ = self.reviewed.insert(pull.number, state),
                Err(cause) => failures.push(format!("pull request {}: {cause}", pull.number)),
            }
        }
        if failures.is_empty() { Ok(()) } else { Err(Error::Failed(failures.join("; "))) }
    }

    /// Gives the engine of the checkout.
    async fn index_branch(&mut self) -> Result<Engine> {
        let branch =
            self.repository.branch.as_ref().map_or("HEAD".to_owned(), |name| format!("refs/heads/{name}"));
        let indexed = self.indexed.take();
        let fetched = self.in_mirror(move |mirror, remote| {
            let commit = mirror.fetch(remote, &branch, "branch")?;
            let is_known = indexed.as_ref() == Some(&commit) && mirror.git().find_commit("HEAD")? == indexed;
            if !is_known {
                mirror.check_out(&commit)?;
            }
            Ok((commit, is_known))
        });
        let ((commit, is_known), name) = (fetched.await?, &self.repository.name);
        let checkout = self.server.for_checkout(&self.folder, name)?;
        let is_published = checkout.indexer().published_commit().await?.as_ref() == Some(&commit);
        // A new process indexes a published commit too, since it may be a newer release.
        if !is_known || !is_published {
            checkout.indexer().index_followed(&self.repository.url, &commit).await?;
        }
        if !is_published {
            tracing::info!("indexed {name} at {commit}");
        }
        self.indexed = Some(commit);
        Ok(checkout)
    }

    async fn review(&self, checkout: &Engine, pull: &PullRequest) -> Result<()> {
        let Some(kind) = self.repository.account.as_ref().map(|account| account.kind) else { return Ok(()) };
        let (number, target, name) =
            (pull.number, format!("refs/heads/{}", pull.target), &self.repository.name);
        let fetched = self.in_mirror(move |mirror, remote| {
            let head = mirror.fetch(remote, &kind.head_reference(number), "pull")?;
            Ok((mirror.git().merge_base(&mirror.fetch(remote, &target, "target")?, &head)?, head))
        });
        let (base, head) = fetched.await?;
        if head != pull.head {
            return Err(Error::Busy(
                "the remote and the forge's API do not yet agree on its head".to_owned(),
            ));
        }
        let diff = Diff::Range(format!("{base}..{head}"));
        let marker = Marker { key: DEFAULT_KEY.to_owned(), base, head };
        let known = marker.clone();
        if self.ask(move |forge| forge.has_reviewed(number, &known)).await? {
            return Ok(());
        }

        let request = ChangeRequest {
            repo: Some(name.clone()),
            dialect: Some(kind.dialect()),
            ..ChangeRequest::default()
        };
        let request = checkout.changes().compare(&diff, request).await?;
        let report = self.server.changes().judge(&request).await?;
        let tests = self.server.tests().select(&request.into()).await?;
        let home = pull.home.clone().map(|home| (kind, home));
        let sources = Sources::new(checkout.root(), Some(&marker.base), &self.server.config().links, home);
        let comment = Review { report, tests, sources }.comment(&marker);
        let posted = self.ask(move |forge| forge.post(number, &comment)).await?;
        tracing::info!(outcome = ?posted, "reviewed pull request {number} of {name} at {}", marker.head);
        Ok(())
    }

    async fn in_mirror<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Mirror, &blastline_git::Remote) -> blastline_git::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (folder, remote) = (self.folder.clone(), self.repository.remote().map_err(failed)?);
        Ok(tokio::task::spawn_blocking(move || work(&Mirror::open(&folder, &remote)?, &remote)).await??)
    }

    async fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce(&Forge) -> crate::forge::Result<T> + Send + 'static,
    ) -> Result<T> {
        let forge =
            self.repository.forge().map_err(failed)?.ok_or_else(|| failed("its forge has no token"))?;
        tokio::task::spawn_blocking(move || question(&forge)).await?.map_err(failed)
    }
}

fn failed(cause: impl Display) -> Error {
    Error::Failed(log_line(&cause.to_string()))
}
