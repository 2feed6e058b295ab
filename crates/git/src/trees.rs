//! The files of commits, and how the work tree differs from them.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Error, Git, Result, fields, text};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EntryKind {
    File,
    Link,
    Submodule,
}

/// One path of a commit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub kind: EntryKind,
    /// Of its blob, or of a submodule's commit.
    pub id: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Added,
    Removed,
    Modified,
    Moved,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileChange {
    pub status: Status,
    pub path: String,
    /// Where a moved file was.
    pub previous_path: Option<String>,
}

impl Git {
    /// Every path of a commit.
    pub fn tree(&self, revision: &str) -> Result<BTreeMap<String, Entry>> {
        let listing = self.run(["ls-tree", "-r", "-z", &self.commit(revision)?])?;
        let entries = fields(&listing).filter_map(|line| {
            let (about, path) = line.split_once('\t')?;
            let kind = match about.split(' ').next()? {
                "120000" => EntryKind::Link,
                "160000" => EntryKind::Submodule,
                _ => EntryKind::File,
            };
            Some((path.to_owned(), Entry { kind, id: about.rsplit(' ').next()?.to_owned() }))
        });
        Ok(entries.collect())
    }

    /// The content of each blob, or `None` for one that this clone lacks.
    pub fn blobs(&self, ids: &[&str]) -> Result<Vec<Option<Vec<u8>>>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        self.fetch_missing(ids)?;
        let input: String = ids.iter().map(|id| format!("{}\n", id.replace('\n', " "))).collect();
        let output = self.feed(["cat-file", "--batch"], input.as_bytes())?;
        let mut rest = &output[..];
        let next = |_| {
            let (header, after) = rest.split_at(rest.iter().position(|&byte| byte == b'\n')? + 1);
            let header = text(header);
            let Some(size) = header.trim_end().rsplit(' ').next()?.parse::<usize>().ok() else {
                rest = after;
                return Some(None);
            };
            rest = after.get(size + 1..)?;
            Some(header.contains(" blob ").then(|| after[..size].to_vec()))
        };
        let blobs: Option<_> = (0..ids.len()).map(next).collect();
        blobs.ok_or_else(|| Error::Failed("`cat-file` ended early".to_owned()))
    }

    /// One file as a commit has it. The path may start with `../`.
    pub fn file(&self, revision: &str, path: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.blobs(&[&format!("{}:./{path}", self.commit(revision)?)])?.pop().flatten())
    }

    /// The files that differ between two commits, with moves found.
    pub fn changes(&self, base: &str, head: &str) -> Result<Vec<FileChange>> {
        let (base, head) = (self.commit(base)?, self.commit(head)?);
        let output =
            self.run(["diff-tree", "-r", "-z", "-M", "--name-status", "--relative", &base, &head])?;
        Ok(name_statuses(&mut fields(&output)))
    }

    /// The submodules that are checked out, each with its path. Their own are not among them.
    pub fn submodules(&self) -> Result<Vec<(String, Git)>> {
        let top = self.folder.join("../".repeat(self.prefix.matches('/').count()));
        if !top.join(".gitmodules").exists() {
            return Ok(Vec::new());
        }
        let listing = self.run(["ls-files", "--stage", "-z"])?;
        let paths = fields(&listing)
            .filter_map(|it| Some(it.strip_prefix("160000 ")?.split_once('\t')?.1.to_owned()));
        let opened = paths.filter_map(|path| {
            let folder = self.folder.join(&path);
            let git = Some(folder).filter(|it| it.join(".git").exists() && !it.is_symlink());
            Some((path, Git::open(&git?).ok().filter(|git| git.prefix.is_empty())?))
        });
        Ok(opened.collect())
    }

    /// The paths at which the work tree may differ from `HEAD`: staged, unstaged and untracked,
    /// in submodules too.
    pub fn uncommitted(&self) -> Result<BTreeSet<String>> {
        let mut paths = self.uncommitted_among(&[".".to_owned()])?;
        // Each is asked apart, so that its own filters are turned off.
        for (folder, git) in self.submodules()? {
            paths.extend(git.uncommitted()?.iter().map(|path| format!("{folder}/{path}")));
        }
        Ok(paths)
    }

    /// The same among some files and folders, which spares git a look at the rest, and inside submodules.
    pub fn uncommitted_among(&self, paths: &[String]) -> Result<BTreeSet<String>> {
        // To compare a file whose time has changed, git would run it through its filter.
        let disabled = self.filter_keys()?.into_iter().flat_map(|key| ["-c".to_owned(), format!("{key}=")]);
        let status = "status --porcelain -z --no-renames --untracked-files=all --ignore-submodules=dirty --";
        let output = self.run(disabled.chain(status.split(' ').map(str::to_owned)).chain(paths.to_vec()))?;
        let path =
            |line: String| Some(line.get(3..)?.strip_prefix(&self.prefix)?.trim_end_matches('/').to_owned());
        Ok(fields(&output).filter_map(path).collect())
    }

    /// Those of the paths that git stores through a filter which this clone has set up.
    pub fn filtered(&self, paths: &[&str]) -> Result<Vec<String>> {
        let keys = if paths.is_empty() { Vec::new() } else { self.filter_keys()? };
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        let is_set_up = |name: &str| keys.iter().any(|key| key.starts_with(&format!("filter.{name}.")));
        let answer =
            text(&self.feed(["check-attr", "-z", "--stdin", "filter"], paths.join("\0").as_bytes())?);
        // A path, the attribute's name, and its value.
        let answer: Vec<_> = answer.split('\0').collect();
        Ok(answer.chunks_exact(3).filter(|it| is_set_up(it[2])).map(|it| it[0].to_owned()).collect())
    }

    /// Such as `filter.lfs.clean`.
    fn filter_keys(&self) -> Result<Vec<String>> {
        let keys = self.output(["config", "-z", "--name-only", "--get-regexp", r"^filter\."], &[])?.stdout;
        Ok(fields(&keys).collect())
    }
}

/// Reads the fields of `--name-status -z`.
pub(crate) fn name_statuses(fields: &mut impl Iterator<Item = String>) -> Vec<FileChange> {
    let next = || {
        let (code, path) = (fields.next()?, fields.next()?);
        let (status, path, previous_path) = match code.trim_start().chars().next()? {
            'A' => (Status::Added, path, None),
            'D' => (Status::Removed, path, None),
            'R' => (Status::Moved, fields.next()?, Some(path)),
            'C' => (Status::Added, fields.next()?, None),
            _ => (Status::Modified, path, None),
        };
        Some(FileChange { status, path, previous_path })
    };
    std::iter::from_fn(next).collect()
}
