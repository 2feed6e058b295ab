//! Counts by five minutes: short windows, versions, and the bound on what is kept.
//!
//! That they are as exact as the daily counts is checked by `Seen::read`, in every test of traces.

use blastline_model::observed::{Interval, ReleaseId, Window};
use blastline_store::Store;
use chrono::{DateTime, TimeDelta, Utc};
use serde_json::{Value, json};

use super::seen::{Seen, block_on, configured, import};
use super::spans::*;
use crate::generations::formats::{restore, testdata};
use crate::generations::sql::Sql;
use crate::support::{Backend, Sandbox, on_both_stores};

const MINUTE: i64 = 60_000;

/// One call, so many minutes before [`START`].
fn call_before(minutes: i64) -> [Span; 3] {
    one_call(minutes as u128 + 1).map(|span| span.during(-minutes * MINUTE, 10 - minutes * MINUTE))
}

fn start() -> DateTime<Utc> {
    DateTime::from_timestamp_nanos(*START)
}

/// The service map as of [`START`].
fn map(sandbox: &Sandbox, window: &str) -> Value {
    sandbox.json(&["services", "--window", window, "--now", &start().to_rfc3339()])
}

/// The number of rows, once it is checked against the number that the bound goes by.
#[track_caller]
fn rows(sandbox: &Sandbox) -> i64 {
    let mut sql = Sql::open(sandbox, "observations.db");
    let rows = sql.count("observed_intervals");
    assert_eq!(sql.count(&format!("observed_intervals_extent WHERE kept_rows = {rows}")), 1);
    rows
}

fn a_short_window_counts_only_its_own_minutes(backend: Backend) {
    let sandbox = Sandbox::new(backend);
    import(&sandbox, &[0, 12, 25, 110, 130, 30 * 60, 60 * 60].map(call_before).concat());
    let calls =
        ["5m", "15m", "2h", "36h", "7d"].map(|window| map(&sandbox, window)["edges"][0]["calls"].clone());
    assert_eq!(calls, [1, 2, 4, 6, 7]);
    assert_eq!(map(&sandbox, "90m")["basis"]["window"], "90m");
    assert!(sandbox.fails(&["services", "--window", "2m"]).contains("shorter than the five minutes"));

    // An hour before, the later calls had not been made. What was called earlier shows, without calls.
    let earlier = Window { length: TimeDelta::minutes(15), ..Window::ending(start() - TimeDelta::hours(1)) };
    assert_eq!(Seen::read_in(&sandbox, earlier).edges(), calls_seen(0));
}

fn requests_are_counted_by_their_own_version_and_by_those_that_they_relied_on(backend: Backend) {
    let sandbox = Sandbox::new(backend);
    let request = |trace: u128, version: &str| {
        let spans = [
            serves("web", "GET /cart", 1, 0),
            calls("web", "GET http://cart/items", 2, 1),
            serves("cart", "GET /items", 3, 2),
            calls("cart", "GET http://stock/levels", 4, 3),
            serves("stock", "GET /levels", 5, 4).resource("service.version", version),
        ];
        spans.map(|span| if version == "2" { span.failed() } else { span }.trace(trace))
    };
    let spans = [request(1, "1"), request(2, "1"), request(3, "2")];
    // The callee's spans come late, and some of the others twice.
    import(&sandbox, &spans.clone().map(|trace| trace[..4].to_vec()).concat());
    import(&sandbox, &spans.map(|trace| trace[2..].to_vec()).concat());

    let seen = Seen::read(&sandbox);
    let stock = seen.party("stock GET /levels").party.service().unwrap();
    let counted = |version| {
        let release = ReleaseId::named(stock, Some(version), None).unwrap();
        let rows = block_on(async {
            let store = Store::open(&sandbox.db().parse().unwrap()).await.unwrap();
            let rows =
                store.release_intervals(&seen.observations, &[release], &Window::ending(Utc::now())).await;
            store.close().await;
            rows.unwrap()
        });
        let name = |id| seen.observations.parties[&id].party.to_string();
        Value::from_iter(rows.iter().map(|row| (name(row.operation), json!([row.calls, row.errors]))))
    };
    assert_eq!(counted("1"), json!({"GET /cart": [2, 0], "GET /items": [2, 0], "GET /levels": [2, 0]}));
    assert_eq!(counted("2"), json!({"GET /cart": [1, 1], "GET /items": [1, 1], "GET /levels": [1, 1]}));
    // Three requests and their edges, one of the requests in two versions, and four reliances.
    assert_eq!(rows(&sandbox), 11);
}

