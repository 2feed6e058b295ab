//! Writes into the graph what code does with a database.
//!
//! Code needs the key of each table and column that it uses. `declared::tables` joins those to the schemas
//! and migrations that serve them.

use blastline_model::declared::Declarations;
use blastline_model::graph::{EdgeFlags, FileIndex, NodeFlags, NodeIndex, Position, Relation};
use blastline_model::{EdgeKind, FileFacts, Key};
use smol_str::SmolStr;

use crate::builder::{GraphBuilder, NewNode};
use crate::frameworks::{Data, Holder};
use crate::nodes::Nodes;

/// Marks the types that are tables, and their fields. A change to one travels [otherwise](NodeFlags::MAPPED).
pub(crate) fn mark(data: &Data, nodes: &Nodes<'_, '_>, builder: &mut GraphBuilder) {
    for node in data.mapped.iter().filter_map(|&def| nodes.of(def)) {
        builder.graph.nodes[node.get()].flags |= NodeFlags::MAPPED;
    }
}

pub(crate) fn write(data: &Data, files: &[FileFacts], nodes: &Nodes<'_, '_>, builder: &mut GraphBuilder) {
    let mut need = |from: Holder, kind: EdgeKind, key: &Key, at: (u32, Position), notes: Vec<SmolStr>| {
        let stand_in = builder.stand_in(builder.unit_of(FileIndex(from.file)), &key.clone().into());
        let at = Some((FileIndex(at.0), at.1));
        let relation = Relation { at, notes, ..Relation::new(nodes.holding(from), kind, stand_in) };
        // A change to a table passes through an entity without reporting it, so this edge reports it.
        let source = builder.graph.node(relation.source);
        if source.kind.is_type() && source.flags.contains(NodeFlags::MAPPED) && kind == EdgeKind::DependsOn {
            builder.relate(Relation {
                kind: EdgeKind::References,
                flags: EdgeFlags::LAST_STEP,
                ..relation.clone()
            });
        }
        builder.relate(relation);
    };
    for (file, facts) in (0..).zip(files) {
        for (def, at, key) in &facts.declarations.schema.uses_in_code {
            need(Holder { file, def: *def }, EdgeKind::References, key, (file, *at), Vec::new());
        }
    }
    for it in &data.uses {
        need(it.from, EdgeKind::DependsOn, &it.key, it.at, vec![it.rule.clone()]);
    }
    for (&file, declarations) in &data.migrations {
        migrations(FileIndex(file), declarations, builder);
    }
}

fn migrations(file: FileIndex, declarations: &Declarations, builder: &mut GraphBuilder) {
    let mut added: Vec<NodeIndex> = Vec::new();
    for resource in &declarations.resources {
        let owner = resource.owner.map(|it| format!("{}.", declarations.resources[it.get()].name));
        added.push(builder.add(NewNode {
            file,
            kind: resource.kind,
            name: &resource.name,
            qualified: &(owner.unwrap_or_default() + &resource.name),
            disambiguator: "",
            extent: resource.extent,
            owner: resource.owner.map(|it| added[it.get()]),
            flags: NodeFlags::empty(),
            serves: resource.serves.clone(),
        }));
    }
    for dropped in &declarations.schema.drops {
        builder.graph.nodes[added[dropped.get()].get()].flags |= NodeFlags::DROPS;
    }
}
