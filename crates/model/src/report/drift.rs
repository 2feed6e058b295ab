//! Where code and production disagree.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Basis, Node, Traffic};
use crate::EdgeKind;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Drift {
    /// Endpoints of traced services that no one called in the window.
    pub unused_endpoints: Vec<UnusedEndpoint>,
    /// Traced calls that the caller's code does not explain.
    pub unexplained_calls: Vec<UnexplainedCall>,
    /// Traced endpoints that their service's code does not have.
    pub unhandled_endpoints: Vec<UnhandledEndpoint>,
    /// Services with endpoints that sent no spans, and so cannot be judged.
    pub untraced_services: Vec<String>,
    /// Traced services with no indexed code, which cannot be judged either.
    pub services_without_code: Vec<String>,
    /// When one environment is asked about, the services with spans that name none. Their endpoints may
    /// only seem unused there, so none is called so.
    #[serde(default)]
    pub services_without_environment: Vec<String>,
    pub basis: Basis,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct UnusedEndpoint {
    #[serde(flatten)]
    pub node: Node,
    /// The part of the window in which its service sent spans.
    pub watched_from: DateTime<Utc>,
    pub watched_until: DateTime<Utc>,
    /// Its last call, if one came before the window.
    pub last_seen: Option<DateTime<Utc>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct UnexplainedCall {
    pub from: Node,
    pub to: Node,
    pub kind: EdgeKind,
    pub traffic: Traffic,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct UnhandledEndpoint {
    #[serde(flatten)]
    pub node: Node,
    pub traffic: Traffic,
}
