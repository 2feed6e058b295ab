//! JavaScript's routers, clients and brokers.

use blastline_model::ANY_METHOD;
use blastline_model::frameworks::{
    Action, Arg, Covers, FileRoute, FileRoutes, Framework, Stubs, TextFunction, Verb, row,
};

use super::*;

const VERBS: &str = "get|post|put|patch|delete|head|options|all";
const METHOD_OPTION: Verb = Verb::In(Arg::key(&["method"]), "GET");
const REQUEST_WITH_OPTIONS: Action = Action::Request { verb: METHOD_OPTION, url: Arg::at(0).or(&["url"]) };
const FASTIFY_HOOKS: Arg =
    Arg::key(&["onRequest", "preParsing", "preValidation", "preHandler", "preSerialization", "onSend"]);
const FASTIFY_HANDLER: Arg = Arg::LAST.or(&["handler"]);

pub(crate) const ALL: &[Framework] = &[
    Framework {
        name: "express",
        packages: &["express", "express-serve-static-core", "express-promise-router"],
        middleware_covers: Covers::Later,
        rows: &[
            row("* .Router", ROUTER),
            row(VERBS, ROUTE),
            row("route", group(Arg::at(0), Arg::NONE, Arg::NONE)),
            row("use", USE_UNDER),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "fastify",
        packages: &["fastify", "fastify-plugin"],
        router_names: &["fastify"],
        rows: &[
            row("* .fastify|Fastify", ROUTER),
            row(
                VERBS,
                Action::Route {
                    verb: Verb::InName,
                    path: Arg::at(0),
                    handlers: FASTIFY_HANDLER,
                    middleware: FASTIFY_HOOKS,
                },
            ),
            row(
                "route",
                Action::Route {
                    verb: METHOD_OPTION,
                    path: Arg::key(&["url", "path"]),
                    handlers: FASTIFY_HANDLER,
                    middleware: FASTIFY_HOOKS,
                },
            ),
            row("register", Action::Include { prefix: Arg::key(&["prefix"]), body: Arg::at(0) }),
            row("addHook", middleware(Arg::from(1))),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "hono",
        packages: &["hono", "@hono/zod-openapi"],
        middleware_covers: Covers::Later,
        rows: &[
            row(".Hono|OpenAPIHono", ROUTER),
            row(VERBS, ROUTE),
            row("on", route(Verb::In(Arg::at(0), "GET"), Arg::at(1), Arg::from(2))),
            row("basePath", scope(Arg::at(0))),
            row("route", MOUNT),
            row("use", USE_UNDER),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "nestjs",
        packages: &["@nestjs"],
        handler_methods: &["canActivate", "intercept", "use", "transform", "catch"],
        rows: &[
            row(".Controller", Action::Path(Arg::at(0).or(&["path"]), "")),
            row(
                ".Get|Post|Put|Patch|Delete|Head|Options|All",
                Action::Mapping { verb: Verb::InName, path: Arg::at(0) },
            ),
            row(".UseGuards|UseInterceptors|UsePipes|UseFilters", Action::Guard(Arg::from(0))),
            row(
                "forRoutes",
                Action::Cover { middleware: Arg::key(&["apply"]), routes: Arg::from(0).or(&["path"]) },
            ),
            row(
                "useGlobalGuards|useGlobalInterceptors|useGlobalPipes|useGlobalFilters",
                Action::Cover { middleware: Arg::from(0), routes: Arg::NONE },
            ),
            row("ConfigService.get|getOrThrow", Action::ReadEnv(Arg::at(0))),
            row("setGlobalPrefix", Action::UnitPrefix(Arg::at(0))),
            row(
                ".GrpcMethod|GrpcStreamMethod",
                Action::ServeMethod { service: Arg::at(0), method: Arg::at(1) },
            ),
            row("HttpService|axiosRef.get|post|put|patch|delete|head", REQUEST),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "next",
        packages: &["next"],
        file_routes: Some(FileRoutes {
            classify: next_route,
            config_files: &["next.config.js", "next.config.mjs", "next.config.ts"],
            matcher: ["config", "matcher"],
        }),
        ..Framework::DEFAULT
    },
    Framework {
        name: "grpc-js",
        packages: &["@grpc/grpc-js", "grpc"],
        rows: &[row("addService", Action::Serve { service: Arg::at(0), implementation: Arg::at(1) })],
        stubs: Some(Stubs {
            clients: &["{}Client", "{}ClientImpl", "{}"],
            bases: &[],
            registrars: &[],
            descriptors: &["{}Service", "{}Definition", "{}"],
            suffixes: &["Async"],
        }),
        ..Framework::DEFAULT
    },
    Framework {
        name: "fetch",
        packages: &["", "node-fetch", "cross-fetch", "undici"],
        rows: &[row("* |window|globalThis.fetch", REQUEST_WITH_OPTIONS)],
        ..Framework::DEFAULT
    },
    Framework {
        name: "axios",
        packages: &["axios"],
        rows: &[
            row("|create|AxiosInstance.get|post|put|patch|delete|head|options", REQUEST),
            row("* |create|AxiosInstance.request", REQUEST_WITH_OPTIONS),
            row(".create", Action::Client { base: Arg::key(&["baseURL"]) }),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "angular",
        packages: &["@angular/common/http"],
        rows: &[row("HttpClient.get|post|put|patch|delete|head", REQUEST)],
        ..Framework::DEFAULT
    },
    Framework {
        name: "supertest",
        packages: &["supertest"],
        rows: &[row("|agent.get|post|put|patch|delete|head", REQUEST)],
        ..Framework::DEFAULT
    },
    Framework {
        name: "kafkajs",
        packages: &["kafkajs", "@confluentinc/kafka-javascript"],
        rows: &[
            row("send|sendBatch", publish(KAFKA, Arg::key(&["topic"]))),
            row("subscribe", subscribe(KAFKA, Arg::key(&["topic", "topics"]), Arg::NONE)),
            row("run", Action::Deliver(Arg::key(&["eachMessage", "eachBatch"]))),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "amqplib",
        packages: &["amqplib", "amqp-connection-manager"],
        rows: &[
            row("publish", to_exchange(Arg::at(0), Arg::at(1))),
            row("sendToQueue", publish(RABBITMQ, Arg::at(0))),
            row("consume", subscribe(RABBITMQ, Arg::at(0), Arg::at(1))),
            row("bindQueue", bind(Arg::at(0), Arg::at(1), Arg::at(2))),
            row("assertQueue", Action::Declare(Arg::at(0))),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "nats.js",
        packages: &["nats", "@nats-io"],
        rows: &[
            row("publish|request", publish(NATS, Arg::at(0))),
            row("subscribe", subscribe(NATS, Arg::at(0), Arg::key(&["callback"]))),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "aws-sdk",
        packages: &["@aws-sdk/client-sqs", "@aws-sdk/client-sns", "aws-sdk"],
        rows: &[
            row("SendMessageCommand|SendMessageBatchCommand|sendMessage|sendMessageBatch", SEND_TO_SQS),
            row("ReceiveMessageCommand|receiveMessage", RECEIVE_FROM_SQS),
            row("PublishCommand|PublishBatchCommand|publish", PUBLISH_TO_SNS),
            row(
                "GetQueueUrlCommand|CreateQueueCommand|CreateTopicCommand|getQueueUrl|createQueue|createTopic",
                FIND_ON_AWS,
            ),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "sqs-consumer",
        packages: &["sqs-consumer"],
        rows: &[row(
            "Consumer.create",
            subscribe(SQS, QUEUE_URL, Arg::key(&["handleMessage", "handleMessageBatch"])),
        )],
        ..Framework::DEFAULT
    },
    Framework {
        name: "process",
        packages: &["", "process", "node:process"],
        rows: &[row("|process|Bun|import.meta.env", Action::Environment)],
        text_functions: &[
            ("URL", TextFunction::PathThenBase),
            ("join urlJoin", TextFunction::JoinPath),
            ("String toString Request encodeURI", TextFunction::Same),
            ("replace trim href", TextFunction::Receiver),
        ],
        ..Framework::DEFAULT
    },
];

/// Next.js serves `pages/**` by file name, and `app/**` by folder.
fn next_route(path: &str) -> Option<FileRoute> {
    const PAGE: &[(&str, &str)] = &[
        ("default", "GET"),
        ("getServerSideProps", "GET"),
        ("getStaticProps", "GET"),
        ("generateMetadata", "GET"),
    ];
    const HANDLERS: &[(&str, &str)] = &[
        ("GET", "GET"),
        ("POST", "POST"),
        ("PUT", "PUT"),
        ("PATCH", "PATCH"),
        ("DELETE", "DELETE"),
        ("HEAD", "HEAD"),
        ("OPTIONS", "OPTIONS"),
    ];
    const MIDDLEWARE: &[(&str, &str)] =
        &[("default", ANY_METHOD), ("middleware", ANY_METHOD), ("proxy", ANY_METHOD)];

    let segments: Vec<_> = path.strip_prefix("src/").unwrap_or(path).rsplit_once('.')?.0.split('/').collect();
    let (url, exports, wraps) = match segments[..] {
        ["middleware" | "proxy"] => {
            return Some(FileRoute { path: String::new(), exports: MIDDLEWARE, wraps: true });
        }
        ["pages", .., name] if name.starts_with('_') => return None,
        ["pages", "api", ..] => (&segments[1..], &MIDDLEWARE[..1], false),
        ["pages", ..] => (&segments[1..], PAGE, false),
        ["app", ref folders @ .., _] if folders.iter().any(|folder| folder.starts_with('_')) => return None,
        ["app", ref folders @ .., "route"] => (folders, HANDLERS, false),
        ["app", ref folders @ .., "page"] => (folders, PAGE, false),
        ["app", ref folders @ .., "layout" | "template"] => (folders, &PAGE[..1], true),
        _ => return None,
    };
    let url = url.strip_suffix(&["index"]).filter(|_| segments[0] == "pages").unwrap_or(url);
    let shown = url.iter().filter(|segment| !segment.starts_with(['(', '@'])).map(|segment| {
        let name = segment.trim_matches(['[', ']']);
        match name.strip_prefix("...") {
            Some(rest) => format!("{{{rest}...}}"),
            None if segment.starts_with('[') => format!("{{{name}}}"),
            None => name.to_owned(),
        }
    });
    Some(FileRoute { path: format!("/{}", shown.collect::<Vec<_>>().join("/")), exports, wraps })
}
