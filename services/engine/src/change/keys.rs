//! Finds the other services that still read a key which a response or a message loses.
//!
//! ```text
//! field `items` -> its type -> the handler that returns it -> GET /visits
//!                                                                ^ requested by
//!                 a field `items`, or a line that reads it <- a client function, its callers and its types
//! ```

use blastline_change::Finding;
use blastline_change::edits::LostKey;
use blastline_change::findings::{self, Use};
use blastline_model::graph::EdgeFlags;
use blastline_model::stored::{StoredNode, Tie, Vertex};
use blastline_model::{EdgeKind, NodeKind};
use blastline_store::graph::GraphReader;
use rustc_hash::FxHashSet;

use super::ChangeViews;
use super::findings::{NAMING, direct_uses, requesters};
use crate::Result;

/// How many steps lie between a key and the code that sends it, and between a reader and the types it reads.
const MAX_STEPS: usize = 4;
const MAX_NODES: usize = 400;

impl ChangeViews {
    pub(super) async fn broken_keys(&mut self) -> Result<Vec<Finding>> {
        let (base, head, mut found) = (self.base.system.clone(), self.head.system.clone(), Vec::new());
        for lost in self.lost_keys.clone() {
            let Some(holder) = self.base.nodes.get(&lost.holder).cloned() else { continue };
            let senders = senders(self.base().reader, &holder).await?;
            let handles = self.base().reader.edges_to(EdgeKind::HandlesRoute, senders.clone()).await?;
            let handles =
                handles.iter().filter(|it| !it.flags.contains(EdgeFlags::MIDDLEWARE)).map(|it| it.source);
            let sends = base
                .messaging
                .iter()
                .filter(|it| it.kind == EdgeKind::Publishes && senders.contains(&it.source));
            let mut carriers: Vec<_> =
                handles.chain(sends.map(|it| it.topic)).filter_map(|it| base.nodes.get(&it)).collect();
            carriers.retain(|it| matches!(it.kind, NodeKind::Route | NodeKind::Topic));
            carriers.sort_by_key(|it| &it.id);
            carriers.dedup_by_key(|it| it.vertex);

            let (mut broken, mut readers) = (Vec::new(), Vec::new());
            for carrier in carriers {
                let is_it = |vertex: &Vertex| head.nodes.get(vertex).is_some_and(|it| it.id == carrier.id);
                let requests =
                    head.requests.iter().filter(|it| it.targets.iter().any(is_it)).map(|it| it.stand_in);
                let listeners =
                    head.messaging.iter().filter(|it| it.kind == EdgeKind::Subscribes && is_it(&it.topic));
                let (repo, reader) = (self.number, self.head().reader);
                let mut receivers: Vec<_> =
                    requesters(reader, requests.collect()).await?.into_iter().map(|it| it.user).collect();
                receivers.extend(
                    used_by(reader, listeners.map(|it| it.source).collect(), &[EdgeKind::HandlesRoute])
                        .await?,
                );
                // Code that is built together with the sender follows it, or does not compile.
                receivers
                    .retain(|it| !it.is_test() && (it.vertex.repo(), &it.unit) != (Some(repo), &holder.unit));
                let reading = reading(reader, receivers, &lost, repo).await?;
                broken.extend((!reading.is_empty()).then_some(carrier));
                readers.extend(reading);
            }
            found.extend(findings::of_lost_key([&base, &head], &lost, &holder, &broken, readers));
        }
        Ok(found)
    }
}

/// The definition that holds a key, with the types and functions that pass it outward.
async fn senders(reader: &mut GraphReader, holder: &StoredNode) -> Result<Vec<Vertex>> {
    let is_field = holder.kind == NodeKind::Field;
    let mut level = Vec::from_iter(if is_field { holder.owner } else { Some(holder.vertex) });
    let mut seen: FxHashSet<_> = level.iter().copied().collect();
    for _ in 0..if is_field { MAX_STEPS } else { MAX_STEPS / 2 } {
        let users = direct_uses(reader, level, &NAMING).await?.into_iter().map(|Use { user, .. }| user);
        let users = users.filter(|it| !it.is_test() && it.kind != NodeKind::File);
        let users =
            users.filter_map(|it| if it.kind == NodeKind::Field { it.owner } else { Some(it.vertex) });
        level = users.filter(|&it| seen.len() < MAX_NODES && seen.insert(it)).collect();
    }
    Ok(seen.into_iter().collect())
}

/// The targets of the edges of some kinds that start at `sources`.
async fn used_by(
    reader: &mut GraphReader,
    sources: Vec<Vertex>,
    kinds: &[EdgeKind],
) -> Result<Vec<StoredNode>> {
    if sources.is_empty() {
        return Ok(Vec::new());
    }
    let mut edges = reader.edges_at(sources.clone()).await?;
    edges.retain(|it| sources.contains(&it.source) && kinds.iter().any(|&kind| it.tie == Tie::Edge(kind)));
    Ok(reader.nodes(edges.iter().map(|it| it.target).collect()).await?)
}

/// Where the receivers of a response read a key: each definition, with the line.
async fn reading(
    reader: &mut GraphReader,
    receivers: Vec<StoredNode>,
    lost: &LostKey,
    repo: u32,
) -> Result<Vec<(StoredNode, u32)>> {
    if receivers.is_empty() {
        return Ok(Vec::new());
    }
    let mut level: Vec<_> = receivers.iter().map(|it| it.vertex).collect();
    let callers = direct_uses(reader, level.clone(), &[EdgeKind::Calls]).await?.into_iter().map(|it| it.user);
    let mut scope: Vec<_> = receivers.into_iter().chain(callers).filter(|it| !it.is_test()).collect();
    for _ in 0..MAX_STEPS {
        let mut types =
            used_by(reader, level, &[EdgeKind::References, EdgeKind::Calls, EdgeKind::Extends]).await?;
        types.retain(|it| {
            it.kind.is_type()
                && scope.len() < MAX_NODES
                && scope.iter().all(|known| known.vertex != it.vertex)
        });
        level = types.iter().map(|it| it.vertex).collect();
        scope.extend(types);
    }

    let mut letters = lost.key.chars();
    let (first, rest) = (letters.next().unwrap_or('_'), letters.as_str());
    let spellings =
        [first.to_ascii_lowercase(), first.to_ascii_uppercase()].map(|first| format!("{first}{rest}"));
    let mut fields = reader.nodes_named(spellings.to_vec()).await?;
    fields.retain(|it| {
        it.kind == NodeKind::Field
            && it.id != lost.holder
            && scope.iter().any(|class| Some(class.vertex) == it.owner)
    });
    let mut found: Vec<_> = fields.into_iter().map(|it| (it.clone(), it.line)).collect();
    for node in scope.into_iter().filter(|it| it.vertex.repo() == Some(repo)) {
        let lines =
            lost.readers.iter().filter(|it| node.file.as_deref() == Some(it.0.as_str())).flat_map(|it| &it.1);
        let mut lines = lines
            .copied()
            .filter(|it| node.kind == NodeKind::File || (node.first_line..=node.last_line).contains(it));
        let line = lines.next().filter(|_| found.iter().all(|it| it.0.owner != Some(node.vertex)));
        found.extend(line.map(|line| (node, line)));
    }
    Ok(found)
}
