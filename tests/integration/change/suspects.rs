//! The commits that could have broken an endpoint.

mod deployed;
mod evidence;

use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};

use super::{Repo, SHOP, list};
use crate::queries::spans::Spans;
use crate::support::{Backend, on_both_stores};

/// An order that each service served, this many hours ago, with these attributes on its spans.
fn deploy(repo: &Repo, hours_ago: i64, attribute: &str, orders: &str, stock: &str) {
    let mut spans = Spans::new();
    spans.time = Utc::now() - TimeDelta::hours(hours_ago);
    // Each deployment needs trace ids of its own.
    (0..hours_ago).for_each(|_| _ = spans.request("orders", "GET /orders"));
    spans.take();
    let order = spans.request("orders", "POST /orders");
    spans.call("orders", order, "stock", "POST /items");
    let mut export = spans.take();
    for resource in export["resourceSpans"].as_array_mut().unwrap() {
        let attributes = resource["resource"]["attributes"].as_array_mut().unwrap();
        let value = if attributes[0]["value"]["stringValue"] == "orders" { orders } else { stock };
        attributes.push(json!({"key": attribute, "value": {"stringValue": value}}));
    }
    repo.write("../spans.json", export.to_string());
    repo.ok(&["ingest", "traces", "../spans.json"]);
}

/// The first commit, and then one for each edit. With `mode`, each is indexed in it.
fn history(backend: Backend, mode: Option<&str>) -> (Repo, Vec<String>) {
    let repo = Repo::new(backend, &SHOP);
    let edits = [
        ("Raise the price", "orders/app.py", "return 3", "return 4"),
        ("Reserve more", "stock/app.py", "    return count - 1", "    count += 1\n    return count - 1"),
        ("Browse otherwise", "orders/app.py", "return []", "return [1]"),
        ("Explain", "orders/app.py", "return price()", "return price()  # in cents"),
        ("Upgrade", "stock/Dockerfile", "python", "python:3"),
        ("Not yet deployed", "orders/app.py", "return 4", "return 5"),
    ];
    let mut commits = vec![repo.git(&["rev-parse", "HEAD"])];
    for (subject, path, old, new) in edits {
        mode.into_iter().for_each(|mode| _ = repo.ok(&["index", "--mode", mode]));
        repo.edit(path, old, new);
        if subject == "Upgrade" {
            repo.write("stock/flags.json", "{}");
        }
        commits.push(repo.commit(subject));
    }
    repo.ok(&["index", "--mode", mode.unwrap_or("full")]);
    (repo, commits)
}

fn subjects(report: &Value) -> Vec<&str> {
    list(&report["suspects"]).iter().map(|it| it["subject"].as_str().unwrap()).collect()
}

on_both_stores!(commits_between_the_last_two_deployments_are_ranked_by_what_the_endpoint_needs);

fn commits_between_the_last_two_deployments_are_ranked_by_what_the_endpoint_needs(backend: Backend) {
    let (repo, commits) = history(backend, None);
    let ask = |more: &[&str]| repo.json(&[&["suspects", "POST /orders"], more].concat());
    let untraced = ask(&[]);
    assert_eq!((&untraced["ranges"][0]["chosen_by"], &untraced["examined"]), (&json!("recency"), &json!(7)));
    assert!(untraced["gaps"][0]["reason"].as_str().unwrap().contains("no two revisions"));

    deploy(&repo, 30, "vcs.ref.head.revision", &commits[0], &commits[0]);
    deploy(&repo, 2, "vcs.ref.head.revision", &commits[5], &commits[5][..8]);
    let report = ask(&[]);
    assert_eq!(subjects(&report), ["Raise the price", "Reserve more", "Upgrade"]);
    let hit = &report["suspects"][1]["hits"][0];
    assert_eq!(
        (&hit["name"], &hit["change"], &hit["service"]),
        (&json!("reserve"), &json!("body"), &json!("stock"))
    );
    assert_eq!(
        (&report["examined"], &report["suspects"][2]["files"]),
        (&json!(5), &json!(["stock/flags.json"]))
    );
    assert!(repo.ok(&["suspects", "POST /orders"]).starts_with("3 of 5 commits could reach POST /orders\n"));

    assert_eq!(subjects(&ask(&["--since", "HEAD~2"])), ["Not yet deployed", "Upgrade"]);
    assert_eq!(ask(&["--limit", "1"])["omitted"], 2);
    assert!(repo.fails(&["suspects", "POST /orders", "--since", "v9"]).contains("no revision `v9`"));
    assert!(repo.fails(&["suspects", "POST /order"]).contains("POST /orders"));
    let server = repo.serve(&[]);
    assert_eq!(ask(&["--server", server.url("API")])["suspects"], report["suspects"]);
    assert_eq!(server.get("/api/v1/suspects").0, 400);
}

#[test]
fn versions_are_found_by_their_tags_and_a_service_that_was_not_deployed_is_spared() {
    let (repo, commits) = history(Backend::Sqlite, None);
    repo.git(&["tag", "v1.0.0", &commits[0]]);
    repo.git(&["tag", "orders/v1.1.0", &commits[5]]);
    deploy(&repo, 30, "service.version", "1.0.0", "1.0.0");
    deploy(&repo, 20, "service.version", "1.1.0", "1.0.0");
    assert_eq!(subjects(&repo.json(&["suspects", "POST /orders"])), ["Raise the price"]);

    deploy(&repo, 10, "service.version", "1.0.0", "1.0.0");
    let rolled_back = repo.json(&["suspects", "POST /orders"]);
    assert_eq!(
        (subjects(&rolled_back), &rolled_back["ranges"][0]["until"]),
        (vec!["Raise the price"], &json!("1.0.0"))
    );

    deploy(&repo, 2, "service.version", "7.0.0", "1.0.0");
    let text = repo.ok(&["suspects", "POST /orders"]);
    assert!(
        text.starts_with("no commit could be examined") && text.contains("no revision `7.0.0`"),
        "{text}"
    );
}

#[test]
fn without_a_clone_the_answer_is_coarser_and_says_so() {
    for (mode, precision, expected) in
        [(None, "files", vec![1, 2, 3, 4, 5]), (Some("fast"), "generations", vec![2])]
    {
        let (repo, commits) = history(Backend::Postgres, mode);
        deploy(&repo, 30, "vcs.ref.head.revision", &commits[0], &commits[0]);
        deploy(&repo, 2, "vcs.ref.head.revision", &commits[5], &commits[5]);
        let server = repo.serve(&[]);
        std::fs::remove_dir_all(repo.root().join(".git")).unwrap();
        let (_, report) = server.get("/api/v1/suspects?endpoint=POST%20/orders");
        let place = |it: &Value| commits.iter().position(|id| it["commit"] == *id).unwrap();
        let mut found: Vec<_> = list(&report["suspects"]).iter().map(place).collect();
        found.sort_unstable();
        assert_eq!((found, &report["ranges"][0]["precision"]), (expected, &json!(precision)));
        assert!(report["gaps"].to_string().contains("there is no clone of repo here"));
        assert_eq!(server.get("/api/v1/suspects?endpoint=POST%20/orders&since=main").0, 400);
    }
}
