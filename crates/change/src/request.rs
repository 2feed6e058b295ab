//! What can be asked about a change.

use std::str::FromStr;

use blastline_model::EdgeKind;
use blastline_model::report::{ImpactRequest, Length, Scope};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::owners::Dialect;
use crate::{Comparison, Level};

/// A change, as someone with a checkout names it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Diff {
    /// Staged, unstaged and untracked work, against `HEAD`.
    Uncommitted,
    /// `BASE...HEAD`, `A..B`, or `BASE` for everything since the merge base, committed or not.
    Range(String),
    /// A unified diff, and the revision that it applies to if that is known.
    Patch { text: String, base: Option<String> },
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ChangeRequest {
    /// The repository that is changed. It may be left out when only one has the patch's files.
    pub repo: Option<String>,
    /// The commit that the change starts from.
    pub base: Option<String>,
    /// A unified diff. It is mapped by line if the server lacks the source.
    #[serde(alias = "diff")]
    pub patch: Option<String>,
    /// In place of a patch, both sides as the command line works them out.
    #[schema(value_type = Option<Object>)]
    pub comparison: Option<Box<Comparison>>,
    /// The gate fails at this risk and above.
    pub fail_on: Option<Level>,
    pub accept: Vec<Acceptance>,
    /// This and the next three narrow what is listed. Findings and risk always rest on the whole radius.
    pub max_depth: Option<u32>,
    pub min_confidence: Option<f64>,
    pub edge_kinds: Vec<EdgeKind>,
    pub limit: Option<u32>,
    /// Count only this environment.
    pub env: Option<String>,
    pub window: Option<Length>,
    /// Answer as of this time.
    pub now: Option<DateTime<Utc>>,
    /// The forge, if whoever compares the sides knows it.
    #[serde(skip)]
    pub dialect: Option<Dialect>,
}

impl ChangeRequest {
    pub fn scope(&self) -> Scope {
        Scope { env: self.env.clone(), window: self.window, now: self.now, at: None }
    }

    /// The question for the whole radius.
    pub fn whole(&self) -> ImpactRequest {
        ImpactRequest {
            env: self.env.clone(),
            window: self.window,
            now: self.now,
            ..ImpactRequest::default()
        }
    }

    /// The question for what is listed.
    pub fn listed(&self) -> ImpactRequest {
        let Self { max_depth, min_confidence, limit, .. } = *self;
        ImpactRequest {
            max_depth,
            min_confidence,
            limit,
            edge_kinds: self.edge_kinds.clone(),
            ..self.whole()
        }
    }
}

/// A finding that someone has decided to live with.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Acceptance {
    pub id: String,
    pub reason: String,
}

/// Reads `ID=REASON`.
impl FromStr for Acceptance {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once('=').map(|(id, reason)| (id.trim(), reason.trim())) {
            Some((id, reason)) if !id.is_empty() && !reason.is_empty() => {
                Ok(Self { id: id.to_owned(), reason: reason.to_owned() })
            }
            _ => Err("expected ID=REASON: a finding is accepted by its id, with a reason"),
        }
    }
}
