//! Says whose each rule of a proxy is, and what it depends on.

use std::collections::BTreeSet;

use blastline_model::{EdgeKind, Port};

use super::inventory::{Inventory, relation};
use crate::builder::GraphBuilder;

pub(super) fn place(inventory: &Inventory<'_>, builder: &mut GraphBuilder) {
    let keys =
        inventory.entries.iter().filter(|it| it.resource.setting.is_some() && it.resource.owner.is_none());
    let with_settings: BTreeSet<_> = keys.map(|it| it.file).collect();
    for entry in &inventory.entries {
        let Some(rule) = &entry.resource.forward else { continue };
        // A file that lies outside all services is for a proxy that has no code here.
        let units = &builder.graph.units;
        let unit = builder.unit_of(entry.file).filter(|unit| {
            let is_own = !units[unit.get()].folder.is_empty()
                || units.len() == 1
                || with_settings.contains(&entry.file);
            is_own && entry.resource.owner.is_none()
        });
        let node = &mut builder.graph.nodes[entry.node.get()];
        (node.unit, node.port) = (unit, Some(Box::new(Port::Forwards(rule.clone()))));
        // A change to any backend reaches the object that holds the rule, and must not go on to all its
        // rules. An `imports` edge carries only an edit of the object itself.
        let kind = if entry.resource.owner.is_some() { EdgeKind::Imports } else { EdgeKind::DependsOn };
        builder.relate(relation(entry.node, kind, entry.parent, entry.place()));
    }
}
