//! Groups files into modules, and finds the module behind each import.
//!
//! - A *module* is a set of names that can be imported. Its *parts* are the files that add to it, or the
//!   *inline* modules, such as `mod tests { }`, within files. The language's [`Modules`] rule groups them.
//! - A *specifier* is the text of an import. The language proposes [`Place`]s for it, and the first that
//!   exists is the import's [`Target`].
//! - A *family* is the languages that can import each other, such as Java and Kotlin.
//!
//! ```text
//! rule         files                                  modules
//! Files        shop/cart.ts, shop/tax.ts              one for each file
//! FileTree     shop/__init__.py, shop/tax.py          `shop`, with the child `tax`
//! Folders      shop/cart.go, shop/tax.go              one, if both declare the same package
//! Namespaces   A.java, b/B.kt in `package com.shop`   `com`, with the child `shop`, which has both
//! ```

use blastline_model::code::{DefId, Import};
use blastline_model::rules::{Modules, Place};
use blastline_model::{NodeKind, paths};
use rustc_hash::FxHashMap;

use crate::ids::Def;
pub use crate::ids::{ModuleId, Target};
use crate::layout::Repository;
use crate::source::Source;

#[derive(Default)]
pub struct Module<'a> {
    /// Its name in its parent.
    pub name: &'a str,
    /// The files, or the inline modules of files, that make it up.
    pub parts: Vec<(u32, Option<DefId>)>,
    pub children: FxHashMap<&'a str, ModuleId>,
    pub parent: Option<ModuleId>,
}

#[derive(Default)]
pub struct ModuleTable<'a> {
    pub all: Vec<Module<'a>>,
    of_file: Vec<Option<ModuleId>>,
    inline: FxHashMap<Def, ModuleId>,
    /// By family and folder.
    folders: FxHashMap<(&'static str, &'a str), ModuleId>,
    packages: FxHashMap<(&'a str, &'a str), ModuleId>,
    namespace_roots: FxHashMap<&'static str, ModuleId>,
}

impl<'a> ModuleTable<'a> {
    pub fn new(sources: &[Source<'a>]) -> Self {
        let mut table = Self::default();
        for (file, source) in (0..).zip(sources) {
            let module = source.has_code.then(|| table.place(source));
            table.of_file.push(module);
            let Some(module) = module else { continue };
            table.all[module.get()].parts.push((file, None));
            for (def, definition) in source.definitions(file).filter(|(_, it)| it.kind == NodeKind::Module) {
                let outer = definition.parent.and_then(|parent| table.inline.get(&def.sibling(parent)));
                let inner = table.descend(outer.copied().unwrap_or(module), &definition.name);
                table.all[inner.get()].parts.push((file, Some(def.id)));
                table.inline.insert(def, inner);
            }
        }
        table
    }

    pub fn get(&self, module: ModuleId) -> &Module<'a> {
        &self.all[module.get()]
    }

    /// The module of a file, or of one of its inline modules.
    pub fn of(&self, file: u32, scope: Option<DefId>) -> Option<ModuleId> {
        match scope {
            Some(id) => self.inline.get(&Def { file, id }).copied(),
            None => self.of_file[file as usize],
        }
    }

    pub fn import(&self, repository: &Repository<'_>, from: &Source<'_>, import: &Import) -> Target {
        let innermost = Some(import.namespace.as_str()).filter(|it| !it.is_empty());
        let around = std::iter::successors(innermost, |&it| Some(it.rsplit_once('.')?.0));
        let mut nearer =
            around.map(|it| self.locate(repository, from, &format!("{it}.{}", import.specifier)));
        nearer
            .find(|&it| it != Target::Outside)
            .unwrap_or_else(|| self.locate(repository, from, &import.specifier))
    }

    /// Follows the places that the language proposes for an import.
    pub fn locate(&self, repository: &Repository<'_>, from: &Source<'_>, specifier: &str) -> Target {
        let family = from.rules.family;
        let whole = |module: Option<ModuleId>| module.map(|module| Target::Inside(module, None));
        let file = |file: Option<usize>| {
            let module = self.of_file[file?];
            Some(module.map_or(Target::Outside, |module| Target::Inside(module, file.map(|it| it as u32))))
        };
        let found =
            (from.rules.locate)(repository, from.path, specifier).into_iter().find_map(|place| match place {
                Place::File(path) => file(repository.file(&path)),
                Place::Suffix(suffix) => file(repository.file_ending(&suffix, from.path)),
                Place::Folder(folder) => whole(self.folders.get(&(family, folder.as_str())).copied()),
                Place::Namespace(name) => {
                    whole(segments(&name).try_fold(*self.namespace_roots.get(family)?, |module, name| {
                        self.get(module).children.get(name).copied()
                    }))
                }
                Place::Missing => Some(Target::Missing),
            });
        found.unwrap_or(Target::Outside)
    }

    fn place(&mut self, source: &Source<'a>) -> ModuleId {
        let (family, folder) = (source.rules.family, paths::folder(source.path));
        match source.rules.modules {
            _ if source.is_prelude => self.add(None),
            Modules::Files => self.add(None),
            Modules::FileTree { index } => {
                let (package, stem) = (self.folder(family, folder), paths::stem(source.path));
                if stem == index { package } else { self.child(package, stem) }
            }
            Modules::Folders => {
                let key = (folder, source.code.package.as_str());
                let module = self.packages.get(&key).copied().unwrap_or_else(|| self.add(None));
                self.packages.insert(key, module);
                // A folder may also hold a program or outside tests, which nothing can import.
                if source.code.is_test || source.code.package == "main" {
                    self.folders.entry((family, folder)).or_insert(module);
                } else {
                    self.folders.insert((family, folder), module);
                }
                module
            }
            Modules::Namespaces => {
                let root = self.namespace_roots.get(family).copied().unwrap_or_else(|| self.add(None));
                self.namespace_roots.insert(family, root);
                self.descend(root, source.code.package)
            }
        }
    }

    fn folder(&mut self, family: &'static str, folder: &'a str) -> ModuleId {
        if let Some(&module) = self.folders.get(&(family, folder)) {
            return module;
        }
        let module = match folder {
            "" => self.add(None),
            _ => {
                let parent = self.folder(family, paths::folder(folder));
                self.child(parent, paths::file_name(folder))
            }
        };
        self.folders.insert((family, folder), module);
        module
    }

    fn descend(&mut self, from: ModuleId, dotted: &'a str) -> ModuleId {
        segments(dotted).fold(from, |module, name| self.child(module, name))
    }

    fn child(&mut self, parent: ModuleId, name: &'a str) -> ModuleId {
        let child = self.get(parent).children.get(name).copied().unwrap_or_else(|| self.add(Some(parent)));
        self.all[parent.get()].children.insert(name, child);
        self.all[child.get()].name = name;
        child
    }

    fn add(&mut self, parent: Option<ModuleId>) -> ModuleId {
        self.all.push(Module { parent, ..Module::default() });
        ModuleId::new(self.all.len() - 1)
    }
}

fn segments(dotted: &str) -> impl Iterator<Item = &str> {
    dotted.split('.').filter(|name| !name.is_empty())
}
