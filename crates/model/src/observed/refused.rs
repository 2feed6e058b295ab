//! The exports that a server turned away for good. One that is told to try again is not among them.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::named_enum;

named_enum! {
    /// Where an export arrived.
    pub enum Receiver as "receiver" {
        Http = (0, "http"),
        Grpc = (1, "grpc"),
        Kafka = (2, "kafka"),
        /// The API's port, which takes no spans.
        Api = (3, "api"),
    }
}

named_enum! {
    pub enum RefusalCause as "cause" {
        Unreadable = (0, "unreadable"),
        /// It had no token, or one that is not known.
        Unauthenticated = (1, "unauthenticated"),
        /// Its token lacks the scope, or its `Host` or `Origin` is not allowed.
        Forbidden = (2, "forbidden"),
        /// It came to another path or port, or with another method, than spans are taken at.
        WrongPath = (3, "wrong_path"),
        TooLarge = (4, "too_large"),
        /// Its content type or its compression is not known.
        UnsupportedFormat = (5, "unsupported_format"),
        /// It held metrics, logs or profiles, so no span was lost.
        NotTraces = (6, "not_traces"),
    }
}

/// The exports that one receiver refused for one cause, over all replicas.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct RefusedExports {
    pub receiver: Receiver,
    pub cause: RefusalCause,
    pub count: u64,
    pub last_seen: DateTime<Utc>,
    /// Why the latest was refused.
    pub message: String,
    /// The latest's address, and the product that its `User-Agent` names.
    pub sender: Option<String>,
}
