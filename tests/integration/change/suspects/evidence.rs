//! What traces show orders the suspects.

use std::process::Command;

use chrono::TimeDelta;
use serde_json::{Value, json};

use super::deployed::{commit_each, reasons};
use super::subjects;
use crate::change::{Repo, SHOP, list};
use crate::queries::spans::{CLIENT, Spans};
use crate::support::{Backend, Outcome, on_both_stores};

const SECRET: &str = "hunter2-of-ann";
const RULES: &str = "\
def limit(count):
    return count

def check(count):
    limit(count)
    return count
";

/// Version 1.1.0 changes the logic of `orders` and, in three places, of `stock` below it.
fn deployed(backend: Backend) -> Repo {
    let repo = Repo::new(backend, &[&SHOP[..], &[("stock/rules.py", RULES)]].concat());
    repo.edit("stock/app.py", "    return count - 1", "    return check(count) - 1");
    repo.edit("stock/app.py", "app = ", "from rules import check\napp = ");
    repo.git(&["tag", "v1.0.0", &repo.commit("Check")]);
    commit_each(
        &repo,
        &[
            ("Limit", "stock/rules.py", "    return count\n", "    return {0: 0}[count]\n"),
            ("Double", "stock/rules.py", "    return count\n", "    return count * 2\n"),
            ("Reserve", "stock/app.py", "reserve(1)", "reserve(1 + 1)"),
            ("Price", "orders/app.py", "return price()", "return price() + 1"),
        ],
    );
    repo.git(&["tag", "v1.1.0"]);
    repo.ok(&["index"]);
    repo
}

/// How one side of a request goes.
#[derive(Clone, Copy)]
enum Goes {
    Well,
    Badly,
    Slowly,
}
use Goes::{Badly, Slowly, Well};

fn set(spans: &mut Spans, goes: Goes) {
    (spans.failing, spans.millis) = (matches!(goes, Badly), if matches!(goes, Slowly) { 200 } else { 10 });
}

/// Ten orders on each version, which go in `orders` and in `stock` as given. `then` follows each of the later.
fn traffic(versions: [[Goes; 2]; 2], then: impl Fn(&mut Spans)) -> Spans {
    let mut spans = Spans::new();
    spans.time -= TimeDelta::minutes(40);
    for (version, [orders, stock]) in ["1.0.0", "1.1.0"].into_iter().zip(versions) {
        for _ in 0..10 {
            set(&mut spans, orders);
            let order = spans.request("orders", "POST /orders");
            set(&mut spans, stock);
            spans.call("orders", order, "stock", "POST /items");
            if version == "1.1.0" {
                then(&mut spans);
            }
        }
        spans.release(version);
        spans.time += TimeDelta::minutes(20);
    }
    spans
}

fn ask(repo: &Repo, mut spans: Spans) -> Value {
    spans.ingest(repo);
    repo.json(&["suspects", "POST /orders"])
}

fn symptoms(report: &Value) -> Vec<String> {
    let show = |it: &Value| format!("{} in {}", it["kind"], it["operation"]["name"]).replace('"', "");
    list(&report["symptoms"]).iter().map(show).collect()
}

#[test]
fn commits_rank_first_where_the_errors_or_the_time_begin() {
    for (after, symptom, first) in [
        ([Badly, Badly], "errors in POST /items", "Reserve"),
        ([Badly, Well], "errors in POST /orders", "Price"),
        ([Slowly, Slowly], "slowness in POST /items", "Reserve"),
        ([Slowly, Well], "slowness in POST /orders", "Price"),
    ] {
        let report = ask(&deployed(Backend::Sqlite), traffic([[Well, Well], after], |_| ()));
        assert_eq!(
            (symptoms(&report), subjects(&report)[0]),
            (vec![symptom.to_owned()], first),
            "{report:#}"
        );
        assert_eq!(subjects(&report)[3] == "Price", first != "Price");
        assert!(reasons(&report, first).contains("it runs in `POST /"));
    }
}

#[test]
fn errors_that_were_there_before_the_deployment_are_no_symptom() {
    let report = ask(&deployed(Backend::Sqlite), traffic([[Well, Badly], [Slowly, Badly]], |_| ()));
    assert_eq!(
        (symptoms(&report), subjects(&report)[0]),
        (vec!["slowness in POST /orders".to_owned()], "Price")
    );
}

