//! Traffic that could not be tied to code, or to an endpoint.

use std::collections::{BTreeMap, BTreeSet};

use crate::System;
use blastline_model::report::{Gap, GapKind, GapSubject};
use rustc_hash::FxHashSet;

use crate::Radius;
use crate::words::{count, list};

impl Radius<'_> {
    /// Traffic that could not be tied to code may run through the code that was reached.
    pub(super) fn unjoined(&self) -> Vec<Gap> {
        let system = self.view.system;
        let reached: FxHashSet<_> = self.reached.iter().map(|it| it.node.vertex).collect();
        let changed =
            self.reached.iter().filter(|it| it.is_seed && !it.node.is_test() && !it.node.kind.is_operation());
        let services: BTreeSet<_> = changed.flat_map(|it| system.services_of(it.node)).copied().collect();
        let mut gaps = Vec::new();
        for &service in services.iter().filter(|_| self.is_forward()) {
            let loose = system.operations_of(service).filter(|node| {
                let endpoint = &system.endpoints[&node.vertex];
                let is_used = endpoint.traffic.as_ref().is_some_and(|traffic| traffic.calls > 0);
                is_used && endpoint.lacks_handler() && !reached.contains(&node.vertex)
            });
            let (loose, name): (Vec<_>, _) =
                (loose.map(|node| &node.name).collect(), &system.services[service].name);
            if !loose.is_empty() {
                let reason = format!(
                    "no handler is known for {} of {name} ({})",
                    count(loose.len(), "traced endpoint"),
                    list(loose, 2)
                );
                gaps.push(Gap { subject: GapSubject::Handlerless, ..Gap::new(GapKind::Unknown, reason) });
            }
        }
        let is_untraced = services.iter().any(|&at| system.services[at].traced.is_none());
        let homeless: Vec<_> =
            system.services.iter().filter(|it| it.place.is_none()).map(|it| &it.name).collect();
        if is_untraced && !homeless.is_empty() {
            let reason = format!(
                "the changed code has no traces, and no code was found for {}; see `blastline services`",
                list(homeless, 3)
            );
            gaps.push(Gap::new(GapKind::Unknown, reason));
        }
        gaps
    }

    /// A reached endpoint may be busier than it looks.
    pub(super) fn overflowed(&self) -> Vec<Gap> {
        let system = self.view.system;
        let mut most = BTreeMap::<_, u64>::new();
        for node in self.reached.iter().map(|it| it.node).filter(|it| it.kind.is_operation() && !it.is_test())
        {
            for &service in system.services_of(node) {
                let calls = most.entry(service).or_default();
                *calls = system.overflowed_calls(service, Some(node.vertex)).max(*calls);
            }
        }
        let unnamed = without_environment(system, most.keys().copied());
        most.into_iter()
            .filter_map(|(service, calls)| overflow(system, service, calls))
            .chain(unnamed)
            .collect()
    }
}

pub(super) fn overflow(system: &System, service: usize, calls: u64) -> Option<Gap> {
    let (name, counted) = (&system.services[service].name, count(calls, "call"));
    let reason = format!(
        "{name} has more operations than traces.max_operations, so its endpoints' counts may lack {counted}"
    );
    (calls > 0).then(|| Gap::new(GapKind::Cut, reason))
}

pub(super) fn without_environment(system: &System, services: impl Iterator<Item = usize>) -> Option<Gap> {
    let environment = system.window.environment.as_ref()?;
    let names: Vec<_> =
        services.filter(|&at| system.lacks_environment(at)).map(|at| &system.services[at].name).collect();
    let reason = format!(
        "spans of {} name no environment, so the counts for {environment} may lack calls",
        list(&names, 3)
    );
    (!names.is_empty()).then(|| Gap::new(GapKind::Unknown, reason))
}
