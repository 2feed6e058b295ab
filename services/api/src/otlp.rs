//! The OTLP receivers.
//!
//! Invariant: an exporter drops a batch on any answer that is not marked retryable, so only the
//! request's own faults get one. Nothing here answers 500.

mod body;
mod grpc;
mod http;
pub(crate) mod refusals;

use std::sync::Arc;

use axum::Router;
use axum::http::request::Parts;
use axum::middleware::from_fn_with_state;
use blastline_engine::access::TokenScope;
use blastline_engine::traces::{Intake, Receipt, in_background};
use blastline_model::observed;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::guard::{Denial, Gate};
use crate::{Access, transport};

/// Answers on both ports until `shutdown` is cancelled and the requests in flight are done.
///
/// The receivers have a runtime of their own, so that no question queues behind a batch being decoded.
pub async fn serve(
    intake: Intake,
    http: TcpListener,
    grpc: TcpListener,
    access: Access,
    shutdown: CancellationToken,
) -> std::io::Result<()> {
    let (http, grpc) = (http.into_std()?, grpc.into_std()?);
    let work = move || {
        let runtime = tokio::runtime::Builder::new_multi_thread().thread_name("otlp").enable_all().build()?;
        let listen = async |kind: observed::Receiver, listener, router: Router<Arc<Receiver>>| {
            let router = router.layer(from_fn_with_state((kind, intake.clone()), refusals::count));
            let listener = TcpListener::from_std(listener)?;
            let receiver =
                Receiver { gate: Gate::new(access.clone(), listener.local_addr()?), intake: intake.clone() };
            transport::serve(
                listener,
                access.tls.clone(),
                router.with_state(Arc::new(receiver)),
                shutdown.clone(),
            )
            .await;
            Ok::<_, std::io::Error>(())
        };
        runtime.block_on(async {
            tokio::try_join!(
                listen(observed::Receiver::Http, http, http::routes()),
                listen(observed::Receiver::Grpc, grpc, grpc::routes())
            )
            .map(drop)
        })
    };
    in_background("otlp", work).await.map_err(std::io::Error::other)?
}

/// A port's guard, and the intake behind it.
struct Receiver {
    gate: Gate,
    intake: Intake,
}

impl Receiver {
    async fn admit(&self, head: &Parts) -> Result<(), Denial> {
        self.gate.admit(head, Some(TokenScope::Ingest)).await.map(drop)
    }
}

/// `opentelemetry-proto` has these two messages too, but builds the whole OpenTelemetry SDK with them.
#[derive(prost::Message)]
struct ExportTraceServiceResponse {
    #[prost(message, optional, tag = "1")]
    partial_success: Option<ExportTracePartialSuccess>,
}

#[derive(prost::Message)]
struct ExportTracePartialSuccess {
    #[prost(int64, tag = "1")]
    rejected_spans: i64,
    #[prost(string, tag = "2")]
    error_message: String,
}

fn response_to(Receipt { rejected, message }: Receipt) -> ExportTraceServiceResponse {
    let partial =
        |error_message| ExportTracePartialSuccess { rejected_spans: rejected as i64, error_message };
    ExportTraceServiceResponse { partial_success: message.map(partial) }
}
