//! .NET's routers, clients and brokers.
//!
//! Project files import the platform's own namespaces unseen, so its rows also take names that need no import.

use blastline_model::ANY_METHOD;
use blastline_model::frameworks::{Action, Arg, Framework, Stubs, TextFunction, Verb, row};

use super::*;

const TEMPLATE: Arg = Arg::at(0).or(&["template"]);
const URL: Arg = Arg::at(0).or(&["requestUri"]);

pub(crate) const ALL: &[Framework] = &[
    Framework {
        name: "asp.net",
        packages: &["", "Microsoft.AspNetCore"],
        // A method's template that starts at the root ignores its class's.
        rewrite_path: Some(|path| if path.starts_with('/') { format!("~{path}") } else { path.to_owned() }),
        handler_methods: &["OnActionExecuting", "OnActionExecutionAsync"],
        rows: &[
            row("|Mvc.Route", Action::Path(TEMPLATE, ANY_METHOD)),
            row(
                "HttpGet|HttpPost|HttpPut|HttpPatch|HttpDelete|HttpHead|HttpOptions",
                Action::Mapping { verb: Verb::InName, path: TEMPLATE },
            ),
            row("ServiceFilter|TypeFilter", Action::Guard(Arg::TYPES)),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "asp.net minimal",
        packages: &["", "Microsoft.AspNetCore"],
        rows: &[
            row("CreateBuilder|CreateSlimBuilder.Build WebApplication.Create", ROUTER),
            row(
                "MapGet|MapPost|MapPut|MapPatch|MapDelete",
                route(Verb::InName, Arg::at(0).or(&["pattern"]), Arg::at(1).or(&["handler"])),
            ),
            row("MapMethods", route(Verb::In(Arg::at(1), "GET"), Arg::at(0), Arg::at(2))),
            row("MapGroup", group(Arg::at(0), Arg::NONE, Arg::NONE)),
            row("UseMiddleware|AddEndpointFilter|Use", middleware(Arg::TYPES)),
            row("AddEndpointFilter", Action::Guard(Arg::TYPES)),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "System.Net.Http",
        packages: &["", "System.Net.Http"],
        rows: &[
            row(
                "HttpClient|CreateClient.GetAsync|GetStringAsync|GetStreamAsync|GetByteArrayAsync|PostAsync|PutAsync|PatchAsync|DeleteAsync",
                request(Verb::InName, URL),
            ),
            row(
                "GetFromJsonAsync|PostAsJsonAsync|PutAsJsonAsync|PatchAsJsonAsync|DeleteFromJsonAsync",
                request(Verb::InName, URL),
            ),
            row(
                "HttpRequestMessage",
                request(Verb::In(Arg::at(0).or(&["Method"]), "GET"), Arg::at(1).or(&["RequestUri"])),
            ),
            row("HttpClient", Action::Client { base: Arg::key(&["BaseAddress"]) }),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "grpc-dotnet",
        stubs: Some(Stubs {
            clients: &["{}.{}Client"],
            bases: &["{}.{}Base"],
            registrars: &[],
            descriptors: &[],
            suffixes: &["Async"],
        }),
        ..Framework::DEFAULT
    },
    Framework {
        name: "Confluent.Kafka",
        packages: &["Confluent.Kafka"],
        rows: &[
            row("Produce|ProduceAsync", publish(KAFKA, Arg::at(0).or(&["topic"]))),
            row("Subscribe", subscribe(KAFKA, Arg::at(0), Arg::NONE)),
            row("Consume", POLL),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "RabbitMQ.Client",
        packages: &["RabbitMQ.Client"],
        rows: &[
            row(
                "BasicPublish|BasicPublishAsync",
                to_exchange(Arg::at(0).or(&["exchange"]), Arg::at(1).or(&["routingKey"])),
            ),
            row("BasicConsume|BasicConsumeAsync", subscribe(RABBITMQ, Arg::at(0).or(&["queue"]), Arg::NONE)),
            row(
                "QueueBind|QueueBindAsync",
                bind(Arg::at(0).or(&["queue"]), Arg::at(1).or(&["exchange"]), Arg::at(2).or(&["routingKey"])),
            ),
            row("QueueDeclare|QueueDeclareAsync", Action::Declare(Arg::at(0).or(&["queue"]))),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "NATS.Net",
        packages: &["NATS"],
        rows: &[
            row("Publish|PublishAsync|RequestAsync", publish(NATS, Arg::at(0).or(&["subject"]))),
            row("SubscribeAsync|SubscribeSync", subscribe(NATS, Arg::at(0).or(&["subject"]), Arg::from(1))),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "AWSSDK",
        packages: &["Amazon.SQS", "Amazon.SimpleNotificationService"],
        rows: &[
            row("SendMessageAsync|SendMessageBatchAsync", publish(SQS, Arg::at(0).or(&["QueueUrl"]))),
            row("ReceiveMessageAsync", subscribe(SQS, Arg::at(0).or(&["QueueUrl"]), Arg::NONE)),
            row("PublishAsync", publish(SNS, Arg::at(0).or(&["TopicArn"]))),
            row("GetQueueUrlAsync|CreateQueueAsync|CreateTopicAsync", FIND_ON_AWS),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "System",
        packages: &["", "System"],
        rows: &[
            row("GetEnvironmentVariable Configuration|IConfiguration.GetValue", Action::ReadEnv(Arg::at(0))),
            row("Configuration|IConfiguration", Action::Environment),
        ],
        text_functions: &[
            ("Format", TextFunction::Format),
            ("Uri Combine", TextFunction::JoinPath),
            ("Empty", TextFunction::Empty),
            ("ToString", TextFunction::Same),
            ("TrimEnd Trim", TextFunction::Receiver),
            ("GetEnvironmentVariable GetValue", TextFunction::Setting),
        ],
        ..Framework::DEFAULT
    },
];
