//! The passes that fill the [hierarchy](crate::hierarchy), in the order in which they run.
//!
//! Each needs the tables of the one before. Finding (`attachments`, `descendants`) is apart from entering
//! (`attach`, `derive`), so that a memo can stand in for the finding.

use blastline_model::NodeKind;
use blastline_model::code::Traits;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::evaluate::Evaluator;
use crate::hierarchy::Bond;
use crate::program::{At, Def, Program, Scope};
use crate::reads::{Read, recorded_for_all};
use crate::value::Value;

/// Merges the parts of each partial type, and overload signatures with their implementation.
pub(crate) fn merge_namesakes(program: &mut Program<'_>) {
    let mut merged = Vec::new();
    for defs in program.names.values().filter(|defs| defs.len() > 1) {
        let same_home = |a: Def, b: Def| program.source(a.file).unit == program.source(b.file).unit;
        for &def in defs {
            let definition = program.def(def);
            let siblings = || defs.iter().copied().filter(|&it| same_home(it, def));
            let whole = if definition.is(Traits::PARTIAL) {
                let arity = |def: Def| {
                    program.rules(def.file).overloads.then(|| program.def(def).type_parameters.len())
                };
                let types =
                    || siblings().filter(|&it| program.def(it).kind.is_type() && arity(it) == arity(def));
                types().find(|&it| !program.def(it).is(Traits::PARTIAL)).or(types().next())
            } else if definition.is(Traits::ABSTRACT) && !program.rules(def.file).overloads {
                let twins = || {
                    siblings().filter(|&it| it.file == def.file && program.def(it).kind == definition.kind)
                };
                twins().find(|&it| !program.def(it).is(Traits::ABSTRACT)).or(twins().next())
            } else {
                None
            };
            merged.extend(whole.filter(|&whole| whole != def).map(|whole| (def, whole)));
        }
    }
    merged.sort_unstable();
    for (part, whole) in merged {
        program.hierarchy.merged.insert(part, whole);
        if program.def(part).kind.is_type() {
            program.hierarchy.blocks.entry(whole).or_default().push(part);
        }
    }
}

/// What a method or block that is declared apart belongs to.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Attachment<D = Def> {
    Own(D),
    Record(At),
    Foreign,
}

pub(crate) fn attachments(program: &Program<'_>, reads: &mut Vec<Read>) -> Vec<(Def, Attachment)> {
    recorded_for_all(0..program.sources.len() as u32, reads, |file| {
        let (source, mut evaluator) = (program.source(file), Evaluator::new(program, file));
        let apart = source.definitions(file).filter(|(_, it)| it.attached_to.is_some());
        let attachments = apart.filter_map(|(def, definition)| {
            let attachment = match evaluator.value(def.at(program.def(def).attached_to?)) {
                _ if definition.is(Traits::EXTENSION) => Attachment::Foreign,
                Value::Record(record) => Attachment::Record(record),
                Value::Function(function, _) => Attachment::Own(function),
                class => match class.instance().undisguised() {
                    Value::Object(it) if program.source(it.class.file).is_prelude == source.is_prelude => {
                        Attachment::Own(it.class)
                    }
                    _ => Attachment::Foreign,
                },
            };
            Some((def, attachment))
        });
        attachments.collect()
    })
}

/// Enters the attachments, and then gives every type its members.
pub(crate) fn attach(program: &mut Program<'_>, attachments: &[(Def, Attachment)]) {
    for &(def, attachment) in attachments {
        let (definition, family) = (program.def(def), program.rules(def.file).family);
        let is_block = definition.kind.is_type();
        match attachment {
            Attachment::Own(owner) => {
                program.hierarchy.attached.insert(def, owner);
                if is_block {
                    program.hierarchy.blocks.entry(owner).or_default().push(def);
                }
            }
            Attachment::Record(record) => {
                _ = program.hierarchy.record_members.insert((record, &definition.name), def)
            }
            Attachment::Foreign => {
                let defs = program.source(def.file).definitions(def.file);
                let inside =
                    defs.filter(|(_, it)| is_block && it.parent == Some(def.id) && !it.is(Traits::UNBOUND));
                for (def, definition) in inside.chain((!is_block).then_some((def, definition))) {
                    program.hierarchy.extensions.entry((family, &definition.name)).or_default().push(def);
                }
            }
        }
    }
    enter_members(program);
}

/// Each base, with each type that derives from it at any distance.
pub(crate) fn descendants(program: &Program<'_>, reads: &mut Vec<Read>) -> Vec<(Def, Def)> {
    recorded_for_all(0..program.file_count, reads, |file| {
        let (mut evaluator, mut pairs) = (Evaluator::new(program, file), Vec::new());
        let definitions = program.source(file).definitions(file);
        for (def, _) in definitions.filter(|(_, it)| it.kind.is_type() && it.kind != NodeKind::Message) {
            let lineage = evaluator.lineage(def);
            pairs.extend(
                lineage.iter().filter_map(|it| {
                    if let Value::Object(base) = it { Some((base.class, def)) } else { None }
                }),
            );
        }
        pairs
    })
}

/// Enters each type's subtypes.
pub(crate) fn derive(program: &mut Program<'_>, descendants: &[(Def, Def)]) {
    descendants.iter().for_each(|&(base, def)| program.hierarchy.subtypes.entry(base).or_default().push(def));
}

/// What the classes that derive from a library's declared types make known.
pub(crate) fn bonds(program: &Program<'_>, reads: &mut Vec<Read>) -> Vec<Bond<Def>> {
    let files = if program.has_libraries() { program.file_count } else { 0 };
    recorded_for_all(0..files, reads, |file| {
        let (mut evaluator, definitions) =
            (Evaluator::new(program, file), program.source(file).definitions(file));
        let classes = definitions.filter(|(_, it)| it.kind.is_type() && !it.bases.is_empty());
        classes.flat_map(|(class, _)| evaluator.bonds_of(class)).collect()
    })
}

pub(crate) fn bind(program: &mut Program<'_>, bonds: &[Bond<Def>]) {
    bonds
        .iter()
        .for_each(|bond| program.hierarchy.bonds.entry(bond.name.clone()).or_default().push(bond.clone()));
}

fn enter_members(program: &mut Program<'_>) {
    let mut members: FxHashMap<Def, Vec<Def>> = FxHashMap::default();
    for (file, source) in (0..).zip(&program.sources) {
        for (def, definition) in
            source.definitions(file).filter(|(_, it)| !it.is(Traits::TYPE_PARAMETER | Traits::EXTENSION))
        {
            let Some(owner) = program.owner(def).filter(|_| !definition.name.is_empty()) else {
                continue;
            };
            if !definition.is(Traits::UNBOUND) || definition.attached_to.is_some() {
                members.entry(owner).or_default().push(def);
            }
        }
    }
    for (&owner, defs) in &members {
        for &def in defs {
            let name = program.def(def).name.as_str();
            let named = program.names.entry((Scope::Owner(owner), name)).or_default();
            if !named.contains(&def) {
                named.push(def);
            }
        }
    }
    program.hierarchy.members = members;
}
