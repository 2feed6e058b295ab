//! What a change reaches, and what to make of it.
//!
//! Invariant: a question about a change publishes nothing over an existing graph, and writes
//! nothing to the work tree. Findings and risk rest on the whole radius, whatever is listed.

mod bare;
mod by_line;
mod compare;
mod files;
mod filtered;
mod findings;
mod habits;
mod keys;
mod setting_keys;
mod unloaded;
mod unmounted;
mod views;

use std::sync::Arc;

use blastline_change::{
    ChangeReport, ChangeRequest, Edit, Level, Policy, merge, owners, reach, risk, settings,
};
use blastline_graph::View;
use blastline_model::graph::NodeFlags;
use blastline_model::report::{Change, Changed, GapSubject, Impact, ImpactRequest};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::bare::Clones;
pub use self::compare::compare_for_server;
pub(crate) use self::views::{ChangeViews, Look};
use crate::sides::clean_text;
use crate::{Error, Histories, Indexer, Result, Snapshots, Store, Walker, boxed};

/// Judges a diff.
#[derive(Clone)]
pub struct Changes {
    pub(crate) store: Store,
    pub(crate) indexer: Indexer,
    pub(crate) snapshots: Snapshots,
    pub(crate) walker: Walker,
    pub(crate) histories: Histories,
    pub(crate) clones: Arc<Clones>,
}

impl Changes {
    /// What a change reaches, with findings, risk and owners.
    #[boxed]
    pub async fn judge(&self, request: &ChangeRequest) -> Result<ChangeReport> {
        let mut views = self.change_views(request).await?;
        let policy = views.policy.clone();
        check(request, &policy)?;
        let whole = self.radius(&mut views, &request.whole()).await?;
        let weighty = self.radius_without(&mut views, request, |it| it.is_cosmetic).await?;
        let weighed = weighty.as_ref().unwrap_or(&whole);
        let unusual = match views.edits.iter().any(|it| it.is_routine) {
            true => self.radius_without(&mut views, request, |it| it.is_cosmetic || it.is_routine).await?,
            false => None,
        };
        let unusual = unusual.as_ref().unwrap_or(weighed);
        let (found, uncounted) = self.findings(&mut views, weighed).await?;
        let rules = [
            views.hidden_by_lines(&whole).await?,
            risk::uncounted(&uncounted),
            settings::rule(&views.settings),
            blastline_change::findings::settings::proxy_rule(&whole),
            reach::shared_code(unusual, &views.head.system),
            reach::crosses_services(unusual),
            reach::unseen_caller(unusual),
        ];
        let acceptances: Vec<_> = request.accept.iter().chain(&policy.accept).collect();
        let (findings, accepted) = risk::accept(found, &acceptances);
        let risk = risk::judge(
            weighed,
            &findings,
            &views.files,
            policy.busy_calls,
            rules.into_iter().flatten().collect(),
        );
        let owners =
            views.code_owners.as_ref().map(|it| owners::owners(it, &views.repo, &views.files, &whole));

        let listed = ImpactRequest { limit: None, ..request.listed() };
        let mut impact =
            if listed == request.whole() { whole } else { self.radius(&mut views, &listed).await? };
        request.limit.into_iter().for_each(|limit| merge::limit(&mut impact, limit));
        let (usually_changes_with, hot_spots) = self.habits(&mut views).await?;
        Ok(ChangeReport {
            base: views.base_commit,
            head: views.head_commit,
            repo: views.repo,
            mapping: views.mapping,
            gate: risk::gate(&risk, [request.fail_on, policy.fail_on]),
            risk,
            findings,
            accepted,
            owners: owners.unwrap_or_default(),
            files: views.files,
            usually_changes_with,
            hot_spots,
            impact,
        })
    }

    /// The radius of all but some edits. `None` if that is the whole.
    async fn radius_without(
        &self,
        views: &mut ChangeViews,
        request: &ChangeRequest,
        is_left_out: fn(&Edit) -> bool,
    ) -> Result<Option<Impact>> {
        let edits = views.edits.iter().filter(|it| is_left_out(it));
        let left_out: FxHashSet<_> =
            edits.flat_map(|it| it.before.iter().chain(&it.after)).cloned().collect();
        if left_out.is_empty() {
            return Ok(None);
        }
        let all = [views.base.seeds.clone(), views.head.seeds.clone()];
        for side in [&mut views.base, &mut views.head] {
            side.seeds.retain(|seed| !left_out.contains(&seed.node.id));
        }
        let radius = self.radius(views, &request.whole()).await;
        [views.base.seeds, views.head.seeds] = all;
        radius.map(Some)
    }

