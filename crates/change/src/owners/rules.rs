//! The lines of CODEOWNERS. GitHub's patterns are nearly those of `.gitignore`. GitLab's are globs
//! over the whole path, in sections.
//!
//! Invariant: within a section the last pattern that matches decides, even if it names nobody. But a
//! file that a section excludes stays out of it.

use std::collections::{BTreeMap, BTreeSet};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::Dialect;

pub(super) struct Rules {
    globs: GlobSet,
    /// One for each glob.
    rules: Vec<Rule>,
}

#[derive(Clone)]
struct Rule {
    section: usize,
    owners: Vec<String>,
    excludes: bool,
}

impl Rules {
    /// A line that cannot be read is skipped, as the forges skip it.
    pub(super) fn parse(text: &str, dialect: Dialect) -> Self {
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        let written = match dialect {
            Dialect::GitHub => lines.filter_map(github_line).flatten().collect(),
            Dialect::GitLab => gitlab_lines(lines),
        };
        let (mut globs, mut rules) = (GlobSetBuilder::new(), Vec::new());
        for (glob, rule) in written {
            if let Ok(glob) = GlobBuilder::new(&glob).literal_separator(true).backslash_escape(true).build() {
                globs.add(glob);
                rules.push(rule);
            }
        }
        Self { globs: globs.build().unwrap_or_default(), rules }
    }

    pub(super) fn owners(&self, path: &str) -> BTreeSet<&str> {
        let mut matched: Vec<_> = self.globs.matches(path).into_iter().map(|at| &self.rules[at]).collect();
        matched.sort_by_key(|rule| rule.excludes);
        let last: BTreeMap<_, _> = matched.into_iter().map(|rule| (rule.section, rule)).collect();
        last.into_values()
            .filter(|rule| !rule.excludes)
            .flat_map(|rule| &rule.owners)
            .map(String::as_str)
            .collect()
    }
}

/// The globs for a pattern, and for everything under the folders that it matches.
fn github_line(line: &str) -> Option<Vec<(String, Rule)>> {
    let (pattern, rest) = split_pattern(line);
    let words = rest.split_whitespace().take_while(|word| !word.starts_with('#'));
    let owners: Vec<_> = words.map(str::to_owned).collect();
    let is_invalid = pattern.starts_with('!')
        || pattern.starts_with("\\#")
        || pattern.replace("\\[", "").contains('[')
        || owners.iter().any(|name| !name.contains('@'));
    if is_invalid {
        return None;
    }
    let pattern = with_plain_braces(pattern);
    let bare = pattern.trim_matches('/');
    let is_rooted = pattern.trim_end_matches('/').contains('/');
    let glob = if is_rooted { bare.to_owned() } else { format!("**/{bare}") };
    let globs = match bare {
        "" | "**" => vec!["**".to_owned()],
        _ if pattern.ends_with("/*") || pattern.ends_with("/**") => vec![glob],
        _ if pattern.ends_with('/') => vec![format!("{glob}/**")],
        _ => vec![format!("{glob}/**"), glob],
    };
    let rule = Rule { section: 0, owners, excludes: false };
    Some(globs.into_iter().map(|glob| (glob, rule.clone())).collect())
}

fn gitlab_lines<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<(String, Rule)> {
    // GitLab knows no comment at the end of a line.
    let names = |text: &str| -> Vec<String> {
        let words = text.split([' ', '\t', ',', '#']).filter(|word| word.contains('@'));
        words.map(|word| word.trim_end_matches('.').to_owned()).collect()
    };
    let mut sections = BTreeMap::from([(String::new(), 0)]);
    let (mut section, mut defaults, mut rules) = (0, Vec::new(), Vec::new());
    for line in lines {
        if let Some((name, rest)) = heading(line) {
            let next = sections.len();
            section = *sections.entry(name.to_lowercase()).or_insert(next);
            defaults = names(rest);
            continue;
        }
        let (pattern, rest) = split_pattern(line);
        let owners = Some(names(rest)).filter(|it| !it.is_empty()).unwrap_or_else(|| defaults.clone());
        let excluded = pattern.strip_prefix('!');
        rules.push((
            gitlab_glob(excluded.unwrap_or(pattern)),
            Rule { section, owners, excludes: excluded.is_some() },
        ));
    }
    rules
}

/// Only a last `/` takes in a folder's files, and a last `**` is no more than `*`.
fn gitlab_glob(pattern: &str) -> String {
    let pattern = with_plain_braces(pattern);
    let glob = pattern.strip_prefix('/').map_or_else(|| format!("**/{pattern}"), str::to_owned);
    match glob.strip_suffix("**") {
        Some(start) => format!("{start}*"),
        None if pattern.ends_with('/') => format!("{glob}**"),
        None => glob,
    }
}

/// Reads GitLab's `[Name]`, `^[Name]` and `[Name][2]`, and gives what follows.
pub(super) fn heading(line: &str) -> Option<(&str, &str)> {
    let (name, rest) = line.trim_start_matches('^').strip_prefix('[')?.split_once(']')?;
    let rest = rest.strip_prefix('[').and_then(|it| it.split_once(']')).map_or(rest, |(_, rest)| rest);
    (rest.is_empty() || rest.starts_with(char::is_whitespace)).then_some((name, rest))
}

fn split_pattern(line: &str) -> (&str, &str) {
    let is_end = |&(at, letter): &(usize, char)| letter.is_whitespace() && !line[..at].ends_with('\\');
    line.split_at(line.char_indices().find(is_end).map_or(line.len(), |it| it.0))
}

fn with_plain_braces(pattern: &str) -> String {
    pattern.replace("\\{", "{").replace("\\}", "}").replace('{', "\\{").replace('}', "\\}")
}
