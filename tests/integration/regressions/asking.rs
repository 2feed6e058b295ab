//! Regressions and series through each front end.

use serde_json::{Value, json};

use super::{BROKEN, GOOD, Request, Traffic, lines};
use crate::support::{Backend, Sandbox, Server, on_both_stores};
use crate::traces::seen::eventually;
use crate::traces::spans::serves;

const CART: &str = "\
from flask import Flask
app = Flask(__name__)

def count():
    return 1

def motto():
    return 'a'

@app.get('/items')
def items():
    return count()
";

/// `cart` in git. Its version 2.0 holds the guilty commit and a harmless one, and 3.0 another that reaches its route.
pub fn repository(backend: Backend) -> Sandbox {
    let sandbox =
        Sandbox::with_files(backend, &[("cart/Dockerfile", "FROM python\n"), ("cart/app.py", CART)]);
    sandbox.git(&["init"]);
    let mut source = CART.to_owned();
    for (subject, old, new, tag) in [
        ("Open the cart", "", "", Some("v1.0")),
        ("Count by <b>weight</b>", "return 1", "return 1 / 0", None),
        ("Change the motto", "'a'", "'b'", Some("v2.0")),
        ("Give a list", "return count()", "return [count()]", Some("v3.0")),
    ] {
        source = source.replacen(old, new, 1);
        sandbox.write("cart/app.py", &source);
        sandbox.commit(subject);
        tag.into_iter().for_each(|tag| _ = sandbox.git(&["tag", tag]));
    }
    sandbox.ok(&["index"]);
    sandbox
}

fn first_suspects(report: &Value) -> Vec<Value> {
    report["regressions"].as_array().unwrap().iter().map(|it| it["suspects"][0]["subject"].clone()).collect()
}

