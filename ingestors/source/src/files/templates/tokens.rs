//! Splits the inside of a tag into words, strings and marks.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Token<'t> {
    /// Names with the dots between them: `order.total`, `.Total`, `$line.Tax`.
    Word(&'t str),
    /// The same, right after a bracket that closes: the `.total` of `lines[0].total`.
    Continued(&'t str),
    /// Without its quotes.
    Text(&'t str),
    Mark(char),
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || matches!(letter, '_' | '.' | '$' | '@' | '#')
}

pub(super) fn tokens(mut rest: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut follows_value) = (Vec::new(), false);
    while let Some(first) = rest.chars().next() {
        let after = &rest[first.len_utf8()..];
        let (token, left) = match first {
            '"' | '\'' | '`' => {
                let (text, left) = after.split_once(first).unwrap_or((after, ""));
                (Some(Token::Text(text)), left)
            }
            // `a?.b` reads as `a.b` does.
            '?' if after.starts_with('.') => {
                (rest, follows_value) = (after, true);
                continue;
            }
            _ if is_in_word(first) => {
                let (word, left) = rest.split_at(rest.find(|it| !is_in_word(it)).unwrap_or(rest.len()));
                let continues = follows_value && first == '.';
                (Some(if continues { Token::Continued(word) } else { Token::Word(word) }), left)
            }
            _ => ((!first.is_whitespace()).then_some(Token::Mark(first)), after),
        };
        tokens.extend(token);
        (rest, follows_value) = (left, matches!(first, ')' | ']'));
    }
    tokens
}

/// The words among some tokens.
pub(super) fn words<'t>(tokens: &[Token<'t>]) -> impl Iterator<Item = &'t str> {
    tokens.iter().filter_map(|it| if let Token::Word(word) = *it { Some(word) } else { None })
}

/// What comes before the first `separator`, and what comes after it.
pub(super) fn split<'s, 't>(
    tokens: &'s [Token<'t>],
    separator: Token<'t>,
) -> Option<(&'s [Token<'t>], &'s [Token<'t>])> {
    tokens.iter().position(|&it| it == separator).map(|at| (&tokens[..at], &tokens[at + 1..]))
}
