//! Calls between services and repositories, from source alone.

use serde_json::json;

use super::{NOTHING, Report, list};
use crate::support::{Backend, Sandbox, on_both_stores};

fn server(route: &str) -> String {
    format!(
        "from flask import Flask\napp = Flask(__name__)\n\n@app.get('{route}')\ndef handle():\n    return ''\n"
    )
}

/// Each function requests one URL, given as a Python expression.
fn client(requests: &[(&str, &str)]) -> String {
    let functions =
        requests.iter().map(|(name, url)| format!("def {name}(id, base):\n    return requests.get({url})\n"));
    format!("import os\nimport requests\n{}", functions.collect::<String>())
}

fn service(sandbox: &Sandbox, folder: &str, source: &str) {
    sandbox.write(&format!("{folder}/Dockerfile"), "FROM python\n");
    sandbox.write(&format!("{folder}/app.py"), source);
}

fn the_host_or_its_variable_chooses_among_services(backend: Backend) {
    let sandbox = Sandbox::new(backend);
    service(&sandbox, "carts", &server("/items/<id>"));
    service(&sandbox, "stock", &server("/items/<id>"));
    let requests = [
        ("by_host", "f'http://carts:8080/items/{id}'"),
        ("by_cluster_name", "f'http://carts.shop.svc.cluster.local/items/{id}'"),
        ("by_variable_name", "os.environ['CARTS_URL'] + '/items/7'"),
        ("by_variable_value", "os.environ['BASKET'] + '/items/7'"),
        ("other_service", "f'http://stock/items/{id}'"),
        ("outside", "f'https://carts.example.com/items/{id}'"),
        ("undecided", "f'{base}/items/{id}'"),
    ];
    service(&sandbox, "web", &client(&requests));
    let compose = "services:\n  web:\n    build: web\n    environment:\n      BASKET: http://carts:8080\n  carts:\n    build: carts\n";
    sandbox.write("compose.yaml", compose);

    let report = Report::of(&sandbox, &["carts/app.py:6"]);
    assert_eq!(
        report.names(),
        ["GET /items/{id}", "by_cluster_name", "by_host", "by_variable_name", "by_variable_value"]
    );
    assert_eq!(report.services(), ["carts", "web"]);
    assert_eq!(
        report.gaps(),
        ["web requests `GET /items/{}`, which fits more than one endpoint, in carts and stock"]
    );
    let request = &report.node("by_host")["path"][1];
    assert_eq!(
        (&request["kind"], &request["target"]),
        (&json!("requests"), &report.node("GET /items/{id}")["id"])
    );
    assert_eq!(report.node("by_host")["depth"], 2);
    assert_eq!(Report::of(&sandbox, &["carts/app.py:6", "--max-depth", "2"]).names(), report.names());

    let needs = Report::of(&sandbox, &["other_service", "--direction", "dependencies"]);
    assert_eq!(
        (needs.services(), &needs.node("handle")["file"]),
        (vec!["stock", "web"], &json!("stock/app.py"))
    );
    assert!(
        sandbox
            .fails(&["impact", "GET /items/{id}"])
            .contains("  carts GET /items/{id}\n  stock GET /items/{id}\n")
    );
    assert_eq!(Report::of(&sandbox, &["stock GET /items/{id}"]).names(), ["other_service"]);
}

fn an_unknown_start_may_hide_a_prefix(backend: Backend) {
    let sandbox = Sandbox::new(backend);
    service(&sandbox, "carts", &server("/api/v1/cart"));
    service(
        &sandbox,
        "web",
        &client(&[("open_start", "base + '/cart'"), ("known_start", "'http://carts/cart'")]),
    );
    assert_eq!(Report::of(&sandbox, &["handle"]).names(), ["GET /api/v1/cart", "open_start"]);
}

const PRODUCER: &str = "\
from kafka import KafkaProducer
producer = KafkaProducer()

def announce():
    producer.send('orders', b'')
";

const CONSUMER: &str = "\
from kafka import KafkaConsumer

def listen():
    for message in KafkaConsumer('orders'):
        print(message)
";

