//! The commits that could have broken an endpoint.
//!
//! Invariant: a released field keeps its name and meaning. Fields are only added.

use blastline_model::named_enum;
use blastline_model::observed::Exception;
use blastline_model::report::{Basis, Change, Edge, Gap, Length, Node, Scope};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::edits::Manner;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct SuspectsRequest {
    /// What fails: an endpoint such as `POST /checkout`, an id, or any other target.
    pub endpoint: String,
    /// Look at the commits after this revision or deployed version, in place of those between the last two deployments.
    pub since: Option<String>,
    /// With `since`, the last commit to look at. The default is the latest.
    pub until: Option<String>,
    /// The repository in which to look for the endpoint first.
    pub repo: Option<String>,
    /// List at most this many commits. The default is 20.
    pub limit: Option<u32>,
    /// Count only this environment.
    pub env: Option<String>,
    /// How far back to count traffic, such as `7d`.
    #[param(value_type = Option<String>)]
    pub window: Option<Length>,
    /// Answer as of this time.
    pub now: Option<DateTime<Utc>>,
}

impl SuspectsRequest {
    pub fn scope(&self) -> Scope {
        Scope { env: self.env.clone(), window: self.window, now: self.now, ..Scope::default() }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Suspects {
    pub endpoint: Node,
    /// Which commits were looked at, and why those.
    pub ranges: Vec<CommitRange>,
    /// What got worse along the endpoint's calls, and where each trouble begins; the strongest first.
    #[serde(default)]
    pub symptoms: Vec<Symptom>,
    /// The likeliest first.
    pub suspects: Vec<Suspect>,
    /// How many commits were looked at.
    pub examined: u32,
    /// How many more could reach it, and are not listed because of `limit`.
    pub omitted: u32,
    pub gaps: Vec<Gap>,
    pub basis: Basis,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Symptom {
    pub kind: SymptomKind,
    /// Where it begins: the endpoint, or an operation that it needs.
    pub operation: Node,
    /// One sentence, with the figures.
    pub summary: String,
    /// What those requests recorded.
    pub exception: Option<Exception>,
}

named_enum! {
    pub enum SymptomKind as "symptom kind" {
        /// Requests fail, though none of their calls to a traced service does.
        Errors = (0, "errors"),
        /// Calls to it fail, and it sends no span for them.
        NoAnswer = (1, "no_answer"),
        /// Calls to it fail by their callers' account and not by its own, as with a status of 400.
        Refusals = (2, "refusals"),
        /// Requests that do not fail record an exception.
        Exceptions = (3, "exceptions"),
        /// It takes longer, by more than the operations that it calls do.
        Slowness = (4, "slowness"),
    }
}

named_enum! {
    pub enum ChosenBy as "choice of range" {
        /// The question gave `since`.
        Question = (0, "question"),
        /// The last two revisions that traces show deployed.
        Deployments = (1, "deployments"),
        /// Neither is known, so these are the latest commits.
        Recency = (2, "recency"),
    }
}

named_enum! {
    /// How well a commit's changes are known.
    pub enum Precision as "precision" {
        /// From a clone: the definitions whose tokens it changed.
        Definitions = (0, "definitions"),
        /// From the stored history: only its files.
        Files = (1, "files"),
        /// From the graphs of two indexed commits: what differs in size or in what it uses. It stands
        /// for every commit since the one indexed before.
        Generations = (2, "generations"),
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct CommitRange {
    pub repo: String,
    /// The services that were deployed so. Empty unless deployments chose it.
    pub services: Vec<String>,
    /// The revision after which it starts, as the question or the traces spell it.
    pub since: Option<String>,
    /// The revision at which it ends; null for the latest.
    pub until: Option<String>,
    pub chosen_by: ChosenBy,
    /// When `until` was first seen in traces.
    pub deployed_at: Option<DateTime<Utc>>,
    pub precision: Precision,
    pub commits: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Suspect {
    pub repo: String,
    pub commit: String,
    /// These three are null where only the commit's id is known.
    pub subject: Option<String>,
    pub author: Option<String>,
    pub time: Option<DateTime<Utc>>,
    /// From 0 to 1. It orders the commits, and is no probability.
    pub score: f64,
    /// Why it ranks where it does: what it changes, and how that fits the symptoms.
    #[serde(default)]
    pub reasons: Vec<String>,
    pub precision: Precision,
    /// What it changed that the endpoint needs, the most telling first; at most 10.
    pub hits: Vec<Hit>,
    /// Its other files in the folders of those services, such as manifests; at most 10.
    pub files: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = SuspectHit)]
pub struct Hit {
    #[serde(flatten)]
    pub node: Node,
    /// Null when only the file is known to have changed.
    pub change: Option<Change>,
    /// What sort of edit the commit made. Null without a clone.
    #[serde(default)]
    pub manner: Option<Manner>,
    /// A line that the commit wrote in it, as the range's last revision numbers them: one that an
    /// exception passed through, or else the first.
    #[serde(default)]
    pub changed_line: Option<u32>,
    /// The fewest edges from the endpoint.
    pub depth: u32,
    /// That of the weakest edge of `path`.
    pub confidence: f64,
    /// From the endpoint to this. Empty for the endpoint itself, for code that sets it up, and for what
    /// only a stack trace names.
    pub path: Vec<Edge>,
}

impl Hit {
    pub(super) fn new(node: Node, depth: u32, confidence: f64, path: Vec<Edge>) -> Self {
        Self { node, change: None, manner: None, changed_line: None, depth, confidence, path }
    }
}
