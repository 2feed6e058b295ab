//! What operations, services and datastores are called.

use blastline_model::EdgeKind;
use blastline_model::observed::{CodeHint, Counter};

use crate::support::{Backend, Sandbox, on_both_stores};
use crate::traces::seen::{Seen, configured, import, paired};
use crate::traces::spans::*;

fn requested(path: &str, status: i64, trace: u128) -> Span {
    span("web", SERVER, "GET", 1, 0)
        .with("http.method", "GET")
        .with("http.target", path)
        .with("http.status_code", status)
        .trace(trace)
}

#[test]
fn a_proxy_whose_spans_are_all_named_ingress_has_operations_by_path() {
    let through = |path: &str, trace| {
        let ingress = span("proxy", SERVER, "ingress", 1, 0)
            .with("http.method", "GET")
            .with("http.url", format!("http://shop{path}?q=1"));
        let egress = span("proxy", CLIENT, "router web egress", 2, 1).with("upstream_cluster", "web");
        [ingress, egress, serves("web", &format!("GET {path}"), 3, 2)].map(|span| span.trace(trace))
    };
    assert_eq!(
        paired("", &[through("/cart", 1), through("/ads", 2)].concat()).edges(),
        [
            "(outside) -> proxy GET /ads: 1",
            "(outside) -> proxy GET /cart: 1",
            "proxy GET /ads -> web GET /ads: 1",
            "proxy GET /cart -> web GET /cart: 1",
        ]
    );
}

#[test]
fn every_spelling_of_an_rpc_is_one_rpc() {
    let named = |name| span("stock", SERVER, name, 1, 0);
    let spellings = [
        named("pkg.S/M"),
        named("/pkg.S/M").with("rpc.system", "grpc"),
        named("grpc.pkg.S/M"),
        named("S/M").with("rpc.service", "pkg.S").with("rpc.method", "M"),
        named("S/M"),
        named("POST").with("http.request.method", "POST").with("url.path", "/pkg.S/M"),
        named("call").with("rpc.system.name", "grpc").with("rpc.method", "pkg.S/M"),
    ];
    let seen = paired(
        "",
        &spellings.into_iter().zip(1..).map(|(span, trace)| span.trace(trace)).collect::<Vec<_>>(),
    );
    assert_eq!(seen.edges(), ["(outside) -> stock pkg.S/M: 7"]);
    assert_eq!(seen.observations.edges[0].kind, EdgeKind::RuntimeRpc);
}

#[test]
fn ids_and_a_scanners_404s_make_no_nodes() {
    let seen = paired(
        "",
        &[
            requested("/users/17", 200, 1),
            requested("/users/8b5eee14-adcc-4391-bff5-6800ffabcdef/", 200, 2),
            serves("web", "GET /users/{user}", 1, 0).with("http.status_code", 404).trace(3),
            requested("/orders/18", 200, 4).with("http.route", "/*"),
            requested("/wp-admin.php", 404, 5),
            requested("/.env", 404, 6).with("http.route", "/**"),
        ],
    );
    assert_eq!(seen.served(), ["web (no route): 2", "web GET /orders/{id}: 1", "web GET /users/{user}: 3"]);
    assert!(!seen.party("web GET /orders/{id}").declared_route);
}

fn operations_past_the_cap_are_counted_together(backend: Backend) {
    let sandbox = configured(backend, "max_operations = 3");
    let pages =
        |first| ('a'..='j').zip(first..).map(|(page, trace)| requested(&format!("/wiki/{page}"), 200, trace));
    import(&sandbox, &pages(1).collect::<Vec<_>>());
    import(&sandbox, &pages(11).chain([serves("web", "GET /cart", 1, 0).trace(99)]).collect::<Vec<_>>());
    let seen = Seen::read(&sandbox);
    assert_eq!(seen.served()[..2], ["web (other operations): 14", "web GET /cart: 1"]);
    assert_eq!((seen.served().len(), seen.counter(Counter::Overflowed)), (5, 14));
}

