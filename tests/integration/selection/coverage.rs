//! `ingest coverage`, and what it adds to a selection or takes from it.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::runners::{link_modules, pipe};
use super::{sandbox, titles};
use crate::support::{Backend, Sandbox, on_both_stores};

/// No edge leads from `hidden` to its test, and one leads from `tax` to a test that does not run it.
const SHOP: &str = "\
-- file pytest.ini
[pytest]
pythonpath = .
-- file shop.py
RATE = 2

def tax():
    return RATE

def total(taxed):
    return tax() if taxed else 0

def hidden():
    return 3
-- file tests/test_shop.py
import shop

def test_taxed():
    shop.total(True)

def test_untaxed():
    shop.total(False)

class TestLookup:
    def test_hidden(self):
        getattr(shop, 'hid' + 'den')()
";

const LCOV: &str = "\
TN:test_taxed\nSF:shop.py\nDA:4,1\nDA:7,1\nDA:10,0\nend_of_record
TN:test_untaxed\nSF:shop.py\nDA:3,1\nDA:4,0\nDA:7,1\nend_of_record
TN:test_hidden\nSF:shop.py\nDA:10,1\nend_of_record
";
const HIDDEN: [&str; 1] = ["TestLookup > test_hidden"];

fn ingest(sandbox: &Sandbox, report: &str) -> Value {
    sandbox.write("../lcov.info", report);
    sandbox.json(&["ingest", "coverage", "../lcov.info"])
}

fn selected(sandbox: &Sandbox, arguments: &[&str]) -> Vec<String> {
    titles(&sandbox.json(&[&["tests"], arguments].concat()))
}

fn edit(sandbox: &Sandbox, path: &str, old: &str, new: &str) {
    let text = std::fs::read_to_string(sandbox.root().join(path)).unwrap();
    assert!(text.contains(old));
    sandbox.write(path, text.replace(old, new));
}

fn coverage_adds_tests_and_removes_them_only_when_trusted(backend: Backend) {
    let sandbox = sandbox(backend, SHOP);
    assert!(selected(&sandbox, &["hidden"]).is_empty());
    assert!(sandbox.ok(&["tests", "tax", "--trust-coverage"]).contains("no coverage to trust"));
    let report = ingest(&sandbox, LCOV);
    assert_eq!([&report["tests"], &report["suite"], &report["functions"]], [3, 3, 3]);

    assert_eq!(selected(&sandbox, &["hidden"]), HIDDEN);
    let tests = sandbox.json(&["tests", "tax"])["tests"].clone();
    let vouched = [0, 1].map(|at| json!([tests[at]["name"], tests[at]["provenance"]]));
    assert_eq!(vouched, [json!(["test_taxed", "test_coverage"]), json!(["test_untaxed", "graph"])]);
    for target in ["tax", "RATE"] {
        assert_eq!(selected(&sandbox, &[target, "--trust-coverage"]), ["test_taxed"], "{target}");
    }
    assert!(sandbox.ok(&["tests", "tax", "--trust-coverage"]).contains("left out 1 test"));

    // A later import leaves the tests that it does not name.
    assert_eq!(ingest(&sandbox, "TN:test_untaxed\nSF:shop.py\nDA:4,1\nend_of_record\n")["stored_tests"], 3);
    assert_eq!(selected(&sandbox, &["tax", "--trust-coverage"]), ["test_taxed", "test_untaxed"]);
    assert_eq!(selected(&sandbox, &["hidden"]), HIDDEN);

    assert_eq!(sandbox.json(&["ingest", "coverage", "--forget"])["forgotten"], true);
    assert!(selected(&sandbox, &["hidden"]).is_empty());
}
on_both_stores!(coverage_adds_tests_and_removes_them_only_when_trusted);

