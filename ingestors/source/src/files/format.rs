//! Which reader a file's name calls for.

use blastline_model::{FileFacts, paths};

use super::{infra, manifests, sql};

#[derive(Clone, Copy)]
pub(super) enum Format {
    Manifest(&'static str, manifests::Reader),
    Declarations(&'static str, fn(&str, &mut FileFacts)),
}

impl Format {
    pub fn of(path: &str) -> Option<Self> {
        if let Some((language, reader)) = manifests::reader(path) {
            return Some(Self::Manifest(language, reader));
        }
        let name = paths::file_name(path).to_ascii_lowercase();
        Some(match paths::extension(&name) {
            _ if is_dockerfile(path, &name) => {
                Self::Declarations("dockerfile", |_, facts| facts.declarations.builds_image = true)
            }
            "yaml" | "yml" | "template" if !name.starts_with(".env") => {
                Self::Declarations("yaml", infra::read_document)
            }
            "json" => Self::Declarations("json", infra::read_document),
            "tf" | "tofu" | "tfvars" => Self::Declarations("terraform", infra::terraform::read),
            "sql" | "ddl" | "pgsql" | "psql" => Self::Declarations("sql", sql::read),
            "css" => Self::Declarations("css", infra::css::read),
            extension if extension == "env" || (name.starts_with(".env.") && !crate::code::reads(path)) => {
                Self::Declarations("dotenv", infra::dotenv::read)
            }
            _ => return None,
        })
    }

    pub fn read(self, text: &str, facts: &mut FileFacts) {
        match self {
            Self::Manifest(language, read) => {
                facts.language = language.into();
                facts.manifest = Some(read(&facts.path, text, &mut facts.problems));
            }
            Self::Declarations(language, read) => {
                facts.language = language.into();
                read(text, facts);
            }
        }
    }
}

/// `Dockerfile`, `Dockerfile.dev` and `api.Dockerfile`, but not `dockerfile.go`.
fn is_dockerfile(path: &str, name: &str) -> bool {
    ["dockerfile", "containerfile"].iter().any(|word| {
        let is_variant =
            name.strip_prefix(word).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '-']));
        let is_other =
            matches!(paths::extension(name), "dockerignore" | "md" | "txt" | "json" | "yaml" | "yml");
        paths::extension(name) == *word || (is_variant && !is_other && !crate::code::reads(path))
    })
}
