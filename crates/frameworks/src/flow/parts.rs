//! Follows a value into records, struct literals, tuples and lists.

use blastline_model::NodeKind;
use blastline_model::code::Expr;
use blastline_resolve::program::At;
use blastline_resolve::value::Value;

use super::{BackStep, Open, Point, Tracer};
use crate::format::TextFunction;

impl Tracer<'_, '_> {
    /// The values under `key` in the records and struct literals that `object` may be.
    pub(super) fn entries(&mut self, object: &Point, key: &str) -> BackStep {
        if !matches!(
            self.evaluator.value(object.at),
            Value::Unknown | Value::Record(_) | Value::Object(_) | Value::Union(_)
        ) {
            return BackStep::End;
        }
        let open = self.step_to_open(object);
        let values: Vec<_> =
            self.sources(object).iter().filter_map(|record| self.entry(record, key)).collect();
        match open {
            _ if values.is_empty() => BackStep::End,
            Some(open) => BackStep::Open(open, values),
            None => BackStep::From(values),
        }
    }

    /// The parameter or loop that a value comes straight from.
    pub fn step_to_open(&mut self, point: &Point) -> Option<Open> {
        self.bounded(|this| match this.step(point, false) {
            BackStep::Open(open, _) => Some(open),
            BackStep::From(points) => this.step_to_open(points.first()?),
            _ => None,
        })
    }

    /// The value under `key` in a record, a struct literal, or a call's keyword arguments.
    pub fn entry(&mut self, record: &Point, key: &str) -> Option<Point> {
        let program = self.program;
        let (Expr::Record(entries)
        | Expr::New { arguments: entries, .. }
        | Expr::Call { arguments: entries, .. }) = program.form(record.at)
        else {
            return None;
        };
        let mut entries = program.items(record.at.file, entries);
        if let Some(entry) = entries
            .clone()
            .rfind(|&it| matches!(program.form(it), Expr::Entry { .. }) && program.name_of(it) == Some(key))
        {
            return Some(record.to(entry));
        }
        for spread in entries.clone().rev().filter(|&it| matches!(program.form(it), Expr::Spread(_))) {
            let found = self.bounded(|this| {
                this.sources(&record.to(spread)).iter().find_map(|inner| this.entry(inner, key))
            });
            if found.is_some() {
                return found;
            }
        }
        // A struct literal may give its fields in order, without their names.
        let (Expr::New { .. }, Value::Object(object)) =
            (program.form(record.at), self.evaluator.value(record.at))
        else {
            return None;
        };
        let is_struct = program.def(object.class).kind == NodeKind::Struct;
        let place = program
            .hierarchy
            .own_members(object.class)
            .filter(|&it| program.def(it).kind == NodeKind::Field)
            .position(|it| program.def(it).name == key)
            .filter(|_| is_struct)?;
        entries
            .nth(place)
            .filter(|&it| !matches!(program.form(it), Expr::Entry { .. }))
            .map(|it| record.to(it))
    }

    pub(super) fn place_of(&mut self, tuple: &Point, place: usize) -> BackStep {
        let (program, open) = (self.program, self.step_to_open(tuple));
        let values = self.sources(tuple).into_iter().filter_map(|source| match program.form(source.at) {
            Expr::Tuple(items) | Expr::List(items) => {
                program.items(source.at.file, items).nth(place).map(|it| source.to(it))
            }
            _ => (place == 0).then_some(source),
        });
        let values = values.collect();
        if let Some(open) = open { BackStep::Open(open, values) } else { BackStep::From(values) }
    }

    pub(super) fn element(&mut self, point: &Point, collection: At) -> BackStep {
        match point.context.get(Open::Element(collection)) {
            Some(item) => BackStep::From(vec![item.clone()]),
            None => BackStep::Open(Open::Element(collection), self.items(&point.to(collection))),
        }
    }

    /// The items of the lists that a value may be.
    pub fn items(&mut self, list: &Point) -> Vec<Point> {
        self.bounded(|this| {
            // A loop may take an iterator first, which has the items of what it came from.
            if let Expr::Implicit { object, .. } = this.program.form(list.at) {
                return this.items(&list.to(list.at.to(object)));
            }
            this.sources(list)
                .iter()
                .flat_map(|source| this.items_written(source).unwrap_or_default())
                .collect()
        })
    }

    /// The same, where a value that is no list is its own one item.
    pub fn items_or_self(&mut self, value: &Point) -> Vec<Point> {
        Some(self.items(value)).filter(|it| !it.is_empty()).unwrap_or_else(|| vec![value.clone()])
    }

    /// The items of a list that is written out at `list`; `None` if that is something else.
    pub fn items_written(&mut self, list: &Point) -> Option<Vec<Point>> {
        let program = self.program;
        let is_collection = |value: Value<'_>| match value {
            Value::Object(object) => {
                program.source(object.class.file).is_prelude || program.def(object.class).declared.is_some()
            }
            _ => false,
        };
        match program.form(list.at) {
            Expr::List(items) | Expr::Tuple(items) => {
                Some(program.items(list.at.file, items).map(|it| list.to(it)).collect())
            }
            Expr::Call { arguments, .. } if self.text_function(list.at) == Some(TextFunction::List) => {
                Some(program.items(list.at.file, arguments).map(|it| list.to(it)).collect())
            }
            Expr::New { arguments, .. } if is_collection(self.evaluator.value(list.at)) => {
                Some(program.items(list.at.file, arguments).map(|it| list.to(it)).collect())
            }
            _ => None,
        }
    }
}
