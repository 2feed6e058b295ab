//! The store as it would be with either side of a change in place.
//!
//! Invariant: both sides are views of one snapshot, on one connection.

use std::collections::BTreeMap;
use std::sync::Arc;

use blastline_change::edits::LostKey;
use blastline_change::findings::Use;
use blastline_change::lines::Sight;
use blastline_change::settings::SettingsFile;
use blastline_change::{
    Break, ChangeRequest, ChangedFile, CodeOwners, Comparison, Edit, Mapping, Policy, Side, coverage,
    settings,
};
use blastline_graph::{Seed, System};
use blastline_model::report::{Change, Gap, GapKind};
use blastline_model::stored::{Repository, StoredNode};
use blastline_model::{EdgeKind, NodeKind};
use blastline_store::graph::{GraphReader, View};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::Changes;
use crate::{Error, Result};

/// Both sides of a change, ready to walk.
pub struct ChangeViews {
    pub repo: String,
    /// The repository's number in both views.
    pub number: u32,
    pub base_commit: Option<String>,
    pub head_commit: Option<String>,
    pub mapping: Mapping,
    pub files: Vec<ChangedFile>,
    pub edits: Vec<Edit>,
    /// The files that the graph does not cover, and what had to be approximated.
    pub gaps: Vec<Gap>,
    /// Empty unless a patch was mapped by line.
    pub(super) sight: Sight,
    pub(super) settings: Vec<SettingsFile>,
    pub(super) breaks: Vec<Break>,
    pub(super) lost_keys: Vec<LostKey>,
    pub(super) policy: Policy,
    pub(super) code_owners: Option<CodeOwners>,
    pub(super) base: Seen,
    pub(super) head: Seen,
    /// The uses that did not follow an edit, by its place.
    pub(super) stale: BTreeMap<usize, Vec<Use>>,
    reader: GraphReader,
    /// The view that the reader does not have.
    other: View,
    sees_head: bool,
}

pub(super) struct Seen {
    pub system: Arc<System>,
    /// Those that the edits name.
    pub nodes: FxHashMap<SmolStr, StoredNode>,
    pub seeds: Vec<Seed>,
}

/// One side, and what to walk from there.
pub struct Look<'a> {
    pub reader: &'a mut GraphReader,
    pub system: &'a System,
    pub seeds: &'a [Seed],
}

impl Seen {
    pub fn node(&self, id: &Option<SmolStr>) -> Option<&StoredNode> {
        self.nodes.get(id.as_ref()?)
    }

    async fn read<'a>(
        reader: &mut GraphReader,
        system: Arc<System>,
        repo: u32,
        ids: impl Iterator<Item = &'a SmolStr>,
    ) -> Result<Self> {
        let ids: Vec<_> = ids.map(ToString::to_string).collect();
        let nodes = if ids.is_empty() { Vec::new() } else { reader.nodes_with_ids(repo, ids).await? };
        Ok(Self {
            system,
            nodes: nodes.into_iter().map(|node| (node.id.clone(), node)).collect(),
            seeds: Vec::new(),
        })
    }
}

