//! One file, as the resolver sees it.

use std::sync::{LazyLock, OnceLock};

use blastline_model::FileFacts;
use blastline_model::code::{Code, DefId, Definition, ExprId, Expression, Glob, Import};
use blastline_model::graph::UnitIndex;
use blastline_model::rules::{Catalog, Dialect, Rules};
use blastline_model::unseen::UnreadFile;
use smol_str::SmolStr;

use crate::digest::digest;
use crate::ids::{At, Def, Target};
use crate::library::Library;
use crate::seats::Seats;

static NO_CODE: LazyLock<Code> = LazyLock::new(Code::default);

/// Has the whole code of files that were given as outlines.
pub trait Load: Sync {
    /// Asked only for the files whose expressions are needed, and for those very often.
    fn code(&self, file: usize) -> &Code;
}

impl Load for &[FileFacts] {
    fn code(&self, file: usize) -> &Code {
        self[file].code.as_ref().expect("only a file with code has an outline")
    }
}

/// All of a repository's files.
#[derive(Clone, Copy)]
pub struct Files<'a> {
    /// Sorted by path. A file's code may be only an [outline](Code::take_pools).
    pub facts: &'a [FileFacts],
    /// A digest of each file's bytes.
    pub contents: &'a [u64],
    pub load: &'a dyn Load,
    /// Templates and the like, which are searched for names only.
    pub unread: &'a [UnreadFile],
}

/// A file of the repository, or a prelude. A file that is not code has empty code.
pub struct Source<'a> {
    pub path: &'a str,
    pub language: &'a str,
    /// The same from run to run, as `content` is for as long as its bytes are.
    pub identity: u64,
    pub content: u64,
    pub has_code: bool,
    pub code: Head<'a>,
    pub rules: &'static Rules,
    pub unit: Option<UnitIndex>,
    pub unit_folder: &'a str,
    /// Whether it only declares what is outside: standard types, or a library's.
    pub is_prelude: bool,
    pub library: Option<Library<'a>>,
    /// Whether it was generated from a contract.
    pub is_stub: bool,
    /// The file that holds its language's prelude.
    pub prelude: u32,
    /// Where each of its imports leads.
    pub imports: Vec<Target>,
    place: usize,
    outline: &'a Code,
    load: &'a dyn Load,
    seats: OnceLock<Seats>,
    /// Its expressions, sorted by the definition that each is in.
    by_definition: OnceLock<Vec<ExprId>>,
}

/// What can be read of a file's code without loading its expressions.
pub struct Head<'a> {
    pub package: &'a SmolStr,
    pub package_aliases: &'a [SmolStr],
    pub is_test: bool,
    pub is_generated: bool,
    pub is_script: bool,
    pub definitions: &'a [Definition],
    pub imports: &'a [Import],
    pub globs: &'a [Glob],
}

impl<'a> Source<'a> {
    fn new(path: &'a str, code: &'a Code, rules: &'static Rules, place: usize, load: &'a dyn Load) -> Self {
        let has_code = !std::ptr::eq(code, &*NO_CODE);
        Self {
            path,
            language: "",
            identity: digest(&path),
            content: 0,
            has_code,
            code: Head {
                package: &code.package,
                package_aliases: &code.package_aliases,
                is_test: code.is_test,
                is_generated: code.is_generated,
                is_script: code.is_script,
                definitions: &code.definitions,
                imports: &code.imports,
                globs: &code.globs,
            },
            rules,
            unit: None,
            unit_folder: "",
            is_prelude: false,
            library: None,
            is_stub: false,
            prelude: 0,
            imports: Vec::new(),
            place,
            outline: code,
            load,
            seats: OnceLock::new(),
            by_definition: OnceLock::new(),
        }
    }

    /// Its code, perhaps without its pools.
    pub fn outline(&self) -> &'a Code {
        self.outline
    }

    #[inline]
    pub fn whole(&self) -> &'a Code {
        if self.outline.is_outline() && self.has_code { self.load.code(self.place) } else { self.outline }
    }

    pub fn definitions(&self, file: u32) -> impl Iterator<Item = (Def, &'a Definition)> + use<'a> {
        (0..).zip(self.code.definitions).map(move |(id, it)| (Def { file, id: DefId(id) }, it))
    }

    pub fn expressions(&self, file: u32) -> impl Iterator<Item = (At, &'a Expression)> + use<'a> {
        (0..).zip(&self.whole().expressions).map(move |(id, it)| (At { file, id: ExprId(id) }, it))
    }

    pub(crate) fn expressions_within(&self, def: DefId) -> &[ExprId] {
        let code = self.whole();
        let within = |id: &ExprId| code.expression(*id).within;
        let all = self.by_definition.get_or_init(|| {
            let mut all: Vec<_> = (0..code.expressions.len()).map(ExprId::new).collect();
            all.sort_by_key(within);
            all
        });
        &all[all.partition_point(|it| within(it) < Some(def))
            ..all.partition_point(|it| within(it) <= Some(def))]
    }

    pub fn seats(&self) -> &Seats {
        self.seats.get_or_init(|| Seats::new(self.whole()))
    }
}

/// The repository's files in their own order, then the preludes of their languages, then their libraries.
pub(crate) fn sources<'a>(
    files: Files<'a>,
    units: &[Option<(UnitIndex, &'a str)>],
    catalog: &Catalog,
    libraries: &[Library<'a>],
) -> Vec<Source<'a>> {
    let mut preludes: Vec<Source<'a>> = Vec::new();
    let mut prelude_of = |dialect: &Dialect| {
        let standard = (dialect.prelude)();
        let known = preludes.iter().position(|prelude| std::ptr::eq(prelude.outline, standard));
        let prelude = (files.facts.len() + known.unwrap_or(preludes.len())) as u32;
        if known.is_none() {
            let source = Source::new("", standard, dialect.rules, prelude as usize, files.load);
            preludes.push(Source { identity: digest(&prelude), is_prelude: true, prelude, ..source });
        }
        prelude
    };
    let mut sources = Vec::with_capacity(files.facts.len());
    for (place, (facts, &unit)) in files.facts.iter().zip(units).enumerate() {
        let dialect = catalog.named(&facts.language);
        let mut source = Source::new(&facts.path, &NO_CODE, &Rules::DEFAULT, place, files.load);
        if let (Some(code), Some(dialect)) = (&facts.code, dialect) {
            let prelude = prelude_of(dialect);
            source = Source { prelude, ..Source::new(&facts.path, code, dialect.rules, place, files.load) };
        }
        let content = files.contents.get(place).copied().unwrap_or_default();
        sources.push(Source {
            content,
            language: &facts.language,
            unit: unit.map(|it| it.0),
            unit_folder: unit.map_or("", |it| it.1),
            ..source
        });
    }
    let declared = libraries.iter().filter_map(|&library| {
        let (dialect, code) = library.load(files.facts, catalog)?;
        Some(Source {
            identity: digest(&("library", library.name)),
            is_prelude: true,
            library: Some(library),
            prelude: prelude_of(dialect),
            ..Source::new("", code, dialect.rules, 0, files.load)
        })
    });
    let declared: Vec<_> = declared.collect();
    sources.extend(preludes.into_iter().chain(declared));
    sources
}
