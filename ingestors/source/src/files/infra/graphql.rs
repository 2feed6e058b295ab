//! GraphQL schemas and queries. Their text is kept, to be read together with the documents in code.

use apollo_parser::{Lexer, Parser, TokenKind};
use blastline_model::{FileFacts, Problem};

const MAX_NESTING: usize = 100;

pub(crate) fn read(text: &str, facts: &mut FileFacts) {
    let tree = Parser::new(text).recursion_limit(MAX_NESTING).parse();
    let is_blank = text.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with('#'));
    if let Some(error) = tree.errors().next().filter(|_| !is_blank) {
        let line = 1 + text.bytes().take(error.index()).filter(|&it| it == b'\n').count() as u32;
        facts.problems.push(Problem { line, reason: "a syntax error, which may hide fields".to_owned() });
    }
    // What its strings and comments say joins nothing, and may be a secret.
    let tokens = Lexer::new(text).filter_map(Result::ok).filter_map(|token| match token.kind() {
        TokenKind::StringValue => Some("\"\""),
        TokenKind::Comment | TokenKind::Whitespace | TokenKind::Eof => None,
        _ => Some(token.data()),
    });
    facts.queries = Some(tokens.collect::<Vec<_>>().join(" "));
}