#[test]
fn coverage_follows_definitions_through_edits() {
    let sandbox = sandbox(Backend::Sqlite, SHOP);
    sandbox.git(&["init", "--initial-branch=main"]);
    ingest(&sandbox, LCOV);
    edit(&sandbox, "shop.py", "RATE = 2\n", "RATE = 2\n\ndef first():\n    return 1\n");
    edit(&sandbox, "tests/test_shop.py", "def test_taxed", "def test_new(): shop.tax()\n\ndef test_taxed");
    assert_eq!(selected(&sandbox, &["hidden"]), HIDDEN);
    assert_eq!(selected(&sandbox, &["tax", "--trust-coverage"]), ["test_new", "test_taxed"]);

    // What `test_untaxed` ran is no longer what it runs.
    edit(&sandbox, "shop.py", "else 0", "else first()");
    assert_eq!(selected(&sandbox, &["tax", "--trust-coverage"]), ["test_new", "test_taxed", "test_untaxed"]);

    sandbox.commit("Start");
    edit(&sandbox, "shop.py", "def hidden", "def renamed");
    assert_eq!(selected(&sandbox, &[]), HIDDEN);
}

#[test]
fn what_also_runs_outside_tests_is_never_trusted() {
    let sandbox = sandbox(Backend::Sqlite, SHOP);
    ingest(&sandbox, &format!("{LCOV}TN:\nSF:shop.py\nDA:4,1\nend_of_record\n"));
    assert_eq!(selected(&sandbox, &["tax", "--trust-coverage"]), ["test_taxed", "test_untaxed"]);
}

#[test]
fn a_file_that_was_edited_after_the_run_is_skipped() {
    let sandbox = sandbox(Backend::Sqlite, SHOP);
    let set_time = |path: &str, time| {
        std::fs::File::open(sandbox.root().join(path)).unwrap().set_modified(time).unwrap();
    };
    sandbox.write("other.py", "def other():\n    return 1\n");
    set_time("shop.py", SystemTime::now() + Duration::from_secs(60));
    let report = ingest(&sandbox, &format!("{LCOV}SF:other.py\nDA:2,1\nend_of_record\n"));
    assert_eq!(report["changed"], json!(["shop.py"]));
    assert!(selected(&sandbox, &["hidden"]).is_empty());

    // As in a fresh checkout, every file is newer.
    set_time("../lcov.info", SystemTime::now() - Duration::from_secs(3600));
    assert_eq!(sandbox.json(&["ingest", "coverage", "../lcov.info"])["changed"], json!([]));
}

#[test]
fn coverage_is_sent_to_a_server() {
    let sandbox = sandbox(Backend::Sqlite, SHOP);
    sandbox.ok(&["index"]);
    sandbox.write("../lcov.info", LCOV);
    let server = sandbox.serve(&[]);
    let ask = || titles(&server.post("/api/v1/tests", &json!({"targets": ["hidden"]})).1);
    let send = |argument| {
        sandbox.ok(&["ingest", "coverage", argument, "--db", "../own", "--server", server.url("API")])
    };
    assert!(ask().is_empty());
    send("../lcov.info");
    assert_eq!(ask(), HIDDEN);

    let test = json!({"id": "a", "imported_at": "2026-01-01T00:00:00Z", "ran": [7]});
    let unsound = json!({"definitions": [], "tests": [test]});
    assert_eq!(server.post("/api/v1/repos/repo/test-coverage", &unsound).0, 400);
    assert_eq!(
        server.post("/api/v1/repos/other/test-coverage", &json!({"definitions": [], "tests": []})).0,
        404
    );
    send("--forget");
    assert!(ask().is_empty());
}

#[test]
fn each_spelling_of_a_test_a_path_and_a_function_is_understood() {
    let sandbox = sandbox(Backend::Sqlite, SHOP);
    let records = [
        "TN:tests/test_shop.py::TestLookup::test_hidden[a/b]\nSF:/ci/build/shop.py\nDA:10,1",
        "\u{feff}TN:test_shop.TestLookup.test_hidden\r\nSF:C:\\build\\shop.py\r\nDA:10,1e+21,sum\r",
        "TN:TestLookup_test_hidden\nSF:./shop.py\nFN:9,hidden\nFNDA:1,hidden",
        "TN:/ci/tests/test_shop.py::TestLookup\nSF:shop.py\nFN:9,10,hidden\nFNDA:1,hidden",
        "TN:test_hidden/empty\nSF:shop.py\nFNL:0,9,10\nFNA:0,1,hidden\nFNL:1,3\nFNA:1,0,tax",
    ];
    for record in records {
        let report = ingest(&sandbox, &format!("{record}\nend_of_record\n"));
        assert_eq!([&report["tests"], &report["functions"]], [1, 1], "{record}");
        assert_eq!(selected(&sandbox, &["hidden"]), HIDDEN, "{record}");
    }
}

