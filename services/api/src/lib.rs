//! The HTTP API and the OTLP receivers.
//!
//! Invariant: a handler only translates. The engine decides, and [`ApiError`] alone chooses statuses.

mod change;
mod enrich;
mod error;
mod explore;
mod generations;
mod grafana;
mod guard;
mod health;
mod inventory;
mod lenses;
mod metrics;
pub mod otlp;
mod page;
mod queries;
mod regressions;
mod selection;
mod test_coverage;
mod transport;
mod upload;
mod webhooks;

use std::sync::Arc;

use axum::http::Method;
use axum::routing::get;
use axum::{Extension, Json, Router, middleware};
use blastline_engine::Engine;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;

pub use error::{ApiError, ErrorBody};
pub use guard::{Access, Limits};
pub use page::Receivers;
pub use transport::Tls;

use guard::{Gate, Guard};

const OPENAPI_PATH: &str = "/api/v1/openapi.json";

#[derive(OpenApi)]
#[openapi(info(title = "Blastline", description = "What breaks if I change this?"))]
struct Description;

/// Answers on `listener` until `shutdown` is cancelled and the requests in flight are done.
pub async fn serve(
    engine: Engine,
    listener: TcpListener,
    access: Access,
    receivers: Receivers,
    shutdown: CancellationToken,
) -> std::io::Result<()> {
    let (tls, follower) = (access.tls.clone(), access.follower.clone());
    let guard = Guard::new(engine.clone(), Gate::new(access, listener.local_addr()?));
    // Added here, the guard covers whatever `router` holds.
    let router = router()
        .route_service("/mcp", blastline_mcp::http_service(engine.clone()))
        .layer(Extension(receivers))
        .layer(Extension(follower))
        .layer(middleware::from_fn_with_state(guard, guard::guard))
        .layer(middleware::from_fn(metrics::measure))
        .layer(Extension(metrics::Requests::default()));
    transport::serve(listener, tls, router.with_state(engine), shutdown).await;
    Ok(())
}

/// One registration gives a route and its OpenAPI entry.
fn router() -> Router<Engine> {
    let routes = [
        queries::routes(),
        change::routes(),
        regressions::routes(),
        generations::routes(),
        selection::routes(),
        test_coverage::routes(),
        explore::routes(),
        lenses::routes(),
        enrich::routes(),
        grafana::routes(),
        inventory::routes(),
        guard::sign_in::routes(),
        health::routes(),
        metrics::routes(),
        webhooks::routes(),
    ];
    let (router, description) = routes
        .into_iter()
        .chain([page::routes()])
        .fold(OpenApiRouter::with_openapi(Description::openapi()), OpenApiRouter::merge)
        .split_for_parts();
    let description = Arc::new(description);
    router
        .route(OPENAPI_PATH, get(async move || Json(description)))
        .fallback(async || ApiError::no_route())
        .method_not_allowed_fallback(async |method: Method| ApiError::wrong_method(&method))
}
