//! Chooses the members that a rule runs on a type, and on the types of its parts.

use std::rc::Rc;

use blastline_model::NodeKind;
use blastline_model::code::{Definition, Traits};
use blastline_resolve::program::Def;

use super::Used;
use crate::format::actions::callbacks::{CallsBack, Fields};
use crate::matcher::Matcher;
use crate::matcher::wildcards::any_fits;

/// The most types that are followed from one, the nearest first.
const MAX_TYPES: usize = 64;
/// A value may be of any subtype. Beyond this many, the base says too little of which.
const MAX_SUBTYPES: usize = 8;

impl<'a> Matcher<'_, 'a> {
    pub(super) fn members_run(&mut self, class: Def, how: &'a CallsBack) -> Rc<[Used]> {
        let key = (std::ptr::from_ref(how).addr(), class);
        if let Some(known) = self.callbacks.run.get(&key) {
            return known.clone();
        }
        let (program, mut classes, mut used) = (self.program, vec![class], Vec::new());
        for next in 0..MAX_TYPES {
            let Some(&class) = classes.get(next) else { break };
            if self.has_base_among(class, &how.except) {
                continue;
            }
            let mut parts = Vec::new();
            for (member, holds_part) in self.members_chosen(class, how) {
                // An inner type holds options, which are read with it.
                if program.def(member).kind.is_type() {
                    used.extend(self.members_of(member).into_iter().map(|it| (it, false)));
                }
                let is_method = program.def(member).kind == NodeKind::Method;
                let can_be_overridden = is_method && !program.def(member).is(Traits::CONSTRUCTOR);
                used.push((member, can_be_overridden && program.owner(member) == Some(class)));
                parts.extend(if how.deep && holds_part { self.classes_held(member) } else { Vec::new() });
            }
            if how.deep {
                let (definition, subtypes) = (program.def(class), program.hierarchy.subtypes(class));
                // A type that is defined as a list of another has that as its part.
                parts.extend(if definition.declared.is_some() {
                    self.classes_held(class)
                } else {
                    Vec::new()
                });
                let is_open = definition.kind == NodeKind::Interface || definition.is(Traits::ABSTRACT);
                parts.extend(
                    subtypes
                        .iter()
                        .filter(|&&it| is_open && subtypes.len() <= MAX_SUBTYPES && !program.is_test(it)),
                );
            }
            for part in parts {
                classes.extend((!classes.contains(&part)).then_some(part));
            }
        }
        self.callbacks.run.entry(key).or_insert(used.into()).clone()
    }

    /// Each with whether it holds a part of the value.
    fn members_chosen(&mut self, class: Def, how: &CallsBack) -> Vec<(Def, bool)> {
        let (program, members) = (self.program, self.members_of(class));
        let is_marked = |member: Def, names: &[String]| {
            program.def(member).decorators.iter().any(|&it| self.is_among(member.at(it), names))
        };
        // A mark on a field or on its accessor leaves out both.
        let property = |member: Def| {
            let (name, prefixes) = (&program.def(member).name, program.rules(member.file).accessor_prefixes);
            let bare = prefixes.iter().find_map(|it| name.strip_prefix(it));
            bare.filter(|it| it.starts_with(char::is_uppercase)).unwrap_or(name).to_lowercase()
        };
        let ignored: Vec<_> =
            members.iter().filter(|&&it| is_marked(it, &how.except)).map(|&it| property(it)).collect();
        let chosen = members.iter().filter_map(|&member| {
            let definition = program.def(member);
            let (holds_part, is_annotated) = (holds_part(definition, how), is_marked(member, &how.annotated));
            let runs = match definition.is(Traits::CONSTRUCTOR) {
                true => how.constructors,
                false => any_fits(&how.members, &definition.name),
            };
            let is_ignored = !ignored.is_empty() && ignored.contains(&property(member));
            ((holds_part || runs || is_annotated) && !is_ignored).then_some((member, holds_part))
        });
        chosen.collect()
    }

    fn has_base_among(&mut self, class: Def, names: &[String]) -> bool {
        let program = self.program;
        let mut bases = self.own_lineage(class).into_iter().flat_map(|it| program.bases(it));
        bases.any(|base| self.is_among(base, names))
    }
}

fn holds_part(member: &Definition, how: &CallsBack) -> bool {
    let is_public = !member.is(Traits::PRIVATE);
    match member.kind {
        _ if member.is(Traits::STATIC | Traits::CONSTRUCTOR) => false,
        NodeKind::Field => how.fields.is_some_and(|it| is_public || it == Fields::All),
        kind => {
            kind.is_callable()
                && is_public
                && member.parameters.is_empty()
                && any_fits(&how.getters, &member.name)
                && (member.is(Traits::GETTER) || !how.getters.has("*"))
        }
    }
}
