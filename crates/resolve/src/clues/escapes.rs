//! The places where a file lets go of a type or a function. [`crate::unseen`] makes edges of them.

use blastline_model::NodeKind;
use blastline_model::code::{Definition, Expr, Traits};
use blastline_model::unseen::Sign;

use super::Finder;
use crate::evaluate::Meaning;
use crate::program::{At, Def};
use crate::value::Value;

/// How far back along a chain of calls the object that keeps a function is sought.
const MAX_LINKS: usize = 8;

impl Finder<'_, '_, '_> {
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

    /// What a definition lets go by standing where it does.
    pub(super) fn declared(&mut self, def: Def, definition: &Definition) {
        let program = self.program;
        if !program.rules(self.file).dynamic_types {
            return;
        }
        // `schema.methods.check = function` adds to an outside object.
        if let Some(object) =
            definition.attached_to.filter(|_| definition.parent.is_none()).map(|it| def.at(it))
            && matches!(self.evaluator.value(object), Value::Outside(it) if !it.package.is_empty())
        {
            self.kept(object, program.name_of(object).unwrap_or_default(), def);
        }
        // `table = OrderTable` is there for a base to make one.
        let owner = program.owner(def).filter(|_| definition.kind == NodeKind::Field);
        let values = program.values(def).filter(|_| owner.is_some());
        let items = values.flat_map(|at| match program.form(at) {
            Expr::List(items) | Expr::Tuple(items) => program.items(at.file, items).collect(),
            _ => vec![at],
        });
        for at in items.filter(|&at| matches!(program.form(at), Expr::Name(_) | Expr::Member { .. })) {
            if let Value::Type(instance) = self.evaluator.value(at)
                && let Value::Object(object) = &*instance
                && self.is_own(object.class)
                && self.outside_base(object.class).is_some()
            {
                self.escape(at, Sign::Registered, "", object.class, false);
            }
        }
    }

    /// `schema.before("save", hash)`, at the top of a file, leaves `hash` with the object in `schema`.
    pub(super) fn kept(&mut self, taker: At, name: &str, function: Def) {
        let (program, expression) = (self.program, self.program.expression(taker));
        let before = |&at: &At| match program.form(at) {
            Expr::Member { object, .. } | Expr::Call { callee: object, .. } => Some(at.to(object)),
            _ => None,
        };
        let start = std::iter::successors(Some(taker), before).take(MAX_LINKS).last().unwrap_or(taker);
        let variable = self.evaluator.meanings(start).first().and_then(Meaning::def).filter(|&it| {
            it.file == self.file && matches!(program.def(it).kind, NodeKind::Variable | NodeKind::Constant)
        });
        if let Some(variable) = variable {
            let clue = self.add(Sign::Callback, name, function, false);
            (clue.escapes, clue.within) = (true, Some(variable.id));
            clue.lines = [expression.at.line, expression.at.column];
        }
    }
}
