//! What an endpoint needs in the latest index. Where there is no diff, commits are held against this.

use std::collections::BTreeSet;

use blastline_graph::System;
use blastline_model::report::{Edge, Impact, Node};
use blastline_model::skipped::{PathClass, Reason};
use blastline_model::{EdgeKind, NodeKind, paths};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::{Hit, KnownChanges, Landed, Lead};
use crate::coverage;

/// What an endpoint needs in one repository.
pub struct Needs {
    by_file: FxHashMap<SmolStr, Vec<Hit>>,
    /// The folder of each needed service, by its name.
    folders: Vec<(SmolStr, String)>,
    classify: fn(&str) -> PathClass,
}

/// The services that an endpoint needs, its own first, and for a consumer those that send its messages.
/// `needed` is its radius toward its dependencies.
pub fn services_behind(system: &System, needed: &Impact) -> Vec<SmolStr> {
    let is_consumed = |edge: &Edge| matches!(edge.kind, EdgeKind::Subscribes | EdgeKind::RuntimeConsumes);
    let topics = needed.impacted.iter().filter(|it| it.path.last().is_some_and(|edge| is_consumed(edge)));
    let topics: BTreeSet<_> = topics.map(|it| &it.node.id).collect();
    let is_read = |topic| system.nodes.get(&topic).is_some_and(|it| topics.contains(&it.id));

    let traced = system.links.iter().filter(|it| it.kind == EdgeKind::RuntimeProduces && is_read(it.target));
    let traced = traced.filter_map(|it| system.nodes.get(&it.source)).flat_map(|it| system.services_of(it));
    let in_code = system.messaging.iter().filter(|it| it.kind == EdgeKind::Publishes && is_read(it.topic));
    let in_code =
        in_code.flat_map(|it| it.users.iter().filter_map(|user| system.place_at(it.source.repo()?, user)));
    let senders = traced.chain(in_code.flat_map(|place| &system.places[place].services));

    let mut services: Vec<_> = needed.services.iter().map(|it| SmolStr::new(&it.name)).collect();
    services.extend(senders.map(|&at| system.services[at].name.clone()));
    let mut seen = BTreeSet::new();
    services.retain(|name| seen.insert(name.clone()));
    services
}

impl Needs {
    /// `needed` is the endpoint's radius toward its dependencies.
    pub fn new(system: &System, needed: &Impact, repo: &str, classify: fn(&str) -> PathClass) -> Self {
        let own = needed.changed.iter().map(|it| (&it.node, 0, 1.0, &[][..]));
        let all =
            own.chain(needed.impacted.iter().map(|it| (&it.node, it.depth, it.confidence, &it.path[..])));
        let mut by_file = FxHashMap::<_, Vec<_>>::default();
        for (node, depth, confidence, path) in
            all.filter(|(node, ..)| !node.test && node.repo.as_deref() == Some(repo))
        {
            let Some(file) = node.file.clone() else { continue };
            let path = path.iter().map(|edge| Edge::clone(edge)).collect();
            by_file.entry(file).or_default().push(Hit::new(node.clone(), depth, confidence, path));
        }
        let folders = services_behind(system, needed).into_iter().filter_map(|name| {
            let place = &system.places[system.services.iter().find(|it| it.name == name)?.place?];
            (place.repo_name == repo).then(|| (name, place.unit.folder.clone()))
        });
        Self { by_file, folders: folders.collect(), classify }
    }

    pub fn is_empty(&self) -> bool {
        self.by_file.is_empty() && self.folders.is_empty()
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.by_file.values().flatten().map(|hit| &hit.node)
    }

    pub fn services(&self) -> impl Iterator<Item = &SmolStr> {
        self.folders.iter().map(|(name, _)| name)
    }

    /// What a commit that has no diff may have changed.
    pub(super) fn hits(&self, commit: &Landed, runs: &dyn Fn(&str) -> bool) -> Vec<Hit> {
        let mut hits = Vec::new();
        for needed in commit.files.iter().filter_map(|path| self.by_file.get(path.as_str())) {
            let needed = needed
                .iter()
                .filter(|it| it.node.services.is_empty() || it.node.services.iter().any(|it| runs(it)));
            if let KnownChanges::Graphs(changes) = &commit.changes {
                let changed =
                    |hit: &Hit| Some(Hit { change: Some(*changes.get(&hit.node.id)?), ..hit.clone() });
                hits.extend(needed.filter_map(changed));
            } else {
                // Only the file is known, so its nearest definition stands for it.
                hits.extend(needed.min_by_key(|it| (it.depth, &it.node.id)).cloned());
            }
        }
        hits
    }

    /// The files by which a commit can change how a needed service runs, though the graph does not show
    /// how: settings, manifests, and statements outside any definition. Each comes with that service.
    pub(super) fn other_files(
        &self,
        commit: &Landed,
        leads: &[Lead],
        runs: &dyn Fn(&str) -> bool,
    ) -> Vec<(String, SmolStr)> {
        let touches = if let KnownChanges::Diff(touches) = &commit.changes { &touches[..] } else { &[] };
        let loose = touches.iter().map(|it| &leads[it.lead].node).filter(|it| it.kind == NodeKind::File);
        let loose: BTreeSet<_> = loose.filter_map(|it| it.file.as_deref()).collect();
        let files = commit.files.iter().filter(|path| {
            shapes_a_service(path, (self.classify)(path))
                || loose.contains(path.as_str()) && self.by_file.contains_key(path.as_str())
        });
        let with_service = |path: &String| {
            let mut folders = self.folders.iter();
            let (name, _) =
                folders.find(|(name, folder)| runs(name) && paths::inside(folder, path).is_some())?;
            Some((path.clone(), name.clone()))
        };
        files.filter_map(with_service).collect()
    }
}

/// Whether a file that holds no needed definition could still change how a service runs.
fn shapes_a_service(path: &str, class: PathClass) -> bool {
    let is_aside =
        |folder: &str| folder.starts_with('.') || matches!(folder, "docs" | "test" | "testdata" | "tests");
    !paths::folder(path).split('/').any(is_aside)
        && match class.skipped {
            None => !class.is_code,
            Some(reason) => reason == Reason::UnparsedLanguage || coverage::is_lock_file(path),
        }
}
