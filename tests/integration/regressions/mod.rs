//! The operations that got worse with a version, and an operation's series.

pub mod asking;
mod rollouts;
mod shop;
mod simulation;

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::Value;

use crate::support::Sandbox;
use crate::traces::spans::{Span, calls, protobuf, serves};

/// Requests to `web POST /pay`, each of which calls `cart GET /items`, and to `web GET /home`, which calls nothing.
pub struct Traffic {
    /// Minute 0 of the story. It is the start of an interval, three hours ago.
    start: DateTime<Utc>,
    spans: Vec<Span>,
    traces: u128,
}

/// What one request to `POST /pay` meets.
#[derive(Clone, Copy)]
pub struct Request {
    pub web: &'static str,
    pub cart: &'static str,
    pub web_fails: bool,
    pub cart_fails: bool,
    /// If so, it sends no span.
    pub cart_crashes: bool,
    pub cart_ms: i64,
    pub environment: &'static str,
}

pub const GOOD: Request = Request {
    web: "1.0",
    cart: "1.0",
    web_fails: false,
    cart_fails: false,
    cart_crashes: false,
    cart_ms: 20,
    environment: "production",
};
/// A new version of `cart` that fails, and its caller with it.
pub const BROKEN: Request = Request { cart: "2.0", cart_fails: true, web_fails: true, ..GOOD };

impl Traffic {
    pub fn new() -> Self {
        let start = DateTime::from_timestamp_secs((Utc::now().timestamp() / 300 - 36) * 300).unwrap();
        Self { start, spans: Vec::new(), traces: 0 }
    }

    pub fn time(&self, minute: i64) -> String {
        (self.start + TimeDelta::minutes(minute)).format("%FT%TZ").to_string()
    }

    /// Ten requests in each of these minutes. `request` is given their number in the minute.
    pub fn add(&mut self, minutes: std::ops::Range<i64>, request: impl Fn(i64) -> Request) -> &mut Self {
        for (minute, number) in minutes.flat_map(|minute| (0..10).map(move |number| (minute, number))) {
            let it = request(number);
            let start = (self.start.timestamp() + minute * 60 + number * 6) * 1_000_000_000;
            let finish = |span: Span, version, fails: bool, ms: i64| {
                let span = span.resource("service.version", version).at(start, start + ms * 1_000_000);
                if fails { span.failed() } else { span }
                    .resource("deployment.environment.name", it.environment)
            };
            let ms = it.cart_ms + number;
            let mut pay = vec![
                finish(serves("web", "POST /pay", 1, 0), it.web, it.web_fails, ms + 2),
                finish(calls("web", "GET http://cart/items", 2, 1), it.web, it.cart_fails, ms + 1),
                finish(serves("cart", "GET /items", 3, 2), it.cart, it.cart_fails, ms),
            ];
            pay.truncate(if it.cart_crashes { 2 } else { 3 });
            self.push(pay);
            self.push(vec![finish(serves("web", "GET /home", 1, 0), it.web, false, 3)]);
        }
        self
    }

    /// Adds one trace.
    pub fn push(&mut self, spans: Vec<Span>) {
        self.traces += 1;
        self.spans.extend(spans.into_iter().map(|span| span.trace(self.traces)));
    }

    pub fn import(&mut self, sandbox: &Sandbox) {
        sandbox.write("../spans.pb", protobuf(&std::mem::take(&mut self.spans)));
        sandbox.ok(&["ingest", "traces", "../spans.pb"]);
    }

    /// The regressions as of the end of the minute before this one.
    pub fn report(&mut self, sandbox: &Sandbox, minute: i64, arguments: &[&str]) -> Value {
        if !self.spans.is_empty() {
            self.import(sandbox);
        }
        sandbox.json(&[&["regressions", "--now", &self.time(minute)], arguments].concat())
    }
}

/// Each regression as `operation: measure with service version, state`.
#[track_caller]
fn lines(report: &Value) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let line = |it: &Value| {
        let deployment = &it["deployment"];
        let cause = format!("{} {}", text(&deployment["service"]), text(&deployment["to"]["version"]));
        format!(
            "{}: {} with {cause}, {}",
            text(&it["operation"]["name"]),
            text(&it["measure"]),
            text(&it["state"])
        )
    };
    report["regressions"].as_array().unwrap().iter().map(line).collect()
}
