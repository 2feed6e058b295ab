//! `{% statements %}` and `{{ values|filters }}`, as in Jinja and the languages like it.

use blastline_lang::tokens::has_word;
use blastline_model::template::{ANY_TEXT, ends_like_template};

use super::reader::{Meaning, Reader, first, is_label, named};
use super::tokens::{Token, split, tokens, words};

const KEYWORDS: &str = "False None True and as context else false if ignore import in is missing none not only or \
    recursive reversed true with without";
/// The most templates that one tag is taken to name.
const MAX_NAMES: usize = 8;

pub(super) fn read(reader: &mut Reader<'_>) {
    while reader.until("{").is_some() {
        let end = match reader.rest().as_bytes().first() {
            Some(b'{') => "}}",
            Some(b'%') => "%}",
            // Styles have `{#id` too, which starts no comment.
            Some(b'#') if reader.rest()[1..].starts_with([' ', '\n', '-']) => "#}",
            _ => continue,
        };
        reader.skip(1);
        let Some(inside) = reader.until(end) else { return };
        let tokens = tokens(inside.trim_matches(['-', '+']));
        match (end, &tokens[..]) {
            ("}}", _) => reader.show(&tokens, meaning),
            ("%}", [Token::Word(tag @ ("comment" | "raw" | "verbatim")), ..]) => {
                let Some(_) = reader.until(&format!("end{tag}")) else { return };
            }
            ("%}", [Token::Word(tag), rest @ ..]) => statement(reader, tag, rest),
            _ => {}
        }
    }
}

fn meaning(reader: &Reader<'_>, word: &str, tokens: &[Token<'_>], place: usize) -> Meaning {
    match tokens[..place] {
        _ if has_word(KEYWORDS, word) || is_label(tokens, place) => Meaning::Keyword,
        [.., Token::Word("as")] => Meaning::Keyword,
        [.., Token::Mark('|') | Token::Word("is")] => Meaning::Helper,
        _ => Meaning::Value(reader.path(word, Vec::new())),
    }
}

fn statement(reader: &mut Reader<'_>, tag: &str, rest: &[Token<'_>]) {
    match tag {
        "endfor" | "endwith" | "endmacro" => reader.close(),
        "block" | "load" => {}
        "filter" => words(rest).for_each(|name| reader.helper(name)),
        "for" => {
            let (names, source) = split(rest, Token::Word("in")).unwrap_or((rest, &[]));
            let collection = first(reader.expression(source, meaning));
            reader.open();
            words(names).for_each(|name| reader.bind_element(name, collection.as_ref()));
        }
        "macro" => {
            reader.open();
            words(rest).skip(1).for_each(|name| reader.bind(name, None));
        }
        _ if tag.starts_with("end") => {}
        _ => {
            let operands = reader.expression(rest, meaning);
            let given = named(rest, &operands, '=');
            let is_include = has_word("extends from import include", tag);
            for name in template_names(rest).into_iter().filter(|it| is_include || ends_like_template(it)) {
                reader.include(&name, Vec::new(), [reader.visible(), given.clone()].concat());
            }
            if tag == "with" {
                reader.open();
            }
            if matches!(tag, "with" | "set") {
                given.into_iter().for_each(|(name, value)| reader.bind(&name, Some(value)));
            } else {
                reader.helper(tag);
            }
            if let [.., Token::Word("as"), Token::Word(name)] = rest {
                reader.bind(name, first(operands).filter(|_| tag == "with"));
            }
        }
    }
}

/// The names that a tag's strings spell, alone or joined with values: `"rows/" ~ kind ~ ".html"`.
fn template_names(tokens: &[Token<'_>]) -> Vec<String> {
    let (mut names, mut name) = (Vec::new(), String::new());
    for token in tokens {
        match *token {
            Token::Word("with" | "import" | "as") => break,
            Token::Text(text) => {
                name.push_str(text);
                names.extend(ends_like_template(text).then(|| std::mem::take(&mut name)));
            }
            Token::Word(_) if !name.is_empty() && !name.ends_with(ANY_TEXT) => name.push(ANY_TEXT),
            _ => {}
        }
    }
    names.extend((!name.is_empty()).then_some(name));
    names.truncate(MAX_NAMES);
    names
}
