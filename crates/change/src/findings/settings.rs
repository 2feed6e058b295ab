//! Settings that are gone and still needed, and edits of what no code shows the effect of.
//!
//! Invariant: a setting that is removed from one deployment is missing there, whatever others still set.

use std::collections::BTreeSet;

use blastline_graph::words::{count, list};
use blastline_graph::{System, View};
use blastline_model::graph::NodeFlags;
use blastline_model::names::squeezed;
use blastline_model::report::Impact;
use blastline_model::stored::{StoredEdge, StoredNode, Tie, Vertex};
use blastline_model::{EdgeKind, NodeKind, paths};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::{Use, callers};
use crate::{Finding, FindingKind, Level, Rule};

/// Some nodes of one side, with the edges that end at them.
#[derive(Default)]
pub struct Surroundings {
    by_id: FxHashMap<SmolStr, Vertex>,
    nodes: FxHashMap<Vertex, StoredNode>,
    edges: FxHashMap<Vertex, Vec<StoredEdge>>,
}

impl Surroundings {
    pub fn add(&mut self, nodes: Vec<StoredNode>, edges: Vec<StoredEdge>) {
        self.by_id.extend(nodes.iter().map(|node| (node.id.clone(), node.vertex)));
        self.nodes.extend(nodes.into_iter().map(|node| (node.vertex, node)));
        for edge in edges {
            self.edges.entry(edge.source).or_default().push(edge.clone());
            self.edges.entry(edge.target).or_default().push(edge);
        }
    }

    pub fn node(&self, id: &str) -> Option<&StoredNode> {
        self.nodes.get(self.by_id.get(id)?)
    }

    /// The other end of each edge of a kind that leaves `node`, or with `is_target` that enters it.
    pub fn beside(
        &self,
        node: &StoredNode,
        kind: EdgeKind,
        is_target: bool,
    ) -> Vec<(&StoredNode, &StoredEdge)> {
        let edges = self.edges.get(&node.vertex).into_iter().flatten().filter(|it| it.tie == Tie::Edge(kind));
        let ends = edges.filter_map(|edge| {
            let (own, other) =
                if is_target { (edge.target, edge.source) } else { (edge.source, edge.target) };
            Some((self.nodes.get(&other).filter(|_| own == node.vertex)?, edge))
        });
        ends.collect()
    }

    /// The code and the keys that read a key, and what takes its value.
    pub fn readers(&self, key: &StoredNode) -> Vec<&StoredNode> {
        let all = self.beside(key, EdgeKind::References, true).into_iter().chain(self.takers(key));
        all.map(|(node, _)| node).filter(|it| !it.is_test()).collect()
    }

    /// The variables and workloads that take a key, with no default, from a ConfigMap, a Secret or `.env`.
    fn takers(&self, key: &StoredNode) -> Vec<(&StoredNode, &StoredEdge)> {
        let mut takers = self.beside(key, EdgeKind::DependsOn, true);
        takers.retain(|(it, _)| {
            matches!(it.kind, NodeKind::ConfigKey | NodeKind::Workload)
                && (key.owner.is_some() || key.language == "dotenv")
        });
        takers
    }

    fn workloads(&self, key: &StoredNode) -> BTreeSet<&str> {
        let configured = self.beside(key, EdgeKind::Configures, false).into_iter();
        configured.filter(|(it, _)| it.kind == NodeKind::Workload).map(|(it, _)| it.id.as_str()).collect()
    }
}

/// Both sides of a change, around its keys and their readers.
pub struct Sides<'a> {
    pub base: (&'a System, &'a Surroundings),
    pub head: (&'a System, &'a Surroundings),
    /// The ids of what the change adds, edits and removes.
    pub added: FxHashSet<&'a str>,
    pub edited: FxHashSet<&'a str>,
    pub removed: FxHashSet<&'a str>,
}

impl Sides<'_> {
    /// `key` is the base's, and is removed or no longer given to a workload.
    pub fn missing(&self, key: &StoredNode) -> Option<Finding> {
        let (base, head) = (self.base.1, self.head.1);
        let file = paths::file_name(key.file.as_deref()?).to_ascii_lowercase();
        let is_example = ["example", "sample", "template", "dist"].iter().any(|word| file.contains(word));
        let mut workloads = base.workloads(key);
        let had_workloads = !workloads.is_empty();
        let kept = head.node(&key.id).map(|it| head.workloads(it)).unwrap_or_default();
        workloads.retain(|it| !self.removed.contains(it) && !kept.contains(it));
        if is_example || key.is_test() || had_workloads && workloads.is_empty() {
            return None;
        }
        let name = squeezed(&key.name);
        // `.env.local` and the like only override it.
        let shared = paths::join(paths::folder(key.file.as_deref()?), ".env");
        let stands_in = |other: &StoredNode| {
            let is_in_place = match had_workloads {
                true => !head.workloads(other).is_disjoint(&workloads),
                false => other.file == key.file || other.file.as_deref() == shared.as_deref(),
            };
            other.kind == NodeKind::ConfigKey
                && squeezed(&other.name) == name
                && (is_in_place
                    || other.flags.contains(NodeFlags::DEFAULT_SETTING)
                    || self.added.contains(other.id.as_str()))
        };
        let (mut uses, takers) = (Vec::new(), base.takers(key));
        for reader in base.readers(key).into_iter().filter_map(|it| head.node(&it.id)) {
            let needs = head.beside(reader, EdgeKind::DependsOn, false);
            let mut sources =
                head.beside(reader, EdgeKind::References, false).into_iter().chain(needs.iter().copied());
            if sources.any(|(it, _)| stands_in(it)) {
                continue;
            }
            let reads =
                needs.iter().filter(|(it, _)| it.kind == NodeKind::StandIn && squeezed(&it.name) == name);
            // What takes a key has no edge once that is gone. If it is not edited, it takes it still.
            let is_left = self.removed.contains(key.id.as_str()) && !self.edited.contains(reader.id.as_str());
            let takes = takers.iter().filter(|(it, _)| is_left && it.id == reader.id);
            uses.extend(
                reads.chain(takes).map(|&(_, edge)| Use { user: reader.clone(), edge: edge.clone() }),
            );
        }
        let readers = callers(self.head.0, &uses);
        let verb = if readers.len() == 1 { "reads" } else { "read" };
        let names = list(readers.iter().map(|it| format!("`{}`", it.name)), 3);
        let message = format!("`{}` is no longer set, and {names} still {verb} it with no default", key.name);
        let subject = View::new(self.base.0, Vec::new()).node(key);
        let finding = Finding::new(FindingKind::SettingMissing, Level::Medium, &key.id, subject, message);
        (!readers.is_empty()).then(|| Finding { in_base: true, ..finding }.shown_by(readers))
    }
}

/// Only its own file or object leads to a proxy's rule, so one that is reached is edited.
pub fn proxy_rule(impact: &Impact) -> Option<Rule> {
    let nodes = impact.changed.iter().map(|it| &it.node).chain(impact.impacted.iter().map(|it| &it.node));
    let rules: BTreeSet<_> =
        nodes.filter(|it| it.kind == NodeKind::ProxyRule).map(|it| format!("`{}`", it.name)).collect();
    (!rules.is_empty()).then(|| Rule {
        name: "proxy_rule".to_owned(),
        level: Level::Medium,
        reason: format!(
            "it changes {} of a proxy, and so every request that passes: {}",
            count(rules.len(), "rule"),
            list(&rules, 2)
        ),
    })
}
