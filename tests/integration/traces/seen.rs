//! Sends spans to the binary, and reads back what it stored as lines that a test can compare.

use std::time::{Duration, Instant};

use blastline_model::EdgeKind;
use blastline_model::observed::{Counter, Observations, ObservedParty, Party, PartyId, Traffic, Window};
use blastline_store::Store;
use chrono::{TimeDelta, Utc};

use super::spans::{Span, json, protobuf};
use crate::support::{Backend, Sandbox, Server};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(90);

pub struct Seen {
    pub observations: Observations,
    counters: std::collections::BTreeMap<String, u64>,
}

pub fn configured(backend: Backend, traces: &str) -> Sandbox {
    Sandbox::with_files(backend, &[("blastline.toml", &format!("[traces]\n{traces}"))])
}

pub fn import(sandbox: &Sandbox, spans: &[Span]) {
    sandbox.write("spans.pb", protobuf(spans));
    sandbox.ok(&["ingest", "traces", "spans.pb"]);
}

/// What spans count for. It must be the same whether they come together as protobuf into SQLite, or
/// into PostgreSQL as JSON in two imports, the later spans first.
#[track_caller]
pub fn paired(configuration: &str, spans: &[Span]) -> Seen {
    let together = configured(Backend::Sqlite, configuration);
    import(&together, spans);
    let apart = configured(Backend::Postgres, configuration);
    let (first, second) = spans.split_at(spans.len() / 2);
    for part in [second, first] {
        apart.write("spans.json", json(part).to_string());
        apart.ok(&["ingest", "traces", "spans.json"]);
    }
    let (together, apart) = (Seen::read(&together), Seen::read(&apart));
    assert_eq!((together.edges(), together.served()), (apart.edges(), apart.served()));
    together
}

/// The status, and the body.
pub fn post(url: &str, headers: &[(&str, &str)], body: &[u8]) -> Result<(u16, Vec<u8>), ureq::Error> {
    let request = Server::client().post(format!("{url}/v1/traces"));
    let mut response =
        headers.iter().fold(request, |request, &(name, value)| request.header(name, value)).send(body)?;
    Ok((response.status().as_u16(), response.body_mut().read_to_vec()?))
}

pub const PROTOBUF: (&str, &str) = ("Content-Type", "application/x-protobuf");

/// The status of an export over HTTP.
pub fn export(server: &Server, spans: &[Span]) -> u16 {
    post(server.url("OTLP/HTTP"), &[PROTOBUF], &protobuf(spans)).unwrap().0
}

#[track_caller]
pub fn eventually<T: PartialEq<U> + std::fmt::Debug, U: std::fmt::Debug>(
    mut look: impl FnMut() -> T,
    expected: U,
) {
    let started = Instant::now();
    while started.elapsed() < PATIENCE {
        if look() == expected {
            return;
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    assert_eq!(look(), expected);
}

pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work)
}

impl Seen {
    /// Where all spans are recent, it also checks that the counts by five minutes add up to the daily ones.
    #[track_caller]
    pub fn read(sandbox: &Sandbox) -> Self {
        let month = Window::ending(Utc::now());
        let by_day = Self::read_in(sandbox, month.clone());
        let by_interval = Self::read_in(sandbox, Window { length: TimeDelta::hours(12), ..month });
        let (all, recent) = (&by_day.observations, &by_interval.observations);
        if all.version == recent.version && all.services.iter().all(|it| it.first_seen >= recent.counted_from)
        {
            assert_eq!((by_interval.edges(), by_interval.served()), (by_day.edges(), by_day.served()));
        }
        by_day
    }

    pub fn read_in(sandbox: &Sandbox, window: Window) -> Self {
        block_on(async {
            let store = Store::open(&sandbox.db().parse().unwrap()).await.unwrap();
            let observations = store.observations(&window).await.unwrap();
            let counters = store.ingest_status().await.unwrap().counters;
            store.close().await;
            Self { observations, counters }
        })
    }

    pub fn counter(&self, counter: Counter) -> u64 {
        self.counters[counter.name()]
    }

    /// `->` is a call or a send, `<-` consumption, and `~>` a message followed to its consumer.
    pub fn edges(&self) -> Vec<String> {
        let edges = self.observations.edges.iter().map(|edge| {
            let arrow = if edge.kind == EdgeKind::RuntimeConsumes { "<-" } else { "->" };
            (edge.source, arrow, edge.target, &edge.traffic)
        });
        let flows =
            self.observations.flows.iter().map(|flow| (flow.producer, "~>", flow.consumer, &flow.traffic));
        let line = |(source, arrow, target, traffic)| {
            format!("{} {arrow} {}: {}", self.name(source), self.name(target), counts(traffic))
        };
        sorted(edges.chain(flows).map(line))
    }

    /// The requests that each operation served.
    pub fn served(&self) -> Vec<String> {
        let serving = self.observations.parties.iter().filter(|(_, observed)| {
            observed.party.service().is_some() && observed.traffic.last_seen.is_some()
        });
        sorted(serving.map(|(&id, observed)| format!("{}: {}", self.name(id), counts(&observed.traffic))))
    }

    #[track_caller]
    pub fn party(&self, name: &str) -> &ObservedParty {
        self.observations.parties.iter().find(|&(&id, _)| self.name(id) == name).expect(name).1
    }

    #[track_caller]
    pub fn edge(&self, source: &str, target: &str) -> &blastline_model::observed::RuntimeEdge {
        let mut edges = self.observations.edges.iter();
        edges.find(|edge| self.name(edge.source) == source && self.name(edge.target) == target).expect(target)
    }

    fn name(&self, id: PartyId) -> String {
        match &self.observations.parties[&id].party {
            Party::Operation { service, operation } => format!("{service} {operation}"),
            Party::Topic(topic) => format!("topic {}", topic.name),
            Party::Table { name, .. } => format!("table {name}"),
            Party::Peer { name, operation: Some(operation) } => format!("peer {name} {operation}"),
            Party::Peer { name, .. } => format!("peer {name}"),
            other => other.to_string(),
        }
    }
}

fn counts(traffic: &Traffic) -> String {
    let others =
        [(traffic.unanswered, "unanswered"), (traffic.errors, "failed"), (traffic.synthetic, "synthetic")];
    let others =
        others.into_iter().filter(|&(count, _)| count > 0).map(|(count, what)| format!(", {count} {what}"));
    traffic.calls.to_string() + &others.collect::<String>()
}

fn sorted(lines: impl Iterator<Item = String>) -> Vec<String> {
    let mut lines: Vec<_> = lines.collect();
    lines.sort();
    lines
}
