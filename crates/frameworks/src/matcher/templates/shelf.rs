//! Finds the templates that a name means.
//!
//! Where a library looks is a matter of settings, so a name fits every file whose path ends like it. The
//! best are those in the asker's unit, and of those the ones right under a folder of templates.

use blastline_model::paths;
use blastline_model::template::{ANY_TEXT, Template};
use blastline_resolve::program::Program;
use rustc_hash::FxHashMap;

use crate::matcher::wildcards::fits_with_star;

const ROOTS: [&str; 7] = ["jinja2", "layouts", "partials", "template", "templates", "tmpl", "views"];
/// A name with holes that fits more files than this says too little.
const MAX_FITTING: usize = 100;

/// A file, and a place among its parts.
pub(super) type PartId = (u32, usize);

pub(super) struct Shelf<'p, 'a> {
    program: &'p Program<'a>,
    pub all: Vec<(u32, &'a Template)>,
    /// By file name, with and without its extensions.
    by_name: FxHashMap<&'a str, Vec<u32>>,
    /// The parts that files define by name.
    defined: FxHashMap<&'a str, Vec<PartId>>,
}

impl<'p, 'a> Shelf<'p, 'a> {
    pub fn new(program: &'p Program<'a>) -> Self {
        let (all, by_name, defined) = Default::default();
        let mut shelf = Self { program, all, by_name, defined };
        for file in 0..program.file_count {
            let facts = program.repository.facts(file);
            let Some(template) = &facts.template else { continue };
            shelf.all.push((file, template));
            for name in spellings(paths::file_name(&facts.path)) {
                shelf.by_name.entry(name).or_default().push(file);
            }
            for (place, part) in template.parts.iter().enumerate().skip(1) {
                shelf.defined.entry(&part.name).or_default().push((file, place));
            }
        }
        shelf
    }

    /// The parts of this name that are defined in the unit of the file `from`.
    pub fn parts(&self, name: &str, from: u32) -> Vec<PartId> {
        let unit = |file: u32| self.program.source(file).unit;
        self.defined.get(name).into_iter().flatten().copied().filter(|it| unit(it.0) == unit(from)).collect()
    }

    /// The files that `name` means in the file `from`, which is never among them.
    pub fn files(&self, name: &str, from: u32) -> Vec<u32> {
        let (program, asker) = (self.program, self.program.source(from));
        // What follows `::` or `#` is a part of the file.
        let name = name.split("::").next().and_then(|it| it.split('#').next()).unwrap_or_default().trim();
        let beside = paths::join(paths::folder(asker.path), name);
        let (is_relative, name) = (name.starts_with('.'), name.trim_start_matches(['.', '/']));
        // An unknown start is most often the folder of all templates.
        let name = name.trim_start_matches(ANY_TEXT).strip_prefix('/').unwrap_or(name);
        let candidates: Vec<u32> = match name.contains(ANY_TEXT) {
            true if !paths::stem(&name.replace('/', "")).contains(char::is_alphanumeric) => Vec::new(),
            true => self.all.iter().map(|it| it.0).collect(),
            false => self.by_name.get(paths::file_name(name)).cloned().unwrap_or_default(),
        };
        let ranked = candidates.into_iter().filter(|&it| it != from).filter_map(|file| {
            let source = program.source(file);
            let (path, root) = spellings(source.path).find_map(|path| Some((path, root_of(path, name)?)))?;
            let (is_near, is_beside) = (source.unit == asker.unit, beside.as_deref() == Some(path));
            let is_rooted = root.is_empty() || ROOTS.contains(&paths::file_name(root));
            // A library's templates are named in full.
            let is_shared = is_rooted && (path == source.path || name.contains('/'));
            let rank = (is_near, is_beside && is_relative, is_rooted, is_beside && !is_rooted);
            (is_near || is_shared).then_some((rank, file))
        });
        let ranked: Vec<_> = ranked.collect();
        let best = ranked.iter().map(|it| it.0).max();
        let files: Vec<_> = ranked.into_iter().filter(|it| Some(it.0) == best).map(|it| it.1).collect();
        if files.len() > MAX_FITTING { Vec::new() } else { files }
    }
}

/// A path, and the same without each of its extensions.
fn spellings(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |&it| Some(it.rsplit_once('.').filter(|it| !it.1.contains('/'))?.0))
        .take(3)
}

/// The folder under which `path` has this name. A hole stands for any text within one folder's or file's name.
fn root_of<'t>(path: &'t str, name: &str) -> Option<&'t str> {
    name.rsplit('/').try_fold(path, |path, wanted| {
        fits_with_star(ANY_TEXT, wanted, paths::file_name(path)).then(|| paths::folder(path))
    })
}
