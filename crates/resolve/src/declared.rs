//! Resolves infrastructure, schemas and dependencies.
//!
//! Invariant: nothing here knows a file format. Readers report addresses, and [`matcher`] alone picks
//! the resources that they mean.

mod bundles;
mod code;
mod crowds;
mod data_files;
mod environment;
mod finder;
mod handlers;
mod inventory;
mod matcher;
mod module_calls;
mod packages;
mod programs;
mod proxies;
mod readers;
mod roles;
mod routes;
mod settings;
mod tables;
mod wiring;
mod workloads;

use blastline_model::FileFacts;

use crate::builder::GraphBuilder;
use crate::units;

pub(crate) use settings::{Given, given};

/// Runs after code and its endpoints are in the graph.
pub(crate) fn resolve(files: &[FileFacts], builder: &mut GraphBuilder) {
    units::mark_services(&mut builder.graph);
    packages::resolve(files, builder);

    let code = code::Code::of(&builder.graph);
    let inventory = inventory::Inventory::add_to(builder, files);
    let wired = wiring::wire(&inventory, &code, builder);
    tables::resolve(&inventory, builder);
    let running = workloads::tie_to_code(&inventory, &wired, &code, builder);
    let readers = readers::Readers::of(&inventory, builder);
    let imported = data_files::join(&inventory, builder);
    settings::resolve(&inventory, &running, &code, &readers, &imported, builder);
    environment::resolve(&inventory, &wired, &running, &code, &readers, builder);
    settings::join_inputs(&inventory, &wired, builder);
    proxies::place(&inventory, builder);
    roles::settle(&inventory, &running, &code, &mut builder.graph);
}
