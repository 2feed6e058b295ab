//! How languages differ, as data that the resolver and the questions read.
//!
//! When shared code needs to ask which language it is handling, name the difference and add it here.

use crate::Problem;
use crate::code::Code;
use crate::hooks::Hooks;
use crate::manifest::{Ecosystem, Manifest};
use crate::paths;
use crate::stored::StoredNode;
use crate::testing::Testing;

/// Every language that is parsed.
pub struct Catalog {
    pub languages: Vec<Dialect>,
}

impl Catalog {
    pub fn named(&self, language: &str) -> Option<&Dialect> {
        self.languages.iter().find(|it| it.name == language)
    }

    /// The language of a node's file; `None` unless that is source code.
    pub fn of(&self, node: &StoredNode) -> Option<&Dialect> {
        if !node.language.is_empty() {
            return self.named(&node.language);
        }
        // Graphs of format 5 and before recorded no language.
        self.of_path(node.file.as_deref()?)
    }

    /// The language that has a path's extension as its own.
    pub fn of_path(&self, path: &str) -> Option<&Dialect> {
        let extension = paths::extension(path);
        self.languages.iter().find(|it| it.extensions.iter().any(|it| it.eq_ignore_ascii_case(extension)))
    }
}

impl std::fmt::Debug for Catalog {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_list().entries(self.languages.iter().map(|it| it.name)).finish()
    }
}

/// Names, with spaces between them. A last `*` stands for any ending.
#[derive(Debug, Clone, Copy)]
pub struct Words(pub &'static str);

impl Words {
    pub fn has(self, name: &str) -> bool {
        let fits = |word: &str| word.strip_suffix('*').map_or(word == name, |start| name.starts_with(start));
        self.0.split_ascii_whitespace().any(fits)
    }
}

/// What tells that [outside code may call](crate::unseen) a definition.
pub struct OutsideCalls {
    /// Methods that the language or its standard library calls, whoever else does.
    pub implicit: Words,
    /// Functions and methods that a library may be calling, if the repository does not.
    pub conventional: Words,
    /// Outside decorators, bases and functions that keep nothing to call later.
    pub passive: Words,
    /// The extensions of files that are not parsed, and can name this language's definitions.
    pub named_from: Words,
}

impl OutsideCalls {
    pub const NONE: Self =
        Self { implicit: Words(""), conventional: Words(""), passive: Words(""), named_from: Words("") };
}

pub struct Dialect {
    /// As in `FileFacts::language`.
    pub name: &'static str,
    /// Its own, the usual one first. Settings can give it files with others.
    pub extensions: &'static [&'static str],
    pub rules: &'static Rules,
    /// The standard types that values pass through, declared in the language itself. Whatever
    /// resolves to one of them is outside the repository.
    pub prelude: fn() -> &'static Code,
    /// Reads the declarations that a model carries.
    pub lower: Box<Lower>,
}

pub type Lower = dyn Fn(&str, &mut Vec<Problem>) -> Option<Code> + Send + Sync;

/// What makes up a module.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Modules {
    /// Each file is one.
    Files,
    /// Each file is one, and a folder is one whose members are its files. It speaks through `index`.
    FileTree { index: &'static str },
    /// The files of one folder that declare the same package.
    Folders,
    /// All the files that declare the same dotted name, wherever they are.
    Namespaces,
}

/// Which of a module's names its importers see.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exports {
    Explicit,
    Definitions,
    DefinitionsAndImports,
}

/// Where a type's members can be named without a receiver.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MemberScope {
    Nowhere,
    /// In the type's body, but not in its methods.
    Body,
    Everywhere,
}

pub struct Rules {
    /// Languages of one family share modules and can name each other's definitions.
    pub family: &'static str,
    pub ecosystem: Option<Ecosystem>,
    pub modules: Modules,
    pub exports: Exports,
    pub member_scope: MemberScope,
    /// Whether a module sees the names of the modules around it.
    pub sees_outer_modules: bool,
    /// Proposes the places that an import may mean, best first.
    pub locate: fn(&dyn Layout, from: &str, specifier: &str) -> Vec<Place>,
    /// Whether a name that nothing binds may be a package, and is given to `locate`.
    pub names_packages: bool,
    /// Whether an import names the standard library, whose types the prelude may describe.
    pub is_standard: fn(specifier: &str) -> bool,
    /// The name by which other repositories import the definitions of the file at this path.
    pub published_as: fn(&dyn Layout, path: &str, code: &Code) -> Option<String>,
    /// The same name, from the specifier of an import.
    pub imported_as: fn(specifier: &str) -> &str,
    /// Whether functions of one name are told apart by their parameters.
    pub overloads: bool,
    /// Whether a type, a method and a field may share a name without hiding one another.
    pub separate_namespaces: bool,
    /// Whether a variable takes the type of each value assigned to it.
    pub dynamic_types: bool,
    /// Whether functions are followed into the variables, fields and collections that hold them.
    pub stores_functions: bool,
    /// Whether calling a type makes an instance, as opposed to converting a value.
    pub calls_construct: bool,
    /// Whether a call on a concrete type can run a subtype's method.
    pub subtypes_override: bool,
    /// Whether the member nearest in depth wins, as opposed to the one in the first base.
    pub shallowest_member_wins: bool,
    /// Whether syntax alone settles what a module-level name means.
    pub binds_names_exactly: bool,
    /// Whether its definitions are contracts that stubs in other languages are generated from.
    pub declares_contracts: bool,
    /// Prefixes that turn a field's name into an accessor's, and back.
    pub accessor_prefixes: &'static [&'static str],
    /// The name of the files whose fixtures serve their folder and all below it.
    pub shared_fixtures: &'static str,
    /// Whether the files of one folder may each define this name, for one platform or build.
    pub has_build_variants: fn(name: &str) -> bool,
    pub outside_calls: OutsideCalls,
    pub builtins: Builtins,
    pub hooks: Hooks,
    /// `None` for a language that has no tests.
    pub testing: Option<&'static Testing>,
}

