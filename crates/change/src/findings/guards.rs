//! Endpoints that lose a guard, or gain an exemption from one.
//!
//! Invariant: only an endpoint that both sides have can lose a guard. One that is renamed, or that moves from a
//! handler to its class, is not lost.

use std::collections::BTreeMap;

use blastline_graph::words::{count, list};
use blastline_graph::{System, View};
use blastline_model::guards::{ON_CLASS, Stance, stance_of};
use blastline_model::report::{Change, Site};
use blastline_model::stored::{StoredEdge, StoredNode, Tie, Vertex};
use blastline_model::{EdgeKind, NodeKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Usage, endpoint_name};
use crate::{Caller, Edit, Finding, FindingKind, Level};

/// What parts the names in a guard's, as in `Use(Auth.check)`.
const SIGNS: [char; 3] = ['(', ')', '.'];

/// One side's routes and RPCs, each with the notes of its edges.
pub struct Guarded<'a> {
    system: &'a System,
    notes: FxHashMap<Vertex, Vec<&'a str>>,
    endpoints: Vec<&'a StoredNode>,
}

/// The repository's routes and RPCs.
pub fn guardable(system: &System, repo: u32) -> Vec<&StoredNode> {
    let own = system.places.iter().filter(|it| it.repo == repo).flat_map(|it| &it.operations);
    let nodes = own.filter_map(|it| system.nodes.get(it));
    nodes.filter(|it| matches!(it.kind, NodeKind::Route | NodeKind::Rpc) && !it.is_test()).collect()
}

impl<'a> Guarded<'a> {
    /// `edges` holds those that start at the endpoints.
    pub fn new(system: &'a System, repo: u32, edges: &'a [StoredEdge]) -> Self {
        let mut notes = FxHashMap::<_, Vec<_>>::default();
        for edge in edges.iter().filter(|it| it.tie == Tie::Edge(EdgeKind::HandlesRoute)) {
            notes.entry(edge.source).or_default().extend(edge.evidence.notes.iter().map(|it| it.as_str()));
        }
        for all in notes.values_mut() {
            all.sort_unstable();
            all.dedup();
        }
        Self { system, notes, endpoints: guardable(system, repo) }
    }

    /// A guard that both a handler and its class have is there twice.
    fn names(&self, endpoint: &StoredNode, stance: Stance) -> Vec<&'a str> {
        let notes = self.notes.get(&endpoint.vertex).into_iter().flatten();
        notes.filter_map(|&it| stance.name_in(it)).map(|it| it.strip_suffix(ON_CLASS).unwrap_or(it)).collect()
    }
}

/// What one endpoint's guards become. Endpoints that fare alike make one finding.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Loss {
    lost: Vec<String>,
    gained: Vec<String>,
    exemptions: Vec<String>,
}

