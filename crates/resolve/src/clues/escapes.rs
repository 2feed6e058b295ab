//! The places where a file lets go of a type or a function. [`crate::unseen`] makes edges of them.

use blastline_model::NodeKind;
use blastline_model::code::{Expr, Traits};
use blastline_model::unseen::Sign;

use super::{Finder, Taker};
use crate::evaluate::Meaning;
use crate::program::{At, Def};
use crate::value::Value;

/// How far back along a chain of calls the object that keeps a function is sought.
const MAX_LINKS: usize = 8;

impl<'a> Finder<'_, '_, 'a> {
    /// An instance is in the hands of its outside base from the start. Any other may end up with a library
    /// that looks for methods by their names, as a serialiser does for getters.
    pub(super) fn made(&mut self, made: At) {
        let (program, rules) = (self.program, self.program.rules(self.file));
        let Some((callee, _)) = program.invocation(made) else { return };
        let Value::Type(instance) = self.evaluator.value(callee) else { return };
        let class = match &*instance {
            Value::Object(object) if rules.subtypes_override && self.is_own(object.class) => object.class,
            _ => return,
        };
        let is_conventional = |member: Def| {
            let member = program.def(member);
            member.kind.is_callable()
                && !member.is(Traits::CONSTRUCTOR)
                && rules.outside_calls.conventional.has(&member.name)
        };
        if self.outside_base(class).is_some() {
            self.escape(callee, Sign::OutsideBase, "", class, true);
        } else if program.hierarchy.own_members(class).any(is_conventional) {
            self.escape(callee, Sign::Convention, "", class, true);
        }
    }

    pub(super) fn escape(&mut self, at: At, sign: Sign, taker: &str, class: Def, is_instance: bool) {
        let expression = self.program.expression(at);
        if self.escaped.insert((class, expression.within, sign)) {
            let clue = self.add(sign, taker, class, is_instance);
            (clue.escapes, clue.within) = (true, expression.within);
            clue.lines = [expression.at.line, expression.at.column];
        }
    }

    /// `schema.before("save", hash)`, at the top of a file, leaves `hash` with the object in `schema`.
    pub(super) fn kept(&mut self, taker: Taker<'a>, function: Def) {
        let (program, expression) = (self.program, self.program.expression(taker.at));
        let before = |&at: &At| match program.form(at) {
            Expr::Member { object, .. } | Expr::Call { callee: object, .. } => Some(at.to(object)),
            _ => None,
        };
        let start = std::iter::successors(before(&taker.at), before).take(MAX_LINKS).last();
        let Some(start) = start.filter(|_| expression.within.is_none() && taker.opens_values) else { return };
        let variable = self.evaluator.meanings(start).first().and_then(Meaning::def).filter(|&it| {
            it.file == self.file && matches!(program.def(it).kind, NodeKind::Variable | NodeKind::Constant)
        });
        if let Some(variable) = variable {
            let clue = self.add(Sign::Callback, taker.name, function, false);
            (clue.escapes, clue.within) = (true, Some(variable.id));
            clue.lines = [expression.at.line, expression.at.column];
        }
    }
}
