//! How far an observation can be trusted, given how often and how lately it was seen.
//!
//! Invariant: these are functions of count and time alone, so a read is right whether or not the
//! scheduled collection has run.

use chrono::{DateTime, TimeDelta, Utc};

use crate::named_enum;

const ACTIVE_DAYS: i64 = 7;
/// The default window, and the age past which an observation is stale.
pub const WINDOW_DAYS: i64 = 30;
/// The age past which an observation is ignored, and then collected.
pub const RETENTION_DAYS: i64 = 90;

named_enum! {
    /// How long ago something was last seen, by the span's clock.
    pub enum Age as "age" {
        Active = (0, "active"),
        Recent = (1, "recent"),
        Stale = (2, "stale"),
        GcEligible = (3, "gc_eligible"),
    }
}

impl Age {
    pub fn of(last_seen: DateTime<Utc>, now: DateTime<Utc>) -> Self {
        match now - last_seen {
            age if age <= TimeDelta::days(ACTIVE_DAYS) => Self::Active,
            age if age <= TimeDelta::days(WINDOW_DAYS) => Self::Recent,
            age if age <= TimeDelta::days(RETENTION_DAYS) => Self::Stale,
            _ => Self::GcEligible,
        }
    }
}

/// The confidence of an `otel_trace` edge.
pub fn confidence(count: u64, age: Age) -> f64 {
    match (age, count) {
        (Age::GcEligible, _) => 0.0,
        (Age::Stale, _) | (_, 0) => 0.2,
        (_, 1..10) => 0.5,
        (_, 10..100) => 0.7,
        (_, 100..=1000) => 0.85,
        (_, 1001..) => 0.95,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn confidence_steps_at_the_stated_counts() {
        let steps = [0, 1, 9, 10, 99, 100, 1000, 1001].map(|count| confidence(count, Age::Recent));
        assert_eq!(steps, [0.2, 0.5, 0.5, 0.7, 0.7, 0.85, 0.85, 0.95]);
        assert_eq!(confidence(5000, Age::Stale), 0.2);
        assert_eq!(confidence(5000, Age::GcEligible), 0.0);
    }

    #[test]
    fn an_age_includes_its_last_day() {
        let seen = DateTime::UNIX_EPOCH;
        let after = |days, seconds| Age::of(seen, seen + TimeDelta::days(days) + TimeDelta::seconds(seconds));
        assert_eq!([after(7, 0), after(7, 1)], [Age::Active, Age::Recent]);
        assert_eq!([after(30, 0), after(30, 1)], [Age::Recent, Age::Stale]);
        assert_eq!([after(90, 0), after(90, 1)], [Age::Stale, Age::GcEligible]);
    }
}
