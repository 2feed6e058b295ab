//! Puts types together: members and bases that are declared apart from their type, partial types,
//! overload signatures, and who derives from whom.

use blastline_model::NodeKind;
use blastline_model::code::Traits;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::contracts::field_for_accessor;
use crate::evaluate::Evaluator;
use crate::program::{At, Def, Program, Scope};
use crate::value::Value;

#[derive(Default)]
pub(crate) struct Hierarchy<'a> {
    /// The type that each method, `impl` block or partial type is attached to.
    attached: FxHashMap<Def, Def>,
    /// The same from the type's side, for the blocks only.
    blocks: FxHashMap<Def, Vec<Def>>,
    /// Definitions that are shown as another: a partial type's later parts, and overload signatures.
    merged: FxHashMap<Def, Def>,
    members: FxHashMap<Def, Vec<Def>>,
    /// Methods of types that are not the repository's own, by family and name.
    pub extensions: FxHashMap<(&'static str, &'a str), Vec<Def>>,
    /// Functions assigned to an object after it was written.
    pub record_members: FxHashMap<(At, &'a str), Def>,
    /// Each type's descendants, at any distance.
    pub subtypes: FxHashMap<Def, Vec<Def>>,
}

impl<'a> Hierarchy<'a> {
    /// The definition that stands for `def`: itself, unless it is merged into another.
    pub fn whole(&self, def: Def) -> Def {
        self.merged.get(&def).copied().unwrap_or(def)
    }

    /// The type that a method or block is attached to.
    pub fn subject_of(&self, def: Def) -> Option<Def> {
        self.attached.get(&def).copied()
    }

    /// The type that a definition is a member of.
    pub fn owner(&self, program: &Program<'a>, def: Def) -> Option<Def> {
        let parent =
            program.def(def).parent.map(|id| def.sibling(id)).filter(|&it| program.def(it).kind.is_type());
        let attached = |def| self.attached.get(&def).copied();
        match parent {
            Some(block) if program.def(block).attached_to.is_some() => attached(block),
            Some(parent) => Some(self.whole(parent)),
            None => attached(def),
        }
    }

    /// A type's members, wherever they are declared, without those that it inherits.
    pub fn own_members(&self, class: Def) -> impl Iterator<Item = Def> + use<'_, 'a> {
        self.members.get(&class).into_iter().flatten().copied()
    }

    /// Those of one name. Where accessors are generated, an accessor's name finds its field.
    pub fn members(&self, program: &Program<'a>, class: Def, name: &'a str) -> SmallVec<[Def; 2]> {
        let named = program.named(Scope::Owner(class), name);
        let prefixes = program.rules(class.file).accessor_prefixes;
        if named.is_empty() && !prefixes.is_empty() {
            let is_contract = program.rules(class.file).declares_contracts;
            let may_be_accessor = is_contract || prefixes.iter().any(|prefix| name.starts_with(prefix));
            let fields = self
                .own_members(class)
                .filter(|&it| may_be_accessor && (is_contract || program.def(it).kind == NodeKind::Field));
            return field_for_accessor(program, fields, name, prefixes).into_iter().collect();
        }
        named.into()
    }

    pub fn bases<'s>(
        &'s self,
        program: &'s Program<'a>,
        class: Def,
    ) -> impl Iterator<Item = At> + use<'s, 'a> {
        let parts = std::iter::once(class).chain(self.blocks.get(&class).into_iter().flatten().copied());
        parts.flat_map(|part| program.def(part).bases.iter().map(move |&base| part.at(base)))
    }
}

/// Fills in the hierarchy of a program whose names are entered.
pub(crate) fn complete(program: &mut Program<'_>) {
    merge_namesakes(program);
    attach(program);
    let mut members: FxHashMap<Def, Vec<Def>> = FxHashMap::default();
    for (file, source) in (0..).zip(&program.sources) {
        for (def, definition) in
            source.definitions(file).filter(|(_, it)| !it.is(Traits::TYPE_PARAMETER | Traits::EXTENSION))
        {
            let Some(owner) = program.hierarchy.owner(program, def).filter(|_| !definition.name.is_empty())
            else {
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
    program.hierarchy.subtypes = subtypes(program);
}

fn merge_namesakes(program: &mut Program<'_>) {
    let mut merged = Vec::new();
    for defs in program.names.values().filter(|defs| defs.len() > 1) {
        let same_home = |a: Def, b: Def| program.source(a.file).unit == program.source(b.file).unit;
        for &def in defs {
            let definition = program.def(def);
            let siblings = || defs.iter().copied().filter(|&it| same_home(it, def));
            let whole = if definition.is(Traits::PARTIAL) {
                let types = || siblings().filter(|&it| program.def(it).kind.is_type());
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

enum Subject {
    Own(Def),
    Record(At),
    Foreign,
}

fn attach(program: &mut Program<'_>) {
    let shared = &*program;
    let subjects = shared.sources.par_iter().enumerate().flat_map_iter(|(file, source)| {
        let mut evaluator = Evaluator::new(shared, file as u32);
        source.definitions(file as u32).filter_map(move |(def, definition)| {
            let subject = match evaluator.value(def.at(definition.attached_to?)) {
                _ if definition.is(Traits::EXTENSION) => Subject::Foreign,
                Value::Record(record) => Subject::Record(record),
                Value::Function(function, _) => Subject::Own(function),
                class => match class.instance() {
                    Value::Object(it) if shared.source(it.class.file).is_prelude == source.is_prelude => {
                        Subject::Own(it.class)
                    }
                    _ => Subject::Foreign,
                },
            };
            Some((def, subject))
        })
    });
    for (def, subject) in subjects.collect::<Vec<_>>() {
        let (definition, family) = (program.def(def), program.rules(def.file).family);
        let is_block = definition.kind.is_type();
        match subject {
            Subject::Own(owner) => {
                program.hierarchy.attached.insert(def, owner);
                if is_block {
                    program.hierarchy.blocks.entry(owner).or_default().push(def);
                }
            }
            Subject::Record(record) => {
                _ = program.hierarchy.record_members.insert((record, &definition.name), def)
            }
            Subject::Foreign => {
                let defs = program.source(def.file).definitions(def.file);
                let inside =
                    defs.filter(|(_, it)| is_block && it.parent == Some(def.id) && !it.is(Traits::UNBOUND));
                for (def, definition) in inside.chain((!is_block).then_some((def, definition))) {
                    program.hierarchy.extensions.entry((family, &definition.name)).or_default().push(def);
                }
            }
        }
    }
}

fn subtypes(program: &Program<'_>) -> FxHashMap<Def, Vec<Def>> {
    let pairs = (0..program.file_count).into_par_iter().flat_map_iter(|file| {
        let mut evaluator = Evaluator::new(program, file);
        let types = program
            .source(file)
            .definitions(file)
            .filter(|(_, it)| it.kind.is_type() && it.kind != NodeKind::Message);
        types.flat_map(move |(def, _)| {
            let lineage = evaluator.lineage(def);
            lineage
                .iter()
                .filter_map(|it| if let Value::Object(base) = it { Some((base.class, def)) } else { None })
                .collect::<Vec<_>>()
        })
    });
    let mut subtypes: FxHashMap<Def, Vec<Def>> = FxHashMap::default();
    pairs.collect::<Vec<_>>().into_iter().for_each(|(base, def)| subtypes.entry(base).or_default().push(def));
    subtypes
}
