//! Resolves a tree with the memos that the published generation left. A *memo* lists the lookups behind
//! a file's result. While they give the same answers, the file is *recalled*: it is not resolved again.
//!
//! Invariant: a file is recalled only if its published records are right as they stand. Its memo
//! vouches for what its own code says, and its [shape](shapes) for what the rest of the repository
//! says of it. Every other file is written out in full and compared with the store.
//!
//! Checked by `incremental::stored::every_stored_row_matches_a_rebuild`.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::sync::OnceLock;

use blastline_model::FileFacts;
use blastline_model::code::Code;
use blastline_model::graph::{CodeGraph, Edge, FileIndex, Node};
use blastline_model::stored::Vertex;
use blastline_model::unseen::UnreadFile;
use blastline_resolve::{Files, Load, Memos};
use blastline_store::graph::{CachedFile, Digest, Head, Memo};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use crate::scan::Scan;
use crate::{Config, Progress, Result, Silent, units};

const HEADER: &str = "/header";
const TYPES: &str = "/types";

/// Says which generation the memos go with.
#[derive(Serialize, Deserialize)]
struct Header {
    extractor: String,
    generation: i64,
    inputs: Vec<u8>,
    /// By a hash of the path.
    files: Vec<(u64, Placement)>,
}

/// How a file stands in the published graph.
#[derive(Default, Serialize, Deserialize)]
struct Placement {
    shape: u64,
    /// Those of its nodes, in order.
    vertices: Vec<Vertex>,
}

/// What a run starts from, and then what it leaves.
#[derive(Default)]
pub(crate) struct Recall {
    memos: Memos,
    /// One for each file; none at all when there was nothing to recall.
    placements: Vec<Option<Placement>>,
}

/// A graph's edge set, and the shape of each of its files.
pub(crate) struct Merged {
    pub edges: Vec<Edge>,
    pub shapes: Vec<u64>,
}

impl Merged {
    pub fn of(graph: &CodeGraph, digests: &[Digest]) -> Self {
        let edges = graph.edges();
        Self { shapes: shapes(graph, &edges, digests), edges }
    }
}

/// Each file's cached facts and digest, and its whole code once that has been asked for.
struct Undecoded<'a>(Vec<(Option<&'a CachedFile>, &'a Digest, OnceLock<Code>)>);

impl Load for Undecoded<'_> {
    fn code(&self, file: usize) -> &Code {
        let (cached, digest, code) = &self.0[file];
        let decode = || cached.as_ref()?.decode(digest)?.code;
        code.get_or_init(|| decode().expect("the checksum that held for the outline covers the pools"))
    }
}

impl Recall {
    /// Memos of any other generation or build are ignored.
    pub fn decode(stored: &FxHashMap<String, Memo>, scan: &Scan) -> Self {
        let paths: Vec<_> = scan.tree.discovery.files.iter().map(|file| file.path.as_str()).collect();
        Self::for_files(stored, scan.head.as_ref(), &scan.source.extractor(), &paths)
    }

