//! What instrumentations that cannot run here send, as their sources write it. `instrumented` runs the others.

use super::seen::{Seen, import, paired};
use super::spans::*;
use crate::support::{Backend, Sandbox};

/// Each of `attributes` is `key=value`, with `m.` for `messaging.`.
pub fn written(service: &str, kind: i32, name: &str, (id, parent): (u64, u64), attributes: &str) -> Span {
    let pairs = attributes.split_whitespace().map(|pair| pair.split_once('=').unwrap());
    pairs.fold(span(service, kind, name, id, parent), |span, (key, value)| match key.strip_prefix("m.") {
        Some(rest) => span.with(&format!("messaging.{rest}"), value),
        None => span.with(key, value),
    })
}

/// Each case is a span's kind, name and attributes, and the operation that it is, or else the call that it makes.
#[track_caller]
fn assert_counted_as(cases: &[(i32, &str, &str, &str)]) {
    let spans = (1..).zip(cases).flat_map(|(at, &(kind, name, attributes, _))| {
        let (service, is_call) = (format!("s{at}"), matches!(kind, CLIENT | PRODUCER));
        let entry = is_call.then(|| span(&service, INTERNAL, "job", 1, 0));
        let own = written(&service, kind, name, (2, u64::from(is_call)), attributes);
        entry.into_iter().chain([own]).map(move |span| span.trace(at))
    });
    let sandbox = Sandbox::new(Backend::Sqlite);
    import(&sandbox, &spans.collect::<Vec<_>>());
    let seen = Seen::read(&sandbox);
    let counted = (1..).zip(cases).map(|(at, &(kind, ..))| {
        let (lines, start) = match kind {
            CLIENT | PRODUCER => (seen.edges(), format!("s{at} job -> ")),
            _ => (seen.served(), format!("s{at} ")),
        };
        lines.iter().filter_map(|line| line.strip_prefix(&start)).collect::<Vec<_>>().join(" and ")
    });
    let wrong: Vec<_> = counted.zip(cases).filter(|(counted, case)| counted != case.3).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
#[rustfmt::skip]
fn micrometers_keys_are_http_only_when_they_come_together() {
    assert_counted_as(&[
        (SERVER, "http get /users/{user-id}", "method=GET uri=/users/{userId} status=200 http.url=/users/ann", "GET /users/{userId}: 1"),
        (SERVER, "http get /", "method=GET uri=/ status=503 http.url=/shop/", "GET /shop: 1, 1 failed"),
        (SERVER, "http get", "method=GET uri=NOT_FOUND status=404 http.url=/nothing", "(no route): 1"),
        (SERVER, "http get", "method=GET uri=REDIRECTION status=302 http.url=/users/7", "GET /users/{id}: 1"),
        (SERVER, "http get /f/**", "method=GET uri=/f/** status=200 http.url=/f/a/b", "GET /f/a/b: 1"),
        (SERVER, "http get /users/{id}", "", "GET /users/{id}: 1"),
        (SERVER, "http get", "method=GET uri=/actuator/health status=200 http.url=/shop/actuator/health", "GET /shop/actuator/health: 0, 1 synthetic"),
        (SERVER, "http get", "method=GET uri=/actuator/prometheus status=200", "GET /actuator/prometheus: 0, 1 synthetic"),
        (SERVER, "pay", "method=card status=500", "pay: 1"),
        (CLIENT, "http get", "method=GET uri=/users/7?key=hunter status=IO_ERROR client.name=crm http.url=http://crm/users/7", "peer crm GET /users/{id}: 0, 1 unanswered"),
        (CLIENT, "http get", "method=GET uri=/u/{name}?a={a} status=404 http.url=http://crm/v1/u/ann?a=1", "peer crm GET /v1/u/{name}: 0, 1 unanswered, 1 failed"),
        (CLIENT, "HTTP GET", "http.method=GET http.uri=http://crm/users/7", "peer crm GET /users/{id}: 0, 1 unanswered"),
        (CLIENT, "query", "jdbc.query[0]=COMMIT peer.service=shop", "sql://shop: 1"),
        (CLIENT, "result-set", "peer.service=shop", ""),
    ]);
}

#[test]
#[rustfmt::skip]
fn an_rpc_is_known_by_each_spelling_and_other_dotted_names_are_not_rpcs() {
    assert_counted_as(&[
        (SERVER, "Recv.shop.v1.Catalog.PriceCart", "", "shop.v1.Catalog/PriceCart: 1"),
        (INTERNAL, "Recv.Catalog.PriceCart", "", "Catalog/PriceCart: 1"),
        (SERVER, "recv.shop.catalog.pricecart", "", "shop.catalog/pricecart: 1"),
        (SERVER, "shop.v1.Catalog.PriceCart", "", "shop.v1.Catalog/PriceCart: 1"),
        (INTERNAL, "Recv.grpc.health.v1.Health.Check", "", "grpc.health.v1.Health/Check: 0, 1 synthetic"),
        (SERVER, "grpc.health.v1.health/check", "", "grpc.health.v1.health/check: 0, 1 synthetic"),
        (CLIENT, "shop.v1.Catalog.PriceCart", "", "peer shop.v1.Catalog shop.v1.Catalog/PriceCart: 0, 1 unanswered"),
        (SERVER, "Microsoft.AspNetCore.Hosting.HttpRequestIn", "", "Microsoft.AspNetCore.Hosting.HttpRequestIn: 1"),
        (SERVER, "com.shop.Catalog.priceCart", "", "com.shop.Catalog.priceCart: 1"),
        (INTERNAL, "sent.order.mail", "", "sent.order.mail: 1"),
    ]);
}

#[test]
#[rustfmt::skip]
fn rabbitmq_is_read_as_code_names_it() {
    assert_counted_as(&[
        (PRODUCER, "publish shop:a.b", "m.system=rabbitmq m.destination.name=shop:a.b m.rabbitmq.destination.routing_key=a.b", "topic shop:a.b: 1"),
        (PRODUCER, "publish mail", "m.destination.name=amq.default m.rabbitmq.destination.routing_key=mail", "topic mail: 1"),
        (PRODUCER, "shop/a.b send", "peer.service=RabbitMQ", "topic shop:a.b: 1"),
        (PRODUCER, "publish", "rabbit.exchange=shop rabbit.routing_key=order.1234.paid", "topic shop:order.{id}.paid: 1"),
        (PRODUCER, "publish", "m.destination=shop m.rabbitmq.routing_key=sms.+15555550100", "topic shop:sms.{id}: 1"),
        (PRODUCER, "send", "m.system=rabbitmq m.temp_destination=true m.destination=amq.gen-a", "topic (temporary): 1"),
        (PRODUCER, "send", "m.system=rabbitmq m.operation=send m.destination.temporary=true m.destination=replies", "topic (temporary): 1"),
        (CONSUMER, "process shop:a.b:paid", "m.destination.name=shop:a.b:paid m.rabbitmq.destination.routing_key=a.b", "paid: 1"),
        (CONSUMER, "process", "m.destination.name=shop:a.b:own m.rabbitmq.destination.routing_key=a.b m.operation.type=process m.destination.anonymous=true", "shop:a.b: 1"),
        (CONSUMER, "deliver a.b", "m.destination.name=shop m.rabbitmq.destination.routing_key=a.b", "shop:a.b: 1"),
        (CONSUMER, "<generated> process", "m.system=rabbitmq m.destination.name=logs", "logs: 1"),
        (CONSUMER, "next-message", "rabbit.exchange=shop rabbit.routing_key=a.b rabbit.queue=paid", "paid: 1"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_clouds_queue_or_a_task_goes_by_its_own_name() {
    assert_counted_as(&[
        (CLIENT, "Sns.Publish", "rpc.service=Sns rpc.method=Publish m.destination.name=arn:aws:sns:eu-west-1:123456789012:news", "topic news: 1"),
        (CLIENT, "SQS.SendMessage", "rpc.service=SQS rpc.method=SendMessage aws.queue_url=https://sqs.example/123456789012/jobs", "topic jobs: 1"),
        (CLIENT, "SQS.SendMessage", "rpc.method=SQS/SendMessage m.system=AmazonSQS server.address=https://sqs.example/123456789012/jobs", "topic jobs: 1"),
        (CLIENT, "SQS.DeleteMessage", "rpc.method=DeleteMessage m.system=aws.sqs m.destination=jobs", ""),
        (CONSUMER, "subscribe", "m.system=gcp_pubsub m.destination.name=projects/shop/subscriptions/audit", "audit: 1"),
        (CONSUMER, "audit modack", "m.system=gcp_pubsub m.destination.name=audit m.operation.name=modack", ""),
        (CONSUMER, "ServiceBusProcessor.ProcessMessage", "m.system=servicebus m.destination.name=orders/Subscriptions/audit", "orders: 1"),
        (CONSUMER, "EventHubs.process", "message_bus.destination=clicks/ConsumerGroups/a/Partitions/0", "clicks: 1"),
        (PRODUCER, "send", "m.system=pulsar m.destination.name=persistent://public/default/orders", "topic orders: 1"),
        (PRODUCER, "add mail.welcome", "bullmq.queue.name=mail", "topic mail: 1"),
        (PRODUCER, "publish event", "nservicebus.enclosed_message_types=Shop.OrderPaid,Shop,Version=1.0.0.0;Shop.IEvent", "topic OrderPaid: 1"),
        (CLIENT, "StartActivity:charge", "", "topic charge: 1"),
        (SERVER, "RunActivity:charge", "", "charge: 1"),
    ]);
}

#[test]
fn a_database_is_one_under_its_old_and_its_current_name() {
    let renames = [
        ("redshift", "aws.redshift"),
        ("spanner", "gcp.spanner"),
        ("hanadb", "sap.hana"),
        ("maxdb", "sap.maxdb"),
        ("firebird", "firebirdsql"),
        ("informix", "ibm.informix"),
        ("netezza", "ibm.netezza"),
        ("ingres", "actian.ingres"),
        ("adabas", "softwareag.adabas"),
        ("intersystems_cache", "intersystems.cache"),
    ];
    let spans = (1..).zip(renames).flat_map(|(trace, (old, current))| {
        let query = |id| span("web", CLIENT, "query", id, 1);
        [
            span("web", INTERNAL, "job", 1, 0),
            query(2).with("db.system", old),
            query(3).with("db.system.name", current),
        ]
        .map(|span| span.trace(trace))
    });
    let mut expected = renames.map(|(_, current)| format!("web job -> {current}: 2"));
    expected.sort();
    assert_eq!(paired("", &spans.collect::<Vec<_>>()).edges(), expected);
}

/// What one message from `web job` to `mail` counts for.
fn delivered(topic: &str, consumer: &str) -> [String; 3] {
    [
        format!("mail {consumer} <- topic {topic}: 1"),
        format!("web job -> topic {topic}: 1"),
        format!("web job ~> mail {consumer}: 1"),
    ]
}

#[test]
fn masstransits_message_counts_once_under_its_type() {
    let types = "m.masstransit.message_types=urn:message:Shop.Contracts:OrderPaid,urn:message:Shop:IEvent";
    let spans = [
        span("web", INTERNAL, "job", 1, 0),
        written(
            "web",
            PRODUCER,
            "Shop.Contracts:OrderPaid send",
            (2, 1),
            &format!("m.system=rabbitmq {types}"),
        ),
        written(
            "mail",
            CONSUMER,
            "paid receive",
            (3, 2),
            "m.operation=receive m.destination.name=paid m.masstransit.input_address=rabbitmq://mq/paid",
        ),
        written("mail", CONSUMER, "paid process", (4, 3), &format!("m.operation=process {types}")),
    ];
    assert_eq!(paired("", &spans).edges(), delivered("OrderPaid", "OrderPaid"));
}

#[test]
fn pubsubs_batch_and_acknowledgements_are_no_messages() {
    let (topic, subscription) =
        ("m.system=gcp_pubsub m.destination.name=orders", "m.system=gcp_pubsub m.destination.name=audit");
    let spans = [
        span("web", INTERNAL, "job", 1, 0),
        written("web", PRODUCER, "orders create", (2, 1), topic),
        written("web", PRODUCER, "orders send", (1, 0), &format!("{topic} m.batch.message_count=1"))
            .link(1, 2)
            .trace(2),
        written("mail", CONSUMER, "audit subscribe", (3, 2), subscription),
        written("mail", INTERNAL, "audit process", (4, 3), "m.system=gcp_pubsub").link(1, 2),
        written("mail", CONSUMER, "audit modack", (1, 0), subscription).link(1, 3).trace(3),
    ];
    assert_eq!(paired("", &spans).edges(), delivered("orders", "audit"));
}

#[test]
fn a_consumer_that_knows_only_the_exchange_takes_the_key_from_its_sender() {
    let spans = [
        span("web", INTERNAL, "job", 1, 0),
        written(
            "web",
            PRODUCER,
            "shop,order.paid send",
            (2, 1),
            "m.system=rabbitmq m.destination=shop,order.paid",
        ),
        written(
            "mail",
            CONSUMER,
            "shop receive",
            (3, 2),
            "m.system=rabbitmq m.operation=receive m.destination=shop",
        ),
    ];
    assert_eq!(paired("", &spans).edges(), delivered("shop:order.paid", "shop:order.paid"));
}
