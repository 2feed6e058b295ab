//! From traced services and operations to the code that is theirs.

use serde_json::json;

use super::spans::{CLIENT, SERVER, Spans};
use super::{Report, list};
use crate::support::{Backend, Sandbox, on_both_stores};

fn express(routes: &[(&str, &str)]) -> String {
    let routes = routes
        .iter()
        .map(|(method, path)| format!("app.{method}('{path}', (request, response) => response.end());\n"));
    format!("const app = require('express')();\n{}", routes.collect::<String>())
}

fn add(sandbox: &Sandbox, folder: &str, routes: &[(&str, &str)]) {
    sandbox.write(&format!("{folder}/package.json"), "{}");
    sandbox.write(&format!("{folder}/app.js"), express(routes));
}

fn each_service_is_joined_for_a_stated_reason(backend: Backend) {
    let sandbox = Sandbox::new(backend);
    for folder in ["declared", "cart_service", "anonymous", "quiet"] {
        add(&sandbox, folder, &[("get", &format!("/{folder}")), ("get", "/health")]);
    }
    sandbox.write("tools/plain/app.js", express(&[("get", "/plain")]));
    sandbox.write("blastline.toml", "[services]\nbilling = './tools/plain/'\n");
    sandbox.write(
        "compose.yaml",
        "services:\n  x:\n    build: declared\n    environment:\n      OTEL_SERVICE_NAME: mailer\n  y:\n    build: cart_service\n    environment:\n      OTEL_SERVICE_NAME: cartservice\n",
    );
    let mut spans = Spans::new();
    for service in ["billing", "mailer", "Cart-Service", "stranger"] {
        spans.request(service, "GET /health");
    }
    let proxied = spans.request("edge", "GET /anonymous");
    spans.call("edge", proxied, "a7", "GET /anonymous");
    spans.ingest(&sandbox);

    sandbox.ok(&["index"]);
    let map = sandbox.json(&["services"]);
    let joins: Vec<_> =
        list(&map["services"]).iter().map(|it| json!([it["name"], it["folder"], it["joined_by"]])).collect();
    let expected = json!([
        ["Cart-Service", "cart_service", "name"],
        ["a7", "anonymous", "endpoints"],
        ["billing", "tools/plain", "config"],
        ["edge", null, null],
        ["mailer", "declared", "declared_name"],
        ["quiet", "quiet", null],
        ["stranger", null, null],
    ]);
    assert_eq!(json!(joins), expected);
    assert!(sandbox.ok(&["services"]).contains("[services]: \"stranger\" = \"its/folder\""));
    assert_eq!(Report::of(&sandbox, &["tools/plain/app.js:2"]).services(), ["billing"]);
}

fn a_path_without_a_route_goes_to_the_most_literal_one(backend: Backend) {
    let sandbox = Sandbox::new(backend);
    add(
        &sandbox,
        "users",
        &[("get", "/users/:name"), ("get", "/users/me"), ("all", "/echo"), ("get", "/idle")],
    );
    let mut spans = Spans::new();
    for (method, path) in [
        ("GET", "/users/ann"),
        ("GET", "/users/42"),
        ("GET", "/users/me"),
        ("PUT", "/echo"),
        ("GET", "/echo"),
    ] {
        spans.span("users", None, SERVER, method, &[("http.request.method", method), ("url.path", path)]);
    }
    spans.ingest(&sandbox);
    let calls = |line: &str, name| Report::of(&sandbox, &[line]).node(name)["traffic"]["calls"].clone();
    assert_eq!(calls("users/app.js:2", "GET /users/{name}"), 2);
    assert_eq!(calls("users/app.js:3", "GET /users/me"), 1);
    assert_eq!([calls("users/app.js:4", "PUT /echo"), calls("users/app.js:4", "ANY /echo")], [1, 2]);
    assert_eq!(calls("users/app.js:5", "GET /idle"), 0);
    assert_eq!(Report::of(&sandbox, &["GET /idle"]).changed(), ["GET /idle"]);
}

fn one_method_of_an_any_route_reaches_only_the_clients_of_that_method(backend: Backend) {
    let sandbox = Sandbox::new(backend);
    add(&sandbox, "cart", &[("all", "/cart")]);
    sandbox.write("web/package.json", "{}");
    let client = "export function read() { return fetch('/cart'); }\n\
        export function write() { return fetch('/cart', { method: 'POST' }); }\n";
    sandbox.write("web/client.js", client);
    let mut spans = Spans::new();
    spans.request("cart", "GET /cart");
    let post = spans.request("cart", "POST /cart");
    spans.call("cart", post, "stock", "PUT /hold");
    spans.ingest(&sandbox);
    sandbox.ok(&["index"]);
    assert_eq!(Report::of(&sandbox, &["PUT /hold"]).names(), ["POST /cart", "write"]);
}

fn traces_then_index_equals_index_then_traces(backend: Backend) {
    let time = Spans::new().time;
    let exports = [true, false].map(|index_first| {
        let sandbox = Sandbox::new(backend);
        add(&sandbox, "stock", &[("get", "/items/:id")]);
        let mut spans = Spans::new();
        spans.time = time;
        let page = spans.request("web", "GET /");
        spans.call("web", page, "stock", "GET /items/{id}");
        if index_first {
            sandbox.ok(&["index"]);
        }
        spans.ingest(&sandbox);
        sandbox.ok(&["index"]);
        sandbox.json(&["export"])
    });
    assert_eq!(exports[0], exports[1]);
    let routes: Vec<_> = list(&exports[0]["nodes"])
        .iter()
        .filter(|node| node["kind"] == "route")
        .map(|it| &it["file"])
        .collect();
    assert_eq!(routes, [&json!(null), &json!("stock/app.js")], "a joined pair is one node");
}

