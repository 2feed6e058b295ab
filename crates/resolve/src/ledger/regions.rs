//! Divides a file's code into regions, and hashes each without its positions.
//!
//! A *region* is the expressions that share one key: those of an import, of a name that is imported or
//! exported, of a definition's header, or of its body.
//!
//! Invariant: all that can be read of an expression is in its region's digest. An edit inside one
//! function therefore changes the digest of that body, and leaves the others as they were.

use std::hash::Hasher;
use std::mem::discriminant;

use blastline_model::NodeKind;
use blastline_model::code::{
    ANY_FIXTURE, BindingId, BindingKind, Code, DefId, Definition, Expr, ExprId, ImportId, List, Role, TextId,
    Traits,
};
use rustc_hash::FxHashMap;

use crate::digest::{Digester, digest};
use crate::reads::{Subject, SubjectKey};
use crate::seats::Seat;
use crate::source::Source;

/// An identity for each definition: its owners' names, its own, and its place among its namesakes.
pub(super) fn identities(source: &Source<'_>) -> Vec<u64> {
    let definitions = source.code.definitions;
    let mut taken = FxHashMap::<u64, u32>::with_capacity_and_hasher(definitions.len(), Default::default());
    let mut all: Vec<u64> = Vec::with_capacity(definitions.len());
    for definition in definitions {
        let parent = definition.parent.and_then(|it| all.get(it.get())).unwrap_or(&source.identity);
        let plain = digest(&(parent, &definition.name, definition.kind));
        let ordinal = taken.entry(plain).or_default();
        *ordinal += 1;
        all.push(digest(&(plain, *ordinal)));
    }
    all
}

enum Part {
    Child(ExprId),
    Text(TextId),
    Binding(BindingId),
    Definition(DefId),
    Import(ImportId),
    Number(u32),
}

fn parts(code: &Code, form: Expr, mut visit: impl FnMut(Part)) {
    let mut with_items = |first: Option<ExprId>, list: List| {
        visit(Part::Number(list.len));
        first.iter().chain(code.list(list)).for_each(|&it| visit(Part::Child(it)));
    };
    match form {
        Expr::Unknown | Expr::Expected | Expr::Nothing | Expr::This | Expr::Super => {}
        Expr::Concat(list)
        | Expr::Record(list)
        | Expr::List(list)
        | Expr::Tuple(list)
        | Expr::Either(list) => with_items(None, list),
        Expr::Call { callee: first, arguments: list }
        | Expr::New { class: first, arguments: list }
        | Expr::Index { object: first, indexes: list }
        | Expr::Apply { generic: first, arguments: list } => with_items(Some(first), list),
        Expr::Text(text) | Expr::Name(text) | Expr::Builtin(text) | Expr::Supplied(text) => {
            visit(Part::Text(text))
        }
        Expr::Member { object, name }
        | Expr::Implicit { object, name }
        | Expr::Unwrap { object, name }
        | Expr::Entry { value: object, key: name } => {
            [Part::Child(object), Part::Text(name)].into_iter().for_each(visit)
        }
        Expr::Nth { tuple, place } => [Part::Child(tuple), Part::Number(place)].into_iter().for_each(visit),
        Expr::Cast { value, class } => [Part::Child(value), Part::Child(class)].into_iter().for_each(visit),
        Expr::Spread(inner) | Expr::TypeOf(inner) => visit(Part::Child(inner)),
        Expr::Local(binding) => visit(Part::Binding(binding)),
        Expr::OwnModule { up } => visit(Part::Number(up.into())),
        Expr::Import(import) => visit(Part::Import(import)),
        Expr::Definition(def) => visit(Part::Definition(def)),
    }
}

