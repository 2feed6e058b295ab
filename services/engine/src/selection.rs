//! Which tests to run for a change.
//!
//! A selection reads the whole graph, which is kept in memory until another generation is seen.

use std::sync::Arc;

use blastline_change::ChangeRequest;
use blastline_graph::{Seed, System};
use blastline_model::paths;
use blastline_model::report::{GapKind, ImpactRequest, Length, Scope};
use blastline_model::stored::Repository;
use blastline_selection::{Atlas, Change, Rows, Selection, Side};
use blastline_store::graph::GraphReader;
use chrono::{DateTime, Utc};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
use utoipa::ToSchema;

use crate::change::Look;
use crate::targets::MAX_TARGETS;
use crate::{Changes, Error, Result, Snapshots, boxed, targets};

/// Either `targets` and `files`, or `change`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TestsRequest {
    /// Each a `path:LINE`, a path, a name, an endpoint or an id.
    pub targets: Vec<String>,
    /// Changed files, from the repository's root. Unlike a target, one need not be in the graph.
    pub files: Vec<String>,
    /// A diff, which has its own repository, window and time.
    pub change: Option<ChangeRequest>,
    /// The repository of `files`, and the first in which to look for targets.
    pub repo: Option<String>,
    /// Follow only this environment's traced calls.
    pub env: Option<String>,
    pub window: Option<Length>,
    /// Answer as of this time.
    pub now: Option<DateTime<Utc>>,
    /// Answer from the code of this commit.
    pub at: Option<String>,
    /// Leave out the tests that imported coverage shows not to run the change.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub trust_coverage: bool,
}

impl From<ChangeRequest> for TestsRequest {
    fn from(change: ChangeRequest) -> Self {
        Self { change: Some(change), ..Self::default() }
    }
}

/// What an atlas was made from: generations, and the digests of coverage.
type Sources = (Vec<Repository>, Vec<(u32, i64)>);

/// The last atlas of stored generations.
#[derive(Default)]
pub(crate) struct LastAtlas(Mutex<Option<(Sources, Arc<Atlas>)>>);

/// Answers `blastline tests`.
pub struct TestSelector {
    pub(crate) snapshots: Snapshots,
    pub(crate) changes: Changes,
    pub(crate) last_atlas: Arc<LastAtlas>,
}

impl TestSelector {
    /// The tests that may run what changed, and the commands that run them.
    #[boxed]
    pub async fn select(&self, request: &TestsRequest) -> Result<Selection> {
        let named = request.targets.len() + request.files.len();
        let problem = match &request.change {
            Some(change) if named == 0 => return self.tests_of_change(change, request.trust_coverage).await,
            Some(_) => "give targets or a change, not both".to_owned(),
            None if named == 0 => "nothing to ask about: give a target, a file or a change".to_owned(),
            None if named > MAX_TARGETS => {
                format!("{named} targets are more than the {MAX_TARGETS} that one question may have")
            }
            None => return self.tests_of_targets(request).await,
        };
        Err(Error::Invalid(problem))
    }

    async fn tests_of_targets(&self, request: &TestsRequest) -> Result<Selection> {
        let TestsRequest { targets, files, repo, env, window, now, at, .. } = request.clone();
        let (mut reader, system) = self.snapshots.snapshot(&Scope { env, window, now, at }).await?;
        let question = ImpactRequest { targets, repo, ..ImpactRequest::default() };
        let seeds = targets::seeds(&mut reader, &system, &question).await?;
        let mut head = Side { atlas: self.atlas(&mut reader, &system).await?, system, seeds };
        drop(reader);
        let mut uncovered = Vec::new();
        for file in files {
            let repo = targets::repository(&head.system, question.repo.as_deref())?;
            let Some(path) = paths::join("", &file.replace('\\', "/")).filter(|it| !it.is_empty()) else {
                return Err(Error::Invalid(format!("`{file}` is not a file of the repository")));
            };
            match &head.atlas.nodes_in_file(repo, &path)[..] {
                [] => uncovered.push((repo, path)),
                nodes => head.seeds.extend(nodes.iter().map(|&node| Seed::from(node.clone()))),
            }
        }
        select(Change { head, base: None, uncovered, trusts_coverage: request.trust_coverage }, window).await
    }

