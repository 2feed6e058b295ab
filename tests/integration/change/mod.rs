//! `impact` on a diff, and `suspects`.

mod bare;
mod clones;
mod contracts;
mod definitions;
mod findings;
mod gate;
mod idle;
mod ranges;
mod remote;
mod routine;
mod schema;
mod setting_keys;
mod settings;
mod stale;
mod suspects;
mod unseen;
mod verdicts;
mod wiring;

use serde_json::Value;

use crate::queries::spans::Spans;
use crate::support::{Backend, Sandbox};

/// A sandbox whose files are committed on `main`.
struct Repo(Sandbox);

impl std::ops::Deref for Repo {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl Repo {
    fn new(backend: Backend, files: &[(&str, &str)]) -> Self {
        let repo = Self(Sandbox::with_files(backend, files));
        repo.git(&["init", "-q", "-b", "main"]);
        repo.commit("Start");
        repo
    }

    fn indexed(backend: Backend, files: &[(&str, &str)]) -> Self {
        let repo = Self::new(backend, files);
        repo.ok(&["index"]);
        repo
    }

    #[track_caller]
    fn edit(&self, path: &str, old: &str, new: &str) {
        let text = std::fs::read_to_string(self.root().join(path)).unwrap();
        assert!(text.contains(old), "{path} has no `{old}`");
        self.write(path, text.replacen(old, new, 1));
    }

    fn undo(&self) {
        self.git(&["reset", "-q", "--hard"]);
        self.git(&["clean", "-qfd"]);
    }

    #[track_caller]
    fn impact(&self, arguments: &[&str]) -> Report {
        Report::checked(self.json(&[&["impact"], arguments].concat()))
    }

    /// The report on some uncommitted edits, each a path, a text and its replacement.
    #[track_caller]
    fn after(&self, edits: &[(&str, &str, &str)]) -> Report {
        edits.iter().for_each(|(path, old, new)| self.edit(path, old, new));
        let report = self.impact(&[]);
        self.undo();
        report
    }
}

struct Report(Value);

impl Report {
    /// Every path must start at something changed, and end at its own node.
    #[track_caller]
    fn checked(report: Value) -> Self {
        for node in list(&report["impacted"]) {
            let mut here: Vec<_> = list(&report["changed"]).iter().map(|node| &node["id"]).collect();
            for edge in list(&node["path"]) {
                let ends = [(&edge["source"], &edge["target"]), (&edge["target"], &edge["source"])];
                here = ends.into_iter().filter(|(near, _)| here.contains(near)).map(|(_, far)| far).collect();
            }
            assert!(here.contains(&&node["id"]), "no chain explains {node:#}");
        }
        Self(report)
    }

    /// Such as `body total`, sorted.
    fn changed(&self) -> Vec<String> {
        self.rows("changed", &["change", "name"])
    }

    fn reached(&self) -> Vec<String> {
        self.rows("impacted", &["name"])
    }

    fn findings(&self) -> Vec<String> {
        self.rows("findings", &["level", "kind"])
    }

    fn risk(&self) -> &str {
        self.0["risk"]["level"].as_str().unwrap()
    }

    fn gaps(&self) -> String {
        self.rows("gaps", &["kind", "reason"]).join("\n")
    }

    fn rows(&self, field: &str, columns: &[&str]) -> Vec<String> {
        let row = |item: &Value| Vec::from_iter(columns.iter().filter_map(|it| item[it].as_str())).join(" ");
        let mut rows: Vec<_> = list(&self.0[field]).iter().map(row).collect();
        rows.sort_unstable();
        rows
    }
}

#[track_caller]
fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("not a list: {value}"))
}

const NOTHING: [&str; 0] = [];

const STOCK: &str = "\
from flask import Flask
app = Flask(__name__)

def reserve(count):
    return count - 1

@app.post('/items')
def add():
    return reserve(1)

@app.get('/items/featured')
def featured():
    return 'new'

@app.get('/items/<id>')
def show(id):
    return ''

@app.get('/export')
def export():
    return ''
";

const ORDERS: &str = "\
from flask import Flask
app = Flask(__name__)

def price():
    return 3

@app.post('/orders')
def place():
    return price()

@app.get('/orders')
def browse():
    return []
";

const SHOP: [(&str, &str); 5] = [
    ("stock/Dockerfile", "FROM python\n"),
    ("stock/app.py", STOCK),
    ("orders/Dockerfile", "FROM python\n"),
    ("orders/app.py", ORDERS),
    ("README.md", "A shop.\n"),
];

/// Twelve orders each add an item, and three visitors see what is featured. Nobody exports.
fn add_traffic(repo: &Repo) {
    let mut spans = Spans::new();
    for number in 0..12 {
        let order = spans.request("orders", "POST /orders");
        spans.call("orders", order, "stock", "POST /items");
        if number < 3 {
            spans.request("stock", "GET /items/featured");
        }
    }
    spans.ingest(repo);
}

fn shop(backend: Backend, more: &[(&str, &str)]) -> Repo {
    let repo = Repo::indexed(backend, &[&SHOP, more].concat());
    add_traffic(&repo);
    repo
}
