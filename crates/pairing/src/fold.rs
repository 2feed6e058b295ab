//! Folds one shard's log, a stretch at a time.
//!
//! Invariant: the changes given out so far add up to what the log up to `folded` counts for, less the
//! provisional sightings of spans after `settled`. Those are held back, because most are withdrawn
//! within seconds, when the rest of their trace comes. Both are functions of the log and the two
//! positions, so a fold that is lost is made again by replaying from `settled`.

use std::borrow::Cow;
use std::collections::VecDeque;

use blastline_model::observed::changes::Changes;
use blastline_model::observed::{Counter, TraceId};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::batch::{Flags, SpanRecord};
use crate::catalog::Catalog;
use crate::entry::Entry;
use crate::ledger::{Ledger, Sign};
use crate::trace::{Pairer, Span};

/// A new span is paired with at most this many earlier ones of its trace.
const MAX_EARLIER_SPANS: u32 = 100_000;
/// Past this many distinct shapes, everything is settled so that the catalog can be emptied.
const MAX_SHAPES: usize = 20_000;

/// The provisional sightings of the spans in one stretch of the log.
struct Held {
    through: i64,
    /// When the stretch's last entry arrived.
    arrived: i64,
    ledger: Ledger,
}

pub struct Fold {
    folded: i64,
    settled: i64,
    held: VecDeque<Held>,
    catalog: Catalog,
    pairer: Pairer,
}

impl Fold {
    /// A fold of the entries after `settled`.
    pub fn starting_after(settled: i64) -> Self {
        let (catalog, pairer) = Default::default();
        Self { folded: settled, settled, held: VecDeque::new(), catalog, pairer }
    }

    pub fn folded(&self) -> i64 {
        self.folded
    }

    pub fn settled(&self) -> i64 {
        self.settled
    }

    /// Starts on the next stretch of the log.
    pub fn pass(&mut self) -> Pass<'_> {
        Pass {
            through: self.folded,
            fold: self,
            arrived: 0,
            traces: Vec::new(),
            numbers: FxHashMap::default(),
            spans: Vec::new(),
            ledger: Ledger::default(),
        }
    }

    /// Stops holding back the stretches that arrived by `time`.
    pub fn settle(&mut self, time: i64, changes: &mut Changes) {
        let crowded = self.catalog.len() > MAX_SHAPES;
        while let Some(held) = self.held.pop_front_if(|held| crowded || held.arrived <= time) {
            self.settled = held.through;
            held.ledger.drain_into(&self.catalog, changes);
        }
        if crowded {
            self.catalog = Catalog::default();
        }
    }
}

struct PassTrace {
    id: TraceId,
    earlier: u32,
    oversized: bool,
}

/// One stretch of the log: add its entries, then the earlier spans of their traces, then finish.
pub struct Pass<'a> {
    fold: &'a mut Fold,
    through: i64,
    arrived: i64,
    traces: Vec<PassTrace>,
    numbers: FxHashMap<TraceId, u32>,
    /// With the number of each one's trace.
    spans: Vec<(u32, Span)>,
    ledger: Ledger,
}

