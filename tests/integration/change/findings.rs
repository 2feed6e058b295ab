//! What only code and traces together can say of a change.

use serde_json::json;

use super::{NOTHING, Repo, list, shop};
use crate::queries::spans::Spans;
use crate::support::{Backend, on_both_stores};

const REMOVED: [&str; 1] = ["high removed_endpoint_in_use"];
const IDLE: [&str; 1] = ["low removed_endpoint"];

on_both_stores!(a_route_in_use_cannot_go_unnoticed, callers_in_another_repository_count);

fn a_route_in_use_cannot_go_unnoticed(backend: Backend) {
    let repo = shop(backend, &[]);
    let after = |old, new| repo.after(&[("stock/app.py", old, new)]);
    let removed = after("@app.post('/items')\ndef add():\n    return reserve(1)\n", "");
    assert_eq!((removed.findings(), removed.risk()), (REMOVED.map(String::from).to_vec(), "high"));
    let finding = &removed.0["findings"][0];
    let caller = &finding["evidence"][0];
    assert_eq!(
        (&caller["service"], &caller["name"], &caller["calls"]),
        (&json!("orders"), &json!("POST /orders"), &json!(12))
    );
    assert!(
        finding["message"]
            .as_str()
            .unwrap()
            .contains("`POST /items` of `stock`; `orders` used it 12 times, last at 20")
    );
    assert!(finding["last_seen"].is_string() && !list(&caller["trace_ids"]).is_empty());
    assert!(removed.reached().contains(&"POST /orders".to_owned()));

    let renamed = after("post('/items')", "post('/stock')");
    assert_eq!(renamed.changed(), ["renamed POST /stock"]);
    assert_eq!((renamed.gaps().as_str(), &renamed.0["changed"][0]["entry_point"]), ("", &json!(false)));
    assert_eq!(renamed.0["findings"][0]["id"], finding["id"]);
    assert_eq!(
        after("@app.get('/items/featured')\n", "").findings(),
        REMOVED,
        "`/items/<id>` does not stand in for it"
    );
    assert_eq!(after("@app.get('/export')\n", "").findings(), IDLE, "nobody calls it");
    repo.git(&["mv", "stock/app.py", "stock/api.py"]);
    assert_eq!(repo.after(&[("stock/api.py", "<id>", "<key>")]).findings(), NOTHING);
}

#[test]
fn a_prefix_in_another_file_renames_the_route_that_code_still_requests() {
    let app = "const express = require('express');\nconst items = require('./items');\nconst app = express();\napp.use('/v1', items);\n";
    let items = "const router = require('express').Router();\nrouter.get('/items', (req, res) => {\n  res.send(1);\n});\nmodule.exports = router;\n";
    let client = "import requests\ndef browse():\n    return requests.get('http://stock/v1/items')\n";
    let files = [
        ("stock/package.json", "{\"dependencies\": {\"express\": \"5\"}}"),
        ("stock/app.js", app),
        ("stock/items.js", items),
        ("web/Dockerfile", "FROM python\n"),
        ("web/app.py", client),
    ];
    let repo = Repo::indexed(Backend::Sqlite, &files);
    let prefix = ("stock/app.js", "/v1", "/v2");
    let report = repo.after(&[prefix]);
    assert_eq!(report.findings(), REMOVED);
    assert!(report.changed().contains(&"renamed GET /v2/items".to_owned()), "{:?}", report.changed());
    assert_eq!(report.0["findings"][0]["evidence"][0]["sites"][0]["line"], 3);
    assert_eq!(repo.after(&[prefix, ("web/app.py", "/v1", "/v2")]).findings(), ["medium removed_endpoint"]);
    assert_eq!(
        repo.after(&[("stock/items.js", "send(1)", "send(2)")]).rows("changed", &["change", "kind"]),
        ["body function"]
    );
}

