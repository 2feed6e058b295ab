//! Unified diffs, from git or from `diff -u`.

mod line_map;
mod submodules;

use std::ops::Range;

use blastline_model::paths;
use diffy::patch_set::{FileOperation, ParseOptions, PatchKind, PatchSet};
use diffy::{Hunk, Line, Patch};

pub use self::line_map::LineMap;

/// How many unchanged lines a hunk usually ends with.
const CONTEXT_LINES: usize = 3;

/// One file's part of a patch.
pub struct FilePatch<'a> {
    /// `None` for an added file.
    pub before: Option<String>,
    /// `None` for a removed file.
    pub after: Option<String>,
    /// The file that an added one starts as.
    pub copy_of: Option<String>,
    /// `None` for a binary file.
    hunks: Option<Patch<'a, str>>,
}

/// One run of removed and added lines.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Touch {
    /// The base's lines that go. If none do, it starts at the line above which others are added.
    pub lines: Range<u32>,
    pub removed: String,
    pub added: String,
    /// The last unchanged line before it that is not blank, if the patch shows one.
    pub above: String,
}

/// Undoes what copying and pasting tends to do: it pads the headers with spaces, and drops the blank
/// lines of context at the end. A submodule's summary becomes the hunk that it stands for.
pub fn completed(text: &str) -> String {
    let lines = text.lines().map(|line| {
        let is_header =
            !line.starts_with([' ', '+', '-']) || line.starts_with("--- ") || line.starts_with("+++ ");
        if is_header { line.trim_end_matches([' ', '\u{a0}']) } else { line }
    });
    let (mut lines, mut text) = (lines.peekable(), String::new());
    while let Some(line) = lines.next() {
        if let Some(hunk) = submodules::as_hunk(line) {
            text.push_str(&hunk);
            while lines.next_if(|line| submodules::is_commit_line(line)).is_some() {}
        } else {
            text.extend([line, "\n"]);
        }
    }
    let longer = (0..=CONTEXT_LINES).map(|lines| format!("{text}{}", " \n".repeat(lines)));
    longer.clone().find(|it| parse(it).is_ok()).unwrap_or(text)
}

/// The error is one line. Text with nothing in it is the patch of no change.
pub fn parse(text: &str) -> Result<Vec<FilePatch<'_>>, String> {
    if text.trim().is_empty() {
        return Ok(Vec::new());
    }
    let headers: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("diff --git ")).collect();
    let options = if headers.is_empty() { ParseOptions::unidiff() } else { ParseOptions::gitdiff() };
    let all: Result<Vec<_>, _> = PatchSet::parse(text, options).collect();
    let all = all.map_err(|cause| format!("this is not a unified diff: {cause}"))?;
    // The parser skips a mail's message, which may quote a header.
    let mut headers = headers.iter().copied().skip(headers.len().saturating_sub(all.len()));
    let mut files = Vec::new();
    for parsed in all {
        let header = headers.next().unwrap_or_default();
        let (before, after, copy_of) = match parsed.operation() {
            FileOperation::Create(path) => (None, Some(lone_path(path, header)), None),
            FileOperation::Delete(path) => (Some(lone_path(path, header)), None, None),
            FileOperation::Rename { from, to } => (Some(&**from), Some(&**to), None),
            FileOperation::Copy { from, to } => (None, Some(&**to), Some(&**from)),
            FileOperation::Modify { original, modified } => {
                let path = unprefixed(modified, Some(original));
                (Some(path), Some(path), None)
            }
        };
        let (before, after, copy_of) = (inside(before)?, inside(after)?, inside(copy_of)?);
        let hunks = match parsed.into_patch() {
            PatchKind::Text(hunks) => Some(hunks),
            PatchKind::Binary(_) => None,
        };
        files.push(FilePatch { before, after, copy_of, hunks });
    }
    if files.is_empty() {
        return Err("this is not a unified diff: it names no file".to_owned());
    }
    // The parser passes over what it does not know, and a lost hunk would look like a smaller change.
    let read: usize = files.iter().filter_map(|file| Some(file.hunks.as_ref()?.hunks().len())).sum();
    match text.lines().filter(|line| looks_like_hunk_header(line)).count() {
        seen if seen > read => Err(format!(
            "this is not a unified diff: {} of its {seen} hunks cannot be read; look at the lines with `@@`",
            seen - read
        )),
        _ => Ok(files),
    }
}

