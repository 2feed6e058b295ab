//! A blast radius: one card a service, whose rows are the steps of the paths that cross it.
//!
//! Invariant: every row hangs on its witness path, so nothing is drawn without the reason for it.

mod tree;

use std::collections::BTreeSet;

use blastline_graph::words::{count, list};
use blastline_impact::render::{self, Detail};
use blastline_model::NodeKind;
use blastline_model::paths::file_name;
use blastline_model::report::{Direction, Impact, Node};

use crate::icons::Icon;
use crate::scene::{Caption, Card, Evidence, Port, Row, Sample, Scene, Subject, Tone, Wire};
use crate::text::short_name;
use tree::{Budget, DrawnStep, DrawnTree, Home, Hop, Side};

/// Of the cards that stand above one another. A taller picture does without code.
const MAX_HEIGHT: f64 = 520.0;
const DEEPEST_INDENT: u8 = 4;
/// A longer run of code, in which the path does not fork, shows only its ends.
const LONGEST_RUN: usize = 3;

pub fn scene(report: &Impact, show: Option<&str>) -> Scene {
    let origin = match report.direction {
        Direction::Dependents if report.outage.is_empty() => "changed",
        Direction::Dependents => "failing",
        Direction::Dependencies => "target",
    };
    let drawn = |has_code, show| {
        let mut tree = DrawnTree::default();
        tree.grow(report, Side::After, Budget { cards: 14, has_code }, show);
        let scene = Drawing::new(&tree, origin).finish(&[report]);
        let mut heights = vec![0.0; scene.cards.len()];
        tree.layers().into_iter().zip(&scene.cards).for_each(|(layer, card)| heights[layer] += card.height());
        (scene, heights.into_iter().all(|height| height <= MAX_HEIGHT))
    };
    let is_reached = |test: &dyn Fn(&Node) -> bool| report.impacted.iter().any(|it| test(&it.node));
    let has_both = is_reached(&tree::is_place) && is_reached(&|node| !tree::is_place(node));
    let has_code = !has_both || drawn(true, None).1;
    let (mut scene, _) = drawn(has_code, show);
    scene.title = render::impact(report, Detail::default()).title().to_owned();
    scene.notes.extend((!has_code).then(|| "The code between endpoints is left out.".to_owned()));
    scene
}

pub fn incident(above: &Impact, below: &Impact, show: Option<&str>) -> Scene {
    let mut tree = DrawnTree { shares_topics: true, ..DrawnTree::default() };
    tree.grow(above, Side::Before, Budget { cards: 8, has_code: false }, show);
    tree.grow(below, Side::After, Budget { cards: tree.cards.len() + 9, has_code: false }, show);
    let names = above.changed.iter().map(|it| it.node.name.as_str());
    let subject = if above.outage.is_empty() { list(names, 2) } else { list(&above.outage, 2) };
    let title = format!("{subject}, between who is hit and what it needs");
    Scene { title, ..Drawing::new(&tree, "failing").finish(&[above, below]) }
}

struct Drawing<'a> {
    tree: &'a DrawnTree<'a>,
    /// What the question's own nodes are called.
    origin: &'static str,
    children: Vec<Vec<usize>>,
    /// The row of each step.
    ports: Vec<Option<Port>>,
    scene: Scene,
}

impl<'a> Drawing<'a> {
    fn new(tree: &'a DrawnTree<'a>, origin: &'static str) -> Self {
        let mut children = vec![Vec::new(); tree.steps.len()];
        for (at, step) in tree.steps.iter().enumerate() {
            step.parent.into_iter().for_each(|parent| children[parent].push(at));
        }
        let scene =
            Scene { cards: tree.cards.iter().map(|(home, _)| card(home)).collect(), ..Scene::default() };
        Self { tree, origin, children, ports: vec![None; tree.steps.len()], scene }
    }

    fn finish(mut self, reports: &[&Impact]) -> Scene {
        // A card is filled after those that lead to it, in the order of their rows, so that wires do not cross.
        let steps = &self.tree.steps;
        let is_first =
            |step: &DrawnStep<'_>| step.parent.is_none_or(|parent| steps[parent].card != step.card);
        let mut firsts: Vec<_> = (0..steps.len()).filter(|&at| is_first(&steps[at])).collect();
        let layers = self.tree.layers();
        firsts.sort_by_key(|&at| (layers[steps[at].card], steps[at].card));
        for own in firsts.chunk_by_mut(|&one, &other| steps[one].card == steps[other].card) {
            own.sort_by_key(|&at| self.port_before(at));
            for &at in &*own {
                self.add_rows(at, self.port_before(at), 0);
                steps[at].parent.into_iter().for_each(|parent| self.add_wire(parent, at, steps[at].hop));
            }
        }
        self.tree.shortcuts.iter().for_each(|&(parent, at, hop)| self.add_wire(parent, at, hop));
        let drawn: BTreeSet<_> = self.tree.steps.iter().map(|step| step.node.id.as_str()).collect();
        self.add_footers(reports, &drawn);
        self.add_notes(reports, &drawn);
        self.add_legend();
        self.scene
    }

