//! `blastline tests`.
//!
//! A fixture in `tests/fixtures/selection` holds files, each after `-- file PATH`, and expectations:
//! `-- select TARGET: TITLE, TITLE +WIDENING`. Each names every selected test, so one too many fails too.

mod asking;
mod coverage;
mod finding;
mod projects;
mod runners;

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{Backend, Sandbox, on_both_stores, project_root};

fn fixture(name: &str) -> String {
    std::fs::read_to_string(project_root().join(format!("tests/fixtures/selection/{name}.fixture"))).unwrap()
}

fn sandbox(backend: Backend, fixture: &str) -> Sandbox {
    let sandbox = Sandbox::new(backend);
    for file in fixture.split("-- file ").skip(1) {
        let (path, content) = file.split_once('\n').unwrap();
        let written = sandbox.write(path, content);
        if content.starts_with("#!") {
            std::fs::set_permissions(written, Permissions::from_mode(0o755)).unwrap();
        }
    }
    sandbox
}

/// Each selected test's title, with the kind of widening that chose it. Sorted.
fn titles(selection: &Value) -> Vec<String> {
    let titles = selection["tests"].as_array().unwrap().iter().map(|test| {
        let names = test["scope"].as_array().unwrap().iter().chain([&test["name"]]);
        let title = names.map(|name| name.as_str().unwrap()).collect::<Vec<_>>().join(" > ");
        match test["widening"].as_u64() {
            Some(at) => format!("{title} +{}", selection["widenings"][at as usize]["kind"].as_str().unwrap()),
            None => title,
        }
    });
    let mut titles: Vec<_> = titles.collect();
    titles.sort();
    titles
}

fn holds(backend: Backend, name: &str) {
    let text = fixture(name);
    let sandbox = sandbox(backend, &text);
    sandbox.ok(&["index"]);
    let (server, mut wrong) = (sandbox.serve(&[]), Vec::new());
    let expectations: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("-- select ")).collect();
    assert!(!expectations.is_empty());
    for line in expectations {
        let (target, expected) = line.rsplit_once(':').unwrap();
        let mut expected: Vec<_> = expected.split(',').map(str::trim).filter(|it| !it.is_empty()).collect();
        expected.sort_unstable();
        let field = if sandbox.root().join(target).is_file() { "files" } else { "targets" };
        let (status, selection) = server.post("/api/v1/tests", &json!({field: [target]}));
        assert_eq!(status, 200, "{target}: {selection}");
        if titles(&selection) != expected {
            wrong.push(format!("{target}: expected {expected:?}, got {:?}", titles(&selection)));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn fixtures_are_followed_as_pytest_finds_them() {
    holds(Backend::Sqlite, "python-fixtures");
}

#[test]
fn set_up_and_inherited_tests_are_followed() {
    holds(Backend::Sqlite, "python-classes");
}

fn each_doubt_widens_and_says_why(backend: Backend) {
    holds(backend, "python-doubts");
}
on_both_stores!(each_doubt_widens_and_says_why);

#[test]
fn go_follows_test_main_init_helpers_and_interfaces() {
    holds(Backend::Sqlite, "go");
}

#[test]
fn javascript_follows_hooks_helpers_and_routes() {
    holds(Backend::Sqlite, "javascript");
}

#[test]
fn tests_are_tied_to_the_routes_that_they_ask_for() {
    holds(Backend::Sqlite, "routes");
    holds(Backend::Sqlite, "procedures");
}

#[test]
fn templates_settings_columns_and_events_select_their_own_tests() {
    holds(Backend::Sqlite, "application");
}

#[test]
fn injection_wrappers_and_known_receivers_spare_other_tests() {
    holds(Backend::Sqlite, "container");
}

#[test]
fn java_c_sharp_and_rust_follow_what_their_runners_call() {
    holds(Backend::Sqlite, "compiled");
}
