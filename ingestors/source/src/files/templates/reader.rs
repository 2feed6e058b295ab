//! What the syntaxes share: variables and their scopes, and expressions.

use blastline_model::template::{Include, Part, Segment, Template, Use, ValuePath};
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::MAX_TAGS;
use super::tokens::Token;

/// The variable that names without a receiver are members of, where a syntax lets a block change that.
pub(super) const CURRENT: &str = ".";

/// Only this many of the latest variables are seen.
const MAX_VARIABLES: usize = 32;
const MAX_SEGMENTS: usize = 16;
const MAX_NAME_BYTES: usize = 200;

/// What a word may mean.
pub(super) enum Meaning {
    Keyword,
    Helper,
    Value(ValuePath),
}

/// Tells what the word at a place among some tokens means.
pub(super) type Words = fn(&Reader<'_>, &str, &[Token<'_>], usize) -> Meaning;

/// A value in an expression, with the place of its first token.
pub(super) type Operand = (usize, ValuePath);

pub(super) struct Reader<'t> {
    text: &'t str,
    /// How far the text has been read, and the line there.
    offset: usize,
    offset_line: u32,
    /// The line on which the present tag starts.
    line: u32,
    parts: Vec<Part>,
    part: usize,
    variables: Vec<(SmolStr, ValuePath)>,
    /// For each open block, how many variables there were before it, and the part around it.
    blocks: Vec<(usize, usize)>,
    /// In all parts.
    includes: usize,
}

impl<'t> Reader<'t> {
    pub fn new(text: &'t str) -> Self {
        let (parts, variables, blocks) = (vec![Part::default()], Vec::new(), Vec::new());
        Self { text, offset: 0, offset_line: 1, line: 1, parts, part: 0, variables, blocks, includes: 0 }
    }

    pub fn finish(mut self) -> Template {
        for part in &mut self.parts {
            let (mut uses, mut helpers) = (FxHashSet::default(), FxHashSet::default());
            part.uses.retain(|it| uses.insert((it.path.clone(), it.is_shown)));
            part.helpers.retain(|it| helpers.insert(it.0.clone()));
        }
        Template { parts: self.parts }
    }

