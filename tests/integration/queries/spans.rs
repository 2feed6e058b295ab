//! Writes small traces as OTLP/JSON, and imports them as a user would.

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use serde_json::{Value, json};

use crate::support::Sandbox;

pub const SERVER: u8 = 2;
pub const CLIENT: u8 = 3;
pub const PRODUCER: u8 = 4;
pub const CONSUMER: u8 = 5;

/// A span's trace and its own number.
pub type Id = (u64, u64);

pub struct Spans {
    /// What the next spans will have.
    pub time: DateTime<Utc>,
    pub environment: Option<&'static str>,
    pub millis: i64,
    pub failing: bool,
    resources: Vec<Value>,
    next: u64,
}

fn attributes(pairs: &[(&str, &str)]) -> Value {
    pairs.iter().map(|(key, value)| json!({"key": key, "value": {"stringValue": value}})).collect()
}

impl Spans {
    pub fn new() -> Self {
        // On a whole second, so that no rounded duration depends on when the test runs.
        let time = Utc::now().trunc_subsecs(0) - TimeDelta::minutes(1);
        Self { time, environment: None, millis: 10, failing: false, resources: Vec::new(), next: 0 }
    }

    /// `service` may be `namespace/name`. Without a parent the span starts a trace.
    pub fn span(
        &mut self,
        service: &str,
        parent: Option<Id>,
        kind: u8,
        name: &str,
        own: &[(&str, &str)],
    ) -> Id {
        self.next += 1;
        let id = (parent.map_or(self.next, |(trace, _)| trace), self.next);
        let mut resource = match service.split_once('/') {
            Some((namespace, name)) => vec![("service.namespace", namespace), ("service.name", name)],
            None => vec![("service.name", service)],
        };
        resource.extend(self.environment.map(|name| ("deployment.environment.name", name)));
        let start = self.time.timestamp_nanos_opt().unwrap();
        let span = json!({
            "traceId": format!("{:032x}", id.0),
            "spanId": format!("{:016x}", id.1),
            "parentSpanId": parent.map(|(_, span)| format!("{span:016x}")).unwrap_or_default(),
            "kind": kind,
            "name": name,
            "startTimeUnixNano": start.to_string(),
            "endTimeUnixNano": (start + self.millis * 1_000_000).to_string(),
            "attributes": attributes(own),
            "status": {"code": if self.failing { 2 } else { 0 }},
        });
        self.resources.push(
            json!({"resource": {"attributes": attributes(&resource)}, "scopeSpans": [{"spans": [span]}]}),
        );
        id
    }

    /// A request from outside, such as `GET /items/{id}`.
    pub fn request(&mut self, service: &str, route: &str) -> Id {
        self.serve(service, None, route)
    }

    /// Both sides of a call from a span of `caller`.
    pub fn call(&mut self, caller: &str, parent: Id, service: &str, route: &str) -> Id {
        let method = route.split(' ').next().unwrap();
        let client = self.span(caller, Some(parent), CLIENT, method, &[("http.request.method", method)]);
        self.serve(service, Some(client), route)
    }

    fn serve(&mut self, service: &str, parent: Option<Id>, route: &str) -> Id {
        let (method, path) = route.split_once(' ').unwrap();
        self.span(service, parent, SERVER, route, &[("http.request.method", method), ("http.route", path)])
    }

    pub fn message(&mut self, producer: &str, parent: Id, topic: &str, consumer: &str) -> Id {
        let messaging = [("messaging.system", "kafka"), ("messaging.destination.name", topic)];
        let sent = self.span(producer, Some(parent), PRODUCER, topic, &messaging);
        self.span(consumer, Some(sent), CONSUMER, topic, &messaging)
    }

    /// Gives the spans since the last `take` that have no version yet this one.
    pub fn release(&mut self, version: &str) {
        for resource in &mut self.resources {
            let own = resource["resource"]["attributes"].as_array_mut().unwrap();
            if own.iter().all(|it| it["key"] != "service.version") {
                own.push(attributes(&[("service.version", version)])[0].take());
            }
        }
    }

    /// Has the latest span record an exception.
    pub fn throw(&mut self, kind: &str, message: &str, stack: &str) {
        let own = [("exception.type", kind), ("exception.message", message), ("exception.stacktrace", stack)];
        self.resources.last_mut().unwrap()["scopeSpans"][0]["spans"][0]["events"] =
            json!([{"name": "exception", "attributes": attributes(&own)}]);
    }

    /// The spans since the last call, as one export request.
    pub fn take(&mut self) -> Value {
        json!({"resourceSpans": std::mem::take(&mut self.resources)})
    }

    pub fn ingest(&mut self, sandbox: &Sandbox) {
        let file = sandbox.write("../spans.json", self.take().to_string());
        sandbox.ok(&["ingest", "traces", file.to_str().unwrap()]);
    }
}
