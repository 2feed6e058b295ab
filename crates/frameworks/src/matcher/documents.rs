//! The operations of the repository's API documents, after which generated code names its methods.

use std::collections::BTreeMap;

use blastline_model::declared::Target;
use blastline_model::names::squeezed;
use blastline_resolve::program::Program;

pub(super) struct Documented<'a> {
    /// The document's file.
    pub file: u32,
    pub method: &'a str,
    pub path: &'a str,
    /// The same, under the first base path that the document gives.
    pub whole_path: &'a str,
}

/// The operations that have an id, by that id [`squeezed`].
pub(super) fn operations_by_id<'a>(program: &Program<'a>) -> BTreeMap<String, Vec<Documented<'a>>> {
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for file in 0..program.file_count {
        let declarations = &program.repository.facts(file).declarations;
        for reference in &declarations.references {
            let (Target::Route { method, paths }, Some(from)) = (&reference.target, reference.from) else {
                continue;
            };
            let id = declarations.resources[from.get()].labels.iter().find(|it| it.0 == "operationId");
            if let (Some((_, id)), Some(whole_path), Some(path)) = (id, paths.first(), paths.last()) {
                found.entry(squeezed(id)).or_default().push(Documented { file, method, path, whole_path });
            }
        }
    }
    found
}
