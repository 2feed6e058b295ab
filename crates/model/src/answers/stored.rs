//! The form in which answers are kept.
//!
//! Invariant: these types are a stored format, written field by field in order. Changing one needs a
//! new format version in the engine, which keeps reading the old one.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::graph::Position;
use crate::manifest::Ecosystem;
use crate::{EdgeKind, Key, NodeKind};

/// The BLAKE3 hash of a file's bytes.
pub type Digest = [u8; 32];

/// A node's id, hashed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NodeKey(u64);

impl NodeKey {
    pub fn of(id: &str) -> Self {
        Self(xxh3_64(id.as_bytes()))
    }
}

/// All that one producer said about one file.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileAnswers {
    /// The content that it was said of.
    pub digest: Digest,
    /// A digest of the language server's configuration; under another, the questions are asked again.
    pub setup: u64,
    /// Whether the search for edges that syntax missed has covered this content.
    pub searched: bool,
    /// Sorted by position.
    pub sites: Vec<SiteAnswer>,
    pub findings: Vec<Finding>,
    /// The names by which other packages know the file's definitions.
    pub exports: Vec<(NodeKey, Symbol)>,
    /// The definitions of a file that is not parsed.
    pub outline: Option<Outline>,
}

impl FileAnswers {
    /// Puts answers that came in any order into the stored one.
    pub fn sort(&mut self) {
        self.sites.sort_by_key(|answer| answer.position);
        self.findings.sort_unstable();
        self.findings.dedup();
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SiteAnswer {
    pub position: Position,
    /// The site's `lookup` when it was asked about.
    pub lookup: u64,
    pub verdict: Verdict,
}

/// What a name refers to.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Verdict {
    /// The producer could not say. Kept so that it is not asked again.
    Unknown,
    /// These definitions; several for a union.
    Nodes(Vec<NodeKey>),
    /// A local, a parameter, or anything else in the repository that is not a node.
    Local,
    /// Something outside the repository.
    Outside,
    /// A definition in another package, which another index may hold.
    Package(Symbol),
}

impl Verdict {
    pub fn nodes(keys: impl IntoIterator<Item = NodeKey>) -> Self {
        let mut keys = Vec::from_iter(keys);
        keys.sort_unstable();
        keys.dedup();
        Self::Nodes(keys)
    }
}

/// An edge at a place where syntax saw no site.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Finding {
    pub position: Position,
    pub source: NodeKey,
    #[serde(with = "edge_kind")]
    pub kind: EdgeKind,
    pub target: Verdict,
    /// For an edge between types or methods, [`NodeTable::shape`](super::NodeTable::shape) at the time.
    pub shape: Option<u64>,
}

/// A definition as other packages name it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Symbol {
    #[serde(with = "ecosystem")]
    pub ecosystem: Ecosystem,
    pub module: String,
    pub name: String,
}

impl Symbol {
    pub fn key(&self) -> Key {
        Key::Symbol { ecosystem: self.ecosystem, module: self.module.clone(), name: self.name.clone() }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outline {
    pub language: String,
    pub lines: u32,
    pub nodes: Vec<OutlineNode>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct OutlineNode {
    /// What follows `repo:path::` in its id.
    pub id_in_file: String,
    pub name: String,
    #[serde(with = "node_kind")]
    pub kind: NodeKind,
    pub position: Position,
    pub first_line: u32,
    pub last_line: u32,
    /// A place in [`Outline::nodes`].
    pub owner: Option<u32>,
    pub is_test: bool,
}

impl OutlineNode {
    pub fn id(&self, repo: &str, path: &str) -> String {
        format!("{repo}:{path}::{}", self.id_in_file)
    }
}

/// Writes an enum's stable code rather than its place in the declaration.
macro_rules! by_code {
    ($module:ident, $enum:ident) => {
        mod $module {
            use serde::{Deserialize, Deserializer, Serializer, de::Error};

            pub fn serialize<S: Serializer>(value: &super::$enum, out: S) -> Result<S::Ok, S::Error> {
                out.serialize_u8(value.code())
            }

            pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<super::$enum, D::Error> {
                super::$enum::from_code(u8::deserialize(input)?).ok_or_else(|| Error::custom("unknown code"))
            }
        }
    };
}

by_code!(edge_kind, EdgeKind);
by_code!(node_kind, NodeKind);
by_code!(ecosystem, Ecosystem);
