//! The tables that put each type together from its declarations. [`crate::assembly`] fills them.
//!
//! - A *block* declares members or bases apart from their type, as `impl` does. It is *attached* to that
//!   type, its *subject*. So is a method that is declared apart, as with a receiver in Go.
//! - A later part of a partial type, or an overload signature, is *merged* into its *whole*: the one
//!   definition that stands for them all.
//! - An *extension* is a member that is added to a type without becoming part of it, because the type
//!   is from outside or the member is declared as an extension.
//!
//! ```text
//! struct Cart;                        attached    the first block -> Cart
//! impl Priced for Cart {              blocks      Cart -> the first block
//!     fn total(&self) {}              members     Cart -> total
//! }                                   subtypes    Priced -> Cart
//! impl Priced for Uuid {
//!     fn total(&self) {}              extensions  "total" -> the second `total`
//! }
//! ```

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::ids::{At, Def};
use crate::reads::{Read, Subject, note, note_subject};

/// What a name says of a class that derives from a library's declared type.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Bond<D> {
    pub kind: BondKind,
    pub name: SmolStr,
    pub class: D,
    pub other: D,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum BondKind {
    /// The class has the name.
    Is,
    /// One of its declared bases has.
    Derives,
    /// Its field `other` adds a member of the name to another class.
    Adds,
    /// One of its fields holds an instance of `other`, which has the name.
    Holds,
}

/// The fields are open to the code that fills them. All else uses the accessors, which note each read.
#[derive(Default)]
pub struct Hierarchy<'a> {
    /// The type that each block, or method that is declared apart, is attached to.
    pub(crate) attached: FxHashMap<Def, Def>,
    /// Each type's blocks and later parts.
    pub(crate) blocks: FxHashMap<Def, Vec<Def>>,
    /// The whole that each later part or overload signature is merged into.
    pub(crate) merged: FxHashMap<Def, Def>,
    pub(crate) members: FxHashMap<Def, Vec<Def>>,
    /// Methods of types that are not the repository's own, by family and name.
    pub(crate) extensions: FxHashMap<(&'static str, &'a str), Vec<Def>>,
    /// Functions assigned to an object after it was written.
    pub(crate) record_members: FxHashMap<(At, &'a str), Def>,
    /// Each type's descendants, at any distance.
    pub(crate) subtypes: FxHashMap<Def, Vec<Def>>,
    pub(crate) bonds: FxHashMap<SmolStr, Vec<Bond<Def>>>,
}

impl<'a> Hierarchy<'a> {
    /// The definition that stands for `def`: itself, unless it is merged into another.
    pub fn whole(&self, def: Def) -> Def {
        note(Read::Header(def));
        self.merged.get(&def).copied().unwrap_or(def)
    }

    /// The type that a method or block is attached to.
    pub fn subject_of(&self, def: Def) -> Option<Def> {
        note(Read::Header(def));
        self.attached.get(&def).copied()
    }

    /// A type's members, wherever they are declared, without those that it inherits.
    pub fn own_members(&self, class: Def) -> impl Iterator<Item = Def> + use<'_, 'a> {
        note(Read::Members(class));
        self.members.get(&class).into_iter().flatten().copied()
    }

    /// A type's `impl` blocks and later parts.
    pub fn blocks(&self, class: Def) -> &[Def] {
        note(Read::Members(class));
        self.blocks.get(&class).map_or(&[], |it| it)
    }

    pub fn subtypes(&self, class: Def) -> &[Def] {
        note(Read::Members(class));
        self.subtypes.get(&class).map_or(&[], |it| it)
    }

    pub(crate) fn bonds<'s>(
        &'s self,
        kind: BondKind,
        name: &str,
    ) -> impl Iterator<Item = &'s Bond<Def>> + use<'s, 'a> {
        note_subject(Subject::Name(name));
        self.bonds.get(name).into_iter().flatten().filter(move |it| it.kind == kind)
    }

    pub fn extensions(&self, family: &'static str, name: &'a str) -> Option<&[Def]> {
        note_subject(Subject::Name(name));
        self.extensions.get(&(family, name)).map(Vec::as_slice)
    }

    pub fn record_member(&self, record: At, name: &'a str) -> Option<Def> {
        note_subject(Subject::Name(name));
        self.record_members.get(&(record, name)).copied()
    }
}
