//! The one place that runs the `git` program.
//!
//! Invariant: outside a [`Mirror`], a call only reads, though a partial clone keeps the blobs that it
//! has to fetch. It writes no index, starts no hook, filter, external diff or pager, and no revision
//! or path that it is given can be taken for an option. Git's own files are never read, here or
//! anywhere: their formats change, as references did with reftable.

mod checkout;
mod lineage;
mod log;
mod mirror;
mod partial;
mod revisions;
mod trees;

use std::ffi::OsStr;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::OnceLock;

pub use checkout::{Folders, is_in_work_tree};
pub use lineage::Lineage;
pub use log::{Commit, Log};
pub use mirror::{Mirror, Remote};
pub use revisions::Range;
pub use trees::{Entry, EntryKind, FileChange, Status};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Each message is one line, and names the command that mends the fault if there is one.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("this needs the `git` program, which is not on the PATH")]
    NotInstalled,
    #[error("{} is not in a git repository", .0.display())]
    NotARepository(PathBuf),
    /// A revision, or the history between two, is not in this clone.
    #[error("{0}")]
    Missing(String),
    #[error("git failed: {0}")]
    Failed(String),
}

const SETTINGS: [&str; 5] = [
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "core.quotePath=false",
    "gc.auto=0",
    "log.showSignature=false",
];

/// A folder of a work tree. Paths in and out are relative to that folder, with `/`.
#[derive(Debug, Clone)]
pub struct Git {
    folder: PathBuf,
    /// The folder's path from the top of the work tree, with a last `/` unless it is empty.
    prefix: String,
    /// The remote of a partial clone.
    promisor: OnceLock<Option<String>>,
}

impl Git {
    fn at_top(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), prefix: String::new(), promisor: OnceLock::new() }
    }

    pub fn open(folder: &Path) -> Result<Self> {
        let mut git = Self::at_top(folder);
        match git.line(["rev-parse", "--show-prefix"]) {
            Ok(prefix) => git.prefix = prefix,
            Err(Error::Failed(cause)) if cause.contains("not a git repository") => {
                return Err(Error::NotARepository(git.folder));
            }
            Err(other) => return Err(other),
        }
        Ok(git)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The folder's path from the top of the work tree: empty, or ending in `/`.
    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    /// Standard output, or the reason that git gave for failing.
    fn run(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Vec<u8>> {
        self.feed(arguments, &[])
    }

    fn line(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<String> {
        Ok(text(&self.run(arguments)?).trim_end_matches(['\r', '\n']).to_owned())
    }

    fn feed(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>, input: &[u8]) -> Result<Vec<u8>> {
        let output = self.output(arguments, input)?;
        if output.status.success() { Ok(output.stdout) } else { Err(failure(&output)) }
    }

    fn command(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = Command::new("git");
        command.arg("-C").arg(&self.folder).args([
            "--no-pager",
            "--no-optional-locks",
            "--literal-pathspecs",
        ]);
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(arguments);
        command.env("LC_ALL", "C").env("GIT_TERMINAL_PROMPT", "0");
        // Inside a hook these name the hook's repository, relative to another folder.
        for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX"] {
            command.env_remove(variable);
        }
        command
    }

    fn output(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>, input: &[u8]) -> Result<Output> {
        let mut command = self.command(arguments);
        let failed = |cause: std::io::Error| match cause.kind() {
            ErrorKind::NotFound => Error::NotInstalled,
            _ => Error::Failed(cause.to_string()),
        };
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(failed)?;
        let stdin = child.stdin.take();
        // Git answers while it reads, so writing everything first could fill both pipes.
        std::thread::scope(|scope| {
            scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(input)));
            child.wait_with_output().map_err(failed)
        })
    }
}

fn failure(output: &Output) -> Error {
    let said = text(&output.stderr);
    let lines: Vec<_> = said.lines().map(|line| line.trim().trim_start_matches("fatal: ")).collect();
    let cause = lines.join(" ").split_whitespace().collect::<Vec<_>>().join(" ");
    Error::Failed(if cause.is_empty() { output.status.to_string() } else { cause })
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// The fields of output that was asked for with `-z`.
fn fields(bytes: &[u8]) -> impl Iterator<Item = String> {
    bytes.split(|&byte| byte == 0).filter(|field| !field.is_empty()).map(text)
}
