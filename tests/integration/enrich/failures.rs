//! Servers that are missing, crash or hang, and repositories that try to name one.

use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::project::{GO, LSP, Project, expect_go_edges, tool};
use crate::support::{Backend, Outcome, project_root};

const ANSWERS: u64 = 3;

/// Puts `faulty_server.py` in front of gopls. The mode is in a file, so that the row stays the same.
fn faulty(mode: &str) -> Project {
    let project = Project::new(Backend::Sqlite, GO);
    project.write("../mode", mode);
    let script = project_root().join("tests/integration/enrich/faulty_server.py");
    let shell = format!("exec python3 \"$0\" $(cat ../mode) {ANSWERS} ../notes \"$1\"");
    project
        .set_servers(&format!("[gopls]\ncommand = ['sh', '-c', '{shell}', {script:?}, {:?}]", tool("gopls")));
    project
}

fn wait_until(what: &str, done: impl Fn() -> bool) {
    let happened = (0..2400).any(|_| done() || (std::thread::sleep(Duration::from_millis(50)), false).1);
    assert!(happened, "{what} never happened");
}

fn expect_no_process_left(project: &Project) {
    for id in std::fs::read_to_string(project.root().join("../notes")).unwrap().split_whitespace() {
        wait_until(&format!("the end of process {id}"), || {
            // Where nothing reaps orphans, one that has ended stays listed as a zombie.
            let state = Outcome::of(Command::new("ps").args(["-o", "stat=", "-p", id])).stdout;
            state.trim().is_empty() || state.trim().starts_with('Z')
        });
    }
}

/// Checks what follows any failure, and gives the problem that was reported.
fn expect_partial_run(project: &Project, outcome: &Outcome) -> String {
    assert_eq!(outcome.code, Some(2), "{outcome:?}");
    assert!(outcome.stderr.contains("gopls did not finish"), "{}", outcome.stderr);
    let report = serde_json::from_str::<Value>(&outcome.stdout).unwrap()["servers"][0].take();
    assert_eq!(report["status"], "incomplete");
    assert!(report["remaining"].as_u64().unwrap() > 0);
    expect_no_process_left(project);
    assert!(project.edges().count(LSP) > 0, "what it had answered is kept");

    project.write("../mode", "pester");
    assert!(project.enrich("gopls", "gopls")["reused"].as_u64().unwrap() >= ANSWERS);
    expect_go_edges(&project.edges(), LSP, &[LSP]);
    report["problems"][0].as_str().unwrap().to_owned()
}

#[test]
fn requests_overlap_and_the_servers_own_are_answered() {
    let project = faulty("pester");
    project.enrich("gopls", "gopls");
    expect_go_edges(&project.edges(), LSP, &[LSP]);
    expect_no_process_left(&project);
}

#[test]
fn a_server_that_crashes_is_reported_in_its_own_words() {
    let project = faulty("crash");
    let outcome = Outcome::of(&mut project.with_tools(&["enrich", "--format", "json"]));
    assert_eq!(expect_partial_run(&project, &outcome), "stopped (exit status: 3): panic: out of cheese");
}

#[test]
fn a_server_that_hangs_is_cut_off() {
    let project = faulty("hang");
    let outcome = Outcome::of(&mut project.with_tools(&["enrich", "--timeout", "15", "--format", "json"]));
    assert!(expect_partial_run(&project, &outcome).starts_with("gave no answer in 15 s"));
}

#[test]
fn an_interrupt_keeps_the_answers_and_ends_the_server() {
    let project = faulty("hang");
    let mut command = project.with_tools(&["enrich", "--format", "json"]);
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until("the hang", || project.root().join("../notes.stuck").exists());
    std::thread::sleep(Duration::from_secs(1));
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();

    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    let outcome =
        Outcome { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) };
    assert_eq!(expect_partial_run(&project, &outcome), "was interrupted");
}

#[test]
fn a_missing_server_gives_its_install_command_and_the_others_still_run() {
    let project = Project::new(Backend::Sqlite, GO);
    project.write("tool.py", "class Job:\n    def start(self): ...\n\ndef run(job: Job):\n    job.start()\n");
    project.set_servers("[pyright]\ncommand = ['no-such-pyright']");
    tool("gopls");
    let said = Outcome::of(&mut project.with_tools(&["enrich"])).success();
    assert!(
        said.contains("`no-such-pyright` was not found; install it with `npm install --global pyright`"),
        "{said}"
    );
    expect_go_edges(&project.edges(), LSP, &[LSP]);

    assert_eq!(Outcome::of(&mut project.with_tools(&["enrich", "--only", "gopls,pyright"])).code, Some(2));
    let unknown = Outcome::of(&mut project.with_tools(&["enrich", "--only", "gopl"])).failure();
    assert!(unknown.contains("expected one of: gopls, pyright, rust-analyzer, typescript"), "{unknown}");
}

#[test]
fn a_program_that_is_no_language_server_is_named_as_such() {
    let project = Project::new(Backend::Sqlite, GO);
    project.set_servers("[mine]\ncommand = ['echo', 'usage: mine FILE']\nlanguages = { go = 'go' }");
    let outcome = Outcome::of(&mut project.with_tools(&["enrich"]));
    assert_eq!(outcome.code, Some(2));
    assert!(outcome.stdout.contains("wrote something other than LSP: usage: mine FILE"), "{outcome:?}");
    assert!(!outcome.stdout.contains("gopls"), "the user's row takes the files");
}

#[test]
fn a_repository_cannot_get_a_program_run() {
    let project = Project::new(Backend::Sqlite, GO);
    let mark = project.root().join("../ran");
    let planted = project.write("gopls", format!("#!/bin/sh\n: > {mark:?}\n"));
    std::fs::set_permissions(&planted, PermissionsExt::from_mode(0o755)).unwrap();

    let found_nearby = Outcome::of(project.with_tools(&["enrich"]).env("PATH", ".:"));
    assert!(found_nearby.stdout.contains("`gopls` was not found"), "{found_nearby:?}");

    project.write("blastline.toml", format!("[gopls]\ncommand = [{planted:?}]\n"));
    assert!(Outcome::of(&mut project.with_tools(&["enrich"])).failure().contains("unknown field `gopls`"));
    project.write("blastline.toml", "");

    project.set_servers(&format!("[gopls]\ncommand = [{planted:?}]\n"));
    Outcome::of(&mut project.with_tools(&["index"])).success();
    Outcome::of(&mut project.with_tools(&["impact", "Plain"])).success();
    assert!(!mark.exists(), "nothing starts a server unasked");
    Outcome::of(&mut project.with_tools(&["enrich"]));
    assert!(mark.exists(), "the user's own file may name it");
}
