//! `tsconfig.json`, `jsconfig.json` and the files that they extend.

use blastline_model::Problem;
use blastline_model::manifest::{Ecosystem, Manifest, PathMapping};

use crate::files::document;

/// The targets of `paths` are kept as written: relative to `baseUrl` when there is one, which may be inherited.
pub(super) fn read(_: &str, text: &str, problems: &mut Vec<Problem>) -> Manifest {
    let root = document::json(text, problems);
    let options = &root["compilerOptions"];
    let aliases = options["paths"].entries();
    let source = options["rootDir"].string().or_else(|| common_folder(root["include"].texts()));
    Manifest {
        marks_unit: false,
        aliases: aliases
            .map(|(pattern, it)| PathMapping { pattern: pattern.to_owned(), targets: it.strings() })
            .collect(),
        source_roots: options["baseUrl"].strings(),
        output: options["outDir"].string().map(|built| (built, source.unwrap_or_else(|| ".".to_owned()))),
        extends: root["extends"].strings(),
        references: root["references"].items().iter().filter_map(|it| it["path"].string()).collect(),
        ..Manifest::new(Ecosystem::Npm)
    }
}

/// Without `rootDir`, the compiler takes the folder that holds all its inputs.
fn common_folder<'a>(globs: impl Iterator<Item = &'a str>) -> Option<String> {
    let mut folders = globs.filter_map(|glob| glob.trim_start_matches("./").split('/').next());
    let first = folders.next().filter(|folder| !folder.contains(['*', '.']))?;
    folders.all(|folder| folder == first).then(|| first.to_owned())
}
