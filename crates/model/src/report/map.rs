//! The service map.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Basis, Gap, Traffic};
use crate::named_enum;
use crate::observed::Deployment;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ServiceMap {
    pub services: Vec<Service>,
    pub edges: Vec<MapEdge>,
    pub datastores: Vec<DatastoreUse>,
    /// What `edges` do not tell of topics.
    #[serde(default)]
    pub topics: Vec<TopicUse>,
    /// Requests from callers that sent no spans.
    pub entries: Vec<Entry>,
    /// Every environment that has been seen.
    pub environments: Vec<String>,
    /// What the map may lack, and why.
    #[serde(default)]
    pub gaps: Vec<Gap>,
    pub basis: Basis,
}

named_enum! {
    /// How a traced service was joined to its code, strongest first.
    pub enum JoinedBy as "reason" {
        Config = (0, "config"),
        DeclaredName = (1, "declared_name"),
        Name = (2, "name"),
        Host = (3, "host"),
        Endpoints = (4, "endpoints"),
        CodeAttributes = (5, "code_attributes"),
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Service {
    pub name: String,
    pub namespace: Option<String>,
    /// Null when no code was found for it.
    pub repo: Option<String>,
    /// `.` for the repository's root.
    pub folder: Option<String>,
    /// Whether it has sent spans.
    pub traced: bool,
    pub joined_by: Option<JoinedBy>,
    /// Why it was joined to its folder, or how to join it.
    pub reason: String,
    pub endpoints: u32,
    /// The requests and messages that it served.
    pub traffic: Option<Traffic>,
    pub first_seen: Option<DateTime<Utc>>,
    pub last_seen: Option<DateTime<Utc>>,
    /// Whether its spans have stopped for much longer than it usually pauses.
    #[serde(default)]
    pub silent: bool,
    /// Oldest first.
    pub deployments: Vec<Deployment>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct MapEdge {
    pub from: String,
    pub to: String,
    /// The topic, for a message.
    pub via: Option<String>,
    pub in_code: bool,
    pub in_traces: bool,
    /// Whether `to` is no known service, only a name that its caller gave.
    pub external: bool,
    #[serde(flatten)]
    pub traffic: Traffic,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DatastoreUse {
    pub from: String,
    pub name: String,
    pub system: String,
    pub tables: Vec<String>,
    #[serde(flatten)]
    pub traffic: Traffic,
}

named_enum! {
    pub enum TopicRole as "role" {
        Producer = (0, "producer"),
        Consumer = (1, "consumer"),
    }
}

/// One service's end of a topic. It is listed if no service is known at the other end, if sends fail,
/// or if none of its messages could be followed to the other end.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TopicUse {
    pub service: String,
    pub role: TopicRole,
    pub topic: String,
    /// The topic's node.
    pub id: String,
    /// The services that are known at the other end, in code or in traces.
    pub counterparts: Vec<String>,
    pub in_code: bool,
    pub in_traces: bool,
    /// The messages that the service sent or received.
    #[serde(flatten)]
    pub traffic: Traffic,
}

impl TopicUse {
    pub fn has_failed_sends(&self) -> bool {
        self.role == TopicRole::Producer && self.traffic.errors > 0
    }

    /// Why it is listed.
    pub fn remark(&self) -> &'static str {
        match (self.counterparts.is_empty(), self.role) {
            (true, TopicRole::Producer) => "no known consumer",
            (true, TopicRole::Consumer) => "no known producer",
            _ if self.has_failed_sends() => "sends fail",
            (false, TopicRole::Producer) => "not followed to a consumer",
            (false, TopicRole::Consumer) => "not followed from a producer",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Entry {
    /// `(outside)`, `(unknown caller)`, or the name that a log gave.
    pub from: String,
    pub service: String,
    pub operation: String,
    #[serde(flatten)]
    pub traffic: Traffic,
}
