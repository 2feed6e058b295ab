//! From a walked graph to an answer: the blast radius, lenses, the service map and drift. No I/O.

pub mod drift;
mod export;
mod lenses;
mod map;
pub mod operations;
pub mod render;
mod report;
mod share;
mod silence;
pub mod target;

pub use export::{export, joined};
pub use lenses::{Lens, LensRequest, Lenses, lenses};
pub use map::service_map;
pub use report::{is_paged, report};
pub use silence::silent_services;
