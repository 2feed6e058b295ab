//! Types that stand for another and name its members in strings, as a form does for a stored record.

use blastline_model::NodeKind;
use blastline_model::code::Expr;
use blastline_resolve::evaluate::{Meaning, Want};
use blastline_resolve::program::{At, Def};
use blastline_resolve::value::Value;
use smol_str::format_smolstr;

use super::use_of;
use crate::format::Rule;
use crate::matcher::Matcher;
use crate::matcher::wildcards::any_fits;

/// How many expressions of one type's fields are searched for strings.
const MAX_PARTS: usize = 2000;

impl<'a> Matcher<'_, 'a> {
    /// Its fields and those of its inner types, which hold its options.
    pub(in crate::matcher) fn options_of(&mut self, class: Def) -> Vec<Def> {
        let (program, mut members) = (self.program, self.members_of(class));
        let inner: Vec<_> = members.iter().copied().filter(|&it| program.def(it).kind.is_type()).collect();
        members.extend(inner.into_iter().flat_map(|it| self.members_of(it)));
        members.retain(|&it| program.def(it).kind == NodeKind::Field);
        members
    }

    /// The types that the option of this name holds.
    pub(in crate::matcher) fn types_in_field(&mut self, class: Def, name: &str) -> Vec<Def> {
        let mut classes = Vec::new();
        if let Some(field) = self.options_of(class).into_iter().find(|&it| self.program.def(it).name == name)
        {
            let value = self.tracer.evaluator.definition(field);
            self.collect_classes(&value, 3, &mut classes);
        }
        classes
    }

    /// Ties `class` to the members of `model` that it names, and to `members`.
    pub(super) fn expose(
        &mut self,
        class: Def,
        model: Def,
        members: &[String],
        all_fields: &[String],
        rule: &Rule,
    ) {
        let (program, options) = (self.program, self.options_of(class));
        // What an option excludes need not exist.
        let naming = options.iter().filter(|&&it| !program.def(it).name.starts_with("exclude"));
        let names = self.strings_in(naming.flat_map(|&it| program.values(it)).collect());
        let option_names = options.iter().map(|&it| program.def(it).name.as_str());
        let has_all = option_names.chain(names.iter().copied()).any(|name| any_fits(all_fields, name));
        let from = (class.into(), program.place_of(class));
        // The label tells a member that must exist, since a string names it, from one that is used if it does.
        let by_name = format_smolstr!("{}: names", rule.label.split(':').next().unwrap_or_default());
        for name in names {
            let mut value = Value::object(model, Vec::new());
            // A name may go through several types: `author.name`, or `author__name`.
            for part in name.split('.').flat_map(|it| it.split("__")) {
                let meanings = self.tracer.evaluator.member(&value, part, Want::Value);
                let own =
                    meanings.iter().filter_map(Meaning::def).filter(|it| !program.source(it.file).is_prelude);
                for member in own.filter(|&it| self.callbacks.tied.insert((from.0, it))) {
                    self.wiring.ties.push(use_of(program, from, (member, false), &by_name));
                }
                value = self.tracer.evaluator.value_of(&meanings);
            }
        }
        for member in self.members_exposed(model, members, has_all) {
            self.tie_once(from, (member, false), rule);
        }
    }

    pub(super) fn members_exposed(
        &mut self,
        model: Def,
        members: &[String],
        has_all_fields: bool,
    ) -> Vec<Def> {
        let (program, mut all) = (self.program, self.members_of(model));
        all.retain(|&it| {
            let definition = program.def(it);
            any_fits(members, &definition.name) || has_all_fields && definition.kind == NodeKind::Field
        });
        all
    }

    /// The strings that are written in some values, in lists and among arguments too.
    fn strings_in(&self, mut pending: Vec<At>) -> Vec<&'a str> {
        let (program, mut strings) = (self.program, Vec::new());
        for _ in 0..MAX_PARTS {
            let Some(at) = pending.pop() else { break };
            match program.form(at) {
                Expr::Text(text) => strings.push(program.code(at.file).text(text)),
                Expr::Entry { value, .. } | Expr::Cast { value, .. } => pending.push(at.to(value)),
                Expr::List(parts)
                | Expr::Tuple(parts)
                | Expr::Record(parts)
                | Expr::Concat(parts)
                | Expr::Call { arguments: parts, .. } => pending.extend(program.items(at.file, parts)),
                _ => {}
            }
        }
        strings
    }
}
