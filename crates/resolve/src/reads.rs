//! Notes what is looked up while one file is worked on.
//!
//! Invariant: every accessor through which one file can learn of another calls [`note`], whether or
//! not it finds anything. The notes are kept by thread, so that no lookup can be made without them.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::digest::digest;
use crate::ids::{At, Def};

/// The hash of a [`Subject`]. A collision is harmless: a change to either subject redoes the readers of both.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct SubjectKey(u32);

/// What a key is about. A file or a definition is given by its identity, which survives edits around it.
#[derive(Hash)]
pub(crate) enum Subject<'s> {
    /// Which files, modules, units, manifests and contracts there are.
    Layout,
    /// Which types there are, and which definitions are in or attached to them.
    Types,
    /// A file's bytes.
    Content(u64),
    /// What the rest of the repository makes of a file's own definitions and imports.
    Own(u64),
    /// All of a definition but its values, its members and where it stands.
    Header(u64),
    /// The expressions in a definition or at the top of a file, and a definition's values and seat.
    Body(u64),
    /// A type's members, parts and subtypes.
    Members(u64),
    /// Who calls, writes or overrides a definition.
    Usage(u64),
    /// Which definitions have a name, and in what scopes.
    Name(&'s str),
    /// What a file imports or exports by a name.
    Alias(u64, &'s str),
    /// Where one of a file's imports leads.
    Import(u64, &'s str),
    /// Where all of them do.
    Imports(u64),
    Fixture(&'s str),
    /// Where the gifts with this key stand.
    Gifts(u32),
}

impl Subject<'_> {
    pub fn key(&self) -> SubjectKey {
        SubjectKey(digest(self) as u32)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Read {
    Header(Def),
    Values(Def),
    Members(Def),
    Usage(Def),
    Expression(At),
    Imports(u32),
    Key(SubjectKey),
}

const NOBODY: u32 = u32::MAX;
/// The reader in a pass over the whole repository, all of whose reads are kept.
const EVERYBODY: u32 = u32::MAX - 1;

thread_local! {
    static READER: Cell<u32> = const { Cell::new(NOBODY) };
    static READS: RefCell<FxHashSet<Read>> = RefCell::default();
}

/// Runs `work` for a file, and returns what it looked up. `work` must stay on this thread.
pub(crate) fn recorded<T>(file: u32, work: impl FnOnce() -> T) -> (T, Vec<Read>) {
    READS.with_borrow_mut(FxHashSet::clear);
    READER.set(file);
    let outcome = work();
    READER.set(NOBODY);
    (outcome, READS.with_borrow(|reads| reads.iter().copied().collect()))
}

/// Runs `work` on each of some files in parallel, and adds all that it looked up to `reads`.
pub(crate) fn recorded_for_all<T: Send>(
    files: Range<u32>,
    reads: &mut Vec<Read>,
    work: impl Fn(u32) -> Vec<T> + Sync,
) -> Vec<T> {
    let (found, read): (Vec<_>, Vec<_>) =
        files.into_par_iter().map(|file| recorded(EVERYBODY, || work(file))).unzip();
    reads.extend(read.into_iter().flatten());
    found.into_iter().flatten().collect()
}

#[inline]
pub(crate) fn note(read: Read) {
    let owner = match read {
        Read::Header(Def { file, .. }) | Read::Values(Def { file, .. }) => file,
        Read::Expression(At { file, .. }) | Read::Imports(file) => file,
        Read::Members(_) | Read::Usage(_) | Read::Key(_) => NOBODY,
    };
    // A file's reads of itself need no note: any edit of the file drops its memo.
    let reader = READER.get();
    if reader != NOBODY && reader != owner {
        keep(read);
    }
}

pub(crate) fn note_subject(subject: Subject<'_>) {
    note(Read::Key(subject.key()));
}

/// The same, for a subject that lies in one file.
pub(crate) fn note_subject_in(file: u32, subject: Subject<'_>) {
    if READER.get() != file {
        note_subject(subject);
    }
}

#[inline(never)]
fn keep(read: Read) {
    READS.with_borrow_mut(|reads| reads.insert(read));
}
