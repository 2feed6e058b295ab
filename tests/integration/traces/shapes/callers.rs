//! Calls of which one side is missing.

use crate::support::{Backend, Sandbox, on_both_stores};
use crate::traces::seen::{Seen, import, paired};
use crate::traces::spans::*;

#[test]
fn outside_traffic_an_unknown_caller_and_a_job_are_three_things() {
    let seen = paired(
        "",
        &[
            serves("web", "GET /a", 1, 0),
            serves("web", "GET /a", 1, 99).trace(2),
            span("reports", INTERNAL, "nightly run 2041", 1, 0).trace(3),
            calls("reports", "GET http://web/a", 2, 1).trace(3),
            serves("web", "GET /a", 3, 2).trace(3),
        ],
    );
    assert_eq!(
        seen.edges(),
        [
            "(outside) -> web GET /a: 1",
            "(unknown caller) -> web GET /a: 1",
            "reports nightly run {id} -> web GET /a: 1",
        ]
    );
    assert_eq!(seen.served(), ["reports nightly run {id}: 1", "web GET /a: 3"]);
}

#[test]
fn a_call_whose_entry_span_never_comes_is_from_the_unknown_operation() {
    assert_eq!(paired("", &one_call(1)[1..]).edges(), ["web (unknown operation) -> cart GET /items: 1"]);
}

#[test]
fn an_unanswered_call_goes_to_the_known_rpc_or_service_or_else_to_a_peer() {
    let rpc = |name, id| {
        span("web", CLIENT, name, id, 1).with("rpc.system", "grpc").with("server.address", "10.0.0.7")
    };
    let seen = paired(
        "",
        &[
            serves("web", "GET /a", 1, 0),
            rpc("shop.Stock/Reserve", 2).with("rpc.grpc.status_code", 14),
            rpc("shop.Tax/Rate", 3),
            calls("web", "GET http://api.shop.svc.cluster.local:8080/users/ann", 4, 1),
            calls("web", "POST https://api.stripe.com/v1/charges/ch_3MmlLr12", 5, 1),
            span("web", CLIENT, "dns.lookup", 6, 1).with("net.peer.name", "api.stripe.com"),
            span("web", CLIENT, "send", 7, 1).with("peer.service", "stock"),
            span("stock", SERVER, "shop.Stock/Reserve", 1, 0).trace(2),
            serves("api", "GET /users/{name}", 1, 0).trace(3),
        ],
    );
    assert_eq!(
        seen.edges()[3..],
        [
            "web GET /a -> api GET /users/{name}: 0, 1 unanswered",
            "web GET /a -> peer 10.0.0.7 shop.Tax/Rate: 0, 1 unanswered",
            "web GET /a -> peer api.stripe.com POST /v1/charges/{id}: 0, 1 unanswered",
            "web GET /a -> stock (unknown operation): 0, 1 unanswered",
            "web GET /a -> stock shop.Stock/Reserve: 0, 1 unanswered, 1 failed",
        ]
    );
}

#[test]
fn an_unanswered_call_to_a_name_in_two_namespaces_goes_to_the_one_meant() {
    let within = |namespace, span: Span| span.resource("service.namespace", namespace);
    let named =
        calls("web", "GET /a", 3, 1).with("service.peer.name", "api").with("service.peer.namespace", "bank");
    let seen = paired(
        "",
        &[
            within("shop", serves("web", "GET /", 1, 0)),
            within("shop", calls("web", "GET http://api/a", 2, 1)),
            within("shop", named),
            within("shop", span("web", CLIENT, "shop.Tax/Rate", 4, 1)),
            within("shop", serves("api", "GET /a", 1, 0).trace(2)),
            within("bank", serves("api", "GET /a", 1, 0).trace(3)),
        ],
    );
    assert_eq!(
        seen.edges()[3..],
        [
            "shop/web GET / -> bank/api GET /a: 0, 1 unanswered",
            "shop/web GET / -> peer shop.Tax shop.Tax/Rate: 0, 1 unanswered",
            "shop/web GET / -> shop/api GET /a: 0, 1 unanswered",
        ]
    );
}

fn an_unanswered_call_is_withdrawn_when_its_answer_comes(backend: Backend) {
    let sandbox = Sandbox::new(backend);
    let [entry, client, server] = one_call(1);
    import(&sandbox, &[client]);
    assert_eq!(
        Seen::read(&sandbox).edges(),
        ["web (unknown operation) -> peer cart GET /items: 0, 1 unanswered"]
    );
    import(&sandbox, &[entry]);
    assert_eq!(Seen::read(&sandbox).edges()[1..], ["web GET /cart -> peer cart GET /items: 0, 1 unanswered"]);
    import(&sandbox, &[server]);
    let seen = Seen::read(&sandbox);
    assert_eq!(seen.edges(), calls_seen(1));
    assert_eq!(seen.observations.parties.len(), 3);
}

on_both_stores!(an_unanswered_call_is_withdrawn_when_its_answer_comes);
