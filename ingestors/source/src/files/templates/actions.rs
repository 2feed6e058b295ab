//! `{{ range .Lines }}{{ money .Total }}{{ end }}`: the actions of Go's templates.

use blastline_lang::tokens::has_word;
use blastline_model::template::ValuePath;

use super::reader::{CURRENT, Meaning, Reader, members, short, unknown};
use super::tokens::{Token, split, tokens, words};

pub(super) fn read(reader: &mut Reader<'_>) {
    while let Some(inside) = reader.until("{{").and_then(|_| reader.until("}}")) {
        let tokens = tokens(inside.trim_matches('-'));
        match tokens[..] {
            [Token::Mark('/'), ..] => {}
            [Token::Word("end")] => reader.close(),
            [Token::Word("else"), ref rest @ ..] => {
                reader.otherwise();
                reader.expression(rest, meaning);
            }
            [Token::Word("define"), Token::Text(name)] => reader.open_part(name),
            [Token::Word(keyword @ ("template" | "block")), Token::Text(name), ref rest @ ..] => {
                include(reader, name, rest);
                if keyword == "block" {
                    reader.open_part(name);
                }
            }
            [Token::Word(keyword @ ("if" | "range" | "with")), ref rest @ ..] => {
                reader.open();
                pipeline(reader, keyword, rest);
            }
            [_] => reader.show(&tokens, meaning),
            _ => pipeline(reader, "", &tokens),
        }
    }
}

fn meaning(reader: &Reader<'_>, word: &str, _: &[Token<'_>], _: usize) -> Meaning {
    let (start, rest) = word.split_once('.').unwrap_or((word, ""));
    let start = match start {
        "" => reader.current(),
        "$" => Vec::new(),
        _ if start.starts_with('$') => reader.variable(start).unwrap_or_else(|| unknown(start)),
        _ if has_word("break continue false if nil true with", word) => return Meaning::Keyword,
        _ => return Meaning::Helper,
    };
    Meaning::Value(members(start, rest))
}

/// What a pipeline gives, unless a function makes that.
fn value(reader: &mut Reader<'_>, tokens: &[Token<'_>]) -> Option<ValuePath> {
    let operand = reader.expression(tokens, meaning).into_iter().next();
    operand.filter(|it| it.0 == 0 && !tokens.contains(&Token::Mark('|'))).map(|it| it.1)
}

fn pipeline(reader: &mut Reader<'_>, keyword: &str, tokens: &[Token<'_>]) {
    let (names, source) = split(tokens, Token::Mark('=')).unwrap_or((&[], tokens));
    let (name, value) = (words(names).last(), value(reader, source));
    match (keyword, name) {
        ("range", Some(name)) => {
            reader.bind_element(name, value.as_ref());
            reader.bind(CURRENT, reader.variable(name));
        }
        ("range", None) => reader.bind_element(CURRENT, value.as_ref()),
        _ => {
            name.into_iter().for_each(|name| reader.bind(name, value.clone()));
            if keyword == "with" {
                reader.bind(CURRENT, value);
            }
        }
    }
}

/// A template is given one value, which may be a map made on the spot: `dict "line" .`.
fn include(reader: &mut Reader<'_>, name: &str, argument: &[Token<'_>]) {
    let (mut context, mut variables) = (unknown(""), Vec::new());
    for (place, path) in reader.expression(argument, meaning) {
        match argument[..place] {
            [] => context = path,
            [.., Token::Text(key)] => variables.push((short(key), path)),
            _ => {}
        }
    }
    reader.include(name, context, variables);
}
