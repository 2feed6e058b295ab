//! Where a line of the base is in the head.

use std::ops::Range;

use diffy::{DiffOptions, HunkRange};

/// Each run of lines that differs, as the base and the head number it.
pub struct LineMap(Vec<(Range<usize>, Range<usize>)>);

impl LineMap {
    pub fn new(before: &str, after: &str) -> Self {
        // An empty range is given by the line above it.
        let lines = |range: HunkRange| {
            let start = range.start() + usize::from(range.is_empty());
            start..start + range.len()
        };
        let patch = DiffOptions::new().set_context_len(0).create_patch(before, after);
        Self(patch.hunks().iter().map(|hunk| (lines(hunk.old_range()), lines(hunk.new_range()))).collect())
    }

    /// For a line that is gone, one that replaces it, or else the last line above the gap.
    pub fn in_head(&self, line: u32) -> u32 {
        let line = line as usize;
        let moved = match self.0.iter().rfind(|(old, _)| old.start <= line) {
            None => line,
            Some((old, new)) if line >= old.end => new.end + (line - old.end),
            Some((old, new)) => (new.start + (line - old.start)).min(new.end.saturating_sub(1)),
        };
        u32::try_from(moved).unwrap_or(u32::MAX).max(1)
    }
}
