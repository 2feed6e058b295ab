//! How C#'s tests are found and run.

use std::collections::BTreeSet;

use blastline_model::paths;
use blastline_model::rules::Words;
use blastline_model::testing::{
    ChosenFile, Invocation, Launch, Project, ProjectFiles, Runner, Setup, Testing, is_identifier, join_sorted,
};

pub(super) static TESTING: Testing = Testing {
    is_project_file: |name| {
        Words("Directory.* packages.lock.json global.json nuget.config").has(name)
            || matches!(paths::extension(name), "csproj" | "sln" | "slnx")
    },
    is_test_file: |path| paths::stem(path).ends_with("Test") || paths::stem(path).ends_with("Tests"),
    read_setup,
    ..Testing::new(&[DOTNET, PLATFORM], project)
};

const DOTNET: Invocation = Invocation::new(Runner::Dotnet, &["dotnet", "test"], dotnet, &["--help"]);
const PLATFORM: Invocation = Invocation::new(Runner::DotnetMtp, &["dotnet", "test"], platform, &["--help"]);

fn read_setup(path: &str, text: &str, setup: &mut Setup) {
    if paths::file_name(path) == "global.json" {
        setup.mark("testing platform", text.contains("\"Microsoft.Testing.Platform\""));
    } else if paths::extension(path) == "csproj" {
        // On that platform, other frameworks have filters of their own.
        setup.mark("takes filter", text.contains("MSTest") || text.contains("NUnit"));
    }
}

fn project(files: &dyn ProjectFiles, path: &str) -> Project {
    let mut nearest = paths::upward(paths::folder(path)).flat_map(|it| files.files_in(it));
    let manifest = nearest.find(|it| paths::extension(it) == "csproj");
    let project = Project { package: manifest.clone(), ..Project::at(Runner::Dotnet, manifest.as_ref()) };
    if !files.above(path, &["global.json"]).first().is_some_and(|it| files.setup(it).has("testing platform"))
    {
        return project;
    }
    let is_unfiltered = !manifest.is_some_and(|it| files.setup(&it).has("takes filter"));
    Project { runner: Runner::DotnetMtp, ..project.launched(Launch { is_unfiltered, ..Launch::default() }) }
}

fn platform(folder: &str, files: &[ChosenFile<'_>], by_name: bool) -> Vec<String> {
    let mut arguments = dotnet(folder, files, by_name);
    match arguments.first().map(String::as_str) {
        Some("--filter") | None => {}
        Some(".") => arguments.insert(0, "--solution".to_owned()),
        Some(_) => arguments.insert(0, "--project".to_owned()),
    }
    arguments
}

fn dotnet(folder: &str, files: &[ChosenFile<'_>], by_name: bool) -> Vec<String> {
    let projects: BTreeSet<_> = files.iter().filter_map(|it| it.file.package.as_deref()).collect();
    // It takes one project. For several, the solution in the folder runs them.
    let project = projects.first().filter(|_| projects.len() == 1).map(|it| paths::relative(folder, it));
    let classes: Vec<_> = files.iter().flat_map(|it| it.classes(by_name)).collect();
    if !files.iter().all(ChosenFile::takes_names) || classes.iter().any(|(class, _)| !is_identifier(class)) {
        return vec![project.unwrap_or_else(|| ".".to_owned())];
    }
    let terms = classes.into_iter().flat_map(|(class, methods)| match methods {
        // A fixture's parameters stand between the class and the method.
        Some(methods) => methods
            .iter()
            .map(|it| format!("(FullyQualifiedName~{class}&FullyQualifiedName~.{it})"))
            .collect(),
        None => vec![format!("(FullyQualifiedName~{class})")],
    });
    project.into_iter().chain(["--filter".to_owned(), join_sorted(terms, "|")]).collect()
}
