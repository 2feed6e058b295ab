//! Which recent commits could reach a failing endpoint.
//!
//! Invariant: a range that could not be read is a gap, so no suspect never means no commit was looked at.

mod cloned;
mod leads;
mod records;
mod set_up;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use blastline_change::suspects::{
    self, ChosenBy, CommitRange, Evidence, Goal, Inquiry, Needs, Recorded, Suspects, SuspectsRequest,
};
use blastline_graph::System;
use blastline_graph::words::list;
use blastline_model::report::{Direction, Gap, GapKind, Impact, ImpactRequest};
use blastline_model::stored::Repository;

pub(crate) use self::leads::LastRanges;
use self::leads::LeadFinder;
use self::records::Records;
use crate::{Changes, Error, Indexer, Result, Snapshots, Store, Walker, boxed, targets};

const LISTED: u32 = 20;

/// Answers `blastline suspects`.
#[derive(Clone)]
pub struct SuspectFinder {
    pub(crate) store: Store,
    pub(crate) indexer: Indexer,
    pub(crate) snapshots: Snapshots,
    pub(crate) walker: Walker,
    pub(crate) changes: Changes,
    pub(crate) last_ranges: Arc<LastRanges>,
}

impl SuspectFinder {
    /// The commits that changed what an endpoint needs, the likeliest first.
    #[boxed]
    pub async fn rank(&self, request: &SuspectsRequest) -> Result<Suspects> {
        if request.until.is_some() && request.since.is_none() {
            return Err(Error::Invalid("`until` needs `since`".to_owned()));
        }
        let (system, needed) = self.needed(request).await?;
        let Some(endpoint) = needed.changed.first().map(|it| it.node.clone()) else {
            return Err(Error::Invalid(format!("`{}` names nothing to start from", request.endpoint)));
        };
        let (evidence, goal) = (self.evidence(&system, &needed, request).await?, Goal::new(&system, &needed));
        let finder =
            LeadFinder { changes: &self.changes, last_ranges: &self.last_ranges, request, goal: &goal };

        let (mut ranges, mut found, mut examined) = (Vec::new(), Vec::new(), BTreeSet::new());
        let (mut gaps, mut unknown_start) = (Vec::new(), None);
        for (repository, _) in &system.repos {
            let needs = Needs::new(&system, &needed, &repository.name, blastline_source::files::classify);
            if needs.is_empty() {
                continue;
            }
            let records = Records::open(&self.indexer, repository).await?;
            let services: Vec<_> = needs.services().map(ToString::to_string).collect();
            let (mut planned, known) = by_deployments(&system, repository, &needs, &records);
            if let Some(since) = &request.since {
                let asked =
                    range(repository, &records, ChosenBy::Question, Some(since), request.until.as_ref());
                match ends(&system, &records, &asked, &services).await {
                    Ok(_) => planned = vec![asked],
                    Err(cause) => {
                        gaps.push(unknown(format!("{}: {cause}", repository.name)));
                        unknown_start = Some(cause);
                    }
                }
            }
            if planned.is_empty() && known.is_empty() && request.since.is_none() {
                planned.push(range(repository, &records, ChosenBy::Recency, None, None));
            }
            for mut range in planned {
                let (commits, leads) = match ends(&system, &records, &range, &services).await {
                    Ok(ends) => records.commits(&mut range, ends, &needs, &finder, &mut gaps).await?,
                    Err(cause) => {
                        let services = range.services.join(", ");
                        gaps.push(unknown(format!(
                            "the last deployment of {services} cannot be read: {cause}"
                        )));
                        Default::default()
                    }
                };
                // A service that names no revision may run any.
                let runs = |service: &str| {
                    range.services.is_empty()
                        || !known.contains(service)
                        || range.services.iter().any(|it| it == service)
                };
                let inquiry =
                    Inquiry { range: &range, needs: &needs, leads: &leads, evidence: &evidence, runs: &runs };
                found.extend(commits.iter().filter_map(|it| Some((inquiry.suspect(it)?, range.deployed_at))));
                gaps.extend(inquiry.unexplained(&commits).map(unknown));
                examined.extend(commits.into_iter().map(|it| (repository.number, it.id)));
                ranges.push(range);
            }
            gaps.extend(records.gap());
        }
        if let Some(cause) =
            unknown_start.filter(|_| ranges.iter().all(|it| it.chosen_by != ChosenBy::Question))
        {
            return Err(cause);
        }
        if ranges.iter().all(|it| it.chosen_by == ChosenBy::Recency) {
            let reason = "traces show no two revisions of these services; set `vcs.ref.head.revision` on them, or give --since";
            gaps.insert(0, unknown(reason.to_owned()));
        }
        let has_no_code =
            |name: &&String| system.services.iter().any(|it| it.name == *name && it.place.is_none());
        let homeless: Vec<_> = needed.services.iter().map(|it| &it.name).filter(has_no_code).collect();
        if !homeless.is_empty() {
            gaps.push(unknown(format!("no code is known for {}, so no commit is either", list(homeless, 4))));
        }
        gaps.extend(needed.gaps);

        let mut suspects = suspects::rank(found);
        let omitted = suspects.len().saturating_sub(request.limit.unwrap_or(LISTED) as usize);
        suspects.truncate(suspects.len() - omitted);
        self.indexer.progress().finish();
        let (examined, omitted) = (examined.len() as u32, omitted as u32);
        let symptoms = evidence.symptoms();
        Ok(Suspects { endpoint, ranges, symptoms, suspects, examined, omitted, gaps, basis: needed.basis })
    }

