//! Makes one topic of all that name it, in any repository and in traces.

use std::collections::{BTreeMap, BTreeSet};

use blastline_model::observed::{Observations, Party, PartyId};
use blastline_model::stored::{Messaging, Vertex};
use blastline_model::{EdgeKind, Key, NodeKind};

use crate::link::Groups;
use crate::link::system::{Endpoint, System};
use crate::link::topic_names::{Likeness, likeness, likest};

/// The topics of one name, each with its system.
type Namesakes = Vec<(Option<String>, Vertex)>;

pub(crate) fn join(system: &mut System, observations: &Observations) {
    let mut in_code: Vec<_> = system
        .endpoints
        .iter()
        .filter(|(vertex, _)| system.nodes[vertex].kind == NodeKind::Topic)
        .filter_map(|(&vertex, endpoint)| match endpoint.key.clone()? {
            Key::Topic { system: broker, name } => {
                Some((broker.is_none(), system.nodes[&vertex].id.clone(), broker, name, vertex))
            }
            _ => None,
        })
        .collect();
    // Those that name their system come first, and the order of indexing plays no part.
    in_code.sort_unstable();

    let mut topics = BTreeMap::<String, Namesakes>::new();
    for (_, _, broker, name, vertex) in in_code {
        let namesakes = topics.entry(name).or_default();
        match find(namesakes, &broker) {
            Some(canonical) => {
                system.aliases.insert(vertex, canonical);
                system.endpoints.remove(&vertex);
            }
            None => namesakes.push((broker, vertex)),
        }
    }
    let messaging = system.repos.iter().flat_map(|(_, surface)| &surface.messaging);
    let messaging = messaging.map(|it| Messaging { topic: system.canonical(it.topic), ..it.clone() });
    system.messaging = messaging.collect();

    let users = Users::new(system, observations);
    for (&id, observed) in &observations.parties {
        let Party::Topic(topic) = &observed.party else { continue };
        let key = Key::Topic { system: topic.system.clone(), name: topic.name.clone() };
        let namesakes = topics.entry(topic.name.clone()).or_default();
        let namesake = find(namesakes, &topic.system);
        let sent = users.meant(system, id, &key, EdgeKind::Publishes);
        if let (Some((Likeness::Key | Likeness::Variable(_), sent)), Some(namesake)) = (sent, namesake) {
            // Other code takes the same messages under the name that the spans give.
            system.link_in_traces(namesake, EdgeKind::Subscribes, sent, &observed.traffic);
        }
        let taken = || {
            users
                .meant(system, id, &key, EdgeKind::Subscribes)
                .filter(|it| matches!(it.0, Likeness::Variable(_)))
        };
        let in_code = sent.map(|it| it.1).or(namesake).or_else(|| Some(taken()?.1));
        let vertex = in_code.unwrap_or_else(|| {
            let vertex = system.observe(
                "",
                &topic.name,
                NodeKind::Topic,
                key.family(),
                Endpoint::serving(Some(key.clone())),
            );
            namesakes.push((topic.system.clone(), vertex));
            vertex
        });
        system.endpoints.entry(vertex).or_default().count(&observed.traffic, None);
        system.parties.insert(id, vec![vertex]);
    }
}

/// Who was seen to use each topic, and what their code says that they use.
struct Users {
    /// The places that were seen to send to a topic, or to take from it.
    seen: Groups<(PartyId, EdgeKind), usize>,
    /// The topics that a place's code sends to, or takes from.
    in_code: Groups<(usize, EdgeKind), Vertex>,
}

impl Users {
    fn new(system: &System, observations: &Observations) -> Self {
        let services = system.observed_services();
        let seen = observations.edges.iter().filter_map(|edge| {
            let kind = match edge.kind {
                EdgeKind::RuntimeProduces => EdgeKind::Publishes,
                EdgeKind::RuntimeConsumes => EdgeKind::Subscribes,
                _ => return None,
            };
            let service = services.get(observations.parties.get(&edge.source)?.party.service()?)?;
            Some(((edge.target, kind), system.services[*service].place?))
        });
        let in_code = system.messaging.iter().flat_map(|it| {
            it.users.iter().filter_map(move |folder| {
                Some(((system.place_at(it.source.repo()?, folder)?, it.kind), it.topic))
            })
        });
        Self {
            seen: BTreeSet::from_iter(seen).into_iter().collect(),
            in_code: BTreeSet::from_iter(in_code).into_iter().collect(),
        }
    }

    /// The one topic, in the code of those who were seen to use it, that a topic in spans can be.
    fn meant(
        &self,
        system: &System,
        party: PartyId,
        seen: &Key,
        kind: EdgeKind,
    ) -> Option<(Likeness, Vertex)> {
        let topics = self.seen.of(&(party, kind)).iter().flat_map(|&place| self.in_code.of(&(place, kind)));
        let candidates = topics.filter_map(|&topic| {
            let likeness = likeness(system.endpoints.get(&topic)?.key.as_ref()?, seen)?;
            Some((likeness, (likeness, topic)))
        });
        if let [only] = likest(candidates)[..] { Some(only) } else { None }
    }
}

/// The topic of the same system, or else one that an absent system lets it be.
fn find(namesakes: &Namesakes, broker: &Option<String>) -> Option<Vertex> {
    let exact = namesakes.iter().find(|(own, _)| own == broker);
    let loose = || namesakes.iter().find(|(own, _)| crate::link::names::same_system(own, broker));
    exact.or_else(loose).map(|&(_, vertex)| vertex)
}