    fn port_before(&self, at: usize) -> Option<Port> {
        self.ports[self.tree.steps[at].parent?]
    }

    fn add_rows(&mut self, at: usize, mut parent: Option<Port>, indent: u8) {
        let (steps, card) = (&self.tree.steps, self.tree.steps[at].card);
        let mut run = vec![at];
        while let Some(next) = self.only_child(run[run.len() - 1]) {
            run.push(next);
        }
        let folded = if run.len() > LONGEST_RUN + 1 { 1..run.len() - 2 } else { 0..0 };
        for (place, &step) in run.iter().enumerate() {
            let caption = match folded.contains(&place) {
                true if place > folded.start => None,
                true => Some(Caption {
                    tooltip: list(run[folded.clone()].iter().map(|&it| &steps[it].node.name), 12),
                    ..Caption::new(Icon::More, count(folded.len(), "more step"))
                }),
                false => Some(self.caption(&steps[step])),
            };
            if let Some(caption) = caption {
                let rows = &mut self.scene.cards[card].rows;
                rows.push(Row { caption, indent, parent, is_assumed: steps[step].is_assumed });
                parent = Some(Port::row(card, rows.len() - 1));
            }
            self.ports[step] = parent;
        }
        if steps[at].parent.is_none() {
            self.scene.cards[card].tone = Tone::Origin;
        }
        let inner: Vec<_> =
            self.children[run[run.len() - 1]].iter().copied().filter(|&it| steps[it].card == card).collect();
        let indent = (indent + u8::from(inner.len() > 1)).min(DEEPEST_INDENT);
        inner.into_iter().for_each(|child| self.add_rows(child, parent, indent));
    }

    /// The next step, if this one is code that only leads there.
    fn only_child(&self, at: usize) -> Option<usize> {
        let (steps, &[child]) = (&self.tree.steps, self.children[at].as_slice()) else { return None };
        (steps[child].card == steps[at].card && !tree::is_place(steps[at].node) && !steps[at].is_pinned)
            .then_some(child)
    }

    fn add_wire(&mut self, parent: usize, at: usize, hop: Hop) {
        let (step, before) = (&self.tree.steps[at], self.tree.steps[parent].node);
        let (Some(near), Some(far)) = (self.ports[parent], self.ports[at]) else { return };
        let is_message = [before, step.node].iter().any(|node| node.kind == NodeKind::Topic);
        // In an incident, calls point from caller to callee, and messages the way that they travel.
        let is_outward = match is_message && self.tree.shares_topics {
            true => hop.sends == (step.node.kind == NodeKind::Topic),
            false => step.side == Side::After,
        };
        let (from, to) = if is_outward { (near, far) } else { (far, near) };
        let (evidence, seen) = match hop.is_traced {
            true => (Evidence::Traces, "seen in traces"),
            false if step.is_assumed => (Evidence::CodeOnly, "assumed"),
            false => (Evidence::Solid, "found in code"),
        };
        self.scene.wires.push(Wire {
            is_message,
            weight: 0.15,
            tooltip: format!(
                "{} and {}: {seen}, confidence {:.2}",
                before.name, step.node.name, hop.confidence
            ),
            ..Wire::new(from, to, evidence)
        });
    }

    fn caption(&self, step: &DrawnStep<'_>) -> Caption {
        let node = step.node;
        let place = node.file.as_ref().map(|file| format!("{file}:{}", node.line.unwrap_or(1)));
        let (icon, detail) = match step.volume.map(|volume| volume.amount()) {
            amount if step.parent.is_none() => {
                (Icon::Origin, amount.or(place.as_deref().map(|place| file_name(place).to_owned())))
            }
            amount if step.is_entry => (Icon::Entry, amount),
            _ if node.test => (Icon::Test, None),
            _ if step.is_wrapper => (Icon::Wrapper, None),
            amount => (Icon::of(node.kind), amount),
        };
        Caption {
            detail: detail.unwrap_or_default(),
            alarm: step.volume.map(|volume| volume.alarm()).unwrap_or_default(),
            tooltip: place.map_or_else(|| node.name.to_string(), |place| format!("{} at {place}", node.name)),
            subject: Some(Subject::Node(node.id.to_string())),
            ..Caption::new(icon, short_name(node))
        }
    }

    /// Counts what else was reached in each service, on the first of its cards.
    fn add_footers(&mut self, reports: &[&Impact], drawn: &BTreeSet<&str>) {
        let mut seen = BTreeSet::new();
        let hidden: Vec<_> = nodes(reports).filter(|node| !drawn.contains(node.id.as_str())).collect();
        for (at, (home, _)) in self.tree.cards.iter().enumerate().filter(|(_, (home, _))| seen.insert(home)) {
            let rest = hidden.iter().filter(|node| Home::of(node) == *home);
            let (mut endpoints, mut tests) = (BTreeSet::new(), BTreeSet::new());
            for node in rest {
                match node.test {
                    true if node.kind.is_callable() && reports.len() == 1 => _ = tests.insert(&node.id),
                    false if node.kind.is_operation() => _ = endpoints.insert(&node.id),
                    _ => {}
                }
            }
            let parts = [(endpoints.len(), "more endpoint"), (tests.len(), "test")];
            let parts: Vec<_> =
                parts.iter().filter(|(many, _)| *many > 0).map(|&(many, noun)| count(many, noun)).collect();
            if !parts.is_empty() {
                self.scene.cards[at].footer = format!("+ {}", parts.join(", "));
            }
        }
    }