fn looks_like_hunk_header(line: &str) -> bool {
    let range = line.split_once("@@").and_then(|(_, rest)| rest.trim_start().strip_prefix('-'));
    !line.starts_with([' ', '+', '-'])
        && range.is_some_and(|it| it.starts_with(|it: char| it.is_ascii_digit()))
}

/// The path of an added or removed file. Git's header names it twice, and alike only if there are no prefixes.
fn lone_path<'a>(path: &'a str, header: &str) -> &'a str {
    let path = path.split('\t').next().unwrap_or(path);
    let Some((first, rest)) = path.split_once('/') else { return path };
    let folder = format!("{first}/");
    if !header.split(' ').any(|word| word.trim_start_matches('"').starts_with(&folder)) {
        return unprefixed(path, None);
    }
    let halves = header.split_at_checked(header.len() / 2);
    if halves.is_some_and(|(left, right)| right.strip_prefix(' ') == Some(left)) { path } else { rest }
}

/// Drops the folder that tells the sides apart: `b/`, another of git's letters, or the `new/` of `diff -r old new`.
fn unprefixed<'a>(path: &'a str, other: Option<&str>) -> &'a str {
    let path = path.split('\t').next().unwrap_or(path);
    let Some((first, rest)) = path.split_once('/') else { return path };
    let is_prefix = match other.and_then(|other| other.split_once('/')) {
        Some((other_first, _)) => other_first != first,
        None => matches!(first, "a" | "b" | "c" | "i" | "w"),
    };
    if is_prefix { rest } else { path }
}

fn inside(path: Option<&str>) -> Result<Option<String>, String> {
    let Some(path) = path else { return Ok(None) };
    let joined = paths::join("", path).filter(|joined| !joined.is_empty() && !path.starts_with('/'));
    joined.map(Some).ok_or_else(|| format!("the patch names `{path}`, which is outside the repository"))
}

impl FilePatch<'_> {
    pub fn path(&self) -> &str {
        self.after.as_deref().or(self.before.as_deref()).unwrap_or_default()
    }

    pub fn is_binary(&self) -> bool {
        self.hunks.is_none()
    }

    /// Whether it only moves the file, or changes its mode.
    pub fn keeps_content(&self) -> bool {
        self.hunks.as_ref().is_some_and(|it| it.hunks().is_empty())
    }

    /// `None` if the hunks do not fit the text.
    pub fn apply(&self, text: &str) -> Option<String> {
        apply(self.hunks.as_ref()?, text).filter(|rest| self.after.is_some() || rest.trim().is_empty())
    }

    /// The text that it was applied to.
    pub fn revert(&self, text: &str) -> Option<String> {
        apply(&self.hunks.as_ref()?.reverse(), text)
    }

    /// The lines of the base that the patch shows, by their numbers.
    pub fn quoted(&self) -> impl Iterator<Item = (usize, &str)> {
        let hunks = self.hunks.iter().flat_map(|it| it.hunks());
        hunks.flat_map(|hunk| (hunk.old_range().start()..usize::MAX).zip(old_lines(hunk)))
    }

    /// Leaves out the edits that only add, drop or move spaces at the ends of lines and blank lines.
    pub fn touches(&self) -> Vec<Touch> {
        let mut touches = Vec::new();
        for hunk in self.hunks.iter().flat_map(|it| it.hunks()) {
            let range = hunk.old_range();
            let mut next =
                u32::try_from(range.start()).unwrap_or(u32::MAX).saturating_add(u32::from(range.is_empty()));
            let is_context = |line: &Line<'_, str>| matches!(line, Line::Context(_));
            let mut above = "";
            for run in hunk.lines().chunk_by(|left, right| is_context(left) == is_context(right)) {
                let (mut removed, mut added, first) = (Vec::new(), Vec::new(), next);
                for line in run {
                    match line {
                        Line::Delete(text) => removed.push(text.trim_end()),
                        Line::Insert(text) => added.push(text.trim_end()),
                        Line::Context(text) if !text.trim().is_empty() => above = text.trim(),
                        Line::Context(_) => {}
                    }
                    next = next.saturating_add(u32::from(!matches!(line, Line::Insert(_))));
                }
                [&mut removed, &mut added]
                    .into_iter()
                    .for_each(|lines| lines.retain(|line| !line.is_empty()));
                if removed != added {
                    let lines = first..if removed.is_empty() { first } else { next };
                    let (removed, added) = (removed.join("\n"), added.join("\n"));
                    touches.push(Touch { lines, removed, added, above: above.to_owned() });
                }
            }
        }
        touches
    }
}