    async fn tests_of_change(&self, request: &ChangeRequest, trusts_coverage: bool) -> Result<Selection> {
        let mut views = self.changes.change_views(request).await?;
        let (before, after) = views.systems();
        let Look { reader, system, seeds } = views.head();
        let head = Side { atlas: self.atlas(reader, system).await?, system: after, seeds: seeds.to_vec() };

        // What kept its id has the same callers in the head.
        let kept: FxHashSet<_> =
            head.seeds.iter().filter(|it| it.in_signature).map(|it| &it.node.id).collect();
        let Look { reader, system, seeds } = views.base();
        let seeds: Vec<_> = seeds.iter().filter(|seed| !kept.contains(&seed.node.id)).cloned().collect();
        let base = match seeds.is_empty() {
            true => None,
            false => Some(Side { atlas: self.atlas(reader, system).await?, system: before, seeds }),
        };
        let files = views.files.iter().filter(|file| file.uncovered.is_some());
        let paths = files.flat_map(|file| file.previous_path.iter().chain([&file.path]));
        let uncovered = paths.map(|path| (views.number, path.clone())).collect();
        let gaps = std::mem::take(&mut views.gaps);
        drop(views);

        let mut selection = select(Change { head, base, uncovered, trusts_coverage }, request.window).await?;
        selection.gaps.extend(gaps.into_iter().filter(|gap| gap.kind != GapKind::Uncovered));
        Ok(selection)
    }

    async fn atlas(&self, reader: &mut GraphReader, system: &System) -> Result<Arc<Atlas>> {
        let repos: Vec<_> = system.repos.iter().map(|(repo, _)| repo.clone()).collect();
        let digests = reader.test_coverage_digests().await?;
        let covered: Vec<_> = digests.iter().map(|&(repo, _)| repo).collect();
        if repos.iter().any(|repo| reader.is_overlaid(repo.number)) {
            return read_atlas(reader, system, &covered).await;
        }
        let sources = (repos, digests);
        let mut kept = self.last_atlas.0.lock().await;
        if let Some((_, atlas)) = kept.as_ref().filter(|(known, _)| *known == sources) {
            return Ok(atlas.clone());
        }
        *kept = None;
        let atlas = read_atlas(reader, system, &covered).await?;
        *kept = Some((sources, atlas.clone()));
        Ok(atlas)
    }
}

/// With the coverage of the repositories in `covered`.
pub(crate) async fn read_atlas(
    reader: &mut GraphReader,
    system: &System,
    covered: &[u32],
) -> Result<Arc<Atlas>> {
    let (nodes, edges) = (reader.all_nodes().await?, reader.all_edges().await?);
    let names: FxHashSet<_> = nodes.iter().map(|node| node.name.as_str()).collect();
    let mentions = reader.mentions(names.into_iter().map(str::to_owned).collect()).await?;
    let unseen_callers = reader.unseen_callers(nodes.iter().map(|node| node.vertex).collect()).await?;
    let mut rows = Rows { nodes, edges, mentions, unseen_callers, ..Rows::default() };
    for (repo, surface) in &system.repos {
        rows.notes.push((repo.number, surface.tests.clone()));
        rows.gaps.extend(reader.gaps(repo.number).await?);
    }
    for &repo in covered {
        rows.coverage.extend(reader.test_coverage(repo).await?.map(|it| (repo, it)));
    }
    Ok(Arc::new(tokio::task::spawn_blocking(move || Atlas::new(rows, &blastline_source::CATALOG)).await?))
}

async fn select(change: Change, window: Option<Length>) -> Result<Selection> {
    let select = move || blastline_selection::select(&change, window.unwrap_or_default());
    Ok(tokio::task::spawn_blocking(select).await?)
}
