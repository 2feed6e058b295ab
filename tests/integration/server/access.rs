//! Tokens, and the guard on every port.

use serde_json::{Value, json};
use tonic::Code;

use super::{grpc, send, status, token};
use crate::support::{Backend, Sandbox, Server, on_both_stores};
use crate::traces::seen::{Seen, eventually};
use crate::traces::spans::calls_seen;

const PROBES: [&str; 2] = ["/healthz", "/readyz"];
/// What the router has besides its description.
const UNDESCRIBED: [(&str, &str); 4] =
    [("GET", "/api/v1/openapi.json"), ("GET", "/"), ("GET", "/assets/main.js"), ("POST", "/mcp")];
const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

/// Written apart from the guard's table, so that a slip in one shows against the other.
fn expected_scope(method: &str, path: &str) -> &'static str {
    match (method, path) {
        (_, "/api/v1/whoami" | "/api/v1/name") => "any",
        ("PUT" | "DELETE", _) | (_, "/api/v1/scip" | "/api/v1/repos/{repo}/test-coverage") => "write",
        _ => "read",
    }
}

#[test]
fn every_route_needs_its_scope() {
    let sandbox = Sandbox::with_files(Backend::Sqlite, &[("a.py", "def run(): ...\n")]);
    let tokens =
        [("read", "--scope read"), ("ingest", "--scope ingest"), ("write", "--scope write --repo *")]
            .map(|(scope, options)| (scope, token(&sandbox, scope, options)));
    let elsewhere = token(&sandbox, "elsewhere", "--scope write --repo other,team-*");
    let server = sandbox.serve(&["--listen", "0.0.0.0:0"]);
    let api = server.url("API");

    let bearer = format!("Bearer {}", tokens[0].1);
    let description = send("GET", &format!("{api}/api/v1/openapi.json"), &[("Authorization", &bearer)], b"");
    let description: Value = serde_json::from_str(description.body()).unwrap();
    let mut routes = Vec::from(UNDESCRIBED.map(|(method, path)| (method.to_owned(), path)));
    for (path, methods) in description["paths"].as_object().unwrap() {
        routes
            .extend(methods.as_object().unwrap().keys().map(|method| (method.to_uppercase(), path.as_str())));
    }
    assert!(routes.len() > 15, "{routes:?}");

    for (method, path) in routes {
        let url = format!("{api}{}", path.replace(['{', '}'], ""));
        let stranger = status(&method, &url, None);
        match path {
            _ if PROBES.contains(&path) => assert_eq!(stranger, 200),
            "/logout" => assert_eq!(stranger, 303),
            // These check a secret of their own.
            _ if path == "/login" || path.contains("/webhooks/") => {
                assert!(matches!(stranger, 401 | 404), "{path}")
            }
            _ => {
                for any in METHODS {
                    assert_eq!(
                        [None, Some("blt_wrong")].map(|it| status(any, &url, it)),
                        [401; 2],
                        "{any} {path}"
                    );
                }
                let needed = expected_scope(&method, path);
                for (scope, secret) in &tokens {
                    let answer = status(&method, &url, Some(secret));
                    let is_allowed = needed == *scope || needed == "any";
                    let is_right =
                        if is_allowed { !matches!(answer, 401 | 403 | 405) } else { answer == 403 };
                    assert!(
                        is_right,
                        "{method} {path} answered {answer} to `{scope}`; is it in the guard's table?"
                    );
                }
                assert!(
                    needed != "write" || status(&method, &url, Some(&elsewhere)) == 403,
                    "{method} {path}"
                );
            }
        }
    }
    assert_eq!(status("GET", &format!("{api}/no/such/page"), None), 401);
    assert_eq!(status("PATCH", &format!("{api}/api/v1/impact"), Some(&tokens[2].1)), 405);

    let [read, ingest, write] = tokens.each_ref().map(|(_, secret)| Some(secret.as_str()));
    let callers = [None, Some("blt_wrong"), read, write, ingest];
    let traces = format!("{}/v1/traces", server.url("OTLP/HTTP"));
    assert_eq!(callers.map(|caller| status("POST", &traces, caller)), [401, 401, 403, 403, 200]);
    let codes =
        [1, 2, 3, 4, 5].map(|at| grpc(server.url("OTLP/gRPC").parse().unwrap(), callers[at - 1], at as u128));
    let (stranger, denied) = (Code::Unauthenticated, Code::PermissionDenied);
    assert_eq!(codes, [stranger, stranger, denied, denied, Code::Ok]);
    assert!(server.stop().success());
    assert_eq!(Seen::read(&sandbox).edges(), calls_seen(1));
}

#[test]
fn beyond_loopback_a_server_starts_only_with_a_token_or_when_told_to() {
    let sandbox = Sandbox::new(Backend::Sqlite);
    let flags = ["--listen", "--otlp-http", "--otlp-grpc"];
    for exposed in flags {
        let ports = flags.map(|flag| [flag, if flag == exposed { "0.0.0.0:0" } else { "127.0.0.1:0" }]);
        let refusal = sandbox.fails(&[&["serve"], ports.as_flattened()].concat());
        assert!(refusal.contains("token create") && refusal.contains("--insecure"), "{refusal}");
    }

    let server = sandbox.serve(&["--listen", "0.0.0.0:0", "--insecure"]);
    let url = format!("{}/api/v1/status", server.url("API"));
    assert_eq!(send("GET", &url, &[("Host", "blastline.example")], b"").status(), 200);
    token(&sandbox, "first", "--scope read");
    eventually(|| status("GET", &url, None), 401);
}

