//! The functions that templates can call by name: filters, tags, helpers and globals.

use blastline_model::code::Expr;
use blastline_resolve::program::{At, Def};

use super::texts;
use crate::flow::Point;
use crate::format::{Action, Arg, Rule};
use crate::matcher::Matcher;
use crate::matcher::calls::Call;
use crate::rulebook::Subject;

impl Matcher<'_, '_> {
    pub(super) fn add_helper(
        &mut self,
        call: &Call,
        rule: &Rule,
        name: Option<&Arg>,
        function: Option<&Arg>,
    ) {
        let program = self.program;
        let functions: Vec<_> = match call.decorates(program) {
            Some(decorated) => vec![decorated],
            None => self.pick(call, function).iter().flat_map(|it| self.callables(it)).collect(),
        };
        // A function may be given alone, in the place of its name.
        let mut names = self.pick(call, name);
        names.retain(|it| self.callables(it).is_empty());
        let names = texts(self.texts_at(&names, None));
        for function in functions {
            let own = names.is_empty().then_some(program.def(function).name.as_str());
            names.iter().map(String::as_str).chain(own).for_each(|name| self.offer(name, function, rule));
        }
    }

    pub(super) fn add_helper_table(&mut self, call: &Call, rule: &Rule, table: &Arg) {
        let program = self.program;
        let mut tables: Vec<_> =
            self.pick(call, table).iter().flat_map(|it| self.tracer.sources(it)).collect();
        // With only a position, the entries may also be the call's keyword arguments.
        tables.extend(table.keys.is_empty().then(|| call.point.clone()));
        for table in tables {
            let (Expr::Record(entries)
            | Expr::New { arguments: entries, .. }
            | Expr::Call { arguments: entries, .. }) = program.form(table.at)
            else {
                continue;
            };
            for entry in program.items(table.at.file, entries) {
                if let (Expr::Entry { .. }, Some(name)) = (program.form(entry), program.name_of(entry)) {
                    self.callables(&table.to(entry)).into_iter().for_each(|it| self.offer(name, it, rule));
                }
            }
        }
    }

    /// `filters["money"] = money`, or `locals.money = money`.
    pub(in crate::matcher) fn assigned_helpers(&mut self, file: u32) {
        let (program, code) = (self.program, self.program.code(file));
        for &(target, value) in &code.assignments {
            let at = |id| At { file, id };
            let (table, key) = match program.form(at(target)) {
                Expr::Member { object, name } => (at(object), name),
                Expr::Index { object, indexes } => {
                    match code.list(indexes).first().map(|&it| program.form(at(it))) {
                        Some(Expr::Text(key)) => (at(object), key),
                        _ => continue,
                    }
                }
                _ => continue,
            };
            if !program.name_of(table).is_some_and(|name| self.rules.has(program, file, name)) {
                continue;
            }
            for outside in self.outsides(&table.into()) {
                let rules = self.rules.select(&mut self.tracer.evaluator, &Subject::Outside(outside));
                let is_table = |rule: &Rule| {
                    !rule.selector.object.is_empty() && matches!(rule.action, Action::Templates(_))
                };
                let Some((model, rule)) = rules.into_iter().find(|it| is_table(it.1)) else { continue };
                self.note(model, rule.line, table);
                self.callables(&at(value).into())
                    .into_iter()
                    .for_each(|it| self.offer(code.text(key), it, rule));
            }
        }
    }

    /// The functions and types that a value may be.
    fn callables(&mut self, point: &Point) -> Vec<Def> {
        let (program, mut found) = (self.program, self.functions(point, 2));
        let defs = self.tracer.definitions(point).into_iter();
        found.extend(defs.filter(|&it| program.def(it).kind.is_type()));
        found
    }

    fn offer(&mut self, name: &str, function: Def, rule: &Rule) {
        // Else a template that calls one function of a table would depend on all that are written in it.
        self.promote([function], name);
        self.templates.helpers.entry(name.into()).or_default().push((function, rule.label.clone()));
    }
}
