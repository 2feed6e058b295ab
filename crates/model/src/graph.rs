//! One repository's code graph, as the resolver hands it to the store.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::testing::TestNotes;
use crate::unseen::UnseenCaller;
use crate::{EdgeKind, NodeKind, Port, Provenance, index_type, named_enum};

index_type!(FileIndex, "A place in [`CodeGraph::files`], and in the facts that it was resolved from.");
index_type!(NodeIndex, "A place in [`CodeGraph::nodes`].");
index_type!(UnitIndex, "A place in [`CodeGraph::units`].");

/// Lines count from 1. Columns count from 0, in bytes of the line as UTF-8 without a BOM.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

/// Where a definition stands in its file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Extent {
    /// The first line, decorators included.
    pub first_line: u32,
    pub last_line: u32,
    /// The last line before the body, or `last_line` when there is no body.
    pub signature_line: u32,
    /// Where the name starts.
    pub name: Position,
}

impl Extent {
    pub const fn lines(first_line: u32, last_line: u32) -> Self {
        Self {
            first_line,
            last_line,
            signature_line: first_line,
            name: Position { line: first_line, column: 0 },
        }
    }

    pub const fn holds(&self, line: u32) -> bool {
        self.first_line <= line && line <= self.last_line
    }
}

/// What search and ranking know of a definition or file, beyond its name. No edge depends on it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct About {
    /// The start of its doc comment, on one line and without comment marks.
    pub doc: SmolStr,
    /// A function's cyclomatic complexity; 0 for anything else.
    pub complexity: u16,
}

bitflags::bitflags! {
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
    pub struct NodeFlags: u16 {
        /// Test code, helpers and fakes included. Nothing flows from it into other code.
        const TEST = 1;
        /// A test that a runner starts, as opposed to its helpers.
        const TEST_CASE = 1 << 1;
        /// Where a program starts.
        const ENTRY_POINT = 1 << 2;
        /// Generated stubs and contracts: a bridge to their users, which puts no service in a report.
        const BRIDGE = 1 << 3;
        /// A method without a body.
        const ABSTRACT = 1 << 4;
        /// A runner calls it before or after the tests around it, without their asking.
        const SET_UP = 1 << 8;
        /// A class whose base makes a runner collect it and its subclasses, whatever their names.
        const TEST_SUITE = 1 << 9;
        /// A test that may not exist when the runner looks for it.
        const CONDITIONAL = 1 << 10;
        /// A type that stands for a table, or one of its fields. The type has a slot, which its table and its
        /// fields hit: the code that makes, loads or stores its values depends on that, and code that only
        /// names the type does not.
        const MAPPED = 1 << 12;
        /// A migration, or a column of one, that drops or renames what it serves.
        const DROPS = 1 << 13;
        /// A setting that holds in every deployment that does not override it.
        const DEFAULT_SETTING = 1 << 14;
        /// A key of a settings file that no endpoint's code is seen to read, so that any may depend on it.
        const WIDE_SETTING = 1 << 15;
    }

    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
    pub struct EdgeFlags: u16 {
        /// The source depends on the target's slot: on the target and on everything that overrides it.
        const VIRTUAL = 1;
        /// Every site is in a type position.
        const TYPE_ONLY = 1 << 1;
        const DYNAMIC_IMPORT = 1 << 2;
        const RE_EXPORT = 1 << 3;
        /// A `handles_route` edge to middleware rather than to the handler.
        const MIDDLEWARE = 1 << 4;
        /// Shown, but carries no impact.
        const INERT = 1 << 5;
        /// The end that is hit is reported, and the walk goes no further from it.
        const LAST_STEP = 1 << 6;
        /// The source is a file or a variable, and no site runs when the file is loaded.
        const NOT_ON_LOAD = 1 << 7;
        /// The source uses the target on its own receiver, or passes its own message on to it. An override
        /// behind the target then hits the source only for some of its users.
        const OWN_RECEIVER = 1 << 8;
        /// The source knows its receiver, and has edges to the overrides that it runs. No other concerns it.
        const KNOWN_RECEIVER = 1 << 9;
        /// It is crossed only when the target is itself changed.
        const FROM_SEED = 1 << 10;
    }
}

