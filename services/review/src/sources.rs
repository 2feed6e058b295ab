//! Where a report's lines and traces can be read.
//!
//! Invariant: a link names a commit, so it stays true after the next push.

use std::path::Path;

use blastline_change::ChangeReport;
use blastline_engine::{Links, config_at};
use blastline_git::Git;

use crate::forge::Kind;

#[derive(Debug, Clone, Default)]
pub struct Sources {
    /// The base's or the server's `[links]`. A pull request does not choose where its reviewers are sent.
    pub configured: Links,
    /// The changed repository's forge and home page, for when no source link is configured.
    pub home: Option<(Kind, String)>,
    /// The indexed folder's path from the top of the repository: empty, or ending in `/`.
    pub prefix: String,
    pub git: Option<Git>,
    /// The commit that links name in place of the head, if that is a merge that only the job has.
    pub pushed: Option<String>,
}

impl Sources {
    /// For a change to the repository at `root`. `server` fills what its base does not configure.
    pub fn new(root: &Path, base: Option<&str>, server: &Links, home: Option<(Kind, String)>) -> Self {
        // The engine has already reported a configuration that cannot be read.
        let own = base.and_then(|base| config_at(root, base).ok()).unwrap_or_default().links;
        let configured =
            Links { source: own.source.or(server.source.clone()), trace: own.trace.or(server.trace.clone()) };
        let git = Git::open(root).ok();
        let prefix = git.as_ref().map_or("", Git::prefix).to_owned();
        Self { configured, home, prefix, git, pushed: None }
    }

    /// A line of the changed repository, as the head has it or else the base.
    pub(crate) fn own(
        &self,
        report: &ChangeReport,
        path: &str,
        line: Option<u32>,
        in_base: bool,
    ) -> Option<String> {
        let commit =
            if in_base { report.base.as_deref() } else { self.pushed.as_deref().or(report.head.as_deref()) }?;
        self.configured.source_url(&report.repo, Some(commit), path, line).or_else(|| {
            let (kind, home) = self.home.as_ref()?;
            let links = Links { source: Some(kind.source_template(home)), trace: None };
            links.source_url(&report.repo, Some(commit), &format!("{}{path}", self.prefix), line)
        })
    }

    /// A line of any repository.
    pub(crate) fn any(
        &self,
        report: &ChangeReport,
        repo: Option<&str>,
        path: &str,
        line: Option<u32>,
    ) -> Option<String> {
        let Some(other) = repo.filter(|&repo| repo != report.repo) else {
            return self.own(report, path, line, false);
        };
        self.configured.source.as_ref().filter(|template| template.contains("{repo}"))?;
        let indexed = report.impact.basis.repos.iter().find(|it| it.name == other);
        self.configured.source_url(other, indexed.and_then(|it| it.commit.as_deref()), path, line)
    }
}
