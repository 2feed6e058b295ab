//! The HTTP API and the OTLP receivers.
//!
//! Invariant: a handler only translates. The engine decides, and [`ApiError`] alone chooses statuses.

mod enrich;
mod error;
mod guard;
mod health;
mod metrics;
pub mod otlp;
mod queries;

use std::sync::Arc;
use std::time::Duration;

use axum::http::{Method, StatusCode};
use axum::routing::get;
use axum::{Extension, Json, Router, middleware};
use blastline_engine::Engine;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;

pub use error::{ApiError, ErrorBody};
pub use guard::is_loopback;

/// How long a stop waits for requests in flight. A stalled client must not keep the server up.
const DRAIN_TIME: Duration = Duration::from_secs(10);
const OPENAPI_PATH: &str = "/api/v1/openapi.json";

#[derive(OpenApi)]
#[openapi(info(title = "Blastline", description = "What breaks if I change this?"))]
struct Description;

/// Answers on `listener` until `shutdown` is cancelled and the requests in flight are done.
pub async fn serve(
    engine: Engine,
    listener: TcpListener,
    shutdown: CancellationToken,
) -> std::io::Result<()> {
    let mut router = router().with_state(engine);
    if listener.local_addr()?.ip().is_loopback() {
        router = router.layer(middleware::from_fn(guard::only_local));
    }
    let serving = axum::serve(listener, router).with_graceful_shutdown(shutdown.clone().cancelled_owned());
    tokio::select! {
        outcome = serving => outcome,
        () = async { shutdown.cancelled().await; tokio::time::sleep(DRAIN_TIME).await } => Ok(()),
    }
}

/// One registration gives a route and its OpenAPI entry.
fn router() -> Router<Engine> {
    let routes = [queries::routes(), enrich::routes(), health::routes(), metrics::routes()];
    let (router, description) = routes
        .into_iter()
        .fold(OpenApiRouter::with_openapi(Description::openapi()), OpenApiRouter::merge)
        .split_for_parts();
    let description = Arc::new(description);
    router
        .route(OPENAPI_PATH, get(async move || Json(description)))
        .fallback(async || ApiError::new(StatusCode::NOT_FOUND, format!("no such route; see {OPENAPI_PATH}")))
        .method_not_allowed_fallback(async |method: Method| {
            ApiError::new(
                StatusCode::METHOD_NOT_ALLOWED,
                format!("this route does not take {method}; see {OPENAPI_PATH}"),
            )
        })
        .layer(middleware::from_fn(metrics::measure))
        .layer(Extension(metrics::Requests::default()))
}
