//! Reads each registration: which wrappers it names, and what they go around.

use blastline_model::code::{Expr, Traits};
use blastline_model::{EdgeKind, NodeKind};
use blastline_resolve::program::{At, Def};
use blastline_resolve::seats::Seat;
use rustc_hash::{FxHashMap, FxHashSet};

use super::attributes::Policy;
use super::cover::{Cover, Layer};
use super::wrappers::Sought;
use super::{Registration, Selected};
use crate::flow::Point;
use crate::format::Arg;
use crate::format::actions::around::{Around, AroundAction, Wraps};
use crate::matcher::Matcher;
use crate::matcher::calls::Call;

/// What is kept from one registration to the next.
#[derive(Default)]
pub(super) struct Reading<'a> {
    pub policies: Vec<Policy<'a>>,
    parts: FxHashMap<(Def, &'a [String]), Vec<Def>>,
    /// The wrappers that code registers, and so says where they run.
    registered: FxHashSet<Def>,
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn read_layers(&mut self, registrations: &[Registration<'a>], cover: &mut Cover<'a>) {
        let mut reading = Reading { policies: self.policies(registrations, cover), ..Reading::default() };
        let (by_type, by_code): (Vec<_>, Vec<_>) =
            registrations.iter().partition(|it| matches!(it.selected, Selected::Type(_)));
        for registration in by_code.into_iter().chain(by_type) {
            let AroundAction::Wraps(wraps) = registration.action else { continue };
            if !wraps.attributes.is_empty() {
                self.read_attributes(registration, wraps, &mut reading, cover);
            } else if wraps.around != Around::Service || !self.is_test(registration.at) {
                self.read_layer(registration, wraps, &mut reading, cover);
            }
        }
    }

    fn read_layer(
        &mut self,
        it: &Registration<'a>,
        wraps: &'a Wraps,
        reading: &mut Reading<'a>,
        cover: &mut Cover<'a>,
    ) {
        let program = self.program;
        let mut bindings = Vec::new();
        if let (&Selected::Type(class), Around::Service) = (&it.selected, wraps.around) {
            let is_base = program.hierarchy.subtypes(class).iter().any(|&it| !program.is_test(it));
            let has_base_only = is_base && program.def(class).decorators.is_empty();
            if has_base_only || reading.registered.contains(&class) {
                return;
            }
            bindings = self.bindings_of(class, &wraps.bound_by);
        }
        let (points, mut wrappers) = self.named_wrappers(it, wraps, reading, cover);
        wrappers
            .retain(|&def| wraps.parameters.is_none_or(|count| program.def(def).parameters.len() == count));
        if !matches!(it.selected, Selected::Type(_)) && !self.is_test(it.at) {
            reading.registered.extend(&wrappers);
        }
        // A function that is written in place is named in reports only if it is a node.
        let in_place = points.iter().filter_map(|it| match program.form(it.at) {
            Expr::Definition(def) => Some(it.at.def(def)),
            _ => None,
        });
        self.promote(in_place.filter(|it| wrappers.contains(it)).collect::<Vec<_>>(), "middleware");
        let mut guards = match wraps.parameters {
            None => self.guards_among(&points, &wrappers, wraps.guards),
            Some(_) => Vec::new(),
        };
        guards.extend(
            it.call().filter(|_| wraps.default_policy.is_some()).and_then(|it| self.guard_called(it)),
        );
        let mut defs = self.parts_of(&wrappers, wraps, reading);
        if let (Selected::Variable(list), false) = (&it.selected, defs.is_empty()) {
            defs.push(*list);
        }
        if defs.is_empty() && guards.is_empty() {
            return;
        }
        let layer =
            cover.add(Layer { defs, guards, at: it.at, rule: it.rule, wraps: Some(wraps), attribute: None });
        let holders = match (wraps.around, &it.selected) {
            _ if !bindings.is_empty() => bindings,
            (Around::Definition, &Selected::Type(class)) => vec![class],
            (Around::Definition, _) if self.cover_as_argument(it.at, layer, cover) => return,
            (Around::Definition, _) => self.holders_of(it, &cover.layers[layer].defs),
            (Around::Class, _) => Vec::from_iter(program.around(it.at).find_map(|def| program.owner(def))),
            (Around::TypeArgument, &Selected::Type(class)) => self.type_arguments_of(class),
            _ => return self.cover_endpoints(it, wraps, layer, cover),
        };
        holders.into_iter().for_each(|def| cover.attach(layer, def));
    }

    pub(super) fn parts_of(
        &mut self,
        wrappers: &[Def],
        wraps: &'a Wraps,
        reading: &mut Reading<'a>,
    ) -> Vec<Def> {
        let (members, mut parts) = (&wraps.members[..], Vec::new());
        for &wrapper in wrappers {
            let known = reading.parts.entry((wrapper, members));
            parts.extend(known.or_insert_with(|| self.running_parts(wrapper, members)).iter());
        }
        parts
    }

    /// The values by which a registration names its wrappers, and those wrappers.
    fn named_wrappers(
        &mut self,
        it: &Registration<'a>,
        wraps: &'a Wraps,
        reading: &mut Reading<'a>,
        cover: &Cover<'a>,
    ) -> (Vec<Point>, Vec<Def>) {
        let program = self.program;
        if wraps.policy.is_some() || wraps.default_policy.is_some() {
            let named = it.call().map(|call| self.texts(call, &wraps.policy)).unwrap_or_default();
            let mut names: Vec<_> = named.into_iter().map(|it| it.text).collect();
            names.extend(wraps.default_policy.clone().filter(|_| names.is_empty()));
            let each = names.iter().map(|name| self.policy_wrappers(name, None, it, &mut reading.policies).1);
            return (Vec::new(), each.flatten().collect());
        }
        if let (Some(expression), Some(call)) = (&wraps.expression, it.call()) {
            return (Vec::new(), self.methods_in_expression(call, expression, cover));
        }
        let own = match (&it.selected, &wraps.with) {
            (&Selected::Type(class), _) => Some(class),
            (Selected::Call(call), None) if call.decorates_parameter(program).is_none() => {
                call.decorates(program).or_else(|| {
                    program
                        .around(it.at)
                        .filter(|&def| program.def(def).kind.is_callable())
                        .find(|&def| !program.def(def).is(Traits::HIDDEN))
                })
            }
            _ => None,
        };
        if let Some(own) = own {
            return (Vec::new(), vec![own]);
        }
        let mut points = self.given_values(it, wraps.with.as_ref());
        if points.is_empty() && wraps.or_declared_type {
            points.extend(self.declared_type_at(it.at).map(Point::from));
        }
        let wrappers = self.wrappers_at(&points, Sought { model: it.model, members: &wraps.members });
        (points, wrappers)
    }

    /// The values that `with` picks from what a rule selected.
    pub(super) fn given_values(&mut self, it: &Registration<'a>, with: Option<&Arg>) -> Vec<Point> {
        let (program, keys) = (self.program, with.map_or(&[][..], |it| &it.keys));
        match &it.selected {
            Selected::Call(call) => self.pick(call, with),
            Selected::Type(_) => Vec::new(),
            &Selected::Variable(def) if keys.is_empty() => self.values_of_variable(def),
            &Selected::Variable(def) => keys.iter().flat_map(|key| self.values_keyed_in(def, key)).collect(),
            Selected::Object => match self.record_around(it.at) {
                Some(record) => {
                    keys.iter().filter_map(|key| self.tracer.entry(&record.into(), key)).collect()
                }
                None => {
                    let assigned =
                        program.code(it.at.file).assignments.iter().filter(|one| one.0 == it.at.id);
                    assigned.map(|one| it.at.to(one.1).into()).collect()
                }
            },
        }
    }

    /// The record in which an expression is an entry's value.
    pub(super) fn record_around(&self, at: At) -> Option<At> {
        let entry =
            self.program.enclosing(at).filter(|&it| matches!(self.program.form(it), Expr::Entry { .. }))?;
        self.program.enclosing(entry).filter(|&it| matches!(self.program.form(it), Expr::Record(_)))
    }

    /// The type of the parameter or variable that a call is the default of, or a note on. Such notes are
    /// lowered just before their type.
    fn declared_type_at(&self, at: At) -> Option<At> {
        let program = self.program;
        if let Seat::Declared(class) = program.seat(at) {
            return Some(at.to(class));
        }
        let holder = program.def(program.around(at).next()?);
        if holder.values.contains(&at.id) {
            return holder.declared.map(|it| at.to(it));
        }
        let parameters = holder.parameters.iter().filter_map(|&it| program.binding(at.file, it).declared);
        let types = parameters.chain(holder.declared).chain(holder.values.iter().copied());
        types.filter(|&it| it > at.id).min().map(|it| at.to(it))
    }

    /// The definitions that a registration stands on or in. A call also makes the code around it depend on
    /// its wrappers, since that code may be far from any handler.
    fn holders_of(&mut self, it: &Registration<'a>, wrappers: &[Def]) -> Vec<Def> {
        let (program, mut holders) = (self.program, Vec::new());
        if let Some(decorated) = it.call().and_then(|call| call.decorates(program)) {
            return vec![self.subject_type_or_self(decorated)];
        }
        for def in program.around(it.at) {
            holders.push(def);
            if !program.def(def).is(Traits::HIDDEN) {
                break;
            }
        }
        let Some(&outer) = holders.last() else { return holders };
        let sets_up_class =
            program.def(outer).kind == NodeKind::Field || program.def(outer).is(Traits::CONSTRUCTOR);
        holders.extend(program.owner(outer).filter(|_| sets_up_class));
        for &wrapper in wrappers.iter().filter(|&&def| program.def(def).kind.is_callable()) {
            self.tie(it.at, EdgeKind::Calls, wrapper, it.rule);
        }
        holders
    }

    fn subject_type_or_self(&self, def: Def) -> Def {
        if self.program.def(def).kind.is_type() { self.subject_type(def) } else { def }
    }

    /// The repository's classes among the type arguments of a class's bases, near or far.
    fn type_arguments_of(&mut self, class: Def) -> Vec<Def> {
        let (program, mut found) = (self.program, Vec::new());
        for base in self.class_and_bases(class).into_iter().flat_map(|it| program.bases(it)) {
            if let Expr::Apply { arguments, .. } = program.form(base) {
                found.extend(
                    program.items(base.file, arguments).take(1).flat_map(|it| self.classes_meant_by(it)),
                );
            }
        }
        found
    }

    /// A class's annotations that are themselves annotated with one of `markers`.
    fn bindings_of(&mut self, class: Def, markers: &[String]) -> Vec<Def> {
        let annotations: Vec<Call> = if markers.is_empty() { Vec::new() } else { self.decorators(class) };
        let own: Vec<_> = annotations.iter().flat_map(|it| self.classes_meant_by(it.callee)).collect();
        own.into_iter().filter(|&it| self.is_annotated_as(it, markers)).collect()
    }
}
