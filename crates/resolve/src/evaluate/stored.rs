//! What variables, fields and collections are given, here or in other code.
//!
//! Unlike a parameter, such a place is shared by all who use it. So it holds all that any of them stores.
//!
//! ```text
//! EXPORTERS = {}                          a dict of CsvExporter, and of all else that is registered
//! def register(cls): EXPORTERS[cls.name] = cls
//! @register
//! class CsvExporter: ...
//! ```

use blastline_model::NodeKind;
use blastline_model::code::{BindingId, BindingKind, Expr, List, Role, Traits};
use blastline_model::gifts::Way;
use smallvec::SmallVec;

use super::{Evaluator, Meaning, SAMPLED_ITEMS};
use crate::gifts::Offer;
use crate::program::{At, Def};
use crate::value::{Object, Value};

/// How many items of a literal are read if the first ones are own, as in a table of classes.
const MAX_ITEMS: usize = 200;
/// How many expressions are read in search of the functions that one place holds.
const MAX_STEPS: usize = 400;

impl<'a> Evaluator<'_, 'a> {
    /// Any of a literal's items.
    pub(super) fn any_item(&mut self, file: u32, items: List) -> Value<'a> {
        let items = self.program.items(file, items);
        let first = Value::union(items.clone().take(SAMPLED_ITEMS).map(|it| self.value(it)));
        let is_table = items.len() > SAMPLED_ITEMS && self.is_own(&self.without_records(&first));
        if !is_table {
            return first;
        }
        Value::union(items.take(MAX_ITEMS).map(|it| self.value(it))).or_else(|| first)
    }

    /// The value of a variable or field that declares no type.
    pub(super) fn stored_in(&mut self, def: Def) -> Value<'a> {
        let (program, definition) = (self.program, self.program.def(def));
        let mut values: SmallVec<[Value<'a>; 2]> = SmallVec::new();
        for at in program.values(def).take(SAMPLED_ITEMS) {
            values.push(self.value(at));
            if self.needs_agreement() && program.relies_on(at).is_some() {
                values.push(self.given_at(at));
            }
        }
        let value = Value::union(values).widened();
        if !program.rules(def.file).dynamic_types
            || program.source(def.file).is_prelude
            || !self.follows_stores()
        {
            return value;
        }
        let assignments = match definition.kind {
            NodeKind::Variable => program.offers_in(def.file, Way::Assignment, &definition.name),
            _ if value.is_known() => Vec::new(),
            _ => program.offers(Way::Assignment, &definition.name, def),
        };
        let assigned = self.given_to(def, assignments);
        let value = if assigned.is_known() { Value::union([value, assigned]) } else { value };
        if !self.is_collection(&value) {
            return value;
        }
        let items = self.given_to(def, program.offers(Way::Item, &definition.name, def));
        self.with_items(value, &items)
    }

    fn given_at(&mut self, at: At) -> Value<'a> {
        let given = self.beyond().map_or(Value::Unknown, |beyond| beyond.own_value(at));
        self.without_records(&given).widened()
    }

    fn given_to(&mut self, holder: Def, offers: Vec<Offer>) -> Value<'a> {
        let values = self.accepted(holder, offers);
        Value::union(values.into_iter().map(|it| self.given_at(it)))
    }

    /// The values of those offers whose name means `holder`.
    fn accepted(&mut self, holder: Def, offers: Vec<Offer>) -> Vec<At> {
        let is_for_it =
            |offer: &Offer| self.plain().meanings(offer.at).iter().any(|it| it.def() == Some(holder));
        offers.into_iter().filter(is_for_it).filter_map(|offer| offer.value).collect()
    }

    /// A local's value, with what is later put into it.
    pub(super) fn filled(&mut self, file: u32, local: BindingId, value: Value<'a>) -> Value<'a> {
        let program = self.program;
        if !program.rules(file).dynamic_types || !self.is_collection(&value) {
            return value;
        }
        if let Some(known) = self.inflow.collections.get(&(file, local)) {
            return known.clone();
        }
        self.inflow.collections.insert((file, local), value.clone());
        let name = program.code(file).text(program.binding(file, local).name);
        let offers = program.offers_in(file, Way::LocalItem, name).into_iter();
        let items = offers.filter(|it| program.form(it.at) == Expr::Local(local)).filter_map(|it| it.value);
        let items = Value::union(items.map(|it| self.own_value(it)));
        let filled = self.with_items(value, &self.without_records(&items).widened());
        self.inflow.collections.insert((file, local), filled.clone());
        filled
    }

    fn is_collection(&self, value: &Value<'a>) -> bool {
        value.choices().iter().any(|it| match it {
            Value::Object(it) => {
                self.program.source(it.class.file).is_prelude
                    && !self.program.def(it.class).type_parameters.is_empty()
            }
            _ => matches!(it, Value::Record(_)),
        })
    }

    /// A table that is written out keeps its record after its type arguments, so that its keys can be read.
    pub(super) fn type_arguments<'o>(&self, object: &'o Object<'a>) -> &'o [Value<'a>] {
        let count = self.program.def(object.class).type_parameters.len();
        &object.arguments()[..count.min(object.arguments().len())]
    }

    fn with_items(&self, collection: Value<'a>, items: &Value<'a>) -> Value<'a> {
        if !items.is_known() {
            return collection;
        }
        Value::union(collection.choices().iter().map(|choice| match choice {
            Value::Object(object) if self.is_collection(choice) => {
                let mut arguments = self.type_arguments(object).to_vec();
                arguments.resize(self.program.def(object.class).type_parameters.len(), Value::Unknown);
                let last = arguments.pop().unwrap_or(Value::Unknown);
                arguments.push(Value::union([last, items.clone()]));
                Value::object(object.class, arguments)
            }
            Value::Record(record) => {
                let table = self.program.rules(record.file).builtins.table;
                Value::union([
                    choice.clone(),
                    self.builtin(record.file, table, vec![Value::Unknown, items.clone()]),
                ])
            }
            _ => choice.clone(),
        }))
    }

    /// The variable or field that a value is taken from, itself or as an item.
    pub(crate) fn holder_of(&mut self, mut at: At) -> Option<Def> {
        let program = self.program;
        for _ in 0..SAMPLED_ITEMS {
            at = at.to(match program.form(at) {
                Expr::Index { object, .. }
                | Expr::Implicit { object, .. }
                | Expr::Nth { tuple: object, .. } => object,
                Expr::Local(local) if program.binding(at.file, local).kind != BindingKind::Alias => {
                    program.binding(at.file, local).value?
                }
                Expr::Call { callee, .. } => {
                    let method = self.meanings(at.to(callee)).first().and_then(Meaning::def)?;
                    let Expr::Member { object, .. } = program.form(at.to(callee)) else { return None };
                    program.source(method.file).is_prelude.then_some(object)?
                }
                Expr::Name(_) | Expr::Member { .. } | Expr::Local(_) => {
                    let def = self.meanings(at).first().and_then(Meaning::def)?;
                    let holds = matches!(program.def(def).kind, NodeKind::Field | NodeKind::Variable);
                    return (holds && !program.source(def.file).is_prelude).then_some(def);
                }
                _ => return None,
            });
        }
        None
    }

    /// The functions that are stored in a variable or field, of which its declared type says nothing.
    pub(crate) fn functions_in(&mut self, holder: Def) -> Vec<Def> {
        let (program, name) = (self.program, self.program.def(holder).name.as_str());
        let offers = [Way::Assignment, Way::Item].map(|way| program.offers(way, name, holder)).concat();
        let mut pending = self.accepted(holder, offers);
        pending.extend(program.values(holder));
        self.add_constructor_arguments(holder, &mut pending);
        let (mut functions, mut seen) = (Vec::new(), Vec::new());
        while let Some(at) = pending.pop().filter(|_| seen.len() < MAX_STEPS) {
            if seen.contains(&at) {
                continue;
            }
            seen.push(at);
            if !self.add_sources(at, &mut pending) {
                for choice in self.own_value(at).choices() {
                    functions.extend(if let Value::Function(def, _) = choice { Some(*def) } else { None });
                }
            }
        }
        functions.sort_unstable();
        functions.dedup();
        functions
    }

    /// A constructor's parameter sets the field of its name, and without one an argument does.
    fn add_constructor_arguments(&mut self, field: Def, sources: &mut Vec<At>) {
        let (program, name) = (self.program, self.program.def(field).name.as_str());
        let Some(class) = program.owner(field) else {
            return;
        };
        let constructor =
            program.hierarchy.own_members(class).find(|&it| program.def(it).is(Traits::CONSTRUCTOR));
        if let Some(constructor) = constructor {
            let is_it = |&it: &BindingId| {
                program.code(constructor.file).text(program.binding(constructor.file, it).name) == name
            };
            if let Some(place) = program.def(constructor).parameters.iter().position(is_it) {
                for &call in self.calls_of(constructor).iter() {
                    sources.extend(self.argument(constructor, place, call));
                }
                return;
            }
        }
        let fields =
            program.hierarchy.own_members(class).filter(|&it| program.def(it).kind == NodeKind::Field);
        let is_plain = constructor.is_none()
            && (program.def(class).bases.is_empty() || program.def(class).kind == NodeKind::Struct);
        let own_place = fields.take_while(|&it| it != field).count();
        for offer in program.offers(Way::Argument, &program.def(class).name, class) {
            let Some((callee, arguments)) = program.invocation(offer.at) else { continue };
            let given = program.items(callee.file, arguments).enumerate().find(|&(place, it)| match program
                .form(it)
            {
                Expr::Entry { .. } => program.name_of(it) == Some(name),
                _ => is_plain && place == own_place,
            });
            sources.extend(
                given
                    .filter(|_| self.meanings(callee).iter().any(|it| it.def() == Some(class)))
                    .map(|it| it.1),
            );
        }
    }

    /// Adds the expressions whose functions the one at `at` passes on. False if it is of no such form.
    fn add_sources(&mut self, at: At, sources: &mut Vec<At>) -> bool {
        let program = self.program;
        match program.form(at) {
            Expr::Concat(items)
            | Expr::List(items)
            | Expr::Either(items)
            | Expr::Record(items)
            | Expr::New { arguments: items, .. } => {
                let items = program.items(at.file, items);
                sources.extend(items.filter(|&it| !matches!(program.expression(it).role, Role::FieldOf(_))));
            }
            Expr::Entry { value, .. } | Expr::Cast { value, .. } | Expr::Spread(value) => {
                sources.push(at.to(value))
            }
            Expr::Local(local) => {
                let binding = program.binding(at.file, local);
                sources.extend(binding.value.map(|it| at.to(it)));
                if let BindingKind::Parameter { function, place } = binding.kind {
                    for &call in self.calls_of(at.def(function)).iter() {
                        sources.extend(self.argument(at.def(function), place.into(), call));
                    }
                }
            }
            // A conversion to a function type, or a call of a function that makes one.
            Expr::Call { callee, arguments } => match self.value(at.to(callee)) {
                Value::Type(_) => sources.extend(program.items(at.file, arguments)),
                Value::Function(maker, _) if !program.def(maker).is(Traits::ABSTRACT) => {
                    sources.extend(program.values(maker))
                }
                _ => return false,
            },
            _ => return false,
        }
        true
    }
}
