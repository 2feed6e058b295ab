//! The `[traces]` table of `blastline.toml`.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroU64};
use std::str::FromStr;

use blastline_otlp::{Rules, Synthetic};
use chrono::{DateTime, Utc};
use croner::parser::{CronParser, Seconds};
use serde::Deserialize;
use tokio_cron_scheduler::Job;

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TracesConfig {
    /// How long a span stays in the log, for its other half or its duplicate to meet.
    pub pairing_window_seconds: NonZeroU32,
    /// How long a lone half waits before it shows as unanswered, or as from an unknown caller.
    pub settle_seconds: u32,
    /// Before and after decompression.
    pub max_request_bytes: NonZeroU32,
    /// For each service: so many declared routes and RPCs, and so many other operations.
    pub max_operations: NonZeroU32,
    /// Acknowledged and not yet counted.
    pub max_waiting_spans: NonZeroU64,
    /// Counted, and still in the pairing window.
    pub max_kept_spans: NonZeroU64,
    /// Rows of counts by five minutes. Past it the oldest intervals are given up.
    pub max_interval_rows: NonZeroU32,
    pub gc_schedule: Schedule,
    pub sampling: Option<Ratio>,
    pub sampling_by_service: BTreeMap<String, Ratio>,
    pub synthetic: Synthetic,
}

impl Default for TracesConfig {
    fn default() -> Self {
        Self {
            pairing_window_seconds: const { NonZeroU32::new(600).unwrap() },
            settle_seconds: 10,
            max_request_bytes: const { NonZeroU32::new(64 << 20).unwrap() },
            max_operations: const { NonZeroU32::new(1000).unwrap() },
            max_waiting_spans: const { NonZeroU64::new(2_000_000).unwrap() },
            max_kept_spans: const { NonZeroU64::new(100_000_000).unwrap() },
            max_interval_rows: const { NonZeroU32::new(2_000_000).unwrap() },
            gc_schedule: Schedule("0 17 * * * *".to_owned()),
            sampling: None,
            sampling_by_service: BTreeMap::new(),
            synthetic: Synthetic::default(),
        }
    }
}

impl TracesConfig {
    pub fn rules(&self, environment: Option<String>) -> Rules {
        Rules {
            synthetic: self.synthetic.clone(),
            sampling: self.sampling.map(|ratio| ratio.0),
            sampling_by_service: self
                .sampling_by_service
                .iter()
                .map(|(name, ratio)| (name.clone(), ratio.0))
                .collect(),
            environment,
        }
    }

    pub fn pairing_window_millis(&self) -> i64 {
        i64::from(self.pairing_window_seconds.get()) * 1000
    }
}

/// The share of traces that a sampler keeps.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub struct Ratio(f64);

impl TryFrom<f64> for Ratio {
    type Error = String;

    fn try_from(ratio: f64) -> Result<Self, String> {
        let valid = ratio > 0.0 && ratio <= 1.0;
        valid
            .then_some(Self(ratio))
            .ok_or_else(|| format!("a sampling ratio is above 0 and at most 1, not {ratio}"))
    }
}

/// A cron schedule in UTC, kept with its seconds field.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Schedule(pub String);

impl Schedule {
    /// When it last came due, in seconds since 1970. Replicas agree on this though their clocks differ.
    pub fn last_due(&self, now: DateTime<Utc>) -> i64 {
        let cron = CronParser::builder().seconds(Seconds::Required).dom_and_dow(true).build().parse(&self.0);
        cron.and_then(|cron| cron.find_previous_occurrence(&now, true)).unwrap_or(now).timestamp()
    }
}

impl FromStr for Schedule {
    type Err = String;

    fn from_str(given: &str) -> Result<Self, String> {
        let fields: Vec<_> = given.split_whitespace().collect();
        let schedule = match fields[..] {
            ["@hourly"] => "0 0 * * * *".to_owned(),
            ["@daily"] => "0 0 0 * * *".to_owned(),
            ["@weekly"] => "0 0 0 * * SUN".to_owned(),
            [_, _, _, _, _] => format!("0 {}", fields.join(" ")),
            _ => fields.join(" "),
        };
        if schedule.split(' ').count() == 6 && Job::new(&schedule, |_, _| {}).is_ok() {
            return Ok(Self(schedule));
        }
        Err(format!(
            "`{given}` is no cron schedule; give five fields, or six with seconds first, such as `17 3 * * *`"
        ))
    }
}

impl TryFrom<String> for Schedule {
    type Error = String;

    fn try_from(given: String) -> Result<Self, String> {
        given.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::Schedule;

    #[test]
    fn a_job_that_fires_late_is_for_the_same_occasion() {
        let hourly: Schedule = "17 * * * *".parse().unwrap();
        let due = |millis| hourly.last_due(chrono::DateTime::from_timestamp_millis(millis).unwrap());
        assert_eq!([1_020_000, 1_020_400, 1_029_000, 4_620_000].map(due), [1020, 1020, 1020, 4620]);
    }

    #[test]
    fn a_schedule_has_five_fields_or_six() {
        assert_eq!(" 17  3 * * *".parse::<Schedule>(), "0 17 3 * * *".parse());
        assert!(["*/2 * * * * *", "@daily", "@weekly"].iter().all(|given| given.parse::<Schedule>().is_ok()));
        for bad in ["", "* * * *", "61 * * * *", "every day at noon please"] {
            assert!(bad.parse::<Schedule>().unwrap_err().contains("no cron schedule"), "{bad}");
        }
    }
}
