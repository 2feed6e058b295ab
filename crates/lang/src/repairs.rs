//! Rewrites valid syntax that a grammar is known to misread. Every name keeps its line, and its column
//! unless a repair has no room without moving it.

use std::ops::Range;

use blastline_model::Problem;

use crate::Grammar;
use crate::syntax::SyntaxTree;

/// One error can hide the next, so a file is repaired up to this many times.
const MAX_ROUNDS: u32 = 3;

pub enum Repair {
    None,
    /// Tried on a file with syntax errors, whose bytes it is given. Kept if errors then start later.
    OnError(fn(&str, &[Range<usize>]) -> String),
    /// For what is misread without an error.
    Always(fn(&str) -> String),
}

impl Repair {
    /// Parses the best version of `text`, and hands its tree to `read`.
    pub(crate) fn parse<T>(
        &self,
        grammar: &'static Grammar,
        text: &str,
        problems: &mut Vec<Problem>,
        read: impl FnOnce(SyntaxTree<'_>) -> T,
    ) -> Option<T> {
        let prepared = if let Self::Always(repair) = self { Some(repair(text)) } else { None };
        let mut errors = Vec::new();
        let Some(tree) = SyntaxTree::parse(grammar, prepared.as_deref().unwrap_or(text), &mut errors) else {
            problems.extend(errors);
            return None;
        };
        Some(self.improve(grammar, (tree, errors), MAX_ROUNDS, problems, read))
    }

    fn improve<T>(
        &self,
        grammar: &'static Grammar,
        (tree, errors): (SyntaxTree<'_>, Vec<Problem>),
        rounds: u32,
        problems: &mut Vec<Problem>,
        read: impl FnOnce(SyntaxTree<'_>) -> T,
    ) -> T {
        if let (Self::OnError(repair), Some(first), 1..) = (self, errors.first(), rounds) {
            let (repaired, mut left) = (repair(tree.text, &tree.errors), Vec::new());
            let second =
                (repaired != tree.text).then(|| SyntaxTree::parse(grammar, &repaired, &mut left)).flatten();
            if let Some(second) = second.filter(|_| left.first().is_none_or(|it| it.line > first.line)) {
                return self.improve(grammar, (second, left), rounds - 1, problems, read);
            }
        }
        problems.extend(errors);
        read(tree)
    }
}

/// Applies `rewrite` to each line that an error touches. The errors are in the order of their starts.
pub fn on_broken_lines(text: &str, errors: &[Range<usize>], rewrite: impl Fn(&str) -> String) -> String {
    let (mut repaired, mut errors) = (String::with_capacity(text.len()), errors.iter().peekable());
    let (mut end, mut broken_until) = (0, None);
    for line in text.split_inclusive('\n') {
        let start = end;
        end += line.len();
        while let Some(error) = errors.next_if(|it| it.start < end) {
            broken_until = broken_until.max(Some(error.end));
        }
        if broken_until >= Some(start) { repaired.push_str(&rewrite(line)) } else { repaired.push_str(line) }
    }
    repaired
}

/// Replaces each of some phrases by another of the same length.
pub fn replacing(line: &str, phrases: &[(&str, &str)]) -> String {
    phrases.iter().fold(line.to_owned(), |line, (from, to)| line.replace(from, to))
}

/// Spaces of the same length, on the same lines.
pub fn blank(text: &str) -> String {
    text.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect()
}
