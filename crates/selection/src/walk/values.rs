//! Narrows what is reached through an interface, or through a call whose receiver is unknown.
//!
//! A test runs such a method only if it reaches a call of it and also a value of its type. The first
//! walk follows the calls. A second follows the values instead, and a test needs to be in both.

use blastline_graph::Seed;
use blastline_model::NodeKind;
use blastline_model::stored::StoredNode;
use blastline_model::testing::Loading;

use super::{SelectionStep, Touch, Walk};

impl<'a> Walk<'a> {
    /// Drops the tests that can have no value to call a reached method on.
    pub(super) fn narrow(&mut self, seeds: &[Seed]) {
        if !self.has_dispatched {
            return;
        }
        let mut second = Self { follows_values: true, ..Self::new(self.atlas, self.links) };
        // A request reaches a value that another process, or a framework, made.
        let requests = self.requests.iter().chain(&self.exits);
        second.exits = requests.map(|&step| SelectionStep { from: None, widening: None, ..step }).collect();
        second.search(seeds);
        self.tests.retain(|test, _| second.tests.contains_key(test));
        self.files.retain(|file, _| second.files.contains_key(file));
    }

    /// Whether to go on to the callers that may dispatch to a node. If not, its type is queued.
    pub(super) fn dispatches(&mut self, at: usize, node: &'a StoredNode) -> bool {
        // Where containers make the values, no edge leads to them.
        let is_traceable = self.graph.testing(node).is_some_and(|it| it.loading != Loading::Nothing);
        let class = self.graph.owner(node).filter(|it| it.kind.is_type() && it.kind != NodeKind::Interface);
        let Some(class) = class.filter(|_| is_traceable && self.steps[at].touch != Touch::Slot) else {
            return true;
        };
        self.has_dispatched = true;
        if self.follows_values {
            self.queue(self.after(at, class.vertex, Touch::Values));
        }
        !self.follows_values
    }

    /// A class or table that nothing names, or that a decorator takes, may be found by its name.
    pub(super) fn follow_lookups(&mut self, at: usize, node: &'a StoredNode) {
        let is_found = match node.kind {
            NodeKind::Class if self.graph.serves_endpoints(node) => false,
            NodeKind::Class => node.first_line < node.line || !self.graph.is_used(node),
            NodeKind::Variable | NodeKind::Constant => !self.graph.is_used(node),
            _ => false,
        };
        if is_found && self.graph.testing(node).is_some_and(|it| it.loading == Loading::Files) {
            self.reach_loaders(at, node, None, true);
        }
    }
}