/// `old_names` gives the base's name of each definition that an edit renames, by the head's.
pub fn lost_guards(
    base: &Guarded<'_>,
    head: &Guarded<'_>,
    edits: &[Edit],
    old_names: &FxHashMap<&str, &str>,
) -> Vec<Finding> {
    let by_name: FxHashMap<_, _> = head.endpoints.iter().map(|&it| (endpoint_name(it), it)).collect();
    let by_id: FxHashMap<_, _> = head.endpoints.iter().map(|&it| (&it.id, it)).collect();
    let renames = edits.iter().filter(|it| it.change == Change::Renamed);
    let successors: FxHashMap<_, _> =
        renames.filter_map(|it| Some((it.before.as_ref()?, it.after.as_ref()?))).collect();
    let as_it_was = |name: &str| {
        let words = name.split_inclusive(SIGNS).map(|it| it.split_at(it.trim_end_matches(SIGNS).len()));
        words
            .flat_map(|(word, sign)| [old_names.get(word).copied().unwrap_or(word), sign])
            .collect::<String>()
    };
    let mut losses = BTreeMap::<_, Vec<_>>::new();
    // The head's graph may still hold a route that nothing mounts.
    let removed: FxHashSet<_> = edits.iter().filter(|it| it.after.is_none()).map(Edit::id).collect();
    let is_unmounted = |it: &StoredNode| removed.contains(it.id.as_str()) && by_id.contains_key(&it.id);
    for &old in base.endpoints.iter().filter(|it| !is_unmounted(it)) {
        let new = by_name.get(&endpoint_name(old)).or_else(|| by_id.get(successors.get(&old.id)?));
        let Some(&new) = new else { continue };
        let differences = |stance| {
            let (mut lost, mut gained) =
                (Vec::from_iter(base.names(old, stance).into_iter().map(str::to_owned)), Vec::new());
            for name in head.names(new, stance) {
                match lost.iter().position(|it| it == name || *it == as_it_was(name)) {
                    Some(at) => _ = lost.remove(at),
                    None => gained.push(name.to_owned()),
                }
            }
            (lost, gained)
        };
        let ((mut lost, gained), (_, exemptions)) = (differences(Stance::Guards), differences(Stance::Opens));
        // Middleware that is not named as a guard may just be replaced by another.
        if lost.len() <= gained.len() {
            lost.retain(|it| stance_of(it).is_some());
        }
        if !lost.is_empty() || !exemptions.is_empty() {
            losses.entry(Loss { lost, gained, exemptions }).or_default().push((old, new));
        }
    }
    losses.iter().map(|(loss, endpoints)| finding(loss, endpoints, base.system, head.system)).collect()
}

fn finding(loss: &Loss, endpoints: &[(&StoredNode, &StoredNode)], base: &System, head: &System) -> Finding {
    let mut used: Vec<_> =
        endpoints.iter().map(|&(old, new)| (Usage::of_endpoints(base, &[old.vertex]), new)).collect();
    used.sort_by(|left, right| (right.0.calls, &left.1.id).cmp(&(left.0.calls, &right.1.id)));
    let (view, calls) = (View::new(head, Vec::new()), used.iter().map(|it| it.0.calls).sum::<u64>());

    let quoted = |names: &[String]| list(names.iter().map(|it| format!("`{it}`")), 3);
    let (is_one, who) = (used.len() == 1, list(used.iter().map(|it| format!("`{}`", it.1.name)), 2));
    let (verb, being) = if is_one { ("runs", "is") } else { ("run", "are") };
    let mut message = match (&loss.lost[..], &loss.gained[..]) {
        ([], _) => format!("{who} {being} now opened by {}", quoted(&loss.exemptions)),
        (lost, []) => format!("{who} no longer {verb} behind {}", quoted(lost)),
        (lost, gained) => format!("{who} now {verb} behind {} in place of {}", quoted(gained), quoted(lost)),
    };
    if calls > 0 {
        message.push_str(&format!("; {} had {}", if is_one { "it" } else { "they" }, count(calls, "call")));
    }
    let mut names: Vec<_> = endpoints.iter().map(|it| endpoint_name(it.0)).collect();
    names.sort_unstable();
    let name = [&loss.lost[..], &loss.exemptions, &names].concat().join("\0");
    let evidence = used.iter().map(|(usage, node)| {
        let shown = view.node(node);
        Caller {
            name: node.name.to_string(),
            service: shown.service.map(Into::into),
            id: Some(node.id.to_string()),
            repo: shown.repo.map(Into::into),
            sites: node
                .file
                .iter()
                .map(|file| Site { file: file.clone(), line: node.line, column: 1 })
                .collect(),
            calls: (usage.calls > 0).then_some(usage.calls),
            last_seen: usage.last_seen,
            trace_ids: Vec::new(),
        }
    });
    let level = if calls > 0 { Level::High } else { Level::Medium };
    let finding = Finding::new(FindingKind::GuardRemoved, level, &name, view.node(used[0].1), message);
    let last_seen = used.iter().filter_map(|it| it.0.last_seen).max();
    Finding { calls: (calls > 0).then_some(calls), last_seen, ..finding }.shown_by(evidence.collect())
}
