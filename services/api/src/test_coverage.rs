//! Uploads of per-test coverage.

use axum::Json;
use axum::extract::rejection::{JsonRejection, PathRejection};
use axum::extract::{DefaultBodyLimit, Path, State};
use blastline_engine::Engine;
use blastline_engine::test_coverage::{ForgottenCoverage, StoredCoverage, TestCoverage};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::{ApiError, ErrorBody};

const MAX_BODY_BYTES: usize = 256 << 20;

pub(crate) fn routes() -> OpenApiRouter<Engine> {
    OpenApiRouter::new()
        .routes(routes!(add_test_coverage, forget_test_coverage))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
}

/// Replaces the coverage of the tests that it names. `blastline ingest coverage --server` sends it.
#[utoipa::path(
    post,
    path = "/api/v1/repos/{repo}/test-coverage",
    tag = "inventory",
    params(("repo" = String, Path)),
    request_body = TestCoverage,
    responses(
        (status = OK, body = StoredCoverage),
        (status = BAD_REQUEST, body = ErrorBody),
        (status = NOT_FOUND, body = ErrorBody),
        (status = PAYLOAD_TOO_LARGE, description = "The body is over 256 MiB", body = ErrorBody),
    )
)]
async fn add_test_coverage(
    State(engine): State<Engine>,
    repo: Result<Path<String>, PathRejection>,
    coverage: Result<Json<TestCoverage>, JsonRejection>,
) -> Result<Json<StoredCoverage>, ApiError> {
    Ok(Json(engine.test_coverage().keep(&repo?.0, coverage?.0).await?))
}

/// Deletes a repository's per-test coverage.
#[utoipa::path(
    delete,
    path = "/api/v1/repos/{repo}/test-coverage",
    tag = "inventory",
    params(("repo" = String, Path)),
    responses((status = OK, body = ForgottenCoverage), (status = NOT_FOUND, body = ErrorBody))
)]
async fn forget_test_coverage(
    State(engine): State<Engine>,
    repo: Result<Path<String>, PathRejection>,
) -> Result<Json<ForgottenCoverage>, ApiError> {
    Ok(Json(engine.test_coverage().forget(&repo?.0).await?))
}
