//! The syntax tree that lowering and tokens both read.
//!
//! Walking tree-sitter's own nodes costs a call into C for each step. So one pass copies them into a
//! flat array, with comments set aside, and after that a step is an index.

use std::cell::RefCell;
use std::ops::Range;

use blastline_model::Problem;
use blastline_model::graph::Position;

use crate::tokens::has_word;
use crate::{Form, Grammar, Part, Pattern};

/// Syntax nested deeper than this is left out, which bounds the recursion of lowering.
const MAX_DEPTH: usize = 400;
const MAX_LISTED_ERRORS: usize = 3;

struct Entry {
    kind: u16,
    field: u16,
    named: bool,
    has_error: bool,
    parent: u32,
    /// One past its last descendant.
    after: u32,
    start_byte: u32,
    end_byte: u32,
    at: Position,
}

pub(crate) struct SyntaxTree<'t> {
    grammar: &'static Grammar,
    pub text: &'t str,
    /// The bytes of each syntax error, in order.
    pub errors: Vec<Range<usize>>,
    entries: Vec<Entry>,
    /// Each comment's first line and its bytes, in order.
    pub comments: Vec<(u32, Range<usize>)>,
    /// The entries of the language's `branches`, in order.
    branches: Vec<u32>,
    /// Whether the file's path makes it test code.
    pub is_test: bool,
    /// The answers of [`Node::file_has`] so far.
    searched: RefCell<Vec<(&'static str, bool)>>,
}

impl<'t> SyntaxTree<'t> {
    pub fn parse(grammar: &'static Grammar, text: &'t str, problems: &mut Vec<Problem>) -> Option<Self> {
        let parsed = crate::parsing::parse(&grammar.language, text, problems)?;
        let entries = Vec::with_capacity(parsed.root_node().descendant_count());

        let (comments, branches, searched, errors) = Default::default();
        let mut tree = Self { grammar, text, errors, entries, comments, branches, searched, is_test: false };
        tree.copy(&parsed, problems);
        Some(tree)
    }

    pub fn root(&'t self) -> Node<'t> {
        Node { tree: self, index: 0 }
    }

    fn copy(&mut self, parsed: &tree_sitter::Tree, problems: &mut Vec<Problem>) {
        let has_errors = parsed.root_node().has_error();
        let mut note = |line: u32, reason: &str| {
            if problems.len() < MAX_LISTED_ERRORS && problems.iter().all(|known| known.line != line) {
                problems.push(Problem { line, reason: reason.to_owned() });
            }
        };
        let mut cursor = parsed.walk();
        let mut open: Vec<u32> = Vec::new();
        loop {
            let node = cursor.node();
            let (kind, point) = (node.kind_id(), node.start_position());
            let at = Position { line: point.row as u32 + 1, column: point.column as u32 };
            if has_errors && (node.is_error() || node.is_missing()) {
                self.errors.push(node.byte_range());
                note(at.line, "syntax error; the rest of the file was read");
            }
            if self.grammar.is_comment(kind) {
                self.comments.push((at.line, node.byte_range()));
            } else {
                let index = self.entries.len() as u32;
                self.branches.extend(self.grammar.is_branch(kind).then_some(index));
                self.entries.push(Entry {
                    kind,
                    field: cursor.field_id().map_or(0, u16::from),
                    named: self.grammar.is_named(kind),
                    has_error: has_errors && node.has_error(),
                    parent: open.last().copied().unwrap_or(0),
                    after: index + 1,
                    start_byte: node.start_byte() as u32,
                    end_byte: node.end_byte() as u32,
                    at,
                });
                if open.len() >= MAX_DEPTH {
                    note(at.line, "nested too deeply; the inner part was not read");
                } else if cursor.goto_first_child() {
                    open.push(index);
                    continue;
                }
            }
            while !cursor.goto_next_sibling() {
                let Some(finished) = open.pop() else { return };
                cursor.goto_parent();
                self.entries[finished as usize].after = self.entries.len() as u32;
            }
        }
    }
}

#[derive(Clone, Copy)]
pub struct Node<'t> {
    tree: &'t SyntaxTree<'t>,
    index: u32,
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index
    }
}

