//! Real language servers and real SCIP indexers, driven through the binary.

mod failures;
mod gopls;
mod project;
mod scip_indexers;
mod scip_inputs;
mod servers;