/// The region of each expression. The first is the same placeholder in every file, so it takes the
/// key of the layout, which every memo has.
pub(super) fn regions(source: &Source<'_>, identities: &[u64]) -> Vec<SubjectKey> {
    let (code, file) = (source.whole(), source.identity);
    let mut regions = vec![None; code.expressions.len()];
    for (region, expression) in regions.iter_mut().zip(&code.expressions) {
        *region = match expression.form {
            Expr::Import(import) => Some(Subject::Import(file, &code.imports[import.get()].specifier).key()),
            _ => None,
        };
    }
    regions.iter_mut().take(1).for_each(|first| *first = Some(Subject::Layout.key()));
    let mut pending = Vec::new();
    let mut claim = |roots: &mut dyn Iterator<Item = ExprId>, key: SubjectKey| {
        pending.extend(roots);
        while let Some(id) = pending.pop() {
            if regions[id.get()].is_none() {
                regions[id.get()] = Some(key);
                parts(code, code.expression(id).form, |part| {
                    pending.extend(if let Part::Child(child) = part { Some(child) } else { None })
                });
            }
        }
    };
    for entry in code.aliases.iter().chain(&code.exports) {
        claim(&mut [entry.value].into_iter(), Subject::Alias(file, code.text(entry.name)).key());
    }
    claim(&mut code.globs.iter().map(|glob| glob.source), Subject::Alias(file, "*").key());
    for (definition, &identity) in code.definitions.iter().zip(identities) {
        let parameters = definition.parameters.iter().map(|&it| code.binding(it));
        let lists = [&definition.type_parameters, &definition.bases, &definition.decorators];
        let decorators = parameters.clone().flat_map(|it| code.list(it.decorators));
        let mut header = (parameters.flat_map(|it| [it.declared, it.value]))
            .chain([definition.attached_to, definition.declared])
            .flatten()
            .chain(lists.into_iter().flatten().chain(decorators).copied());
        claim(&mut header, Subject::Header(identity).key());
    }
    let bodies: Vec<_> = identities.iter().map(|&it| Subject::Body(it).key()).collect();
    let top = Subject::Body(file).key();
    let around = code.expressions.iter().map(|it| it.within.map_or(top, |def| bodies[def.get()]));
    regions.into_iter().zip(around).map(|(claimed, around)| claimed.unwrap_or(around)).collect()
}

/// What a file adds to the digest of each key.
pub(super) fn digests(
    source: &Source<'_>,
    identities: &[u64],
    regions: &[SubjectKey],
) -> Vec<(SubjectKey, u32)> {
    let mut counts = FxHashMap::<SubjectKey, u32>::default();
    let names = regions.iter().map(|&region| {
        let count = counts.entry(region).or_default();
        *count += 1;
        (region, *count)
    });
    let mut hashing = Hashing {
        source,
        code: source.whole(),
        identities,
        names: names.collect(),
        texts: source.whole().texts.iter().map(digest).collect(),
        bindings: Vec::new(),
        digests: FxHashMap::default(),
    };
    hashing.add_bindings();
    hashing.add_expressions();
    hashing
        .code
        .definitions
        .iter()
        .enumerate()
        .for_each(|(at, it)| hashing.add_definition(DefId::new(at), it));
    hashing.add_tables();
    let mut digests: Vec<_> =
        hashing.digests.into_iter().map(|(key, it)| (key, it.finish() as u32)).collect();
    digests.sort_unstable();
    digests
}

struct Hashing<'h, 'a> {
    source: &'h Source<'a>,
    code: &'a Code,
    identities: &'h [u64],
    /// Each expression's region, and its place there.
    names: Vec<(SubjectKey, u32)>,
    texts: Vec<u64>,
    bindings: Vec<u64>,
    digests: FxHashMap<SubjectKey, Digester>,
}

impl Hashing<'_, '_> {
    fn name(&self, id: ExprId) -> (SubjectKey, u32) {
        self.names[id.get()]
    }

