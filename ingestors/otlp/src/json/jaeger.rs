//! The JSON of Jaeger's query API and of its page's download, with OpenTracing's or OpenTelemetry's tags.

use std::collections::BTreeMap;

use blastline_pairing::Kind;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::describe;
use super::otlp::{exception_in, gather};
use super::scalar::{Bytes, Number, Scalar, hex};
use crate::attributes::{Attribute, Name, Value};
use crate::span::{Builder, Span, Status};

#[derive(Deserialize)]
#[serde(bound = "'de: 'a")]
pub struct Trace<'a> {
    spans: Vec<&'a RawValue>,
    processes: Option<BTreeMap<Bytes<'a>, Process<'a>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound = "'de: 'a")]
struct Process<'a> {
    service_name: Option<Bytes<'a>>,
    tags: Option<Vec<Tag<'a>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound = "'de: 'a")]
struct JaegerSpan<'a> {
    #[serde(rename = "traceID")]
    trace: Option<Bytes<'a>>,
    #[serde(rename = "spanID")]
    id: Option<Bytes<'a>>,
    #[serde(rename = "parentSpanID")]
    parent: Option<Bytes<'a>>,
    operation_name: Option<Bytes<'a>>,
    references: Option<Vec<Reference<'a>>>,
    /// In microseconds, as is the duration.
    start_time: Option<Number>,
    duration: Option<Number>,
    tags: Option<Vec<Tag<'a>>>,
    #[serde(rename = "processID")]
    process_id: Option<Bytes<'a>>,
    process: Option<Process<'a>>,
    logs: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(bound = "'de: 'a")]
struct Log<'a> {
    fields: Vec<Tag<'a>>,
}

#[derive(Deserialize)]
#[serde(bound = "'de: 'a")]
struct Reference<'a> {
    #[serde(rename = "refType")]
    kind: Option<Bytes<'a>>,
    #[serde(rename = "traceID")]
    trace: Option<Bytes<'a>>,
    #[serde(rename = "spanID")]
    id: Option<Bytes<'a>>,
}

#[derive(Deserialize)]
#[serde(bound = "'de: 'a")]
struct Tag<'a> {
    key: Bytes<'a>,
    value: Option<&'a RawValue>,
}

/// Jaeger and Zipkin drop leading zeros, and allow trace ids of 64 bits.
pub fn trace_id(id: &Option<Bytes<'_>>) -> Option<u128> {
    hex(id, 1..=32)
}

pub fn span_id(id: &Option<Bytes<'_>>) -> Option<u64> {
    hex(id, 1..=16).map(|id| id as u64)
}

pub fn kind_named(name: &[u8]) -> Kind {
    match &name.trim_ascii().to_ascii_lowercase()[..] {
        b"server" => Kind::Server,
        b"client" => Kind::Client,
        b"producer" => Kind::Producer,
        b"consumer" => Kind::Consumer,
        b"internal" => Kind::Internal,
        _ => Kind::Unset,
    }
}

/// From the tag `otel.status_code`.
pub fn status_named(name: &[u8]) -> Status {
    match name {
        b"OK" => Status::Ok,
        b"ERROR" => Status::Error,
        _ => Status::Unset,
    }
}

pub fn read(trace: &Trace<'_>, builder: &mut Builder<'_>) {
    for span in &trace.spans {
        match serde_json::from_str::<JaegerSpan<'_>>(span.get()) {
            Ok(span) => {
                let shared = || trace.processes.as_ref()?.get(span.process_id.as_ref()?);
                match span.process.as_ref().or_else(shared) {
                    Some(process) => read_span(&span, process, builder),
                    None => builder.reject("a Jaeger span must name one of its trace's processes"),
                }
            }
            Err(cause) => builder.reject(&describe(&cause)),
        }
    }
}

fn read_span(span: &JaegerSpan<'_>, process: &Process<'_>, builder: &mut Builder<'_>) {
    let process_tags = wanted(&process.tags, builder);
    let mut resource = gather(&process_tags);
    resource.set(Attribute::Service, Value::Text(process.service_name.as_deref().unwrap_or_default()));
    builder.resource(&resource);

    let trace = trace_id(&span.trace);
    let mut references: Vec<_> = span.references.iter().flatten().collect();
    references.sort_by_key(|reference| reference.kind.as_deref() != Some(b"CHILD_OF"));
    let mut links: Vec<_> =
        references.iter().filter_map(|it| trace_id(&it.trace).zip(span_id(&it.id))).collect();
    let parent = links.iter().position(|link| Some(link.0) == trace).map(|at| links.remove(at).1);

    let tag = |key: &str| {
        span.tags
            .iter()
            .flatten()
            .find(|tag| *tag.key == *key.as_bytes())
            .and_then(|tag| Scalar::parse(tag.value?))
    };
    let (tags, trace_state) = (wanted(&span.tags, builder), tag("w3c.tracestate"));
    let start = Number::of(span.start_time);
    let logs: Vec<Log<'_>> = span.logs.and_then(|it| serde_json::from_str(it.get()).ok()).unwrap_or_default();
    let thrown = |log: &Log<'_>| exception_in(log.fields.iter().filter_map(|it| Some((&*it.key, it.value?))));
    builder.span(&Span {
        trace,
        id: span_id(&span.id),
        parent: parent.or_else(|| span_id(&span.parent)),
        name: span.operation_name.as_deref().unwrap_or_default(),
        kind: tag("span.kind").map_or(Kind::Unset, |kind| kind_named(kind.bytes())),
        start: start.saturating_mul(1000),
        end: start.saturating_add(Number::of(span.duration)).saturating_mul(1000),
        status: tag("otel.status_code").map_or(Status::Unset, |status| status_named(status.bytes())),
        trace_state: trace_state.as_ref().map_or(&[], Scalar::bytes),
        attributes: gather(&tags),
        links,
        exception: logs.iter().rev().find_map(thrown),
        ..Span::default()
    });
}

fn wanted<'a>(tags: &Option<Vec<Tag<'a>>>, builder: &Builder<'_>) -> Vec<(Name, Scalar<'a>)> {
    tags.iter()
        .flatten()
        .filter_map(|tag| Some((builder.name(&tag.key)?, Scalar::parse(tag.value?)?)))
        .collect()
}