#[test]
fn a_topic_in_use_cannot_lose_its_producer_or_its_consumer() {
    let producer = "from kafka import KafkaProducer\nproducer = KafkaProducer()\ndef place():\n    producer.send('placed', b'1')\n    return 1\n";
    let consumer = "from kafka import KafkaConsumer\ndef mail():\n    for message in KafkaConsumer('placed'):\n        print(message)\n";
    let files = [
        ("orders/Dockerfile", ""),
        ("orders/a.py", producer),
        ("mailer/Dockerfile", ""),
        ("mailer/a.py", consumer),
    ];
    let (repo, mut spans) = (Repo::indexed(Backend::Sqlite, &files), Spans::new());
    for _ in 0..4 {
        let order = spans.request("orders", "POST /orders");
        spans.message("orders", order, "placed", "mailer");
    }
    spans.ingest(&repo);
    let silent = repo.after(&[("orders/a.py", "    producer.send('placed', b'1')\n", "")]);
    assert_eq!(
        (silent.findings(), &silent.0["findings"][0]["calls"]),
        (REMOVED.map(String::from).to_vec(), &json!(4))
    );
    assert_eq!(
        silent.rows("services", &["name"]),
        ["mailer", "orders"],
        "the base shows who loses the message"
    );
    let deaf = repo.after(&[("mailer/a.py", "'placed'", "'created'")]);
    assert_eq!(
        (deaf.findings(), &deaf.0["findings"][0]["evidence"][0]["service"]),
        (REMOVED.map(String::from).to_vec(), &json!("orders"))
    );
    assert_eq!(repo.after(&[("orders/a.py", "b'1'", "b'2'")]).findings(), NOTHING);
}

#[test]
fn a_signature_is_a_finding_only_where_a_call_no_longer_fits() {
    let cart = "from tax import rate\n\ndef total():\n    return rate(1) + 1\n\ndef preview():\n    return rate(2)\n";
    let repo = Repo::indexed(
        Backend::Sqlite,
        &[("tax.py", "def rate(amount):\n    return amount\n"), ("cart.py", cart)],
    );
    let stale = |edits: &[_]| {
        let report = repo.after(edits);
        let callers = list(&report.0["findings"]).iter().flat_map(|it| list(&it["evidence"]));
        Vec::from_iter(
            callers.map(|it| format!("{}:{}", it["name"].as_str().unwrap(), it["sites"][0]["line"])),
        )
    };
    let required = ("tax.py", "(amount)", "(amount, region)");
    assert_eq!(stale(&[required, ("cart.py", "rate(1)", "rate(\n1, 'eu')")]), ["preview:8"]);
    assert_eq!(stale(&[required, ("cart.py", "+ 1", "+ 2"), ("cart.py", "(2)", "(2, 'eu')")]), ["total:4"]);
    assert_eq!(stale(&[("tax.py", "(amount)", "(amount: int, region: str = 'eu') -> int")]), NOTHING);
}

fn callers_in_another_repository_count(backend: Backend) {
    let library = "package money\n\nfunc Round(cents int) int {\n\treturn cents\n}\n";
    let repo = Repo::indexed(backend, &[("go.mod", "module example.com/money\n"), ("money.go", library)]);
    repo.write("../billing/go.mod", "module billing\n\nrequire example.com/money v1.0.0\n");
    repo.write(
        "../billing/main.go",
        "package main\n\nimport \"example.com/money\"\n\nfunc main() {\n\tmoney.Round(1)\n}\n",
    );
    repo.ok(&["index", "../billing"]);
    for (old, new) in [("cents int", "cents, step int"), ("cents int", "cents int64"), ("Round", "Nearest")] {
        let report = repo.after(&[("money.go", old, new)]);
        assert_eq!(report.findings(), ["medium callers_not_updated"], "{new}");
        assert_eq!(report.0["findings"][0]["evidence"][0]["repo"], "billing");
        assert!(report.reached().contains(&"main".to_owned()));
    }
    let renamed = [("money.go", "(cents", "(amount"), ("money.go", "return cents", "return amount")];
    assert_eq!(repo.after(&renamed).findings(), NOTHING, "a parameter's name is no part of a call");
}

#[test]
fn a_busy_endpoint_needs_a_test_that_reaches_it() {
    let helper_test = "from app import reserve\ndef test_reserve():\n    assert reserve(1) == 0\n";
    let order_test = "from app import place\ndef test_place():\n    assert place()\n";
    let config = "[change]\nbusy_calls = 10\n";
    let repo = shop(
        Backend::Sqlite,
        &[("blastline.toml", config), ("stock/test_app.py", helper_test), ("orders/test_app.py", order_test)],
    );
    assert_eq!(repo.after(&[("orders/app.py", "return 3", "return 4")]).findings(), NOTHING, "tested");
    assert_eq!(
        repo.after(&[("stock/app.py", "'new'", "'old'")]).findings(),
        NOTHING,
        "three calls are not busy"
    );
    let report = repo.after(&[("stock/app.py", "count - 1", "count - 2")]);
    assert_eq!(report.findings(), ["medium untested_busy_endpoint"]);
    assert_eq!(
        (&report.0["findings"][0]["subject"]["name"], &report.0["findings"][0]["calls"]),
        (&json!("POST /items"), &json!(12))
    );
}