    /// The endpoint's radius toward its dependencies, in the latest index.
    async fn needed(&self, request: &SuspectsRequest) -> Result<(Arc<System>, Impact)> {
        let (mut reader, system) = self.snapshots.snapshot(&request.scope()).await?;
        let question = ImpactRequest {
            repo: request.repo.clone(),
            direction: Some(Direction::Dependencies),
            window: request.window,
            ..ImpactRequest::new([&request.endpoint])
        };
        let seeds = targets::seeds(&mut reader, &system, &question).await?;
        let needed = self.walker.reach(&mut reader, &system, &question, &seeds).await?;
        Ok((system, needed))
    }

    async fn evidence(
        &self,
        system: &System,
        needed: &Impact,
        request: &SuspectsRequest,
    ) -> Result<Evidence> {
        let (operations, window) =
            (suspects::operations_to_read(system, needed), self.snapshots.window(&request.scope()));
        let counts = self.store.operation_intervals(&system.observations, &operations, &window).await?;
        let failures = self.store.operation_failures(&system.observations, &operations, &window).await?;
        Ok(Evidence::new(system, needed, request, &Recorded { counts, failures }))
    }
}

/// The ids of a range's revisions. A version is one of the range's services', or else of any that is needed.
async fn ends(
    system: &System,
    records: &Records,
    range: &CommitRange,
    needed: &[String],
) -> Result<[Option<String>; 2]> {
    let services = if range.services.is_empty() { needed } else { &range.services };
    let mut ends = [None, None];
    for (end, revision) in ends.iter_mut().zip([&range.since, &range.until]) {
        if let Some(revision) = revision {
            *end = Some(records.find(suspects::names_in_git(system, revision, services)).await?);
        }
    }
    Ok(ends)
}

fn unknown(reason: String) -> Gap {
    Gap::new(GapKind::Unknown, reason)
}

fn range(
    repository: &Repository,
    records: &Records,
    chosen_by: ChosenBy,
    since: Option<&String>,
    until: Option<&String>,
) -> CommitRange {
    CommitRange {
        repo: repository.name.clone(),
        services: Vec::new(),
        since: since.cloned(),
        until: until.cloned(),
        chosen_by,
        deployed_at: None,
        precision: records.precision(),
        commits: 0,
    }
}

/// One range for each pair of revisions that needed services went through, and every service whose revision is known.
fn by_deployments(
    system: &System,
    repository: &Repository,
    needs: &Needs,
    records: &Records,
) -> (Vec<CommitRange>, BTreeSet<String>) {
    let (mut ranges, mut known) = (BTreeMap::new(), BTreeSet::new());
    for (service, deployed) in
        needs.services().filter_map(|it| Some((it.to_string(), suspects::deployed(system, it)?)))
    {
        known.insert(service.clone());
        let Some(previous) = deployed.previous else { continue };
        let new = range(repository, records, ChosenBy::Deployments, Some(&previous), Some(&deployed.current));
        let range = ranges.entry((previous, deployed.current)).or_insert(new);
        range.services.push(service);
        range.deployed_at = range.deployed_at.max(Some(deployed.since));
    }
    // With one revision each, nothing was deployed while traces were kept, and the latest commits are all there is.
    if ranges.is_empty()
        && system
            .services
            .iter()
            .all(|it| suspects::deployed(system, &it.name).is_none_or(|it| it.previous.is_none()))
    {
        known.clear();
    }
    (ranges.into_values().collect(), known)
}
