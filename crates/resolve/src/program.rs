//! Every file's code, with the tables that lookups read.
//!
//! Invariant: once the hierarchy is filled, nothing here changes. Files are therefore resolved in parallel,
//! and the outcome for one never depends on which others went first. Each accessor notes what it is asked,
//! so that a memo can tell later whether the answer has changed.

mod reading;

use std::hash::BuildHasher;

use blastline_model::NodeKind;
use blastline_model::code::{
    ANY_FIXTURE, Binding, BindingId, Code, DefId, Definition, Expr, ExprId, Expression, Import, List, Traits,
};
use blastline_model::graph::UnitIndex;
use blastline_model::names::squeezed;
use blastline_model::rules::{Catalog, Modules, Rules};
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::contract_names::Contracts;
use crate::gifts::Gifts;
use crate::hierarchy::Hierarchy;
pub use crate::ids::{At, Def, Scope};
use crate::layout::Repository;
use crate::library::Library;
use crate::modules::{ModuleTable, Target};
use crate::reads::{Read, Subject, note, note_subject, note_subject_in};
use crate::seats::Seat;
use crate::settings::Settings;
pub use crate::source::Source;
use crate::source::{Files, sources};

/// The definitions that share one name.
#[derive(Debug, Clone, Copy, Default, Hash)]
pub struct Namesakes {
    /// Changes when one comes, goes or changes its signature.
    digest: u64,
    pub count: usize,
    pub any_at_top: bool,
    pub any_but_extensions: bool,
}

type NamedValues<'a> = FxHashMap<(u32, Option<DefId>, &'a str), SmallVec<[ExprId; 1]>>;

pub struct Program<'a> {
    /// The repository's files in their own order, then the preludes, then the libraries.
    pub sources: Vec<Source<'a>>,
    pub file_count: u32,
    pub repository: Repository<'a>,
    pub modules: ModuleTable<'a>,
    pub names: FxHashMap<(Scope, &'a str), SmallVec<[Def; 1]>>,
    aliases: NamedValues<'a>,
    exports: NamedValues<'a>,
    pub unit_globs: FxHashMap<Option<UnitIndex>, Vec<At>>,
    /// Every name that a family defines. Any other must be outside.
    namesakes: FxHashMap<(&'static str, &'a str), Namesakes>,
    /// Each fixture by the name that tests ask for, with the value that it supplies.
    fixtures: FxHashMap<&'a str, Vec<(Def, ExprId)>>,
    pub contracts: Contracts<'a>,
    pub hierarchy: Hierarchy<'a>,
    pub(crate) gifts: Gifts,
    pub settings: Settings<'a>,
}

