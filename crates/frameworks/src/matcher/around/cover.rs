//! Gathers the layers of each endpoint, and writes them out.

use blastline_model::code::{Expr, Traits};
use blastline_model::{Key, NodeKind};
use blastline_resolve::evaluate::Meaning;
use blastline_resolve::frameworks::{Endpoint, Wrapping};
use blastline_resolve::program::{At, Def};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::placed::{Placed, Placement};
use super::services::Services;
use crate::format::Rule;
use crate::format::actions::around::Wraps;
use crate::matcher::Matcher;

/// A handler with more overrides than this is a general interface's, and theirs say nothing of it.
const MAX_OVERRIDES: usize = 8;

#[derive(Default)]
pub(super) struct Cover<'a> {
    pub services: Services<'a>,
    /// One for each endpoint, in their order.
    pub views: Vec<View>,
    pub layers: Vec<Layer<'a>>,
    pub attached: FxHashMap<Def, Vec<usize>>,
}

/// An endpoint, as rules ask about it.
pub(super) struct View {
    /// Its handlers, and what overrides them.
    pub handlers: Vec<Def>,
    /// The class through which it is served, then that class's bases.
    pub classes: Vec<Def>,
    pub placements: Vec<Placement>,
    /// The layers that cover it without being attached to anything.
    pub layers: Vec<usize>,
}

pub(super) struct Layer<'a> {
    pub defs: Vec<Def>,
    /// The guards that it names, the library's own among them.
    pub guards: Vec<SmolStr>,
    pub at: At,
    pub rule: &'a Rule,
    pub wraps: Option<&'a Wraps>,
    /// Of the layers that come from attributes of one name, only the nearest to the handler counts.
    pub attribute: Option<&'a str>,
}

impl<'a> Cover<'a> {
    pub fn add(&mut self, layer: Layer<'a>) -> usize {
        self.layers.push(layer);
        self.layers.len() - 1
    }

    pub fn attach(&mut self, layer: usize, def: Def) {
        self.attached.entry(def).or_default().push(layer);
    }
}

/// The classes of the endpoints that get a collection, each with the collection's path.
type Collections<'e> = FxHashSet<(Option<Def>, &'e str)>;

fn readable_path(endpoint: &Endpoint) -> Option<&str> {
    match &endpoint.key {
        Key::Http { method, path } if ["GET", blastline_model::ANY_METHOD].contains(&method.as_str()) => {
            Some(path.trim_end_matches('/'))
        }
        _ => None,
    }
}

