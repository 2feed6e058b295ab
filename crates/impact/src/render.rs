//! Reports for people. Each is built once, as a [`Document`], and written as text or Markdown.

mod coverage;
mod document;
mod drift;
pub mod figures;
pub mod graph;
mod impact;
mod lenses;
mod map;
mod operations;
mod status;

pub use coverage::coverage;
pub use document::{Document, Style};
pub use drift::drift;
pub use impact::{Detail, impact, reach, replaced_routes};
pub use lenses::{lens, lens_line, lenses};
pub use map::{edge_evidence, service_map, topic_evidence};
pub use operations::operations;
pub use status::{index, status};