    /// The same for any list of files, in order.
    pub fn for_files(
        stored: &FxHashMap<String, Memo>,
        head: Option<&Head>,
        extractor: &str,
        paths: &[&str],
    ) -> Self {
        let header = stored.get(HEADER).and_then(Memo::decode::<Header>).filter(|header| {
            let published = head.map(|head| (head.repository.generation, &head.inputs));
            header.extractor == extractor && published == Some((header.generation, &header.inputs))
        });
        let Some(header) = header else { return Self::default() };
        let mut placed: FxHashMap<_, _> = header.files.into_iter().collect();
        let placements: Vec<_> = paths.iter().map(|path| placed.remove(&xxh3_64(path.as_bytes()))).collect();
        // Memos hold only for the same set of files, so any file added or deleted voids them all.
        if !placed.is_empty() || placements.iter().any(Option::is_none) {
            return Self::default();
        }
        let memos = paths.par_iter().map(|&path| stored.get(path)?.decode());
        Self {
            memos: Memos { files: memos.collect(), types: stored.get(TYPES).and_then(Memo::decode) },
            placements,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.placements.is_empty()
    }

    /// `cached` has the whole code of each of `facts` that is an outline.
    pub fn resolve(
        &mut self,
        scan: &mut Scan,
        facts: &[FileFacts],
        cached: &FxHashMap<String, CachedFile>,
        progress: &dyn Progress,
    ) -> (CodeGraph, Option<Merged>) {
        let digests: Vec<Digest> = scan.stamps.iter().map(|stamp| stamp.digest).collect();
        let unlocked = scan.unlocked.take();
        let cached = unlocked.as_ref().unwrap_or(cached);
        let source = (scan.source.name.as_str(), &scan.source.config);
        let (graph, merged, names) =
            self.resolve_files(source, (facts, &scan.unread), &digests, cached, progress);
        scan.names = names;
        (graph, merged)
    }

    /// The same for any files. It also gives the configured services whose folders exist.
    pub fn resolve_files(
        &mut self,
        (repo, config): (&str, &Config),
        (facts, unread): (&[FileFacts], &[UnreadFile]),
        digests: &[Digest],
        cached: &FxHashMap<String, CachedFile>,
        progress: &dyn Progress,
    ) -> (CodeGraph, Option<Merged>, BTreeMap<String, String>) {
        let load = Undecoded(
            facts
                .iter()
                .zip(digests)
                .map(|(it, digest)| (cached.get(&it.path), digest, OnceLock::new()))
                .collect(),
        );
        let contents: Vec<_> = digests.iter().map(|digest| xxh3_64(digest)).collect();
        let files = Files { facts, contents: &contents, load: &load, unread };

        let mut progress = progress;
        loop {
            let mut graph = blastline_resolve::update(
                repo,
                files,
                &blastline_source::CATALOG,
                &config.models,
                &mut self.memos,
            );
            blastline_model::secrets::hide_in(&mut graph);
            let names = units::add_configured(&mut graph, config, progress);
            if graph.recalled.is_empty() {
                return (graph, None, names);
            }
            let merged = Merged::of(&graph, digests);
            let is_placed = |file: usize| {
                self.placements[file].as_ref().is_some_and(|it| it.shape == merged.shapes[file])
            };
            if graph.recalled.keys().all(|file| is_placed(file.get())) {
                return (graph, Some(merged), names);
            }
            // A change elsewhere altered a recalled file's edges, so that file must be resolved after all.
            for (file, memo) in self.memos.files.iter_mut().enumerate() {
                let is_right = graph.recalled.contains_key(&FileIndex::new(file)) && is_placed(file);
                memo.iter_mut().filter(|_| !is_right).for_each(|memo| memo.forget_output());
            }
            progress = &Silent;
        }
    }

    /// The vertex of each node that lies in a recalled file.
    pub fn vertices(&self, graph: &CodeGraph) -> Vec<Option<Vertex>> {
        let mut left: Vec<_> = graph.files.iter().map(|_| [].iter()).collect();
        for file in graph.recalled.keys() {
            left[file.get()] =
                self.placements[file.get()].as_ref().map_or([].iter(), |it| it.vertices.iter());
        }
        graph.nodes.iter().map(|node| left[node.file?.get()].next().copied()).collect()
    }

    /// The memos that this run made or changed. The header is not among them.
    pub fn encode(self, graph: &CodeGraph) -> Result<Vec<(String, Memo)>> {
        let files = self.memos.files.into_par_iter().zip(&graph.files).filter_map(|(memo, file)| {
            Some(Memo::encode(&memo.filter(|it| it.is_new())?).map(|memo| (file.path.clone(), memo)))
        });
        let mut encoded = files.collect::<Result<Vec<_>, _>>()?;
        if let Some(types) = self.memos.types.filter(|it| it.is_new()) {
            encoded.push((TYPES.to_owned(), Memo::encode(&types)?));
        }
        Ok(encoded)
    }
}

/// The memo that ties the others to a generation that is about to be published.
pub(crate) fn header(
    graph: &CodeGraph,
    shapes: &[u64],
    vertices: &[Vertex],
    (extractor, generation, inputs): (String, i64, Digest),
) -> Result<(String, Memo)> {
    let placed = graph.files.iter().zip(shapes);
    let mut files: Vec<_> = placed
        .map(|(file, &shape)| (xxh3_64(file.path.as_bytes()), Placement { shape, vertices: Vec::new() }))
        .collect();
    for (node, &vertex) in graph.nodes.iter().zip(vertices) {
        node.file.into_iter().for_each(|file| files[file.get()].1.vertices.push(vertex));
    }
    Ok((HEADER.to_owned(), Memo::encode(&Header { extractor, generation, inputs: inputs.into(), files })?))
}

/// Each file's *shape*: a digest of its bytes and its records, without the positions of its own sites.
fn shapes(graph: &CodeGraph, edges: &[Edge], digests: &[Digest]) -> Vec<u64> {
    let mut hasher = Xxh3Default::new();
    let mut digest = |parts: &dyn Fn(&mut Xxh3Default)| {
        hasher.reset();
        parts(&mut hasher);
        hasher.finish()
    };
    // What an edge's rule takes from its ends.
    let ends: Vec<_> = (graph.nodes.iter())
        .map(|it| mix(xxh3_64(it.id.as_bytes()), u64::from(it.flags.bits()) << 8 | u64::from(it.kind.code())))
        .collect();
    let mut shapes: Vec<_> = digests.iter().map(|digest| xxh3_64(digest)).collect();
    // A SCIP index can add files that were not read.
    shapes.resize(graph.files.len(), 0);
    for (node, &end) in graph.nodes.iter().zip(&ends) {
        // Spelled out, so that a new field must be given its place.
        let Node { id: _, kind: _, flags: _, name, file, extent, owner, unit, port, about } = node;
        let Some(file) = file else { continue };
        let (owner, unit) = (owner.map(|it| ends[it.get()]), unit.map(|it| &graph.units[it.get()].folder));
        let own = digest(&|hasher| (end, name, extent, owner, unit, port, about).hash(hasher));
        shapes[file.get()] = mix(shapes[file.get()], own);
    }
    for edge in edges {
        let Some(file) = graph.node(edge.source).file else { continue };
        let [low, high] = edge.flags.bits().to_le_bytes();
        let codes = u32::from_le_bytes([edge.kind.code(), edge.provenance.code(), low, high]);
        let mut own = mix(mix(ends[edge.source.get()], codes.into()), ends[edge.target.get()]);
        for (elsewhere, at) in edge.sites.iter().filter(|site| site.0 != file) {
            own = digest(&|hasher| (own, &graph.file(*elsewhere).path, at).hash(hasher));
        }
        // A node added to any file can reorder the edges, so the digest must not depend on their order.
        shapes[file.get()] = shapes[file.get()].wrapping_add(own);
    }
    for gap in &graph.gaps {
        let own = digest(&|hasher| (gap.line, &gap.reason).hash(hasher));
        shapes[gap.file.get()] = mix(shapes[gap.file.get()], own);
    }
    for (node, caller) in &graph.unseen_callers {
        let Some(file) = graph.node(*node).file else { continue };
        let own = digest(&|hasher| (ends[node.get()], caller).hash(hasher));
        shapes[file.get()] = mix(shapes[file.get()], own);
    }
    shapes
}

fn mix(left: u64, right: u64) -> u64 {
    xxh3_64(&(u128::from(left) << 64 | u128::from(right)).to_le_bytes())
}
