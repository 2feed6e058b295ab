//! The one graph behind every question: stored edges, the links between them, and what is not known.
//! No I/O, and no language by name.
//!
//! A question goes through these in order:
//!
//! | Step | Gives |
//! |---|---|
//! | [`link`] | A [`System`]: every repository joined to the others and to what traces have shown |
//! | [`Plan::new`] | Where the walk starts, and the steps that the store does not hold |
//! | The store's recursive query | The edges that the walk reached |
//! | [`Radius::new`] | Depths and best paths over those edges, by [`Search`] |
//! | [`Radius::gaps`] | What that radius may lack |
//!
//! Invariant: an answer depends on the graph's ids and contents, never on how the store numbered
//! or ordered them, so an updated index answers as a rebuilt one does.

pub mod gaps;
mod link;
mod lower;
mod network;
mod plan;
mod radius;
mod search;
pub mod steps;
mod view;
pub mod words;

pub use gaps::{Problems, Unknowns};
pub use link::{
    Endpoint, Groups, Link, Place, Request, Service, System, TRACES_PREFIX, hints, link, may_be_topic,
    same_operation, shape, surface,
};
pub use lower::lower;
pub use network::{Hit, Network};
pub use plan::{Plan, Seed};
pub use radius::{Radius, Reached};
pub use search::{Search, closure};
pub use view::{View, rounded};