impl ChangeViews {
    /// Its seeds are what was added or edited.
    pub fn head(&mut self) -> Look<'_> {
        self.look(true)
    }

    /// Its seeds are what was removed, and what may have lost a dependant that the head cannot show.
    pub fn base(&mut self) -> Look<'_> {
        self.look(false)
    }

    /// The base's and the head's, for work that outlives a look.
    pub(crate) fn systems(&self) -> (Arc<System>, Arc<System>) {
        (self.base.system.clone(), self.head.system.clone())
    }

    fn look(&mut self, at_head: bool) -> Look<'_> {
        if std::mem::replace(&mut self.sees_head, at_head) != at_head {
            self.reader.swap_view(&mut self.other);
        }
        let seen = if at_head { &self.head } else { &self.base };
        Look { reader: &mut self.reader, system: &seen.system, seeds: &seen.seeds }
    }

    fn choose_seeds(&mut self) {
        let sends = self.base.system.messaging.iter().filter(|it| it.kind == EdgeKind::Publishes);
        let senders: FxHashSet<_> = sends.map(|it| it.source).collect();
        for (at, edit) in self.edits.iter().enumerate() {
            let seed = |node: &StoredNode| {
                let seed = Seed::from(node.clone());
                Seed {
                    in_signature: seed.in_signature
                        || matches!(edit.change, Change::Signature | Change::Renamed),
                    ..seed
                }
            };
            let mut after = self.head.node(&edit.after).filter(|_| !edit.is_inert).map(seed);
            // Nothing that used its owner can have used a new member.
            if let Some(added) = after.as_mut().filter(|_| edit.change == Change::Added) {
                added.node.owner = None;
            }
            // A caller that an edited body no longer has is itself edited, so only what flows out can be lost.
            let may_have_lost = |node: &&StoredNode| match edit.change {
                _ if edit.is_inert => self.stale.contains_key(&at),
                Change::Body => {
                    senders.contains(&node.vertex)
                        || matches!(node.kind, NodeKind::Config | NodeKind::Resource | NodeKind::Workload)
                }
                _ => true,
            };
            let before = self.base.node(&edit.before).filter(may_have_lost).map(seed);
            self.head.seeds.extend(after);
            self.base.seeds.extend(before);
        }
    }
}

impl Changes {
    /// Lays each side of a change over the store, and finds the definitions to walk from.
    pub(crate) async fn change_views(&self, request: &ChangeRequest) -> Result<ChangeViews> {
        let request = &*self.compared_on_source(request).await?;
        let (mut reader, published) = self.snapshots.snapshot(&request.scope()).await?;
        let mut gaps = Vec::new();
        let (mapping, name, (comparison, sight)) = match (&request.comparison, &request.patch, &request.repo)
        {
            (Some(comparison), None, Some(name)) => {
                (Mapping::Tokens, name.clone(), (Comparison::clone(comparison), Sight::default()))
            }
            (None, Some(text), Some(name)) => {
                let stored = published.repos.iter().map(|(it, _)| it).find(|it| it.name == *name);
                let stored = stored.ok_or_else(|| unknown_repo(name, &published))?;
                (
                    Mapping::Lines,
                    name.clone(),
                    self.by_line(&mut reader, stored, request, text, &mut gaps).await?,
                )
            }
            _ => {
                return Err(Error::Invalid(
                    "give a `patch`, or else a `repo` and its `comparison`".to_owned(),
                ));
            }
        };
        let Comparison { head, files, edits, breaks, lost_keys, base_graph, head_graph, policy, code_owners } =
            comparison;
        let mut base_graph = base_graph;
        let stored = published.repos.iter().map(|(it, _)| it).find(|it| it.name == name);
        if matches!(&base_graph, Side::Graph(graph) if graph.removed().is_some()) {
            let stored = stored.ok_or_else(|| unknown_repo(&name, &published))?;
            if look_at_base(&mut reader, stored, request, &mut gaps).await? {
                base_graph = Side::Same;
            }
        }

        let mut number = stored.map(|it| it.number);
        lay(&mut reader, &name, &mut number, base_graph, request.base.clone()).await?;
        let system = self.snapshots.relink(&mut reader, &published).await?;
        let ids =
            edits.iter().filter_map(|it| it.before.as_ref()).chain(breaks.iter().map(|it| &it.declaration));
        let base = Seen::read(&mut reader, system, number.unwrap_or(u32::MAX >> 2), ids).await?;
        let other = reader.view();
        let system = match head_graph {
            Side::Same => base.system.clone(),
            side => {
                lay(&mut reader, &name, &mut number, side, head.clone()).await?;
                self.snapshots.relink(&mut reader, &published).await?
            }
        };
        let number = number.unwrap_or(u32::MAX >> 2);
        let seen =
            Seen::read(&mut reader, system, number, edits.iter().filter_map(|it| it.after.as_ref())).await?;

        let files = super::setting_keys::uncover(files, &edits, [&base, &seen]);
        let settings = settings::changed(&files, [&seen.system, &base.system], number);
        let mut uncovered = coverage::gaps(&files);
        settings::name_services(&mut uncovered, &settings);
        gaps.extend(uncovered);
        let mut views = ChangeViews {
            repo: name,
            number,
            base_commit: request.base.clone(),
            head_commit: head,
            mapping,
            files,
            edits,
            gaps,
            sight,
            settings,
            breaks,
            lost_keys,
            policy,
            code_owners,
            base,
            head: seen,
            stale: BTreeMap::new(),
            reader,
            other,
            sees_head: true,
        };
        if let Some(edit) =
            views.edits.iter().find(|it| views.base.node(&it.before).or(views.head.node(&it.after)).is_none())
        {
            return Err(Error::Invalid(format!(
                "neither side of the change has `{}`; compare it again",
                edit.id()
            )));
        }
        views.remove_unloaded_endpoints().await?;
        views.remove_unmounted_endpoints().await?;
        views.add_imported_data().await?;
        views.stale = views.stale_uses().await?;
        views.choose_seeds();
        Ok(views)
    }
}

