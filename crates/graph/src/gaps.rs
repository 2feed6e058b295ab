//! What an answer may lack.
//!
//! Invariant: whatever is unresolved, unparsed, cut or called from outside the indexed code is a gap
//! if it could have added to this answer, and only then. Readers skip gaps that are on every answer.

mod ends;
pub mod of_map;
mod traffic;
mod unread;
mod unresolved;
mod unseen;

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::System;
use blastline_model::report::{Direction, Gap, GapKind, GapSubject};
use blastline_model::stored::{Mention, StoredGap, StoredNode, Vertex};
use blastline_model::unseen::UnseenCaller;
use blastline_model::{NodeKind, paths};

pub use self::unseen::unseen_caller;
use crate::Radius;
use crate::words::count;

/// The most gaps of one kind that are spelled out.
const MAX_LISTED: usize = 25;

/// What could not be read or understood in one repository, each with its file.
pub type Problems = Arc<[(StoredNode, StoredGap)]>;

/// What the store knows that it does not know.
#[derive(Default)]
pub struct Unknowns {
    /// Uses that made no edge, each with its file.
    pub mentions: Vec<(StoredNode, Mention)>,
    pub unseen_callers: Vec<(Vertex, UnseenCaller)>,
    /// Those of each repository that was reached.
    pub problems: Vec<Problems>,
}

/// Files of one family can name each other's definitions. Other formats are each a family.
fn family<'a>(system: &System, node: &'a StoredNode) -> &'a str {
    match system.languages.of(node) {
        Some(language) => language.rules.family,
        None if paths::extension(path_of(node)) == "yml" => "yaml",
        None => paths::extension(path_of(node)),
    }
}

/// Whether a node lies in code that runs, and so can make requests.
fn is_program(system: &System, node: &StoredNode) -> bool {
    system.languages.of(node).is_some_and(|it| !it.rules.declares_contracts)
}

fn path_of(node: &StoredNode) -> &str {
    node.file.as_deref().unwrap_or_default()
}

/// The gap of an answer that lists only some of the code that it reached.
pub fn omitted(definitions: u32) -> Gap {
    let reason = format!("{} reached but not listed", count(definitions, "more definition"));
    Gap { subject: GapSubject::Omitted, ..Gap::new(GapKind::Cut, reason) }
}

impl Radius<'_> {
    pub fn repos(&self) -> BTreeSet<u32> {
        self.reached.iter().filter_map(|it| it.node.vertex.repo()).collect()
    }

    fn is_forward(&self) -> bool {
        self.plan.request.direction() == Direction::Dependents
    }

    /// What was reached that code anywhere, in any language, could depend on.
    fn exposed(&self) -> impl Iterator<Item = &StoredNode> {
        let nodes = self.reached.iter().map(|it| it.node).filter(|it| self.is_forward() && !it.is_test());
        nodes.filter(|it| it.kind.is_operation() || it.kind == NodeKind::Topic)
    }

    /// Whether code in `file` could name `node`: a service's code is named only from inside it.
    pub fn can_see(&self, file: &StoredNode, node: &StoredNode) -> bool {
        let system = self.view.system;
        let is_shared = system.place_of(node).is_none_or(|place| !system.places[place].unit.is_service);
        file.vertex.repo() == node.vertex.repo()
            && (file.unit == node.unit || is_shared)
            && (file.is_test() || !node.is_test())
            && family(system, file) == family(system, node)
    }

    pub fn gaps(&self, unknowns: &Unknowns, left_out: u32) -> Vec<Gap> {
        let cut = |reason| Gap::new(GapKind::Cut, reason);
        let mut gaps = Vec::new();
        gaps.extend(self.cut_at.map(|depth| {
            cut(format!(
                "the walk was cut at its size limit: complete to depth {depth}, and services may be missing"
            ))
        }));
        gaps.extend(self.stopped_at.map(|depth| cut(format!("complete to depth {depth}; more lies beyond"))));
        gaps.extend((left_out > 0).then(|| omitted(left_out)));
        gaps.extend(self.unread());
        gaps.extend(capped(
            self.unseen(&unknowns.unseen_callers),
            "other definitions may be called from outside",
        ));
        gaps.extend(capped(self.unresolved(&unknowns.mentions), "other reached names have unresolved uses"));
        gaps.extend(capped(self.ambiguous(), "other requests fit several services"));
        gaps.extend(capped(self.problems(&unknowns.problems), "other problems were met in source files"));
        gaps.extend(self.unjoined());
        gaps.extend(self.overflowed());
        gaps
    }
}

fn capped(mut gaps: Vec<Gap>, rest: &str) -> Vec<Gap> {
    if gaps.len() > MAX_LISTED + 1 {
        let others = gaps.split_off(MAX_LISTED);
        let summary = Gap::new(others[0].kind, format!("{} {rest}", others.len()));
        let services: BTreeSet<_> = others.into_iter().flat_map(|gap| gap.services).collect();
        gaps.push(Gap { services: services.into_iter().collect(), ..summary });
    }
    gaps
}
