//! Chooses which witness paths to draw, and the card of each step.
//!
//! Invariant: wires between cards make no cycle, so a picture always reads in one direction. A path
//! that returns to a service gets a second card for it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use blastline_impact::render::replaced_routes;
use blastline_model::report::{Changed, Impact, Impacted, Node};
use blastline_model::{EdgeKind, NodeKind, Provenance};
use smol_str::SmolStr;

use crate::text::Volume;

/// Of the endpoints, or changed nodes, that are drawn in one service.
const MAX_PER_HOME: usize = 6;
/// Of the cards that stand above one another.
const MAX_PER_LAYER: usize = 6;
/// So many entry points come before any other endpoint, however quiet they are.
const FIRST_ENTRIES: usize = 3;
/// In cards. Only the start of a longer path is drawn.
const LONGEST_PATH: usize = 24;
/// Of the paths that are tried for room.
const MAX_TRIED: usize = 1000;
/// Code that leads to no endpoint is drawn while the picture has fewer steps.
const ROOMY: usize = 12;

/// Which side of the origin a step is drawn on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Before,
    After,
}

/// What a card stands for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Home<'a> {
    Services(&'a [SmolStr]),
    Topics,
    Datastores,
    Host(&'a str),
    /// A repository's libraries, contracts and generated code.
    Shared(&'a str),
}

#[derive(Clone, Copy)]
pub struct Budget {
    pub cards: usize,
    /// Whether to draw the code between endpoints.
    pub has_code: bool,
}

/// The edges between a step and its parent, taken together.
#[derive(Clone, Copy)]
pub struct Hop {
    pub is_traced: bool,
    pub confidence: f64,
    /// Whether one of the edges sends to a topic.
    pub sends: bool,
}

#[derive(Clone, Copy)]
pub struct DrawnStep<'a> {
    pub node: &'a Node,
    pub parent: Option<usize>,
    pub card: usize,
    pub side: Side,
    pub hop: Hop,
    pub volume: Option<Volume>,
    pub is_entry: bool,
    /// Whether a framework runs it around an endpoint's handler.
    pub is_wrapper: bool,
    /// Whether one of the edges from its parent is only assumed.
    pub is_assumed: bool,
    /// Asked for by name, and so never folded away.
    pub is_pinned: bool,
}

#[derive(Clone, Default)]
pub struct DrawnTree<'a> {
    pub steps: Vec<DrawnStep<'a>>,
    /// The origin's cards have no side.
    pub cards: Vec<(Home<'a>, Option<Side>)>,
    /// Whether a topic is drawn once, however many paths cross it.
    pub shares_topics: bool,
    /// The further ways into such a topic: each with the step that it leaves, and the topic's.
    pub shortcuts: Vec<(usize, usize, Hop)>,
}

const NO_HOP: Hop = Hop { is_traced: false, confidence: 1.0, sends: false };

pub fn is_place(node: &Node) -> bool {
    (node.kind.is_operation() && !node.test)
        || matches!(Home::of(node), Home::Topics | Home::Datastores | Home::Host(_))
}

impl<'a> Home<'a> {
    pub fn of(node: &'a Node) -> Self {
        match (node.kind, &node.repo) {
            (NodeKind::Topic, _) => Self::Topics,
            (NodeKind::Datastore, _) | (NodeKind::Table, None) => Self::Datastores,
            _ if !node.services.is_empty() => Self::Services(&node.services),
            (_, Some(repo)) => Self::Shared(repo),
            (_, None) => Self::Host(blastline_impact::operations::host_of(&node.id)),
        }
    }
}

impl<'a> DrawnStep<'a> {
    fn new(node: &'a Node, volume: Option<Volume>, is_entry: bool, side: Side) -> Self {
        Self {
            node,
            parent: None,
            card: 0,
            side,
            hop: NO_HOP,
            volume,
            is_entry,
            is_wrapper: false,
            is_assumed: false,
            is_pinned: false,
        }
    }

    fn changed(it: &'a Changed, side: Side) -> Self {
        Self::new(&it.node, it.traffic.as_ref().map(Volume::from), it.entry_point, side)
    }

    /// An endpoint whose service sends no spans has the traffic of the call that leads to it.
    fn impacted(it: &'a Impacted, side: Side) -> Self {
        let call =
            it.path.last().filter(|edge| edge.target == it.node.id).and_then(|edge| edge.traffic.as_deref());
        Self::new(&it.node, it.traffic.as_deref().or(call).map(Volume::from), it.entry_point, side)
    }
}

impl<'a> DrawnTree<'a> {
    pub fn grow(&mut self, report: &'a Impact, side: Side, budget: Budget, show: Option<&str>) {
        let replaced = replaced_routes(report);
        let is_shown =
            |it: &&Impacted| !replaced.contains(it.node.id.as_str()) || Some(it.node.id.as_str()) == show;
        let origins = report.changed.iter().map(|it| DrawnStep::changed(it, side));
        let all = origins
            .clone()
            .chain(report.impacted.iter().filter(is_shown).map(|it| DrawnStep::impacted(it, side)));
        let last_edges = report.impacted.iter().filter_map(|it| it.path.last());
        let wrappers: BTreeSet<_> = last_edges
            .filter(|it| it.flags.iter().any(|flag| flag == "middleware"))
            .map(|it| &it.target)
            .collect();
        let all = all.map(|step| DrawnStep { is_wrapper: wrappers.contains(&step.node.id), ..step });
        let known: BTreeMap<_, _> = all.map(|step| (step.node.id.as_str(), step)).collect();
        let path = |it: &'a Impacted| path(it, &known, budget.has_code);

        let places =
            report.impacted.iter().filter(|it| is_place(&it.node) && !replaced.contains(it.node.id.as_str()));
        for it in in_order(places.collect(), side) {
            let mut grown = self.clone();
            grown.insert(path(it));
            // The foremost path is drawn even if it has too many cards.
            if grown.fits(budget) || self.steps.iter().all(|step| step.parent.is_none() || step.side != side)
            {
                *self = grown;
            }
        }
        let mut origins: Vec<_> = origins.collect();
        origins
            .sort_by_key(|it| (!is_place(it.node), it.node.test, Reverse(it.volume.map(|it| it.urgency()))));
        for &origin in &origins {
            let home = Home::of(origin.node);
            let drawn =
                self.steps.iter().filter(|it| it.parent.is_none() && Home::of(it.node) == home).count();
            if drawn < MAX_PER_HOME && (drawn > 0 || self.cards.len() < budget.cards) {
                self.insert(vec![origin]);
            }
        }
        let has_places = report.impacted.iter().any(|it| is_place(&it.node));
        for it in report.impacted.iter().filter(|_| budget.has_code && !has_places).take(ROOMY) {
            self.insert(path(it));
        }

        let wanted = report.impacted.iter().find(|it| Some(it.node.id.as_str()) == show).map(path);
        let wanted = wanted.or_else(|| Some(vec![*known.get(show?)?]));
        if let Some(step) = wanted.and_then(|path| self.insert(path)) {
            self.steps[step].is_pinned = true;
        }
    }

    /// How many cards lie before each, on the longest way from the origin.
    pub fn layers(&self) -> Vec<usize> {
        let mut layers = vec![0; self.cards.len()];
        let joins = self.steps.iter().filter_map(|step| Some((self.steps[step.parent?].card, step.card)));
        let joins: BTreeSet<_> = joins.filter(|(from, to)| from != to).collect();
        for _ in &self.cards {
            joins.iter().for_each(|&(from, to)| layers[to] = layers[to].max(layers[from] + 1));
        }
        layers
    }

    fn fits(&self, budget: Budget) -> bool {
        let layers = self.layers().into_iter().zip(&self.cards).map(|(layer, card)| (layer, card.1));
        let rows = self.steps.iter().filter(|step| step.parent.is_none() || is_place(step.node));
        self.cards.len() <= budget.cards
            && most_alike(layers) <= MAX_PER_LAYER
            && most_alike(rows.map(|step| (step.card, step.parent.is_none()))) <= MAX_PER_HOME
    }

    /// Returns the path's last step.
    fn insert(&mut self, path: Vec<DrawnStep<'a>>) -> Option<usize> {
        let mut parent = None;
        for step in path {
            let is_same = |it: &DrawnStep<'_>| {
                it.node.id == step.node.id
                    && it.parent == parent
                    && (parent.is_none() || it.side == step.side)
            };
            let drawn = self.steps.iter().position(is_same).or_else(|| self.shared_topic(&step, parent?));
            parent = Some(drawn.unwrap_or_else(|| {
                let card = self.card_for(&step, parent);
                self.steps.push(DrawnStep { parent, card, ..step });
                self.steps.len() - 1
            }));
        }
        parent
    }

    /// The step that already shows this topic, with a wire to it from `parent` if there is none yet.
    fn shared_topic(&mut self, step: &DrawnStep<'a>, parent: usize) -> Option<usize> {
        let is_shared = self.shares_topics && step.node.kind == NodeKind::Topic;
        let drawn = self.steps.iter().position(|it| is_shared && it.node.id == step.node.id)?;
        let is_wired = self.steps[drawn].parent == Some(parent)
            && self.steps[drawn].hop.sends == step.hop.sends
            || self
                .shortcuts
                .iter()
                .any(|&(from, to, hop)| (from, to, hop.sends) == (parent, drawn, step.hop.sends));
        self.shortcuts.extend((!is_wired).then_some((parent, drawn, step.hop)));
        Some(drawn)
    }

    fn card_for(&mut self, step: &DrawnStep<'a>, parent: Option<usize>) -> usize {
        let (home, above) = (Home::of(step.node), parent.map(|parent| self.steps[parent].card));
        if let Some(card) = above.filter(|&card| self.cards[card].0 == home) {
            return card;
        }
        let side = above.map(|_| step.side);
        let fits = |&card: &usize| {
            let (own_home, own_side) = self.cards[card];
            let is_on_side = own_side == side
                || (own_side.is_none() || side.is_none()) && step.side == Side::After && self.has_one_side();
            own_home == home && is_on_side && above.is_none_or(|above| !self.leads(card, above))
        };
        (0..self.cards.len()).find(fits).unwrap_or_else(|| {
            self.cards.push((home, side));
            self.cards.len() - 1
        })
    }

    fn has_one_side(&self) -> bool {
        self.steps.iter().all(|step| step.side == Side::After)
    }

    /// Whether paths run from one card to the other.
    fn leads(&self, from: usize, to: usize) -> bool {
        let (mut seen, mut open) = (BTreeSet::from([from]), vec![from]);
        while let Some(card) = open.pop() {
            let next = self.steps.iter().filter(|it| it.parent.is_some_and(|it| self.steps[it].card == card));
            open.extend(next.map(|step| step.card).filter(|&card| seen.insert(card)));
        }
        seen.contains(&to)
    }
}

