//! Which operations got worse with a version, and how one has done over time.
//!
//! Deployments and counts are read for each question. Only the names of things come from the linked
//! system, which a large server may have read minutes ago.

mod latest;
mod suspects;

use std::collections::BTreeSet;
use std::sync::Arc;

use blastline_graph::{System, View};
use blastline_model::observed::{INTERVALS_KEPT, ReleaseId, WatchedService, Window};
use blastline_model::report::{Basis, ImpactRequest, Length, Scope};
use blastline_regression::{
    Operations, Regressions, RegressionsRequest, Search, Series, SeriesRequest, ServiceCounts, describe,
    series,
};

pub(crate) use self::latest::LatestRegressions;
use crate::{Error, Result, Snapshots, Store, SuspectFinder, boxed, targets};

const LISTED: u32 = 20;
const LISTED_SUSPECTS: u32 = 3;
const MAX_DEPLOYMENTS: usize = 1000;

/// Answers `blastline regressions`.
pub struct RegressionFinder {
    pub(crate) store: Store,
    pub(crate) snapshots: Snapshots,
    pub(crate) suspects: SuspectFinder,
    pub(crate) latest_regressions: Arc<LatestRegressions>,
}

impl RegressionFinder {
    /// The operations that got worse with a deployment, beyond chance, each with its suspects.
    #[boxed]
    pub async fn find(&self, request: &RegressionsRequest) -> Result<Regressions> {
        let scope = Scope { env: request.env.clone(), now: request.now, ..Scope::default() };
        let (_, system) = self.snapshots.snapshot(&scope).await?;
        if let Some(service) = &request.service {
            targets::service(&system, service)?;
        }
        // However short the window in which deployments are looked for, what came before them is read.
        let kept = Window { length: INTERVALS_KEPT, ..self.snapshots.window(&scope) };
        let basis = basis(&system, request.window, &kept);
        let services = self.store.watched_services(&kept).await?;
        let kept_from = self.store.interval_extent().await?.0.start();

        let operations = Operations::new(&system);
        let mut search = Search::new(kept_from.max(kept.now - basis.window.get()), kept.now);
        for service in &services {
            if let Some(counts) = self.counts(&system, &operations, service, &kept).await? {
                search.add(counts);
            }
        }
        let outcome = search.finish(|operation| operations.relied_on(operation));
        let mut report =
            describe(outcome, &operations, &services, request.service.as_deref(), kept_from, basis);

        let omitted = report.regressions.len().saturating_sub(request.limit.unwrap_or(LISTED) as usize);
        report.regressions.truncate(report.regressions.len() - omitted);
        report.omitted = omitted as u32;
        report.deployments.truncate(MAX_DEPLOYMENTS);
        let most = request.suspects.unwrap_or(LISTED_SUSPECTS);
        if most > 0 {
            for regression in &mut report.regressions {
                suspects::add(&self.suspects, regression, most, request).await?;
            }
        }
        Ok(report)
    }

    /// `None` if only one thing has run as the service in the window.
    async fn counts<'a>(
        &self,
        system: &System,
        operations: &Operations<'a>,
        service: &'a WatchedService,
        window: &Window,
    ) -> Result<Option<ServiceCounts<'a>>> {
        let start = window.now - window.length;
        let recent = || service.deployments.iter().filter(|it| it.last_seen >= start);
        let releases: BTreeSet<_> = recent().filter_map(|it| ReleaseId::of(&service.name, it)).collect();
        // A version that follows a long silence cannot be judged, which the search must say.
        let is_new = service.deployments.len() > 1 && recent().any(|it| it.first_seen >= start);
        if releases.is_empty() || (releases.len() == 1 && !is_new) {
            return Ok(None);
        }
        let (observations, own) = (&system.observations, operations.of_service(&service.name));
        let requests = self.store.release_intervals(observations, &Vec::from_iter(releases), window).await?;
        let mut unanswered = Vec::new();
        let callers = operations.unanswered_callers(&own);
        if !callers.is_empty() {
            let calls = self.store.unanswered_intervals(observations, &callers, window).await?;
            let calls = calls.into_iter().filter(|(_, callee)| own.contains(callee));
            unanswered.extend(
                calls.filter_map(|(row, callee)| operations.pooled(row).zip(operations.pool_of(callee))),
            );
        }
        let requests = requests.into_iter().filter_map(|row| operations.pooled(row)).collect();
        Ok(Some(ServiceCounts {
            name: operations.service_name(service),
            service,
            operations: own,
            requests,
            unanswered,
        }))
    }

    /// An operation's calls, errors and latency by five minutes, with the deployments of that time.
    #[boxed]
    pub async fn series(&self, request: &SeriesRequest) -> Result<Series> {
        let scope = Scope { env: request.env.clone(), now: request.now, ..Scope::default() };
        let (mut reader, system) = self.snapshots.snapshot(&scope).await?;
        let question =
            ImpactRequest { repo: request.repo.clone(), ..ImpactRequest::new([&request.endpoint]) };
        let seeds = targets::seeds(&mut reader, &system, &question).await?;
        drop(reader);
        let endpoint = match &seeds[..] {
            [seed] if seed.node.kind.is_operation() => &seed.node,
            _ => {
                let name = &request.endpoint;
                return Err(Error::Invalid(format!("`{name}` is not one route, RPC, consumer or job")));
            }
        };
        let window = self.snapshots.window(&scope);
        let basis = basis(&system, request.window, &window);
        let window = Window { length: basis.window.get(), ..window };

        let (observations, operations) = (&system.observations, Operations::new(&system));
        let parties = operations.of_endpoint(endpoint.vertex);
        let served = self.store.operation_intervals(observations, &parties, &window).await?;
        let relied = self.store.reliance_intervals(observations, &parties, &window).await?;
        let services = self.store.watched_services(&window).await?;
        let (kept_from, _) = self.store.interval_extent().await?;
        Ok(series(endpoint, &operations, &services, (&served, &relied), kept_from, basis))
    }
}

/// Its window is the one that was asked for, but no longer than what is kept.
fn basis(system: &System, asked: Option<Length>, window: &Window) -> Basis {
    let length = asked.filter(|length| length.get() < INTERVALS_KEPT).unwrap_or(Length::RECENT);
    Basis { now: window.now, ..View::new(system, Vec::new()).basis(length) }
}
