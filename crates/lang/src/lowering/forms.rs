//! Lowers each shared form of syntax.

use blastline_model::NodeKind;
use blastline_model::code::{Expr, ExprId, Role};
use blastline_sql::tables_named;

use crate::{Bind, Exprs, Form, Lowering, Node, Part};

impl<'t> Lowering<'t> {
    /// Lowers any node, and returns its value.
    pub fn lower(&mut self, node: Node<'t>) -> ExprId {
        match *node.form() {
            Form::Transparent => self.visit(node.children()),
            Form::Skip | Form::Characters => ExprId::UNKNOWN,
            Form::Name => self.name(node),
            Form::TypeName => self.in_role(Role::Type, |this| this.name(node)),
            Form::This => self.push(Expr::This, node),
            Form::Super => self.push(Expr::Super, node),
            Form::Nothing => self.push(Expr::Nothing, node),
            Form::Literal(class) => self.literal(class, node),
            Form::Text => self.string(node),
            Form::Inner(part) => self.only(node, part),
            Form::Type(part) => self.in_role(Role::Type, |this| this.only(node, part)),
            Form::Member { object, name } => {
                let object = self.lower_optional(node.part(object));
                node.part(name).map_or(ExprId::UNKNOWN, |name| self.member(object, name))
            }
            Form::Call { callee, arguments } => {
                let (callee, arguments) = (self.callee(node, callee), self.arguments(node, arguments));
                self.call(callee, &arguments, node)
            }
            Form::New { class, arguments } => {
                let (class, arguments) = (self.callee(node, class), self.arguments(node, arguments));
                self.construct(class, &arguments, node)
            }
            Form::Index { object, indexes } => {
                let (object, indexes) =
                    (self.lower_optional(node.part(object)), self.lower_all(node.parts(indexes)));
                let indexes = self.list(&indexes);
                self.push(Expr::Index { object, indexes }, node)
            }
            Form::Apply { generic, arguments } => {
                let generic = self.lower_optional(node.part(generic));
                let arguments = self.in_role(Role::Type, |this| this.arguments(node, arguments));
                self.apply(generic, &arguments, node)
            }
            Form::Builtin(name, part) => {
                let arguments = self.in_role(Role::Type, |this| this.chosen(node, part));
                self.builtin(name, &arguments, node)
            }
            Form::Unwrap(name) => {
                let object = self.only(node, Part::Nth(0));
                self.unwrap(object, name)
            }
            Form::Entry { key, value } => {
                let value = self.lower_optional(node.part(value));
                node.part(key).map_or(value, |key| self.entry(key.text(), value, key))
            }
            Form::Spread => {
                let inner = self.only(node, Part::Nth(0));
                self.push(Expr::Spread(inner), node)
            }
            Form::Record => {
                let entries = self.lower_all(node.children());
                self.record(&entries, node)
            }
            Form::List | Form::Tuple | Form::Several => {
                match (node.form(), &self.lower_all(node.children())[..]) {
                    (Form::Several, [only]) => *only,
                    (Form::List, items) => self.group(Expr::List, items, node),
                    (_, items) => self.group(Expr::Tuple, items, node),
                }
            }
            Form::Either(part) => {
                let choices = self.chosen(node, part);
                self.either(&choices, node)
            }
            Form::Binary(choosing) => self.binary(node, choosing),
            Form::Cast { value, class } => {
                let value = self.lower_optional(node.part(value));
                self.declared_type(node, class).map_or(value, |class| self.cast(value, class, node))
            }
            Form::Assign { left, right } => self.assign(node, left, right, Bind::Assign { from: node.end() }),
            Form::Declare { pattern, .. } if node.part(pattern).is_none() => self.visit(node.children()),
            Form::Declare { pattern, class, value } => {
                for pattern in node.parts(pattern) {
                    self.declare(node, pattern, node.part(class), node.part(value));
                }
                self.visit(node.children().filter(|&child| {
                    [pattern, class, value].iter().all(|&it| node.parts(it).all(|part| part != child))
                }))
            }
            Form::Parameter { pattern, class, default } => {
                let declared = self.declared_type(node, class);
                let default = node.part(default).map(|default| self.lower(default));
                self.parameter(node.part(pattern), declared, default);
                node.parts(pattern).skip(1).for_each(|name| self.parameter(Some(name), declared, default));
                ExprId::UNKNOWN
            }
            Form::TypeParameter { name, bound } => {
                node.parts(name).for_each(|name| _ = self.type_parameter(name, node.parts(bound)));
                ExprId::UNKNOWN
            }
            Form::Return => {
                let value = self.only(node, Part::Last);
                self.give_back(value);
                ExprId::UNKNOWN
            }
            Form::Scope => self.in_block(node, |this| this.visit(node.children())),
            Form::ValueScope => self.in_block(node, |this| this.only(node, Part::Last)),
            Form::Branch => self.in_branch(node, |this| this.visit(node.children())),
            Form::Lambda(traits) => {
                let def = self.define_inline(node, NodeKind::Function, traits);
                self.function(def, node)
            }
            Form::Defines(hook) | Form::Hook(hook) => hook(self, node),
        }
    }

    /// Records a value that the function being lowered returns.
    pub fn give_back(&mut self, value: ExprId) {
        if let Some(function) = self.within {
            self.def(function).values.push(value);
        }
    }