/// How often the most frequent value comes.
fn most_alike<T: Ord>(values: impl Iterator<Item = T>) -> usize {
    let mut counts = BTreeMap::<_, usize>::new();
    values.for_each(|value| *counts.entry(value).or_default() += 1);
    counts.into_values().max().unwrap_or(0)
}

/// The best of each service before the second best of any; the failing and the busy first.
fn in_order(mut places: Vec<&Impacted>, side: Side) -> Vec<&Impacted> {
    places.sort_by_key(|it| (Reverse(DrawnStep::impacted(it, side).volume.map(|it| it.urgency())), it.depth));
    let entries = places.iter().filter(|it| it.entry_point).take(FIRST_ENTRIES);
    let entries: Vec<_> = entries.map(|it| &it.node.id).collect();
    places.sort_by_key(|it| !entries.contains(&&it.node.id));
    let mut ranks = BTreeMap::<_, usize>::new();
    let ranked = places.into_iter().map(|it| {
        let rank = ranks.entry(Home::of(&it.node)).or_default();
        *rank += 1;
        (*rank, it)
    });
    let mut ranked: Vec<_> = ranked.filter(|&(rank, _)| rank <= MAX_PER_HOME).collect();
    ranked.sort_by_key(|&(rank, _)| rank);
    ranked.into_iter().map(|(_, it)| it).take(MAX_TRIED).collect()
}

