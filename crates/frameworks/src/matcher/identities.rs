//! What two places must agree on to mean the same thing: an injection token, a qualifier, an event's name.

use blastline_model::NodeKind;
use blastline_model::code::{BindingKind, Expr};
use blastline_model::graph::UnitIndex;
use blastline_resolve::evaluate::Meaning;
use blastline_resolve::program::{At, Def};
use blastline_resolve::value::Value;

use super::Matcher;
use crate::flow::{BackStep, HOLE, Point};

/// How many names are followed to the thing that they stand for.
const MAX_ALIASES: usize = 8;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Identity<'a> {
    Type(Def),
    /// A constant whose value is no string, as a symbol or an enum's member.
    Constant(Def),
    /// It may have holes.
    Text(String),
    /// A library's type or constant, by its last name.
    Outside(&'a str),
    /// The object that this expression makes.
    Made(At),
}

impl Identity<'_> {
    pub fn is_whole(&self) -> bool {
        !matches!(self, Self::Text(text) if text.contains(HOLE))
    }
}

impl<'a> Matcher<'_, 'a> {
    /// What the value at `point`, or each item of it, may be. `None` if one is not known.
    pub(super) fn identities(&mut self, point: &Point) -> Option<Vec<Identity<'a>>> {
        let items = self.tracer.items_or_self(point);
        let each: Option<Vec<_>> = items.iter().map(|it| self.identities_of_one(it)).collect();
        each.map(|all| all.concat())
    }

    fn identities_of_one(&mut self, point: &Point) -> Option<Vec<Identity<'a>>> {
        if let Some(identity) = self.named_thing(point) {
            return Some(vec![identity]);
        }
        let texts = self.tracer.spell_for(point, None);
        if texts.iter().all(|it| !it.is_unknown()) {
            return Some(texts.into_iter().map(|it| Identity::Text(it.text)).collect());
        }
        let (mut point, mut constant) = (point.clone(), None);
        for _ in 0..MAX_ALIASES {
            let values = match self.tracer.step(&point, false) {
                BackStep::Held(def, values) => {
                    let definition = self.program.def(def);
                    let is_constant = definition.kind != NodeKind::Field || !definition.values.is_empty();
                    constant = is_constant.then_some(Identity::Constant(def));
                    values
                }
                BackStep::From(values) | BackStep::Open(_, values) => values,
                _ => break,
            };
            let [only] = &values[..] else { break };
            point = only.clone();
            if let Some(identity) = self.named_thing(&point) {
                return Some(vec![identity]);
            }
        }
        // Of the entries of a constant record, each is what its own expression makes.
        let is_made = self.program.invocation(point.at).is_some()
            && !self.program.around(point.at).any(|it| self.program.def(it).kind.is_callable());
        is_made.then_some(Identity::Made(point.at)).or(constant).map(|it| vec![it])
    }

    /// The type, or the thing of a library's, that an expression names.
    pub(super) fn named_thing(&mut self, point: &Point) -> Option<Identity<'a>> {
        let program = self.program;
        let at = match program.form(point.at) {
            Expr::Entry { value: inner, .. } | Expr::Apply { generic: inner, .. } => {
                return self.named_thing(&point.to(point.at.to(inner)));
            }
            Expr::Local(local) if program.binding(point.at.file, local).kind != BindingKind::Alias => {
                return None;
            }
            Expr::Local(_) | Expr::Name(_) | Expr::Member { .. } | Expr::TypeOf(_) => point.at,
            _ => return None,
        };
        let root = std::iter::successors(Some(at), |&it| blastline_resolve::program::receiver(program, it))
            .last()?;
        match self.tracer.evaluator.value(at) {
            Value::Type(inner) if !matches!(program.form(at), Expr::TypeOf(_)) || !inner.is_generic() => {
                self.identity_of_type(&inner)
            }
            // A member of a value that merely has a library's type is not the library's own.
            Value::Outside(outside) if !outside.opaque && self.is_library_name(root) => {
                outside.names.last().copied().map(Identity::Outside)
            }
            _ => None,
        }
    }

    fn is_library_name(&mut self, at: At) -> bool {
        let is_name = match self.program.form(at) {
            Expr::Local(local) => self.program.binding(at.file, local).kind == BindingKind::Alias,
            form => matches!(form, Expr::Name(_) | Expr::Import(_)),
        };
        is_name && self.tracer.evaluator.meanings(at).iter().all(|it| matches!(it, Meaning::Value(_)))
    }

    /// The type of a value. The language's own, such as strings, are no keys.
    pub(super) fn identity_of_type(&self, value: &Value<'a>) -> Option<Identity<'a>> {
        match value {
            Value::Object(it) if self.is_of_repository(it.class) => Some(Identity::Type(it.class)),
            Value::Outside(it) => it.names.last().copied().map(Identity::Outside),
            _ => None,
        }
    }

    pub(super) fn is_of_repository(&self, def: Def) -> bool {
        !self.program.source(def.file).is_prelude
    }

    pub(super) fn unit_at(&self, file: u32) -> Option<UnitIndex> {
        self.program.source(file).unit
    }

    /// The calls of a function or class that people wrote, tests aside.
    pub(super) fn handwritten_calls(&self, def: Def) -> Vec<At> {
        let calls = self.tracer.usage.callers(def).iter().copied();
        calls.filter(|&at| !self.program.source(at.file).code.is_generated && !self.is_test(at)).collect()
    }
}