impl EdgeFlags {
    pub const RECEIVER: Self = Self::OWN_RECEIVER.union(Self::KNOWN_RECEIVER);
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Node {
    /// `repo:path::Qualified.name::kind`, then `::` and a disambiguator where one is needed.
    pub id: String,
    pub kind: NodeKind,
    pub name: SmolStr,
    /// `None` for stand-ins and topics.
    pub file: Option<FileIndex>,
    pub extent: Extent,
    /// What it is a member of; `None` at the top of a file. A `member_of` edge says the same.
    pub owner: Option<NodeIndex>,
    pub unit: Option<UnitIndex>,
    pub flags: NodeFlags,
    pub port: Option<Box<Port>>,
    pub about: About,
}

/// A relation that is not the outcome of a [`Site`]: membership, imports, routes, infrastructure.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Relation {
    pub source: NodeIndex,
    pub target: NodeIndex,
    pub kind: EdgeKind,
    pub provenance: Provenance,
    pub flags: EdgeFlags,
    pub at: Option<(FileIndex, Position)>,
    /// The names that an import brings in. Of any other edge, the rules of models that made it.
    pub notes: Vec<SmolStr>,
}

impl Relation {
    pub fn new(source: NodeIndex, kind: EdgeKind, target: NodeIndex) -> Self {
        let (provenance, flags) = (Provenance::AstInferred, EdgeFlags::empty());
        Self { source, target, kind, provenance, flags, at: None, notes: Vec::new() }
    }
}

/// What became of a reference. Only `Resolved` makes an edge.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Resolved(NodeIndex),
    /// It names something outside the repository.
    External,
    /// Several definitions fit.
    Ambiguous,
    Unresolved,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OutcomeCounts {
    pub resolved: u32,
    pub external: u32,
    pub ambiguous: u32,
    pub unresolved: u32,
}

impl OutcomeCounts {
    pub fn add(&mut self, outcome: Outcome) {
        *match outcome {
            Outcome::Resolved(_) => &mut self.resolved,
            Outcome::External => &mut self.external,
            Outcome::Ambiguous => &mut self.ambiguous,
            Outcome::Unresolved => &mut self.unresolved,
        } += 1;
    }
}

/// One name in the source that may refer to a definition.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Site {
    pub file: FileIndex,
    /// Where `name` starts.
    pub position: Position,
    pub name: SmolStr,
    /// The innermost definition around it.
    pub source: NodeIndex,
    /// `calls` at a call, whatever the outcome; else `references`, `accesses`, `extends` or `implements`.
    pub kind: EdgeKind,
    pub outcome: Outcome,
    pub provenance: Provenance,
    pub flags: EdgeFlags,
    /// Whether the receiver's class is fixed here (`super`, a type's name, a fresh object), so that
    /// no target would make the call virtual.
    pub exact: bool,
    /// A digest of the lookups behind the outcome. A stored answer for the site holds while this does.
    pub lookup: u64,
}

/// All that is known of one source, target, kind and provenance.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Edge {
    pub source: NodeIndex,
    pub target: NodeIndex,
    pub kind: EdgeKind,
    pub provenance: Provenance,
    pub flags: EdgeFlags,
    pub sites: Vec<(FileIndex, Position)>,
    pub notes: Vec<SmolStr>,
}

/// A folder with a manifest or a Dockerfile.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unit {
    /// Relative to the repository; empty for its root.
    pub folder: String,
    pub name: String,
    /// Whether it has a Dockerfile, an entry point, endpoints or a workload. Traces can also make it one.
    pub is_service: bool,
    /// The `OTEL_SERVICE_NAME` of each workload that runs it.
    pub declared_names: Vec<String>,
    /// The names by which other services reach it: Compose services and Kubernetes Services.
    pub hosts: Vec<String>,
    /// The hosts that its workloads' environment variables hold, by variable.
    pub addresses: Vec<(String, String)>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GraphFile {
    pub path: String,
    /// `go`, `typescript`, `terraform` and so on.
    pub language: SmolStr,
    pub node: NodeIndex,
}

named_enum! {
    /// What a gap in a file may hide, which decides the questions that it bears on.
    pub enum GapCause as "cause" {
        /// One statement made no sense. Graphs of format 5 and before say this of the last three too.
        Statement = (0, "statement"),
        /// Source went unread, and could refer to anything.
        Unread = (1, "unread"),
        /// An HTTP request, to any route.
        Request = (2, "request"),
        /// A message, sent to or taken from any topic.
        Destination = (3, "destination"),
        /// A route, at any path.
        Route = (4, "route"),
        /// All the routes of the file's unit.
        Routes = (5, "routes"),
    }
}

