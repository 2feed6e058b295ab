//! Folds the span log into counts.
//!
//! Invariant: a shard's fold is used only while the store's offsets are those that it last committed.
//! Otherwise it is made again from the log, which is how a restart, a failed commit and another
//! process's progress are all handled.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use blastline_model::observed::changes::Changes;
use blastline_pairing::Fold;
use blastline_store::observations::{Advance, Offsets, ShardState};

use crate::history::{ENTRIES_PER_READ, History, decode};
use crate::metrics::Unpaired;
use crate::share::Share;
use crate::{Result, Traces, arrival_clock};

/// Bounds the memory of one round of passes, over all shards.
pub const STEP_SPANS: u64 = 100_000;
/// Replicas commit one at a time, at a cost that grows with the edges seen and not with the spans.
/// So a step with a backlog folds for this many times as long as the last commit took.
const FOLD_PER_COMMIT: u32 = 8;
const WAIT_FOR_OTHERS: Duration = Duration::from_millis(100);

/// When to count a call of which only one side has been seen.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Settle {
    WhenDue,
    /// No more spans are coming.
    Now,
}

pub struct Folder {
    traces: Traces,
    /// This replica's share of the shards. Without one, every shard is folded.
    share: Option<Arc<Share>>,
    last_commit: Duration,
    history: History,
    /// Each shard's fold in progress. A missing one is rebuilt from the log.
    folds: Vec<(usize, Fold)>,
}

/// What one pass read.
struct Stretch {
    spans: u64,
    last_arrival: Option<i64>,
}

impl Folder {
    pub fn new(traces: Traces) -> Self {
        Self {
            traces,
            share: None,
            last_commit: Duration::ZERO,
            history: History::default(),
            folds: Vec::new(),
        }
    }

    pub fn sharing(traces: Traces, share: Arc<Share>) -> Self {
        Self { share: Some(share), ..Self::new(traces) }
    }

    /// Folds and settles all that the log holds now, but not what others go on adding to it. The
    /// shards of other replicas are left to them, and awaited until they are folded.
    pub async fn drain(&mut self) -> Result<()> {
        let goal = self.place(|_| true).await?;
        loop {
            let states = self.traces.store.span_shards().await?;
            let (all, own) = (Vec::from_iter(0..states.len()), self.own(states.len()));
            let reached = |shards: &[usize], offset: fn(Offsets) -> i64| {
                shards.iter().all(|&shard| offset(states[shard].offsets) >= goal[shard].head)
            };
            if !reached(&own, |offsets| offsets.settled) {
                let is_folded = reached(&own, |offsets| offsets.folded);
                self.step(if is_folded { Settle::Now } else { Settle::WhenDue }).await?;
            } else if reached(&all, |offsets| offsets.folded) {
                return Ok(());
            } else {
                tokio::time::sleep(WAIT_FOR_OTHERS).await;
            }
        }
    }

    fn own(&self, shards: usize) -> Vec<usize> {
        self.share.as_ref().map_or_else(|| (0..shards).collect(), |share| share.held())
    }

    /// Every shard's state, once the chosen ones' arrivals are placed.
    async fn place(&self, is_chosen: impl Fn(&usize) -> bool) -> Result<Vec<ShardState>> {
        let store = &self.traces.store;
        let states = store.span_shards().await?;
        let due: Vec<_> =
            (0..states.len()).filter(|&shard| states[shard].has_arrivals).filter(is_chosen).collect();
        if due.is_empty() {
            return Ok(states);
        }
        store.place_spans(&due).await?;
        Ok(store.span_shards().await?)
    }

