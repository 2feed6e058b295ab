//! The ways in which a bad version goes out, from spans to the answer.

use serde_json::{Value, json};

use super::{BROKEN, GOOD, Request, Traffic, lines};
use crate::support::{Backend, Sandbox, on_both_stores};
use crate::traces::spans::{CONSUMER, PRODUCER, serves, span};

const NONE: [&str; 0] = [];

fn both(measure: &str, state: &str) -> [String; 2] {
    ["GET /items", "POST /pay"].map(|name| format!("{name}: {measure} with cart 2.0, {state}"))
}

/// Twenty good minutes.
fn after_a_good_start() -> (Sandbox, Traffic) {
    let mut traffic = Traffic::new();
    traffic.add(0..20, |_| GOOD);
    (Sandbox::new(Backend::Sqlite), traffic)
}

on_both_stores!(a_callee_that_breaks_takes_its_caller_with_it_until_it_is_rolled_back);

fn a_callee_that_breaks_takes_its_caller_with_it_until_it_is_rolled_back(backend: Backend) {
    let (sandbox, mut traffic) = (Sandbox::new(backend), Traffic::new());
    // Both versions run within one interval.
    let report = traffic.add(0..2, |_| GOOD).add(2..3, |_| BROKEN).report(&sandbox, 3, &[]);
    assert_eq!(lines(&report), both("errors", "ongoing"));
    let caller = &report["regressions"][1];
    assert_eq!(caller["begins_at"]["name"], "GET /items");
    let figures = |side: &str| json!([caller[side]["calls"], caller[side]["errors"]]);
    assert_eq!((figures("before"), figures("after")), (json!([20, 0]), json!([10, 10])));
    assert_eq!(caller["deployment"]["at"], traffic.time(2));

    let report = traffic.add(3..7, |_| BROKEN).add(7..15, |_| GOOD).report(&sandbox, 15, &[]);
    assert_eq!(lines(&report), both("errors", "rolled_back"));

    let report = traffic.add(15..60, |_| GOOD).add(60..62, |_| BROKEN).report(&sandbox, 62, &[]);
    assert_eq!(lines(&report), [both("errors", "ongoing"), both("errors", "rolled_back")].concat());
    assert_eq!(lines(&traffic.report(&sandbox, 62, &["--window", "15m"])), both("errors", "ongoing"));
}

#[test]
fn a_harmless_deployment_is_judged_and_one_with_few_calls_is_a_gap() {
    let (sandbox, mut traffic) = after_a_good_start();
    let report = traffic.add(20..30, |_| Request { cart: "2.0", ..GOOD }).report(&sandbox, 30, &[]);
    assert_eq!((lines(&report), &report["gaps"]), (vec![], &json!([])));
    assert_eq!(report["deployments"][0]["from"]["version"], "1.0");
    assert!(sandbox.ok(&["regressions"]).starts_with("no regression in 1 deployment of the last 2d\n"));

    traffic.add(30..31, |number| Request { cart: if number == 9 { "3.0" } else { "2.0" }, ..GOOD });
    let report = traffic.report(&sandbox, 31, &[]);
    assert_eq!(report["gaps"][0]["reason"], "too few calls, before or since, to judge cart 3.0");
}

#[test]
fn a_slower_version_is_found_in_its_middle_or_in_its_tail() {
    for (slow_from, percentile) in [(0, 50), (8, 95)] {
        let (sandbox, mut traffic) = after_a_good_start();
        traffic.add(20..35, |at| Request {
            cart: "2.0",
            cart_ms: if at >= slow_from { 200 } else { 20 },
            ..GOOD
        });
        let report = traffic.report(&sandbox, 35, &[]);
        assert_eq!(lines(&report), both("latency", "ongoing"));
        assert_eq!(report["regressions"][0]["percentile"], percentile);
    }
}

#[test]
fn a_bad_canary_is_found_and_an_outage_that_it_shares_is_not() {
    let (sandbox, mut traffic) = after_a_good_start();
    traffic.add(20..30, |number| if number == 0 { BROKEN } else { GOOD });
    let report = traffic.report(&sandbox, 30, &[]);
    assert_eq!(lines(&report), both("errors", "ongoing"));
    assert_eq!(report["regressions"][1]["after"]["error_rate"], 1.0);

    let (sandbox, mut traffic) = after_a_good_start();
    traffic.add(20..30, |number| Request { cart: if number == 0 { "2.0" } else { "1.0" }, ..BROKEN });
    assert_eq!(lines(&traffic.report(&sandbox, 30, &[])), NONE);
}

#[test]
fn trouble_from_before_or_long_after_a_deployment_is_not_its_own() {
    let (sandbox, mut traffic) = after_a_good_start();
    traffic.add(20..30, |_| Request { cart: "1.0", ..BROKEN }).add(30..60, |_| BROKEN);
    assert_eq!(lines(&traffic.report(&sandbox, 60, &[])), NONE);

    let (sandbox, mut traffic) = after_a_good_start();
    traffic.add(20..50, |_| Request { cart: "2.0", ..GOOD }).add(50..90, |_| BROKEN);
    assert_eq!(lines(&traffic.report(&sandbox, 90, &[])), NONE);
}

