//! `.env` files.

use std::sync::LazyLock;

use blastline_model::declared::{Address, Scope, Target};
use blastline_model::graph::Extent;
use blastline_model::{FileFacts, Problem, paths};
use regex::Regex;
use rustc_hash::FxHashSet;

use super::settings;

/// The variable `name` of the `.env` files in `folder`.
pub(super) fn address(folder: &str, name: &str) -> Address {
    Address::new("variable", Scope::Path(folder.to_owned()), name)
}

pub(in crate::files) fn read(text: &str, facts: &mut FileFacts) {
    static ASSIGNMENT: LazyLock<Regex> = pattern!(r"^\s*(?:export\s+)?([A-Za-z_][\w.-]*)\s*(?:=|:\s)\s*(.*)");

    let file = paths::file_name(&facts.path).to_ascii_lowercase();
    // `api.env` counts only where something names it.
    let is_ambient = file.starts_with(".env");
    let scope = if is_ambient { paths::folder(&facts.path) } else { &facts.path };
    let keeps_values = !["example", "sample", "template", "secret"].iter().any(|word| file.contains(word));
    let mut lines = (1..).zip(text.lines());
    while let Some((first_line, line)) = lines.next() {
        let Some(found) = ASSIGNMENT.captures(line).filter(|found| !is_encoded(&found[1], &found[2])) else {
            continue;
        };
        let (mut value, closer) = value_of(&found[2]);
        let mut last_line = first_line;
        if let Some(closer) = closer {
            value = "";
            match lines.find(|(_, line)| closing(line, closer).is_some()) {
                Some((number, _)) => last_line = number,
                None => facts
                    .problems
                    .push(Problem { line: first_line, reason: "a quote is never closed".to_owned() }),
            }
        }
        let out = &mut facts.declarations;
        let key = settings::add_key(
            out,
            None,
            &found[1],
            keeps_values.then_some(value),
            Extent::lines(first_line, last_line),
        );
        out.resource(key).address = Some(address(scope, &found[1]));
        out.resource(key).setting.get_or_insert_default().is_ambient = is_ambient;
        if !found[2].starts_with('\'') && keeps_values {
            settings::refer_to_variables(out, key, (value, first_line), |name| address(scope, name));
        }
    }
    // What follows a `$` in a password is no variable, and must not be kept as the name of one.
    let out = &mut facts.declarations;
    let known: FxHashSet<_> = out.resources.iter().map(|key| key.name.as_str()).collect();
    out.references.retain(|it| matches!(&it.target, Target::Named(to) if known.contains(to.name.as_str())));
}

/// The value, and what ends it if that is on a later line.
fn value_of(text: &str) -> (&str, Option<&'static str>) {
    match ["\"", "'", "`"].into_iter().find(|quote| text.starts_with(quote)) {
        Some(quote) => closing(&text[1..], quote).map_or((text, Some(quote)), |end| (&text[1..=end], None)),
        None if text.starts_with("-----BEGIN") && !text.contains("-----END") => (text, Some("-----END")),
        None => (text.split(" #").next().unwrap_or(text).trim(), None),
    }
}

fn closing(text: &str, closer: &str) -> Option<usize> {
    text.match_indices(closer).map(|(at, _)| at).find(|&at| closer == "'" || !text[..at].ends_with('\\'))
}

/// A stray line of base64 ends in `=`, which does not make it a variable.
fn is_encoded(name: &str, value: &str) -> bool {
    value.trim_matches('=').is_empty() && !name.contains('_') && name.contains(char::is_lowercase)
}
