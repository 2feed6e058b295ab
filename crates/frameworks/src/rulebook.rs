//! Finds the rules that select a name, by what the name resolves to. Spelling alone never matches.
//!
//! A *subject* is what a name resolves to. One from a library is known only by its import and the names
//! that led to it: after `app = web.New()`, `app.Group("/a").Get` is `web` with `New`, `Group`, `Get`. One
//! of the repository's own is a definition, in a known file and type.
//!
//! Built-in models select only the first kind, since a repository may well name a module as a library is named.

use std::hash::BuildHasher;
use std::sync::OnceLock;

use blastline_model::NodeKind;
use blastline_model::code::{BindingKind, DEFAULT_EXPORT, Expr, Traits};
use blastline_model::rules::Catalog;
use blastline_resolve::contracts::packages_of;
use blastline_resolve::evaluate::Evaluator;
use blastline_resolve::program::{At, Def, Program};
use blastline_resolve::value::{Outside, Value};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::Models;
use crate::flow::BoundFields;
use crate::format::{Model, Name, Rule, Selector, TextFunction};

#[derive(Clone)]
pub(crate) enum Subject<'a> {
    Outside(Outside<'a>),
    /// With the type that it was looked up in, if that is known.
    Own(Def, Option<Def>),
}

/// A rule, with one of the names that it selects.
type Entry<'a> = (&'a Model, &'a Rule, &'a Name);

/// The models of the repository's languages. Every key starts with a family of languages.
#[derive(Default)]
pub(crate) struct Rulebook<'a> {
    models: FxHashMap<&'a str, Vec<&'a Model>>,
    /// By the last part of each name that they select. Those of libraries that nothing imports are left out.
    rules: FxHashMap<(&'a str, &'a str), Vec<Entry<'a>>>,
    text: FxHashMap<(&'a str, &'a str), TextFunction>,
    /// Whether the repository's definitions are worth offering as subjects.
    pub selects_own: bool,
    /// Differs whenever the rules above do.
    pub digest: u64,
    /// The fields that its rules fill from settings. They are found once every file is surveyed.
    pub bound: OnceLock<BoundFields>,
}

impl<'a> Rulebook<'a> {
    pub fn new(models: &'a Models, program: &Program<'a>, catalog: &Catalog) -> Self {
        let imports = program.files().flat_map(|(_, source)| source.code.imports);
        let imported: FxHashSet<_> = imports.map(|import| import.specifier.as_str()).collect();
        let mut languages: Vec<_> = program.files().map(|(_, source)| source.rules).collect();
        languages.sort_by_key(|it| it.family);
        languages.dedup_by_key(|it| it.family);

        let mut book = Self { digest: models.digest(), ..Self::default() };
        for (language, model) in languages.iter().flat_map(|it| models.all().map(move |model| (it, model))) {
            let mut relatives = catalog.languages.iter().filter(|it| it.rules.family == language.family);
            if !relatives.any(|it| model.languages.iter().any(|name| name.eq_ignore_ascii_case(it.name))) {
                continue;
            }
            book.selects_own |= !model.is_built_in;
            book.models.entry(language.family).or_default().push(model);
            for (&function, names) in &model.text {
                names
                    .iter()
                    .for_each(|name| _ = book.text.entry((language.family, name)).or_insert(function));
            }
            let needs_import = !language.names_packages && !model.globals && !model.packages.is_empty();
            if model.is_built_in && needs_import && !imported.iter().any(|it| belongs(model, it)) {
                continue;
            }
            book.digest = FxBuildHasher.hash_one((book.digest, model.id));
            for rule in &model.rules {
                for name in rule.selector.names() {
                    book.rules.entry((language.family, &name.last)).or_default().push((model, rule, name));
                }
            }
        }
        book
    }

