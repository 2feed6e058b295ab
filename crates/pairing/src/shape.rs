//! What is kept of a span beyond its ids and times. Many spans share one shape.
//!
//! Invariant: a shape holds no URL query, SQL literal, header or body. Shapes are stored in the span
//! log by the position of each field and variant, so a change here needs a new entry version.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

pub type Text<'a> = Cow<'a, str>;

/// The topic of a message whose span names none.
pub const UNNAMED_TOPIC: &str = "(unnamed)";

/// The process that a span came from.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resource<'a> {
    pub service: Text<'a>,
    pub namespace: Option<Text<'a>>,
    pub environment: Option<Text<'a>>,
    pub version: Option<Text<'a>>,
    pub revision: Option<Text<'a>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape<'a> {
    pub kind: Kind,
    pub subject: Subject<'a>,
    /// The other side: whom a client called, or the service that an access log names as the caller.
    pub peer: Option<Text<'a>>,
    pub synthetic: bool,
    pub code: Code<'a>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    #[default]
    Unset,
    Internal,
    Server,
    Client,
    Producer,
    Consumer,
}

/// What a span is about.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Subject<'a> {
    /// Nothing but the span's name, with its ids templated.
    Named(Text<'a>),
    Http {
        method: Text<'a>,
        path: Path<'a>,
    },
    Rpc {
        service: Text<'a>,
        method: Text<'a>,
    },
    Message {
        step: MessageStep,
        system: Option<Text<'a>>,
        topic: Text<'a>,
    },
    Query {
        system: Text<'a>,
        host: Option<Text<'a>>,
        name: Option<Text<'a>>,
        tables: Vec<Text<'a>>,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Path<'a> {
    Absent,
    /// No route was named, and the answer was 404 or 405.
    Unmatched,
    /// The request's path, with its ids templated.
    Templated(Text<'a>),
    /// The route as the framework declares it.
    Declared(Text<'a>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum MessageStep {
    Send,
    Receive,
    Process,
    /// Talk with the broker that moves no message of its own: an acknowledgement, an empty poll, or
    /// the sending of messages whose `create` spans are counted.
    Upkeep,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Code<'a> {
    pub function: Option<Text<'a>>,
    pub file: Option<Text<'a>>,
    pub line: Option<u32>,
}
