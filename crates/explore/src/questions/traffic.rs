//! What production sends to an endpoint, to a service, or through some code.

use std::cmp::Reverse;

use blastline_graph::words::{count, list};
use blastline_graph::{System, View};
use blastline_impact::operations::{Neighbour, Operation, operation};
use blastline_impact::render::{Document, Style, figures};
use blastline_model::report::{Basis, Gap, Length, Node, Page};
use blastline_model::stored::Vertex;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{Pages, Question, render};

const SHOWN_NEIGHBOURS: usize = 4;

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema, IntoParams, clap::Args)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct GetTraffic {
    /// An endpoint or topic, or code (a name, path:LINE, path or id) for the endpoints that run it
    pub target: Option<String>,
    /// List only this service's endpoints
    #[arg(long, value_name = "NAME")]
    pub service: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RuntimeTraffic {
    /// What the target names.
    pub targets: Vec<Node>,
    /// The busiest first.
    #[serde(flatten)]
    pub page: Page<Operation>,
    /// Of all pages' endpoints. Not every one of these requests need run the target's code.
    pub calls: u64,
    /// What could hide an endpoint that runs the target.
    pub gaps: Vec<Gap>,
    pub basis: Basis,
}

impl RuntimeTraffic {
    /// `endpoints` are among the system's.
    pub fn new(system: &System, endpoints: Vec<Vertex>, window: Length, pages: &impl Pages) -> Self {
        let view = View::new(system, Vec::new());
        let calls =
            |vertex: &Vertex| system.endpoints[vertex].traffic.as_ref().map_or(0, |traffic| traffic.calls);
        let mut nodes: Vec<_> = endpoints.iter().map(|vertex| &system.nodes[vertex]).collect();
        nodes.sort_by_key(|node| (Reverse(calls(&node.vertex)), &node.id));
        // An `ANY` route's calls are those of its methods.
        let is_counted =
            |it: &&Vertex| system.endpoints[it].method_of.is_none_or(|route| !endpoints.contains(&route));
        let page = pages.page_of(nodes, |node| operation(&view, system.services_of(node), node));
        let calls = endpoints.iter().filter(is_counted).map(calls).sum();
        Self { targets: Vec::new(), page, calls, gaps: Vec::new(), basis: view.basis(window) }
    }
}

fn neighbours(all: &[Neighbour]) -> String {
    let mut all: Vec<_> = all.iter().collect();
    all.sort_by_key(|it| Reverse(it.traffic.calls));
    let name = |it: &Neighbour| {
        if it.party == it.name { it.name.clone() } else { format!("{} {}", it.party, it.name) }
    };
    list(
        all.into_iter().map(|it| format!("{} ({})", name(it), figures::calls_and_unanswered(&it.traffic))),
        SHOWN_NEIGHBOURS,
    )
}

impl Question for GetTraffic {
    type Answer = RuntimeTraffic;
    const ROUTE: &str = "traffic";
    const LIMIT: u32 = 15;

    fn targets(&mut self) -> Vec<&mut String> {
        self.target.iter_mut().collect()
    }

    fn render(RuntimeTraffic { targets, page, calls, gaps, basis }: &RuntimeTraffic) -> Document {
        let subject =
            if targets.is_empty() { String::new() } else { format!("{}: ", render::subject(targets)) };
        let endpoints = count(page.total, "endpoint");
        let mut document = Document::new(match basis.newest_span {
            _ if page.total == 0 => format!("{subject}no known endpoint"),
            None => format!("{subject}{endpoints}; traffic is unknown, since no traces have come"),
            Some(_) => format!("{subject}{} seen at {endpoints}", count(*calls, "call")),
        });
        let rows = page.items.iter().map(|it| {
            let [calls, errors, latency] = [figures::calls, figures::errors, figures::latency]
                .map(|cell| it.traffic.as_ref().map(cell).unwrap_or_default());
            let calls = if it.traffic.is_none() { "not traced".to_owned() } else { calls };
            vec![
                figures::services(&it.node),
                it.node.name.to_string(),
                calls,
                errors,
                latency,
                figures::location(&it.node, basis),
            ]
        });
        let columns = [
            ("Service", Style::Words),
            ("Endpoint", Style::Code),
            ("Traffic", Style::Figure),
            ("Errors", Style::Figure),
            ("Latency", Style::Figure),
            ("Where", Style::Code),
        ];
        document.table("", &columns, rows.collect());
        let sides =
            page.items.iter().flat_map(|it| [(it, "is called by", &it.callers), (it, "calls", &it.callees)]);
        let sides = sides.filter(|(.., side)| !side.is_empty());
        document
            .notes("", sides.map(|(it, verb, side)| format!("{} {verb} {}", it.node.name, neighbours(side))));
        render::finish(document, render::gaps(gaps).chain(render::more(page)), basis)
    }
}
