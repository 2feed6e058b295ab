//! Signs that a definition is run by code which the graph does not hold.
//!
//! A framework calls a filter, a serialiser calls `toJSON`, a template calls a helper. No edge shows
//! any of these, so a walk that ends at such a definition has not shown that nothing more breaks.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::named_enum;

named_enum! {
    /// What suggests an unseen caller, the strongest first.
    pub enum Sign as "sign" {
        /// It overrides a method of the outside type `name`.
        Overrides = (0, "overrides"),
        /// It has the decorator, annotation or attribute `name`.
        Decorated = (1, "decorated"),
        /// The language or its usual libraries call whatever has this name.
        Convention = (2, "convention"),
        /// A string or a settings file names it, or names its type `name`.
        InString = (3, "in_string"),
        /// A file that is not read has its name.
        InUnreadFile = (4, "in_unread_file"),
        /// Nothing calls it, and it or its type extends the outside type `name`.
        OutsideBase = (5, "outside_base"),
        /// Nothing calls it, and its type, or a value of that, is handed to the outside `name`.
        TypeHandedOver = (6, "type_handed_over"),
        /// It is a constructor that nothing calls, of a type that is in use.
        Constructs = (7, "constructs"),
        /// It is registered with the outside `name`, for no endpoint that is known.
        Registered = (8, "registered"),
        /// It hands a function to the outside `name`. That function is what may be called.
        Callback = (9, "callback"),
        /// It is a template that no known code renders. `name` is the language that renders others of its unit,
        /// and empty where it may well be a static page.
        Template = (10, "template"),
    }
}

/// One sign, as the definition that shows it keeps it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct UnseenCaller {
    pub sign: Sign,
    /// What [`Sign`] calls `name`; else empty.
    pub name: SmolStr,
    /// Where the sign stands. With `None` that is the definition, and lines count from its first,
    /// so that an edit above it rewrites nothing.
    pub file: Option<SmolStr>,
    pub first_line: u32,
    pub last_line: u32,
}

impl UnseenCaller {
    pub fn new(sign: Sign, name: &str) -> Self {
        Self { sign, name: name.into(), file: None, first_line: 0, last_line: 0 }
    }

    pub fn at(self, file: &str, line: u32) -> Self {
        Self { file: Some(file.into()), first_line: line, last_line: line, ..self }
    }
}

/// A word that may name a definition, in a string or in a file that is not parsed. Only its hash is
/// kept, since the text may be a secret.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Naming {
    pub hash: u64,
    pub spelling: Spelling,
    pub line: u32,
}

/// How far a word looks like code, and not like prose.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Spelling {
    /// `total`
    Plain,
    /// `cart.total`, in a template.
    Member,
    /// `net_total` or `netTotal`, in a template or a component.
    Compound,
    /// `total(`
    Called,
    /// `shop.cart.total`, in a string or a settings file. The hash is of its last two names.
    Qualified,
    /// A string that ends as a template's name does. Its hash says nothing.
    Template,
}

impl Naming {
    /// `qualifier` is empty for a word that stands alone.
    pub fn hash_of(qualifier: &str, name: &str) -> u64 {
        let seed = xxhash_rust::xxh3::xxh3_64(qualifier.as_bytes());
        xxhash_rust::xxh3::xxh3_64_with_seed(name.as_bytes(), seed)
    }
}

/// A file that is not parsed, but may name definitions: a component, a script or some settings.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct UnreadFile {
    pub path: String,
    pub namings: Vec<Naming>,
}
