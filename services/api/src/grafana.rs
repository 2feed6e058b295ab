//! The service map or a radius, in the fields of Grafana's node graph panel.
//!
//! Invariant: both ends of every edge are among the nodes, every row has every field, neither list
//! is empty, and a node's arcs add up to one. The panel fails on anything else.

mod map;
mod radius;

use axum::Json;
use axum::extract::{RawQuery, State};
use blastline_engine::Engine;
use blastline_graph::words::ago;
use blastline_impact::render::figures;
use blastline_model::report::{Basis, Direction, Gap, Scope, Traffic};
use serde::Serialize;
use url::form_urlencoded;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::queries::impact_request;
use crate::{ApiError, ErrorBody};

/// The panel hides any further nodes behind markers.
const SHOWN_NODES: u32 = 200;
/// The id and kind of a row that stands for nothing.
const PLACEHOLDER: &str = "placeholder";

#[derive(Serialize, ToSchema)]
struct NodeGraph {
    nodes: Vec<PanelNode>,
    edges: Vec<PanelEdge>,
    /// What a radius may lack, and why.
    gaps: Vec<Gap>,
}

#[derive(Default, Serialize, ToSchema)]
struct PanelNode {
    id: String,
    title: String,
    subtitle: String,
    /// Its traffic.
    mainstat: String,
    /// Its error rate, or else its latency.
    secondarystat: String,
    #[serde(rename = "arc__ok")]
    ok: f64,
    #[serde(rename = "arc__errors")]
    errors: f64,
    /// 1 without traffic.
    #[serde(rename = "arc__unseen")]
    unseen: f64,
    /// 1 for a radius's targets.
    #[serde(rename = "arc__changed")]
    changed: f64,
    #[serde(rename = "detail__kind")]
    kind: String,
    #[serde(rename = "detail__source")]
    place: String,
    #[serde(rename = "detail__evidence")]
    evidence: String,
    #[serde(rename = "detail__calls")]
    calls: u64,
}

#[derive(Default, Serialize, ToSchema)]
struct PanelEdge {
    id: String,
    source: String,
    target: String,
    mainstat: String,
    secondarystat: String,
    /// From 1, and one more for each tenfold of calls.
    thickness: f64,
    /// Dashed unless traces have shown it.
    #[serde(rename = "strokeDasharray")]
    dashes: &'static str,
    #[serde(rename = "detail__kind")]
    kind: String,
    #[serde(rename = "detail__evidence")]
    evidence: String,
    #[serde(rename = "detail__last_seen")]
    last_seen: String,
    #[serde(rename = "detail__calls")]
    calls: u64,
}

impl NodeGraph {
    /// Grafana learns a table's fields from its rows, and refuses a table with no `id`. So a graph with no
    /// nodes gets one that says so, and a graph with no edges gets one that cannot be seen.
    fn with_a_row_in_each_list(mut self) -> Self {
        if self.nodes.is_empty() {
            let nothing = PanelNode::new(PLACEHOLDER.to_owned(), "Nothing yet", PLACEHOLDER, None);
            self.nodes.push(PanelNode { subtitle: "Index code, or send traces".to_owned(), ..nothing });
        }
        if self.edges.is_empty() {
            self.edges.push(PanelEdge {
                id: PLACEHOLDER.to_owned(),
                source: self.nodes[0].id.clone(),
                target: self.nodes[0].id.clone(),
                thickness: 1.0,
                dashes: "0 1",
                kind: PLACEHOLDER.to_owned(),
                ..PanelEdge::default()
            });
        }
        self
    }
}

fn stats(traffic: &Traffic) -> (String, String) {
    let errors = figures::errors(traffic);
    (figures::calls(traffic), if errors.is_empty() { figures::latency(traffic) } else { errors })
}

impl PanelNode {
    fn new(id: String, title: &str, kind: &str, traffic: Option<&Traffic>) -> Self {
        let (mainstat, secondarystat) = traffic.map(stats).unwrap_or_default();
        let (ok, errors, unseen) = match traffic.and_then(|it| it.error_rate) {
            Some(rate) => (1.0 - rate, rate, 0.0),
            None => (0.0, 0.0, 1.0),
        };
        let (title, kind, calls) = (title.to_owned(), kind.to_owned(), traffic.map_or(0, |it| it.calls));
        Self { id, title, kind, mainstat, secondarystat, ok, errors, unseen, calls, ..Self::default() }
    }
}

impl PanelEdge {
    /// `kind` tells apart the edges between two nodes.
    fn new(
        (source, target): (String, String),
        kind: String,
        evidence: String,
        traffic: Option<&Traffic>,
        basis: &Basis,
    ) -> Self {
        let (mainstat, secondarystat) = traffic.map_or_else(|| (kind.clone(), String::new()), stats);
        let calls = traffic.map_or(0, |it| it.calls + it.unanswered);
        Self {
            id: format!("{source:?} {kind} {target:?}"),
            source,
            target,
            mainstat,
            secondarystat,
            thickness: f64::from(1 + calls.max(1).ilog10().min(5)),
            dashes: if traffic.is_some() { "none" } else { "5 5" },
            kind,
            evidence,
            last_seen: traffic.and_then(|it| it.last_seen).map(|it| ago(basis.now - it)).unwrap_or_default(),
            calls,
        }
    }
}

pub(crate) fn routes() -> OpenApiRouter<Engine> {
    OpenApiRouter::new().routes(routes!(node_graph))
}

/// The service map, or with `target` or `service` a radius, for Grafana's node graph panel.
///
/// It takes the parameters of `impact`. An empty one counts as absent, as an unset dashboard variable is.
#[utoipa::path(
    get,
    path = "/api/v1/grafana/node-graph",
    tag = "queries",
    params(
        ("target" = Option<Vec<String>>, Query, description = "A `path:LINE`, path, name, endpoint or id. May be repeated."),
        ("service" = Option<Vec<String>>, Query, description = "A service to take as failing. May be repeated."),
        ("direction" = Option<Direction>, Query, description = "`dependents` by default."),
        ("limit" = Option<u32>, Query, description = "Draw no further code past this many nodes; 200 by default."),
        Scope,
    ),
    responses(
        (status = OK, body = NodeGraph),
        (status = BAD_REQUEST, body = ErrorBody, description = "The request cannot be used as it stands."),
        (status = NOT_FOUND, body = ErrorBody, description = "A target names nothing."),
        (status = CONFLICT, body = ErrorBody, description = "A target names several things."),
    )
)]
async fn node_graph(
    State(engine): State<Engine>,
    RawQuery(query): RawQuery,
) -> Result<Json<NodeGraph>, ApiError> {
    let query = query.unwrap_or_default();
    let given = form_urlencoded::parse(query.as_bytes()).filter(|(_, value)| !value.trim().is_empty());
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish();
    let mut request = impact_request(&query)?;
    if request.targets.is_empty() && request.services.is_empty() {
        return Ok(Json(
            map::draw(&engine.overview().services(&request.scope()).await?).with_a_row_in_each_list(),
        ));
    }
    // A path may run through code that a limited report leaves out.
    let limit = request.limit.take().unwrap_or(SHOWN_NODES);
    Ok(Json(radius::draw(&engine.impacts().of(&request).await?, limit as usize).with_a_row_in_each_list()))
}
