//! Services, their datastores and their callers from outside.

use std::collections::BTreeMap;

use blastline_graph::words::count;
use blastline_impact::render::{edge_evidence, topic_evidence};
use blastline_model::report::{Service, ServiceMap, TopicRole, Traffic};

use super::{NodeGraph, PanelEdge, PanelNode};

pub(super) fn draw(map: &ServiceMap) -> NodeGraph {
    let mut nodes: BTreeMap<_, _> =
        map.services.iter().map(service).map(|node| (node.id.clone(), node)).collect();
    // A name that is no known service still gets a node.
    let mut end = |family: &str, name: &str, kind: &str| {
        let id = format!("{family}:{name}");
        let unknown =
            || PanelNode { subtitle: kind.to_owned(), ..PanelNode::new(id.clone(), name, kind, None) };
        nodes.entry(id.clone()).or_insert_with(unknown);
        id
    };
    let mut edges = Vec::new();
    for edge in &map.edges {
        let ends = (end("service", &edge.from, "external"), end("service", &edge.to, "external"));
        let kind = edge.via.as_ref().map_or("calls".to_owned(), |topic| format!("topic {topic}"));
        edges.push(PanelEdge::new(
            ends,
            kind,
            edge_evidence(edge),
            edge.in_traces.then_some(&edge.traffic),
            &map.basis,
        ));
    }
    for it in &map.datastores {
        let ends = (end("service", &it.from, "external"), end("datastore", &it.name, &it.system));
        edges.push(PanelEdge::new(
            ends,
            "queries".to_owned(),
            "traces".to_owned(),
            Some(&it.traffic),
            &map.basis,
        ));
    }
    for it in &map.topics {
        let (service, topic) = (end("service", &it.service, "external"), end("topic", &it.topic, "topic"));
        let ends = if it.role == TopicRole::Producer { (service, topic) } else { (topic, service) };
        let traffic = it.in_traces.then_some(&it.traffic);
        edges.push(PanelEdge::new(ends, "messages".to_owned(), topic_evidence(it), traffic, &map.basis));
    }
    let mut entries = BTreeMap::<_, Traffic>::new();
    map.entries.iter().for_each(|it| add(entries.entry((&it.from, &it.service)).or_default(), &it.traffic));
    for ((from, to), traffic) in entries {
        let ends = (end("caller", from, "caller"), end("service", to, "external"));
        edges.push(PanelEdge::new(ends, "calls".to_owned(), "traces".to_owned(), Some(&traffic), &map.basis));
    }
    NodeGraph { nodes: nodes.into_values().collect(), edges, gaps: Vec::new() }
}

fn service(service: &Service) -> PanelNode {
    let place =
        service.repo.as_ref().zip(service.folder.as_ref()).map(|(repo, folder)| format!("{repo}:{folder}"));
    PanelNode {
        subtitle: count(service.endpoints, "endpoint"),
        place: place.unwrap_or_default(),
        evidence: service.reason.clone(),
        ..PanelNode::new(
            format!("service:{}", service.name),
            &service.name,
            "service",
            service.traffic.as_ref(),
        )
    }
}

/// Percentiles do not add up, and are left out.
fn add(sum: &mut Traffic, more: &Traffic) {
    sum.calls += more.calls;
    sum.errors += more.errors;
    sum.synthetic += more.synthetic;
    sum.estimated_calls += more.estimated_calls;
    sum.calls_per_day =
        more.calls_per_day.map(|rate| rate + sum.calls_per_day.unwrap_or(0.0)).or(sum.calls_per_day);
    sum.error_rate = (sum.calls > 0).then(|| sum.errors as f64 / sum.calls as f64);
    sum.last_seen = sum.last_seen.max(more.last_seen);
}
