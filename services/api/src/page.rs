//! The routes that the web page needs besides the queries: pictures, operations and settings.

use axum::Json;
use axum::extract::rejection::JsonRejection;
use axum::extract::{Extension, Query, RawQuery, State};
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use blastline_change::ChangeRequest;
use blastline_engine::{Engine, Error, Links, Location};
use blastline_impact::operations::Operations;
use blastline_model::report::{Direction, ImpactRequest, Scope};
use serde::Serialize;
use url::form_urlencoded;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::queries::{Failures, TargetFailures, impact_request};
use crate::{ApiError, ErrorBody};

/// A picture that is opened by itself may use its own style sheet, and nothing else.
const PICTURE_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; sandbox";

pub(crate) fn routes() -> OpenApiRouter<Engine> {
    OpenApiRouter::new()
        .routes(routes!(operations))
        .routes(routes!(settings))
        .routes(routes!(services_picture))
        .routes(routes!(operations_picture))
        .routes(routes!(impact_picture))
        .routes(routes!(incident_picture))
        .routes(routes!(change_picture))
        .merge(blastline_web::routes().into())
}

/// The ports on which this process takes OTLP. Null where it takes none.
#[derive(Debug, Clone, Copy, Default, Serialize, ToSchema)]
pub struct Receivers {
    pub http: Option<u16>,
    pub grpc: Option<u16>,
    /// Whether both can be reached only from the server's own machine.
    pub loopback: bool,
    pub tls: bool,
}

#[derive(Serialize, ToSchema)]
struct Settings {
    links: Links,
    receivers: Receivers,
    /// What `--db` takes on the server's machine. Null for PostgreSQL, whose URL may hold a password.
    store_folder: Option<String>,
}

/// An SVG document.
#[derive(utoipa::IntoResponses)]
#[response(status = OK, content_type = "image/svg+xml")]
struct Picture(String);

impl IntoResponse for Picture {
    fn into_response(self) -> Response {
        let headers = [
            (header::CONTENT_TYPE, "image/svg+xml"),
            (header::CONTENT_SECURITY_POLICY, PICTURE_POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        ];
        (headers, self.0).into_response()
    }
}

#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
#[expect(dead_code, reason = "it only describes parameters")]
struct Radius {
    /// A `path:LINE`, path, name, endpoint or id. May be repeated.
    target: Option<Vec<String>>,
    /// A service to take as failing. May be repeated.
    service: Option<Vec<String>>,
    /// Cross no edge of a lower confidence.
    min_confidence: Option<f64>,
    /// The id of a node to draw, even if others would go first.
    show: Option<String>,
}

/// One service's operations, with what each calls and is called by.
#[utoipa::path(
    get,
    path = "/api/v1/operations",
    tag = "queries",
    params(("service" = String, Query, description = "As the service map names it."), Scope),
    responses((status = OK, body = Operations), (status = NOT_FOUND, body = ErrorBody, description = "No service has that name."), Failures)
)]
async fn operations(State(engine): State<Engine>, query: RawQuery) -> Result<Json<Operations>, ApiError> {
    let (service, rest) = take("service", query);
    let service = service.ok_or_else(|| ApiError::new(StatusCode::BAD_REQUEST, "give a `service`"))?;
    Ok(Json(engine.overview().operations(&service, &scope(&rest)?).await?))
}

/// The link templates, the ports that take spans, and where the store is.
#[utoipa::path(get, path = "/api/v1/settings", tag = "pictures", responses((status = OK, body = Settings)))]
async fn settings(
    State(engine): State<Engine>,
    Extension(receivers): Extension<Receivers>,
) -> Json<Settings> {
    let store_folder = match engine.indexer().settings().location() {
        Location::Folder(folder) => std::path::absolute(folder).ok().map(|it| it.display().to_string()),
        Location::Postgres(_) => None,
    };
    Json(Settings { links: engine.config().links.clone(), receivers, store_folder })
}

