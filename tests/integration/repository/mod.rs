//! Discovery, manifests and infrastructure, through the real pipeline.

mod across;
mod damage;
mod discovery;
mod roles;
