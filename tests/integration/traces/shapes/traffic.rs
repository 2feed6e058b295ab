//! What is counted with a call: its environment, errors, time, weight and purpose.

use blastline_model::observed::{Age, Counter, Window};
use chrono::{TimeDelta, Utc};

use crate::support::{Backend, Sandbox, on_both_stores};
use crate::traces::seen::{Seen, import, paired};
use crate::traces::spans::*;

fn a_call_takes_its_callers_environment(backend: Backend) {
    let between = |caller, callee, trace| {
        let [entry, client, server] = one_call(trace);
        let [entry, client] = [entry, client].map(|span| span.resource("deployment.environment", caller));
        [entry, client, server.resource("deployment.environment.name", callee)]
    };
    let sandbox = Sandbox::new(backend);
    let spans = [
        between("production", "production", 1),
        between("staging", "staging", 2),
        between("staging", "production", 3),
    ];
    import(&sandbox, &spans.concat());
    let within = |name: &str| {
        Seen::read_in(&sandbox, Window { environment: Some(name.into()), ..Window::ending(Utc::now()) })
    };
    assert_eq!(within("production").edges(), calls_seen(1));
    assert_eq!(within("staging").edges(), calls_seen(2));
    assert_eq!(Seen::read(&sandbox).edges(), calls_seen(3));
    assert_eq!(within("staging").observations.environments, ["production", "staging"]);
}

#[test]
fn health_checks_and_synthetic_callers_count_apart_with_all_that_they_set_off() {
    let marked = |trace, key, value: &str| {
        let [entry, client, server] = one_call(trace);
        [entry.with(key, value), client, server]
    };
    let spans = [
        &marked(1, "user_agent.original", "kube-probe/1.31")[..],
        &marked(2, "user_agent.synthetic.type", "test"),
        &marked(3, "http.user_agent", "Mozilla/5.0 k6/1.0"),
        &marked(4, "app.canary", "true"),
        &marked(5, "app.canary", "false"),
        &[serves("web", "GET /healthz", 1, 0).trace(6), serves("web", "GET /status/db", 1, 0).trace(7)],
        &[span("web", SERVER, "grpc.health.v1.Health/Check", 1, 0).trace(8)],
        &[
            calls("prober", "GET http://cart/items", 1, 0).trace(9),
            serves("cart", "GET /items", 2, 1).trace(9),
        ],
    ]
    .concat();
    let rules = "synthetic = { user_agents = ['k6/'], attributes = ['app.canary'], paths = ['/status/*'], services = ['prober'] }";
    assert_eq!(
        paired(rules, &spans).served()[..],
        [
            "cart GET /items: 1, 5 synthetic",
            "prober call GET /items: 0, 1 synthetic",
            "web GET /cart: 1, 4 synthetic",
            "web GET /healthz: 0, 1 synthetic",
            "web GET /status/db: 0, 1 synthetic",
            "web grpc.health.v1.Health/Check: 0, 1 synthetic",
        ]
    );
    assert!(!paired("synthetic.defaults = false", &spans).served().concat().contains("synthetic"));
}

#[test]
fn each_version_is_a_deployment_with_its_first_and_last_sighting() {
    let build = |version, days, trace| {
        let span = serves("web", "GET /a", 1, 0).resource("service.version", version);
        span.resource("vcs.ref.head.revision", &format!("rev-{version}")).days_ago(days).trace(trace)
    };
    let seen = paired("", &[build("1", 5, 1), build("2", 1, 2), build("1", 9, 3), build("2", 4, 4)]);
    let days = |time: chrono::DateTime<Utc>| (Utc::now() - time).num_days();
    let deployments = seen.observations.services[0].deployments.iter().map(|it| {
        (
            it.version.as_deref().unwrap(),
            it.revision.as_deref().unwrap(),
            days(it.first_seen),
            days(it.last_seen),
        )
    });
    assert_eq!(deployments.collect::<Vec<_>>(), [("1", "rev-1", 9, 5), ("2", "rev-2", 4, 1)]);
}

#[test]
fn sampled_calls_are_seen_and_estimated_apart() {
    let ads = serves("ads", "GET /ads", 1, 0).trace(3);
    let spans = [&one_call(1).map(|span| span.state("ot=th:c"))[..], &one_call(2), &[ads]].concat();
    let seen = paired("sampling = 0.1\nsampling_by_service.ads = 0.5", &spans);
    let traffic = &seen.edge("web GET /cart", "cart GET /items").traffic;
    assert_eq!((traffic.calls, traffic.estimated), (2, 14.0));
    assert_eq!(seen.party("ads GET /ads").traffic.estimated, 2.0);
    assert_eq!(paired("", &spans).party("cart GET /items").traffic.estimated, 5.0);
}

#[test]
fn a_clock_at_zero_or_in_the_future_makes_no_edge_dead_or_immortal() {
    let sandbox = Sandbox::new(Backend::Sqlite);
    let clocks = [(0, 0), (*START + 900 * DAY, *START + 901 * DAY), (-1, -1), (*START, 0), (0, *START)];
    let spans = clocks
        .into_iter()
        .zip(1..)
        .flat_map(|((start, end), trace)| one_call(trace).map(|span| span.at(start, end)));
    import(&sandbox, &spans.collect::<Vec<_>>());
    let seen = Seen::read(&sandbox);
    assert_eq!(seen.edges(), calls_seen(5));
    assert_eq!(seen.counter(Counter::Retimed), 9);
    assert_eq!(seen.party("cart GET /items").traffic.age(Utc::now()), Some(Age::Active));
    assert_eq!(Seen::read_in(&sandbox, Window::ending(Utc::now() + TimeDelta::days(91))).edges(), [""; 0]);
}

#[test]
fn a_4xx_fails_the_call_but_not_the_endpoint() {
    let answered = |status: i64, trace| {
        let [entry, client, server] = one_call(trace);
        [
            entry,
            client.with("http.response.status_code", status),
            server.with("http.status_code", status.to_string()),
        ]
    };
    let seen = paired("", &[answered(200, 1), answered(409, 2), answered(503, 3)].concat());
    assert_eq!(seen.edges()[1], "web GET /cart -> cart GET /items: 3, 2 failed");
    assert_eq!(seen.served()[0], "cart GET /items: 3, 1 failed");
}

#[test]
fn an_edge_keeps_latency_days_and_five_trace_ids() {
    let recent = (1..=100).flat_map(|trace| one_call(trace).map(|span| span.during(0, trace as i64)));
    let seen = paired("", &recent.chain(one_call(101).map(|span| span.days_ago(3))).collect::<Vec<_>>());
    let traffic = &seen.edge("web GET /cart", "cart GET /items").traffic;
    for (fraction, millis) in [(0.5, 50.0), (0.99, 99.0)] {
        assert!((traffic.latency.percentile_ms(fraction).unwrap() / millis - 1.0).abs() <= 0.0625);
    }
    assert_eq!((traffic.days[0].calls, traffic.calls, traffic.confidence(Utc::now())), (1, 101, 0.85));
    assert_eq!(traffic.trace_ids.len(), 5);
    assert!(traffic.trace_ids.iter().all(|id| (1..=100).contains(&u128::from_be_bytes(id.0))));
}

on_both_stores!(a_call_takes_its_callers_environment);
