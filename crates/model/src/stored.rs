//! The graph as the store keeps it and the walk reads it.
//!
//! Invariant: every number, code and serde form here is stored, so none may change its meaning.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;
use xxhash_rust::xxh3::Xxh3Default;

use crate::graph::{About, EdgeFlags, GapCause, NodeFlags, Unit};
use crate::testing::TestNotes;
use crate::unseen::UnseenCaller;
use crate::{EdgeKind, Flow, Key, NodeKind, Port, Provenance};

/// The longest name that is stored. PostgreSQL cannot index a value of more than about 2,700 bytes.
pub const MAX_NAME_BYTES: usize = 1024;

/// A point of the walk: a stored node, a key at which repositories meet, or something seen only in traces.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Vertex(pub i64);

impl Vertex {
    const FIRST_OBSERVED: i64 = 1 << 62;

    /// A repository's nodes are one dense range. A number is never given to a second id.
    pub const fn node(repo: u32, number: u32) -> Self {
        Self((repo as i64) << 32 | number as i64)
    }

    /// Both sides of an exact key compute the same vertex, so they join in any order of indexing.
    pub fn key(key: &Key) -> Self {
        let ecosystem = match key {
            Key::Package { ecosystem, .. } | Key::Symbol { ecosystem, .. } => ecosystem.name(),
            _ => "",
        };
        let hash = xxhash_rust::xxh3::xxh3_64(format!("{}\0{ecosystem}\0{key}", key.family()).as_bytes());
        Self(hash as i64 | i64::MIN)
    }

    /// Never stored: it holds for one linking of the observations.
    pub const fn observed(place: usize) -> Self {
        Self(Self::FIRST_OBSERVED + place as i64)
    }

    pub const fn is_key(self) -> bool {
        self.0 < 0
    }

    /// The repository of a stored node.
    pub const fn repo(self) -> Option<u32> {
        if 0 <= self.0 && self.0 < Self::FIRST_OBSERVED { Some((self.0 >> 32) as u32) } else { None }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StoredNode {
    pub vertex: Vertex,
    pub id: SmolStr,
    pub kind: NodeKind,
    pub name: SmolStr,
    pub file: Option<SmolStr>,
    /// That of its file. Empty without one, and in a graph of format 5 or before.
    #[serde(default)]
    pub language: SmolStr,
    /// The line of its name; 0 without a file.
    pub line: u32,
    pub first_line: u32,
    pub signature_line: u32,
    pub last_line: u32,
    pub owner: Option<Vertex>,
    /// Its unit's folder.
    pub unit: Option<SmolStr>,
    pub flags: NodeFlags,
}

impl StoredNode {
    pub fn is_test(&self) -> bool {
        self.flags.contains(NodeFlags::TEST)
    }

    /// The name with its owners', as the id spells it.
    pub fn qualified_name(&self) -> &str {
        let rest = self.id.split_once("::").map_or("", |(_, rest)| rest);
        rest.rsplit_once(&format!("::{}", self.kind)).map_or(&self.name, |(qualified, _)| qualified)
    }
}

/// How much of a node a change has hit. A stronger reach crosses every edge that a weaker one does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reach {
    /// Reported, and the walk ends here.
    Last = 0,
    /// Only a method's slot, because an override was hit. Not reported.
    Slot = 1,
    Whole = 2,
    /// The node was itself changed.
    Seed = 3,
    /// As a gate: nothing passes.
    Never = 4,
}

impl Reach {
    /// An edge's gate and yield when it is crossed from effect to cause. A virtual call then needs the
    /// method with its overrides, and any other only the one body. An edge that can only be a walk's
    /// last step can then only be its first.
    pub fn backwards(gate: Self, yields: Self) -> (Self, Self) {
        let needed = match (gate, yields) {
            (Self::Seed | Self::Never, _) => Self::Never,
            (_, Self::Slot | Self::Last) => Self::Seed,
            _ => Self::Whole,
        };
        (needed, if gate == Self::Slot { Self::Seed } else { Self::Whole })
    }

    pub const fn from_code(code: u8) -> Option<Self> {
        match code {
            0 => Some(Self::Last),
            1 => Some(Self::Slot),
            2 => Some(Self::Whole),
            3 => Some(Self::Seed),
            4 => Some(Self::Never),
            _ => None,
        }
    }
}

/// What a stored edge is: one of the graph's, or a half of a join through a key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Tie {
    Edge(EdgeKind),
    /// From a node to the key that it serves.
    Serves,
    /// From a node to the key that it needs.
    Needs,
}

impl Tie {
    pub const fn code(self) -> u8 {
        match self {
            Self::Edge(kind) => kind.code(),
            Self::Serves => 61,
            Self::Needs => 62,
        }
    }

    pub fn from_code(code: u8) -> Option<Self> {
        [Self::Serves, Self::Needs]
            .into_iter()
            .find(|tie| tie.code() == code)
            .or(EdgeKind::from_code(code).map(Self::Edge))
    }

