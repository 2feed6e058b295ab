//! The risk of editing code that most of a service's endpoints pass through.

use std::collections::BTreeMap;

use blastline_graph::System;
use blastline_graph::words::count;
use blastline_model::guards::stance_of;
use blastline_model::report::{Impact, Impacted};
use blastline_model::{EdgeKind, NodeKind};
use rustc_hash::FxHashMap;

use crate::{Level, Rule};

/// In a smaller service, any helper serves most endpoints. Middleware counts there too.
const FEW_ENDPOINTS: usize = 5;

/// What leads to an endpoint.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Way<'a> {
    /// Any middleware, since one edit may hide another's path.
    Middleware,
    /// This changed guard. Few routes need to share one for its mistakes to matter.
    Guard(&'a str),
    /// This changed definition.
    From(&'a str),
}

pub fn shared_code(impact: &Impact, system: &System) -> Option<Rule> {
    let is_served = |kind| matches!(kind, NodeKind::Route | NodeKind::Rpc);
    let mut totals = FxHashMap::<_, usize>::default();
    let endpoints = system.places.iter().flat_map(|it| &it.operations).filter_map(|it| system.nodes.get(it));
    for &service in endpoints.filter(|it| is_served(it.kind)).flat_map(|it| system.services_of(it)) {
        *totals.entry(system.services[service].name.as_str()).or_default() += 1;
    }
    let changed: FxHashMap<_, _> = impact.changed.iter().map(|it| (it.node.id.as_str(), &it.node)).collect();
    let mut reached = BTreeMap::<_, (usize, &str)>::new();
    for endpoint in impact.impacted.iter().filter(|it| is_served(it.node.kind) && !it.node.test) {
        let (Some(first), Some(last)) = (endpoint.path.first(), endpoint.path.last()) else { continue };
        let Some(origin) = [&first.target, &first.source].iter().find_map(|it| changed.get(it.as_str()))
        else {
            continue;
        };
        if !is_own_way(endpoint) {
            continue;
        }
        let by_middleware = last.flags.iter().any(|it| it == "middleware").then_some(Way::Middleware);
        let qualified_name = origin.id.split("::").nth(1).unwrap_or_default();
        let is_guard =
            by_middleware.is_some() && endpoint.path.len() == 1 && stance_of(qualified_name).is_some();
        let own = if is_guard { Way::Guard(&origin.id) } else { Way::From(&origin.id) };
        for way in by_middleware.into_iter().chain([own]) {
            for service in &endpoint.node.services {
                reached.entry((service.as_str(), way)).or_insert((0, &origin.name)).0 += 1;
            }
        }
    }
    let most = reached.iter().filter_map(|(&(service, way), &(number, origin))| {
        let total = *totals.get(service)?;
        let least = if way == Way::Middleware { 2 } else { FEW_ENDPOINTS };
        (number >= least && (2 * number > total || matches!(way, Way::Guard(_)))).then_some((
            number.min(total),
            total,
            service,
            origin,
        ))
    });
    most.max().map(|(number, total, service, origin)| Rule {
        name: "shared_code".to_owned(),
        level: Level::Medium,
        reason: format!(
            "it changes `{origin}`, and so {number} of the {} of `{service}`",
            count(total, "endpoint")
        ),
    })
}

/// Whether an endpoint runs the changed code itself, as opposed to calling a service that does.
fn is_own_way(endpoint: &Impacted) -> bool {
    !endpoint.is_async
        && endpoint.path.last().is_some_and(|it| it.kind == EdgeKind::HandlesRoute)
        && endpoint.path.iter().all(|it| it.kind != EdgeKind::Requests)
}
