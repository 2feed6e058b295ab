//! Which spans make one request, and which make a call.

use crate::support::{Backend, Sandbox};
use crate::traces::seen::{Seen, import, paired};
use crate::traces::spans::*;

#[test]
fn halves_two_minutes_apart_are_one_call_in_either_order() {
    let [entry, client, server] = one_call(1);
    let (caller, callee) = ([entry, client], [server.during(120_000, 120_010)]);
    for halves in [[&caller[..], &callee], [&callee, &caller]] {
        let sandbox = Sandbox::new(Backend::Sqlite);
        halves.into_iter().for_each(|half| import(&sandbox, half));
        assert_eq!(Seen::read(&sandbox).edges(), calls_seen(1));
    }
}

#[test]
fn each_hop_is_an_edge_whatever_the_kinds() {
    let unset = |service, path, id, parent| {
        span(service, UNSET, "work", id, parent).with("http.method", "GET").with("http.target", path)
    };
    let seen = paired(
        "",
        &[
            serves("edge", "GET /a", 1, 0),
            serves("web", "GET /b", 2, 1),
            calls("web", "GET http://proxy/c", 3, 2),
            calls("proxy", "GET http://stock/d", 4, 3),
            calls("proxy", "GET http://stock/d", 5, 3).during(20, 30),
            unset("stock", "/d", 6, 4),
            unset("stock", "/d", 7, 5),
            span("stock", UNSET, "look up", 8, 6),
            span("ledger", UNSET, "read", 9, 8),
        ],
    );
    assert_eq!(
        seen.edges(),
        [
            "(outside) -> edge GET /a: 1",
            "edge GET /a -> web GET /b: 1",
            "proxy GET /c -> stock GET /d: 2",
            "stock GET /d -> ledger read: 1",
            "web GET /b -> proxy GET /c: 1",
        ]
    );
}

#[test]
fn a_root_with_no_kind_is_a_client_only_if_another_service_answers_it() {
    let rpc = |service, name, id, parent| span(service, UNSET, name, id, parent);
    let seen = paired(
        "",
        &[
            rpc("cli", "shop.Cart/Get", 1, 0),
            rpc("cart", "shop.Cart/Get", 2, 1),
            rpc("cart", "shop.Cart/Add", 1, 0).trace(2),
            rpc("stock", "shop.Stock/Take", 2, 1).trace(2),
        ],
    );
    assert_eq!(
        seen.edges(),
        [
            "(outside) -> cart shop.Cart/Add: 1",
            "cart shop.Cart/Add -> stock shop.Stock/Take: 1",
            "cli call shop.Cart/Get -> cart shop.Cart/Get: 1",
        ]
    );
}

#[test]
fn nested_server_spans_are_one_request_under_the_most_specific_name() {
    let http = |service, path, id, parent| {
        span(service, SERVER, "POST", id, parent).with("http.method", "POST").with("http.target", path)
    };
    let seen = paired(
        "",
        &[
            http("web", "/users/ann/orders?token=1", 1, 0),
            span("web", INTERNAL, "middleware - auth", 2, 1).with("http.route", "/"),
            serves("web", "POST /users/:name/orders", 3, 2).failed(),
            span("web", SERVER, "handler", 4, 3),
            span("web", CLIENT, "shop.Stock/Reserve", 5, 4).with("rpc.system", "grpc"),
            calls("web", "POST http://stock/twirp/reserve", 6, 5),
            http("stock", "/twirp/reserve", 7, 6),
            span("stock", SERVER, "shop.Stock/Reserve", 8, 7).with("rpc.system", "grpc"),
        ],
    );
    assert_eq!(seen.served(), ["stock shop.Stock/Reserve: 1", "web POST /users/{name}/orders: 1, 1 failed"]);
    assert_eq!(
        seen.edges(),
        [
            "(outside) -> web POST /users/{name}/orders: 1, 1 failed",
            "web POST /users/{name}/orders -> stock shop.Stock/Reserve: 1",
        ]
    );
    assert!(seen.party("web POST /users/{name}/orders").declared_route);
}

#[test]
fn sibling_server_spans_are_one_request_only_if_they_overlap() {
    let [entry, client, server] = one_call(1);
    let vague = span("cart", SERVER, "GET", 4, 2).with("http.method", "GET").during(-1, 11);
    assert_eq!(paired("", &[entry.clone(), client.clone(), vague, server.clone()]).edges(), calls_seen(1));

    let retried =
        paired("", &[entry, client, server.failed(), serves("cart", "GET /items", 4, 2).during(10, 20)]);
    assert_eq!(retried.served(), ["cart GET /items: 2, 1 failed", "web GET /cart: 1"]);
    let traffic = &retried.edge("web GET /cart", "cart GET /items").traffic;
    assert_eq!((traffic.calls, traffic.errors, traffic.calling_requests), (2, 1, 1));
}

#[test]
fn parallel_calls_with_no_client_spans_count_one_each() {
    let seen = paired(
        "",
        &[
            serves("web", "GET /cart", 1, 0),
            serves("cart", "GET /items", 2, 1),
            serves("cart", "GET /items", 3, 1),
        ],
    );
    assert_eq!(seen.edge("web GET /cart", "cart GET /items").traffic.calls, 2);
}

#[test]
fn a_service_that_calls_itself_makes_two_requests() {
    let seen = paired(
        "",
        &[
            serves("web", "GET /a", 1, 0),
            calls("web", "GET http://localhost/b", 2, 1),
            serves("web", "GET /b", 3, 2),
        ],
    );
    assert_eq!(seen.edges(), ["(outside) -> web GET /a: 1", "web GET /a -> web GET /b: 1"]);
}

#[test]
fn a_client_that_sends_its_parents_context_is_still_answered() {
    let [entry, client, _] = one_call(1);
    assert_eq!(paired("", &[entry, client, serves("cart", "GET /items", 3, 1)]).edges(), calls_seen(1));
}

#[test]
fn spans_that_are_each_others_parents_still_count() {
    let seen =
        paired("", &[serves("a", "GET /a", 1, 2), serves("b", "GET /b", 2, 1), serves("c", "GET /c", 3, 3)]);
    assert_eq!(seen.served(), ["a GET /a: 1", "b GET /b: 1", "c GET /c: 1"]);
}
