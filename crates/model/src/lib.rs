//! The vocabulary that every other crate shares. No I/O.

pub mod answers;
pub mod code;
pub mod declared;
pub mod documentation;
mod facts;
pub mod forward;
pub mod gifts;
pub mod graph;
pub mod guards;
pub mod history;
pub mod hooks;
mod index;
mod key;
mod kind;
pub mod manifest;
mod named;
pub mod names;
pub mod observed;
pub mod paths;
pub mod report;
pub mod rules;
pub mod schema;
pub mod secrets;
pub mod settings;
pub mod skipped;
pub mod stored;
pub mod template;
pub mod testing;
pub mod topics;
pub mod unseen;

pub use facts::{FileFacts, Problem};
pub use key::{ANY_METHOD, Key, Need, Port};
pub use kind::{EdgeKind, Flow, NodeKind, Provenance};
pub use named::UnknownName;
