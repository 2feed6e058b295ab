//! Reads what is asked for, and where the answer is put.

use blastline_model::NodeKind;
use blastline_model::code::{BindingId, Traits};
use blastline_resolve::frameworks::Holder;
use blastline_resolve::program::{At, Def};
use blastline_resolve::value::Value;

use super::marks::Marks;
use crate::format::Action;
use crate::format::actions::inject::InjectAction;
use crate::matcher::Matcher;
use crate::matcher::calls::Call;
use crate::matcher::identities::Identity;

/// What a container fills.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Socket {
    Field(Def),
    Parameter(Def, BindingId),
    /// The result of this call.
    Lookup(At),
}

pub(super) struct Ask<'a> {
    pub socket: Socket,
    pub at: At,
    pub key: Identity<'a>,
    /// The declared type; of a collection, that of its elements.
    pub wanted: Value<'a>,
    pub marks: Marks<'a>,
    /// The field's or parameter's name, by which some containers choose.
    pub own_name: &'a str,
    /// Whether it takes every provider of its key.
    pub takes_all: bool,
    /// Whether nothing but a container can fill it.
    pub is_sure: bool,
}

impl Socket {
    pub fn holder(self, matcher: &Matcher<'_, '_>) -> Holder {
        match self {
            Self::Field(def) | Self::Parameter(def, _) => def.into(),
            Self::Lookup(at) => Holder::around(matcher.program, at),
        }
    }
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn all_asks(&mut self) -> Vec<Ask<'a>> {
        let (program, mut asks) = (self.program, Vec::new());
        if self.injection.provisions.is_empty() {
            return asks;
        }
        for def in Vec::from_iter(self.injection.built.keys().copied()) {
            if program.def(def).kind.is_type() {
                self.asks_of_class(def, &mut asks);
            } else {
                self.asks_of_function(def, false, &mut asks);
            }
        }
        for function in std::mem::take(&mut self.injection.partly_built) {
            if !self.injection.built.contains_key(&function) {
                self.asks_of_function(function, true, &mut asks);
            }
        }
        for call in std::mem::take(&mut self.injection.lookups) {
            let (socket, calls) = (Socket::Lookup(call.point.at), std::slice::from_ref(&call));
            asks.extend(self.ask(socket, call.callee, None, calls).map(|it| it.0));
        }
        asks
    }

    /// A class without a constructor of its own is given the fields that nothing else sets.
    fn asks_of_class(&mut self, class: Def, asks: &mut Vec<Ask<'a>>) {
        let program = self.program;
        let members: Vec<_> = program.hierarchy.own_members(class).collect();
        let constructors: Vec<_> =
            members.iter().filter(|&&it| program.def(it).is(Traits::CONSTRUCTOR)).collect();
        constructors.iter().for_each(|&&it| self.asks_of_function(it, false, asks));
        let fills_fields = constructors.is_empty() && !program.rules(class.file).dynamic_types;
        let is_final = program.hierarchy.subtypes(class).iter().all(|&it| program.is_test(it));
        for &field in &members {
            let definition = program.def(field);
            if definition.kind != NodeKind::Field
                || definition.is(Traits::STATIC)
                || !definition.values.is_empty()
            {
                continue;
            }
            let declared = definition.declared.map(|it| field.at(it));
            let Some(at) = declared.or(definition.decorators.first().map(|&it| field.at(it))) else {
                continue;
            };
            let Some((ask, is_marked)) =
                self.ask(Socket::Field(field), at, declared, &self.decorators(field))
            else {
                continue;
            };
            let is_written = self.tracer.usage.writes(field).iter().any(|&it| !self.is_test(it));
            if is_marked || fills_fields && !is_written {
                let is_sure = !is_written
                    && (is_marked || is_final)
                    && self.is_left_to_container(class)
                    && self.is_left_to_container(field);
                asks.push(Ask { own_name: &definition.name, is_sure, ..ask });
            }
        }
    }

    fn asks_of_function(&mut self, function: Def, only_marked: bool, asks: &mut Vec<Ask<'a>>) {
        let (program, code) = (self.program, self.program.code(function.file));
        let is_sure = self.is_left_to_container(function);
        // A qualifier on a setter is its parameter's. On a factory it names what that makes.
        let is_setter =
            program.def(function).values.is_empty() && !program.def(function).is(Traits::ABSTRACT);
        let shared = if is_setter { self.decorators(function) } else { Vec::new() };
        for &parameter in &program.def(function).parameters {
            let binding = code.binding(parameter);
            let own = code.list(binding.decorators).iter();
            let mut annotations: Vec<_> =
                own.filter_map(|&it| Call::at(program, function.at(it).into())).collect();
            let declared = binding.declared.map(|it| function.at(it));
            let Some(at) = declared.or(annotations.first().map(|it| it.callee)) else { continue };
            annotations.extend(shared.iter().cloned());
            let found = self.ask(Socket::Parameter(function, parameter), at, declared, &annotations);
            let found = found.filter(|(_, is_marked)| *is_marked || !only_marked);
            asks.extend(found.map(|(ask, _)| Ask { own_name: code.text(binding.name), is_sure, ..ask }));
        }
    }

    /// The ask, and whether one of `calls` says that it is one. `None` if its key is not known.
    fn ask(
        &mut self,
        socket: Socket,
        at: At,
        declared: Option<At>,
        calls: &[Call],
    ) -> Option<(Ask<'a>, bool)> {
        let (mut marks, mut key, mut is_marked) = (self.marks_among(calls), None, false);
        let mut wanted = declared.map_or(Value::Unknown, |it| self.tracer.evaluator.instance(it));
        for call in calls {
            let Some((keys, name)) = self.action(call, |it| match it {
                Action::Inject(InjectAction::Asks { key, name }) => Some((key.as_ref(), name.as_ref())),
                _ => None,
            }) else {
                continue;
            };
            let named = self.pick(call, name);
            if let Some(point) = self.pick(call, keys).into_iter().find(|it| !named.contains(it)) {
                key = Some(self.key_at(&point)?);
                wanted = wanted.or_else(|| self.tracer.evaluator.instance(point.at));
            }
            self.add_names_in(call, name, &mut marks);
            is_marked = true;
        }
        let element = match &wanted {
            Value::Object(it) if !self.is_of_repository(it.class) => it.arguments().last().cloned(),
            _ => None,
        };
        let (takes_all, wanted) = (element.is_some(), element.unwrap_or(wanted));
        let key = key.or_else(|| self.identity_of_type(&wanted))?;
        Some((Ask { socket, at, key, wanted, marks, own_name: "", takes_all, is_sure: true }, is_marked))
    }
}
