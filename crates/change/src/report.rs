//! What a change reaches, and what to make of it.
//!
//! Invariant: a released field keeps its name and meaning. Fields are only added.

use blastline_model::history::{Companion, HotSpot};
use blastline_model::named_enum;
use blastline_model::report::{Impact, Node, Site};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::risk;

/// A blast radius whose `changed` comes from a diff, with a verdict.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ChangeReport {
    pub repo: String,
    /// The commit that the change starts from; null for a patch whose base is not known.
    pub base: Option<String>,
    /// The commit that it ends at; null for uncommitted work and for a patch.
    pub head: Option<String>,
    pub mapping: Mapping,
    pub risk: Risk,
    /// Null unless a level to fail on was given or configured.
    pub gate: Option<Gate>,
    /// Those that stand, the gravest first.
    pub findings: Vec<Finding>,
    /// Findings that were accepted, and add no risk.
    pub accepted: Vec<Accepted>,
    /// From the base's CODEOWNERS, those of changed files first.
    pub owners: Vec<Owner>,
    /// Sorted by path.
    pub files: Vec<ChangedFile>,
    /// Files that the change leaves alone, though they usually change with one that it edits.
    #[serde(default)]
    pub usually_changes_with: Vec<Companion>,
    /// Changed functions that are complex, in files that change often.
    #[serde(default)]
    pub hot_spots: Vec<HotSpot>,
    #[serde(flatten)]
    pub impact: Impact,
}

impl ChangeReport {
    /// Whether a limit ended the walk behind the risk, or the one behind the list.
    pub fn is_cut(&self) -> bool {
        self.impact.complete_to_depth.is_some() || self.risk.rules.iter().any(|it| it.name == risk::WALK_CUT)
    }
}

named_enum! {
    /// How the diff was turned into definitions.
    pub enum Mapping as "mapping" {
        /// Both sides were parsed, and each definition's tokens compared.
        Tokens = (0, "tokens"),
        /// A patch's lines were looked up in the stored graph. Added definitions, renames and
        /// comments cannot be told apart.
        Lines = (1, "lines"),
    }
}

named_enum! {
    /// In rising order. `unknown` is last, so that it fails every gate.
    pub enum Level as "risk level" {
        None = (0, "none"),
        Low = (1, "low"),
        Medium = (2, "medium"),
        High = (3, "high"),
        Unknown = (4, "unknown"),
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Risk {
    /// That of the gravest rule.
    pub level: Level,
    /// Every rule that applies, the gravest first.
    pub rules: Vec<Rule>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Rule {
    /// A fixed word, such as `crosses_services`.
    pub name: String,
    pub level: Level,
    /// Why it applies. Names stand between backticks.
    pub reason: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Gate {
    pub fail_on: Level,
    pub failed: bool,
}

named_enum! {
    pub enum FindingKind as "finding kind" {
        /// A route, RPC or topic that is in use is removed or renamed.
        RemovedEndpointInUse = (0, "removed_endpoint_in_use"),
        /// A change breaks a Protobuf, GraphQL or OpenAPI contract, or drops a JSON field that is still read.
        IncompatibleContract = (1, "incompatible_contract"),
        /// A definition has another signature or name, or is gone, and some callers did not follow.
        CallersNotUpdated = (2, "callers_not_updated"),
        /// The change reaches a busy endpoint that no test does.
        UntestedBusyEndpoint = (3, "untested_busy_endpoint"),
        /// A route, RPC or consumer with no known caller is removed or renamed.
        RemovedEndpoint = (4, "removed_endpoint"),
        /// An endpoint loses middleware or a guard that it had.
        GuardRemoved = (5, "guard_removed"),
        /// A table or a column is dropped or renamed, and code still uses it.
        SchemaBreaksCode = (7, "schema_breaks_code"),
        /// A variable or key is removed or renamed where it is set, and is still read with no default.
        SettingMissing = (6, "setting_missing"),
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    /// The same from push to push: it depends on the kind and the subject, not on lines or traffic.
    pub id: String,
    pub kind: FindingKind,
    pub level: Level,
    /// One sentence. Names stand between backticks.
    pub message: String,
    /// The endpoint or definition that it is about.
    pub subject: Node,
    /// Where to point in the change.
    pub file: Option<String>,
    pub line: Option<u32>,
    /// Whether `file` and `line` are the base's, because the head no longer has the place.
    pub in_base: bool,
    /// Requests or messages seen in the window; null where there are no traces.
    pub calls: Option<u64>,
    pub last_seen: Option<DateTime<Utc>>,
    /// Who would break: the busiest first, then those found only in code. Of a lost guard, its endpoints.
    pub evidence: Vec<Caller>,
    /// How many more there are than `evidence` lists.
    pub omitted: usize,
}

/// One user of a finding's subject.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Caller {
    /// The calling operation or definition, or `(outside)`.
    pub name: String,
    pub service: Option<String>,
    /// Its node's id and repository, unless only traces have shown it.
    pub id: Option<String>,
    pub repo: Option<String>,
    /// Where its code makes the call.
    pub sites: Vec<Site>,
    /// Null for a caller that was found in code.
    pub calls: Option<u64>,
    pub last_seen: Option<DateTime<Utc>>,
    pub trace_ids: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Accepted {
    #[serde(flatten)]
    pub finding: Finding,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Owner {
    /// As CODEOWNERS writes it: `@user`, `@org/team` or an address.
    pub name: String,
    /// Their files that the change edits.
    pub changed: Vec<String>,
    /// Their other files that it reaches, tests aside.
    pub reached: Vec<String>,
    /// The services that run those files.
    pub services: Vec<String>,
}

named_enum! {
    pub enum FileStatus as "file status" {
        Added = (0, "added"),
        Removed = (1, "removed"),
        Modified = (2, "modified"),
        /// Perhaps modified too.
        Moved = (3, "moved"),
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = DiffFile)]
pub struct ChangedFile {
    /// In the head, or in the base for a removed file.
    pub path: String,
    /// Where a moved file was.
    pub previous_path: Option<String>,
    pub status: FileStatus,
    /// Why the graph does not show what the file affects, such as `binary`, `lock file`,
    /// `unparsed language` or `documentation`. Null when it does.
    pub uncovered: Option<String>,
}

impl ChangedFile {
    /// By its path on each side.
    pub fn new(before: Option<&str>, after: Option<&str>, uncovered: Option<String>) -> Self {
        let status = match (before, after) {
            (None, _) => FileStatus::Added,
            (_, None) => FileStatus::Removed,
            _ if before == after => FileStatus::Modified,
            _ => FileStatus::Moved,
        };
        let previous_path = before.filter(|_| status == FileStatus::Moved).map(str::to_owned);
        Self { path: after.or(before).unwrap_or_default().to_owned(), previous_path, status, uncovered }
    }
}
