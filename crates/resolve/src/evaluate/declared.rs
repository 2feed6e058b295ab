//! The values of locals, definitions and `this`, and of generic types once applied.

use blastline_model::NodeKind;
use blastline_model::code::{BindingId, BindingKind, Expr, List, Traits};
use smallvec::SmallVec;

use super::{Evaluator, Meaning, cached};
use crate::program::{At, Def};
use crate::seats::Seat;
use crate::value::{Object, Precision, Substitution, Value};

impl<'a> Evaluator<'_, 'a> {
    pub(super) fn local(&mut self, file: u32, id: BindingId) -> Value<'a> {
        let binding = self.program.binding(file, id);
        let at = |id| At { file, id };
        let declared = binding.declared.map_or(Value::Unknown, |class| self.instance(at(class)));
        let assigned = |this: &mut Self| binding.value.map_or(Value::Unknown, |value| this.value(at(value)));
        match binding.kind {
            _ if declared.is_known() => declared,
            BindingKind::Parameter { function, place } => {
                let expected = self.expected_parameter(Def { file, id: function }, place.into());
                let own = expected.or_else(|| assigned(self).widened()).or_else(|| Value::Unknown);
                let is_open = binding.declared.is_none() && self.program.rules(file).dynamic_types;
                if is_open { self.parameter(Def { file, id: function }, place.into(), own) } else { own }
            }
            BindingKind::Update(first) if self.program.rules(file).dynamic_types => {
                match self.local(file, first) {
                    fixed @ Value::Object(_) if self.program.binding(file, first).declared.is_some() => fixed,
                    earlier => assigned(self).or_else(|| earlier.widened()),
                }
            }
            BindingKind::Update(first) => self.local(file, first).widened().or_else(|| assigned(self)),
            BindingKind::Variable | BindingKind::Alias => assigned(self),
        }
    }

    /// The value of a definition's name, in terms of its owner's type parameters.
    pub fn definition(&mut self, def: Def) -> Value<'a> {
        cached!(self.definitions, def, Value::Unknown, {
            let (program, definition) = (self.program, self.program.def(def));
            let declared = |this: &mut Self| {
                definition.declared.map_or(Value::Unknown, |class| this.instance(def.at(class)))
            };
            let value = match definition.kind {
                NodeKind::Module => {
                    program.modules.of(def.file, Some(def.id)).map_or(Value::Unknown, Value::Module)
                }
                _ if definition.is(Traits::TYPE_PARAMETER) => Value::Parameter(def).into_type(),
                _ if definition.is(Traits::ALIAS) => declared(self).into_type(),
                kind if kind.is_type() => Value::object(program.hierarchy.whole(def), Vec::new()).into_type(),
                _ if definition.is(Traits::GETTER) => self.result(def),
                NodeKind::Function | NodeKind::Method | NodeKind::Macro | NodeKind::RpcDeclaration => {
                    Value::Function(def, Substitution::default())
                }
                NodeKind::EnumValue => definition
                    .parent
                    .map_or(Value::Unknown, |owner| Value::object(def.sibling(owner), Vec::new())),
                _ => declared(self).or_else(|| self.stored_in(def)).or_else(|| Value::Unknown),
            };
            self.as_seen(def, value)
        })
    }

    pub(super) fn this(&mut self, at: At) -> Value<'a> {
        let (program, mut is_static) = (self.program, false);
        for def in program.around(at) {
            let definition = program.def(def);
            let this = match definition.attached_to {
                Some(owner) => match self.value(def.at(owner)) {
                    record @ Value::Record(_) => record,
                    class if definition.is(Traits::EXTENSION) => class.instance(),
                    class => class.instance().with_precision(Precision::Receiver),
                },
                None if definition.kind.is_type()
                    && !definition.is(Traits::TYPE_PARAMETER | Traits::ALIAS) =>
                {
                    self.receiver(def)
                }
                None if definition.is(Traits::OWN_THIS) => return self.record_around(def),
                None => {
                    is_static |= definition.is(Traits::STATIC) && program.rules(at.file).dynamic_types;
                    continue;
                }
            };
            return if is_static { this.into_type() } else { this };
        }
        Value::Unknown
    }

    /// An instance of a class, as its own methods see it.
    pub fn receiver(&mut self, class: Def) -> Value<'a> {
        let class = self.program.hierarchy.whole(class);
        let parameters =
            self.program.def(class).type_parameters.iter().map(|&it| self.instance(class.at(it)));
        Value::object(class, parameters.collect()).with_precision(Precision::Receiver)
    }

    fn record_around(&self, function: Def) -> Value<'a> {
        match self.program.seat_of(function) {
            Seat::In(entry) => match self.program.seat(function.at(entry)) {
                Seat::In(record) if matches!(self.program.form(function.at(record)), Expr::Record(_)) => {
                    Value::Record(function.at(record))
                }
                _ => Value::Unknown,
            },
            _ => Value::Unknown,
        }
    }

    pub(super) fn parent_of_this(&mut self, at: At) -> Value<'a> {
        match self.this(at) {
            Value::Object(object) => Value::Object(Object { precision: Precision::Inherited, ..object }),
            class @ Value::Type(_) => class.instance().with_precision(Precision::Inherited),
            _ => Value::Unknown,
        }
    }

    /// The parameters that a generic definition takes, in order.
    pub(super) fn type_parameters(&mut self, def: Def) -> SmallVec<[Option<Def>; 2]> {
        let parameters = self.program.def(def).type_parameters.iter().map(|&it| self.instance(def.at(it)));
        parameters
            .map(|it| if let Value::Parameter(parameter) = it { Some(parameter) } else { None })
            .collect()
    }

    pub(super) fn bind_parameters(&mut self, def: Def, arguments: &[Value<'a>]) -> Vec<(Def, Value<'a>)> {
        if arguments.is_empty() {
            return Vec::new();
        }
        let pairs = self.type_parameters(def).into_iter().zip(arguments);
        pairs.filter_map(|(parameter, argument)| Some((parameter?, argument.clone()))).collect()
    }

    pub(super) fn applied(&mut self, generic: At, arguments: List) -> Value<'a> {
        let value = self.value(generic);
        let arguments: Vec<_> =
            self.program.items(generic.file, arguments).map(|it| self.instance(it)).collect();
        if let Value::Outside(outside) = &value
            && let Some(applied) = self.apply_declared(outside, &arguments)
        {
            return applied;
        }
        let alias = self
            .meanings(generic)
            .first()
            .and_then(Meaning::def)
            .filter(|&def| self.program.def(def).is(Traits::ALIAS));
        match (&value, alias.filter(|&alias| !self.program.def(alias).type_parameters.is_empty())) {
            (_, Some(def)) | (&Value::Function(def, _), _) => {
                Substitution::new(self.bind_parameters(def, &arguments)).apply(&value)
            }
            (Value::Outside(outside), _) => {
                let wrapped =
                    self.builtin(generic.file, self.rules(generic.file).builtins.wrapper, arguments.clone());
                let wraps_own = matches!(&arguments[..], [Value::Object(_)]) && wrapped.is_known();
                Value::union(
                    [outside.blurred().into()].into_iter().chain(wraps_own.then(|| wrapped.into_type())),
                )
            }
            _ => match value.instance() {
                Value::Object(object) => Value::object(object.class, arguments).into_type(),
                _ => value,
            },
        }
    }
}
