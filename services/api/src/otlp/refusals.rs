//! Notes why a request was refused, and who sent it.
//!
//! Both receivers leave a [`Status`] among the extensions of a failure, and this is the one place that counts them.

use std::net::SocketAddr;

use axum::extract::{ConnectInfo, Request, State};
use axum::http::header::{CONTENT_TYPE, USER_AGENT};
use axum::http::request::Parts;
use axum::http::{Extensions, HeaderMap, Method, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use blastline_engine::traces::{Intake, Refusals};
use blastline_model::observed::{Receiver, RefusalCause};
use tonic::{Code, Status};

const MAX_PRODUCT_CHARS: usize = 80;

/// What a request's path says that it holds.
enum Payload {
    /// Spans, in the protocol of this receiver.
    Spans(Receiver),
    OtherSignal,
    Unknown,
}

impl Payload {
    fn of(path: &str) -> Self {
        let (protocol, signal) = match path.strip_prefix("/opentelemetry.proto.collector.") {
            Some(rest) => (Receiver::Grpc, rest.split('.').next()),
            None => (Receiver::Http, path.strip_prefix("/v1/").or(path.strip_prefix("/v1development/"))),
        };
        match (protocol, signal) {
            (Receiver::Http, Some("traces")) | (Receiver::Grpc, Some("trace")) => Self::Spans(protocol),
            (_, Some("metrics" | "logs" | "profiles")) => Self::OtherSignal,
            _ => Self::Unknown,
        }
    }
}

/// Runs around a receiver. No message quotes the path, which may hold a secret.
pub(super) async fn count(
    State((receiver, intake)): State<(Receiver, Intake)>,
    request: Request,
    next: Next,
) -> Response {
    let (payload, is_post) = (Payload::of(request.uri().path()), request.method() == Method::POST);
    let content_type = request.headers().get(CONTENT_TYPE);
    let is_grpc = content_type.is_some_and(|it| it.as_bytes().starts_with(b"application/grpc"));
    let sender = sender(request.extensions(), request.headers());

    let mut response = next.run(request).await;
    let Some(status) = response.extensions().get::<Status>() else { return response };
    let refusal = match (status.code(), payload) {
        (Code::Ok | Code::Unavailable, _) => None,
        (_, Payload::OtherSignal) => Some((
            RefusalCause::NotTraces,
            "only traces are taken; set OTEL_METRICS_EXPORTER and OTEL_LOGS_EXPORTER to none",
        )),
        (Code::Unauthenticated, _) => Some((RefusalCause::Unauthenticated, status.message())),
        (Code::PermissionDenied, _) => Some((RefusalCause::Forbidden, status.message())),
        (Code::ResourceExhausted, _) => Some((RefusalCause::TooLarge, status.message())),
        (Code::Unimplemented, Payload::Spans(protocol)) if protocol != receiver => Some((
            RefusalCause::WrongPath,
            match protocol {
                Receiver::Grpc => "this port takes OTLP over HTTP, and the request was OTLP over gRPC",
                _ => "this port takes OTLP over gRPC, and the request was OTLP over HTTP",
            },
        )),
        (Code::Unimplemented, Payload::Spans(_)) if is_post => {
            Some((RefusalCause::UnsupportedFormat, status.message()))
        }
        (Code::Unimplemented, _) => Some((RefusalCause::WrongPath, status.message())),
        _ => Some((RefusalCause::Unreadable, status.message())),
    };
    if let Some((cause, message)) = refusal {
        intake.refusals().note(receiver, cause, message, sender);
        // A gRPC failure has the status 200, which an exporter that speaks plain HTTP would take for success.
        if receiver == Receiver::Grpc && !is_grpc {
            *response.status_mut() = StatusCode::UNSUPPORTED_MEDIA_TYPE;
        }
    }
    response
}

/// Counts spans that were sent to the API's port, and says where they belong.
pub(crate) fn at_api(refusals: &Refusals, head: &Parts) -> Option<&'static str> {
    let message = "this is the API's port; spans go to the OTLP ports, 4318 and 4317 unless they were moved";
    matches!(Payload::of(head.uri.path()), Payload::Spans(_)).then(|| {
        refusals.note(
            Receiver::Api,
            RefusalCause::WrongPath,
            message,
            sender(&head.extensions, &head.headers),
        );
        message
    })
}

/// `10.0.0.7, OTel-OTLP-Exporter-Python/1.27.0`.
fn sender(extensions: &Extensions, headers: &HeaderMap) -> Option<String> {
    let ConnectInfo(peer) = extensions.get::<ConnectInfo<SocketAddr>>()?;
    let agent = headers.get(USER_AGENT).and_then(|agent| agent.to_str().ok()).unwrap_or_default();
    let is_plain = |letter: &char| letter.is_ascii_alphanumeric() || " ./_-".contains(*letter);
    let product: String = agent.chars().take_while(is_plain).take(MAX_PRODUCT_CHARS).collect();
    let address = peer.ip().to_canonical();
    Some(if product.is_empty() { address.to_string() } else { format!("{address}, {}", product.trim_end()) })
}
