//! Source that was not read, and statements that were not understood.

use std::collections::BTreeMap;

use crate::System;
use blastline_model::NodeKind;
use blastline_model::graph::GapCause;
use blastline_model::report::{Gap, GapKind};
use blastline_model::stored::{StoredGap, StoredNode, Surface};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Problems, family, is_program, path_of};
use crate::Radius;
use crate::words::{count, list};

impl Radius<'_> {
    /// The problems that may hide something which this walk would have gone on to.
    pub(super) fn problems(&self, problems: &[Problems]) -> Vec<Gap> {
        let system = self.view.system;
        let (mut samples, mut by_file) = (FxHashMap::default(), FxHashMap::<_, Vec<_>>::default());
        for node in self.reached.iter().map(|it| it.node) {
            samples.insert((node.vertex.repo(), &node.unit, family(system, node), node.is_test()), node);
            by_file.entry((node.vertex.repo(), &node.file)).or_default().push(node);
        }
        let exposed: FxHashSet<_> = self.exposed().map(|node| (node.kind, system.place_of(node))).collect();
        let matters = |(file, gap): &&(StoredNode, StoredGap)| {
            let beside = by_file.get(&(file.vertex.repo(), &file.file)).map_or(&[][..], Vec::as_slice);
            let is_held = || beside.iter().any(|node| (node.first_line..=node.last_line).contains(&gap.line));
            let is_in_sight = || samples.values().any(|node| self.can_see(file, node));
            // A call from the endpoint's own unit could add no service to the answer.
            let may_call = |only: Option<NodeKind>| {
                let fits =
                    |&(kind, place): &_| only.is_none_or(|it| it == kind) && place != system.place_of(file);
                may_hide_calls(system, file) && exposed.iter().any(fits)
            };
            match gap.cause {
                GapCause::Unread => may_call(None) || is_in_sight(),
                GapCause::Statement if !is_program(system, file) => is_in_sight(),
                GapCause::Statement => may_call(None) || is_held(),
                GapCause::Request => may_call(Some(NodeKind::Route)) || !self.is_forward() && is_held(),
                GapCause::Destination => may_call(Some(NodeKind::Topic)) || is_held(),
                GapCause::Route => self.is_forward() && !beside.is_empty(),
                // A library may only add to the routes of the services that use it, which then show.
                GapCause::Routes => {
                    let is_service =
                        system.place_of(file).is_some_and(|it| system.places[it].unit.is_service);
                    self.is_forward() && (is_service || exposed.is_empty()) && is_in_sight()
                }
            }
        };
        grouped(problems.iter().flat_map(|it| it.iter()).filter(matters).collect())
    }

    /// Source that was never read may request an endpoint, whatever its language.
    pub(super) fn unread(&self) -> Vec<Gap> {
        let (repos, is_exposed) = (self.repos(), self.exposed().next().is_some());
        unread(self.view.system, |repo, surface, why| {
            let is_reached = repos.contains(&repo);
            is_reached && surface.mostly_unread().is_some()
                || if Surface::is_unknown_language(why) { is_exposed } else { is_reached }
        })
    }
}

/// Whether a problem in this file could hide a request or a message. Not if traces would show it anyway.
pub(super) fn may_hide_calls(system: &System, file: &StoredNode) -> bool {
    let services = system.services_of(file);
    let is_traced = !services.is_empty() && services.iter().all(|&at| system.services[at].traced.is_some());
    is_program(system, file) && !file.is_test() && !is_traced
}

/// One gap for each reason, at the first file that has it.
pub(super) fn grouped(mut problems: Vec<&(StoredNode, StoredGap)>) -> Vec<Gap> {
    problems.sort_by_key(|(file, gap)| (&gap.reason, &file.id, gap.line));
    problems.dedup_by(|next, kept| (next.0.vertex, &next.1.reason) == (kept.0.vertex, &kept.1.reason));
    let gaps = problems.chunk_by(|left, right| left.1.reason == right.1.reason).map(|alike| {
        let ((file, gap), more) = (alike[0], alike.len() - 1);
        let others = if more > 0 { format!(" and {}", count(more, "more file")) } else { String::new() };
        let (kind, path) = (
            if gap.cause == GapCause::Unread { GapKind::Unparsed } else { GapKind::Unresolved },
            path_of(file),
        );
        Gap::new(kind, format!("{path}{others}: {}", gap.reason)).at(path, gap.line)
    });
    gaps.collect()
}

/// The source files that were not read. `matters` is given each repository and each reason.
pub(super) fn unread(system: &System, matters: impl Fn(u32, &Surface, &str) -> bool) -> Vec<Gap> {
    let (mut gaps, mut others) = (Vec::new(), BTreeMap::<_, u32>::new());
    for (repo, surface) in &system.repos {
        let own = surface.unread.iter().filter(|(why, _)| matters(repo.number, surface, why));
        let own = own.map(|(why, &files)| (why.as_str(), files));
        match surface.mostly_unread() {
            Some(_) => gaps.extend(describe(own.collect()).map(|files| {
                format!("{files} not read: that is most of {}, so this answer says little of it", repo.name)
            })),
            None => own.for_each(|(why, files)| *others.entry(why).or_default() += files),
        }
    }
    gaps.extend(
        describe(others).map(|files| format!("{files} not read; only traces can show what they call")),
    );
    gaps.into_iter().map(|reason| Gap::new(GapKind::Unparsed, reason)).collect()
}

fn describe(files: BTreeMap<&str, u32>) -> Option<String> {
    let total: u32 = files.values().sum();
    let mut kinds = Vec::from_iter(files);
    kinds.sort_by_key(|&(_, files)| std::cmp::Reverse(files));
    (total > 0).then(|| format!("{} ({})", count(total, "source file"), list(kinds.iter().map(|it| it.0), 5)))
}
