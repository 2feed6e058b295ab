//! Ties each entity to its tables, and each of its fields to a column and to the entities that it holds.

use std::collections::BTreeMap;

use blastline_model::code::Traits;
use blastline_model::{EdgeKind, Key};
use blastline_resolve::program::{Def, Scope};

use super::{Cause, names};
use crate::format::actions::data::Mapping;
use crate::matcher::Matcher;

/// The names that each entity's own table may have. One that only passes fields on to others has none.
pub(super) type Tables = BTreeMap<Def, Vec<String>>;

impl<'a> Matcher<'_, 'a> {
    pub(super) fn finish_entities(&mut self) -> Tables {
        let entities: Vec<_> = self.data.entities.iter().map(|(&def, it)| (def, it.cause)).collect();
        let tables: Tables =
            entities.iter().map(|&(def, cause)| (def, self.own_tables(def, cause))).collect();
        for (def, cause) in entities {
            let columns = std::mem::take(&mut self.entity(def, cause).columns);
            for table in &tables[&def] {
                self.need_key(def.into(), Key::table(table), cause);
                for (at, column) in &columns {
                    self.need_key(def.into(), Key::column(table, column), Cause { at: *at, ..cause });
                }
            }
            if self.program.def(def).kind.is_type() {
                self.wiring.data.mapped.push(def);
                self.tie_fields(def, cause, &tables);
            }
        }
        tables
    }

    fn own_tables(&mut self, def: Def, cause: Cause<'a>) -> Vec<String> {
        let (program, mapping, entity) = (self.program, &cause.model.mapping, &self.data.entities[&def]);
        let (table, name) = (entity.table, entity.name.unwrap_or(&program.def(def).name));
        let member = mapping.table_members.iter().find_map(|path| self.member_at(def, path));
        let value = member.and_then(|member| program.values(member).next());
        match table.or_else(|| self.literal(&value?.into()).map(names::bare)) {
            Some(table) if mapping.respells_names => names::spelled(&mapping.table_names, table, ""),
            Some(table) => vec![table.to_lowercase()],
            None if mapping.abstract_members.iter().any(|path| self.member_at(def, path).is_some()) => {
                Vec::new()
            }
            None => {
                names::spelled(&mapping.table_names, name, names::app(mapping, program.source(def.file).path))
            }
        }
    }

    /// A type's own member, by a path such as `Meta.db_table`.
    fn member_at(&self, class: Def, path: &'a str) -> Option<Def> {
        path.split('.')
            .try_fold(class, |owner, name| self.program.named(Scope::Owner(owner), name).first().copied())
    }

    /// An inherited field may be in the table of any class from the entity up to its own.
    fn tie_fields(&mut self, class: Def, cause: Cause<'a>, tables: &Tables) {
        let (program, mapping, mut homes) = (self.program, &cause.model.mapping, Vec::new());
        for owner in self.own_lineage(class) {
            homes.extend(tables.get(&owner).into_iter().flatten());
            for field in program.hierarchy.own_members(owner) {
                let Some(columns) = self.columns_of(field, mapping) else { continue };
                for (table, column) in
                    homes.iter().flat_map(|table| columns.iter().map(move |it| (table, it)))
                {
                    self.need_key(field.into(), Key::column(table, column), cause);
                }
                if owner == class || !tables.contains_key(&owner) {
                    self.wiring.data.mapped.extend((owner == class).then_some(field));
                    self.tie_relation(class, field, cause, tables);
                }
            }
        }
    }

    /// The names that a field's column may have. `None` for a member that the library does not store.
    pub(super) fn columns_of(&mut self, field: Def, mapping: &Mapping) -> Option<Vec<String>> {
        let (program, definition) = (self.program, self.program.def(field));
        if !self.is_field(field) || definition.is(Traits::STATIC) && !program.rules(field.file).dynamic_types
        {
            return None;
        }
        let (said, value) = (self.data.fields.get(&field).copied(), program.values(field).next());
        let maker = value.and_then(|it| program.name_of(program.invocation(it)?.0));
        let is_made =
            maker.is_some_and(|name| mapping.field_suffixes.iter().any(|it| name.ends_with(it.as_str())));
        let storage = said.or_else(|| (is_made || mapping.all_fields).then(Default::default))?;
        let tag = definition
            .decorators
            .first()
            .and_then(|&it| mapping.column_tag.as_ref()?.0.captures(program.literal(field.at(it))?));
        if let Some(tag) = tag {
            return Some(Vec::from_iter(tag.get(1).map(|name| name.as_str().to_lowercase())));
        }
        let keyed = value.filter(|_| mapping.column_key.is_some());
        let patterns = if storage.patterns.is_empty() { &mapping.column_names[..] } else { storage.patterns };
        Some(match storage.name.or_else(|| self.column_named(&keyed?.into(), mapping)) {
            _ if storage.is_absent => Vec::new(),
            Some(name) if mapping.respells_names => names::spelled(&mapping.column_names, name, ""),
            Some(name) => vec![name.to_lowercase()],
            None => names::spelled(patterns, &definition.name, ""),
        })
    }

    /// The entities that a field holds.
    pub(super) fn related(&mut self, field: Def, tables: &Tables) -> Vec<Def> {
        let value = self.tracer.evaluator.definition(field);
        self.types_in(&value).into_iter().filter(|it| tables.contains_key(it)).collect()
    }

    /// Reading the field loads what it holds. If it is eager, so does loading its owner.
    fn tie_relation(&mut self, class: Def, field: Def, cause: Cause<'a>, tables: &Tables) {
        let (definition, is_eager) =
            (self.program.def(field), self.data.fields.get(&field).is_some_and(|it| it.is_eager));
        let Some(at) = definition.declared.map(|it| field.at(it)).or(self.program.values(field).next())
        else {
            return;
        };
        for held in self.related(field, tables) {
            self.tie_from(field.into(), at, EdgeKind::DependsOn, held, cause.rule);
            if is_eager {
                self.tie_from(class.into(), at, EdgeKind::DependsOn, held, cause.rule);
            }
        }
    }
}
