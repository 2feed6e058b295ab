//! Finds the words that may name a definition, where no parser looks: in strings, settings and templates.
//!
//!     MIDDLEWARE = ["shop.auth.Guard"]    gives `auth.Guard`, qualified
//!     {{ cart.total|money }}              gives `cart` and `money`, plain, and `total`, a member

use blastline_model::code::{Code, Expr};
use blastline_model::rules::Words;
use blastline_model::template::ends_like_template;
use blastline_model::unseen::{Naming, Spelling, UnreadFile};
use blastline_model::{FileFacts, paths};
use rustc_hash::FxHashSet;

use super::Reason;
use crate::CATALOG;

/// A larger template or settings file is generated, or is data.
pub const MAX_NAMING_BYTES: u64 = 256 << 10;

/// Files of settings, in which only a qualified name is taken for one.
const SETTINGS: Words = Words("cfg conf config factories imports ini json properties toml xml yaml yml");

fn is_settings(path: &str) -> bool {
    SETTINGS.has(&paths::extension(path).to_ascii_lowercase()) || path.contains("META-INF/services/")
}

/// Whether a file that is left out for this reason is worth searching for names.
pub fn may_name_code(path: &str, reason: Reason) -> bool {
    if !matches!(reason, Reason::UnparsedLanguage | Reason::NotCode) {
        return false;
    }
    let extension = paths::extension(path).to_ascii_lowercase();
    is_settings(path) || CATALOG.languages.iter().any(|it| it.rules.outside_calls.named_from.has(&extension))
}

/// Searches a file that [may name code](may_name_code).
pub fn search_unread(path: &str, bytes: &[u8]) -> UnreadFile {
    let decoded = super::decode(bytes).filter(|_| bytes.len() as u64 <= MAX_NAMING_BYTES);
    let text = decoded.as_ref().map_or("", |it| &it.text);
    let namings = if is_settings(path) { in_settings(text) } else { in_template(text) };
    UnreadFile { path: path.to_owned(), namings }
}

/// Searches a file that was parsed.
pub(super) fn search(facts: &FileFacts, text: &str) -> Vec<Naming> {
    match &facts.code {
        Some(code) if !code.is_test && !code.is_generated => in_strings(code),
        None if text.len() as u64 > MAX_NAMING_BYTES => Vec::new(),
        None if is_settings(&facts.path) => in_settings(text),
        // Its scripts are not read, and neither is a syntax that no model's library has.
        None if facts.template.is_some() => in_template(text),
        _ => Vec::new(),
    }
}

fn in_strings(code: &Code) -> Vec<Naming> {
    let own: FxHashSet<_> = code.definitions.iter().map(|it| it.name.as_str()).collect();
    first_of_each(code.expressions.iter().filter_map(|expression| {
        let Expr::Text(text) = expression.form else { return None };
        let (text, line) = (code.text(text), expression.at.line);
        if ends_like_template(text) && !text.contains(char::is_whitespace) {
            return Some(Naming { hash: 0, spelling: Spelling::Template, line });
        }
        // A lone word such as "close" is too common to mean a function of another file.
        match is_name(text) && (is_compound(text) || own.contains(text)) {
            true => Some(Naming { hash: Naming::hash_of("", text), spelling: Spelling::Plain, line }),
            false => qualified(text, line),
        }
    }))
}

fn in_settings(text: &str) -> Vec<Naming> {
    first_of_each((1..).zip(text.lines()).flat_map(|(line, text)| {
        text.split(|c| !is_in_path(c)).filter_map(move |word| qualified(word, line))
    }))
}

fn in_template(text: &str) -> Vec<Naming> {
    first_of_each((1..).zip(text.lines()).flat_map(|(line, text)| {
        text.split(|c| !is_in_name(c)).filter(|word| is_name(word)).map(move |word| {
            let start = word.as_ptr().addr() - text.as_ptr().addr();
            let spelling = match (&text[..start], &text[start + word.len()..]) {
                (_, after) if after.starts_with('(') => Spelling::Called,
                (before, _) if before.ends_with('.') => Spelling::Member,
                _ if is_compound(word) => Spelling::Compound,
                _ => Spelling::Plain,
            };
            Naming { hash: Naming::hash_of("", word), spelling, line }
        })
    }))
}

/// `shop.cart.total`, `shop.cart:total`, `src/cart.total`, `Cart#total` or `Cart::total`.
fn qualified(text: &str, line: u32) -> Option<Naming> {
    let (start, name) = text.rsplit_once(['.', ':', '#']).filter(|_| text.chars().all(is_in_path))?;
    let qualifier = start.trim_end_matches(':').rsplit(['.', ':', '/']).next()?;
    let hash = Naming::hash_of(qualifier, name);
    (is_name(name) && !qualifier.is_empty()).then_some(Naming { hash, spelling: Spelling::Qualified, line })
}

fn first_of_each(namings: impl Iterator<Item = Naming>) -> Vec<Naming> {
    let mut seen = FxHashSet::default();
    namings.filter(|it| seen.insert((it.hash, it.spelling))).collect()
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn is_in_path(c: char) -> bool {
    is_in_name(c) || matches!(c, '.' | ':' | '#' | '/' | '-')
}

fn is_name(word: &str) -> bool {
    word.len() > 1 && !word.starts_with(char::is_numeric) && word.chars().all(is_in_name)
}

fn is_compound(word: &str) -> bool {
    let has_hump =
        word.as_bytes().windows(2).any(|it| it[0].is_ascii_lowercase() && it[1].is_ascii_uppercase());
    has_hump || word.trim_matches('_').contains('_')
}
