//! Every tool, through the official SDK.

use serde_json::{Value, json};

use super::agent::{Agent, LEGACY, MODERN};
use super::{assert_says, column, names, shop};
use crate::queries::traffic;
use crate::support::{Backend, Sandbox, on_both_stores};

on_both_stores!(every_tool_answers_over_http_in_both_generations);

const PATCH: &str =
    "--- a/shop/tax.py\n+++ b/shop/tax.py\n@@ -1,2 +1,2 @@\n def rate():\n-    return 1.2\n+    return 1.3\n";

fn committed(backend: Backend) -> Sandbox {
    let sandbox = shop(backend);
    sandbox.git(&["init"]);
    sandbox.commit("Open the shop");
    sandbox
}

/// Calls each tool that is listed. What is expected first must be in the answer's first line.
fn call_every_tool(agent: &mut Agent) {
    let calls: [(&str, Value, &[&str]); 16] = [
        ("get_context", json!({"task": "gross price"}), &["most relevant", "return amount * rate()"]),
        ("search_symbols", json!({"query": "voucher"}), &["1 result", "Discount class shop/prices.py:8"]),
        ("get_logic_slice", json!({"target": "gross_price"}), &["depends on 1 definition", "return 1.2"]),
        (
            "find_importers",
            json!({"target": "rate", "edge_kinds": ["calls"]}),
            &["1 direct user", "gross_price"],
        ),
        (
            "get_class_hierarchy",
            json!({"target": "Discount"}),
            &["1 above it, 1 below it", "Clearance extends Discount"],
        ),
        (
            "get_dependency_graph",
            json!({"file": "shop/cart.py"}),
            &["depends on 1 file", "static Rule and gross_price"],
        ),
        ("get_related_files", json!({"targets": ["shop/tax.py"]}), &["related files", "shop/prices.py"]),
        ("find_path", json!({"from": "checkout", "to": "rate"}), &["3 steps", "total calls gross_price"]),
        ("get_runtime_traffic", json!({"target": "rate"}), &["1 endpoint", "POST /checkout"]),
        (
            "get_blast_radius",
            json!({"targets": ["shop/tax.py:2"]}),
            &["rate reaches 1 endpoint", "test_gross"],
        ),
        ("get_pr_impact", json!({"patch": PATCH}), &["1 endpoint", "POST /checkout"]),
        ("get_affected_tests", json!({"targets": ["rate"]}), &["1 test", "pytest", "tests/test_prices.py"]),
        ("get_service_map", json!({}), &["1 service", "repo"]),
        ("get_drift", json!({}), &["", "no traces"]),
        (
            "get_regressions",
            json!({}),
            &["no deployment of the last 2d could be judged", "no spans have come"],
        ),
        ("get_index_status", json!({}), &["1 repository", "8 files"]),
    ];
    let tools = agent.greeting["tools"].clone();
    assert_eq!(column(&tools, "name"), calls.each_ref().map(|call| call.0));
    for ((name, arguments, expected), tool) in calls.into_iter().zip(tools.as_array().unwrap()) {
        let (schema, given) = (&tool["inputSchema"], arguments.as_object().unwrap());
        assert!(given.keys().all(|key| schema["properties"][key]["description"].is_string()), "{tool:#}");
        assert!(
            schema["required"]
                .as_array()
                .unwrap()
                .iter()
                .all(|key| given.contains_key(key.as_str().unwrap()))
        );
        assert!(!schema.to_string().contains("$ref") && tool["description"].as_str().unwrap().len() < 140);
        let text = agent.ok(name, arguments);
        assert_says(text.lines().next().unwrap(), &expected[..1]);
        assert_says(&text, expected);
    }
}

#[test]
fn every_tool_answers_on_stdio_in_both_generations_with_no_set_up() {
    for (mode, version) in [(MODERN, "2026-07-28"), (LEGACY, "2025-11-25")] {
        let sandbox = committed(Backend::Sqlite);
        let mut agent = Agent::on_stdio(&sandbox, mode);
        assert_eq!(agent.greeting["version"], version);
        call_every_tool(&mut agent);
        assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
    }
}

fn every_tool_answers_over_http_in_both_generations(backend: Backend) {
    let sandbox = committed(backend);
    sandbox.ok(&["index"]);
    let token = sandbox.ok(&["token", "create", "agent", "--scope", "read"]);
    let server = sandbox.serve(&[]);
    for (mode, version) in [(MODERN, "2026-07-28"), (LEGACY, "2025-11-25")] {
        let mut agent = Agent::over_http(&sandbox, &server, mode, &[token.trim()]);
        assert_eq!(agent.greeting["version"], version);
        call_every_tool(&mut agent);
        assert_says(&agent.fails("get_pr_impact", json!({"diff": "HEAD"})), &["no checkout", "`patch`"]);
    }
}