#[test]
fn a_report_that_cannot_be_used_says_why_and_changes_nothing() {
    let sandbox = sandbox(Backend::Sqlite, SHOP);
    sandbox.write("a/twin.py", "def a(): ...\n");
    sandbox.write("b/twin.py", "def b(): ...\n");
    ingest(&sandbox, LCOV);
    let refusals = [
        ("", "it is empty"),
        ("<coverage/>", "it is not LCOV"),
        ("{\"total\": {}}", "missing field `files`"),
        ("SQLite format 3\0 and no more", "not a sound data file"),
        ("TN:test_hidden\nSF:shop.py\nDA:4,1\n", "line 3: it ends in the middle"),
        ("TN:test_hidden\nSF:shop.py\nDA:four,1\n", "line 3: `four` is not a line's number"),
        ("TN:\nSF:shop.py\nDA:4,1\nend_of_record\n", "give --test"),
        (
            "TN:old/test_gone.py::test_hidden\nSF:shop.py\nDA:4,1\nend_of_record\n",
            "`old/test_gone.py::test_hidden`",
        ),
        ("TN:test_hidden\nSF:lib/cart.py\nDA:4,1\nend_of_record\n", "none of its files"),
        ("TN:test_hidden\nSF:twin.py\nDA:1,1\nend_of_record\n", "say which with --folder"),
    ];
    for (report, why) in refusals {
        sandbox.write("../bad", report);
        let error = sandbox.fails(&["ingest", "coverage", "../bad"]);
        assert!(error.contains(why), "{error}");
    }
    assert_eq!(selected(&sandbox, &["hidden"]), HIDDEN);
    sandbox.ok(&["ingest", "coverage", "../bad", "--folder", "b"]);
    assert_eq!(selected(&sandbox, &["b/twin.py:1"]), HIDDEN);
}

#[test]
fn what_coverage_py_writes_is_read() {
    let recordings = [
        (
            "pytest --cov --cov-context=test && coverage json --show-contexts",
            &[".coverage", "coverage.json"][..],
        ),
        ("coverage run --branch --context=linux --rcfile=../settings -m pytest", &[".coverage"]),
    ];
    for (command, reports) in recordings {
        let sandbox = sandbox(Backend::Sqlite, SHOP);
        sandbox.write("../settings", "[run]\ndynamic_context = test_function\n");
        assert!(pipe(&sandbox, "", command).0);
        for report in reports {
            assert_eq!(sandbox.json(&["ingest", "coverage", report])["tests"], 3, "{command}");
            assert_eq!(selected(&sandbox, &["hidden"]), HIDDEN, "{command}");
            assert_eq!(selected(&sandbox, &["tax", "--trust-coverage"]), ["test_taxed"], "{command}");
        }
    }
}

#[test]
fn the_lcov_of_one_jest_file_is_read() {
    let files = "\
-- file package.json
{\"devDependencies\": {\"jest\": \"30\"}}
-- file shop.js
const hidden = () => Math.max(
  1,
);
const idle = () => 2;
module.exports = { hidden, idle };
-- file shop.test.js
const shop = require('./shop');
test('looks up', () => { Object.values(shop)[0](); });
";
    let sandbox = sandbox(Backend::Sqlite, files);
    link_modules(&sandbox, "");
    assert!(pipe(&sandbox, "", "npx --no -- jest --coverage --coverageReporters=lcovonly").0);
    sandbox.ok(&["ingest", "coverage", "coverage/lcov.info", "--test", "shop.test.js"]);
    assert_eq!(sandbox.json(&["tests", "hidden"])["tests"][0]["provenance"], "test_coverage");
    assert_ne!(sandbox.json(&["tests", "idle"])["tests"][0]["provenance"], "test_coverage");
}
