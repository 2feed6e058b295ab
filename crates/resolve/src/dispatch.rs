//! Keeps a change to an override away from the users of its sibling classes.
//!
//! - A *hook* is an override that a method runs by calling its own receiver.
//! - An *entry* is an edge to a method from code that knows the receiver's class, as a route does.
//!
//! ```text
//! class View:
//!     def post(self): self.prepare()        own receiver    View.post -> View.prepare
//! class Import(View):
//!     def prepare(self): ...
//! class Export(View): ...
//!
//! route("/import", Import)                  entry           /import -> View.post, and -> Import.prepare
//! route("/export", Export)                  entry           /export -> View.post
//! ```
//!
//! A change to `Import.prepare` hits `View.post`, but only for some receivers. That crosses every edge
//! but an entry, which is flagged [`EdgeFlags::KNOWN_RECEIVER`]. In return each entry gets an edge to
//! every override that it does run, so `/import` is reached and `/export` is not.
//!
//! Invariant: an edge keeps that flag only if those edges are complete. Without it, it carries any change.

mod hooks;

use blastline_model::EdgeKind;
use blastline_model::graph::{CodeGraph, EdgeFlags, NodeFlags, NodeIndex, Outcome, Relation};
use rustc_hash::{FxHashMap, FxHashSet};

use self::hooks::{Hooks, Receiver};
use crate::frameworks::{Dispatch, Holder, Wiring};
use crate::nodes::Nodes;
use crate::program::{Def, Program};

/// What the evidence of an edge to a hook gives as its rule.
pub(crate) const RULE: &str = "dispatch: receiver";
/// An entry with more classes or hooks than this is not narrowed.
const MAX_CLASSES: usize = 256;
const MAX_HOOKS: usize = 64;

/// A source and a target.
type Pair = (NodeIndex, NodeIndex);

/// A site or a relation that may be an entry.
struct Use {
    pair: Pair,
    flags: EdgeFlags,
}

struct Narrower<'p, 'a> {
    hooks: Hooks<'p, 'a>,
    /// The classes of the receivers in each node's own code, and of those that it is a route to.
    written: FxHashMap<NodeIndex, Vec<Def>>,
    /// The classes that frameworks give.
    given: FxHashMap<Pair, Vec<Def>>,
    sent: FxHashSet<Pair>,
    added: Vec<Relation>,
}

/// Runs once every other edge of code is written.
pub(crate) fn narrow<'a>(
    program: &Program<'a>,
    nodes: &Nodes<'_, 'a>,
    wiring: &Wiring,
    graph: &mut CodeGraph,
) {
    let (mut given, mut sent, mut relays) =
        (FxHashMap::<_, Vec<_>>::default(), FxHashSet::default(), Vec::new());
    for (&(at, method), dispatch) in &wiring.dispatches {
        let Some(target) = nodes.of(method) else { continue };
        let pair = (nodes.holding(Holder::around(program, at)), target);
        match dispatch {
            Dispatch::On(classes) => given.entry(pair).or_default().extend(classes),
            Dispatch::Sends => _ = sent.insert(pair),
            Dispatch::Relays | Dispatch::Delivers => relays.push((pair, *dispatch == Dispatch::Delivers)),
        }
    }
    let hooks = Hooks::new(program, nodes, graph, &relays);
    let mut narrower = Narrower { hooks, written: FxHashMap::default(), given, sent, added: Vec::new() };
    narrower.take_classes(graph);
    narrower.find_entries(graph);
    narrower.hooks.read_own_calls(graph);

    let (mut sites, mut relations) = (std::mem::take(&mut graph.sites), std::mem::take(&mut graph.relations));
    for site in sites.iter_mut().filter(|it| it.flags.contains(EdgeFlags::KNOWN_RECEIVER)) {
        let Outcome::Resolved(target) = site.outcome else { continue };
        site.flags = narrower.settle(graph, &Use { pair: (site.source, target), flags: site.flags });
    }
    for it in relations.iter_mut().filter(|it| it.flags.contains(EdgeFlags::KNOWN_RECEIVER)) {
        it.flags = narrower.settle(graph, &Use { pair: (it.source, it.target), flags: it.flags });
    }
    narrower.added.sort_unstable_by_key(|it| (it.source, it.target, it.flags.bits()));
    narrower.added.dedup();
    relations.append(&mut narrower.added);
    (graph.sites, graph.relations) = (sites, relations);
}

impl Narrower<'_, '_> {
    /// Takes out the edges by which each file names its receivers' classes. They are edges until here so
    /// that the file's memo keeps them.
    fn take_classes(&mut self, graph: &mut CodeGraph) {
        let (program, nodes) = (self.hooks.program, &graph.nodes);
        let names_class = |it: &mut Relation| {
            it.flags.contains(EdgeFlags::KNOWN_RECEIVER) && nodes[it.target.get()].kind.is_type()
        };
        for relation in graph.relations.extract_if(.., names_class) {
            let Some(class) = self.hooks.definition(relation.target) else { continue };
            let classes = self.written.entry(relation.source).or_default();
            classes.push(class);
            if relation.flags.contains(EdgeFlags::VIRTUAL) {
                classes.extend(program.hierarchy.subtypes(class).iter().take(MAX_CLASSES));
            }
        }
    }

