//! The risk of a walk that ends in the dark.

use std::collections::BTreeSet;

use blastline_graph::words::list;
use blastline_model::paths;
use blastline_model::report::Impact;
use blastline_model::testing::is_in_test_folder;

use crate::{Level, Rule};

/// A service hands out the code in these folders, and a browser runs it.
const SERVED: [&str; 4] = ["assets", "public", "static", "wwwroot"];

/// Applies when outside code may call what the change reaches, in a service where no endpoint was found.
pub fn unseen_caller(impact: &Impact) -> Option<Rule> {
    let nodes = impact.changed.iter().map(|it| &it.node).chain(impact.impacted.iter().map(|it| &it.node));
    let endpoints = nodes.filter(|node| node.kind.is_operation() && !node.test);
    let lit: BTreeSet<_> = endpoints.flat_map(|node| &node.services).map(|name| name.as_str()).collect();
    let is_apart = |file: &str| paths::is_under(file, &SERVED) || is_in_test_folder(file);
    let mut edited =
        impact.changed.iter().filter(|it| !it.node.test).filter_map(|it| it.node.file.as_deref());
    let is_all_apart = edited.all(is_apart);
    let mut gaps = impact.gaps.iter().filter(|gap| !gap.file.as_deref().map_or(is_all_apart, is_apart));
    // What is changed in one service's own code runs in no other. A library's may run in any.
    let may_run = |name: &str| {
        let mut code = impact.changed.iter().map(|it| &it.node).filter(|it| !it.test);
        code.any(|it| it.services.is_empty() || it.services.iter().any(|it| it == name))
    };
    gaps.find_map(|gap| {
        let dark = gap.services.iter().filter(|name| !lit.contains(name.as_str()) && may_run(name));
        let dark = list(dark.map(|name| format!("`{name}`")), 3);
        (!dark.is_empty()).then(|| Rule {
            name: "unseen_caller".to_owned(),
            level: Level::Medium,
            reason: format!("any endpoint of {dark} may run it, since {}", gap.reason),
        })
    })
}
