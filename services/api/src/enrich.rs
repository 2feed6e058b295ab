//! Uploads of SCIP indexes.
//!
//! There is no route that starts a language server: one can run a repository's code.

use axum::Json;
use axum::body::Body;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use blastline_engine::enrich::{ScipReport, ScipRequest};
use blastline_engine::{Engine, Error};
use futures_util::StreamExt;
use serde::Deserialize;
use tokio::io::AsyncWriteExt;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::{ApiError, ErrorBody};

const MAX_UPLOAD_BYTES: u64 = 2 << 30;
/// A web page cannot send these to another origin without asking first.
const CONTENT_TYPES: [&str; 2] = ["application/octet-stream", "application/x-protobuf"];

pub(crate) fn routes() -> OpenApiRouter<Engine> {
    OpenApiRouter::new().routes(routes!(upload_scip))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct UploadOptions {
    /// The folder of the repository that the index was made in. Inferred when absent.
    folder: Option<String>,
}

/// A SCIP index, plain or compressed with gzip or zstd.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
struct ScipIndex(#[expect(dead_code, reason = "it only describes the body")] Vec<u8>);

/// Add a SCIP index's edges to the graph of the repository that the server runs in
#[utoipa::path(
    post,
    path = "/api/v1/scip",
    params(UploadOptions),
    request_body(content = ScipIndex, content_type = "application/octet-stream"),
    responses(
        (status = 200, description = "What was taken, and which files did not fit", body = ScipReport),
        (status = 400, description = "The index is damaged, or of another repository. Nothing changed", body = ErrorBody),
        (status = 413, description = "The body is over 2 GiB", body = ErrorBody),
        (status = 415, description = "The content type is not a binary one", body = ErrorBody),
        (status = 503, description = "The store is unavailable", body = ErrorBody),
    )
)]
async fn upload_scip(
    State(engine): State<Engine>,
    options: Result<Query<UploadOptions>, QueryRejection>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<ScipReport>, ApiError> {
    let Query(UploadOptions { folder }) = options?;
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let content_type = header(header::CONTENT_TYPE).split(';').next().unwrap_or_default().trim();
    if !CONTENT_TYPES.iter().any(|it| it.eq_ignore_ascii_case(content_type)) {
        return Err(ApiError::new(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "send the index as application/octet-stream",
        ));
    }
    check_size(header(header::CONTENT_LENGTH).parse().unwrap_or(0))?;
    let index = spool(body).await?;
    Ok(Json(engine.ingest_scip(ScipRequest { index, path: None, folder }).await?))
}

/// Copies the body to a file that has no name, and so goes when it is closed.
async fn spool(body: Body) -> Result<std::fs::File, ApiError> {
    let failed = |cause| Error::Busy(format!("cannot hold the upload in a temporary file: {cause}"));
    let mut file = tokio::fs::File::from_std(tempfile::tempfile().map_err(failed)?);
    let (mut chunks, mut size) = (body.into_data_stream(), 0);
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|cause| Error::Invalid(format!("the upload broke off: {cause}")))?;
        size += chunk.len() as u64;
        check_size(size)?;
        file.write_all(&chunk).await.map_err(failed)?;
    }
    file.flush().await.map_err(failed)?;
    Ok(file.into_std().await)
}

fn check_size(bytes: u64) -> Result<(), ApiError> {
    if bytes > MAX_UPLOAD_BYTES {
        return Err(ApiError::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            "the index is over the limit of 2 GiB; compress it",
        ));
    }
    Ok(())
}
