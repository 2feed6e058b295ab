//! Routes, RPCs, consumers and topics that the head no longer has.
//!
//! Invariant: an endpoint is known by its shape and its service. Moving its code or renaming a
//! path's parameter removes nothing, and a wider route that would now swallow its requests does not
//! stand in for it.

use blastline_graph::{Request, System, View, same_operation};
use blastline_model::report::Change;
use blastline_model::stored::{StoredNode, Vertex};
use blastline_model::{ANY_METHOD, EdgeKind, NodeKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::usage::may_have_uncounted_calls;
use super::{Usage, endpoint_name};
use crate::{Edit, Finding, FindingKind, Level};

/// Something that others may depend on, and that is gone.
pub struct Removal<'a> {
    /// In the base.
    pub node: &'a StoredNode,
    /// Its name in the head, if it has another.
    renamed_to: Option<&'a StoredNode>,
    pub usage: Usage,
    /// The head's stand-ins for requests that it answered.
    pub requests: Vec<Vertex>,
    /// The head's code that is left at the other end of a topic.
    pub listeners: Vec<Vertex>,
    /// The base's code that sent to a topic.
    pub sender: Option<Vertex>,
}

/// `repo` is the changed repository's number.
pub fn removals<'a>(base: &'a System, head: &'a System, repo: u32, edits: &[Edit]) -> Vec<Removal<'a>> {
    let in_head: FxHashMap<_, _> = head.nodes.values().map(|node| (&node.id, node)).collect();
    let by_old_id: FxHashMap<_, _> = edits.iter().filter_map(|it| Some((it.before.as_ref()?, it))).collect();
    let is_removed =
        |node: &StoredNode| by_old_id.get(&node.id).is_some_and(|it| it.change == Change::Removed);
    let own = |system: &'a System| {
        let operations =
            system.endpoints.iter().filter(|(_, it)| it.in_code).map(|(vertex, _)| &system.nodes[vertex]);
        operations.filter(move |node| {
            node.kind.is_operation() && system.place_of(node).is_some_and(|at| system.places[at].repo == repo)
        })
    };
    let served: Vec<_> =
        own(head).filter(|it| !is_removed(it) && head.endpoints[&it.vertex].method_of.is_none()).collect();
    let successor = |node: &StoredNode| in_head.get(by_old_id.get(&node.id)?.after.as_ref()?).copied();

    let is_served = |old: &StoredNode| {
        let (before, route) = (&base.endpoints[&old.vertex], base.endpoints[&old.vertex].method_of);
        let declared = route.map_or(old, |route| &base.nodes[&route]);
        let is_unit_gone = old.unit.as_ref().is_some_and(|unit| head.place_at(repo, unit).is_none());
        let names = |system: &'a System, node: &StoredNode| {
            Vec::from_iter(system.services_of(node).iter().map(|&at| &system.services[at].name))
        };
        let hosts = names(base, old);
        served.iter().filter(|new| new.kind == old.kind).any(|&new| {
            let after = &head.endpoints[&new.vertex];
            let is_alike = match (before.route(), after.route()) {
                (Some((was, old_shape)), Some((is, shape))) => {
                    old_shape == shape && (was == is || [was, is].contains(&ANY_METHOD))
                }
                _ => before
                    .key
                    .as_ref()
                    .zip(after.key.as_ref())
                    .is_some_and(|(old, new)| same_operation(old, new)),
            };
            is_alike
                && (new.unit == old.unit
                    || names(head, new).iter().any(|name| hosts.contains(name))
                    || (is_unit_gone && successor(declared).is_some_and(|it| it.id == new.id)))
        })
    };
    let is_gone =
        |node: &StoredNode| (is_removed(node) || !in_head.contains_key(&node.id)) && !is_served(node);
    let gone = own(base).filter(|node| node.kind != NodeKind::Job && is_gone(node));
    // One method of an `ANY` route is told apart only if the route itself stays.
    let gone = gone
        .filter(|it| base.endpoints[&it.vertex].method_of.is_none_or(|route| !is_gone(&base.nodes[&route])));
    let endpoints = gone.map(|node| {
        let answered = base.requests.iter().filter(|it| it.targets.contains(&node.vertex));
        let answered: FxHashSet<_> = answered.map(|it| &base.nodes[&it.stand_in].id).collect();
        // With a proxy's rule edited or gone, the same request may arrive at the endpoint's new path or service.
        let takes_over = |target: &Vertex| {
            let (was, is) =
                (base.endpoints[&node.vertex].route(), head.endpoints.get(target).and_then(|it| it.route()));
            head.nodes.get(target).is_some_and(|it| !is_removed(it))
                && (successor(node).is_some_and(|it| it.vertex == *target) || was.is_some() && was == is)
        };
        let is_rerouted = |request: &Request| {
            let id = &head.nodes[&request.stand_in].id;
            let was =
                base.requests.iter().filter(|it| base.nodes[&it.stand_in].id == *id).flat_map(|it| &it.via);
            was.filter_map(|it| base.nodes.get(it)).any(|rule| by_old_id.contains_key(&rule.id))
        };
        let still = head
            .requests
            .iter()
            .filter(|it| !it.users.is_empty() && answered.contains(&head.nodes[&it.stand_in].id))
            .filter(|it| !is_rerouted(it) || !it.targets.iter().any(takes_over));
        Removal {
            node,
            renamed_to: successor(node).filter(|new| new.name != node.name),
            usage: Usage::of_endpoints(base, &[node.vertex]),
            requests: still.map(|it| it.stand_in).collect(),
            listeners: Vec::new(),
            sender: None,
        }
    });
    endpoints.chain(silenced_topics(base, head, repo)).collect()
}