#[test]
fn datastores_are_told_apart_by_host_and_not_by_convention() {
    let query = |id| span("web", CLIENT, "query", id, 1);
    let seen = paired(
        "",
        &[
            serves("web", "GET /cart", 1, 0),
            query(2)
                .with("db.system", "redis")
                .with("db.redis.database_index", 0)
                .with("net.peer.name", "carts"),
            query(3)
                .with("db.system.name", "redis")
                .with("db.namespace", "0")
                .with("server.address", "sessions"),
            (query(4)
                .with("db.system", "postgresql")
                .with("db.name", "shop")
                .with("net.peer.name", "pg")
                .with("net.peer.port", 5432))
            .with("db.statement", "SELECT * FROM public.orders JOIN users ON true"),
            (query(5)
                .with("db.system.name", "postgresql")
                .with("db.namespace", "shop|public")
                .with("server.address", "PG"))
            .with("db.collection.name", "orders"),
            query(6).with("db.system", "postgresql").with("db.name", "shop").failed(),
            calls("web", "POST http://pg/query", 7, 6),
        ],
    );
    assert_eq!(
        seen.edges()[1..],
        [
            "web GET /cart -> postgresql://pg/shop: 3, 1 failed",
            "web GET /cart -> redis://carts/0: 1",
            "web GET /cart -> redis://sessions/0: 1",
            "web GET /cart -> table orders: 2",
            "web GET /cart -> table users: 1",
        ]
    );
}

#[test]
fn one_name_in_two_namespaces_is_two_services() {
    let api = |namespace, trace| {
        serves("api", "GET /a", 1, 0).resource("service.namespace", namespace).trace(trace)
    };
    assert_eq!(
        paired("", &[api("shop", 1), api("bank", 2), api("bank", 3)]).served(),
        ["bank/api GET /a: 2", "shop/api GET /a: 1"]
    );
}

#[test]
fn code_attributes_are_kept_under_both_conventions() {
    let seen = paired(
        "",
        &[
            serves("web", "GET /cart", 1, 0)
                .with("code.namespace", "shop.Cart")
                .with("code.function", "show")
                .with("code.lineno", 7),
            span("web", INTERNAL, "total", 2, 1)
                .with("code.function.name", "shop.total")
                .with("code.file.path", "/app/sum.py"),
        ],
    );
    assert_eq!(
        seen.party("web GET /cart").code,
        [
            CodeHint { function: Some("shop.Cart.show".into()), file: None, line: Some(7) },
            CodeHint { function: Some("shop.total".into()), file: Some("/app/sum.py".into()), line: None },
        ]
    );
}

#[test]
fn no_query_literal_header_or_password_reaches_the_store() {
    let sandbox = Sandbox::new(Backend::Sqlite);
    import(
        &sandbox,
        &[
            requested("/kept;session=hunter?token=hunter#hunter", 200, 1)
                .with("http.request.header.cookie", "hunter"),
            calls("web", "GET https://ann:hunter@bank.example/a?key=hunter", 2, 1),
            span("web", CLIENT, "SELECT 'hunter'", 3, 1)
                .with("db.statement", "SELECT 1 FROM t WHERE a = 'from hunter'"),
            span("web", CLIENT, "GET", 4, 1)
                .with("db.system", "redis")
                .with("db.statement", "select from hunter"),
            span("web", CLIENT, "q", 5, 1)
                .with("db.system", "mysql")
                .with("db.connection_string", "mysql://ann:hunter/@db/a"),
            span("web", CLIENT, "q", 6, 1)
                .with("db.system", "mssql")
                .with("db.connection_string", "Server=db;Password=hunter"),
            span("web", INTERNAL, "fetch /a?key=hunter", 7, 1),
            span("web", SERVER, "GET /b/{id}?key=hunter", 8, 0),
        ],
    );
    let files = std::fs::read_dir(sandbox.db())
        .unwrap()
        .flat_map(|file| std::fs::read(file.unwrap().path()).unwrap());
    let stored = String::from_utf8_lossy(&files.collect::<Vec<_>>()).into_owned();
    assert!(stored.contains("/kept") && !stored.contains("hunter"));
}

#[test]
fn a_name_is_bounded_and_holds_no_control_characters() {
    let service = format!("a\0b\u{1b}[2J{}", "é".repeat(5000));
    let seen = paired("", &[serves(&service, "GET /a", 1, 0), serves("", "GET /a", 1, 0).trace(2)]);
    let names: Vec<_> = seen.observations.services.iter().map(|service| &service.name.name).collect();
    assert!(names[0].starts_with("a b [2Jé") && names[0].len() < 260, "{names:?}");
    assert_eq!(names[1], "unknown_service");
}

on_both_stores!(operations_past_the_cap_are_counted_together);
