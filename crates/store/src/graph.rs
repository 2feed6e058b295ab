//! The code graph: many repositories, each published one generation at a time.
//!
//! Invariant: a [`GraphReader`] sees one whole generation of each repository, and a run that fails
//! or is killed leaves the last one in place, because a [`GraphWriter`] is one transaction.

mod cached;
mod history;
mod holders;
mod inputs;
mod locked;
mod memos;
mod ranking;
mod reader;
mod rows;
mod sealed;
mod staged;
mod test_coverage;
mod transfer;
mod view;
mod walk;
mod writer;

pub use cached::CachedFile;
pub use history::{Origin, Retention};
pub use holders::Holder;
pub use inputs::{Answers, Digest, FileStamp, Head};
pub use memos::Memo;
pub use reader::GraphReader;
pub use transfer::Built;
pub use view::View;
pub use walk::{Walk, Walked};
pub use writer::{Generation, GraphWriter};

use crate::sql::Schema;

pub(crate) const SCHEMA: Schema = crate::schema!("graph": "0001_graph", "0002_commits", "0003_tokens", "0004_ranking", "0005_memos", "0006_unseen_callers", "0007_tokens_apart", "0008_remotes", "0009_turned_away", "0010_test_coverage");
