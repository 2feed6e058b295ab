//! The names of settings, and the placeholders in their values.

use crate::names::squeezed;

/// Nested defaults past this depth are not read.
const MAX_NESTING: usize = 8;

/// A key as every spelling of it reads: `ferry.basefare` for `ferry.base-fare`, `Ferry:BaseFare` and
/// `FERRY__BASE_FARE`.
pub fn canonical(name: &str) -> String {
    let parts = name.split("__").flat_map(|part| part.split(['.', ':', '[', ']'])).map(squeezed);
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(".")
}

/// Whether a name is written as variables are by custom.
pub fn is_variable_name(name: &str) -> bool {
    name.starts_with(|it: char| it.is_ascii_uppercase())
        && name.chars().all(|it| it.is_ascii_uppercase() || it.is_ascii_digit() || it == '_')
}

/// Whether reading `name` may give the key of a settings file that is written as `key`, given that their
/// canonical forms fit. `PORT` asks for a variable, and not for `port`.
pub fn may_mean(name: &str, key: &str) -> bool {
    !is_variable_name(name) || name.contains("__") || key.starts_with(name)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Piece<'a> {
    Text(&'a str),
    /// `${name}` or `${name:default}`. A default may hold placeholders itself.
    Placeholder {
        name: &'a str,
        default: Option<&'a str>,
    },
}

pub fn pieces(text: &str) -> Vec<Piece<'_>> {
    let (mut pieces, mut rest) = (Vec::new(), text);
    while let Some((before, inside)) = rest.split_once("${") {
        let mut depth = 1;
        let end = inside.find(|letter| {
            depth += i32::from(letter == '{') - i32::from(letter == '}');
            depth == 0
        });
        let Some(end) = end else { break };
        let (name, default) = name_and_default(&inside[..end]);
        pieces.extend([Piece::Text(before), Piece::Placeholder { name: name.trim(), default }]);
        rest = &inside[end + 1..];
    }
    pieces.push(Piece::Text(rest));
    pieces
}

/// Splits `name:default`. After a variable's name, other tools write `:-`, `-`, `=` or `|`.
fn name_and_default(inside: &str) -> (&str, Option<&str>) {
    match (inside.split_once(['-', '=', '|']), inside.split_once(':')) {
        (Some((name, default)), _) if is_variable_name(name) && !is_key_in_capitals(inside) => {
            (name, Some(default))
        }
        (_, Some((name, default))) => (name, Some(default.strip_prefix('-').unwrap_or(default))),
        _ => (inside, None),
    }
}

/// As `BASE-URL` is, with or without a default.
fn is_key_in_capitals(inside: &str) -> bool {
    inside.split(':').next().unwrap_or(inside).split(['-', '.']).all(is_variable_name)
}

/// The names in a text's placeholders, each with whether the text is of no use without it.
pub fn placeholders(text: &str) -> Vec<(&str, bool)> {
    let (mut found, mut pending) = (Vec::new(), vec![(text, 0)]);
    while let Some((text, depth)) = pending.pop() {
        for piece in pieces(text) {
            let Piece::Placeholder { name, default } = piece else { continue };
            if !name.is_empty() && name.chars().all(|it| it.is_alphanumeric() || "._-[]".contains(it)) {
                found.push((name, depth == 0 && default.is_none()));
            }
            pending.extend(default.filter(|_| depth < MAX_NESTING).map(|it| (it, depth + 1)));
        }
    }
    found
}

/// A text with each placeholder replaced by its default, or else by `$`.
pub(crate) fn with_defaults(text: &str) -> String {
    let each = pieces(text).into_iter().map(|piece| match piece {
        Piece::Text(text) => text.to_owned(),
        Piece::Placeholder { default, .. } => default.map_or_else(|| "$".to_owned(), with_defaults),
    });
    each.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_key_is_one() {
        let spellings = ["ferry.base-fare", "Ferry:BaseFare", "FERRY__BASE_FARE", "ferry[baseFare]"];
        assert_eq!(spellings.map(canonical), ["ferry.basefare"; 4]);
    }

    #[test]
    fn only_an_outer_placeholder_without_a_default_is_required() {
        let text = "http://${HOST}:${PORT:${server.port}}/${unclosed";
        assert_eq!(placeholders(text), [("HOST", true), ("PORT", false), ("server.port", false)]);
        assert_eq!(with_defaults("${A:${B:x}}/${C}"), "x/$");
    }
}
