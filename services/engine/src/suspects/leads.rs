//! What differs between a range's two revisions, by the diff and the graphs that `impact --diff` uses.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use blastline_change::suspects::{self, Goal, Lead, SuspectsRequest, Way};
use blastline_change::{ChangeRequest, Comparison, Edit};
use blastline_graph::{Seed, View};
use blastline_model::NodeKind;
use blastline_model::report::{Gap, GapKind, ImpactRequest};
use blastline_model::stored::{Repository, StoredNode};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use crate::change::Look;
use crate::{Changes, Result};

const KEPT_COMPARISONS: usize = 2;

/// In an incident one range is asked about for many endpoints, and again and again.
#[derive(Default)]
pub(crate) struct LastRanges(Mutex<Vec<(RangeKey, Arc<Comparison>)>>);

/// A comparison rests on the generation that was published when it was made.
type RangeKey = (Repository, [String; 2]);

impl LastRanges {
    fn kept(&self) -> MutexGuard<'_, Vec<(RangeKey, Arc<Comparison>)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) struct LeadFinder<'a> {
    pub changes: &'a Changes,
    pub last_ranges: &'a LastRanges,
    pub request: &'a SuspectsRequest,
    pub goal: &'a Goal,
}

impl LeadFinder<'_> {
    /// `ends` holds the ids of two commits of the clone at `root`.
    pub async fn find(
        &self,
        repository: &Repository,
        root: &Path,
        ends: [String; 2],
        gaps: &mut Vec<Gap>,
    ) -> Result<Vec<Lead>> {
        let SuspectsRequest { env, window, now, .. } = self.request.clone();
        let (repo, base) = (Some(repository.name.clone()), Some(ends[0].clone()));
        let comparison = Some(Box::new(Arc::unwrap_or_clone(self.compare(repository, root, ends).await?)));
        let change = ChangeRequest { repo, base, comparison, env, window, now, ..ChangeRequest::default() };
        let mut views = self.changes.change_views(&change).await?;
        let (number, question) = (views.number, change.whole());
        let edits: Vec<_> = views.edits.iter().filter(|it| !it.is_inert).cloned().collect();
        let ids = |side: fn(&Edit) -> &Option<SmolStr>| -> Vec<String> {
            edits.iter().flat_map(side).map(ToString::to_string).collect()
        };

        let after = nodes(views.head(), number, ids(|it| &it.after)).await?;
        let in_head = self.ways(views.head(), number, &question, Vec::new(), gaps).await?;
        let before = nodes(views.base(), number, ids(|it| &it.before)).await?;
        // Top-level statements that no longer set up anything for the endpoint did so in the base.
        let files = before.values().filter(|it| it.kind == NodeKind::File && !in_head.contains_key(&it.id));
        let in_base = self.ways(views.base(), number, &question, files.cloned().collect(), gaps).await?;

        let (base, head) = views.systems();
        let (base, head) = (View::new(&base, Vec::new()), View::new(&head, Vec::new()));
        let leads = edits.into_iter().filter_map(|edit| {
            let before = edit.before.and_then(|id| before.get(&id).cloned());
            let after = edit.after.and_then(|id| after.get(&id).cloned());
            let node =
                after.as_ref().map(|it| head.node(it)).or_else(|| Some(base.node(before.as_ref()?)))?;
            let way = after.as_ref().and_then(|it| in_head.get(&it.id));
            let way = way.or_else(|| in_base.get(&before.as_ref()?.id)).cloned();
            (!node.test).then_some(Lead { node, before, after, is_cosmetic: edit.is_cosmetic, way })
        });
        Ok(leads.collect())
    }

    async fn compare(
        &self,
        repository: &Repository,
        root: &Path,
        ends: [String; 2],
    ) -> Result<Arc<Comparison>> {
        let key = (repository.clone(), ends);
        let known = self.last_ranges.kept().iter().find(|(it, _)| *it == key).map(|(_, it)| it.clone());
        if let Some(comparison) = known {
            return Ok(comparison);
        }
        let comparison = Arc::new(self.changes.compare_commits(repository, root, &key.1).await?);
        let mut kept = self.last_ranges.kept();
        kept.insert(0, (key, comparison.clone()));
        kept.truncate(KEPT_COMPARISONS);
        Ok(comparison)
    }

    /// From a side's own seeds, and from `more`.
    async fn ways(
        &self,
        Look { reader, system, seeds }: Look<'_>,
        repo: u32,
        question: &ImpactRequest,
        more: Vec<StoredNode>,
        gaps: &mut Vec<Gap>,
    ) -> Result<FxHashMap<SmolStr, Way>> {
        let known: FxHashSet<_> = seeds.iter().map(|it| it.node.vertex).collect();
        let more = more.into_iter().filter(|it| !known.contains(&it.vertex)).map(Seed::from);
        let seeds: Vec<_> = seeds.iter().cloned().chain(more).collect();
        if seeds.is_empty() {
            return Ok(FxHashMap::default());
        }
        let set_up = super::set_up::read(reader, system, repo).await?;
        let walk = self.changes.walker.with_radius(reader, system, question, &seeds, |radius, _| {
            (suspects::ways(radius, self.goal, &set_up), radius.cut_at)
        });
        let (ways, cut_at) = walk.await?;
        gaps.extend(cut_at.map(|depth| {
            Gap::new(
                GapKind::Cut,
                format!("the range's changes reach so much that they were followed only to depth {depth}"),
            )
        }));
        Ok(ways)
    }
}

async fn nodes(look: Look<'_>, repo: u32, ids: Vec<String>) -> Result<FxHashMap<SmolStr, StoredNode>> {
    let nodes = look.reader.nodes_with_ids(repo, ids).await?;
    Ok(nodes.into_iter().map(|node| (node.id.clone(), node)).collect())
}
