//! Works out a change's [`Comparison`] from a checkout.
//!
//! Invariant: a side whose files are those of the stored graph is not resolved, and neither is
//! when no token differs.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use blastline_archive::Portable;
use blastline_change::edits::{self, Versions};
use blastline_change::{Break, ChangeRequest, Comparison, Diff, Edit, Side, coverage};
use blastline_index::side::{Listing, Resolved, Stored};
use blastline_index::{in_pool, workspace};
use blastline_model::report::Change;
use blastline_model::stored::SurfaceNode;
use blastline_model::stored::{StoredNode, Surface};
use blastline_model::{EdgeKind, Key, Port};
use blastline_model::{NodeKind, paths};
use blastline_source::files::IndexScope;
use blastline_source::files::breaks::breaks;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Changes;
use super::files::{Differences, Reader};
use crate::sides::Sides;
use crate::{Indexer, Progress, Result, boxed};

impl Changes {
    /// Reads both sides of a diff from the checkout at the root, for [`Changes::judge`].
    ///
    /// A repository's own store gets its first index here, so that later questions parse little.
    #[boxed]
    pub async fn compare(&self, diff: &Diff, request: ChangeRequest) -> Result<ChangeRequest> {
        with_store(&self.indexer, diff, request).await
    }
}

pub(super) async fn with_store(
    indexer: &Indexer,
    diff: &Diff,
    request: ChangeRequest,
) -> Result<ChangeRequest> {
    let Some(sides) = open(indexer.root(), diff, indexer.progress()).await? else {
        return Ok(by_line(diff, request));
    };
    let mut repositories = indexer.store().read_graph().await?.repositories().await?;
    if indexer.has_own_store()
        && repositories.is_empty()
        && sides.checkout.work.is_some()
        && !indexer.store().is_read_only().await?
    {
        indexer.index().await?;
        repositories = indexer.store().read_graph().await?.repositories().await?;
    }
    let is_here = |root: &str| Path::new(root) == indexer.root() || repositories.len() == 1;
    let own =
        repositories.iter().find(|it| indexer.has_own_store() && it.root.as_deref().is_some_and(is_here));
    let named = request.repo.clone().or(indexer.settings().repo.clone()).or(own.map(|it| it.name.clone()));
    let name = match named.or(sides.config.repo.clone()) {
        Some(name) => name,
        // The head must not rename the repository, and so escape what is known of it.
        None if indexer.config().repo.is_some() => workspace::found_name(indexer.root()),
        None => indexer.repo_name().await?,
    };
    let scope = indexer.index_scope(&name, &sides.config).await?;
    compare(Some(indexer), sides, name, scope, request, indexer.progress()).await
}

/// The same as [`Changes::compare`] without a store, for a server to answer.
#[boxed]
pub async fn compare_for_server(
    root: &Path,
    diff: &Diff,
    request: ChangeRequest,
    progress: Arc<dyn Progress>,
) -> Result<ChangeRequest> {
    let Some(sides) = open(root, diff, &progress).await? else { return Ok(by_line(diff, request)) };
    let name =
        request.repo.clone().or(sides.config.repo.clone()).unwrap_or_else(|| workspace::found_name(root));
    let scope = sides.config.index.scope.with_mode(sides.config.index.mode.unwrap_or_default());
    compare(None, sides, name, scope, request, &progress).await
}

async fn open(root: &Path, diff: &Diff, progress: &Arc<dyn Progress>) -> Result<Option<Sides>> {
    let (root, diff, progress) = (root.to_owned(), diff.clone(), progress.clone());
    tokio::task::spawn_blocking(move || Sides::open(&root, &diff, &*progress)).await?
}

fn by_line(diff: &Diff, request: ChangeRequest) -> ChangeRequest {
    match diff {
        Diff::Patch { text, .. } => ChangeRequest { patch: Some(text.clone()), ..request },
        Diff::Uncommitted | Diff::Range(_) => request,
    }
}

