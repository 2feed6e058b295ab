//! A server's process.
//!
//! Invariant: dropping a [`Process`] ends the server and everything that it started.

use std::collections::VecDeque;
use std::io;
use std::path::Path;
use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;
use tokio::time::timeout;

/// How much of the end of standard error is kept to explain a failure.
const TAIL_BYTES: usize = 4096;
const LAST_WORDS_CHARACTERS: usize = 300;
/// How long a server gets to leave by itself.
const GRACE: Duration = Duration::from_secs(2);

pub(crate) struct Process {
    child: Child,
    group: Option<u32>,
    tail: Arc<Mutex<VecDeque<u8>>>,
    tail_reader: JoinHandle<()>,
}

impl Process {
    pub fn start<'a>(
        program: &Path,
        arguments: &[String],
        folder: &Path,
        env: impl IntoIterator<Item = (&'a String, &'a String)>,
    ) -> io::Result<(Self, ChildStdin, ChildStdout)> {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(folder).envs(env).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        #[cfg(unix)]
        command.process_group(0);

        let mut child = command.spawn()?;
        let (Some(input), Some(output), Some(errors)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::Error::other("its standard streams are closed"));
        };
        let tail = Arc::default();
        let tail_reader = tokio::spawn(keep_tail(errors, Arc::clone(&tail)));
        Ok((Self { group: child.id(), child, tail, tail_reader }, input, output))
    }

    /// Completes when the server has exited, even if a child of its still holds the pipes open.
    pub async fn exited(&mut self) {
        _ = self.child.wait().await;
    }

    /// Gives the server a moment to exit, and says how it did.
    pub async fn exit_status(&mut self) -> Option<String> {
        Some(timeout(GRACE, self.child.wait()).await.ok()?.ok()?.to_string())
    }

    /// Ends it, and gives the line of its standard error that best explains a failure.
    pub async fn end(mut self) -> Option<String> {
        self.kill_group();
        _ = self.child.kill().await;
        _ = timeout(GRACE, &mut self.tail_reader).await;

        let mut tail = self.tail.lock().unwrap_or_else(PoisonError::into_inner);
        let tail = String::from_utf8_lossy(tail.make_contiguous());
        let mut lines = tail.lines().map(str::trim).filter(|line| !line.is_empty());
        let is_cause =
            |line: &&str| ["error", "panic", "fatal"].iter().any(|it| line.to_lowercase().contains(it));
        let line = lines.clone().find(is_cause).or_else(|| lines.next_back())?;
        Some(line.chars().take(LAST_WORDS_CHARACTERS).collect())
    }

    fn kill_group(&mut self) {
        let group = self.group.take();
        #[cfg(unix)]
        if let Some(group) = group.and_then(|id| rustix::process::Pid::from_raw(id.cast_signed())) {
            _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill_group();
        self.tail_reader.abort();
    }
}

async fn keep_tail(mut errors: ChildStderr, tail: Arc<Mutex<VecDeque<u8>>>) {
    let mut buffer = [0; TAIL_BYTES];
    while let Ok(length @ 1..) = errors.read(&mut buffer).await {
        tracing::debug!("{}", String::from_utf8_lossy(&buffer[..length]).trim_end());
        let mut tail = tail.lock().unwrap_or_else(PoisonError::into_inner);
        tail.extend(&buffer[..length]);
        let excess = tail.len().saturating_sub(TAIL_BYTES);
        tail.drain(..excess);
    }
}
