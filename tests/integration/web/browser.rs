//! Each test fills a store, serves it, and has a script of `scenarios/` use the page in Chromium.

use std::process::Command;

use super::{HOSTILE, fleet, hostile, namespaced, replace, shop};
use crate::queries::spans::Spans;
use crate::support::{Backend, Outcome, Sandbox, Server, blastline, on_both_stores, project_root};

on_both_stores!(a_search_opens_a_radius_whose_path_survives_a_reload);

/// A scenario also fails on any error in the console, and on any request to another origin.
#[track_caller]
pub(super) fn play(scenario: &str, server: &Server, arguments: &[&str]) {
    assert_eq!(Outcome::of(&mut stage(scenario, server, arguments)).success(), "done\n");
}

pub(super) fn stage(scenario: &str, server: &Server, arguments: &[&str]) -> Command {
    let root = project_root();
    let mut node = Command::new("node");
    node.arg(root.join(format!("tests/integration/web/scenarios/{scenario}.mjs")));
    node.arg(root.join(".tools")).arg(server.url("API")).args(arguments);
    node
}

fn a_search_opens_a_radius_whose_path_survives_a_reload(backend: Backend) {
    let sandbox = shop(backend);
    play("radius", &sandbox.serve(&[]), &[]);
}

#[test]
fn a_pasted_diff_gets_a_link_and_an_incident_names_its_commit() {
    let sandbox = shop(Backend::Sqlite);
    sandbox.git(&["init"]);
    let start = sandbox.commit("Open the shop");
    replace(&sandbox, "catalog/pricing/pricing.go", "return 15", "return 20");
    sandbox.commit("Raise the <b>bulk</b> discount");
    replace(&sandbox, "README.md", "# ", "# The ");
    sandbox.commit("Reword the README");
    sandbox.ok(&["index"]);
    replace(&sandbox, "catalog/pricing/pricing.go", "return 5", "return 6 // größer");
    let (diff, server) = (sandbox.git(&["diff"]), sandbox.serve(&[]));
    play("diff", &server, &[&format!("{diff}\n")]);
    play("incident", &server, &[&start]);
}

#[test]
fn the_demo_serves_a_page_that_works_by_keyboard_and_leaves_nothing_behind() {
    let sandbox = Sandbox::new(Backend::Sqlite);
    let mut demo = blastline();
    demo.current_dir(sandbox.root()).env("TMPDIR", sandbox.root()).args(["demo", "--serve", "--port", "0"]);
    let server = Server::start(demo);
    play("keyboard", &server, &[]);
    assert!(server.stop().success());
    assert_eq!(sandbox.root().read_dir().unwrap().count(), 0);
}

#[test]
fn a_regression_shows_with_its_charts_its_deployment_and_its_commit() {
    use crate::regressions::{BROKEN, GOOD, Traffic, asking};
    let (sandbox, mut traffic) = (asking::repository(Backend::Sqlite), Traffic::new());
    traffic.add(0..22, |_| GOOD).add(22..40, |_| BROKEN).import(&sandbox);
    play("regressions", &sandbox.serve(&[]), &[&traffic.time(40)]);
}

#[test]
fn two_hundred_services_can_be_read_and_opened() {
    let sandbox = fleet(namespaced);
    play("map", &sandbox.serve(&[]), &[]);
}

#[test]
fn hostile_names_stay_text_in_every_view() {
    let sandbox = hostile();
    play("hostile", &sandbox.serve(&[]), &[HOSTILE]);
}

#[test]
fn an_empty_store_says_where_to_send_spans_and_moves_on_when_they_come() {
    let (sandbox, mut spans) = (Sandbox::new(Backend::Sqlite), Spans::new());
    let request = spans.request("web", "GET /");
    spans.call("web", request, "stock", "GET /items");
    let server = sandbox.serve(&[]);
    play("empty", &server, &[server.url("OTLP/HTTP"), &spans.take().to_string()]);
}

#[test]
fn a_pasted_link_survives_signing_in() {
    let (sandbox, token) = (shop(Backend::Sqlite), "a-token-that-is-long-enough-to-be-taken");
    let mut serve = sandbox.command(&["serve"]);
    serve.env("BLASTLINE_READ_TOKEN", token);
    play("sign_in", &Server::start(serve), &[token]);
}

#[test]
fn every_asset_is_in_the_binary_under_a_strict_policy() {
    let sandbox = Sandbox::new(Backend::Sqlite);
    let server = sandbox.serve(&[]);
    let web = project_root().join("services/web");
    let entries =
        ["assets", "assets/views"].into_iter().flat_map(|folder| web.join(folder).read_dir().unwrap());
    for file in entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_file()) {
        let route = format!("/{}", file.strip_prefix(&web).unwrap().display());
        assert_eq!(server.get_text(&route), (200, std::fs::read_to_string(&file).unwrap()), "{route}");
    }
    let page = Server::client().get(server.url("API")).call().unwrap();
    let policy = page.headers()["content-security-policy"].to_str().unwrap();
    assert!(
        policy.starts_with("default-src 'none';") && !policy.contains("unsafe") && !policy.contains('*'),
        "{policy}"
    );
    let again =
        Server::client().get(server.url("API")).header("if-none-match", &page.headers()["etag"]).call();
    assert_eq!(again.unwrap().status(), 304);
}
