//! The pipeline from spans to counts by day and by five minutes, and the only writer of observations.
//!
//! Start at [`Traces::open_intake`] for a server, or at [`Traces::import`] for files.
//!
//! Invariant: a span is acknowledged only once it is in the store's log, and everything else is made
//! again from that log. Receivers and imports append to it; a [`folder::Folder`] turns it into counts.

mod background;
mod folder;
mod history;
mod import;
mod index;
mod intake;
mod metrics;
mod pipeline;
mod ready;
mod refusals;
mod share;
mod upkeep;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

pub use blastline_common::Schedule;
use blastline_common::{Clock, Error, Jobs, Progress, Result, Settings, TracesConfig, boxed};
use blastline_model::observed::ServiceName;
pub use blastline_otlp::{Compression, Encoding};
use blastline_pairing::{EncodedEntry, SpanBatch, encode_entries};
use blastline_store::Store;
use blastline_store::observations::{ImportedSpans, IntervalBound, NewEntry};
use chrono::Utc;

pub use background::in_background;
pub use import::{FileReport, Format, Import, ImportReport, Input};
pub use intake::{Intake, Receipt, Refusal, Reservation};
pub use metrics::{Buffer, Unpaired};
pub use pipeline::Pipeline;
pub use refusals::Refusals;
pub use upkeep::GcReport;

/// Cheap to clone.
#[derive(Clone)]
pub struct Traces {
    store: Store,
    config: Arc<TracesConfig>,
    clock: Clock,
    progress: Arc<dyn Progress>,
    jobs: Jobs,
    gauges: Arc<metrics::Gauges>,
    turn: Arc<tokio::sync::Mutex<()>>,
    readiness: Arc<ready::Readiness>,
    refusals: Arc<Refusals>,
}

impl Traces {
    pub fn new(settings: &Settings, config: TracesConfig, store: Store, jobs: Jobs) -> Self {
        let (clock, progress) = (Clock(settings.now), settings.progress.clone());
        let (gauges, turn, readiness, refusals) = Default::default();
        Self { store, config: Arc::new(config), clock, progress, jobs, gauges, turn, readiness, refusals }
    }

    /// Deletes a service's traffic, which cannot be had again.
    #[boxed]
    pub async fn remove_service(&self, name: &ServiceName) -> Result<()> {
        Ok(self.store.remove_service(name).await.map(drop)?)
    }

    fn interval_bound(&self) -> IntervalBound {
        IntervalBound::new(self.clock.now(), self.config.max_interval_rows.get().into())
    }

    /// Writers of this process queue here. SQLite's own queue is not fair, and would starve the fold.
    async fn turn_to_write(&self) -> Option<tokio::sync::MutexGuard<'_, ()>> {
        if self.store.has_one_writer() { Some(self.turn.lock().await) } else { None }
    }

    /// Returns once the batch is durable.
    async fn append_spans(
        &self,
        batch: &SpanBatch,
        imported: Vec<ImportedSpans>,
        shards: usize,
    ) -> Result<()> {
        let entry = |EncodedEntry { shard, records, bytes }| NewEntry { shard, spans: records, bytes };
        let entries: Vec<_> = encode_entries(batch, shards).into_iter().map(entry).collect();
        if !entries.is_empty() {
            let _turn = self.turn_to_write().await;
            let bytes = entries.iter().map(|entry| entry.bytes.len()).sum();
            self.store
                .append_spans(entries, imported, arrival_clock())
                .await
                .inspect_err(|_| self.readiness.note_refusal(bytes))?;
            self.gauges.waiting_spans.fetch_add(batch.records.len() as u64, Relaxed);
        }
        Ok(())
    }
}

/// Milliseconds since 1970. The log runs on real time, even when `--now` stops the clock of answers.
fn arrival_clock() -> i64 {
    Utc::now().timestamp_millis()
}
