//! Endpoints that a change loses without touching them, by no longer using what declares them.
//!
//! Without `.merge(users::router())` the head's graph still holds that router's routes, since a router that
//! nothing mounts may be one that a library finds. Only the base shows that this one was mounted.

use blastline_change::Edit;
use blastline_change::findings::{Use, guardable};
use blastline_model::report::Change;
use blastline_model::stored::{StoredNode, Tie};
use blastline_model::testing::Loading;
use blastline_model::{EdgeKind, NodeKind};
use rustc_hash::FxHashSet;

use super::ChangeViews;
use super::findings::direct_uses;
use crate::Result;

const USING: [EdgeKind; 2] = [EdgeKind::Calls, EdgeKind::References];

impl ChangeViews {
    /// Adds a removal for each route of a function, router or controller that edited code used, and now nothing does.
    pub(super) async fn remove_unmounted_endpoints(&mut self) -> Result<()> {
        let (base, head) = self.systems();
        let (routes, repo) = (guardable(&base, self.number), self.number);
        let files: FxHashSet<_> = routes.iter().map(|it| &it.file).collect();
        let edited = self.edits.iter().filter(|it| it.change == Change::Body && !it.is_cosmetic);
        let edited = edited.filter_map(|it| self.base.node(&it.before)).filter(|it| !it.is_test());
        let edited: FxHashSet<_> = edited.map(|it| it.vertex).collect();
        if routes.is_empty() || edited.is_empty() {
            return Ok(());
        }
        let mut edges = self.base().reader.edges_at(edited.iter().copied().collect()).await?;
        edges.retain(|it| edited.contains(&it.source) && USING.iter().any(|&kind| it.tie == Tie::Edge(kind)));
        let mut used = self.base().reader.nodes(edges.iter().map(|it| it.target).collect()).await?;
        let loads_files = |node: &StoredNode| {
            let testing = base.languages.of(node).and_then(|language| language.rules.testing);
            testing.is_some_and(|it| it.loading == Loading::Files)
        };
        // Elsewhere a library finds a controller by searching for it, and needs no code to name it.
        let is_controller = |node: &StoredNode| node.kind.is_type() && loads_files(node);
        used.retain(|it| {
            files.contains(&it.file) && (it.kind.is_callable() || is_router(it) || is_controller(it))
        });

        let ids = used.iter().map(|it| it.id.to_string()).collect();
        let kept = self.head().reader.nodes_with_ids(repo, ids).await?;
        let vertices = |nodes: &[StoredNode]| Vec::from_iter(nodes.iter().map(|it| it.vertex));
        let before = direct_uses(self.base().reader, vertices(&used), &USING).await?;
        let after = direct_uses(self.head().reader, vertices(&kept), &USING).await?;
        let still_there: FxHashSet<_> = guardable(&head, repo).into_iter().map(|it| &it.id).collect();
        for old in &used {
            let Some(new) = kept.iter().find(|it| it.id == old.id) else { continue };
            if !is_mounted(old, &before) || is_mounted(new, &after) {
                continue;
            }
            let sites = before.iter().filter(|it| it.edge.target == old.vertex).flat_map(Use::sites);
            let lines: Vec<_> =
                sites.filter(|it| Some(&it.file) == old.file.as_ref()).map(|it| it.line).collect();
            let is_its = |route: &&StoredNode| {
                route.file == old.file
                    && match is_router(old) {
                        true => lines.contains(&route.line),
                        // A handler holds its own route's line, and declares no other.
                        false => (old.line + 1..=old.last_line).contains(&route.line),
                    }
            };
            let (lost, others): (Vec<_>, Vec<_>) =
                routes.iter().copied().filter(|it| it.unit == old.unit).partition(is_its);
            // Where a command can start an application by its name, what declares all the routes may be that.
            if others.is_empty() && loads_files(old) {
                continue;
            }
            for route in lost.into_iter().filter(|it| still_there.contains(&it.id)) {
                if self.base.nodes.insert(route.id.clone(), route.clone()).is_none() {
                    self.edits.push(Edit::new(Change::Removed, Some(&route.id), None));
                }
            }
        }
        Ok(())
    }
}

fn is_router(node: &StoredNode) -> bool {
    matches!(node.kind, NodeKind::Variable | NodeKind::Constant)
}

/// A router's own file uses it to declare its routes.
fn is_mounted(node: &StoredNode, uses: &[Use]) -> bool {
    let mut users = uses.iter().filter(|it| it.edge.target == node.vertex).map(|it| &it.user);
    users.any(|it| {
        !it.is_test() && it.vertex != node.vertex && (node.kind.is_callable() || it.file != node.file)
    })
}
