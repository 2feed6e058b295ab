//! Notes the methods that syntax calls without naming them.

use blastline_model::code::{Expr, ExprId};
use blastline_model::hooks::STARTING_WITH;

use crate::{Lowering, Node};

impl<'t> Lowering<'t> {
    /// Notes that syntax calls one of an operand's [hooks](blastline_model::hooks), if it can have any.
    pub fn hook(&mut self, operand: ExprId, names: &str) {
        let is_plain = match self.form_of(operand) {
            Expr::Cast { class, .. } => matches!(self.form_of(class), Expr::Builtin(_)),
            form => matches!(form, Expr::Text(_) | Expr::Nothing | Expr::List(_) | Expr::Tuple(_)),
        };
        if !is_plain && !names.is_empty() && !self.in_type() {
            self.implicit(operand, names);
        }
    }

    /// Notes a use of the members that `name` may spell, if it is text that starts with a word.
    pub fn computed_member(&mut self, object: ExprId, name: ExprId) {
        let mut first = name;
        while let Expr::Concat(pieces) = self.form_of(first) {
            first = self.code.list(pieces).first().copied().unwrap_or(ExprId::UNKNOWN);
        }
        if let (Expr::Text(start), true) = (self.form_of(first), first != name)
            && self.code.text(start).contains(char::is_alphabetic)
        {
            self.hook(object, &format!("{STARTING_WITH}{}", self.code.text(start)));
        }
    }

    /// Notes that a value is turned into text.
    pub fn stringify(&mut self, value: ExprId) {
        if !matches!(self.form_of(value), Expr::Concat(_)) {
            self.hook(value, self.language.rules.hooks.to_text);
        }
    }

    /// Notes the hook that the operator in `node` calls.
    pub fn operator(&mut self, node: Node<'t>, left: ExprId) {
        let token = node.tokens().find(|it| !it.is_named()).map_or("", Node::kind);
        if let Some((_, names)) = self.language.operators.iter().find(|it| it.0 == token) {
            self.hook(left, names);
        }
    }
}
