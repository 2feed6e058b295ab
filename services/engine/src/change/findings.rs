//! Reads from both views what the findings rest on.

mod schema;
mod stale;

use std::collections::BTreeSet;

use blastline_change::findings::{self, BrokenRpc, Guarded, Use};
use blastline_change::{Edit, Finding, Mapping, risk};
use blastline_graph::Seed;
use blastline_model::graph::{EdgeFlags, NodeFlags};
use blastline_model::report::{Change, Impact, ImpactRequest, Mode};
use blastline_model::stored::{StoredEdge, StoredNode, Tie, Vertex};
use blastline_model::{EdgeKind, NodeKind, paths};
use blastline_store::graph::GraphReader;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{ChangeViews, Changes, Look};
use crate::Result;

/// The edges along which one definition names another.
pub(super) const NAMING: [EdgeKind; 5] =
    [EdgeKind::Calls, EdgeKind::References, EdgeKind::Accesses, EdgeKind::Extends, EdgeKind::Implements];
/// How many of the busiest endpoints are searched for a test.
const MAX_BUSY: usize = 50;

impl Changes {
    /// Also names the endpoints that would have a finding if their calls had been counted.
    pub(super) async fn findings(
        &self,
        views: &mut ChangeViews,
        whole: &Impact,
    ) -> Result<(Vec<Finding>, BTreeSet<String>)> {
        let mut uncounted = BTreeSet::new();
        let mut found = views.removed_endpoints(&mut uncounted).await?;
        found.extend(views.broken_contracts(&mut uncounted).await?);
        found.extend(views.broken_keys().await?);
        found.extend(views.lost_guards().await?);
        found.extend(views.broken_schema().await?);
        found.extend(views.stale_callers());
        found.extend(views.missing_settings().await?);
        found.extend(self.untested(views, whole).await?);
        Ok((found, uncounted))
    }

    async fn untested(&self, views: &mut ChangeViews, whole: &Impact) -> Result<Vec<Finding>> {
        let busy = risk::busy_endpoints(whole, views.policy.busy_calls);
        let Look { reader, system, .. } = views.head();
        let by_id: FxHashMap<_, _> =
            system.endpoints.keys().map(|it| (&system.nodes[it].id, &system.nodes[it])).collect();
        let mut found = Vec::new();
        for (node, traffic) in busy.into_iter().take(MAX_BUSY) {
            // Without its code, or in a mode that reads no tests, nothing is known of its tests.
            let Some(&node) = by_id.get(&node.id).filter(|it| it.file.is_some()) else { continue };
            let route = system.endpoints[&node.vertex].method_of.unwrap_or(node.vertex);
            let Some((repository, _)) = system.repos.iter().find(|(it, _)| Some(it.number) == route.repo())
            else {
                continue;
            };
            let is_told_by_method = system.endpoints.values().any(|it| it.method_of == Some(node.vertex));
            if is_told_by_method || reader.summary(repository).await?.mode == Mode::Fast {
                continue;
            }
            let handles = |edge: &&StoredEdge| {
                edge.source == route
                    && edge.tie == Tie::Edge(EdgeKind::HandlesRoute)
                    && !edge.flags.contains(EdgeFlags::MIDDLEWARE)
            };
            let handlers =
                reader.edges_at(vec![route]).await?.iter().filter(handles).map(|it| it.target).collect();
            let seeds: Vec<_> =
                reader.nodes(handlers).await?.into_iter().chain([node.clone()]).map(Seed::from).collect();
            let question = ImpactRequest { limit: Some(0), ..ImpactRequest::default() };
            if self.walker.reach(reader, system, &question, &seeds).await?.tests == 0 {
                found.push(findings::of_untested(system, node, traffic));
            }
        }
        Ok(found)
    }
}

impl ChangeViews {
    async fn removed_endpoints(&mut self, uncounted: &mut BTreeSet<String>) -> Result<Vec<Finding>> {
        let (base, head, mut found) = (self.base.system.clone(), self.head.system.clone(), Vec::new());
        for mut removal in findings::removals(&base, &head, self.number, &self.edits) {
            let mut uses = requesters(self.head().reader, removal.requests.clone()).await?;
            let aliases = head
                .aliases
                .iter()
                .filter(|(_, topic)| removal.listeners.contains(topic))
                .map(|(alias, _)| *alias);
            let topics = removal.listeners.iter().copied().chain(aliases).collect();
            uses.extend(direct_uses(self.head().reader, topics, &[EdgeKind::Subscribes]).await?);
            uses.retain(|it| {
                !it.user.is_test()
                    && !self.edits.iter().any(|edit| edit.after.is_none() && edit.id() == it.user.id)
            });
            removal.usage.in_code = findings::callers(&head, &uses);
            let sender = self.base().reader.nodes(removal.sender.into_iter().collect()).await?.pop();
            uncounted.extend(removal.uncounted(&base));
            found.extend(removal.finding(&base, sender.as_ref()));
        }
        Ok(found)
    }

    async fn broken_contracts(&mut self, uncounted: &mut BTreeSet<String>) -> Result<Vec<Finding>> {
        let (base, head, mut found) = (self.base.system.clone(), self.head.system.clone(), Vec::new());
        for broken in self.breaks.clone() {
            let Some(declaration) = self.base.node(&Some(broken.declaration.clone())).cloned() else {
                continue;
            };
            let rpcs = rpcs_holding(self.base().reader, declaration.clone()).await?;
            let rpcs: Vec<_> = rpcs
                .into_iter()
                .map(|(node, contract)| BrokenRpc::new(&base, &head, node, contract))
                .collect();
            let mut uses =
                requesters(self.head().reader, rpcs.iter().flat_map(|it| it.requests.clone()).collect())
                    .await?;
            uses.retain(|it| !it.user.is_test());
            let finding =
                findings::of_contract(&base, &broken, &declaration, &rpcs, findings::callers(&head, &uses));
            if finding.evidence.is_empty() && finding.calls.is_none() {
                uncounted.extend(rpcs.iter().filter_map(|it| it.uncounted(&base)));
            }
            found.push(finding);
        }
        Ok(found)
    }

