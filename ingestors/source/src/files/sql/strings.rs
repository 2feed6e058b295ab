//! Reads the SQL in the strings of code: the columns that queries use, and what DDL declares.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use blastline_model::FileFacts;
use blastline_model::code::{Code, DefId, Expr, ExprId};
use blastline_model::schema::undoes;
use regex::Regex;

use super::{columns, query_key, query_name, schema};

static DDL: LazyLock<Regex> = pattern!(
    r"(?i)\b(create|alter|drop|rename)\s+(or\s+replace\s+|virtual\s+|materialized\s+)?(table|view)\b"
);
/// A condition, an assignment, an order or a quoted column, as code adds one to a query.
static PIECE: LazyLock<Regex> = pattern!(
    r#"(?i)^[\s(,]*((and|or|where)\s+)?[\w`".]+\s*((=|!=|<>|<=?|>=?|i?like\b)\s*[?$:@%]|in\s*\(|is\s+(not\s+)?null)|^\s*(order|group)\s+by\s|^`\w+`\.`\w+`"#
);
/// How far down an argument is searched for strings.
const MAX_NESTING: u32 = 4;

pub(in crate::files) fn read(facts: &mut FileFacts) {
    let Some(code) = facts.code.as_ref().filter(|it| !it.tables.is_empty()) else { return };
    let mut strings: BTreeSet<_> = code.tables.iter().map(|(_, string)| *string).collect();
    for expression in strings.clone() {
        pieces(code, expression, &mut |piece| _ = strings.remove(&piece));
    }
    let (ddl, queries): (BTreeMap<_, _>, BTreeMap<_, _>) =
        strings.into_iter().map(|id| (id, spelled(code, id))).partition(|(_, text)| DDL.is_match(text));

    let undoing = if ddl.is_empty() { BTreeSet::new() } else { undoing(code, &ddl) };
    for (id, text) in ddl.iter().filter(|(id, _)| !code.is_test && !undoing.contains(id)) {
        schema::read_embedded(text, first_line(code, *id), &mut facts.declarations);
    }

    let mut around = BTreeMap::<_, Vec<_>>::new();
    for (table, string) in code.tables.iter().filter(|(_, string)| !ddl.contains_key(string)) {
        let tables = around.entry(function_around(code, *string)).or_default();
        tables.extend((!tables.iter().any(|it| it == table)).then(|| table.to_string()));
    }
    let uses = &mut facts.declarations.schema.uses_in_code;
    for (id, expression) in (0..).map(ExprId).zip(&code.expressions) {
        let place = |key| (expression.within, expression.at, key);
        if let Some(text) = queries.get(&id) {
            uses.extend(columns(text, &[]).chain(query_name(text).map(query_key)).map(place));
        } else if let Expr::Text(text) = expression.form
            && let Some(tables) = function_around(code, id).and_then(|it| around.get(&Some(it)))
            && PIECE.is_match(code.text(text))
        {
            uses.extend(columns(code.text(text), tables).map(place));
        }
    }
}

/// Visits what a string is joined from, at any depth.
fn pieces(code: &Code, string: ExprId, visit: &mut dyn FnMut(ExprId)) {
    let mut pending = vec![string];
    while let Some(id) = pending.pop() {
        if let Expr::Concat(parts) = code.expression(id).form {
            pending.extend(code.list(parts).iter().rev());
        }
        if id != string {
            visit(id);
        }
    }
}

fn first_line(code: &Code, string: ExprId) -> u32 {
    code.expression(string).at.line.max(1)
}

/// A string's text, with `?` for each hole, and each piece on the line where it is written.
fn spelled(code: &Code, string: ExprId) -> String {
    let (mut text, mut line) = (String::new(), first_line(code, string));
    let mut add = |id: ExprId| match code.expression(id).form {
        Expr::Concat(_) => {}
        Expr::Text(piece) => {
            let behind = code.expression(id).at.line.saturating_sub(line);
            text.extend(std::iter::repeat_n('\n', behind as usize));
            text.push_str(code.text(piece));
            line += behind + code.text(piece).matches('\n').count() as u32;
        }
        _ => text.push('?'),
    };
    add(string);
    pieces(code, string, &mut add);
    text
}

fn outward(code: &Code, id: ExprId) -> impl Iterator<Item = DefId> {
    std::iter::successors(code.expression(id).within, |&def| code.definition(def).parent)
}

fn function_around(code: &Code, id: ExprId) -> Option<DefId> {
    outward(code, id).filter(|&def| code.definition(def).kind.is_callable()).last()
}

/// The DDL that only undoes a migration: in a function or under a key that says so, or as the argument
/// after the one that applies it.
fn undoing(code: &Code, ddl: &BTreeMap<ExprId, String>) -> BTreeSet<ExprId> {
    let mut marked = Vec::new();
    for expression in &code.expressions {
        match expression.form {
            Expr::Entry { key, value } if undoes(code.text(key)) => within(code, value, 0, &mut marked),
            Expr::Call { arguments, .. } => {
                let [apply, undo] = *code.list(arguments) else { continue };
                let mut applied = Vec::new();
                within(code, apply, 0, &mut applied);
                if applied.iter().any(|it| ddl.contains_key(it)) {
                    within(code, undo, 0, &mut marked);
                }
            }
            _ => {}
        }
    }
    let function =
        |id: &ExprId| if let Expr::Definition(def) = code.expression(*id).form { Some(def) } else { None };
    let functions: BTreeSet<_> = marked.iter().filter_map(function).collect();
    let is_undoing = |def| functions.contains(&def) || undoes(&code.definition(def).name);
    ddl.keys()
        .copied()
        .filter(|&id| outward(code, id).any(is_undoing))
        .chain(marked.iter().copied())
        .collect()
}

/// Adds an expression, and the items of the collections that it is.
fn within(code: &Code, id: ExprId, nesting: u32, found: &mut Vec<ExprId>) {
    found.push(id);
    if let Expr::List(items) | Expr::Tuple(items) | Expr::New { arguments: items, .. } =
        code.expression(id).form
        && nesting < MAX_NESTING
    {
        code.list(items).iter().for_each(|&item| within(code, item, nesting + 1, found));
    }
}
