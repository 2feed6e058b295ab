//! Joins each key of configuration to the code that reads it, or else to the whole workload.
//!
//! A key that code reads only at start-up, such as a port, also counts for the whole workload: no
//! endpoint uses that code, yet all of them rest on it.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use blastline_model::declared::Setting;
use blastline_model::graph::{CodeGraph, NodeFlags, NodeIndex, Relation, UnitIndex};
use blastline_model::{EdgeKind, NodeKind, paths};

use super::code::Code;
use super::inventory::{Entry, Inventory, last_step, relation};
use super::readers::Readers;
use super::wiring::Wired;
use super::workloads::Running;
use crate::builder::GraphBuilder;

/// Where OpenTelemetry's SDKs look for a service's name, in order.
const SERVICE_NAME_VARIABLES: [&str; 2] = ["OTEL_SERVICE_NAME", "OTEL_RESOURCE_ATTRIBUTES"];

pub(super) fn resolve<'a>(
    inventory: &Inventory<'a>,
    wired: &Wired<'a>,
    running: &Running,
    code: &Code,
    readers: &Readers,
    builder: &mut GraphBuilder,
) {
    let graph = &builder.graph;
    let mut pass = Pass { inventory, wired, running, code, graph, readers, relations: Vec::new() };
    for &entry in &inventory.entries {
        match entry.resource.kind {
            NodeKind::Workload => pass.workload(entry),
            NodeKind::ConfigKey if entry.resource.owner.is_some() => {
                pass.relations.push(last_step(relation(
                    entry.node,
                    EdgeKind::Configures,
                    entry.parent,
                    entry.place(),
                )));
            }
            _ => {}
        }
        pass.mounts(entry);
    }
    pass.ambient_files();
    pass.relations.into_iter().for_each(|relation| builder.relate(relation));
    for entry in
        inventory.entries.iter().filter(|it| inventory.files[it.file.get()].declarations.builds_image)
    {
        builder.graph.nodes[entry.node.get()].flags |= NodeFlags::DEFAULT_SETTING;
    }
    describe_units(inventory, wired, running, &mut builder.graph);
}

struct Pass<'i, 'a> {
    inventory: &'i Inventory<'a>,
    wired: &'i Wired<'a>,
    running: &'i Running,
    code: &'i Code,
    graph: &'i CodeGraph,
    readers: &'i Readers,
    relations: Vec<Relation>,
}

