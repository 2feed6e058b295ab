//! Reports as pictures. Each becomes a scene of cards and wires, is laid out, and is written as SVG.
//!
//! Invariant: a picture is small enough to read whatever the report's size, and says what it left
//! out. The same report always gives the same bytes, and a name in it stays text.

mod icons;
mod layout;
mod map;
mod radius;
mod scene;
mod style;
mod svg;
mod text;

use blastline_impact::operations::Operations;
use blastline_model::report::{Impact, ServiceMap};

pub use map::UnknownGroup;
pub use style::{PALETTE, RULES};

/// Who calls whom. A large map is folded into groups, of which `group` opens one.
pub fn map(map: &ServiceMap, group: Option<&str>) -> Result<String, UnknownGroup> {
    Ok(svg::draw(&map::scene(map, group)?))
}

/// One service, opened into its operations, between its callers and what it calls.
pub fn operations(operations: &Operations) -> String {
    svg::draw(&map::opened(operations).spread())
}

/// From a change to what it reaches. The node with the id `show` is drawn even if others would go first.
pub fn radius(report: &Impact, show: Option<&str>) -> String {
    svg::draw(&radius::scene(report, show).spread())
}

/// Something that fails, between its dependents and its dependencies.
pub fn incident(above: &Impact, below: &Impact, show: Option<&str>) -> String {
    svg::draw(&radius::incident(above, below, show).spread())
}