    /// Lowers every child, and returns the values of those that `part` picks.
    pub fn chosen(&mut self, node: Node<'t>, part: Part) -> Exprs {
        if matches!(part, Part::Last) {
            return node.children().map(|child| self.lower(child)).last().into_iter().collect();
        }
        let mut picked = node.parts(part).peekable();
        let values = node.children().map(|child| (picked.next_if_eq(&child).is_some(), self.lower(child)));
        values.filter_map(|(is_picked, value)| is_picked.then_some(value)).collect()
    }

    /// Lowers every child, and returns the value of the one that `part` picks.
    pub fn only(&mut self, node: Node<'t>, part: Part) -> ExprId {
        self.chosen(node, part).first().copied().unwrap_or(ExprId::UNKNOWN)
    }

    /// What `node` calls, with the type arguments that it is given.
    pub fn callee(&mut self, node: Node<'t>, part: Part) -> ExprId {
        let callee = self.lower_optional(node.part(part));
        let Some(type_arguments) = node.field("type_arguments") else { return callee };
        let arguments = self.in_role(Role::Type, |this| this.lower_all(type_arguments.children()));
        self.apply(callee, &arguments, node)
    }

    /// The items of the lists that `part` picks. A part that is an expression itself is one item.
    pub fn arguments(&mut self, node: Node<'t>, part: Part) -> Exprs {
        let mut arguments = Exprs::new();
        for list in node.parts(part) {
            match list.form() {
                Form::Transparent => arguments.extend(self.lower_all(list.children())),
                _ => arguments.push(self.lower(list)),
            }
        }
        arguments
    }

    /// `left = right`; `left += right` joins the two.
    pub fn assign(&mut self, node: Node<'t>, left: Part, right: Part, how: Bind) -> ExprId {
        let mut value = self.lower_optional(node.part(right));
        let Some(left) = node.part(left) else { return value };
        if node.has("+=") {
            let before = self.lower(left);
            self.operator(node, before);
            value = self.group(Expr::Concat, &[before, value], node);
        } else if !["=", "??=", "||=", ":="].iter().any(|operator| node.has(operator)) {
            let before = self.lower(left);
            self.operator(node, before);
            return ExprId::UNKNOWN;
        }
        self.bind(left, value, how);
        value
    }

    /// `+` joins text, and the operators in `choosing` give one of their operands.
    pub fn binary(&mut self, node: Node<'t>, choosing: &[&str]) -> ExprId {
        let operands = self.lower_all(node.children());
        operands.first().into_iter().for_each(|&left| self.operator(node, left));
        if node.has("+") {
            let is_text = |&it: &ExprId| matches!(self.form_of(it), Expr::Text(_) | Expr::Concat(_));
            if operands.iter().any(is_text) {
                operands.iter().for_each(|&it| self.stringify(it));
            }
            let joined = self.group(Expr::Concat, &operands, node);
            if node.parent().kind() != node.kind() {
                self.note_tables(joined);
            }
            joined
        } else if choosing.iter().any(|operator| node.has(operator)) {
            self.either(&operands, node)
        } else {
            ExprId::UNKNOWN
        }
    }

    /// A string literal, or a template whose holes are expressions.
    pub fn string(&mut self, node: Node<'t>) -> ExprId {
        let (mut pieces, mut text) = (Exprs::new(), String::new());
        if node.first().is_none() {
            text.push_str(unquoted(node.text()));
        }
        for child in node.children() {
            match child.form() {
                Form::Skip => {}
                Form::Characters if child.kind().contains("escape") => text.push(unescaped(child.text())),
                Form::Characters => text.push_str(child.text()),
                _ => {
                    if !text.is_empty() {
                        pieces.push(self.text(&std::mem::take(&mut text), node));
                    }
                    let value = self.lower(child);
                    self.stringify(value);
                    pieces.push(value);
                }
            }
        }
        let string = if pieces.is_empty() {
            self.text(&text, node)
        } else {
            pieces.push(self.text(&text, node));
            self.group(Expr::Concat, &pieces, node)
        };
        self.note_tables(string);
        string
    }

    /// Records the tables that a string names, if it is SQL.
    pub fn note_tables(&mut self, string: ExprId) {
        fn spell(lowering: &Lowering<'_>, id: ExprId, into: &mut String) {
            match lowering.form_of(id) {
                Expr::Text(text) => into.push_str(lowering.code.text(text)),
                Expr::Concat(pieces) => {
                    lowering.code.list(pieces).iter().for_each(|&it| spell(lowering, it, into))
                }
                _ => into.push('?'),
            }
        }
        let mut text = String::new();
        spell(self, string, &mut text);
        if text.contains([' ', '\n']) {
            self.code.tables.extend(tables_named(&text).into_iter().map(|table| (table.into(), string)));
        }
    }
}

/// A string literal's text, without its prefix and quotes.
pub fn unquoted(literal: &str) -> &str {
    let quotes = ['"', '\'', '`'];
    literal.find(quotes).map_or(literal, |start| literal[start..].trim_end_matches('#').trim_matches(quotes))
}

/// Escapes only matter here as separators and punctuation, so a numeric one is not decoded.
fn unescaped(escape: &str) -> char {
    match escape.chars().nth(1) {
        Some(punctuation) if punctuation.is_ascii_punctuation() => punctuation,
        _ => ' ',
    }
}