    fn names<'e>(&self, ids: impl IntoIterator<Item = &'e ExprId>) -> u64 {
        ids.into_iter().fold(Digester::default(), |mut all, &id| *all.add(self.name(id))).finish()
    }

    fn identity(&self, def: Option<DefId>) -> u64 {
        def.map_or(0, |def| self.identities[def.get()])
    }

    fn seat(&self, seat: Seat) -> u64 {
        let target = match seat {
            Seat::Nowhere => return 0,
            Seat::In(id) | Seat::Declared(id) => digest(&self.name(id)),
            Seat::ValueOf(def) | Seat::Decorates(def) => self.identity(Some(def)),
            Seat::DecoratesParameter(def, place) => digest(&(self.identity(Some(def)), place)),
        };
        digest(&(discriminant(&seat), target))
    }

    fn add(&mut self, subject: Subject<'_>, value: u64) {
        self.digests.entry(subject.key()).or_default().add(value);
    }

    fn add_bindings(&mut self) {
        for binding in &self.code.bindings {
            let mut digester = Digester::default();
            digester.add((self.texts[binding.name.get()], discriminant(&binding.kind)));
            digester.add((self.names(&binding.declared), self.names(&binding.value)));
            digester.add(self.names(self.code.list(binding.decorators)));
            match binding.kind {
                BindingKind::Parameter { function, place } => {
                    digester.add((self.identity(Some(function)), place))
                }
                BindingKind::Update(earlier) => digester.add(self.bindings.get(earlier.get())),
                BindingKind::Variable | BindingKind::Alias => &mut digester,
            };
            self.bindings.push(digester.finish());
        }
    }

    fn add_expressions(&mut self) {
        for (place, expression) in self.code.expressions.iter().enumerate().skip(1) {
            let (id, mut digester) = (ExprId::new(place), Digester::default());
            digester.add((discriminant(&expression.form), discriminant(&expression.role)));
            digester.add((self.identity(expression.within), self.seat(self.source.seats().of(id))));
            if let Role::Callee(whole) | Role::FieldOf(whole) = expression.role {
                digester.add(self.name(whole));
            }
            parts(self.code, expression.form, |part| {
                match part {
                    Part::Child(child) => digester.add(self.name(child)),
                    Part::Text(text) => digester.add(self.texts[text.get()]),
                    Part::Binding(binding) => digester.add(self.bindings[binding.get()]),
                    Part::Definition(def) => digester.add(self.identity(Some(def))),
                    Part::Import(import) => digester.add(&self.code.imports[import.get()].specifier),
                    Part::Number(number) => digester.add(number),
                };
            });
            self.digests.entry(self.names[place].0).or_default().add(digester.finish());
        }
    }

    fn add_definition(&mut self, id: DefId, definition: &Definition) {
        // Spelled out, so that a new field must be given its place.
        let Definition {
            name,
            kind,
            parent,
            traits,
            attached_to,
            declared,
            values,
            parameters,
            type_parameters,
            bases,
            decorators,
            disambiguator,
            extent: _,
            signature: _,
            about: _,
        } = definition;
        let (identity, mut header) = (self.identity(Some(id)), Digester::default());
        header.add((traits.bits(), disambiguator));
        header.add([self.names(attached_to), self.names(declared)]);
        header.add([type_parameters, bases, decorators].map(|ids| self.names(ids)));
        parameters.iter().for_each(|it| _ = header.add(self.bindings[it.get()]));
        self.add(Subject::Header(identity), header.finish());
        let seat = self.seat(self.source.seats().of_definition(id));
        self.add(Subject::Body(identity), digest(&(self.names(values), seat)));

        let existence = digest(&(identity, traits.bits(), attached_to.is_some()));
        if !name.is_empty() || !definition.is(Traits::UNBOUND) {
            self.add(Subject::Name(name), existence);
        }
        let is_member = parent.is_some_and(|it| self.code.definition(it).kind.is_type());
        if kind.is_type() || is_member || attached_to.is_some() {
            self.add(Subject::Types, existence);
        }
        if *kind == NodeKind::Module {
            self.add(Subject::Layout, existence);
        }
    }

    fn add_tables(&mut self) {
        let (code, file) = (self.code, self.source.identity);
        for (is_export, entries) in [(false, &code.aliases), (true, &code.exports)] {
            for entry in entries {
                let value = digest(&(is_export, self.identity(entry.scope), self.name(entry.value)));
                self.add(Subject::Alias(file, code.text(entry.name)), value);
            }
        }
        for glob in &code.globs {
            let flags = [glob.binds, glob.exports, glob.unit_wide];
            self.add(Subject::Layout, digest(&(self.identity(glob.scope), self.name(glob.source), flags)));
        }
        for gift in &code.gifts {
            self.add(Subject::Gifts(gift.key), digest(&self.name(gift.at).0));
        }
        // A file without tests offers its fixtures to every other.
        let has_tests = code.definitions.iter().any(|it| it.is(Traits::TEST_CASE));
        for fixture in &code.fixtures {
            let value = digest(&(self.identity(Some(fixture.function)), self.name(fixture.value), has_tests));
            self.add(Subject::Fixture(code.text(fixture.name)), value);
            self.add(Subject::Fixture(ANY_FIXTURE), self.texts[fixture.name.get()]);
        }
    }
}
