//! The rules that go by how far a change reaches, whatever its traffic.

mod shared;
mod unseen;

use blastline_graph::words::{count, list};
use blastline_model::report::Impact;

pub use self::shared::shared_code;
pub use self::unseen::unseen_caller;
use crate::{Level, Rule};

pub fn crosses_services(impact: &Impact) -> Option<Rule> {
    let others = impact.services.iter().filter(|it| it.depth > 0);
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
