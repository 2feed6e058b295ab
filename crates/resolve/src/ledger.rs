//! Keeps, for each key, a digest of what a lookup of it would find in the program as it is now.
//!
//! A definition is named here by its *identity*, a hash of its path, owners, name and kind. Unlike its
//! number, that survives edits around it. The other terms are in [`crate::memo`].

mod regions;

use std::hash::{Hash, Hasher};
use std::sync::OnceLock;

use blastline_model::FileFacts;
use blastline_model::code::DefId;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::digest::{Digester, digest};
use crate::program::{Def, Program, Source};
use crate::reads::{Read, Subject, SubjectKey};

/// How far the run had got when a digest was entered. A memo is checked against the stages that came
/// before its own pass, since it cannot have read anything later.
#[derive(Clone, Copy)]
pub(crate) enum Stage {
    Facts,
    Hierarchy,
    Usage,
    Nodes,
}

/// A value, and the lookups that it was made from.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Held<T> {
    pub keys: Vec<SubjectKey>,
    pub digest: u64,
    pub value: T,
}

pub(crate) struct Ledger {
    /// By file and definition.
    identities: Vec<Vec<u64>>,
    definitions: FxHashMap<u64, Def>,
    /// By file and expression.
    regions: Vec<OnceLock<Vec<SubjectKey>>>,
    digests: FxHashMap<SubjectKey, [u32; 4]>,
}

impl Ledger {
    /// Gives every definition its identity, and enters where each file lies and where its imports lead.
    pub fn open(program: &Program<'_>, files: &[FileFacts]) -> Self {
        let identities: Vec<_> = program.sources.par_iter().map(regions::identities).collect();
        let count = identities.iter().map(Vec::len).sum::<usize>();
        let mut definitions = FxHashMap::with_capacity_and_hasher(count, Default::default());
        for (file, own) in (0..).zip(&identities) {
            definitions.extend((0..).zip(own).map(|(id, &identity)| (identity, Def { file, id: DefId(id) })));
        }
        let regions = program.sources.iter().map(|_| OnceLock::new()).collect();
        let digests = FxHashMap::with_capacity_and_hasher(3 * count, Default::default());
        let mut ledger = Self { identities, definitions, regions, digests };
        for (facts, source) in files.iter().zip(&program.sources) {
            ledger.add_file(program, facts, source);
        }
        for (file, library) in program.libraries() {
            ledger.add(Subject::Layout, Stage::Facts, (file, library.name, library.packages, library.text));
        }
        ledger
    }

    /// What a file's own code adds under each key. This loads the whole file, so its memo keeps the result.
    pub fn digests_of(&self, program: &Program<'_>, file: u32) -> Vec<(SubjectKey, u32)> {
        regions::digests(program.source(file), &self.identities[file as usize], self.regions(program, file))
    }

    /// Enters what depends on other files too, and so cannot be kept in this file's memo.
    fn add_file(&mut self, program: &Program<'_>, facts: &FileFacts, source: &Source<'_>) {
        let (file, code) = (source.identity, &source.code);
        // Reads of these files are not noted one by one, so any edit of one redoes every file.
        let is_shared = facts.manifest.is_some() || source.is_stub || source.rules.declares_contracts;
        let place = (file, &facts.language, source.has_code, source.unit, source.unit_folder);
        let nature = (code.package, code.package_aliases, code.is_test, code.is_generated, source.is_stub);
        self.add(Subject::Layout, Stage::Facts, (place, nature, is_shared.then_some(source.content)));
        self.add(Subject::Content(file), Stage::Facts, source.content);
        self.add(Subject::Imports(file), Stage::Facts, &source.imports);
        self.add(Subject::Own(file), Stage::Facts, &source.imports);
        for (import, target) in code.imports.iter().zip(&source.imports) {
            self.add(Subject::Import(file, &import.specifier), Stage::Facts, target);
        }
        for (place, (name, import)) in program.package_aliases(source).enumerate() {
            self.add(Subject::Alias(file, name), Stage::Facts, (place, &import.specifier));
        }
    }

