//! Code and traces, seen as one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use blastline_model::graph::{NodeFlags, Unit};
use blastline_model::observed::{Observations, PartyId, ServiceName, Traffic, WatchedService, Window};
use blastline_model::report::JoinedBy;
use blastline_model::rules::Catalog;
use blastline_model::stored::{Messaging, Repository, StoredNode, Surface, Vertex};
use blastline_model::{EdgeKind, Key, NodeKind, Port, Provenance};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use crate::link::shape::Shape;

/// Starts the id of what only traces have shown. No repository can have this name.
pub const TRACES_PREFIX: &str = "@traces";

#[derive(Debug)]
pub struct System {
    pub languages: &'static Catalog,
    pub repos: Vec<(Repository, Arc<Surface>)>,
    pub observations: Arc<Observations>,
    pub window: Window,
    /// Every repository's units.
    pub places: Vec<Place>,
    /// Sorted by name.
    pub services: Vec<Service>,
    /// The nodes of every surface, and those that only traces have shown.
    pub nodes: FxHashMap<Vertex, StoredNode>,
    /// Operations, topics and whatever else has traffic.
    pub endpoints: BTreeMap<Vertex, Endpoint>,
    pub links: Vec<Link>,
    pub requests: Vec<Request>,
    /// Each rule of a proxy, with a service that it passes requests to.
    pub forwards: BTreeSet<(Vertex, usize)>,
    /// With each topic as its canonical vertex.
    pub messaging: Vec<Messaging>,
    /// The one vertex that stands for a topic which several repositories name.
    pub aliases: BTreeMap<Vertex, Vertex>,
    /// What each observed party was joined to.
    pub parties: FxHashMap<PartyId, Vec<Vertex>>,
    /// The routes that the store has folded.
    pub(crate) folded: Vec<PartyId>,
    place_by_folder: FxHashMap<(u32, SmolStr), usize>,
    /// By service.
    operations: Vec<Vec<Vertex>>,
}

/// A unit of one repository.
#[derive(Debug)]
pub struct Place {
    pub repo: u32,
    pub repo_name: String,
    pub unit: Unit,
    /// The services that it runs as; none for a library.
    pub services: Vec<usize>,
    /// The services that serve its operations: its own, or those that are built on a library.
    pub(crate) servers: Vec<usize>,
    /// The operations in its code.
    pub operations: Vec<Vertex>,
    /// The places whose code or manifest names this one.
    users: Vec<usize>,
}

#[derive(Debug)]
pub struct Service {
    pub name: SmolStr,
    pub place: Option<usize>,
    /// Its name in spans or logs.
    pub observed_as: Option<ServiceName>,
    /// `None` unless it sent some itself; a log may only name it as a caller.
    pub traced: Option<WatchedService>,
    /// What ties it to its place; for a service without traces, what named it.
    pub joined_by: Option<JoinedBy>,
}

#[derive(Debug, Default)]
pub struct Endpoint {
    pub key: Option<Key>,
    /// The key's path, for a route.
    pub shape: Option<Shape>,
    /// The services that were seen to serve it.
    pub services: Vec<usize>,
    /// `None` unless it was seen.
    pub traffic: Option<Traffic>,
    /// Whether code is known for it.
    pub in_code: bool,
    /// Whether it stands for many operations, or none that is known.
    pub is_placeholder: bool,
    /// Whether a traced service calls it.
    pub called_by_services: bool,
    /// Whether requests that begin their trace arrive here.
    pub called_from_outside: bool,
    /// The `ANY` route, when this is one method of it.
    pub method_of: Option<Vertex>,
}

/// A derived edge.
#[derive(Debug, Clone)]
pub struct Link {
    pub source: Vertex,
    pub target: Vertex,
    pub kind: EdgeKind,
    pub provenance: Provenance,
    pub confidence: f64,
    pub traffic: Option<Traffic>,
}

/// An HTTP request or RPC that code makes.
#[derive(Debug)]
pub struct Request {
    pub stand_in: Vertex,
    pub key: Key,
    /// The places whose code makes it.
    pub users: Vec<usize>,
    /// What answers it.
    pub targets: Vec<Vertex>,
    /// When several services fit and so none was linked, their endpoints.
    pub rivals: Vec<Vertex>,
    /// The rules of the proxies that pass it on, the first first.
    pub via: Vec<Vertex>,
}

