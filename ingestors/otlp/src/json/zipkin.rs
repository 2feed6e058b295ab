//! One span of Zipkin's v2 JSON.

use std::collections::BTreeMap;

use blastline_pairing::Kind;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::describe;
use super::jaeger::{kind_named, span_id, status_named, trace_id};
use super::otlp::gather;
use super::scalar::{Bytes, Number, Scalar};
use crate::attributes::{Attribute, Value};
use crate::span::{Builder, Span, Status};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound = "'de: 'a")]
struct ZipkinSpan<'a> {
    trace_id: Option<Bytes<'a>>,
    id: Option<Bytes<'a>>,
    parent_id: Option<Bytes<'a>>,
    name: Option<Bytes<'a>>,
    kind: Option<Bytes<'a>>,
    /// In microseconds, as is the duration.
    timestamp: Option<Number>,
    duration: Option<Number>,
    annotations: Option<Vec<Annotation>>,
    local_endpoint: Option<Endpoint<'a>>,
    remote_endpoint: Option<Endpoint<'a>>,
    tags: Option<BTreeMap<Bytes<'a>, &'a RawValue>>,
    binary_annotations: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Annotation {
    timestamp: Option<Number>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", bound = "'de: 'a")]
struct Endpoint<'a> {
    service_name: Option<Bytes<'a>>,
    ipv4: Option<Bytes<'a>>,
}

pub fn read(text: &str, builder: &mut Builder<'_>) {
    match serde_json::from_str::<ZipkinSpan<'_>>(text) {
        Ok(span) if span.binary_annotations.is_some() => {
            builder.reject("this is Zipkin's v1 JSON; export v2")
        }
        Ok(span) => read_span(span, builder),
        Err(cause) => builder.reject(&describe(&cause)),
    }
}

fn read_span(span: ZipkinSpan<'_>, builder: &mut Builder<'_>) {
    let tags = span.tags.unwrap_or_default();
    let tag =
        |key: &str| tags.iter().find(|tag| **tag.0 == *key.as_bytes()).and_then(|tag| Scalar::parse(tag.1));
    let wanted: Vec<_> =
        tags.iter().filter_map(|(key, value)| builder.name(key).zip(Scalar::parse(value))).collect();
    let (local, remote) = (span.local_endpoint.unwrap_or_default(), span.remote_endpoint.unwrap_or_default());

    // Zipkin has no resource, so exporters put its attributes among the tags.
    let mut attributes = gather(&wanted);
    attributes.set(Attribute::Service, Value::Text(local.service_name.as_deref().unwrap_or_default()));
    attributes.set(Attribute::PeerService, Value::Text(remote.service_name.as_deref().unwrap_or_default()));
    attributes.set(Attribute::Address, Value::Text(remote.ipv4.as_deref().unwrap_or_default()));
    builder.resource(&attributes);

    let annotated = || span.annotations.iter().flatten().find_map(|annotation| annotation.timestamp);
    let (start, trace_state) = (Number::of(span.timestamp.or_else(annotated)), tag("w3c.tracestate"));
    let status = match tag("error") {
        // The tag marks an error even when it is empty.
        Some(error) if error.bytes() != b"false" => Status::Error,
        _ => tag("otel.status_code").map_or(Status::Unset, |status| status_named(status.bytes())),
    };
    builder.span(&Span {
        trace: trace_id(&span.trace_id),
        id: span_id(&span.id),
        parent: span_id(&span.parent_id),
        name: span.name.as_deref().unwrap_or_default(),
        kind: span.kind.as_deref().map_or(Kind::Internal, kind_named),
        start: start.saturating_mul(1000),
        end: start.saturating_add(Number::of(span.duration)).saturating_mul(1000),
        status,
        trace_state: trace_state.as_ref().map_or(&[], Scalar::bytes),
        attributes,
        ..Span::default()
    });
}
