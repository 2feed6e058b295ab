//! Picks out of a repository's graph what linking will need.

use std::collections::BTreeSet;

use blastline_model::graph::{CodeGraph, Edge, NodeFlags, NodeIndex};
use blastline_model::stored::{Messaging, Record, Surface, SurfaceNode};
use blastline_model::{EdgeKind, Flow, Key, NodeKind, Port};
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

/// `records` holds one record for each node of the graph, in order.
pub fn surface(graph: &CodeGraph, edges: &[Edge], records: &[Record]) -> Surface {
    let users = Users::new(graph, edges);
    let mut ports = Vec::new();
    for (at, (node, record)) in graph.nodes.iter().zip(records).enumerate() {
        let port = node.port.as_deref();
        let is_request =
            matches!(port, Some(Port::Needs(need)) if matches!(need.key, Key::Http { .. } | Key::Rpc { .. }));
        let is_served = node.kind.is_operation()
            || matches!(node.kind, NodeKind::Workload | NodeKind::ProxyRule)
            || node.flags.contains(NodeFlags::ENTRY_POINT)
            || matches!(port, Some(Port::Serves(Key::Http { .. } | Key::Topic { .. } | Key::Table { .. })));
        if is_request || (is_served && !record.node.is_test()) {
            let users = if is_request { users.of(NodeIndex::new(at)) } else { Vec::new() };
            ports.push(SurfaceNode { node: record.node.clone(), port: port.cloned(), users });
        }
    }
    ports.sort_unstable_by(|left, right| left.node.id.cmp(&right.node.id));

    let messaging = edges
        .iter()
        .filter(|edge| matches!(edge.kind, EdgeKind::Publishes | EdgeKind::Subscribes))
        .filter(|edge| !records[edge.source.get()].node.is_test())
        .map(|edge| Messaging {
            source: records[edge.source.get()].node.vertex,
            topic: records[edge.target.get()].node.vertex,
            kind: edge.kind,
            provenance: edge.provenance,
            users: users.of(edge.source),
        });
    let code = graph.nodes.iter().filter(|node| node.kind.is_callable() || node.kind.is_type());
    let read: FxHashSet<_> = code.filter_map(|node| node.file).collect();
    Surface {
        units: graph.units.clone(),
        ports,
        messaging: messaging.collect(),
        read: Some(read.len() as u32),
        dependencies: dependencies(graph, edges),
        tests: graph.tests.clone(),
        ..Surface::default()
    }
}

fn dependencies(graph: &CodeGraph, edges: &[Edge]) -> Vec<(u32, u32)> {
    let pairs = edges.iter().filter_map(|edge| {
        let (user, used) = (graph.node(edge.source), graph.node(edge.target));
        let is_in_process = match edge.kind {
            EdgeKind::Imports | EdgeKind::Calls | EdgeKind::References => true,
            EdgeKind::DependsOn => used.kind == NodeKind::Package,
            _ => false,
        };
        let counts = is_in_process && user.unit != used.unit && !user.flags.contains(NodeFlags::TEST);
        counts.then_some((user.unit?.0, used.unit?.0))
    });
    pairs.collect::<BTreeSet<_>>().into_iter().collect()
}

/// Finds whose code runs a node, looking through libraries and generated clients.
struct Users<'a> {
    graph: &'a CodeGraph,
    /// Each target and source, sorted.
    dependants: Vec<(NodeIndex, NodeIndex)>,
}

impl<'a> Users<'a> {
    fn new(graph: &'a CodeGraph, edges: &[Edge]) -> Self {
        let dependants = edges.iter().filter_map(|edge| match edge.kind.flow() {
            Flow::ToSource => Some((edge.target, edge.source)),
            Flow::ToVirtualCallers => Some((edge.source, edge.target)),
            _ => None,
        });
        let mut dependants: Vec<_> = dependants.collect();
        dependants.sort_unstable();
        Self { graph, dependants }
    }

    fn of(&self, start: NodeIndex) -> Vec<SmolStr> {
        let mut folders = BTreeSet::new();
        crate::closure([start], |&at| {
            let node = self.graph.node(at);
            let is_test = node.flags.contains(NodeFlags::TEST);
            let is_own_code =
                !is_test && node.kind != NodeKind::StandIn && !node.flags.contains(NodeFlags::BRIDGE);
            let unit = node.unit.filter(|_| is_own_code).map(|unit| &self.graph.units[unit.get()]);
            folders.extend(unit.map(|unit| SmolStr::new(&unit.folder)));
            let goes_on = !is_test && unit.is_none_or(|unit| !unit.is_service);
            let users = &self.dependants[self.dependants.partition_point(|&(target, _)| target < at)..];
            users.iter().take_while(move |&&(target, _)| goes_on && target == at).map(|&(_, user)| user)
        });
        folders.into_iter().collect()
    }
}
