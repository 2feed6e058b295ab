//! The work behind a server's receivers: writing the log, folding it, and upkeep.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use blastline_model::observed::Counter;
use blastline_pairing::SpanBatch;
use tokio::sync::mpsc;

use tokio_util::sync::CancellationToken;

use crate::folder::{Folder, Settle};
use crate::intake::{Intake, Submission};
use crate::share::{RENEW_EVERY, Share};
use crate::{Error, Result, Schedule, Traces, arrival_clock, boxed, in_background, refusals};

/// The pause between folds. A longer one pairs more traces at once, but delays their counts.
const FOLD_REST: Duration = Duration::from_millis(500);
const TRIM_EVERY: Duration = Duration::from_secs(5);
/// The spans that one transaction takes before it stops taking further requests.
const GROUP_SPANS: usize = 50_000;
/// A write that takes this long is taken for a lost connection.
const APPEND_WAIT: Duration = Duration::from_secs(60);
/// How long a stopping server goes on folding. The rest is stored, and is folded at the next start.
const DRAIN_WAIT: Duration = Duration::from_secs(15);

pub struct Pipeline {
    traces: Traces,
    queue: mpsc::UnboundedReceiver<Submission>,
    shards: usize,
    schedule: Schedule,
}

impl Traces {
    /// The arguments take the place of the configuration's.
    #[boxed]
    pub async fn open_intake(
        &self,
        max_request_bytes: Option<NonZeroU32>,
        gc_schedule: Option<Schedule>,
    ) -> Result<(Intake, Pipeline)> {
        let config = &self.config;
        let shards = self.store.span_shards().await?.len();
        let (sender, queue) = mpsc::unbounded_channel();
        let limit = max_request_bytes.unwrap_or(config.max_request_bytes).get() as usize;
        let schedule = gc_schedule.unwrap_or_else(|| config.gc_schedule.clone());
        Ok((
            Intake::new(self.clone(), limit, sender),
            Pipeline { traces: self.clone(), queue, shards, schedule },
        ))
    }
}

impl Pipeline {
    /// Works until `stop` is cancelled, and then counts everything that was acknowledged.
    #[boxed]
    pub async fn run(self, stop: CancellationToken) -> Result<()> {
        let Self { traces, queue, shards, schedule } = self;
        let mut scheduler = traces.schedule_gc(&schedule).await?;
        let written = CancellationToken::new();
        let writer = on_own_thread("span writer", Box::pin(write(traces.clone(), queue, shards, stop)));
        let refusals = store_refusals(traces.clone(), written.clone());
        let share = Arc::new(Share::new(traces.clone(), shards));
        let folder = on_own_thread("span folder", Box::pin(fold(traces, share.clone(), written.clone())));
        let writer = async {
            let _guard = written.drop_guard();
            writer.await
        };
        // Not on the folder's thread, where a long step would let the leases run out.
        let renewals = async {
            let mut trouble = Trouble { work: "renew the leases of shards", last: None };
            loop {
                trouble.note(share.renew().await);
                tokio::time::sleep(RENEW_EVERY).await;
            }
        };
        tokio::select! {
            outcome = async { tokio::try_join!(writer, folder, refusals) } => outcome?,
            never = renewals => never,
        };
        _ = tokio::time::timeout(RENEW_EVERY, share.give_up()).await;
        _ = scheduler.shutdown().await;
        Ok(())
    }
}

/// Keeps long stretches of computing off the threads that answer requests.
async fn on_own_thread(name: &str, work: impl Future<Output = ()> + Send + 'static) -> Result<()> {
    let runtime = tokio::runtime::Handle::current();
    in_background(name, move || runtime.block_on(work)).await
}

/// Logs a run of failures once, and its end.
struct Trouble {
    work: &'static str,
    last: Option<String>,
}