    /// The models for a file's language.
    pub fn models(&self, program: &Program<'_>, file: u32) -> impl Iterator<Item = &'a Model> {
        self.models.get(program.rules(file).family).into_iter().flatten().copied()
    }

    pub fn text_function(&self, program: &Program<'_>, file: u32, name: &'a str) -> Option<TextFunction> {
        self.text.get(&(program.rules(file).family, name)).copied()
    }

    pub fn has(&self, program: &Program<'_>, file: u32, name: &'a str) -> bool {
        self.rules.contains_key(&(program.rules(file).family, name))
    }

    /// The rules that select anything of this name, wherever it comes from.
    pub fn named(&self, program: &Program<'_>, file: u32, name: &'a str) -> Vec<(&'a Model, &'a Rule)> {
        let entries = self.rules.get(&(program.rules(file).family, name));
        entries.into_iter().flatten().map(|&(model, rule, _)| (model, rule)).collect()
    }

    /// A cheap test that most callees fail. An import may have renamed one.
    pub fn may_match(&self, program: &Program<'a>, callee: At) -> bool {
        let (file, name) = (callee.file, program.name_of(callee).unwrap_or_default());
        match program.form(callee) {
            _ if self.has(program, file, name) => true,
            Expr::Name(_) => !program.aliases(file, None, name).is_empty(),
            Expr::Local(local) => program.binding(file, local).kind == BindingKind::Alias,
            Expr::Import(_) => true,
            _ => false,
        }
    }

    /// Whether a rule says what one of the repository's functions does, so that its body need not be followed.
    pub fn describes(&self, evaluator: &mut Evaluator<'_, 'a>, function: Def) -> bool {
        self.selects_own
            && !self.select(evaluator, &Subject::own(evaluator.program, function, None)).is_empty()
    }

    /// The rules that select a subject: the repository's own first, then those of the longest package.
    pub fn select(
        &self,
        evaluator: &mut Evaluator<'_, 'a>,
        subject: &Subject<'a>,
    ) -> Vec<(&'a Model, &'a Rule)> {
        let program = evaluator.program;
        let key = (program.rules(subject.file()).family, subject.name(program));
        let mut found = Vec::new();
        for &(model, rule, name) in self.rules.get(&key).into_iter().flatten() {
            let selector = &rule.selector;
            let fit = if selector.call.is_empty() || selector.subtype_of.is_empty() {
                subject.fit(program, model, selector, name)
            } else {
                let types = subject.types(evaluator);
                let pairs =
                    types.iter().flat_map(|it| selector.subtype_of.iter().map(move |name| (it, name)));
                pairs.filter_map(|(it, name)| it.fit(program, model, selector, name)).max()
            };
            found.extend(fit.map(|length| (length, model, rule)));
        }
        found.sort_by_key(|&(length, model, _)| (model.is_built_in, std::cmp::Reverse(length)));
        found.into_iter().map(|(_, model, rule)| (model, rule)).collect()
    }
}

/// The length of the longest of a model's packages that an import is, or lies under. A global has no import.
fn package_length(model: &Model, import: &str) -> Option<usize> {
    let holds = |package: &&String| {
        import.strip_prefix(*package).is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '.', ':']))
    };
    model
        .packages
        .iter()
        .filter(holds)
        .map(String::len)
        .max()
        .or((model.globals && import.is_empty()).then_some(0))
}

pub(crate) fn belongs(model: &Model, import: &str) -> bool {
    package_length(model, import).is_some()
}

impl<'a> Subject<'a> {
    /// A constructor goes by the name of its type.
    pub fn own(program: &Program<'a>, def: Def, through: Option<Def>) -> Self {
        let class = program.owner(def).filter(|_| program.def(def).is(Traits::CONSTRUCTOR));
        class.map_or(Self::Own(def, through), |class| Self::Own(class, None))
    }

    /// The type that a value is an instance of.
    pub fn type_of(value: &Value<'a>) -> Option<Self> {
        match value {
            Value::Outside(outside) => Some(Self::Outside((**outside).clone())),
            Value::Object(object) => Some(Self::Own(object.class, None)),
            _ => None,
        }
    }

    fn file(&self) -> u32 {
        let (&Self::Outside(Outside { file, .. }) | &Self::Own(Def { file, .. }, _)) = self;
        file
    }

