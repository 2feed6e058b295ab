//! The files and manifests of a repository, as `locate` hooks see them.

use blastline_model::manifest::{Ecosystem, Manifest};
use blastline_model::rules::{Catalog, Layout};
use blastline_model::{FileFacts, paths};
use rustc_hash::FxHashMap;

use crate::digest::digest;
use crate::reads::{Subject, note_subject};

type Located<'a> = (&'a str, &'a Manifest);

pub struct Repository<'a> {
    files: &'a [FileFacts],
    by_path: FxHashMap<&'a str, usize>,
    /// Files with a mapped extension, under their language's usual one, which is what imports look for.
    by_usual_path: FxHashMap<String, usize>,
    by_file_name: FxHashMap<&'a str, Vec<usize>>,
    manifests: Vec<Located<'a>>,
    manifests_by_folder: FxHashMap<&'a str, Vec<Located<'a>>>,
    manifests_by_name: FxHashMap<&'a str, Vec<Located<'a>>>,
}

impl<'a> Repository<'a> {
    pub fn new(files: &'a [FileFacts], catalog: &Catalog) -> Self {
        let mut repository = Self {
            files,
            by_path: FxHashMap::default(),
            by_usual_path: FxHashMap::default(),
            by_file_name: FxHashMap::default(),
            manifests: Vec::new(),
            manifests_by_folder: FxHashMap::default(),
            manifests_by_name: FxHashMap::default(),
        };
        for (place, facts) in files.iter().enumerate() {
            let path = facts.path.as_str();
            repository.by_path.insert(path, place);
            repository.by_file_name.entry(paths::file_name(path)).or_default().push(place);
            if let Some(usual) = usual_path(facts, catalog) {
                repository.by_usual_path.entry(usual).or_insert(place);
            }
            let Some(manifest) = &facts.manifest else { continue };
            repository.manifests.push((path, manifest));
            repository.manifests_by_folder.entry(paths::folder(path)).or_default().push((path, manifest));
            if let Some(name) = &manifest.name {
                repository.manifests_by_name.entry(name).or_default().push((path, manifest));
            }
        }
        repository
    }

    /// Reading these is not noted, so nothing that is remembered may rest on them.
    pub fn facts(&self, file: u32) -> &'a FileFacts {
        &self.files[file as usize]
    }

    pub fn file(&self, path: &str) -> Option<usize> {
        self.by_path.get(path).or_else(|| self.by_usual_path.get(path)).copied()
    }

    /// The file nearest `from` whose path ends with `suffix`.
    pub fn file_ending(&self, suffix: &str, from: &str) -> Option<usize> {
        let named = self.by_file_name.get(paths::file_name(suffix))?.iter().copied();
        let ends_so =
            |path: &str| path.strip_suffix(suffix).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'));
        named
            .filter(|&file| ends_so(&self.files[file].path))
            .rev()
            .max_by_key(|&file| nearness(&self.files[file].path, from))
    }
}

/// `None` unless the file's extension is not its language's own.
fn usual_path(facts: &FileFacts, catalog: &Catalog) -> Option<String> {
    let own = catalog.languages.iter().find(|it| it.name == facts.language)?.extensions;
    let is_own = own.iter().any(|it| it.eq_ignore_ascii_case(paths::extension(&facts.path)));
    let (stem, _) = facts.path.rsplit_once('.').filter(|_| !is_own)?;
    Some(format!("{stem}.{}", own.first()?))
}

/// How many leading parts two paths share. A path is nearest to itself.
pub(crate) fn nearness(left: &str, right: &str) -> usize {
    left.split('/').zip(right.split('/')).take_while(|(left, right)| left == right).count()
}

impl Layout for Repository<'_> {
    fn has_file(&self, path: &str) -> bool {
        self.file(path).is_some()
    }

    fn imports(&self, path: &str, specifier: &str) -> bool {
        note_subject(Subject::Import(digest(&path), specifier));
        let code = self.file(path).and_then(|file| self.files[file].code.as_ref());
        code.is_some_and(|code| code.imports.iter().any(|import| import.specifier == specifier))
    }

    fn manifest(&self, path: &str) -> Option<&Manifest> {
        self.files[self.file(path)?].manifest.as_ref()
    }

    fn manifests_in(&self, folder: &str, ecosystem: Ecosystem) -> Vec<Located<'_>> {
        of_ecosystem(self.manifests_by_folder.get(folder), ecosystem).collect()
    }

    fn package(&self, ecosystem: Ecosystem, name: &str, from: &str) -> Option<Located<'_>> {
        of_ecosystem(self.manifests_by_name.get(name), ecosystem)
            .rev()
            .max_by_key(|(path, _)| nearness(path, from))
    }

    fn manifests(&self, ecosystem: Ecosystem) -> Vec<Located<'_>> {
        of_ecosystem(Some(&self.manifests), ecosystem).collect()
    }
}

fn of_ecosystem<'a>(
    manifests: Option<&Vec<Located<'a>>>,
    ecosystem: Ecosystem,
) -> impl DoubleEndedIterator<Item = Located<'a>> {
    manifests.into_iter().flatten().copied().filter(move |(_, manifest)| manifest.ecosystem == ecosystem)
}
