//! Divides a repository into units.
//!
//! Invariant: every file is in the unit of the nearest marked folder above it, or else the root's, and
//! no two units share a name.

pub(crate) mod images;

use std::collections::{BTreeMap, BTreeSet};

use blastline_model::declared::Clue;
use blastline_model::graph::{CodeGraph, NodeFlags, Unit, UnitIndex};
use blastline_model::{FileFacts, paths};
use rustc_hash::{FxHashMap, FxHashSet};

/// Folders that say nothing of what they hold, so that a unit is named after the one above.
const GENERIC: &[&str] = &["app", "application", "code", "lib", "main", "source", "sources", "src"];
const TESTS: &[&str] = &["e2e", "spec", "test", "testing", "tests"];
/// Folders whose build files describe the folder above.
const ANNEXES: &[&str] =
    &[".docker", "build", "deploy", "deployment", "docker", "dockerfiles", "requirements"];
/// Folders whose build files make a tool for the code around them.
const TOOLING: &[&str] = &[".devcontainer", ".github", "codegen", "genproto"];

pub(crate) struct Units {
    pub all: Vec<Unit>,
    pub of_file: Vec<Option<UnitIndex>>,
}

pub(crate) fn find(repo: &str, files: &[FileFacts]) -> Units {
    // Whether each marked folder has a Dockerfile.
    let mut marked = BTreeMap::new();
    for facts in files {
        let builds_image = facts.declarations.builds_image;
        let marks = builds_image || facts.manifest.as_ref().is_some_and(|it| it.marks_unit);
        if marks && !paths::folder(&facts.path).split('/').any(|folder| TOOLING.contains(&folder)) {
            *marked.entry(described_folder(facts)).or_insert(false) |= builds_image;
        }
    }
    for folder in workload_folders(files, &marked) {
        marked.insert(folder, true);
    }
    if files.iter().any(|facts| !paths::upward(paths::folder(&facts.path)).any(|it| marked.contains_key(it)))
    {
        marked.insert("", false);
    }

    let places: FxHashMap<_, _> =
        marked.keys().enumerate().map(|(place, &it)| (it, UnitIndex::new(place))).collect();
    let unit_of =
        |facts: &FileFacts| paths::upward(paths::folder(&facts.path)).find_map(|it| places.get(it).copied());
    let mut all: Vec<_> = marked
        .iter()
        .map(|(&folder, &has_dockerfile)| Unit {
            folder: folder.to_owned(),
            name: name(repo, folder),
            is_service: has_dockerfile && !holds_tests(folder),
            ..Unit::default()
        })
        .collect();
    let of_file: Vec<_> = files.iter().map(unit_of).collect();
    let with_code =
        files.iter().zip(&of_file).filter_map(|(facts, &unit)| unit.filter(|_| facts.code.is_some()));
    tell_namesakes_apart(&mut all, &with_code.collect());
    Units { all, of_file }
}

/// Folders of code outside every marked one, which a workload is built from or named after.
fn workload_folders<'a>(files: &'a [FileFacts], marked: &BTreeMap<&str, bool>) -> BTreeSet<&'a str> {
    let (mut built, mut names) = (FxHashSet::default(), FxHashSet::default());
    for clue in
        files.iter().flat_map(|facts| &facts.declarations.resources).flat_map(|it| it.runs.iter().flatten())
    {
        match clue {
            Clue::Dockerfile(path) => _ = built.insert(paths::folder(path)),
            Clue::Image(image) if !images::is_stock(image) => _ = names.insert(images::name(image)),
            _ => {}
        }
    }
    let folders = files.iter().filter(|facts| facts.code.is_some()).map(|facts| paths::folder(&facts.path));
    let unmarked = folders.filter(|folder| !paths::upward(folder).any(|it| marked.contains_key(it)));
    let is_run = |folder: &&str| built.contains(folder) || names.contains(paths::file_name(folder));
    unmarked
        .filter_map(|folder| paths::upward(folder).filter(|it| !it.is_empty()).filter(is_run).last())
        .collect()
}

/// Makes a service of each unit that has an entry point or endpoints outside its tests.
pub(crate) fn mark_services(graph: &mut CodeGraph) {
    for node in &graph.nodes {
        let starts = node.kind.is_operation() || node.flags.contains(NodeFlags::ENTRY_POINT);
        if let Some(unit) =
            node.unit.filter(|_| starts && !node.flags.intersects(NodeFlags::TEST | NodeFlags::BRIDGE))
        {
            graph.units[unit.get()].is_service = true;
        }
    }
}

