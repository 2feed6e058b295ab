//! The languages that are parsed.

mod csharp;
mod go;
mod java;
mod jvm;
mod kotlin;
mod protobuf;
mod python;
mod rust;
mod typescript;

use crate::code::Language;

pub(crate) static LANGUAGES: &[&Language] = &[
    &go::GO,
    &typescript::TYPESCRIPT,
    &typescript::TSX,
    &typescript::JAVASCRIPT,
    &python::PYTHON,
    &protobuf::PROTOBUF,
    &rust::RUST,
    &java::JAVA,
    &kotlin::KOTLIN,
    &csharp::CSHARP,
];

/// A function that gives a language's prelude, lowered on first use.
macro_rules! prelude {
    ($language:expr, $text:expr) => {
        || {
            static CODE: std::sync::OnceLock<blastline_model::code::Code> = std::sync::OnceLock::new();
            CODE.get_or_init(|| $crate::code::lower_prelude(&$language, $text))
        }
    };
}
use prelude;

/// Whether any folder on the path has one of these names, in any case.
fn is_under(path: &str, folders: &[&str]) -> bool {
    let mut above = blastline_model::paths::folder(path).split('/');
    above.any(|folder| folders.iter().any(|name| name.eq_ignore_ascii_case(folder)))
}