#[test]
fn a_route_that_only_probes_call_is_in_use() {
    let routes = "@app.get('/healthz')\n@app.get('/livez')\n@app.get('/up')\n@app.get('/export')";
    let app = super::STOCK.replace("@app.get('/export')", routes);
    let (repo, mut spans) =
        (Repo::indexed(Backend::Sqlite, &[super::SHOP[0], ("stock/app.py", &app)]), Spans::new());
    let probe =
        [("http.request.method", "GET"), ("http.route", "/up"), ("user_agent.original", "kube-probe/1.31")];
    for _ in 0..4 {
        spans.request("stock", "GET /healthz");
        spans.span("stock", None, crate::queries::spans::SERVER, "GET /up", &probe);
    }
    spans.ingest(&repo);
    let without = |path: &str| repo.after(&[("stock/app.py", &format!("@app.get('{path}')\n"), "")]);
    for path in ["/healthz", "/up"] {
        let report = without(path);
        assert_eq!(report.findings(), REMOVED, "{path}");
        let message = report.rows("findings", &["message"]).concat();
        assert!(message.contains("health checks or synthetic callers used it 4 times"), "{message}");
    }
    assert_eq!(without("/livez").findings(), IDLE);
}

#[test]
fn an_endpoint_whose_calls_may_have_overflowed_does_not_pass_as_idle() {
    let capped = [&super::SHOP[..], &[("blastline.toml", "[traces]\nmax_operations = 2\n")]].concat();
    let (repo, mut spans) = (Repo::indexed(Backend::Sqlite, &capped), Spans::new());
    spans.request("orders", "POST /orders");
    for route in ["POST /items", "GET /items/featured", "GET /items/{id}", "GET /export"] {
        spans.request("stock", route);
    }
    spans.ingest(&repo);
    let routes = ["post('/items')", "get('/items/featured')", "get('/items/<id>')", "get('/export')"];
    let risks =
        routes.map(|it| repo.after(&[("stock/app.py", &format!("@app.{it}\n"), "")]).risk().to_owned());
    assert!(
        risks.iter().all(|it| it == "high" || it == "unknown") && risks.contains(&"unknown".into()),
        "{risks:?}"
    );
    assert_eq!(repo.after(&[("orders/app.py", "@app.get('/orders')\n", "")]).risk(), "low");
}

#[test]
fn an_endpoint_whose_spans_name_no_environment_does_not_pass_as_idle_in_one() {
    let (repo, mut spans) = (Repo::indexed(Backend::Sqlite, &super::SHOP), Spans::new());
    spans.request("stock", "GET /export");
    spans.environment = Some("production");
    spans.request("orders", "POST /orders");
    spans.ingest(&repo);
    repo.edit("stock/app.py", "@app.get('/export')\n", "");
    let report = repo.impact(&["--env", "production"]);
    assert_eq!(report.risk(), "unknown");
    assert!(report.gaps().contains("spans of stock name no environment"), "{}", report.gaps());
}

#[test]
fn a_route_whose_file_is_no_longer_imported_is_removed() {
    let files = [
        ("web/Dockerfile", "FROM python\n"),
        ("web/app.py", "from flask import Flask\napp = Flask('a')\n"),
        ("web/routes/__init__.py", "from . import pay\n"),
        ("web/routes/pay.py", "from app import app\n@app.get('/pay')\ndef pay():\n    return '1'\n"),
        ("web/extra.py", "from app import app\n@app.get('/extra')\ndef extra():\n    return '1'\n"),
        ("web/admin.py", "import extra\n"),
        ("web/main.py", "from app import app\nimport routes\nimport admin\nimport extra\napp.run()\n"),
    ];
    let repo = Repo::indexed(Backend::Sqlite, &files);
    let mut spans = Spans::new();
    spans.request("web", "GET /pay");
    spans.request("web", "GET /extra");
    spans.ingest(&repo);

    let lost = repo.after(&[("web/main.py", "import routes\n", "")]);
    assert_eq!(lost.findings(), REMOVED);
    assert_eq!(lost.0["findings"][0]["subject"]["name"], "GET /pay");
    assert_eq!(
        repo.after(&[("web/main.py", "import extra\n", "")]).findings(),
        NOTHING,
        "admin still loads it"
    );
}
