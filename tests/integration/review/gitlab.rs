//! The GitLab template's job, with the variables that a pipeline gives it.

use std::path::Path;
use std::process::Command;

use blastline_review::forge::Kind;

use super::forge::{MockForge, PULL};
use super::{Project, SMALL, assert_holds, leave_ci};
use crate::support::{Backend, Outcome, Sandbox, project_root};

fn review_job() -> String {
    let template = std::fs::read_to_string(project_root().join("deploy/ci/gitlab-ci.yml")).unwrap();
    template.split("\n\n").find(|job| job.starts_with("blastline-review:")).unwrap().to_owned()
}

/// In a clone that has only the pipeline's own commit, as a runner's has.
fn run_job(project: &Project, forge: &MockForge, head: &str, more: &[(&str, &str)]) -> Outcome {
    let runner = Sandbox::new(Backend::Sqlite);
    runner.git(&["clone", "--single-branch", project.sandbox.root().to_str().unwrap(), "."]);
    let job = review_job();
    let script = job.split_once("    - |\n").unwrap().1.split_once("\n  artifacts:").unwrap().0;
    let binaries = Path::new(env!("CARGO_BIN_EXE_blastline")).parent().unwrap().display();
    let mut shell = Command::new("sh");
    leave_ci(&mut shell);
    shell.args(["-ec", script]).current_dir(runner.root()).envs(project.variables(forge, head));
    shell.env("PATH", format!("{binaries}:{}", std::env::var("PATH").unwrap()));
    shell.env("BLASTLINE_DB", runner.db()).env_remove("BLASTLINE_SERVER").env("BLASTLINE_FAIL_ON", "low");
    Outcome::of(shell.envs(more.iter().copied()))
}

/// GitLab makes no pipeline of `.post` jobs alone, and would judge a merge request by any that it made.
#[test]
fn the_review_starts_no_pipeline_of_its_own() {
    assert_holds(&review_job(), &["\n  stage: .post\n", "- if: $CI_COMMIT_BRANCH &&"]);
}

#[test]
fn a_branch_pipeline_is_gated_with_or_without_a_merge_request() {
    let (project, forge) = (Project::new(Backend::Sqlite, SMALL), MockForge::start(Kind::GitLab));
    project.edit("tax.py", "return 1", "return 2");
    let head = project.push(&forge);
    let on_branch = |default_branch, open: &str| {
        let unset = [("CI_MERGE_REQUEST_IID", ""), ("CI_MERGE_REQUEST_DIFF_BASE_SHA", "")];
        let own = [("CI_PROJECT_PATH", "acme/shop"), ("CI_COMMIT_BRANCH", "feature")];
        let given = [("CI_DEFAULT_BRANCH", default_branch), ("CI_OPEN_MERGE_REQUESTS", open)];
        let outcome = run_job(&project, &forge, &head, &[unset, own, given].concat());
        assert_eq!(outcome.code, Some(1), "{outcome:?}");
        outcome.stdout
    };
    assert_holds(&on_branch("main", "other/acme/shop!3"), &["fails the gate"]);
    assert_eq!(forge.count(""), 0);

    // The merge request's own target counts, not the default branch.
    on_branch("absent", &format!("other/shop!3,acme/shop!{PULL}"));
    assert_holds(&forge.only_comment(), &["fails the gate", &project.base]);
}

#[test]
fn a_merge_request_pipeline_comments() {
    let (project, forge) = (Project::new(Backend::Sqlite, SMALL), MockForge::start(Kind::GitLab));
    project.edit("tax.py", "return 1", "return 2");
    let parent = format!("{}/acme/shop", forge.origin);
    let outcome =
        run_job(&project, &forge, &project.push(&forge), &[("CI_MERGE_REQUEST_PROJECT_URL", &parent)]);
    assert_eq!(outcome.code, Some(1), "{outcome:?}");
    assert_holds(&forge.only_comment(), &["fails the gate"]);
}

/// GitLab shows a merge request's findings only beside a report of its target.
#[test]
fn the_default_branch_gets_an_empty_report_and_no_job_needs_a_stage_of_the_projects() {
    let template = std::fs::read_to_string(project_root().join("deploy/ci/gitlab-ci.yml")).unwrap();
    let jobs: Vec<_> = template.split("\n\n").filter(|job| job.starts_with("blastline-")).collect();
    jobs.iter().for_each(|job| assert_holds(job, &["\n  stage: .post\n"]));
    let baseline = jobs.iter().find(|job| job.starts_with("blastline-baseline:")).unwrap();
    assert_holds(
        baseline,
        &["$CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH", "codequality: blastline-code-quality.json"],
    );
    let script = baseline.split_once("  script:\n    - ").unwrap().1.lines().next().unwrap();
    let runner = Sandbox::new(Backend::Sqlite);
    Outcome::of(Command::new("sh").args(["-ec", script]).current_dir(runner.root())).success();
    assert_eq!(std::fs::read_to_string(runner.root().join("blastline-code-quality.json")).unwrap(), "[]\n");
}
