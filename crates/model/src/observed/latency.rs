//! A histogram of durations that can be added to, and taken from, another.
//!
//! Invariant: bucket numbers are stored, so the mapping from durations never changes. There are
//! eight buckets to each doubling, which puts a percentile within 6.25% of the true value.

use serde::{Deserialize, Serialize};

use super::Histogram;

const STEP_BITS: u32 = 3;
const STEPS: u64 = 1 << STEP_BITS;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Latency(Histogram);

impl Latency {
    pub fn record(&mut self, micros: u64, count: i64) {
        self.0.add(bucket_of(micros), count);
    }

    pub fn merge(&mut self, other: &Self) {
        self.0.merge(&other.0);
    }

    /// Takes out the withdrawals that found nothing to withdraw.
    pub fn take_negative(&mut self) -> Self {
        Self(self.0.take_negative())
    }

    /// Keeps a `share` (0 to 1) of the durations.
    pub fn scale(&mut self, share: f64) {
        self.0.scale(share);
    }

    pub fn is_empty(&self) -> bool {
        self.0.buckets().is_empty()
    }

    /// Each bucket's middle in milliseconds, with its count, the shortest first.
    pub fn buckets_ms(&self) -> impl Iterator<Item = (f64, i64)> {
        self.0.buckets().iter().map(|&(bucket, count)| (middle_of(bucket).round() / 1000.0, count))
    }

    /// The duration in milliseconds that a `fraction` (0 to 1) of calls did not exceed.
    pub fn percentile_ms(&self, fraction: f64) -> Option<f64> {
        let total: i64 = self.0.buckets().iter().map(|&(_, count)| count).sum();
        let mut remaining = (fraction * total as f64).ceil().max(1.0) as i64;
        let &(bucket, _) = self.0.buckets().iter().find(|&&(_, count)| {
            remaining -= count;
            remaining <= 0
        })?;
        Some(middle_of(bucket).round() / 1000.0)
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
