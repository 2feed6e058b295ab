//! The models that a repository is read with: its own, and those built into the binary.

use std::sync::{Arc, LazyLock};

use blastline_model::rules::Catalog;
use blastline_resolve::frameworks::{Frameworks, Interpreter};
use blastline_resolve::library::Library;
use blastline_resolve::program::Program;
use blastline_resolve::usage::Usage;

use crate::format::{BadModel, Model, ModelId};
use crate::matcher::Interpretation;
use crate::rulebook::Rulebook;

/// Each file of `models/`, with its path.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/models.rs"));

/// Read when code is first resolved, so that other commands never pay for them.
static BUILT_IN: LazyLock<Vec<Model>> = LazyLock::new(|| {
    let read = |(place, (file, text)): (usize, &(&str, &str))| match Model::read(file, text, None) {
        Ok(model) => Model { id: ModelId(place), is_built_in: true, ..model },
        Err(problem) => panic!("a built-in model is broken: {problem}"),
    };
    FILES.iter().enumerate().map(read).collect()
});

/// By default, only the built-in ones. Cheap to clone.
#[derive(Debug, Clone, Default)]
pub struct Models {
    own: Vec<Arc<Model>>,
    digest: u64,
}

impl Models {
    /// Adds one of the repository's model files.
    pub fn add(&mut self, file: &str, text: &str, catalog: &Catalog) -> Result<(), BadModel> {
        let model = Model::read(file, text, Some(catalog))?;
        if let Some(other) = self.own.iter().find(|it| it.name == model.name) {
            let cause = format!("{} already has the name `{}`", other.file, model.name);
            return Err(BadModel { file: file.to_owned(), line: model.line_of("name"), cause });
        }
        self.own.push(Arc::new(Model { id: ModelId(FILES.len() + self.own.len()), ..model }));
        // A checkout may have other line ends than git's copy.
        self.digest = text
            .lines()
            .fold(self.digest, |digest, line| xxhash_rust::xxh3::xxh3_64_with_seed(line.as_bytes(), digest));
        Ok(())
    }

    /// Differs whenever the repository's own models do.
    pub fn digest(&self) -> u64 {
        self.digest
    }

    /// The repository's come first, and so win where two models say the same kind of thing of a call.
    pub(crate) fn all(&self) -> impl Iterator<Item = &Model> {
        let built_in = BUILT_IN.iter().filter(|model| self.own.iter().all(|own| own.name != model.name));
        self.own.iter().map(|model| &**model).chain(built_in)
    }
}

impl Frameworks for Models {
    fn libraries(&self) -> Vec<Library<'_>> {
        let declaring = self.all().filter(|model| !model.declarations.is_empty());
        let libraries = declaring.map(|model| Library {
            name: &model.name,
            language: model.languages.first().map_or("", String::as_str),
            packages: &model.packages,
            text: &model.declarations,
            code: &model.declared,
        });
        libraries.collect()
    }

    fn interpreter<'p, 'a>(
        &'a self,
        program: &'p Program<'a>,
        usage: &'p Usage,
        catalog: &Catalog,
    ) -> Box<dyn Interpreter + 'p> {
        Box::new(Interpretation { program, usage, rules: Rulebook::new(self, program, catalog), notes: None })
    }
}
