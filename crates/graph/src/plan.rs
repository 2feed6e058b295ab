//! What a walk starts from, and which edges it may cross.

use crate::System;
use blastline_model::graph::NodeFlags;
use blastline_model::report::{Direction, ImpactRequest};
use blastline_model::stored::{Reach, StoredEdge, StoredNode, Vertex};
use blastline_model::{EdgeKind, NodeKind, Provenance};
use rustc_hash::FxHashSet;

use crate::steps::{Label, Step};

/// A node that is itself changed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Seed {
    pub node: StoredNode,
    /// Whether the change is to a method's signature, which its overrides must follow.
    pub in_signature: bool,
}

impl From<StoredNode> for Seed {
    /// A method without a body is all signature.
    fn from(node: StoredNode) -> Self {
        Self { in_signature: node.flags.contains(NodeFlags::ABSTRACT), node }
    }
}

pub struct Plan<'a> {
    pub system: &'a System,
    pub request: &'a ImpactRequest,
    pub seeds: &'a [Seed],
    /// Every step that the store does not hold.
    pub derived: Vec<Step<'a>>,
}

impl<'a> Plan<'a> {
    /// `overrides` holds the edges down from each method whose signature changed.
    pub fn new(
        system: &'a System,
        request: &'a ImpactRequest,
        seeds: &'a [Seed],
        overrides: &'a [StoredEdge],
    ) -> Self {
        let direction = request.direction();
        let mut derived = Vec::new();
        let published = system.messaging.iter().filter(|it| it.kind == EdgeKind::Publishes);
        let published = published
            .map(|it| Step::along(it.source, it.kind, it.topic, Label::Implied(it.kind, it.provenance)));
        let (produced, links): (Vec<_>, Vec<_>) = system
            .links
            .iter()
            .map(|link| Step::link(system, link))
            .partition(|it| it.label.kind() == EdgeKind::RuntimeProduces);
        let sends: Vec<_> = published.chain(produced.iter().copied()).collect();
        derived.extend(links.iter().map(|step| step.toward(direction)));

        let changed: FxHashSet<_> = seeds.iter().map(|seed| seed.node.vertex).collect();
        let to_producers = sends.iter().filter(|step| changed.contains(&step.to));
        derived.extend(to_producers.map(|step| step.turned(Reach::Seed, Reach::Whole)));
        match direction {
            Direction::Dependents => {
                derived.extend(produced);
                derived.extend(seeds.iter().filter_map(|seed| to_owner(&seed.node)));
                derived.extend(
                    overrides.iter().map(|edge| Step::stored(system, edge).turned(Reach::Seed, Reach::Seed)),
                );
            }
            // A producer needs its topic as a consumer does, but neither needs the other.
            Direction::Dependencies => {
                derived.extend(sends.iter().map(|step| Step { yields: Reach::Last, ..*step }));
                let is_method = |step: &&Step<'_>| {
                    system.endpoints.get(&step.to).is_some_and(|it| it.method_of == Some(step.from))
                };
                let methods = links.iter().filter(is_method).filter(|step| changed.contains(&step.from));
                derived.extend(methods.map(|step| Step { gate: Reach::Seed, ..*step }));
            }
        }
        derived.retain(|step| {
            step.is_joint()
                || (allows(request, step.label.kind()) && trusts(request, step.label.confidence()))
        });
        Self { system, request, seeds, derived }
    }

    pub fn seeds(&self) -> Vec<Vertex> {
        self.seeds.iter().map(|seed| seed.node.vertex).collect()
    }

    /// The derived steps, and those between the vertices of one topic.
    pub fn links(&self) -> Vec<(Vertex, Vertex)> {
        let aliases =
            self.system.aliases.iter().flat_map(|(&alias, &topic)| [(alias, topic), (topic, alias)]);
        self.derived.iter().map(|step| (step.from, step.to)).chain(aliases).collect()
    }

    /// The kinds of stored edge to cross. A virtual call depends on overrides, whatever was asked for.
    pub fn kinds(&self) -> Vec<EdgeKind> {
        let is_backward = self.request.direction() == Direction::Dependencies;
        let kinds = EdgeKind::ALL.iter().copied().filter(|&kind| match kind {
            EdgeKind::Overrides => true,
            EdgeKind::Publishes if is_backward => false,
            _ => allows(self.request, kind),
        });
        kinds.collect()
    }

    pub fn provenances(&self) -> Vec<Provenance> {
        let is_trusted = |provenance: &Provenance| {
            provenance.fixed_confidence().is_some_and(|it| trusts(self.request, it))
        };
        Provenance::ALL.iter().copied().filter(is_trusted).collect()
    }
}

fn allows(request: &ImpactRequest, kind: EdgeKind) -> bool {
    request.edge_kinds.is_empty() || request.edge_kinds.contains(&kind)
}

fn trusts(request: &ImpactRequest, confidence: f64) -> bool {
    confidence >= request.min_confidence.unwrap_or(0.0)
}

/// A part of a type changes the type. So does a fake's method, which tests use through the fake.
fn to_owner(node: &StoredNode) -> Option<Step<'static>> {
    let is_helper =
        node.kind == NodeKind::Method && node.is_test() && !node.flags.contains(NodeFlags::TEST_CASE);
    let owner = node.owner.filter(|_| node.kind.changes_owner() || is_helper)?;
    let label = Label::Implied(EdgeKind::MemberOf, Provenance::AstInferred);
    Some(Step {
        from: node.vertex,
        to: owner,
        gate: Reach::Seed,
        yields: if node.flags.contains(NodeFlags::MAPPED) { Reach::Slot } else { Reach::Whole },
        label,
        from_source: true,
    })
}
