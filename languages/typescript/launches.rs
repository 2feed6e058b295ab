//! The ways in which a package starts its test runner: one for each of the runner's configurations.
//!
//! ```text
//! "test": "jest"                                   the runner itself
//! "test:e2e": "jest --config test/jest-e2e.json"   npm run test:e2e --
//! ```
//!
//! A configuration is a program, so which files it takes is not known. Each is given all of them.

use std::collections::BTreeMap;

use blastline_model::paths;
use blastline_model::rules::Words;
use blastline_model::testing::{Launch, ProjectFiles, Runner, Setup};

/// A script with one of these never ends, or does more than run tests.
const UNFIT: Words = Words(
    "&& || ; | & > --watch* -w watch dev bench --ui --inspect* -u --update* --onlyChanged -o --changed* --clearCache \
     --findRelatedTests related -t --testNamePattern* --shard*",
);
/// These choose among the files, so that the script would pass over some.
const NARROWING: Words = Words(
    "--selectProjects* --project* --dir* --testPathIgnorePatterns* --exclude* --testMatch* --testRegex*",
);
const KINDS: Words = Words("e2e int integration unit functional");

/// Notes each script that starts a runner with more than its defaults, as `SCRIPT CONFIGURATION`.
pub(super) fn read(text: &str, setup: &mut Setup) {
    let Ok(package) = serde_json::from_str::<serde_json::Value>(text) else { return };
    for (name, script) in package["scripts"].as_object().into_iter().flatten() {
        let words: Vec<_> = script.as_str().unwrap_or_default().split_whitespace().collect();
        for runner in [Runner::Jest, Runner::Vitest].map(|it| it.name()) {
            let Some(at) = words.iter().position(|it| paths::stem(it) == runner) else { continue };
            let mut rest = words[at..].iter().flat_map(|it| it.splitn(2, '='));
            let named = rest.find(|it| matches!(*it, "--config" | "-c")).and_then(|_| rest.next());
            let configuration =
                paths::join("", named.unwrap_or_default().trim_matches(['"', '\''])).unwrap_or_default();
            if !configuration.is_empty() {
                setup.add(&format!("{runner} configuration"), &configuration);
            }
            let is_plain = words.iter().all(|it| *it == runner || *it == "run");
            if name.contains(' ') || words.iter().any(|it| UNFIT.has(it) || NARROWING.has(it)) {
                continue;
            }
            setup.add(&format!("{runner} script"), &format!("{name} {configuration}"));
            setup.mark(&format!("{name} is plain"), is_plain);
            setup.mark(&format!("{name} covers"), words.iter().any(|it| it.starts_with("--coverage")));
        }
    }
}

pub(super) fn of(files: &dyn ProjectFiles, manifest: &str, path: &str, runner: Runner) -> Vec<Launch> {
    let (folder, setup) = (paths::folder(manifest), files.setup(manifest));
    let around = paths::upward(paths::folder(path)).filter(|it| paths::inside(folder, it).is_some());
    let on_disk: Vec<_> = around.flat_map(|it| files.files_in(it)).collect();
    let is_configuration = |it: &&str| {
        let mut words = paths::file_name(it).split(['.', '-']);
        words.next() == Some(runner.name())
            && words.any(|word| KINDS.has(word))
            && (paths::extension(it) == "json" || paths::file_name(it).contains("config"))
    };
    let found = on_disk.iter().filter_map(|it| paths::inside(folder, it)).filter(is_configuration);
    let named = setup.all(&format!("{runner} configuration"));
    let is_default = |it: &str| paths::stem(it) == format!("{runner}.config") && !it.contains('/');
    let mut scripts: BTreeMap<_, Option<&str>> = named
        .into_iter()
        .chain(found)
        .filter(|it| !is_default(it))
        .chain([""])
        .map(|it| (it, None))
        .collect();
    for (name, configuration) in
        setup.all(&format!("{runner} script")).into_iter().filter_map(|it| it.split_once(' '))
    {
        let best = scripts.entry(if is_default(configuration) { "" } else { configuration }).or_default();
        if best.is_none_or(|it| (name != "test", name.len()) < (it != "test", it.len())) {
            *best = Some(name);
        }
    }
    // Where `test` names a configuration, the runner's defaults are not in use.
    if scripts.iter().any(|(it, script)| !it.is_empty() && *script == Some("test")) {
        scripts.retain(|it, script| !it.is_empty() || script.is_some());
    }
    let are_several = scripts.len() > 1;
    let launches = scripts.into_iter().map(|(configuration, script)| {
        let mut launch = Launch::default();
        match script.filter(|it| !setup.has(&format!("{it} is plain"))) {
            Some(name) => {
                let is_vitest = runner == Runner::Vitest;
                // A threshold of coverage would fail a part of the suite.
                let uncovered = if is_vitest { "--coverage.enabled=false" } else { "--coverage=false" };
                let words =
                    ["npm", "run", name, "--"].into_iter().chain(is_vitest.then_some("--watch=false"));
                let words = words.chain(setup.has(&format!("{name} covers")).then_some(uncovered));
                launch.program = words.map(str::to_owned).collect();
            }
            None if configuration.is_empty() => {}
            None => launch.options.push(format!("--config={configuration}")),
        }
        launch.options.extend(are_several.then(|| "--passWithNoTests".to_owned()));
        launch
    });
    launches.collect()
}
