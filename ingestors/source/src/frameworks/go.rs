//! Go's routers, clients and brokers.

use blastline_model::ANY_METHOD;
use blastline_model::frameworks::{Action, Arg, Covers, Framework, Stubs, TextFunction, Verb, row};

use super::*;

const HTTP: Framework = Framework { handler_methods: &["ServeHTTP"], ..Framework::DEFAULT };
const NAMED_METHOD: Verb = Verb::In(Arg::at(0), "GET");

pub(crate) const ALL: &[Framework] = &[
    Framework {
        name: "net/http",
        packages: &["net/http"],
        handlers_see_whole_path: true,
        rows: &[
            row(".NewServeMux|ServeMux", ROUTER),
            row("Handle|HandleFunc", route(ANY, Arg::at(0), Arg::at(1))),
            row(".StripPrefix", Action::Wrap { prefix: Arg::at(0), inner: Arg::at(1) }),
            row(".ListenAndServe|ListenAndServeTLS|Serve", Action::Listen(Arg::LAST)),
            row(".Server", Action::Listen(Arg::key(&["Handler"]))),
            row("|Client|DefaultClient.Get|Post|PostForm|Head", REQUEST),
            row(".NewRequest", REQUEST_BY_METHOD),
            row(
                ".NewRequestWithContext",
                Action::Request { verb: Verb::In(Arg::at(1), "GET"), url: Arg::at(2) },
            ),
        ],
        ..HTTP
    },
    Framework {
        name: "otelhttp",
        packages: &["go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"],
        rows: &[row(".Get|Post|PostForm|Head", Action::Request { verb: Verb::InName, url: Arg::at(1) })],
        ..Framework::DEFAULT
    },
    Framework {
        name: "resty",
        packages: &["github.com/go-resty/resty", "resty.dev"],
        rows: &[
            row(
                "R|SetContext|SetHeader|SetHeaders|SetBody|SetResult|SetError|SetAuthToken|SetQueryParam|SetQueryParams|SetPathParam|SetPathParams.Get|Post|Put|Patch|Delete|Head",
                REQUEST,
            ),
            row("SetBaseURL", Action::Client { base: Arg::at(0).or(&["BaseURL"]) }),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "gorilla",
        packages: &["github.com/gorilla/mux"],
        handlers_see_whole_path: true,
        rows: &[
            row(".NewRouter", ROUTER),
            row("Handle|HandleFunc", route(ANY, Arg::at(0), Arg::at(1))),
            row("Handler|HandlerFunc", route(ANY, Arg::NONE, Arg::at(0))),
            row("Path|PathPrefix", group(Arg::at(0), Arg::NONE, Arg::NONE)),
            row("Subrouter", group(Arg::NONE, Arg::NONE, Arg::NONE)),
            row("Methods", Action::Methods(Verb::In(Arg::from(0), ANY_METHOD))),
            row("Use", USE),
        ],
        ..HTTP
    },
    Framework {
        name: "chi",
        packages: &["github.com/go-chi/chi"],
        rows: &[
            row(".NewRouter|NewMux", ROUTER),
            row("Get|Post|Put|Patch|Delete|Head|Options|Handle|HandleFunc", ROUTE),
            row("Method|MethodFunc", route(NAMED_METHOD, Arg::at(1), Arg::at(2))),
            row("Route", group(Arg::at(0), Arg::NONE, Arg::at(1))),
            row("Group", group(Arg::NONE, Arg::NONE, Arg::at(0))),
            row("With", group(Arg::NONE, Arg::from(0), Arg::NONE)),
            row("Mount", MOUNT),
            row("Use", USE),
        ],
        ..HTTP
    },
    Framework {
        name: "gin",
        packages: &["github.com/gin-gonic/gin"],
        middleware_covers: Covers::Later,
        rows: &[
            row(".New|Default", ROUTER),
            row("GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS|Any", ROUTE),
            row("Handle|Match", route(NAMED_METHOD, Arg::at(1), Arg::from(2))),
            row("Group", group(Arg::at(0), Arg::from(1), Arg::NONE)),
            row("Use", USE),
        ],
        ..HTTP
    },
    Framework {
        name: "echo",
        packages: &["github.com/labstack/echo"],
        rows: &[
            row(".New", ROUTER),
            row(
                "GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS|Any",
                Action::Route {
                    verb: Verb::InName,
                    path: Arg::at(0),
                    handlers: Arg::at(1),
                    middleware: Arg::from(2),
                },
            ),
            row(
                "Add|Match",
                Action::Route {
                    verb: NAMED_METHOD,
                    path: Arg::at(1),
                    handlers: Arg::at(2),
                    middleware: Arg::from(3),
                },
            ),
            row("Group", group(Arg::at(0), Arg::from(1), Arg::NONE)),
            row("Use|Pre", USE),
        ],
        ..HTTP
    },
    Framework {
        name: "grpc-go",
        stubs: Some(Stubs {
            clients: &["New{}Client", "{}Client"],
            bases: &["Unimplemented{}Server"],
            registrars: &["Register{}Server"],
            descriptors: &["{}_ServiceDesc"],
            suffixes: &[],
        }),
        packages: &["google.golang.org/grpc"],
        rows: &[row("RegisterService", Action::Serve { service: Arg::at(0), implementation: Arg::at(1) })],
        ..Framework::DEFAULT
    },
    Framework {
        name: "sarama",
        packages: &["github.com/IBM/sarama", "github.com/Shopify/sarama"],
        handler_methods: &["ConsumeClaim"],
        rows: &[
            row(".ProducerMessage", publish(KAFKA, Arg::key(&["Topic"]))),
            row("Consume", subscribe(KAFKA, Arg::at(1), Arg::at(2))),
            row("ConsumePartition", subscribe(KAFKA, Arg::at(0), Arg::NONE)),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "kafka-go",
        packages: &["github.com/segmentio/kafka-go"],
        rows: &[
            row("WriteMessages", publish(KAFKA, Arg::key(&["Topic"]))),
            row("ReadMessage|FetchMessage", subscribe(KAFKA, Arg::key(&["Topic", "GroupTopics"]), Arg::NONE)),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "confluent-kafka-go",
        packages: &["github.com/confluentinc/confluent-kafka-go"],
        rows: &[
            row("Produce", publish(KAFKA, Arg::key(&["Topic"]))),
            row("Subscribe|SubscribeTopics", subscribe(KAFKA, Arg::at(0), Arg::NONE)),
            row("ReadMessage|Poll", POLL),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "amqp",
        packages: &["github.com/rabbitmq/amqp091-go", "github.com/streadway/amqp"],
        rows: &[
            row("Publish", to_exchange(Arg::at(0), Arg::at(1))),
            row("PublishWithContext", to_exchange(Arg::at(1), Arg::at(2))),
            row("Consume", subscribe(RABBITMQ, Arg::at(0), Arg::NONE)),
            row("ConsumeWithContext", subscribe(RABBITMQ, Arg::at(1), Arg::NONE)),
            row("QueueBind", bind(Arg::at(0), Arg::at(2), Arg::at(1))),
            row("QueueDeclare", Action::Declare(Arg::at(0))),
        ],
        ..Framework::DEFAULT
    },
    // It comes first, since it lies under the next one and takes a context before the subject.
    Framework {
        name: "nats.go/jetstream",
        packages: &["github.com/nats-io/nats.go/jetstream"],
        rows: &[
            row("Publish|PublishMsg", publish(NATS, Arg::at(1).or(&["Subject"]))),
            row(
                "CreateConsumer|CreateOrUpdateConsumer",
                subscribe(NATS, Arg::key(&["FilterSubject", "FilterSubjects"]), Arg::NONE),
            ),
            row("Consume", Action::Deliver(Arg::at(0))),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "nats.go",
        packages: &["github.com/nats-io/nats.go"],
        rows: &[
            row(
                "Publish|PublishAsync|Request|PublishMsg|RequestMsg",
                publish(NATS, Arg::at(0).or(&["Subject"])),
            ),
            row("NewMsg", Action::Declare(Arg::at(0))),
            row("Subscribe|QueueSubscribe", subscribe(NATS, Arg::at(0), Arg::LAST)),
            row("SubscribeSync|ChanSubscribe|PullSubscribe", subscribe(NATS, Arg::at(0), Arg::NONE)),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "aws-sdk-go",
        packages: &["github.com/aws/aws-sdk-go", "github.com/aws/aws-sdk-go-v2"],
        rows: &[
            row("SendMessage|SendMessageBatch|SendMessageWithContext", SEND_TO_SQS),
            row("ReceiveMessage|ReceiveMessageWithContext", RECEIVE_FROM_SQS),
            row("Publish|PublishBatch|PublishWithContext", PUBLISH_TO_SNS),
            row("GetQueueUrl|CreateQueue|CreateTopic", Action::Declare(Arg::key(&["QueueName", "Name"]))),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "os",
        packages: &["os"],
        rows: &[row(".Getenv|LookupEnv", Action::ReadEnv(Arg::at(0)))],
        text_functions: &[
            ("Sprintf", TextFunction::Format),
            ("JoinPath Join", TextFunction::JoinPath),
            ("URL", TextFunction::HostAndPath(["Host", "Path"])),
            ("String Parse TrimSuffix TrimRight TrimSpace string", TextFunction::Same),
            ("Getenv LookupEnv", TextFunction::Setting),
        ],
        ..Framework::DEFAULT
    },
];