    pub fn name(&self, program: &Program<'a>) -> &'a str {
        match self {
            Self::Outside(outside) => outside.names.last().copied().unwrap_or(DEFAULT_EXPORT),
            Self::Own(def, _) => &program.def(*def).name,
        }
    }

    /// The names between its package and its own.
    fn owners(&self, program: &Program<'a>) -> Vec<&'a str> {
        let def = match self {
            Self::Outside(outside) => {
                return outside.names.split_last().map_or(Vec::new(), |it| it.1.to_vec());
            }
            Self::Own(def, _) => *def,
        };
        let owner = |&def: &Def| program.owner(def).or(program.outward(Some(def)).nth(1));
        // A broken program may attach a type to itself.
        let owners = std::iter::successors(owner(&def), owner).take(16).map(|it| program.def(it));
        let mut names: Vec<_> = owners.filter(|it| it.kind != NodeKind::Module).map(|it| &*it.name).collect();
        names.retain(|it| !it.is_empty());
        names.reverse();
        names
    }

    /// The type that it is a member of, and all that this derives from.
    fn types(&self, evaluator: &mut Evaluator<'_, 'a>) -> Vec<Self> {
        match *self {
            Self::Outside(ref outside) => {
                let mut class = outside.clone();
                Vec::from_iter(class.names.pop().map(|_| Self::Outside(class)))
            }
            Self::Own(def, through) => {
                let Some(class) = through.or(evaluator.program.owner(def)) else {
                    return Vec::new();
                };
                let bases = evaluator.lineage(class);
                bases.iter().filter_map(Self::type_of).chain([Self::Own(class, None)]).collect()
            }
        }
    }

    /// Whether a selector's name means this subject, and if so how long the package is that says so.
    fn fit(&self, program: &Program<'a>, model: &Model, selector: &Selector, name: &Name) -> Option<usize> {
        if name.last != self.name(program) || model.is_built_in && matches!(self, Self::Own(..)) {
            return None;
        }
        let owners = self.owners(program);
        if !name.qualifier.is_empty() {
            let qualifier: Vec<_> = name.qualifier.iter().map(String::as_str).collect();
            let package = qualifier.strip_suffix(&owners[..])?;
            return self.lies_under(program, package).then_some(usize::MAX);
        }
        let (length, is_top) = match self {
            Self::Own(..) => {
                let holds = |it: &&String| self.lies_under(program, &Vec::from_iter(Name::parts(it)));
                (model.packages.iter().filter(holds).map(String::len).max()?, owners.is_empty())
            }
            Self::Outside(outside) => {
                // A path that is written out in full needs no import.
                let starts = |it: &&String| it.split('.').zip(&owners).all(|(part, name)| part == *name);
                let is_path = outside.package.is_empty() && !owners.is_empty();
                let written = model.packages.iter().filter(|_| is_path).find(starts).map(String::len);
                let imported = packages_of(program, outside).filter_map(|it| package_length(model, it));
                (imported.chain(written).max()?, owners.is_empty() || owners.len() == 1 && written.is_some())
            }
        };
        let is_anywhere = selector.on.is_empty() && !selector.top_level;
        let follows = owners.last().is_some_and(|owner| selector.on.has(owner));
        (is_anywhere || follows || selector.top_level && is_top).then_some(length)
    }

    /// Whether it is in a package, or in one below it: packages often export what their modules define.
    fn lies_under(&self, program: &Program<'a>, package: &[&str]) -> bool {
        let def = match self {
            Self::Own(def, _) => *def,
            Self::Outside(outside) => {
                let mut imports = packages_of(program, outside).map(|it| Vec::from_iter(Name::parts(it)));
                return package.is_empty() || imports.any(|import| import.starts_with(package));
            }
        };
        let holds = |text: &str, wanted: &[&str]| {
            wanted.is_empty()
                || Vec::from_iter(Name::parts(text)).windows(wanted.len()).any(|it| it == wanted)
        };
        let source = program.source(def.file);
        let published = (source.rules.published_as)(&program.repository, source.path, source.outline());
        let published: Vec<_> = published.iter().flat_map(|it| Name::parts(it)).collect();
        holds(source.path, package)
            || holds(&namespace(program, def), package)
            || published.starts_with(package)
            || package.strip_prefix(&published[..]).is_some_and(|rest| holds(source.path, rest))
    }

    /// A name that selects it, for the author of a model to copy.
    pub fn qualified(&self, program: &Program<'a>) -> String {
        let package = match self {
            Self::Outside(outside) => outside.package.to_owned(),
            Self::Own(def, _) => {
                let (source, declared) = (program.source(def.file), namespace(program, *def));
                let stem = source.path.rsplit_once('.').map_or(source.path, |(stem, _)| stem);
                if declared.is_empty() { stem.to_owned() } else { declared }
            }
        };
        let names = [&*package].into_iter().chain(self.owners(program)).chain([self.name(program)]);
        names.filter(|it| !it.is_empty()).collect::<Vec<_>>().join(".")
    }
}

/// The package that a definition's file declares, with the namespace blocks around the definition.
fn namespace(program: &Program<'_>, def: Def) -> String {
    let blocks =
        program.outward(Some(def)).map(|it| program.def(it)).filter(|it| it.kind == NodeKind::Module);
    let mut names: Vec<_> =
        blocks.map(|it| &*it.name).chain([&**program.source(def.file).code.package]).collect();
    names.retain(|it| !it.is_empty());
    names.reverse();
    names.join(".")
}
