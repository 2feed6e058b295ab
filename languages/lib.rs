//! The languages that are read, each in a folder of its own.
//! `docs/reference/languages.md` says how to add one.

mod csharp;
mod go;
mod java;
mod jvm;
mod kotlin;
mod protobuf;
mod python;
mod rust;
mod typescript;

use std::sync::LazyLock;

use blastline_lang::Language;
use blastline_model::rules::{Catalog, Dialect};

#[rustfmt::skip]
pub static LANGUAGES: &[&Language] = &[
    #[cfg(feature = "go")] &go::GO,
    #[cfg(feature = "typescript")] &typescript::TYPESCRIPT,
    #[cfg(feature = "typescript")] &typescript::TSX,
    #[cfg(feature = "typescript")] &typescript::JAVASCRIPT,
    #[cfg(feature = "python")] &python::PYTHON,
    #[cfg(feature = "protobuf")] &protobuf::PROTOBUF,
    #[cfg(feature = "rust")] &rust::RUST,
    #[cfg(feature = "java")] &java::JAVA,
    #[cfg(feature = "kotlin")] &kotlin::KOTLIN,
    #[cfg(feature = "csharp")] &csharp::CSHARP,
];

/// What the resolver and the questions know of each.
pub static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
    let dialects = LANGUAGES.iter().map(|&language| Dialect {
        name: language.name,
        extensions: language.extensions,
        rules: language.rules,
        prelude: language.prelude,
        lower: Box::new(move |text, problems| language.lower("", text, problems)),
    });
    Catalog { languages: dialects.collect() }
});

pub fn named(name: &str) -> Option<&'static Language> {
    LANGUAGES.iter().copied().find(|it| it.name == name)
}

/// By its extension.
pub fn of_path(path: &str) -> Option<&'static Language> {
    named(CATALOG.of_path(path)?.name)
}

/// A regular expression that is written in this crate.
#[cfg(any(feature = "java", feature = "kotlin", feature = "rust", feature = "typescript"))]
fn pattern(text: &str) -> regex::Regex {
    regex::Regex::new(text).expect("the pattern is valid")
}