impl<'a> Pass<'_, 'a> {
    fn workload(&mut self, workload: Entry<'a>) {
        let (code, graph) = (self.code, self.graph);
        let units = self.running.units.get(&workload.node).cloned().unwrap_or_default();
        // A cloud function runs only what its handler uses, and what the handler's file does on loading.
        let handlers = self.wired.deploys.get(&workload.node);
        let run = LazyCell::new(|| {
            let with_file = |&it: &NodeIndex| {
                graph.node(it).file.map(|file| graph.file(file).node).into_iter().chain([it])
            };
            handlers.map(|handlers| code.used_by(graph, handlers.iter().flat_map(with_file)))
        });
        for (name, key) in self.wired.keys(self.inventory, workload.node) {
            let mut readers = self.readers_in(&name, &units);
            readers.retain(|&reader| !self.running.is_in_another_program(workload, reader, code, graph));
            let is_read = readers.iter().any(|&reader| !self.is_test(reader));
            readers.retain(|reader| run.as_ref().is_none_or(|run| run.contains(reader)));
            let configures = relation(key.node, EdgeKind::Configures, workload.node, key.place());
            let is_whole = !is_read || (handlers.is_none() && self.readers.is_wide(graph, code, &readers));
            self.relations.push(if is_whole { configures } else { last_step(configures) });
            self.join_readers(key, &readers);

            let topics = self
                .wired
                .topics
                .get(&key.node)
                .filter(|_| key.parent == workload.node || !readers.is_empty());
            for &topic in topics.into_iter().flatten() {
                if !self.wired.subscriptions.contains(&(workload.node, topic)) {
                    self.relations.push(relation(workload.node, EdgeKind::Publishes, topic, key.place()));
                }
            }
        }
    }

    /// Nothing tells which code opens a mounted file.
    fn mounts(&mut self, entry: Entry<'a>) {
        for &mounted in self.wired.mounts.get(&entry.node).into_iter().flatten() {
            for (_, key) in self.wired.keys(self.inventory, mounted) {
                self.relations.push(relation(key.node, EdgeKind::Configures, entry.node, key.place()));
            }
        }
    }

    /// A `.env` file serves its own unit. One that no workload takes from also serves the units below it.
    fn ambient_files(&mut self) {
        let is_ambient = |entry: &&Entry<'a>| entry.resource.setting.as_ref().is_some_and(|it| it.is_ambient);
        let keys: Vec<_> = self.inventory.entries.iter().filter(is_ambient).copied().collect();
        // A workload's file may interpolate the keys beside it.
        let workloads =
            self.inventory.entries.iter().filter(|entry| entry.resource.kind == NodeKind::Workload);
        let with_workloads: BTreeSet<_> = workloads.map(|it| self.inventory.folder(it.file)).collect();
        let is_taken = |key: &Entry<'a>| {
            self.wired.targets.contains(&key.parent)
                || (self.wired.targets.contains(&key.node)
                    && with_workloads.contains(self.inventory.folder(key.file)))
        };
        let taken: BTreeSet<_> = keys.iter().filter(|key| is_taken(key)).map(|key| key.file).collect();
        let set_in: BTreeSet<_> =
            keys.iter().map(|key| (self.inventory.folder(key.file), &key.resource.name)).collect();
        for key in keys {
            let (folder, name) = (self.inventory.folder(key.file), &key.resource.name);
            let own = self.graph.node(key.parent).unit;
            let below = self.graph.units.iter().enumerate().filter(|(_, unit)| {
                !taken.contains(&key.file)
                    && paths::upward(&unit.folder).find(|it| set_in.contains(&(it, name))) == Some(folder)
            });
            let readers =
                self.readers_in(name, &below.map(|(place, _)| UnitIndex::new(place)).chain(own).collect());
            self.join_readers(key, &readers);

            let is_unread = readers.iter().all(|&it| self.is_test(it))
                && !taken.contains(&key.file)
                && !self.wired.targets.contains(&key.node);
            let starting = readers.iter().filter(|&&it| self.code.runs_only_at_start(self.graph, it));
            let whole: BTreeSet<_> = starting
                .filter_map(|&it| self.graph.node(it).unit)
                .chain(own.filter(|_| is_unread))
                .collect();
            let endpoints = whole.iter().filter_map(|unit| self.running.endpoints.get(unit)).flatten();
            self.relations
                .extend(endpoints.map(|&it| relation(it, EdgeKind::DependsOn, key.node, key.place())));
        }
    }

    /// The readers of the variable in `units` and in the libraries that they use.
    fn readers_in(&self, name: &str, units: &BTreeSet<UnitIndex>) -> Vec<NodeIndex> {
        let units =
            units.iter().flat_map(|&unit| self.readers.of_variable(self.graph, self.code, name, unit));
        Vec::from_iter(units.collect::<BTreeSet<_>>())
    }

    fn join_readers(&mut self, key: Entry<'a>, readers: &[NodeIndex]) {
        self.relations
            .extend(readers.iter().map(|&it| relation(it, EdgeKind::References, key.node, key.place())));
    }

    fn is_test(&self, node: NodeIndex) -> bool {
        self.graph.node(node).flags.contains(NodeFlags::TEST)
    }
}

/// Fills in the names that each unit runs under, and the hosts that it is given.
fn describe_units<'a>(
    inventory: &Inventory<'a>,
    wired: &Wired<'a>,
    running: &Running,
    graph: &mut CodeGraph,
) {
    let read = |key: &Entry<'a>, part: fn(&Setting) -> &Option<String>| {
        wired.value(key.node, |node| part(inventory.entry(node)?.resource.setting.as_ref()?).clone())
    };
    for (&workload, units) in &running.units {
        let keys = wired.keys(inventory, workload);
        let mut names = BTreeMap::<_, Vec<_>>::new();
        for (name, key) in &keys {
            if let Some(rank) = SERVICE_NAME_VARIABLES.iter().position(|variable| variable == name) {
                names.entry(rank).or_default().extend(read(key, |setting| &setting.service_name));
            }
        }
        let names = names.into_values().find(|names| !names.is_empty()).unwrap_or_default();
        for unit in units {
            let unit = &mut graph.units[unit.get()];
            unit.declared_names.extend_from_slice(&names);
            unit.addresses.extend(
                keys.iter().filter_map(|(name, key)| Some((name.clone(), read(key, |it| &it.host)?))),
            );
        }
    }
    for unit in &mut graph.units {
        sort_as_set(&mut unit.declared_names);
        sort_as_set(&mut unit.hosts);
        sort_as_set(&mut unit.addresses);
    }
}

fn sort_as_set<T: Ord>(items: &mut Vec<T>) {
    items.sort_unstable();
    items.dedup();
}
