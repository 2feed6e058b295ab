//! What the source keeps secret stays with the source.

use std::fs;

use base64::Engine as _;
use serde_json::Value;

use super::send;
use crate::support::{Backend, Sandbox, on_both_stores};

/// Every secret below holds this, in one case or another. No host here is ever contacted.
const MARK: &str = "sesame";

const PYTHON: &str = r#""""Posts to https://hooks.example.com/services/sesame, with password=sesame."""
import os, boto3, pika, requests
from flask import Flask
app = Flask(__name__)
API_KEY = "sesame"
BOT = "110201543:AAsesame7Qk29ZpL0aB"

# TOKEN = "sesame"
def notify():
    requests.post("https://hooks.example.com/services/T01/sesame")
    requests.post("https://sesame7q2k9z4p1.relay.example.com/")
    requests.get("https://ann:sesame@chat.example.com/send?key=sesame", headers={"X-Key": API_KEY})
    requests.get("https://ann:open/sesame@chat.example.com/send")
    requests.get(f"{os.environ['CHAT_URL']}/bot{BOT}/send")
    requests.post("https://hooks.site/sesame")
    requests.get(os.path.expandvars("http://ann:sesame@stock") + "/items")
    requests.post("http://flows:5678/webhook/sesame")
    boto3.client("sqs").send_message(QueueUrl="https://sqs.example.com/1/mail?signature=sesame")
    boto3.client("sqs").send_message(QueueUrl="https://ann:sesame@queues")

@app.post("/" + BOT)
def updates():
    return "1"
"#;

const SCRIPT: &str = r#"import express from "express";
import pad from "https://ann:sesame@modules.example.com/sesame/pad.js?key=sesame";
const app = express();
app.post("/in/sesame7Qk29ZpL0aB", (request, response) => { function inner() { pad(); } inner(); });
"#;

const COMPOSE: &str = "\
services:
  web:
    build: .
    environment:
      DB_URL: jdbc:sqlserver://db;password=P@sesame
      CACHE_URL: redis://:open@sesame/1@cache
      HOOK_URL: https://hooks.example.com/one@sesame/in
      PAY_API: sk_live_sesame7Qk29ZpL0aB
      PASSWORD: sesame
";

const FILES: &[(&str, &str)] = &[
    ("app.py", PYTHON),
    ("app.js", SCRIPT),
    ("compose.yaml", COMPOSE),
    ("Dockerfile", "FROM python\nENV KEY=sesame\n"),
    (".env", "KEY=sesame\nMAIL_URL=smtp://ann:sesame@mail\n"),
    (
        "requirements.txt",
        "flask\nkit @ git+https://ann:sesame@git.example.com/kit\ngit+https://sesame@git.example.com/a.git\n",
    ),
    (
        "package.json",
        r#"{"dependencies": {"express": "4", "kit": "git+https://ann:sesame@git.example.com/kit"}}"#,
    ),
    ("main.tf", "module \"a\" {\n  source = \"git::https://ann:sesame@git.example.com/a\"\n}\n"),
    ("kustomization.yaml", "resources:\n  - https://ann:sesame@git.example.com/base?ref=sesame\n"),
    ("site.css", "@import url(\"https://fonts.example.com/css?key=sesame\");\n"),
];

fn careless(backend: Backend) -> Sandbox {
    let sandbox = Sandbox::with_files(backend, FILES);
    sandbox.git(&["init"]);
    sandbox.git(&["remote", "add", "origin", "https://ci:sesame@git.example.com/acme/web.git?token=sesame"]);
    sandbox.commit("Merge branch 'main' of https://ci:sesame@git.example.com/acme/web");
    sandbox
}

/// Looks into every zstd frame too.
#[track_caller]
fn assert_clean(place: &str, bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes).to_lowercase();
    if let Some(at) = text.find(MARK) {
        let around = text.floor_char_boundary(at.saturating_sub(120))..text.floor_char_boundary(at + 60);
        panic!("{place} holds {:?}", &text[around]);
    }
    for (at, _) in bytes.windows(4).enumerate().filter(|(_, it)| *it == [0x28, 0xB5, 0x2F, 0xFD]) {
        let mut plain = Vec::new();
        _ = std::io::copy(&mut zstd::Decoder::new(&bytes[at..]).unwrap().single_frame(), &mut plain);
        assert_clean(place, &plain);
    }
}

/// Gives how many files' facts it holds.
#[track_caller]
fn assert_clean_archive(path: &std::path::Path) -> usize {
    let text = zstd::decode_all(fs::File::open(path).unwrap()).unwrap();
    assert_clean("the archive", &text);
    let lines = serde_json::Deserializer::from_slice(&text).into_iter::<Value>().map(Result::unwrap);
    let facts = lines.filter_map(|line| Some(line["facts"]["facts"].as_str()?.to_owned()));
    let facts = facts.map(|it| base64::engine::general_purpose::STANDARD.decode(it).unwrap());
    facts.inspect(|bytes| assert_clean("an archive's facts", bytes)).count()
}

