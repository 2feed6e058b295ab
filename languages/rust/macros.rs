//! Macros, whose arguments the grammar leaves as bare tokens.
//!
//! Most are expressions all the same. This reads the part that refers to things: paths, calls, method
//! chains, closures and `let`. Any other token ends one expression and is passed over.

use std::iter::Peekable;

use blastline_lang::{Exprs, Lowering, Node};
use blastline_model::NodeKind;
use blastline_model::code::{BindingKind, Expr, ExprId, Role, Traits};
use blastline_model::graph::Position;
use blastline_model::rules::Words;

use super::{expressions, hooks, items, modules};

/// One file may have its own macro of such a name, but others still mean the standard one.
const STANDARD: &str = "assert assert_eq assert_ne debug_assert eprint eprintln matches panic print println \
    todo unimplemented unreachable write writeln";

/// No path has more segments and slashes than this.
const MAX_PIECES: usize = 64;

/// The macros whose first string is a format: the standard ones, and those that logging and errors add.
const FORMATTING: Words = Words(
    "print* eprint* write* panic format_args unreachable todo unimplemented assert debug_assert trace debug \
     info warn error anyhow bail ensure eyre format_err",
);

pub(super) fn definition<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    if let Some(def) = items::define(cx, node, NodeKind::Macro, Traits::GLOBAL) {
        cx.inside(def, node, |cx| {
            node.all("macro_rule").for_each(|rule| _ = arguments(cx, rule.field("right")))
        });
    }
    ExprId::UNKNOWN
}

pub(super) fn invocation<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let Some(path) = node.field("macro") else { return ExprId::UNKNOWN };
    let qualifier = path.field("path").map(|start| cx.in_role(Role::Type, |cx| modules::root(cx, start)));
    expand(cx, qualifier, path.field("name").unwrap_or(path), node.child("token_tree"))
}

/// A macro is called by its name and a `!`, which keeps it apart from functions and locals.
fn expand<'t>(
    cx: &mut Lowering<'t>,
    qualifier: Option<ExprId>,
    name: Node<'t>,
    tree: Option<Node<'t>>,
) -> ExprId {
    let arguments = arguments(cx, tree);
    match (name.text(), &arguments[..]) {
        ("vec", items) => cx.group(Expr::List, items, name),
        ("concat", pieces) => cx.group(Expr::Concat, pieces, name),
        ("format", [template, values @ ..]) => interpolate(cx, *template, values, name),
        _ => {
            let is_template = |&it: &ExprId| matches!(cx.form_of(it), Expr::Text(_));
            let template = arguments.iter().position(is_template).filter(|_| FORMATTING.has(name.text()));
            if let Some(place) = template {
                interpolate(cx, arguments[place], &arguments[place + 1..], name);
            }
            if let ("assert_eq" | "assert_ne", Some(&left)) = (name.text(), arguments.first()) {
                cx.hook(left, "eq");
            }
            let called = format!("{}!", name.text());
            let is_own =
                cx.code.definitions.iter().any(|it| it.kind == NodeKind::Macro && it.name == name.text());
            let callee = match qualifier {
                Some(module) => cx.member_at(module, &called, name.at()),
                None if !is_own && STANDARD.split(' ').any(|it| it == name.text()) => return ExprId::UNKNOWN,
                None => cx.name_at(&called, name.at(), name.start()),
            };
            cx.call(callee, &arguments, name)
        }
    }
}

