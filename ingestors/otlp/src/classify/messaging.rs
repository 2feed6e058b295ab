//! Messaging spans: which step of a message's way, and in which system.

use blastline_model::topics::RABBITMQ;
use blastline_pairing::{Kind, MessageStep, Subject, Text};

use super::{destination, template};
use crate::attributes::{Attribute, Attributes, lower_case, part};
use crate::span::Span;

const SQS: &str = "aws_sqs";
const SNS: &str = "aws.sns";
/// Each system as code's models name it, with the other names that spans give it.
const SYSTEMS: [(&str, &[&str]); 7] = [
    (SQS, &["amazonsqs", "amazon-sqs", "aws.sqs", "sqs"]),
    (SNS, &["amazonsns", "aws_sns", "sns"]),
    ("gcp_pubsub", &["pubsub", "gcp.pubsub", "googlepubsub"]),
    ("servicebus", &["azureservicebus", "azure_service_bus", "azure.servicebus", "azure-service-bus"]),
    ("socketio", &["socket.io"]),
    ("kafka", &["apache_kafka"]),
    (RABBITMQ, &["rabbit"]),
];
/// Attributes that only one system's spans have.
const TELLING: [(Attribute, &str); 4] = [
    (Attribute::KafkaTopic, "kafka"),
    (Attribute::RoutingKey, RABBITMQ),
    (Attribute::RabbitQueue, RABBITMQ),
    (Attribute::BullQueue, "bullmq"),
];

pub fn subject<'a>(span: &Span<'a>, name: &Text<'a>) -> Option<Subject<'a>> {
    let attributes = &span.attributes;
    let says_messaging = [Attribute::Broker, Attribute::Destination, Attribute::KafkaTopic, Attribute::Step]
        .into_iter()
        .any(|attribute| attributes.has(attribute));
    // Some of AWS's clients say no more of a message than the queue's URL.
    let is_sent_to_sqs =
        || attributes.has(Attribute::QueueUrl) && aws_step(attributes) == Some(MessageStep::Send);
    if !says_messaging && let Some(task) = temporal_task(name) {
        return Some(task);
    }
    if !says_messaging && !matches!(span.kind, Kind::Producer | Kind::Consumer) && !is_sent_to_sqs() {
        return None;
    }
    let step = step(span, name)?;
    if let Some(task) = attributes.text(Attribute::CeleryTask) {
        return Some(Subject::Message { step, system: Some("celery".into()), topic: task });
    }
    // A bus that routes by type names its broker on some spans only, and its code names none.
    if let Some(topic) = destination::message_type(attributes) {
        return Some(Subject::Message { step, system: None, topic });
    }
    let system = system(attributes);
    let topic = destination::topic(attributes, name, step, system.as_deref());
    Some(Subject::Message { step, system, topic })
}

fn step(span: &Span<'_>, name: &str) -> Option<MessageStep> {
    let attributes = &span.attributes;
    let word = attributes.text(Attribute::Step);
    let stated = word.as_deref().and_then(step_of);
    let step = match (span.kind, stated.or_else(|| split_name(name).0).or_else(|| aws_step(attributes))) {
        (Kind::Producer, _) => MessageStep::Send,
        (Kind::Consumer, None | Some(MessageStep::Send)) => MessageStep::Process,
        (Kind::Server | Kind::Internal, _) => stated?,
        (Kind::Unset, step) => step?,
        (Kind::Client | Kind::Consumer, step) => step.unwrap_or(MessageStep::Upkeep),
    };
    let count = attributes.integer(Attribute::MessageCount);
    let moves_nothing = match step {
        // A batch's links lead to the `create` spans of its messages, which count instead.
        MessageStep::Send => {
            !span.links.is_empty()
                && (span.kind == Kind::Client || count.is_some())
                && word.as_deref() != Some("create")
        }
        MessageStep::Receive => count == Some(0),
        MessageStep::Process | MessageStep::Upkeep => false,
    };
    Some(if moves_nothing { MessageStep::Upkeep } else { step })
}

fn step_of(word: &str) -> Option<MessageStep> {
    Some(match &*lower_case(word.into()) {
        "send" | "publish" | "create" | "produce" => MessageStep::Send,
        "receive" | "poll" => MessageStep::Receive,
        "process" | "deliver" | "consume" | "subscribe" => MessageStep::Process,
        "settle" | "ack" | "nack" | "modack" | "commit" | "abandon" | "dead_letter" => MessageStep::Upkeep,
        _ => return None,
    })
}

/// The step of a span that is traced as a call to SQS or SNS, such as `SQS.SendMessage`.
fn aws_step(attributes: &Attributes<'_>) -> Option<MessageStep> {
    match attributes.bytes(Attribute::RpcMethod)?.rsplit(|&byte| byte == b'/').next()? {
        b"SendMessage" | b"SendMessageBatch" | b"Publish" | b"PublishBatch" => Some(MessageStep::Send),
        // Those that name the destination also name the message, if one came. Of the others, each poll counts.
        b"ReceiveMessage"
            if attributes.has(Attribute::MessageId) || !attributes.has(Attribute::Destination) =>
        {
            Some(MessageStep::Receive)
        }
        _ => None,
    }
}

/// Temporal names a span `StartActivity:charge` where the task is asked for, and `RunActivity:charge` where it runs.
fn temporal_task<'a>(name: &Text<'a>) -> Option<Subject<'a>> {
    if !name.starts_with(['S', 'R']) {
        return None;
    }
    let (action, _) = name.split_once(':')?;
    let step = match action {
        "StartWorkflow" | "StartChildWorkflow" | "SignalWithStartWorkflow" | "StartActivity" => {
            MessageStep::Send
        }
        "RunWorkflow" | "RunActivity" => MessageStep::Process,
        _ => return None,
    };
    let topic = template::name(part(name, |name| &name[action.len() + 1..]));
    Some(Subject::Message { step, system: Some("temporal".into()), topic })
}

/// The step and the topic in `send orders`, or in the older `orders send`.
pub fn split_name(name: &str) -> (Option<MessageStep>, &str) {
    let (first, after) = name.split_once(' ').unwrap_or((name, ""));
    let (before, last) = name.rsplit_once(' ').unwrap_or(("", name));
    match (step_of(first), step_of(last)) {
        (_, step @ Some(_)) => (step, before),
        (step @ Some(_), _) => (step, after),
        _ => (None, name),
    }
}

fn system<'a>(attributes: &Attributes<'a>) -> Option<Text<'a>> {
    let usual = |name: &str| {
        SYSTEMS.iter().find(|(_, others)| others.contains(&name)).map(|&(usual, _)| Text::from(usual))
    };
    if let Some(stated) = attributes.text(Attribute::Broker).map(lower_case) {
        return usual(&stated).or(Some(stated));
    }
    // Micrometer names the broker as the peer.
    if attributes
        .bytes(Attribute::PeerService)
        .is_some_and(|peer| peer.eq_ignore_ascii_case(RABBITMQ.as_bytes()))
    {
        return Some(RABBITMQ.into());
    }
    let told = TELLING.iter().find(|&&(attribute, _)| attributes.has(attribute));
    told.map(|&(_, system)| system.into())
        .or_else(|| usual(&lower_case(attributes.text(Attribute::RpcService)?)))
}
