//! Which reader a file's name calls for.

use blastline_model::{FileFacts, paths};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Dockerfile,
}

impl Format {
    pub fn of(path: &str) -> Option<Self> {
        paths::file_name(path).eq_ignore_ascii_case("dockerfile").then_some(Self::Dockerfile)
    }

    pub fn language(self, _path: &str) -> &'static str {
        "dockerfile"
    }

    pub fn read(self, _text: &str, _facts: &mut FileFacts) {}
}
