//! Searches the source for code that reads what looks like documentation, or a key that is gone.

use std::collections::BTreeSet;

use blastline_change::edits::{LostKey, reading_lines};
use blastline_change::{ChangedFile, coverage};
use blastline_model::paths;
use blastline_source::files::{self, MAX_FILE_BYTES, Reason};
use blastline_source::named_files::{self, NamedFiles};
use rayon::prelude::*;

use super::Reader;
use crate::Result;

/// How many files are in memory at once.
const BATCH: usize = 1000;

/// A key that more files read is sought in the first of them.
const MAX_READERS: usize = 500;

impl Reader<'_> {
    /// Only the files under `folders` are searched.
    pub(in crate::change) fn find_key_readers(
        &self,
        keys: &mut [LostKey],
        folders: &BTreeSet<String>,
    ) -> Result<()> {
        let is_wanted = |path: &str| {
            !keys.is_empty()
                && !self.skipped.contains_key(path)
                && paths::upward(paths::folder(path)).any(|it| folders.contains(it))
                && named_files::may_name_files(path)
        };
        let head = self.sides.head.iter().map(|(path, content)| (path.as_str(), content));
        let sources: Vec<_> = head.filter(|(path, _)| is_wanted(path)).collect();
        for batch in sources.chunks(BATCH) {
            let bytes = self.sides.checkout.read(batch, MAX_FILE_BYTES)?;
            let texts = batch
                .iter()
                .zip(&bytes)
                .filter_map(|((path, _), bytes)| Some((*path, files::decode(bytes.as_ref()?)?.text)));
            let texts: Vec<_> = texts.collect();
            keys.par_iter_mut().for_each(|lost| {
                let lines =
                    texts.iter().map(|(path, text)| ((*path).to_owned(), reading_lines(text, &lost.key)));
                let found: Vec<_> =
                    lines.filter(|it| !it.1.is_empty()).take(MAX_READERS - lost.readers.len()).collect();
                lost.readers.extend(found);
            });
        }
        Ok(())
    }

    /// Such a file is documentation no longer.
    pub(super) fn find_read_documentation(&self, changed: &mut [ChangedFile]) -> Result<()> {
        let is_documentation =
            |file: &ChangedFile| file.uncovered.as_deref() == Some(coverage::DOCUMENTATION);
        if !changed.iter().any(is_documentation) {
            return Ok(());
        }
        let is_source = |path: &str| {
            matches!(self.skipped.get(path), None | Some(Reason::UnparsedLanguage))
                && named_files::may_name_files(path)
        };
        let head = self.sides.head.iter().map(|(path, content)| (path.as_str(), content));
        let sources: Vec<_> = head.filter(|(path, _)| is_source(path)).collect();
        for batch in sources.chunks(BATCH) {
            let bytes = self.sides.checkout.read(batch, MAX_FILE_BYTES)?;
            let named = batch
                .par_iter()
                .zip(bytes)
                .filter_map(|((path, _), bytes)| NamedFiles::find(path, &files::decode(&bytes?)?.text));
            let named: Vec<_> = named.collect();
            for file in changed.iter_mut().filter(|it| is_documentation(it)) {
                let mut paths = file.previous_path.iter().chain([&file.path]);
                if paths.any(|path| named.iter().any(|it| it.may_hold(path))) {
                    file.uncovered = Some(coverage::READ_BY_CODE.to_owned());
                }
            }
        }
        Ok(())
    }
}
