//! Finds the code that still uses a definition as it was before the change.

use std::collections::BTreeMap;

use blastline_change::findings::{self, Use};
use blastline_change::{Edit, Finding, merge};
use blastline_graph::View;
use blastline_model::graph::NodeFlags;
use blastline_model::report::{Change, Site};
use blastline_model::stored::{StoredNode, Tie};
use blastline_model::{EdgeKind, NodeKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{NAMING, uses};
use crate::Result;
use crate::change::ChangeViews;

impl ChangeViews {
    pub(super) fn stale_callers(&self) -> Vec<Finding> {
        let (base, head) =
            (View::new(&self.base.system, Vec::new()), View::new(&self.head.system, Vec::new()));
        let findings = self.stale.iter().filter_map(|(&at, uses)| {
            let edit = &self.edits[at];
            let (before, after) = (self.base.node(&edit.before)?, self.head.node(&edit.after));
            let callers = findings::callers(&self.head.system, uses);
            Some(findings::of_stale_callers(
                edit.change,
                base.node(before),
                after.map(|it| head.node(it)),
                callers,
            ))
        });
        findings.collect()
    }

    /// For each edit that its users had to follow, those that did not.
    pub(in crate::change) async fn stale_uses(&mut self) -> Result<BTreeMap<usize, Vec<Use>>> {
        let breaking = self.edits.iter().enumerate().filter_map(|(at, edit)| {
            let node = self.base.node(&edit.before)?;
            // An inline handler goes by its route's name, which has a space.
            let is_inline = node.kind.is_callable() && node.name.contains(' ');
            let is_named_in_code = !node.kind.is_operation()
                && !is_inline
                && !matches!(node.kind, NodeKind::File | NodeKind::Package | NodeKind::ConfigKey);
            let is_breaking = edit.breaks_callers || matches!(edit.change, Change::Removed | Change::Renamed);
            (is_named_in_code && is_breaking).then(|| (node.vertex, (at, node.name.clone())))
        });
        let breaking: FxHashMap<_, _> = breaking.collect();
        if breaking.is_empty() {
            return Ok(BTreeMap::new());
        }
        let mut before = uses(self.base().reader, breaking.keys().copied().collect()).await?;
        let edited = self.edits.iter().filter_map(|it| self.base.node(&it.before));
        let routes: Vec<_> = edited.filter(|it| it.kind.is_operation()).collect();
        before.retain(|(used, it)| {
            // What only hands a function on has no call to update.
            let only_passes_it =
                self.edits[breaking[used].0].breaks_callers && it.edge.tie == Tie::Edge(EdgeKind::References);
            it.is_by_name() && !only_passes_it && !is_in_declaration_of(&routes, it)
        });

        // A user is not left behind if the name now leads somewhere else: to where it moved, or to a base class.
        let names: FxHashSet<_> = before.iter().map(|(used, _)| breaking[used].1.to_string()).collect();
        let mut namesakes = self.head().reader.nodes_named(names.into_iter().collect()).await?;
        let by_old_id: FxHashMap<_, _> =
            self.edits.iter().filter_map(|it| Some((it.before.clone()?, it.clone()))).collect();
        namesakes.retain(|node| by_old_id.get(&node.id).is_none_or(|edit| edit.change != Change::Removed));
        // A member that goes with its type, while another type has one of its name, is most likely taken over.
        let removed = self.edits.iter().filter(|it| it.change == Change::Removed);
        let removed: Vec<_> = removed.filter_map(|it| self.base.node(&it.before)).collect();
        let types: FxHashSet<_> = removed.iter().filter(|it| it.kind.is_type()).map(|it| it.vertex).collect();
        let members: FxHashSet<_> =
            namesakes.iter().filter(|it| it.owner.is_some()).map(|it| &it.name).collect();
        let taken_over = removed
            .iter()
            .filter(|it| it.owner.is_some_and(|it| types.contains(&it)) && members.contains(&it.name));
        let taken_over: FxHashSet<_> = taken_over.map(|it| it.vertex).collect();
        before.retain(|(used, _)| !taken_over.contains(used));

        let namesakes: FxHashMap<_, _> = namesakes.into_iter().map(|node| (node.vertex, node.name)).collect();
        let after = uses(self.head().reader, namesakes.keys().copied().collect()).await?;
        let followed: FxHashSet<_> = after.iter().map(|(used, it)| (&namesakes[used], &it.user.id)).collect();

        let (successors, mut stale) = (merge::successors(&self.edits), BTreeMap::<_, Vec<_>>::new());
        for (used, mut found) in before {
            let ((at, name), own_edit) = (&breaking[&used], by_old_id.get(&found.user.id));
            let keeps_call = |edit: &Edit| self.edits[*at].breaks_callers && edit.kept_calls.contains(name);
            let is_updated = own_edit.is_some_and(|edit| !edit.is_inert && !keeps_call(edit));
            found.user.id = successors.get(&found.user.id).map_or(found.user.id.clone(), |&id| id.clone());
            let is_lost = self.edits[*at].breaks_callers || !followed.contains(&(name, &found.user.id));
            if is_lost
                && !is_updated
                && found.user.vertex != used
                && !found.user.flags.contains(NodeFlags::BRIDGE)
            {
                stale.entry(*at).or_default().push(found);
            }
        }
        // Lines are the head's, where a reviewer looks.
        let ids: Vec<_> = stale.values().flatten().map(|it: &Use| it.user.id.to_string()).collect();
        let repo = self.number;
        let now =
            if ids.is_empty() { Vec::new() } else { self.head().reader.nodes_with_ids(repo, ids).await? };
        let now: FxHashMap<_, _> = now.into_iter().map(|node| (node.id.clone(), node)).collect();
        for found in stale.values_mut().flatten() {
            found.user = now.get(&found.user.id).unwrap_or(&found.user).clone();
        }
        self.drop_redirected(&mut stale).await?;
        Ok(stale)
    }

    /// A use is not stale if it now leads to a field that the change edits, or whose type it edits: the
    /// removed accessor is then taken to be generated.
    async fn drop_redirected(&mut self, stale: &mut BTreeMap<usize, Vec<Use>>) -> Result<()> {
        if stale.is_empty() {
            return Ok(());
        }
        let users: FxHashSet<_> = stale.values().flatten().map(|it| it.user.vertex).collect();
        let edited: FxHashSet<_> = self.head.nodes.values().map(|it| it.vertex).collect();
        let reader = self.head().reader;
        let mut edges = reader.edges_at(users.iter().copied().collect()).await?;
        edges.retain(|it| users.contains(&it.source) && NAMING.iter().any(|&kind| it.tie == Tie::Edge(kind)));
        let targets = reader.nodes(edges.iter().map(|it| it.target).collect()).await?;
        let is_edited =
            |it: &StoredNode| it.owner.into_iter().chain([it.vertex]).any(|it| edited.contains(&it));
        let fields: FxHashSet<_> = targets
            .iter()
            .filter(|it| it.kind == NodeKind::Field && is_edited(it))
            .map(|it| it.vertex)
            .collect();
        let to_fields = edges.iter().filter(|it| fields.contains(&it.target) && it.evidence.notes.is_empty());
        let sites: FxHashSet<_> =
            to_fields.flat_map(|it| it.evidence.sites.iter().map(|site| (it.source, site))).collect();
        let is_redirected = |it: &Use| {
            let own = &it.edge.evidence.sites;
            !own.is_empty() && own.iter().all(|site| sites.contains(&(it.user.vertex, site)))
        };
        stale.retain(|&at, uses| {
            uses.retain(|it| self.edits[at].change != Change::Removed || !is_redirected(it));
            !uses.is_empty()
        });
        Ok(())
    }
}

/// Whether a use is in the line that declares one of these routes. An edit there is the route's, though the
/// use is that of the code around it.
fn is_in_declaration_of(routes: &[&StoredNode], found: &Use) -> bool {
    let user = &found.user;
    let holds = |route: &&StoredNode, site: &Site| {
        let is_handler = user.kind.is_callable() && route.first_line <= user.first_line;
        !is_handler
            && route.file.as_ref() == Some(&site.file)
            && (route.first_line..=route.last_line).contains(&site.line)
    };
    found.sites().next().is_some() && found.sites().all(|site| routes.iter().any(|it| holds(it, &site)))
}
