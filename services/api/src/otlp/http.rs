//! OTLP over HTTP, in protobuf or JSON.

use std::sync::Arc;

use axum::Router;
use axum::body::BodyDataStream;
use axum::extract::{Request, State};
use axum::http::header::{ALLOW, CONTENT_ENCODING, CONTENT_TYPE, EXPECT, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use blastline_engine::traces::{Encoding, Intake, Receipt, Refusal};
use futures_util::StreamExt;
use prost::Message;
use serde::Serialize;
use serde_json::json;
use tonic::Code;

use super::body::{BODY_WAIT, UnknownCompression, compression, header, read};
use super::{Receiver, response_to};
use crate::guard::Denial;

const PATH: &str = "/v1/traces";
const PROTOBUF: &str = "application/x-protobuf";
const JSON: &str = "application/json";

/// `google.rpc.Status`.
#[derive(Message, Serialize)]
struct RpcStatus {
    #[prost(int32, tag = "1")]
    code: i32,
    #[prost(string, tag = "2")]
    message: String,
}

enum Failure {
    Denied(Denial),
    Refused(Refusal),
    Unsupported(StatusCode, &'static str),
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

pub(super) fn routes() -> Router<Arc<Receiver>> {
    Router::new().fallback(answer)
}

async fn answer(State(receiver): State<Arc<Receiver>>, request: Request) -> Response {
    let intake = &receiver.intake;
    let (head, body) = request.into_parts();
    let mut body = body.into_data_stream();
    let encoding = encoding_of(&head.headers);
    let outcome = match (receiver.admit(&head).await, head.uri.path(), &head.method, encoding) {
        (Err(denial), ..) => Err(Failure::Denied(denial)),
        (_, PATH, &Method::POST, Some(encoding)) => export(intake, &head.headers, &mut body, encoding).await,
        (_, PATH, &Method::POST, None) => Err(Failure::Unsupported(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "Content-Type must be application/x-protobuf or application/json",
        )),
        (_, PATH, ..) => {
            Err(Failure::Unsupported(StatusCode::METHOD_NOT_ALLOWED, "traces are sent with POST"))
        }
        _ => Err(Failure::Unsupported(StatusCode::NOT_FOUND, "this port takes only traces, at /v1/traces")),
    };
    let encoding = encoding.unwrap_or(Encoding::Json);
    outcome.map_or_else(
        |failure| {
            // A sender that is cut off in mid-body never reads the answer, and tries again for ever.
            if !head.headers.contains_key(EXPECT) {
                tokio::spawn(tokio::time::timeout(
                    BODY_WAIT,
                    body.all(|chunk| std::future::ready(chunk.is_ok())),
                ));
            }
            refuse(intake, failure, encoding)
        },
        |receipt| acknowledge(receipt, encoding),
    )
}

async fn export(
    intake: &Intake,
    headers: &HeaderMap,
    body: &mut BodyDataStream,
    encoding: Encoding,
) -> Result<Receipt, Failure> {
    let compression = compression(headers, CONTENT_ENCODING).map_err(|UnknownCompression| {
        let message = "Content-Encoding must be gzip, zstd, deflate or absent";
        Failure::Unsupported(StatusCode::UNSUPPORTED_MEDIA_TYPE, message)
    })?;
    let (reservation, body) = read(intake, headers, body, 0).await?;
    Ok(intake.accept(reservation, body, encoding, compression).await?)
}

fn encoding_of(headers: &HeaderMap) -> Option<Encoding> {
    match &*header(headers, CONTENT_TYPE) {
        PROTOBUF | "application/protobuf" => Some(Encoding::Protobuf),
        JSON => Some(Encoding::Json),
        _ => None,
    }
}

fn acknowledge(receipt: Receipt, encoding: Encoding) -> Response {
    let response = response_to(receipt);
    reply(encoding, &response, || match &response.partial_success {
        None => json!({}),
        Some(partial) => json!({"partialSuccess": {
            "rejectedSpans": partial.rejected_spans.to_string(),
            "errorMessage": partial.error_message,
        }}),
    })
}

fn refuse(intake: &Intake, failure: Failure, encoding: Encoding) -> Response {
    let (status, code, message) = match failure {
        Failure::Denied(denial) => (denial.status(), denial.code(), denial.message().to_owned()),
        Failure::Unsupported(status, message) => (status, Code::Unimplemented, message.to_owned()),
        Failure::Refused(refusal) => {
            intake.count(&refusal);
            let (status, code) = match refusal {
                Refusal::Invalid(_) => (StatusCode::BAD_REQUEST, Code::InvalidArgument),
                Refusal::TooLarge(_) => (StatusCode::PAYLOAD_TOO_LARGE, Code::ResourceExhausted),
                Refusal::Retry(_) => (StatusCode::SERVICE_UNAVAILABLE, Code::Unavailable),
            };
            (status, code, refusal.to_string())
        }
    };
    let body = RpcStatus { code: code as i32, message };
    let mut response = (status, reply(encoding, &body, || json!(body))).into_response();
    response.extensions_mut().insert(tonic::Status::new(code, body.message));
    response.headers_mut().extend(match status {
        StatusCode::SERVICE_UNAVAILABLE => Some((RETRY_AFTER, HeaderValue::from_static("1"))),
        StatusCode::METHOD_NOT_ALLOWED => Some((ALLOW, HeaderValue::from_static("POST"))),
        StatusCode::UNAUTHORIZED => Some((WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))),
        _ => None,
    });
    response
}

fn reply(encoding: Encoding, message: &impl Message, json: impl FnOnce() -> serde_json::Value) -> Response {
    match encoding {
        Encoding::Protobuf => ([(CONTENT_TYPE, PROTOBUF)], message.encode_to_vec()).into_response(),
        Encoding::Json => ([(CONTENT_TYPE, JSON)], json().to_string()).into_response(),
    }
}
