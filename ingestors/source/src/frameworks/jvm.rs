//! The routers, clients and brokers of Java and Kotlin.

use blastline_model::ANY_METHOD;
use blastline_model::frameworks::{Action, Arg, Framework, Stubs, TextFunction, Verb, row};

use super::*;

const VALUE: Arg = Arg::from(0).or(&["value"]);
const PATH: Arg = Arg::from(0).or(&["value", "path", "url"]);
const METHOD: Verb = Verb::In(Arg::key(&["method"]), ANY_METHOD);
/// `get().uri(url)`, or `uri(url).GET()`.
const REQUEST_IN_CHAIN: Action = request(Verb::InChain, Arg::at(0));

pub(crate) const ALL: &[Framework] = &[
    Framework {
        name: "spring",
        packages: &["org.springframework.web", "org.springframework.cloud.openfeign"],
        rows: &[
            row(
                "GetMapping|PostMapping|PutMapping|PatchMapping|DeleteMapping",
                Action::Mapping { verb: Verb::InName, path: PATH },
            ),
            row("RequestMapping", Action::Mapping { verb: METHOD, path: PATH }),
            row(
                "FeignClient",
                Action::ClientType {
                    host: Arg::at(0).or(&["url", "name", "value"]),
                    prefix: Arg::key(&["path"]),
                },
            ),
            row(
                "GetExchange|PostExchange|PutExchange|PatchExchange|DeleteExchange",
                Action::Mapping { verb: Verb::InName, path: PATH },
            ),
            row("HttpExchange", Action::ClientType { host: Arg::NONE, prefix: PATH }),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "spring-clients",
        packages: &["org.springframework.web", "org.springframework.boot", "org.springframework.test.web"],
        rows: &[
            row(
                "getForObject|getForEntity|postForObject|postForEntity|postForLocation|patchForObject",
                REQUEST,
            ),
            row("RestTemplate|TestRestTemplate|RestOperations|build.put|delete", REQUEST),
            row(
                "RestTemplate|TestRestTemplate|RestOperations|build.exchange",
                request(Verb::In(Arg::at(1), "GET"), Arg::at(0)),
            ),
            row("get|post|put|patch|delete|head|method.uri", REQUEST_IN_CHAIN),
            row("MockMvcRequestBuilders.get|post|put|patch|delete", REQUEST),
            row(
                "baseUrl|rootUri WebClient|RestClient.create",
                Action::Client { base: Arg::at(0).or(&["baseUrl"]) },
            ),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "jax-rs",
        packages: &["jakarta.ws.rs", "javax.ws.rs", "org.eclipse.microprofile.rest.client"],
        rows: &[
            row("|rs.Path", Action::Path(VALUE, "")),
            row(
                "|rs.GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS",
                Action::Mapping { verb: Verb::InName, path: Arg::NONE },
            ),
            row("ApplicationPath", Action::UnitPrefix(VALUE)),
            row(
                "RegisterRestClient",
                Action::ClientType { host: Arg::key(&["baseUri", "configKey"]), prefix: Arg::NONE },
            ),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "java.net.http",
        packages: &["java.net.http", "okhttp3"],
        rows: &[row("HttpRequest.newBuilder uri|url", REQUEST_IN_CHAIN)],
        ..Framework::DEFAULT
    },
    Framework {
        name: "grpc-java",
        stubs: Some(Stubs {
            clients: &[
                "{}Grpc.{}BlockingStub",
                "{}Grpc.{}BlockingV2Stub",
                "{}Grpc.{}FutureStub",
                "{}GrpcKt.{}CoroutineStub",
                "{}Grpc.{}Stub",
                "{}Grpc",
            ],
            bases: &["{}Grpc.{}ImplBase", "{}GrpcKt.{}CoroutineImplBase"],
            registrars: &[],
            descriptors: &[],
            suffixes: &[],
        }),
        ..Framework::DEFAULT
    },
    Framework {
        name: "kafka-clients",
        packages: &["org.apache.kafka", "org.springframework.kafka"],
        rows: &[
            row("send", publish(KAFKA, Arg::at(0))),
            row("ProducerRecord", Action::Declare(Arg::at(0))),
            row("subscribe", subscribe(KAFKA, Arg::at(0), Arg::NONE)),
            row("poll", POLL),
            row("KafkaListener", subscribe(KAFKA, Arg::key(&["topics"]), Arg::NONE)),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "amqp-client",
        packages: &["com.rabbitmq.client"],
        handler_methods: &["handleDelivery"],
        rows: &[
            row("basicPublish", to_exchange(Arg::at(0), Arg::at(1))),
            row("basicConsume", subscribe(RABBITMQ, Arg::at(0), Arg::from(1))),
            row("queueBind", bind(Arg::at(0), Arg::at(1), Arg::at(2))),
            row("queueDeclare", Action::Declare(Arg::at(0))),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "spring-amqp",
        packages: &["org.springframework.amqp"],
        rows: &[
            row("convertAndSend|convertSendAndReceive|send", to_exchange(Arg::at(0), Arg::at(1))),
            row(
                "RabbitListener",
                subscribe(RABBITMQ, Arg::key(&["queues", "queuesToDeclare", "bindings"]), Arg::NONE),
            ),
            row("BindingBuilder.bind", bind(Arg::at(0), Arg::key(&["to"]), Arg::key(&["with"]))),
            row("QueueBinding", bind(VALUE, Arg::key(&["exchange"]), Arg::key(&["key"]))),
            row(
                "QueueBinding|Queue|Exchange|TopicExchange|DirectExchange|FanoutExchange QueueBuilder.durable|nonDurable",
                Action::Declare(Arg::at(0).or(&["value", "name"])),
            ),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "jnats",
        packages: &["io.nats"],
        rows: &[
            row("publish|request", publish(NATS, Arg::at(0))),
            row("subscribe", subscribe(NATS, Arg::at(0), Arg::from(1))),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "aws-sdk-java",
        packages: &["software.amazon.awssdk", "io.awspring.cloud"],
        rows: &[
            row("sendMessage|sendMessageBatch", SEND_TO_SQS),
            row("receiveMessage", RECEIVE_FROM_SQS),
            row("publish|publishBatch", PUBLISH_TO_SNS),
            row("getQueueUrl|createQueue|createTopic", FIND_ON_AWS),
            row("SqsTemplate.send", publish(SQS, Arg::at(0).or(&["queue"]))),
            row("SqsListener", subscribe(SQS, Arg::from(0).or(&["value", "queueNames"]), Arg::NONE)),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "java.lang",
        packages: &["", "java.lang", "org.springframework.beans"],
        rows: &[
            row("System.getenv getenv.get|getOrDefault .Value", Action::ReadEnv(Arg::at(0))),
            row("System.getenv", Action::Environment),
        ],
        scope_functions: &["apply", "run"],
        text_functions: &[
            ("format formatted", TextFunction::Format),
            ("path pathSegment resolve", TextFunction::JoinPath),
            (
                "create URI URL toString toUri toUriString fromHttpUrl fromUriString fromPath ofNullable",
                TextFunction::Same,
            ),
            (
                "trim trimIndent trimEnd strip build buildAndExpand encode queryParam orElseThrow",
                TextFunction::Receiver,
            ),
            ("orElse", TextFunction::OrElse),
            ("getenv getProperty getOrDefault Value", TextFunction::Setting),
            ("of asList singletonList singleton", TextFunction::List),
        ],
        ..Framework::DEFAULT
    },
];
