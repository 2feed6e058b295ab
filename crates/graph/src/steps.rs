//! Edges and links as steps in one direction, with keys and stand-ins folded away.

use crate::{Link, System};
use blastline_model::graph::EdgeFlags;
use blastline_model::report::{Direction, Edge, Site};
use blastline_model::stored::{Reach, StoredEdge, StoredNode, Tie, Vertex};
use blastline_model::{EdgeKind, NodeKind, Provenance};
use rustc_hash::FxHashMap;

use crate::View;

const FLAG_NAMES: [(EdgeFlags, &str); 7] = [
    (EdgeFlags::VIRTUAL, "virtual"),
    (EdgeFlags::TYPE_ONLY, "type_only"),
    (EdgeFlags::DYNAMIC_IMPORT, "dynamic"),
    (EdgeFlags::RE_EXPORT, "re-export"),
    (EdgeFlags::MIDDLEWARE, "middleware"),
    (EdgeFlags::INERT, "inert"),
    (EdgeFlags::KNOWN_RECEIVER, "known_receiver"),
];

/// What a step is shown as.
#[derive(Debug, Clone, Copy)]
pub enum Label<'a> {
    Stored(&'a StoredEdge, EdgeKind),
    Link(&'a Link),
    /// An edge that a rule implies, with no sites of its own.
    Implied(EdgeKind, Provenance),
    /// Half of a join, which takes the label of the edge that it continues.
    Joint,
}

#[derive(Debug, Clone, Copy)]
pub struct Step<'a> {
    pub from: Vertex,
    pub to: Vertex,
    pub gate: Reach,
    pub yields: Reach,
    pub label: Label<'a>,
    /// Whether `from` is the source of the edge that is shown.
    pub from_source: bool,
}

impl Label<'_> {
    pub fn kind(self) -> EdgeKind {
        match self {
            Self::Stored(_, kind) | Self::Implied(kind, _) => kind,
            Self::Link(link) => link.kind,
            Self::Joint => EdgeKind::DependsOn,
        }
    }

    pub fn provenance(self) -> Provenance {
        match self {
            Self::Stored(edge, _) => edge.provenance,
            Self::Link(link) => link.provenance,
            Self::Implied(_, provenance) => provenance,
            Self::Joint => Provenance::AstInferred,
        }
    }

    pub fn confidence(self) -> f64 {
        match self {
            Self::Link(link) => link.confidence,
            _ => self.provenance().fixed_confidence().unwrap_or_default(),
        }
    }
}

impl<'a> Step<'a> {
    /// From cause to effect.
    pub fn stored(system: &System, edge: &'a StoredEdge) -> Self {
        let (from, to) = edge.cause_and_effect();
        let (label, from_source) = match edge.tie {
            Tie::Edge(kind) => (Label::Stored(edge, kind), edge.tie.flows_to_target()),
            Tie::Serves | Tie::Needs => (Label::Joint, false),
        };
        Self {
            from: system.canonical(from),
            to: system.canonical(to),
            gate: edge.gate,
            yields: edge.yields,
            label,
            from_source,
        }
    }

    /// From cause to effect.
    pub fn link(system: &System, link: &'a Link) -> Self {
        let is_joint = system.nodes.get(&link.source).is_some_and(|node| node.kind == NodeKind::StandIn);
        Self::along(
            link.source,
            link.kind,
            link.target,
            if is_joint { Label::Joint } else { Label::Link(link) },
        )
    }

    /// From cause to effect, over an edge of this kind.
    pub fn along(source: Vertex, kind: EdgeKind, target: Vertex, label: Label<'a>) -> Self {
        let from_source = Tie::Edge(kind).flows_to_target();
        let (from, to) = if from_source { (source, target) } else { (target, source) };
        Self { from, to, gate: Reach::Whole, yields: Reach::Whole, label, from_source }
    }

    /// The same edge, crossed the other way.
    pub fn turned(self, gate: Reach, yields: Reach) -> Self {
        Self { from: self.to, to: self.from, gate, yields, from_source: !self.from_source, ..self }
    }

    pub fn toward(self, direction: Direction) -> Self {
        let (gate, yields) = Reach::backwards(self.gate, self.yields);
        match direction {
            Direction::Dependents => self,
            Direction::Dependencies => self.turned(gate, yields),
        }
    }

