//! Compares an answer with the resolver's guess.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::table::constructed_by;
use super::{NodeTable, Verdict};
use crate::graph::{CodeGraph, Node, NodeFlags, NodeIndex, Outcome, Site};
use crate::{EdgeKind, Provenance, paths};

/// What a run's answers did to the sites that they were about.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Effects {
    /// Guesses that were right.
    pub confirmed: u64,
    /// Guesses that now lead to another definition.
    pub corrected: u64,
    /// Guesses that were really of a local, or of something outside the repository.
    pub removed: u64,
    /// Sites without a guess that now lead to a definition.
    pub resolved: u64,
    /// Sites without a guess that need no edge.
    pub external: u64,
    /// Sites that are left as they were.
    pub unanswered: u64,
    /// Edges for which syntax saw no site.
    pub found: u64,
}

impl Effects {
    /// Counts the answer for one name, whose rows are `rows`.
    pub fn count(&mut self, graph: &CodeGraph, table: &NodeTable, rows: &[Site], verdict: &Verdict) {
        let was_guessed = rows.iter().any(|row| matches!(row.outcome, Outcome::Resolved(_)));
        let targets = table.targets(verdict);
        let confirms = |&target: &NodeIndex| rows.iter().any(|row| agrees(graph, table, row, target));
        *match verdict {
            _ if targets.iter().any(confirms) => &mut self.confirmed,
            Verdict::Unknown => &mut self.unanswered,
            _ if !rows.iter().all(|row| overrules(graph, row, &targets)) => &mut self.unanswered,
            Verdict::Nodes(_) if was_guessed => &mut self.corrected,
            Verdict::Nodes(_) => &mut self.resolved,
            _ if was_guessed => &mut self.removed,
            _ => &mut self.external,
        } += 1;
    }

    /// Counts those of `edges` that the graph has under no provenance.
    pub fn count_new(&mut self, graph: &CodeGraph, mut edges: FxHashSet<(NodeIndex, EdgeKind, NodeIndex)>) {
        let sites = graph.sites.iter().filter_map(|site| match site.outcome {
            Outcome::Resolved(target) => Some((site.source, site.kind, target)),
            _ => None,
        });
        for (source, kind, target) in
            sites.chain(graph.relations.iter().map(|it| (it.source, it.kind, it.target)))
        {
            edges.remove(&(
                source,
                if kind == EdgeKind::Accesses { EdgeKind::References } else { kind },
                target,
            ));
        }
        self.found += edges.len() as u64;
    }
}

/// Whether an answer that does not confirm this row overrules it. `targets` is empty for an answer that
/// names no node.
pub(super) fn overrules(graph: &CodeGraph, site: &Site, targets: &[NodeIndex]) -> bool {
    let Outcome::Resolved(guess) = site.outcome else { return true };
    let guess = graph.node(guess);
    // No compiler sees past a contract's stub, or into another repository.
    let is_bridge = guess.file.is_none() || guess.flags.contains(NodeFlags::BRIDGE);
    if is_bridge || site.provenance == Provenance::AstResolved {
        return false;
    }
    if guess.name != site.name {
        // Syntax followed a variable to the value in it, where a compiler stops at the variable.
        return !matches!(site.kind, EdgeKind::References | EdgeKind::Accesses);
    }
    let is_rival = |&target: &NodeIndex| {
        let target = graph.node(target);
        // `{ charge }` uses a function, whichever property it also sets.
        let is_shorthand =
            site.kind == EdgeKind::References && target.owner.is_some() && guess.owner.is_none();
        // Indexers fall back on the class when they lose track of a member.
        (target.name == site.name || constructed_by(graph, target).is_some()) && !is_shorthand
    };
    targets.is_empty() || targets.iter().any(is_rival)
}

/// Whether `answer` is the row's target, perhaps in another guise: the constructor that a call of a
/// class runs, a property's other accessor, or the same name in a stub beside its file (`cart.d.ts`, `cart.pyi`).
pub(super) fn agrees(graph: &CodeGraph, table: &NodeTable, row: &Site, answer: NodeIndex) -> bool {
    let Outcome::Resolved(guess) = row.outcome else { return false };
    let (guessed, answered) = (graph.node(guess), graph.node(answer));
    let path = |node: &Node| node.file.map(|file| graph.file(file).path.as_str());
    let owner_name = |node: &Node| node.owner.map(|owner| &graph.node(owner).name);
    guess == answer
        || constructed_by(graph, answered).is_some_and(|class| table.lineage(guess).contains(&class))
        || (row.kind == EdgeKind::Accesses
            && guessed.owner.is_some()
            && (&guessed.name, guessed.owner) == (&answered.name, answered.owner))
        || (guessed.name == answered.name
            && owner_name(guessed) == owner_name(answered)
            && path(answered).zip(path(guessed)).is_some_and(|(stub, path)| is_stub_of(stub, path)))
}

fn is_stub_of(stub: &str, path: &str) -> bool {
    let stem = [".d.ts", ".d.mts", ".d.cts", ".pyi"].iter().find_map(|ending| stub.strip_suffix(ending));
    stem.and_then(|stem| path.strip_prefix(stem)?.strip_prefix('.')) == Some(paths::extension(path))
}
