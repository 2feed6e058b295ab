//! JSON, with the comments and trailing commas that `tsconfig.json` allows.

use blastline_model::Problem;
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, ParseOptions, Scanner, ScannerOptions, ast};

use super::{Data, Lines, MAX_DEPTH, Value, syntax_error, too_deep};

/// After an error, what comes before it is kept.
pub(in crate::files) fn parse(text: &str, problems: &mut Vec<Problem>) -> Value {
    let lines = Lines::of(text);
    let read = |text: &str, problems: &mut Vec<Problem>| {
        let parsed = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &ParseOptions::default());
        let root = parsed.map_err(|error| error.range().start)?.value;
        Ok(root.map(|root| convert(root, 0, &lines, problems)).unwrap_or_default())
    };
    read(text, problems).unwrap_or_else(|error: usize| {
        problems.push(syntax_error("JSON", lines.at(error)));
        read(&closed_early(text.get(..error).unwrap_or_default()), problems).unwrap_or_default()
    })
}

/// Cuts `text` at its last comma, and closes the brackets that are open there.
fn closed_early(text: &str) -> String {
    let text = &text[..text.rfind(',').unwrap_or(0)];
    let (mut scanner, mut closers) = (Scanner::new(text, &ScannerOptions::default()), Vec::new());
    while let Ok(Some(token)) = scanner.scan() {
        match token {
            Token::OpenBrace => closers.push('}'),
            Token::OpenBracket => closers.push(']'),
            Token::CloseBrace | Token::CloseBracket => _ = closers.pop(),
            _ => {}
        }
    }
    text.chars().chain(closers.into_iter().rev()).collect()
}

fn convert(value: ast::Value<'_>, depth: usize, lines: &Lines, problems: &mut Vec<Problem>) -> Value {
    let (first_line, last_line) = lines.spanning(value.start()..value.end());
    let data = match value {
        _ if depth >= MAX_DEPTH => {
            problems.push(too_deep(first_line));
            Data::Null
        }
        ast::Value::StringLit(text) => Data::Text(text.value.into_owned()),
        ast::Value::NumberLit(number) => Data::Text(number.value.to_owned()),
        ast::Value::BooleanLit(flag) => Data::Text(flag.value.to_string()),
        ast::Value::NullKeyword(_) => Data::Null,
        ast::Value::Array(array) => {
            Data::List(array.elements.into_iter().map(|it| convert(it, depth + 1, lines, problems)).collect())
        }
        ast::Value::Object(object) => {
            let entries = object.properties.into_iter().map(|property| {
                let first_line = lines.at(property.range.start);
                let value = convert(property.value, depth + 1, lines, problems);
                (property.name.into_string(), Value { first_line, ..value })
            });
            Data::Map(entries.collect())
        }
    };
    Value { first_line, last_line, data }
}
