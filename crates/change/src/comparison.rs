//! Both sides of a change, as whoever has the checkout worked them out.
//!
//! Invariant: it holds no source text, and a server needs nothing else to judge the change. Its
//! serde form goes over the wire, so fields are only added.

use blastline_archive::Portable;
use blastline_lang::contracts::Break;
use blastline_model::report::Change;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::edits::LostKey;
use crate::owners::Dialect;
use crate::{Acceptance, ChangedFile, Level};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Comparison {
    /// The commit that the change ends at, if it is one.
    pub head: Option<String>,
    pub files: Vec<ChangedFile>,
    pub edits: Vec<Edit>,
    pub breaks: Vec<Break>,
    pub lost_keys: Vec<LostKey>,
    pub base_graph: Side,
    pub head_graph: Side,
    /// As the base has them, so that a change cannot rewrite what it is judged by.
    pub policy: Policy,
    pub code_owners: Option<CodeOwners>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    /// The graph that is already in view: no definition differs.
    #[default]
    Same,
    /// This generation of the store that the comparison was made with.
    Stored(i64),
    /// That generation, with this change to it.
    Over(i64, Box<Portable>),
    /// A whole graph, or its difference from the other side.
    Graph(Box<Portable>),
}

/// One definition that differs between the sides, by its id in each.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edit {
    pub change: Change,
    pub before: Option<SmolStr>,
    pub after: Option<SmolStr>,
    /// It does what it did, as a definition that only moved does, and so has no radius unless a
    /// user was left behind.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_inert: bool,
    /// It only renames locals or rewords log calls. It has its radius, which adds no risk.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_cosmetic: bool,
    /// It only adds to a schema, sets a log's level, or updates a manifest short of a major version. It has
    /// its radius, which adds risk only where there is traffic.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_routine: bool,
    /// Whether a call that suited the old signature may not suit the new.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub breaks_callers: bool,
    /// The functions that now take another number of arguments, and that it calls as it did.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kept_calls: Vec<SmolStr>,
}

impl Edit {
    pub fn new(change: Change, before: Option<&SmolStr>, after: Option<&SmolStr>) -> Self {
        let (before, after) = (before.cloned(), after.cloned());
        Self {
            change,
            before,
            after,
            is_inert: false,
            is_cosmetic: false,
            is_routine: false,
            breaks_callers: false,
            kept_calls: Vec::new(),
        }
    }

    /// The id that reports give it: the head's, if it has one.
    pub fn id(&self) -> &str {
        self.after.as_deref().or(self.before.as_deref()).unwrap_or_default()
    }
}

/// The `[change]` section.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    pub fail_on: Option<Level>,
    /// An endpoint with this many calls in the window is busy.
    pub busy_calls: u64,
    pub accept: Vec<Acceptance>,
}

impl Default for Policy {
    fn default() -> Self {
        Self { fail_on: None, busy_calls: 100, accept: Vec::new() }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CodeOwners {
    pub text: String,
    /// The indexed folder's path from the top of the work tree, where patterns start.
    pub prefix: String,
    /// `None` if only the text can tell.
    #[serde(default)]
    pub dialect: Option<Dialect>,
}
