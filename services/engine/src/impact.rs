//! What a change to some targets would reach.

use blastline_graph::{Radius, Seed, Unknowns};
use blastline_impact::{LensRequest, Lenses};
use blastline_model::report::{Impact, ImpactRequest, Paging};

use crate::targets::MAX_TARGETS;
use crate::{Error, Result, Snapshots, Walker, boxed, targets};

/// Where a question about targets is cut unless it says otherwise. One about a diff decides a gate,
/// and goes as far as any may.
const DEFAULT_MAX_NODES: u32 = 20_000;

/// Answers `blastline impact TARGET`, and an editor's lenses.
pub struct Impacts {
    pub(crate) snapshots: Snapshots,
    pub(crate) walker: Walker,
}

impl Impacts {
    /// What a change to the request's targets reaches, or what they need.
    #[boxed]
    pub async fn of(&self, request: &ImpactRequest) -> Result<Impact> {
        check(request)?;
        let request =
            &ImpactRequest { max_nodes: request.max_nodes.or(Some(DEFAULT_MAX_NODES)), ..request.clone() };
        let paging = Paging { limit: request.limit, cursor: request.cursor.clone() };
        let question = ImpactRequest { limit: None, cursor: None, ..request.clone() };
        let (mut reader, system, pager) = self.snapshots.paged(&request.scope(), &paging, &question).await?;
        let seeds = match targets::seeds(&mut reader, &system, request).await {
            Ok(seeds) => seeds,
            Err(error) => {
                return Err(self.snapshots.explain_absence(error, &request.services, &request.scope()).await);
            }
        };
        let page = |radius: &Radius<'_>, unknowns: &Unknowns| {
            blastline_impact::report(radius, unknowns, pager.offset())
        };
        let mut impact = self.walker.with_radius(&mut reader, &system, request, &seeds, page).await?;
        let listed = impact.impacted.iter().filter(|it| blastline_impact::is_paged(&it.node)).count();
        impact.next = pager.after(listed).filter(|_| impact.omitted > pager.offset());
        Ok(impact)
    }

    /// How much each function of a file reaches, from one walk.
    #[boxed]
    pub async fn lenses(&self, request: &LensRequest) -> Result<Lenses> {
        if request.ids.len() > MAX_TARGETS || request.ids.is_empty() && request.file.is_none() {
            return Err(Error::Invalid(format!("give a file, or from 1 to {MAX_TARGETS} ids")));
        }
        let (mut reader, system) = self.snapshots.snapshot(&request.scope()).await?;
        let repo = targets::repository(&system, request.repo.as_deref())?;
        let mut nodes = reader.nodes_in_files(request.file.iter().cloned().collect()).await?;
        nodes.retain(|node| node.vertex.repo() == Some(repo) && node.kind.is_callable());
        if !request.ids.is_empty() {
            nodes.extend(reader.nodes_with_ids(repo, request.ids.clone()).await?);
        }
        let seeds: Vec<_> = nodes.into_iter().map(Seed::from).collect();
        let question = ImpactRequest { window: request.window, ..ImpactRequest::default() };
        self.walker.with_radius(&mut reader, &system, &question, &seeds, blastline_impact::lenses).await
    }
}

fn check(request: &ImpactRequest) -> Result<()> {
    let problem = match request.targets.len() + request.services.len() {
        0 => "nothing to ask about: give a target, such as path/to/file.go:12, or a service".to_owned(),
        many if many > MAX_TARGETS => {
            format!("{many} targets are more than the {MAX_TARGETS} that one question may have")
        }
        _ if request.min_confidence.is_some_and(|least| !(0.0..=1.0).contains(&least)) => {
            "the least confidence must be a number from 0 to 1".to_owned()
        }
        _ => return Ok(()),
    };
    Err(Error::Invalid(problem))
}
