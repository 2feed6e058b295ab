//! Writes what frameworks add to code: endpoints, ties, and the edges that leave for other services.

use blastline_model::graph::{EdgeFlags, Extent, FileIndex, Gap, NodeFlags, NodeIndex, Position, Relation};
use blastline_model::{EdgeKind, Key, NodeKind};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::Writer;
use crate::builder::NewNode;
use crate::frameworks::{Endpoint, Holder, Wiring};

impl Writer<'_, '_> {
    pub fn wiring(&mut self, wiring: &Wiring) {
        crate::proxies::write(wiring, self.builder);
        let rules_at = |file, at: Position| wiring.rules.get(&(file, at.line)).cloned().unwrap_or_default();
        let (mut known, mut nodes) = (FxHashMap::default(), Vec::new());
        for (place, endpoint) in wiring.endpoints.iter().enumerate() {
            // One service serves a key once. Each test's own server is apart from it.
            let identity = (
                self.program.source(endpoint.file).unit,
                endpoint.is_test.then_some(endpoint.file),
                endpoint.kind,
                &endpoint.key,
            );
            let node = *known.entry(identity).or_insert_with(|| self.endpoint(endpoint));
            let (at, mut notes) = ((endpoint.file, endpoint.at), rules_at(endpoint.file, endpoint.at));
            notes.extend(wiring.guards.get(&place).into_iter().flatten().cloned());
            endpoint.handlers.iter().for_each(|&it| self.handle(node, it, EdgeFlags::empty(), at, &notes));
            endpoint
                .middleware
                .iter()
                .for_each(|&it| self.handle(node, it.into(), EdgeFlags::MIDDLEWARE, at, &[]));
            nodes.push(node);
        }
        for it in &wiring.wrappings {
            let rule = std::slice::from_ref(&it.rule);
            self.handle(nodes[it.endpoint], it.def.into(), EdgeFlags::MIDDLEWARE, it.at, rule);
        }
        for outbound in &wiring.outbound {
            let (source, target) =
                (self.nodes.holding(outbound.from), self.stand_in(outbound.from.file, outbound.need.clone()));
            // The source itself names a contract.
            let is_written = matches!(outbound.need.key, Key::Contract { .. });
            self.builder.relate(Relation {
                at: Some((FileIndex(outbound.from.file), outbound.at)),
                notes: if is_written { Vec::new() } else { rules_at(outbound.from.file, outbound.at) },
                ..Relation::new(source, outbound.kind, target)
            });
        }
        for tie in &wiring.ties {
            let (source, target) = (self.nodes.holding(tie.from), self.nodes.holding(tie.to));
            self.builder.relate(Relation {
                flags: tie.flags,
                at: Some((FileIndex(tie.at.0), tie.at.1)),
                notes: vec![tie.rule.clone()],
                ..Relation::new(source, tie.kind, target)
            });
        }
        for (queue, exchange) in &wiring.bindings {
            let (queue, exchange) =
                (self.stand_in(0, queue.clone().into()), self.stand_in(0, exchange.clone().into()));
            self.builder.relate(Relation::new(queue, EdgeKind::Subscribes, exchange));
        }
        for (at, cause, reason) in wiring.gaps.iter().cloned() {
            let (file, line) = (FileIndex(at.file), self.program.expression(at).at.line);
            self.builder.graph.gaps.push(Gap { file, line, reason, cause });
        }
        self.builder.graph.tests.open_requests.clone_from(&wiring.open_requests);
        crate::dispatch::narrow(self.program, self.nodes, wiring, &mut self.builder.graph);
    }

    fn handle(
        &mut self,
        endpoint: NodeIndex,
        holder: Holder,
        mut flags: EdgeFlags,
        at: (u32, Position),
        notes: &[SmolStr],
    ) {
        let target = self.nodes.holding(holder);
        flags.set(EdgeFlags::VIRTUAL, self.builder.graph.node(target).flags.contains(NodeFlags::ABSTRACT));
        let (at, notes) = (Some((FileIndex(at.0), at.1)), notes.to_vec());
        self.builder.relate(Relation {
            flags,
            at,
            notes,
            ..Relation::new(endpoint, EdgeKind::HandlesRoute, target)
        });
    }

    fn endpoint(&mut self, endpoint: &Endpoint) -> NodeIndex {
        let (name, line) = (endpoint.key.to_string(), endpoint.at.line);
        let node = self.builder.add(NewNode {
            file: FileIndex(endpoint.file),
            kind: endpoint.kind,
            name: &name,
            qualified: &name,
            disambiguator: "",
            extent: Extent {
                name: endpoint.at,
                ..Extent::lines(line, line.saturating_sub(u32::from(!endpoint.holds_line)))
            },
            owner: None,
            flags: if endpoint.is_test { NodeFlags::TEST } else { NodeFlags::empty() },
            serves: Some(endpoint.key.clone()),
        });
        if endpoint.kind == NodeKind::Consumer {
            let topic = self.stand_in(endpoint.file, endpoint.key.clone().into());
            let at = Some((FileIndex(endpoint.file), endpoint.at));
            self.builder.relate(Relation { at, ..Relation::new(node, EdgeKind::Subscribes, topic) });
        }
        node
    }
}
