//! Gives a release the calls that were sent to its service and never answered.
//!
//! A version that crashes on a request sends no span of it. Only its caller tells of the call, and cannot
//! tell which version it reached. So a call is given to a release only if no other was serving.

use std::collections::BTreeMap;

use blastline_model::observed::{Interval, IntervalCounts, Latency, PartyId, ReleaseId, WatchedService};
use chrono::{DateTime, Utc};

use crate::rollouts::releases;

/// The calls as requests, both of the callee's operation and of the caller's. `served` is what the service
/// itself told of, the earliest first.
pub(crate) fn as_requests(
    service: &WatchedService,
    served: &[&IntervalCounts],
    unanswered: Vec<(IntervalCounts, PartyId)>,
) -> Vec<IntervalCounts> {
    // When each release last answered in each interval of an environment.
    let mut heard = BTreeMap::<(&str, Interval), BTreeMap<ReleaseId, DateTime<Utc>>>::new();
    for row in served {
        let Some(release) = row.release else { continue };
        let last =
            heard.entry((row.environment.as_str(), row.interval)).or_default().entry(release).or_default();
        *last = row.last_seen.max(*last);
    }
    let mut requests = Vec::new();
    for (calls, callee) in unanswered {
        let environment = calls.environment.as_str();
        let latest =
            heard.range((environment, Interval(i64::MIN))..=(environment, calls.interval)).next_back();
        let mut signs = latest.map(|(_, releases)| releases.clone()).unwrap_or_default();
        // A release's first span may be a health check, or come from its start.
        for (release, deployment) in releases(service, environment) {
            let is_here = deployment.environment.as_deref().is_none_or(|it| it == environment);
            if is_here && deployment.first_seen <= calls.last_seen {
                let last = signs.entry(release).or_default();
                *last = deployment.first_seen.max(*last);
            }
        }
        let is_shared = signs.values().filter(|&&last| last > calls.first_seen).count() > 1;
        let Some((&release, _)) = signs.iter().max_by_key(|(_, last)| **last).filter(|_| !is_shared) else {
            continue;
        };
        // The caller's wait is not the callee's latency, nor all of its own.
        let calls = IntervalCounts { release: Some(release), latency: Latency::default(), ..calls };
        requests.extend([IntervalCounts { operation: callee, ..calls.clone() }, calls]);
    }
    requests
}
