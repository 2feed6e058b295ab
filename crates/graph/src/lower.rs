//! Turns a resolved graph into stored records, with each rule of the walk written into its edge.
//!
//! Invariant: gates and yields alone let a change cross every edge that it does cross, so the store's walk
//! misses nothing. What is known of receivers then narrows that, in [`crate::network`].

use std::collections::BTreeMap;

use blastline_model::graph::{CodeGraph, Edge, EdgeFlags, Node, NodeFlags, NodeIndex, Outcome};
use blastline_model::stored::{
    Evidence, MAX_NAME_BYTES, Mention, Reach, Record, StoredEdge, StoredGap, StoredNode, StoredSite, Tie,
    Vertex,
};
use blastline_model::{EdgeKind, Flow, Key, Need, NodeKind, Port, Provenance};
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

/// One record for each node, in order. `vertices` numbers the nodes.
pub fn lower(graph: &CodeGraph, edges: &[Edge], vertices: &[Vertex]) -> Vec<Record> {
    let paths: Vec<_> = graph.files.iter().map(|file| SmolStr::new(&file.path)).collect();
    let folders: Vec<_> = graph.units.iter().map(|unit| SmolStr::new(&unit.folder)).collect();
    let records = graph.nodes.iter().zip(vertices).map(|(node, &vertex)| {
        let (extent, about) = (node.extent, node.about.clone());
        let node = StoredNode {
            vertex,
            id: node.id.as_str().into(),
            kind: node.kind,
            name: indexable(&node.name),
            file: node.file.map(|file| paths[file.get()].clone()),
            language: node.file.map(|file| graph.file(file).language.clone()).unwrap_or_default(),
            line: if extent.name.line > 0 { extent.name.line } else { extent.first_line },
            first_line: extent.first_line,
            signature_line: extent.signature_line,
            last_line: extent.last_line,
            owner: node.owner.map(|owner| vertices[owner.get()]),
            unit: node.unit.map(|unit| folders[unit.get()].clone()),
            flags: node.flags,
        };
        Record::new(node, about)
    });
    let mut records: Vec<_> = records.collect();
    for own in edges.chunk_by(|left, right| left.source == right.source) {
        records[own[0].source.get()].edges.reserve_exact(own.len());
    }

    for edge in edges {
        let source = graph.node(edge.source);
        let sites = edge.sites.iter().map(|&(file, at)| match source.file == Some(file) {
            true => StoredSite {
                file: None,
                line: at.line as i32 - source.extent.first_line as i32,
                column: at.column,
            },
            false => {
                StoredSite { file: Some(paths[file.get()].clone()), line: at.line as i32, column: at.column }
            }
        });
        let (gate, yields) = rule(edge, source, graph.node(edge.target));
        records[edge.source.get()].edges.push(StoredEdge {
            source: vertices[edge.source.get()],
            target: vertices[edge.target.get()],
            tie: Tie::Edge(edge.kind),
            provenance: edge.provenance,
            flags: edge.flags,
            gate,
            yields,
            evidence: Evidence { sites: sites.collect(), notes: edge.notes.clone() },
        });
    }
    add_keys(graph, &mut records);
    for (file, mention) in mentions(graph) {
        records[file.get()].mentions.push(mention);
    }
    for gap in &graph.gaps {
        records[graph.file(gap.file).node.get()].gaps.push(StoredGap {
            line: gap.line,
            reason: gap.reason.clone(),
            cause: gap.cause,
        });
    }
    for (node, caller) in &graph.unseen_callers {
        records[node.get()].unseen_callers.push(caller.clone());
    }
    records
}

fn indexable(name: &SmolStr) -> SmolStr {
    if name.len() <= MAX_NAME_BYTES {
        name.clone()
    } else {
        name[..name.floor_char_boundary(MAX_NAME_BYTES)].into()
    }
}