/// Whether a route may return a collection. `GET /carts/{id}` does not, if its class also serves `GET /carts`.
fn may_list(endpoint: &Endpoint, view: &View, collections: &Collections<'_>) -> bool {
    readable_path(endpoint).is_some_and(|path| {
        let (above, last) = path.rsplit_once('/').unwrap_or_default();
        !last.starts_with('{') || !collections.contains(&(view.classes.first().copied(), above))
    })
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn new_cover(&mut self, placed: Placed) -> Cover<'a> {
        let endpoints = std::mem::take(&mut self.wiring.endpoints);
        let views = endpoints.iter().map(|endpoint| self.view_of(endpoint, &placed)).collect();
        self.wiring.endpoints = endpoints;
        Cover { views, ..Cover::default() }
    }

    fn view_of(&mut self, endpoint: &Endpoint, placed: &Placed) -> View {
        let (program, usage) = (self.program, self.tracer.usage);
        let own = endpoint.handlers.iter().filter_map(|it| Some(Def { file: it.file, id: it.def? }));
        let (classes, mut handlers): (Vec<_>, Vec<_>) = own.partition(|&it| program.def(it).kind.is_type());
        let bodiless = handlers.iter().filter(|&&it| program.def(it).is(Traits::ABSTRACT));
        let overrides = bodiless.map(|&it| usage.overrides(it)).filter(|it| it.len() <= MAX_OVERRIDES);
        let overrides: Vec<_> = overrides.flatten().copied().filter(|&it| !program.is_test(it)).collect();
        handlers.splice(0..0, overrides);

        let mut placements = placed.get(&(endpoint.file, endpoint.at)).cloned().unwrap_or_default();
        // One line may declare a route for each subclass, or for each row of a table.
        if let Key::Http { path, .. } = &endpoint.key {
            let fit = |it: &Placement| {
                path.trim_end_matches('/').ends_with(it.path.trim_end_matches('/')).then_some(it.path.len())
            };
            let best = placements.iter().map(fit).max().flatten();
            placements.retain(|it| fit(it) == best);
        }
        let owner = handlers.first().and_then(|&it| program.owner(it));
        // An interface may declare the routes that a class serves.
        let routed = placements.iter().find_map(|it| it.class);
        let routed =
            routed.filter(|&it| owner.is_none_or(|own| !program.hierarchy.subtypes(it).contains(&own)));
        let class = classes.first().copied().or(routed).or(owner);
        View {
            handlers,
            classes: class.map(|it| self.class_and_bases(it)).unwrap_or_default(),
            placements,
            layers: Vec::new(),
        }
    }

    pub(super) fn write_layers(&mut self, cover: &Cover<'a>) {
        let (endpoints, mut mentions) = (std::mem::take(&mut self.wiring.endpoints), FxHashMap::default());
        let both = || endpoints.iter().zip(&cover.views);
        let collections: Collections<'_> = both()
            .filter_map(|(it, view)| Some((view.classes.first().copied(), readable_path(it)?)))
            .collect();
        for (place, (endpoint, view)) in both().enumerate() {
            let (mut written, mut guards) = (FxHashSet::from_iter(view.handlers.iter().copied()), Vec::new());
            let is_list = may_list(endpoint, view, &collections);
            for layer in self.layers_of(endpoint, view, is_list, cover, &mut mentions) {
                let Layer { defs, guards: named, at, rule, .. } = &cover.layers[layer];
                let at = (at.file, self.program.expression(*at).at);
                let fresh = defs.iter().filter(|&&def| written.insert(def));
                let wrapping = |&def| Wrapping { endpoint: place, def, at, rule: rule.label.clone() };
                self.wiring.wrappings.extend(fresh.map(wrapping));
                guards.extend(named.iter().cloned());
            }
            if matches!(endpoint.kind, NodeKind::Route | NodeKind::Rpc) && !endpoint.is_test {
                guards.extend(self.guards_written(view));
                guards.extend(self.guards_in_middleware(endpoint, view));
                guards.sort_unstable();
                guards.dedup();
                self.wiring.guards.extend((!guards.is_empty()).then_some((place, guards)));
            }
        }
        self.wiring.endpoints = endpoints;
    }

    /// An endpoint's layers. Each one's wrappers may have more attached to them.
    fn layers_of(
        &mut self,
        endpoint: &Endpoint,
        view: &View,
        is_list: bool,
        cover: &Cover<'a>,
        mentions: &mut FxHashMap<Def, Vec<Def>>,
    ) -> Vec<usize> {
        let mut layers = view.layers.clone();
        if cover.attached.is_empty() {
            return layers;
        }
        let mut used = [&view.handlers[..], &view.classes, &endpoint.middleware].concat();
        used.extend(layers.iter().flat_map(|&it| &cover.layers[it].defs));
        let (mut seen, mut attributes, mut next) = (FxHashSet::default(), Vec::new(), 0);
        while let Some(&def) = used.get(next) {
            next += 1;
            if !seen.insert(def) {
                continue;
            }
            for &place in cover.attached.get(&def).into_iter().flatten() {
                let layer = &cover.layers[place];
                let is_replaced = layer.attribute.is_some_and(|it| attributes.contains(&it));
                attributes.extend(layer.attribute);
                let is_spared =
                    layer.wraps.is_some_and(|it| it.lists_only && !is_list || self.is_spared(view, it));
                if !is_replaced && !is_spared && !layers.contains(&place) {
                    layers.push(place);
                    used.extend(&layer.defs);
                }
            }
            used.extend(mentions.entry(def).or_insert_with(|| self.mentioned_by(def)).iter());
        }
        layers
    }

    /// The repository's definitions that are a definition's decorators, or its parameters' types and defaults.
    fn mentioned_by(&mut self, def: Def) -> Vec<Def> {
        let (program, definition) = (self.program, self.program.def(def));
        let mut names: Vec<_> = self.decorators(def).iter().flat_map(|it| it.names(program)).collect();
        let parameters = definition.parameters.iter().map(|&it| program.binding(def.file, it));
        let field = definition.declared.filter(|_| definition.kind == NodeKind::Field);
        for at in
            parameters.flat_map(|it| [it.declared, it.value]).chain([field]).flatten().map(|it| def.at(it))
        {
            match program.form(at) {
                Expr::Either(choices) => names.extend(program.items(at.file, choices)),
                Expr::Apply { generic, arguments } => {
                    names.extend(program.items(at.file, arguments).chain([at.to(generic)]));
                }
                _ => names.push(at),
            }
        }
        let meanings =
            names.into_iter().flat_map(|at| self.tracer.evaluator.meanings(at)).collect::<Vec<_>>();
        let mut found = Vec::new();
        for def in meanings.iter().filter_map(Meaning::def).filter(|it| !program.source(it.file).is_prelude) {
            found
                .push(program.owner(def).filter(|_| program.def(def).is(Traits::CONSTRUCTOR)).unwrap_or(def));
        }
        if definition.kind.is_type() && !definition.bases.is_empty() {
            found.extend(self.class_and_bases(def).into_iter().skip(1));
        }
        found
    }
}
