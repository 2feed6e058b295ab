//! What a person's browser may do, and what another site's page may not.

use super::{send, token};
use crate::support::{Backend, Sandbox, Server, on_both_stores};
use crate::traces::seen::eventually;

#[test]
fn a_browser_signs_in_with_a_form_and_gets_a_cookie_that_only_reads() {
    let sandbox = Sandbox::new(Backend::Sqlite);
    let secret = token(&sandbox, "ann", "--scope read,write --repo *");
    let exporter = token(&sandbox, "exporter", "--scope ingest");
    let (server, replica) = (sandbox.serve(&[]), sandbox.serve(&[]));
    let api = server.url("API");

    let form = send("GET", &format!("{api}/?target=a&b=c"), &[("Accept", "text/html")], b"");
    assert!(form.status() == 401 && form.body().contains(r#"value="/?target=a&#38;b=c""#), "{}", form.body());
    let sign_in = |token: &str, next: &str, origin: &str| {
        let fields = format!("token={token}&next={next}");
        send("POST", &format!("{api}/login"), &[("Origin", origin)], fields.as_bytes())
    };
    let again = sign_in("wrong", "/%22%3E%3Cscript%3E", api);
    assert!(again.status() == 401 && again.body().contains("&#34;&#62;&#60;script"), "{}", again.body());
    assert_eq!(sign_in(&exporter, "/", api).status(), 403);
    assert_eq!(sign_in(&secret, "/", "https://other.example").status(), 403);
    for away in ["//other.example", "https://other.example", "/%5Cother.example", "/%09/other.example"] {
        assert_eq!(sign_in(&secret, away, api).headers()["location"], "/");
    }

    let welcome = sign_in(&secret, "/%3Ftarget%3Da", api);
    assert_eq!(
        (welcome.status().as_u16(), welcome.headers()["location"].to_str().unwrap()),
        (303, "/?target=a")
    );
    let cookie = welcome.headers()["set-cookie"].to_str().unwrap();
    assert!(cookie.contains("HttpOnly") && cookie.contains("SameSite") && !cookie.contains(&secret[4..]));
    let cookie = format!("theme=dark; {}", cookie.split(';').next().unwrap());
    let ask = |method, path: &str, site| {
        let headers = [("Cookie", &*cookie), ("Sec-Fetch-Site", site)];
        send(method, &format!("{}{path}", replica.url("API")), &headers, b"").status().as_u16()
    };
    assert_eq!(ask("GET", "/api/v1/status", "cross-site"), 200);
    assert_eq!(["same-origin", "same-site"].map(|site| ask("POST", "/api/v1/impact", site)), [400, 403]);
    assert_eq!(ask("POST", "/api/v1/scip", "same-origin"), 403);
    sandbox.ok(&["token", "revoke", "ann"]);
    eventually(|| ask("GET", "/api/v1/status", "same-origin"), 401);
}

/// The cookie of a new session, as `NAME=VALUE`.
fn sign_in(server: &Server, secret: &str) -> String {
    let welcome =
        send("POST", &format!("{}/login", server.url("API")), &[], format!("token={secret}").as_bytes());
    welcome.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap().to_owned()
}

fn with_cookie(server: &Server, method: &str, path: &str, cookie: &str) -> u16 {
    send(method, &format!("{}{path}", server.url("API")), &[("Cookie", cookie)], b"").status().as_u16()
}

fn signing_out_ends_one_session_on_every_replica_for_good(backend: Backend) {
    let sandbox = Sandbox::new(backend);
    let secret = token(&sandbox, "ann", "--scope read");
    let (server, replica) = (sandbox.serve(&[]), sandbox.serve(&[]));
    let (laptop, phone) = (sign_in(&server, &secret), sign_in(&server, &secret));
    let reads = |server: &Server, cookie: &str| with_cookie(server, "GET", "/api/v1/status", cookie);
    assert_eq!(reads(&replica, &laptop), 200);

    assert_eq!(with_cookie(&server, "POST", "/logout", &laptop), 303);
    assert_eq!([&server, &replica, &sandbox.serve(&[])].map(|it| reads(it, &laptop)), [401; 3]);
    assert_eq!(reads(&replica, &phone), 200);
    assert_eq!([&laptop, &phone].map(|it| with_cookie(&server, "GET", "/login", it)), [401, 303]);

    // Nothing that is made from the ended cookie works.
    let parts: Vec<_> = laptop.split('.').collect();
    let [proof, id, expiry, seal] = parts[..] else { panic!("{laptop}") };
    let edits = [
        proof.to_owned(),
        format!("{proof}.{id}0.{expiry}.{seal}"),
        format!("{proof}.{}.{expiry}.{seal}", id.to_uppercase()),
        format!("{proof}.{id}.+{expiry}.{}", seal.to_uppercase()),
    ];
    assert_eq!(edits.map(|it| reads(&server, &it)), [401; 4]);
}

on_both_stores!(signing_out_ends_one_session_on_every_replica_for_good);

#[test]
fn a_store_that_only_reads_lets_a_browser_in_and_says_that_it_cannot_record_its_leaving() {
    let sandbox = Sandbox::new(Backend::Postgres);
    let secret = token(&sandbox, "ann", "--scope read");
    let db = format!("{}%20-c%20default_transaction_read_only%3Don", sandbox.db());
    let server = sandbox.serve(&["--db", &db]);
    let cookie = sign_in(&server, &secret);
    let steps = [("GET", "/api/v1/status"), ("POST", "/logout"), ("GET", "/api/v1/status")];
    assert_eq!(steps.map(|(method, path)| with_cookie(&server, method, path, &cookie)), [200, 503, 401]);
}

#[test]
fn without_tokens_every_loopback_port_checks_host_and_origin() {
    let sandbox = Sandbox::new(Backend::Sqlite);
    let server = sandbox.serve(&["--allow-host", "dev.test"]);
    for (name, value, is_allowed) in [
        ("Host", "host.docker.internal:4318", true),
        ("Host", "DEV.test", true),
        ("Host", "rebound.example:4318", false),
        ("Origin", "https://other.example", false),
    ] {
        let headers = [(name, value), ("Content-Type", "application/json")];
        let post = |port, path| send("POST", &format!("{}{path}", server.url(port)), &headers, b"{}");
        assert_eq!(post("OTLP/HTTP", "/v1/traces").status() == 200, is_allowed, "{value}");
        assert_eq!(post("API", "/api/v1/impact").status() != 403, is_allowed, "{value}");
        assert_eq!(post("OTLP/gRPC", "/other").headers()["grpc-status"] != "7", is_allowed, "{value}");
    }
}
