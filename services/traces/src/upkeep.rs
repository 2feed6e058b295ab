//! Collection of what has aged out, now or on a schedule.
//!
//! Invariant: no answer depends on it. Confidence decays as a function of the time of reading.

use chrono::Utc;
use serde::Serialize;
use tokio_cron_scheduler::{Job, JobScheduler};

use crate::folder::Folder;
use crate::{Error, Result, Schedule, Traces, arrival_clock, boxed};

/// What a collection deleted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct GcReport {
    /// Rows of one edge or operation on one day.
    pub daily_counts: u64,
    /// Operations, topics, datastores and peers.
    pub nodes: u64,
    pub deployments: u64,
    /// Spans that were counted, and had left the pairing window.
    pub spans: u64,
}

impl Traces {
    /// Counts what a killed server left in the log, and deletes what has aged out.
    #[boxed]
    pub async fn gc(&self) -> Result<GcReport> {
        let shards = self.store.span_shards().await?;
        if shards.iter().any(|shard| shard.offsets.settled < shard.head || shard.has_arrivals) {
            self.progress.start("pairing spans", None);
            Folder::new(self.clone()).drain().await?;
        }
        self.progress.start("collecting", None);
        let now = self.clock.now().timestamp_millis().max(arrival_clock());
        let spans = self.trim_span_log(now - self.config.pairing_window_millis()).await?;
        let report = self.collect().await?;
        self.progress.finish();
        Ok(GcReport { spans, ..report })
    }

    async fn collect(&self) -> Result<GcReport> {
        let collected = {
            let _turn = self.turn_to_write().await;
            self.store.forget_leases().await?;
            self.store.collect_observations(self.clock.now(), self.interval_bound()).await?
        };
        let mut shrinks = true;
        while shrinks {
            let _turn = self.turn_to_write().await;
            shrinks = self.store.shrink_observations().await?;
        }
        let (daily_counts, deployments) = (collected.daily_counts, collected.deployments);
        Ok(GcReport { daily_counts, nodes: collected.parties, deployments, spans: 0 })
    }

    /// Deletes the counted entries that arrived before a time, and counts their spans.
    pub(crate) async fn trim_span_log(&self, before: i64) -> Result<u64> {
        self.trim_shards((0..self.store.span_shards().await?.len()).collect(), before).await
    }

    pub(crate) async fn trim_shards(&self, shards: Vec<usize>, before: i64) -> Result<u64> {
        let mut total = 0;
        for shard in shards {
            loop {
                let _turn = self.turn_to_write().await;
                let Some(spans) = self.store.trim_span_log(shard, before).await? else { break };
                total += spans;
            }
        }
        Ok(total)
    }

    pub(crate) async fn schedule_gc(&self, schedule: &Schedule) -> Result<JobScheduler> {
        self.jobs.expect_job("gc");
        let (traces, own) = (self.clone(), schedule.clone());
        let job = Job::new_async(&schedule.0, move |_, _| {
            let (traces, due) = (traces.clone(), own.last_due(Utc::now()));
            Box::pin(async move {
                match traces
                    .jobs
                    .once("gc", due, traces.jobs.count_job("gc", traces.collect()))
                    .await
                    .inspect_err(|_| traces.jobs.count_missed_job("gc"))
                    .and_then(Option::transpose)
                {
                    Ok(None) => {}
                    Ok(Some(GcReport { daily_counts: 0, .. })) => {
                        tracing::debug!(due, "found nothing to collect")
                    }
                    Ok(Some(report)) => tracing::info!(due, "collected {} daily counts", report.daily_counts),
                    Err(cause) => tracing::warn!("cannot collect old observations: {cause}"),
                }
            })
        });
        let start = async {
            let scheduler = JobScheduler::new().await?;
            scheduler.add(job?).await?;
            scheduler.start().await.map(|()| scheduler)
        };
        start.await.map_err(|cause| Error::Failed(format!("cannot schedule collection: {cause}")))
    }
}
