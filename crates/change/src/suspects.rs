//! Which recent commits could have broken an endpoint, and which of them the traces point to.
//!
//! | Step | Module | Gives |
//! |---|---|---|
//! | What did the deployment change that reaches the endpoint? | `leads` | A *lead* for each such definition |
//! | Which commits changed each? | `blame` | A *touch* for each commit and lead |
//! | What got worse, and where does that begin? | `evidence` | The *symptoms* |
//! | How well does a touch explain them? | `weight`, `frames` | Its weight, with the reasons |
//!
//! Without a clone there is no diff, and `needs` stands in for the first two steps.
//!
//! Invariant: a commit is a suspect only for code that the endpoint needs or was seen to run, in a
//! service that was deployed with it. Evidence orders the suspects, and never removes one.

mod blame;
mod deployments;
mod evidence;
mod frames;
mod leads;
mod needs;
mod render;
mod report;
mod weight;

use std::collections::BTreeSet;

use blastline_graph::rounded;
use blastline_graph::words::list;
use blastline_model::report::Change;
use chrono::{DateTime, Utc};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

pub use self::blame::{FileStory, Touch, mark_undone, touches};
pub use self::deployments::{Deployed, deployed, names_in_git};
pub use self::evidence::{Evidence, Recorded, operations_to_read};
pub use self::leads::{Goal, Lead, SetUp, Way, ways};
pub use self::needs::{Needs, services_behind};
pub use self::render::render;
pub use self::report::{
    ChosenBy, CommitRange, Hit, Precision, Suspect, Suspects, SuspectsRequest, Symptom, SymptomKind,
};
use self::weight::Weighed;

const MAX_LISTED: usize = 10;
/// What a commit's best hits count for, so that a sweeping commit does not win by its size.
const SHARES: [f64; 3] = [1.0, 0.15, 0.05];
/// A repository's first commit adds everything, which says nothing of what broke.
const FIRST_COMMIT: f64 = 0.01;

/// A commit, and what is known of its changes.
#[derive(Debug, Clone, Default)]
pub struct Landed {
    pub id: String,
    pub subject: Option<String>,
    pub author: Option<String>,
    pub time: Option<DateTime<Utc>>,
    pub is_first: bool,
    /// Under their latest names.
    pub files: Vec<String>,
    pub changes: KnownChanges,
}

#[derive(Debug, Clone, Default)]
pub enum KnownChanges {
    /// Nothing but its files.
    #[default]
    Files,
    /// How each definition differs between two indexed graphs, by its id.
    Graphs(FxHashMap<SmolStr, Change>),
    /// What it did to the leads of its range.
    Diff(Vec<Touch>),
}

/// All that the commits of one range are judged by.
pub struct Inquiry<'a> {
    pub range: &'a CommitRange,
    pub needs: &'a Needs,
    pub leads: &'a [Lead],
    pub evidence: &'a Evidence,
    /// Whether a service has the range's commits.
    pub runs: &'a dyn Fn(&str) -> bool,
}

impl Inquiry<'_> {
    /// `None` if the commit changed nothing that is needed.
    pub fn suspect(&self, commit: &Landed) -> Option<Suspect> {
        let mut hits: Vec<_> = match &commit.changes {
            KnownChanges::Diff(touches) => {
                touches.iter().filter_map(|it| weight::of_touch(self, it)).collect()
            }
            _ => {
                self.needs.hits(commit, self.runs).into_iter().map(|it| weight::of_needed(self, it)).collect()
            }
        };
        hits.sort_by(|(left, one), (right, other)| {
            other.weight.total_cmp(&one.weight).then_with(|| left.node.id.cmp(&right.node.id))
        });
        let mut seen = BTreeSet::new();
        hits.retain(|(hit, _)| seen.insert(hit.node.id.clone()));

        let is_told = |path: &str| hits.iter().any(|(hit, _)| hit.node.file.as_deref() == Some(path));
        let mut others = self.needs.other_files(commit, self.leads, self.runs);
        others.retain(|(path, _)| !is_told(path));
        let by_files = weight::of_other_files(self.evidence, &others);

        let mut all: Vec<&Weighed> = hits.iter().map(|(_, it)| it).chain(&by_files).collect();
        all.sort_by(|one, other| other.weight.total_cmp(&one.weight));
        let mut reasons = all.first()?.reasons.clone();
        let mut weight: f64 = all.iter().zip(SHARES).map(|(it, share)| it.weight * share).sum();
        if commit.is_first {
            weight *= FIRST_COMMIT;
            reasons = vec!["it is the repository's first commit, which adds everything".to_owned()];
        }
        Some(Suspect {
            repo: self.range.repo.clone(),
            commit: commit.id.clone(),
            subject: commit.subject.clone(),
            author: commit.author.clone(),
            time: commit.time,
            score: weight / (1.0 + weight),
            reasons,
            precision: self.range.precision,
            files: others.into_iter().take(MAX_LISTED).map(|(path, _)| path).collect(),
            hits: hits.into_iter().take(MAX_LISTED).map(|(hit, _)| hit).collect(),
        })
    }

    /// Says what reaches the endpoint and differs, though none of these commits changed its file.
    pub fn unexplained(&self, commits: &[Landed]) -> Option<String> {
        let touched = commits.iter().flat_map(|commit| match &commit.changes {
            KnownChanges::Diff(touches) => &touches[..],
            _ => &[],
        });
        let touched: BTreeSet<_> = touched.map(|it| it.lead).collect();
        let is_unexplained = |&(at, lead): &(usize, &Lead)| {
            lead.way.is_some() && lead.has_own_edit() && lead.is_run(self.runs) && !touched.contains(&at)
        };
        let names: Vec<_> = self
            .leads
            .iter()
            .enumerate()
            .filter(is_unexplained)
            .map(|(_, it)| format!("`{}`", it.node.name))
            .collect();
        (!names.is_empty()).then(|| {
            let (names, repo) = (list(names, 3), &self.range.repo);
            format!("{names} changed in none of the commits read in {repo}; a merge, or a commit that was dropped, did that")
        })
    }
}

/// Each suspect comes with the time at which it was deployed. One of an older deployment counts for
/// less, since that had its chance to fail before.
pub fn rank(found: Vec<(Suspect, Option<DateTime<Utc>>)>) -> Vec<Suspect> {
    let latest = found.iter().filter_map(|(_, time)| *time).max();
    let aged = found.into_iter().map(|(mut suspect, time)| {
        let earlier = latest.zip(time).map(|(latest, time)| latest - time).unwrap_or_default();
        if earlier.num_hours() >= 2 {
            let earlier = blastline_graph::words::duration(earlier);
            suspect.reasons.push(format!("it was deployed {earlier} before the latest deployment"));
        }
        Suspect { score: rounded(suspect.score / (1.0 + earlier.as_seconds_f64() / 86_400.0)), ..suspect }
    });
    let mut suspects: Vec<_> = aged.collect();
    suspects.sort_by(|left, right| right.score.total_cmp(&left.score).then(right.time.cmp(&left.time)));
    let mut seen = BTreeSet::new();
    suspects.retain(|it| seen.insert((it.repo.clone(), it.commit.clone())));
    suspects
}
