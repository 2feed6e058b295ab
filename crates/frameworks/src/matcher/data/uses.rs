//! Ties each query to its entity, to the fields that it names, and to the hooks that it runs.

use blastline_model::names::capitalised;
use blastline_model::schema::model_name;
use blastline_model::{EdgeKind, Key};
use blastline_resolve::evaluate::{Meaning, Want};
use blastline_resolve::frameworks::Holder;
use blastline_resolve::program::Def;
use blastline_resolve::value::Value;
use rustc_hash::FxHashMap;

use super::Cause;
use super::queries::{Pending, Target};
use super::ties::Tables;
use crate::matcher::Matcher;

impl<'a> Matcher<'_, 'a> {
    pub(super) fn tie_queries(&mut self, tables: &Tables) {
        let (program, mut named) = (self.program, FxHashMap::<_, Vec<_>>::default());
        tables.keys().for_each(|&def| named.entry(program.def(def).name.as_str()).or_default().push(def));
        for pending in std::mem::take(&mut self.data.queries) {
            let Pending { cause, from, .. } = pending;
            let near = |name: &str| {
                let all = named.get(name).map_or(&[][..], Vec::as_slice);
                let is_near = |it: &Def| program.source(it.file).unit == program.source(from.file).unit;
                let any_near = all.iter().any(is_near);
                Vec::from_iter(all.iter().copied().filter(|it| !any_near || is_near(it)))
            };
            let entities = match &pending.target {
                Target::Types(types) | Target::Derived(types, _) => types.clone(),
                Target::Text(text) => text.split(|it| !is_in_word(it)).flat_map(near).collect(),
                Target::Named(name) if !cause.model.mapping.table_names.is_empty() => near(name),
                Target::Named(name) => self.by_keys(&model_name(name), &pending),
                Target::Table(name) => self.by_keys(name, &pending),
            };
            for entity in entities.into_iter().filter(|it| tables.contains_key(it)) {
                self.tie_from(from, cause.at, EdgeKind::References, entity, cause.rule);
                self.tie_named_fields(entity, &pending, tables);
                self.run_hooks(entity, &pending);
                if cause.model.mapping.hooks_cascade && !pending.query.runs.is_empty() {
                    let fields = program.hierarchy.own_members(entity).filter(|&it| self.is_field(it));
                    for field in fields.collect::<Vec<_>>() {
                        self.related(field, tables)
                            .into_iter()
                            .for_each(|held| self.run_hooks(held, &pending));
                    }
                }
            }
        }
    }

    /// Ties a query straight to a table and its columns, where no type stands for them. Gives no entities.
    fn by_keys(&mut self, table: &str, pending: &Pending<'a>) -> Vec<Def> {
        self.need_key(pending.from, Key::table(table), pending.cause);
        for &(at, name) in pending.fields.iter().filter(|(_, name)| name.chars().all(is_in_word)) {
            self.need_key(pending.from, Key::column(table, name), Cause { at, ..pending.cause });
        }
        Vec::new()
    }

    fn tie_named_fields(&mut self, entity: Def, pending: &Pending<'a>, tables: &Tables) {
        let (program, cause) = (self.program, pending.cause);
        let owners = if matches!(pending.target, Target::Derived(..) | Target::Text(_)) {
            self.own_lineage(entity)
        } else {
            Vec::new()
        };
        for field in owners.into_iter().flat_map(|it| program.hierarchy.own_members(it)) {
            let name = program.def(field).name.as_str();
            let is_named = match &pending.target {
                Target::Derived(_, method) => {
                    method.split_once("By").is_some_and(|(_, rest)| has_property(rest, name))
                }
                Target::Text(text) => {
                    text.split('.').skip(1).any(|it| it.split(|it| !is_in_word(it)).next() == Some(name))
                }
                _ => false,
            };
            if is_named && self.is_field(field) {
                self.tie_from(pending.from, cause.at, EdgeKind::Accesses, field, cause.rule);
            }
        }
        for &(at, path) in &pending.fields {
            let path = path.trim_start_matches(['-', '+']);
            let steps = cause
                .model
                .mapping
                .path_separator
                .as_deref()
                .map_or(vec![path], |it| path.split(it).collect());
            let mut owner = Some(entity);
            for name in steps {
                let Some(class) = owner.filter(|_| !name.is_empty() && name.chars().all(is_in_word)) else {
                    break;
                };
                owner = self.tie_field(class, name, pending.from, Cause { at, ..cause }, tables);
            }
        }
    }

    /// Gives the entity that the field holds. A name that is no member may be a column whose field is gone.
    fn tie_field(
        &mut self,
        class: Def,
        name: &'a str,
        from: Holder,
        cause: Cause<'a>,
        tables: &Tables,
    ) -> Option<Def> {
        let members = self.tracer.evaluator.member(&Value::object(class, Vec::new()), name, Want::Value);
        if let Some(field) = members.first().and_then(Meaning::def) {
            self.tie_from(from, cause.at, EdgeKind::Accesses, field, cause.rule);
            return self.related(field, tables).first().copied();
        }
        let value = self.tracer.evaluator.value_of(&members);
        let held = self.types_in(&value).into_iter().find(|it| tables.contains_key(it));
        match held {
            Some(held) => self.tie_from(from, cause.at, EdgeKind::References, held, cause.rule),
            None => {
                tables[&class].iter().for_each(|table| self.need_key(from, Key::column(table, name), cause))
            }
        }
        held
    }

    fn run_hooks(&mut self, entity: Def, &Pending { cause, query, from, .. }: &Pending<'a>) {
        query.signals.iter().for_each(|signal| self.announce(cause.at, signal, entity, false));
        if query.runs.is_empty() {
            return;
        }
        let mut types = self.own_lineage(entity);
        let listeners =
            types.iter().filter_map(|it| self.data.entities.get(it)).flat_map(|it| it.listeners.clone());
        let listeners: Vec<_> = listeners.collect();
        types.extend(listeners);
        let heard = self.data.hooks.iter().filter(|hook| {
            query.runs.has(&hook.event)
                && (hook.types.is_empty() || hook.types.iter().any(|it| types.contains(it)))
        });
        let mut functions: Vec<_> = heard.map(|hook| hook.function).collect();
        for name in query.runs.iter() {
            let members =
                self.tracer.evaluator.member(&Value::object(entity, Vec::new()), name, Want::Anything);
            functions.extend(members.iter().filter_map(Meaning::def));
        }
        functions
            .into_iter()
            .for_each(|function| self.tie_from(from, cause.at, EdgeKind::Calls, function, cause.rule));
    }
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// Whether `PetIdAndDate` holds `petId`, as whole words.
fn has_property(words: &str, field: &str) -> bool {
    let property = capitalised(field);
    words
        .match_indices(&property)
        .any(|(at, _)| !words[at + property.len()..].starts_with(char::is_lowercase))
}
