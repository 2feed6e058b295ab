//! Diffs, servers, and what is printed.

use serde_json::json;

use super::{fixture, sandbox, titles};
use crate::support::{Backend, Sandbox, on_both_stores};

const SHOP: &str = "\
-- file shop.py
def price():
    return 1

def tax():
    return 2

def legacy():
    return 3
-- file tests/test_shop.py
import shop

def test_price():
    shop.price()

def test_tax():
    shop.tax()

def test_legacy():
    shop.legacy()
-- file tests/rates.csv
1
";

#[test]
fn the_report_names_tests_doubts_and_commands() {
    let sandbox = sandbox(Backend::Sqlite, &fixture("python-doubts"));
    let text = [&["Box.open"][..], &["in_table", "Money.__str__", "--why"], &["README.md"]]
        .map(|arguments| sandbox.ok(&[&["tests"], arguments].concat()));
    insta::assert_snapshot!(text.join("\n"));
}

#[test]
fn the_nearest_tests_come_first() {
    let files = "\
-- file shop.py
def price(): ...
def total(): price()
-- file tests/test_a.py
import shop
def test_unsure(thing): thing.price()
-- file tests/test_b.py
import shop
def test_far(): shop.total()
-- file tests/test_c.py
import shop
def test_near(): shop.price()
";
    let commands = sandbox(Backend::Sqlite, files).ok(&["tests", "price", "--commands"]);
    assert_eq!(commands, "pytest ./tests/test_c.py ./tests/test_b.py ./tests/test_a.py\n");
}

#[test]
fn a_server_gives_the_same_selection() {
    let sandbox = sandbox(Backend::Sqlite, SHOP);
    let now = ["--now", "2026-01-01T00:00:00Z"];
    let question = [&["tests", "price", "tests/rates.csv"][..], &now].concat();
    let local = sandbox.json(&question);
    let server = sandbox.serve(&[]);
    assert_eq!(titles(&local), ["test_legacy +uncovered", "test_price", "test_tax +uncovered"]);
    assert_eq!(sandbox.json(&[&question[..], &["--server", server.url("API")]].concat()), local);

    let refused = [
        json!({}),
        json!({"files": ["../x"]}),
        json!({"targets": ["price"], "change": {}}),
        json!({"targets": ["prize"]}),
    ];
    assert_eq!(server.post("/api/v1/tests", &json!({"files": ["shop.py"], "repo": "another"})).0, 404);
    assert_eq!(refused.map(|body| server.post("/api/v1/tests", &body).0), [400, 400, 400, 404]);
}

fn a_diff_selects_by_what_it_edits_adds_and_removes(backend: Backend) {
    let sandbox = sandbox(backend, SHOP);
    sandbox.git(&["init", "--initial-branch=main"]);
    sandbox.commit("Start");
    sandbox.ok(&["index"]);
    let edit = |path: &str, old: &str, new: &str| {
        let text = std::fs::read_to_string(sandbox.root().join(path)).unwrap();
        assert!(text.contains(old));
        sandbox.write(path, text.replace(old, new));
    };
    edit("shop.py", "return 2", "return 2  # a comment");
    assert!(sandbox.ok(&["tests"]).starts_with("no code changed"));
    edit("shop.py", "return 1", "return 10");
    assert_eq!(titles(&sandbox.json(&["tests"])), ["test_price"]);

    edit("shop.py", "def legacy():\n    return 3\n", "");
    edit("tests/test_shop.py", "def test_tax", "def test_new(): ...\n\ndef test_tax");
    sandbox.git(&["switch", "-c", "work"]);
    sandbox.commit("Work");
    sandbox.git(&["switch", "main"]);
    let server = sandbox.serve(&[]);
    for through in [&[][..], &["--server", server.url("API")]] {
        let selection = sandbox.json(&[&["tests", "--diff", "main...work"], through].concat());
        assert_eq!(titles(&selection), ["test_legacy", "test_new", "test_price"]);
    }

    std::fs::remove_file(sandbox.root().join("tests/rates.csv")).unwrap();
    assert_eq!(sandbox.ok(&["tests", "--commands"]), "pytest ./tests/test_shop.py\n");
    assert!(sandbox.fails(&["tests", "--diff", "nowhere"]).contains("nowhere"));
}
on_both_stores!(a_diff_selects_by_what_it_edits_adds_and_removes);

