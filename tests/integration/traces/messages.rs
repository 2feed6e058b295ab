//! Producers, topics and consumers.

use super::seen::paired;
use super::spans::*;

fn message(service: &str, kind: i32, step: &str, id: u64, parent: u64) -> Span {
    (span(service, kind, &format!("{step} orders"), id, parent).with("messaging.system", "kafka"))
        .with("messaging.operation.type", step)
        .with("messaging.destination.name", "orders")
}

/// A request that sends one message, from span 2.
fn order(trace: u128) -> [Span; 2] {
    [serves("web", "POST /orders", 1, 0), message("web", PRODUCER, "send", 2, 1)]
        .map(|span| span.trace(trace))
}

/// The edges of `count` orders that `mail` got.
fn delivered(count: u64) -> Vec<String> {
    let edges = [
        "(outside) -> web POST /orders",
        "mail orders <- topic orders",
        "web POST /orders -> topic orders",
        "web POST /orders ~> mail orders",
    ];
    edges.map(|edge| format!("{edge}: {count}")).into()
}

#[test]
fn links_tie_a_batch_consumer_to_producers_in_other_traces() {
    let refund =
        [serves("desk", "POST /refunds", 1, 0).trace(2), message("desk", PRODUCER, "send", 2, 1).trace(2)];
    let batch = [
        message("mail", CONSUMER, "process", 1, 0).link(1, 2).link(2, 2).link(77, 2).trace(3),
        calls("mail", "POST https://smtp.example/send", 2, 1).trace(3),
    ];
    assert_eq!(
        paired("", &[order(1), refund, batch].concat()).edges()[2..],
        [
            "desk POST /refunds -> topic orders: 1",
            "desk POST /refunds ~> mail orders: 1",
            "mail orders -> peer smtp.example POST /send: 0, 1 unanswered",
            "mail orders <- topic orders: 3",
            "web POST /orders -> topic orders: 1",
            "web POST /orders ~> mail orders: 1",
        ]
    );
}

#[test]
fn two_consumers_of_one_message_make_one_send() {
    let consumers = [message("mail", CONSUMER, "process", 3, 2), message("audit", CONSUMER, "receive", 4, 2)];
    assert_eq!(
        paired("", &[order(1), consumers].concat()).edges()[1..],
        [
            "audit orders <- topic orders: 1",
            "mail orders <- topic orders: 1",
            "web POST /orders -> topic orders: 1",
            "web POST /orders ~> audit orders: 1",
            "web POST /orders ~> mail orders: 1",
        ]
    );
}

#[test]
fn a_message_counts_once_however_its_consumer_is_traced() {
    let receive = |id, parent| message("mail", CLIENT, "receive", id, parent);
    let process = |id, parent| message("mail", CONSUMER, "process", id, parent);
    let ways = [
        vec![receive(1, 0).link(1, 2).trace(9)],
        vec![receive(1, 0).link(1, 2).trace(9), process(3, 2).link(1, 2)],
        vec![receive(1, 0).trace(9), process(2, 1).link(1, 2).trace(9)],
        vec![receive(1, 0).link(1, 2).trace(9), process(2, 1).trace(9)],
        vec![receive(3, 2), process(4, 3), process(5, 4), message("mail", CLIENT, "settle", 6, 5)],
        vec![process(3, 2), receive(1, 0).with("messaging.batch.message_count", 0).trace(9)],
        vec![span("mail", CONSUMER, "orders process", 3, 2)],
    ];
    for (way, spans) in ways.into_iter().enumerate() {
        assert_eq!(paired("", &[&order(1)[..], &spans].concat()).edges(), delivered(1), "way {way}");
    }
}

#[test]
fn a_message_counts_once_however_its_producer_is_traced() {
    let ways = [
        vec![message("web", PRODUCER, "create", 2, 1), message("web", CLIENT, "send", 4, 1).link(1, 2)],
        vec![message("web", PRODUCER, "send", 4, 1), message("web", PRODUCER, "send", 2, 4)],
        vec![message("web", CLIENT, "send", 2, 1), calls("web", "POST https://broker.example/", 4, 2)],
        vec![span("web", PRODUCER, "orders publish", 2, 1).with("messaging.destination", "orders")],
        vec![span("web", INTERNAL, "enqueue", 2, 1)],
    ];
    for (way, spans) in ways.into_iter().enumerate() {
        let ends = [serves("web", "POST /orders", 1, 0), message("mail", CONSUMER, "process", 3, 2)];
        assert_eq!(paired("", &[&ends[..], &spans].concat()).edges(), delivered(1), "way {way}");
    }
}

#[test]
fn a_consumer_that_knows_only_its_queue_is_joined_to_the_producers_topic() {
    let consumer = span("mail", CONSUMER, "process", 3, 2).with("messaging.destination.name", "mail-queue");
    let edges = paired("", &[&order(1)[..], &[consumer]].concat()).edges();
    assert_eq!(edges[1], "mail mail-queue <- topic orders: 1");
}

#[test]
fn a_topic_with_no_system_is_the_topic_of_that_name() {
    let unlinked = span("mail", CONSUMER, "process orders", 1, 0).trace(2);
    let seen = paired("", &[&order(1)[..], &[unlinked]].concat());
    assert_eq!(
        seen.edge("mail orders", "topic orders").target,
        seen.edge("web POST /orders", "topic orders").target
    );
}

#[test]
fn a_celery_task_is_its_own_topic_and_a_temporary_queue_is_not() {
    let send = |id, queue| span("web", PRODUCER, "apply_async", id, 1).with("messaging.destination", queue);
    let seen = paired(
        "",
        &[
            serves("web", "POST /orders", 1, 0),
            send(2, "celery").with("celery.task_name", "shop.bill"),
            send(3, "amq.gen-abc").with("messaging.destination.temporary", true),
        ],
    );
    assert_eq!(
        seen.edges()[1..],
        ["web POST /orders -> topic (temporary): 1", "web POST /orders -> topic shop.bill: 1"]
    );
}