    /// Flags the entries that no reference shows to be one: from an endpoint that a class serves, from a
    /// class itself, and from a class without subtypes to what it inherits.
    fn find_entries(&mut self, graph: &mut CodeGraph) {
        let (program, nodes) = (self.hooks.program, &graph.nodes);
        let class_at =
            |node: NodeIndex| self.hooks.definition(node).filter(|_| nodes[node.get()].kind.is_type());
        for it in graph.relations.iter().filter(|it| it.kind == EdgeKind::HandlesRoute) {
            self.written.entry(it.source).or_default().extend(class_at(it.target));
        }
        for it in graph.relations.iter_mut().filter(|it| nodes[it.target.get()].kind.is_callable()) {
            let is_use = matches!(it.kind, EdgeKind::Calls | EdgeKind::References) && !it.notes.is_empty();
            let class = class_at(it.source).filter(|&class| is_use && self.hooks.has(class, it.target));
            if class.is_some() || it.kind == EdgeKind::HandlesRoute {
                self.written.entry(it.source).or_default().extend(class);
                it.flags |= EdgeFlags::KNOWN_RECEIVER;
            }
        }
        for site in
            graph.sites.iter_mut().filter(|it| it.flags & EdgeFlags::RECEIVER == EdgeFlags::OWN_RECEIVER)
        {
            let Outcome::Resolved(target) = site.outcome else { continue };
            let owner = nodes[site.source.get()].owner;
            let is_inherited = owner != nodes[target.get()].owner && !self.hooks.relays(site.source, target);
            let class = owner.filter(|_| is_inherited).and_then(class_at);
            if let Some(class) = class.filter(|&it| program.hierarchy.subtypes(it).is_empty()) {
                self.written.entry(site.source).or_default().push(class);
                site.flags = (site.flags - EdgeFlags::RECEIVER) | EdgeFlags::KNOWN_RECEIVER;
            }
        }
        for classes in self.written.values_mut() {
            classes.sort_unstable();
            classes.dedup();
        }
    }

    /// Adds an entry's edges to its hooks, and returns the flags that it is left with.
    fn settle(&mut self, graph: &CodeGraph, entry: &Use) -> EdgeFlags {
        let Some(hooks) = self.hooks_of(graph, entry) else { return entry.flags - EdgeFlags::RECEIVER };
        self.add(graph, entry.pair.0, &hooks, entry);
        // What a class depends on reaches its subtypes' users too, so their own hooks must.
        let (source, target) = entry.pair;
        let class = self.hooks.definition(source).filter(|_| graph.node(source).kind.is_type());
        let program = self.hooks.program;
        for &subtype in class.map_or(&[][..], |it| program.hierarchy.subtypes(it)) {
            let hooks = self.hooks.run_by(target, true, Receiver::Of(subtype));
            let Some(node) = self.hooks.nodes.of(subtype) else { continue };
            self.add(graph, node, &hooks, entry);
        }
        entry.flags
    }

    /// The overrides that an entry runs. `None` if they are not known, or if knowing them spares nothing.
    fn hooks_of(&mut self, graph: &CodeGraph, entry: &Use) -> Option<Vec<NodeIndex>> {
        let ((source, target), is_virtual) = (entry.pair, entry.flags.contains(EdgeFlags::VIRTUAL));
        let all = self.hooks.run_by(target, is_virtual, Receiver::Any);
        if all.is_empty() || entry.flags.intersects(EdgeFlags::INERT | EdgeFlags::LAST_STEP) {
            return None;
        }
        let written = self.written.get(&source).into_iter().flatten().copied();
        let mut classes: Vec<_> = written.filter(|&class| self.hooks.has(class, target)).collect();
        let (given, is_sent) = (self.given.get(&entry.pair), self.sent.contains(&entry.pair));
        if classes.len() > MAX_CLASSES || classes.is_empty() && given.is_none() && !is_sent {
            return None;
        }
        let mut hooks =
            if is_virtual && !classes.is_empty() { self.hooks.strays(target) } else { Vec::new() };
        classes.extend(given.into_iter().flatten());
        for receiver in classes.into_iter().map(Receiver::Of).chain(is_sent.then_some(Receiver::Bus)) {
            hooks.extend(self.hooks.run_by(target, is_virtual, receiver).iter());
        }
        hooks.sort_unstable();
        hooks.dedup();
        let is_spared = |it: &NodeIndex| !is_test(graph, *it) && hooks.binary_search(it).is_err();
        (hooks.len() <= MAX_HOOKS && all.iter().any(is_spared)).then_some(hooks)
    }

    fn add(&mut self, graph: &CodeGraph, source: NodeIndex, hooks: &[NodeIndex], entry: &Use) {
        // An edge is shown at its source's name: which of the source's entries lead to a hook can change
        // with another file, while this one is only recalled.
        let node = graph.node(source);
        let at = node.file.map(|file| (file, node.extent.name));
        let flags = entry.flags & EdgeFlags::NOT_ON_LOAD | EdgeFlags::KNOWN_RECEIVER;
        for &hook in
            hooks.iter().filter(|&&it| it != source && (is_test(graph, source) || !is_test(graph, it)))
        {
            let relation = Relation::new(source, EdgeKind::Calls, hook);
            self.added.push(Relation { flags, at, notes: vec![RULE.into()], ..relation });
        }
    }
}

fn is_test(graph: &CodeGraph, node: NodeIndex) -> bool {
    graph.node(node).flags.contains(NodeFlags::TEST)
}
