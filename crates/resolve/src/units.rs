//! Divides a repository into units.

use blastline_model::FileFacts;
use blastline_model::graph::{Unit, UnitIndex};

pub(crate) struct Units {
    pub all: Vec<Unit>,
    pub of_file: Vec<Option<UnitIndex>>,
}

pub(crate) fn find(repo: &str, files: &[FileFacts]) -> Units {
    let root = Unit { name: repo.to_owned(), ..Unit::default() };
    Units { all: vec![root], of_file: vec![Some(UnitIndex(0)); files.len()] }
}
