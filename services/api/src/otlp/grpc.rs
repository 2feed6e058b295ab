//! OTLP over gRPC. The one message of a request is handed on undecoded and still compressed, so that
//! both ports decompress in one place, within one limit.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, HeaderValue, Method};
use axum::response::{IntoResponse, Response};
use blastline_engine::traces::{Compression, Encoding, Intake, Receipt, Refusal};
use prost::Message;
use tonic::codec::{EncodeBody, EncodeBuf, Encoder};
use tonic::{Code, Status};

use super::body::{compression, read};
use super::{ExportTraceServiceResponse, Receiver, response_to};

/// Before each message come a byte that says whether it is compressed, and its length.
const PREFIX_BYTES: usize = 5;
const EXPORT: &str = "/opentelemetry.proto.collector.trace.v1.TraceService/Export";

pub(super) fn routes() -> Router<Arc<Receiver>> {
    Router::new().fallback(answer)
}

async fn answer(State(receiver): State<Arc<Receiver>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    if let Err(denial) = receiver.admit(&head).await {
        return Status::new(denial.code(), denial.message()).into_http();
    }
    if head.method != Method::POST || head.uri.path() != EXPORT {
        return Status::unimplemented("this port takes only traces").into_http();
    }
    let Ok(compression) = compression(&head.headers, "grpc-encoding") else {
        let mut response: Response =
            Status::unimplemented("grpc-encoding must be gzip, zstd, deflate or absent").into_http();
        response
            .headers_mut()
            .insert("grpc-accept-encoding", HeaderValue::from_static("gzip,zstd,deflate,identity"));
        return response;
    };
    let intake = &receiver.intake;
    export(intake, &head.headers, body, compression).await.map(acknowledge).unwrap_or_else(|refusal| {
        intake.count(&refusal);
        let code = match refusal {
            Refusal::Invalid(_) => Code::InvalidArgument,
            Refusal::TooLarge(_) => Code::ResourceExhausted,
            Refusal::Retry(_) => Code::Unavailable,
        };
        Status::new(code, refusal.to_string()).into_http()
    })
}

async fn export(
    intake: &Intake,
    headers: &HeaderMap,
    body: Body,
    compression: Option<Compression>,
) -> Result<Receipt, Refusal> {
    let (reservation, body) = read(intake, headers, &mut body.into_data_stream(), PREFIX_BYTES).await?;
    let invalid = |reason| Refusal::Invalid(format!("cannot read the request: {reason}"));
    let compression = match body.split_first_chunk::<PREFIX_BYTES>() {
        Some((&[is_compressed, length @ ..], message))
            if u32::from_be_bytes(length) as usize == message.len() =>
        {
            match (is_compressed, compression) {
                (0, _) => None,
                (1, Some(compression)) => Some(compression),
                _ => return Err(invalid("its message is marked as compressed, with no grpc-encoding")),
            }
        }
        _ => return Err(invalid("its body is not one gRPC message")),
    };
    intake.accept(reservation, body.slice(PREFIX_BYTES..), Encoding::Protobuf, compression).await
}

fn acknowledge(receipt: Receipt) -> Response {
    let messages = futures_util::stream::iter([Ok::<_, Status>(response_to(receipt))]);
    let body = EncodeBody::new_server(Protobuf, messages, None, Default::default(), None);
    ([(CONTENT_TYPE, "application/grpc")], Body::new(body)).into_response()
}

struct Protobuf;

impl Encoder for Protobuf {
    type Item = ExportTraceServiceResponse;
    type Error = Status;

    fn encode(&mut self, response: Self::Item, buffer: &mut EncodeBuf<'_>) -> Result<(), Status> {
        response.encode(buffer).map_err(|cause| Status::unavailable(cause.to_string()))
    }
}
