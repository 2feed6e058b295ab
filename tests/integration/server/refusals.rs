//! Refused exports: counted by receiver and cause, over replicas, and told in `status`, metrics and the log.

use serde_json::Value;
use tonic::Code;

use super::{grpc, send, token};
use crate::support::{Backend, Sandbox, Server, on_both_stores};
use crate::traces::seen::eventually;

const EXPORT: &str = "/opentelemetry.proto.collector.trace.v1.TraceService/Export";
const JSON: &str = "application/json";
const GRPC: &str = "application/grpc";

fn counts(sandbox: &Sandbox) -> Vec<String> {
    let row = |it: &Value| format!("{} {} {}", it["receiver"], it["cause"], it["count"]).replace('"', "");
    sandbox.json(&["status"])["traces"]["refused"].as_array().unwrap().iter().map(row).collect()
}

fn every_refusal_is_counted_once_under_its_cause(backend: Backend) {
    let sandbox = Sandbox::new(backend);
    let (exporter, reader) =
        (token(&sandbox, "exporter", "--scope ingest"), token(&sandbox, "ann", "--scope read"));
    let [server, replica] = [(); 2].map(|()| sandbox.serve(&["--otlp-max-bytes", "1000"]));
    let bearer = format!("Bearer {exporter}");
    let post = |server: &Server, port, path: &str, headers: &[(&str, &str)], body: &[u8]| {
        let headers = [&[("Authorization", bearer.as_str())], headers].concat();
        send("POST", &format!("{}{path}", server.url(port)), &headers, body).status().as_u16()
    };
    let (as_json, as_grpc, large) = ([("Content-Type", JSON)], [("Content-Type", GRPC)], [b' '; 2000]);

    let http = |path, headers: &[(&str, &str)], body: &[u8]| post(&server, "OTLP/HTTP", path, headers, body);
    assert_eq!(http("/v1/traces", &as_json, b"{}"), 200);
    assert_eq!(http("/v1/traces", &as_json, br#"{"resourceSpans": "hunter2"}"#), 400);
    assert_eq!(http("/hunter2", &as_json, b"{}"), 404);
    assert_eq!(http("/v1/logs", &as_json, b"{}"), 404);
    assert_eq!(http("/v1/traces", &as_json, &large), 413);
    assert_eq!(http("/v1/traces", &[("Content-Type", JSON), ("Content-Encoding", "br")], b"{}"), 415);
    for _ in 0..20 {
        assert_eq!(post(&replica, "OTLP/HTTP", "/v1/traces", &[("Content-Type", "text/plain")], b""), 415);
    }

    let codes = [None, Some(reader.as_str())].map(|it| grpc(server.url("OTLP/gRPC").parse().unwrap(), it, 1));
    assert_eq!(codes, [Code::Unauthenticated, Code::PermissionDenied]);
    post(&server, "OTLP/gRPC", EXPORT, &as_grpc, &[0, 0, 0, 0, 1, 0xff]);
    post(&server, "OTLP/gRPC", EXPORT, &[("Content-Type", GRPC), ("grpc-encoding", "snappy")], b"");
    // An exporter that has the wrong port must not be told that all is well.
    assert_eq!(post(&server, "OTLP/gRPC", "/v1/traces", &as_json, b""), 415);
    assert_eq!(post(&server, "API", "/v1/traces", &as_json, b""), 404);

    let lines = |server: &Server| server.log().iter().filter(|it| it.contains("refused an export")).count();
    eventually(|| [&server, &replica].map(lines), [11, 1]);
    assert!(replica.stop().success());
    let expected = [
        "http unreadable 1",
        "http wrong_path 1",
        "http too_large 1",
        "http unsupported_format 21",
        "http not_traces 1",
        "grpc unreadable 1",
        "grpc unauthenticated 1",
        "grpc forbidden 1",
        "grpc wrong_path 1",
        "grpc unsupported_format 1",
        "api wrong_path 1",
    ];
    eventually(|| counts(&sandbox), expected);

    let bearer = format!("Bearer {reader}");
    let metrics = send("GET", &format!("{}/metrics", server.url("API")), &[("Authorization", &bearer)], b"");
    let series = r#"blastline_exports_refused_total{cause="unsupported_format",receiver="http"} 21"#;
    assert!(metrics.body().contains(series), "{}", metrics.body());
    let told = [sandbox.ok(&["status"]), server.log().concat()].concat();
    assert!(told.contains("the request was OTLP over HTTP") && !told.contains("hunter2"), "{told}");
}

on_both_stores!(every_refusal_is_counted_once_under_its_cause);
