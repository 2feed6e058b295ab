//! The routes that read counts by five minutes.

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use blastline_engine::Engine;
use blastline_regression::{Regressions, RegressionsRequest, Series, SeriesRequest};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::ErrorBody;
use crate::queries::{Answer, Failures};

pub(crate) fn routes() -> OpenApiRouter<Engine> {
    OpenApiRouter::new().routes(routes!(regressions)).routes(routes!(series))
}

/// The operations that got worse with a deployment, each with its suspects.
#[utoipa::path(
    get,
    path = "/api/v1/regressions",
    tag = "queries",
    params(RegressionsRequest),
    responses(
        (status = OK, body = Regressions),
        (status = NOT_FOUND, description = "The service is not known.", body = ErrorBody),
        Failures,
    )
)]
async fn regressions(
    State(engine): State<Engine>,
    request: Result<Query<RegressionsRequest>, QueryRejection>,
) -> Answer<Regressions> {
    Ok(Json(engine.regressions().find(&request?.0).await?))
}

/// An operation's calls, errors and latency by five minutes, with the deployments of that time.
#[utoipa::path(
    get,
    path = "/api/v1/series",
    tag = "queries",
    params(SeriesRequest),
    responses(
        (status = OK, body = Series),
        (status = NOT_FOUND, description = "The endpoint is not known.", body = ErrorBody),
        (status = CONFLICT, description = "The endpoint names several things.", body = ErrorBody),
        Failures,
    )
)]
async fn series(
    State(engine): State<Engine>,
    request: Result<Query<SeriesRequest>, QueryRejection>,
) -> Answer<Series> {
    Ok(Json(engine.regressions().series(&request?.0).await?))
}
