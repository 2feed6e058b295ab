//! Python's routers, clients and brokers.

use blastline_model::frameworks::{Action, Arg, Framework, Stubs, TextFunction, Verb, row};

use super::*;

const METHODS: Verb = Verb::In(Arg::key(&["methods"]), "GET");
const DEPENDENCIES: Arg = Arg::key(&["dependencies"]);
const PATH: Arg = Arg::at(0).or(&["path", "rule"]);
const BASE_URL: Action = Action::Client { base: Arg::key(&["base_url"]) };
const VIEW_SET: &[[&str; 4]] = &[
    ["list", "GET", "/", "ModelViewSet ReadOnlyModelViewSet ListModelMixin"],
    ["create", "POST", "/", "ModelViewSet CreateModelMixin"],
    ["retrieve", "GET", "/{pk}/", "ModelViewSet ReadOnlyModelViewSet RetrieveModelMixin"],
    ["update", "PUT", "/{pk}/", "ModelViewSet UpdateModelMixin"],
    ["partial_update", "PATCH", "/{pk}/", "ModelViewSet UpdateModelMixin"],
    ["destroy", "DELETE", "/{pk}/", "ModelViewSet DestroyModelMixin"],
];

pub(crate) const ALL: &[Framework] = &[
    Framework {
        name: "flask",
        packages: &["flask", "quart", "flask_restful", "flask_restx"],
        rows: &[
            row("Flask|Quart|Blueprint", scope(Arg::key(&["url_prefix"]))),
            row("route", route(METHODS, PATH, Arg::NONE)),
            row("get|post|put|patch|delete", route(Verb::InName, PATH, Arg::NONE)),
            row("add_url_rule", route(METHODS, PATH, Arg::LAST.or(&["view_func"]))),
            row(
                "register_blueprint",
                Action::Use { prefix: Arg::key(&["url_prefix"]), targets: Arg::at(0), replaces: true },
            ),
            row("add_resource", route(ANY, Arg::from(1), Arg::at(0))),
            row("before_request|after_request|teardown_request", USE),
            row("test_client.get|post|put|patch|delete", REQUEST),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "fastapi",
        packages: &["fastapi", "starlette"],
        handler_methods: &["__call__", "dispatch"],
        rows: &[
            row(
                "FastAPI|APIRouter",
                Action::Router { prefix: Arg::key(&["prefix"]), verb: ANY, middleware: DEPENDENCIES },
            ),
            row(
                "get|post|put|patch|delete|head|options",
                Action::Route {
                    verb: Verb::InName,
                    path: PATH,
                    handlers: Arg::NONE,
                    middleware: DEPENDENCIES,
                },
            ),
            row("websocket", route(Verb::Is("GET"), PATH, Arg::NONE)),
            row(
                "api_route|add_api_route",
                Action::Route {
                    verb: METHODS,
                    path: PATH,
                    handlers: Arg::at(1).or(&["endpoint"]),
                    middleware: DEPENDENCIES,
                },
            ),
            row(
                "include_router",
                Action::Use {
                    prefix: Arg::key(&["prefix"]),
                    targets: Arg::at(0).or(&["router"]),
                    replaces: false,
                },
            ),
            row("include_router", Action::Guard(DEPENDENCIES)),
            row("mount", MOUNT),
            row("add_middleware", middleware(Arg::at(0))),
            row("middleware", middleware(Arg::NONE)),
            row("TestClient.get|post|put|patch|delete", REQUEST),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "django",
        packages: &["django", "rest_framework"],
        module_routes: "urlpatterns",
        module_middleware: "MIDDLEWARE",
        rewrite_path: Some(from_regex),
        rows: &[
            row("|urls.path|re_path|url", route(ANY, Arg::at(0).or(&["route"]), Arg::at(1).or(&["view"]))),
            row("DefaultRouter|SimpleRouter", ROUTER),
            row(
                "DefaultRouter|SimpleRouter.register",
                Action::Resource {
                    path: Arg::at(0).or(&["prefix"]),
                    class: Arg::at(1).or(&["viewset"]),
                    methods: VIEW_SET,
                },
            ),
            row("action", Action::ResourceMethod { verb: METHODS, path: Arg::key(&["url_path"]) }),
            row("require_GET|require_POST", Action::Methods(Verb::InName)),
            row(
                "require_http_methods|api_view",
                Action::Methods(Verb::In(Arg::at(0).or(&["http_method_names"]), "GET")),
            ),
            row("client|Client|APIClient.get|post|put|patch|delete", REQUEST),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "grpcio",
        stubs: Some(Stubs {
            clients: &["{}Stub"],
            bases: &["{}Servicer"],
            registrars: &["add_{}Servicer_to_server"],
            descriptors: &[],
            suffixes: &[],
        }),
        ..Framework::DEFAULT
    },
    Framework {
        name: "requests",
        packages: &["requests", "httpx", "aiohttp"],
        rows: &[
            row(
                "|Session|session|Client|AsyncClient|ClientSession.get|post|put|patch|delete|head|options",
                REQUEST,
            ),
            row("|Session|session|Client|AsyncClient|ClientSession.request|stream", REQUEST_BY_METHOD),
            row("Client|AsyncClient|ClientSession", BASE_URL),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "urllib",
        packages: &["urllib"],
        rows: &[row("urlopen", request(Verb::In(Arg::key(&["method"]), "GET"), Arg::at(0)))],
        ..Framework::DEFAULT
    },
    Framework {
        name: "pydantic",
        packages: &["pydantic", "pydantic_settings"],
        rows: &[row(".BaseSettings", Action::Settings)],
        ..Framework::DEFAULT
    },
    Framework {
        name: "kafka-python",
        packages: &["kafka", "aiokafka", "confluent_kafka"],
        rows: &[
            row("send|send_and_wait|produce", publish(KAFKA, Arg::at(0).or(&["topic"]))),
            row("KafkaConsumer|AIOKafkaConsumer", subscribe(KAFKA, Arg::from(0), Arg::NONE)),
            row("subscribe", subscribe(KAFKA, Arg::at(0).or(&["topics"]), Arg::NONE)),
            row("poll|consume|getone|getmany", POLL),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "pika",
        packages: &["pika"],
        rows: &[
            row("basic_publish", to_exchange(Arg::at(0).or(&["exchange"]), Arg::at(1).or(&["routing_key"]))),
            row(
                "basic_consume",
                subscribe(RABBITMQ, Arg::at(0).or(&["queue"]), Arg::at(1).or(&["on_message_callback"])),
            ),
            row(
                "queue_bind",
                bind(
                    Arg::at(0).or(&["queue"]),
                    Arg::at(1).or(&["exchange"]),
                    Arg::at(2).or(&["routing_key"]),
                ),
            ),
            row("queue_declare", Action::Declare(Arg::at(0).or(&["queue"]))),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "nats.py",
        packages: &["nats"],
        rows: &[
            row("publish|request", publish(NATS, Arg::at(0).or(&["subject"]))),
            row("subscribe|pull_subscribe", subscribe(NATS, Arg::at(0).or(&["subject"]), Arg::key(&["cb"]))),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "boto3",
        packages: &["boto3", "aioboto3"],
        rows: &[
            row("send_message|send_messages|send_message_batch", SEND_TO_SQS),
            row("receive_message|receive_messages", RECEIVE_FROM_SQS),
            row("get_queue_url|get_queue_by_name|create_queue|create_topic|Queue|Topic", FIND_ON_AWS),
            row("publish|publish_batch", PUBLISH_TO_SNS),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "celery",
        packages: &["celery"],
        rows: &[
            row(
                "task|shared_task",
                Action::Task {
                    system: "celery",
                    name: Arg::key(&["name"]),
                    senders: &["delay", "apply_async", "s", "si", "signature"],
                },
            ),
            row("send_task|signature", publish("celery", Arg::at(0).or(&["name"]))),
        ],
        ..Framework::DEFAULT
    },
    Framework {
        name: "os",
        packages: &["os"],
        rows: &[
            row(".getenv environ.get|pop|setdefault", Action::ReadEnv(Arg::at(0).or(&["key"]))),
            row(".environ", Action::Environment),
        ],
        text_functions: &[
            ("format", TextFunction::Format),
            ("urljoin join", TextFunction::JoinPath),
            ("str URL", TextFunction::Same),
            ("rstrip strip lstrip removesuffix value", TextFunction::Receiver),
            ("getenv get", TextFunction::Setting),
        ],
        ..Framework::DEFAULT
    },
];

/// `re_path` takes a regular expression, whose named groups are the parameters.
fn from_regex(pattern: &str) -> String {
    let mut rest = pattern.trim_start_matches('^').trim_end_matches('$');
    let mut plain = String::new();
    while let Some((before, group)) = rest.split_once("(?P<") {
        let (name, expression) = group.split_once('>').unwrap_or((group, ""));
        let mut depth = 1;
        let end = expression.find(|it| {
            depth += i32::from(it == '(') - i32::from(it == ')');
            depth == 0
        });
        let takes_all = end.is_some_and(|end| matches!(&expression[..end], ".*" | ".+"));
        plain.extend([before, "{", name, if takes_all { "...}" } else { "}" }]);
        rest = end.map_or("", |end| &expression[end + 1..]);
    }
    (plain + rest).replace("/?", "/").replace('\\', "")
}
