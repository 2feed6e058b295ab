//! Rust's routers, clients and brokers.

use blastline_model::frameworks::{Action, Arg, Covers, Framework, Stubs, TextFunction, Verb, row};

use super::*;

const ATTRIBUTES: &str = ".get|post|put|patch|delete|head|options";
const MAPPING: Action = Action::Mapping { verb: Verb::InName, path: Arg::at(0) };
/// `to(handler)`, whose path and method come from what it is called on.
const HANDLE: Action = route(ANY, Arg::NONE, Arg::at(0));

pub(crate) const ALL: &[Framework] = &[
    Framework {
        name: "axum",
        packages: &["axum"],
        middleware_covers: Covers::Earlier,
        rows: &[
            row("Router.new|default", ROUTER),
            row("get|post|put|patch|delete|head|options|any", route(Verb::InName, Arg::NONE, Arg::at(0))),
            row("route|route_service|nest|nest_service", MOUNT),
            row("merge|layer|route_layer", USE),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "actix",
        packages: &["actix_web"],
        rows: &[
            row("App.new", ROUTER),
            row("web.scope|resource Scope|Resource.new", scope(Arg::at(0))),
            row(
                "web.get|post|put|patch|delete|head|route",
                Action::Router { prefix: Arg::NONE, verb: Verb::InName, middleware: Arg::NONE },
            ),
            row(ATTRIBUTES, MAPPING),
            row(".route", Action::Mapping { verb: Verb::In(Arg::key(&["method"]), "GET"), path: Arg::at(0) }),
            row("to", HANDLE),
            row("route", USE_UNDER),
            row("service|wrap|wrap_fn", USE),
            row("configure", Action::Include { prefix: Arg::NONE, body: Arg::at(0) }),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "rocket",
        packages: &["rocket"],
        handler_methods: &["on_request", "on_response"],
        rewrite_path: Some(|path| path.split('?').next().unwrap_or_default().to_owned()),
        rows: &[
            row("|Rocket.build|custom", ROUTER),
            row(ATTRIBUTES, MAPPING),
            row("mount", MOUNT),
            row("attach", USE),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "tonic",
        stubs: Some(Stubs {
            clients: &["_client.{}Client", "{}Client"],
            bases: &["_server.{}"],
            registrars: &[],
            descriptors: &[],
            suffixes: &[],
        }),
        ..Framework::DEFAULT
    },
    Framework {
        name: "reqwest",
        packages: &["reqwest", "reqwest_middleware", "awc"],
        rows: &[
            row(
                "|blocking|Client|ClientWithMiddleware|new|default|build|unwrap|expect|clone.get|post|put|patch|delete|head",
                REQUEST,
            ),
            row("request", REQUEST_BY_METHOD),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "rdkafka",
        packages: &["rdkafka"],
        rows: &[
            row("FutureRecord|BaseRecord.to", publish(KAFKA, Arg::at(0))),
            row("subscribe", subscribe(KAFKA, Arg::at(0), Arg::NONE)),
            row("recv|stream|poll|iter", POLL),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "lapin",
        packages: &["lapin"],
        rows: &[
            row("basic_publish", to_exchange(Arg::at(0), Arg::at(1))),
            row("basic_consume", subscribe(RABBITMQ, Arg::at(0), Arg::NONE)),
            row("queue_bind", bind(Arg::at(0), Arg::at(1), Arg::at(2))),
            row("queue_declare", Action::Declare(Arg::at(0))),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "async-nats",
        packages: &["async_nats", "nats"],
        rows: &[
            row("publish|publish_with_headers|request", publish(NATS, Arg::at(0))),
            row("subscribe|queue_subscribe", subscribe(NATS, Arg::at(0), Arg::NONE)),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "aws-sdk-rust",
        packages: &["aws_sdk_sqs", "aws_sdk_sns"],
        rows: &[
            row("send_message|send_message_batch", SEND_TO_SQS),
            row("receive_message", RECEIVE_FROM_SQS),
            row("publish|publish_batch", PUBLISH_TO_SNS),
            row("queue_name", FIND_ON_AWS),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "std",
        packages: &["std", "dotenv", "dotenvy"],
        rows: &[row("|env.var|var_os", Action::ReadEnv(Arg::at(0)))],
        text_functions: &[
            ("from new parse to_string to_owned into clone as_str as_ref unwrap", TextFunction::Same),
            ("expect trim_end_matches unwrap_or_default ok context", TextFunction::Receiver),
            ("unwrap_or unwrap_or_else", TextFunction::OrElse),
            ("join", TextFunction::JoinPath),
            ("var", TextFunction::Setting),
        ],
        ..Framework::DEFAULT
    },
];