    /// Whether a change travels from the source to the target, rather than back.
    pub const fn flows_to_target(self) -> bool {
        match self {
            Self::Edge(kind) => matches!(kind.flow(), Flow::ToTarget | Flow::ToVirtualCallers),
            Self::Serves => true,
            Self::Needs => false,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct StoredEdge {
    pub source: Vertex,
    pub target: Vertex,
    pub tie: Tie,
    pub provenance: Provenance,
    pub flags: EdgeFlags,
    /// The reach that its cause must have for a change to cross.
    pub gate: Reach,
    /// The reach that its effect then has.
    pub yields: Reach,
    pub evidence: Evidence,
}

impl StoredEdge {
    /// Its ends in the direction that a change travels.
    pub const fn cause_and_effect(&self) -> (Vertex, Vertex) {
        if self.tie.flows_to_target() { (self.source, self.target) } else { (self.target, self.source) }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Evidence {
    pub sites: Vec<StoredSite>,
    /// The names that an import brings in. Of any other edge, the rules of models that made it.
    pub notes: Vec<SmolStr>,
}

/// In the source's own file the line counts from the source's first, so that edits above rewrite no edge.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StoredSite {
    /// `None` for the source's own.
    pub file: Option<SmolStr>,
    pub line: i32,
    pub column: u32,
}

/// The uses of one name in one file that made no edge.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Mention {
    pub name: SmolStr,
    pub calls: u32,
    pub other_uses: u32,
    /// The line of the first call, or else of the first use.
    pub line: u32,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct StoredGap {
    pub line: u32,
    pub reason: String,
    pub cause: GapCause,
}

/// A node with all that it owns. It is rewritten as a whole, and only when it differs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Record {
    pub node: StoredNode,
    pub about: About,
    /// The edges whose source it is.
    pub edges: Vec<StoredEdge>,
    /// Only a file has these.
    pub mentions: Vec<Mention>,
    /// Only a file has these.
    pub gaps: Vec<StoredGap>,
    pub unseen_callers: Vec<UnseenCaller>,
}

impl Record {
    /// One that owns nothing yet.
    pub fn new(node: StoredNode, about: About) -> Self {
        let (edges, mentions, gaps, unseen_callers) = Default::default();
        Self { node, about, edges, mentions, gaps, unseen_callers }
    }

    /// Of the node, and of what it owns in any order. A digest that differs from one build to another
    /// only makes the next run rewrite the rows.
    pub fn digests(&self) -> (i64, i64) {
        fn digest(value: &impl Hash) -> i64 {
            let mut hasher = Xxh3Default::new();
            value.hash(&mut hasher);
            hasher.finish() as i64
        }
        let (edges, mentions) = (self.edges.iter().map(digest), self.mentions.iter().map(digest));
        let (gaps, callers) = (self.gaps.iter().map(digest), self.unseen_callers.iter().map(digest));
        let owned = edges.chain(mentions).chain(gaps).chain(callers);
        (digest(&(&self.node, &self.about)), owned.fold(0, i64::wrapping_add))
    }
}

/// The little of a repository that linking reads: its units, and where it meets the outside by a
/// key that takes more than equality to match.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Surface {
    pub units: Vec<Unit>,
    /// From `blastline.toml`: each service's folder, by its name.
    pub names: BTreeMap<String, String>,
    pub ports: Vec<SurfaceNode>,
    pub messaging: Vec<Messaging>,
    /// Source files that were not read, counted by why.
    pub unread: BTreeMap<String, u32>,
    /// How many files with functions or types were read. A graph of format 5 or before does not say.
    pub read: Option<u32>,
    /// Each unit, with another that its code or manifest names, as places in `units`. Tests aside.
    pub dependencies: Vec<(u32, u32)>,
    #[serde(skip_serializing_if = "TestNotes::is_empty")]
    pub tests: TestNotes,
}

impl Surface {
    /// Whether a key of `unread` is the extension of a language that is not parsed, such as `.f90`.
    pub fn is_unknown_language(why: &str) -> bool {
        why.starts_with('.')
    }

    /// The share of its source files that were not read, from 0 to 1, if that is most of them.
    pub fn mostly_unread(&self) -> Option<f64> {
        let (read, unread) =
            (f64::from(self.read?), self.unread.values().copied().map(f64::from).sum::<f64>());
        (unread > read).then(|| unread / (read + unread))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SurfaceNode {
    pub node: StoredNode,
    pub port: Option<Port>,
    /// For a stand-in, the folders of the units whose own code uses it, tests aside.
    pub users: Vec<SmolStr>,
}

/// A `publishes` or `subscribes` edge.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Messaging {
    pub source: Vertex,
    pub topic: Vertex,
    pub kind: EdgeKind,
    pub provenance: Provenance,
    /// The folders of the units that run the source.
    pub users: Vec<SmolStr>,
}

/// A repository and one of its generations: the published one, unless another was asked for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Repository {
    pub number: u32,
    pub name: String,
    /// Where it was last indexed from.
    pub root: Option<String>,
    pub generation: i64,
    pub commit: Option<String>,
    /// Whether the generation also holds uncommitted work; `None` when git could not say.
    pub dirty: Option<bool>,
    pub indexed_at: DateTime<Utc>,
}
