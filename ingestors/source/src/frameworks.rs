//! The libraries whose routes, clients and messages are understood, by language.

pub(crate) mod csharp;
pub(crate) mod go;
pub(crate) mod javascript;
pub(crate) mod jvm;
pub(crate) mod python;
pub(crate) mod rust;

use blastline_model::ANY_METHOD;
use blastline_model::frameworks::{Action, Arg, Verb};

// Messaging systems are named as OpenTelemetry names them, so that code and traces meet at one topic.
const KAFKA: &str = "kafka";
const RABBITMQ: &str = "rabbitmq";
const NATS: &str = "nats";
const SQS: &str = "aws_sqs";
const SNS: &str = "aws.sns";

const ANY: Verb = Verb::Is(ANY_METHOD);

/// A router with no prefix of its own.
const ROUTER: Action = scope(Arg::NONE);
/// `get(path, middleware.., handler)`.
const ROUTE: Action = route(Verb::InName, Arg::at(0), Arg::from(1));
/// `use(middleware..)`.
const USE: Action = middleware(Arg::from(0));
/// `use([prefix,] routers and middleware..)`.
const USE_UNDER: Action = Action::Use { prefix: Arg::at(0), targets: Arg::from(0), replaces: false };
/// `mount(prefix, router)`.
const MOUNT: Action = Action::Use { prefix: Arg::at(0), targets: Arg::from(1), replaces: false };
/// `get(url)`.
const REQUEST: Action = Action::Request { verb: Verb::InName, url: Arg::at(0).or(&["url"]) };
/// `request(method, url)`.
const REQUEST_BY_METHOD: Action =
    Action::Request { verb: Verb::In(Arg::at(0).or(&["method"]), "GET"), url: Arg::at(1).or(&["url"]) };

/// `consumer.poll()`.
const POLL: Action = Action::Deliver(Arg::NONE);

const fn route(verb: Verb, path: Arg, handlers: Arg) -> Action {
    Action::Route { verb, path, handlers, middleware: Arg::NONE }
}

const fn group(prefix: Arg, middleware: Arg, body: Arg) -> Action {
    Action::Group { prefix, middleware, body }
}

/// A router that is given its prefix, and is mounted later.
const fn scope(prefix: Arg) -> Action {
    Action::Router { prefix, verb: ANY, middleware: Arg::NONE }
}

const fn middleware(targets: Arg) -> Action {
    Action::Use { prefix: Arg::NONE, targets, replaces: false }
}

const fn request(verb: Verb, url: Arg) -> Action {
    Action::Request { verb, url }
}

const fn publish(system: &'static str, topic: Arg) -> Action {
    Action::Publish { system, topic, routing_key: Arg::NONE }
}

const fn to_exchange(topic: Arg, routing_key: Arg) -> Action {
    Action::Publish { system: RABBITMQ, topic, routing_key }
}

const fn bind(queue: Arg, exchange: Arg, routing_key: Arg) -> Action {
    Action::Bind { system: RABBITMQ, queue, exchange, routing_key }
}

const fn subscribe(system: &'static str, topic: Arg, handler: Arg) -> Action {
    Action::Subscribe { system, topic, handler }
}

// AWS's SDKs spell these alike in every language, but for case.
const QUEUE_URL: Arg = Arg::key(&["QueueUrl", "queueUrl", "queue_url"]);
const SEND_TO_SQS: Action = publish(SQS, QUEUE_URL);
const RECEIVE_FROM_SQS: Action = subscribe(SQS, QUEUE_URL, Arg::NONE);
const PUBLISH_TO_SNS: Action = publish(SNS, Arg::key(&["TopicArn", "topicArn", "topic_arn"]));
const FIND_ON_AWS: Action =
    Action::Declare(Arg::at(0).or(&["QueueName", "queueName", "queue_name", "Name", "name"]));