fn repositories_join_in_any_order(backend: Backend) {
    let index = |order: [&str; 3]| {
        let sandbox = Sandbox::new(backend);
        service(&sandbox, "../carts", &server("/cart"));
        service(&sandbox, "../web", &(client(&[("load", "'http://carts/cart'")]) + PRODUCER));
        service(&sandbox, "../mail", CONSUMER);
        order.iter().for_each(|repo| _ = sandbox.ok(&["index", &format!("../{repo}")]));
        sandbox
    };
    let (sandbox, reversed) = (index(["carts", "web", "mail"]), index(["mail", "web", "carts"]));
    assert_eq!(sandbox.ok(&["export"]), reversed.ok(&["export"]));
    assert_eq!(Report::of(&sandbox, &["carts:app.py:6"]).node("load")["repo"], "web");
    assert_eq!(Report::of(&sandbox, &["../carts/app.py:6"]).services(), ["carts", "web"]);
    assert!(sandbox.fails(&["impact", "app.py:1"]).contains("  carts:app.py:1\n  mail:app.py:1\n"));

    let sent = Report::of(&sandbox, &["announce"]);
    assert_eq!((sent.services(), &sent.node("listen")["async"]), (vec!["mail", "web"], &json!(true)));
    assert_eq!(list(&sent.0["impacted"]).iter().filter(|node| node["kind"] == "topic").count(), 1);
    assert!(!Report::of(&sandbox, &["listen"]).names().contains(&"announce"));
    assert_eq!(Report::of(&sandbox, &["orders"]).node("announce")["async"], false);

    let map = sandbox.json(&["services"]);
    let edges: Vec<_> = list(&map["edges"])
        .iter()
        .map(|it| json!([it["from"], it["to"], it["via"], it["calls"], it["in_code"]]))
        .collect();
    assert_eq!(edges, [json!(["web", "carts", null, 0, true]), json!(["web", "mail", "orders", 0, true])]);

    sandbox.write("../carts/app.py", server("/basket"));
    sandbox.ok(&["index", "../carts"]);
    assert_eq!(Report::of(&sandbox, &["handle"]).names(), ["GET /basket"]);
}

fn a_library_shows_through_the_services_that_use_it(backend: Backend) {
    let main = |call: &str| {
        format!("package main\n\nimport \"example.com/money\"\n\nfunc main() {{ money.{call}() }}\n")
    };
    let sandbox = Sandbox::new(backend);
    sandbox.write("../money/go.mod", "module example.com/money\n");
    sandbox.write("../money/money.go", "package money\n\nfunc Round() {}\n\nfunc Split() {}\n");
    for (repo, call) in [("till", "Round"), ("payroll", "Split")] {
        sandbox.write(
            &format!("../{repo}/go.mod"),
            format!("module example.com/{repo}\n\nrequire example.com/money v1.0.0\n"),
        );
        sandbox.write(&format!("../{repo}/main.go"), main(call));
    }
    ["till", "money", "payroll"].iter().for_each(|repo| _ = sandbox.ok(&["index", &format!("../{repo}")]));
    let report = Report::of(&sandbox, &["Round"]);
    assert_eq!((report.names(), report.services()), (vec!["main"], vec!["till"]));
    assert_eq!(report.node("main")["path"][0]["kind"], "calls");
}

fn a_table_reaches_another_repository_unless_that_has_its_own(backend: Backend) {
    let sandbox = Sandbox::new(backend);
    for repo in ["schema", "blog"] {
        sandbox.write(&format!("../{repo}/users.sql"), "CREATE TABLE users (id int);\n");
    }
    for repo in ["reports", "blog"] {
        sandbox.write(
            &format!("../{repo}/q.py"),
            format!("def {repo}(db):\n    db.execute('SELECT id FROM users')\n"),
        );
    }
    ["schema", "blog", "reports"].iter().for_each(|repo| _ = sandbox.ok(&["index", &format!("../{repo}")]));
    assert_eq!(Report::of(&sandbox, &["schema:users.sql"]).names(), ["reports"]);
    assert_eq!(Report::of(&sandbox, &["reports:q.py"]).names(), NOTHING);
}

on_both_stores!(
    the_host_or_its_variable_chooses_among_services,
    an_unknown_start_may_hide_a_prefix,
    repositories_join_in_any_order,
    a_library_shows_through_the_services_that_use_it,
    a_table_reaches_another_repository_unless_that_has_its_own,
);
