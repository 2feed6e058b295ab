//! Commits, with the files that each changed.

use chrono::{DateTime, Utc};

use crate::trees::name_statuses;
use crate::{FileChange, Git, Result, text};

/// Which commits to list.
#[derive(Debug, Clone, Default)]
pub struct Log {
    /// Leave out this revision and its history.
    pub since: Option<String>,
    /// `HEAD` by default.
    pub until: Option<String>,
    pub limit: Option<u32>,
    /// List a merge as one change to its first parent, in place of the commits that it brought in.
    /// Otherwise merges are left out.
    pub first_parent: bool,
    /// Pair removed and added files as moves, which reads their blobs. A partial clone would fetch those
    /// commit by commit, so there only files that move unchanged are paired.
    pub find_moves: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Commit {
    pub id: String,
    /// None for the first commit, and for the oldest of a shallow clone.
    pub parents: Vec<String>,
    pub author: String,
    /// When it was committed.
    pub time: DateTime<Utc>,
    pub subject: String,
    pub files: Vec<FileChange>,
}

impl Git {
    /// Newest first.
    pub fn log(&self, log: &Log) -> Result<Vec<Commit>> {
        // No field but this separator is empty, since each starts with a colon or is a path.
        let format = "--format=%x00%x00:%H%x00:%P%x00:%an%x00:%ct%x00:%s";
        let fixed =
            ["log", "-z", "--name-status", "--relative", "--no-ext-diff", "--no-color", "--root", format];
        let mut arguments = fixed.map(str::to_owned).to_vec();
        let merges = if log.first_parent { &["--first-parent", "-m"][..] } else { &["--no-merges"] };
        let moves = match log.find_moves {
            true if self.promisor().is_some() => "-M100%",
            true => "-M",
            false => "--no-renames",
        };
        arguments.extend(merges.iter().chain([&moves, &"--encoding=UTF-8"]).map(|&it| it.to_owned()));
        arguments.extend(log.limit.map(|limit| format!("--max-count={limit}")));
        arguments.push(self.commit(log.until.as_deref().unwrap_or("HEAD"))?);
        if let Some(since) = &log.since {
            arguments.push(format!("^{}", self.commit(since)?));
        }
        arguments.push("--".to_owned());
        if !self.prefix.is_empty() {
            arguments.push(".".to_owned());
        }
        let output = self.run(arguments)?;
        let fields: Vec<_> = output.split(|&byte| byte == 0).map(text).collect();
        Ok(fields.split(|field| field.is_empty() || field == "\n").filter_map(commit).collect())
    }
}

fn commit(fields: &[String]) -> Option<Commit> {
    let ([id, parents, author, time, subject], files) = fields.split_first_chunk()?;
    let value = |field: &String| field.strip_prefix(':').map(str::to_owned);
    Some(Commit {
        id: value(id)?,
        parents: value(parents)?.split_whitespace().map(str::to_owned).collect(),
        author: value(author)?,
        time: DateTime::from_timestamp(value(time)?.parse().ok()?, 0)?,
        subject: value(subject)?,
        files: name_statuses(&mut files.iter().cloned()),
    })
}
