//! Splits SQL of any dialect into tokens.
//!
//! It never fails, because it also reads fragments with placeholders, which a real SQL parser refuses.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Word,
    /// A name in `""`, backticks or `[]`.
    Quoted,
    /// The inside of `''`.
    Text,
    /// The inside of `$tag$ ... $tag$`.
    Body,
    /// A number, a parameter or a hole that the host language fills.
    Value,
    Mark,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Token<'a> {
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

    pub fn is_name(&self) -> bool {
        matches!(self.kind, Kind::Word | Kind::Quoted)
    }
}

/// The tokens of `sql`, which starts on `line`, and the line of a quote or comment that never ends.
pub(super) fn split(sql: &str, mut line: u32) -> (Vec<Token<'_>>, Option<u32>) {
    let (mut tokens, mut unclosed, mut rest) = (Vec::new(), None, sql);
    // Only MySQL, known by its backticks, escapes a quote with a backslash.
    let backslashes = sql.contains('`');
    while let Some(first) = rest.chars().next() {
        let after = &rest[first.len_utf8()..];
        let mut enclosed = |kind, open: usize, close: &str, escapes| {
            let end = closing(&rest[open..], close, escapes).map(|end| open + end);
            unclosed = unclosed.or(end.is_none().then_some(line));
            (kind, open..end.unwrap_or(rest.len()), end.map_or(rest.len(), |end| end + close.len()))
        };
        let plain = |kind, length| (kind, 0..length, length);
        let (kind, inside, length) = match first {
            _ if first.is_whitespace() => plain(None, first.len_utf8()),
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
        let last_line = line + rest[..length].bytes().filter(|&byte| byte == b'\n').count() as u32;
        tokens.extend(kind.map(|kind| Token { kind, text: &rest[inside], line, last_line }));
        (line, rest) = (last_line, &rest[length..]);
    }
    (tokens, unclosed)
}

fn word_length(text: &str) -> usize {
    text.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(text.len())
}

fn closing(text: &str, close: &str, backslashes: bool) -> Option<usize> {
    let mut from = 0;
    loop {
        let at = from + text[from..].find(close)?;
        let escapes = text[..at].bytes().rev().take_while(|&byte| byte == b'\\').count();
        if backslashes && escapes % 2 == 1 {
            from = at + 1;
        } else if close == "'" && text[at + 1..].starts_with('\'') {
            from = at + 2;
        } else {
            return Some(at);
        }
    }
}

fn is_bracketed_name(after: &str) -> bool {
    after
        .trim_start_matches(|letter: char| letter.is_alphanumeric() || " _-$".contains(letter))
        .starts_with(']')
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
    Some(end + text[end..].bytes().take_while(|&byte| byte == b'}').count())
}
