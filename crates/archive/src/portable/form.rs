//! The serde form of [`Portable`].
//!
//! Invariant: archives and older clients hold this form. A field may be added with a default; any
//! other change needs a new [`VERSION`], and this one must still be read.

use std::borrow::Cow;

use blastline_model::graph::{About, EdgeFlags, GapCause, NodeFlags};
use blastline_model::stored::{
    Evidence, Mention, Reach, Record, StoredEdge, StoredGap, StoredNode, StoredSite, Surface, Tie, Vertex,
};
use blastline_model::unseen::UnseenCaller;
use blastline_model::{NodeKind, Provenance};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smol_str::SmolStr;

use super::Portable;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Graph<'a, Records> {
    #[serde(deserialize_with = "known_version")]
    version: u32,
    repo: Cow<'a, str>,
    records: Records,
    others: Cow<'a, [SmolStr]>,
    removed: Option<Cow<'a, [SmolStr]>>,
    surface: Cow<'a, Surface>,
}

#[derive(Serialize, Deserialize)]
struct Node {
    id: SmolStr,
    kind: NodeKind,
    name: SmolStr,
    file: Option<SmolStr>,
    #[serde(default)]
    language: SmolStr,
    /// That of its name, its first, its signature's last and its last.
    lines: [u32; 4],
    owner: Option<Vertex>,
    unit: Option<SmolStr>,
    flags: u16,
    #[serde(default, skip_serializing_if = "is_blank")]
    about: About,
    edges: Vec<Edge>,
    /// Name, calls, other uses and line.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    mentions: Vec<(SmolStr, u32, u32, u32)>,
    /// Line, reason and cause.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    gaps: Vec<(u32, String, Cause)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    unseen_callers: Vec<UnseenCaller>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Cause {
    Named(GapCause),
    /// As archives of format 5 have it.
    IsUnread(bool),
}

impl From<Cause> for GapCause {
    fn from(cause: Cause) -> Self {
        match cause {
            Cause::Named(cause) => cause,
            Cause::IsUnread(true) => Self::Unread,
            Cause::IsUnread(false) => Self::Statement,
        }
    }
}

fn is_blank(about: &About) -> bool {
    *about == About::default()
}

/// Target; the stored codes of tie, provenance, flags, gate and yield; sites; notes.
#[derive(Serialize, Deserialize)]
struct Edge(Vertex, (u8, u8, u16, u8, u8), Vec<(Option<SmolStr>, i32, u32)>, Vec<SmolStr>);

/// Records are converted one at a time, so that a graph is never in memory twice.
struct Writing<'a>(&'a [Record]);

#[derive(Deserialize)]
#[serde(try_from = "Node")]
struct Read(Record);

fn known_version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        VERSION => Ok(VERSION),
        found => Err(D::Error::custom(format!(
            "its records are of version {found}, and this Blastline reads version {VERSION}"
        ))),
    }
}

impl Serialize for Portable {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let graph = Graph {
            version: VERSION,
            repo: Cow::Borrowed(&self.repo),
            records: Writing(&self.records),
            others: Cow::Borrowed(&self.others),
            removed: self.removed.as_deref().map(Cow::Borrowed),
            surface: Cow::Borrowed(&self.surface),
        };
        graph.serialize(serializer)
    }
}

impl Serialize for Writing<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(Node::from))
    }
}

impl<'de> Deserialize<'de> for Portable {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let graph = Graph::<Vec<Read>>::deserialize(deserializer)?;
        let records = graph.records.into_iter().zip(0..).map(|(Read(mut record), place)| {
            record.node.vertex = Vertex(place);
            record.edges.iter_mut().for_each(|edge| edge.source = Vertex(place));
            record
        });
        let portable = Self {
            repo: graph.repo.into_owned(),
            records: records.collect(),
            others: graph.others.into_owned(),
            removed: graph.removed.map(Cow::into_owned),
            surface: graph.surface.into_owned(),
        };
        portable.checked().map_err(D::Error::custom)
    }
}

impl From<&Record> for Node {
    fn from(Record { node, about, edges, mentions, gaps, unseen_callers }: &Record) -> Self {
        let edges = edges.iter().map(|it| {
            let codes =
                (it.tie.code(), it.provenance.code(), it.flags.bits(), it.gate as u8, it.yields as u8);
            let sites = it.evidence.sites.iter().map(|site| (site.file.clone(), site.line, site.column));
            Edge(it.target, codes, sites.collect(), it.evidence.notes.clone())
        });
        Self {
            id: node.id.clone(),
            kind: node.kind,
            name: node.name.clone(),
            file: node.file.clone(),
            language: node.language.clone(),
            lines: [node.line, node.first_line, node.signature_line, node.last_line],
            owner: node.owner,
            unit: node.unit.clone(),
            flags: node.flags.bits(),
            about: about.clone(),
            edges: edges.collect(),
            mentions: mentions.iter().map(|it| (it.name.clone(), it.calls, it.other_uses, it.line)).collect(),
            gaps: gaps.iter().map(|it| (it.line, it.reason.clone(), Cause::Named(it.cause))).collect(),
            unseen_callers: unseen_callers.clone(),
        }
    }
}

impl TryFrom<Node> for Read {
    type Error = String;

    fn try_from(node: Node) -> Result<Self, String> {
        let Node { id, kind, name, file, language, lines, owner, unit, flags, about, .. } = node;
        let Node { edges, mentions, gaps, unseen_callers, .. } = node;
        let Some(edges) = edges.into_iter().map(Edge::read).collect() else {
            return Err(format!("`{id}` has an edge of an unknown kind"));
        };
        let ([line, first_line, signature_line, last_line], vertex) = (lines, Vertex(0));
        let flags = NodeFlags::from_bits_truncate(flags);
        let mentions = mentions.into_iter().map(|(name, calls, other_uses, line)| Mention {
            name,
            calls,
            other_uses,
            line,
        });
        let gaps =
            gaps.into_iter().map(|(line, reason, cause)| StoredGap { line, reason, cause: cause.into() });
        let node = StoredNode {
            vertex,
            id,
            kind,
            name,
            file,
            language,
            line,
            first_line,
            signature_line,
            last_line,
            owner,
            unit,
            flags,
        };
        let (mentions, gaps) = (mentions.collect(), gaps.collect());
        Ok(Self(Record { node, about, edges, mentions, gaps, unseen_callers }))
    }
}

impl Edge {
    fn read(self) -> Option<StoredEdge> {
        let Self(target, (tie, provenance, flags, gate, yields), sites, notes) = self;
        let sites = sites.into_iter().map(|(file, line, column)| StoredSite { file, line, column });
        Some(StoredEdge {
            source: Vertex(0),
            target,
            tie: Tie::from_code(tie)?,
            provenance: Provenance::from_code(provenance)?,
            flags: EdgeFlags::from_bits_truncate(flags),
            gate: Reach::from_code(gate)?,
            yields: Reach::from_code(yields).filter(|&reach| reach != Reach::Never)?,
            evidence: Evidence { sites: sites.collect(), notes },
        })
    }
}