/// The service map. A large one is folded into groups.
#[utoipa::path(
    get,
    path = "/api/v1/pictures/services",
    tag = "pictures",
    params(("group" = Option<String>, Query, description = "The group to open."), Scope),
    responses(Picture, (status = NOT_FOUND, body = ErrorBody, description = "No group has that name."), Failures)
)]
async fn services_picture(State(engine): State<Engine>, query: RawQuery) -> Result<Picture, ApiError> {
    let (group, rest) = take("group", query);
    let map = engine.overview().services(&scope(&rest)?).await?;
    let drawn = off_thread(move || blastline_picture::map(&map, group.as_deref())).await?;
    Ok(Picture(drawn.map_err(|it| Error::NotFound { message: it.to_string(), suggestions: it.known })?))
}

/// One service, opened into its operations.
#[utoipa::path(
    get,
    path = "/api/v1/pictures/operations",
    tag = "pictures",
    params(("service" = String, Query, description = "As the service map names it."), Scope),
    responses(Picture, (status = NOT_FOUND, body = ErrorBody, description = "No service has that name."), Failures)
)]
async fn operations_picture(engine: State<Engine>, query: RawQuery) -> Result<Picture, ApiError> {
    let Json(report) = operations(engine, query).await?;
    off_thread(move || Picture(blastline_picture::operations(&report))).await
}

/// A blast radius. It takes every parameter of `GET /api/v1/impact`.
#[utoipa::path(
    get,
    path = "/api/v1/pictures/impact",
    tag = "pictures",
    params(Radius, Scope),
    responses(Picture, Failures, TargetFailures)
)]
async fn impact_picture(State(engine): State<Engine>, query: RawQuery) -> Result<Picture, ApiError> {
    let (show, rest) = take("show", query);
    let report = engine.impacts().of(&impact_request(&rest)?).await?;
    off_thread(move || Picture(blastline_picture::radius(&report, show.as_deref()))).await
}

/// A failing endpoint or service, between who is hit and what it needs.
#[utoipa::path(
    get,
    path = "/api/v1/pictures/incident",
    tag = "pictures",
    params(Radius, Scope),
    responses(Picture, Failures, TargetFailures)
)]
async fn incident_picture(State(engine): State<Engine>, query: RawQuery) -> Result<Picture, ApiError> {
    let (show, rest) = take("show", query);
    let request = impact_request(&rest)?;
    let toward = |direction| ImpactRequest { direction: Some(direction), ..request.clone() };
    let above = engine.impacts().of(&toward(Direction::Dependents)).await?;
    let below = engine.impacts().of(&toward(Direction::Dependencies)).await?;
    off_thread(move || Picture(blastline_picture::incident(&above, &below, show.as_deref()))).await
}

/// The blast radius of a change.
#[utoipa::path(
    post,
    path = "/api/v1/pictures/change",
    tag = "pictures",
    params(("show" = Option<String>, Query, description = "The id of a node to draw, even if others would go first.")),
    request_body = ChangeRequest,
    responses(Picture, Failures, TargetFailures)
)]
async fn change_picture(
    State(engine): State<Engine>,
    query: RawQuery,
    request: Result<Json<ChangeRequest>, JsonRejection>,
) -> Result<Picture, ApiError> {
    let (show, _) = take("show", query);
    let report = engine.changes().judge(&request?.0).await?;
    off_thread(move || Picture(blastline_picture::radius(&report.impact, show.as_deref()))).await
}

/// Layout takes milliseconds, for which other requests should not wait.
async fn off_thread<T: Send + 'static>(draw: impl FnOnce() -> T + Send + 'static) -> Result<T, ApiError> {
    Ok(tokio::task::spawn_blocking(draw).await.map_err(Error::from)?)
}

/// One parameter, and the query without it.
fn take(name: &str, RawQuery(query): RawQuery) -> (Option<String>, String) {
    let query = query.unwrap_or_default();
    let (mut taken, rest): (Vec<_>, Vec<_>) =
        form_urlencoded::parse(query.as_bytes()).partition(|it| it.0 == name);
    let rest = form_urlencoded::Serializer::new(String::new()).extend_pairs(rest).finish();
    (taken.pop().map(|(_, value)| value.into_owned()), rest)
}

fn scope(query: &str) -> Result<Scope, ApiError> {
    let uri = format!("/?{query}").parse::<Uri>();
    let uri =
        uri.map_err(|cause| ApiError::new(StatusCode::BAD_REQUEST, format!("invalid query: {cause}")))?;
    Ok(Query::try_from_uri(&uri)?.0)
}
