//! OTLP/JSON. Each span is parsed by itself, so that a bad one costs no other.

use blastline_model::observed::Exception;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::describe;
use super::scalar::{Bytes, Number, Scalar, hex};
use crate::attributes::{Attributes, Name};
use crate::exception::Thrown;
use crate::span::{Builder, Span, Status, kind_from_code};

const KINDS: [&str; 6] = ["UNSPECIFIED", "INTERNAL", "SERVER", "CLIENT", "PRODUCER", "CONSUMER"];
const STATUSES: [&str; 3] = ["UNSET", "OK", "ERROR"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound = "'de: 'a")]
pub struct ResourceSpans<'a> {
    resource: Option<Resource<'a>>,
    scope_spans: Option<Vec<ScopeSpans<'a>>>,
    instrumentation_library_spans: Option<Vec<ScopeSpans<'a>>>,
}

#[derive(Deserialize)]
#[serde(bound = "'de: 'a")]
struct Resource<'a> {
    attributes: Option<Vec<KeyValue<'a>>>,
}

#[derive(Deserialize)]
#[serde(bound = "'de: 'a")]
struct ScopeSpans<'a> {
    spans: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound = "'de: 'a")]
struct JsonSpan<'a> {
    trace_id: Option<Bytes<'a>>,
    span_id: Option<Bytes<'a>>,
    parent_span_id: Option<Bytes<'a>>,
    trace_state: Option<Bytes<'a>>,
    flags: Option<Number>,
    name: Option<Bytes<'a>>,
    kind: Option<&'a RawValue>,
    start_time_unix_nano: Option<Number>,
    end_time_unix_nano: Option<Number>,
    attributes: Option<Vec<KeyValue<'a>>>,
    links: Option<Vec<Link<'a>>>,
    status: Option<JsonStatus<'a>>,
    /// Parsed apart, so that a bad event does not cost its span.
    events: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(bound = "'de: 'a")]
struct Event<'a> {
    attributes: Option<Vec<KeyValue<'a>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound = "'de: 'a")]
struct Link<'a> {
    trace_id: Option<Bytes<'a>>,
    span_id: Option<Bytes<'a>>,
}

#[derive(Deserialize)]
#[serde(bound = "'de: 'a")]
struct JsonStatus<'a> {
    code: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(bound = "'de: 'a")]
struct KeyValue<'a> {
    key: Option<Bytes<'a>>,
    value: Option<AnyValue<'a>>,
}

#[derive(Deserialize)]
#[serde(bound = "'de: 'a")]
struct AnyValue<'a> {
    #[serde(rename = "stringValue")]
    text: Option<&'a RawValue>,
    #[serde(rename = "intValue")]
    integer: Option<&'a RawValue>,
    #[serde(rename = "boolValue")]
    boolean: Option<&'a RawValue>,
    #[serde(rename = "doubleValue")]
    real: Option<&'a RawValue>,
}

pub fn read(request: &[ResourceSpans<'_>], builder: &mut Builder<'_>) {
    for resource_spans in request {
        let attributes = resource_spans.resource.as_ref().and_then(|resource| resource.attributes.as_deref());
        builder.resource(&gather(&wanted(attributes, builder)));
        let scopes = resource_spans.scope_spans.iter().chain(&resource_spans.instrumentation_library_spans);
        for span in scopes.flatten().flat_map(|scope| &scope.spans).flatten() {
            match serde_json::from_str(span.get()) {
                Ok(span) => read_span(&span, builder),
                Err(cause) => builder.reject(&describe(&cause)),
            }
        }
    }
}

fn read_span(span: &JsonSpan<'_>, builder: &mut Builder<'_>) {
    let (trace_id, span_id) = (|id| hex(id, 32..=32), |id| hex(id, 16..=16).map(|id| id as u64));
    let attributes = wanted(span.attributes.as_deref(), builder);
    let links = span.links.iter().flatten();
    builder.span(&Span {
        trace: trace_id(&span.trace_id),
        id: span_id(&span.span_id),
        parent: span_id(&span.parent_span_id),
        name: span.name.as_deref().unwrap_or_default(),
        kind: kind_from_code(enum_code(span.kind, &KINDS)),
        start: Number::of(span.start_time_unix_nano),
        end: Number::of(span.end_time_unix_nano),
        status: Status::from_code(enum_code(span.status.as_ref().and_then(|status| status.code), &STATUSES)),
        trace_state: span.trace_state.as_deref().unwrap_or_default(),
        flags: Number::of(span.flags) as u32,
        attributes: gather(&attributes),
        links: links.filter_map(|link| trace_id(&link.trace_id).zip(span_id(&link.span_id))).collect(),
        exception: span.events.and_then(last_exception),
        logged: None,
    });
}

fn last_exception(events: &RawValue) -> Option<Exception> {
    let events: Vec<Event<'_>> = serde_json::from_str(events.get()).ok()?;
    events.iter().rev().find_map(|event| {
        let attributes = event.attributes.iter().flatten();
        exception_in(attributes.filter_map(|it| Some((it.key.as_deref()?, it.value.as_ref()?.text?))))
    })
}

/// From the keys and values of one event.
pub fn exception_in<'a>(attributes: impl Iterator<Item = (&'a [u8], &'a RawValue)>) -> Option<Exception> {
    let values: Vec<_> = attributes.filter_map(|(key, value)| Some((key, Scalar::parse(value)?))).collect();
    let mut thrown = Thrown::default();
    values.iter().for_each(|(key, value)| thrown.set(key, value.bytes()));
    thrown.exception()
}

/// OTLP writes enums as integers, but protobuf's own JSON printers write their names.
fn enum_code(value: Option<&RawValue>, names: &[&str]) -> u64 {
    let text = value.map_or("0", |value| value.get().trim_matches('"'));
    let named = || names.iter().position(|name| text.ends_with(name)).unwrap_or_default() as u64;
    text.parse::<f64>().map_or_else(|_| named(), |code| code as u64)
}

fn wanted<'a>(attributes: Option<&[KeyValue<'a>]>, builder: &Builder<'_>) -> Vec<(Name, Scalar<'a>)> {
    let wanted = |KeyValue { key, value }: &KeyValue<'a>| {
        let (name, value) = (builder.name(key.as_ref()?)?, value.as_ref()?);
        Some((name, Scalar::parse(value.text.or(value.integer).or(value.boolean).or(value.real)?)?))
    };
    attributes.unwrap_or_default().iter().filter_map(wanted).collect()
}

pub fn gather<'a>(values: &'a [(Name, Scalar<'_>)]) -> Attributes<'a> {
    let mut attributes = Attributes::default();
    for (name, scalar) in values {
        attributes.set(*name, scalar.value());
    }
    attributes
}