    async fn lost_guards(&mut self) -> Result<Vec<Finding>> {
        let (base, head, repo) = (self.base.system.clone(), self.head.system.clone(), self.number);
        let matters =
            |edit: &Edit| !edit.is_cosmetic && !self.base.node(&edit.before).is_some_and(StoredNode::is_test);
        if self.mapping == Mapping::Lines || !self.edits.iter().any(matters) {
            return Ok(Vec::new());
        }
        let endpoints = |system| Vec::from_iter(findings::guardable(system, repo).iter().map(|it| it.vertex));
        let before = self.base().reader.edges_at(endpoints(&base)).await?;
        let after = self.head().reader.edges_at(endpoints(&head)).await?;
        let renamed = self.edits.iter().filter(|it| it.change == Change::Renamed);
        let names = renamed
            .filter_map(|it| Some((&*self.head.node(&it.after)?.name, &*self.base.node(&it.before)?.name)));
        let sides = (Guarded::new(&base, repo, &before), Guarded::new(&head, repo, &after));
        Ok(findings::lost_guards(&sides.0, &sides.1, &self.edits, &names.collect()))
    }
}

/// The edges of these kinds that end at any of `targets`, each with its source.
pub(super) async fn direct_uses(
    reader: &mut GraphReader,
    targets: Vec<Vertex>,
    kinds: &[EdgeKind],
) -> Result<Vec<Use>> {
    let mut edges = Vec::new();
    for &kind in kinds.iter().filter(|_| !targets.is_empty()) {
        edges.extend(reader.edges_to(kind, targets.clone()).await?);
    }
    let users = reader.nodes(edges.iter().map(|edge| edge.source).collect()).await?;
    let users: FxHashMap<_, _> = users.into_iter().map(|node| (node.vertex, node)).collect();
    Ok(edges
        .into_iter()
        .filter_map(|edge| Some(Use { user: users.get(&edge.source)?.clone(), edge }))
        .collect())
}

/// The code that makes these requests, looking through generated clients.
pub(super) async fn requesters(reader: &mut GraphReader, stand_ins: Vec<Vertex>) -> Result<Vec<Use>> {
    let direct = direct_uses(reader, stand_ins, &[EdgeKind::Requests]).await?;
    let (stubs, mut own): (Vec<_>, Vec<_>) =
        direct.into_iter().partition(|it| it.user.flags.contains(NodeFlags::BRIDGE));
    own.extend(
        direct_uses(reader, stubs.iter().map(|it| it.user.vertex).collect(), &[EdgeKind::Calls]).await?,
    );
    own.retain(|it| !it.user.flags.contains(NodeFlags::BRIDGE));
    Ok(own)
}

/// Each of these definitions with each use of it, in its own repository or through the key that it serves.
async fn uses(reader: &mut GraphReader, used: Vec<Vertex>) -> Result<Vec<(Vertex, Use)>> {
    let served = reader.edges_at(used.clone()).await?.into_iter().filter(|edge| edge.tie == Tie::Serves);
    let mut servers = FxHashMap::<_, Vec<_>>::default();
    served.for_each(|edge| servers.entry(edge.target).or_default().push(edge.source));
    let needs = reader
        .edges_at(servers.keys().copied().collect())
        .await?
        .into_iter()
        .filter(|edge| edge.tie == Tie::Needs);
    let mut meant: FxHashMap<_, _> = used.into_iter().map(|vertex| (vertex, vec![vertex])).collect();
    meant.extend(needs.filter_map(|edge| Some((edge.source, servers.get(&edge.target)?.clone()))));
    let found = direct_uses(reader, meant.keys().copied().collect(), &NAMING).await?;
    Ok(found.iter().flat_map(|it| meant[&it.edge.target].iter().map(|&used| (used, it.clone()))).collect())
}

/// The RPCs whose request or response holds a message or enum, at any depth, each with the key that it serves.
async fn rpcs_holding(
    reader: &mut GraphReader,
    declaration: StoredNode,
) -> Result<Vec<(StoredNode, Option<Vertex>)>> {
    let (mut seen, mut level, mut rpcs) =
        (FxHashSet::from_iter([declaration.vertex]), vec![declaration], Vec::new());
    while !level.is_empty() {
        let (found, types): (Vec<_>, Vec<_>) =
            level.into_iter().partition(|it| it.kind == NodeKind::RpcDeclaration);
        rpcs.extend(found);
        let users = uses(reader, types.iter().map(|it| it.vertex).collect())
            .await?
            .into_iter()
            .map(|(_, it)| it.user);
        let in_contracts =
            users.filter(|it| it.file.as_deref().is_some_and(|it| paths::extension(it) == "proto"));
        let holders =
            in_contracts.filter_map(|it| if it.kind == NodeKind::Field { it.owner } else { Some(it.vertex) });
        level = reader.nodes(holders.filter(|&vertex| seen.insert(vertex)).collect()).await?;
    }
    let edges = reader.edges_at(rpcs.iter().map(|it| it.vertex).collect()).await?;
    let key = |rpc: &StoredNode| {
        edges.iter().find(|it| it.tie == Tie::Serves && it.source == rpc.vertex).map(|it| it.target)
    };
    Ok(rpcs.iter().map(|rpc| (rpc.clone(), key(rpc))).collect())
}
