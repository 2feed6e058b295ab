//! What is asked and answered about regressions and series.
//!
//! Invariant: a released field keeps its name and meaning. Fields are only added.

use blastline_change::suspects::Suspect;
use blastline_model::named_enum;
use blastline_model::observed::Deployment;
use blastline_model::report::{Basis, Gap, Length, Node, Percentiles};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct RegressionsRequest {
    /// Only the regressions of this service's operations, or that came with its deployments.
    pub service: Option<String>,
    /// List at most this many regressions. The default is 20.
    pub limit: Option<u32>,
    /// List at most this many commits for each. The default is 3, and 0 looks for none.
    pub suspects: Option<u32>,
    /// Count only this environment.
    pub env: Option<String>,
    /// How far back to look for deployments, such as `2h`. The default, and the most that counts, is `2d`.
    #[param(value_type = Option<String>)]
    pub window: Option<Length>,
    /// Answer as of this time.
    pub now: Option<DateTime<Utc>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Regressions {
    /// Those that go on first, and then the latest first.
    pub regressions: Vec<Regression>,
    /// How many more there are, which are not listed because of `limit`.
    pub omitted: u32,
    /// The deployments that were judged, the latest first.
    pub deployments: Vec<Rollout>,
    /// How many tests were made. Each `p_value` allows for them all.
    pub comparisons: u32,
    pub gaps: Vec<Gap>,
    pub basis: Basis,
}

named_enum! {
    /// What got worse.
    pub enum Measure as "measure" {
        Errors = (0, "errors"),
        Latency = (1, "latency"),
    }
}

named_enum! {
    /// What has become of a regression.
    pub enum State as "state" {
        Ongoing = (0, "ongoing"),
        /// The version no longer serves, and an earlier one does.
        RolledBack = (1, "rolled_back"),
        /// The latest calls, to this version or a later one, are about as they were before.
        Recovered = (2, "recovered"),
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Regression {
    pub operation: Node,
    pub measure: Measure,
    /// For latency, the lowest of the percentiles 50, 95 and 99 that rose.
    pub percentile: Option<u8>,
    pub state: State,
    /// The deployment that it came with: of its own service, or of one that it relies on.
    pub deployment: Rollout,
    /// Other deployments of about that time, which fit it too.
    pub also: Vec<Rollout>,
    /// The operation of the deployed service that this one calls, if that got worse in the same way.
    pub begins_at: Option<Node>,
    /// Its requests with the version before, and its first requests with the new one.
    pub before: Figures,
    pub after: Figures,
    /// The chance of so large a rise in any of the comparisons, had nothing changed.
    pub p_value: f64,
    /// The likeliest first.
    pub suspects: Vec<Suspect>,
    /// Why commits may be missing from `suspects`.
    pub gaps: Vec<Gap>,
}

/// A version of a service, as its spans name it.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub struct Release {
    /// From `service.version`.
    pub version: Option<String>,
    /// From `vcs.ref.head.revision`.
    pub revision: Option<String>,
}

impl Release {
    pub(crate) fn of(deployment: &Deployment) -> Self {
        Self { version: deployment.version.clone(), revision: deployment.revision.clone() }
    }

    /// The name under which git is likeliest to know it.
    pub fn commit(&self) -> Option<&String> {
        self.revision.as_ref().or(self.version.as_ref())
    }
}

/// One version of a service taking over from another, or starting beside it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Rollout {
    pub service: String,
    pub env: Option<String>,
    pub from: Release,
    pub to: Release,
    /// The time of its first span.
    pub at: DateTime<Utc>,
    /// Whether `to` is older than `from`.
    pub rollback: bool,
}

/// Some of an operation's requests. Rates and percentiles allow for sampling.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Figures {
    pub calls: u64,
    pub errors: u64,
    /// What the calls stand for before sampling.
    pub estimated_calls: f64,
    /// From 0 to 1; null without calls.
    pub error_rate: Option<f64>,
    pub latency_ms: Option<Percentiles>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct SeriesRequest {
    /// An operation, such as `POST /checkout`, or its id.
    pub endpoint: String,
    /// The repository in which to look for it first.
    pub repo: Option<String>,
    /// Count only this environment.
    pub env: Option<String>,
    /// How far back to go, such as `2h`. The default, and the most that counts, is `2d`.
    #[param(value_type = Option<String>)]
    pub window: Option<Length>,
    /// Answer as of this time.
    pub now: Option<DateTime<Utc>>,
}

/// An operation's requests over time.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Series {
    pub operation: Node,
    pub step_seconds: u32,
    /// One for each step, the oldest first. They start no earlier than its service's first span, nor than
    /// the oldest counts that are kept. Empty if its service has sent no spans.
    pub points: Vec<Point>,
    /// The deployments of its service, and of the services that its requests relied on, the oldest first.
    pub deployments: Vec<Mark>,
    pub basis: Basis,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = SeriesPoint)]
pub struct Point {
    /// The start of the step.
    pub time: DateTime<Utc>,
    /// The estimated calls, over as much of the step as its service has been watched for.
    pub calls_per_second: f64,
    #[serde(flatten)]
    pub figures: Figures,
    /// The same by the version that served them, where spans name one.
    pub versions: Vec<VersionFigures>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct VersionFigures {
    #[serde(flatten)]
    pub release: Release,
    #[serde(flatten)]
    pub figures: Figures,
}

/// A version beginning to serve.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[schema(as = SeriesMark)]
pub struct Mark {
    pub at: DateTime<Utc>,
    pub service: String,
    pub env: Option<String>,
    #[serde(flatten)]
    pub release: Release,
    /// Whether it is older than the version that it followed.
    pub rollback: bool,
}
