//! A patch that a server gets without its two sides.

use serde_json::{Value, json};

use super::{Repo, Report, SHOP, add_traffic, shop};
use crate::queries::spans::Spans;
use crate::support::{Backend, Sandbox, Server, on_both_stores};
use crate::traces::seen::eventually;

on_both_stores!(a_server_in_the_checkout_answers_as_the_command_line_does);

const CATALOG: &str = "\
from flask import Blueprint, Flask
from fees import fee

BASE = '/v1'
goods = Blueprint('goods', __name__)

def label():
    return 'all'

@goods.get('/list')
def every():
    return label() + fee(1)

def mount(app):
    app.register_blueprint(goods, url_prefix=BASE)

def create_app():
    app = Flask(__name__)
    mount(app)
    return app
";

const FILES: [(&str, &str); 7] = [
    ("settings.yml", "path: /v1\n"),
    ("Dockerfile", "FROM python\n"),
    ("app.py", CATALOG),
    ("fees.py", "def fee(count):\n    return 'x'\n"),
    ("test_fees.py", "from fees import fee\n\ndef test_fee():\n    assert fee(1)\n"),
    ("fees.proto", "syntax = \"proto3\";\nmessage Fee {\n  int64 cents = 1;\n}\n"),
    ("README.md", "A catalog.\n"),
];
const UNMOUNT: Edit = ("app.py", "app.register_blueprint(goods, url_prefix=BASE)", "pass");
const RENAME_ROUTE: Edit = ("stock/app.py", "post('/items')", "post('/stock')");

