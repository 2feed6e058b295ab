//! Which units are services, and the calls between them that proxies make.

use serde_json::Value;

use crate::support::{Backend, Sandbox};

const MAIN: &str = "package main\n\nfunc main() {}\n";
const SERVER: &str = "package main

import \"example.com/health\"

func main() { health.Mount() }
";
const HEALTH: &str = "package health

import \"net/http\"

func Mount() { http.HandleFunc(\"GET /alive\", func(http.ResponseWriter, *http.Request) {}) }
";
const SKAFFOLD: &str = "apiVersion: skaffold/v4beta1
kind: Config
build:
  artifacts:
    - {image: ledger, jib: {project: ledger}}
    - {image: mail, context: mail, buildpacks: {builder: any}}
";

fn map(files: &[(&str, &str)]) -> Value {
    let sandbox = Sandbox::new(Backend::Sqlite);
    files.iter().for_each(|(path, text)| _ = sandbox.write(path, text));
    sandbox.ok(&["index"]);
    sandbox.json(&["services"])
}

fn rows(list: &Value, columns: &[&str]) -> Vec<String> {
    let row = |it: &Value| {
        Vec::from_iter(columns.iter().map(|&column| it[column].to_string().replace('"', ""))).join(" ")
    };
    list.as_array().unwrap().iter().map(row).collect()
}

#[test]
fn base_images_scripts_fuzzers_and_libraries_are_no_services() {
    let map = map(&[
        ("docker/Dockerfile", "FROM golang\n"),
        ("images/runtime/Dockerfile", "FROM debian\n"),
        ("release.py", "if __name__ == '__main__':\n    print()\n"),
        ("tools/lint/go.mod", "module example.com/lint\n"),
        ("tools/lint/main.go", MAIN),
        ("fuzz/go.mod", "module example.com/fuzz\n"),
        ("fuzz/main.go", MAIN),
        ("health/go.mod", "module example.com/health\n"),
        ("health/health.go", HEALTH),
        ("stock/Dockerfile", "FROM example.test/runtime:1\n"),
        ("stock/go.mod", "module example.com/stock\n\nrequire example.com/health v0.0.0\n"),
        ("stock/main.go", SERVER),
        ("ratings/Dockerfile", "FROM php\n"),
        ("skaffold.yaml", SKAFFOLD),
        ("ledger/pom.xml", "<project/>\n"),
        ("mail/package.json", "{}\n"),
    ]);
    assert_eq!(
        rows(&map["services"], &["name", "endpoints"]),
        ["ledger 0", "mail 0", "ratings 0", "stock 1"]
    );
}

#[test]
fn a_call_through_a_proxy_is_two_calls() {
    let map = map(&[
        ("web/Dockerfile", "FROM nginx\n"),
        (
            "web/site.conf",
            "location /stock/ { proxy_pass http://stock/; }\nlocation /r/ { proxy_pass http://ratings/; }\n",
        ),
        ("ratings/Dockerfile", "FROM php\n"),
        ("stock/Dockerfile", "FROM node\n"),
        ("stock/app.js", "require('express')().get('/items', () => {});\n"),
        ("load/Dockerfile", "FROM node\n"),
        ("load/run.js", "fetch('http://web/stock/items');\nfetch('http://web/r/items');\n"),
    ]);
    assert_eq!(rows(&map["edges"], &["from", "to"]), ["load web", "web ratings", "web stock"]);
}
