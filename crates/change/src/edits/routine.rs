//! Edits that reach far and seldom break anything: a new column, a dependency's minor update, a log's level.
//!
//! A column's table is behind most endpoints, and so is a library. If that alone made a change `medium`, a
//! team would stop reading the verdict.

use blastline_lang::tokens::Token;
use blastline_model::NodeKind;

use super::Versions;
use super::outline::Definition;

/// In a step of a migration, each of these may refuse or lose what was stored.
const DESTRUCTIVE: [&str; 11] = [
    "change",
    "check",
    "constraint",
    "delete",
    "drop",
    "modify",
    "remove",
    "rename",
    "truncate",
    "unique",
    "update",
];

/// `old` is `None` for a definition that is added.
pub(super) fn is_routine(old: Option<&Definition<'_>>, new: &Definition<'_>, file: &Versions) -> bool {
    match (new.node.kind, old) {
        (NodeKind::ConfigKey, _) => sets_logging(&new.node.name),
        (_, None) if file.is_manifest => true,
        (_, Some(old)) if file.is_manifest => keeps_major_versions(&old.own, &new.own),
        (NodeKind::Migration | NodeKind::Column, None) => only_adds(new),
        // A new migration's code only names it and holds its steps, which are judged by themselves.
        (kind, None) if kind.is_callable() || matches!(kind, NodeKind::Variable | NodeKind::Class) => {
            new.version.nodes.iter().any(|it| it.kind == NodeKind::Migration)
        }
        // A description's breaks are findings, so what is left to ask is whether it lost anything else.
        (_, Some(old)) if file.describes_api => is_within(&old.own, &new.own),
        _ => false,
    }
}

fn sets_logging(key: &str) -> bool {
    let words = words(key);
    let has = |word: &str| words.iter().any(|it| it == word);
    words.first().is_some_and(|it| it == "logging") || has("level") && (has("log") || has("logger"))
}

fn is_within(old: &[&Token], new: &[&Token]) -> bool {
    let mut rest = new.iter();
    old.iter().all(|token| rest.any(|it| it == token))
}

/// Only as many versions as there were can be compared, and only in their order.
fn keeps_major_versions(old: &[&Token], new: &[&Token]) -> bool {
    fn majors(tokens: &[&Token]) -> Vec<String> {
        // In some formats each dot of a version is a token.
        let text = Vec::from_iter(tokens.iter().map(|it| it.text.as_str())).join(" ").replace(" . ", ".");
        let numbers = text.split(|it: char| !it.is_ascii_digit() && it != '.');
        let majors = numbers.filter_map(|it| it.split_once('.')).map(|it| it.0.to_owned());
        majors.filter(|it| !it.is_empty()).collect()
    }
    // A year in a major version's place says nothing of what breaks.
    let is_kept = |(was, is): (&String, &String)| was == is || was.len() == 4 && is.len() == 4;
    let (was, is) = (majors(old), majors(new));
    was.len() != is.len() || was.iter().zip(&is).all(is_kept)
}

/// Whether the code that ran before the step still runs after it.
fn only_adds(step: &Definition<'_>) -> bool {
    let (node, tokens) = (step.node, &step.version.tokens.tokens);
    let statement = step.version.nodes.iter().find(|it| Some(it.vertex) == node.owner).unwrap_or(node);
    // A statement in a string starts within that string's token.
    let start = tokens.partition_point(|it| it.line < statement.first_line);
    let is_in_string = start > 0 && tokens[start - 1].text.contains('\n');
    let own =
        tokens[start - usize::from(is_in_string)..].iter().take_while(|it| it.line <= statement.last_line);
    let words: Vec<_> = own.flat_map(|it| words(&it.text)).collect();

    let has = |word: &str| words.iter().any(|it| it == word);
    let follows =
        |first: &str, second: &str| words.windows(2).filter(|it| it[0] == first && it[1] == second).count();
    let alters_column = words.iter().filter(|it| *it == "alter").count() > follows("alter", "table");
    let is_required = follows("not", "null") + follows("nullable", "false") > 0 && !has("default");
    (has("add") || has("create")) && !alters_column && !is_required && !DESTRUCTIVE.iter().any(|it| has(it))
}

/// In lower case. `AddColumn` and `add_column` have the same.
fn words(text: &str) -> Vec<String> {
    let letters: Vec<_> = text.chars().collect();
    let runs = letters.chunk_by(|left, right| {
        left.is_alphabetic() && right.is_alphabetic() && !(left.is_lowercase() && right.is_uppercase())
    });
    runs.filter(|run| run[0].is_alphabetic()).map(|run| String::from_iter(run).to_lowercase()).collect()
}
