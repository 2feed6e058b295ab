//! The script that `action.yml` runs, with the variables that a runner gives it.

use std::process::Command;

use blastline_review::forge::Kind;
use serde_json::json;

use super::forge::{MockForge, PULL, TOKEN};
use super::{Project, SMALL, assert_holds, leave_ci};
use crate::support::{Backend, Outcome, project_root};

fn step(project: &Project, forge: &MockForge, head: &str) -> Command {
    let mut step = Command::new(project_root().join("deploy/ci/action.sh"));
    leave_ci(&mut step);
    step.arg("run").current_dir(project.sandbox.root()).envs(project.variables(forge, head));
    // Every variable that the action sets, and no other.
    let action = std::fs::read_to_string(project_root().join("action.yml")).unwrap();
    let (_, variables) = action.split_once("      env:\n").unwrap();
    step.envs(variables.lines().map(|line| (line.trim().split(':').next().unwrap(), "")));
    step.env("GITHUB_TOKEN", "")
        .env("BLASTLINE_FORGE_TOKEN", TOKEN)
        .env("RUNNER_TEMP", project.sandbox.root());
    step.env("INPUT_BINARY", env!("CARGO_BIN_EXE_blastline")).env("DEFAULT_BRANCH", "main");
    step.env("BLASTLINE_DB", project.sandbox.db())
        .env_remove("BLASTLINE_SERVER")
        .env_remove("BLASTLINE_TOKEN");
    step
}

#[test]
fn inputs_become_arguments_and_a_fork_does_without_the_server() {
    let (project, forge) = (Project::new(Backend::Sqlite, SMALL), MockForge::start(Kind::GitHub));
    project.edit("tax.py", "return 1", "return 2");
    let mut step = step(&project, &forge, &project.push(&forge));
    step.envs([
        ("INPUT_FAIL_ON", "low"),
        ("INPUT_SARIF", "../$(a b).sarif"),
        ("INPUT_ARGUMENTS", "--key\r\ntax\n"),
    ]);
    let outcome = Outcome::of(step.envs([("IS_FORK", "true"), ("INPUT_SERVER", &forge.origin)]));
    assert_eq!(outcome.code, Some(1), "{outcome:?}");
    assert_holds(&outcome.stdout, &["reviews without the Blastline server"]);
    assert_holds(&forge.only_comment(), &["fails the gate", "key=tax "]);
    assert_holds(&project.written("$(a b).sarif"), &["2.1.0"]);
    assert_holds(&project.written("outputs"), &["risk=", "findings=0"]);
}

#[test]
fn a_push_to_the_default_branch_updates_the_server() {
    let (project, forge) = (Project::new(Backend::Sqlite, SMALL), MockForge::start(Kind::GitHub));
    let home = crate::support::Sandbox::new(Backend::Sqlite);
    let server = home.serve(&[]);
    let mut step = step(&project, &forge, &project.base);
    step.envs([("GITHUB_EVENT_NAME", "push"), ("INPUT_SERVER", server.url("API"))])
        .env_remove("BLASTLINE_DB");
    for (branch, is_known) in [("refs/heads/feature", false), ("refs/heads/main", true)] {
        Outcome::of(step.env("GITHUB_REF", branch)).success();
        assert_eq!(server.get("/api/v1/impact?target=rate").0 == 200, is_known);
    }
    assert_eq!(forge.count(""), 0);
}

#[test]
fn a_push_uploads_no_checkout_of_another_branch() {
    let (project, forge) = (Project::new(Backend::Sqlite, SMALL), MockForge::start(Kind::GitHub));
    let mut step = step(&project, &forge, &project.push(&forge));
    step.envs([("GITHUB_EVENT_NAME", "workflow_dispatch"), ("GITHUB_REF", "refs/heads/main")]);
    let said =
        Outcome::of(step.envs([("GITHUB_SHA", &project.base), ("INPUT_SERVER", &forge.origin)])).success();
    assert_holds(&said, &["::notice::", "nothing is uploaded"]);
    assert_eq!(forge.count(""), 0);
}

#[test]
fn every_event_of_a_pull_request_is_gated() {
    let (project, forge) = (Project::new(Backend::Sqlite, SMALL), MockForge::start(Kind::GitHub));
    project.edit("tax.py", "return 1", "return 2");
    let (head, base) = (project.push(&forge), &project.base);
    // These events check out the default branch, unless they are told otherwise.
    project.git("checkout -q main");
    project.git("update-ref refs/remotes/origin/main main");
    let pull = json!({ "number": PULL, "base": { "sha": base }, "head": { "sha": head } });
    for (name, event, arguments, comments) in [
        ("workflow_run", json!({ "workflow_run": { "pull_requests": [pull] } }), "", 1),
        ("issue_comment", json!({ "issue": { "number": PULL, "pull_request": {} } }), "", 1),
        ("workflow_dispatch", json!({}), "--pull-request\n7", 1),
        ("merge_group", json!({ "merge_group": { "base_sha": base, "head_sha": head } }), "", 0),
    ] {
        forge.state().comments.clear();
        let mut step = step(&project, &forge, &head);
        step.env("GITHUB_EVENT_PATH", project.sandbox.write("../event.json", event.to_string()));
        step.envs([("GITHUB_EVENT_NAME", name), ("GITHUB_REF", "refs/heads/main")]);
        let outcome = Outcome::of(step.envs([("INPUT_FAIL_ON", "low"), ("INPUT_ARGUMENTS", arguments)]));
        assert_eq!((outcome.code, forge.bodies().len()), (Some(1), comments), "{name}: {outcome:?}");
    }
    assert_holds(&project.written("summary"), &["fails the gate"]);
}
