//! Finds each of the base's definitions in the head, under its own name or another.
//!
//! Invariant: two definitions with different names are paired only if their tokens are nearly the
//! same, and those say something of what it is. Otherwise one was removed and the other added.

use std::collections::BTreeMap;

use blastline_lang::tokens::{Marks, Token};
use blastline_model::NodeKind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::outline::Definition;

/// How much of its tokens a definition keeps, at least, when it moves or takes another name.
const MOVED: f64 = 0.5;
const RENAMED: f64 = 0.8;
/// Shorter definitions are alike by chance, and must be the same.
const TELLING_TOKENS: usize = 24;
/// How many candidates are weighed for one definition.
const MAX_CANDIDATES: usize = 200;

struct Pairing<'a, 'd> {
    before: &'a [Definition<'d>],
    after: &'a [Definition<'d>],
    partners: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

/// The places of each definition that both sides have.
pub(super) fn pair(before: &[Definition<'_>], after: &[Definition<'_>]) -> Vec<(usize, usize)> {
    let mut pairing =
        Pairing { before, after, partners: vec![None; before.len()], is_taken: vec![false; after.len()] };
    pairing.pair_namesakes();
    pairing.pair_the_rest();
    pairing.partners.iter().enumerate().filter_map(|(old, new)| Some((old, (*new)?))).collect()
}

fn name<'a>(definition: &'a Definition<'_>) -> &'a str {
    if definition.node.kind == NodeKind::File { "" } else { definition.node.qualified_name() }
}

impl Pairing<'_, '_> {
    fn join(&mut self, old: usize, new: usize) {
        (self.partners[old], self.is_taken[new]) = (Some(new), true);
    }

    /// Overloads and nameless functions share a name, and an ordinal in an id shifts when one is added.
    fn pair_namesakes(&mut self) {
        let (before, after) = (self.before, self.after);
        let mut groups = BTreeMap::<_, (Vec<_>, Vec<_>)>::new();
        for (at, it) in before.iter().enumerate() {
            groups.entry((it.file, name(it), it.node.kind)).or_default().0.push(at);
        }
        for (at, it) in after.iter().enumerate() {
            groups.entry((it.file, name(it), it.node.kind)).or_default().1.push(at);
        }
        let tests: [fn(&Definition<'_>, &Definition<'_>) -> bool; 4] = [
            |old, new| old.node.id == new.node.id && old.all == new.all,
            |old, new| old.all == new.all,
            |old, new| old.node.id == new.node.id,
            |_, _| true,
        ];
        for (olds, news) in groups.values() {
            for is_same in tests {
                for &old in olds {
                    let mut free =
                        news.iter().filter(|&&new| self.partners[old].is_none() && !self.is_taken[new]);
                    if let Some(&new) = free.find(|&&new| is_same(&before[old], &after[new])) {
                        self.join(old, new);
                    }
                }
            }
        }
    }

    fn pair_the_rest(&mut self) {
        let (before, after) = (self.before, self.after);
        let (mut by_name, mut by_file) =
            (FxHashMap::<_, Vec<_>>::default(), FxHashMap::<_, Vec<_>>::default());
        for (at, it) in
            after.iter().enumerate().filter(|&(at, it)| !self.is_taken[at] && it.node.kind != NodeKind::File)
        {
            by_name.entry((it.node.name.as_str(), it.node.kind)).or_default().push(at);
            by_file.entry((it.file, it.node.kind)).or_default().push(at);
        }
        let places = |side: &[Definition<'_>]| {
            FxHashMap::from_iter(side.iter().enumerate().map(|(at, it)| (it.node.vertex, at)))
        };
        let (old_places, new_places) = (places(before), places(after));
        let mut left: Vec<_> = (0..before.len()).filter(|&at| self.partners[at].is_none()).collect();
        // Owners come first, so that members can follow them.
        left.sort_by_key(|&at| (before[at].node.owner.is_some(), name(&before[at]).len()));

        for at in left {
            let old = &before[at];
            let owner = old.node.owner.and_then(|owner| old_places.get(&owner));
            let has_same_owner = |new: &Definition<'_>| match owner {
                Some(&owner) => {
                    let now = new.node.owner.and_then(|owner| new_places.get(&owner).copied());
                    now.is_some() && now == self.partners[owner]
                }
                None => name(old).strip_suffix(&*old.node.name) == name(new).strip_suffix(&*new.node.name),
            };
            let best = |candidates: Option<&Vec<usize>>, score: &dyn Fn(&Definition<'_>) -> Option<f64>| {
                let free = candidates.into_iter().flatten().filter(|&&new| !self.is_taken[new]);
                let scored = free.take(MAX_CANDIDATES).filter_map(|&new| Some((score(&after[new])?, new)));
                scored.min_by(|left, right| right.0.total_cmp(&left.0)).map(|(_, new)| new)
            };
            let moved = |new: &Definition<'_>| {
                let is_member = owner.is_some();
                has_same_owner(new).then(|| likeness(old, new)).filter(|&it| is_member || it >= MOVED)
            };
            let renamed = |new: &Definition<'_>| {
                let size = old.all.len().max(new.all.len());
                let least = match size {
                    // An endpoint's name is not one of its tokens, so one of those differs.
                    _ if old.node.kind.is_operation()
                        || old.node.name.contains(' ') && size < TELLING_TOKENS =>
                    {
                        1.0 - 1.5 / size.max(4) as f64
                    }
                    ..TELLING_TOKENS => 1.0,
                    _ => RENAMED,
                };
                // A dependency or a setting is its name.
                let can_be = !matches!(old.node.kind, NodeKind::Package | NodeKind::ConfigKey);
                let is_related = || match old.node.kind.is_operation() {
                    true => serves_alike([before, after], old, new),
                    false => size >= TELLING_TOKENS || stands_alike(old, new),
                };
                (can_be && has_same_owner(new))
                    .then(|| likeness(old, new))
                    .filter(|&it| it >= least && is_related())
            };
            let found = best(by_name.get(&(old.node.name.as_str(), old.node.kind)), &moved)
                .or_else(|| best(by_file.get(&(old.file, old.node.kind)), &renamed));
            if let Some(new) = found {
                self.join(at, new);
            }
        }
    }
}

