//! What joins one service to another: requests, messages and RPCs.

use schemars::JsonSchema;
use serde::Deserialize;
use strum::VariantNames;

use super::Family;
use crate::format::{Arg, Verb};

#[derive(Debug, Deserialize, JsonSchema, VariantNames)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum RemoteAction {
    /// Sends an HTTP request. As an annotation, it makes a method send one.
    Request {
        #[serde(default)]
        method: Verb,
        url: Arg,
    },
    /// Makes a client whose requests start with this URL.
    Client { base_url: Arg },
    /// Gives a base URL to the requests in the type `client`, or of the client of that name. The URL may also
    /// be assigned in a function that is handed to this call or a later one, or come from the receiver.
    ClientFor { client: Arg, base_url: Arg },
    /// An annotation that makes a type's annotated routes requests to another service.
    DeclaredClient { host: Option<Arg>, prefix: Option<Arg> },
    /// Sends to `topic`, or to the queue that `routing_key` names if that is empty. `system` is the broker,
    /// as OpenTelemetry's `messaging.system` names it, so that code and traces meet at one topic, or "any".
    /// `setting` is a key that may give the topic, with `{}` for what `topic` says.
    Publish { system: String, topic: Arg, routing_key: Option<Arg>, setting: Option<String> },
    /// Receives from `topic`. With no handler, the function that it decorates or stands in consumes.
    /// With `after`, only the strings that follow that word are topics.
    Subscribe { system: String, topic: Arg, handler: Option<Arg>, after: Option<String> },
    /// Gives the receiver's subscriptions their handler: with none, the function that polls here.
    Deliver { handler: Option<Arg> },
    /// Gives something that stands for the queue or topic that it names.
    Destination { name: Arg },
    /// Makes a queue receive what is sent to an exchange.
    Bind { system: String, queue: Arg, exchange: Arg, routing_key: Option<Arg> },
    /// Serves the RPCs of the service that `service` describes with the members of `implementation`.
    RpcService { service: Arg, implementation: Arg },
    /// Makes a client of the service that `service` describes.
    RpcClient { service: Arg },
    /// An annotation that makes a function serve one RPC: by default, that of its class's name and its own.
    RpcMethod { service: Option<Arg>, method: Option<Arg> },
}

impl Family for RemoteAction {
    fn selector_keys(&self) -> &'static [&'static str] {
        match self {
            Self::DeclaredClient { .. } | Self::RpcMethod { .. } => &["annotation"],
            _ => &["call", "annotation"],
        }
    }
}
