//! Reduces a recorded exception to its type and frames.
//!
//! Invariant: no part of its message is kept. A stack trace repeats the message, so its lines are taken
//! out first, and of the rest only what has the exact form of a frame is read.

mod frames;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use blastline_model::observed::{Exception, Frame};

use crate::redact;

const MAX_STACK_BYTES: usize = 256 << 10;
const MAX_TYPE_BYTES: usize = 160;
const MAX_FRAMES: usize = 32;
/// How many frames in a row are kept of one library, and of one other package. Frameworks run deep,
/// and would leave no room for the application's frames behind them.
const LIBRARY_RUN: usize = 2;
const OWN_RUN: usize = 10;

/// The attributes of one event that tell of an exception.
#[derive(Default)]
pub struct Thrown<'a> {
    kind: &'a [u8],
    message: &'a [u8],
    stack: &'a [u8],
}

impl<'a> Thrown<'a> {
    /// Takes an attribute, under OpenTelemetry's name or OpenTracing's. Any other is ignored.
    pub fn set(&mut self, key: &[u8], value: &'a [u8]) {
        match key {
            b"exception.type" | b"error.kind" => self.kind = value,
            b"exception.message" | b"message" => self.message = value,
            b"exception.stacktrace" | b"stack" => self.stack = value,
            _ => {}
        }
    }

    /// `None` if it has neither a type nor a frame.
    pub fn exception(&self) -> Option<Exception> {
        if self.kind.is_empty() && self.stack.is_empty() {
            return None;
        }
        let [message, stack] = [self.message, self.stack]
            .map(|bytes| String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_STACK_BYTES)]));
        let said: HashSet<_> = message.lines().map(str::trim).collect();
        let frames = bounded(frames::read(stack.lines().filter(|line| !said.contains(line.trim()))));
        let kind = str::from_utf8(self.kind).ok().filter(|kind| is_type(kind) && !said.contains(kind));
        (kind.is_some() || !frames.is_empty()).then(|| Exception { kind: kind.map(str::to_owned), frames })
    }
}

/// Some libraries put a sentence, an address or a request's id where the type belongs.
fn is_type(text: &str) -> bool {
    (1..=MAX_TYPE_BYTES).contains(&text.len())
        && text.chars().all(|it| it.is_alphanumeric() || "_.$:*/\\+`-".contains(it))
        && !text.replace("::", "").contains(':')
        && redact::recipients(text.into()) == text
}

fn bounded(frames: Vec<Frame>) -> Vec<Frame> {
    let runs = frames.chunk_by(|one, next| one.library == next.library && origin(one) == origin(next));
    let kept = runs.flat_map(|run| run.iter().take(if run[0].library { LIBRARY_RUN } else { OWN_RUN }));
    let mut kept: Vec<_> = kept.collect();
    // The outermost frames of libraries give way first.
    let mut spare = MAX_FRAMES.saturating_sub(kept.iter().filter(|it| !it.library).count());
    kept.retain(|it| !it.library || spare.checked_sub(1).inspect(|&left| spare = left).is_some());
    kept.into_iter().take(MAX_FRAMES).cloned().collect()
}

/// A frame's folder or, where it names none, the start of its package.
fn origin(frame: &Frame) -> &str {
    match (frame.file.rsplit_once('/'), frame.function.as_deref()) {
        (Some((folder, _)), _) => folder,
        (None, Some(name)) => name.match_indices('.').nth(1).map_or(name, |(end, _)| &name[..end]),
        (None, None) => "",
    }
}
