//! The edges that one file's code put in the graph, without their lines and columns.
//!
//! The later passes look only at the edges, so they treat a recalled file just as a resolved one.

use blastline_model::graph::{
    CodeGraph, EdgeFlags, FileIndex, NodeIndex, Outcome, OutcomeCounts, Position, Relation, Site,
};
use blastline_model::{EdgeKind, Need, NodeKind, Port, Provenance};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::builder::GraphBuilder;
use crate::digest::digest;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Output {
    /// A digest of what the file's lookups found, and of the nodes that those definitions became.
    pub digest: u64,
    /// The digest of each node's id.
    nodes: Vec<u64>,
    needs: Vec<Need>,
    /// The rules that made edges, which later passes tell from the edges that code writes out.
    rules: Vec<SmolStr>,
    sites: Vec<Link>,
    relations: Vec<Link>,
    outcomes: OutcomeCounts,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Link {
    source: u32,
    target: End,
    kind: EdgeKind,
    provenance: Provenance,
    flags: u16,
    /// A place in `rules`.
    rule: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum End {
    Node(u32),
    Need(u32),
    External,
    Ambiguous,
    Unresolved,
}

impl Output {
    /// `None` if the file gave an edge to another file's node, whose record then needs its sites, or imports a URL.
    pub fn of(graph: &CodeGraph, file: FileIndex, sites: &[Site], relations: &[Relation]) -> Option<Self> {
        let mut sources = sites.iter().map(|it| it.source).chain(relations.iter().map(|it| it.source));
        if sources.any(|source| graph.node(source).file != Some(file)) {
            return None;
        }
        let (mut output, mut ends) = (Self::default(), FxHashMap::default());
        let mut end = |index: NodeIndex| {
            *ends.entry(index).or_insert_with(|| {
                match (graph.node(index), graph.node(index).port.as_deref()) {
                    (node, Some(Port::Needs(need))) if node.kind == NodeKind::StandIn => {
                        output.needs.push(need.clone());
                        End::Need(output.needs.len() as u32 - 1)
                    }
                    (node, _) => {
                        output.nodes.push(digest(&node.id));
                        End::Node(output.nodes.len() as u32 - 1)
                    }
                }
            })
        };
        let mut link = |source, outcome, kind, provenance, flags: EdgeFlags| {
            let End::Node(source) = end(source) else { return None };
            let target = match outcome {
                Outcome::Resolved(target) => {
                    return Some(Link {
                        source,
                        target: end(target),
                        kind,
                        provenance,
                        flags: flags.bits(),
                        rule: None,
                    });
                }
                Outcome::External => End::External,
                Outcome::Ambiguous => End::Ambiguous,
                Outcome::Unresolved => End::Unresolved,
            };
            Some(Link { source, target, kind: EdgeKind::References, provenance, flags: 0, rule: None })
        };
        let mut seen = FxHashSet::default();
        for site in sites {
            output.outcomes.add(site.outcome);
            let link = link(site.source, site.outcome, site.kind, site.provenance, site.flags)?;
            output.sites.extend(seen.insert(link).then_some(link));
        }
        seen.clear();
        for it in relations {
            let link = link(it.source, Outcome::Resolved(it.target), it.kind, it.provenance, it.flags)?;
            let rule = it.notes.first().filter(|_| it.kind != EdgeKind::Imports).map(|rule| {
                let place = output.rules.iter().position(|known| known == rule).unwrap_or(output.rules.len());
                output.rules.extend((place == output.rules.len()).then(|| rule.clone()));
                place as u32
            });
            let link = Link { rule, ..link };
            output.relations.extend(seen.insert(link).then_some(link));
        }
        // An import of a URL may hold a password, and others may read the store.
        output.needs.iter().all(|need| !need.key.to_string().contains("://")).then_some(output)
    }

    /// Its nodes in this run, given every node by the digest of its id.
    pub fn locate(&self, nodes: &FxHashMap<u64, NodeIndex>) -> Option<Vec<NodeIndex>> {
        self.nodes.iter().map(|id| nodes.get(id).copied()).collect()
    }

    pub fn site_count(&self) -> usize {
        self.sites.len()
    }

    pub fn replay(&self, file: FileIndex, nodes: &[NodeIndex], builder: &mut GraphBuilder) {
        let unit = builder.unit_of(file);
        let stand_ins: Vec<_> = self.needs.iter().map(|need| builder.stand_in(unit, need)).collect();
        let outcome = |end| match end {
            End::Node(place) => Outcome::Resolved(nodes[place as usize]),
            End::Need(place) => Outcome::Resolved(stand_ins[place as usize]),
            End::External => Outcome::External,
            End::Ambiguous => Outcome::Ambiguous,
            End::Unresolved => Outcome::Unresolved,
        };
        let graph = &mut builder.graph;
        graph.sites.extend(self.sites.iter().map(|link| Site {
            file,
            position: Position::default(),
            name: Default::default(),
            source: nodes[link.source as usize],
            kind: link.kind,
            outcome: outcome(link.target),
            provenance: link.provenance,
            flags: EdgeFlags::from_bits_retain(link.flags),
            exact: false,
            lookup: 0,
        }));
        graph.relations.extend(self.relations.iter().filter_map(|link| {
            let Outcome::Resolved(target) = outcome(link.target) else { return None };
            Some(Relation {
                provenance: link.provenance,
                flags: EdgeFlags::from_bits_retain(link.flags),
                notes: link.rule.and_then(|it| self.rules.get(it as usize)).cloned().into_iter().collect(),
                ..Relation::new(nodes[link.source as usize], link.kind, target)
            })
        }));
        graph.recalled.insert(file, self.outcomes);
    }
}
