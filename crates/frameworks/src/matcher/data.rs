//! Joins code to the tables and columns that it uses through a library.
//!
//! - An *entity* is a type, or else a variable, that stands for a table.
//! - A *query* is code that loads or stores an entity.
//!
//! ```text
//! class Plot(Record):              Plot needs the table `plots`
//!     area = Column()              Plot.area needs the column `plots.area`
//!     def before_save(self): ...
//!
//! def large():                     large references Plot, and accesses Plot.area
//!     return plots.where(area=9)
//! def add(plot):                   add references Plot, and calls Plot.before_save
//!     plots.store(plot)
//! ```
//!
//! What one file says of an entity may be completed by another. So rules only gather, and `finish_data` makes
//! the edges.

mod clients;
mod entities;
mod generated;
mod migrations;
mod names;
mod queries;
mod ties;
mod uses;

use std::collections::BTreeMap;

use blastline_model::Key;
use blastline_model::code::Traits;
use blastline_resolve::frameworks::{Holder, TableUse};
use blastline_resolve::program::{At, Def};
use blastline_resolve::value::Value;
use rustc_hash::FxHashMap;

use super::Matcher;
use super::calls::Call;
use crate::flow::Point;
use crate::format::actions::data::DataAction;
use crate::format::{Arg, Model, Rule};

/// How far into type arguments an entity is sought.
const MAX_NESTING: u32 = 3;

#[derive(Default)]
pub(super) struct Data<'a> {
    entities: BTreeMap<Def, entities::Entity<'a>>,
    fields: FxHashMap<Def, entities::Storage<'a>>,
    queries: Vec<queries::Pending<'a>>,
    hooks: Vec<queries::Listener>,
    steps: Vec<migrations::Step<'a>>,
    /// The name patterns that migrations gave fields, by name. They outlast the fields.
    former: FxHashMap<&'a str, &'a [String]>,
    generated: generated::Modules<'a>,
}

/// A rule, and the code that it selected.
#[derive(Clone, Copy)]
struct Cause<'a> {
    model: &'a Model,
    rule: &'a Rule,
    at: At,
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn act_on_data(
        &mut self,
        call: &Call,
        model: &'a Model,
        rule: &'a Rule,
        action: &'a DataAction,
    ) {
        let cause = Cause { model, rule, at: call.callee };
        match action {
            DataAction::Maps(_) if !model.mapping.generated_members.is_empty() => self.generates(call, cause),
            DataAction::Maps(maps) => self.maps(call, cause, maps),
            DataAction::Column(column) => self.stores(call, column),
            DataAction::Reads(query) | DataAction::Writes(query) => self.queries(call, cause, query),
            DataAction::Hook(hook) => self.lifecycle_hook(call, hook),
            DataAction::Migrates(step) => self.migrates(call, cause, step),
        }
    }

    /// `base` is the supertype by which the rule selected `class`.
    pub(super) fn data_type(
        &mut self,
        class: Def,
        base: &Value<'a>,
        model: &'a Model,
        rule: &'a Rule,
        action: &'a DataAction,
    ) {
        let Some(&first) = self.program.def(class).bases.first() else { return };
        let cause = Cause { model, rule, at: class.at(first) };
        match action {
            DataAction::Maps(_) => _ = self.entity(class, cause),
            DataAction::Reads(query) | DataAction::Writes(query) => {
                self.declares_queries(class, base, cause, query)
            }
            _ => {}
        }
    }

    /// What no call of a library's shows.
    pub(super) fn data_in(&mut self, file: u32) {
        self.collections_in(file);
        self.overridden_queries_in(file);
        self.generated_uses_in(file);
        self.generated_clients_in(file);
        self.handed_migrations_in(file);
    }

    pub(super) fn finish_data(&mut self) {
        let tables = self.finish_entities();
        self.tie_queries(&tables);
        self.finish_migrations(&tables);
        self.finish_generated();
    }

    /// The repository's types that a value is, or holds.
    fn types_in(&mut self, value: &Value<'a>) -> Vec<Def> {
        let (mut types, mut pending) = (Vec::new(), vec![(value.clone(), 0)]);
        while let Some((value, nesting)) = pending.pop() {
            for choice in value.choices().iter().map(Value::instance_or_self) {
                let mut objects = self.tracer.evaluator.declared_types(&choice);
                if let Value::Object(object) = choice {
                    let is_own = !self.program.source(object.class.file).is_prelude;
                    types.extend((is_own && !types.contains(&object.class)).then_some(object.class));
                    objects.insert(0, object);
                }
                let held = objects.iter().find(|it| !it.arguments().is_empty() && nesting < MAX_NESTING);
                pending.extend(
                    held.into_iter().flat_map(|it| it.arguments()).map(|it| (it.clone(), nesting + 1)),
                );
            }
        }
        types
    }

    /// The same, of what `arg` picks or else of the receiver.
    fn types_given(&mut self, call: &Call, arg: Option<&Arg>) -> Vec<Def> {
        let points =
            if arg.is_some() { self.pick(call, arg) } else { Vec::from_iter(call.receiver(self.program)) };
        let values: Vec<_> = points.iter().map(|it| self.tracer.evaluator.value(it.at)).collect();
        values.iter().flat_map(|it| self.types_in(it)).collect()
    }

    /// The string that is written at a point, or in the constant that it names.
    fn literal(&mut self, point: &Point) -> Option<&'a str> {
        let (program, sources) = (self.program, self.tracer.sources(point));
        let [source] = &sources[..] else { return None };
        program.literal(source.at).filter(|it| !it.is_empty())
    }

    /// The name that `arg` picks, without its quotes and its schema.
    fn name_given(&mut self, call: &Call, arg: Option<&Arg>) -> Option<&'a str> {
        self.pick(call, arg).iter().find_map(|it| self.literal(it)).map(names::bare)
    }

    fn is_field(&self, def: Def) -> bool {
        let definition = self.program.def(def);
        definition.kind == blastline_model::NodeKind::Field || definition.is(Traits::GETTER)
    }

    fn need_key(&mut self, from: Holder, key: Key, cause: Cause<'a>) {
        let at = match from
            .def
            .filter(|&id| self.is_field(Def { file: from.file, id }) || from.file != cause.at.file)
        {
            Some(id) => (from.file, self.program.def(Def { file: from.file, id }).extent.name),
            None => self.program.place(cause.at),
        };
        self.wiring.data.uses.push(TableUse { from, at, key, rule: cause.rule.label.clone() });
    }
}
