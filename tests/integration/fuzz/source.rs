//! YAML, JSON, SQL, dotenv, and manifests.

use blastline_source::files::{decode, extract};

use super::fuzz;
use crate::fixtures::{REPOSITORY, load_all, resolve};

/// Mutates the fixtures' files for which `is_wanted` holds, and resolves each among the others of its fixture.
fn fuzz_files(name: &str, cases: u64, is_wanted: fn(&blastline_model::FileFacts) -> bool) {
    let (mut repositories, mut places, mut seeds) = (Vec::new(), Vec::new(), Vec::new());
    for mut fixture in load_all(REPOSITORY) {
        // Code is fuzzed in `robustness`, and would take most of the time here.
        fixture.files.retain(|(path, text)| {
            extract(path, text.as_bytes()).code.is_none() || path.ends_with("setup.py")
        });
        let facts = fixture.facts(|text| text.into());
        for (file, (_, text)) in
            fixture.files.into_iter().enumerate().filter(|(file, _)| is_wanted(&facts[*file]))
        {
            places.push((repositories.len(), file));
            seeds.push(text);
        }
        repositories.push(facts);
    }
    fuzz(name, cases, &seeds, |seed, bytes| {
        let (repository, file) = places[seed];
        let mut facts = repositories[repository].clone();
        facts[file] = extract(&facts[file].path, bytes);
        assert!(
            facts[file].problems.iter().all(|it| !it.reason.contains("parser failed")),
            "{}",
            facts[file].path
        );
        if let Some(decoded) = decode(bytes) {
            blastline_source::tokens::read(&decoded.text, &facts[file]);
        }
        let graph = resolve(&facts);
        assert!(
            graph.nodes.iter().all(|node| node.extent.first_line <= node.extent.last_line),
            "{}",
            facts[file].path
        );
        facts[file].problems.is_empty() && facts[file].declarations != Default::default()
            || facts[file].manifest.as_ref().is_some_and(|it| !it.dependencies.is_empty())
    });
}

#[test]
fn yaml_and_json() {
    fuzz_files("documents", 1500, |it| {
        it.manifest.is_none() && [".yaml", ".yml", ".json"].iter().any(|end| it.path.ends_with(end))
    });
}

#[test]
fn sql() {
    fuzz_files("sql", 1000, |it| it.language == "sql");
}

#[test]
fn mappers_and_prisma() {
    fuzz_files("mappers", 600, |it| it.language == "prisma" || !it.declarations.schema.methods.is_empty());
}

#[test]
fn dotenv() {
    fuzz_files("dotenv", 1000, |it| it.language == "dotenv");
}

#[test]
fn proxies_properties_and_dockerfiles() {
    fuzz_files("proxies", 1000, |it| {
        matches!(it.language.as_str(), "nginx" | "properties") || it.declarations.builds_image
    });
}

#[test]
fn manifests() {
    fuzz_files("manifests", 1500, |it| it.manifest.is_some());
}

#[test]
fn terraform_and_css() {
    fuzz_files("grammars", 500, |it| matches!(it.language.as_str(), "terraform" | "css"));
}
