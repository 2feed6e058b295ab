//! What git writes of a submodule under `diff.submodule=log` or `diff`, in place of a hunk.
//!
//! ```text
//! Submodule vendor/lib 1a2b3c4..5d6e7f8:
//!   > The subject of a commit
//! ```

/// The hunk that git writes by default, if the line is such a summary.
pub(super) fn as_hunk(line: &str) -> Option<String> {
    let summary = line.strip_prefix("Submodule ")?;
    if summary.ends_with(" contains untracked content") {
        return Some(String::new());
    }
    let (path, old, new) = match summary.strip_suffix(" contains modified content") {
        Some(path) => (path, "HEAD", "HEAD-dirty"),
        None => range(summary.trim_end_matches(':'))?,
    };
    let is_absent = |commit: &str| commit.bytes().all(|byte| byte == b'0');
    let (removed, added) = (format!("-Subproject commit {old}"), format!("+Subproject commit {new}"));
    let body = match (is_absent(old), is_absent(new)) {
        (true, _) => format!("--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n{added}"),
        (_, true) => format!("--- a/{path}\n+++ /dev/null\n@@ -1 +0,0 @@\n{removed}"),
        _ => format!("--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n{removed}\n{added}"),
    };
    Some(format!("diff --git a/{path} b/{path}\n{body}\n"))
}

/// Reads `PATH OLD..NEW`, which a remark in brackets may follow.
fn range(summary: &str) -> Option<(&str, &str, &str)> {
    let remarked = summary.strip_suffix(')').and_then(|it| it.rsplit_once(" ("));
    let (path, range) = remarked.map_or(summary, |(rest, _)| rest).rsplit_once(' ')?;
    let (old, new) = range.split_once("...").or(range.split_once(".."))?;
    let is_id = |id: &str| id.len() >= 4 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    (is_id(old) && is_id(new)).then_some((path, old, new))
}

pub(super) fn is_commit_line(line: &str) -> bool {
    line.starts_with("  >") || line.starts_with("  <")
}