impl<'a> Program<'a> {
    pub fn new(
        files: Files<'a>,
        units: &[Option<(UnitIndex, &'a str)>],
        catalog: &Catalog,
        libraries: &[Library<'a>],
    ) -> Self {
        let repository = Repository::new(files.facts, catalog);
        let mut sources = sources(files, units, catalog, libraries);
        let modules = ModuleTable::new(&sources);
        sources.par_iter_mut().for_each(|source| {
            let imports = source.code.imports.iter();
            source.imports = imports.map(|import| modules.import(&repository, source, import)).collect();
        });
        let contracts = Contracts::new(&sources);
        sources.iter_mut().for_each(|source| source.is_stub = contracts.made(source));
        let mut program = Self {
            gifts: Gifts::new(sources.len()),
            contracts,
            sources,
            file_count: files.facts.len() as u32,
            repository,
            modules,
            names: FxHashMap::default(),
            aliases: FxHashMap::default(),
            exports: FxHashMap::default(),
            unit_globs: FxHashMap::default(),
            namesakes: FxHashMap::default(),
            fixtures: FxHashMap::default(),
            hierarchy: Hierarchy::default(),
            settings: Settings::new(files.facts),
        };
        (0..program.sources.len() as u32).for_each(|file| program.enter_names(file));
        program
    }

    fn enter_names(&mut self, file: u32) {
        let source = &self.sources[file as usize];
        let code = source.outline();
        for (def, definition) in source.definitions(file) {
            let parent = definition.parent.filter(|&parent| code.definition(parent).kind != NodeKind::Module);
            if !source.is_prelude && !definition.is(Traits::TYPE_PARAMETER) {
                let namesakes = self.namesakes.entry((source.rules.family, &definition.name)).or_default();
                namesakes.digest =
                    FxBuildHasher.hash_one((namesakes.digest, source.path, definition.signature));
                namesakes.count += 1;
                namesakes.any_but_extensions |= !definition.is(Traits::EXTENSION);
                namesakes.any_at_top |= parent.is_none() && !definition.is(Traits::UNBOUND);
            }
            let is_namespace =
                definition.kind == NodeKind::Module && source.rules.modules == Modules::Namespaces;
            let scope = match parent {
                _ if definition.is(Traits::GLOBAL) => Some(Scope::Global),
                _ if definition.is(Traits::UNBOUND) || is_namespace => None,
                Some(parent) => Some(Scope::Owner(def.sibling(parent))),
                None => self.modules.of(file, definition.parent).map(Scope::Module),
            };
            let Some(scope) = scope else { continue };
            self.names.entry((scope, &definition.name)).or_default().push(def);
        }
        for (table, entries) in [(&mut self.aliases, &code.aliases), (&mut self.exports, &code.exports)] {
            for entry in entries {
                table.entry((file, entry.scope, code.text(entry.name))).or_default().push(entry.value);
            }
        }
        for (name, import) in self.package_aliases(source).collect::<Vec<_>>() {
            self.aliases
                .entry((file, None, name))
                .or_insert_with(|| SmallVec::from_slice(&[import.expression]));
        }
        for fixture in &code.fixtures {
            let supplier = (Def { file, id: fixture.function }, fixture.value);
            self.fixtures.entry(code.text(fixture.name)).or_default().push(supplier);
        }
        for glob in code.globs.iter().filter(|glob| glob.unit_wide) {
            self.unit_globs.entry(source.unit).or_default().push(At { file, id: glob.source });
        }
    }

    /// The imports that bind a package under the name that it declares for itself, each with that name.
    pub fn package_aliases(&self, source: &Source<'a>) -> impl Iterator<Item = (&'a str, &'a Import)> {
        let imports = source.code.imports.iter().zip(&source.imports);
        imports.filter_map(|(import, &target)| {
            let Target::Inside(module, _) = target else { return None };
            let &(part, _) = self.modules.get(module).parts.first().filter(|_| import.binds_package_name)?;
            Some((self.source(part).code.package.as_str(), import))
        })
    }

    /// The repository's own files that hold code.
    pub fn files(&self) -> impl Iterator<Item = (u32, &Source<'a>)> {
        (0..self.file_count).zip(&self.sources).filter(|(_, source)| source.has_code)
    }

    /// The files that hold models' declarations.
    pub fn libraries(&self) -> impl Iterator<Item = (u32, Library<'a>)> {
        let added = (self.file_count..).zip(&self.sources[self.file_count as usize..]);
        added.filter_map(|(file, source)| Some((file, source.library?)))
    }

    pub fn has_libraries(&self) -> bool {
        self.sources.last().is_some_and(|it| it.library.is_some())
    }

    pub fn source(&self, file: u32) -> &Source<'a> {
        &self.sources[file as usize]
    }

    /// For texts, lists and bindings that an expression or a definition names.
    pub fn code(&self, file: u32) -> &'a Code {
        self.source(file).whole()
    }

    pub fn rules(&self, file: u32) -> &'static Rules {
        self.source(file).rules
    }

