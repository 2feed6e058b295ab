//! Some of an operation's requests, and how much evidence they hold.
//!
//! A thousand calls are not a thousand independent trials. A sampler may keep some kinds of call more
//! often than others, and calls of the same five minutes fail together. Both make them count as fewer.

use std::collections::BTreeMap;

use blastline_graph::rounded;
use blastline_model::observed::{Interval, IntervalCounts};
use blastline_model::report::Percentiles;

use crate::Figures;

/// Rows of counts, the earliest interval first.
pub(crate) type Rows<'a> = [&'a IntervalCounts];

/// What makes a call bad.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Bad {
    Failed,
    /// In milliseconds.
    SlowerThan(f64),
}

/// The bad part of some calls, which are worth `calls` independent ones.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Share {
    pub rate: f64,
    pub calls: f64,
}

/// Calls and bad calls. Each is weighted by what it stands for before sampling.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Count {
    /// Not weighted.
    pub seen: f64,
    pub all: f64,
    pub bad: f64,
    all_squares: f64,
    bad_squares: f64,
}

impl Count {
    fn of(row: &IntervalCounts, bad: Bad) -> Self {
        let (seen, bad) = match bad {
            Bad::Failed => (row.calls as f64, row.errors as f64),
            Bad::SlowerThan(limit) => {
                row.latency.buckets_ms().fold((0.0, 0.0), |(seen, slow), (ms, count)| {
                    (seen + count as f64, if ms > limit { slow + count as f64 } else { slow })
                })
            }
        };
        let (all, bad) = (seen * row.weight, bad * row.weight);
        Self { seen, all, bad, all_squares: all * row.weight, bad_squares: bad * row.weight }
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            seen: self.seen + other.seen,
            all: self.all + other.all,
            bad: self.bad + other.bad,
            all_squares: self.all_squares + other.all_squares,
            bad_squares: self.bad_squares + other.bad_squares,
        }
    }

    pub fn sum(counts: &[(Interval, Self)]) -> Self {
        counts.iter().fold(Self::default(), |sum, &(_, count)| sum.plus(count))
    }

    pub fn rate(self) -> f64 {
        if self.all > 0.0 { self.bad / self.all } else { 0.0 }
    }

    /// The weight that is worth one independent call: Kish's mean, or that of the bad calls if it is more.
    fn unit(self) -> f64 {
        let mean = |squares: f64, sum: f64| if sum > 0.0 { squares / sum } else { 1.0 };
        mean(self.all_squares, self.all).max(mean(self.bad_squares, self.bad))
    }

    /// Allows for sampling alone.
    pub fn share(self) -> Share {
        Share { rate: self.rate(), calls: self.all / self.unit() }
    }
}

/// The count of each interval that has calls.
pub(crate) fn by_interval(rows: &Rows<'_>, bad: Bad) -> Vec<(Interval, Count)> {
    let count =
        |rows: &Rows<'_>| rows.iter().map(|row| Count::of(row, bad)).fold(Count::default(), Count::plus);
    let counts = rows.chunk_by(|a, b| a.interval == b.interval).map(|rows| (rows[0].interval, count(rows)));
    counts.filter(|(_, count)| count.seen > 0.0).collect()
}

/// How alike the calls of one interval are, from 0 to 1: the intraclass correlation, estimated from how much
/// more the intervals' rates differ than chance would have them.
pub(crate) fn correlation(counts: &[(Interval, Count)]) -> f64 {
    let total = Count::sum(counts);
    let (Share { rate, calls }, freedom) = (total.share(), counts.len() as f64 - 1.0);
    let deviation = |(_, count): &(Interval, Count)| count.all / total.unit() * (count.rate() - rate).powi(2);
    let pearson = counts.iter().map(deviation).sum::<f64>() / (rate * (1.0 - rate));
    let room = calls - calls_an_interval(counts) - freedom;
    if pearson.is_finite() && room > 0.0 { ((pearson - freedom) / room).clamp(0.0, 1.0) } else { 0.0 }
}

/// Allows for sampling, and for that correlation.
pub(crate) fn share(counts: &[(Interval, Count)], correlation: f64) -> Share {
    let Share { rate, calls } = Count::sum(counts).share();
    Share { rate, calls: calls / (1.0 + (calls_an_interval(counts) - 1.0).max(0.0) * correlation) }
}

/// The size of the interval that the average call is in.
fn calls_an_interval(counts: &[(Interval, Count)]) -> f64 {
    let total = Count::sum(counts);
    counts.iter().map(|(_, count)| count.all * count.all).sum::<f64>() / total.all.max(1.0) / total.unit()
}

/// The 50th, 95th and 99th. `None` if no call has a duration.
pub(crate) fn percentiles(rows: &Rows<'_>) -> Option<Percentiles> {
    // The bits of positive numbers sort as the numbers do.
    let mut weights = BTreeMap::<u64, f64>::new();
    for row in rows {
        for (ms, count) in row.latency.buckets_ms() {
            *weights.entry(ms.to_bits()).or_default() += count as f64 * row.weight;
        }
    }
    let total: f64 = weights.values().sum();
    let at = |fraction: f64| {
        let mut remaining = fraction * total;
        let reached = weights.iter().find(|(_, weight)| {
            remaining -= **weight;
            remaining <= 1e-6
        });
        reached.map(|(&ms, _)| f64::from_bits(ms))
    };
    Some(Percentiles { p50: at(0.5)?, p95: at(0.95)?, p99: at(0.99)? })
}

pub(crate) fn figures(rows: &Rows<'_>) -> Figures {
    let failures = Count::sum(&by_interval(rows, Bad::Failed));
    Figures {
        calls: rows.iter().map(|row| row.calls).sum(),
        errors: rows.iter().map(|row| row.errors).sum(),
        estimated_calls: rounded(failures.all),
        error_rate: (failures.all > 0.0).then(|| rounded(failures.rate())),
        latency_ms: percentiles(rows),
    }
}
