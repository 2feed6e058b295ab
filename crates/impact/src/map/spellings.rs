//! Makes one edge of two whose topic the code and the spans name differently.

use std::collections::BTreeMap;

use blastline_model::observed::Party;

use super::Mapper;

impl Mapper<'_> {
    /// Moves traffic to the name of the topic in code that its own was joined to.
    pub(super) fn use_the_codes_topics(&mut self) {
        let system = self.system;
        let joined = system.observations.parties.iter().filter_map(|(id, observed)| {
            let Party::Topic(topic) = &observed.party else { return None };
            let in_code = system.nodes.get(system.parties.get(id)?.first()?)?.name.as_str();
            (in_code != topic.name).then_some((topic.name.as_str(), in_code))
        });
        let joined: BTreeMap<_, _> = joined.collect();
        for ((from, to, via), mut tally) in std::mem::take(&mut self.edges) {
            let traffic = tally.traffic.take();
            if tally.in_code {
                self.tally(from, to.clone(), via).in_code = true;
            }
            if let Some(traffic) = traffic {
                let via = via.map(|name| joined.get(name).copied().unwrap_or(name));
                self.tally(from, to, via).traffic.get_or_insert_default().merge(&traffic);
            }
        }
    }

    /// Where spans name only the exchange, its edge stands for those of its keys that have no traffic of their own.
    pub(super) fn fold_keys_into_exchanges(&mut self) {
        let untraced = self.edges.iter().filter(|(_, tally)| tally.traffic.is_none());
        for edge in untraced.map(|(edge, _)| edge.clone()).collect::<Vec<_>>() {
            let Some((exchange, _)) = edge.2.and_then(|topic| topic.split_once(':')) else { continue };
            let traced = self.edges.get_mut(&(edge.0, edge.1.clone(), Some(exchange)));
            if let Some(traced) = traced.filter(|it| it.traffic.is_some()) {
                traced.in_code = true;
                self.edges.remove(&edge);
            }
        }
    }
}