#[test]
fn it_goes_on_through_the_next_version_until_one_mends_it() {
    let (sandbox, mut traffic) = after_a_good_start();
    traffic.add(20..60, |_| BROKEN).add(60..75, |_| Request { cart: "3.0", ..BROKEN });
    assert_eq!(lines(&traffic.report(&sandbox, 75, &[])), both("errors", "ongoing"));
    traffic.add(75..80, |_| Request { cart: "4.0", ..GOOD });
    assert_eq!(lines(&traffic.report(&sandbox, 80, &[])), both("errors", "recovered"));
}

#[test]
fn a_rollback_to_a_worse_version_is_a_regression() {
    let (sandbox, mut traffic) = (Sandbox::new(Backend::Sqlite), Traffic::new());
    let old = Request { cart: "1.0", ..BROKEN };
    traffic.add(0..10, |_| old).add(10..30, |_| Request { cart: "2.0", ..GOOD }).add(30..33, |_| old);
    let report = traffic.report(&sandbox, 33, &[]);
    assert_eq!(lines(&report)[0], "GET /items: errors with cart 1.0, ongoing");
    let deployment = &report["regressions"][0]["deployment"];
    assert_eq!((&deployment["rollback"], &deployment["at"]), (&json!(true), &json!(traffic.time(30))));
}

#[test]
fn of_two_services_deployed_together_the_one_where_it_begins_is_blamed() {
    let (sandbox, mut traffic) = after_a_good_start();
    let report = traffic.add(20..25, |_| Request { web: "2.0", ..BROKEN }).report(&sandbox, 25, &[]);
    assert_eq!(lines(&report), both("errors", "ongoing"));
    assert_eq!(report["regressions"][1]["also"][0]["service"], "web");

    let (sandbox, mut traffic) = after_a_good_start();
    traffic.add(20..25, |_| Request { web: "2.0", cart_fails: false, ..BROKEN });
    assert_eq!(lines(&traffic.report(&sandbox, 25, &[])), ["POST /pay: errors with web 2.0, ongoing"]);
}

#[test]
fn a_caller_that_fails_on_a_new_callees_good_answers_is_found() {
    let (sandbox, mut traffic) = after_a_good_start();
    let report = traffic.add(20..25, |_| Request { cart_fails: false, ..BROKEN }).report(&sandbox, 25, &[]);
    assert_eq!(lines(&report), ["POST /pay: errors with cart 2.0, ongoing"]);
    assert_eq!(report["regressions"][0]["begins_at"], Value::Null);
}

#[test]
fn a_version_that_crashes_without_a_span_is_known_by_its_callers() {
    let (sandbox, mut traffic) = after_a_good_start();
    let served = Request { cart: "2.0", ..GOOD };
    traffic.add(20..21, |number| if number == 0 { served } else { Request { cart_crashes: true, ..BROKEN } });
    traffic.add(21..24, |_| Request { cart_crashes: true, ..BROKEN });
    assert_eq!(lines(&traffic.report(&sandbox, 24, &[])), both("errors", "ongoing"));

    // Beside the old version, calls that are lost as they always were are not a canary's.
    let (sandbox, mut traffic) = (Sandbox::new(Backend::Sqlite), Traffic::new());
    let lost = Request { cart_crashes: true, ..BROKEN };
    traffic.add(0..20, |number| if number == 5 { lost } else { GOOD });
    traffic.add(20..50, |number| {
        [served, GOOD, GOOD, GOOD, GOOD, lost, GOOD, GOOD, GOOD, GOOD][number as usize]
    });
    assert_eq!(lines(&traffic.report(&sandbox, 50, &[])), NONE);
}

#[test]
fn a_consumer_that_fails_on_a_new_senders_messages_is_found() {
    let (sandbox, mut traffic) = (Sandbox::new(Backend::Sqlite), Traffic::new());
    let start = traffic.start.timestamp();
    for second in 0..60 {
        let (time, is_new) = ((start + second) * 1_000_000_000, second >= 40);
        let message = |service, kind, step, id, parent| {
            let span = span(service, kind, "orders", id, parent).with("messaging.system", "nats");
            span.with("messaging.destination.name", "orders").with("messaging.operation.type", step)
        };
        let sender = [serves("web", "POST /pay", 1, 0), message("web", PRODUCER, "send", 2, 1)];
        let mut spans =
            sender.map(|it| it.resource("service.version", if is_new { "2.0" } else { "1.0" })).to_vec();
        let consumer = message("mail", CONSUMER, "process", 3, 2);
        spans.push(if is_new { consumer.failed() } else { consumer });
        traffic.push(spans.into_iter().map(|it| it.at(time, time + 1000)).collect());
    }
    let report = traffic.report(&sandbox, 1, &[]);
    assert_eq!(lines(&report), ["orders: errors with web 2.0, ongoing"]);
    assert!(report["gaps"][0]["reason"].as_str().unwrap().starts_with("the spans of mail name no version"));
}

#[test]
fn each_environment_has_its_own_deployments() {
    let (sandbox, mut traffic) = after_a_good_start();
    traffic.add(0..10, |_| Request { environment: "staging", ..GOOD });
    traffic.add(10..25, |_| Request { environment: "staging", ..BROKEN });
    traffic.add(20..25, |_| Request { cart: "2.0", ..GOOD });
    let report = traffic.report(&sandbox, 25, &[]);
    assert_eq!(lines(&report), both("errors", "ongoing"));
    assert_eq!(report["regressions"][0]["deployment"]["env"], "staging");
    let production = traffic.report(&sandbox, 25, &["--env", "production"]);
    assert_eq!((lines(&production), &production["deployments"][0]["at"]), (vec![], &json!(traffic.time(20))));
}
