//! Messages on the map: an edge from each producer of a topic to each consumer, and what those leave untold.

use std::collections::{BTreeMap, BTreeSet};

use blastline_model::observed::{Party, PartyId, Traffic};
use blastline_model::report::{TopicRole, TopicUse};
use blastline_model::stored::Vertex;
use blastline_model::{EdgeKind, NodeKind};

use super::{Callee, Mapper};

/// What is known of one service's sending to a topic, or receiving from it.
#[derive(Default)]
struct End {
    /// The code that does it.
    sources: Vec<Vertex>,
    traffic: Option<Traffic>,
    /// Whether any of its messages in the window was followed to the other end.
    is_followed: bool,
}

/// Both by service.
#[derive(Default)]
struct Ends {
    producers: BTreeMap<usize, End>,
    consumers: BTreeMap<usize, End>,
}

impl Ends {
    fn of(&mut self, service: usize, is_consumer: bool) -> &mut End {
        (if is_consumer { &mut self.consumers } else { &mut self.producers }).entry(service).or_default()
    }
}

impl Mapper<'_> {
    fn topic_ends(&self) -> BTreeMap<Vertex, Ends> {
        let (system, mut topics) = (self.system, BTreeMap::<Vertex, Ends>::new());
        for it in &system.messaging {
            let places = it.users.iter().filter_map(|folder| system.place_at(it.source.repo()?, folder));
            for &service in places.flat_map(|place| &system.places[place].services) {
                topics
                    .entry(it.topic)
                    .or_default()
                    .of(service, it.kind == EdgeKind::Subscribes)
                    .sources
                    .push(it.source);
            }
        }
        let vertices = |topic: &PartyId| system.parties.get(topic).into_iter().flatten().copied();
        for edge in &system.observations.edges {
            let is_consumer = edge.kind == EdgeKind::RuntimeConsumes;
            let is_message = is_consumer || edge.kind == EdgeKind::RuntimeProduces;
            let Some(&service) = self.services.get(&edge.source).filter(|_| is_message) else { continue };
            for topic in vertices(&edge.target) {
                let end = topics.entry(topic).or_default().of(service, is_consumer);
                end.traffic.get_or_insert_default().merge(&edge.traffic);
            }
        }
        for flow in system.observations.flows.iter().filter(|flow| flow.traffic.calls > 0) {
            for (party, is_consumer) in [(flow.producer, false), (flow.consumer, true)] {
                let Some(&service) = self.services.get(&party) else { continue };
                for topic in vertices(&flow.topic) {
                    topics.entry(topic).or_default().of(service, is_consumer).is_followed = true;
                }
            }
        }
        topics
    }

    pub(super) fn add_messages(&mut self) {
        let system = self.system;
        for flow in &system.observations.flows {
            let ends = (
                self.services.get(&flow.producer),
                self.services.get(&flow.consumer),
                self.party(flow.topic),
            );
            if let (Some(&from), Some(&to), Some(Party::Topic(topic))) = ends {
                let tally = self.tally(from, Callee::Service(to), Some(&topic.name));
                tally.traffic.get_or_insert_default().merge(&flow.traffic);
            }
        }
        for (topic, Ends { producers, consumers }) in &self.topic_ends() {
            let name = system.nodes.get(topic).map(|node| node.name.as_str());
            for (&from, sends) in producers {
                for (&to, receives) in consumers {
                    let tally = self.tally(from, Callee::Service(to), name);
                    tally.in_code |= !sends.sources.is_empty() && !receives.sources.is_empty();
                    if sends.traffic.is_some() && receives.traffic.is_some() {
                        tally.traffic.get_or_insert_default();
                    }
                }
            }
        }
    }

    /// The services that send to each queue or pattern by way of another topic.
    fn feeders(&self, topics: &BTreeMap<Vertex, Ends>) -> BTreeMap<Vertex, BTreeSet<usize>> {
        let system = self.system;
        let bound = system.messaging.iter().filter(|it| it.kind == EdgeKind::Subscribes);
        let bound = bound.map(|it| (system.canonical(it.source), it.topic));
        let fitted =
            system.links.iter().filter(|it| it.kind == EdgeKind::Subscribes).map(|it| (it.source, it.target));
        let mut feeders = BTreeMap::<_, BTreeSet<_>>::new();
        for (queue, topic) in bound.chain(fitted) {
            feeders
                .entry(queue)
                .or_default()
                .extend(topics.get(&topic).into_iter().flat_map(|it| it.producers.keys().copied()));
        }
        feeders
    }

    /// The ends that the edges do not account for, by service and topic.
    pub(super) fn untold(&self) -> Vec<TopicUse> {
        let name = |at: &usize| self.system.services[*at].name.to_string();
        let (topics, mut uses) = (self.topic_ends(), Vec::new());
        let feeders = self.feeders(&topics);
        // A queue's own row speaks for its bindings.
        let is_topic =
            |source: &Vertex| self.system.nodes.get(source).is_some_and(|it| it.kind == NodeKind::Topic);
        let is_binding = |end: &End| end.traffic.is_none() && end.sources.iter().all(is_topic);
        for (topic, Ends { producers, consumers }) in &topics {
            let Some(node) = self.system.nodes.get(topic) else { continue };
            let sides =
                [(TopicRole::Producer, producers, consumers), (TopicRole::Consumer, consumers, producers)];
            for (role, own, others) in sides {
                let fed_by = feeders.get(topic).filter(|_| role == TopicRole::Consumer).into_iter().flatten();
                let others: BTreeSet<_> = others.keys().chain(fed_by).collect();
                for (service, end) in own.iter().filter(|(_, end)| !is_binding(end)) {
                    let traffic = end.traffic.as_ref().map(|it| self.view.traffic(it, &[*service]));
                    let it = TopicUse {
                        service: name(service),
                        role,
                        topic: node.name.to_string(),
                        id: node.id.to_string(),
                        counterparts: others.iter().copied().map(name).collect(),
                        in_code: !end.sources.is_empty(),
                        in_traces: traffic.is_some(),
                        traffic: traffic.unwrap_or_default(),
                    };
                    let is_lost = it.traffic.calls > 0 && !end.is_followed;
                    uses.extend((others.is_empty() || it.has_failed_sends() || is_lost).then_some(it));
                }
            }
        }
        uses.sort_by(|a, b| {
            (&a.service, &a.topic, a.role, &a.id).cmp(&(&b.service, &b.topic, b.role, &b.id))
        });
        uses
    }
}
