//! Once every edge is known, turns each suspect into an assumed edge, a gap, both or nothing.

use blastline_model::NodeKind;
use blastline_model::graph::{CodeGraph, NodeFlags, NodeIndex};
use blastline_model::unseen::Sign;
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::escape::Signs;
use super::standing::{Standing, arrows, served};
use super::{Condition, Suspect, Suspects, escape};

struct Judge {
    standing: Standing,
    suspected: FxHashSet<NodeIndex>,
    /// The methods whose marks of overriding the repository's own types explain.
    explained: FxHashSet<NodeIndex>,
    /// The decorators that known handlers have too, as one that checks a login does. They only wrap.
    wrappers: FxHashSet<SmolStr>,
}

impl Judge {
    fn new(graph: &CodeGraph, suspects: &[Suspect], modelled: &[(NodeIndex, bool)]) -> Self {
        let having = |sign| suspects.iter().filter(|it| it.caller.sign == sign).map(|it| it.node).collect();
        let (templates, marked): (FxHashSet<_>, FxHashSet<_>) =
            (having(Sign::Template), having(Sign::Overrides));
        let standing = Standing::of(graph, modelled, |node| templates.contains(&node));
        // A base that overrides something in its turn explains nothing.
        let mut explained: FxHashSet<_> = standing.overrides.iter().map(|it| it.0).collect();
        let passed_on =
            standing.overrides.iter().filter(|it| marked.contains(&it.1) && !explained.contains(&it.1));
        passed_on.map(|it| it.0).collect::<Vec<_>>().iter().for_each(|method| _ = explained.remove(method));
        let decorated = suspects.iter().filter(|it| it.caller.sign == Sign::Decorated);
        let wrappers = decorated.filter(|it| standing.handlers.contains(&it.node));
        let wrappers = wrappers.map(|it| it.caller.name.clone()).collect();
        Self { standing, suspected: suspects.iter().map(|it| it.node).collect(), explained, wrappers }
    }

    /// Whether its condition holds, and no model accounts for its caller.
    fn holds(&self, graph: &CodeGraph, suspect: &Suspect, is_used: bool) -> bool {
        let Standing { used, handlers, modelled, .. } = &self.standing;
        let (at, node) = (suspect.node, graph.node(suspect.node));
        let type_lives =
            || node.owner.is_none_or(|owner| used[owner.get()] || self.suspected.contains(&owner));
        let is_start = node.flags.contains(NodeFlags::ENTRY_POINT);
        match suspect.condition {
            _ if node.flags.intersects(NodeFlags::TEST | NodeFlags::BRIDGE) || handlers.contains(&at) => {
                false
            }
            Condition::HandsOver(function) => {
                (is_used || is_start || !node.kind.is_callable())
                    && function.is_none_or(|it| !self.standing.explains(it))
            }
            _ if is_start => false,
            Condition::Always
                if is_used
                    && suspect.caller.sign == Sign::Decorated
                    && self.wrappers.contains(&suspect.caller.name) =>
            {
                false
            }
            Condition::Always => suspect.caller.sign == Sign::InUnreadFile || !self.standing.explains(at),
            Condition::Unused => !is_used,
            Condition::OverridesNothing => !self.explained.contains(&at) && !modelled.contains(&at),
            Condition::TypeLives => type_lives() && !modelled.contains(&at),
            Condition::UnusedAndTypeLives => !is_used && type_lives(),
        }
    }
}

/// Adds the edges of escapes. Keeps one sign for each node that they do not account for, and every callback.
pub(crate) fn settle(graph: &mut CodeGraph, Suspects { mut suspects, mut escapes, modelled }: Suspects) {
    let judge = Judge::new(graph, &suspects, &modelled);
    let mut signs = Signs::default();
    for it in &suspects {
        match (it.condition, it.caller.sign) {
            (Condition::HandsOver(function), _) => {
                signs.functions.entry(it.node).or_default().extend(function)
            }
            (_, Sign::InUnreadFile | Sign::Registered) | (Condition::Always, Sign::InString) => {}
            _ if judge.standing.guessed.contains(&it.node) => {}
            (condition, sign) if judge.holds(graph, it, judge.standing.used_apart[it.node.get()]) => {
                let is_sought = sign == Sign::Convention && condition == Condition::UnusedAndTypeLives;
                signs.sought.extend(is_sought.then_some(it.node));
                signs.signed.insert(it.node);
            }
            _ => {}
        }
    }
    escapes.extend(escape::to_endpoints(graph));
    let (relations, exposed) = escape::edges(graph, &escapes, &signs, &judge.standing);
    graph.relations.extend(relations);

    let accounted = accounted_by_assumption(graph);
    suspects.retain(|it| {
        // The language may call what it knows by name wherever the value goes.
        let is_open = matches!(it.condition, Condition::TypeLives | Condition::HandsOver(_))
            || it.caller.sign == Sign::InUnreadFile
            || exposed.contains(&it.node);
        judge.holds(graph, it, judge.standing.used[it.node.get()])
            && (is_open || !accounted.contains(&it.node))
    });
    let mut callers: Vec<_> = suspects.into_iter().map(|it| (it.node, it.caller)).collect();
    callers.sort_unstable();
    callers.dedup_by(|next, kept| next == kept || next.0 == kept.0 && next.1.sign != Sign::Callback);
    graph.unseen_callers = callers;
}

/// The nodes whose assumed users all run for a request. What is handed over at start-up may be called for any
/// request, and so may what a list of settings names, whoever reads that list.
fn accounted_by_assumption(graph: &CodeGraph) -> FxHashSet<NodeIndex> {
    let assumed: Vec<_> = arrows(graph).filter(|it| it.is_assumed).collect();
    if assumed.is_empty() {
        return FxHashSet::default();
    }
    let served = served(graph);
    let mut accounted: FxHashSet<_> = assumed.iter().map(|it| it.target).collect();
    for it in assumed {
        let is_kept = matches!(graph.node(it.source).kind, NodeKind::Variable | NodeKind::Constant)
            && graph.node(it.target).kind != NodeKind::File;
        if is_kept || !served[it.source.get()] {
            accounted.remove(&it.target);
        }
    }
    accounted
}
