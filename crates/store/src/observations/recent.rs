//! Reads the counts by five minutes: summed for a short window, or one interval at a time.

use blastline_model::observed::changes::{Quarter, Relation, Tallies, TallyKey};
use blastline_model::observed::{
    INTERVALS_KEPT, Interval, IntervalCounts, Observations, PartyId, ReleaseId, Window,
};
use chrono::DateTime;

use super::days::LOGGED;
use super::intervals::{IntervalRow, columns, extent};
use crate::sql::{FromRow, Session, Value};
use crate::{Result, Store, values};

/// Each of these reads a window, or as much of it as is kept by interval. Their operations are those of
/// `observations`.
impl Store {
    /// What these operations served, under their own services' releases.
    pub async fn operation_intervals(
        &self,
        observations: &Observations,
        operations: &[PartyId],
        window: &Window,
    ) -> Result<Vec<IntervalCounts>> {
        let filter = format!("relation % {LOGGED} = {} AND calls > 0", Relation::Served.code());
        Ok(without_targets(self.intervals_from(observations, operations, window, &filter).await?))
    }

    /// What these operations served, under the releases of the other services that they relied on.
    pub async fn reliance_intervals(
        &self,
        observations: &Observations,
        operations: &[PartyId],
        window: &Window,
    ) -> Result<Vec<IntervalCounts>> {
        let filter = format!("relation = {}", Relation::Relied.code());
        Ok(without_targets(self.intervals_from(observations, operations, window, &filter).await?))
    }

    /// The traced calls that these operations made and nothing answered, each with whom it was for.
    pub async fn unanswered_intervals(
        &self,
        observations: &Observations,
        callers: &[PartyId],
        window: &Window,
    ) -> Result<Vec<(IntervalCounts, PartyId)>> {
        let filter = format!("relation < {LOGGED} AND unanswered > 0 AND calls = 0");
        self.intervals_from(observations, callers, window, &filter).await
    }

    /// The requests of any operation that ran on one of these releases, or relied on one.
    pub async fn release_intervals(
        &self,
        observations: &Observations,
        releases: &[ReleaseId],
        window: &Window,
    ) -> Result<Vec<IntervalCounts>> {
        let ids: Vec<i64> = releases.iter().map(|id| id.0).collect();
        let (first, last) = intervals_of(window);
        // `release_id > 0` lets the partial index be used, and `+ 0` keeps the primary key from being.
        let filter =
            "release_id > 0 AND release_id IN LIST($1) AND five_minutes + 0 BETWEEN $2 AND $3 AND calls > 0";
        let parameters = values![ids, first.0, last.0].into();
        Ok(without_targets(self.interval_counts(observations, window, filter, parameters).await?))
    }

    async fn intervals_from(
        &self,
        observations: &Observations,
        sources: &[PartyId],
        window: &Window,
        filter: &str,
    ) -> Result<Vec<(IntervalCounts, PartyId)>> {
        let spellings = observations.spellings.iter().filter(|(_, shown)| sources.contains(shown));
        let ids: Vec<i64> = sources.iter().chain(spellings.map(|(id, _)| id)).map(|id| id.0).collect();
        let (first, last) = intervals_of(window);
        let filter = format!("five_minutes IN LIST($1) AND source IN LIST($2) AND {filter}");
        let parameters = values![Vec::from_iter(first.0..=last.0), ids].into();
        self.interval_counts(observations, window, &filter, parameters).await
    }

    /// Each row with its target, the earliest first.
    async fn interval_counts(
        &self,
        observations: &Observations,
        window: &Window,
        filter: &str,
        parameters: Vec<Value>,
    ) -> Result<Vec<(IntervalCounts, PartyId)>> {
        let sql = format!("SELECT {} FROM observed_intervals WHERE {filter}", columns());
        let time = |seconds| DateTime::from_timestamp_secs(seconds).unwrap_or_default();
        let (mut session, mut found) = (self.observations.session().await?, Vec::new());
        let visit = session.each(&sql, parameters, |row| {
            let IntervalRow(key, slice, tally) = IntervalRow::from_row(row)?;
            let calls = tally.counts.calls + tally.counts.unanswered;
            if window.counts_environment(&key.environment) {
                let counts = IntervalCounts {
                    interval: slice.interval,
                    operation: observations.shown(key.source),
                    environment: key.environment,
                    release: slice.release,
                    logged: key.logged,
                    calls: calls as u64,
                    errors: tally.counts.errors.min(calls) as u64,
                    weight: (tally.counts.estimated as f64 / 1000.0 / calls as f64).max(1.0),
                    first_seen: time(tally.first_seen),
                    last_seen: time(tally.last_seen),
                    latency: tally.counts.latency,
                };
                found.push((counts, observations.shown(key.target)));
            }
            Ok(())
        });
        visit.await?;
        found.sort_by_key(|(it, _)| (it.interval, it.operation, it.release, it.logged, it.weight.to_bits()));
        Ok(found)
    }

    /// The first interval that is kept, and the number of rows of counts by interval.
    pub async fn interval_extent(&self) -> Result<(Interval, i64)> {
        extent(&mut self.observations.session().await?).await
    }
}

fn without_targets(rows: Vec<(IntervalCounts, PartyId)>) -> Vec<IntervalCounts> {
    rows.into_iter().map(|(counts, _)| counts).collect()
}

/// The first and last interval of a window, or of its last two days.
pub(super) fn intervals_of(window: &Window) -> (Interval, Interval) {
    (Interval::of(window.now - window.length.min(INTERVALS_KEPT)), Interval::of(window.now))
}

/// A window's counts, summed by day. `None` if the intervals that are kept do not reach its start.
pub(super) async fn sum(session: &mut Session, window: &Window) -> Result<Option<Tallies>> {
    let (first, last) = intervals_of(window);
    if window.length > INTERVALS_KEPT || first < extent(session).await?.0 {
        return Ok(None);
    }
    let sql = format!(
        "SELECT {} FROM observed_intervals WHERE five_minutes BETWEEN $1 AND $2 AND relation % {LOGGED} <> $3",
        columns()
    );
    let mut sums = Tallies::new();
    let visit = session.each(&sql, values![first.0, last.0, Relation::Relied.code()], |row| {
        let IntervalRow(key, slice, mut tally) = IntervalRow::from_row(row)?;
        if window.counts_environment(&key.environment) {
            // Logs are matched with traces by the quarter of an hour.
            let (counts, start) = (&mut tally.counts, slice.interval.start().timestamp() as u32);
            counts.quarters.add(Quarter::bucket(start, false), counts.calls + counts.unanswered);
            counts.quarters.add(Quarter::bucket(start, true), counts.synthetic);
            sums.entry(TallyKey { slice: None, ..key }).or_default().merge(tally);
        }
        Ok(())
    });
    visit.await?;
    Ok(Some(sums))
}
