//! The keys that a change takes out of what its code may send as JSON, and the lines that still read them.
//!
//! A *key* is a field's name on the wire, or a key of a record that a function writes out. Whether one is
//! really sent to another service is for the graph to say.

use blastline_lang::tokens::{Token, is_word_letter};
use blastline_model::NodeKind;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::outline::Definition;

/// Tags, annotations and keywords that give a field another name on the wire, in lower case.
const ALIASES: [&str; 9] = [
    "alias",
    "json",
    "jsonproperty",
    "jsonpropertyname",
    "rename",
    "serialization_alias",
    "serializedname",
    "serialname",
    "data_key",
];
/// A change that loses more is judged by the first of them.
const MAX_KEYS: usize = 200;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LostKey {
    pub key: SmolStr,
    /// The base's id of the field, or of the function that wrote the key.
    pub holder: SmolStr,
    /// Its line in the base.
    pub line: u32,
    /// The head's files, each with the lines that may read it.
    pub readers: Vec<(String, Vec<u32>)>,
}

/// `after` holds all of the head's definitions in the changed files.
pub(super) fn lost(
    pairs: &[(&Definition<'_>, Option<&Definition<'_>>)],
    after: &[Definition<'_>],
) -> Vec<LostKey> {
    let mut written = FxHashMap::<_, i64>::default();
    for (old, _) in pairs {
        record_keys(old).for_each(|(key, _)| *written.entry(key).or_default() -= 1);
    }
    after.iter().flat_map(record_keys).for_each(|(key, _)| *written.entry(key).or_default() += 1);

    let mut lost = Vec::new();
    for &(old, new) in
        pairs.iter().filter(|(old, _)| !old.node.is_test() && old.meaning().find_breaks.is_none())
    {
        let key = |(key, line): (&str, u32)| LostKey {
            key: key.into(),
            holder: old.node.id.clone(),
            line,
            readers: Vec::new(),
        };
        if new.is_some_and(|new| new.own == old.own) || old.meaning().calls.is_none() {
            continue;
        } else if old.node.kind == NodeKind::Field {
            let name = wire_name(old);
            let owner =
                |it: &Definition<'_>| it.node.qualified_name().rsplit_once('.').map(|it| it.0.to_owned());
            let in_file =
                after.iter().filter(|it| it.file == old.file && owner(it) == owner(new.unwrap_or(old)));
            let mut members = in_file.peekable();
            let gives_it = |it: &Definition<'_>| match it.node.kind {
                NodeKind::Field => same_key(wire_name(it), name),
                _ => ["get", "is", ""]
                    .iter()
                    .filter_map(|verb| it.node.name.strip_prefix(verb))
                    .any(|it| same_key(it, name)),
            };
            // A type that is gone or emptied is another finding's matter.
            if members.peek().is_some() && !members.any(gives_it) {
                lost.push(key((name, old.node.line)));
            }
        } else if let Some(new) = new {
            // A key that only moved to another function is still written.
            let is_lost =
                |(name, _): &(&str, u32)| written[name] < 0 && record_keys(new).all(|it| it.0 != *name);
            lost.extend(record_keys(old).filter(is_lost).map(key));
        }
    }
    lost.sort_by(|left, right| (&left.holder, &left.key).cmp(&(&right.holder, &right.key)));
    lost.dedup_by(|next, kept| (&next.holder, &next.key) == (&kept.holder, &kept.key));
    lost.truncate(MAX_KEYS);
    lost
}

/// Libraries differ on a first letter's case.
fn same_key(left: &str, right: &str) -> bool {
    left.get(1..) == right.get(1..) && left.eq_ignore_ascii_case(right)
}

fn unquoted(text: &str) -> Option<&str> {
    let inner = text.strip_prefix(['"', '\''])?.strip_suffix(['"', '\''])?;
    (!inner.is_empty() && inner.chars().all(|it| is_word_letter(it) || it == '-')).then_some(inner)
}

fn wire_name<'a>(field: &Definition<'a>) -> &'a str {
    let in_tag =
        field.own.iter().copied().find_map(|it| it.text.split_once("json:\"")?.1.split([',', '"']).next());
    let alias = field.own.iter().position(|it| ALIASES.contains(&it.text.to_ascii_lowercase().as_str()));
    let given =
        alias.and_then(|at| field.own[at..].iter().copied().take(5).find_map(|it| unquoted(&it.text)));
    in_tag.filter(|it| !it.is_empty()).or(given).unwrap_or(&field.node.name)
}

/// The keys between a function's braces, each with its line.
fn record_keys<'a>(function: &Definition<'a>) -> impl Iterator<Item = (&'a str, u32)> + use<'a> {
    let (mut open, mut keys) = (Vec::new(), Vec::new());
    let tokens: &[&'a Token] =
        if function.node.kind.is_callable() && !function.node.is_test() { &function.own } else { &[] };
    for (at, &token) in tokens.iter().enumerate() {
        let text = |at: usize| tokens.get(at).map_or("", |it| it.text.as_str());
        if token.opens() {
            // Braces that follow a function's parameters, or a condition, hold statements.
            open.push(
                token.text == "{"
                    && !matches!(
                        text(at.wrapping_sub(1)),
                        ")" | "=>" | "->" | "else" | "try" | "const" | "let"
                    ),
            );
        } else if token.closes() {
            open.pop();
        } else if open.last() == Some(&true)
            && matches!(text(at - 1), "{" | ",")
            && matches!(text(at + 1), ":" | "=" | "," | "}")
        {
            let name = Some(token.text.as_str()).filter(|it| it.chars().all(is_word_letter));
            let name = unquoted(&token.text).filter(|_| text(at + 1) == ":").or(name);
            keys.extend(name.filter(|it| it.starts_with(char::is_alphabetic)).map(|it| (it, token.line)));
        }
    }
    keys.into_iter()
}

/// The lines on which a key is a member, is quoted, or is taken out of a record.
pub fn reading_lines(text: &str, key: &str) -> Vec<u32> {
    let reads = |line: &str| {
        line.match_indices(key).any(|(at, _)| {
            let (before, after) = (&line[..at], &line[at + key.len()..]);
            let is_taken_apart =
                before.trim_end().ends_with(['{', ',']) && before.contains('{') && after.contains("} =");
            let is_quoted = before.ends_with(['"', '\'']) && after.starts_with(['"', '\'', ',']);
            let is_member = before.ends_with('.') && !after.starts_with('(');
            !after.starts_with(is_word_letter)
                && (is_member || is_taken_apart || is_quoted && !after[1..].starts_with(':'))
        })
    };
    if !text.contains(key) {
        return Vec::new();
    }
    (1..).zip(text.lines()).filter(|(_, line)| reads(line)).map(|(number, _)| number).collect()
}
