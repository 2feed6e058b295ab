//! The rules that go by how far a change reaches, whatever its traffic.

mod shared;
mod unseen;

use blastline_graph::words::{count, list};
use blastline_model::EdgeKind;
use blastline_model::report::{Impact, Impacted, Node};
use rustc_hash::FxHashMap;

pub use self::shared::shared_code;
pub use self::unseen::unseen_caller;
use crate::{Level, Rule};

pub fn crosses_services(impact: &Impact) -> Option<Rule> {
    let nodes = impact.changed.iter().map(|it| &it.node).chain(impact.impacted.iter().map(|it| &it.node));
    let nodes: FxHashMap<_, _> = nodes.map(|it| (it.id.as_str(), it)).collect();
    let reached = impact.impacted.iter().filter(|it| !it.node.test);
    let (strays, rest): (Vec<_>, Vec<_>) = reached.partition(|it| is_stray(it, &nodes));
    let is_in =
        |all: &[&Impacted], name: &str| all.iter().any(|it| it.node.services.iter().any(|it| it == name));
    let is_reached = |name: &str| is_in(&rest, name) || !is_in(&strays, name);
    let others = impact.services.iter().filter(|it| it.depth > 0 && is_reached(&it.name));
    let others: Vec<_> = others.map(|it| format!("`{}`", it.name)).collect();
    (!others.is_empty() && impact.services.len() > 1).then(|| Rule {
        name: "crosses_services".to_owned(),
        level: Level::Medium,
        reason: format!(
            "it reaches {} whose code it leaves alone: {}",
            count(others.len(), "service"),
            list(&others, 3)
        ),
    })
}

/// Whether the path goes from one service's override, through a library's call of it, into another service.
/// That one has an override of its own, and never runs the first's.
fn is_stray(reached: &Impacted, nodes: &FxHashMap<&str, &Node>) -> bool {
    const IN_PROCESS: [EdgeKind; 3] = [EdgeKind::Calls, EdgeKind::References, EdgeKind::Overrides];
    let local: Vec<_> = reached.path.iter().take_while(|it| IN_PROCESS.contains(&it.kind)).collect();
    let Some(at) = local.iter().position(|it| it.kind == EdgeKind::Overrides) else { return false };
    let services = |id: &str| nodes.get(id).map_or(&[][..], |it| it.services.as_slice());
    let own = services(&local[at].source);
    let is_foreign = |other: &[_]| !other.is_empty() && !other.iter().any(|it| own.contains(it));
    !own.is_empty() && local[at + 1..].iter().any(|it| is_foreign(services(&it.source)))
}