#[test]
fn answers_follow_the_agents_edits() {
    let sandbox = committed(Backend::Sqlite);
    let mut agent = Agent::on_stdio(&sandbox, MODERN);
    assert_says(&agent.ok("find_importers", json!({"target": "exemptions"})), &["0 direct users"]);
    let file = sandbox
        .write("shop/tax.py", "def rate():\n    return exemptions()\n\ndef exemptions():\n    return []\n");
    let absolute = format!("{}:5", file.canonicalize().unwrap().display());
    assert_says(&agent.ok("find_importers", json!({"target": absolute})), &["exemptions has 1 direct user"]);
    assert_says(&agent.ok("get_pr_impact", json!({})), &["rate", "POST /checkout"]);
    assert_says(&agent.ok("get_affected_tests", json!({"diff": "HEAD"})), &["tests/test_prices.py"]);

    // The status never indexes, so only the watch can have found this file.
    sandbox.write("shop/new.py", "");
    let deadline = std::time::Instant::now() + std::time::Duration::from_secs(120);
    while !agent.ok("get_index_status", json!({})).contains("9 files") {
        assert!(std::time::Instant::now() < deadline, "the new file was never indexed");
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
}

#[test]
fn tools_show_production_and_errors_say_how_to_ask_again() {
    let (sandbox, _) = traffic::shop(Backend::Sqlite);
    let mut agent = Agent::on_store(&sandbox);
    let traffic = agent.ok("get_runtime_traffic", json!({"target": "reserve", "env": "production"}));
    assert_says(
        &traffic,
        &["reserve: 5 calls seen at 1 endpoint", "20% errors", "is called by orders POST /orders"],
    );
    assert_says(&agent.ok("get_drift", json!({})), &["GET /export"]);
    assert_says(
        &agent.ok("get_blast_radius", json!({"service": "stock"})),
        &["an outage of stock", "POST /checkout"],
    );
    let found = agent.result("search_symbols", json!({"query": "reserve", "limit": "1", "format": "json"}));
    assert_eq!(names(&found["structuredContent"]), ["reserve"]);

    assert_says(&agent.fails("get_logic_slice", json!({"target": "reserv"})), &["did you mean:\n reserve"]);
    assert_says(
        &agent.fails("get_logic_slice", json!({"target": "app"})),
        &["one of:", "repo:stock/app.py::app"],
    );
    assert_says(&agent.fails("find_path", json!({"from": "add"})), &["missing parameter `to`"]);
    let kinds = json!({"target": "add", "edge_kinds": ["invokes"]});
    assert_says(&agent.fails("find_importers", kinds), &["`invokes`", "`calls`"]);
    assert_says(
        agent.result("get_everything", json!({}))["refused"].as_str().unwrap(),
        &["unknown tool", "get_context"],
    );
}

#[test]
fn a_long_answer_is_cut_says_so_and_goes_on() {
    let routes = (0..400)
        .map(|at| format!("@app.get('/a/rather/long/path/number/{at}')\ndef view{at}():\n    shared()\n"));
    let source = format!(
        "from flask import Flask\napp = Flask(__name__)\ndef shared(): pass\n{}",
        routes.collect::<String>()
    );
    let sandbox = Sandbox::with_files(Backend::Sqlite, &[("app.py", &source)]);
    let mut agent = Agent::on_stdio(&sandbox, MODERN);
    let (mut all, mut arguments) = (String::new(), json!({"targets": "shared", "limit": 300}));
    loop {
        let page = agent.ok("get_blast_radius", arguments.clone());
        assert!(page.len() < 16_200, "{}", page.len());
        all.push_str(&page);
        let Some((_, rest)) = page.rsplit_once("ask again with cursor ") else { break };
        arguments["cursor"] = rest.split_whitespace().next().into();
    }
    let wanted: Vec<_> =
        (0..400).flat_map(|at| [format!("/number/{at} "), format!("view{at} app.py")]).collect();
    assert_says(&all, &Vec::from_iter(wanted.iter().map(String::as_str)));
    assert_says(
        &agent.fails("get_blast_radius", json!({"targets": "shared", "format": "json"})),
        &["past the bound"],
    );
}