type Edit = (&'static str, &'static str, &'static str);

fn catalog(backend: Backend) -> Repo {
    let (repo, mut spans) = (Repo::indexed(backend, &FILES), Spans::new());
    spans.request("repo", "GET /v1/list");
    spans.ingest(&repo);
    repo
}

impl Repo {
    fn patch(&self, (path, old, new): Edit) -> String {
        self.edit(path, old, new);
        let patch = self.git(&["diff"]) + "\n";
        self.undo();
        patch
    }

    /// A server on the repository's store, in a folder without its source.
    fn serve_elsewhere(&self) -> Server {
        let mut command = self.command(&["serve"]);
        command.current_dir(self.write("../elsewhere/empty", "").parent().unwrap());
        Server::start(command)
    }
}

#[track_caller]
fn judged(server: &Server, body: Value) -> Report {
    let (status, report) = server.post("/api/v1/change", &body);
    assert_eq!(status, 200, "{report}");
    Report::checked(report)
}

#[track_caller]
fn assert_refused(server: &Server, patch: &str) {
    let (status, answer) = server.post("/api/v1/change", &json!({"patch": patch}));
    assert!(status == 400 && answer.to_string().contains("does not apply"), "{status} {answer}");
}

fn a_server_in_the_checkout_answers_as_the_command_line_does(backend: Backend) {
    let repo = catalog(backend);
    let (server, patch, own) = (repo.serve(&[]), repo.patch(UNMOUNT), repo.after(&[UNMOUNT]));
    assert_eq!(own.risk(), "high");
    let padded = patch.replace('\n', "  \n");
    for body in [json!({"patch": patch}), json!({"patch": patch, "base": "main"}), json!({"patch": padded})] {
        let theirs = judged(&server, body);
        for field in ["mapping", "changed", "impacted", "findings", "risk", "files", "gaps", "base"] {
            assert_eq!(own.0[field], theirs.0[field], "{field}");
        }
    }
    let url = format!("{}/api/v1/change?fail_on=high", server.url("API"));
    let raw: Value = Server::client().post(url).send(&patch).unwrap().body_mut().read_json().unwrap();
    assert_eq!(raw["gate"]["failed"], true);
}

#[test]
fn a_patch_that_does_not_fit_is_refused_and_spaces_at_the_ends_of_lines_do_not_count() {
    let repo = catalog(Backend::Sqlite);
    let patch = repo.patch(("fees.py", "'x'", "'y'"));
    let servers = [repo.serve(&[]), repo.serve_elsewhere()];
    let misfits = [
        patch.replace("def fee(", "def toll("),
        patch.replace("fees.py", "tolls.py"),
        "--- a/fees.py\n+++ b/fees.py\n@@ -90 +90 @@\n-one\n+two\n".to_owned(),
    ];
    for misfit in misfits {
        repo.write("../change.patch", &misfit);
        assert!(repo.fails(&["impact", "--patch", "../change.patch"]).contains("does not apply"), "{misfit}");
        servers.iter().for_each(|server| assert_refused(server, &misfit));
    }

    let padded = patch.replace('\n', " \n");
    assert_eq!(judged(&servers[1], json!({"patch": padded})).changed(), ["body fee"]);
    repo.write("fees.py", "# Moved down, and padded.\ndef fee(count):  \n    return 'x'\t");
    repo.commit("Pad");
    for fitting in [patch, padded] {
        repo.write("../change.patch", fitting);
        let report = repo.impact(&["--patch", "../change.patch"]);
        assert_eq!((report.changed(), &report.0["mapping"]), (vec!["body fee".to_owned()], &json!("tokens")));
    }
}

#[test]
fn without_the_source_the_risk_is_unknown_wherever_a_finding_could_hide() {
    let repo = catalog(Backend::Sqlite);
    let server = repo.serve_elsewhere();
    let edits = [
        (UNMOUNT, "unknown"),
        (("app.py", "    mount(app)\n", ""), "unknown"),
        (("app.py", "'/v1'", "'/v2'"), "unknown"),
        (("app.py", "goods = ", "BASE = '/v2'\ngoods = "), "unknown"),
        (("app.py", "return 'all'", "return '''all"), "unknown"),
        (("fees.py", "fee(count)", "fee(count, rate)"), "unknown"),
        (("fees.proto", "int64", "string"), "unknown"),
        (("app.py", "@goods.get('/list')\n", ""), "high"),
        (("settings.yml", "v1", "v2"), "unknown"),
        (("app.py", "'all'", "'each'"), "low"),
        (("fees.py", "'x'", "'y'"), "low"),
        (("test_fees.py", "fee(1)", "fee(2)"), "low"),
        (("README.md", "A", "The"), "none"),
    ];
    for (edit, risk) in edits {
        let report = judged(&server, json!({"patch": repo.patch(edit), "fail_on": "high"}));
        assert_eq!((report.risk(), &report.0["mapping"]), (risk, &json!("lines")), "{edit:?}");
        assert_eq!(report.0["gate"]["failed"], ["high", "unknown"].contains(&risk), "{edit:?}");
    }
    let patch = repo.patch(("fees.py", "'x'", "'y'"));
    assert_eq!(judged(&server, json!({"patch": patch, "base": "1".repeat(40)})).risk(), "unknown");

    // With no endpoint in use, what may be hidden is no worse than medium.
    let idle = Repo::indexed(Backend::Sqlite, &FILES);
    assert_eq!(judged(&idle.serve_elsewhere(), json!({"patch": idle.patch(UNMOUNT)})).risk(), "medium");
}

#[test]
fn without_the_source_lines_are_mapped_to_definitions_and_the_report_says_so() {
    let repo = shop(Backend::Sqlite, &[]);
    let server = repo.serve_elsewhere();
    let ask = |old, new| judged(&server, json!({"patch": repo.patch(("stock/app.py", old, new))}));
    let report = ask("count - 1", "count - 2");
    assert_eq!((report.changed(), report.risk()), (vec!["body reserve".to_owned()], "medium"));
    assert_eq!(report.reached(), ["POST /items", "POST /orders", "add"]);
    assert!(report.gaps().contains("approximate the patch was mapped by line"));
    assert_eq!(ask("return 'new'\n", "return 'new'\n    pass\n").changed(), ["body featured"]);
    assert_eq!(ask("post('/items')", "post('/items', strict_slashes=False)").changed(), ["body POST /items"]);
    assert_eq!(ask(RENAME_ROUTE.1, RENAME_ROUTE.2).findings(), ["high removed_endpoint_in_use"]);
}

#[test]
fn a_followed_repository_is_judged_on_its_clone() {
    let (remote, home) = (Repo::new(Backend::Sqlite, &SHOP), Repo(Sandbox::new(Backend::Sqlite)));
    let first = remote.git(&["rev-parse", "HEAD"]);
    remote.edit("orders/app.py", "return 3", "return 4");
    let tip = remote.commit("Raise the price");
    add_traffic(&home);
    let settings = format!("[[repositories]]\nname = 'shop'\nurl = {:?}", remote.root());
    let server = home.serve(&["--follow", home.write("../follow.toml", settings).to_str().unwrap()]);
    eventually(|| server.get("/api/v1/status").1["repos"][0]["commit"].clone(), json!(tip));

    let patch = remote.patch(RENAME_ROUTE);
    for (base, used) in [(None, &tip), (Some(&first), &first)] {
        let report = judged(&server, json!({"patch": patch, "base": base}));
        assert_eq!((report.changed(), report.risk()), (vec!["renamed POST /stock".to_owned()], "high"));
        assert_eq!((&report.0["mapping"], &report.0["base"]), (&json!("tokens"), &json!(used)));
    }
    assert_refused(&server, &patch.replace("count - 1", "count - 9"));
}

#[test]
fn a_patch_cannot_make_the_server_read_what_was_never_published() {
    let hidden = [(".blastlineignore", "private/\n"), ("private/plan.py", "def takeover():\n    pass\n")];
    let repo = shop(Backend::Sqlite, &hidden);
    repo.git(&["switch", "-qc", "draft"]);
    repo.edit("stock/app.py", "def export", "def takeover():\n    return reserve(2)\n\ndef export");
    repo.commit("Draft");
    repo.git(&["switch", "-q", "main"]);
    let server = repo.serve(&[]);
    let moved = "diff --git a/private/plan.py b/plan.py\nsimilarity index 100%\nrename from private/plan.py\nrename to plan.py\n";
    let edit = repo.patch(("stock/app.py", "count - 1", "count - 2"));
    for body in [json!({"patch": format!("{edit}{moved}")}), json!({"patch": edit, "base": "draft"})] {
        let report = judged(&server, body);
        assert_eq!((report.risk(), report.0.to_string().contains("takeover")), ("unknown", false));
    }
}
