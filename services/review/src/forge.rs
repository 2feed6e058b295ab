//! The few calls that a review needs of GitHub and GitLab. All that differs between the two is here.

mod http;
mod post;

use std::path::PathBuf;
use std::time::Duration;

use blastline_change::owners::Dialect;
use chrono::{DateTime, Utc};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::{Value, json};
use ureq::http::Method;

use self::http::Client;
pub use self::post::{Marker, Posted};
use crate::Secret;

const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
/// Who a workflow's own token writes as.
const ACTIONS_BOT: &str = "github-actions[bot]";

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The token is good, but may not do this.
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    NotFound(String),
    /// A rate limit, or a fault that may pass. Only a rate limit names its wait.
    #[error("{cause}")]
    Later { cause: String, wait: Option<Duration> },
    #[error("{0}")]
    Failed(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    GitHub,
    GitLab,
}

impl Kind {
    pub fn name(self) -> &'static str {
        self.choose("GitHub", "GitLab")
    }

    /// The reference under which the forge keeps a pull request's head, a fork's too.
    pub fn head_reference(self, number: u64) -> String {
        format!("refs/{}/{number}/head", self.choose("pull", "merge-requests"))
    }

    /// The `[links]` template for a project with this home page.
    pub fn source_template(self, home: &str) -> String {
        let blob = self.choose("blob", "-/blob");
        format!("{}/{blob}/{{commit}}/{{path}}#L{{line}}", home.trim_end_matches('/'))
    }

    pub fn dialect(self) -> Dialect {
        self.choose(Dialect::GitHub, Dialect::GitLab)
    }

    fn choose<T>(self, github: T, gitlab: T) -> T {
        match self {
            Self::GitHub => github,
            Self::GitLab => gitlab,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Settings {
    pub kind: Kind,
    /// Such as `https://git.example.com/api/v3`. The token goes to this origin and no other.
    pub api: String,
    /// `owner/name`, or GitLab's numeric id.
    pub project: String,
    pub token: Secret,
    /// The login of a GitHub App, whose token cannot ask for it.
    pub author: Option<String>,
    /// Certificates to trust, in place of the usual ones.
    pub ca_file: Option<PathBuf>,
    /// How long one use of the forge may wait in all, for rate limits and faults.
    pub patience: Duration,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PullRequest {
    pub number: u64,
    pub is_open: bool,
    pub head: String,
    /// The branch that it would be merged into.
    pub target: String,
    /// The project's home page.
    pub home: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Author {
    /// In lower case, and without `[bot]`, which GitHub gives only sometimes.
    Login {
        name: String,
        is_bot: bool,
    },
    Id(u64),
}

impl Author {
    fn bot(login: &str) -> Self {
        Self::Login { name: login.trim_end_matches("[bot]").to_lowercase(), is_bot: true }
    }
}

struct Comment {
    id: u64,
    author: Author,
    body: String,
}

/// One project on one forge. Calls block.
pub struct Forge {
    kind: Kind,
    /// The project's route.
    project: String,
    author: Option<String>,
    client: Client,
}

impl Forge {
    pub fn new(settings: &Settings) -> Result<Self> {
        let encoded = |text| utf8_percent_encode(text, SEGMENT).to_string();
        let project = match (settings.kind, settings.project.split_once('/')) {
            (Kind::GitLab, _) => format!("projects/{}", encoded(&settings.project)),
            (Kind::GitHub, Some((owner, name))) => format!("repos/{}/{}", encoded(owner), encoded(name)),
            (Kind::GitHub, None) => {
                return Err(Error::Failed(format!("`{}` is not OWNER/NAME", settings.project)));
            }
        };
        Ok(Self {
            kind: settings.kind,
            project,
            author: settings.author.clone(),
            client: Client::new(settings)?,
        })
    }

    pub fn pull_request(&self, number: u64) -> Result<PullRequest> {
        let answer = self.client.get(&format!("{}/{number}", self.pulls_route()))?;
        self.read_pull_request(&answer).ok_or_else(|| self.unexpected("a pull request"))
    }

    /// The open pull requests that have changed since a time, the latest first.
    pub fn active_pull_requests(&self, since: DateTime<Utc>) -> Result<Vec<PullRequest>> {
        let query =
            self.kind.choose("state=open&sort=updated&direction=desc", "state=opened&order_by=updated_at");
        let is_recent = |it: &Value| time(&it["updated_at"]).is_none_or(|time| time >= since);
        let listed = self.client.list(&self.pulls_route(), query, is_recent)?;
        Ok(listed.iter().filter_map(|it| self.read_pull_request(it)).collect())
    }

    fn read_pull_request(&self, json: &Value) -> Option<PullRequest> {
        let text =
            |github, gitlab| Some(json.pointer(self.kind.choose(github, gitlab))?.as_str()?.to_owned());
        Some(PullRequest {
            number: json[self.kind.choose("number", "iid")].as_u64()?,
            is_open: json["state"] == self.kind.choose("open", "opened"),
            head: text("/head/sha", "/sha")?,
            target: text("/base/ref", "/target_branch")?,
            home: text("/html_url", "/web_url").and_then(|page| {
                Some(page.rsplit_once(self.kind.choose("/pull/", "/-/merge_requests/"))?.0.to_owned())
            }),
        })
    }

    /// Who the token writes as. For an App that was not named this is a guess.
    fn viewer(&self) -> Result<Author> {
        match self.client.get("user") {
            Ok(user) => self.read_author(&user).ok_or_else(|| self.unexpected("a user")),
            Err(Error::Forbidden(_) | Error::NotFound(_)) if self.kind == Kind::GitHub => {
                Ok(Author::bot(self.author.as_deref().unwrap_or(ACTIONS_BOT)))
            }
            Err(other) => Err(other),
        }
    }

    fn read_author(&self, user: &Value) -> Option<Author> {
        if self.kind == Kind::GitLab {
            return user["id"].as_u64().map(Author::Id);
        }
        let login = user["login"].as_str()?;
        Some(match user["type"] == "User" {
            true => Author::Login { name: login.to_lowercase(), is_bot: false },
            false => Author::bot(login),
        })
    }

    fn comments(&self, number: u64) -> Result<Vec<Comment>> {
        let listed = self.client.list(&self.comments_route(number), "", |_| true)?;
        Ok(listed.iter().filter(|it| it["system"] != true).filter_map(|it| self.read_comment(it)).collect())
    }

    fn read_comment(&self, json: &Value) -> Option<Comment> {
        Some(Comment {
            id: json["id"].as_u64()?,
            author: self.read_author(&json[self.kind.choose("user", "author")])?,
            body: json["body"].as_str()?.to_owned(),
        })
    }

    fn create(&self, number: u64, body: &str) -> Result<Comment> {
        let answer =
            self.client.send(Method::POST, &self.comments_route(number), Some(&json!({ "body": body })))?;
        self.read_comment(&answer).ok_or_else(|| self.unexpected("a comment"))
    }

    fn edit(&self, number: u64, id: u64, body: &str) -> Result<()> {
        let method = self.kind.choose(Method::PATCH, Method::PUT);
        self.client.send(method, &self.comment_route(number, id), Some(&json!({ "body": body }))).map(drop)
    }

    fn delete(&self, number: u64, id: u64) -> Result<()> {
        match self.client.send(Method::DELETE, &self.comment_route(number, id), None) {
            Ok(_) | Err(Error::NotFound(_)) => Ok(()),
            Err(other) => Err(other),
        }
    }

    fn pulls_route(&self) -> String {
        format!("{}/{}", self.project, self.kind.choose("pulls", "merge_requests"))
    }

    fn comments_route(&self, number: u64) -> String {
        match self.kind {
            Kind::GitHub => format!("{}/issues/{number}/comments", self.project),
            Kind::GitLab => format!("{}/{number}/notes", self.pulls_route()),
        }
    }

    fn comment_route(&self, number: u64, id: u64) -> String {
        match self.kind {
            Kind::GitHub => format!("{}/issues/comments/{id}", self.project),
            Kind::GitLab => format!("{}/{id}", self.comments_route(number)),
        }
    }

    fn unexpected(&self, wanted: &str) -> Error {
        Error::Failed(format!("the answer is not {wanted}; is this URL {}'s API?", self.kind.name()))
    }
}

fn time(json: &Value) -> Option<DateTime<Utc>> {
    DateTime::parse_from_rfc3339(json.as_str()?).ok().map(|time| time.to_utc())
}