/// From the origin to `end`, without the steps that would add nothing or that the report does not list.
fn path<'a>(end: &'a Impacted, known: &BTreeMap<&str, DrawnStep<'a>>, has_code: bool) -> Vec<DrawnStep<'a>> {
    let mut at = &end.node.id;
    let mut steps: Vec<_> = known.get(at.as_str()).copied().into_iter().collect();
    let origin =
        end.path.iter().rev().fold(at, |at, it| if it.source == *at { &it.target } else { &it.source });
    let is_shared = |node: &Node| matches!(Home::of(node), Home::Shared(_));
    let starts_shared = known.get(origin.as_str()).is_some_and(|step| is_shared(step.node));
    for edge in end.path.iter().rev() {
        at = if edge.source == *at { &edge.target } else { &edge.source };
        let Some(next) = steps.last_mut() else { break };
        next.hop.is_traced |= edge.kind.is_runtime();
        next.hop.sends |= matches!(edge.kind, EdgeKind::Publishes | EdgeKind::RuntimeProduces);
        next.hop.confidence = next.hop.confidence.min(edge.confidence);
        next.is_assumed |= edge.provenance == Provenance::AstAssumed;
        let Some(&step) = known.get(at.as_str()) else { continue };
        // An inline handler has the name of its route, and a generated client belongs to no service.
        let is_noise = step.node.name == next.node.name && next.node.kind.is_operation()
            || is_shared(step.node) && !starts_shared;
        if at == origin || is_place(step.node) || has_code && !is_noise {
            steps.push(step);
        }
    }
    steps.reverse();
    let cards = steps.chunk_by(|one, next| Home::of(one.node) == Home::of(next.node));
    cards.take(LONGEST_PATH).flatten().copied().collect()
}
