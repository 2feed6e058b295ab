//! A clone that a server keeps of a remote, and the only part of this crate that writes.
//!
//! Invariant: nothing that the remote holds can run a program, name another URL, or make a path in
//! the work tree lead out of it. There are no hooks, filters, submodules or symbolic links.

use std::io::{ErrorKind, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use crate::{EntryKind, Error, Git, Result, failure, text};

const FETCH_TIME: Duration = Duration::from_secs(1800);
/// These outrank the repository's own attributes, which could name a filter such as Git LFS.
const ATTRIBUTES: &str = "* -filter -text -ident -working-tree-encoding\n";
const CHECKOUT_SETTINGS: [&str; 6] =
    ["-c", "core.symlinks=false", "-c", "core.protectNTFS=true", "-c", "core.protectHFS=true"];

/// Where to fetch from.
#[derive(Clone)]
pub struct Remote {
    pub url: String,
    /// The value of an HTTP `Authorization` header.
    pub authorization: Option<String>,
    /// Certificates to trust, in place of the usual ones.
    pub ca_file: Option<PathBuf>,
}

/// Its user must keep others out of its folder.
#[derive(Debug, Clone)]
pub struct Mirror(Git);

impl Mirror {
    /// Makes an empty clone that can take the remote's objects, unless the folder holds one.
    pub fn open(folder: &Path, remote: &Remote) -> Result<Self> {
        let failed =
            |cause: std::io::Error| Error::Failed(format!("cannot prepare {}: {cause}", folder.display()));
        let (git, own) = (Git::at_top(folder), folder.join(".git"));
        if !own.join("info/attributes").exists() {
            std::fs::create_dir_all(own.join("info")).map_err(failed)?;
            git.run(["init", "--quiet", "--template=", "--object-format", remote.object_format(&git)?])?;
            std::fs::write(own.join("info/attributes"), ATTRIBUTES).map_err(failed)?;
        }
        // What a killed run may have left.
        for lock in ["index.lock", "HEAD.lock", "reftable/tables.list.lock"] {
            _ = std::fs::remove_file(own.join(lock));
        }
        Ok(Self(git))
    }

    pub fn git(&self) -> &Git {
        &self.0
    }

    /// Brings one of the remote's references up to date, and gives its commit. It is kept under
    /// `slot`, so that the next fetch need not bring its history again.
    pub fn fetch(&self, remote: &Remote, reference: &str, slot: &str) -> Result<String> {
        if reference != "HEAD" && !self.is_reference(reference)? {
            return Err(Error::Failed(format!("`{reference}` cannot name a branch")));
        }
        let kept = format!("refs/blastline/{slot}");
        _ = std::fs::remove_file(self.0.folder.join(format!(".git/{kept}.lock")));
        let fetch = "-c gc.auto=6700 -c gc.autoDetach=false fetch --quiet --no-tags --no-recurse-submodules";
        remote.ask(&self.0, fetch, &[&format!("+{reference}:{kept}")])?;
        self.0.commit(&kept)
    }

    fn is_reference(&self, name: &str) -> Result<bool> {
        Ok(name.starts_with("refs/") && self.0.output(["check-ref-format", name], &[])?.status.success())
    }

    /// Makes the work tree that of a commit, without its symbolic links.
    pub fn check_out(&self, commit: &str) -> Result<()> {
        let commit = self.0.commit(commit)?;
        let checkout = ["checkout", "--quiet", "--force", "--detach", "--no-recurse-submodules", &commit];
        self.0.run(CHECKOUT_SETTINGS.into_iter().chain(checkout))?;
        // Git wrote each link as a plain file that holds its target, which is no source either.
        let mut links = Vec::new();
        for (path, _) in self.0.tree(&commit)?.into_iter().filter(|(_, entry)| entry.kind == EntryKind::Link)
        {
            if std::fs::remove_file(self.0.folder.join(&path)).is_ok() {
                links.extend(path.bytes().chain([0]));
            }
        }
        self.0.feed(["update-index", "--assume-unchanged", "-z", "--stdin"], &links).map(drop)
    }
}

impl Remote {
    /// Only the length of an id tells which hash a remote uses.
    fn object_format(&self, git: &Git) -> Result<&'static str> {
        match text(&self.ask(git, "ls-remote --heads", &[])?).find('\t') {
            Some(64) => Ok("sha256"),
            Some(_) => Ok("sha1"),
            None => Err(Error::Missing("the remote has no branch yet".to_owned())),
        }
    }

    /// Gives the start of what the command prints.
    fn ask(&self, git: &Git, command: &str, references: &[&str]) -> Result<Vec<u8>> {
        let options = "-c http.followRedirects=false -c http.lowSpeedLimit=100 -c http.lowSpeedTime=120";
        let words =
            options.split(' ').chain(command.split(' ')).chain(["--end-of-options", self.url.as_str()]);
        let mut command = git.command(words.chain(references.iter().copied()));
        // Before the clone is made, git would take the settings of a repository around its folder.
        command.env("GIT_DIR", ".git").env("GIT_ALLOW_PROTOCOL", "https:http:ssh:git:file");
        command.envs(self.ca_file.iter().map(|path| ("GIT_SSL_CAINFO", path)));
        // In the environment, since anyone on the machine can read arguments.
        if let Some(authorization) = &self.authorization {
            let at = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|it| it.parse().ok()).unwrap_or(0_u16);
            command.env("GIT_CONFIG_COUNT", (u32::from(at) + 1).to_string());
            command.env(format!("GIT_CONFIG_KEY_{at}"), "http.extraHeader");
            command.env(format!("GIT_CONFIG_VALUE_{at}"), format!("Authorization: {authorization}"));
        }
        let output = within(command, FETCH_TIME).map_err(|cause| Error::Failed(cause.to_string()))?;
        if output.status.success() { Ok(output.stdout) } else { Err(failure(&output)) }
    }
}

/// Runs a command that a silent remote could hold for ever. Only the start of its output is kept.
fn within(mut command: Command, limit: Duration) -> std::io::Result<Output> {
    let (printed, said) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let mut child =
        command.stdin(Stdio::null()).stdout(printed.try_clone()?).stderr(said.try_clone()?).spawn()?;
    let started = Instant::now();
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if started.elapsed() > limit {
            child.kill()?;
            child.wait()?;
            return Err(std::io::Error::new(
                ErrorKind::TimedOut,
                format!("no end after {} s", limit.as_secs()),
            ));
        }
        std::thread::sleep(Duration::from_millis(20));
    };
    let start = |mut file: std::fs::File| {
        let mut bytes = Vec::new();
        file.rewind()?;
        file.take(2000).read_to_end(&mut bytes).map(|_| bytes)
    };
    Ok(Output { status, stdout: start(printed)?, stderr: start(said)? })
}
