//! What traces have shown: the span log, and the counts that it is folded into.
//!
//! Invariant: counts and the log positions that they stand for are committed together, and only if
//! the positions are still those that the fold started from. Any number of processes may therefore
//! fold one log, and be killed at any moment, without a span being lost or counted twice.

mod aliases;
mod collect;
mod counts;
mod days;
mod failures;
mod imports;
mod intervals;
mod log;
mod overlap;
mod quota;
mod read;
mod recent;
mod retire;
mod tallies;

pub use collect::Collected;
pub use counts::{Advance, Offsets};
pub(crate) use days::LOGGED;
pub use imports::ImportedSpans;
pub use intervals::IntervalBound;
pub use log::{NewEntry, ShardState, StoredEntry};

use crate::sql::{Schema, Session};
use crate::{Result, values};

pub(crate) const SCHEMA: Schema = crate::schema!("observations": "0001_observations", "0002_replicas", "0003_counted_once", "0004_intervals", "0005_failures");

/// Waits for other writers of counts, and tells readers that their copies are old.
async fn advance_version(session: &mut Session) -> Result<()> {
    session.expect_no_pause().await?;
    session.execute("UPDATE observations_version SET version = version + 1", values![]).await.map(drop)
}
