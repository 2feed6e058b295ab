//! Which files bring which others into a test's process.

use blastline_graph::closure;
use blastline_model::graph::EdgeFlags;
use blastline_model::stored::{StoredNode, Tie, Vertex};
use blastline_model::testing::Loading;
use blastline_model::{EdgeKind, NodeKind, paths};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use crate::atlas::{Graph, path_of, repo_of};

/// A repository, and a unit's folder in it.
type Unit = (u32, SmolStr);

pub(crate) struct Loaders {
    /// The files that directly load each file.
    importers: FxHashMap<Vertex, Vec<Vertex>>,
    /// The units whose code or manifest directly names each unit.
    users: FxHashMap<Unit, FxHashSet<Unit>>,
    /// The files that are seen to make requests. Whichever of those were not understood are noted as open.
    pub plain_clients: FxHashSet<Vertex>,
    /// The test files that load no code but that of tests.
    pub black_boxes: Vec<Vertex>,
    /// The units that have routes, and all that are built on them.
    serving: FxHashSet<Unit>,
}

fn unit_of(node: &StoredNode) -> Unit {
    (repo_of(node), node.unit.clone().unwrap_or_default())
}

impl Loaders {
    pub fn new(graph: &Graph) -> Self {
        let mut this = Self {
            importers: FxHashMap::default(),
            users: FxHashMap::default(),
            plain_clients: FxHashSet::default(),
            black_boxes: Vec::new(),
            serving: FxHashSet::default(),
        };
        for used in &graph.nodes {
            for hop in graph.hops(used.vertex) {
                let (Tie::Edge(kind), Some(user)) = (hop.tie, graph.node(hop.to)) else { continue };
                if kind == EdgeKind::Requests {
                    this.plain_clients.extend(graph.file_of(user).map(|file| file.vertex));
                }
                let names_it = match kind {
                    EdgeKind::Imports | EdgeKind::Calls | EdgeKind::References => true,
                    EdgeKind::DependsOn => used.kind == NodeKind::Package,
                    _ => false,
                };
                if names_it && used.file.is_some() && used.unit != user.unit {
                    this.users.entry(unit_of(used)).or_default().insert(unit_of(user));
                }
                if kind == EdgeKind::Imports
                    && used.kind == NodeKind::File
                    && !hop.flags.contains(EdgeFlags::TYPE_ONLY)
                {
                    this.importers.entry(used.vertex).or_default().push(user.vertex);
                }
            }
        }
        for (&repo, notes) in &graph.notes {
            let askers = notes.open_requests.iter().flat_map(|it| it.askers.keys());
            this.plain_clients
                .extend(askers.filter_map(|path| graph.file(repo, path)).map(|file| file.vertex));
        }
        graph.gaps.iter().for_each(|(file, _)| _ = this.plain_clients.remove(file));
        this.add_implied(graph);
        let loading = this.of(graph.files().filter(|it| !it.is_test()).map(|it| it.vertex));
        this.black_boxes = graph.files().map(|it| it.vertex).filter(|it| !loading.contains(it)).collect();
        let routes = graph.nodes.iter().filter(|it| it.kind == NodeKind::Route && !it.is_test()).map(unit_of);
        this.serving = closure(routes, |unit| this.users.get(unit).into_iter().flatten().cloned());
        this
    }

    /// Loads that no import shows: of a package's files by each other, and of the files that are loaded first.
    fn add_implied(&mut self, graph: &Graph) {
        let mut packages = FxHashMap::<_, Vec<_>>::default();
        for file in graph.files() {
            let Some(language) = graph.testing(file) else { continue };
            let (repo, folder) = (repo_of(file), paths::folder(path_of(file)));
            if language.loading == Loading::Folders {
                packages.entry((repo, folder)).or_default().push(file);
            } else if language.loaded_first.has(paths::file_name(path_of(file))) {
                let below = graph
                    .files_below(repo, folder)
                    .filter(|it| graph.family(it) == graph.family(file) && (it.is_test() || !file.is_test()));
                self.importers.entry(file.vertex).or_default().extend(below.map(|it| it.vertex));
            }
        }
        // A ring joins a package's own files, and another its tests, which no importer loads.
        for files in packages.values() {
            let (tests, own): (Vec<&StoredNode>, Vec<_>) = files.iter().partition(|file| file.is_test());
            let rings = [&own, &tests].into_iter().flat_map(|it| it.iter().zip(it.iter().cycle().skip(1)));
            for (loaded, loader) in rings.chain(own.first().zip(tests.first())) {
                self.importers.entry(loaded.vertex).or_default().push(loader.vertex);
            }
        }
    }

    /// These files, and all that load one of them, however indirectly.
    pub fn of(&self, files: impl IntoIterator<Item = Vertex>) -> FxHashSet<Vertex> {
        closure(files, |file| self.importers.get(file).into_iter().flatten().copied())
    }

    pub fn builds_on_routes(&self, node: &StoredNode) -> bool {
        self.serving.contains(&unit_of(node))
    }

    /// A node's unit, and all that are built on it.
    pub fn dependents(&self, node: &StoredNode) -> Dependents {
        Dependents(closure([unit_of(node)], |unit| self.users.get(unit).into_iter().flatten().cloned()))
    }
}

pub(crate) struct Dependents(FxHashSet<Unit>);

impl Dependents {
    pub fn hold(&self, node: &StoredNode) -> bool {
        self.0.contains(&unit_of(node))
    }
}

/// The files whose code could run some changed files, whatever edges they have.
pub(crate) struct Sight<'a> {
    graph: &'a Graph,
    loading: FxHashSet<Vertex>,
    /// For each changed family of languages and unit.
    dependents: FxHashMap<(Option<&'static str>, Unit), Dependents>,
}

impl<'a> Sight<'a> {
    pub fn new(graph: &'a Graph, loaders: &Loaders, changed: &[&StoredNode]) -> Self {
        let mut dependents = FxHashMap::default();
        for file in changed {
            dependents.entry((graph.family(file), unit_of(file))).or_insert_with(|| loaders.dependents(file));
        }
        Self { graph, loading: loaders.of(changed.iter().map(|file| file.vertex)), dependents }
    }

    pub fn holds(&self, file: &StoredNode) -> bool {
        match self.graph.testing(file).map(|it| it.loading) {
            Some(Loading::Files | Loading::Folders) => self.loading.contains(&file.vertex),
            Some(Loading::Nothing) => self
                .dependents
                .iter()
                .any(|((family, _), it)| *family == self.graph.family(file) && it.hold(file)),
            None => false,
        }
    }
}
