//! What a new version of a GraphQL schema breaks for the queries that suited the old.
//!
//! A schema may be spread over files, so all that changed are read as one.

use std::collections::BTreeMap;

use apollo_parser::Parser;
use apollo_parser::cst::{CstNode, Document};
use apollo_parser::{SyntaxKind, SyntaxNode};

use super::Place;
use crate::files::document::Lines;

const MAX_NESTING: usize = 100;

/// A type, a field, an argument, an enum's value or a union's member.
struct Part {
    /// The name of what it is part of.
    parent: Option<String>,
    /// As it is written, such as `[ID!]!`.
    class: String,
    is_input: bool,
    has_default: bool,
    /// The file's place among those compared, and the line.
    at: (usize, u32),
}

/// Each with its file's place, its name, and what happens to it.
pub(super) fn compare(
    before: &[(usize, &str)],
    after: &[(usize, &str)],
) -> Vec<(usize, String, String, Place)> {
    let (Some(before), Some(after)) = (parts(before), parts(after)) else { return Vec::new() };
    let mut found = Vec::new();
    for (name, old) in &before {
        match after.get(name) {
            None if old.parent.as_ref().is_none_or(|it| after.contains_key(it)) => {
                found.push((old.at.0, name.clone(), "is removed".to_owned(), Place::Base(old.at.1)));
            }
            Some(new) if !suits(old, new) => {
                let reason = format!("changes from `{}` to `{}`", old.class, new.class);
                found.push((new.at.0, name.clone(), reason, Place::Head(new.at.1)));
            }
            _ => {}
        }
    }
    for (name, new) in after.iter().filter(|(name, _)| !before.contains_key(*name)) {
        let is_required = new.is_input && new.class.ends_with('!') && !new.has_default;
        if is_required && new.parent.as_ref().is_some_and(|it| before.contains_key(it)) {
            found.push((new.at.0, name.clone(), "is new, and is required".to_owned(), Place::Head(new.at.1)));
        }
    }
    found
}

/// A result may stop being null, and an input may start.
fn suits(old: &Part, new: &Part) -> bool {
    let (strict, loose) = if old.is_input { (&old.class, &new.class) } else { (&new.class, &old.class) };
    let mut loose = loose.chars().peekable();
    strict.chars().all(|letter| loose.next_if_eq(&letter).is_some() || letter == '!')
        && loose.next().is_none()
}

/// By names such as `Query.user.id`. `None` if a file does not parse.
fn parts(files: &[(usize, &str)]) -> Option<BTreeMap<String, Part>> {
    let mut parts = BTreeMap::new();
    for &(file, text) in files {
        let (tree, lines) = (Parser::new(text).recursion_limit(MAX_NESTING).parse(), Lines::of(text));
        let is_blank = text.trim().is_empty();
        if tree.errors().next().is_some() && !is_blank {
            return None;
        }
        let document: Document = tree.document();
        let mut pending: Vec<_> = document.syntax().children().map(|it| (it, None::<String>)).collect();
        while let Some((node, parent)) = pending.pop() {
            use SyntaxKind as Kind;
            let child = |wanted: &[Kind]| node.children().find(|it| wanted.contains(&it.kind()));
            let named = match node.kind() {
                Kind::OPERATION_DEFINITION
                | Kind::FRAGMENT_DEFINITION
                | Kind::SCHEMA_DEFINITION
                | Kind::DIRECTIVES
                | Kind::DEFAULT_VALUE
                | Kind::LIST_TYPE
                | Kind::NON_NULL_TYPE => continue,
                Kind::NAMED_TYPE if node.parent().is_some_and(|it| it.kind() != Kind::UNION_MEMBER_TYPES) => {
                    continue;
                }
                Kind::ENUM_VALUE_DEFINITION => child(&[Kind::ENUM_VALUE]),
                Kind::ENUM_VALUE => continue,
                _ => child(&[Kind::NAME]),
            };
            let name = named.as_ref().map(|it| {
                parent.as_ref().map_or(spelling(it), |parent| format!("{parent}.{}", spelling(it)))
            });
            pending.extend(node.children().map(|it| (it, name.clone().or(parent.clone()))));
            let Some((name, named)) = name.zip(named) else { continue };
            let part = Part {
                parent,
                class: child(&[Kind::NAMED_TYPE, Kind::LIST_TYPE, Kind::NON_NULL_TYPE])
                    .map(|it| spelling(&it))
                    .unwrap_or_default(),
                is_input: node.kind() == Kind::INPUT_VALUE_DEFINITION,
                has_default: child(&[Kind::DEFAULT_VALUE]).is_some(),
                at: (file, lines.at(named.text_range().start().into())),
            };
            parts.insert(name, part);
        }
    }
    Some(parts)
}

/// Without spaces, commas and comments.
fn spelling(node: &SyntaxNode) -> String {
    let text = node.text().to_string();
    let code = text.lines().flat_map(|line| line.split('#').next().unwrap_or_default().chars());
    code.filter(|&it| !it.is_whitespace() && it != ',').collect()
}
