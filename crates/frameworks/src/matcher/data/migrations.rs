//! Migrations that are written as calls. Each step becomes what the same statement in SQL would.

use blastline_model::code::Expr;
use blastline_model::declared::{Declarations, Resource, ResourceIndex};
use blastline_model::graph::Extent;
use blastline_model::schema::undoes;
use blastline_model::{Key, NodeKind};
use blastline_resolve::program::{At, Def};
use blastline_resolve::seats::Seat;

use super::ties::Tables;
use super::{Cause, names};
use crate::format::Action;
use crate::format::actions::data::{DataAction, Migrates};
use crate::matcher::Matcher;
use crate::matcher::calls::Call;

/// How many expressions around a step are searched for a key that it stands under.
const MAX_SURROUNDINGS: usize = 8;

pub(super) struct Step<'a> {
    cause: Cause<'a>,
    rule: &'a Migrates,
    extent: Extent,
    /// The name that it gives, or else the entity's.
    table: &'a str,
    entity: Option<Def>,
    columns: Vec<&'a str>,
    to: Option<&'a str>,
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn migrates(&mut self, call: &Call, cause: Cause<'a>, rule: &'a Migrates) {
        let (program, at) = (self.program, call.point.at);
        if self.is_test(at) || self.leaves_alone(at, rule) {
            return;
        }
        let table = self.name_given(call, rule.table.as_ref()).or_else(|| self.table_around(call, rule));
        let entity = rule.entity.as_ref().and_then(|it| self.types_given(call, Some(it)).first().copied());
        let (table, mut columns) = (table.or(entity.map(|it| program.def(it).name.as_str())), Vec::new());
        for point in self.pick(call, rule.column.as_ref()) {
            // A column that is added may be given whole, with its name first.
            let first = Call::at(program, point.clone()).and_then(|it| it.arguments(program).next());
            columns.extend(self.literal(&first.unwrap_or(point)));
        }
        let to = self.name_given(call, rule.to.as_ref());
        let first_line = program.expression(call.callee).at.line;
        let lines = call.arguments(program).map(|it| program.expression(it.at).at.line);
        let extent = Extent::lines(first_line, lines.fold(first_line, u32::max));
        if let Some(table) = table.filter(|_| rule.column.is_none() || !columns.is_empty()) {
            self.data.steps.push(Step { cause, rule, extent, table, entity, columns, to });
        }
    }

    /// The steps that are called on a parameter through which a runner hands the library over.
    pub(super) fn handed_migrations_in(&mut self, file: u32) {
        let program = self.program;
        let is_migration = |part: &str| part.to_lowercase().contains("migrat");
        if !program.source(file).path.split('/').any(is_migration) {
            return;
        }
        for model in self.rules.models(program, file).filter(|it| !it.mapping.migration_parameters.is_empty())
        {
            for call in
                program.source(file).expressions(file).filter_map(|(at, _)| Call::at(program, at.into()))
            {
                let name = program.name_of(call.callee).unwrap_or_default();
                let step = model.rules.iter().find_map(|rule| match &rule.action {
                    Action::Data(DataAction::Migrates(step))
                        if rule.selector.call.iter().any(|it| it.last == name) =>
                    {
                        Some((rule, step))
                    }
                    _ => None,
                });
                let takes_library = |def: Def| {
                    let mut parameters =
                        program.def(def).parameters.iter().map(|&it| program.binding(file, it));
                    parameters.any(|it| {
                        it.declared.is_none()
                            && model.mapping.migration_parameters.has(program.code(file).text(it.name))
                    })
                };
                if let Some((rule, step)) = step.filter(|_| program.around(call.callee).any(takes_library))
                    && self.matches(&call).is_empty()
                {
                    self.note(model, rule.line, call.callee);
                    self.migrates(&call, Cause { model, rule, at: call.callee }, step);
                }
            }
        }
    }

    /// Whether a step only undoes its migration, or stands under a key that keeps it from the database.
    fn leaves_alone(&self, at: At, rule: &Migrates) -> bool {
        let program = self.program;
        let whole = |at: &At| program.enclosing(*at);
        let functions = program.around(at).filter_map(|def| match program.seat_of(def) {
            Seat::In(id) => Some(def.at(id)),
            _ => None,
        });
        let around = std::iter::successors(Some(at), whole).take(MAX_SURROUNDINGS).chain(functions);
        let mut keys = around
            .filter(|&it| matches!(program.form(it), Expr::Entry { .. }))
            .filter_map(|it| program.name_of(it));
        keys.any(|key| undoes(key) || rule.unless_under.has(key))
            || program.around(at).any(|def| undoes(&program.def(def).name))
    }

    /// The table of the call that gave the receiver, or that takes the function around the step.
    fn table_around(&mut self, call: &Call, rule: &Migrates) -> Option<&'a str> {
        let program = self.program;
        let mut openers = call.receiver(program).map(|it| self.tracer.sources(&it)).unwrap_or_default();
        for def in program.around(call.point.at) {
            if let Seat::In(id) = program.seat_of(def) {
                openers.push(def.at(id).into());
            }
        }
        let mut openers = openers.into_iter().filter_map(|it| Call::at(program, it));
        let opener =
            openers.find(|it| program.name_of(it.callee).is_some_and(|name| rule.table_from.has(name)))?;
        let first = opener.arguments(program).next()?;
        self.literal(&first).map(names::bare)
    }

    pub(super) fn finish_migrations(&mut self, tables: &Tables) {
        for step in std::mem::take(&mut self.data.steps) {
            let (entity, table) = self.table_meant(&step, step.table, tables);
            let mut out = self.wiring.data.migrations.remove(&step.cause.at.file).unwrap_or_default();
            let Step { rule, extent, .. } = step;
            let (kind, name) = match (rule.creates, rule.drops && rule.column.is_none()) {
                (true, _) => (NodeKind::Table, table.clone()),
                (_, true) => (NodeKind::Migration, format!("DROP TABLE {table}")),
                _ => (NodeKind::Migration, format!("ALTER TABLE {table}")),
            };
            let migration = add(&mut out, kind, &name, &table, extent);
            if rule.column.is_none() {
                let renamed =
                    step.to.map(|name| self.table_meant(&step, name, tables).1).filter(|it| *it != table);
                out.schema.drops.extend((rule.drops || renamed.is_some()).then_some(migration));
                renamed.iter().for_each(|name| _ = add(&mut out, NodeKind::Table, name, name, extent));
            }
            let renamed = step.to.map(|name| self.columns_meant(&step, entity, name)).unwrap_or_default();
            for name in &step.columns {
                for column in self.columns_meant(&step, entity, name) {
                    if rule.drops || step.to.is_some() && !renamed.contains(&column) {
                        out.drop_column(
                            migration,
                            &table,
                            &column,
                            renamed.first().map(String::as_str),
                            extent,
                        );
                    } else {
                        out.add_column(migration, &table, &column, extent);
                    }
                }
            }
            self.wiring.data.migrations.insert(step.cause.at.file, out);
        }
    }

    /// The table that a step means by a name, with its entity if the step names entities and this one remains.
    fn table_meant(&self, step: &Step<'a>, name: &str, tables: &Tables) -> (Option<Def>, String) {
        let (program, mapping) = (self.program, &step.cause.model.mapping);
        if let Some(entity) = step.entity {
            let by_convention = || names::spelled(&mapping.table_names, name, "").swap_remove(0);
            return (
                Some(entity),
                tables.get(&entity).and_then(|it| it.first().cloned()).unwrap_or_else(by_convention),
            );
        } else if step.rule.field_names.is_empty() {
            return (None, name.to_owned());
        }
        let (here, app) = (program.source(step.cause.at.file), |path| names::app(mapping, path));
        let entity = tables.iter().find(|&(&def, _)| {
            let there = program.source(def.file);
            program.def(def).name.eq_ignore_ascii_case(name)
                && there.unit == here.unit
                && app(there.path) == app(here.path)
        });
        let by_convention = || names::spelled(&mapping.table_names, name, app(here.path)).swap_remove(0);
        (entity.map(|it| *it.0), entity.and_then(|it| it.1.first().cloned()).unwrap_or_else(by_convention))
    }

    fn columns_meant(&mut self, step: &Step<'a>, entity: Option<Def>, name: &'a str) -> Vec<String> {
        let program = self.program;
        let owners = entity.map(|it| self.own_lineage(it)).unwrap_or_default();
        let field = owners.into_iter().find_map(|owner| program.members(owner, name).first().copied());
        let columns = field.and_then(|field| self.columns_of(field, &step.cause.model.mapping));
        let former = self.data.former.get(name).copied().filter(|_| !step.rule.field_names.is_empty());
        let patterns = [&step.rule.field_names[..], former.unwrap_or_default()].concat();
        columns.unwrap_or_else(|| names::spelled(&patterns, name, ""))
    }

    /// A migration declares a field beside its name: in a pair, or as another argument of its step.
    pub(super) fn note_former(&mut self, declaration: At, patterns: &'a [String]) {
        let program = self.program;
        let whole = |at: &At| program.enclosing(*at);
        let parts =
            std::iter::successors(whole(&declaration), whole).take(2).find_map(|at| match program.form(at) {
                Expr::Tuple(parts) | Expr::Call { arguments: parts, .. } => Some(parts),
                _ => None,
            });
        for part in parts.into_iter().flat_map(|parts| program.items(declaration.file, parts)) {
            if let Some(name) = self.literal(&part.into()) {
                self.data.former.insert(name, patterns);
            }
        }
    }
}

fn add(out: &mut Declarations, kind: NodeKind, name: &str, table: &str, extent: Extent) -> ResourceIndex {
    out.add(Resource { serves: Some(Key::table(table)), ..Resource::new(kind, name, extent) })
}
