//! The places where code gives a value to something that it names.
//!
//! Each file lists its own, by a hash of the name. So the resolver can find what a parameter, a field
//! or a collection is given without reading every file. A name only proposes a place: the resolver
//! then checks what the name means there.
//!
//! ```text
//! notify(Email())            an argument for `notify`
//! gate.on_enter = check      an assignment to `on_enter`
//! HANDLERS["a"] = handle     an item for `HANDLERS`
//! ```

use serde::{Deserialize, Serialize};

use crate::code::ExprId;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Way {
    Argument,
    Assignment,
    /// Put into a collection that a variable or a field holds.
    Item,
    /// Put into a collection that a local holds.
    LocalItem,
    /// A conversion that takes the type of this name. `at` is its parameter's type.
    Conversion,
}

impl Way {
    pub fn key(self, name: &str) -> u32 {
        xxhash_rust::xxh3::xxh3_64_with_seed(name.as_bytes(), self as u64) as u32
    }
}

/// One place where code gives a value to a name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Gift {
    /// See [`Way::key`].
    pub key: u32,
    /// A call, or else the decorator, target or collection that takes `value`.
    pub at: ExprId,
    /// Unknown for a call, which has its own arguments.
    pub value: ExprId,
}

/// The name under which a module that is itself a function is called, from its path or a specifier.
pub fn module_name(path: &str) -> &str {
    let mut names = path.rsplit('/').filter_map(|part| part.split('.').next());
    names.find(|&name| name != "index").unwrap_or_default()
}
