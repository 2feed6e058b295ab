//! The lists, fed to the real runners.
//!
//! In each fixture `changed` is reached by the tests that print `ran:one`, `ran:two` and `ran:three`,
//! and not by those that print `ran:spared`. No test reaches `unused`.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use super::{fixture, sandbox};
use crate::support::{Backend, Outcome, Sandbox, project_root};

const PROJECT: &str = "a service";

/// Runs a pipeline, and gives whether it passed and which tests it ran.
pub(super) fn pipe(sandbox: &Sandbox, folder: &str, pipeline: &str) -> (bool, Vec<String>) {
    let (tools, binary) = (project_root().join(".tools/bin"), Path::new(env!("CARGO_BIN_EXE_blastline")));
    let path = format!(
        "{}:{}:{}:{}",
        binary.parent().unwrap().display(),
        tools.display(),
        project_root().join(".tools/django/bin").display(),
        std::env::var("PATH").unwrap()
    );
    let mut shell = Command::new("sh");
    shell.args(["-c", pipeline]).current_dir(sandbox.root().join(folder));
    for (name, _) in std::env::vars()
        .filter(|(it, _)| it.starts_with("BLASTLINE_") || it.starts_with("CARGO_") && it != "CARGO_HOME")
    {
        shell.env_remove(name);
    }
    shell.envs([
        ("PATH", path.as_str()),
        ("GOFLAGS", "-v"),
        ("PYTEST_ADDOPTS", "-s"),
        ("RUST_TEST_NOCAPTURE", "1"),
        // Otherwise .NET calls home, and leaves servers running.
        ("DOTNET_CLI_TELEMETRY_OPTOUT", "1"),
        ("DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE", "1"),
        ("MSBUILDDISABLENODEREUSE", "1"),
        ("UseSharedCompilation", "false"),
    ]);
    let Outcome { code, stdout, stderr } = Outcome::of(&mut shell);
    eprintln!("$ {pipeline}\n{stdout}{stderr}");
    assert_ne!(code, Some(127), "a runner is missing; tests/run installs it");
    let name = |rest: &str| rest.chars().take_while(char::is_ascii_lowercase).collect();
    let ran: BTreeSet<String> = stdout.split("ran:").skip(1).map(name).collect();
    (code == Some(0), ran.into_iter().collect())
}

pub(super) fn link_modules(sandbox: &Sandbox, folder: &str) {
    let modules = project_root().join(".tools/script-runners/node_modules");
    std::os::unix::fs::symlink(modules, sandbox.root().join(folder).join("node_modules")).unwrap();
}

fn accepts(runner: &str, program: &str, fixtures: &[&str]) {
    let text: String = fixtures.iter().map(|name| fixture(&format!("runners/{name}"))).collect();
    let sandbox = sandbox(Backend::Sqlite, &text);
    sandbox.write("blastline.toml", "");
    link_modules(&sandbox, PROJECT);
    let list = |target| {
        pipe(&sandbox, PROJECT, &format!("blastline tests {target} --runner {runner} | xargs {program}"))
    };
    let commands = |target| pipe(&sandbox, "", &format!("blastline tests {target} --commands | sh -e"));

    let selected = (true, ["one", "three", "two"].map(str::to_owned).to_vec());
    assert_eq!(commands("changed"), selected);
    assert_eq!(list("changed"), selected);
    assert_eq!([commands("unused"), list("unused")], [(true, vec![]), (true, vec![])]);
    assert_eq!([commands("misspelt"), list("misspelt")], [(false, vec![]), (false, vec![])]);
}

#[test]
fn go_test() {
    accepts("go", "go test", &["go"]);
}

#[test]
fn pytest() {
    accepts("pytest", "pytest", &["pytest"]);
}

#[test]
fn jest() {
    accepts("jest", "npx --no -- jest", &["jest"]);
}

#[test]
fn vitest() {
    accepts("vitest", "npx --no -- vitest run", &["vitest"]);
}

#[test]
fn cargo() {
    accepts("cargo", "cargo test", &["cargo"]);
}

#[test]
#[ignore = "needs Maven"]
fn maven() {
    accepts("maven", "mvn test", &["jvm", "maven"]);
}

#[test]
#[ignore = "needs Gradle"]
fn gradle() {
    accepts("gradle", "gradle", &["jvm", "gradle"]);
}

#[test]
#[ignore = "needs the .NET SDK"]
fn dotnet() {
    accepts("dotnet", "dotnet test", &["dotnet"]);
}

#[test]
fn a_go_list_means_the_same_in_a_command_substitution() {
    let sandbox = sandbox(Backend::Sqlite, &fixture("runners/go"));
    let (passed, ran) = pipe(&sandbox, PROJECT, "go test $(blastline tests changed --runner go)");
    assert_eq!((passed, ran.join(" ")), (true, "one three two".to_owned()));
}