    fn add_notes(&mut self, reports: &[&Impact], drawn: &BTreeSet<&str>) {
        let hosts: BTreeSet<_> =
            self.tree.steps.iter().flat_map(|it| &it.node.services).map(|it| it.as_str()).collect();
        let reached = reports.iter().flat_map(|report| &report.services).map(|service| service.name.as_str());
        let services: BTreeSet<_> = reached.filter(|name| !hosts.contains(name)).collect();
        let is_hidden = |node: &&Node| !drawn.contains(node.id.as_str());
        let hidden = |kind| nodes(reports).filter(is_hidden).filter(|node| node.kind == kind).count();
        let origins = reports.iter().take(1).flat_map(|it| &it.changed).map(|it| &it.node).filter(is_hidden);
        let origin = format!("{} node", self.origin);
        let others = [
            (hidden(NodeKind::Topic), "topic"),
            (hidden(NodeKind::Datastore), "datastore"),
            (origins.count(), &origin),
        ];
        let others = others.into_iter().filter(|&(many, _)| many > 0).map(|(many, noun)| count(many, noun));
        let services = (!services.is_empty())
            .then(|| format!("{} ({})", count(services.len(), "service"), list(&services, 3)));
        let missing = list(services.into_iter().chain(others), 4);
        self.scene.notes.extend((!missing.is_empty()).then(|| format!("Not drawn: {missing}.")));
        let gaps: BTreeSet<_> = reports.iter().flat_map(|it| &it.gaps).map(|gap| &gap.reason).collect();
        self.scene.caveat = (!gaps.is_empty())
            .then(|| format!("The answer has {}, so more may be reached.", count(gaps.len(), "gap")));
    }

    fn add_legend(&mut self) {
        let Scene { cards, wires, legend, .. } = &mut self.scene;
        let icons = [
            (Icon::Origin, self.origin),
            (Icon::Code, "code"),
            (Icon::File, "file or template"),
            (Icon::Setting, "setting"),
            (Icon::Datastore, "data"),
            (Icon::Infrastructure, "infrastructure"),
            (Icon::Wrapper, "wraps endpoints"),
            (Icon::Endpoint, "endpoint"),
            (Icon::Entry, "entry point"),
            (Icon::Test, "test"),
        ];
        let is_used = |icon| cards.iter().flat_map(|card| &card.rows).any(|row| row.caption.icon == icon);
        legend.extend(
            icons.into_iter().filter(|&(icon, _)| is_used(icon)).map(|(icon, it)| (Sample::Icon(icon), it)),
        );
        if !wires.is_empty() {
            legend.push((Sample::Line(Evidence::Solid), "found in code"));
            legend.push((Sample::Line(Evidence::Traces), "seen in traces"));
        }
        let is_assumed = cards.iter().flat_map(|card| &card.rows).any(|row| row.is_assumed);
        legend.extend(is_assumed.then_some((Sample::Line(Evidence::CodeOnly), "assumed")));
        legend.extend(wires.iter().any(|wire| wire.is_message).then_some((Sample::Message, "message")));
    }
}

fn nodes<'a>(reports: &[&'a Impact]) -> impl Iterator<Item = &'a Node> {
    reports.iter().flat_map(|report| {
        let replaced = render::replaced_routes(report);
        let all = report.changed.iter().map(|it| &it.node).chain(report.impacted.iter().map(|it| &it.node));
        all.filter(move |node| !replaced.contains(node.id.as_str()))
    })
}

fn card(home: &Home<'_>) -> Card {
    let (head, tone) = match *home {
        Home::Services([name]) => {
            let subject = Some(Subject::Service(name.to_string()));
            (Caption { subject, ..Caption::new(Icon::Service, name.as_str()) }, Tone::Plain)
        }
        Home::Services(names) => {
            (Caption { tooltip: list(names, 24), ..Caption::new(Icon::Service, list(names, 1)) }, Tone::Plain)
        }
        Home::Topics => (Caption::new(Icon::Topic, "topics"), Tone::Plain),
        Home::Datastores => (Caption::new(Icon::Datastore, "datastores"), Tone::Plain),
        Home::Host(name) => (Caption::new(Icon::Host, name), Tone::Faint),
        Home::Shared(repo) => {
            (Caption { detail: "shared code".to_owned(), ..Caption::new(Icon::Folder, repo) }, Tone::Plain)
        }
    };
    Card::new(head, tone)
}