fn past_the_bound_the_oldest_intervals_go_and_a_window_that_needs_them_says_so(backend: Backend) {
    // A call takes four rows.
    let sandbox = configured(backend, "max_interval_rows = 13");
    import(&sandbox, &[40, 30, 20].map(call_before).concat());
    assert_eq!((rows(&sandbox), &map(&sandbox, "1h")["basis"]["widened_to"]), (12, &Value::Null));
    import(&sandbox, &[10, 0].map(call_before).concat());
    // Too late for its interval, but not for its day.
    import(&sandbox, &call_before(35));
    assert_eq!(rows(&sandbox), 12);

    let (kept, widened) = (map(&sandbox, "20m"), map(&sandbox, "1h"));
    assert_eq!((&kept["edges"][0]["calls"], &kept["basis"]["widened_to"]), (&json!(3), &Value::Null));
    assert_eq!(widened["edges"][0]["calls"], 6);
    assert!(widened["basis"]["widened_to"].as_str().unwrap().ends_with("T00:00:00Z"));
    assert!(
        sandbox.ok(&["services", "--window", "1h"]).contains("counts by five minutes do not reach back 1h")
    );
}

fn intervals_are_kept_for_two_days_and_a_clock_set_ahead_takes_none(backend: Backend) {
    let sandbox = Sandbox::new(backend);
    sandbox.write("spans.pb", protobuf(&call_before(50 * 60)));
    sandbox.ok(&["ingest", "traces", "spans.pb", "--now", &(start() - TimeDelta::hours(49)).to_rfc3339()]);
    assert_eq!(rows(&sandbox), 4);
    sandbox.ok(&["gc", "--now", &(start() + TimeDelta::days(10)).to_rfc3339()]);
    assert_eq!(rows(&sandbox), 0);
    import(&sandbox, &[0, 49 * 60].map(call_before).concat());
    assert_eq!((rows(&sandbox), &map(&sandbox, "15m")["edges"][0]["calls"]), (4, &json!(1)));
}

fn rows_move_with_a_name_that_is_given_up_and_go_with_a_retired_service(backend: Backend) {
    let sandbox = configured(backend, "max_operations = 1");
    import(&sandbox, &[0, 20].map(call_before).concat());
    import(&sandbox, &[2, 3, 4, 5].map(|trace| serves("cart", "GET /busy", 1, 0).trace(trace)));
    assert_eq!(Seen::read(&sandbox).served()[0], "cart (other operations): 2");
    assert_eq!(rows(&sandbox), 10);
    sandbox.ok(&["retired", "remove", "cart", "--force"]);
    assert_eq!(rows(&sandbox), 4);
}

fn an_upgraded_store_counts_by_day_what_it_had_counted_before(backend: Backend) {
    let sandbox = restore(&testdata().join("8"), backend);
    let newest = sandbox.json(&["services", "--now", "2026-01-02T00:00:00Z"])["basis"]["newest_span"].clone();
    let newest: DateTime<Utc> = newest.as_str().unwrap().parse().unwrap();
    let at = |now: DateTime<Utc>| sandbox.json(&["services", "--window", "15m", "--now", &now.to_rfc3339()]);
    let (then, after) = (at(newest), at(Interval::of(newest).end() + TimeDelta::minutes(30)));
    assert!(
        then["edges"][0]["calls"].as_u64() > Some(0) && then["basis"]["widened_to"].is_string(),
        "{then}"
    );
    assert_eq!((&after["edges"][0]["calls"], &after["basis"]["widened_to"]), (&json!(0), &Value::Null));
}

on_both_stores!(
    a_short_window_counts_only_its_own_minutes,
    requests_are_counted_by_their_own_version_and_by_those_that_they_relied_on,
    past_the_bound_the_oldest_intervals_go_and_a_window_that_needs_them_says_so,
    intervals_are_kept_for_two_days_and_a_clock_set_ahead_takes_none,
    rows_move_with_a_name_that_is_given_up_and_go_with_a_retired_service,
    an_upgraded_store_counts_by_day_what_it_had_counted_before,
);
