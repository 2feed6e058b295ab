//! The HTTP API and the OTLP receivers.
//!
//! Invariant: a handler only translates. The engine decides, and [`ApiError`] alone chooses statuses.

mod enrich;
mod error;
pub mod otlp;

use axum::Router;
use blastline_engine::Engine;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use utoipa_axum::router::OpenApiRouter;

pub use error::{ApiError, ErrorBody};

fn routes() -> OpenApiRouter<Engine> {
    OpenApiRouter::new().merge(enrich::routes())
}

/// Answers on `listener` until `shutdown` is cancelled and the requests in flight are done.
pub async fn serve(
    engine: Engine,
    listener: TcpListener,
    shutdown: CancellationToken,
) -> std::io::Result<()> {
    let router: Router = routes().split_for_parts().0.with_state(engine);
    axum::serve(listener, router).with_graceful_shutdown(shutdown.cancelled_owned()).await
}