    /// Enters what each of the hierarchy's accessors would find.
    pub fn add_hierarchy(&mut self, program: &Program<'_>) {
        const STAGE: Stage = Stage::Hierarchy;
        let tables = &program.hierarchy;
        for (tag, table) in [&tables.attached, &tables.merged].into_iter().enumerate() {
            for (&def, &other) in table {
                self.add_about(program, def, STAGE, (tag, self.identity(other)));
            }
        }
        for (tag, table) in [&tables.members, &tables.blocks, &tables.subtypes].into_iter().enumerate() {
            for (&class, defs) in table {
                self.add(Subject::Members(self.identity(class)), STAGE, (tag, self.identities(defs)));
            }
        }
        for (&class, members) in &tables.members {
            let is_apart = |def: &&Def| program.def(**def).parent.map(|id| def.sibling(id)) != Some(class);
            for &def in members.iter().filter(is_apart) {
                self.add(Subject::Name(&program.def(def).name), STAGE, self.identities(&[class, def]));
            }
        }
        for (&(_, name), defs) in &tables.extensions {
            self.add(Subject::Name(name), STAGE, self.identities(defs));
        }
        for (name, bonds) in &tables.bonds {
            for (place, bond) in bonds.iter().enumerate() {
                self.add(
                    Subject::Name(name),
                    STAGE,
                    (place, bond.kind, self.identities(&[bond.class, bond.other])),
                );
            }
        }
        for (&(record, name), &def) in &tables.record_members {
            let record = (program.source(record.file).content, record.id);
            self.add(Subject::Name(name), STAGE, (record, self.identity(def)));
        }
    }

    pub fn add(&mut self, subject: Subject<'_>, stage: Stage, found: impl Hash) {
        self.add_to(subject.key(), stage, digest(&found) as u32);
    }

    /// Adds something that the rest of the program says of a definition.
    pub fn add_about(&mut self, program: &Program<'_>, def: Def, stage: Stage, found: impl Hash) {
        let found = digest(&(self.identity(def), found));
        self.add(Subject::Header(self.identity(def)), stage, found);
        self.add(Subject::Own(program.source(def.file).identity), stage, found);
    }

    pub fn add_to(&mut self, key: SubjectKey, stage: Stage, digest: u32) {
        let sum = &mut self.digests.entry(key).or_default()[stage as usize];
        *sum = sum.wrapping_add(digest);
    }

    pub fn identity(&self, def: Def) -> u64 {
        self.identities[def.file as usize][def.id.get()]
    }

    pub fn identities(&self, defs: &[Def]) -> u64 {
        defs.iter().fold(Digester::default(), |mut all, &def| *all.add(self.identity(def))).finish()
    }

    pub fn definition(&self, identity: u64) -> Option<Def> {
        self.definitions.get(&identity).copied()
    }

    fn regions(&self, program: &Program<'_>, file: u32) -> &[SubjectKey] {
        let divide = || regions::regions(program.source(file), &self.identities[file as usize]);
        self.regions[file as usize].get_or_init(divide)
    }

    /// The keys of some lookups and of `more`, sorted. A prelude never changes, and has none.
    pub fn keys(
        &self,
        program: &Program<'_>,
        reads: &[Read],
        more: impl IntoIterator<Item = SubjectKey>,
    ) -> Vec<SubjectKey> {
        let is_own = |file| file < program.file_count;
        let keys = reads.iter().filter_map(|&read| match read {
            Read::Header(def) => is_own(def.file).then(|| Subject::Header(self.identity(def)).key()),
            Read::Values(def) => is_own(def.file).then(|| Subject::Body(self.identity(def)).key()),
            Read::Members(def) => Some(Subject::Members(self.identity(def)).key()),
            Read::Usage(def) => Some(Subject::Usage(self.identity(def)).key()),
            Read::Expression(at) => is_own(at.file).then(|| self.regions(program, at.file)[at.id.get()]),
            Read::Imports(file) => Some(Subject::Imports(program.source(file).identity).key()),
            Read::Key(key) => Some(key),
        });
        let mut keys: Vec<_> = keys.chain(more).chain([Subject::Layout.key()]).collect();
        keys.sort_unstable();
        keys.dedup();
        keys
    }

    /// A digest of what the keys find in `stage` and the stages before it.
    pub fn digest(&self, keys: &[SubjectKey], stage: Stage) -> u64 {
        let mut digester = Digester::default();
        for key in keys {
            let digests = self.digests.get(key).unwrap_or(&[0; 4]);
            digests[..=stage as usize].iter().for_each(|&digest| digester.write_u32(digest));
        }
        digester.finish()
    }

    pub fn hold<T>(&self, keys: Vec<SubjectKey>, stage: Stage, value: T) -> Held<T> {
        Held { digest: self.digest(&keys, stage), keys, value }
    }

    /// The value, if its lookups would find what they did.
    pub fn recall<'h, T>(&self, held: Option<&'h Held<T>>, stage: Stage) -> Option<&'h T> {
        held.filter(|held| self.digest(&held.keys, stage) == held.digest).map(|held| &held.value)
    }
}
