//! The selective decoder against prost, and every reader against damage.

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{AnyValue, ArrayValue, KeyValue, any_value};
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1 as proto;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use prost::Message;

use super::*;
use crate::{Decoded, Encoding, Rules, decode_request, read_access_log, read_traces};

const KEYS: &[&str] = &[
    "service.name",
    "deployment.environment",
    "http.method",
    "http.request.method",
    "http.route",
    "url.path",
    "url.full",
    "http.status_code",
    "rpc.method",
    "rpc.service",
    "rpc.grpc.status_code",
    "messaging.system",
    "messaging.operation",
    "messaging.destination.name",
    "db.system",
    "db.statement",
    "db.url",
    "server.address",
    "code.lineno",
    "code.filepath",
    "error",
    "unread",
    "",
];

fn any_text() -> impl Strategy<Value = String> {
    let pieces = &[
        "/", "GET", "POST", " ", "pkg.S", "M", "7", ":", "id", "{", "}", "(", "<", "*", "?", "é", "\n",
        "://", "@", "select ", "from ", "'", "\"", "$", ".", "send", "process",
    ][..];
    vec(select(pieces), 0..7).prop_map(|pieces| pieces.concat())
}

fn any_attributes() -> impl Strategy<Value = Vec<KeyValue>> {
    let value = prop_oneof![
        6 => any_text().prop_map(any_value::Value::StringValue),
        1 => (-1..600i64).prop_map(any_value::Value::IntValue),
        1 => any::<bool>().prop_map(any_value::Value::BoolValue),
        1 => any::<f64>().prop_map(any_value::Value::DoubleValue),
        1 => Just(any_value::Value::ArrayValue(ArrayValue::default())),
    ];
    let attribute = (select(KEYS), prop::option::weighted(0.9, value)).prop_map(|(key, value)| KeyValue {
        key: key.to_owned(),
        value: Some(AnyValue { value }),
        ..KeyValue::default()
    });
    vec(attribute, 0..8)
}

fn any_id(length: usize) -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![12 => vec(any::<u8>(), length), 1 => vec(0..2u8, 0..=length + 1)]
}

fn any_span() -> impl Strategy<Value = proto::Span> {
    let link = (any_id(16), any_id(8)).prop_map(|(trace_id, span_id)| proto::span::Link {
        trace_id,
        span_id,
        ..Default::default()
    });
    let ids = (any_id(16), any_id(8), any_id(8));
    let numbers = (-1..7i32, any::<u64>(), any::<u64>(), 0..3i32, 0..0x400u32);
    (ids, any_text(), numbers, any_attributes(), vec(link, 0..3), select(&["", "ot=th:8"][..])).prop_map(
        |(
            (trace_id, span_id, parent_span_id),
            name,
            (kind, start, end, code, flags),
            attributes,
            links,
            state,
        )| proto::Span {
            trace_id,
            span_id,
            parent_span_id,
            name,
            kind,
            start_time_unix_nano: start,
            end_time_unix_nano: end,
            status: Some(proto::Status { code, message: "why".to_owned() }),
            trace_state: state.to_owned(),
            events: vec![proto::span::Event { attributes: attributes.clone(), ..Default::default() }],
            flags,
            attributes,
            links,
            ..Default::default()
        },
    )
}

fn any_request() -> impl Strategy<Value = Vec<u8>> {
    let resource_spans =
        (any_attributes(), vec(any_span(), 0..5)).prop_map(|(attributes, spans)| proto::ResourceSpans {
            resource: Some(Resource { attributes, ..Default::default() }),
            scope_spans: vec![proto::ScopeSpans { spans, ..Default::default() }],
            ..Default::default()
        });
    vec(resource_spans, 0..3)
        .prop_map(|resource_spans| ExportTraceServiceRequest { resource_spans }.encode_to_vec())
}

fn attributes_of<'a>(pairs: &'a [KeyValue], builder: &Builder<'_>) -> Attributes<'a> {
    let mut attributes = Attributes::default();
    for pair in pairs {
        let value = match pair.value.as_ref().and_then(|value| value.value.as_ref()) {
            Some(any_value::Value::StringValue(text)) => text.as_str().into(),
            Some(&any_value::Value::IntValue(number)) => Value::Integer(number),
            Some(&any_value::Value::BoolValue(holds)) => Value::Integer(holds.into()),
            Some(&any_value::Value::DoubleValue(number)) => Value::Integer(number as i64),
            _ => continue,
        };
        if let Some(name) = builder.name(pair.key.as_bytes()) {
            attributes.set(name, value);
        }
    }
    attributes
}

fn through_prost(bytes: &[u8], rules: &Rules) -> Decoded {
    let mut builder = Builder::new(rules);
    for resource_spans in ExportTraceServiceRequest::decode(bytes).unwrap().resource_spans {
        builder.resource(&attributes_of(&resource_spans.resource.unwrap().attributes, &builder));
        for span in resource_spans.scope_spans.iter().flat_map(|scope| &scope.spans) {
            builder.span(&Span {
                trace: trace_id(&span.trace_id),
                id: span_id(&span.span_id),
                parent: if span.parent_span_id.is_empty() { Some(0) } else { span_id(&span.parent_span_id) },
                name: span.name.as_bytes(),
                kind: kind_from_code(span.kind as u64),
                start: span.start_time_unix_nano,
                end: span.end_time_unix_nano,
                status: Status::from_code(span.status.as_ref().unwrap().code as u64),
                trace_state: span.trace_state.as_bytes(),
                flags: span.flags,
                attributes: attributes_of(&span.attributes, &builder),
                links: span
                    .links
                    .iter()
                    .filter_map(|it| trace_id(&it.trace_id).zip(span_id(&it.span_id)))
                    .collect(),
                ..Span::default()
            });
        }
    }
    builder.take()
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Config::with_cases(300) })]

    #[test]
    fn the_selective_decoder_agrees_with_prost(request in any_request()) {
        let rules = Rules::default();
        prop_assert_eq!(decode_request(&request, Encoding::Protobuf, &rules).unwrap(), through_prost(&request, &rules));
    }

    #[test]
    fn a_request_that_is_cut_short_is_refused_as_prost_refuses_it(request in any_request(), at in any::<Index>()) {
        let cut = &request[..at.index(request.len() + 1)];
        let decoded = decode_request(cut, Encoding::Protobuf, &Rules::default());
        prop_assert_eq!(decoded.is_ok(), ExportTraceServiceRequest::decode(cut).is_ok());
    }

    #[test]
    fn damage_causes_no_panic(mut request in any_request(), damage in vec((any::<Index>(), any::<u8>()), 1..6)) {
        request.push(b'\n');
        for (at, byte) in damage {
            *at.get_mut(&mut request) = byte;
        }
        let rules = Rules::default();
        _ = decode_request(&request, Encoding::Protobuf, &rules);
        _ = decode_request(&request, Encoding::Json, &rules);
        _ = read_traces(&request[..], &rules, &mut |_| Ok(()));
        _ = read_access_log(&request[..], "web", &rules, &mut |_| Ok(()));
    }
}
