//! Joins what uses a table or a column to what declares it.

use blastline_model::graph::{CodeGraph, FileIndex, NodeFlags, NodeIndex, Relation};
use blastline_model::{EdgeKind, Key, NodeKind, Port};
use rustc_hash::{FxHashMap, FxHashSet};

use super::code::needed;
use super::inventory::{Entry, Inventory, prefer, relation};
use crate::builder::GraphBuilder;

pub(super) fn resolve(inventory: &Inventory<'_>, builder: &mut GraphBuilder) {
    let mut statements = Vec::new();
    for (place, facts) in inventory.files.iter().enumerate() {
        let (file, schema) = (FileIndex::new(place), &facts.declarations.schema);
        for &dropped in &schema.drops {
            builder.graph.nodes[inventory.declared(file, dropped).node.get()].flags |= NodeFlags::DROPS;
        }
        for (user, key) in &schema.uses {
            let (user, stand_in) = (
                inventory.declared(file, *user),
                builder.stand_in(builder.unit_of(file), &key.clone().into()),
            );
            builder.relate(relation(user.node, EdgeKind::DependsOn, stand_in, user.place()));
        }
        statements
            .extend(schema.methods.iter().map(|(it, class)| (inventory.declared(file, *it), class.as_str())));
    }
    let mut relations = joins(builder);
    relations.extend(methods(&builder.graph, &statements));
    relations.into_iter().for_each(|relation| builder.relate(relation));
}

/// Code means the table of its own unit's schema, if that has one of the name, and that table's columns.
fn joins(builder: &GraphBuilder) -> Vec<Relation> {
    let nodes = || (0..).map(NodeIndex).zip(&builder.graph.nodes);
    let (mut servers, mut own) = (FxHashMap::<_, Vec<_>>::default(), FxHashSet::default());
    for (index, node) in nodes() {
        if let Some(Port::Serves(key @ (Key::Table { name: table } | Key::Column { table, .. }))) =
            node.port.as_deref()
        {
            let unit = node.file.and_then(|file| builder.unit_of(file));
            servers.entry(key).or_default().push((index, unit));
            own.insert((table, unit));
        }
    }
    let mut relations = Vec::new();
    for (stand_in, node) in nodes() {
        let Some(key @ (Key::Table { name: table } | Key::Column { table, .. })) = needed(node) else {
            continue;
        };
        let has_own = own.contains(&(table, node.unit));
        let meant = servers.get(key).into_iter().flatten().filter(|(_, unit)| !has_own || *unit == node.unit);
        relations.extend(meant.map(|&(server, _)| Relation::new(stand_in, EdgeKind::DependsOn, server)));
    }
    relations
}

/// A statement is the body of the method of its name, in the type that its file names.
fn methods(graph: &CodeGraph, statements: &[(Entry<'_>, &str)]) -> Vec<Relation> {
    let mut by_name = FxHashMap::<_, Vec<_>>::default();
    for (index, node) in (0..).map(NodeIndex).zip(&graph.nodes).take_while(|_| !statements.is_empty()) {
        if let (NodeKind::Method, Some(owner), Some(file)) = (node.kind, node.owner, node.file) {
            let key = (graph.node(owner).name.as_str(), node.name.as_str());
            by_name.entry(key).or_default().push((index, graph.file(file).path.as_str()));
        }
    }
    let mut relations = Vec::new();
    for &(statement, class) in statements {
        let (package, name) = class.rsplit_once('.').unwrap_or(("", class));
        let mut methods = by_name.get(&(name, statement.resource.name.as_str())).cloned().unwrap_or_default();
        let place = format!("{}/{name}.", package.replace('.', "/"));
        prefer(&mut methods, |(_, path)| path.contains(&place));
        let calls = |&(method, _): &(NodeIndex, &str)| Relation {
            notes: vec!["mapper: statement".into()],
            ..relation(method, EdgeKind::Calls, statement.node, statement.place())
        };
        relations.extend(methods.iter().map(calls));
    }
    relations
}
