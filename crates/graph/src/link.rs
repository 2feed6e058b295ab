//! Joins keys and observations to the nodes that serve them.
//!
//! Invariant: links are derived from each repository's [`Surface`] and the observations, and never
//! stored, so the order in which repositories were indexed and traces arrived makes no difference.

mod consumers;
mod directory;
mod groups;
pub mod hints;
mod names;
mod operations;
mod proxies;
mod requests;
mod services;
pub mod shape;
mod shortlist;
mod surface;
mod system;
mod topic_names;
mod topics;
mod wildcards;

use std::sync::Arc;

use blastline_model::observed::{Observations, Window};
use blastline_model::rules::Catalog;
use blastline_model::stored::{Repository, StoredNode, Surface};

pub use groups::Groups;
pub use names::same_operation;
pub use surface::surface;
pub use system::{Endpoint, Link, Place, Request, Service, System, TRACES_PREFIX};
pub use topic_names::may_be_topic;

/// Links every repository to the others and to what traces have shown. `hinted` holds the nodes
/// that [`hints`] asked for.
pub fn link(
    languages: &'static Catalog,
    repos: Vec<(Repository, Arc<Surface>)>,
    observations: Arc<Observations>,
    window: Window,
    hinted: &[StoredNode],
) -> System {
    let mut system = System::new(languages, repos, observations.clone(), window);
    let hinted = hints::resolve(&observations, hinted);
    services::join(&mut system, &observations, &hinted);
    topics::join(&mut system, &observations);
    wildcards::join(&mut system);
    operations::join(&mut system, &observations, &hinted);
    requests::join(&mut system, &observations);
    operations::link_calls(&mut system, &observations);
    system.list_operations();
    system
}