async fn compare(
    indexer: Option<&Indexer>,
    sides: Sides,
    name: String,
    scope: IndexScope,
    request: ChangeRequest,
    progress: &Arc<dyn Progress>,
) -> Result<ChangeRequest> {
    progress.start("comparing", None);
    let (mut sides, filtered) = in_pool(move || sides.filtered().map(|paths| (sides, paths))).await??;
    if !filtered.is_empty() {
        let stored = Stored::read(indexer, &name, &scope, &sides.config.models).await?;
        sides.forget_touches(&filtered, &stored)?;
    }
    let (sides, skipped, Differences { files, mut versions, locks, descriptions }, code_owners) = in_pool({
        let (scope, dialect) = (scope.clone(), request.dialect);
        move || -> Result<_> {
            let skipped = sides.skipped(&scope)?;
            let opaque = sides.set_aside_opaque(&filtered, &skipped)?;
            let mut differences = Reader { sides: &sides, scope: &scope, skipped: &skipped }.differences()?;
            differences.files.extend(opaque);
            differences.files.sort_by(|left, right| left.path.cmp(&right.path));
            let code_owners = sides.code_owners(dialect)?;
            Ok((Arc::new(sides), Arc::new(skipped), differences, code_owners))
        }
    })
    .await??;
    let (head, policy) = (sides.head_commit.clone(), sides.config.change.clone());
    let mut comparison = Comparison { head, files, policy, code_owners, ..Comparison::default() };
    let request = ChangeRequest { repo: Some(name.clone()), base: sides.base_commit.clone(), ..request };
    let (described, descriptions) = in_pool(move || (breaks(&descriptions), descriptions)).await?;
    if versions.iter().all(Versions::says_the_same) && locks.is_empty() && described.is_empty() {
        progress.finish();
        return Ok(ChangeRequest { comparison: Some(Box::new(comparison)), ..request });
    }

    let mut stored = Stored::read(indexer, &name, &scope, &sides.config.models).await?;
    let mut graphs = Vec::new();
    for is_base in [true, false] {
        let (sides, skipped, scope, stamps) =
            (sides.clone(), skipped.clone(), scope.clone(), stored.stamps.clone());
        let listing = in_pool(move || {
            let (tree, services) = match is_base {
                true => (&sides.base, sides.config.services.clone()),
                false => (&sides.head, sides.head_services()?),
            };
            let models = sides.config.models.clone();
            Listing::new(&sides.checkout, tree, &skipped, scope, services, models, &stamps)
                .map(|it| (sides, it))
        });
        let (sides, listing) = listing.await??;
        graphs.push(match stored.generation_of(&listing) {
            Some(generation) => Found::Stored(generation),
            None => {
                progress.start(if is_base { "resolving the base" } else { "resolving the head" }, None);
                let (inputs, name) = (stored.inputs().await?, name.clone());
                Found::Resolved(Box::new(
                    in_pool(move || listing.update(&name, &sides.checkout, &inputs)).await??,
                ))
            }
        });
    }

    // A prefix that is mounted in one file renames the routes of another.
    let surfaces = [&graphs[0], &graphs[1]].map(|side| side.surface(&stored));
    let compared: BTreeSet<_> =
        versions.iter().flat_map(|it| it.before.iter().chain(&it.after)).map(|it| it.path.clone()).collect();
    let felt: BTreeSet<_> = &files_of_differing_operations(surfaces) - &compared;
    let receivers = receiving_units(surfaces[1]);
    let manifests = manifests_under(&sides, &locks);
    let wanted: FxHashSet<_> = compared
        .iter()
        .chain(&felt)
        .chain(&manifests)
        .chain(descriptions.iter().map(|it| &it.path))
        .map(String::as_str)
        .collect();
    let (old, new) =
        (graphs[0].nodes(&mut stored, &wanted).await?, graphs[1].nodes(&mut stored, &wanted).await?);
    let (before, after) =
        (graphs.remove(0).into_side(&mut stored).await?, graphs.remove(0).into_side(&mut stored).await?);
    let is_for_server = indexer.is_none();
    drop(stored);

    let comparison = in_pool(move || -> Result<_> {
        versions.extend(Reader { sides: &sides, scope: &scope, skipped: &skipped }.unchanged(&felt)?);
        for Versions { before, after, .. } in &mut versions {
            for (version, nodes) in
                before.iter_mut().map(|it| (it, &old)).chain(after.iter_mut().map(|it| (it, &new)))
            {
                version.nodes = nodes.get(&version.path).cloned().unwrap_or_default();
            }
        }
        (comparison.edits, comparison.lost_keys) = edits::edits_and_lost_keys(&versions);
        comparison.breaks = edits::breaks(&versions);
        let file_id = |path: &String| {
            old.get(path)?
                .iter()
                .find(|it| it.kind == NodeKind::File && !it.is_test())
                .map(|it| it.id.clone())
        };
        comparison.breaks.extend(
            described.into_iter().filter_map(|it| Some(Break { declaration: file_id(&it.file)?, ..it })),
        );
        Reader { sides: &sides, scope: &scope, skipped: &skipped }
            .find_key_readers(&mut comparison.lost_keys, &receivers)?;
        add_repinned(&mut comparison.edits, &locks, &old, &new);
        (comparison.base_graph, comparison.head_graph) = match (before, after) {
            (Side::Graph(before), Side::Graph(after)) if is_for_server => {
                deltas(&before, &after, &comparison.edits)
            }
            sides => sides,
        };
        Ok(comparison)
    })
    .await??;
    progress.finish();
    Ok(ChangeRequest { comparison: Some(Box::new(comparison)), ..request })
}

