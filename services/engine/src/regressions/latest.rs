//! The regressions for `/metrics`, which is scraped often and must answer soon.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use blastline_regression::{Regressions, RegressionsRequest};

use super::RegressionFinder;
use crate::boxed;

/// The pause after a search is this many times as long as the search was, so searching takes a tenth of a core.
const REST: u32 = 9;
/// A search that takes longer goes on by itself, and a later scrape has its result.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(crate) struct LatestRegressions {
    /// When the next search may start. It is held through a search.
    due: tokio::sync::Mutex<Option<Instant>>,
    found: Mutex<Option<Arc<Regressions>>>,
}

impl RegressionFinder {
    /// All regressions, without suspects, as last found. `None` until a search has ended, and after one failed.
    #[boxed]
    pub async fn latest(self) -> Option<Arc<Regressions>> {
        let latest = self.latest_regressions.clone();
        let search = tokio::spawn(async move {
            let (latest, started) = (&self.latest_regressions, Instant::now());
            let Ok(mut due) = latest.due.try_lock() else { return };
            if due.is_none_or(|due| due <= started) {
                let request =
                    RegressionsRequest { limit: Some(u32::MAX), suspects: Some(0), ..Default::default() };
                let found =
                    self.find(&request).await.inspect_err(|cause| tracing::debug!("no regressions: {cause}"));
                *due = found.is_ok().then(|| Instant::now() + started.elapsed() * REST);
                *latest.found.lock().unwrap_or_else(PoisonError::into_inner) = found.ok().map(Arc::new);
            }
        });
        _ = tokio::time::timeout(PATIENCE, search).await;
        latest.found.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}