/// Fills a format string. A name in braces is a use of that name.
fn interpolate<'t>(cx: &mut Lowering<'t>, template: ExprId, values: &[ExprId], node: Node<'t>) -> ExprId {
    let Expr::Text(text) = cx.form_of(template) else { return template };
    let (text, start) =
        (cx.code.text(text).replace("{{", "  ").replace("}}", "  "), cx.code.expression(template).at);
    let (mut pieces, mut rest, mut next) = (Exprs::new(), text.as_str(), values.iter().copied());
    while let Some((before, (label, after))) =
        rest.split_once('{').and_then(|(before, it)| Some((before, it.split_once('}')?)))
    {
        let name = label.split(':').next().unwrap_or_default();
        let named = values
            .iter()
            .copied()
            .find(|&it| matches!(cx.form_of(it), Expr::Entry { key, .. } if cx.code.text(key) == name));
        let at = Position { column: start.column + (text.len() - after.len() - label.len()) as u32, ..start };
        let value = match name.parse::<usize>() {
            Ok(place) => values.get(place).copied(),
            Err(_) if name.is_empty() => next.next(),
            Err(_) => named.or_else(|| Some(cx.name_at(name, at, node.start()))),
        };
        value.into_iter().for_each(|value| cx.hook(value, hooks::formatter(label)));
        pieces.extend([cx.text(before, node), value.unwrap_or(ExprId::UNKNOWN)]);
        rest = after;
    }
    pieces.push(cx.text(rest, node));
    let joined = cx.group(Expr::Concat, &pieces, node);
    cx.note_tables(joined);
    joined
}

/// The value of each part of a token tree between commas.
pub(super) fn arguments<'t>(cx: &mut Lowering<'t>, tree: Option<Node<'t>>) -> Exprs {
    let Some(tree) = tree else { return Exprs::new() };
    cx.in_role(Role::Value, |cx| {
        cx.in_block(tree, |cx| {
            Reader { tokens: tree.tokens().skip(1).peekable(), in_segment: false }.list(cx)
        })
    })
}

struct Reader<I: Iterator> {
    tokens: Peekable<I>,
    in_segment: bool,
}

fn is_name(token: Node<'_>) -> bool {
    matches!(token.kind(), "identifier" | "self" | "super" | "crate" | "default") || token.text() == "$crate"
}

impl<'t, I: Iterator<Item = Node<'t>> + Clone> Reader<I> {
    fn take(&mut self, text: &str) -> bool {
        self.tokens.next_if(|token| token.text() == text).is_some()
    }

