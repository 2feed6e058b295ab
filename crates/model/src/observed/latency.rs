//! A histogram of durations that can be added to, and taken from, another.
//!
//! Invariant: bucket numbers are stored, so the mapping from durations never changes. There are
//! eight buckets to each doubling, which puts a percentile within 6.25% of the true value.

use serde::{Deserialize, Serialize};

const STEP_BITS: u32 = 3;
const STEPS: u64 = 1 << STEP_BITS;

/// Counts by bucket, sorted. A count is negative only in a change that withdraws durations.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Latency(Vec<(u16, i64)>);

impl Latency {
    pub fn record(&mut self, micros: u64, count: i64) {
        self.add(bucket_of(micros), count);
    }

    pub fn merge(&mut self, other: &Self) {
        for &(bucket, count) in &other.0 {
            self.add(bucket, count);
        }
    }

    /// Forgets withdrawals that found nothing to withdraw.
    pub fn clamp(&mut self) {
        self.0.retain(|&(_, count)| count > 0);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The duration in milliseconds that a `fraction` (0 to 1) of calls did not exceed.
    pub fn percentile_ms(&self, fraction: f64) -> Option<f64> {
        let total: i64 = self.0.iter().map(|&(_, count)| count).sum();
        let mut remaining = (fraction * total as f64).ceil().max(1.0) as i64;
        let &(bucket, _) = self.0.iter().find(|&&(_, count)| {
            remaining -= count;
            remaining <= 0
        })?;
        Some(middle_of(bucket).round() / 1000.0)
    }

    fn add(&mut self, bucket: u16, count: i64) {
        match self.0.binary_search_by_key(&bucket, |&(bucket, _)| bucket) {
            Ok(at) if self.0[at].1 + count == 0 => drop(self.0.remove(at)),
            Ok(at) => self.0[at].1 += count,
            Err(at) if count != 0 => self.0.insert(at, (bucket, count)),
            Err(_) => {}
        }
    }
}

fn bucket_of(micros: u64) -> u16 {
    let shift = micros.max(STEPS).ilog2() - STEP_BITS;
    (u64::from(shift) * STEPS + (micros >> shift)) as u16
}

fn middle_of(bucket: u16) -> f64 {
    let shift = (u64::from(bucket) / STEPS).saturating_sub(1);
    let width = 2f64.powi(shift as i32);
    (u64::from(bucket) - shift * STEPS) as f64 * width + (width - 1.0) / 2.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bucket_stands_within_a_sixteenth_of_what_it_holds() {
        for micros in (0..5000).chain([123_456, 60_000_000, u64::MAX]) {
            let error = (middle_of(bucket_of(micros)) - micros as f64).abs();
            assert!(error <= micros as f64 / 16.0, "{micros}");
        }
    }

    #[test]
    fn withdrawn_durations_leave_no_mark() {
        let mut latency = Latency::default();
        latency.record(2, 99);
        latency.record(7, 1);
        assert_eq!([0.5, 0.99, 1.0].map(|at| latency.percentile_ms(at)), [0.002, 0.002, 0.007].map(Some));
        latency.record(7, -1);
        latency.record(2, -99);
        assert_eq!((latency.percentile_ms(0.5), latency), (None, Latency::default()));
    }
}
