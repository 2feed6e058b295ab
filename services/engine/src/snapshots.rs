//! A snapshot of the graph, linked to the observations.
//!
//! Linking is kept from one question to the next. A published generation always shows at once. So
//! do new observations, unless questions are coming fast: then they are read in the background,
//! because under load they change all the time and no question should wait for them. A large
//! system, which takes seconds to read, is always read in the background.

mod at;
mod paging;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use blastline_graph::words::list;
use blastline_graph::{System, hints};
use blastline_model::observed::{Observations, ServiceName, Window};
use blastline_model::report::Scope;
use blastline_model::stored::{Repository, Surface};
use blastline_store::graph::GraphReader;
use rustc_hash::FxHashMap;

pub use self::at::commit_ids;
pub(crate) use self::at::look_at;
pub(crate) use self::paging::Pager;
use crate::{Clock, Error, Indexer, Result, Store};

/// Questions this close together are coming fast.
const FAST: Duration = Duration::from_secs(1);
/// How often observations are then read, and the age at which a question waits for them after all.
const REFRESH_AFTER: Duration = Duration::from_secs(2);
const WAIT_AFTER: Duration = Duration::from_secs(8);
/// From this many runtime edges a system is large, and these take the place of those two.
const LARGE: usize = 5000;
const REFRESH_LARGE_AFTER: Duration = Duration::from_secs(30);
const WAIT_LARGE_AFTER: Duration = Duration::from_secs(900);
/// Nothing is counted finer than by five minutes, so unchanged observations hold this long.
const LIFETIME: Duration = Duration::from_secs(60);
const KEPT_SCOPES: usize = 8;

#[derive(Default)]
struct Cache {
    entries: Mutex<Vec<Linked>>,
    /// Held through a reading that may be long, so that questions which come together share it.
    reading: tokio::sync::Mutex<()>,
}

#[derive(Clone)]
struct Linked {
    scope: Scope,
    system: Arc<System>,
    /// When its observations were read, and when they were last known to be current.
    read_at: Instant,
    checked_at: Instant,
    asked_at: Instant,
    is_refreshing: bool,
}

impl Cache {
    fn entries(&self) -> MutexGuard<'_, Vec<Linked>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The entry as it was before this question, and whether this question should start its refresh.
    fn ask(&self, scope: &Scope) -> Option<(Linked, bool)> {
        let mut entries = self.entries();
        let entry = entries.iter_mut().find(|it| it.scope == *scope)?;
        let before = entry.clone();
        let is_due = before.may_be_used_unchecked()
            && !entry.is_refreshing
            && entry.checked_at.elapsed()
                > if entry.is_large() { REFRESH_LARGE_AFTER } else { REFRESH_AFTER };
        entry.is_refreshing |= is_due;
        entry.asked_at = Instant::now();
        Some((before, is_due))
    }

    fn keep(&self, linked: Linked) {
        let mut entries = self.entries();
        if entries.iter().all(|it| it.scope != linked.scope || it.checked_at <= linked.checked_at) {
            entries.retain(|it| it.scope != linked.scope);
            entries.insert(0, Linked { asked_at: Instant::now(), is_refreshing: false, ..linked });
            entries.truncate(KEPT_SCOPES);
        }
    }
}

impl Linked {
    fn is_large(&self) -> bool {
        self.system.observations.edges.len() >= LARGE
    }

    /// With nothing observed yet there is no load to spare, and the first spans should show at once.
    fn may_be_used_unchecked(&self) -> bool {
        if self.is_large() {
            // A short window is asked for in an incident, when an old answer would mislead.
            let share = (self.system.window.length / 15).to_std().unwrap_or_default();
            return self.checked_at.elapsed() < WAIT_LARGE_AFTER.min(share);
        }
        self.asked_at.elapsed() < FAST
            && self.checked_at.elapsed() < WAIT_AFTER
            && !self.system.observations.edges.is_empty()
    }
}

#[derive(Clone)]
pub(crate) struct Snapshots {
    store: Store,
    clock: Clock,
    cache: Arc<Cache>,
    /// Builds the graph of a commit that is not kept, where the settings allow that.
    builder: Option<Indexer>,
}

impl Snapshots {
    pub fn new(indexer: &Indexer) -> Self {
        let (store, clock) = (indexer.store().clone(), Clock(indexer.settings().now));
        let builder = indexer.settings().builds_commits.then(|| indexer.clone());
        Self { store, clock, cache: Arc::default(), builder }
    }

    /// Makes the next question read the observations.
    pub fn forget(&self) {
        self.cache.entries().clear();
    }

    pub fn window(&self, scope: &Scope) -> Window {
        let length = scope.window.unwrap_or_default().get();
        Window { now: scope.now.unwrap_or_else(|| self.clock.now()), length, environment: scope.env.clone() }
    }

    /// If a service was not found because only other environments have it, makes the error say so.
    pub async fn explain_absence(&self, error: Error, services: &[String], scope: &Scope) -> Error {
        let (Error::NotFound { .. }, Some(env)) = (&error, &scope.env) else { return error };
        let everywhere = Window { environment: None, ..self.window(scope) };
        let watched = self.store.watched_services(&everywhere).await.unwrap_or_default();
        let is_asked =
            |name: &ServiceName| services.iter().any(|it| *it == name.name || *it == name.to_string());
        let absence = watched.iter().filter(|it| is_asked(&it.name)).find_map(|service| {
            let seen: Option<BTreeSet<_>> =
                service.deployments.iter().map(|it| it.environment.as_ref()).collect();
            let seen = list(seen.filter(|seen| !seen.contains(env))?, 6);
            Some(format!("`{}` has sent no spans in {env}, only in {seen}", service.name))
        });
        absence.map_or(error, |message| Error::NotFound { message, suggestions: Vec::new() })
    }