/// Names in the prelude, and of the members that operators use. Empty where the language has none.
pub struct Builtins {
    pub text: &'static str,
    pub list: &'static str,
    pub promise: &'static str,
    /// The type of a class that is passed as a value.
    pub class: &'static str,
    /// The member behind `x[i]`.
    pub index: &'static str,
    /// The member that gives a collection's elements.
    pub element: &'static str,
    /// The member behind calling an object.
    pub call: &'static str,
    /// The member whose result is searched for the members that an object lacks.
    pub deref: &'static str,
    /// A smart pointer in the prelude, which any generic type from outside may also be.
    pub wrapper: &'static str,
    /// The member of a function that gives it back, then those that call it.
    pub rebind: &'static [&'static str],
    /// The type of a record that is filled by keys which are not known.
    pub table: &'static str,
    /// The type of a store, whose users each pick a part of the record that it holds.
    pub store: &'static str,
    /// The methods of collections that add their last argument, and those that add its items.
    pub adds: Words,
    pub adds_all: Words,
}

impl Builtins {
    pub const NONE: Self = Self {
        text: "",
        list: "",
        promise: "",
        class: "",
        index: "",
        element: "",
        call: "",
        deref: "",
        wrapper: "",
        rebind: &[],
        table: "",
        store: "",
        adds: Words(""),
        adds_all: Words(""),
    };
}

impl Rules {
    pub const DEFAULT: Self = Self {
        family: "",
        ecosystem: None,
        modules: Modules::Files,
        exports: Exports::Definitions,
        member_scope: MemberScope::Nowhere,
        sees_outer_modules: false,
        locate: |_, _, specifier| vec![Place::Namespace(specifier.to_owned())],
        names_packages: false,
        is_standard: |_| false,
        published_as: |_, _, code| (!code.package.is_empty()).then(|| code.package.to_string()),
        imported_as: |specifier| specifier,
        overloads: false,
        separate_namespaces: false,
        dynamic_types: false,
        stores_functions: false,
        calls_construct: false,
        subtypes_override: true,
        shallowest_member_wins: false,
        binds_names_exactly: false,
        declares_contracts: false,
        accessor_prefixes: &[],
        shared_fixtures: "",
        has_build_variants: |_| false,
        outside_calls: OutsideCalls::NONE,
        builtins: Builtins::NONE,
        hooks: Hooks::NONE,
        testing: None,
    };
}

/// Somewhere that an import may lead.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Place {
    File(String),
    Folder(String),
    /// A dotted name; empty for the root of all namespaces.
    Namespace(String),
    /// The file nearest the importer whose path ends like this.
    Suffix(String),
    /// Look no further: the import is meant to be in the repository, and is missing.
    Missing,
}

/// What a `locate` hook may know of the repository.
pub trait Layout {
    fn has_file(&self, path: &str) -> bool;
    /// Whether the file at `path` has an import written like this.
    fn imports(&self, path: &str, specifier: &str) -> bool;
    fn manifest(&self, path: &str) -> Option<&Manifest>;
    /// The manifests directly in a folder, with their paths.
    fn manifests_in(&self, folder: &str, ecosystem: Ecosystem) -> Vec<(&str, &Manifest)>;
    /// The manifest that publishes `name`, with its path. Of several, the one nearest `from`.
    fn package(&self, ecosystem: Ecosystem, name: &str, from: &str) -> Option<(&str, &Manifest)>;
    /// Every manifest of an ecosystem, with its path.
    fn manifests(&self, ecosystem: Ecosystem) -> Vec<(&str, &Manifest)>;

    /// The manifests in `folder` and above it, nearest first.
    fn manifests_above(&self, folder: &str, ecosystem: Ecosystem) -> Vec<(&str, &Manifest)> {
        crate::paths::upward(folder).flat_map(|folder| self.manifests_in(folder, ecosystem)).collect()
    }
}