/// Something that the graph is known to lack.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gap {
    pub file: FileIndex,
    pub line: u32,
    pub reason: String,
    pub cause: GapCause,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct CodeGraph {
    pub repo: String,
    /// Sorted by path.
    pub files: Vec<GraphFile>,
    pub units: Vec<Unit>,
    pub nodes: Vec<Node>,
    pub relations: Vec<Relation>,
    /// Sorted by file and position.
    pub sites: Vec<Site>,
    pub gaps: Vec<Gap>,
    /// Sorted.
    pub unseen_callers: Vec<(NodeIndex, UnseenCaller)>,
    pub tests: TestNotes,
    /// Files that were recalled from an earlier run instead of being resolved. Each of their edges is
    /// here, by one site or relation that has no name or position.
    pub recalled: BTreeMap<FileIndex, OutcomeCounts>,
}

impl CodeGraph {
    /// What became of each file's references.
    pub fn outcomes(&self) -> Vec<OutcomeCounts> {
        let mut counts = vec![OutcomeCounts::default(); self.files.len()];
        self.sites.iter().for_each(|site| counts[site.file.get()].add(site.outcome));
        self.recalled.iter().for_each(|(file, &recalled)| counts[file.get()] = recalled);
        counts
    }

    pub fn node(&self, index: NodeIndex) -> &Node {
        &self.nodes[index.get()]
    }

    pub fn file(&self, index: FileIndex) -> &GraphFile {
        &self.files[index.get()]
    }

    /// The edge set: relations and resolved sites, merged and sorted by source, target, kind and provenance.
    pub fn edges(&self) -> Vec<Edge> {
        // Places are sorted in place of whole parts, which would take seven times the memory.
        let count = self.relations.len() + self.sites.len();
        let mut places = Vec::with_capacity(count);
        places.extend((0..count).filter_map(|at| Some((self.part(at)?.key.0, at as u32))));
        places.sort_unstable();

        let (mut edges, mut parts) = (Vec::with_capacity(places.len()), Vec::new());
        for own in places.chunk_by(|left, right| left.0 == right.0) {
            parts.clear();
            parts.extend(own.iter().filter_map(|&(_, at)| self.part(at as usize)));
            parts.sort_unstable_by_key(|part| (part.key, part.at));
            edges.extend(parts.chunk_by(|left, right| left.key == right.key).map(Part::merge));
        }
        edges
    }

    /// Relations are numbered first, and sites after them.
    fn part(&self, place: usize) -> Option<Part<'_>> {
        if let Some(it) = self.relations.get(place) {
            let key = (it.source, it.target, it.kind, it.provenance);
            return Some(Part { key, flags: it.flags, at: it.at, notes: &it.notes });
        }
        let site = self.sites.get(place - self.relations.len())?;
        let Outcome::Resolved(target) = site.outcome else { return None };
        let key = (site.source, target, site.kind, site.provenance);
        let at = (site.position.line > 0).then_some((site.file, site.position));
        Some(Part { key, flags: site.flags, at, notes: &[] })
    }
}

/// What one relation or site adds to an edge.
struct Part<'a> {
    key: (NodeIndex, NodeIndex, EdgeKind, Provenance),
    flags: EdgeFlags,
    at: Option<(FileIndex, Position)>,
    notes: &'a [SmolStr],
}

impl Part<'_> {
    /// The parts share their key, and are sorted by place.
    fn merge(parts: &[Self]) -> Edge {
        // These weaken an edge, so they hold only when every part has them.
        let unanimous = EdgeFlags::TYPE_ONLY
            | EdgeFlags::INERT
            | EdgeFlags::MIDDLEWARE
            | EdgeFlags::LAST_STEP
            | EdgeFlags::NOT_ON_LOAD
            | EdgeFlags::RECEIVER
            | EdgeFlags::FROM_SEED;
        let (source, target, kind, provenance) = parts[0].key;
        let any = parts.iter().fold(EdgeFlags::empty(), |flags, part| flags | part.flags);
        let all = parts.iter().fold(EdgeFlags::all(), |flags, part| flags & part.flags);
        let mut sites = Vec::with_capacity(parts.iter().filter(|part| part.at.is_some()).count());
        sites.extend(parts.iter().filter_map(|part| part.at));
        sites.dedup();
        let mut notes: Vec<_> = parts.iter().flat_map(|part| part.notes).cloned().collect();
        notes.sort_unstable();
        notes.dedup();
        Edge { source, target, kind, provenance, flags: (any - unanimous) | all, sites, notes }
    }
}
