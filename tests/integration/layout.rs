//! Guards the layout: crates depend only downward, and languages and frameworks stay in their own folders.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::support::project_root;

const QUESTIONS: &[&str] = &["impact", "change", "selection", "explore", "picture", "regression"];
const LANGUAGES: &str = "go golang python java javascript typescript tsx kotlin csharp rust ruby php";
const WEB_FRAMEWORKS: &str = "actix aspnet aspnetcore axum chi django express fastapi fastify flask gin gorilla \
                              hono jaxrs laravel nestjs nextjs nuxt rails rocket spring springframework";
/// Two libraries and two lock files, which only sound like a language.
const NAMESAKES: &[&str] = &["rust_stemmers", "xxhash_rust", "go.sum", "go.work.sum"];

/// A crate may use those of its own floor and of the floors before it.
#[derive(Debug, PartialEq, PartialOrd)]
enum Floor {
    Core,
    Question,
    Producer,
    Pipeline,
    Engine,
    FrontEnd,
    Bench,
}

struct Crate {
    /// From the project's root.
    folder: PathBuf,
    /// The name of each dependency but those of its tests, with its folder if it is one of ours.
    dependencies: Vec<(String, Option<PathBuf>)>,
}

fn floor(folder: &Path) -> Floor {
    match folder.iter().map(|part| part.to_str().unwrap()).collect::<Vec<_>>()[..] {
        ["crates", name] if QUESTIONS.contains(&name) => Floor::Question,
        ["crates", _] => Floor::Core,
        ["ingestors" | "enrichers" | "languages", ..] => Floor::Producer,
        ["services", "common" | "index" | "traces"] => Floor::Pipeline,
        ["services", "engine"] => Floor::Engine,
        ["services", _] => Floor::FrontEnd,
        ["benches", ..] => Floor::Bench,
        _ => panic!("{} is on no floor", folder.display()),
    }
}

fn crates() -> Vec<Crate> {
    let arguments = ["metadata", "--no-deps", "--offline", "--format-version=1"];
    let output = Command::new(env!("CARGO")).args(arguments).current_dir(project_root()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let root = metadata["workspace_root"].as_str().unwrap();
    let relative = |path: &Value| Some(Path::new(path.as_str()?).strip_prefix(root).unwrap().to_owned());
    let read = |package: &Value| Crate {
        folder: relative(&package["manifest_path"]).unwrap().parent().unwrap().to_owned(),
        dependencies: (package["dependencies"].as_array().unwrap().iter())
            .filter(|it| it["kind"] != "dev")
            .map(|it| (it["name"].as_str().unwrap().to_owned(), relative(&it["path"])))
            .collect(),
    };
    metadata["packages"].as_array().unwrap().iter().map(read).collect()
}

/// The words of a line in lower case, and each two neighbours joined: `JavaScript` gives `javascript` too.
fn words(line: &str) -> Vec<String> {
    let (mut spaced, mut last) = (String::new(), ' ');
    for letter in line.chars() {
        spaced.extend((letter.is_uppercase() && !last.is_uppercase()).then_some(' '));
        spaced.push(if letter.is_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
        last = letter;
    }
    let single: Vec<_> = spaced.split_whitespace().map(str::to_owned).collect();
    single.windows(2).map(|pair| pair.concat()).chain(single.iter().cloned()).collect()
}

/// The lines of Rust under a path that spell one of the names. Tests may.
fn mentions(path: &Path, names: &[&str]) -> Vec<String> {
    let full = project_root().join(path);
    if path.file_stem().is_some_and(|it| it == "tests" || it == "node_modules") {
        return Vec::new();
    } else if full.is_dir() {
        let inside = full.read_dir().unwrap().map(|entry| path.join(entry.unwrap().file_name()));
        return inside.flat_map(|path| mentions(&path, names)).collect();
    } else if path.extension().is_none_or(|it| it != "rs") {
        return Vec::new();
    }
    let text = std::fs::read_to_string(full).unwrap();
    let text = NAMESAKES.iter().fold(text, |text, namesake| text.replace(namesake, ""));
    (1..)
        .zip(text.lines().map(str::trim).take_while(|line| *line != "mod tests {"))
        .filter(|(_, line)| words(line).iter().any(|it| names.contains(&&**it)))
        .map(|(number, line)| format!("{}:{number}: {line}", path.display()))
        .collect()
}

#[test]
fn no_crate_depends_on_a_higher_floor() {
    let (crates, mut arrows) = (crates(), Vec::new());
    for it in &crates {
        arrows.extend(it.dependencies.iter().filter_map(|(_, folder)| Some((&it.folder, folder.as_ref()?))));
    }
    assert!(arrows.iter().any(|(from, to)| floor(from) == Floor::Engine && floor(to) == Floor::Pipeline));
    arrows.retain(|(from, to)| floor(from) < floor(to));
    assert!(arrows.is_empty(), "these point up: {arrows:#?}");
}

#[test]
fn no_question_names_a_language() {
    let names: Vec<_> = LANGUAGES.split(' ').collect();
    assert!(!mentions(Path::new("languages"), &names).is_empty());
    let folders = QUESTIONS.iter().chain(&["graph"]).map(|name| Path::new("crates").join(name));
    assert!(folders.clone().all(|folder| project_root().join(folder).is_dir()));
    let mut found: Vec<_> = folders.flat_map(|folder| mentions(&folder, &names)).collect();
    // A comment may give an example.
    found.retain(|line| !line.contains(": //"));
    assert!(found.is_empty(), "let the index record what these need:\n{}", found.join("\n"));
}

#[test]
fn no_source_names_a_web_framework() {
    let mut found = Vec::new();
    for it in crates().iter().filter(|it| floor(&it.folder) != Floor::Bench) {
        // Blastline's own server is built on one of them.
        let is_used = |name: &str| it.dependencies.iter().any(|(used, _)| used == name);
        let names: Vec<_> = WEB_FRAMEWORKS.split(' ').filter(|name| !is_used(name)).collect();
        found.extend(mentions(&it.folder, &names));
    }
    assert!(found.is_empty(), "these belong in `models/`:\n{}", found.join("\n"));
}
