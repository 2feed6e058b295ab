//! `<tr th:each="line : ${order.lines}" th:text="${line.total}">`, as in Thymeleaf.
//!
//! Elements are not followed to their ends, so a variable lasts until another takes its name.

use std::sync::LazyLock;

use blastline_lang::tokens::has_word;
use blastline_model::template::ValuePath;
use regex::Regex;

use super::reader::{CURRENT, Meaning, Reader, first, members, unknown};
use super::tokens::{Token, tokens};

/// The start of an attribute's value, or of an expression in the text.
static START: LazyLock<Regex> =
    pattern!(r#"\s(?:th:|data-th-|layout:)([a-z-]+)\s*=\s*(["'])|\[([\[(])[$*#@]"#);
static EXPRESSION: LazyLock<Regex> = pattern!(r"([$*])\{+([^{}]*)\}");
static QUOTED_NAME: LazyLock<Regex> = pattern!(r"'([a-z][\w.]*)'");
static FRAGMENT: LazyLock<Regex> = pattern!(r"(?:~\{|^)\s*([\w/.-]+)\s*(?:::|\}|$)");

pub(super) fn read(reader: &mut Reader<'_>) {
    while let Some(found) = START.captures(reader.rest()) {
        let group = |place| found.get(place).map(|it| it.as_str());
        let (name, end) = match group(3) {
            Some("[") => ("text", "]]"),
            Some(_) => ("text", ")]"),
            None => (group(1).unwrap_or_default(), group(2).unwrap_or_default()),
        };
        reader.skip(found.get(3).or(found.get(2)).map_or(1, |it| it.end()));
        let Some(value) = reader.until(end) else { return };
        attribute(reader, name, value);
    }
}

fn attribute(reader: &mut Reader<'_>, name: &str, value: &str) {
    match name {
        "each" => {
            let (names, source) = value.split_once(':').unwrap_or_default();
            let collection = expressions(reader, source, false);
            reader.bind_element(names.split(',').next().unwrap_or_default().trim(), collection.as_ref());
        }
        "with" => {
            for part in value.split(',') {
                let (name, source) = part.split_once('=').unwrap_or(("", part));
                let value = expressions(reader, source, false);
                reader.bind(name.trim(), value);
            }
        }
        "object" => {
            let value = expressions(reader, value, false);
            reader.bind(CURRENT, value);
        }
        _ => {
            expressions(reader, value, has_word("text utext value", name));
            let includes = has_word("decorate decorator include insert replace", name);
            for found in FRAGMENT.captures_iter(value).filter(|_| includes) {
                reader.include(&found[1], Vec::new(), reader.visible());
            }
            // Inside a form, a fragment is told by name which field to draw, and reads it as `*{__${name}__}`.
            if let Some(object) = reader.variable(CURRENT).filter(|_| includes) {
                QUOTED_NAME
                    .captures_iter(value)
                    .for_each(|it| reader.note(members(object.clone(), &it[1]), false));
            }
        }
    }
}

/// Notes each `${..}` and `*{..}`, and returns the first one's value.
fn expressions(reader: &mut Reader<'_>, text: &str, is_shown: bool) -> Option<ValuePath> {
    let mut value = None;
    for found in EXPRESSION.captures_iter(text) {
        let tokens = tokens(&found[2]);
        let path = first(reader.expression(&tokens, if &found[1] == "*" { selected } else { variable }));
        path.iter().filter(|_| is_shown && tokens.len() == 1).for_each(|it| reader.note(it.clone(), true));
        value = value.or(path);
    }
    value
}

fn variable(reader: &Reader<'_>, word: &str, _: &[Token<'_>], _: usize) -> Meaning {
    meaning(reader, word, Vec::new())
}

fn selected(reader: &Reader<'_>, word: &str, _: &[Token<'_>], _: usize) -> Meaning {
    meaning(reader, word, reader.current())
}

fn meaning(reader: &Reader<'_>, word: &str, receiver: ValuePath) -> Meaning {
    if word.starts_with('#') || has_word("and eq false ge gt le lt ne new not null or true", word) {
        return Meaning::Keyword;
    }
    // `@prices.round(..)` calls a component, by its name.
    Meaning::Value(match word.strip_prefix('@').and_then(|it| it.split_once('.')) {
        Some((component, rest)) => members(unknown(component), rest),
        None => reader.path(word, receiver),
    })
}
