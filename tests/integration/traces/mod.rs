//! From bytes to stored observations, through the real binary and both stores.

mod ageing;
mod caps;
mod dialects;
pub mod durability;
pub mod exporters;
mod files;
mod instrumented;
mod intervals;
mod joins;
mod logs;
mod messages;
mod once;
mod receivers;
mod secrets;
pub mod seen;
mod shapes;
pub mod spans;
