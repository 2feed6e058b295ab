//! Spans that name a route, an RPC or a topic otherwise than the code does.

use serde_json::Value;

use super::dialects::written;
use super::seen::import;
use super::spans::*;
use crate::support::{Backend, Sandbox};

fn rows<'a>(report: &'a Value, list: &str) -> impl Iterator<Item = &'a Value> {
    report[list].as_array().unwrap().iter()
}

fn sorted(lines: impl Iterator<Item = String>) -> Vec<String> {
    let mut lines: Vec<_> = lines.map(|line| line.replace('"', "")).collect();
    lines.sort();
    lines
}

/// Where code and spans disagree.
pub fn drift(sandbox: &Sandbox) -> Vec<String> {
    let drift = sandbox.json(&["drift"]);
    let named = |node: &Value| format!("{} {}", node["service"], node["name"]);
    let unused = rows(&drift, "unused_endpoints").map(|it| format!("never called: {}", named(it)));
    let unhandled = rows(&drift, "unhandled_endpoints").map(|it| format!("no handler: {}", named(it)));
    let unexplained = rows(&drift, "unexplained_calls")
        .map(|it| format!("unexplained: {} -> {}", named(&it["from"]), it["to"]["name"]));
    sorted(unused.chain(unhandled).chain(unexplained))
}

/// The map's edges, with their calls. One that the code does not show says so.
pub fn map(sandbox: &Sandbox) -> Vec<String> {
    let map = sandbox.json(&["services"]);
    sorted(rows(&map, "edges").map(|it| {
        let via = it["via"].as_str().map(|topic| format!(" via {topic}")).unwrap_or_default();
        let doubt = if it["in_code"] == true { "" } else { ", not in code" };
        format!("{} -> {}{via}: {}{doubt}", it["from"], it["to"], it["calls"])
    }))
}

/// The consumers for which the map knows no producer.
pub fn without_producers(sandbox: &Sandbox) -> Vec<String> {
    let map = sandbox.json(&["services"]);
    let alone =
        rows(&map, "topics").filter(|it| it["role"] == "consumer" && rows(it, "counterparts").count() == 0);
    sorted(alone.map(|it| format!("{} {}", it["service"], it["topic"])))
}

fn indexed(files: &[(&str, &str)], spans: &[Span]) -> Sandbox {
    let sandbox = Sandbox::with_files(Backend::Sqlite, files);
    for service in ["web", "mail"] {
        sandbox.write(&format!("{service}/requirements.txt"), "flask\npika\ngrpcio\nnats-py\n");
        sandbox.write(&format!("{service}/Dockerfile"), "FROM python\n");
    }
    sandbox.ok(&["index"]);
    import(&sandbox, spans);
    sandbox
}

const QUEUES: &str = "import pika
channel = pika.BlockingConnection().channel()
def book(*_): ...
def refund(*_): ...
channel.queue_bind('paid', 'shop', 'order.paid')
channel.queue_bind('cancelled', 'shop', 'order.cancelled')
channel.basic_consume('paid', book)
channel.basic_consume('cancelled', refund)
";

fn sender(keys: &[&str]) -> String {
    let route = |(at, key)| {
        format!("@app.post('/r{at}')\ndef r{at}(key): channel.basic_publish('shop', {key}, b'')\n")
    };
    let start =
        "import flask, pika\napp = flask.Flask('web')\nchannel = pika.BlockingConnection().channel()\n";
    start.to_owned() + &keys.iter().enumerate().map(route).collect::<String>()
}

#[test]
fn a_consumer_whose_spans_name_no_queue_is_found_by_its_binding() {
    let keyed = "m.system=rabbitmq m.destination.name=shop m.rabbitmq.destination.routing_key=order.paid";
    let consumers = [
        ("deliver order.paid", keyed),
        ("shop receive", "m.system=rabbitmq m.destination=shop"),
        ("order.paid process", "m.system=rabbitmq m.destination.name=order.paid"),
        ("receive", "peer.service=RabbitMQ m.destination.name=spring.gen-MRBv9sqISkuCiPfOYfpo4g"),
    ];
    for (name, attributes) in consumers {
        let spans = [
            serves("web", "POST /r0", 1, 0),
            written("web", PRODUCER, "publish", (2, 1), keyed),
            written("mail", CONSUMER, name, (3, 2), attributes),
        ];
        let sandbox = indexed(&[("web/app.py", &sender(&["'order.paid'"])), ("mail/app.py", QUEUES)], &spans);
        assert_eq!(drift(&sandbox), ["never called: mail cancelled"], "{name}");
        assert_eq!(map(&sandbox), ["web -> mail via shop:order.paid: 1"], "{name}");
    }
}

