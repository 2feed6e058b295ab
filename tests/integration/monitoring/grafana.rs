//! The node graph, and the dashboard that reads it.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::queries::traffic::shop;
use crate::support::{Backend, Sandbox, Server, project_root};

const ROUTE: &str = "/api/v1/grafana/node-graph";

/// The answer, checked for all that the panel fails without.
#[track_caller]
fn node_graph(server: &Server, query: &str) -> Value {
    let (status, graph) = server.get(&format!("{ROUTE}?{query}"));
    assert_eq!(status, 200, "{graph}");
    let ids = |part: &str| {
        let ids: BTreeSet<_> = rows(&graph[part]).map(|it| it["id"].as_str().unwrap()).collect();
        assert!(!ids.is_empty(), "with no rows, `{part}` would have no fields");
        assert_eq!(ids.len(), rows(&graph[part]).count());
        ids
    };
    let (nodes, _) = (ids("nodes"), ids("edges"));
    assert!(
        rows(&graph["edges"])
            .flat_map(|it| [&it["source"], &it["target"]])
            .all(|it| nodes.contains(it.as_str().unwrap()))
    );
    for node in rows(&graph["nodes"]) {
        let arcs = node.as_object().unwrap().iter().filter(|(name, _)| name.starts_with("arc__"));
        assert!((arcs.map(|(_, share)| share.as_f64().unwrap()).sum::<f64>() - 1.0).abs() < 1e-9, "{node}");
    }
    graph
}

fn rows(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

fn node<'a>(graph: &'a Value, title: &str) -> &'a Value {
    rows(&graph["nodes"]).find(|it| it["title"] == title).unwrap_or_else(|| panic!("no {title} in {graph:#}"))
}

/// Each as `source -> target: main statistic`, by title.
fn edges(graph: &Value) -> BTreeSet<String> {
    let title = |id: &Value| rows(&graph["nodes"]).find(|it| it["id"] == *id).unwrap()["title"].clone();
    let said =
        |it: &Value| format!("{} -> {}: {}", title(&it["source"]), title(&it["target"]), it["mainstat"]);
    rows(&graph["edges"]).map(|it| said(it).replace('"', "")).collect()
}

#[test]
fn the_map_has_services_datastores_and_callers_with_their_traffic() {
    let (sandbox, _) = shop(Backend::Sqlite);
    let graph = node_graph(&sandbox.serve(&[]), "target=&env=production");
    let expected = [
        "(outside) -> orders: 1 call",
        "(outside) -> stock: 1 call",
        "(outside) -> web: 20 calls",
        "orders -> mailer: 10 calls",
        "orders -> stock: 6 calls",
        "stock -> redis://cache: 5 calls",
        "web -> orders: 10 calls",
    ];
    assert_eq!(edges(&graph), expected.map(str::to_owned).into());
    assert_eq!(node(&graph, "stock")["arc__errors"], 0.142857);
    assert_eq!(node(&graph, "stock")["secondarystat"], "14% errors");
}

#[test]
fn a_radius_keeps_its_endpoints_and_their_paths_under_any_limit() {
    let (sandbox, _) = shop(Backend::Sqlite);
    sandbox.write("stock/more.py", "from app import reserve\ndef one(): reserve()\ndef two(): one()\n");
    sandbox.ok(&["index"]);
    let server = sandbox.serve(&[]);
    let whole = node_graph(&server, "target=reserve&env=production");
    assert_eq!(node(&whole, "reserve")["arc__changed"], 1.0);
    assert!(edges(&whole).contains("two -> one: calls"), "{:?}", edges(&whole));
    let dashes =
        |kind: &str| &rows(&whole["edges"]).find(|it| it["detail__kind"] == kind).unwrap()["strokeDasharray"];
    assert_eq!([dashes("calls"), dashes("runtime_calls")], ["5 5", "none"]);

    let cut = node_graph(&server, "target=reserve&env=production&limit=1");
    assert!(
        edges(&cut).contains("POST /checkout -> POST /orders: 10 calls")
            && edges(&cut).contains("add -> reserve: calls")
    );
    assert!(cut["gaps"].to_string().contains("2 more are not drawn"), "{}", cut["gaps"]);
    assert_eq!(node(&node_graph(&server, "service=stock"), "POST /checkout")["subtitle"], "web");
    assert_eq!(server.get(&format!("{ROUTE}?target=absent")).0, 404);
}

#[test]
fn an_empty_store_and_a_target_that_reaches_nothing_can_be_drawn() {
    let sandbox = Sandbox::with_files(Backend::Sqlite, &[("app.py", "def lonely(): ...\n")]);
    let empty = node_graph(&sandbox.serve(&[]), "");
    assert_eq!(node(&empty, "Nothing yet")["detail__kind"], "placeholder");
    sandbox.ok(&["index"]);
    let lonely = node_graph(&sandbox.serve(&[]), "target=lonely");
    assert_eq!(rows(&lonely["nodes"]).map(|it| &it["title"]).collect::<Vec<_>>(), ["lonely"]);
    assert_eq!(lonely["edges"][0]["detail__kind"], "placeholder");
}

#[test]
fn every_column_of_the_dashboard_is_in_the_answer_with_its_type() {
    let (sandbox, _) = shop(Backend::Sqlite);
    sandbox.write("stock/job.rb", "");
    sandbox.ok(&["index"]);
    let server = sandbox.serve(&[]);
    let dashboard =
        std::fs::read_to_string(project_root().join("deploy/grafana/dashboards/blastline.json")).unwrap();
    let dashboard: Value = serde_json::from_str(&dashboard).unwrap();
    let variable = |reference: &Value| {
        let found = rows(&dashboard["templating"]["list"])
            .find(|it| *reference == format!("${{{}}}", it["name"].as_str().unwrap()));
        found.unwrap()["current"]["value"].as_str().unwrap()
    };
    let queries: Vec<_> = rows(&dashboard["panels"]).flat_map(|panel| rows(&panel["targets"])).collect();
    assert_eq!(
        queries.iter().filter(|it| it["format"].as_str().unwrap().starts_with("node-graph-")).count(),
        2
    );
    for query in queries {
        assert_eq!(query["url"], ROUTE);
        let pairs = rows(&query["url_options"]["params"])
            .map(|it| format!("{}={}&", it["key"].as_str().unwrap(), variable(&it["value"])));
        let unset: String = pairs.collect();
        let graphs =
            [node_graph(&server, &unset), node_graph(&server, &unset.replace("target=", "target=reserve"))];
        let found: Vec<_> =
            graphs.iter().flat_map(|graph| rows(&graph[query["root_selector"].as_str().unwrap()])).collect();
        assert!(!found.is_empty(), "{query}");
        for column in rows(&query["columns"]) {
            let has_type = if column["type"] == "number" { Value::is_number } else { Value::is_string };
            assert!(found.iter().all(|row| has_type(&row[column["selector"].as_str().unwrap()])), "{column}");
        }
    }
}
