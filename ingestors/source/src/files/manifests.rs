//! Reads build files into [`Manifest`]s.
//!
//! Nothing is run: of manifests that are programs (Gradle, `setup.py`, Gemfile, Package.swift), only
//! what is written literally is read.

mod bundlers;
mod cargo;
mod dotnet;
mod go;
mod gradle;
mod maven;
mod npm;
mod others;
mod python;
#[cfg(test)]
mod tests;
mod tsconfig;
pub(super) mod xml;

use blastline_model::manifest::{Dependency, Manifest};
use blastline_model::{Problem, paths};

use super::document::Value;

/// Takes a file's path and text.
pub(super) type Reader = fn(&str, &str, &mut Vec<Problem>) -> Manifest;

/// The language and reader of the manifest at `path`, if it is one.
pub(super) fn reader(path: &str) -> Option<(&'static str, Reader)> {
    let name = paths::file_name(path).to_ascii_lowercase();
    let in_folder = |folder| paths::file_name(paths::folder(path)) == folder;
    Some(match (paths::stem(&name), paths::extension(&name)) {
        ("go", "mod" | "work") => ("gomod", go::read),
        ("package", "json") => ("json", npm::read),
        ("pnpm-workspace", "yaml" | "yml") => ("yaml", npm::read_pnpm_workspace),
        (stem, "json") if stem.contains("tsconfig") || stem.starts_with("jsconfig") => {
            ("json", tsconfig::read)
        }
        (_, "json") if in_folder("tsconfig") || in_folder("typescript-config") => ("json", tsconfig::read),
        _ if bundlers::is_configuration(&name) => ("json", bundlers::read),
        ("pyproject", "toml") | ("pipfile", "") => ("toml", python::read_toml),
        ("setup", "cfg") => ("ini", python::read_setup_cfg),
        ("setup", "py") => ("python", python::read_setup_py),
        (stem, "txt" | "in") if stem.contains("requirements") || in_folder("requirements") => {
            ("requirements", python::read_requirements)
        }
        ("cargo", "toml") => ("toml", cargo::read),
        ("pom", "xml") => ("xml", maven::read),
        (_, "gradle") => ("gradle", gradle::read),
        (stem, "kts") if stem.ends_with(".gradle") => ("gradle", gradle::read),
        ("gradle", "properties") => ("properties", gradle::read_properties),
        (stem, "toml") if stem.ends_with(".versions") => ("toml", gradle::read_catalog),
        (_, "csproj" | "fsproj" | "vbproj") | ("directory.packages" | "directory.build", "props") => {
            ("xml", dotnet::read)
        }
        ("composer", "json") => ("json", others::read_composer),
        ("gemfile", "") | (_, "gemspec") => ("ruby", others::read_gems),
        ("package", "swift") => ("swift", others::read_swift),
        ("pubspec", "yaml" | "yml") => ("yaml", others::read_pubspec),
        _ => return None,
    })
}

/// A dependency that code imports by its own name.
fn dependency(name: &str, (first_line, last_line): (u32, u32)) -> Dependency {
    Dependency {
        name: name.to_owned(),
        provides: vec![name.to_owned()],
        first_line,
        last_line,
        ..Dependency::default()
    }
}

fn lines(value: &Value) -> (u32, u32) {
    (value.first_line, value.last_line)
}

/// Takes the name from a table with `name` and `version`.
fn set_name(manifest: &mut Manifest, table: &Value) {
    let (name, version) = (&table["name"], table["version"].or(&table["name"]));
    manifest.name = name.string();
    manifest.name_lines = name
        .exists()
        .then(|| (name.first_line.min(version.first_line), name.last_line.max(version.last_line)));
}

/// Each line with its number, trimmed, and without a comment that starts with `marker` after a space.
fn code_lines<'a>(text: &'a str, marker: &'a str) -> impl Iterator<Item = (u32, &'a str)> {
    (1..).zip(text.lines()).map(move |(number, line)| {
        let mut comments = line.match_indices(marker).map(|(at, _)| at);
        let end = comments.find(|&at| at == 0 || line[..at].ends_with(char::is_whitespace));
        (number, line[..end.unwrap_or(line.len())].trim())
    })
}

/// A build script without its comments, line for line.
fn without_comments(text: &str, marker: &str) -> String {
    let mut in_block = false;
    let lines = code_lines(text, marker).map(|(_, line)| {
        let is_comment = in_block || line.starts_with("/*");
        in_block = is_comment && !line.contains("*/");
        if is_comment { "" } else { line }
    });
    lines.collect::<Vec<_>>().join("\n")
}