impl System {
    pub(crate) fn new(
        languages: &'static Catalog,
        repos: Vec<(Repository, Arc<Surface>)>,
        observations: Arc<Observations>,
        window: Window,
    ) -> Self {
        let mut system = Self {
            languages,
            repos: repos.clone(),
            observations,
            window,
            places: Vec::new(),
            services: Vec::new(),
            nodes: FxHashMap::default(),
            endpoints: BTreeMap::new(),
            links: Vec::new(),
            requests: Vec::new(),
            forwards: BTreeSet::new(),
            messaging: Vec::new(),
            aliases: BTreeMap::new(),
            parties: FxHashMap::default(),
            folded: Vec::new(),
            place_by_folder: FxHashMap::default(),
            operations: Vec::new(),
        };
        repos.iter().for_each(|(repository, surface)| system.add_repository(repository, surface));
        system
    }

    fn add_repository(&mut self, repository: &Repository, surface: &Surface) {
        let first = self.places.len();
        for unit in &surface.units {
            self.place_by_folder.insert((repository.number, unit.folder.as_str().into()), self.places.len());
            self.places.push(Place {
                repo: repository.number,
                repo_name: repository.name.clone(),
                unit: unit.clone(),
                services: Vec::new(),
                servers: Vec::new(),
                operations: Vec::new(),
                users: Vec::new(),
            });
        }
        for &(user, used) in surface.dependencies.iter().filter(|it| (it.0 as usize) < surface.units.len()) {
            if let Some(place) = self.places.get_mut(first + used as usize) {
                place.users.push(first + user as usize);
            }
        }
        for port in &surface.ports {
            let node = &port.node;
            self.nodes.insert(node.vertex, node.clone());
            if node.kind.is_operation() || matches!(node.kind, NodeKind::Topic | NodeKind::ApiOperation) {
                let key = match &port.port {
                    Some(Port::Serves(key)) => Some(key.clone()),
                    _ => None,
                };
                self.endpoints.insert(node.vertex, Endpoint { in_code: true, ..Endpoint::serving(key) });
            }
            if let Some(place) = self.place_of(node).filter(|_| node.kind.is_operation()) {
                self.places[place].operations.push(node.vertex);
            }
        }
    }

    pub fn canonical(&self, vertex: Vertex) -> Vertex {
        self.aliases.get(&vertex).copied().unwrap_or(vertex)
    }

    pub fn place_at(&self, repo: u32, folder: &SmolStr) -> Option<usize> {
        self.place_by_folder.get(&(repo, folder.clone())).copied()
    }

    pub fn place_of(&self, node: &StoredNode) -> Option<usize> {
        let route = self.endpoints.get(&node.vertex).and_then(|endpoint| endpoint.method_of);
        self.place_at(route.unwrap_or(node.vertex).repo()?, node.unit.as_ref()?)
    }

    /// The services that run a node: those seen to serve it, or else all that its unit runs as.
    pub fn services_of(&self, node: &StoredNode) -> &[usize] {
        match self.endpoints.get(&node.vertex) {
            _ if node.flags.contains(NodeFlags::BRIDGE) => &[],
            Some(endpoint) if !endpoint.services.is_empty() => &endpoint.services,
            _ if node.kind.is_operation() => {
                self.place_of(node).map_or(&[], |place| &self.places[place].servers)
            }
            _ => self.place_of(node).map_or(&[], |place| &self.places[place].services),
        }
    }

    /// The services that have a node's code in their process: its own, or those built on its library.
    pub fn services_loading(&self, node: &StoredNode) -> BTreeSet<usize> {
        self.place_of(node).map(|place| self.services_built_on(place)).unwrap_or_default()
    }

    pub(crate) fn services_built_on(&self, place: usize) -> BTreeSet<usize> {
        let users = |place: &Place| if place.services.is_empty() { place.users.clone() } else { Vec::new() };
        let seen = crate::closure([place], |&at| users(&self.places[at]));
        seen.into_iter().flat_map(|at| &self.places[at].services).copied().collect()
    }

    /// Each observed service's place in [`Self::services`].
    pub fn observed_services(&self) -> FxHashMap<ServiceName, usize> {
        self.services.iter().enumerate().filter_map(|(at, it)| Some((it.observed_as.clone()?, at))).collect()
    }

