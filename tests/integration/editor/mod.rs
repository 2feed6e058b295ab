//! `blastline lsp`, driven by a real Neovim.

mod leaving;
mod neovim;

use chrono::TimeDelta;
use serde_json::{Value, json};

use crate::queries::spans::Spans;
use crate::support::{Backend, Sandbox, on_both_stores};
use neovim::Neovim;

const STOCK: &str = "\
from flask import Flask
app = Flask(__name__)

def reserve():
    return 1

@app.post('/items')
def add():
    return 'é😀', reserve()

def lonely(): ...
";

const ORDERS: &str = "\
const express = require('express');
const app = express();

/* é😀 */ function send() { return fetch('http://stock/items', {method: 'POST'}); }

app.post('/orders', function place() { send(); });
";

const FILE: &str = "stock/my app.py";

fn shop(backend: Backend) -> Sandbox {
    let files = [
        ("blastline.toml", "repo = \"shop\"\n"),
        ("stock/requirements.txt", "flask\n"),
        (FILE, STOCK),
        ("stock/guess.py", "def guess(thing):\n    thing.lonely()\n"),
        ("orders/package.json", r#"{"dependencies": {"express": "5"}}"#),
        ("orders/app.js", ORDERS),
    ];
    Sandbox::with_files(backend, &files)
}

/// Over two days, a service whose code is nowhere calls `stock` 2,400 times.
fn traced(backend: Backend) -> Sandbox {
    let (sandbox, mut spans) = (shop(backend), Spans::new());
    for _ in 0..2 {
        for _ in 0..1200 {
            let entry = spans.request("billing", "POST /bills");
            spans.call("billing", entry, "stock", "POST /items");
        }
        spans.time -= TimeDelta::days(2);
    }
    sandbox.ok(&["index"]);
    spans.ingest(&sandbox);
    sandbox
}

#[track_caller]
fn assert_shows_traffic(editor: &mut Neovim) {
    assert_eq!(editor.ask("lenses()[1]"), "4:reserve 6 dependents, 3 services, 1.2k calls a day");
    let hover = editor.ask("hover('reserve')");
    let words = hover.as_str().unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
    for row in
        ["stock POST /items 1,200 calls/day", "billing POST /bills 1,200 calls/day", "orders POST /orders"]
    {
        assert!(words.contains(row), "{row} is not in {hover}");
    }
    let callers = editor.ask("calls('incoming', 'def add')");
    let traced = "POST /bills (billing, through POST /items, 1,200 calls/day, no source here) in stock/my app.py at 8:add";
    assert!(callers.as_array().unwrap().contains(&json!(traced)), "{callers:#}");
}

#[test]
fn lenses_hovers_and_calls_cross_services_with_no_set_up() {
    let sandbox = shop(Backend::Sqlite);
    let mut editor = Neovim::start(&sandbox, FILE, &[]);
    let lenses = [
        "4:reserve 5 dependents, 2 services",
        "8:add 4 dependents, 2 services",
        "11:lonely 0 dependents, 1 unresolved call",
    ];
    assert_eq!(editor.ask("lenses()"), json!(lenses));
    assert_eq!(editor.ask(&format!("shows({:?})", lenses[0])), true);
    assert_eq!(editor.ask("hover('return')"), Value::Null);
    assert!(editor.ask("click(1)").as_str().unwrap().contains("POST /orders"));

    assert_eq!(
        editor.ask("calls('incoming', 'return 1')"),
        json!(["add (stock) in stock/my app.py at 9:reserve"])
    );
    assert_eq!(
        editor.ask("calls('outgoing', 'def add')"),
        json!(["reserve (stock) in stock/my app.py at 9:reserve"])
    );
    assert_eq!(
        editor.ask("calls('incoming', 'def add')"),
        json!(["send (orders, through POST /items) in orders/app.js at 4:fetch"])
    );
    assert_eq!(
        editor.ask("calls('incoming', 'def add', true)"),
        json!(["place (orders) in orders/app.js at 6:send"])
    );

    editor.ask("open('orders/app.js')");
    assert_eq!(editor.ask("lenses()[1]"), "4:send 2 dependents, 1 service");
    assert!(editor.ask("hover('send')").as_str().unwrap().starts_with("```text\nsend: 2 dependents"));
}

#[test]
fn lenses_follow_edits_saves_and_other_programs() {
    let sandbox = shop(Backend::Sqlite);
    let mut editor = Neovim::start(&sandbox, FILE, &[]);
    editor.ask("lenses()");
    editor.ask("vim.api.nvim_buf_set_lines(0, 2, 2, true, {'def new():', '    reserve()'})");
    assert_eq!(editor.ask("lenses()[1]"), "6:reserve 5 dependents, 2 services");
    editor.ask("vim.cmd.write()");
    assert_eq!(editor.ask("lenses()[2]"), "6:reserve 6 dependents, 2 services");
    assert_eq!(editor.ask("shows('6:reserve 6 dependents, 2 services')"), true);

    sandbox.write("stock/guess.py", "def guess(thing):\n    thing.lonely()\n    thing.lonely()\n");
    assert_eq!(editor.ask("shows('13:lonely 0 dependents, 2 unresolved calls')"), true);
}

fn traffic_comes_from_the_store(backend: Backend) {
    let sandbox = traced(backend);
    assert_shows_traffic(&mut Neovim::start(&sandbox, FILE, &[("BLASTLINE_DB", &sandbox.db())]));
}
on_both_stores!(traffic_comes_from_the_store);

#[test]
fn traffic_comes_from_a_server_and_code_from_the_checkout() {
    let (production, checkout) = (traced(Backend::Sqlite), shop(Backend::Sqlite));
    let server = production.serve(&[]);
    let mut editor = Neovim::start(&checkout, FILE, &[("BLASTLINE_SERVER", server.url("API"))]);
    assert_shows_traffic(&mut editor);

    editor.ask("vim.api.nvim_buf_set_lines(0, 4, 5, true, {'    unpushed()', 'def unpushed(): ...'})");
    editor.ask("vim.cmd.write()");
    assert_eq!(editor.ask("lenses()[2]"), "6:unpushed 6 dependents, 3 services, 1.2k calls a day");
    assert_eq!(editor.ask("#calls('incoming', 'def unpushed')"), 1);
    assert_eq!(editor.ask("#messages"), 0);

    server.stop();
    for _ in 0..2 {
        assert_eq!(editor.ask("lenses()[1]"), "4:reserve 5 dependents, 2 services");
    }
    assert!(editor.ask("first_message()").as_str().unwrap().contains("cannot reach the server"));
    assert_eq!(editor.ask("#messages"), 1);
}

#[test]
fn a_folder_that_is_no_repository_is_not_indexed() {
    let sandbox = Sandbox::with_files(Backend::Sqlite, &[("a.py", "def a(): ...\n")]);
    assert_eq!(Neovim::start(&sandbox, "a.py", &[]).ask("#lenses()"), 0);
    assert!(!sandbox.root().join(".blastline").exists());
}

#[test]
fn a_lens_counts_what_impact_lists() {
    let sandbox = traced(Backend::Sqlite);
    let lenses = sandbox.json(&["lenses", FILE]);
    assert_eq!(lenses["lenses"].as_array().unwrap().len(), 3);
    for lens in lenses["lenses"].as_array().unwrap() {
        let impact = sandbox.json(&["impact", lens["id"].as_str().unwrap()]);
        let length = |list: &Value| list.as_array().unwrap().len();
        assert_eq!(lens["dependents"], length(&impact["impacted"]), "{lens}");
        assert_eq!(length(&lens["reached_services"]), length(&impact["services"]), "{lens}");
    }
    let server = sandbox.serve(&[]);
    assert_eq!(sandbox.json(&["lenses", FILE, "--server", server.url("API")])["lenses"], lenses["lenses"]);
    assert!(sandbox.fails(&["lenses", "missing.py"]).contains("no indexed file"));
}
