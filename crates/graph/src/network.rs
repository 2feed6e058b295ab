//! Shortest and most confident paths over the steps that the walk returned.
//!
//! Invariant: nodes are numbered in the order of their ids, and every tie goes to the lower number.

use std::cmp::Reverse;

use blastline_model::graph::EdgeFlags;
use blastline_model::stored::Reach;
use rustc_hash::FxHashSet;

use crate::steps::Step;
use crate::{Groups, Search, closure};

const HITS: [Hit; 5] = [Hit::Last, Hit::Slot, Hit::Partly, Hit::Whole, Hit::Seed];
/// A node is reported however it is hit, but for its slot.
const REPORTED: [Hit; 4] = [Hit::Seed, Hit::Whole, Hit::Partly, Hit::Last];
const CERTAIN: u32 = 1000;

/// A [`Reach`], with one more level that the store's walk counts as `Whole`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hit {
    Last,
    Slot,
    /// A method, for only some of the classes that inherit it: those whose override it calls on itself.
    Partly,
    Whole,
    Seed,
}

impl Hit {
    fn across(self, step: &Step<'_>) -> Option<Self> {
        // Edges with a receiver are crossed from their source only on the way to dependencies.
        self.beyond((step.gate, step.yields), step.receiver(), step.from_source)
    }

    /// How the far end of an edge is hit, if it is. Code that knows its receiver's class has edges of its
    /// own to the overrides that it runs, so neither a slot nor a partial hit concerns it.
    pub fn beyond(self, (gate, yields): (Reach, Reach), flags: EdgeFlags, is_backward: bool) -> Option<Self> {
        let reach = match self {
            Self::Last => Reach::Last,
            Self::Slot => Reach::Slot,
            Self::Partly | Self::Whole => Reach::Whole,
            Self::Seed => Reach::Seed,
        };
        let (is_known, is_own) =
            (flags.contains(EdgeFlags::KNOWN_RECEIVER), flags.contains(EdgeFlags::OWN_RECEIVER));
        match yields {
            _ if gate > reach || is_known && !is_backward && self < Self::Whole => None,
            Reach::Last | Reach::Never => Some(Self::Last),
            Reach::Slot => Some(Self::Slot),
            _ if is_known && is_backward || is_own && self < Self::Whole => Some(Self::Partly),
            Reach::Whole => Some(Self::Whole),
            Reach::Seed => Some(Self::Seed),
        }
    }
}

pub struct Network<'a> {
    /// Each step with the numbers of its ends, sorted by the first.
    pub hops: Vec<(usize, usize, Step<'a>)>,
    /// Where each node's hops start.
    starts: Vec<usize>,
    seeds: Vec<usize>,
}

/// For each node and hit, the fewest steps from a seed.
pub struct Depths(Vec<Option<u32>>);

/// For each node and hit, with and without a message on the way, the best path.
pub struct Witnesses(Vec<Option<Arrival>>);

#[derive(Clone, Copy)]
struct Arrival {
    /// In thousandths.
    confidence: u32,
    length: u32,
    /// The state before, and the hop from it.
    by: Option<(usize, usize)>,
}

pub struct Witness {
    pub confidence: f64,
    pub is_async: bool,
    state: usize,
}

fn state(node: usize, hit: Hit) -> usize {
    node * HITS.len() + hit as usize
}

