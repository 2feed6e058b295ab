//! RabbitMQ's exchanges, routing keys and queues, which each instrumentation writes in its own way.
//!
//! As in code, a message goes to the topic `exchange:key`, and a consumer goes by its queue. A consumer
//! whose queue is not given, or was named by the broker, goes by the topic.
//!
//! | Instrumentation | A sender's destination | A consumer's | The key |
//! |---|---|---|---|
//! | OpenTelemetry's conventions | `exchange:key` | `exchange:key:queue` | given |
//! | amqplib, the Java agent | `exchange` | `exchange`, with the queue in the span's name | given |
//! | .NET's client | `exchange` | `exchange` | given |
//! | Micrometer | `exchange`, or `exchange/key` in the span's name | `queue` | a sender's |
//! | pika | `exchange`, or else `key` | the same | |
//! | aio-pika | `exchange,key` | `exchange`, or else `key` | |

use blastline_model::topics::keyed;
use blastline_pairing::{MessageStep, Text};

use super::{DEFAULT_EXCHANGES, TEMPORARY, is_throwaway};
use crate::attributes::{Attribute, Attributes, clean};
use crate::classify::template;
use crate::redact;

/// Sixteen random bytes in Base64.
const GENERATED_ID_LENGTH: usize = 22;

/// Each part is empty if the span does not give it.
#[derive(Default)]
struct Way<'a> {
    exchange: &'a str,
    key: &'a str,
    queue: &'a str,
}

/// `None` if the span names no part of the message's way.
pub fn topic<'a>(attributes: &Attributes<'a>, name: &Text<'a>, step: MessageStep) -> Option<Text<'a>> {
    let given = |attribute| attributes.text(attribute).unwrap_or_default();
    let (destination, key, queue) =
        (given(Attribute::Destination), given(Attribute::RoutingKey), given(Attribute::RabbitQueue));
    let name = redact::name(name.clone());
    let mut way = Way::in_attributes(&destination, &key);
    match step {
        MessageStep::Send if destination.is_empty() && key.is_empty() => {
            (way.exchange, way.key) = name.strip_suffix(" send")?.split_once('/')?;
        }
        MessageStep::Receive | MessageStep::Process if way.queue.is_empty() => {
            let named = queue_in_name(&name)
                .filter(|&named| named != destination && !DEFAULT_EXCHANGES.contains(&named));
            way.queue = if queue.is_empty() { named.unwrap_or_default() } else { &queue };
        }
        _ => {}
    }
    // pika and aio-pika call every destination temporary. They alone state no operation.
    let is_flagged = is_throwaway(attributes) && attributes.has(Attribute::Step);
    let lasts = |queue: &str| !is_flagged && !is_generated(queue);
    let topic = match way {
        Way { queue, .. } if !queue.is_empty() && lasts(queue) => queue.to_owned(),
        Way { exchange: "", key: "", queue: "" } => return None,
        // The default exchange takes a message to the queue that its key names.
        Way { exchange: "", key: lone, .. } | Way { exchange: lone, key: "", queue: "" } => {
            if !lone.is_empty() && lasts(lone) { lone.to_owned() } else { TEMPORARY.to_owned() }
        }
        Way { exchange, key, .. } => keyed(exchange, &template::routing_key(key)),
    };
    Some(clean(redact::recipients(topic.into()).as_bytes()).into_owned().into())
}

impl<'a> Way<'a> {
    fn in_attributes(destination: &'a str, key: &'a str) -> Self {
        if destination == key || DEFAULT_EXCHANGES.contains(&destination) {
            return Self { key, ..Self::default() };
        }
        if key.is_empty() {
            let (exchange, key) = destination.split_once(',').unwrap_or((destination, ""));
            return Self { exchange, key, queue: "" };
        }
        let (exchange, queue) = (destination.split_once(&format!(":{key}:")))
            .or_else(|| Some((destination.strip_suffix(key)?.strip_suffix(':')?, "")))
            .unwrap_or((destination, ""));
        Self { exchange, key, queue }
    }
}

/// Whether the broker or a library made the name up, for a queue of one connection.
fn is_generated(queue: &str) -> bool {
    queue.split_once(".gen-").is_some_and(|(maker, id)| maker == "amq" || id.len() == GENERATED_ID_LENGTH)
        || ["amq.rabbitmq.reply-to", ".anonymous.", "<generated>"].iter().any(|mark| queue.contains(mark))
}

/// Other forms, such as `deliver order.paid`, hold the key.
fn queue_in_name(name: &str) -> Option<&str> {
    let queue = name
        .strip_suffix(" process")
        .or_else(|| name.strip_suffix(" receive"))
        .or_else(|| name.strip_prefix("consume "));
    queue.filter(|queue| !queue.contains(' '))
}