fn code_attributes_find_a_handler_that_no_framework_rule_does(backend: Backend) {
    let source =
        "def price():\n    return 1\n\ndef quote():\n    return price()\n\ndef other():\n    return 2\n";
    let sandbox = Sandbox::with_files(
        backend,
        &[("pricing/Dockerfile", "FROM python\n"), ("pricing/jobs/run.py", source)],
    );
    let mut spans = Spans::new();
    let code = [("code.function.name", "jobs.run.quote"), ("code.file.path", "/srv/jobs/run.py")];
    spans.span(
        "q1",
        None,
        SERVER,
        "GET /quote",
        &[&[("http.request.method", "GET"), ("http.route", "/quote")], &code[..]].concat(),
    );
    spans.ingest(&sandbox);
    sandbox.ok(&["index"]);
    let report = Report::of(&sandbox, &["price"]);
    assert_eq!((report.names(), report.services()), (vec!["GET /quote", "quote"], vec!["q1"]));
    assert_eq!(Report::of(&sandbox, &["other"]).names(), super::NOTHING);
}

fn an_unanswered_call_reaches_untraced_code(backend: Backend) {
    let sandbox = Sandbox::new(backend);
    add(&sandbox, "stock", &[("get", "/items/:id")]);
    let mut spans = Spans::new();
    let page = spans.request("web", "GET /");
    for url in ["http://stock:8080/items/7", "https://api.example.com/items/7"] {
        spans.span("web", Some(page), CLIENT, "GET", &[("http.request.method", "GET"), ("url.full", url)]);
    }
    spans.ingest(&sandbox);
    let report = Report::of(&sandbox, &["stock/app.js:2"]);
    assert_eq!(
        (report.services(), &report.node("GET /items/{id}")["traffic"]),
        (vec!["stock", "web"], &json!(null))
    );
    let map = sandbox.json(&["services"]);
    let edges: Vec<_> = list(&map["edges"])
        .iter()
        .map(|it| json!([it["to"], it["calls"], it["unanswered"], it["external"]]))
        .collect();
    assert_eq!(edges, [json!(["stock", 0, 1, false]), json!(["api.example.com", 0, 1, true])]);
    assert_eq!(Report::of(&sandbox, &["--service", "api.example.com"]).names(), ["GET /"]);
}

fn one_name_in_two_namespaces_is_two_services(backend: Backend) {
    let sandbox = Sandbox::new(backend);
    let mut spans = Spans::new();
    spans.request("shop/api", "GET /a");
    spans.request("blog/api", "GET /b");
    spans.ingest(&sandbox);
    assert_eq!(Report::of(&sandbox, &["--service", "shop/api"]).changed(), ["GET /a"]);
    assert!(sandbox.fails(&["impact", "--service", "api"]).ends_with("  blog/api\n  shop/api\n"));
}

fn a_traced_query_joins_the_table_in_the_schema(backend: Backend) {
    let schema = "CREATE TABLE orders (id int);\nCREATE TABLE users (id int);\n";
    let (sandbox, mut spans) = (Sandbox::with_files(backend, &[("schema.sql", schema)]), Spans::new());
    for (route, query) in
        [("GET /orders", "SELECT * FROM public.Orders"), ("GET /users", "SELECT * FROM users")]
    {
        let request = spans.request("api", route);
        spans.span(
            "api",
            Some(request),
            CLIENT,
            "SELECT",
            &[("db.system", "postgresql"), ("db.statement", query)],
        );
    }
    spans.ingest(&sandbox);
    assert_eq!(Report::of(&sandbox, &["orders"]).names(), ["GET /orders"]);
}

fn a_traced_rpc_without_code_depends_on_its_contract(backend: Backend) {
    let proto = "syntax = \"proto3\";\npackage shop;\nmessage Item {\n  int32 id = 1;\n}\nmessage Empty {}\n\
        service Stock {\n  rpc Hold(Item) returns (Empty);\n  rpc Ping(Empty) returns (Empty);\n}\n";
    let (sandbox, mut spans) = (Sandbox::with_files(backend, &[("shop.proto", proto)]), Spans::new());
    for method in ["Hold", "Ping"] {
        let rpc = [("rpc.system", "grpc"), ("rpc.service", "shop.Stock"), ("rpc.method", method)];
        spans.span(&method.to_lowercase(), None, SERVER, &format!("shop.Stock/{method}"), &rpc);
    }
    spans.ingest(&sandbox);
    assert_eq!(Report::of(&sandbox, &["shop.proto:4"]).services(), ["hold"]);
}

on_both_stores!(
    a_traced_query_joins_the_table_in_the_schema,
    a_traced_rpc_without_code_depends_on_its_contract,
    each_service_is_joined_for_a_stated_reason,
    a_path_without_a_route_goes_to_the_most_literal_one,
    one_method_of_an_any_route_reaches_only_the_clients_of_that_method,
    traces_then_index_equals_index_then_traces,
    code_attributes_find_a_handler_that_no_framework_rule_does,
    an_unanswered_call_reaches_untraced_code,
    one_name_in_two_namespaces_is_two_services,
);
