//! Questions about the whole system: its services, its drift, and what the store holds.

mod coverage;

use std::collections::BTreeMap;

use blastline_graph::View;
use blastline_impact::drift;
use blastline_impact::operations::{Operations, operations};
use blastline_model::Provenance;
use blastline_model::observed::Age;
use blastline_model::report::{Direction, Drift, Export, RepoStatus, Scope, ServiceMap, Status, TraceStatus};
use blastline_store::graph::Walk;

pub use self::coverage::CoverageRequest;
use crate::{Clock, Result, Snapshots, Store, Walker, boxed, targets};

/// Answers the questions that take no target.
pub struct Overview {
    pub(crate) store: Store,
    pub(crate) clock: Clock,
    pub(crate) snapshots: Snapshots,
    pub(crate) walker: Walker,
}

impl Overview {
    #[boxed]
    pub async fn services(&self, scope: &Scope) -> Result<ServiceMap> {
        let (mut reader, system) = self.snapshots.snapshot(scope).await?;
        let mut problems = Vec::new();
        for (repository, _) in &system.repos {
            problems.push(self.walker.gaps.of(&mut reader, repository).await?);
        }
        Ok(blastline_impact::service_map(&system, &problems, scope.window.unwrap_or_default()))
    }

    #[boxed]
    pub async fn drift(&self, scope: &Scope) -> Result<Drift> {
        let (mut reader, system) = self.snapshots.snapshot(scope).await?;
        let mut closures = drift::Closures::default();
        for (operation, seeds) in drift::callers(&system) {
            // Without links the walk ends at the stand-ins, where calls leave the process.
            let walk = Walk {
                direction: Direction::Dependencies,
                seeds,
                links: Vec::new(),
                kinds: drift::KINDS.to_vec(),
                provenances: Provenance::ALL.to_vec(),
                max_depth: None,
                cap: self.walker.cap,
            };
            closures.insert(operation, reader.walk(&walk).await?.visited.into_iter().collect());
        }
        Ok(drift::drift(&system, &closures, scope.window.unwrap_or_default()))
    }

    #[boxed]
    pub async fn export(&self, scope: &Scope) -> Result<Export> {
        let (mut reader, system) = self.snapshots.snapshot(scope).await?;
        let (nodes, edges) = (reader.all_nodes().await?, reader.all_edges().await?);
        Ok(blastline_impact::export(&View::new(&system, nodes), &edges))
    }

    #[boxed]
    pub async fn status(&self, scope: &Scope) -> Result<Status> {
        let ingest = self.store.ingest_status().await?;
        let expired = self.store.expired_edges(self.snapshots.window(scope).now).await?;
        let (mut reader, system) = self.snapshots.snapshot_of_runs(scope).await?;
        let (observations, now) = (&system.observations, system.window.now);
        let mut status = Status {
            repos: Vec::new(),
            nodes: BTreeMap::new(),
            edges: BTreeMap::new(),
            provenances: BTreeMap::new(),
            ages: Age::ALL.iter().map(|age| (age.to_string(), 0)).collect(),
            traces: TraceStatus {
                services: observations.services.len() as u64,
                environments: observations.environments.clone(),
                newest_span: observations.newest(),
                silent: blastline_impact::silent_services(&system),
                ingest,
            },
            now,
        };
        let add = |counts: &mut BTreeMap<String, u64>, name: &str, count| {
            *counts.entry(name.to_owned()).or_default() += count
        };
        for (repository, _) in &system.repos {
            let summary = reader.summary(repository).await?;
            summary.nodes.iter().for_each(|(kind, &count)| add(&mut status.nodes, kind, count));
            summary.edges.iter().for_each(|(kind, &count)| add(&mut status.edges, kind, count));
            summary.provenances.iter().for_each(|(name, &count)| add(&mut status.provenances, name, count));
            status.repos.push(RepoStatus {
                name: repository.name.clone(),
                generation: repository.generation,
                commit: repository.commit.clone(),
                dirty: repository.dirty,
                indexed_at: repository.indexed_at,
                files: summary.files,
                nodes: summary.nodes.values().sum(),
                edges: summary.edges.values().sum(),
                references: summary.references,
                problems: summary.problems,
            });
        }
        add(&mut status.ages, Age::GcEligible.name(), expired);
        let observed = system.nodes.values().filter(|node| node.vertex.repo().is_none());
        observed.for_each(|node| add(&mut status.nodes, node.kind.name(), 1));
        for edge in &observations.edges {
            add(&mut status.edges, edge.kind.name(), 1);
            add(&mut status.provenances, Provenance::OtelTrace.name(), 1);
            add(&mut status.ages, edge.traffic.age(now).unwrap_or(Age::Stale).name(), 1);
        }
        Ok(status)
    }

    /// One service, opened into its operations. `service` is a name that the service map gives.
    #[boxed]
    pub async fn operations(&self, service: &str, scope: &Scope) -> Result<Operations> {
        let (_, system) = self.snapshots.snapshot(scope).await?;
        match targets::service(&system, service) {
            Ok(at) => Ok(operations(&system, at, scope.window.unwrap_or_default())),
            Err(error) => Err(self.snapshots.explain_absence(error, &[service.to_owned()], scope).await),
        }
    }
}
