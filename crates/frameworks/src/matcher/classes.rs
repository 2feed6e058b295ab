//! The repository's classes: which one an expression means, its bases, and the members that it has.

use blastline_model::code::Traits;
use blastline_resolve::program::{At, Def, Program};
use blastline_resolve::value::Value;
use rustc_hash::FxHashSet;

use super::Matcher;

/// A type's methods that other code may call.
pub(super) fn public_methods(program: &Program<'_>, class: Def) -> Vec<Def> {
    let is_public = |def: &Def| {
        let it = program.def(*def);
        it.kind.is_callable() && !it.is(Traits::PRIVATE | Traits::CONSTRUCTOR) && !it.name.starts_with('_')
    };
    program.hierarchy.own_members(class).filter(is_public).collect()
}

impl<'a> Matcher<'_, 'a> {
    /// A class and the repository's own bases of it, nearest first.
    pub(super) fn own_lineage(&mut self, class: Def) -> Vec<Def> {
        let lineage = self.tracer.evaluator.lineage(class);
        let bases = lineage.iter().filter_map(Value::class);
        std::iter::once(class).chain(bases).filter(|it| !self.program.source(it.file).is_prelude).collect()
    }

    /// The same, without the bases that are generated from a contract.
    pub(super) fn class_and_bases(&mut self, class: Def) -> Vec<Def> {
        let bases = self
            .own_lineage(class)
            .into_iter()
            .filter(|&it| it != class && !self.program.source(it.file).is_stub);
        std::iter::once(class).chain(bases).collect()
    }

    /// The members that a class really has: its own, and those that it inherits and does not replace.
    pub(super) fn members_had(&mut self, class: Def) -> Vec<Def> {
        let (program, mut found, mut nearer) = (self.program, Vec::new(), FxHashSet::default());
        for owner in self.own_lineage(class) {
            let name = |def: Def| program.def(def).name.as_str();
            let first = found.len();
            found.extend(program.hierarchy.own_members(owner).filter(|&it| !nearer.contains(name(it))));
            nearer.extend(found[first..].iter().map(|&it| name(it)));
        }
        found
    }

    /// The same, but a member is replaced only by one of its own kind in a subtype. Of two bases that are
    /// not related, both count, since each may pass a call on to the other.
    pub(super) fn members_of(&mut self, class: Def) -> Vec<Def> {
        let (program, mut members) = (self.program, Vec::<Def>::new());
        let mut nearer: Vec<(Def, Vec<Def>)> = Vec::new();
        for owner in self.own_lineage(class) {
            let is_overridden = |member: &Def| {
                let definition = program.def(*member);
                let is_alike = |it: &Def| program.def(*it).kind == definition.kind;
                let mut subtypes = nearer.iter().filter(|(_, bases)| bases.contains(&owner));
                subtypes.any(|&(subtype, _)| program.members(subtype, &definition.name).iter().any(is_alike))
            };
            members.extend(program.hierarchy.own_members(owner).filter(|it| !is_overridden(it)));
            nearer.push((owner, self.own_lineage(owner)));
        }
        members
    }

    pub(super) fn member_named(&mut self, class: Def, name: &str) -> Option<Def> {
        self.members_had(class).into_iter().find(|&it| self.program.def(it).name == name)
    }

    /// A class's methods of some names, or with none all that are not private. Overridden ones are left out.
    pub(super) fn methods_named(&mut self, class: Def, names: &[String]) -> Vec<Def> {
        let (program, mut methods) = (self.program, Vec::<Def>::new());
        for owner in self.class_and_bases(class) {
            let is_wanted = |&def: &Def| {
                let it = program.def(def);
                let is_named = names.iter().any(|name| *name == it.name);
                let is_same = |&other: &Def| {
                    let other = program.def(other);
                    other.name == it.name && other.parameters.len() == it.parameters.len()
                };
                it.kind.is_callable()
                    && (is_named || names.is_empty() && !it.is(Traits::PRIVATE))
                    && !methods.iter().any(is_same)
            };
            let own: Vec<_> = program.hierarchy.own_members(owner).filter(is_wanted).collect();
            methods.extend(own);
        }
        methods
    }

    /// The repository's class that an expression names.
    pub(super) fn class_named_at(&mut self, at: At) -> Option<Def> {
        let Value::Type(inner) = self.tracer.evaluator.value(at) else { return None };
        let Value::Object(object) = &*inner else { return None };
        Some(object.class).filter(|it| !self.program.source(it.file).is_prelude)
    }

    /// The repository's classes that an expression names, or gives an instance of.
    pub(super) fn classes_meant_by(&mut self, at: At) -> Vec<Def> {
        let value = self.tracer.evaluator.value(at);
        let instance = |it: &Value<'a>| if let Value::Type(_) = it { it.instance() } else { it.clone() };
        let classes = value.choices().iter().map(instance);
        let classes = classes.filter_map(|it| it.class());
        classes.filter(|it| !self.program.source(it.file).is_prelude).collect()
    }
}
