//! The declarations that a model carries: a library's types, written in the language's own syntax.
//!
//! They are loaded as a prelude is, but only into a repository that imports one of the library's packages.
//! [`crate::evaluate`] says how they type the library's values.

use std::sync::OnceLock;

use blastline_model::FileFacts;
use blastline_model::code::Code;
use blastline_model::rules::{Catalog, Dialect};

#[derive(Clone, Copy)]
pub struct Library<'a> {
    pub name: &'a str,
    pub language: &'a str,
    /// The imports that its names come from, each with whatever lies under it.
    pub packages: &'a [String],
    pub text: &'a str,
    /// Keeps the text once it is lowered.
    pub code: &'a OnceLock<Code>,
}

impl<'a> Library<'a> {
    pub(crate) fn has(&self, import: &str) -> bool {
        let rests = self.packages.iter().filter_map(|package| import.strip_prefix(package.as_str()));
        rests.into_iter().any(|rest| rest.is_empty() || rest.starts_with(['/', '.', ':']))
    }

    /// Its language and its code, if one of the files imports it.
    pub(crate) fn load<'c>(
        &self,
        files: &[FileFacts],
        catalog: &'c Catalog,
    ) -> Option<(&'c Dialect, &'a Code)> {
        let dialect = catalog.languages.iter().find(|it| it.name.eq_ignore_ascii_case(self.language))?;
        let imports_it = |file: &FileFacts| {
            file.code.iter().flat_map(|code| &code.imports).any(|import| self.has(&import.specifier))
                && catalog.named(&file.language).is_some_and(|it| it.rules.family == dialect.rules.family)
        };
        let lower = || (dialect.lower)(self.text, &mut Vec::new()).unwrap_or_default();
        let code = files.iter().any(imports_it).then(|| self.code.get_or_init(lower))?;
        (!code.is_outline()).then_some((dialect, code))
    }
}
