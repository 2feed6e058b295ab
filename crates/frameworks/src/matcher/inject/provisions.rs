//! Reads what is provided: under which keys and names, and as which objects.

use blastline_model::NodeKind;
use blastline_model::code::{Expr, Role, Traits};
use blastline_resolve::program::{At, Def};
use blastline_resolve::value::{Precision, Value};
use smol_str::{SmolStr, format_smolstr};

use super::marks::Marks;
use crate::flow::Point;
use crate::format::actions::inject::InjectAction;
use crate::format::{Action, Rule};
use crate::matcher::Matcher;
use crate::matcher::calls::Call;
use crate::matcher::identities::Identity;

pub(super) struct Provision<'a> {
    pub at: At,
    pub rule: SmolStr,
    pub keys: Vec<Identity<'a>>,
    /// Whether its keys were written out, as opposed to following from its type.
    pub is_keyed: bool,
    pub marks: Marks<'a>,
    pub only_by_name: bool,
    /// The annotated class or function, whose own name it also goes by.
    pub annotated: Option<Def>,
    pub supply: Supply<'a>,
}

#[derive(Default)]
pub(super) struct Supply<'a> {
    /// Instances of classes, and records.
    pub objects: Vec<Value<'a>>,
    /// Whether it can be no other.
    pub is_complete: bool,
    /// The function that makes it, or the variable that holds it.
    pub factory: Option<Def>,
    /// The type that it is declared to have.
    declared: Option<Value<'a>>,
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn provide(&mut self, call: &Call, rule: &'a Rule) {
        let Action::Inject(InjectAction::Provides { key, with, name, only_by_name, types_only }) =
            &rule.action
        else {
            return;
        };
        let (program, annotated) = (self.program, call.decorates(self.program));
        let named = self.pick(call, name);
        let (mut keys, mut given) = (self.pick(call, key), self.pick(call, with));
        let is_type = |it: &Point| program.expression(it.at).role == Role::Type;
        keys.retain(|it| !named.contains(it) && (is_type(it) || !types_only));
        given.retain(|it| !named.contains(it) && (is_type(it) || !types_only));
        let mut supplies = Vec::new();
        match (annotated, keys.first()) {
            (Some(def), _) => supplies.push(self.supply_by(def, &rule.label)),
            (None, Some(key)) => supplies.push(self.supply_at(given.last().unwrap_or(key), &rule.label)),
            (None, None) if key.is_none() && with.is_some() => {
                given.iter().for_each(|it| supplies.push(self.supply_at(it, &rule.label)));
            }
            (None, None) if *types_only => {}
            (None, None) => self.leave_open(call.callee),
        }
        // Where one argument is both the key and a value, the key is that value's type.
        let key = keys.first().filter(|it| given.last() != Some(it) || is_type(it));
        let asked_as = key.map(|it| self.tracer.evaluator.instance(it.at));
        if matches!(asked_as, Some(Value::Object(it)) if !self.is_of_repository(it.class)) {
            return;
        }
        let key = key.map(|it| self.key_at(it));
        if key == Some(None) {
            return self.leave_open(call.callee);
        }
        for supply in supplies {
            let mut marks = annotated.map(|it| self.marks_of_provider(it)).unwrap_or_default();
            self.add_names(&named, &mut marks);
            let keys = key.clone().flatten().map_or_else(|| self.keys_of(&supply), |key| vec![key]);
            let (at, rule, only_by_name) = (call.callee, rule.label.clone(), *only_by_name);
            let provision =
                Provision { at, rule, keys, is_keyed: key.is_some(), marks, only_by_name, annotated, supply };
            self.injection.provisions.push(provision);
        }
    }

    /// The providers that are written as records in a file.
    pub(in crate::matcher) fn provider_records(&mut self, file: u32) {
        let (program, rules) = (self.program, self.rules);
        for (model, shape) in
            rules.models(program, file).filter_map(|it| Some((it, it.provider_record.as_ref()?)))
        {
            for (at, expression) in program.source(file).expressions(file) {
                let Expr::Record(entries) = expression.form else { continue };
                let value = |key: &String| {
                    program.items(file, entries).find_map(|entry| match program.form(entry) {
                        Expr::Entry { value, .. } if program.name_of(entry) == Some(key) => {
                            Some((entry, at.to(value)))
                        }
                        _ => None,
                    })
                };
                let Some((entry, key)) = value(&shape.key) else { continue };
                let Some((_, given)) = shape.with.iter().find_map(value) else { continue };
                self.note(model, model.line_of("provider_record"), entry);
                let rule = format_smolstr!("{}: provider_record", model.name);
                let (keys, supply) = (self.identities(&key.into()), self.supply_at(&given.into(), &rule));
                // Such a factory's arguments are listed beside it, whatever their types.
                supply.factory.into_iter().for_each(|it| _ = self.injection.built.remove(&it));
                let (keys, marks) = (keys.unwrap_or_default(), Marks::default());
                let provision = Provision {
                    at: entry,
                    rule,
                    keys,
                    is_keyed: true,
                    marks,
                    only_by_name: false,
                    annotated: None,
                    supply,
                };
                self.injection.provisions.push(provision);
            }
        }
    }

    fn leave_open(&mut self, at: At) {
        let family = self.family_at(at);
        self.injection.open.extend((!self.is_test(at)).then_some(family));
    }

    /// The type that an argument names, or the token that it is.
    pub(super) fn key_at(&mut self, point: &Point) -> Option<Identity<'a>> {
        match self.tracer.evaluator.value(point.at) {
            // Where types are no values, one is named by making an instance of it.
            Value::Object(it)
                if matches!(self.program.form(point.at), Expr::Cast { .. } | Expr::New { .. })
                    && self.is_of_repository(it.class) =>
            {
                Some(Identity::Type(it.class))
            }
            _ => self.identities(point)?.pop().filter(Identity::is_whole),
        }
    }

    /// Its type, and all that this derives from.
    fn keys_of(&mut self, supply: &Supply<'a>) -> Vec<Identity<'a>> {
        let mut keys = Vec::new();
        for value in supply.declared.iter().chain(&supply.objects) {
            let types = match value {
                Value::Object(object) => self.tracer.evaluator.ancestors(object).collect(),
                other => vec![other.clone()],
            };
            for key in types.iter().filter_map(|it| self.identity_of_type(it)) {
                keys.extend((!keys.contains(&key)).then_some(key));
            }
        }
        keys
    }

    fn supply_at(&mut self, point: &Point, rule: &SmolStr) -> Supply<'a> {
        let value = self.tracer.evaluator.value(point.at);
        let wrapped = matches!(value, Value::Outside(_)) && self.program.invocation(point.at).is_some();
        let defined = match &value {
            Value::Type(inner) => inner.class(),
            Value::Function(def, _) => Some(*def),
            _ if wrapped => self.functions(point, 1).first().copied(),
            _ => None,
        };
        if let Some(def) = defined.filter(|&it| self.is_of_repository(it)) {
            return self.supply_by(def, rule);
        }
        let holder = self.tracer.definition_meant(point.at);
        let factory = holder.filter(|&it| self.is_of_repository(it) && !self.program.def(it).kind.is_type());
        let mut supply = Supply { factory, declared: Some(value), ..Supply::default() };
        supply.is_complete = self.add_objects(point.at, &mut supply.objects);
        supply
    }

    /// What a class or a factory supplies.
    fn supply_by(&mut self, def: Def, rule: &SmolStr) -> Supply<'a> {
        let (program, definition) = (self.program, self.program.def(def));
        if definition.kind.is_type() {
            self.build(def, rule);
            let object = Value::object(program.hierarchy.whole(def), Vec::new());
            let is_complete = definition.kind != NodeKind::Interface;
            return Supply { objects: vec![object], is_complete, ..Supply::default() };
        } else if !definition.kind.is_callable() {
            return Supply::default();
        }
        self.build(def, rule);
        self.promote([def], "(factory)");
        let declared = match self.tracer.evaluator.result(def) {
            Value::Tuple(results) => results.first().cloned(),
            result => Some(result),
        };
        let mut supply = Supply { factory: Some(def), declared, ..Supply::default() };
        // One without a body hands on its parameter.
        if let (true, [only]) = (definition.is(Traits::ABSTRACT), &definition.parameters[..]) {
            let given = program
                .binding(def.file, *only)
                .declared
                .map(|it| self.tracer.evaluator.instance(def.at(it)));
            supply.is_complete = given.is_some_and(|it| self.add_with_subtypes(&it, &mut supply.objects));
            return supply;
        }
        supply.is_complete = !definition.values.is_empty();
        for result in program.values(def) {
            supply.is_complete &= self.add_objects(result, &mut supply.objects);
        }
        for object in supply.objects.iter().filter(|_| !program.rules(def.file).subtypes_override) {
            // Where types have no constructors, a factory is one.
            if let Value::Object(made) = object {
                self.injection.initializers.push((def, made.class, rule.clone()));
            }
        }
        supply
    }

    /// Adds the objects that an expression may give. False if it may give others.
    fn add_objects(&mut self, at: At, objects: &mut Vec<Value<'a>>) -> bool {
        let (program, value) = (self.program, self.tracer.evaluator.value(at));
        let is_fresh = matches!(&value, Value::Object(it) if it.precision == Precision::Exact);
        match program.form(at) {
            Expr::Nothing => return true,
            Expr::Either(choices) => {
                let each: Vec<_> =
                    program.items(at.file, choices).map(|it| self.add_objects(it, objects)).collect();
                return !each.contains(&false);
            }
            Expr::Tuple(results) => {
                return program
                    .items(at.file, results)
                    .next()
                    .is_some_and(|it| self.add_objects(it, objects));
            }
            Expr::New { .. } | Expr::Call { .. } if is_fresh => {}
            _ if matches!(value, Value::Record(_)) => {}
            _ if program.rules(at.file).dynamic_types => {
                objects.extend(value.choices().iter().filter(|it| matches!(it, Value::Object(_))).cloned());
                return false;
            }
            _ => return self.add_with_subtypes(&value, objects),
        }
        objects.push(value);
        true
    }

    fn add_with_subtypes(&self, value: &Value<'a>, objects: &mut Vec<Value<'a>>) -> bool {
        let (program, Value::Object(object)) = (self.program, value) else { return false };
        if !self.is_of_repository(object.class) || program.def(object.class).kind == NodeKind::Interface {
            return false;
        }
        let subtypes = program.hierarchy.subtypes(object.class).iter().filter(|&&it| !program.is_test(it));
        objects.extend(subtypes.chain([&object.class]).map(|&it| Value::object(it, Vec::new())));
        true
    }
}