fn old_lines<'a>(hunk: &Hunk<'a, str>) -> impl Iterator<Item = &'a str> {
    hunk.lines().iter().filter_map(|line| match *line {
        Line::Context(text) | Line::Delete(text) => Some(text),
        Line::Insert(_) => None,
    })
}

/// Puts each hunk at the nearest place that has its lines. Unlike `diffy::apply`, it ignores spaces
/// at the ends of lines, which mail and terminals add and editors strip.
fn apply(patch: &Patch<'_, str>, text: &str) -> Option<String> {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let (mut patched, mut next, mut drift) = (Vec::new(), 0, 0);
    for hunk in patch.hunks() {
        let old: Vec<_> = old_lines(hunk).map(str::trim_end).collect();
        let stated = hunk.old_range().start().saturating_sub(usize::from(!old.is_empty()));
        let (expected, last) = (stated.saturating_add_signed(drift), lines.len().checked_sub(old.len())?);
        let fits = |&at: &usize| {
            (next..=last).contains(&at)
                && old.iter().zip(&lines[at..]).all(|(old, line)| *old == line.trim_end())
        };
        let near = expected.min(last);
        let start = match old.is_empty() {
            // It has only its number to go by.
            true => Some(expected).filter(fits)?,
            false => (0..=last).flat_map(|far| [near.saturating_sub(far), near + far]).find(fits)?,
        };
        patched.extend(&lines[next..start]);
        (next, drift) = (start, start.wrapping_sub(stated).cast_signed());
        for line in hunk.lines() {
            match *line {
                Line::Context(_) => patched.push(lines[next]),
                Line::Insert(added) => patched.push(added),
                Line::Delete(_) => {}
            }
            next += usize::from(!matches!(line, Line::Insert(_)));
        }
    }
    patched.extend(&lines[next..]);
    let mut text = String::new();
    for line in patched {
        text.extend((!text.is_empty() && !text.ends_with('\n')).then_some('\n'));
        text.push_str(line);
    }
    Some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hunk_with_a_damaged_header_is_an_error() {
        let patch = |header: &str| {
            let file = |name| format!("diff --git a/{name} b/{name}\n--- a/{name}\n+++ b/{name}\n");
            format!("{}@@ -1 +1 @@\n-@@ -1 +1 @@\n+b\n{}{header}\n-a\n+b\n", file("one"), file("two"))
        };
        assert_eq!(parse(&patch("@@ -1 +1 @@")).map(|files| files.len()), Ok(2));
        for header in ["@@\u{a0}-1\u{a0}+1\u{a0}@@", "\u{1b}[36m@@ -1 +1 @@\u{1b}[m"] {
            assert!(parse(&patch(header)).is_err_and(|it| it.contains("1 of its 2 hunks")), "{header}");
        }
    }
}
