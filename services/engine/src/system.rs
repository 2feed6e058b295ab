//! A snapshot of the graph, linked to the observations.
//!
//! Linking is kept from one question to the next, until a repository is published or new
//! observations are more than [`STALENESS`] old.

use std::sync::Arc;
use std::time::{Duration, Instant};

use blastline_impact::words::list;
use blastline_link::{System, hints};
use blastline_model::observed::{Observations, Window};
use blastline_model::report::Scope;
use blastline_store::graph::GraphReader;
use tokio::sync::Mutex;

use crate::{Engine, Error, Result};

/// Under load the observations change all the time, and reading them again for every question would be wasted.
const STALENESS: Duration = Duration::from_secs(2);
/// Ages are counted in days, so an idle store's answer holds at least this long.
const LIFETIME: Duration = Duration::from_secs(60);
const KEPT_SCOPES: usize = 8;

#[derive(Default)]
pub(crate) struct Cache(Mutex<Vec<Linked>>);

struct Linked {
    scope: Scope,
    observed_at: Instant,
    system: Arc<System>,
}

impl Engine {
    pub(crate) fn window(&self, scope: &Scope) -> Window {
        let length = scope.window.unwrap_or_default().get();
        Window { now: scope.now.unwrap_or_else(|| self.now()), length, environment: scope.env.clone() }
    }

    /// The reader sees exactly the generations that the system was linked from.
    pub(crate) async fn snapshot(&self, scope: &Scope) -> Result<(GraphReader, Arc<System>)> {
        let mut cache = self.0.systems.0.lock().await;
        let known = cache.iter().find(|it| it.scope == *scope).map(|it| (it.observed_at, it.system.clone()));
        let window = self.window(scope);
        let version = self.store().observations_version().await?;
        let (observed_at, observations) = match &known {
            Some((at, system))
                if at.elapsed()
                    < if system.observations.version == version { LIFETIME } else { STALENESS } =>
            {
                (*at, system.observations.clone())
            }
            _ => (Instant::now(), Arc::new(self.store().observations(&window).await?)),
        };
        check_environment(scope, &observations)?;

        let mut reader = self.store().read_graph().await?;
        let repositories = reader.repositories().await?;
        let before = known.as_ref().map_or(&[][..], |(_, system)| &system.repos);
        if let Some((at, system)) = &known
            && *at == observed_at
            && before.iter().map(|(repository, _)| repository).eq(&repositories)
        {
            return Ok((reader, system.clone()));
        }
        let mut repos = Vec::new();
        for repository in repositories {
            let surface = match before.iter().find(|(known, _)| *known == repository) {
                Some((_, surface)) => surface.clone(),
                None => Arc::new(reader.surface(&repository).await?),
            };
            repos.push((repository, surface));
        }
        let (names, mut hinted) = (hints::names(&observations), Vec::new());
        if !names.is_empty() {
            hinted = reader.nodes_named(names).await?;
            hinted.extend(reader.nodes_in_files(hints::files(&observations, &hinted)).await?);
        }
        let system = Arc::new(blastline_link::link(repos, observations, window, &hinted));
        cache.retain(|it| it.scope != *scope);
        cache.insert(0, Linked { scope: scope.clone(), observed_at, system: system.clone() });
        cache.truncate(KEPT_SCOPES);
        Ok((reader, system))
    }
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
