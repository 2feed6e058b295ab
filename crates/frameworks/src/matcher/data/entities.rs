//! Gathers the entities, and what is said of their tables and fields.

use blastline_model::EdgeKind;
use blastline_model::code::Expr;
use blastline_resolve::program::{At, Def};

use super::{Cause, names};
use crate::flow::Point;
use crate::format::Action;
use crate::format::actions::data::{Column, DataAction, Mapping, Maps};
use crate::matcher::Matcher;
use crate::matcher::calls::Call;
use crate::rulebook::Subject;

pub(super) struct Entity<'a> {
    pub cause: Cause<'a>,
    pub table: Option<&'a str>,
    /// What its table is named after, if not itself.
    pub name: Option<&'a str>,
    /// Those that are no fields, each with where it is declared.
    pub columns: Vec<(At, String)>,
    pub listeners: Vec<Def>,
}

/// What rules say of a field.
#[derive(Clone, Copy, Default)]
pub(super) struct Storage<'a> {
    pub name: Option<&'a str>,
    pub patterns: &'a [String],
    pub is_absent: bool,
    pub is_eager: bool,
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn entity(&mut self, def: Def, cause: Cause<'a>) -> &mut Entity<'a> {
        let (table, name, columns, listeners) = Default::default();
        self.data.entities.entry(def).or_insert(Entity { cause, table, name, columns, listeners })
    }

    pub(super) fn maps(&mut self, call: &Call, cause: Cause<'a>, maps: &'a Maps) {
        let program = self.program;
        let mut entities = Vec::from_iter(call.decorates(program));
        if entities.is_empty() {
            entities = self.types_given(call, maps.entity.as_ref());
        }
        if entities.is_empty() && maps.columns.is_some() {
            entities.extend(program.around(call.point.at).next());
        }
        let (table, name) =
            (self.name_given(call, maps.table.as_ref()), self.name_given(call, maps.name.as_ref()));
        let listeners = if maps.listeners.is_some() {
            self.types_given(call, maps.listeners.as_ref())
        } else {
            Vec::new()
        };
        let points = self.pick(call, maps.columns.as_ref());
        let columns: Vec<_> =
            points.iter().flat_map(|it| self.columns_at(it, &cause.model.mapping)).collect();
        for def in entities {
            let entity = self.entity(def, cause);
            (entity.table, entity.name) = (table.or(entity.table), name.or(entity.name));
            entity.columns.extend(columns.iter().cloned());
            entity.listeners.extend(&listeners);
        }
    }

    /// The columns that a record declares, or the one that a call does.
    fn columns_at(&mut self, point: &Point, mapping: &Mapping) -> Vec<(At, String)> {
        let (program, mut columns) = (self.program, Vec::new());
        for source in self.tracer.sources(point) {
            let Expr::Record(entries) = program.form(source.at) else {
                columns.extend(self.column_named(&source, mapping).map(|it| (source.at, it.to_owned())));
                continue;
            };
            for entry in program.items(source.at.file, entries) {
                let (Expr::Entry { value, .. }, Some(key)) = (program.form(entry), program.name_of(entry))
                else {
                    continue;
                };
                let spelled = match self.column_named(&source.to(entry.to(value)), mapping) {
                    Some(name) => vec![name.to_owned()],
                    None => names::spelled(&mapping.column_names, key, ""),
                };
                columns.extend(spelled.into_iter().map(|name| (entry, name)));
            }
        }
        columns
    }

    /// The name under the mapping's `column_key`, or with none the first argument of a chain of calls.
    pub(super) fn column_named(&mut self, declaration: &Point, mapping: &Mapping) -> Option<&'a str> {
        let name = match &mapping.column_key {
            Some(key) => self.tracer.entry(declaration, key)?,
            None => {
                let call = Call::at(self.program, declaration.clone())?;
                let first = call.chain_start(self.program);
                let mut arguments = first.arguments(self.program);
                arguments.next()?
            }
        };
        self.literal(&name)
    }

    pub(super) fn stores(&mut self, call: &Call, column: &'a Column) {
        let program = self.program;
        if !column.names.is_empty() {
            self.note_former(call.point.at, &column.names);
        }
        let field = if column.field.is_some() {
            self.pick(call, column.field.as_ref()).iter().find_map(|it| self.field_read_by(it.at))
        } else {
            program.around(call.point.at).next()
        };
        let Some(field) = field.filter(|&it| self.is_field(it)) else { return };
        let name = self.name_given(call, column.name.as_ref());
        let is_turned = call.arguments(program).any(|it| {
            let value =
                if let Expr::Entry { value, .. } = program.form(it.at) { it.at.to(value) } else { it.at };
            program.name_of(value).is_some_and(|name| column.unless.as_deref() == Some(name))
        });
        let storage = self.data.fields.entry(field).or_default();
        storage.name = name.or(storage.name);
        storage.is_absent |= column.absent;
        storage.is_eager |= column.eager != is_turned;
        if !column.names.is_empty() {
            storage.patterns = &column.names;
        }
    }

    /// The field in `it => it.field`.
    fn field_read_by(&mut self, function: At) -> Option<Def> {
        let Expr::Definition(id) = self.program.form(function) else { return None };
        self.tracer.evaluator.meanings(self.program.values(function.def(id)).next()?).first()?.def()
    }

    /// A field of a type that `object` selects is the rows of the entity that it holds, and names their table.
    pub(super) fn collections_in(&mut self, file: u32) {
        let program = self.program;
        for (field, definition) in program.source(file).definitions(file) {
            let Some(class) = definition.declared.map(|it| field.at(it)) else { continue };
            let is_rows = |name| self.rules.has(program, file, name);
            if !self.is_field(field) || !program.name_of(class).is_some_and(is_rows) {
                continue;
            }
            let rows = self.tracer.evaluator.instance(class);
            let Some(subject) = Subject::type_of(&rows) else { continue };
            for (model, rule) in self.rules.select(&mut self.tracer.evaluator, &subject) {
                if matches!(rule.action, Action::Data(DataAction::Maps(_)))
                    && !rule.selector.object.is_empty()
                {
                    self.note(model, rule.line, class);
                    for entity in self.types_in(&rows) {
                        self.entity(entity, Cause { model, rule, at: class }).name = Some(&definition.name);
                        self.tie(class, EdgeKind::DependsOn, entity, rule);
                    }
                }
            }
        }
    }
}
