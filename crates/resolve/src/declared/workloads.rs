//! Ties each workload to the endpoints that it serves.
//!
//! Invariant: endpoints depend on the workload and a container never on code, so that configuration
//! reaches a whole service while a function reaches only its own endpoints.

use std::collections::{BTreeMap, BTreeSet};

use blastline_model::graph::{CodeGraph, FileIndex, NodeFlags, NodeIndex, Relation, UnitIndex};
use blastline_model::{EdgeKind, NodeKind, paths};

use super::code::Code;
use super::finder::{Finder, dockerfile};
use super::inventory::{Entry, Inventory, relation};
use super::programs::Programs;
use super::wiring::Wired;
use crate::builder::GraphBuilder;
use crate::units;

pub(super) struct Running {
    /// The units of each workload that runs any.
    pub units: BTreeMap<NodeIndex, BTreeSet<UnitIndex>>,
    pub endpoints: BTreeMap<UnitIndex, Vec<NodeIndex>>,
    programs: Programs,
}

pub(super) fn tie_to_code(
    inventory: &Inventory<'_>,
    wired: &Wired<'_>,
    code: &Code,
    builder: &mut GraphBuilder,
) -> Running {
    let running = Running::of(inventory, wired, code, &builder.graph);
    let containers = || {
        running.units.keys().filter_map(|&it| inventory.entry(it)).filter(|it| !it.resource.runs.is_empty())
    };
    let selected: BTreeSet<_> = wired.deploys.values().flatten().collect();
    let listens = |entry: &Entry<'_>| {
        let amended =
            wired.amends.get(&entry.node).into_iter().flatten().filter_map(|&it| inventory.entry(it));
        amended.chain([*entry]).any(|it| it.resource.has_ports || selected.contains(&it.node))
    };
    let listening: BTreeSet<_> = containers()
        .filter(listens)
        .map(|it| (inventory.folder(it.file), &running.units[&it.node]))
        .collect();

    let mut served = BTreeMap::<_, BTreeSet<_>>::new();
    for entry in containers() {
        let (graph, units) = (&builder.graph, &running.units[&entry.node]);
        // Beside a workload of the same code that listens, one that does not is a worker.
        let is_worker = !listens(&entry) && listening.contains(&(inventory.folder(entry.file), units));
        let serves = |&endpoint: &NodeIndex| match graph.node(endpoint).kind {
            _ if running.is_in_another_program(entry, endpoint, code, graph) => false,
            NodeKind::Job => true,
            NodeKind::Consumer => !entry.resource.is_batch,
            _ => !entry.resource.is_batch && !is_worker,
        };
        let endpoints = units.iter().filter_map(|unit| running.endpoints.get(unit)).flatten();
        served.insert(entry.node, endpoints.copied().filter(serves).collect());
        stand_behind(entry, units, &served[&entry.node], builder);
    }
    // A Service stands behind what all its workloads serve. Any more, and it would lead from each to the others.
    for entry in inventory.entries.iter().filter(|entry| entry.resource.kind == NodeKind::Resource) {
        let selected = wired.deploys.get(&entry.node).into_iter().flatten();
        let units = selected.clone().filter_map(|it| running.units.get(it)).flatten().copied().collect();
        let common =
            selected.map(|it| served.get(it).cloned().unwrap_or_default()).reduce(|all, own| &all & &own);
        stand_behind(*entry, &units, &common.unwrap_or_default(), builder);
    }
    for (&workload, units) in &running.units {
        for node in inventory.members(workload).map(|member| member.node).chain([workload]) {
            builder.graph.nodes[node.get()].unit = units.first().copied();
        }
    }
    join_dockerfiles(inventory, &running, builder);
    running
}

impl Running {
    pub fn of(inventory: &Inventory<'_>, wired: &Wired<'_>, code: &Code, graph: &CodeGraph) -> Self {
        let mut endpoints = BTreeMap::<_, Vec<_>>::new();
        for (index, node) in code.nodes(graph) {
            if let Some(unit) =
                node.unit.filter(|_| node.kind.is_operation() && !node.flags.contains(NodeFlags::BRIDGE))
            {
                endpoints.entry(unit).or_default().push(index);
            }
        }
        let programs = Programs::of(code, graph);
        Self { units: Finder::new(inventory, graph, &programs).all(wired), endpoints, programs }
    }

    /// Whether `workload` is named after one program of its unit, and `node` belongs to another.
    pub fn is_in_another_program(
        &self,
        workload: Entry<'_>,
        node: NodeIndex,
        code: &Code,
        graph: &CodeGraph,
    ) -> bool {
        let [clues] = workload.resource.runs.as_slice() else { return false };
        let program = self
            .units
            .get(&workload.node)
            .and_then(|units| self.programs.named(clues, units.first().copied()));
        program.is_some_and(|program| self.programs.is_elsewhere(program, node, code, graph))
    }
}

/// Makes `endpoints` depend on `entry`, and `units` services that are known by its hosts.
fn stand_behind(
    entry: Entry<'_>,
    units: &BTreeSet<UnitIndex>,
    endpoints: &BTreeSet<NodeIndex>,
    builder: &mut GraphBuilder,
) {
    for unit in units {
        let unit = &mut builder.graph.units[unit.get()];
        unit.is_service = true;
        unit.hosts.extend_from_slice(&entry.resource.hosts);
    }
    for &endpoint in endpoints {
        builder.relate(relation(endpoint, EdgeKind::DependsOn, entry.node, entry.place()));
    }
}

fn join_dockerfiles(inventory: &Inventory<'_>, running: &Running, builder: &mut GraphBuilder) {
    for entry in &inventory.entries {
        for file in entry.resource.runs.iter().filter_map(|clues| dockerfile(inventory, clues)) {
            builder.relate(relation(entry.node, EdgeKind::DependsOn, builder.file_node(file), entry.place()));
        }
    }
    for (place, facts) in
        inventory.files.iter().enumerate().filter(|(_, facts)| facts.declarations.builds_image)
    {
        let file = FileIndex::new(place);
        let unit = builder
            .unit_of(file)
            .filter(|unit| builder.graph.units[unit.get()].folder == units::described_folder(facts));
        let is_main = paths::extension(&facts.path).is_empty();
        for &endpoint in
            unit.filter(|_| is_main).and_then(|unit| running.endpoints.get(&unit)).into_iter().flatten()
        {
            builder.relate(Relation::new(endpoint, EdgeKind::DependsOn, builder.file_node(file)));
        }
    }
}
