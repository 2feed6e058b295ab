//! Finds the consumer in code for spans that do not name its queue.
//!
//! A span may name the exchange and key that the queue is bound to, or a subject that fits the consumer's
//! pattern. If it names nothing of use, as for a queue that the broker named, its sender's topic tells.

use std::collections::{BTreeMap, BTreeSet};

use blastline_model::observed::{Observations, Operation, Party, PartyId};
use blastline_model::stored::Vertex;
use blastline_model::{EdgeKind, Key, NodeKind};

use crate::link::Groups;
use crate::link::system::System;
use crate::link::topic_names::{Likeness, likeness, likest};

/// Fills in the consumers for which `joined` has nothing.
pub(crate) fn join(
    system: &System,
    observations: &Observations,
    joined: &mut BTreeMap<PartyId, Vec<Vertex>>,
) {
    let (services, consumers) = (system.observed_services(), Consumers::new(system));
    let consumed = observations.edges.iter().filter(|edge| edge.kind == EdgeKind::RuntimeConsumes);
    let consumed: Groups<_, _> = consumed
        .filter_map(|edge| match &observations.parties.get(&edge.target)?.party {
            Party::Topic(topic) => {
                Some((edge.source, Key::Topic { system: topic.system.clone(), name: topic.name.clone() }))
            }
            _ => None,
        })
        .collect();
    let named: BTreeSet<_> = joined.values().flatten().copied().collect();
    for (id, vertices) in joined.iter_mut().filter(|(_, vertices)| vertices.is_empty()) {
        let Party::Operation { service, operation: operation @ Operation::Consumer { .. } } =
            &observations.parties[id].party
        else {
            continue;
        };
        let Some(place) = services.get(service).and_then(|&service| system.services[service].place) else {
            continue;
        };
        *vertices = operation.key().map(|own| consumers.taking(place, &own)).unwrap_or_default();
        if vertices.is_empty() {
            // A consumer whose spans name its queue is not this one too.
            let by_sender = consumed.of(id).iter().flat_map(|topic| consumers.taking(place, topic));
            vertices.extend(by_sender.filter(|it| !named.contains(it)).collect::<BTreeSet<_>>());
        }
    }
}

struct Consumers<'a> {
    system: &'a System,
    /// The topics that each queue is bound to, by its name.
    bindings: Groups<&'a str, &'a Key>,
}

impl<'a> Consumers<'a> {
    fn new(system: &'a System) -> Self {
        let bindings = system.messaging.iter().filter_map(|it| {
            let queue = system.nodes.get(&it.source).filter(|node| node.kind == NodeKind::Topic)?;
            Some((queue.name.as_str(), system.endpoints.get(&it.topic)?.key.as_ref()?))
        });
        Self { system, bindings: bindings.collect() }
    }

    /// The consumers in a place that messages of this topic reach.
    fn taking(&self, place: usize, seen: &Key) -> Vec<Vertex> {
        let has_key = seen.to_string().contains(':');
        let candidates = self.system.places[place].operations.iter().filter_map(|&vertex| {
            let own @ Key::Topic { name, .. } = self.system.endpoints[&vertex].key.as_ref()? else {
                return None;
            };
            // Every bound queue also takes from its bare exchange, which says nothing of a known key.
            let bound = self.bindings.of(&name.as_str()).iter().filter_map(|bound| likeness(bound, seen));
            let bound = bound.filter(|&it| !has_key || it != Likeness::Exchange);
            let best = bound.chain(likeness(own, seen)).min()?;
            // A message reaches each queue that fits, however closely.
            let is_as_good = matches!(best, Likeness::Same | Likeness::Exchange);
            Some((if is_as_good { Likeness::Pattern } else { best }, vertex))
        });
        likest(candidates)
    }
}
