//! Finds the routes and clients that an API document's operation describes.

use std::collections::BTreeMap;

use blastline_model::declared::Target;
use blastline_model::graph::{CodeGraph, EdgeFlags, FileIndex, NodeIndex, UnitIndex};
use blastline_model::{ANY_METHOD, EdgeKind, Key, NodeKind, Port, paths};
use rustc_hash::FxHashMap;

use super::inventory::{Inventory, nearest, prefer};

pub(super) struct Routes {
    /// Routes and clients' stand-ins, each with its method.
    by_shape: FxHashMap<String, Vec<(String, NodeIndex)>>,
    handlers: FxHashMap<NodeIndex, Vec<NodeIndex>>,
    /// How many of a document's operations each unit serves.
    served: BTreeMap<(FileIndex, Option<UnitIndex>), usize>,
}

pub(super) enum Described {
    /// The routes and their handlers. Clients depend on the routes already.
    Served(Vec<NodeIndex>),
    /// Nothing here serves it; these are its clients.
    Elsewhere(Vec<NodeIndex>),
    Ambiguous,
}

impl Routes {
    pub fn of(inventory: &Inventory<'_>, graph: &CodeGraph) -> Self {
        let mut routes =
            Self { by_shape: FxHashMap::default(), handlers: FxHashMap::default(), served: BTreeMap::new() };
        for (place, node) in graph.nodes.iter().enumerate() {
            let key = node.port.as_deref().and_then(|port| match port {
                Port::Serves(key) => Some(key),
                Port::Needs(need) => Some(&need.key),
                Port::Forwards(_) => None,
            });
            if let Some(Key::Http { method, path }) = key {
                routes.by_shape.entry(shape(path)).or_default().push((method.clone(), NodeIndex::new(place)));
            }
        }
        for relation in &graph.relations {
            if relation.kind == EdgeKind::HandlesRoute && !relation.flags.contains(EdgeFlags::MIDDLEWARE) {
                routes.handlers.entry(relation.source).or_default().push(relation.target);
            }
        }
        for (file, reference) in inventory.references() {
            if let Target::Route { method, paths } = &reference.target {
                for route in routes.fitting(graph, NodeKind::Route, method, paths) {
                    *routes.served.entry((file, graph.node(route).unit)).or_default() += 1;
                }
            }
        }
        routes
    }

    /// Many services have a `GET /health`, so a document is about its own unit, or else the one that serves most of it.
    pub fn described(
        &self,
        graph: &CodeGraph,
        document: FileIndex,
        method: &str,
        paths: &[String],
    ) -> Described {
        let mut routes = self.fitting(graph, NodeKind::Route, method, paths);
        let own_unit = graph.node(graph.file(document).node).unit;
        let is_in_a_service = own_unit.is_some_and(|unit| !graph.units[unit.get()].folder.is_empty());
        let served_by = |unit| self.served.get(&(document, unit)).copied();
        if !prefer(&mut routes, |&route| graph.node(route).unit == own_unit)
            && is_in_a_service
            && served_by(own_unit).is_some()
        {
            routes.clear();
        }
        let most = routes.iter().map(|&route| served_by(graph.node(route).unit)).max().flatten();
        routes.retain(|&route| served_by(graph.node(route).unit) == most);
        let folder = |file| paths::folder(&graph.file(file).path);
        let routes = nearest(folder(document), routes, |&route| graph.node(route).file.map_or("", folder));
        match routes.first() {
            None => Described::Elsewhere(self.fitting(graph, NodeKind::StandIn, method, paths)),
            Some(&first) if routes.iter().any(|&it| graph.node(it).unit != graph.node(first).unit) => {
                Described::Ambiguous
            }
            Some(_) => {
                let handlers = routes.iter().filter_map(|route| self.handlers.get(route)).flatten();
                Described::Served(routes.iter().chain(handlers).copied().collect())
            }
        }
    }

    fn fitting(&self, graph: &CodeGraph, kind: NodeKind, method: &str, paths: &[String]) -> Vec<NodeIndex> {
        let at = |path: &String| {
            let mut found: Vec<_> =
                self.by_shape.get(&shape(path))?.iter().filter(|it| graph.node(it.1).kind == kind).collect();
            found.retain(|(theirs, _)| theirs == method || theirs == ANY_METHOD || method == ANY_METHOD);
            Some(found.into_iter().map(|&(_, node)| node).collect::<Vec<_>>())
                .filter(|found| !found.is_empty())
        };
        paths.iter().find_map(at).unwrap_or_default()
    }
}

/// A path without the names of its parameters or a last slash.
fn shape(path: &str) -> String {
    let parts =
        path.trim_end_matches('/').split('{').map(|part| part.split_once('}').map_or(part, |(_, rest)| rest));
    parts.collect::<Vec<_>>().join("{}")
}