/// The reach that a change needs to cross the edge, and the reach that it has beyond.
fn rule(edge: &Edge, source: &Node, target: &Node) -> (Reach, Reach) {
    let (cause, effect) =
        if Tie::Edge(edge.kind).flows_to_target() { (source, target) } else { (target, source) };
    let leaves_tests = cause.flags.contains(NodeFlags::TEST) && !effect.flags.contains(NodeFlags::TEST);
    let (gate, yields) = match edge.kind.flow() {
        _ if leaves_tests || edge.flags.contains(EdgeFlags::INERT) => (Reach::Never, Reach::Whole),
        Flow::None => (Reach::Never, Reach::Whole),
        _ if edge.flags.contains(EdgeFlags::FROM_SEED) => (Reach::Seed, Reach::Whole),
        Flow::ToVirtualCallers => (Reach::Slot, Reach::Slot),
        Flow::ToSourceOnce => (Reach::Whole, Reach::Last),
        // A package is hit only by a change to its own declaration, wherever that is.
        Flow::ToSourceFromSeed if matches!(cause.kind, NodeKind::Package | NodeKind::StandIn) => {
            (Reach::Whole, Reach::Whole)
        }
        Flow::ToSourceFromSeed => (Reach::Seed, Reach::Whole),
        Flow::ToSource if is_entity(effect) && edge.kind == EdgeKind::DependsOn => {
            (if is_entity(cause) { Reach::Slot } else { Reach::Whole }, Reach::Slot)
        }
        Flow::ToSource if is_entity(cause) && !edge.flags.contains(EdgeFlags::TYPE_ONLY) => {
            (Reach::Slot, Reach::Whole)
        }
        Flow::ToSource if edge.flags.contains(EdgeFlags::VIRTUAL) => (Reach::Slot, Reach::Whole),
        Flow::ToSource | Flow::ToTarget => (Reach::Whole, Reach::Whole),
    };
    (gate, if edge.flags.contains(EdgeFlags::LAST_STEP) { Reach::Last } else { yields })
}

fn is_entity(node: &Node) -> bool {
    node.kind.is_type() && node.flags.contains(NodeFlags::MAPPED)
}

/// Ties each node to the key that it serves or needs, where equal keys are all that linking takes.
fn add_keys(graph: &CodeGraph, records: &mut [Record]) {
    let served = graph.nodes.iter().filter_map(|node| match node.port.as_deref()? {
        Port::Serves(key @ (Key::Table { .. } | Key::Package { .. })) => Some(key),
        _ => None,
    });
    let served: FxHashSet<_> = served.collect();
    for (node, record) in graph.nodes.iter().zip(records) {
        let (tie, key) = match node.port.as_deref() {
            Some(Port::Serves(key)) if !record.node.is_test() => (Tie::Serves, key),
            // The resolver has tied these to the repository's own, and another's namesake is not meant.
            Some(Port::Needs(Need { key: Key::Column { table, .. }, .. }))
                if served.contains(&Key::table(table)) =>
            {
                continue;
            }
            Some(Port::Needs(need)) if !served.contains(&need.key) => (Tie::Needs, &need.key),
            _ => continue,
        };
        let gate = match key {
            // A caller in another repository may be calling a method through its interface.
            Key::Symbol { .. } if tie == Tie::Serves => Reach::Slot,
            Key::Symbol { .. } | Key::Contract { .. } | Key::Package { .. } | Key::Table { .. } => {
                Reach::Whole
            }
            Key::Http { .. } | Key::Rpc { .. } | Key::Topic { .. } | Key::Env { .. } | Key::Job { .. } => {
                continue;
            }
            Key::Column { .. } => Reach::Whole,
        };
        record.edges.push(StoredEdge {
            source: record.node.vertex,
            target: Vertex::key(key),
            tie,
            provenance: Provenance::AstResolved,
            flags: EdgeFlags::empty(),
            gate,
            yields: Reach::Whole,
            evidence: Evidence::default(),
        });
    }
}

/// The sites that made no edge, counted by file and name, each with its file's node.
fn mentions(graph: &CodeGraph) -> impl Iterator<Item = (NodeIndex, Mention)> {
    let mut mentions = BTreeMap::new();
    // A site has several rows when an index's answer stands beside a guess.
    for rows in graph.sites.chunk_by(|left, right| (left.file, left.position) == (right.file, right.position))
    {
        if rows.iter().all(|site| matches!(site.outcome, Outcome::Unresolved | Outcome::Ambiguous)) {
            let site = &rows[0];
            let new =
                || Mention { name: indexable(&site.name), calls: 0, other_uses: 0, line: site.position.line };
            let mention =
                mentions.entry((graph.file(site.file).node, indexable(&site.name))).or_insert_with(new);
            match site.kind {
                EdgeKind::Calls if mention.calls == 0 => {
                    (mention.calls, mention.line) = (1, site.position.line)
                }
                EdgeKind::Calls => mention.calls += 1,
                _ => mention.other_uses += 1,
            }
        }
    }
    mentions.into_iter().map(|((file, _), mention)| (file, mention))
}
