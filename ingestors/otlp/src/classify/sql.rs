//! Finds the tables in a statement of any dialect, even one that a tracer cut short or masked.
//!
//! Invariant: only a name in a table's position is given out, and never the text of a literal.

use blastline_pairing::Text;
use memchr::{memchr, memmem};

use crate::attributes::{clean, lower_case};

const MAX_TABLES: usize = 16;
const STATEMENTS: [&str; 8] =
    ["select", "insert", "update", "delete", "with", "merge", "replace", "truncate"];
/// Words that may stand between a keyword and its table.
const MODIFIERS: [&str; 5] = ["only", "ignore", "low_priority", "table", "lateral"];
/// Words that end a list of tables.
const CLAUSES: [&str; 13] = [
    "where",
    "on",
    "using",
    "group",
    "order",
    "having",
    "limit",
    "set",
    "values",
    "select",
    "returning",
    "window",
    "for",
];

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    Word(&'a [u8]),
    Quoted(&'a [u8]),
    Mark(u8),
}

impl<'a> Token<'a> {
    fn is_any(self, words: &[&str]) -> bool {
        matches!(self, Self::Word(word) if words.iter().any(|it| word.eq_ignore_ascii_case(it.as_bytes())))
    }

    fn name(self) -> Option<&'a [u8]> {
        match self {
            Self::Word(name) if !name[0].is_ascii_digit() => Some(name),
            Self::Quoted(name) => Some(name),
            _ => None,
        }
    }
}

/// One level of parentheses.
#[derive(Default, Clone, Copy)]
struct Scope {
    /// Outside a statement, `FROM` belongs to a function such as `EXTRACT`.
    in_statement: bool,
    in_table_list: bool,
}

/// In lower case, without their schemas.
pub fn tables(statement: &[u8]) -> Vec<Text<'_>> {
    let tokens = tokens(statement);
    let token = |at: usize| tokens.get(at).copied().unwrap_or(Token::Mark(b';'));
    let (mut tables, mut aliases) = (Vec::new(), Vec::new());
    let (mut scope, mut outer) = (Scope::default(), Vec::new());
    for (at, &current) in tokens.iter().enumerate() {
        let previous = token(at.wrapping_sub(1));
        scope.in_statement |= current.is_any(&STATEMENTS);
        scope.in_table_list &= !current.is_any(&CLAUSES);
        let reads = match current {
            Token::Mark(b',') => scope.in_table_list,
            _ => current.is_any(&["from", "join"]) && scope.in_statement && !previous.is_any(&["distinct"]),
        };
        let writes = scope.in_statement
            && current.is_any(&["into", "update", "truncate"])
            && !previous.is_any(&["for", "do", "key", "then"]);
        scope.in_table_list |= reads;
        if reads || writes {
            let mut name = at + 1;
            while token(name).is_any(&MODIFIERS) {
                name += 1;
            }
            while token(name + 1) == Token::Mark(b'.') {
                name += 2;
            }
            let is_function = reads && token(name + 1) == Token::Mark(b'(');
            tables.extend(token(name).name().filter(|_| !is_function && tables.len() < MAX_TABLES));
        }
        match current {
            Token::Mark(b'(') => outer.push(std::mem::take(&mut scope)),
            Token::Mark(b')') => scope = outer.pop().unwrap_or_default(),
            _ if token(at + 1).is_any(&["as"]) && token(at + 2) == Token::Mark(b'(') => {
                aliases.extend(current.name())
            }
            _ => {}
        }
    }
    tables.retain(|table| !aliases.iter().any(|alias| alias.eq_ignore_ascii_case(table)));
    tables.into_iter().map(|table| lower_case(clean(table))).collect()
}

fn tokens(mut rest: &[u8]) -> Vec<Token<'_>> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
    let mut tokens = Vec::new();
    while let Some((&first, after)) = rest.split_first() {
        let through = |end: &[u8]| memmem::find(after, end).map_or(rest.len(), |at| 1 + at + end.len());
        let (token, length) = match (first, after.first()) {
            (b'-', Some(b'-')) => (None, through(b"\n")),
            (b'/', Some(b'*')) => (None, through(b"*/")),
            (b'$', _) if let Some(tag) = dollar_tag(rest) => {
                let body = &rest[tag.len()..];
                (
                    Some(Token::Mark(b'\'')),
                    memmem::find(body, tag).map_or(rest.len(), |at| at + 2 * tag.len()),
                )
            }
            // Dialects disagree on whether `\'` ends a literal, so nothing after one can be trusted.
            (b'\'' | b'"' | b'`' | b'[', _) => {
                match memchr(if first == b'[' { b']' } else { first }, after) {
                    Some(end) if !after[..end].ends_with(b"\\") => (
                        Some(if first == b'\'' { Token::Mark(first) } else { Token::Quoted(&after[..end]) }),
                        end + 2,
                    ),
                    _ => break,
                }
            }
            _ if is_word(&first) => {
                let length = rest.iter().take_while(|byte| is_word(byte)).count();
                (Some(Token::Word(&rest[..length])), length)
            }
            _ => ((!first.is_ascii_whitespace()).then_some(Token::Mark(first)), 1),
        };
        tokens.extend(token);
        rest = &rest[length..];
    }
    tokens
}

/// PostgreSQL's `$$` or `$tag$`, at the start of `text`.
fn dollar_tag(text: &[u8]) -> Option<&[u8]> {
    let end = 1 + text[1..].iter().take_while(|byte| byte.is_ascii_alphabetic() || **byte == b'_').count();
    (text.get(end) == Some(&b'$')).then(|| &text[..=end])
}

#[cfg(test)]
mod tests {
    #[test]
    fn finds_tables_and_nothing_else() {
        for (statement, expected) in [
            (r#"SELECT f0."id" FROM "public"."Flags" AS f0 WHERE a = $1"#, "flags"),
            (
                "select a, b from orders o, users u left join `items` on x, y where z in (1, 2)",
                "orders users items",
            ),
            (
                "INSERT INTO [dbo].[Log] (a, b) VALUES (?, 'from secret') ON CONFLICT DO UPDATE SET a = 1",
                "log",
            ),
            ("UPDATE ONLY stock SET n = (SELECT 1 FROM counts), m = 2 -- from comment", "stock counts"),
            ("WITH recent AS (SELECT * FROM orders) SELECT * FROM recent FOR UPDATE SKIP LOCKED", "orders"),
            ("SELECT EXTRACT(day FROM created), a IS DISTINCT FROM b FROM unnest(?), t", "t"),
            ("SELECT $x$ from secret $x$, 'it''s from secret' /* from secret */ FROM t", "t"),
            (r"DELETE FROM t WHERE a = 'it\'s from secret'", "t"),
            ("SELECT * FROM t WHERE a = 'cut from secret", "t"),
            ("GET from secret", ""),
            ("SELECT * FROM", ""),
        ] {
            assert_eq!(super::tables(statement.as_bytes()).join(" "), expected, "{statement}");
        }
    }
}