    /// What is known of the receiver, if the step is over a use of a method.
    pub fn receiver(&self) -> EdgeFlags {
        if let Label::Stored(edge, _) = self.label {
            edge.flags & EdgeFlags::RECEIVER
        } else {
            EdgeFlags::empty()
        }
    }

    pub fn is_joint(&self) -> bool {
        matches!(self.label, Label::Joint)
    }

    /// Whether a message carries the change. A changed topic reaches its producers without one.
    pub fn is_message(&self) -> bool {
        use EdgeKind::{Publishes, RuntimeConsumes, RuntimeProduces, Subscribes};
        match self.label.kind() {
            Publishes | RuntimeProduces => self.from_source,
            kind => matches!(kind, Subscribes | RuntimeConsumes),
        }
    }

    /// Whether it leads into another process.
    pub fn is_remote(&self) -> bool {
        self.is_message() || self.label.kind().is_runtime() || self.label.kind() == EdgeKind::Requests
    }

    /// Slots do not show, so entering one adds no depth.
    pub fn cost(&self) -> u32 {
        u32::from(self.yields != Reach::Slot)
    }

    pub fn edge(&self, view: &View<'_>, from: &StoredNode, to: &StoredNode) -> Edge {
        let (source, target) = if self.from_source { (from, to) } else { (to, from) };
        let mut edge = Edge {
            source: source.id.clone(),
            target: target.id.clone(),
            kind: self.label.kind(),
            provenance: self.label.provenance(),
            confidence: self.label.confidence(),
            sites: Vec::new(),
            specifiers: Vec::new(),
            rules: Vec::new(),
            flags: Vec::new(),
            traffic: None,
        };
        match self.label {
            Label::Stored(stored, _) => {
                let sites = stored.evidence.sites.iter().filter_map(|site| {
                    let base = if site.file.is_some() { 0 } else { source.first_line };
                    let file = site.file.clone().or_else(|| source.file.clone())?;
                    Some(Site { file, line: base.saturating_add_signed(site.line), column: site.column + 1 })
                });
                edge.sites = sites.collect();
                let notes =
                    if edge.kind == EdgeKind::Imports { &mut edge.specifiers } else { &mut edge.rules };
                notes.clone_from(&stored.evidence.notes);
                let flags = FLAG_NAMES.into_iter().filter(|&(flag, _)| stored.flags.contains(flag));
                edge.flags = flags.map(|(_, name)| name.into()).collect();
            }
            Label::Link(link) => {
                let services = view.system.services_of(source);
                edge.traffic = link.traffic.as_ref().map(|traffic| Box::new(view.traffic(traffic, services)));
            }
            Label::Implied(..) | Label::Joint => {}
        }
        edge
    }
}

/// Joins each chain through keys and stand-ins into one step between shown nodes.
pub fn fold<'a>(view: &View<'_>, steps: impl IntoIterator<Item = Step<'a>>) -> Vec<Step<'a>> {
    fold_between(|vertex| view.shown(vertex).is_some(), steps)
}

pub fn fold_between<'a>(
    is_shown: impl Fn(Vertex) -> bool,
    steps: impl IntoIterator<Item = Step<'a>>,
) -> Vec<Step<'a>> {
    let (mut open, hidden): (Vec<_>, Vec<_>) = steps.into_iter().partition(|step| is_shown(step.from));
    let mut onward = FxHashMap::<_, Vec<_>>::default();
    hidden.into_iter().for_each(|step| onward.entry(step.from).or_default().push(step));

    let mut folded = Vec::with_capacity(open.len());
    // A chain is at most a node, a key, a stand-in and a node.
    for _ in 0..3 {
        let (done, halves): (Vec<_>, Vec<_>) = open.into_iter().partition(|step| is_shown(step.to));
        folded.extend(done.into_iter().filter(|step| step.from != step.to));
        let joined = halves.iter().flat_map(|half| {
            let rest = onward
                .get(&half.to)
                .into_iter()
                .flatten()
                .filter(|next| next.gate <= half.yields || next.gate == Reach::Never);
            rest.map(move |next| {
                let shown = if half.is_joint() { next } else { half };
                let gate = if next.gate == Reach::Never { next.gate } else { half.gate };
                Step { from: half.from, to: next.to, gate, yields: next.yields, ..*shown }
            })
        });
        open = joined.collect();
    }
    folded
}
