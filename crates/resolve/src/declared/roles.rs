//! Settles which units are services.
//!
//! A Dockerfile, an entry point and endpoints each suggest one, and each can mislead: base images, scripts,
//! fuzzers and shared libraries have them too. What a workload runs is a service, whatever it looks like.

use std::collections::BTreeSet;

use blastline_model::graph::{CodeGraph, NodeFlags, UnitIndex};
use blastline_model::rules::Words;
use blastline_model::{NodeKind, paths};

use super::code::Code;
use super::inventory::Inventory;
use super::programs::plain;
use super::workloads::Running;
use crate::units::{self, images};

/// A folder with one of these as its name, or its name's last word, holds programs for developers.
const CHORES: Words = Words(
    "apphost benches benchmark benchmarks ci fuzz fuzzer fuzzers fuzzing hack script scripts tools xtask",
);
const BASES: Words = Words("base baseimage builder devcontainer toolchain");

fn is_chore(folder: &str) -> bool {
    folder.split('/').any(|name| CHORES.has(&name.rsplit('.').next().unwrap_or(name).to_ascii_lowercase()))
}

pub(super) fn settle(inventory: &Inventory<'_>, running: &Running, code: &Code, graph: &mut CodeGraph) {
    let (mut with_code, mut marked, mut with_image) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    let (mut bases, mut deployed) =
        (BTreeSet::new(), BTreeSet::from_iter(running.units.values().flatten().copied()));
    for (facts, file) in inventory.files.iter().zip(&graph.files) {
        let Some(unit) = graph.node(file.node).unit else { continue };
        let declared = &facts.declarations;
        let is_program =
            |code: &&blastline_model::code::Code| !code.is_script && !is_chore(paths::folder(&facts.path));
        with_code.extend(facts.code.as_ref().filter(is_program).map(|_| unit));
        marked.extend(facts.manifest.as_ref().map(|_| unit));
        let is_own =
            declared.builds_image && graph.units[unit.get()].folder == units::described_folder(facts);
        with_image.extend(is_own.then_some(unit));
        bases.extend(
            declared.base_images.iter().filter(|it| !images::is_stock(it)).map(|it| plain(images::name(it))),
        );
        let built = declared
            .images
            .iter()
            .filter_map(|(_, folder)| graph.units.iter().position(|it| it.folder == *folder));
        deployed.extend(built.map(UnitIndex::new).filter(|it| !graph.units[it.get()].folder.is_empty()));
    }
    let (mut started, mut serving) = (BTreeSet::new(), BTreeSet::new());
    for (_, node) in code.nodes(graph).filter(|(_, it)| !it.flags.contains(NodeFlags::BRIDGE)) {
        let (Some(unit), Some(file)) = (node.unit, node.file) else { continue };
        let is_loose = node.kind == NodeKind::File && graph.units.len() > 1 && !marked.contains(&unit);
        if node.kind.is_operation() {
            serving.insert(unit);
        } else if node.flags.contains(NodeFlags::ENTRY_POINT) && !is_loose {
            started.extend((!is_chore(paths::folder(&graph.file(file).path))).then_some(unit));
        }
    }
    let declared = inventory.entries.iter().filter(|it| it.resource.kind.is_operation());
    deployed.extend(declared.filter_map(|it| graph.node(it.node).unit));
    // Endpoints that no program of their own starts are served by the programs that load them.
    let has_idle =
        serving.iter().any(|it| !started.contains(it) && !deployed.contains(it) && !with_image.contains(it));
    let loaders = started.iter().filter(|_| has_idle);
    let loaded: BTreeSet<_> = loaders.flat_map(|&unit| code.loaded_by(graph, unit)).collect();

    let is_service = |unit: UnitIndex| {
        let own = &graph.units[unit.get()];
        let is_above_others = || {
            graph
                .units
                .iter()
                .any(|it| it.folder != own.folder && paths::inside(&own.folder, &it.folder).is_some())
        };
        let is_base = || {
            let is_named_so = own.name.to_ascii_lowercase().split(['-', '_', '.']).any(|it| BASES.has(it));
            !with_code.contains(&unit)
                && (is_named_so || bases.contains(&plain(&own.name)) || is_above_others())
        };
        let has_own_image =
            with_image.contains(&unit) && own.is_service && !is_chore(&own.folder) && !is_base();
        deployed.contains(&unit)
            || has_own_image
            || started.contains(&unit)
            || serving.contains(&unit) && !loaded.contains(&unit)
    };
    let settled: Vec<_> = (0..graph.units.len()).map(UnitIndex::new).map(is_service).collect();
    graph.units.iter_mut().zip(settled).for_each(|(unit, is_service)| unit.is_service = is_service);
}