    /// The head's radius, with what only the base can show.
    async fn radius(&self, views: &mut ChangeViews, request: &ImpactRequest) -> Result<Impact> {
        let Look { reader, system, seeds } = views.head();
        let mut impact = self.walker.reach(reader, system, request, seeds).await?;
        let Look { reader, system, seeds } = views.base();
        if !seeds.is_empty() {
            // In the head, traffic to an endpoint that is gone has no handler. The base tells of any other.
            if seeds.iter().any(|seed| seed.node.kind.is_operation()) {
                impact.gaps.retain(|gap| gap.subject != GapSubject::Handlerless);
            }
            let mut before = self.walker.reach(reader, system, request, seeds).await?;
            let walked = views.edits.iter().filter(|it| !it.is_inert).filter_map(|it| it.before.as_ref());
            let walked: FxHashSet<_> = walked.collect();
            before.impacted.retain(|it| !walked.contains(&it.node.id));

            let successors = merge::successors(&views.edits);
            let listed: FxHashSet<_> = impact.impacted.iter().map(|it| &it.node.id).collect();
            let ids =
                before.impacted.iter().map(|it| successors.get(&it.node.id).copied().unwrap_or(&it.node.id));
            let ids = ids.filter(|id| !listed.contains(id)).map(ToString::to_string).collect();
            let repo = views.number;
            let Look { reader, system, .. } = views.head();
            let (nodes, view) = (reader.nodes_with_ids(repo, ids).await?, View::new(system, Vec::new()));
            impact.tests +=
                nodes.iter().filter(|node| node.flags.contains(NodeFlags::TEST_CASE)).count() as u32;
            let now: FxHashMap<_, _> = nodes.iter().map(|node| (node.id.clone(), view.node(node))).collect();
            merge::merge(&mut impact, before, &views.edits, &now);
        }
        merge::set_changed(&mut impact, changed(views));
        impact.gaps.splice(..0, views.gaps.iter().cloned());
        settings::add_services(&mut impact, &views.settings);
        Ok(impact)
    }
}

fn changed(views: &ChangeViews) -> Vec<Changed> {
    let (base, head) = (View::new(&views.base.system, Vec::new()), View::new(&views.head.system, Vec::new()));
    let changed = views.edits.iter().filter_map(|edit| {
        let (before, after) = (views.base.node(&edit.before), views.head.node(&edit.after));
        let (view, node) = after.map(|node| (&head, node)).or(before.map(|node| (&base, node)))?;
        // Its callers know it by the old name.
        let (then, known) =
            before.filter(|_| edit.change == Change::Renamed).map_or((view, node), |node| (&base, node));
        Some(Changed {
            node: view.node(node),
            traffic: then.traffic_of(known),
            entry_point: then.is_entry_point(known),
            change: Some(edit.change),
            previous: before.filter(|before| before.id != node.id).map(|before| Box::new(base.node(before))),
        })
    });
    changed.collect()
}

fn check(request: &ChangeRequest, policy: &Policy) -> Result<()> {
    let unexplained = request.accept.iter().chain(&policy.accept).find(|it| it.reason.trim().is_empty());
    let problem = match unexplained {
        Some(acceptance) => format!("the acceptance of `{}` gives no reason", acceptance.id),
        None if [request.fail_on, policy.fail_on].contains(&Some(Level::None)) => {
            "every change would fail on `none`; fail on low, medium, high or unknown".to_owned()
        }
        None if request.min_confidence.is_some_and(|least| !(0.0..=1.0).contains(&least)) => {
            "the least confidence must be a number from 0 to 1".to_owned()
        }
        None => return Ok(()),
    };
    Err(Error::Invalid(problem))
}

/// A patch's bytes as clean text, whatever its encoding and line ends.
pub fn patch_text(bytes: &[u8]) -> String {
    blastline_change::patch::completed(&clean_text(bytes))
}
