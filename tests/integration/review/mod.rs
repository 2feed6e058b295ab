//! The pull request bot, in a CI job and in a server that follows remotes. No test leaves loopback.

mod action;
mod checkouts;
mod comment;
mod flow;
mod following;
mod forge;
mod gitlab;
mod network;
mod posting;
mod webhooks;

use std::process::Command;

use blastline_review::forge::Kind;
use serde_json::json;

use self::forge::{MockForge, PROJECT_ID, PULL, TOKEN};
use crate::support::{Backend, Outcome, Sandbox, blastline};

const LINKS: &str = "\n[links]\ntrace = \"https://traces.example/{trace_id}\"\n";

/// Turns each `fn name(kind: Kind)` into the tests `name::github` and `name::gitlab`.
macro_rules! on_both_forges {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            #[test]
            fn github() {
                super::$name(blastline_review::forge::Kind::GitHub);
            }

            #[test]
            fn gitlab() {
                super::$name(blastline_review::forge::Kind::GitLab);
            }
        }
    )+};
}
use on_both_forges;

/// A git repository whose `main` has one commit.
struct Project {
    sandbox: Sandbox,
    base: String,
}

impl Project {
    fn new(backend: Backend, files: &[(&str, &str)]) -> Self {
        Self::commit_first(Sandbox::with_files(backend, files))
    }

    /// The example shop, with its traces in the store.
    fn shop(backend: Backend) -> Self {
        let sandbox = Sandbox::new(backend);
        let demo = ["demo", "--keep", "repo", "--db", &sandbox.db()];
        Outcome::of(blastline().current_dir(sandbox.root().join("..")).args(demo)).success();
        let settings = std::fs::read_to_string(sandbox.root().join("blastline.toml")).unwrap();
        sandbox.write("blastline.toml", settings + LINKS);
        sandbox.write("CODEOWNERS", "/catalog/ @acme/pricing\n/storefront/ @acme/web\n");
        let project = Self::commit_first(sandbox);
        project.sandbox.ok(&["index"]);
        project
    }

    fn commit_first(sandbox: Sandbox) -> Self {
        let mut project = Self { sandbox, base: String::new() };
        project.git("init -q -b main");
        project.base = project.commit();
        project
    }

    #[track_caller]
    fn git(&self, arguments: &str) -> String {
        let mut git = Command::new("git");
        git.current_dir(self.sandbox.root())
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1");
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]).args(arguments.split(' '));
        Outcome::of(&mut git).success().trim().to_owned()
    }

    fn commit(&self) -> String {
        self.git("add -A");
        self.git("commit -q --allow-empty -m change");
        self.git("rev-parse HEAD")
    }

    #[track_caller]
    fn edit(&self, path: &str, from: &str, to: &str) {
        let text = std::fs::read_to_string(self.sandbox.root().join(path)).unwrap();
        assert!(text.contains(from), "{path} lacks {from}");
        self.sandbox.write(path, text.replace(from, to));
    }

    /// Commits the work tree as the pull request's new head.
    fn push(&self, forge: &MockForge) -> String {
        self.git("checkout -q -B feature");
        let head = self.commit();
        self.git(&format!("update-ref {} {head}", forge.kind.head_reference(PULL)));
        forge.push(PULL, &head);
        head
    }

    /// `blastline review`, outside any CI job that runs these tests.
    fn review(&self, arguments: &[&str]) -> Command {
        let mut command = self.sandbox.command(&[&["review"], arguments].concat());
        leave_ci(&mut command);
        command
    }

    /// The same in the pull request's job.
    fn job(&self, forge: &MockForge, head: &str, arguments: &[&str]) -> Command {
        let mut command = self.review(arguments);
        command.envs(self.variables(forge, head));
        command
    }

    fn variables(&self, forge: &MockForge, head: &str) -> Vec<(&'static str, String)> {
        let beside = |name: &str| self.sandbox.root().with_file_name(name).display().to_string();
        if forge.kind == Kind::GitLab {
            return vec![
                ("GITLAB_CI", "true".to_owned()),
                ("CI_API_V4_URL", forge.api()),
                ("CI_PROJECT_ID", PROJECT_ID.to_owned()),
                ("CI_PROJECT_URL", format!("{}/acme/shop", forge.origin)),
                ("CI_MERGE_REQUEST_IID", PULL.to_string()),
                ("CI_MERGE_REQUEST_DIFF_BASE_SHA", self.base.clone()),
                ("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", String::new()),
                ("CI_COMMIT_SHA", head.to_owned()),
                ("CI_JOB_TOKEN", "job-token".to_owned()),
                ("GITLAB_TOKEN", TOKEN.to_owned()),
            ];
        }
        let event = json!({ "pull_request": { "number": PULL, "base": { "sha": self.base }, "head": { "sha": head } } });
        self.sandbox.write(&format!("../{head}.json"), event.to_string());
        vec![
            ("GITHUB_ACTIONS", "true".to_owned()),
            ("GITHUB_API_URL", forge.api()),
            ("GITHUB_SERVER_URL", forge.origin.clone()),
            ("GITHUB_REPOSITORY", "acme/shop".to_owned()),
            ("GITHUB_EVENT_NAME", "pull_request".to_owned()),
            ("GITHUB_EVENT_PATH", beside(&format!("{head}.json"))),
            ("GITHUB_STEP_SUMMARY", beside("summary")),
            ("GITHUB_OUTPUT", beside("outputs")),
            ("GITHUB_TOKEN", TOKEN.to_owned()),
        ]
    }

    /// A file beside the repository, which is empty if nothing wrote it.
    fn written(&self, name: &str) -> String {
        std::fs::read_to_string(self.sandbox.root().with_file_name(name)).unwrap_or_default()
    }
}

fn leave_ci(command: &mut Command) {
    let is_ci = |name: &str| ["GITHUB_", "GITLAB_", "GH_", "CI_"].iter().any(|start| name.starts_with(start));
    std::env::vars_os()
        .filter(|(name, _)| is_ci(&name.to_string_lossy()))
        .for_each(|(name, _)| _ = command.env_remove(name));
}

/// Two functions, of which one calls the other.
const SMALL: &[(&str, &str)] =
    &[("tax.py", "def rate():\n    return 1\n\ndef total():\n    return rate()\n")];

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