type NodesByFile = FxHashMap<String, Vec<StoredNode>>;

/// A side's graph, before it is cut down to what is sent.
enum Found {
    Stored(i64),
    Resolved(Box<Resolved>),
}

impl Found {
    fn surface<'a>(&'a self, stored: &'a Stored) -> &'a Surface {
        match self {
            Self::Stored(_) => &stored.surface,
            Self::Resolved(side) => side.graph.surface(),
        }
    }

    async fn nodes(&self, stored: &mut Stored, paths: &FxHashSet<&str>) -> Result<NodesByFile> {
        let mut nodes = match self {
            Self::Stored(_) => stored.nodes_in(paths.iter().map(|&path| path.to_owned()).collect()).await?,
            Self::Resolved(side) => {
                let nodes = side.graph.records().iter().map(|record| &record.node);
                nodes
                    .filter(|node| node.file.as_deref().is_some_and(|path| paths.contains(path)))
                    .cloned()
                    .collect()
            }
        };
        nodes.sort_by(|left, right| (left.line, &left.id).cmp(&(right.line, &right.id)));
        let mut by_file = NodesByFile::default();
        for node in nodes {
            by_file.entry(node.file.as_deref().unwrap_or_default().to_owned()).or_default().push(node);
        }
        Ok(by_file)
    }

    async fn into_side(self, stored: &mut Stored) -> Result<Side> {
        match self {
            Self::Stored(generation) => Ok(Side::Stored(generation)),
            Self::Resolved(side) => stored.side(*side).await,
        }
    }
}

/// The folders of the units that make requests, or receive messages.
fn receiving_units(surface: &Surface) -> BTreeSet<String> {
    let is_request = |port: &&SurfaceNode| matches!(&port.port, Some(Port::Needs(need)) if matches!(need.key, Key::Http { .. }));
    let requesting = surface.ports.iter().filter(is_request).flat_map(|it| &it.users);
    let listening =
        surface.messaging.iter().filter(|it| it.kind == EdgeKind::Subscribes).flat_map(|it| &it.users);
    requesting.chain(listening).map(ToString::to_string).collect()
}

fn files_of_differing_operations(surfaces: [&Surface; 2]) -> BTreeSet<String> {
    let [before, after] = surfaces.map(|surface| {
        let operations = surface.ports.iter().map(|port| &port.node).filter(|node| node.kind.is_operation());
        FxHashSet::from_iter(operations.filter_map(|node| Some((&node.id, node.file.as_deref()?))))
    });
    before.symmetric_difference(&after).map(|&(_, path)| path.to_owned()).collect()
}

/// The manifests that each lock file may pin: its folder's, and those of a workspace's members.
fn manifests_under(sides: &Sides, locks: &[(String, String, String)]) -> Vec<String> {
    let pinned = |path: &&String| locks.iter().any(|(lock, ..)| pins(lock, path));
    sides.head.keys().filter(pinned).cloned().collect()
}

fn pins(lock: &str, manifest: &str) -> bool {
    coverage::manifest_of(lock).is_some_and(|ending| manifest.ends_with(ending))
        && paths::inside(paths::folder(lock), manifest).is_some()
}

/// A dependency that a lock file pins otherwise is changed, though its manifest is not.
fn add_repinned(
    edits: &mut Vec<Edit>,
    locks: &[(String, String, String)],
    old: &NodesByFile,
    new: &NodesByFile,
) {
    let mut known: FxHashSet<_> = edits.iter().map(|edit| edit.id().to_owned()).collect();
    for (lock, before, after) in locks {
        let mut verdicts = FxHashMap::default();
        let manifests = new.iter().filter(|(path, _)| pins(lock, path) && old.contains_key(*path));
        for node in manifests.flat_map(|(_, nodes)| nodes).filter(|node| node.kind == NodeKind::Package) {
            let is_repinned = *verdicts
                .entry(&node.name)
                .or_insert_with(|| coverage::is_repinned(&node.name, before, after));
            if is_repinned && known.insert(node.id.to_string()) {
                // The manifest still allows the new version.
                edits.push(Edit {
                    is_routine: true,
                    ..Edit::new(Change::Body, Some(&node.id), Some(&node.id))
                });
            }
        }
    }
    edits.sort_by(|left, right| left.id().cmp(right.id()));
}

/// Each side as its difference from the other. A server that holds another commit than the base
/// may lack an edited definition, so those are sent even where their records are alike.
fn deltas(before: &Portable, after: &Portable, edits: &[Edit]) -> (Side, Side) {
    let edited: FxHashSet<_> = edits.iter().flat_map(|edit| edit.before.iter().chain(&edit.after)).collect();
    let delta =
        |side: &Portable, other| Side::Graph(Box::new(side.since_with(other, |id| edited.contains(id))));
    (delta(before, after), delta(after, before))
}
