//! The OTLP receivers.
//!
//! Invariant: an exporter drops a batch on any answer that is not marked retryable, so only the
//! request's own faults get one. Nothing here answers 500.

mod grpc;
mod http;

use std::time::Duration;

use axum::Router;
use axum::serve::ListenerExt;
use blastline_engine::traces::{Intake, Receipt, in_background};
use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTracePartialSuccess, ExportTraceServiceResponse,
};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

/// A sender that stalls in mid-body gives up its share of the buffer after this long.
const BODY_WAIT: Duration = Duration::from_secs(30);
/// How long requests in flight may keep a stopping server.
const STOP_WAIT: Duration = Duration::from_secs(10);

/// Answers on both ports until `shutdown` is cancelled and the requests in flight are done.
///
/// The receivers have a runtime of their own, so that no question queues behind a batch being decoded.
pub async fn serve(
    intake: Intake,
    http: TcpListener,
    grpc: TcpListener,
    shutdown: CancellationToken,
) -> std::io::Result<()> {
    let (http, grpc) = (http.into_std()?, grpc.into_std()?);
    let work = move || {
        let runtime = tokio::runtime::Builder::new_multi_thread().thread_name("otlp").enable_all().build()?;
        runtime.block_on(async {
            receive(intake, TcpListener::from_std(http)?, TcpListener::from_std(grpc)?, shutdown).await
        })
    };
    in_background("otlp", work).await.map_err(std::io::Error::other)?
}

async fn receive(
    intake: Intake,
    http: TcpListener,
    grpc: TcpListener,
    shutdown: CancellationToken,
) -> std::io::Result<()> {
    let listen = |listener: TcpListener, router: Router<Intake>| {
        let listener = listener.tap_io(|connection| _ = connection.set_nodelay(true));
        let server = axum::serve(listener, router.with_state(intake.clone()).into_make_service());
        server.with_graceful_shutdown(shutdown.clone().cancelled_owned()).into_future()
    };
    let both = async { tokio::try_join!(listen(http, http::routes()), listen(grpc, grpc::routes())) };
    let overdue = async {
        shutdown.cancelled().await;
        tokio::time::sleep(STOP_WAIT).await;
    };
    tokio::select! {
        served = both => served.map(drop),
        () = overdue => Ok(()),
    }
}

fn response_to(Receipt { rejected, message }: Receipt) -> ExportTraceServiceResponse {
    let partial =
        |error_message| ExportTracePartialSuccess { rejected_spans: rejected as i64, error_message };
    ExportTraceServiceResponse { partial_success: message.map(partial) }
}