    pub fn rest(&self) -> &'t str {
        &self.text[self.offset..]
    }

    pub fn skip(&mut self, bytes: usize) {
        self.offset_line += self.rest()[..bytes].matches('\n').count() as u32;
        self.offset += bytes;
    }

    /// Moves past the next `end`, and gives the text before it.
    pub fn until(&mut self, end: &str) -> Option<&'t str> {
        let (before, _) = self.rest().split_once(end)?;
        self.line = self.offset_line;
        self.skip(before.len() + end.len());
        Some(before)
    }

    pub fn open(&mut self) {
        self.blocks.push((self.variables.len(), self.part));
    }

    /// Opens a block that is a template of its own.
    pub fn open_part(&mut self, name: &str) {
        self.open();
        self.part = self.parts.len();
        self.parts.push(Part { name: short(name), ..Part::default() });
        self.bind(CURRENT, Some(Vec::new()));
    }

    pub fn close(&mut self) {
        if let Some((variables, part)) = self.blocks.pop() {
            self.variables.truncate(variables);
            self.part = part;
        }
    }

    /// Starts a block's other branch, in which the current value is again that around the block.
    pub fn otherwise(&mut self) {
        let is_own = self.blocks.last().is_some_and(|&(before, _)| before < self.variables.len());
        self.variables.pop_if(|(name, _)| is_own && name == CURRENT);
    }

    pub fn bind(&mut self, name: &str, value: Option<ValuePath>) {
        self.variables.push((short(name), value.unwrap_or_else(|| unknown(name))));
    }

    pub fn bind_element(&mut self, name: &str, collection: Option<&ValuePath>) {
        let hint = name.trim_start_matches(['$', '.']);
        self.bind(name, collection.map(|it| longer(it.clone(), Segment::Element(short(hint)))));
    }

    pub fn variable(&self, name: &str) -> Option<ValuePath> {
        self.variables.iter().rev().take(MAX_VARIABLES).find(|it| it.0 == name).map(|it| it.1.clone())
    }

    pub fn current(&self) -> ValuePath {
        self.variable(CURRENT).unwrap_or_default()
    }

    /// The path of a word that starts with a variable, or else with a member of `receiver`.
    pub fn path(&self, word: &str, receiver: ValuePath) -> ValuePath {
        let (first, rest) = word.split_once('.').unwrap_or((word, ""));
        self.variable(first).map_or_else(|| members(receiver, word), |start| members(start, rest))
    }

    pub fn helper(&mut self, name: &str) {
        self.parts[self.part].helpers.push((short(name), self.line));
    }

    pub fn note(&mut self, path: ValuePath, is_shown: bool) {
        if !path.is_empty() {
            self.parts[self.part].uses.push(Use { path, is_shown, line: self.line });
        }
    }

    /// The variables that an included template sees, where a syntax lets it.
    pub fn visible(&self) -> Vec<(SmolStr, ValuePath)> {
        self.variables[self.variables.len().saturating_sub(MAX_VARIABLES)..].to_vec()
    }

    pub fn include(&mut self, name: &str, context: ValuePath, mut variables: Vec<(SmolStr, ValuePath)>) {
        // Each holds a copy of the variables, and a file with more is refused anyway.
        self.includes += 1;
        if self.includes > MAX_TAGS {
            return;
        }
        variables.drain(..variables.len().saturating_sub(MAX_VARIABLES));
        let include = Include { name: short(name), line: self.line, context, variables };
        self.parts[self.part].includes.push(include);
    }

    /// Notes the values and helpers in an expression, and returns the values in order.
    pub fn expression(&mut self, tokens: &[Token<'_>], words: Words) -> Vec<Operand> {
        let mut operands: Vec<Operand> = Vec::new();
        // The operand that the last token ended, and for each open bracket the one that it follows.
        let (mut last, mut brackets) = (None::<usize>, Vec::new());
        for (place, &token) in tokens.iter().enumerate() {
            last = match (token, last) {
                (Token::Word(word), _) if word.starts_with(char::is_numeric) => None,
                (Token::Word(word), _) => match words(self, word, tokens, place) {
                    Meaning::Keyword => None,
                    Meaning::Helper => {
                        self.helper(word);
                        None
                    }
                    Meaning::Value(path) => {
                        if tokens.get(place + 1) == Some(&Token::Mark('(')) && !word.contains('.') {
                            self.helper(word);
                        }
                        operands.push((place, path));
                        Some(operands.len() - 1)
                    }
                },
                (Token::Continued(word), Some(at)) => {
                    operands[at].1 = members(std::mem::take(&mut operands[at].1), word);
                    last
                }
                (Token::Continued(word), None) => {
                    operands.push((place, members(unknown(""), word)));
                    Some(operands.len() - 1)
                }
                (Token::Mark(mark @ ('(' | '[')), _) => {
                    if let Some(at) = last.filter(|_| mark == '[') {
                        let element = Segment::Element(SmolStr::default());
                        operands[at].1 = longer(std::mem::take(&mut operands[at].1), element);
                    }
                    brackets.push(last);
                    None
                }
                (Token::Mark(')' | ']'), _) => brackets.pop().flatten(),
                _ => None,
            };
        }
        operands.iter().for_each(|(_, path)| self.note(path.clone(), false));
        operands
    }

    /// The same, for an expression whose value is written out.
    pub fn show(&mut self, tokens: &[Token<'_>], words: Words) {
        let operands = self.expression(tokens, words);
        if let ([(0, path)], [_]) = (&operands[..], tokens) {
            self.note(path.clone(), true);
        }
    }
}

/// The first value of an expression.
pub(super) fn first(operands: Vec<Operand>) -> Option<ValuePath> {
    operands.into_iter().next().map(|it| it.1)
}

/// The values that follow a name and a `mark`, each with that name.
pub(super) fn named(tokens: &[Token<'_>], operands: &[Operand], mark: char) -> Vec<(SmolStr, ValuePath)> {
    let named = operands.iter().filter_map(|(place, path)| match tokens[..*place] {
        [.., Token::Word(name), Token::Mark(found)] if found == mark => Some((short(name), path.clone())),
        _ => None,
    });
    named.collect()
}

/// Whether the word at a place names an argument, as in `size=3`.
pub(super) fn is_label(tokens: &[Token<'_>], place: usize) -> bool {
    matches!(tokens[place + 1..], [Token::Mark('='), next, ..] if next != Token::Mark('='))
}

pub(super) fn unknown(name: &str) -> ValuePath {
    vec![Segment::Unknown(short(name.trim_start_matches(['$', '.'])))]
}

/// Follows the names of a word from a value. A number is a place in a list.
pub(super) fn members(start: ValuePath, word: &str) -> ValuePath {
    word.split('.').filter(|it| !it.is_empty()).fold(start, |path, name| {
        let is_place = name.starts_with(char::is_numeric);
        longer(
            path,
            if is_place { Segment::Element(SmolStr::default()) } else { Segment::Member(short(name)) },
        )
    })
}

fn longer(mut path: ValuePath, segment: Segment) -> ValuePath {
    if path.len() >= MAX_SEGMENTS {
        path = unknown("");
    }
    path.push(segment);
    path
}

pub(super) fn short(name: &str) -> SmolStr {
    name[..name.floor_char_boundary(MAX_NAME_BYTES)].into()
}
