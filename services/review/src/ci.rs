//! What a CI job's environment says about its pull request.
//!
//! Invariant: no host is assumed. The API's URL always comes from the job.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

use crate::Secret;
use crate::forge::{Kind, PullRequest, Settings};

#[derive(Debug, Clone)]
pub struct Job {
    pub kind: Kind,
    /// The pull request's number, unless the job runs for something else.
    pub number: Option<u64>,
    pub base: Option<String>,
    /// In a job for a branch, which is not told its base: the branch that most others are merged into.
    pub default_branch: Option<String>,
    /// The commit that was pushed, never the forge's trial merge.
    pub head: Option<String>,
    /// The project's home page.
    pub home: Option<String>,
    pub is_fork: bool,
    /// Whether it is for a group of a merge queue, which is gated and has no place for a comment.
    pub is_queued: bool,
    /// GitHub's step summary.
    pub summary: Option<PathBuf>,
    /// GitHub's file of step outputs.
    pub outputs: Option<PathBuf>,
    api: Option<String>,
    project: Option<String>,
    token: Option<Secret>,
    ca_file: Option<PathBuf>,
}

impl Job {
    /// `None` outside GitHub Actions and GitLab CI.
    pub fn detect(variable: impl Fn(&str) -> Option<String>) -> Result<Option<Self>, String> {
        let any = |names: &[&str]| {
            names
                .iter()
                .filter_map(|name| variable(name))
                .map(|it| it.trim().to_owned())
                .find(|it| !it.is_empty())
        };
        if any(&["GITLAB_CI", "CI_API_V4_URL"]).is_some() {
            Ok(Some(Self::gitlab(any)))
        } else if any(&["GITHUB_ACTIONS", "GITHUB_REPOSITORY"]).is_some() {
            Self::github(any).map(Some)
        } else {
            Ok(None)
        }
    }

    fn github(any: impl Fn(&[&str]) -> Option<String>) -> Result<Self, String> {
        let event = any(&["GITHUB_EVENT_PATH"]).map_or(Ok(Value::Null), |path| {
            let unreadable = |cause: String| format!("cannot read GITHUB_EVENT_PATH ({path}): {cause}");
            let text = std::fs::read_to_string(&path).map_err(|cause| unreadable(cause.to_string()))?;
            serde_json::from_str(text.trim_start_matches('\u{feff}'))
                .map_err(|cause| unreadable(cause.to_string()))
        })?;
        let pull = event
            .get("pull_request")
            .or(event.pointer("/workflow_run/pull_requests/0"))
            .unwrap_or(&Value::Null);
        let text = |pointer| pull.pointer(pointer).and_then(Value::as_str).map(str::to_owned);
        let queued = |name: &str| event["merge_group"][name].as_str().map(str::to_owned);
        let commented =
            event["issue"]["number"].as_u64().filter(|_| event["issue"]["pull_request"].is_object());
        let from_reference =
            || any(&["GITHUB_REF"])?.strip_prefix("refs/pull/")?.split('/').next()?.parse().ok();
        let project = any(&["GITHUB_REPOSITORY"]);
        Ok(Self {
            kind: Kind::GitHub,
            number: pull["number"]
                .as_u64()
                .or(event["number"].as_u64())
                .or(commented)
                .or_else(from_reference),
            base: text("/base/sha")
                .or(queued("base_sha"))
                .or_else(|| Some(format!("origin/{}", any(&["GITHUB_BASE_REF"])?))),
            default_branch: None,
            head: text("/head/sha").or(queued("head_sha")),
            is_queued: event["merge_group"].is_object(),
            home: any(&["GITHUB_SERVER_URL"])
                .zip(project.as_ref())
                .map(|(server, it)| format!("{server}/{it}")),
            is_fork: text("/head/repo/full_name").is_some_and(|name| Some(name) != project),
            summary: any(&["GITHUB_STEP_SUMMARY"]).map(PathBuf::from),
            outputs: any(&["GITHUB_OUTPUT"]).map(PathBuf::from),
            api: any(&["GITHUB_API_URL"]),
            project,
            token: any(&["BLASTLINE_FORGE_TOKEN", "GITHUB_TOKEN", "GH_TOKEN"])
                .and_then(|it| Secret::new(&it)),
            ca_file: any(&["BLASTLINE_FORGE_CA_CERT"]).map(PathBuf::from),
        })
    }

