//! Which overrides a method runs on a receiver of some class, through any number of calls on that receiver.

use std::rc::Rc;

use blastline_model::code::Traits;
use blastline_model::graph::{CodeGraph, EdgeFlags, NodeIndex, Outcome};
use blastline_model::{EdgeKind, NodeKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Pair;
use crate::nodes::Nodes;
use crate::program::{Def, Program};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Receiver {
    /// Of this very class.
    Of(Def),
    Any,
    /// Any, but the handlers that it delivers a message to are left out.
    Bus,
}

pub(super) struct Hooks<'p, 'a> {
    pub program: &'p Program<'a>,
    pub nodes: &'p Nodes<'p, 'a>,
    /// By node.
    definitions: Vec<Option<Def>>,
    /// Each type's ancestors, at any distance.
    ancestors: FxHashMap<Def, Vec<Def>>,
    overrides: FxHashMap<NodeIndex, Vec<NodeIndex>>,
    /// The same, by the type that declares the override.
    overrides_in: FxHashMap<(NodeIndex, Def), Vec<NodeIndex>>,
    /// What each method uses of its own receiver, and whether virtually.
    own_calls: FxHashMap<NodeIndex, Vec<(NodeIndex, bool)>>,
    /// The calls that pass a message on to another object, and whether that is its handler.
    relays: FxHashMap<Pair, bool>,
    run: FxHashMap<(NodeIndex, bool, Receiver), Rc<[NodeIndex]>>,
    strays: FxHashMap<NodeIndex, Vec<NodeIndex>>,
}

impl<'p, 'a> Hooks<'p, 'a> {
    pub fn new(
        program: &'p Program<'a>,
        nodes: &'p Nodes<'p, 'a>,
        graph: &CodeGraph,
        relays: &[(Pair, bool)],
    ) -> Self {
        let mut hooks = Self {
            program,
            nodes,
            definitions: vec![None; graph.nodes.len()],
            ancestors: FxHashMap::default(),
            overrides: FxHashMap::default(),
            overrides_in: FxHashMap::default(),
            own_calls: FxHashMap::default(),
            relays: FxHashMap::default(),
            run: FxHashMap::default(),
            strays: FxHashMap::default(),
        };
        relays.iter().for_each(|&(pair, delivers)| *hooks.relays.entry(pair).or_insert(true) &= delivers);
        for (def, _) in program.files().flat_map(|(file, source)| source.definitions(file)) {
            nodes.of(def).into_iter().for_each(|node| hooks.definitions[node.get()] = Some(def));
        }
        for (&base, subtypes) in &program.hierarchy.subtypes {
            subtypes.iter().for_each(|&it| hooks.ancestors.entry(it).or_default().push(base));
        }
        for it in graph.relations.iter().filter(|it| it.kind == EdgeKind::Overrides) {
            hooks.overrides.entry(it.target).or_default().push(it.source);
            if let Some(owner) = hooks.owner(it.source) {
                hooks.overrides_in.entry((it.target, owner)).or_default().push(it.source);
            }
        }
        hooks
    }

    pub fn read_own_calls(&mut self, graph: &CodeGraph) {
        for site in graph.sites.iter().filter(|it| it.flags.contains(EdgeFlags::OWN_RECEIVER)) {
            if let Outcome::Resolved(target) = site.outcome {
                let call = (target, site.flags.contains(EdgeFlags::VIRTUAL));
                self.own_calls.entry(site.source).or_default().push(call);
            }
        }
    }

    pub fn definition(&self, node: NodeIndex) -> Option<Def> {
        *self.definitions.get(node.get())?
    }

    fn owner(&self, method: NodeIndex) -> Option<Def> {
        self.program.owner(self.definition(method)?)
    }

    fn lineage(&self, class: Def) -> impl Iterator<Item = Def> {
        self.ancestors.get(&class).into_iter().flatten().copied().chain([class])
    }

    /// Whether a class declares or inherits a method.
    pub fn has(&self, class: Def, method: NodeIndex) -> bool {
        self.owner(method).is_some_and(|owner| self.lineage(class).any(|it| it == owner))
    }

    pub fn relays(&self, source: NodeIndex, target: NodeIndex) -> bool {
        self.relays.contains_key(&(source, target))
    }

    /// The overrides that a use of `method` may run.
    pub fn run_by(&mut self, method: NodeIndex, is_virtual: bool, receiver: Receiver) -> Rc<[NodeIndex]> {
        let start = (method, is_virtual && self.overrides.contains_key(&method), receiver);
        if !start.1 && !self.own_calls.contains_key(&method) {
            return Rc::from([]);
        } else if let Some(known) = self.run.get(&start) {
            return known.clone();
        }
        let (mut found, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![start]);
        while let Some(state @ (method, is_virtual, mut receiver)) = pending.pop() {
            if !seen.insert(state) {
                continue;
            }
            if is_virtual {
                let own =
                    if let Receiver::Of(class) = receiver { self.overrides_for(class, method) } else { None };
                if own.is_none() && receiver != Receiver::Bus {
                    receiver = Receiver::Any;
                }
                let overrides = own.or_else(|| self.overrides.get(&method).cloned()).unwrap_or_default();
                pending.extend(overrides.iter().map(|&it| (it, true, receiver)));
                found.extend(overrides);
            }
            for &(target, is_virtual) in self.own_calls.get(&method).into_iter().flatten() {
                match (self.relays.get(&(method, target)), receiver) {
                    (Some(true), Receiver::Bus) => {}
                    (Some(_), Receiver::Of(_)) => pending.push((target, is_virtual, Receiver::Any)),
                    _ => pending.push((target, is_virtual, receiver)),
                }
            }
        }
        found.sort_unstable();
        found.dedup();
        self.run.entry(start).or_insert(found.into()).clone()
    }

    /// The overrides of a method that a class has. `None` if it must have one and shows none: it then
    /// delegates, or a framework completes it, to whichever implementation.
    fn overrides_for(&self, class: Def, method: NodeIndex) -> Option<Vec<NodeIndex>> {
        let program = self.program;
        let overrides = self.lineage(class).filter_map(|it| self.overrides_in.get(&(method, it)));
        let overrides: Vec<_> = overrides.flatten().copied().collect();
        let has_no_body = |node: &NodeIndex| {
            self.definition(*node).map(|it| program.def(it)).is_some_and(|it| {
                it.is(Traits::ABSTRACT) || it.kind == NodeKind::Field && it.values.is_empty()
            })
        };
        let is_missing = has_no_body(&method) && overrides.iter().all(has_no_body);
        let is_leaf = || program.hierarchy.subtypes(class).iter().all(|&it| program.is_test(it));
        (!is_missing || !is_leaf()).then_some(overrides)
    }

    /// The overrides of a method that no class which derives from its type has, such as a record's, with
    /// all that they run. A declared type does not rule them out.
    pub fn strays(&mut self, method: NodeIndex) -> Vec<NodeIndex> {
        if let Some(known) = self.strays.get(&method) {
            return known.clone();
        }
        let is_placed = |own: &NodeIndex| {
            self.owner(*own).is_some_and(|owner| {
                let subtypes = self.program.hierarchy.subtypes(owner);
                self.has(owner, method) || subtypes.iter().any(|&it| self.has(it, method))
            })
        };
        let overrides = self.overrides.get(&method).into_iter().flatten().copied();
        let mut strays: Vec<_> = overrides.filter(|it| !is_placed(it)).collect();
        for stray in strays.clone() {
            strays.extend(self.run_by(stray, true, Receiver::Any).iter());
        }
        self.strays.entry(method).or_insert(strays).clone()
    }
}
