//! The OTLP receivers, against the protocol's rules.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};

use blastline_model::observed::Counter;
use opentelemetry_proto::tonic::collector::trace::v1::trace_service_client::TraceServiceClient;
use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTraceServiceRequest, ExportTraceServiceResponse,
};
use prost::Message;
use serde_json::{Value, json};
use tonic::Code;
use tonic::codec::CompressionEncoding;

use super::seen::{PROTOBUF, Seen, block_on, configured, eventually, export, post};
use super::spans::{self, *};
use crate::support::{Backend, Sandbox, Server, on_both_stores};

const JSON: (&str, &str) = ("Content-Type", "application/json; charset=utf-8");
const GZIP: (&str, &str) = ("Content-Encoding", "gzip");

#[derive(Message)]
struct RpcStatus {
    #[prost(int32, tag = "1")]
    code: i32,
    #[prost(string, tag = "2")]
    message: String,
}

fn http(server: &Server, headers: &[(&str, &str)], body: &[u8]) -> (u16, Vec<u8>) {
    post(server.url("OTLP/HTTP"), headers, body).unwrap()
}

fn http_json(server: &Server, body: &str) -> (u16, Value) {
    let (status, body) = http(server, &[JSON], body.as_bytes());
    (status, serde_json::from_slice(&body).unwrap())
}

pub fn grpc(
    server: &Server,
    request: ExportTraceServiceRequest,
    gzip: bool,
) -> Result<ExportTraceServiceResponse, Code> {
    block_on(async {
        let client = TraceServiceClient::connect(server.url("OTLP/gRPC").to_owned()).await.unwrap();
        let mut client = if gzip { client.send_compressed(CompressionEncoding::Gzip) } else { client };
        client.export(request).await.map(tonic::Response::into_inner).map_err(|status| status.code())
    })
}

/// Sends one message as it stands. A refusal comes in the headers, and success after the body.
fn grpc_refusal(server: &Server, compression: &str, flag: u8, message: &[u8]) -> Option<Code> {
    let url =
        format!("{}/opentelemetry.proto.collector.trace.v1.TraceService/Export", server.url("OTLP/gRPC"));
    let frame = [&[flag][..], &(message.len() as u32).to_be_bytes(), message].concat();
    let request =
        Server::client().post(url).content_type("application/grpc").header("grpc-encoding", compression);
    request.send(frame).unwrap().headers().get("grpc-status").map(|code| Code::from_bytes(code.as_bytes()))
}

fn padded(bytes: usize) -> [Span; 1] {
    [serves("web", "GET /a", 1, 0).with("padding", "x".repeat(bytes))]
}

fn every_transport_is_acknowledged_in_its_own_form_and_counted(backend: Backend) {
    let sandbox = Sandbox::new(backend);
    let server = sandbox.serve(&[]);
    let as_json = |trace| spans::json(&one_call(trace)).to_string().into_bytes();
    assert_eq!(http(&server, &[PROTOBUF], &protobuf(&one_call(1))), (200, vec![]));
    assert_eq!(http(&server, &[PROTOBUF, GZIP], &gzip(&protobuf(&one_call(2)))), (200, vec![]));
    assert_eq!(
        http(&server, &[PROTOBUF, ("Content-Encoding", "zstd")], &zstd(&protobuf(&one_call(3)))),
        (200, vec![])
    );
    assert_eq!(http(&server, &[JSON], &as_json(4)), (200, b"{}".into()));
    assert_eq!(http(&server, &[JSON, GZIP], &gzip(&as_json(5))), (200, b"{}".into()));
    for (trace, gzip) in [(6, false), (7, true), (1, true)] {
        assert_eq!(grpc(&server, request(&one_call(trace)), gzip), Ok(ExportTraceServiceResponse::default()));
    }
    eventually(|| Seen::read(&sandbox).counter(Counter::Duplicate), 3);
    assert_eq!(Seen::read(&sandbox).edges(), calls_seen(7));

    assert_eq!(http(&server, &[PROTOBUF], b""), (200, vec![]));
    assert_eq!(http_json(&server, "{}"), (200, json!({})));
    assert_eq!(grpc(&server, request(&[]), false), Ok(ExportTraceServiceResponse::default()));
}

