//! The commands for projects that start their runners in ways of their own.
//!
//! Each fixture in `projects` starts with expectations. `-- ran TARGET: NAME ..` gives the commands to the real
//! runner, which must pass and run just the tests that print `ran:NAME`. `-- fails TARGET` needs them to fail.
//! `-- starts TARGET: NAME ..` is as `ran`, whether or not they pass. `-- prints TARGET: LINE` only compares the text.

use super::runners::{link_modules, pipe};
use super::{fixture, sandbox};
use crate::support::Backend;

fn holds(name: &str) {
    let text = fixture(&format!("projects/{name}"));
    let sandbox = sandbox(Backend::Sqlite, &text);
    sandbox.write("blastline.toml", "");
    link_modules(&sandbox, "");
    let commands = |target: &str| sandbox.ok(&["tests", target, "--commands"]);
    let run = |target: &str| pipe(&sandbox, "", &format!("set -e\n{}", commands(target)));
    let expectations: Vec<_> = text.lines().take_while(|line| !line.starts_with("-- file ")).collect();
    assert!(!expectations.is_empty());
    for line in expectations {
        let (head, expected) = line.split_once(':').unwrap_or((line, ""));
        match head.split(' ').collect::<Vec<_>>()[..] {
            ["--", "ran", target] => {
                assert_eq!(
                    run(target),
                    (true, expected.split_whitespace().map(str::to_owned).collect()),
                    "{line}"
                );
            }
            ["--", "starts", target] => assert_eq!(run(target).1.join(" "), expected.trim(), "{line}"),
            ["--", "fails", target] => assert!(!run(target).0, "{line}"),
            ["--", "prints", target] => assert_eq!(commands(target).trim(), expected.trim(), "{line}"),
            _ => panic!("not an expectation: {line}"),
        }
    }
}

#[test]
fn go_is_given_each_file_s_build_tags() {
    holds("go-tags");
}

#[test]
fn a_go_file_for_another_system_is_a_gap() {
    let files = fixture("projects/go-tags").replace("plain_test.go", "plain_windows_test.go");
    let gaps = sandbox(Backend::Sqlite, &files).json(&["tests", "Changed"])["gaps"].clone();
    assert_eq!(gaps.as_array().unwrap().len(), 1, "{gaps}");
    assert!(gaps.to_string().contains("plain_windows_test.go has a build constraint"), "{gaps}");
}

#[test]
fn cargo_is_given_the_features_of_targets_modules_and_tests() {
    holds("cargo-features");
}

#[test]
fn examples_in_documentation_are_run() {
    holds("cargo-examples");
    holds("doctest");
}

#[test]
fn examples_that_no_runner_runs_are_a_gap() {
    let files = fixture("projects/doctest").replace("--doctest-modules", "");
    let selection = sandbox(Backend::Sqlite, &files).json(&["tests", "broken"]);
    assert!(selection["gaps"].to_string().contains("the examples in shop.py"), "{selection}");
}

#[test]
fn jest_runs_under_each_configuration() {
    holds("jest-configurations");
}

#[test]
fn jest_keeps_the_flags_of_its_script() {
    holds("jest-modules");
}

#[test]
fn vitest_spares_lookalikes_and_leaves_playwright_its_files() {
    holds("vitest-playwright");
}

#[test]
fn manage_py_runs_its_project_s_tests() {
    holds("manage");
}

#[test]
#[ignore = "needs Maven"]
fn maven_runs_failsafe_and_a_module_that_no_pom_lists() {
    holds("maven-modules");
}

#[test]
#[ignore = "needs Gradle"]
fn gradle_finds_a_project_in_another_folder() {
    holds("gradle-folders");
}

#[test]
#[ignore = "needs the .NET SDK"]
fn dotnet_takes_a_project_on_its_testing_platform() {
    holds("dotnet-platform");
}

#[test]
fn wrappers_tasks_and_platforms_are_named() {
    holds("printed");
}
