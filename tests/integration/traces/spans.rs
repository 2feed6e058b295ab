//! Spans as a test writes them, and their forms on the wire.

use std::io::Write;
use std::sync::LazyLock;

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue, any_value};
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1 as proto;
use prost::Message;
use serde_json::{Value, json};

pub const UNSET: i32 = 0;
pub const INTERNAL: i32 = 1;
pub const SERVER: i32 = 2;
pub const CLIENT: i32 = 3;
pub const PRODUCER: i32 = 4;
pub const CONSUMER: i32 = 5;

pub const MILLISECOND: i64 = 1_000_000;
pub const DAY: i64 = 86_400_000 * MILLISECOND;

/// Ten minutes before the tests began, in nanoseconds.
pub static START: LazyLock<i64> =
    LazyLock::new(|| (chrono::Utc::now().timestamp() - 600) * 1000 * MILLISECOND);

#[derive(Clone)]
pub struct Span {
    resource: Vec<KeyValue>,
    pub span: proto::Span,
}

/// A span of trace 1 that lasts 10 ms. A parent of zero makes it a root.
pub fn span(service: &str, kind: i32, name: &str, id: u64, parent: u64) -> Span {
    let span = proto::Span {
        span_id: id.to_be_bytes().into(),
        parent_span_id: if parent == 0 { Vec::new() } else { parent.to_be_bytes().into() },
        name: name.to_owned(),
        kind,
        ..Default::default()
    };
    Span { resource: Vec::new(), span }.resource("service.name", service).trace(1).during(0, 10)
}

/// A server span, from `GET /users/{id}`.
pub fn serves(service: &str, endpoint: &str, id: u64, parent: u64) -> Span {
    let (method, route) = endpoint.split_once(' ').unwrap();
    span(service, SERVER, endpoint, id, parent).with("http.request.method", method).with("http.route", route)
}

/// A client span, from `GET http://host/path`.
pub fn calls(service: &str, request: &str, id: u64, parent: u64) -> Span {
    let (method, url) = request.split_once(' ').unwrap();
    span(service, CLIENT, method, id, parent).with("http.request.method", method).with("url.full", url)
}

/// `web GET /cart` calls `cart GET /items`.
pub fn one_call(trace: u128) -> [Span; 3] {
    [
        serves("web", "GET /cart", 1, 0),
        calls("web", "GET http://cart/items", 2, 1),
        serves("cart", "GET /items", 3, 2),
    ]
    .map(|span| span.trace(trace))
}

/// What `calls` of [`one_call`] count for.
pub fn calls_seen(calls: u64) -> [String; 2] {
    [format!("(outside) -> web GET /cart: {calls}"), format!("web GET /cart -> cart GET /items: {calls}")]
}

fn attribute(key: &str, value: Value) -> KeyValue {
    let value = match value {
        Value::Bool(holds) => any_value::Value::BoolValue(holds),
        Value::Number(number) => any_value::Value::IntValue(number.as_i64().unwrap()),
        text => any_value::Value::StringValue(text.as_str().unwrap().to_owned()),
    };
    KeyValue { key: key.to_owned(), value: Some(AnyValue { value: Some(value) }), ..Default::default() }
}

impl Span {
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.span.attributes.push(attribute(key, value.into()));
        self
    }

    pub fn resource(mut self, key: &str, value: &str) -> Self {
        self.resource.push(attribute(key, value.into()));
        self
    }

    pub fn trace(mut self, trace: u128) -> Self {
        self.span.trace_id = trace.to_be_bytes().into();
        self
    }

    /// In milliseconds from [`START`].
    pub fn during(self, start: i64, end: i64) -> Self {
        self.at(*START + start * MILLISECOND, *START + end * MILLISECOND)
    }

    pub fn at(mut self, start: i64, end: i64) -> Self {
        (self.span.start_time_unix_nano, self.span.end_time_unix_nano) = (start as u64, end as u64);
        self
    }

    pub fn days_ago(self, days: i64) -> Self {
        self.at(*START - days * DAY, *START - days * DAY + MILLISECOND)
    }

    pub fn failed(mut self) -> Self {
        self.span.status = Some(proto::Status { code: 2, ..Default::default() });
        self
    }

    pub fn state(mut self, trace_state: &str) -> Self {
        self.span.trace_state = trace_state.to_owned();
        self
    }

    pub fn link(mut self, trace: u128, span: u64) -> Self {
        let (trace_id, span_id) = (trace.to_be_bytes().into(), span.to_be_bytes().into());
        self.span.links.push(proto::span::Link { trace_id, span_id, ..Default::default() });
        self
    }
}

pub fn request(spans: &[Span]) -> ExportTraceServiceRequest {
    let resource_spans = |span: &Span| proto::ResourceSpans {
        resource: Some(Resource { attributes: span.resource.clone(), ..Default::default() }),
        scope_spans: vec![proto::ScopeSpans { spans: vec![span.span.clone()], ..Default::default() }],
        ..Default::default()
    };
    ExportTraceServiceRequest { resource_spans: spans.iter().map(resource_spans).collect() }
}

pub fn protobuf(spans: &[Span]) -> Vec<u8> {
    request(spans).encode_to_vec()
}

pub fn json(spans: &[Span]) -> Value {
    let hex = |id: &[u8]| id.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let attributes = |attributes: &[KeyValue]| -> Value {
        let value = |attribute: &KeyValue| match attribute.value.clone().unwrap().value.unwrap() {
            any_value::Value::BoolValue(holds) => json!({"boolValue": holds}),
            any_value::Value::IntValue(number) => json!({"intValue": number.to_string()}),
            any_value::Value::StringValue(text) => json!({"stringValue": text}),
            other => panic!("no test writes {other:?}"),
        };
        attributes.iter().map(|attribute| json!({"key": attribute.key, "value": value(attribute)})).collect()
    };
    let resource_spans = spans.iter().map(|Span { resource, span }| {
        let links = span
            .links
            .iter()
            .map(|link| json!({"traceId": hex(&link.trace_id), "spanId": hex(&link.span_id)}));
        json!({"resource": {"attributes": attributes(resource)}, "scopeSpans": [{"spans": [{
            "traceId": hex(&span.trace_id),
            "spanId": hex(&span.span_id),
            "parentSpanId": hex(&span.parent_span_id),
            "traceState": span.trace_state,
            "name": span.name,
            "kind": span.kind,
            "startTimeUnixNano": span.start_time_unix_nano.to_string(),
            "endTimeUnixNano": span.end_time_unix_nano.to_string(),
            "attributes": attributes(&span.attributes),
            "links": links.collect::<Value>(),
            "status": {"code": span.status.as_ref().map(|status| status.code)},
        }]}]})
    });
    json!({"resourceSpans": resource_spans.collect::<Value>()})
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn zstd(bytes: &[u8]) -> Vec<u8> {
    ::zstd::encode_all(bytes, 1).unwrap()
}

pub fn zlib(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}
