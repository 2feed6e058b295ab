//! One service, opened: callers on the left, its operations in the middle, callees on the right.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use blastline_graph::words::count;
use blastline_impact::operations::{Operation, Operations};
use blastline_model::NodeKind;

use super::calls::{self, Call, Party};
use super::service_caption;
use crate::icons::Icon;
use crate::scene::{Caption, Card, Port, Row, Scene, Subject, Tone, Wire};
use crate::text::{Volume, short_name};

const MAX_OPERATIONS: usize = 12;
/// On each side.
const MAX_NEIGHBOURS: usize = 12;

pub fn opened(report: &Operations) -> Scene {
    let own = Party::Service(&report.service.name);
    let mut operations: Vec<_> = report.operations.iter().collect();
    operations.sort_by_key(|it| Reverse(volume(it).unwrap_or_default().urgency()));
    let hidden = operations.len().saturating_sub(MAX_OPERATIONS);
    let mut rows: Vec<_> = operations.iter().take(MAX_OPERATIONS).map(|it| row(it)).collect();
    rows.extend((hidden > 0).then(|| Row::new(Caption::new(Icon::More, count(hidden, "more operation")))));
    let card = Card { rows, ..Card::new(service_caption(&report.service, false), Tone::Origin) };

    let all = report.edges.iter().map(Call::from).chain(report.datastores.iter().map(Call::from));
    let all = calls::merged(all.chain(calls::of_topics(&report.topics)));
    let busiest = all.iter().map(|call| call.volume.calls).max().unwrap_or(0);
    let (incoming, outgoing): (Vec<&Call<'_>>, Vec<_>) = all.iter().partition(|call| call.to == own);
    let title = format!("{}: {}", report.service.name, count(report.operations.len(), "operation"));
    let mut scene = Scene { title, cards: vec![card], ..Scene::default() };
    for (side, is_incoming) in [(incoming, true), (outgoing, false)] {
        if side.len() > MAX_NEIGHBOURS {
            let noun = if is_incoming { "incoming connection" } else { "outgoing connection" };
            scene.notes.push(format!(
                "{MAX_NEIGHBOURS} of {} are drawn, the failing and the busy first.",
                count(side.len(), noun)
            ));
        }
        let mut neighbours = Vec::new();
        for call in side.into_iter().take(MAX_NEIGHBOURS) {
            let other = if is_incoming { call.from } else { call.to };
            let (Party::Service(name)
            | Party::Host(name)
            | Party::Datastore(name)
            | Party::Topic { name, .. }) = other
            else {
                continue;
            };
            let known = neighbours.iter().find(|&&(party, _)| party == other).map(|&(_, card)| card);
            let neighbour = Port::card(known.unwrap_or_else(|| {
                neighbours.push((other, scene.cards.len()));
                scene.cards.push(calls::plain_card(other));
                scene.cards.len() - 1
            }));
            let (ends, names) = match is_incoming {
                true => ([neighbour, Port::card(0)], [name, &report.service.name]),
                false => ([Port::card(0), neighbour], [&report.service.name, name]),
            };
            let whole = call.wire(ends, names, busiest * 4, report.basis.now);
            // The operations that have no row share the last.
            let mut parts = BTreeMap::<_, Volume>::new();
            for (row, operation) in operations.iter().enumerate() {
                if let Some(part) = part_in(operation, call, name, is_incoming) {
                    parts.entry(row.min(MAX_OPERATIONS)).or_default().add(part);
                }
            }
            scene.wires.extend(parts.is_empty().then(|| whole.clone()));
            for (row, part) in parts {
                let mut wire = Wire { is_failing: part.is_failing(), ..whole.clone() };
                *if is_incoming { &mut wire.to } else { &mut wire.from } = Port::row(0, row);
                scene.wires.push(wire);
            }
        }
    }
    // The failing are drawn last, and so on top where wires run together.
    scene.wires.sort_by_key(|wire| wire.is_failing);
    scene.legend = calls::legend(&scene.wires, &scene.cards);
    scene
}

fn volume(operation: &Operation) -> Option<Volume> {
    operation.traffic.as_ref().map(Volume::from)
}

fn row(operation: &Operation) -> Row {
    let icon = if operation.entry_point { Icon::Entry } else { Icon::of(operation.node.kind) };
    Row::new(Caption {
        detail: volume(operation).map(|it| it.amount()).unwrap_or_default(),
        alarm: volume(operation).map(|it| it.alarm()).unwrap_or_default(),
        tooltip: operation.node.name.to_string(),
        subject: Some(Subject::Node(operation.node.id.to_string())),
        ..Caption::new(icon, short_name(&operation.node))
    })
}

/// The operation's part in a call whose other end is `neighbour`, if it has one.
fn part_in(operation: &Operation, call: &Call<'_>, neighbour: &str, is_incoming: bool) -> Option<Volume> {
    let is_topic = [call.from, call.to].iter().any(|end| matches!(end, Party::Topic { .. }));
    let topic = call.via.or(is_topic.then_some(neighbour));
    let party = topic.unwrap_or(neighbour);
    let side = if is_incoming { &operation.callers } else { &operation.callees };
    let traced =
        side.iter().filter(|it| it.party == party && (it.kind == NodeKind::Topic) == topic.is_some());
    let sum = traced.map(|it| Volume::from(&it.traffic)).reduce(|mut sum, part| {
        sum.add(part);
        sum
    });
    let is_in_code = match topic {
        Some(topic) => operation.node.kind == NodeKind::Consumer && operation.node.name == topic,
        None => operation.requested_by.iter().any(|it| it == neighbour),
    };
    sum.or((is_incoming && !call.in_traces && is_in_code).then(Volume::default))
}
