//! Follows what a container supplies into fields, and to the calls that are made on it.

use std::collections::BTreeSet;

use blastline_model::code::{BindingKind, Expr, Traits};
use blastline_model::{EdgeKind, NodeKind};
use blastline_resolve::evaluate::{Meaning, Want};
use blastline_resolve::frameworks::Dispatch;
use blastline_resolve::program::{At, Def};
use rustc_hash::{FxHashMap, FxHashSet};

use super::asks::Socket;
use super::choice::{Binding, classes_among};
use crate::matcher::Matcher;

/// How many locals and fields a supplied object is followed through.
const MAX_HOLDERS: u8 = 4;

type Bound<'b, 'a> = FxHashMap<Socket, &'b Binding<'a>>;

impl<'a> Matcher<'_, 'a> {
    pub(super) fn apply_bindings(&mut self, bindings: &[Binding<'a>]) {
        let program = self.program;
        let bindings = bindings.iter().filter(|it| !it.is_plain || !it.makers.is_empty());
        let mut bound: Bound<'_, 'a> = bindings.clone().map(|it| (it.socket, it)).collect();
        let (mut files, mut to_scan) = (BTreeSet::new(), BTreeSet::new());
        for binding in bindings {
            let holder = binding.socket.holder(self);
            for (maker, flags, rule) in &binding.makers {
                self.bind_to(holder, binding.at, (EdgeKind::References, *flags), *maker, rule);
            }
            // A factory may fill a type whose fields and methods are in other files.
            let made = self.injection.initializers.iter().filter(|it| holder == it.0.into());
            let members = made.flat_map(|it| program.hierarchy.own_members(it.1));
            let own: Vec<_> = members.map(|it| it.file).chain([holder.file]).collect();
            to_scan.extend(own.iter().copied().filter(|_| !binding.is_plain));
            files.extend(own);
        }
        let mut names = FxHashSet::default();
        for (field, definition) in files.into_iter().flat_map(|file| program.source(file).definitions(file)) {
            let is_field = definition.kind == NodeKind::Field;
            let Some(binding) = is_field.then(|| self.binding_in(field, &bound, MAX_HOLDERS)).flatten()
            else {
                continue;
            };
            names.insert(definition.name.as_str());
            if bound.insert(Socket::Field(field), binding).is_none() {
                for (maker, flags, rule) in &binding.makers {
                    self.bind_to(field.into(), binding.at, (EdgeKind::References, *flags), *maker, rule);
                }
            }
        }
        for (at, expression) in to_scan.into_iter().flat_map(|file| program.source(file).expressions(file)) {
            let Expr::Member { object, .. } = expression.form else { continue };
            let object = at.to(object);
            let is_named = matches!(program.form(object), Expr::Name(_) | Expr::Member { .. });
            if (!is_named || program.name_of(object).is_some_and(|it| names.contains(it)))
                && let Some(binding) = self.binding_at(object, &bound, MAX_HOLDERS).filter(|it| !it.is_plain)
            {
                self.bind_use(at, binding);
            }
        }
    }

    /// What a field holds, if it is filled by a container, or given only what is.
    fn binding_in<'b>(&mut self, field: Def, bound: &Bound<'b, 'a>, depth: u8) -> Option<&'b Binding<'a>> {
        if let Some(&binding) = bound.get(&Socket::Field(field)) {
            return Some(binding);
        }
        let program = self.program;
        let mut values: Vec<_> = self.tracer.held_by(field).into_iter().map(|it| it.at).collect();
        values.sort_unstable();
        values.dedup();
        match values[..] {
            [only] => self.binding_at(only, bound, depth.checked_sub(1)?),
            // A constructor's parameter may itself declare the field.
            [] => {
                let (definition, code) = (program.def(field), program.code(field.file));
                let mut members = program.hierarchy.own_members(program.owner(field)?);
                let constructor = members.find(|&it| {
                    let it = (it.file == field.file).then(|| program.def(it));
                    it.is_some_and(|it| {
                        it.is(Traits::CONSTRUCTOR) && it.extent.holds(definition.extent.name.line)
                    })
                })?;
                let mut parameters = program.def(constructor).parameters.iter();
                let &parameter =
                    parameters.find(|&&it| code.text(code.binding(it).name) == definition.name)?;
                bound.get(&Socket::Parameter(constructor, parameter)).copied()
            }
            _ => None,
        }
    }

    fn binding_at<'b>(&mut self, at: At, bound: &Bound<'b, 'a>, depth: u8) -> Option<&'b Binding<'a>> {
        let program = self.program;
        let inner = match program.form(at) {
            Expr::Call { .. } => return bound.get(&Socket::Lookup(at)).copied(),
            Expr::Local(local) => match program.binding(at.file, local).kind {
                BindingKind::Parameter { function, .. } => {
                    return bound.get(&Socket::Parameter(at.def(function), local)).copied();
                }
                BindingKind::Variable => at.to(program.binding(at.file, local).value?),
                _ => return None,
            },
            Expr::Name(_) | Expr::Member { .. } => {
                let field = self.tracer.definition_meant(at);
                return self.binding_in(
                    field.filter(|&it| program.def(it).kind == NodeKind::Field)?,
                    bound,
                    depth,
                );
            }
            // The other branch of `given ?? throw ..` gives nothing.
            Expr::Either(choices) => {
                let mut choices = program.items(at.file, choices).filter(|it| it.id.known().is_some());
                choices.next().filter(|_| choices.next().is_none())?
            }
            _ => return None,
        };
        self.binding_at(inner, bound, depth.checked_sub(1)?)
    }

    /// Ties one use of a member to the supplied objects' own, and spares it the others.
    fn bind_use(&mut self, at: At, binding: &Binding<'a>) {
        let (program, usage) = (self.program, self.tracer.usage);
        let Some(name) = program.name_of(at) else { return };
        let declared = self.tracer.definition_meant(at);
        let declared = declared.filter(|&it| self.is_of_repository(it)).map(|it| program.hierarchy.whole(it));
        let overrides = declared.map_or(&[][..], |it| usage.overrides(it));
        let mut run = Vec::new();
        for object in &binding.objects {
            let members = self.tracer.evaluator.member(object, name, Want::Value);
            let members = members.iter().filter_map(Meaning::def).map(|it| program.hierarchy.whole(it));
            let mut members: Vec<_> = members
                .filter(|&it| self.is_of_repository(it) && program.def(it).kind.is_callable())
                .collect();
            // Of several overloads, the one that the declared method stands for.
            if program.rules(at.file).overloads && declared.is_some() {
                members.retain(|it| overrides.contains(it));
            }
            run.extend(members.into_iter().map(|it| (it, std::slice::from_ref(object))));
        }
        let is_spared = |it: &Def| !program.is_test(*it) && run.iter().all(|(own, _)| own != it);
        let narrowed = declared.filter(|_| binding.is_complete && overrides.iter().any(is_spared));
        if let Some(method) = narrowed {
            // A class that has the member without overriding it is accounted for by its tie alone.
            let apart = run.iter().filter(|(member, _)| *member != method && !overrides.contains(member));
            let apart: Vec<_> = apart.flat_map(|(_, object)| classes_among(object)).collect();
            let classes = classes_among(&binding.objects).filter(|it| !apart.contains(it));
            self.wiring.dispatches.insert((at, method), Dispatch::On(classes.collect()));
        }
        for (member, object) in run {
            if Some(member) != declared && (narrowed.is_some() || !overrides.contains(&member)) {
                self.promote([member], name);
                self.call_on(at, member, &Vec::from_iter(classes_among(object)), &binding.rule);
            }
        }
    }
}
