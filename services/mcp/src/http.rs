//! Streamable HTTP, with the batches that the protocol's revision 2025-03-26 allows.

use std::sync::Arc;

use axum::Json;
use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_LENGTH;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, any};
use blastline_engine::Engine;
use rmcp::ErrorData;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::{MAX_MESSAGE_BYTES, Tools};

const MAX_BATCH: usize = 100;
const LAST_REVISION_WITH_BATCHES: &str = "2025-03-26";

type Service = StreamableHttpService<Tools, NeverSessionManager>;

/// The endpoint to mount. Whoever mounts it checks `Host`, `Origin` and the token.
pub fn http_service(engine: Engine) -> MethodRouter {
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(MAX_MESSAGE_BYTES);
    let tools = move || Ok(Tools { engine: engine.clone(), workspace: None });
    any(answer).with_state(Service::new(tools, Arc::default(), config))
}

async fn answer(State(service): State<Service>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let length = head.headers.get(CONTENT_LENGTH).and_then(|it| it.to_str().ok()?.parse::<usize>().ok());
    let body =
        if length > Some(MAX_MESSAGE_BYTES) { None } else { to_bytes(body, MAX_MESSAGE_BYTES).await.ok() };
    let Some(body) = body else {
        let reason = format!("the request is over the limit of {} MiB", MAX_MESSAGE_BYTES >> 20);
        return (StatusCode::PAYLOAD_TOO_LARGE, Json(invalid(reason))).into_response();
    };
    match serde_json::from_slice::<Vec<&RawValue>>(&body) {
        Ok(batch) => answer_batch(&service, &head, &batch).await,
        Err(_) => answer_one(&service, head, body.clone()).await,
    }
}

async fn answer_one(service: &Service, head: Parts, message: Bytes) -> Response {
    service.handle(Request::from_parts(head, Body::from(message))).await.into_response()
}

/// Answers one message after another, so that a batch takes one turn of the server's limits.
async fn answer_batch(service: &Service, head: &Parts, batch: &[&RawValue]) -> Response {
    let refuse = |reason: String| (StatusCode::BAD_REQUEST, Json(invalid(reason))).into_response();
    let revision = head.headers.get("MCP-Protocol-Version");
    if revision.is_some_and(|it| it.as_bytes() > LAST_REVISION_WITH_BATCHES.as_bytes()) {
        return refuse(format!(
            "the protocol has no batches after its revision {LAST_REVISION_WITH_BATCHES}"
        ));
    }
    if !(1..=MAX_BATCH).contains(&batch.len()) {
        return refuse(format!("a batch holds from 1 to {MAX_BATCH} messages"));
    }
    let mut answers = Vec::new();
    for message in batch {
        let response = answer_one(service, head.clone(), Bytes::from(message.get().to_owned())).await;
        match response.status() {
            // A notification has no answer.
            StatusCode::ACCEPTED => {}
            // The fault is the request's, and not this message's.
            StatusCode::METHOD_NOT_ALLOWED
            | StatusCode::NOT_ACCEPTABLE
            | StatusCode::UNSUPPORTED_MEDIA_TYPE => return response,
            _ => {
                let body = to_bytes(response.into_body(), usize::MAX).await.unwrap_or_default();
                let unreadable = |_| invalid(String::from_utf8_lossy(&body).into_owned());
                answers.push(serde_json::from_slice::<Value>(&body).unwrap_or_else(unreadable));
            }
        }
    }
    if answers.is_empty() { StatusCode::ACCEPTED.into_response() } else { Json(answers).into_response() }
}

fn invalid(reason: String) -> Value {
    json!({"jsonrpc": "2.0", "id": null, "error": ErrorData::invalid_request(reason, None)})
}