impl Pass<'_> {
    /// Takes the entries in order of position. `arrived` is on the clock that `settle` is given.
    pub fn add(&mut self, position: i64, arrived: i64, entry: &Entry) {
        (self.through, self.arrived) = (position, arrived);
        let catalog = &mut self.fold.catalog;
        let shapes: Option<Vec<_>> =
            (0..entry.shape_count()).map(|at| catalog.intern(entry.shape(at))).collect();
        let Some(shapes) = shapes else { return self.ledger.count(Counter::Corrupt, 1) };
        for (counter, by) in entry.counters() {
            self.ledger.count(counter, by);
        }
        for record in entry.records() {
            let record = SpanRecord { shape: shapes[record.shape as usize], ..record };
            self.ledger.see_deployment(catalog.traits(record.shape).deployment, record.seen);
            let number = *self.numbers.entry(record.trace).or_insert_with(|| {
                self.traces.push(PassTrace { id: record.trace, earlier: 0, oversized: false });
                self.traces.len() as u32 - 1
            });
            self.spans.push((number, Span { record, position }));
        }
    }

    /// The traces of the added entries. Their places here are the numbers that `add_earlier` takes.
    pub fn traces(&self) -> impl Iterator<Item = TraceId> {
        self.traces.iter().map(|trace| trace.id)
    }

    /// Takes a trace's spans from an entry that was folded before. Give the latest entries first.
    pub fn add_earlier(&mut self, number: u32, position: i64, entry: &Entry) {
        let trace = &mut self.traces[number as usize];
        trace.oversized |= trace.earlier >= MAX_EARLIER_SPANS;
        if trace.earlier >= MAX_EARLIER_SPANS {
            return;
        }
        for record in entry.records_of(trace.id) {
            if let Some(shape) = self.fold.catalog.intern(entry.shape(record.shape as usize)) {
                trace.earlier += 1;
                self.spans.push((number, Span { record: SpanRecord { shape, ..record }, position }));
            }
        }
    }

    /// Says that some of a trace's earlier entries will not be given.
    pub fn mark_oversized(&mut self, number: u32) {
        self.traces[number as usize].oversized = true;
    }

    pub fn finish(self, changes: &mut Changes) {
        let Self { fold, through, arrived, traces, spans, mut ledger, .. } = self;
        let Fold { folded, settled, held, catalog, pairer } = fold;
        if through > *folded {
            held.push_back(Held { through, arrived, ledger: Ledger::default() });
        }
        let mut order: Vec<_> = spans.iter().zip(0u32..).map(|((trace, _), at)| (*trace, at)).collect();
        order.sort_unstable();
        let (mut duplicates, mut oversized) = (0, 0);
        for members in order.chunk_by(|a, b| a.0 == b.0) {
            let trace = &traces[members[0].0 as usize];
            let (new, earlier) = members.split_at(members.len() - trace.earlier as usize);
            let span = |&(_, at): &(u32, u32)| spans[at as usize].1;
            let example = (!span(&new[0]).record.flags.contains(Flags::UNTRACED)).then_some(trace.id);
            // The log may no longer hold what an earlier import counted, and then its copies stand in for it.
            let mut counted = Cow::Borrowed(earlier);
            let is_recalled = |member: &&(u32, u32)| span(member).has(Flags::COUNTED);
            if new.iter().any(|member| is_recalled(&member)) {
                let identity = |member: &(u32, u32)| span(member).identity(catalog);
                let present: FxHashSet<_> =
                    new.iter().filter(|member| !is_recalled(member)).chain(earlier).map(identity).collect();
                let recalled = new.iter().filter(is_recalled);
                counted.to_mut().extend(recalled.filter(|member| !present.contains(&identity(member))));
            }
            let mut count = |members: &[(u32, u32)], sign: Sign| {
                let distinct = pairer.pair(catalog, members.iter().map(span));
                for sighting in &pairer.sightings {
                    let position = sighting.facts.position;
                    let ledger = if sighting.facts.provisional && position > *settled {
                        let stretch = held.partition_point(|held| held.through < position);
                        &mut held[stretch].ledger
                    } else {
                        &mut ledger
                    };
                    ledger.record(sighting, sign, example);
                }
                ledger.record_failures(&pairer.failures, sign);
                ledger.code.extend(&pairer.code);
                distinct
            };
            let before = if counted.is_empty() { 0 } else { count(&counted, Sign::Withdraw) };
            let gained = count(members, Sign::Add) - before;
            let came = new.iter().filter(|member| !span(member).record.flags.contains(Flags::LINK)).count();
            duplicates += came - gained;
            oversized += if trace.oversized { came } else { 0 };
        }
        ledger.count(Counter::Duplicate, duplicates as u64);
        ledger.count(Counter::Oversized, oversized as u64);
        ledger.drain_into(catalog, changes);
        *folded = through;
    }
}
