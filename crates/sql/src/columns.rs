//! Finds the columns that a query names, without knowing any table's.
//!
//! A qualified name belongs to its table. Any other may belong to each table of its own `SELECT`, `INSERT`,
//! `UPDATE` or `DELETE`, so the result also holds pairs that no schema has.

use crate::{Kind, Token, uses};

const KEYWORDS: &str = "all and any asc between binary collate desc distinct duplicate escape exists false filter \
    ilike in interval is like nothing nulls over partition recursive true";
/// A statement with more tables, or a text with more statements, says too little of whose a name is.
const MAX_TABLES: usize = 12;
const MAX_STATEMENTS: usize = 200;

/// Pairs of a table and a column, in lower case and sorted. A piece of a query has the tables `around` it.
pub fn columns_named(sql: &str, around: &[String]) -> Vec<(String, String)> {
    let (mut tokens, _) = crate::split(sql, 1);
    // Where names stand in backticks, double quotes hold text.
    let quote = |token: &Token<'_>| sql.as_bytes()[token.text.as_ptr().addr() - sql.as_ptr().addr() - 1];
    if sql.contains('`') {
        tokens
            .iter_mut()
            .filter(|it| it.kind == Kind::Quoted && quote(it) == b'"')
            .for_each(|it| it.kind = Kind::Text);
    }
    let statements = statements(&tokens);
    let named = |tokens: &Vec<Token<'_>>| {
        Vec::from_iter(uses::tables(tokens).iter().take(MAX_TABLES).map(|it| it.name.to_lowercase()))
    };
    let tables: Vec<_> = statements.iter().map(named).collect();
    let mut known: Vec<_> = tables.iter().flatten().chain(around).collect();
    known.sort_unstable();
    known.dedup();
    let aliases = aliases(&tokens, &known);
    let quotes_names =
        tokens.iter().any(|it| it.kind == Kind::Quoted && known.contains(&&it.text.to_lowercase()));

    let mut found = Vec::new();
    for (statement, own) in statements.iter().zip(&tables) {
        let is_piece = around.len() == 1 && tables.iter().all(Vec::is_empty);
        let own = if is_piece { around } else { own.as_slice() };
        for (qualifier, name) in names(statement, quotes_names) {
            let name = name.to_lowercase();
            match qualifier.map(str::to_lowercase) {
                Some(alias) => {
                    found.extend(
                        aliases.iter().filter(|it| it.0 == alias).map(|it| (it.1.clone(), name.clone())),
                    );
                }
                None => found.extend(own.iter().map(|table| (table.clone(), name.clone()))),
            }
        }
    }
    found.retain(|(_, name)| aliases.iter().all(|(alias, table)| alias != name || alias == table));
    found.sort_unstable();
    found.dedup();
    found
}

/// The tokens of each statement and subquery, without those of the subqueries inside it.
fn statements<'a>(tokens: &[Token<'a>]) -> Vec<Vec<Token<'a>>> {
    let (mut all, mut outer) = (vec![Vec::new()], Vec::new());
    // The statement that takes tokens, and the one that a `RETURNING` after `INSERT .. SELECT` goes back to.
    let (mut current, mut first) = (0, 0);
    for (place, token) in tokens.iter().enumerate() {
        let follows = |words| place > 0 && tokens[place - 1].is_any(words);
        let precedes = |words| tokens.get(place + 1).is_some_and(|it| it.is_any(words));
        if token.is("(") {
            outer.push((current, first));
        } else if token.is(")") {
            (current, first) = outer.pop().unwrap_or((current, first));
        } else if token.is("returning") || token.is("on") && precedes("conflict duplicate") {
            current = first;
        } else if token.is("select") || token.is_any("insert update delete") && !follows("do for key on") {
            if all.len() == MAX_STATEMENTS {
                break;
            }
            current = all.len();
            first = if token.is("select") { first } else { current };
            all.push(Vec::new());
        }
        all[current].push(*token);
    }
    all
}

/// Each name by which a table goes, its own among them, with that table.
fn aliases(tokens: &[Token<'_>], tables: &[&String]) -> Vec<(String, String)> {
    let mut aliases: Vec<_> = tables.iter().map(|&it| (it.clone(), it.clone())).collect();
    for (place, token) in tokens.iter().enumerate().skip(1).filter(|(_, it)| it.is_name()) {
        let table = token.text.to_lowercase();
        if let Some(alias) = uses::skip(&tokens[place + 1..], "as").first()
            && alias.is_name()
            && !uses::is_reserved(alias)
            && !alias.is_any(KEYWORDS)
            && tokens[place - 1].is_any("from join update into using , .")
            && tables.contains(&&table)
            && aliases.len() < tables.len() + MAX_STATEMENTS
        {
            aliases.push((alias.text.to_lowercase(), table));
        }
    }
    aliases
}

/// The names that stand where a column could, each with its qualifier. A quoted one may be a value, and a
/// secret, unless tables are quoted too and no value can stand there.
fn names<'a>(tokens: &[Token<'a>], quotes_names: bool) -> Vec<(Option<&'a str>, &'a str)> {
    let (mut names, mut in_values) = (Vec::new(), false);
    for (place, token) in tokens.iter().enumerate() {
        let before = |steps: usize| place.checked_sub(steps).map(|at| &tokens[at]);
        let follows = |words| before(1).is_some_and(|it| it.is_any(words));
        in_values =
            token.is_any("values in") || in_values && !token.is_any("and or on returning order group");
        let is_head = tokens.get(place + 1).is_some_and(|it| it.is_any("( ."));
        if !token.is_name() || is_head || follows("as : from join into table") {
            continue;
        }
        if follows(".") {
            names.extend(before(2).filter(|it| it.is_name()).map(|it| (Some(it.text), token.text)));
        } else if token.kind == Kind::Quoted {
            names
                .extend((quotes_names && !in_values && !follows("= < > like")).then_some((None, token.text)));
        } else if !in_values && !uses::is_reserved(token) && !token.is_any(KEYWORDS) {
            names.push((None, token.text));
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::columns_named;

    fn named(sql: &str, around: &[&str]) -> String {
        let around: Vec<_> = around.iter().map(|&it| it.to_owned()).collect();
        let pairs = columns_named(sql, &around).into_iter().map(|(table, name)| format!("{table}.{name}"));
        pairs.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_name_belongs_to_the_tables_of_its_own_statement() {
        for (sql, columns) in [
            ("SELECT id, count(*) AS n FROM plots WHERE area > :least", "plots.area plots.id"),
            ("SELECT p.id FROM plots p JOIN tools AS t ON t.plot = p.id", "plots.id tools.plot"),
            ("DELETE FROM plots WHERE id IN (SELECT plot FROM sold)", "plots.id sold.plot"),
            ("INSERT INTO tools (plot) SELECT id FROM plots RETURNING n", "plots.id tools.n tools.plot"),
            ("SELECT \"Area\" FROM \"Plots\"", "plots.area"),
            ("SELECT `id` FROM `keys` WHERE md5(\"hunter2\") = 1", "keys.id"),
            ("SELECT id FROM keys WHERE word = \"hunter2\"", "keys.id keys.word"),
        ] {
            assert_eq!(named(sql, &[]), columns, "{sql}");
        }
    }

    #[test]
    fn a_piece_belongs_to_the_one_table_around_it() {
        assert_eq!(named("area = ?", &["plots"]), "plots.area");
        assert_eq!(named("area = ? AND tools.n = ?", &["plots", "tools"]), "tools.n");
    }
}
