//! Reads templates: what each takes from its context, which helpers it calls and what it includes.
//!
//! Each syntax has a file that finds its tags, and tells a [`Reader`] what they bind and use. Nothing is
//! checked: a tag that makes no sense gives the names in it, and one that is never closed ends the search.

mod actions;
mod attributes;
mod mustaches;
mod reader;
mod scriptlets;
mod statements;
mod tokens;

use std::sync::LazyLock;

use blastline_model::template::Part;
use blastline_model::{FileFacts, Problem, paths};
use regex::Regex;

use self::reader::Reader;

/// Different values and includes in one file. A template with more is generated.
const MAX_TAGS: usize = 5000;

static ACTION: LazyLock<Regex> = pattern!(r#"\{\{-?\s*(\.[A-Za-z]|end\s*-?\}\}|(define|template) ")"#);
static MUSTACHE: LazyLock<Regex> = pattern!(r"\{\{~?[#>/!]\s*[\w-]|\{\{\{\s*\w");
static ATTRIBUTE: LazyLock<Regex> = pattern!(r"\s(th:|data-th-|layout:)[a-z]+\s*=");

/// Several syntaxes share `.html`, so there the text decides.
pub(super) fn read(text: &str, facts: &mut FileFacts) {
    let read = match paths::extension(&facts.path).to_ascii_lowercase().as_str() {
        "ejs" => scriptlets::read,
        "handlebars" | "hbs" | "mustache" => mustaches::read,
        "gohtml" | "gotmpl" => actions::read,
        _ if text.contains("{%") => statements::read,
        _ if ATTRIBUTE.is_match(text) => attributes::read,
        _ if ACTION.is_match(text) => actions::read,
        _ if MUSTACHE.is_match(text) => mustaches::read,
        _ if text.contains("<%") => scriptlets::read,
        "tmpl" => actions::read,
        _ => statements::read,
    };
    let mut reader = Reader::new(text);
    read(&mut reader);
    let mut template = reader.finish();
    let tags = template.parts.iter().map(|it| 1 + it.uses.len() + it.includes.len()).sum::<usize>();
    if tags > MAX_TAGS {
        template.parts = vec![Part::default()];
        let reason = format!("not read: it uses or includes more than {MAX_TAGS} things");
        facts.problems.push(Problem { line: 1, reason });
    }
    facts.template = Some(template);
}
