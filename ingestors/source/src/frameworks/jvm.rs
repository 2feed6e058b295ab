//! Routers, clients and brokers.

use blastline_model::frameworks::Framework;

#[allow(dead_code)]
pub(crate) const ALL: &[Framework] = &[];
