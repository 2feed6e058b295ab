//! Joins each key of a settings file to its readers, or else to every endpoint of its unit.
//!
//! Most keys are read by a framework, and one such as a context path moves every route. Such a key
//! configures its file, on which the unit's endpoints depend.

use std::collections::BTreeSet;

use blastline_model::declared::{ResourceIndex, SettingKind};
use blastline_model::graph::{CodeGraph, FileIndex, NodeFlags, Relation, UnitIndex};
use blastline_model::names::squeezed;
use blastline_model::{EdgeKind, FileFacts, paths};
use rustc_hash::FxHashMap;

use super::code::Code;
use super::inventory::{Entry, Inventory, relation};
use super::readers::Readers;
use super::wiring::{self, Wired};
use super::workloads::Running;
use crate::builder::GraphBuilder;
use crate::units;

/// Which unit each settings file is for, and whether only for its tests.
#[derive(Default)]
pub(super) struct Homes(FxHashMap<FileIndex, (Option<UnitIndex>, bool)>);

impl Homes {
    /// A server of settings keeps each other service's in a file that is named after that service.
    pub fn of(&mut self, graph: &CodeGraph, file: FileIndex) -> (Option<UnitIndex>, bool) {
        *self.0.entry(file).or_insert_with(|| {
            let (path, own) = (&graph.file(file).path, graph.node(graph.file(file).node).unit);
            let stem = squeezed(paths::stem(path));
            let is_general = stem.contains("config") || stem.contains("settings");
            let named = graph.units.iter().position(|it| !it.folder.is_empty() && squeezed(&it.name) == stem);
            let named = named.filter(|_| !is_general).map(UnitIndex::new);
            (named.or(own), paths::is_under(path, &["test", "tests", "testdata", "__tests__", "fixtures"]))
        })
    }
}

