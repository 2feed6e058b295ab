//! `{{#each lines}}{{money total}}{{> tax}}{{/each}}`, as in Handlebars.

use blastline_lang::tokens::has_word;

use super::reader::{CURRENT, Meaning, Reader, first, is_label, members, named};
use super::tokens::{Token, split, tokens, words};

pub(super) fn read(reader: &mut Reader<'_>) {
    while reader.until("{{").is_some() {
        let end = if reader.rest().starts_with("!--") { "--}}" } else { "}}" };
        let Some(inside) = reader.until(end) else { return };
        // A name of an outer block is taken for one of the whole context.
        let inside = inside.trim_matches(['{', '~', '&', ' ']).replace("../", "@root.");
        match inside.split_at_checked(1).unwrap_or_default() {
            ("!", _) => {}
            ("/", _) => reader.close(),
            (">", rest) => partial(reader, rest),
            ("#" | "^", rest) => block(reader, rest),
            _ if inside == "else" => reader.otherwise(),
            _ => {
                let tokens = tokens(&inside);
                // A lone word may be a helper as well as a value.
                if let [Token::Word(name)] = tokens[..] {
                    reader.helper(name);
                }
                reader.show(&tokens, meaning);
            }
        }
    }
}

fn meaning(reader: &Reader<'_>, word: &str, tokens: &[Token<'_>], place: usize) -> Meaning {
    let is_called = place == 0 && tokens.len() > 1 || tokens[..place].ends_with(&[Token::Mark('(')]);
    match word.split_once('.').unwrap_or((word, "")) {
        _ if is_label(tokens, place) || has_word("else false null true undefined", word) => Meaning::Keyword,
        _ if is_called => Meaning::Helper,
        ("this" | "", rest) => Meaning::Value(members(reader.current(), rest)),
        ("@root", rest) => Meaning::Value(members(Vec::new(), rest.trim_start_matches("@root."))),
        _ if word.starts_with('@') => Meaning::Keyword,
        _ => Meaning::Value(reader.path(word, reader.current())),
    }
}

fn block(reader: &mut Reader<'_>, inside: &str) {
    if let Some(rest) = inside.strip_prefix('>') {
        partial(reader, rest);
        return reader.open();
    }
    let tokens = tokens(inside);
    let (head, names) = split(&tokens, Token::Word("as")).unwrap_or((&tokens, &[]));
    let (value, name) = (first(reader.expression(head, meaning)), words(names).next());
    reader.open();
    for name in name.into_iter().chain([CURRENT]) {
        match head {
            // A section with no helper repeats for each element.
            [Token::Word("each"), ..] | [_] => reader.bind_element(name, value.as_ref()),
            [Token::Word("with"), ..] => reader.bind(name, value.clone()),
            _ => {}
        }
    }
}

fn partial(reader: &mut Reader<'_>, inside: &str) {
    let inside = inside.trim_start();
    let (name, rest) = inside.split_once(char::is_whitespace).unwrap_or((inside, ""));
    let mut tokens = tokens(rest);
    // Without the name before them, its first argument would be taken for a helper.
    tokens.insert(0, Token::Text(name));
    let operands = reader.expression(&tokens, meaning);
    let context = operands.iter().find(|it| it.0 == 1).map_or_else(|| reader.current(), |it| it.1.clone());
    let name = name.trim_matches(['"', '\'']).replace("@root.", "../");
    reader.include(&name, context, named(&tokens, &operands, '='));
}