/// Turns to the generation of the base commit and says so, or else notes what is used in its place.
pub(super) async fn look_at_base(
    reader: &mut GraphReader,
    repository: &Repository,
    request: &ChangeRequest,
    gaps: &mut Vec<Gap>,
) -> Result<bool> {
    let short = |commit: &str| commit.chars().take(12).collect::<String>();
    let Some(base) = &request.base else { return Ok(false) };
    if let Some(generation) = reader.generation_of(repository.number, base).await? {
        reader.look_at_commit(repository.number, generation, base);
        return Ok(true);
    }
    let used = match &repository.commit {
        Some(commit) if commit == base => "that commit with uncommitted work".to_owned(),
        Some(commit) => short(commit),
        None => "the latest index, of no known commit,".to_owned(),
    };
    let reason = format!(
        "the store holds no graph of the base, {}; that of {used} was used for the rest of the code",
        short(base)
    );
    gaps.push(Gap::new(GapKind::Approximate, reason));
    Ok(false)
}

async fn lay(
    reader: &mut GraphReader,
    name: &str,
    number: &mut Option<u32>,
    side: Side,
    commit: Option<String>,
) -> Result<()> {
    let (generation, graph) = match side {
        Side::Same => (None, None),
        Side::Stored(generation) => (Some(generation), None),
        Side::Over(generation, graph) => (Some(generation), Some(graph)),
        Side::Graph(graph) => (None, Some(graph)),
    };
    let foreign =
        || Error::Invalid(format!("a side of the change is no graph of `{name}` here; compare it again"));
    if let Some(generation) = generation {
        let kept = reader.generations().await?;
        let kept = kept
            .iter()
            .find(|it| Some(it.number) == *number && it.generation == generation)
            .ok_or_else(foreign)?;
        // The published generation is quicker to read by no number.
        let is_published = reader.head(name).await?.is_some_and(|it| it.repository.generation == generation);
        if is_published { reader.set_view(View::default()) } else { reader.look_at(kept.number, generation) }
    }
    if let Some(graph) = graph {
        *number = Some(
            reader.lay_over(*Some(graph).filter(|it| it.repo() == name).ok_or_else(foreign)?, commit).await?,
        );
    }
    Ok(())
}

fn unknown_repo(name: &str, system: &System) -> Error {
    let names = system.repos.iter().map(|(it, _)| it.name.as_str());
    Error::NotFound {
        message: format!(
            "no repository called `{name}` is indexed there; run `blastline index --server` on its main branch, or give --repo"
        ),
        suggestions: blastline_impact::target::nearest(name, names).into_iter().map(str::to_owned).collect(),
    }
}
