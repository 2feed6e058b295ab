//! Says what each model matched in a repository, for those who write models.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use blastline_model::FileFacts;
use blastline_model::rules::Catalog;
use blastline_resolve::frameworks::{Frameworks, Interpreter};
use blastline_resolve::library::Library;
use blastline_resolve::program::Program;
use blastline_resolve::usage::Usage;
use serde::Serialize;

use crate::Models;
use crate::format::Model;
use crate::matcher::{Interpretation, Match};
use crate::rulebook::Rulebook;

#[derive(Debug, Serialize)]
pub struct Explanation {
    pub models: Vec<ModelUse>,
    /// The calls on the line that was asked about, whether or not a rule selects them.
    pub calls: Vec<Callee>,
}

#[derive(Debug, Serialize)]
pub struct ModelUse {
    pub name: String,
    pub description: String,
    pub languages: Vec<String>,
    pub file: String,
    pub built_in: bool,
    pub rules: Vec<RuleUse>,
}

#[derive(Debug, Serialize)]
pub struct RuleUse {
    /// Its table's key, such as `route`.
    pub kind: String,
    /// In the model's file.
    pub line: u32,
    /// Each as `path:line`.
    pub matches: Vec<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Callee {
    /// As it is written.
    pub name: String,
    /// The qualified names that select it. None when it is not resolved.
    pub resolves_to: Vec<String>,
}

/// What the interpreter is asked to note as it works.
pub(crate) struct Notes<'m> {
    models: &'m Models,
    /// A file's number and a line, whose calls are wanted.
    pub line: Option<(u32, u32)>,
    pub found: Mutex<(BTreeSet<Match>, Vec<Callee>)>,
}

impl Frameworks for Notes<'_> {
    fn libraries(&self) -> Vec<Library<'_>> {
        self.models.libraries()
    }

    fn interpreter<'p, 'a>(
        &'a self,
        program: &'p Program<'a>,
        usage: &'p Usage,
        catalog: &Catalog,
    ) -> Box<dyn Interpreter + 'p> {
        let mut rules = Rulebook::new(self.models, program, catalog);
        // A user asks what a call resolves to before writing any model.
        rules.selects_own |= self.line.is_some();
        Box::new(Interpretation { program, usage, rules, notes: Some(self) })
    }
}

impl Models {
    /// What every model matches in these files. With a file's place among them and a line, only the rules
    /// that match there.
    pub fn explain(&self, facts: &[FileFacts], catalog: &Catalog, line: Option<(u32, u32)>) -> Explanation {
        let notes = Notes { models: self, line, found: Mutex::default() };
        blastline_resolve::resolve("", facts, catalog, &notes);
        let (mut matches, calls) = notes.found.into_inner().unwrap_or_else(PoisonError::into_inner);
        matches.retain(|it| line.is_none_or(|line| line == it.place));
        let rules = |model: &Model| {
            let rules = model.outline.iter().map(|(rule, kind)| {
                let at = |place| Match { model: model.id, rule: *rule, place };
                let places = matches.range(at((0, 0))..at((u32::MAX, 0))).map(|it| it.place);
                let matches = places.map(|(file, line)| format!("{}:{line}", facts[file as usize].path));
                RuleUse { kind: kind.clone(), line: *rule, matches: matches.collect() }
            });
            // A table such as `[stubs]` is listed only where it matched.
            let is_rule =
                |it: &RuleUse| line.is_none() && model.rules.iter().any(|rule| rule.line == it.line);
            rules.filter(|it| !it.matches.is_empty() || is_rule(it)).collect()
        };
        let models = self.all().map(|model| ModelUse {
            name: model.name.clone(),
            description: model.description.clone(),
            languages: model.languages.to_vec(),
            file: model.file.clone(),
            built_in: model.is_built_in,
            rules: rules(model),
        });
        Explanation { models: models.filter(|it| line.is_none() || !it.rules.is_empty()).collect(), calls }
    }
}
