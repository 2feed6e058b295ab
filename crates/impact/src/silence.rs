//! Which services have stopped sending spans.
//!
//! A service's *pause* is the mean time between its requests, so a nightly job is not silent at noon.

use blastline_graph::{System, View};
use blastline_model::report::SilentService;
use chrono::TimeDelta;

/// Of requests that come at random, fewer than one in 20,000 follows a gap of this many pauses.
const PAUSES: i32 = 10;
/// A shorter silence may be an exporter's batching, or a restart.
const SHORTEST: TimeDelta = TimeDelta::minutes(5);
const LONGEST: TimeDelta = TimeDelta::days(2);

/// By name.
pub fn silent_services(system: &System) -> Vec<SilentService> {
    let (view, places) = (View::new(system, Vec::new()), system.observed_services());
    let mut requests = vec![0; system.services.len()];
    for observed in system.observations.parties.values() {
        if let Some(&at) = observed.party.service().and_then(|name| places.get(name)) {
            requests[at] += observed.traffic.calls + observed.traffic.synthetic;
        }
    }
    let silent = system.services.iter().enumerate().filter_map(|(at, service)| {
        let last_seen = service.traced.as_ref()?.last_seen;
        let watched = view.watched(&[at]).map(|(from, until)| until - from).unwrap_or_default();
        let pause = watched / i32::try_from(requests[at].max(1)).unwrap_or(i32::MAX);
        let is_silent = system.window.now - last_seen > (pause * PAUSES).clamp(SHORTEST, LONGEST);
        is_silent.then(|| SilentService { name: service.name.to_string(), last_seen })
    });
    silent.collect()
}
