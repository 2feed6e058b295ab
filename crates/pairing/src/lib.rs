//! Folds span records into calls between operations. No I/O.
//!
//! Invariant: what a trace counts for is a function of the *set* of its spans. When more of a trace
//! comes, the fold withdraws what the earlier spans counted for and adds what all of them do, so no
//! order, batching or duplication changes a count.
//!
//! Checked by `tests::any_order_batching_and_duplication_gives_the_same_counts`.

mod batch;
mod catalog;
mod entry;
mod fold;
mod ledger;
mod shape;
#[cfg(test)]
mod tests;
mod trace;

pub use batch::{Flags, SpanBatch, SpanRecord, line_id};
pub use entry::{CorruptEntry, EncodedEntry, Entry, encode_entries, encode_in_order, trace_hash};
pub use fold::{Fold, Pass};
pub use shape::{Code, Kind, MessageStep, Path, Resource, Shape, Subject, Text, UNNAMED_TOPIC};