    /// Folds and commits the next stretch of each of its shards. Gives whether more was waiting.
    pub async fn step(&mut self, settle: Settle) -> Result<bool> {
        let traces = self.traces.clone();
        let (config, gauges) = (&traces.config, &traces.gauges);
        let held = self.share.as_ref().map(|share| share.held());
        let states = self.place(|shard| held.as_ref().is_none_or(|held| held.contains(shard))).await?;
        let own = held.unwrap_or_else(|| (0..states.len()).collect());
        gauges.waiting_spans.store(states.iter().map(|state| state.waiting_spans).sum(), Relaxed);
        gauges.kept_spans.store(states.iter().map(|state| state.kept_spans).sum(), Relaxed);
        self.history.index.forget(&states.iter().map(|state| state.trimmed).collect::<Vec<_>>());

        // Taken out, so that a failed or cancelled step keeps no fold that is ahead of the store.
        let mut known = std::mem::take(&mut self.folds);
        let budget = STEP_SPANS / own.len().max(1) as u64;
        let mut folds = Vec::new();
        for shard in own {
            let state = &states[shard];
            let at = known.iter().position(|(it, fold)| *it == shard && offsets(fold) == state.offsets);
            folds.push(match at {
                Some(at) => known.swap_remove(at),
                None => (shard, self.replay(shard, state, budget).await?),
            });
        }
        drop(known);

        let (mut changes, mut spans, started) = (Changes::default(), vec![0; states.len()], Instant::now());
        let more = loop {
            let mut more = false;
            for (shard, fold) in &mut folds {
                let ShardState { trimmed, head, .. } = states[*shard];
                let stretch = self.pass(*shard, fold, (trimmed, head), budget, &mut changes).await?;
                let behind = fold.folded() < head;
                // With a backlog, a lone half's wait is measured in the log's own time.
                let clock = stretch.last_arrival.filter(|_| behind).unwrap_or_else(arrival_clock);
                let due = clock - i64::from(config.settle_seconds) * 1000;
                fold.settle(if settle == Settle::Now { i64::MAX } else { due }, &mut changes);
                spans[*shard] += stretch.spans;
                more |= behind;
            }
            if !more || started.elapsed() >= self.last_commit * FOLD_PER_COMMIT {
                break more;
            }
        };
        let advance = |&(shard, ref fold): &(usize, Fold)| Advance {
            shard,
            from: states[shard].offsets,
            to: offsets(fold),
            spans: spans[shard],
        };
        let advances: Vec<_> =
            folds.iter().map(advance).filter(|advance| advance.from != advance.to).collect();

        if !advances.is_empty() {
            let unpaired = Unpaired::among(&changes);
            let _turn = traces.turn_to_write().await;
            let (started, rows) = (Instant::now(), changes.tallies.len() + changes.intervals.len());
            let cap = config.max_operations.get() as usize;
            if !traces.store.commit_fold(&advances, changes, cap, traces.interval_bound()).await? {
                return Ok(false);
            }
            self.last_commit = started.elapsed();
            tracing::debug!(rows, ms = self.last_commit.as_millis() as u64, "committed a fold");
            traces.count_unpaired(unpaired);
            let spans = advances.iter().map(|advance| advance.spans).sum();
            gauges.folded_spans.fetch_add(spans, Relaxed);
            _ = gauges
                .waiting_spans
                .fetch_update(Relaxed, Relaxed, |waiting| Some(waiting.saturating_sub(spans)));
        }
        self.folds = folds;
        Ok(more)
    }

    /// The fold that stands at the store's offsets.
    async fn replay(&mut self, shard: usize, state: &ShardState, budget: u64) -> Result<Fold> {
        let Offsets { folded, settled } = state.offsets;
        let unindexed = self.history.index.last_position(shard).max(state.trimmed) + 1..=settled;
        for first in unindexed.step_by(ENTRIES_PER_READ) {
            let range = first..=settled.min(first + ENTRIES_PER_READ as i64 - 1);
            for stored in self.traces.store.span_entries(shard, range).await? {
                self.history.remember(shard, stored.position, decode(stored.bytes));
            }
        }
        let mut fold = Fold::starting_after(settled);
        while fold.folded() < folded {
            let counted_before = &mut Changes::default();
            if self
                .pass(shard, &mut fold, (state.trimmed, folded), budget, counted_before)
                .await?
                .last_arrival
                .is_none()
            {
                return Err(crate::Error::Busy(format!(
                    "the span log lacks entries after {}",
                    fold.folded()
                )));
            }
        }
        Ok(fold)
    }

    /// Folds entries up to `last`, or until about `budget` spans have been read.
    async fn pass(
        &mut self,
        shard: usize,
        fold: &mut Fold,
        (trimmed, last): (i64, i64),
        budget: u64,
        changes: &mut Changes,
    ) -> Result<Stretch> {
        let (store, folded) = (&self.traces.store, fold.folded());
        let mut stretch = Stretch { spans: 0, last_arrival: None };
        let mut pass = fold.pass();
        for first in (folded + 1..=last).step_by(ENTRIES_PER_READ) {
            for stored in
                store.span_entries(shard, first..=last.min(first + ENTRIES_PER_READ as i64 - 1)).await?
            {
                let entry = decode(stored.bytes);
                pass.add(stored.position, stored.arrived, &entry);
                self.history.remember(shard, stored.position, entry);
                stretch = Stretch { spans: stretch.spans + stored.spans, last_arrival: Some(stored.arrived) };
            }
            if stretch.spans >= budget {
                break;
            }
        }
        self.history.recall(store, shard, (trimmed, folded), &mut pass).await?;
        pass.finish(changes);
        Ok(stretch)
    }
}

fn offsets(fold: &Fold) -> Offsets {
    Offsets { folded: fold.folded(), settled: fold.settled() }
}
