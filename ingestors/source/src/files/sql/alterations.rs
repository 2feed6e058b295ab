//! What a migration does to columns, and which parts of it only undo it.

use blastline_model::paths;
use blastline_model::schema::undoes;
use blastline_sql::Token;
use blastline_sql::uses::skip;

/// Words that start an entry of a table's definition, or follow `ADD` or `DROP`, and are no column.
pub(super) const NOT_COLUMNS: &str =
    "check constraint exclude foreign fulltext index key like primary spatial unique";

pub(super) enum Alteration<'a> {
    /// The column is added or altered.
    Keeps(&'a str),
    /// With its new name, if it is renamed.
    Drops(&'a str, Option<&'a str>),
}

/// The parts of a list, between the commas that are in no parentheses.
pub(super) fn entries<'t, 'a>(list: &'t [Token<'a>]) -> impl Iterator<Item = &'t [Token<'a>]> {
    let mut depth = 0;
    list.split(move |token| {
        depth += i32::from(token.is("(")) - i32::from(token.is(")"));
        depth == 0 && token.is(",")
    })
}

/// What follows `ALTER TABLE name` does to columns, each with its tokens.
pub(super) fn of_columns<'t, 'a>(actions: &'t [Token<'a>]) -> Vec<(Alteration<'a>, &'t [Token<'a>])> {
    let (mut found, mut drops_columns) = (Vec::new(), false);
    for action in entries(actions) {
        let Some((verb, rest)) = action.split_first() else { continue };
        // T-SQL lists columns after one `DROP COLUMN`.
        if drops_columns && verb.is_name() && rest.iter().all(|it| it.is(";")) {
            found.push((Alteration::Drops(verb.text, None), action));
            continue;
        }
        let is_column = rest.first().is_some_and(|it| it.is("column"));
        drops_columns = is_column && verb.is("drop");
        let Some((name, rest)) = skip(rest, "column if not exists").split_first() else { continue };
        if !name.is_name() || !is_column && (name.is_any(NOT_COLUMNS) || name.is_any("as partition to")) {
            continue;
        }
        let new_name = skip(rest, "to").first().filter(|it| it.is_name()).map(|it| it.text);
        let is_renamed = new_name.is_some_and(|it| !it.eq_ignore_ascii_case(name.text));
        if verb.is("drop") || verb.is_any("rename change") && is_renamed {
            found.push((Alteration::Drops(name.text, new_name.filter(|_| !verb.is("drop"))), action));
        } else if verb.is_any("add alter modify change") {
            found.push((Alteration::Keeps(name.text), action));
        }
    }
    found
}

/// The first line of the part of a script that only undoes it. Flyway marks such a script with a `U`.
pub(super) fn undoing_from(path: &str, text: &str) -> u32 {
    let name = paths::file_name(path);
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let is_undo =
        stem.contains("__") && stem.strip_prefix('U').is_some_and(|it| it.starts_with(char::is_numeric));
    if is_undo || undoes(stem) || undoes(paths::file_name(paths::folder(path))) {
        return 0;
    }
    let is_mark = |line: &str| {
        let comment = line.trim_start().strip_prefix(['-', '#']).unwrap_or_default().to_ascii_lowercase();
        let words: Vec<_> =
            comment.split(|it: char| !it.is_alphabetic()).filter(|it| !it.is_empty()).collect();
        matches!(
            words[..],
            ["down" | "downs" | "undo"]
                | ["down", "migration"]
                | ["goose" | "migrate", "down", ..]
                | ["create", "above", "drop", "below"]
        )
    };
    text.lines().position(is_mark).map_or(u32::MAX, |line| line as u32 + 1)
}