#[test]
fn a_service_that_stops_answering_is_where_the_errors_begin() {
    let mut spans = traffic([[Well, Well]; 2], |_| ());
    spans.failing = true;
    for _ in 0..5 {
        let order = spans.request("orders", "POST /orders");
        let call = [("http.request.method", "POST"), ("url.full", "http://stock/items")];
        spans.span("orders", Some(order), CLIENT, "POST", &call);
    }
    spans.release("1.1.0");
    let report = ask(&deployed(Backend::Sqlite), spans);
    assert_eq!(
        (symptoms(&report), subjects(&report)[3]),
        (vec!["no_answer in POST /items".to_owned()], "Price")
    );
}

on_both_stores!(an_exceptions_frames_name_the_commit_and_the_line_and_its_message_is_not_kept);

fn an_exceptions_frames_name_the_commit_and_the_line_and_its_message_is_not_kept(backend: Backend) {
    let repo = deployed(backend);
    let script = format!(
        "import rules, traceback\ntry: rules.check('{SECRET}')\nexcept KeyError: print(traceback.format_exc())"
    );
    let mut python = Command::new("python3");
    let stack =
        Outcome::of(python.args(["-B", "-c", &script]).current_dir(repo.root().join("stock"))).success();
    assert!(stack.contains(SECRET));

    let throw = |spans: &mut Spans| spans.throw("KeyError", &format!("'{SECRET}'"), &stack);
    let report = ask(&repo, traffic([[Well, Well], [Badly, Badly]], throw));
    assert_eq!(subjects(&report), ["Limit", "Double", "Reserve", "Price"]);
    assert!(reasons(&report, "Limit").contains("`KeyError` is thrown at `stock/rules.py:2`, which it wrote"));
    let exception = &report["symptoms"][0]["exception"];
    assert_eq!(
        (&exception["type"], &exception["frames"][0]["function"]),
        (&json!("KeyError"), &json!("limit"))
    );
    let text = repo.ok(&["suspects", "POST /orders"]);
    assert!(
        text.contains("10 of 10 requests, against 0 of 10 before") && text.contains("which it wrote"),
        "{text}"
    );

    assert!(!report.to_string().contains(SECRET));
    for file in std::fs::read_dir(repo.db()).into_iter().flatten() {
        let bytes = std::fs::read(file.unwrap().path()).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&bytes).contains(SECRET));
    }
}

on_both_stores!(an_operation_keeps_a_bounded_number_of_exceptions_and_loses_no_count);

fn an_operation_keeps_a_bounded_number_of_exceptions_and_loses_no_count(backend: Backend) {
    let mut spans = traffic([[Well, Well]; 2], |_| ());
    spans.failing = true;
    for number in 0..100 {
        spans.request("orders", "POST /orders");
        spans.throw(&format!("Error{number}"), "", "");
    }
    spans.release("1.1.0");
    let report = ask(&deployed(backend), spans);
    let first = &report["symptoms"][0];
    assert!(first["exception"].is_null() && first["summary"].to_string().contains("68 of 110"), "{first}");
}

#[test]
fn a_failure_stops_beginning_in_the_caller_when_the_callees_spans_come_late() {
    let (repo, mut spans) = (deployed(Backend::Sqlite), traffic([[Well, Well], [Badly, Badly]], |_| ()));
    let export = spans.take();
    for service in ["orders", "stock"] {
        let is_own = |it: &&Value| it["resource"]["attributes"][0]["value"]["stringValue"] == service;
        let own = Vec::from_iter(list(&export["resourceSpans"]).iter().filter(is_own));
        repo.write("../spans.json", json!({"resourceSpans": own}).to_string());
        repo.ok(&["ingest", "traces", "../spans.json"]);
    }
    assert_eq!(symptoms(&repo.json(&["suspects", "POST /orders"])), ["errors in POST /items"]);
}

#[test]
fn since_takes_a_version_as_traces_spell_it() {
    let repo = deployed(Backend::Sqlite);
    let report = ask(&repo, traffic([[Well, Well], [Badly, Badly]], |_| ()));
    let since = repo.json(&["suspects", "POST /orders", "--since", "1.0.0", "--until", "1.1.0"]);
    assert_eq!((subjects(&since), &since["symptoms"]), (subjects(&report), &report["symptoms"]));
}
