//! Valid TypeScript that the grammar misreads, rewritten with every name left where it was.

use std::ops::Range;

use blastline_lang::repairs::{blank, on_broken_lines, replacing};

/// How far back the start of a tag's type arguments is sought.
const MAX_TYPE_ARGUMENT_BYTES: usize = 400;

/// The grammar takes any `&` in JSX for an entity, and wants whole escapes even in a raw template. Where
/// one of these is code after all, what replaces it is code too.
const PHRASES: &[(&str, &str)] = &[
    ("&", "|"),
    ("\\u", "\\t"),
    ("\\x", "\\t"),
    ("export type *", "export      *"),
    ("import defer *", "import       *"),
    ("(using ", "(const "),
    ("keyof readonly ", "keyof          "),
    ("<in out ", "<       "),
    ("<in ", "<   "),
    ("<out ", "<    "),
    (", in out ", ",        "),
    (", in ", ",    "),
    (", out ", ",     "),
];

pub(super) fn repair(text: &str, errors: &[Range<usize>]) -> String {
    let text =
        on_broken_lines(text, errors, |line| name_imported_types(blank_attributes(replacing(line, PHRASES))));
    blank_tag_arguments(separate_signatures(&text))
}

/// `import("x")` as a type is read only in some places. A name is read in all.
fn name_imported_types(mut line: String) -> String {
    let mut from = 0;
    while let Some(start) = line[from..].find("import(").map(|at| from + at) {
        let Some(end) = line[start..].find(')').map(|at| start + at + 1) else { break };
        let names_type = line[end..].strip_prefix('.').is_some_and(|it| it.starts_with(char::is_uppercase));
        if names_type || line[..start].ends_with("typeof ") {
            line.replace_range(start..end, &"_".repeat(end - start));
        }
        from = end;
    }
    line
}

/// The grammar has import attributes, but not on a re-export.
fn blank_attributes(mut line: String) -> String {
    if let Some(start) = line.find(" with {").filter(|&at| line[..at].ends_with(['"', '\'']))
        && let Some(end) = line[start..].find('}').map(|at| start + at + 1)
    {
        line.replace_range(start..end, &blank(&line[start..end]));
    }
    line
}

/// The grammar takes a `<` that starts a line for the type arguments of what ended the line before,
/// so it misreads generic signatures that no semicolon separates. This puts one in their indentation.
fn separate_signatures(text: &str) -> String {
    let mut previous = "";
    let lines = text.split_inclusive('\n').map(|line| {
        let code = line.trim();
        let follows_type = previous.ends_with(|it: char| it.is_alphanumeric() || ">])}".contains(it))
            && !previous.ends_with("=>");
        let starts_generic = code
            .strip_prefix('<')
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(char::is_uppercase));
        if !code.is_empty() && !code.starts_with(['/', '*']) {
            previous = code;
        }
        line.strip_prefix([' ', '\t'])
            .filter(|_| starts_generic && follows_type)
            .map_or_else(|| line.to_owned(), |rest| format!(";{rest}"))
    });
    lines.collect()
}

/// The grammar has no type arguments on a template's tag, as in ``styled.div<Props>`..` ``.
fn blank_tag_arguments(mut text: String) -> String {
    for end in text.match_indices(">`").map(|(end, _)| end).collect::<Vec<_>>() {
        let mut depth = 0;
        let opens = |&(at, it): &(usize, char)| {
            depth += i32::from(it == '>' && !text[..at].ends_with('=')) - i32::from(it == '<');
            depth == 0 || it == '`'
        };
        let start =
            text[..=end].char_indices().rev().take(MAX_TYPE_ARGUMENT_BYTES).find(opens).map(|(at, _)| at);
        let follows_tag =
            |&start: &usize| text[..start].ends_with(|it: char| it.is_alphanumeric() || it == ')');
        if let Some(start) = start
            .filter(follows_tag)
            .filter(|&at| text[at..].starts_with('<') && !text[at..].starts_with("</"))
        {
            text.replace_range(start..=end, &blank(&text[start..=end]));
        }
    }
    text
}
