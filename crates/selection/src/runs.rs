//! The commands that run a selection.
//!
//! Invariant: a command runs at least the selected tests. Where a name cannot be given safely, or a
//! list would be too long for a command line, its class, file or package is given instead. No list
//! is ever empty, since a runner without arguments runs everything.

mod quoting;

use std::collections::{BTreeMap, BTreeSet};

use blastline_model::paths;
use blastline_model::rules::Catalog;
use blastline_model::testing::{ChosenFile, Invocation};

pub use quoting::for_xargs;

use crate::{Extent, Launch, Run, Runner, SelectedTest, Selection, TestFile};

/// Linux takes no argument over 128 KiB, and `xargs` splits a line there.
const MAX_NAMES_BYTES: usize = 60_000;

fn chosen<'a>(files: &'a [TestFile], tests: &'a [SelectedTest]) -> impl Iterator<Item = ChosenFile<'a>> {
    let mut by_file = BTreeMap::<_, Vec<_>>::new();
    tests.iter().for_each(|test| by_file.entry((&test.repo, &test.file)).or_default().push(test));
    files.iter().map(move |file| ChosenFile {
        file,
        tests: by_file.remove(&(&file.repo, &file.path)).unwrap_or_default(),
    })
}

fn invocation(languages: &Catalog, runner: Runner) -> Option<&'static Invocation> {
    let all = languages.languages.iter().filter_map(|it| it.rules.testing);
    all.flat_map(|it| it.runners).find(|it| it.runner == runner)
}

fn list(invocation: &Invocation, folder: &str, files: &[ChosenFile<'_>]) -> Vec<String> {
    if files.is_empty() {
        return invocation.run_nothing.iter().map(|&it| it.to_owned()).collect();
    }
    let named = (invocation.arguments)(folder, files, true);
    let fits = named.iter().map(|it| it.len() + 1).sum::<usize>() <= MAX_NAMES_BYTES;
    if fits { named } else { (invocation.arguments)(folder, files, false) }
}

/// One run for each runner, folder and launch, or two where a filter would cut into whole files. They are in
/// the order of their first files. `spared` holds the other test files, each with its repository.
pub(crate) fn of(
    languages: &Catalog,
    files: &[TestFile],
    tests: &[SelectedTest],
    spared: &[(String, &str)],
) -> Vec<Run> {
    let mut groups = BTreeMap::new();
    for (place, chosen) in chosen(files, tests).enumerate() {
        let TestFile { repo, folder, runner, extent, launches, .. } = chosen.file;
        let Some(invocation) = invocation(languages, *runner) else { continue };
        let is_filtered = invocation.has_one_filter && *extent == Extent::Listed;
        for Launch { program, options, .. } in launches {
            let key = (repo, folder, *runner, program, options, is_filtered);
            groups.entry(key).or_insert((place, invocation, Vec::new())).2.push(chosen.clone());
        }
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, (place, ..))| *place);
    let runs =
        groups.into_iter().map(|((repo, folder, runner, program, options, _), (_, invocation, files))| {
            let own: Vec<_> = files.iter().filter_map(|it| paths::inside(folder, &it.file.path)).collect();
            let others: Vec<_> = spared
                .iter()
                .filter(|it| it.0 == *repo)
                .filter_map(|it| paths::inside(folder, it.1))
                .collect();
            let usual = invocation.program.iter().map(|&it| it.to_owned());
            let program = if program.is_empty() { usual.collect() } else { program.clone() };
            let command = [
                program,
                options.clone(),
                list(invocation, folder, &files),
                (invocation.spare)(&own, &others),
            ];
            Run { runner, repo: repo.clone(), folder: folder.clone(), command: command.concat() }
        });
    runs.collect()
}

/// The arguments for a runner that starts in `folder` of `repo`, and the selected files that it
/// leaves, at least in part, to other runners, folders or launches. `None` if none of the languages has that runner.
pub fn arguments<'a>(
    languages: &Catalog,
    selection: &'a Selection,
    runner: Runner,
    repo: &str,
    folder: &str,
) -> Option<(Vec<String>, Vec<&'a TestFile>)> {
    let invocation = invocation(languages, runner)?;
    let (own, others): (Vec<_>, Vec<_>) = chosen(&selection.files, &selection.tests).partition(|it| {
        let is_here = paths::inside(folder, &it.file.path).is_some()
            || paths::inside(&it.file.folder, folder).is_some();
        let takes_it = runner == it.file.runner || invocation.stands_in_for == Some(it.file.runner);
        it.file.repo == repo && takes_it && is_here
    });
    let mut left: Vec<_> = others.into_iter().map(|it| it.file).collect();
    let (options, own) = if invocation.options_add_up {
        left.extend(own.iter().map(|it| it.file).filter(|it| it.launches.len() > 1));
        let options = own.iter().filter_map(|it| it.file.launches.first()).flat_map(|it| it.options.clone());
        (Vec::from_iter(BTreeSet::from_iter(options)), own)
    } else {
        // One list serves one launch, and the plainest is the one that the user's own command makes.
        let plainest = own
            .iter()
            .flat_map(|it| &it.file.launches)
            .map(|it| &it.options)
            .min()
            .cloned()
            .unwrap_or_default();
        let is_plainest = |it: &Launch| it.options == plainest;
        left.extend(
            own.iter()
                .map(|it| it.file)
                .filter(|it| it.launches.len() > 1 || !it.launches.iter().all(is_plainest)),
        );
        let own = own
            .into_iter()
            .filter(|it| it.file.launches.is_empty() || it.file.launches.iter().any(is_plainest))
            .collect();
        (plainest, own)
    };
    Some(([options, list(invocation, folder, &own)].concat(), left))
}

impl Run {
    /// The run as one line for a POSIX shell that stands in `folder` of its repository.
    pub fn shell_line(&self, folder: &str) -> String {
        let words: Vec<_> = self.command.iter().map(|word| quoting::for_shell(word)).collect();
        match paths::relative(folder, &self.folder).as_str() {
            "." => words.join(" "),
            path => format!("(cd {} && {})", quoting::for_shell(path), words.join(" ")),
        }
    }
}