#[test]
fn a_deployment_can_hand_over_its_first_tokens() {
    let sandbox = Sandbox::new(Backend::Sqlite);
    let [old, new, exporter] =
        ["old", "new", "exporter"].map(|name| format!("{name}-0123456789abcdefghijkl"));
    let mut command = sandbox.command(&["serve", "--listen", "0.0.0.0:0"]);
    command.env("BLASTLINE_READ_TOKEN", format!("{old}, {new}")).env("BLASTLINE_WRITE_TOKEN", &new);
    command.env("BLASTLINE_INGEST_TOKEN_FILE", sandbox.write("../secret", format!("\u{feff}{exporter}\r\n")));
    let server = Server::start(command);
    let scopes = [&old, &new, &exporter].map(|secret| {
        let headers = [("Authorization", &*format!("bearer {secret}"))];
        let answer = send("GET", &format!("{}/api/v1/whoami", server.url("API")), &headers, b"");
        serde_json::from_str::<Value>(answer.body()).unwrap()["scopes"].take()
    });
    assert_eq!(scopes, [json!(["read"]), json!(["read", "write"]), json!(["ingest"])]);

    let ports =
        ["serve", "--listen", "127.0.0.1:0", "--otlp-http", "127.0.0.1:0", "--otlp-grpc", "127.0.0.1:0"];
    let refusal =
        crate::support::Outcome::of(sandbox.command(&ports).env("BLASTLINE_READ_TOKEN", "hunter2")).failure();
    assert!(refusal.contains("at least 24") && !refusal.contains("hunter2"), "{refusal}");
}

fn a_token_works_from_its_creation_to_its_revocation(backend: Backend) {
    let sandbox = Sandbox::new(backend);
    let mut command = sandbox.command(&["serve", "--log-format", "json"]);
    command.env("BLASTLINE_LOG", "trace");
    let server = Server::start(command);
    let (api, url) = (server.url("API"), format!("{}/api/v1/status", server.url("API")));
    assert_eq!(status("GET", &url, None), 200);

    let expired = token(&sandbox, "old", "--scope read --days 1 --now 2020-01-01T00:00:00Z");
    eventually(|| status("GET", &url, None), 401);
    let secret = token(&sandbox, "ci", "--scope read,write --repo shop --days 1");
    assert_eq!([&secret, &expired].map(|it| status("GET", &url, Some(it))), [200, 401]);
    assert_eq!(status("GET", &format!("{url}?token={secret}"), None), 401);
    sandbox.ok(&["status", "--server", api, "--token", &secret]);
    assert!(sandbox.fails(&["status", "--server", api]).contains("BLASTLINE_TOKEN"));

    let listed = sandbox.json(&["token", "list"]);
    let first = &listed["tokens"][0];
    assert_eq!(
        json!([first["name"], first["scopes"], first["repos"]]),
        json!(["ci", ["read", "write"], ["shop"]])
    );
    assert!(sandbox.ok(&["token", "list"]).contains("expired 2020-01-02"));
    let stored =
        std::fs::read_dir(sandbox.db()).into_iter().flatten().map(|it| std::fs::read(it.unwrap().path()));
    let stored = stored.map(|bytes| String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned());
    assert!(stored.chain([listed.to_string()]).all(|text| !text.contains(&secret[4..])));

    assert!(!sandbox.fails(&["token", "revoke", &secret]).contains(&secret));
    sandbox.ok(&["token", "revoke", "old"]);
    sandbox.ok(&["token", "revoke", "ci"]);
    eventually(|| status("GET", &url, Some(&secret)), 401);
    assert_eq!(status("GET", &url, None), 401, "revoking the last token opened the server");

    let entries = || server.log().into_iter().map(|line| serde_json::from_str::<Value>(&line).expect(&line));
    eventually(|| entries().any(|it| it["token"] == "ci" && it["route"] == "/api/v1/status"), true);
    assert!(entries().all(|it| it["level"].is_string() && it["timestamp"].is_string()));
    assert!(entries().all(|it| !it.to_string().contains(&secret[4..])));
}

on_both_stores!(a_token_works_from_its_creation_to_its_revocation);

#[test]
fn a_token_that_makes_no_sense_is_not_made() {
    let sandbox = Sandbox::new(Backend::Sqlite);
    token(&sandbox, "ci", "--scope read");
    for (arguments, cause) in [
        ("ci --scope ingest", "there is a token named `ci`"),
        ("new --scope admin", "read, ingest or write"),
        ("new --scope write", "--repo"),
        ("new --scope read --repo shop", "limits only the scope `write`"),
        ("new --scope write --repo *-api", "only at the end"),
        ("a<b --scope read", "a token's name"),
    ] {
        let refusal =
            sandbox.fails(&["token", "create"].into_iter().chain(arguments.split(' ')).collect::<Vec<_>>());
        assert!(refusal.contains(cause), "{refusal}");
    }
    assert_eq!(sandbox.json(&["token", "list"])["tokens"].as_array().unwrap().len(), 1);
}

/// An exporter drops a batch on 401, and retries on 503.
#[test]
fn while_the_store_is_away_no_token_is_called_wrong() {
    let sandbox = Sandbox::new(Backend::Postgres);
    let known = token(&sandbox, "known", "--scope read");
    let server = sandbox.serve(&[]);
    let _outage = sandbox.database.as_ref().unwrap().outage();
    assert_eq!(status("POST", &format!("{}/v1/traces", server.url("OTLP/HTTP")), Some("blt_maybe")), 503);
    assert_eq!(grpc(server.url("OTLP/gRPC").parse().unwrap(), Some("blt_maybe"), 1), Code::Unavailable);
    assert_eq!(
        [Some(&*known), None].map(|it| status("GET", &format!("{}/metrics", server.url("API")), it)),
        [200, 401]
    );
}