#[test]
fn a_key_that_only_the_code_or_only_the_spans_know_makes_no_second_edge() {
    let consumer = written("mail", CONSUMER, "paid process", (3, 2), "m.system=rabbitmq m.destination=shop");
    let cases: [(&[&str], &str); 2] =
        [(&["key"], "m.rabbitmq.routing_key=order.paid"), (&["'order.paid'", "'order.cancelled'"], "")];
    for (keys, key) in cases {
        let send = written(
            "web",
            PRODUCER,
            "shop send",
            (2, 1),
            &format!("m.system=rabbitmq m.destination=shop {key}"),
        );
        let spans = [serves("web", "POST /r0", 1, 0), send, consumer.clone()];
        let sandbox = indexed(&[("web/app.py", &sender(keys)), ("mail/app.py", QUEUES)], &spans);
        assert!(
            drift(&sandbox)
                .iter()
                .all(|it| it == "never called: mail cancelled" || it == "never called: web POST /r1"),
            "{:?}",
            drift(&sandbox)
        );
        assert_eq!(map(&sandbox), ["web -> mail via shop: 1"], "{keys:?}");
    }
}

#[test]
fn a_send_to_a_key_that_the_code_does_not_use_is_still_unexplained() {
    let send =
        written("web", PRODUCER, "publish", (2, 1), "m.destination=shop m.rabbitmq.routing_key=order.lost");
    let sandbox =
        indexed(&[("web/app.py", &sender(&["'order.paid'"]))], &[serves("web", "POST /r0", 1, 0), send]);
    assert_eq!(drift(&sandbox), ["unexplained: web POST /r0 -> shop:order.lost"]);
}

#[test]
fn a_subject_is_taken_by_the_consumer_whose_pattern_it_fits() {
    let code = "import nats
async def book(_): ...
async def greet(_): ...
async def main():
    client = await nats.connect()
    await client.subscribe('orders.*', cb=book)
    await client.subscribe('users.*', cb=greet)
";
    let spans =
        [written("mail", CONSUMER, "process", (1, 0), "m.system=nats m.destination.name=orders.paid")];
    assert_eq!(drift(&indexed(&[("mail/app.py", code)], &spans)), ["never called: mail users.*"]);
}

#[test]
fn an_rpc_in_zipkins_lower_case_finds_its_handler() {
    let contract = |package| {
        format!(
            "syntax = 'proto3'; package {package}; message M {{}} service Catalog {{ rpc PriceCart(M) returns (M); }}"
        )
    };
    let code = "import shop_pb2_grpc\nclass Catalog(shop_pb2_grpc.CatalogServicer):\n    def PriceCart(self, request, context): ...\n";
    for package in ["shop.v1", "shop"] {
        let spans = [span("web", SERVER, &format!("{package}.catalog/pricecart"), 1, 0)];
        let sandbox = indexed(&[("web/shop.proto", &contract(package)), ("web/app.py", code)], &spans);
        assert_eq!(drift(&sandbox), [""; 0], "{package}");
        assert!(sandbox.ok(&["impact", "web/app.py:3"]).contains("1 call"), "{package}");
    }
}

#[test]
fn a_route_is_found_under_a_prefix_that_the_code_does_not_know() {
    let code = "import flask
app = flask.Flask('web')
@app.get('/users/<id>')
def user(id): ...
@app.get('/carts')
def carts(): ...
@app.get('/admin/log')
def log(): ...
";
    let spans =
        [serves("web", "GET /shop/users/{id}", 1, 0), serves("web", "GET /admin/carts", 1, 0).trace(2)];
    assert_eq!(
        drift(&indexed(&[("web/app.py", code)], &spans)),
        [
            "never called: web GET /admin/log",
            "never called: web GET /carts",
            "no handler: web GET /admin/carts"
        ]
    );
}
