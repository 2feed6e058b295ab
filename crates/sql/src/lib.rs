//! Splits SQL of any dialect into tokens, for schema files, strings in code and statements in spans.
//!
//! Invariant: it never fails and copies no text. Its input is often a fragment, has holes such as `%s`
//! or `${table}`, or was cut short by a tracer, and its dialect is not known.

mod columns;
mod embedded;
pub mod uses;

pub use columns::columns_named;
pub use embedded::tables_named;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Word,
    /// A name in `""`, backticks or `[]`.
    Quoted,
    /// The inside of `''`, or of any quote that never closes.
    Text,
    /// The inside of `$tag$ ... $tag$`.
    Body,
    /// A number, a parameter or a hole that the host language fills.
    Value,
    Mark,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub line: u32,
    pub last_line: u32,
}

impl Token<'_> {
    /// Whether this is the keyword or punctuation `text`.
    pub fn is(&self, text: &str) -> bool {
        matches!(self.kind, Kind::Word | Kind::Mark) && self.text.eq_ignore_ascii_case(text)
    }

    /// `texts` is separated by spaces.
    pub fn is_any(&self, texts: &str) -> bool {
        let is_plain = matches!(self.kind, Kind::Word | Kind::Mark);
        is_plain
            && texts
                .as_bytes()
                .split(|&byte| byte == b' ')
                .any(|it| it.eq_ignore_ascii_case(self.text.as_bytes()))
    }

    #[inline]
    pub fn is_name(&self) -> bool {
        matches!(self.kind, Kind::Word | Kind::Quoted)
    }
}

/// The tokens of `sql`, which starts on `line`, and the line of a quote or comment that never ends.
pub fn split(sql: &str, mut line: u32) -> (Vec<Token<'_>>, Option<u32>) {
    let (mut tokens, mut unclosed, mut rest) = (Vec::with_capacity((sql.len() / 2).min(256)), None, sql);
    // Only MySQL, known by its backticks, escapes a quote with a backslash.
    let backslashes = sql.contains('`');
    while let Some(first) = rest.chars().next() {
        let after = &rest[first.len_utf8()..];
        if first.is_whitespace() {
            (line, rest) = (line + u32::from(first == '\n'), after);
            continue;
        }
        let mut enclosed = |kind: Option<Kind>, open: usize, close: &str, escapes| {
            if let Some(end) = closing(&rest[open..], close, escapes) {
                return (kind, open..open + end, open + end + close.len());
            }
            unclosed = Some(line);
            (kind.map(|it| if it == Kind::Quoted { Kind::Text } else { it }), open..rest.len(), rest.len())
        };
        let plain = |kind, length| (kind, 0..length, length);
        let (kind, inside, length) = match first {
            '-' if after.starts_with('-') => plain(None, rest.find('\n').unwrap_or(rest.len())),
            '#' if after.starts_with([' ', '#']) => plain(None, rest.find('\n').unwrap_or(rest.len())),
            '/' if after.starts_with('*') => enclosed(None, 2, "*/", false),
            '\'' => {
                let escapes = backslashes || tokens.last().is_some_and(|it: &Token| it.is("e"));
                enclosed(Some(Kind::Text), 1, "'", escapes)
            }
            '"' => enclosed(Some(Kind::Quoted), 1, "\"", false),
            '`' => enclosed(Some(Kind::Quoted), 1, "`", false),
            '[' if after.starts_with(char::is_alphabetic) && is_bracketed_name(after) => {
                enclosed(Some(Kind::Quoted), 1, "]", false)
            }
            '$' if let Some(tag) = dollar_tag(rest) => enclosed(Some(Kind::Body), tag.len(), tag, false),
            '$' | '#' | '{' if let Some(length) = hole(rest) => {
                plain(Some(Kind::Value), length + word_length(&rest[length..]))
            }
            '$' | '@' | '%' | '?' | '#' | '0'..='9' => plain(Some(Kind::Value), 1 + word_length(after)),
            _ if first.is_alphabetic() || first == '_' => {
                let length = word_length(rest);
                // `orders_{year}` and `orders_%s` are not the table `orders_`.
                let is_partial = rest[length..].starts_with(['{', '%']) || rest[length..].starts_with("${");
                plain(Some(if is_partial { Kind::Value } else { Kind::Word }), length)
            }
            _ => plain(Some(Kind::Mark), first.len_utf8()),
        };
        let last_line = match kind {
            Some(Kind::Word | Kind::Mark) => line,
            _ => line + rest[..length].bytes().filter(|&byte| byte == b'\n').count() as u32,
        };
        if let Some(kind) = kind {
            tokens.push(Token { kind, text: &rest[inside], line, last_line });
        }
        (line, rest) = (last_line, &rest[length..]);
    }
    (tokens, unclosed)
}

fn word_length(text: &str) -> usize {
    // Nearly all words are ASCII, which needs no decoding.
    let ascii = text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
    if text.as_bytes().get(ascii).is_none_or(u8::is_ascii) {
        return ascii;
    }
    text.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(text.len())
}

/// Where `close` first stands in `text`, unless it is escaped or doubled.
fn closing(text: &str, close: &str, backslashes: bool) -> Option<usize> {
    let (first, mut from) = (close.bytes().next()?, 0);
    loop {
        let at = from + text[from..].bytes().position(|byte| byte == first)?;
        let escapes = || text[..at].bytes().rev().take_while(|&byte| byte == b'\\').count();
        if close.len() > 1 && !text[at..].starts_with(close) || backslashes && escapes() % 2 == 1 {
            from = at + 1;
        } else if close == "'" && text[at + 1..].starts_with('\'') {
            from = at + 2;
        } else {
            return Some(at);
        }
    }
}

/// Tells T-SQL's `[Order Lines]` and `[Owner's share]` from an array's `[f(x), 'y']`.
fn is_bracketed_name(after: &str) -> bool {
    const LONGEST: usize = 512;
    after.bytes().take(LONGEST).position(|byte| byte == b']').is_some_and(|end| {
        after[..end].chars().all(|letter| letter.is_alphanumeric() || " _-$".contains(letter))
            || after[..end].matches('\'').count() % 2 == 1
    })
}

fn dollar_tag(text: &str) -> Option<&str> {
    let length = 1 + word_length(&text[1..]);
    let is_tag =
        text[length..].starts_with('$') && !text[1..].starts_with(|letter: char| letter.is_ascii_digit());
    is_tag.then(|| &text[..=length])
}

/// The length of `{x}`, `{{ x }}`, `${x}` or `#{x}` at the start of `text`.
fn hole(text: &str) -> Option<usize> {
    const LONGEST: usize = 200;
    text.strip_prefix(['$', '#']).unwrap_or(text).strip_prefix('{')?;
    let end = text.bytes().take(LONGEST).position(|byte| byte == b'}')?;
    // In `{'a}': 1}` the first brace to close is part of a string.
    let is_in_string = text[..end].matches('\'').count() % 2 == 1;
    (!is_in_string).then(|| end + text[end..].bytes().take_while(|&byte| byte == b'}').count())
}
