//! How requests failed, and the exceptions that they recorded. These are kept as long as counts by interval.
//!
//! Invariant: an exception is its type and its frames. Its message is never kept.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Interval, PartyId, ReleaseId};
use crate::named_enum;

/// It is stored in the span log by the position of each field, as [`Frame`] is.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
pub struct Exception {
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// The innermost first, and a cause's before those of what it caused.
    pub frames: Vec<Frame>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[schema(as = StackFrame)]
pub struct Frame {
    /// As the runtime spells it. Null for a function without a name.
    pub function: Option<String>,
    /// The end of its path, as the process saw it.
    pub file: String,
    pub line: Option<u32>,
    /// Whether it seems to be the runtime's or an installed package's.
    pub library: bool,
}

named_enum! {
    /// What went wrong with a request. One that went well and recorded no exception has no outcome.
    pub enum Outcome as "outcome" {
        /// It failed, and none of its calls to a service did.
        Failed = (0, "failed"),
        /// It failed, and so did a call that another traced service answered.
        PassedOn = (1, "passed_on"),
        /// It failed, and so did a call of which only its own side was seen.
        Unanswered = (2, "unanswered"),
        /// It failed only by its caller's account, as with a status of 400.
        Refused = (3, "refused"),
        /// It did not fail, and recorded an exception.
        Handled = (4, "handled"),
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct FailureKey {
    pub interval: Interval,
    pub operation: PartyId,
    /// Empty where spans name none.
    pub environment: String,
    pub release: Option<ReleaseId>,
    pub outcome: Outcome,
    pub exception: Option<Arc<Exception>>,
}

/// Requests that went wrong in one way. Health checks and synthetic callers are left out.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Failures {
    pub key: FailureKey,
    pub count: u64,
}