    /// Whether one environment is asked about, and the service has spans in the window that name none.
    /// Its counts are then only lower bounds, since a request counts there only if its caller names it.
    pub fn lacks_environment(&self, service: usize) -> bool {
        let start = self.window.now - self.window.length;
        let mut deployments = self.services[service].traced.iter().flat_map(|it| &it.deployments);
        self.window.environment.is_some()
            && deployments.any(|it| it.environment.is_none() && it.last_seen >= start)
    }

    /// A service's operations, from its code and from its traces, in a fixed order.
    pub fn operations_of(&self, service: usize) -> impl Iterator<Item = &StoredNode> {
        self.operations[service].iter().map(|vertex| &self.nodes[vertex])
    }

    /// The last step of linking.
    pub(crate) fn list_operations(&mut self) {
        let mut operations = vec![Vec::new(); self.services.len()];
        for node in
            self.endpoints.keys().map(|vertex| &self.nodes[vertex]).filter(|it| it.kind.is_operation())
        {
            self.services_of(node).iter().for_each(|&service| operations[service].push(node.vertex));
        }
        self.operations = operations;
    }

    /// Adds a node that only traces have shown, on behalf of `owner`: a service, a peer or nothing.
    pub(crate) fn observe(
        &mut self,
        owner: &str,
        name: &str,
        kind: NodeKind,
        suffix: &str,
        endpoint: Endpoint,
    ) -> Vertex {
        let suffix = if suffix.is_empty() { String::new() } else { format!("::{suffix}") };
        let node = StoredNode {
            vertex: Vertex(0),
            id: format!("{TRACES_PREFIX}:{owner}::{name}::{kind}{suffix}").into(),
            kind,
            name: name.into(),
            file: None,
            language: SmolStr::default(),
            line: 0,
            first_line: 0,
            signature_line: 0,
            last_line: 0,
            owner: None,
            unit: None,
            flags: NodeFlags::empty(),
        };
        self.add_observed(node, endpoint)
    }

    pub(crate) fn add_observed(&mut self, node: StoredNode, endpoint: Endpoint) -> Vertex {
        let vertex = Vertex::observed(self.nodes.len());
        self.nodes.insert(vertex, StoredNode { vertex, ..node });
        self.endpoints.insert(vertex, endpoint);
        vertex
    }

    /// Adds an edge that code implies.
    pub(crate) fn link_in_code(&mut self, source: Vertex, kind: EdgeKind, target: Vertex) {
        let provenance = Provenance::AstInferred;
        let confidence = provenance.fixed_confidence().unwrap_or_default();
        self.links.push(Link { source, target, kind, provenance, confidence, traffic: None });
    }

    /// Adds an edge that rests on this traffic.
    pub(crate) fn link_in_traces(
        &mut self,
        source: Vertex,
        kind: EdgeKind,
        target: Vertex,
        traffic: &Traffic,
    ) {
        let confidence = traffic.confidence(self.window.now);
        let traffic = kind.is_runtime().then(|| traffic.clone());
        self.links.push(Link {
            source,
            target,
            kind,
            provenance: Provenance::OtelTrace,
            confidence,
            traffic,
        });
    }
}

impl Endpoint {
    pub(crate) fn serving(key: Option<Key>) -> Self {
        let shape = match &key {
            Some(Key::Http { path, .. }) => Some(Shape::parse(path)),
            _ => None,
        };
        Self { key, shape, ..Self::default() }
    }

    /// The method and path of a route.
    pub fn route(&self) -> Option<(&str, &Shape)> {
        match (&self.key, &self.shape) {
            (Some(Key::Http { method, .. }), Some(shape)) => Some((method, shape)),
            _ => None,
        }
    }

    /// Whether only traces show it, though code should. Static files are served without a handler.
    pub fn lacks_handler(&self) -> bool {
        let is_asset = matches!(&self.key, Some(Key::Http { path, .. }) if path.ends_with("/{file}"));
        !self.in_code && !self.is_placeholder && !is_asset
    }

    pub(crate) fn count(&mut self, traffic: &Traffic, service: Option<usize>) {
        self.traffic.get_or_insert_default().merge(traffic);
        if let Some(service) = service.filter(|service| !self.services.contains(service)) {
            self.services.push(service);
            self.services.sort_unstable();
        }
    }
}