/// `imported` holds the files that code imports, whose keys reach that code.
pub(super) fn resolve(
    inventory: &Inventory<'_>,
    running: &Running,
    code: &Code,
    readers: &Readers,
    imported: &BTreeSet<FileIndex>,
    builder: &mut GraphBuilder,
) {
    let (mut sections, mut files) = (Vec::<Entry<'_>>::new(), BTreeSet::new());
    for &entry in &inventory.entries {
        let Some(setting) = entry.resource.setting.as_ref().filter(|it| it.kind != SettingKind::Variable)
        else {
            continue;
        };
        sections.retain(|it| {
            let rest = entry.resource.name.strip_prefix(&it.resource.name);
            it.file == entry.file && rest.is_some_and(|rest| rest.starts_with('.'))
        });
        if let Some(section) = sections.last() {
            builder.relate(relation(section.node, EdgeKind::Configures, entry.node, section.place()));
        }
        if setting.kind == SettingKind::Section {
            sections.push(entry);
            continue;
        }
        let graph = &builder.graph;
        let (reads, node) = (readers.of_key(graph, code, entry.node), graph.node(entry.node));
        let (unit, is_test) = (node.unit, node.flags.contains(NodeFlags::TEST));
        let is_wide = readers.is_wide(graph, code, &Vec::from_iter(reads.iter().map(|it| it.reader)));
        for read in reads {
            let notes = Vec::from_iter(read.rule.clone());
            builder.relate(Relation {
                notes,
                ..relation(read.reader, EdgeKind::References, entry.node, entry.place())
            });
        }
        let is_imported = imported.contains(&entry.file);
        if is_wide || is_imported {
            builder.relate(relation(entry.node, EdgeKind::Configures, entry.parent, entry.place()));
        }
        if is_test {
            builder.graph.nodes[entry.parent.get()].flags |= NodeFlags::TEST;
            continue;
        }
        let flags = &mut builder.graph.nodes[entry.node.get()].flags;
        flags.set(NodeFlags::WIDE_SETTING, is_wide && !is_imported);
        flags.set(NodeFlags::DEFAULT_SETTING, entry.resource.qualifier.is_none());
        if let Some(unit) = unit {
            builder.graph.units[unit.get()].hosts.extend_from_slice(&entry.resource.hosts);
            files.extend((!is_imported).then_some((unit, entry.parent)));
        }
    }
    for (unit, file) in files {
        for &endpoint in running.endpoints.get(&unit).into_iter().flatten() {
            builder.relate(Relation::new(endpoint, EdgeKind::DependsOn, file));
        }
    }
}

/// A value that no template is seen to use configures its file, on which all the templates depend.
pub(super) fn join_inputs(inventory: &Inventory<'_>, wired: &Wired<'_>, builder: &mut GraphBuilder) {
    if !inventory.entries.iter().any(|it| it.resource.is_input) {
        return;
    }
    let is_input = |node| inventory.entry(node).is_some_and(|it| it.resource.is_input);
    let ends = builder.graph.relations.iter().filter(|it| it.kind != EdgeKind::MemberOf);
    let used = ends.filter_map(|it| match (is_input(it.source), is_input(it.target)) {
        (true, false) => Some(it.source),
        (false, true) if it.kind == EdgeKind::DependsOn => Some(it.target),
        _ => None,
    });
    let used: BTreeSet<_> =
        used.filter_map(|it| inventory.entry(it)).map(|it| (it.file, it.resource.name.as_str())).collect();
    for entry in inventory.entries.iter().filter(|it| it.resource.is_input) {
        let name = entry.resource.name.as_str();
        let mut outward = name.match_indices('.').map(|(end, _)| &name[..end]).chain([name]);
        let is_section = wired.targets.contains(&entry.node) && entry.resource.setting.is_none();
        if !outward.any(|it| used.contains(&(entry.file, it))) {
            // A section is also reached by its keys, which must not lead on from there.
            let edge = relation(entry.node, EdgeKind::Configures, entry.parent, entry.place());
            let seeded = relation(entry.parent, EdgeKind::Imports, entry.node, entry.place());
            builder.relate(if is_section { seeded } else { edge });
            builder.graph.nodes[entry.node.get()].flags |= NodeFlags::WIDE_SETTING;
        }
    }
}

/// A variable or a key that a unit runs with.
pub(crate) struct Given {
    pub name: String,
    /// What gives its value, as places in the files and in that file's resources.
    pub source: (usize, usize),
}

/// What each unit is given, as far as declarations tell before any code is resolved.
pub(crate) fn given(files: &[FileFacts]) -> Vec<(UnitIndex, Given)> {
    let mut settings =
        files.iter().flat_map(|it| &it.declarations.resources).filter_map(|it| it.setting.as_ref());
    if !settings.any(|it| it.value.is_some() || it.kind == SettingKind::Key) {
        return Vec::new();
    }
    let mut builder = GraphBuilder::new("", files, units::find("", files));
    let code = Code::of(&builder.graph);
    let inventory = Inventory::add_to(&mut builder, files);
    let wired = wiring::wire(&inventory, &code, &mut builder);
    let (mut found, mut homes) = (Vec::new(), Homes::default());
    let given = |name: &str, entry: Entry<'_>| {
        let first = inventory.declared(entry.file, ResourceIndex::new(0));
        Given { name: name.to_owned(), source: (entry.file.get(), entry.node.get() - first.node.get()) }
    };

    for (&workload, units) in &Running::of(&inventory, &wired, &code, &builder.graph).units {
        for (name, key) in wired.keys(&inventory, workload) {
            let has_value =
                |it: &Entry<'_>| it.resource.setting.as_ref().is_some_and(|it| it.value.is_some());
            if let Some(source) = wired.value(key.node, |node| inventory.entry(node).filter(has_value)) {
                found.extend(units.iter().map(|&unit| (unit, given(&name, source))));
            }
        }
    }
    for &entry in &inventory.entries {
        if entry.resource.setting.as_ref().is_some_and(|it| it.is_ambient || it.kind == SettingKind::Key)
            && let (Some(unit), false) = homes.of(&builder.graph, entry.file)
        {
            found.push((unit, given(&entry.resource.name, entry)));
        }
    }
    found
}
