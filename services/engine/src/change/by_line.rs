//! A patch whose source is not at hand, looked up in the stored graph.
//!
//! Invariant: wherever that could hide a finding, the risk is unknown.

use blastline_change::lines::{self, Sight, Unseen};
use blastline_change::{ChangeRequest, Comparison, Level, Rule, findings, patch};
use blastline_model::EdgeKind;
use blastline_model::graph::{EdgeFlags, NodeFlags};
use blastline_model::report::{Gap, GapKind, Impact};
use blastline_model::stored::{Repository, StoredEdge, StoredNode, Tie, Vertex};
use blastline_store::graph::GraphReader;
use rustc_hash::{FxHashMap, FxHashSet};

use super::findings::NAMING;
use super::views::look_at_base;
use super::{ChangeViews, Changes, Look};
use crate::{Error, Result};

impl Changes {
    /// What the patch's lines hold in the repository's graph.
    pub(super) async fn by_line(
        &self,
        reader: &mut GraphReader,
        repository: &Repository,
        request: &ChangeRequest,
        text: &str,
        gaps: &mut Vec<Gap>,
    ) -> Result<(Comparison, Sight)> {
        let text = super::patch_text(text.as_bytes());
        let patches = patch::parse(&text).map_err(Error::Invalid)?;
        let reason = "the patch was mapped by line on the base: a comment counts as a change, and what it adds or renames is not known";
        gaps.push(Gap::new(GapKind::Approximate, reason.to_owned()));
        let is_other_commit =
            !look_at_base(reader, repository, request, gaps).await? && request.base.is_some();
        let mut nodes =
            reader.nodes_in_files(patches.iter().filter_map(|it| it.before.clone()).collect()).await?;
        nodes.retain(|node| node.vertex.repo() == Some(repository.number));

        let (mut comparison, mut sight) = lines::compare(&patches, &nodes, blastline_source::files::classify);
        let misfit = match sight.unseen.get(&Unseen::NotIndexed) {
            Some(path) if nodes.is_empty() => Some(format!("it has no `{path}`")),
            _ => lines::misfit(&patches, &nodes),
        };
        if let Some(misfit) = misfit.filter(|_| !is_other_commit) {
            return Err(Error::Invalid(format!(
                "the patch does not apply to `{}` as it is indexed: {misfit}; give the commit that it was made from as `base`",
                repository.name
            )));
        }
        if let Some(path) = nodes.first().and_then(|it| it.file.as_ref()).filter(|_| is_other_commit) {
            sight.note(Unseen::OtherCommit, path);
        }
        if self.was_indexed_here(repository) {
            comparison.policy = self.indexer.config().change.clone();
        }
        Ok((comparison, sight))
    }
}

impl ChangeViews {
    /// The rule that makes the risk unknown, if mapping by line could hide a finding.
    pub(super) async fn hidden_by_lines(&mut self, whole: &Impact) -> Result<Option<Rule>> {
        let mut sight = std::mem::take(&mut self.sight);
        let is_used = findings::is_depended_on(&self.base.system, self.number);
        if !is_used && findings::guardable(&self.base.system, self.number).is_empty() {
            sight.unseen.remove(&Unseen::Wiring);
        } else if !sight.bodies.is_empty() {
            let Look { reader, system, .. } = self.base();
            let sends = system.messaging.iter().filter(|it| it.kind == EdgeKind::Publishes);
            let senders = sends.map(|it| it.source).collect();
            if let Some(path) =
                file_that_may_wire(reader, Vec::from_iter(sight.bodies.clone()), &senders).await?
            {
                sight.note(Unseen::Wiring, &path);
            }
        }
        if whole.impacted.is_empty() {
            sight.unseen.remove(&Unseen::Signature);
        }
        // An endpoint with no known user can still be removed or lose a guard, which is no worse than medium.
        let lesser = if is_used { None } else { sight.unseen.remove(&Unseen::Wiring) };
        let lesser = lesser.map(|path| Rule { level: Level::Medium, ..Unseen::Wiring.rule(&path) });
        Ok(sight.unseen.first_key_value().map(|(unseen, path)| unseen.rule(path)).or(lesser))
    }
}

/// The file of one of these functions that may decide which endpoints and topics there are.
///
/// A function does not if every chain of its callers starts at an endpoint, and nothing on the way
/// sends a message. One that nothing calls may be a framework's to call, as an application's factory is.
async fn file_that_may_wire(
    reader: &mut GraphReader,
    functions: Vec<Vertex>,
    senders: &FxHashSet<Vertex>,
) -> Result<Option<String>> {
    let mut seen = FxHashSet::from_iter(functions.iter().copied());
    let with_file = |node: StoredNode| (node.file.clone().unwrap_or_default(), node);
    // Each function with the edited file that it was reached from.
    let mut level: Vec<_> = reader.nodes(functions).await?.into_iter().map(with_file).collect();
    while !level.is_empty() {
        let edges = reader.edges_at(level.iter().map(|(_, it)| it.vertex).collect()).await?;
        let ends = reader.nodes(edges.iter().flat_map(|it| [it.source, it.target]).collect()).await?;
        let ends: FxHashMap<_, _> = ends.into_iter().map(|node| (node.vertex, node)).collect();
        let mut users = FxHashMap::<_, Vec<_>>::default();
        for (used, kind, user) in edges.iter().filter_map(dependence) {
            let user = ends.get(&user).filter(|it| it.vertex != used && !it.is_test());
            users.entry(used).or_default().extend(user.map(|user| (kind, user)));
        }
        let callers_of_senders = edges.iter().filter(|it| senders.contains(&it.target)).map(|it| it.source);
        let sending: FxHashSet<_> = callers_of_senders.chain(senders.iter().copied()).collect();

        for (file, function) in std::mem::take(&mut level) {
            let mut users = users.remove(&function.vertex).unwrap_or_default();
            // Registering a handler does not run it.
            if users.iter().any(|(kind, _)| *kind == EdgeKind::HandlesRoute) {
                users.retain(|(kind, _)| *kind != EdgeKind::References);
            }
            if users.is_empty()
                || sending.contains(&function.vertex)
                || function.flags.contains(NodeFlags::ENTRY_POINT)
                || users.iter().any(|(_, user)| !user.kind.is_callable() && !user.kind.is_operation())
            {
                return Ok(Some(file.into()));
            }
            let callers = users.into_iter().filter(|(_, it)| it.kind.is_callable() && seen.insert(it.vertex));
            level.extend(callers.map(|(_, caller)| (file.clone(), caller.clone())));
        }
    }
    Ok(None)
}

/// What is used, how, and by what. An override is run by the callers of the method that it overrides.
fn dependence(edge: &StoredEdge) -> Option<(Vertex, EdgeKind, Vertex)> {
    match edge.tie {
        _ if edge.flags.contains(EdgeFlags::INERT) => None,
        Tie::Edge(kind @ EdgeKind::Overrides) => Some((edge.source, kind, edge.target)),
        Tie::Edge(kind) if kind == EdgeKind::HandlesRoute || NAMING.contains(&kind) => {
            Some((edge.target, kind, edge.source))
        }
        _ => None,
    }
}