impl Trouble {
    fn note<T>(&mut self, outcome: Result<T>) -> Option<T> {
        let cause = outcome.as_ref().err().map(Error::to_string);
        match (&self.last, &cause) {
            (last, Some(cause)) if last.as_ref() != Some(cause) => {
                tracing::warn!("cannot {}: {cause}", self.work)
            }
            (Some(_), None) => tracing::info!("can {} again", self.work),
            _ => {}
        }
        self.last = cause;
        outcome.ok()
    }
}

/// Stores the counts of refused exports until `stop` is cancelled, and once more then.
async fn store_refusals(traces: Traces, stop: CancellationToken) -> Result<()> {
    let mut trouble = Trouble { work: "store the counts of refused exports", last: None };
    let storing = async {
        let mut goes_on = true;
        while goes_on {
            goes_on = stop.run_until_cancelled(tokio::time::sleep(refusals::STORE_EVERY)).await.is_some();
            trouble.note(traces.store_refusals().await);
        }
    };
    let overdue = async {
        stop.cancelled().await;
        tokio::time::sleep(DRAIN_WAIT).await;
    };
    tokio::select! {
        () = storing => {}
        () = overdue => {}
    }
    Ok(())
}

/// Appends all the requests that are waiting in one transaction.
async fn write(
    traces: Traces,
    mut queue: mpsc::UnboundedReceiver<Submission>,
    shards: usize,
    stop: CancellationToken,
) {
    let mut trouble = Trouble { work: "store spans", last: None };
    let mut deferred_stored = 0;
    while let Some(Some(mut first)) = stop.run_until_cancelled(queue.recv()).await {
        let mut batch: SpanBatch = std::mem::take(&mut first.batch);
        let mut group = vec![first];
        while batch.records.len() < GROUP_SPANS
            && let Ok(mut next) = queue.try_recv()
        {
            batch.absorb(&std::mem::take(&mut next.batch));
            group.push(next);
        }
        let deferred = traces.gauges.deferred_requests.load(Relaxed);
        batch.count(Counter::Deferred, deferred - deferred_stored);
        let appended =
            tokio::time::timeout(APPEND_WAIT, traces.append_spans(&batch, Vec::new(), shards)).await;
        if trouble
            .note(appended.unwrap_or_else(|_| Err(Error::Busy("the store is silent".to_owned()))))
            .is_some()
        {
            deferred_stored = deferred;
            group.into_iter().for_each(|submission| _ = submission.stored.send(()));
        }
    }
}

async fn fold(traces: Traces, share: Arc<Share>, stop: CancellationToken) {
    let (config, gauges) = (&traces.config, &traces.gauges);
    let window = config.pairing_window_millis();
    let mut folder = Folder::sharing(traces.clone(), share.clone());
    let mut folding = Trouble { work: "pair spans", last: None };
    let mut trimming = Trouble { work: "trim the span log", last: None };
    let (mut started, mut trimmed) = (arrival_clock(), Instant::now());
    let work = async {
        loop {
            let more = folding.note(folder.step(Settle::WhenDue).await).unwrap_or_else(|| {
                gauges.fold_failures.fetch_add(1, Relaxed);
                started = arrival_clock();
                false
            });
            // Time spent stopped, or without the store, is not held against a span whose other half
            // could not be delivered.
            let is_full = gauges.kept_spans.load(Relaxed) >= config.max_kept_spans.get();
            let before = arrival_clock() - window;
            if is_full || (before >= started && trimmed.elapsed() >= TRIM_EVERY) {
                trimming.note(traces.trim_shards(share.held(), before).await);
                trimmed = Instant::now();
            }
            if !more {
                tokio::time::sleep(FOLD_REST).await;
            }
        }
    };
    stop.run_until_cancelled(work).await;
    match tokio::time::timeout(DRAIN_WAIT, folder.drain()).await {
        Ok(drained) => drop(folding.note(drained)),
        Err(_) => {
            tracing::warn!("stopping with spans still to pair; they are stored, and count at the next start")
        }
    }
}
