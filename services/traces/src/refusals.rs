//! Counts and logs the exports that are refused for good.
//!
//! Invariant: a stranger can cause any number of refusals, so one costs no write and no log line of its
//! own. They are summed in memory by receiver and cause, and the sums are stored a few times a second.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use blastline_model::observed::{Receiver, RefusalCause, RefusedExports};
use chrono::Utc;

use crate::{Result, Traces};

pub(crate) const STORE_EVERY: Duration = Duration::from_millis(250);
/// For each receiver and cause.
const LOG_EVERY: Duration = Duration::from_secs(60);
const MAX_MESSAGE_CHARS: usize = 300;

#[derive(Default)]
pub struct Refusals(Mutex<BTreeMap<(Receiver, RefusalCause), Tally>>);

struct Tally {
    /// The latest refusal. Its count is of those that are not stored yet.
    latest: RefusedExports,
    unlogged: u64,
    logged_at: Option<Instant>,
}

impl Refusals {
    /// `message` is stored and logged, so it must quote nothing of the request.
    pub fn note(&self, receiver: Receiver, cause: RefusalCause, message: &str, sender: Option<String>) {
        let message = message.chars().take(MAX_MESSAGE_CHARS).collect();
        let latest = RefusedExports { receiver, cause, count: 0, last_seen: Utc::now(), message, sender };
        let mut tallies = self.tallies();
        let new = || Tally { latest: latest.clone(), unlogged: 0, logged_at: None };
        let tally = tallies.entry((receiver, cause)).or_insert_with(new);
        tally.latest = RefusedExports { count: tally.latest.count + 1, ..latest };
        tally.unlogged += 1;
        tally.log_if_due();
    }

    fn tallies(&self) -> MutexGuard<'_, BTreeMap<(Receiver, RefusalCause), Tally>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Also logs the end of a burst, which no later refusal may come to do.
    fn unstored(&self) -> Vec<RefusedExports> {
        let mut tallies = self.tallies();
        tallies.values_mut().for_each(Tally::log_if_due);
        tallies.values().filter(|it| it.latest.count > 0).map(|it| it.latest.clone()).collect()
    }

    fn mark_stored(&self, stored: &[RefusedExports]) {
        let mut tallies = self.tallies();
        for it in stored {
            tallies.entry((it.receiver, it.cause)).and_modify(|tally| tally.latest.count -= it.count);
        }
    }
}

impl Tally {
    fn log_if_due(&mut self) {
        if self.unlogged == 0 || self.logged_at.is_some_and(|at| at.elapsed() < LOG_EVERY) {
            return;
        }
        let RefusedExports { receiver, cause, message, sender, .. } = &self.latest;
        let (count, sender) = (std::mem::take(&mut self.unlogged), sender.as_deref());
        if *cause == RefusalCause::NotTraces {
            tracing::info!(%receiver, %cause, count, sender, "refused an export: {message}");
        } else {
            tracing::warn!(%receiver, %cause, count, sender, "refused an export: {message}");
        }
        self.logged_at = Some(Instant::now());
    }
}

impl Traces {
    pub fn refusals(&self) -> &Refusals {
        &self.refusals
    }

    /// What cannot be stored now is kept for the next time. Only one caller may do this at a time.
    pub(crate) async fn store_refusals(&self) -> Result<()> {
        let unstored = self.refusals.unstored();
        if !unstored.is_empty() {
            self.store.add_refused_exports(&unstored).await?;
            self.refusals.mark_stored(&unstored);
        }
        Ok(())
    }
}