    /// The reader sees exactly the generations that the system was linked from.
    pub async fn snapshot(&self, scope: &Scope) -> Result<(GraphReader, Arc<System>)> {
        let (mut reader, mut system) = self.published(&Scope { at: None, ..scope.clone() }).await?;
        if let Some(at) = &scope.at {
            self.look_at(&mut reader, at).await?;
            system = self.relink(&mut reader, &system).await?;
        }
        Ok((reader, system))
    }

    /// The same, but never builds a commit: one that is built has no report of an index run to show.
    pub async fn snapshot_of_runs(&self, scope: &Scope) -> Result<(GraphReader, Arc<System>)> {
        let (mut reader, system) = self.published(&Scope { at: None, ..scope.clone() }).await?;
        let Some(at) = &scope.at else { return Ok((reader, system)) };
        look_at(&mut reader, at).await?;
        let system = self.relink(&mut reader, &system).await?;
        Ok((reader, system))
    }

    /// Links what the reader sees after its view has changed, to the same traffic as `before`.
    pub async fn relink(&self, reader: &mut GraphReader, before: &Arc<System>) -> Result<Arc<System>> {
        let repositories = reader.repositories().await?;
        let is_overlaid = repositories.iter().any(|it| reader.is_overlaid(it.number));
        if !is_overlaid && before.repos.iter().map(|(it, _)| it).eq(&repositories) {
            return Ok(before.clone());
        }
        link(reader, repositories, &before.repos, before.observations.clone(), before.window.clone()).await
    }

    async fn published(&self, scope: &Scope) -> Result<(GraphReader, Arc<System>)> {
        let (mut asked, mut _reading) = (self.cache.ask(scope), None);
        if asked.as_ref().is_none_or(|(known, _)| known.is_large() && !known.may_be_used_unchecked()) {
            _reading = Some(self.cache.reading.lock().await);
            asked = self.cache.ask(scope);
        }
        let (known, is_due) = asked.unzip();
        if is_due == Some(true) {
            let (snapshots, scope, known) = (self.clone(), scope.clone(), known.clone());
            tokio::spawn(async move {
                if snapshots.link(&scope, known, true).await.is_err() {
                    // The next question waits for the observations, and meets the failure itself.
                    snapshots.cache.entries().retain(|it| it.scope != scope);
                }
            });
        }
        let must_check = !known.as_ref().is_some_and(Linked::may_be_used_unchecked);
        self.link(scope, known, must_check).await
    }

    async fn link(
        &self,
        scope: &Scope,
        known: Option<Linked>,
        must_check: bool,
    ) -> Result<(GraphReader, Arc<System>)> {
        let (started, window) = (Instant::now(), self.window(scope));
        let mut current = known.clone();
        if let Some(linked) = current.as_mut().filter(|_| must_check) {
            let is_same = self.store.observations_version().await? == linked.system.observations.version;
            linked.checked_at = started;
            current.take_if(|linked| !is_same || linked.read_at.elapsed() > LIFETIME);
        }
        let observations = match &current {
            Some(linked) => linked.system.observations.clone(),
            None => Arc::new(self.store.observations(&window).await?),
        };
        check_environment(scope, &observations)?;

        let mut reader = self.store.read_graph().await?;
        let repositories = reader.repositories().await?;
        let before = known.as_ref().map_or(&[][..], |linked| &linked.system.repos);
        if let Some(linked) = current.as_ref().filter(|_| before.iter().map(|(it, _)| it).eq(&repositories)) {
            if must_check {
                self.cache.keep(linked.clone());
            }
            return Ok((reader, linked.system.clone()));
        }

        let system = link(&mut reader, repositories, before, observations, window).await?;
        let (read_at, checked_at) =
            current.map_or((started, started), |linked| (linked.read_at, linked.checked_at));
        let (scope, asked_at) = (scope.clone(), started);
        self.cache.keep(Linked {
            scope,
            system: system.clone(),
            read_at,
            checked_at,
            asked_at,
            is_refreshing: false,
        });
        Ok((reader, system))
    }
}

/// Takes each surface from `before`, if that has the same stored generation.
async fn link(
    reader: &mut GraphReader,
    repositories: Vec<Repository>,
    before: &[(Repository, Arc<Surface>)],
    observations: Arc<Observations>,
    window: Window,
) -> Result<Arc<System>> {
    let before: FxHashMap<_, _> = before.iter().map(|known| (known.0.number, known)).collect();
    let mut repos = Vec::new();
    for repository in repositories {
        let surface = match before.get(&repository.number) {
            Some((known, surface)) if *known == repository && !reader.is_overlaid(repository.number) => {
                surface.clone()
            }
            _ => Arc::new(reader.surface(&repository).await?),
        };
        repos.push((repository, surface));
    }
    let (names, mut hinted) = (hints::names(&observations), Vec::new());
    if !names.is_empty() {
        hinted = reader.nodes_named(names).await?;
        hinted.extend(reader.nodes_in_files(hints::files(&observations, &hinted)).await?);
    }
    let system = tokio::task::spawn_blocking(move || {
        blastline_graph::link(&blastline_source::CATALOG, repos, observations, window, &hinted)
    });
    Ok(Arc::new(system.await?))
}

/// A mistyped environment would otherwise look like one with no traffic.
fn check_environment(scope: &Scope, observations: &Observations) -> Result<()> {
    match (&scope.env, observations.environments.as_slice()) {
        (Some(env), []) => Err(Error::Invalid(format!("unknown environment `{env}`; no span has named one"))),
        (Some(env), known) if !known.contains(env) => {
            Err(Error::Invalid(format!("unknown environment `{env}`; traces have shown {}", list(known, 12))))
        }
        _ => Ok(()),
    }
}