#[track_caller]
fn assert_clean_store(sandbox: &Sandbox) {
    let Some(database) = &sandbox.database else {
        let files = fs::read_dir(sandbox.db()).unwrap().map(|entry| entry.unwrap().path());
        return files.for_each(|file| assert_clean("the store", &fs::read(file).unwrap()));
    };
    let query = "SELECT facts FROM facts UNION ALL SELECT memo FROM memos UNION ALL SELECT history FROM history \
        UNION ALL SELECT summary || surface FROM generations UNION ALL SELECT evidence FROM edges \
        UNION ALL SELECT convert_to(t::text, 'UTF8') FROM nodes t UNION ALL SELECT convert_to(t::text, 'UTF8') FROM gaps t \
        UNION ALL SELECT convert_to(t::text, 'UTF8') FROM mentions t UNION ALL SELECT convert_to(t::text, 'UTF8') FROM repos t";
    let rows: Vec<Vec<u8>> = crate::traces::seen::block_on(async {
        let mut link = <sqlx::PgConnection as sqlx::Connection>::connect(database.url()).await.unwrap();
        sqlx::query_scalar(query).fetch_all(&mut link).await.unwrap()
    });
    assert!(rows.len() > FILES.len());
    rows.iter().for_each(|row| assert_clean("the store", row));
}

fn no_secret_reaches_a_named_store_or_its_archive(backend: Backend) {
    let sandbox = careless(backend);
    let said = sandbox.run(&["index"]);
    assert_clean("the report", (said.stderr.clone() + &said.success()).as_bytes());
    assert_clean("the export", sandbox.ok(&["export"]).as_bytes());
    sandbox.ok(&["export", "--format", "archive", "--output", "../web.zst"]);
    assert!(assert_clean_archive(&sandbox.root().join("../web.zst")) > 5);

    // The cache still serves whoever has the files.
    sandbox.write("app.py", format!("{PYTHON}\ndef more(): ...\n"));
    assert_eq!(sandbox.json(&["index"])["parsed"], 1);
    assert_clean_store(&sandbox);
}

fn no_secret_reaches_a_server(backend: Backend) {
    let (host, web) = (Sandbox::new(backend), careless(Backend::Sqlite));
    let server = host.serve(&[]);
    web.ok(&["index", "--server", server.url("API")]);
    web.ok(&["export", "--server", server.url("API"), "--format", "archive", "--output", "../web.zst"]);
    assert_clean_archive(&web.root().join("../web.zst"));
    let url = format!("{}/api/v1/export", server.url("API"));
    let exported = send("GET", &url, &[], b"").into_body();
    assert!(exported.contains("POST /{secret}") && exported.contains("\"mail\""), "{exported}");

    web.write("app.py", PYTHON.replace("T01/sesame", "T01/sesame2"));
    let change = web.ok(&["impact", "--server", server.url("API"), "--format", "json"]);
    assert_clean("a change's report", change.as_bytes());
    assert_clean("the log", server.log().concat().as_bytes());
    assert!(server.stop().success());
    assert_clean_store(&host);
}

fn requests_with_masks_still_find_their_routes(backend: Backend) {
    let routes =
        ["/webhooks/paid", "/webhooks/sent", "/items/<id>", "/items/new", "/v2x3y4z5/list", "/v5x4y3z2/list"];
    let handlers =
        routes.iter().enumerate().map(|(at, path)| format!("@app.get('{path}')\ndef route{at}(): ...\n"));
    let cart = format!("from flask import Flask\napp = Flask(__name__)\n{}", handlers.collect::<String>());
    let urls = [
        ("by_hook", "'http://cart/webhooks/paid'"),
        ("by_key", "'http://cart/items/x7Qk29ZpL0aB'"),
        ("by_public_name", "'https://cart.example.com/items/new'"),
        ("by_unknown_base", "base() + '/v2x3y4z5/list'"),
        ("outside", "'https://other.example.com/items/new'"),
    ];
    let callers = urls.map(|(name, url)| format!("def {name}():\n    requests.get({url})\n"));
    let sandbox = Sandbox::with_files(
        backend,
        &[
            ("cart/app.py", &cart),
            ("cart/Dockerfile", "FROM python\n"),
            ("web/app.py", &format!("import requests\n{}", callers.concat())),
            ("web/Dockerfile", "FROM python\n"),
            ("blastline.toml", "[services]\n'cart.example.com' = 'cart'\n"),
        ],
    );
    let expected = [&["by_hook"][..], &[], &["by_key"], &["by_public_name"], &["by_unknown_base"], &[]];
    for (at, expected) in expected.into_iter().enumerate() {
        let report = sandbox.json(&["impact", &format!("route{at}")]);
        let reached = report["impacted"].as_array().unwrap().iter().filter(|it| it["file"] == "web/app.py");
        assert_eq!(
            Vec::from_iter(reached.map(|it| it["name"].as_str().unwrap())),
            expected,
            "{}",
            routes[at]
        );
    }
}

on_both_stores!(
    no_secret_reaches_a_named_store_or_its_archive,
    no_secret_reaches_a_server,
    requests_with_masks_still_find_their_routes,
);

#[test]
fn an_archive_of_a_repositorys_own_store_is_locked_on_the_way_out() {
    let sandbox = careless(Backend::Sqlite);
    let mut export = sandbox.command(&["export", "--format", "archive", "--output", "../web.zst"]);
    crate::support::Outcome::of(export.env_remove("BLASTLINE_DB")).success();
    assert!(assert_clean_archive(&sandbox.root().join("../web.zst")) > 5);

    sandbox.ok(&["import", "../web.zst"]);
    sandbox.write("more.py", "");
    assert_eq!(sandbox.json(&["index"])["parsed"], 1);
}