#[test]
fn a_bare_patch_is_mapped_by_line_and_says_so() {
    let sandbox = sandbox(Backend::Sqlite, SHOP);
    sandbox.ok(&["index"]);
    let patch = "--- a/shop.py\n+++ b/shop.py\n@@ -5 +5 @@\n-    return 2\n+    return 20\n";
    let mut elsewhere = sandbox.command(&["serve"]);
    elsewhere.current_dir(sandbox.root().parent().unwrap());
    let server = crate::support::Server::start(elsewhere);
    let (_, selection) = server.post("/api/v1/tests", &json!({"change": {"patch": patch}}));
    assert_eq!(titles(&selection), ["test_tax"]);
    assert_eq!(selection["gaps"][0]["kind"], "approximate");
}

#[test]
fn a_server_sees_the_next_generation() {
    let sandbox = sandbox(Backend::Sqlite, SHOP);
    sandbox.ok(&["index"]);
    let server = sandbox.serve(&[]);
    let ask = || titles(&server.post("/api/v1/tests", &json!({"targets": ["tax"]})).1);
    assert_eq!(ask(), ["test_tax"]);
    sandbox.write("tests/test_new.py", "import shop\ndef test_new(): shop.tax()\n");
    sandbox.ok(&["index"]);
    assert_eq!(ask(), ["test_new", "test_tax"]);
}

#[test]
fn an_empty_or_partial_list_says_so() {
    let sandbox = sandbox(Backend::Sqlite, SHOP);
    sandbox.write("lonely.py", "def lonely(): ...\n");
    let empty = sandbox.run(&["tests", "lonely", "--commands"]);
    assert!(empty.stderr.contains("none of 3 tests is known to reach `lonely`"), "{}", empty.stderr);
    assert_eq!(empty.success(), "");

    let other = sandbox.run(&["tests", "price", "--runner", "go"]);
    assert!(other.stderr.contains("leaves out 1 selected file"), "{}", other.stderr);

    let untested = Sandbox::with_files(Backend::Sqlite, &[("a.py", "def a(): ...\n"), ("b.rb", "a\n")]);
    let gaps = untested.json(&["tests", "a"])["gaps"].to_string();
    assert!(gaps.contains("no tests were found") && gaps.contains("(.rb) not read"), "{gaps}");
}

#[test]
fn a_list_too_long_for_a_command_line_names_files() {
    let tests = (0..1500).map(|n| format!("def test_with_a_rather_long_name_{n}(): shop.price()\n"));
    let sandbox = sandbox(Backend::Sqlite, SHOP);
    sandbox.write(
        "tests/test_many.py",
        format!("import shop\ndef test_spared(): ...\n{}", tests.collect::<String>()),
    );
    assert_eq!(
        sandbox.ok(&["tests", "price", "--runner", "pytest"]),
        "./tests/test_many.py\n./tests/test_shop.py\n"
    );
}

#[test]
fn tests_that_a_macro_makes_run_their_crate_unfiltered() {
    let source = "pub fn f() {}\n#[cfg(test)]\nmod tests {\n    use super::f;\n    cases! { one: f(), }\n}\n";
    let files = [("Cargo.toml", "[package]\nname = \"money\"\n"), ("src/lib.rs", source)];
    let commands = Sandbox::with_files(Backend::Sqlite, &files).ok(&["tests", "f", "--commands"]);
    assert_eq!(commands, "cargo test --package=money --no-fail-fast\n");
}

#[test]
fn dotnet_is_given_its_project_and_a_filter() {
    let commands = sandbox(Backend::Sqlite, &fixture("compiled")).ok(&["tests", "Till.Reset", "--commands"]);
    let filter = "'(FullyQualifiedName~DrawerTests&FullyQualifiedName~.Slides)'";
    assert_eq!(
        commands,
        format!("(cd ./net/Till.Tests && dotnet test ./Till.Tests.csproj --filter {filter})\n")
    );
}