/// Two routes' lines are alike whatever they serve, so the handlers that start there must be alike too.
fn serves_alike(sides: [&[Definition<'_>]; 2], old: &Definition<'_>, new: &Definition<'_>) -> bool {
    fn handler<'s, 'd>(side: &'s [Definition<'d>], endpoint: &Definition<'_>) -> Option<&'s Definition<'d>> {
        let lines = endpoint.all.first()?.line..=endpoint.all.last()?.line;
        side.iter().find(|it| {
            it.file == endpoint.file && it.node.kind.is_callable() && lines.contains(&it.node.line)
        })
    }
    let (was, is) = (old.node.name.split_once(' '), new.node.name.split_once(' '));
    let keeps_a_part = was.zip(is).is_none_or(|(was, is)| was.0 == is.0 || was.1 == is.1);
    let is_same = |(old, new): (&Definition<'_>, &Definition<'_>)| {
        old.node.name == new.node.name || bodies_are_alike(old, new)
    };
    keeps_a_part && handler(sides[0], old).zip(handler(sides[1], new)).is_none_or(is_same)
}

/// By their names and literals, since signs are the same in any two short functions.
fn bodies_are_alike(old: &Definition<'_>, new: &Definition<'_>) -> bool {
    fn words<'d>(definition: &Definition<'d>) -> FxHashSet<&'d str> {
        let body = definition.all.iter().skip_while(|it| !it.marks.contains(Marks::OPENS_BODY));
        body.filter(|it| it.marks.contains(Marks::NAME)).map(|it| it.text.as_str()).collect()
    }
    let (was, is) = (words(old), words(new));
    2.0 * was.intersection(&is).count() as f64 >= RENAMED * (was.len() + is.len()) as f64
}

/// Short definitions are alike by chance, as two fields of one type are. A renamed one also keeps its place.
fn stands_alike(old: &Definition<'_>, new: &Definition<'_>) -> bool {
    fn neighbours<'d>(definition: &Definition<'d>) -> [Vec<&'d str>; 2] {
        let (tokens, span) = (&definition.version.tokens.tokens, &definition.span);
        let named = |it: &'d Token| it.marks.contains(Marks::NAME).then_some(it.text.as_str());
        [
            tokens[..span.start].iter().rev().filter_map(named).take(2).collect(),
            tokens[span.end..].iter().filter_map(named).take(2).collect(),
        ]
    }
    let ([was_after, was_before], [is_after, is_before]) = (neighbours(old), neighbours(new));
    let has_body = old.all.iter().any(|it| it.marks.contains(Marks::OPENS_BODY));
    has_body || was_after == is_after || was_before == is_before
}

/// The share of their tokens that two definitions have in common, their own names aside.
fn likeness(old: &Definition<'_>, new: &Definition<'_>) -> f64 {
    fn word<'t>(token: &'t Token, definition: &Definition<'_>) -> &'t str {
        if token.text == definition.node.name { "" } else { &token.text }
    }
    if old.all.is_empty() || new.all.is_empty() {
        return f64::from(u8::from(old.node.name == new.node.name));
    }
    let mut counts = FxHashMap::<_, i64>::default();
    old.all.iter().for_each(|token| *counts.entry(word(token, old)).or_default() += 1);
    new.all.iter().for_each(|token| *counts.entry(word(token, new)).or_default() -= 1);
    1.0 - counts.values().map(|count| count.abs()).sum::<i64>() as f64
        / (old.all.len() + new.all.len()) as f64
}