impl<'a> Network<'a> {
    pub fn new(nodes: usize, mut hops: Vec<(usize, usize, Step<'a>)>, seeds: Vec<usize>) -> Self {
        hops.sort_by_key(|&(from, to, step)| {
            (from, to, step.label.kind(), step.label.provenance(), step.gate, step.yields)
        });
        let starts = (0..=nodes).map(|node| hops.partition_point(|&(from, ..)| from < node)).collect();
        Self { hops, starts, seeds }
    }

    /// Makes later searches start at these nodes.
    pub fn start_from(&mut self, seeds: Vec<usize>) {
        self.seeds = seeds;
    }

    fn states(&self) -> usize {
        (self.starts.len() - 1) * HITS.len()
    }

    /// The hops that can be taken from a state, each with the state that it leads to.
    fn leaving(&self, at: usize) -> impl Iterator<Item = (usize, usize)> {
        let (node, hit) = (at / HITS.len(), HITS[at % HITS.len()]);
        (self.starts[node]..self.starts[node + 1]).filter_map(move |hop| {
            let (_, to, step) = &self.hops[hop];
            Some((hop, state(*to, hit.across(step)?)))
        })
    }

    pub fn depths(&self, may_cross: impl Fn(&Step<'_>) -> bool) -> Depths {
        let (mut depths, mut search) = (vec![None; self.states()], Search::default());
        self.seeds.iter().for_each(|&seed| search.offer(0, state(seed, Hit::Seed), ()));
        while let Some((depth, at, ())) = search.visit() {
            depths[at] = Some(depth);
            for (hop, next) in self.leaving(at).filter(|&(hop, _)| may_cross(&self.hops[hop].2)) {
                search.offer(depth + self.hops[hop].2.cost(), next, ());
            }
        }
        Depths(depths)
    }

    /// The nodes that one seed alone reaches, itself included, sorted.
    pub fn reached_from(&self, seed: usize, may_cross: impl Fn(&Step<'_>) -> bool) -> Vec<usize> {
        let may_cross = &may_cross;
        let states = closure([state(seed, Hit::Seed)], |&at| {
            self.leaving(at).filter(move |&(hop, _)| may_cross(&self.hops[hop].2)).map(|(_, next)| next)
        });
        let reported = states.into_iter().filter(|at| at % HITS.len() != Hit::Slot as usize);
        let mut nodes: Vec<_> = reported.map(|at| at / HITS.len()).collect();
        nodes.sort_unstable();
        nodes.dedup();
        nodes
    }

    /// The goals, and the nodes from which some steps lead to one.
    pub fn leading_to(&self, is_goal: impl Fn(usize) -> bool) -> FxHashSet<usize> {
        let sources: Groups<_, _> = self.hops.iter().map(|&(from, to, _)| (to, from)).collect();
        closure((0..self.starts.len() - 1).filter(|&node| is_goal(node)), |node| sources.of(node).to_vec())
    }

    /// Paths keep to the states within `horizon`, so each node on one is in the report.
    pub fn witnesses(&self, depths: &Depths, horizon: u32) -> Witnesses {
        let (mut best, mut search) = (vec![None; self.states() * 2], Search::default());
        for at in self.seeds.iter().map(|&seed| state(seed, Hit::Seed) * 2) {
            search.offer((Reverse(CERTAIN), 0, at), at, None);
        }
        while let Some(((Reverse(confidence), length, _), at, by)) = search.visit() {
            best[at] = Some(Arrival { confidence, length, by });
            for (hop, next) in
                self.leaving(at / 2).filter(|&(_, next)| depths.0[next].is_some_and(|it| it <= horizon))
            {
                let step = &self.hops[hop].2;
                let next = next * 2 + usize::from(at % 2 == 1 || step.is_message());
                let confidence =
                    confidence.min((step.label.confidence() * f64::from(CERTAIN)).round() as u32);
                search.offer((Reverse(confidence), length + 1, next), next, Some((at, hop)));
            }
        }
        Witnesses(best)
    }
}

impl Arrival {
    fn rank(self) -> (u32, Reverse<u32>) {
        (self.confidence, Reverse(self.length))
    }
}

impl Depths {
    /// `None` if the node was not reached, or only its slot was.
    pub fn of(&self, node: usize) -> Option<u32> {
        REPORTED.into_iter().filter_map(|hit| self.0[state(node, hit)]).min()
    }

    pub fn of_node_or_slot(&self, node: usize) -> Option<u32> {
        HITS.into_iter().filter_map(|hit| self.0[state(node, hit)]).min()
    }
}

impl Witnesses {
    /// The best path without a message, or else the best with one.
    pub fn of(&self, node: usize) -> Option<Witness> {
        [false, true].into_iter().find_map(|is_async| {
            let states = REPORTED.into_iter().map(|hit| state(node, hit) * 2 + usize::from(is_async));
            let (state, arrival) =
                states.filter_map(|at| Some((at, self.0[at]?))).max_by_key(|(_, it)| it.rank())?;
            Some(Witness { confidence: f64::from(arrival.confidence) / f64::from(CERTAIN), is_async, state })
        })
    }

    /// The hops from a seed.
    pub fn path(&self, witness: &Witness) -> Vec<usize> {
        let by = |at: usize| self.0[at].and_then(|arrival| arrival.by);
        let mut hops: Vec<_> =
            std::iter::successors(by(witness.state), |&(at, _)| by(at)).map(|(_, hop)| hop).collect();
        hops.reverse();
        hops
    }
}
