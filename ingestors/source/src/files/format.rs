//! Which reader a file's name calls for.

use blastline_model::{FileFacts, paths};

use super::manifests;

#[derive(Clone, Copy)]
pub(super) enum Format {
    Manifest(&'static str, manifests::Reader),
    Dockerfile,
}

impl Format {
    pub fn of(path: &str) -> Option<Self> {
        if let Some((language, reader)) = manifests::reader(path) {
            return Some(Self::Manifest(language, reader));
        }
        let name = paths::file_name(path).to_ascii_lowercase();
        is_dockerfile(path, &name).then_some(Self::Dockerfile)
    }

    pub fn read(self, text: &str, facts: &mut FileFacts) {
        match self {
            Self::Manifest(language, read) => {
                facts.language = language.into();
                facts.manifest = Some(read(&facts.path, text, &mut facts.problems));
            }
            Self::Dockerfile => {
                facts.language = "dockerfile".into();
                facts.declarations.builds_image = true;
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