/// The folder that a build file is about: `api` for `api/docker/Dockerfile` and `api/requirements/dev.txt`.
pub(crate) fn described_folder(facts: &FileFacts) -> &str {
    let folder = paths::folder(&facts.path);
    let is_package = facts.manifest.as_ref().is_some_and(|it| it.name.is_some());
    let is_catalog =
        paths::file_name(folder) == "gradle" && facts.manifest.as_ref().is_some_and(|it| !it.marks_unit);
    if is_catalog || !is_package && ANNEXES.contains(&paths::file_name(folder)) {
        paths::folder(folder)
    } else {
        folder
    }
}

fn holds_tests(folder: &str) -> bool {
    folder.split('/').any(|name| TESTS.contains(&name))
}

pub(crate) fn name(repo: &str, folder: &str) -> String {
    let own = paths::file_name(folder);
    match own.to_ascii_lowercase().as_str() {
        "" => repo.to_owned(),
        lower if GENERIC.contains(&lower) => name(repo, paths::folder(folder)),
        lower if TESTS.contains(&lower) => format!("{}-{own}", name(repo, paths::folder(folder))),
        _ => own.to_owned(),
    }
}

/// Units that would share a name go by their folders, unless one has the best claim to it.
fn tell_namesakes_apart(units: &mut [Unit], with_code: &FxHashSet<UnitIndex>) {
    let mut by_name = BTreeMap::<String, Vec<usize>>::new();
    for (place, unit) in units.iter().enumerate() {
        by_name.entry(unit.name.clone()).or_default().push(place);
    }
    for namesakes in by_name.values().filter(|places| places.len() > 1) {
        let claim = |place: usize| {
            (
                with_code.contains(&UnitIndex::new(place)),
                units[place].is_service,
                units[place].folder.is_empty(),
            )
        };
        let best = namesakes.iter().copied().max_by_key(|&place| claim(place));
        let keeper =
            best.filter(|&best| namesakes.iter().all(|&other| other == best || claim(other) < claim(best)));
        for &place in namesakes.iter().filter(|&&place| Some(place) != keeper) {
            let unit = &mut units[place];
            unit.name = match unit.folder.as_str() {
                "" => format!("{}-root", unit.name),
                folder if folder == unit.name => format!("./{folder}"),
                folder => folder.to_owned(),
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use blastline_model::manifest::{Ecosystem, Manifest};

    use super::*;

    /// Each unit as `folder=name`, with `!` for a service.
    fn units(files: &[&str]) -> String {
        let facts = files.iter().map(|&path| {
            let mut facts = FileFacts { path: path.to_owned(), ..FileFacts::default() };
            facts.declarations.builds_image = path.ends_with("Dockerfile");
            facts.manifest = path.ends_with(".mod").then(|| Manifest::new(Ecosystem::Go));
            facts
        });
        let units = find("shop", &facts.collect::<Vec<_>>()).all;
        let shown = units
            .iter()
            .map(|it| format!("{}={}{}", it.folder, it.name, if it.is_service { "!" } else { "" }));
        shown.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_unit_is_named_after_its_nearest_telling_folder() {
        assert_eq!(
            units(&["src/cart/src/Dockerfile", "src/cart/tests/Dockerfile", "src/money/go.mod"]),
            "src/cart/src=cart! src/cart/tests=cart-tests src/money=money"
        );
        assert_eq!(units(&["app/go.mod"]), "app=shop");
    }

    #[test]
    fn files_outside_every_unit_belong_to_the_root() {
        assert_eq!(units(&["main.go", "web/Dockerfile"]), "=shop web=web!");
    }

    #[test]
    fn a_dockerfile_in_an_annex_marks_the_folder_above_and_one_for_tooling_marks_none() {
        assert_eq!(units(&["api/docker/Dockerfile", "api/genproto/Dockerfile"]), "api=api!");
    }

    #[test]
    fn namesakes_go_by_their_folders() {
        assert_eq!(units(&["a/api/go.mod", "b/api/go.mod"]), "a/api=a/api b/api=b/api");
        assert_eq!(
            units(&["clients/cart/go.mod", "services/cart/Dockerfile"]),
            "clients/cart=clients/cart services/cart=cart!"
        );
    }
}