impl<'t> Node<'t> {
    fn entry(self) -> &'t Entry {
        &self.tree.entries[self.index as usize]
    }

    pub fn kind(self) -> &'static str {
        self.tree.grammar.kind_name(self.entry().kind)
    }

    pub fn is(self, kind: &str) -> bool {
        self.kind() == kind
    }

    /// Whether it is a named node of one of these kinds, which spaces separate.
    pub fn is_any(self, kinds: &str) -> bool {
        self.is_named() && has_word(kinds, self.kind())
    }

    /// The same of its parent.
    pub fn is_in(self, kinds: &str) -> bool {
        self.parent().is_any(kinds)
    }

    /// Keywords and punctuation are not.
    pub fn is_named(self) -> bool {
        self.entry().named
    }

    pub fn has_error(self) -> bool {
        self.entry().has_error
    }

    pub fn form(self) -> &'static Form {
        self.tree.grammar.form(self.entry().kind)
    }

    pub fn pattern(self) -> Option<&'static Pattern> {
        self.tree.grammar.pattern(self.entry().kind)
    }

    /// The field that it fills in its parent, or `""`.
    pub fn field_name(self) -> &'static str {
        self.tree.grammar.field_name(self.entry().field)
    }

    pub fn text(self) -> &'t str {
        self.tree.text.get(self.start() as usize..self.end() as usize).unwrap_or_default()
    }

    pub fn is_in_test_file(self) -> bool {
        self.tree.is_test
    }

    /// The whole file.
    pub fn source(self) -> &'t str {
        self.tree.text
    }

    /// Whether the file holds this text anywhere. It is searched only once.
    pub fn file_has(self, text: &'static str) -> bool {
        let mut searched = self.tree.searched.borrow_mut();
        let known = searched.iter().find(|it| it.0 == text).map(|it| it.1);
        known.unwrap_or_else(|| searched.push_mut((text, self.source().contains(text))).1)
    }

    pub fn start(self) -> u32 {
        self.entry().start_byte
    }

    pub fn end(self) -> u32 {
        self.entry().end_byte
    }

    pub fn at(self) -> Position {
        self.entry().at
    }

    /// The line of its last token.
    pub fn last_line(self) -> u32 {
        let last = Node { index: self.entry().after - 1, ..self };
        last.at().line + memchr::memchr_iter(b'\n', last.text().trim_end().as_bytes()).count() as u32
    }

    /// The root is its own parent.
    pub fn parent(self) -> Self {
        Node { index: self.entry().parent, ..self }
    }

    /// The nodes around it, innermost first.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |it| (it.index > 0).then(|| it.parent())).skip(1)
    }

    /// The token before it in its parent.
    pub fn previous(self) -> Option<Self> {
        let before =
            std::iter::successors(self.index.checked_sub(1).map(|index| Node { index, ..self }), |it| {
                Some(it.parent())
            });
        before.take_while(|it| it.index > self.entry().parent).last()
    }

    /// Whether, as a pattern, it is a lone name to bind.
    pub fn is_name(self) -> bool {
        match self.pattern() {
            Some(Pattern::NameUnlessCapitalised) => !self.text().starts_with(char::is_uppercase),
            pattern => matches!(pattern, Some(Pattern::Name)),
        }
    }

    /// Its children, punctuation and keywords included.
    pub fn tokens(self) -> impl Iterator<Item = Self> + Clone {
        let end = self.entry().after;
        let within = move |index: u32| (index < end).then_some(Node { index, ..self });
        std::iter::successors(within(self.index + 1), move |child| within(child.entry().after))
    }

    /// Its named children.
    pub fn children(self) -> impl Iterator<Item = Self> + Clone {
        self.tokens().filter(|child| child.entry().named)
    }

    /// Itself and every named node under it, in source order.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        (self.index..self.entry().after)
            .map(move |index| Node { index, ..self })
            .filter(|node| node.entry().named)
    }

    /// The language's `branches` that are under it.
    pub fn branches(self) -> impl Iterator<Item = Self> {
        let all = &self.tree.branches;
        let [first, after] = [self.index, self.entry().after].map(|end| all.partition_point(|&it| it < end));
        all[first..after].iter().map(move |&index| Node { index, ..self })
    }

    pub fn first(self) -> Option<Self> {
        self.children().next()
    }

    pub fn fields(self, name: &'static str) -> impl Iterator<Item = Self> + Clone {
        self.children().filter(move |child| child.field_name() == name)
    }

    pub fn field(self, name: &'static str) -> Option<Self> {
        self.fields(name).next()
    }

    pub fn all(self, kind: &'static str) -> impl Iterator<Item = Self> + Clone {
        self.children().filter(move |child| child.is(kind))
    }

    pub fn child(self, kind: &'static str) -> Option<Self> {
        self.all(kind).next()
    }

    /// Whether this keyword or operator is among its children.
    pub fn has(self, token: &str) -> bool {
        self.tokens().any(|child| !child.entry().named && child.is(token))
    }

    pub fn parts(self, part: Part) -> impl Iterator<Item = Self> + Clone {
        let last = if matches!(part, Part::Last) { self.children().last() } else { None };
        self.children().enumerate().filter_map(move |(place, child)| {
            let chosen = match part {
                Part::None => false,
                Part::Field(names) => names.split(' ').any(|name| name == child.field_name()),
                Part::Kind(kinds) => kinds.split(' ').any(|kind| child.is(kind)),
                Part::Nth(wanted) => place == wanted,
                Part::Last => last == Some(child),
                Part::All => true,
            };
            chosen.then_some(child)
        })
    }

    pub fn part(self, part: Part) -> Option<Self> {
        self.parts(part).next()
    }
}
