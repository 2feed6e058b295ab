//! `<% lines.forEach(line => { %><%= line.total %><% }) %>`, as in EJS.
//!
//! A block spans several tags and is not followed, so a variable lasts until another takes its name.

use blastline_lang::tokens::has_word;

use super::reader::{Meaning, Reader, first, named};
use super::tokens::{Token, tokens};

const KEYWORDS: &str = "await break case const else false for function if in include let new null of return switch \
    true typeof undefined var while";

pub(super) fn read(reader: &mut Reader<'_>) {
    while let Some(inside) = reader.until("<%").and_then(|_| reader.until("%>")) {
        let tokens = tokens(inside.trim_matches(['=', '-', '_']));
        match tokens[..] {
            _ if inside.starts_with(['#', '%']) => {}
            [Token::Word("include"), Token::Mark('('), Token::Text(name), ref rest @ ..] => {
                let operands = reader.expression(rest, meaning);
                reader.include(name, Vec::new(), [reader.visible(), named(rest, &operands, ':')].concat());
            }
            [Token::Word("include"), ..] => {
                let name = inside.split_whitespace().skip_while(|it| !it.ends_with("include")).nth(1);
                reader.include(name.unwrap_or_default(), Vec::new(), reader.visible());
            }
            _ => {
                (0..tokens.len()).for_each(|place| declaration(reader, &tokens[place..]));
                reader.show(&tokens, meaning);
            }
        }
    }
}

fn meaning(reader: &Reader<'_>, word: &str, _: &[Token<'_>], _: usize) -> Meaning {
    if has_word(KEYWORDS, word) {
        return Meaning::Keyword;
    }
    Meaning::Value(reader.path(word.strip_prefix("locals.").unwrap_or(word), Vec::new()))
}

/// Binds the variable that these tokens start by declaring, if they do.
fn declaration(reader: &mut Reader<'_>, tokens: &[Token<'_>]) {
    match *tokens {
        [Token::Word(name), Token::Word("of"), source, ..] => {
            let collection = first(reader.expression(&[source], meaning));
            reader.bind_element(name, collection.as_ref());
        }
        [
            Token::Word("const" | "let" | "var"),
            Token::Word(name),
            Token::Mark('='),
            source,
            ref rest @ ..,
        ] => {
            let is_whole = !matches!(rest.first(), Some(Token::Mark('[')));
            let value = first(reader.expression(&[source], meaning));
            if is_whole { reader.bind(name, value) } else { reader.bind_element(name, value.as_ref()) }
        }
        [Token::Word(call), Token::Mark('('), ref rest @ ..] => {
            let Some((source, "forEach" | "map")) = call.rsplit_once('.') else { return };
            let collection = first(reader.expression(&[Token::Word(source)], meaning));
            let parameter = rest.iter().take(3).find_map(|it| match *it {
                Token::Word(name) if name != "function" => Some(name),
                _ => None,
            });
            parameter.into_iter().for_each(|name| reader.bind_element(name, collection.as_ref()));
        }
        _ => {}
    }
}
