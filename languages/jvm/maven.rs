//! How Maven runs tests.

use std::sync::LazyLock;

use blastline_model::paths;
use blastline_model::testing::{
    ChosenFile, Invocation, Launch, Project, ProjectFiles, Runner, Setup, join_sorted,
};
use regex::Regex;

use super::testing::{class_pattern, wrapper};
use crate::pattern;

pub(super) const MAVEN: Invocation =
    Invocation::new(Runner::Maven, &["mvn", "test"], surefire, &["--version"]);
pub(super) const FAILSAFE: Invocation =
    Invocation::new(Runner::Failsafe, &["mvn", "verify"], failsafe, &["--version"]);

static IDLE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?s)<!--.*?-->|<pluginManagement>.*?</pluginManagement>"));
static PROFILE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?s)<profile>.*?<id>\s*(.*?)\s*</id>.*?</profile>"));
static MODULE: LazyLock<Regex> = LazyLock::new(|| pattern(r"<(?:module|subproject)>\s*([^<]*?)\s*</"));

/// Notes a pom's modules and whether it runs Failsafe, each also with the profile that it takes.
pub(super) fn read(text: &str, setup: &mut Setup) {
    let text = IDLE.replace_all(text, "");
    let mut note = |part: &str, profile: &str| {
        for module in MODULE.captures_iter(part) {
            let folder = module[1].trim_end_matches("pom.xml").trim_start_matches("./").trim_end_matches('/');
            setup.add(&format!("module {folder}"), profile);
        }
        if part.contains("maven-failsafe-plugin") {
            setup.add("failsafe", profile);
        }
    };
    note(&PROFILE.replace_all(&text, ""), "");
    PROFILE.captures_iter(&text).for_each(|it| note(&it[0], &it[1]));
}

/// `poms` are those above the test, nearest first.
pub(super) fn project(files: &dyn ProjectFiles, poms: &[String], path: &str) -> Project {
    // From the highest that builds it, so that the modules which it needs are built too.
    let (mut top, mut profiles) = (poms.first(), Vec::new());
    for pom in poms.iter().skip(1) {
        let module =
            top.and_then(|it| paths::inside(paths::folder(pom), paths::folder(it))).unwrap_or_default();
        if let Some(&profile) = files.setup(pom).all(&format!("module {module}")).first() {
            top = Some(pom);
            profiles.push(profile);
        }
    }
    let class = paths::stem(path);
    let is_named_so = class.ends_with("IT")
        || class.ends_with("ITCase")
        || class.starts_with("IT") && !class.ends_with("Test") && !class.ends_with("Tests");
    let failsafe =
        poms.iter().find_map(|it| files.setup(it).all("failsafe").first().copied()).filter(|_| is_named_so);
    let (runner, phase) =
        if failsafe.is_some() { (Runner::Failsafe, "verify") } else { (Runner::Maven, "test") };
    let project = Project::at(runner, top);
    let program = wrapper(files, &project.folder, "mvnw").map(|it| vec![it, phase.to_owned()]);
    let options =
        profiles.into_iter().chain(failsafe).filter(|it| !it.is_empty()).map(|it| format!("-P{it}"));
    project.launched(Launch {
        program: program.unwrap_or_default(),
        options: options.collect(),
        ..Launch::default()
    })
}

fn patterns(files: &[ChosenFile<'_>], by_name: bool) -> String {
    let patterns = files.iter().flat_map(|it| it.classes(by_name)).map(|(class, methods)| {
        let class = class_pattern(class);
        match methods {
            // JUnit 4 adds a parameter's number to the name.
            Some(methods) => {
                format!("{class}#{}", join_sorted(methods.iter().map(|it| format!("{it}+{it}[*]")), "+"))
            }
            None => format!("{class},{class}$*"),
        }
    });
    join_sorted(patterns, ",")
}

/// Without this, a module that has none of the tests fails.
const ALLOW_NONE: &str = "-Dsurefire.failIfNoSpecifiedTests=false";

fn surefire(_: &str, files: &[ChosenFile<'_>], by_name: bool) -> Vec<String> {
    vec![format!("-Dtest={}", patterns(files, by_name)), ALLOW_NONE.to_owned()]
}

fn failsafe(_: &str, files: &[ChosenFile<'_>], by_name: bool) -> Vec<String> {
    // Its versions differ in the name of the option that allows none.
    let rest = [
        "-Dfailsafe.failIfNoSpecifiedTests=false",
        "-Dit.failIfNoSpecifiedTests=false",
        "-Dtest=NoUnitTest",
        ALLOW_NONE,
    ];
    [format!("-Dit.test={}", patterns(files, by_name))].into_iter().chain(rest.map(str::to_owned)).collect()
}
