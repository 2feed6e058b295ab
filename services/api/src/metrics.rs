//! `/metrics`, in Prometheus's text format.
//!
//! Invariant: every label comes from a closed set or from a capped list of repositories or services,
//! never from a request.

use std::collections::BTreeMap;
use std::time::Instant;

use axum::Extension;
use axum::extract::{MatchedPath, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use blastline_engine::Engine;
use blastline_model::observed::{Receiver, RefusalCause};
use blastline_model::report::{Scope, Status};
use blastline_regression::{Regressions, State as RegressionState};
use prometheus::{CounterVec, GaugeVec, HistogramOpts, HistogramVec, Opts, Registry, Result, TextEncoder};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

/// Only the repositories that were indexed longest ago get a series.
const MAX_REPOSITORIES: usize = 1000;
const MAX_REGRESSED_SERVICES: usize = 1000;
const BUCKETS: [f64; 9] = [0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0];

/// How long answers took, by route and status.
#[derive(Clone)]
pub(crate) struct Requests(HistogramVec);

impl Default for Requests {
    fn default() -> Self {
        let options = HistogramOpts::new("http_request_duration_seconds", "How long the API took to answer.");
        Self(
            HistogramVec::new(options.buckets(BUCKETS.into()), &["route", "status"])
                .expect("the names are valid"),
        )
    }
}

pub(crate) fn routes() -> OpenApiRouter<Engine> {
    OpenApiRouter::new().routes(routes!(metrics))
}

pub(crate) async fn measure(
    Extension(requests): Extension<Requests>,
    request: Request,
    next: Next,
) -> Response {
    let route = request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str).to_owned();
    let started = Instant::now();
    let response = next.run(request).await;
    requests
        .0
        .with_label_values(&[route.as_str(), response.status().as_str()])
        .observe(started.elapsed().as_secs_f64());
    response
}

/// Counters and gauges for Prometheus. It answers even while the store does not.
#[utoipa::path(get, path = "/metrics", tag = "operations", responses((status = OK, body = String)))]
async fn metrics(
    State(engine): State<Engine>,
    Extension(requests): Extension<Requests>,
) -> impl IntoResponse {
    let status = engine.overview().status(&Scope::default()).await.ok();
    let regressions = if status.is_some() { engine.regressions().latest().await } else { None };
    scrape(&engine, status.as_ref(), regressions.as_deref(), requests)
        .map(|text| ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text))
        .map_err(|cause| {
            tracing::error!("cannot write the metrics: {cause}");
            StatusCode::INTERNAL_SERVER_ERROR
        })
}

/// `status` is `None` while the store is down.
fn scrape(
    engine: &Engine,
    status: Option<&Status>,
    regressions: Option<&Regressions>,
    requests: Requests,
) -> Result<String> {
    let scrape = Scrape(Registry::new_custom(Some("blastline".to_owned()), None)?);
    scrape.0.register(Box::new(requests.0))?;
    scrape.value("store_up", "Whether the store answered.", status.is_some().into())?;
    if let Some(status) = status {
        scrape.store(status)?;
    }
    if let Some(regressions) = regressions {
        scrape.regressions(regressions)?;
    }
    scrape.process(engine)?;
    TextEncoder.encode_to_string(&scrape.0.gather())
}

/// The figures of one request. The store and the engine do the counting, and these are copies.
struct Scrape(Registry);

