//! The ends of runtime edges.
//!
//! Invariant: a party's serde form is stored, and its id is a hash of what it names, so that
//! replicas agree on ids without asking each other. Neither may change.

use std::fmt;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::{Key, NodeKind};

/// A service as spans name it. Its environment is no part of its identity.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ServiceName {
    pub name: String,
    pub namespace: Option<String>,
}

impl fmt::Display for ServiceName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(formatter, "{namespace}/{}", self.name),
            None => formatter.write_str(&self.name),
        }
    }
}

/// Where requests or messages enter a service.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    /// Spelled as [`Key::Http`] is, whichever way the framework writes parameters.
    Route {
        method: String,
        path: String,
    },
    /// `service` lacks its package only if no span gave one.
    Rpc {
        service: String,
        method: String,
    },
    Consumer {
        topic: Topic,
    },
    /// A root span that is no request, by its name.
    Job {
        name: String,
    },
    /// A request whose spans give only a name.
    Named {
        name: String,
    },
    /// Stands for an entry span that never came.
    Unknown,
    /// Requests that matched no route and got 404 or 405.
    Unmatched,
    /// Everything past the service's cap on operations.
    Overflow,
}

impl Operation {
    /// The key under which code may serve this operation.
    pub fn key(&self) -> Option<Key> {
        match self.clone() {
            Self::Route { method, path } => Some(Key::Http { method, path }),
            Self::Rpc { service, method } => Some(Key::Rpc { service, method }),
            Self::Consumer { topic } => Some(Key::Topic { system: topic.system, name: topic.name }),
            Self::Job { .. } | Self::Named { .. } | Self::Unknown | Self::Unmatched | Self::Overflow => None,
        }
    }

    pub const fn kind(&self) -> NodeKind {
        match self {
            Self::Route { .. } | Self::Unmatched | Self::Overflow => NodeKind::Route,
            Self::Rpc { .. } | Self::Named { .. } => NodeKind::Rpc,
            Self::Consumer { .. } => NodeKind::Consumer,
            Self::Job { .. } | Self::Unknown => NodeKind::Job,
        }
    }

    /// Whether this stands for many operations, or for none that is known.
    pub const fn is_placeholder(&self) -> bool {
        matches!(self, Self::Unknown | Self::Unmatched | Self::Overflow)
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Route { method, path } => write!(formatter, "{method} {path}"),
            Self::Rpc { service, method } => write!(formatter, "{service}/{method}"),
            Self::Consumer { topic } => formatter.write_str(&topic.name),
            Self::Job { name } | Self::Named { name } => formatter.write_str(name),
            Self::Unknown => formatter.write_str("(unknown operation)"),
            Self::Unmatched => formatter.write_str("(no route)"),
            Self::Overflow => formatter.write_str("(other operations)"),
        }
    }
}

/// An absent system matches any.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Topic {
    pub system: Option<String>,
    pub name: String,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Datastore {
    pub system: String,
    /// With its port, unless that is the system's usual one.
    pub host: Option<String>,
    /// The database, or Redis's index.
    pub name: Option<String>,
}

impl fmt::Display for Datastore {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.host, &self.name) {
            (Some(host), Some(name)) => write!(formatter, "{}://{host}/{name}", self.system),
            (Some(host), None) => write!(formatter, "{}://{host}", self.system),
            (None, Some(name)) => write!(formatter, "{}/{name}", self.system),
            (None, None) => formatter.write_str(&self.system),
        }
    }
}

/// One end of a runtime edge.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Party {
    Operation {
        service: ServiceName,
        operation: Operation,
    },
    Topic(Topic),
    Datastore(Datastore),
    /// `name` is spelled as [`Key::Table`] is.
    Table {
        datastore: Datastore,
        name: String,
    },
    /// Something that sent no spans, by its host or the name that its caller gave it, with the route
    /// or RPC that was asked of it. Code in the index may still serve that.
    Peer {
        name: String,
        operation: Option<Operation>,
    },
    /// The caller of a request that began its trace.
    Outside,
    /// The caller of a request whose parent span never came.
    UnknownCaller,
}

/// The same in every store and replica.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct PartyId(pub i64);

impl Party {
    pub fn id(&self) -> PartyId {
        let mut words = Vec::new();
        match self {
            Self::Operation { service, operation } => {
                words.extend(["operation", or_empty(&service.namespace), &service.name]);
                words.extend(operation_words(operation));
            }
            Self::Topic(topic) => words.extend(["topic", or_empty(&topic.system), &topic.name]),
            Self::Datastore(datastore) => words.extend(datastore_words(datastore)),
            Self::Table { datastore, name } => {
                words.extend(datastore_words(datastore));
                words.push(name);
            }
            Self::Peer { name, operation } => {
                words.extend(["peer", name]);
                words.extend(operation.iter().flat_map(operation_words));
            }
            Self::Outside => words.push("outside"),
            Self::UnknownCaller => words.push("unknown caller"),
        }
        PartyId((xxh3_64(words.join("\0").as_bytes()) >> 1) as i64)
    }

    pub fn service(&self) -> Option<&ServiceName> {
        match self {
            Self::Operation { service, .. } => Some(service),
            _ => None,
        }
    }
}

/// Leaves out an operation's service.
impl fmt::Display for Party {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Operation { operation, .. } => operation.fmt(formatter),
            Self::Datastore(datastore) => datastore.fmt(formatter),
            Self::Topic(Topic { name, .. }) | Self::Table { name, .. } | Self::Peer { name, .. } => {
                formatter.write_str(name)
            }
            Self::Outside => formatter.write_str("(outside)"),
            Self::UnknownCaller => formatter.write_str("(unknown caller)"),
        }
    }
}

fn or_empty(word: &Option<String>) -> &str {
    word.as_deref().unwrap_or_default()
}

fn datastore_words(datastore: &Datastore) -> [&str; 4] {
    ["datastore", &datastore.system, or_empty(&datastore.host), or_empty(&datastore.name)]
}

fn operation_words(operation: &Operation) -> [&str; 3] {
    match operation {
        Operation::Route { method, path } => ["route", method, path],
        Operation::Rpc { service, method } => ["rpc", service, method],
        Operation::Consumer { topic } => ["consumer", or_empty(&topic.system), &topic.name],
        Operation::Job { name } => ["job", name, ""],
        Operation::Named { name } => ["named", name, ""],
        Operation::Unknown => ["unknown", "", ""],
        Operation::Unmatched => ["unmatched", "", ""],
        Operation::Overflow => ["overflow", "", ""],
    }
}
