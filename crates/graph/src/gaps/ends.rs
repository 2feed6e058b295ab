//! The reached code whose missing callers could add to an answer.

use blastline_model::EdgeKind;
use rustc_hash::FxHashSet;

use super::{family, is_program};
use crate::steps::Step;
use crate::{Radius, closure};

impl Radius<'_> {
    /// The numbers of those nodes. Two sorts are left out, since no caller of theirs leads to an endpoint:
    ///
    /// - code that is reached only because it registers a reached handler, and so sets the service up;
    /// - code that is reached only by its requests, in a service that serves from another language, as a
    ///   page's scripts are.
    pub(super) fn open_ends(&self) -> FxHashSet<usize> {
        let (system, hops) = (self.view.system, &self.network.hops);
        let handled = hops.iter().filter(|hop| hop.2.label.kind() == EdgeKind::HandlesRoute);
        let handlers: FxHashSet<_> = handled.map(|hop| hop.0).collect();
        let runs = |from: usize, step: &Step<'_>| {
            let registers = step.label.kind() == EdgeKind::References && self.nodes[from].kind.is_callable();
            !(registers && handlers.contains(&from))
        };
        let mut open = self.reached_by(&runs);
        let local = self.reached_by(&|from, step| runs(from, step) && !step.is_remote());
        if local.len() == open.len() {
            return open;
        }
        let endpoints = system.endpoints.keys().filter_map(|vertex| system.nodes.get(vertex));
        let endpoints = endpoints.filter(|it| it.kind.is_operation() && is_program(system, it));
        let served: FxHashSet<_> = endpoints.map(|it| (system.place_of(it), family(system, it))).collect();
        let serving: FxHashSet<_> = served.iter().map(|it| it.0).collect();
        open.retain(|number| {
            let (node, place) = (self.nodes[*number], system.place_of(self.nodes[*number]));
            local.contains(number)
                || !serving.contains(&place)
                || served.contains(&(place, family(system, node)))
        });
        open
    }

    fn reached_by(&self, may_cross: &dyn Fn(usize, &Step<'_>) -> bool) -> FxHashSet<usize> {
        let (hops, seeds) = (&self.network.hops, self.reached.iter().filter(|it| it.is_seed));
        closure(seeds.map(|it| it.number), |&node| {
            let own =
                hops[hops.partition_point(|hop| hop.0 < node)..].iter().take_while(move |hop| hop.0 == node);
            own.filter(move |hop| may_cross(node, &hop.2)).map(|hop| hop.1)
        })
    }
}