#[test]
fn json_is_read_in_every_form_that_the_protocol_allows() {
    let sandbox = Sandbox::new(Backend::Sqlite);
    let server = sandbox.serve(&[]);
    let body = r#"{"unknown": [1], "resourceSpans": [{"resource": null, "scopeSpans": null}, {
        "scopeSpans": [{"scope": {}, "spans": [{
            "traceId": "5B8EFFF798038103D269B633813FC60C", "spanId": "eee19b7ec3c1b174", "parentSpanId": null,
            "name": "half a pair \ud83d", "kind": 2, "startTimeUnixNano": TIME, "endTimeUnixNano": "TIME", "status": {},
            "attributes": [{"key": "a", "value": {"arrayValue": {}}}, {"key": "b", "value": {"doubleValue": "NaN"}},
                {"key": "c"}, {"key": "http.method", "value": {"stringValue": "GET"}},
                {"key": "http.route", "value": {"stringValue": "\/a"}}, {"key": "http.status_code", "value": {"intValue": 500}}]
        }]}],
        "resource": {"attributes": [{"key": "service.name", "value": {"stringValue": "web"}}]}}]}"#;
    assert_eq!(http_json(&server, &body.replace("TIME", &START.to_string())), (200, json!({})));
    assert!(server.stop().success());
    assert_eq!(Seen::read(&sandbox).served(), ["web GET /a: 1, 1 failed"]);
}

