//! Where two sequences differ, be they a definition's tokens or a file's lines.

use std::fmt::Write;
use std::ops::Range;

use diffy::{DiffOptions, HunkRange};
use rustc_hash::FxHashMap;

/// Comparing takes quadratic time at worst, so a longer stretch counts as replaced whole.
const MAX_COMPARED: usize = 10_000;

/// Some places in the old sequence, and those that stand for them in the new. Either may be empty.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Difference {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// In order.
pub fn differences(old: &[&str], new: &[&str]) -> Vec<Difference> {
    let start = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let (old, new) = (&old[start..], &new[start..]);
    let end = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
    let (old, new) = (&old[..old.len() - end], &new[..new.len() - end]);
    if old.len() + new.len() > MAX_COMPARED {
        return vec![Difference { old: start..start + old.len(), new: start..start + new.len() }];
    }
    // The library compares lines, and a token may hold several, so each item goes by a number.
    let mut numbers = FxHashMap::default();
    let [old, new] = [old, new].map(|items| {
        items.iter().fold(String::new(), |mut text, &item| {
            let next = numbers.len();
            _ = writeln!(text, "{}", numbers.entry(item).or_insert(next));
            text
        })
    });
    let places = |range: HunkRange| {
        let first = start + range.start() - usize::from(!range.is_empty());
        first..first + range.len()
    };
    let patch = DiffOptions::new().set_context_len(0).create_patch(&old, &new);
    let hunks = patch.hunks().iter();
    hunks.map(|hunk| Difference { old: places(hunk.old_range()), new: places(hunk.new_range()) }).collect()
}

/// Follows the lines of one version of a file into another. Lines count from 1.
#[derive(Debug, Clone, Default)]
pub struct LineTrail(Vec<Difference>);

impl LineTrail {
    pub fn new(from: &str, to: &str) -> Self {
        let [from, to] = [from, to].map(|text| Vec::from_iter(text.lines().map(str::trim)));
        Self(differences(&from, &to))
    }

    /// The lines that stand in this one's place: none if it was deleted, several if it was rewritten with others.
    pub fn follow(&self, line: u32) -> Range<u32> {
        let at = line.saturating_sub(1) as usize;
        let one = |at: usize| at..at + 1;
        let places = match self.0[..self.0.partition_point(|it| it.old.start <= at)].last() {
            None => one(at),
            Some(Difference { old, new }) if at >= old.end => one(new.end + at - old.end),
            Some(Difference { old, new }) if old.len() == new.len() => one(new.start + at - old.start),
            Some(Difference { new, .. }) => new.clone(),
        };
        places.start as u32 + 1..places.end as u32 + 1
    }
}

#[cfg(test)]
mod tests {
    use super::LineTrail;

    #[test]
    fn a_line_is_followed_past_what_was_added_deleted_and_rewritten() {
        let trail = LineTrail::new("a\nb\nc\nd\ne\nf\n", "new\na\n  b\nd\nE1\nE2\nf\n");
        assert_eq!([1, 2, 3, 4, 5, 6].map(|line| trail.follow(line)), [2..3, 3..4, 4..4, 4..5, 5..7, 7..8]);
    }
}