    fn tree(&mut self, opening: &str) -> Option<Node<'t>> {
        self.tokens.next_if(|token| token.is("token_tree") && token.text().starts_with(opening))
    }

    fn second_is(&self, text: &str) -> bool {
        self.tokens.clone().nth(1).is_some_and(|token| token.text() == text)
    }

    fn list(&mut self, cx: &mut Lowering<'t>) -> Exprs {
        let (mut values, mut first, mut after_value) = (Exprs::new(), None, false);
        while let Some(&token) = self.tokens.peek() {
            let value = match token.text() {
                "," | ";" => {
                    values.extend(first.take());
                    None
                }
                "let" | "static" | "for" => self.binding(cx),
                "|" if !after_value => self.closure_parameters(cx),
                "fn" => self.tokens.nth(1).and(None),
                _ if token.is("identifier") && (self.second_is("=") || self.second_is(":")) => {
                    self.tokens.nth(1);
                    self.operand(cx).map(|value| cx.entry(token.text(), value, token))
                }
                _ => self.operand(cx),
            };
            self.tokens.next_if_eq(&token);
            (first, after_value) = (first.or(value), value.is_some());
        }
        values.extend(first);
        values
    }

    fn binding(&mut self, cx: &mut Lowering<'t>) -> Option<ExprId> {
        self.tokens.next();
        while self.take("mut") || self.take("ref") {}
        let name =
            self.tokens.next_if(|it| it.is("identifier") && !it.text().starts_with(char::is_uppercase))?;
        let declared = self.take(":").then(|| self.class(cx)).flatten();
        let value = self.take("=").then(|| self.operand(cx)).flatten();
        cx.local(
            name.text(),
            BindingKind::Variable,
            declared,
            value,
            self.tokens.peek().map_or(0, |it| it.start()),
        );
        None
    }

    fn closure_parameters(&mut self, cx: &mut Lowering<'t>) -> Option<ExprId> {
        self.tokens.next();
        while let Some(token) = self.tokens.next().filter(|token| token.text() != "|") {
            let declared = self.take(":").then(|| self.class(cx)).flatten();
            for name in token.descendants().filter(|it| it.is("identifier")) {
                cx.local(name.text(), BindingKind::Variable, declared, None, token.start());
            }
        }
        None
    }

    fn class(&mut self, cx: &mut Lowering<'t>) -> Option<ExprId> {
        cx.in_role(Role::Type, |cx| self.operand(cx))
    }

    fn operand(&mut self, cx: &mut Lowering<'t>) -> Option<ExprId> {
        while self.take("&") || self.take("*") || self.take("mut") || self.take("&&") {}
        let token = self.tokens.next_if(|&it| {
            is_name(it)
                || it.first().is_some()
                || it.kind().ends_with("literal")
                || it.is_any("token_tree metavariable primitive_type")
        })?;
        let mut value = match token.kind() {
            "token_tree" | "token_repetition" => match &arguments(cx, Some(token))[..] {
                [only] if token.text().starts_with('(') => *only,
                items => cx.group(
                    if token.text().starts_with('[') { Expr::List } else { Expr::Tuple },
                    items,
                    token,
                ),
            },
            _ if is_name(token) => self.path(cx, token),
            _ => cx.lower(token),
        };
        loop {
            value = if let Some(tree) = self.tree("(") {
                let arguments = arguments(cx, Some(tree));
                let call = cx.call(value, &arguments, token);
                expressions::standard_method(cx, value, call);
                call
            } else if let Some(tree) = self.tree("[") {
                arguments(cx, Some(tree));
                if tree.text().contains("..") { value } else { cx.element(value) }
            } else if self.take("?") {
                cx.unwrap(value, "_ok")
            } else if !self.in_segment && self.take("/") {
                // Some macros spell a path this way. What is divided in earnest keeps its type.
                let (slash, rest) = (cx.text("/", token), self.segment(cx));
                let before = if let Expr::Concat(it) = cx.form_of(value) {
                    cx.code.list(it)
                } else {
                    std::slice::from_ref(&value)
                };
                let pieces = [&before[..before.len().min(MAX_PIECES)], &[slash, rest]].concat();
                cx.group(Expr::Concat, &pieces, token)
            } else if self.take(".") {
                let name = self.tokens.next()?;
                self.skip_type_arguments();
                if name.text() == "await" { value } else { cx.member(value, name) }
            } else {
                return Some(value);
            };
        }
    }

    /// One name or literal, and the members and calls after it.
    fn segment(&mut self, cx: &mut Lowering<'t>) -> ExprId {
        self.in_segment = true;
        let segment = self.operand(cx);
        self.in_segment = false;
        segment.unwrap_or(ExprId::UNKNOWN)
    }

    fn path(&mut self, cx: &mut Lowering<'t>, first: Node<'t>) -> ExprId {
        let mut names = vec![first];
        while !self.skip_type_arguments() && self.take("::") || self.take("::") {
            names.extend(self.tokens.next_if(|&it| is_name(it)));
        }
        let last = names[names.len() - 1];
        let qualifier = names.get(1..names.len() - 1).map(|middle| {
            cx.in_role(Role::Type, |cx| {
                let start = modules::root(cx, first);
                middle.iter().fold(start, |object, &name| cx.member(object, name))
            })
        });
        match qualifier {
            _ if self.tokens.clone().nth(1).is_some_and(|it| it.is("token_tree")) && self.take("!") => {
                expand(cx, qualifier, last, self.tokens.next())
            }
            Some(qualifier) => cx.member(qualifier, last),
            None => cx.lower(first),
        }
    }

    /// Passes over `::<..>`.
    fn skip_type_arguments(&mut self) -> bool {
        let opens = self.second_is("<") && self.take("::");
        let mut depth = 0;
        while let Some(token) = self.tokens.next_if(|_| opens) {
            depth += token.text().matches('<').count() as isize - token.text().matches('>').count() as isize;
            if depth <= 0 {
                break;
            }
        }
        opens
    }
}
