//! Tables for which a macro generates a module. Its members have no definitions, so their uses resolve to nothing.
//!
//! ```text
//! table! { plots (id) { id -> Integer, area -> Integer } }
//!
//! plots::table.filter(plots::area.gt(9))       needs the table `plots`, and its column `area`
//! ```

use std::collections::BTreeMap;

use blastline_model::Key;
use blastline_model::code::{Expr, ExprId, Role};
use blastline_resolve::frameworks::Holder;
use blastline_resolve::program::{At, receiver};
use blastline_resolve::value::Value;

use super::Cause;
use crate::matcher::Matcher;
use crate::matcher::calls::Call;

#[derive(Default)]
pub(super) struct Modules<'a> {
    /// Each with its columns.
    tables: BTreeMap<&'a str, (Cause<'a>, Vec<&'a str>)>,
    /// The files that look as if they used one, each with the modules whose every member it may import.
    users: Vec<(u32, Vec<&'a str>)>,
}

impl<'a> Matcher<'_, 'a> {
    /// The table is written as a call, and its columns are the names in lower case after it.
    pub(super) fn generates(&mut self, call: &Call, cause: Cause<'a>) {
        let program = self.program;
        let head = call
            .arguments(program)
            .rev()
            .find_map(|it| Some((it.at, program.name_of(program.invocation(it.at)?.0)?)));
        let Some((head, table)) = head else { return };
        let later = (head.id.0 + 1..call.callee.id.0).map(|id| head.to(ExprId(id)));
        let names = later.filter(|&it| {
            matches!(program.form(it), Expr::Name(_)) && program.expression(it).role == Role::Value
        });
        let mut columns = Vec::new();
        self.need_key(Holder::around(program, head), Key::table(table), cause);
        for (at, name) in names
            .filter_map(|it| Some((it, program.name_of(it)?)))
            .filter(|it| it.1.starts_with(char::is_lowercase))
        {
            self.need_key(Holder::around(program, at), Key::column(table, name), Cause { at, ..cause });
            columns.push(name);
        }
        self.data.generated.tables.entry(table).or_insert((cause, Vec::new())).1.extend(columns);
    }

    pub(super) fn generated_uses_in(&mut self, file: u32) {
        let program = self.program;
        for model in self.rules.models(program, file).filter(|it| !it.mapping.generated_members.is_empty()) {
            let members = program.source(file).expressions(file).map(|(at, _)| at);
            let members = members
                .filter(|&at| program.name_of(at).is_some_and(|it| model.mapping.generated_members.has(it)));
            let mut opened = None;
            for (at, module) in members.filter_map(|at| Some((at, receiver(program, at)?))) {
                if matches!(self.tracer.evaluator.value(module), Value::Outside(it) if it.missing || it.names.len() < 2)
                {
                    self.note(model, model.line_of("mapping"), at);
                    let is_import = program.expression(at).role == Role::Plumbing;
                    opened.get_or_insert_with(Vec::new).extend(program.name_of(module).filter(|_| is_import));
                }
            }
            self.data.generated.users.extend(opened.map(|modules| (file, modules)));
        }
    }

    pub(super) fn finish_generated(&mut self) {
        let (program, Modules { tables, users }) = (self.program, std::mem::take(&mut self.data.generated));
        for (file, opened) in users.into_iter().filter(|_| !tables.is_empty()) {
            for (at, expression) in
                program.source(file).expressions(file).filter(|(_, it)| it.role != Role::Plumbing)
            {
                let (Expr::Name(_) | Expr::Member { .. }, Some(name)) =
                    (expression.form, program.name_of(at))
                else {
                    continue;
                };
                let modules =
                    receiver(program, at).map_or(opened.clone(), |it| Vec::from_iter(program.name_of(it)));
                let has_it =
                    |module: &&str| tables.get(module).is_some_and(|(_, columns)| columns.contains(&name));
                let keys = modules.into_iter().filter(has_it).map(|table| (table, Key::column(table, name)));
                for (table, key) in keys.chain(tables.contains_key(name).then(|| (name, Key::table(name)))) {
                    if self.is_generated(at) {
                        self.need_key(Holder::around(program, at), key, Cause { at, ..tables[table].0 });
                    }
                }
            }
        }
    }

    fn is_generated(&mut self, name: At) -> bool {
        matches!(self.tracer.evaluator.value(name), Value::Outside(_))
    }
}
