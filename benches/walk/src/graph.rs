//! A seeded graph of many services that share one library, whose first functions are hubs.
//!
//! A function calls five earlier ones, mostly nearby, and the first in each file, package and
//! service are the most called. So most radii are small and a few are huge, as in real code.

use std::collections::{BTreeMap, BTreeSet};

use blastline_archive::{Archive, Header, Portable};
use blastline_model::graph::{About, EdgeFlags, GapCause, NodeFlags, Unit};
use blastline_model::report::IndexReport;
use blastline_model::stored::{
    Evidence, Mention, Reach, Record, StoredEdge, StoredGap, StoredNode, StoredSite, Surface, SurfaceNode,
    Tie, Vertex,
};
use blastline_model::{EdgeKind, Key, NodeKind, Port, Provenance};

const REPO: &str = "synthetic";
pub const LIBRARY: usize = 2_000;
const SERVICE: usize = 10_000;
/// Nodes in a package and in a file. A file's first is the file itself.
const PACKAGE: usize = 200;
const FILE: usize = 20;
/// The last file of a service holds its routes.
const ROUTES: usize = FILE - 1;
const FUNCTION_LINES: u32 = 12;
const EDGES_A_NODE: usize = 5;

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    /// From 0 up to 1.
    pub fn fraction(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        ((mixed ^ (mixed >> 31)) >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn below(&mut self, end: usize) -> usize {
        (self.fraction() * end as f64) as usize
    }
}

pub struct Graph {
    pub nodes: usize,
}

/// The first node of the library or service that holds this one, and its name.
fn unit(node: usize) -> (usize, String) {
    match node.checked_sub(LIBRARY) {
        None => (0, "library".to_owned()),
        Some(place) => (node - place % SERVICE, format!("service{}", place / SERVICE)),
    }
}

fn kind(node: usize) -> NodeKind {
    match node - unit(node).0 {
        place if place % FILE == 0 => NodeKind::File,
        place if place >= SERVICE - ROUTES => NodeKind::Route,
        _ => NodeKind::Function,
    }
}

fn path(node: usize) -> String {
    format!("{}/internal/package{}/file{}.go", unit(node).1, node / PACKAGE, node / FILE)
}

fn line(node: usize) -> u32 {
    1 + (node % FILE) as u32 * FUNCTION_LINES
}

/// How a question names a node.
pub fn target(node: usize) -> String {
    format!("{}:{}", path(node), line(node))
}

fn stored(node: usize) -> StoredNode {
    let (kind, path, line) = (kind(node), path(node), line(node));
    let (name, last_line) = match kind {
        NodeKind::File => (format!("file{}.go", node / FILE), FILE as u32 * FUNCTION_LINES),
        NodeKind::Route => (format!("GET /things{node}"), line + FUNCTION_LINES - 1),
        _ => (format!("HandleThing{node}"), line + FUNCTION_LINES - 1),
    };
    StoredNode {
        vertex: Vertex(node as i64),
        id: format!("{REPO}:{path}::{name}::{kind}").into(),
        kind,
        name: name.into(),
        file: Some(path.into()),
        language: "go".into(),
        line,
        first_line: line,
        signature_line: line,
        last_line,
        owner: None,
        unit: Some(unit(node).1.into()),
        flags: NodeFlags::empty(),
    }
}

impl Graph {
    pub fn new(services: usize) -> Self {
        Self { nodes: LIBRARY + services * SERVICE }
    }

    /// What each node depends on. Every call gives the same.
    pub fn dependencies(&self) -> Vec<BTreeSet<usize>> {
        let mut random = Random(7);
        let of = |node: usize| {
            let (start, kind, mut found) = (unit(node).0, kind(node), BTreeSet::new());
            for _ in 0..4 * EDGES_A_NODE {
                let first = match random.fraction() {
                    _ if kind == NodeKind::Route => None,
                    // Zipf's law: the library's function of rank r has 1/r as many callers as the first.
                    ..0.08 => {
                        Some((LIBRARY as f64).powf(random.fraction()) as usize).map(|rank| (rank, rank))
                    }
                    ..0.45 => Some((node - node % FILE, node)),
                    ..0.8 => Some((node - node % PACKAGE, node)),
                    _ => Some((start, node)),
                };
                let other = match first {
                    Some((from, to)) => from + ((to - from) as f64 * random.fraction().powi(4)) as usize,
                    None => start + random.below(SERVICE - FILE),
                };
                let other = if kind == NodeKind::File {
                    other - other % FILE
                } else {
                    other.max(other - other % FILE + 1)
                };
                if other < node && found.len() < EDGES_A_NODE {
                    found.insert(other);
                }
            }
            found
        };
        (0..self.nodes).map(of).collect()
    }

    pub fn archive(&self) -> Result<Archive, String> {
        let (mut records, mut surface) = (Vec::new(), Surface::default());
        let mut summary =
            IndexReport { repo: REPO.to_owned(), files: (self.nodes / FILE) as u64, ..Default::default() };
        let count = |counts: &mut BTreeMap<String, u64>, name: &str, many: usize| {
            *counts.entry(name.to_owned()).or_default() += many as u64;
        };
        for (at, dependencies) in self.dependencies().into_iter().enumerate() {
            let node = stored(at);
            let (kind, gate) = match node.kind {
                NodeKind::File => (EdgeKind::Imports, Reach::Seed),
                NodeKind::Route => (EdgeKind::HandlesRoute, Reach::Whole),
                _ => (EdgeKind::Calls, Reach::Whole),
            };
            count(&mut summary.nodes, node.kind.name(), 1);
            count(&mut summary.edges, kind.name(), dependencies.len());
            let edges = dependencies.into_iter().zip(1..).map(|(target, line)| StoredEdge {
                source: node.vertex,
                target: Vertex(target as i64),
                tie: Tie::Edge(kind),
                provenance: Provenance::AstInferred,
                flags: EdgeFlags::empty(),
                gate,
                yields: Reach::Whole,
                evidence: Evidence {
                    sites: vec![StoredSite { file: None, line, column: 4 }],
                    notes: Vec::new(),
                },
            });
            let (start, folder) = unit(at);
            if at == start {
                surface.units.push(Unit {
                    name: folder.clone(),
                    folder,
                    is_service: at > 0,
                    ..Unit::default()
                });
            }
            if node.kind == NodeKind::Route {
                let key = Key::Http { method: "GET".to_owned(), path: format!("/things{at}") };
                surface.ports.push(SurfaceNode {
                    node: node.clone(),
                    port: Some(Port::Serves(key)),
                    users: Vec::new(),
                });
            }
            // Each file has an unresolved name, and one in ten a statement that was not understood.
            let mention = || Mention {
                name: format!("HandleThing{}", at + 7).into(),
                calls: 1,
                other_uses: 0,
                line: 30,
            };
            let gap = || StoredGap {
                line: 30,
                reason: "a request's URL is not known".to_owned(),
                cause: GapCause::Request,
            };
            records.push(Record {
                edges: edges.collect(),
                mentions: Vec::from_iter((at % FILE == 0).then(mention)),
                gaps: Vec::from_iter((at % PACKAGE == 0).then(gap)),
                ..Record::new(node, About::default())
            });
        }
        let header = Header {
            repo: REPO.to_owned(),
            commit: None,
            dirty: None,
            committed_at: None,
            ancestors: Vec::new(),
            remote: None,
            has_whole_history: false,
            indexed_at: chrono::Utc::now(),
            inputs: [(self.nodes / SERVICE) as u8; 32],
        };
        let graph = Portable::whole(REPO, records, surface)?;
        Ok(Archive { header, summary, graph, facts: Vec::new(), answers: Vec::new(), history: None })
    }
}