/// The topics that the repository sent to, and that nothing will.
fn silenced_topics<'a>(base: &'a System, head: &'a System, repo: u32) -> Vec<Removal<'a>> {
    let ends = |system: &'a System, kind: EdgeKind, name: &'a str| {
        system.messaging.iter().filter(move |it| {
            it.kind == kind && system.nodes.get(&it.topic).is_some_and(|it| it.name == name)
        })
    };
    let mut seen = FxHashSet::default();
    let sent =
        base.messaging.iter().filter(|it| it.kind == EdgeKind::Publishes && it.source.repo() == Some(repo));
    let silenced = sent.filter(|it| seen.insert(it.topic)).filter_map(|sent| {
        let node = base.nodes.get(&sent.topic)?;
        let has_no_code =
            |name: &String| base.services.iter().any(|it| it.name == name && it.place.is_none());
        let senders = Usage::of_topic(base, sent.topic, EdgeKind::RuntimeProduces).traced;
        let is_still_sent = ends(head, EdgeKind::Publishes, &node.name).next().is_some()
            || senders.iter().any(|it| it.service.as_ref().is_some_and(has_no_code));
        (!is_still_sent).then(|| Removal {
            node,
            renamed_to: None,
            usage: Usage::of_topic(base, sent.topic, EdgeKind::RuntimeConsumes),
            requests: Vec::new(),
            listeners: ends(head, EdgeKind::Subscribes, &node.name).map(|it| it.topic).collect(),
            sender: Some(sent.source),
        })
    });
    silenced.collect()
}

impl Removal<'_> {
    /// Its name, if it seems idle but may have calls that were not counted as its own.
    pub fn uncounted(&self, base: &System) -> Option<String> {
        (!self.usage.is_used() && may_have_uncounted_calls(base, self.node))
            .then(|| self.node.name.to_string())
    }

    /// `None` for a topic that nothing used. `sender` is the node of [`Self::sender`].
    pub fn finding(self, base: &System, sender: Option<&StoredNode>) -> Option<Finding> {
        let subject = View::new(base, Vec::new()).node(self.node);
        let host = subject.service.as_ref().map(|service| format!(" of `{service}`")).unwrap_or_default();
        let is_watched = base.services_of(self.node).iter().any(|&at| base.services[at].traced.is_some());
        let (kind, level, clause) = match self.node.kind {
            _ if self.usage.is_used() => {
                (FindingKind::RemovedEndpointInUse, Level::High, self.usage.clause("it"))
            }
            NodeKind::Topic => return None,
            _ if is_watched => {
                (FindingKind::RemovedEndpoint, Level::Low, "traces show no call of it".to_owned())
            }
            _ => {
                let clause = "no code here calls it, and no traces show who else does".to_owned();
                (FindingKind::RemovedEndpoint, Level::Medium, clause)
            }
        };
        let name = &subject.name;
        let message = match (self.node.kind, self.renamed_to) {
            (NodeKind::Topic, _) => format!("Nothing sends to the topic `{name}` any more; {clause}"),
            (NodeKind::Consumer, _) => {
                format!("The change removes the consumer{host} for the topic `{name}`; {clause}")
            }
            (_, Some(new)) => format!("The change renames `{name}`{host} to `{}`; {clause}", new.name),
            (_, None) => format!("The change removes `{name}`{host}; {clause}"),
        };
        let place = self.renamed_to.or(sender).unwrap_or(self.node);
        let finding = Finding {
            file: place.file.as_deref().map(str::to_owned),
            line: (place.line > 0).then_some(place.line),
            in_base: self.renamed_to.is_none(),
            ..Finding::new(kind, level, &removal_name(self.node), subject, message)
        };
        Some(self.usage.back(finding))
    }
}

/// An RPC and a topic have one name wherever they are declared.
fn removal_name(node: &StoredNode) -> String {
    match node.kind {
        NodeKind::Rpc | NodeKind::Topic => node.name.to_string(),
        _ => endpoint_name(node),
    }
}
