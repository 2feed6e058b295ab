//! The topic of a messaging span, under the name that code gives it.

mod rabbitmq;

use blastline_model::topics::{RABBITMQ, name_in_address};
use blastline_pairing::{MessageStep, Text, UNNAMED_TOPIC};

use super::messaging::split_name;
use super::template;
use crate::attributes::{Attribute, Attributes, part};
use crate::redact;

const TEMPORARY: &str = "(temporary)";
const DEFAULT_EXCHANGES: [&str; 2] = ["<default>", "amq.default"];
/// What follows a topic in the path of one of its readers, in Service Bus and Event Hubs.
const READERS: [&str; 2] = ["/subscriptions/", "/consumergroups/"];

pub fn topic<'a>(
    attributes: &Attributes<'a>,
    name: &Text<'a>,
    step: MessageStep,
    system: Option<&str>,
) -> Text<'a> {
    // MassTransit receives from a queue, and only the spans inside that one know the message's type.
    if attributes.has(Attribute::UntypedInput) {
        return UNNAMED_TOPIC.into();
    }
    if system == Some(RABBITMQ)
        && let Some(topic) = rabbitmq::topic(attributes, name, step)
    {
        return topic;
    }
    let named = |attribute| attributes.redacted(attribute, |name| redact::recipients(redact::name(name)));
    let destination = named(Attribute::Destination).filter(|name| !DEFAULT_EXCHANGES.contains(&&**name));
    if is_throwaway(attributes) {
        return destination.filter(|template| template.contains('{')).unwrap_or(TEMPORARY.into());
    }
    // Go's instrumentation of SQS gives the queue's URL as the server.
    let url =
        || named(Attribute::Host).filter(|host| host.contains("://") && attributes.has(Attribute::RpcMethod));
    (destination.or_else(|| named(Attribute::KafkaTopic)))
        .or_else(|| named(Attribute::BullQueue))
        .or_else(|| named(Attribute::QueueUrl))
        .or_else(url)
        .or_else(|| Some(template::name(part(name, |name| split_name(name).1))))
        .map(|topic| part(&topic, without_place))
        .filter(|topic| !topic.is_empty())
        .unwrap_or(UNNAMED_TOPIC.into())
}

/// `OrderPaid`, from MassTransit's `urn:message:Shop:OrderPaid` or NServiceBus's `Shop.OrderPaid, Shop, Version=1`.
/// The message's base types may follow.
pub fn message_type<'a>(attributes: &Attributes<'a>) -> Option<Text<'a>> {
    fn first(types: &str) -> &str {
        let first = types.split([',', ';', '[', '`']).next().unwrap_or(types);
        first.rsplit([':', '.', '+']).next().unwrap_or(first)
    }
    let is_name = |name: &Text<'_>| name.chars().all(|it| it.is_alphanumeric() || it == '_');
    attributes.redacted(Attribute::MessageTypes, |types| part(&redact::name(types), first)).filter(is_name)
}

fn is_throwaway(attributes: &Attributes<'_>) -> bool {
    attributes.holds(Attribute::Temporary) || attributes.holds(Attribute::Anonymous)
}

fn without_place(address: &str) -> &str {
    if address.starts_with("projects/") || !address.contains('/') {
        return name_in_address(address);
    }
    let lower = address.to_ascii_lowercase();
    name_in_address(&address[..READERS.iter().find_map(|it| lower.find(it)).unwrap_or(address.len())])
}