#[test]
fn suspects_are_those_of_the_deployment_that_broke_it_even_after_the_next() {
    let (sandbox, mut traffic) = (repository(Backend::Sqlite), Traffic::new());
    let report = traffic.add(0..10, |_| GOOD).add(10..50, |_| BROKEN).report(&sandbox, 50, &[]);
    assert_eq!(first_suspects(&report), ["Count by <b>weight</b>"; 2]);
    let report = traffic.add(50..70, |_| Request { cart: "3.0", ..BROKEN }).report(&sandbox, 70, &[]);
    assert_eq!(first_suspects(&report), ["Count by <b>weight</b>"; 2], "{report:#}");

    let text = sandbox.ok(&["regressions", "--now", &traffic.time(70), "--limit", "1"]);
    for part in [
        "2 regressions in 2 deployments of the last 2d",
        "cart GET /items: errors 0% -> 100%",
        "with cart 1.0 -> 2.0, deployed in production 60 minutes ago",
        "cart/app.py:5",
        "1 more regression",
    ] {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

#[test]
fn the_api_the_tool_the_metric_and_a_remote_command_agree() {
    let (sandbox, mut traffic) = (repository(Backend::Sqlite), Traffic::new());
    let local = traffic.add(0..10, |_| GOOD).add(10..15, |_| BROKEN).report(&sandbox, 15, &[]);
    let (server, now) = (sandbox.serve(&[]), traffic.time(15));
    let ask = |query: &str| server.get(&format!("/api/v1/regressions?now={now}&{query}"));
    assert_eq!(ask("").1, local);
    assert_eq!(traffic.report(&sandbox, 15, &["--server", server.url("API")]), local);
    assert_eq!(lines(&ask("service=web").1), ["POST /pay: errors with cart 2.0, ongoing"]);
    assert_eq!(ask("suspects=0").1["regressions"][0]["suspects"], json!([]));
    assert_eq!(ask("window=30d").1["basis"]["window"], "2d");
    assert_eq!(
        ["service=nope", "window=1m", "env=moon", "limit=x"].map(|it| ask(it).0),
        [404, 400, 400, 400]
    );

    let arguments =
        json!({"name": "get_regressions", "arguments": {"now": now, "window": "2d", "format": "json"}});
    let call = Server::client().post(format!("{}/mcp", server.url("API")));
    let call = call.header("Accept", "application/json, text/event-stream");
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": arguments});
    let answer: Value = call.send_json(body).unwrap().body_mut().read_json().unwrap();
    assert_eq!(answer["result"]["structuredContent"], local, "{answer}");

    let gauges = || {
        let text = server.get_text("/metrics").1;
        Vec::from_iter(
            text.lines().filter_map(|line| line.strip_prefix("blastline_regressions")).map(String::from),
        )
    };
    eventually(gauges, [r#"{deployed_service="cart",env="production",measure="errors"} 2"#]);
    traffic.add(15..25, |_| GOOD).import(&sandbox);
    eventually(gauges, [r#"{deployed_service="",env="",measure=""} 0"#]);
}

on_both_stores!(a_series_has_every_interval_its_versions_and_the_deployments_that_it_met);

fn a_series_has_every_interval_its_versions_and_the_deployments_that_it_met(backend: Backend) {
    let (sandbox, mut traffic) = (repository(backend), Traffic::new());
    traffic.add(0..7, |_| GOOD).add(7..15, |_| BROKEN).add(20..22, |_| GOOD).import(&sandbox);
    let (server, now) = (sandbox.serve(&[]), traffic.time(22));
    let ask = |query: &str| server.get(&format!("/api/v1/series?now={now}&endpoint={query}"));
    let column = |items: &Value, field: &str| {
        Value::from_iter(items.as_array().unwrap().iter().map(|it| it[field].clone()))
    };

    let own = ask("GET%20/items").1;
    assert_eq!(column(&own["points"], "time"), json!([0, 5, 10, 15, 20].map(|minute| traffic.time(minute))));
    assert_eq!(column(&own["points"], "calls"), json!([50, 50, 50, 0, 20]));
    assert_eq!(column(&own["points"], "error_rate"), json!([0.0, 0.6, 1.0, null, 0.0]));
    // The last interval is two minutes old.
    assert_eq!(
        column(&own["points"], "calls_per_second"),
        json!([0.166667, 0.166667, 0.166667, 0.0, 0.166667])
    );
    assert!((own["points"][0]["latency_ms"]["p99"].as_f64().unwrap() - 29.0).abs() < 29.0 / 16.0);
    let versions = &own["points"][1]["versions"];
    assert_eq!(
        (column(versions, "version"), column(versions, "errors")),
        (json!(["1.0", "2.0"]), json!([0, 30]))
    );

    let marks = json!([
        {"at": traffic.time(7), "service": "cart", "env": "production", "version": "2.0", "revision": null, "rollback": false},
        {"at": traffic.time(20), "service": "cart", "env": "production", "version": "1.0", "revision": null, "rollback": true},
    ]);
    assert_eq!([&own, &ask("POST%20/pay").1].map(|it| it["deployments"].clone()), [marks.clone(), marks]);
    assert_eq!(ask("GET%20/home").1["deployments"], json!([]));
    assert_eq!(column(&ask("GET%20/items&window=10m").1["points"], "calls"), json!([50, 0, 20]));
    assert_eq!([ask("count").0, ask("nothing_like_it").0], [400, 404]);
}

#[test]
fn a_sampler_that_keeps_every_failure_does_not_raise_the_rate() {
    let (sandbox, mut traffic) = (Sandbox::new(Backend::Sqlite), Traffic::new());
    let start = traffic.start.timestamp();
    // One request in 17 fails. From the second version on, one success in 16 is kept.
    for second in 0..2040 {
        let (time, is_new) = (start * 1_000_000_000 + second * 100_000_000, second >= 1020);
        let span = serves("web", "GET /home", 1, 0).at(time, time + 1_000_000);
        let span = span.resource("service.version", if is_new { "2.0" } else { "1.0" });
        match (second % 17, is_new) {
            (0, _) => traffic.push(vec![span.failed()]),
            (_, false) => traffic.push(vec![span]),
            (1, true) => traffic.push(vec![span.state("ot=th:f")]),
            (_, true) => {}
        }
    }
    let report = traffic.report(&sandbox, 5, &[]);
    assert_eq!((lines(&report).len(), report["deployments"].as_array().unwrap().len()), (0, 1));
    let series = sandbox.serve(&[]).get("/api/v1/series?endpoint=GET%20/home").1;
    let new = &series["points"][0]["versions"][1];
    assert_eq!(json!([new["calls"], new["errors"], new["error_rate"]]), json!([120, 60, 0.058824]));
}