#[test]
fn a_bad_span_is_refused_by_partial_success_while_the_rest_count() {
    let sandbox = Sandbox::new(Backend::Sqlite);
    let server = sandbox.serve(&[]);
    let mut short = serves("web", "GET /a", 9, 0);
    short.span.span_id.pop();
    let mixed =
        |trace| [&one_call(trace)[..], &[short.clone(), serves("web", "GET /a", 9, 0).trace(0)]].concat();

    let (status, body) = http(&server, &[PROTOBUF], &protobuf(&mixed(1)));
    let partial = ExportTraceServiceResponse::decode(&body[..]).unwrap().partial_success.unwrap();
    assert_eq!((status, partial.rejected_spans), (200, 2));
    assert!(partial.error_message.contains("span id must be 8 bytes"));
    assert_eq!(grpc(&server, request(&mixed(2)), false).unwrap().partial_success, Some(partial));

    let mut body = spans::json(&[&mixed(3)[..], &[serves("web", "GET /a", 8, 0)]].concat());
    body["resourceSpans"][5]["scopeSpans"][0]["spans"][0]["startTimeUnixNano"] = json!("noon");
    let (status, answer) = http_json(&server, &body.to_string());
    assert_eq!((status, &answer["partialSuccess"]["rejectedSpans"]), (200, &json!("3")));

    let warning = &http_json(&server, r#"{"resource_spans": []}"#).1["partialSuccess"];
    assert!(
        warning["rejectedSpans"] == "0"
            && warning["errorMessage"].as_str().unwrap().contains("lowerCamelCase")
    );
    assert!(server.stop().success());
    let seen = Seen::read(&sandbox);
    assert_eq!((seen.edges(), seen.counter(Counter::Rejected)), (calls_seen(3).into(), 7));
}

#[test]
fn what_cannot_be_decoded_is_refused_for_good_with_a_status() {
    let sandbox = Sandbox::new(Backend::Sqlite);
    let server = sandbox.serve(&[]);
    let whole = protobuf(&one_call(1));
    for (headers, body) in
        [(&[PROTOBUF][..], &whole[..whole.len() - 1]), (&[PROTOBUF], b"{}"), (&[PROTOBUF, GZIP], &whole)]
    {
        let (status, body) = http(&server, headers, body);
        assert_eq!((status, RpcStatus::decode(&body[..]).unwrap().code), (400, Code::InvalidArgument as i32));
    }
    for body in ["{", "[]", r#"{"resourceSpans": 7}"#, &format!(r#"{{"a": {}"#, "[".repeat(100_000))] {
        let (status, answer) = http_json(&server, body);
        assert_eq!((status, &answer["code"]), (400, &json!(3)), "{answer}");
    }
    assert_eq!(http(&server, &[("Content-Type", "text/plain")], &whole).0, 415);
    assert_eq!(http(&server, &[PROTOBUF, ("Content-Encoding", "br")], &whole).0, 415);
    let get =
        |path| Server::client().get(format!("{}{path}", server.url("OTLP/HTTP"))).call().unwrap().status();
    assert_eq!([get("/v1/traces"), get("/v1/metrics")], [405, 404]);

    let refusals = [
        grpc_refusal(&server, "gzip", 0, b"not protobuf"),
        grpc_refusal(&server, "gzip", 1, b"not gzip"),
        grpc_refusal(&server, "identity", 1, &whole),
        grpc_refusal(&server, "br", 1, &whole),
    ];
    let invalid = Some(Code::InvalidArgument);
    assert_eq!(refusals, [invalid, invalid, invalid, Some(Code::Unimplemented)]);
    assert!(server.stop().success());
    assert_eq!(Seen::read(&sandbox).edges(), [""; 0]);
}

#[test]
fn the_size_limit_holds_before_and_after_decompression() {
    let sandbox = Sandbox::new(Backend::Sqlite);
    let server = sandbox.serve(&["--otlp-max-bytes", "6000000"]);
    assert_eq!(export(&server, &padded(5_900_000)), 200);
    assert!(grpc(&server, request(&padded(5_900_000)), false).is_ok());

    let large = padded(6_000_000);
    assert_eq!(export(&server, &large), 413);
    assert_eq!(http(&server, &[PROTOBUF, GZIP], &gzip(&protobuf(&large))).0, 413);
    assert_eq!(http(&server, &[PROTOBUF, ("Transfer-Encoding", "chunked")], &protobuf(&large)).0, 413);
    assert_eq!(
        [false, true].map(|gzip| grpc(&server, request(&large), gzip)),
        [const { Err(Code::ResourceExhausted) }; 2]
    );
}

#[test]
fn both_ports_take_each_compression_up_to_the_size_limit() {
    type Compress = fn(&[u8]) -> Vec<u8>;
    let bare_deflate: Compress = |bytes| {
        let wrapped = zlib(bytes);
        wrapped[2..wrapped.len() - 4].into()
    };
    let forms: [(&str, Compress); 4] =
        [("gzip", gzip), ("zstd", zstd), ("deflate", zlib), ("deflate", bare_deflate)];
    let sandbox = Sandbox::new(Backend::Sqlite);
    let server = sandbox.serve(&["--otlp-max-bytes", "100000"]);
    for (trace, (name, compress)) in (1..).zip(forms) {
        let over_http = |body: &[u8]| http(&server, &[PROTOBUF, ("Content-Encoding", name)], body).0;
        let over_grpc = |body: &[u8]| grpc_refusal(&server, name, 1, body);
        assert_eq!(over_http(&compress(&protobuf(&one_call(trace)))), 200, "{name}");
        assert_eq!(over_grpc(&compress(&protobuf(&one_call(100 + trace)))), None, "{name}");

        let large = compress(&protobuf(&padded(1_000_000)));
        assert!(large.len() < 100_000);
        assert_eq!((over_http(&large), over_grpc(&large)), (413, Some(Code::ResourceExhausted)), "{name}");
        let cut = &compress(&protobuf(&one_call(200)))[..60];
        assert_eq!((over_http(cut), over_grpc(cut)), (400, Some(Code::InvalidArgument)), "{name}");
    }
    assert!(server.stop().success());
    assert_eq!(Seen::read(&sandbox).edges(), calls_seen(8));
}

#[test]
fn a_body_over_64_mib_is_refused_before_it_is_sent() {
    let sandbox = Sandbox::new(Backend::Sqlite);
    let server = sandbox.serve(&[]);
    let mut stream = TcpStream::connect(server.url("OTLP/HTTP").trim_start_matches("http://")).unwrap();
    let head = "POST /v1/traces HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n";
    write!(stream, "{head}Content-Length: {}\r\n\r\n", (64 << 20) + 1).unwrap();
    assert_eq!(BufReader::new(stream).lines().next().unwrap().unwrap(), "HTTP/1.1 413 Payload Too Large");
}

#[test]
fn a_lone_half_shows_once_it_has_waited() {
    let sandbox = configured(Backend::Sqlite, "settle_seconds = 1");
    let server = sandbox.serve(&[]);
    assert_eq!(export(&server, &one_call(1)[2..]), 200);
    eventually(|| Seen::read(&sandbox).edges(), ["(unknown caller) -> cart GET /items: 1"]);
    assert_eq!(export(&server, &one_call(1)[..2]), 200);
    eventually(|| Seen::read(&sandbox).edges(), calls_seen(1));
}

#[test]
fn a_port_in_use_or_a_bad_setting_is_one_clear_line() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let (taken, free) = (taken.local_addr().unwrap().to_string(), "127.0.0.1:0");
    let error = Sandbox::new(Backend::Sqlite).fails(&[
        "serve",
        "--listen",
        free,
        "--otlp-http",
        free,
        "--otlp-grpc",
        &taken,
    ]);
    assert_eq!(
        error.trim(),
        format!("error: {taken} is already in use; choose another address with --otlp-grpc")
    );
    for (setting, cause) in [("sampling = 10", "at most 1"), ("gc_schedule = 'daily'", "no cron schedule")] {
        let error = configured(Backend::Sqlite, setting).fails(&["gc"]);
        assert!(error.contains("blastline.toml:2") && error.contains(cause), "{error}");
    }
}

on_both_stores!(every_transport_is_acknowledged_in_its_own_form_and_counted);
