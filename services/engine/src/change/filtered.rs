//! Files that git stores through a filter, as git-crypt has it do.
//!
//! Invariant: the filter is never run, since it is a program that the clone names. So what git stores may say
//! nothing of a file's source, and git takes a file that was only touched for one that was edited.

use std::collections::BTreeMap;

use blastline_change::{ChangedFile, coverage, moves};
use blastline_index::checkout::Content;
use blastline_index::side::Stored;
use blastline_source::files::{self, MAX_FILE_BYTES, Reason};

use crate::Result;
use crate::sides::Sides;

impl Sides {
    /// The base's filtered files that the head seems to edit or remove.
    pub(super) fn filtered(&self) -> Result<Vec<String>> {
        let Some(git) = self.checkout.git.as_ref().filter(|_| self.checkout.work.is_some()) else {
            return Ok(Vec::new());
        };
        let differing = self.base.iter().filter(|&(path, content)| {
            matches!(content, Content::Blob(_)) && self.head.get(path) != Some(content)
        });
        Ok(git.filtered(&Vec::from_iter(differing.map(|(path, _)| path.as_str())))?)
    }

    /// A file is as it was committed if it has the bytes that an index of that commit saw.
    pub(super) fn forget_touches(&mut self, filtered: &[String], stored: &Stored) -> Result<()> {
        if !self.checkout.commit.as_ref().is_some_and(|commit| stored.is_of(commit)) {
            return Ok(());
        }
        for path in filtered {
            let (Some(Content::Disk), Some(committed), Some(stamp)) =
                (self.head.get(path), self.checkout.committed.get(path).cloned(), stored.stamps.get(path))
            else {
                continue;
            };
            let bytes = self.checkout.read(&[(path, &Content::Disk)], MAX_FILE_BYTES)?.pop().flatten();
            if bytes.is_some_and(|bytes| stamp.digest == *blake3::hash(&bytes).as_bytes()) {
                for tree in self.checkout.work.iter_mut().chain([&mut self.head]) {
                    tree.insert(path.clone(), committed.clone());
                }
            }
        }
        Ok(())
    }

    /// Takes the files whose sides cannot be compared out of the change, and gives them as uncovered.
    pub(super) fn set_aside_opaque(
        &mut self,
        filtered: &[String],
        skipped: &BTreeMap<String, Reason>,
    ) -> Result<Vec<ChangedFile>> {
        let mut opaque = Vec::new();
        for path in filtered {
            let head = self.head.get(path).cloned();
            if skipped.contains_key(path)
                || self.base.get(path) == head.as_ref()
                || self.is_comparable(path)?
            {
                continue;
            }
            let (after, reason) = (head.as_ref().map(|_| path.as_str()), coverage::FILTERED);
            opaque.push(ChangedFile::new(Some(path), after, Some(coverage::uncovered(path, reason))));
            match head {
                Some(content) => self.base.insert(path.clone(), content),
                None => self.base.remove(path),
            };
        }
        Ok(opaque)
    }

    /// A filter that only formats a file, or fills in keywords, leaves most of its lines as they are.
    fn is_comparable(&self, path: &str) -> Result<bool> {
        let sides = [&self.base, &self.head].into_iter().filter_map(|tree| Some((path, tree.get(path)?)));
        let bytes = self.checkout.read(&Vec::from_iter(sides), MAX_FILE_BYTES)?;
        let texts: Option<Vec<_>> = bytes.iter().map(|it| Some(files::decode(it.as_ref()?)?.text)).collect();
        Ok(match texts.as_deref() {
            Some([before, after]) => !moves::moves(&[(path, before)], &[(path, after)]).is_empty(),
            one => one.is_some(),
        })
    }
}
