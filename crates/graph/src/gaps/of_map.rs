//! What the service map may lack. A map without a call does not show that there is none.

use std::collections::BTreeSet;

use crate::System;
use blastline_model::report::{Gap, GapKind};

use super::unread::{grouped, may_hide_calls, unread};
use super::{Problems, capped, traffic, unresolved};
use crate::words::{count, list};

pub fn gaps(system: &System, problems: &[Problems]) -> Vec<Gap> {
    let unknown = |reason| Gap::new(GapKind::Unknown, reason);
    let untraced = || system.services.iter().enumerate().filter(|(_, it)| it.traced.is_none());
    let mut gaps = unread(system, |_, _, _| true);

    let names: Vec<_> = untraced().map(|(_, it)| &it.name).collect();
    gaps.extend((!names.is_empty()).then(|| {
        unknown(format!(
            "no traces came from {}, so only calls that code spells out are known",
            list(names, 3)
        ))
    }));
    let idle = untraced().filter(|&(at, _)| system.operations_of(at).next().is_none());
    let names: Vec<_> = idle.map(|(_, it)| &it.name).collect();
    gaps.extend((!names.is_empty()).then(|| {
        unknown(format!("no endpoint was found in {}, so no request in code leads there", list(names, 3)))
    }));

    let requests = system.requests.iter().filter(|it| it.targets.is_empty() && !it.users.is_empty());
    let (ambiguous, unmatched): (Vec<_>, Vec<_>) = requests.partition(|it| !it.rivals.is_empty());
    gaps.extend(capped(
        unresolved::ambiguous(system, ambiguous.into_iter()),
        "other requests fit several services",
    ));
    let keys: BTreeSet<_> = unmatched.iter().map(|it| format!("`{}`", it.key)).collect();
    gaps.extend((!keys.is_empty()).then(|| {
        let reason =
            format!("no known endpoint answers {} in code: {}", count(keys.len(), "request"), list(&keys, 3));
        Gap::new(GapKind::Unresolved, reason)
    }));

    let hiding = problems.iter().flat_map(|it| it.iter()).filter(|(file, _)| may_hide_calls(system, file));
    gaps.extend(capped(grouped(hiding.collect()), "other problems were met in source files"));
    let overflows = (0..system.services.len()).map(|at| (at, system.overflowed_calls(at, None)));
    gaps.extend(overflows.filter_map(|(at, calls)| traffic::overflow(system, at, calls)));
    gaps.extend(traffic::without_environment(system, 0..system.services.len()));
    gaps
}