    /// A fork's pipeline runs in the fork, but its merge request belongs to the parent.
    fn gitlab(any: impl Fn(&[&str]) -> Option<String>) -> Self {
        let project = any(&["CI_MERGE_REQUEST_PROJECT_ID", "CI_PROJECT_ID", "CI_PROJECT_PATH"]);
        // A branch pipeline has a list, such as `acme/shop!7,ann/shop!2`.
        let open = || {
            let own = format!("{}!", any(&["CI_PROJECT_PATH"])?);
            any(&["CI_OPEN_MERGE_REQUESTS"])?.split(',').find_map(|it| it.strip_prefix(&own)?.parse().ok())
        };
        Self {
            kind: Kind::GitLab,
            number: any(&["CI_MERGE_REQUEST_IID"]).and_then(|text| text.parse().ok()).or_else(open),
            default_branch: any(&["CI_COMMIT_BRANCH"]).and(any(&["CI_DEFAULT_BRANCH"])),
            base: any(&["CI_MERGE_REQUEST_DIFF_BASE_SHA"]),
            head: any(&["CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", "CI_COMMIT_SHA"]),
            home: any(&["CI_MERGE_REQUEST_PROJECT_URL", "CI_PROJECT_URL"]),
            is_fork: any(&["CI_MERGE_REQUEST_SOURCE_PROJECT_ID"]).is_some_and(|id| Some(id) != project),
            is_queued: false,
            summary: None,
            outputs: None,
            api: any(&["CI_API_V4_URL"]),
            project,
            token: any(&["BLASTLINE_FORGE_TOKEN", "GITLAB_TOKEN"]).and_then(|it| Secret::new(&it)),
            ca_file: any(&["BLASTLINE_FORGE_CA_CERT", "CI_SERVER_TLS_CA_FILE"]).map(PathBuf::from),
        }
    }

    /// The pull request's own commits. What the job does not say is taken from the forge's `pull`: a
    /// job that a comment started may have checked out anything.
    pub fn range(&self, pull: Option<&PullRequest>) -> Option<String> {
        let target = pull.map(|it| it.target.as_str()).or(self.default_branch.as_deref());
        let base = self.base.clone().or(target.map(|branch| format!("origin/{branch}")))?;
        let head = self.head.as_deref().or(pull.map(|it| it.head.as_str()));
        Some(format!("{base}...{}", head.unwrap_or("HEAD")))
    }

    /// `None` for a job that has no token, as a fork's may not.
    pub fn forge(&self, author: Option<String>, patience: Duration) -> Result<Option<Settings>, String> {
        let Some(token) = self.token.clone() else { return Ok(None) };
        let [api, project] = match self.kind {
            Kind::GitHub => ["GITHUB_API_URL", "GITHUB_REPOSITORY"],
            Kind::GitLab => ["CI_API_V4_URL", "CI_PROJECT_ID"],
        };
        Ok(Some(Settings {
            kind: self.kind,
            api: self.api.clone().ok_or(format!("{api} is not set"))?,
            project: self.project.clone().ok_or(format!("{project} is not set"))?,
            token,
            author,
            ca_file: self.ca_file.clone(),
            patience,
        }))
    }

    /// What to do about a token that is missing or may not write.
    pub fn remedy(&self) -> &'static str {
        match (self.kind, self.is_fork) {
            (_, true) => "a fork's job gets no token that can comment",
            (Kind::GitHub, _) => "the step needs GITHUB_TOKEN, and the job `pull-requests: write`",
            (Kind::GitLab, _) => {
                "set GITLAB_TOKEN to a token with the `api` scope; CI_JOB_TOKEN cannot post notes"
            }
        }
    }
}