impl Scrape {
    /// Adds a counter if the name ends in `_total`, and else a gauge.
    fn family<'a, const N: usize>(
        &self,
        name: &str,
        help: &str,
        labels: [&str; N],
        samples: impl IntoIterator<Item = ([&'a str; N], f64)>,
    ) -> Result<()> {
        let (options, samples) = (Opts::new(name, help), samples.into_iter());
        if name.ends_with("_total") {
            let counters = CounterVec::new(options, &labels)?;
            samples.for_each(|(labels, value)| counters.with_label_values(&labels).inc_by(value));
            self.0.register(Box::new(counters))
        } else {
            let gauges = GaugeVec::new(options, &labels)?;
            samples.for_each(|(labels, value)| gauges.with_label_values(&labels).set(value));
            self.0.register(Box::new(gauges))
        }
    }

    fn value(&self, name: &str, help: &str, value: u64) -> Result<()> {
        self.family(name, help, [], [([], value as f64)])
    }

    fn store(&self, status: &Status) -> Result<()> {
        let age = |time| status.now.signed_duration_since(time).num_seconds().max(0) as u64;
        self.value("repositories", "Repositories in the store.", status.repos.len() as u64)?;
        let mut oldest: Vec<_> = status.repos.iter().collect();
        oldest.sort_by_key(|repo| repo.indexed_at);
        let ages = oldest
            .iter()
            .take(MAX_REPOSITORIES)
            .map(|repo| ([repo.name.as_str()], age(repo.indexed_at) as f64));
        self.family(
            "index_age_seconds",
            "Time since each repository's graph was published.",
            ["repo"],
            ages,
        )?;
        if let Some(time) = status.traces.newest_span {
            self.value("newest_span_age_seconds", "Time since the newest span.", age(time))?;
        }
        let silent = status.traces.silent.len() as u64;
        self.value("silent_services", "Services whose spans have stopped for longer than usual.", silent)?;
        for (name, label, help, counts) in [
            ("nodes", "kind", "Nodes by kind.", &status.nodes),
            ("edges", "provenance", "Edges by provenance.", &status.provenances),
            ("runtime_edges", "age", "Runtime edges by age.", &status.ages),
        ] {
            self.family(
                name,
                help,
                [label],
                counts.iter().map(|(key, &count)| ([key.as_str()], count as f64)),
            )?;
        }
        let ingest = &status.traces.ingest;
        for (counter, &count) in &ingest.counters {
            let help = format!("Trace intake's running total of {}.", counter.replace('_', " "));
            self.value(&format!("{counter}_total"), &help, count)?;
        }
        // A series that began with the first refusal would show no increase for it.
        let pairs =
            Receiver::ALL.iter().flat_map(|receiver| RefusalCause::ALL.iter().map(move |it| (receiver, it)));
        let zeros = pairs.map(|(receiver, cause)| ([receiver.name(), cause.name()], 0.0));
        let refused =
            ingest.refused.iter().map(|it| ([it.receiver.name(), it.cause.name()], it.count as f64));
        let help = "Exports that were refused for good.";
        self.family("exports_refused_total", help, ["receiver", "cause"], zeros.chain(refused))?;
        self.value(
            "span_log_backlog",
            "Log entries that are acknowledged and not yet counted.",
            ingest.backlog,
        )
    }

    fn regressions(&self, report: &Regressions) -> Result<()> {
        let mut counts = BTreeMap::new();
        for regression in report.regressions.iter().filter(|it| it.state == RegressionState::Ongoing) {
            let (service, env) = (&regression.deployment.service, &regression.deployment.env);
            let labels = [service.as_str(), env.as_deref().unwrap_or_default(), regression.measure.name()];
            *counts.entry(labels).or_insert(0.0) += 1.0;
        }
        // Prometheus takes an empty label for none, so with no regression this is a plain zero.
        let none = counts.is_empty().then_some(([""; 3], 0.0));
        let help = "Operations that got worse with a deployment of the service, and still are.";
        let counts = counts.into_iter().take(MAX_REGRESSED_SERVICES).chain(none);
        self.family("regressions", help, ["deployed_service", "env", "measure"], counts)
    }

    fn process(&self, engine: &Engine) -> Result<()> {
        for (name, value, help) in engine.traces().metrics() {
            self.value(name, help, value)?;
        }
        let version = [([env!("CARGO_PKG_VERSION")], 1.0)];
        self.family("build_info", "Always 1; the label has the version.", ["version"], version)?;
        let used = engine.traces().buffers().map(|it| ([it.name], it.used as f64 / it.limit.max(1) as f64));
        let help = "How full each of trace intake's buffers is, from 0 to 1.";
        self.family("buffer_used_ratio", help, ["buffer"], used)?;

        let (jobs, unpaired) = (engine.jobs().runs().clone(), *engine.traces().unpaired());
        let halves = [(["client"], unpaired.client as f64), (["server"], unpaired.server as f64)];
        let help = "Halves of calls whose other half did not come in time.";
        self.family("spans_unpaired_total", help, ["half"], halves)?;
        // Prometheus keeps the label `job` for itself.
        let runs = jobs.iter().flat_map(|(&name, runs)| {
            [([name, "success"], runs.succeeded as f64), ([name, "failure"], runs.failed as f64)]
        });
        self.family("job_runs_total", "Runs of background jobs in this process.", ["task", "outcome"], runs)?;
        let seconds = jobs.iter().map(|(&name, runs)| ([name], runs.seconds));
        self.family("job_seconds_total", "Time spent in background jobs.", ["task"], seconds)?;
        let last =
            jobs.iter().filter_map(|(&name, runs)| Some(([name], runs.last_success?.timestamp() as f64)));
        self.family(
            "job_last_success_timestamp_seconds",
            "When each job last succeeded here.",
            ["task"],
            last,
        )
    }
}