    /// Its `values` are read through [`Self::values`].
    pub fn def(&self, def: Def) -> &'a Definition {
        note(Read::Header(def));
        &self.source(def.file).code.definitions[def.id.get()]
    }

    /// What a variable is given, or what a function returns.
    pub fn values(&self, def: Def) -> impl Iterator<Item = At> + use<'a> {
        note(Read::Values(def));
        self.def(def).values.iter().map(move |&it| def.at(it))
    }

    /// Where an expression stands.
    pub fn seat(&self, at: At) -> Seat {
        note(Read::Expression(at));
        self.source(at.file).seats().of(at.id)
    }

    /// Where a function that is written in place stands.
    pub fn seat_of(&self, def: Def) -> Seat {
        note(Read::Values(def));
        self.source(def.file).seats().of_definition(def.id)
    }

    pub fn expression(&self, at: At) -> &'a Expression {
        note(Read::Expression(at));
        self.code(at.file).expression(at.id)
    }

    pub fn form(&self, at: At) -> Expr {
        self.expression(at).form
    }

    pub fn binding(&self, file: u32, binding: BindingId) -> &'a Binding {
        self.code(file).binding(binding)
    }

    pub fn items(
        &self,
        file: u32,
        list: List,
    ) -> impl DoubleEndedIterator<Item = At> + ExactSizeIterator + Clone + use<'a> {
        self.code(file).list(list).iter().map(move |&id| At { file, id })
    }

    pub fn named(&self, scope: Scope, name: &'a str) -> &[Def] {
        note_subject(Subject::Name(name));
        self.names.get(&(scope, name)).map_or(&[], |defs| defs)
    }

    /// What imports bind to a name, in a file or in one of its inline modules.
    pub fn aliases(&self, file: u32, scope: Option<DefId>, name: &'a str) -> &[ExprId] {
        note_subject_in(file, Subject::Alias(self.source(file).identity, name));
        self.aliases.get(&(file, scope, name)).map_or(&[], |values| values)
    }

    pub fn exports(&self, file: u32, scope: Option<DefId>, name: &'a str) -> &[ExprId] {
        note_subject_in(file, Subject::Alias(self.source(file).identity, name));
        self.exports.get(&(file, scope, name)).map_or(&[], |values| values)
    }

    /// The fixtures of a name, each with the value that it supplies.
    pub fn fixtures(&self, name: &'a str) -> &[(Def, ExprId)] {
        note_subject(Subject::Fixture(name));
        self.fixtures.get(name).map_or(&[], |all| all)
    }

    pub fn fixture_names(&self) -> Vec<&'a str> {
        note_subject(Subject::Fixture(ANY_FIXTURE));
        let mut names: Vec<_> = self.fixtures.keys().copied().collect();
        names.sort_unstable();
        names
    }

    /// Where each of a file's imports leads.
    pub fn import_targets(&self, file: u32) -> &[Target] {
        note(Read::Imports(file));
        &self.source(file).imports
    }

    /// The name that an expression spells, if it is a name or a member.
    pub fn name_of(&self, at: At) -> Option<&'a str> {
        let code = self.code(at.file);
        match self.form(at) {
            Expr::Name(name) | Expr::Member { name, .. } | Expr::Entry { key: name, .. } => {
                Some(code.text(name))
            }
            Expr::Local(binding) => Some(code.text(code.binding(binding).name)),
            Expr::Apply { generic, .. } => self.name_of(at.to(generic)),
            _ => None,
        }
    }

    /// The definitions, anywhere, of the name that an expression spells.
    pub fn namesakes(&self, at: At) -> Option<Namesakes> {
        let name = self.name_of(at)?;
        note_subject(Subject::Name(name));
        self.namesakes.get(&(self.rules(at.file).family, name)).copied()
    }

    /// How many definitions in a file's family have a name.
    pub fn count_named(&self, file: u32, name: &'a str) -> usize {
        note_subject(Subject::Name(name));
        self.namesakes.get(&(self.rules(file).family, name)).map_or(0, |it| it.count)
    }

    /// What a call or construction invokes, without type arguments, and what it is given.
    pub fn invocation(&self, at: At) -> Option<(At, List)> {
        let (Expr::Call { callee, arguments } | Expr::New { class: callee, arguments }) = self.form(at)
        else {
            return None;
        };
        let callee =
            if let Expr::Apply { generic, .. } = self.form(at.to(callee)) { generic } else { callee };
        Some((at.to(callee), arguments))
    }

    /// `def` and the definitions that it is written in, innermost first.
    pub fn outward(&self, def: Option<Def>) -> impl Iterator<Item = Def> + use<'a> {
        let definitions = def.map(|def| self.source(def.file).code.definitions);
        std::iter::successors(def, move |def| Some(def.sibling(definitions?[def.id.get()].parent?)))
    }

    /// The definitions around an expression, innermost first.
    pub fn around(&self, at: At) -> impl Iterator<Item = Def> + use<'a> {
        self.outward(self.expression(at).within.map(|id| at.def(id)))
    }

    /// The type that a definition is a member of.
    pub fn owner(&self, def: Def) -> Option<Def> {
        match self.def(def).parent.map(|id| def.sibling(id)).filter(|&it| self.def(it).kind.is_type()) {
            Some(block) if self.def(block).attached_to.is_some() => self.hierarchy.subject_of(block),
            Some(parent) => Some(self.hierarchy.whole(parent)),
            None => self.hierarchy.subject_of(def),
        }
    }

    /// The expressions that name a type's bases, in all of its parts and blocks.
    pub fn bases(&self, class: Def) -> impl Iterator<Item = At> + use<'_, 'a> {
        let parts = std::iter::once(class).chain(self.hierarchy.blocks(class).iter().copied());
        parts.flat_map(move |part| self.def(part).bases.iter().map(move |&base| part.at(base)))
    }

    /// A type's own members of one name. Where accessors are generated, an accessor's name finds its field.
    pub fn members(&self, class: Def, name: &'a str) -> SmallVec<[Def; 2]> {
        let named = self.named(Scope::Owner(class), name);
        let prefixes = self.rules(class.file).accessor_prefixes;
        if named.is_empty() && !prefixes.is_empty() {
            let is_contract = self.rules(class.file).declares_contracts;
            let may_be_accessor = is_contract || prefixes.iter().any(|prefix| name.starts_with(prefix));
            let is_field =
                |&it: &Def| may_be_accessor && (is_contract || self.def(it).kind == NodeKind::Field);
            let fields = self.hierarchy.own_members(class).filter(is_field);
            return self.field_for_accessor(fields, name, prefixes).into_iter().collect();
        }
        named.into()
    }

    /// The member that a generated accessor such as `getUnitPrice` or `UnitPrice` reads or writes.
    pub(crate) fn field_for_accessor(
        &self,
        members: impl Iterator<Item = Def>,
        name: &str,
        prefixes: &[&str],
    ) -> Option<Def> {
        let name = squeezed(name);
        let stripped = prefixes.iter().filter_map(|prefix| name.strip_prefix(&prefix.to_ascii_lowercase()));
        let mut spellings: Vec<_> = std::iter::once(name.as_str()).chain(stripped).collect();
        spellings.extend(
            spellings.clone().iter().filter_map(|it| it.strip_suffix("list").or(it.strip_suffix("count"))),
        );
        let members: Vec<_> = members.map(|def| (squeezed(&self.def(def).name), def)).collect();
        spellings
            .iter()
            .find_map(|spelling| members.iter().find(|(name, _)| name == spelling))
            .map(|&(_, def)| def)
    }

    pub fn is_test(&self, def: Def) -> bool {
        self.source(def.file).code.is_test
            || self.outward(Some(def)).any(|it| self.def(it).is(Traits::TEST | Traits::TEST_CASE))
    }
}

/// What a member is taken from.
pub fn receiver(program: &Program<'_>, member: At) -> Option<At> {
    if let Expr::Member { object, .. } = program.form(member) { Some(member.to(object)) } else { None }
}
