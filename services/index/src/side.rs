//! The graph of one side of a diff, which is never published.
//!
//! Invariant: it is the graph that indexing those files would give. Cached facts stand in for a file
//! only by its content's digest, so whatever is stored, the side is the same.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use blastline_archive::Portable;
use blastline_change::Side;
use blastline_frameworks::Models;
use blastline_model::graph::{CodeGraph, FileIndex};
use blastline_model::stored::{Record, Repository, StoredNode, Surface, Vertex};
use blastline_model::{FileFacts, paths};
use blastline_source::files::{self, IndexScope, MAX_FILE_BYTES, Reason};
use blastline_store::graph::{Answers, CachedFile, Digest, FileStamp, GraphReader, Head, Memo};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::checkout::{Checkout, Content, ContentTree};
use crate::recall::{Merged, Recall};
use crate::{Config, Error, Indexer, Result, Silent, boxed, cache, extractor, summary};

type Stamps = FxHashMap<String, FileStamp>;

/// What a store has of a repository, all from one snapshot. Empty without a store.
#[derive(Default)]
pub struct Stored {
    held: Option<(GraphReader, Repository)>,
    head: Option<Head>,
    extractor: String,
    /// The work tree, whose files unlock their cached facts.
    root: PathBuf,
    pub stamps: Arc<Stamps>,
    pub surface: Surface,
    inputs: Option<Arc<Inputs>>,
}

/// What resolution can take from the store.
#[derive(Default)]
pub struct Inputs {
    cached: FxHashMap<String, CachedFile>,
    answers: Answers,
    memos: FxHashMap<String, Memo>,
    /// What the memos must go with.
    head: Option<Head>,
    extractor: String,
}

/// A side's graph. Where files were recalled, it lacks their edges, and is only a change to the stored one.
pub struct Resolved {
    pub graph: Portable,
    /// The files that were not recalled, if any was.
    written: Option<FxHashSet<String>>,
}

/// The files of a side that are read, in order.
pub struct Listing {
    files: Vec<Listed>,
    scope: IndexScope,
    services: BTreeMap<String, String>,
    models: Models,
    unread: BTreeMap<String, u32>,
    /// The files that are not parsed, and are searched for names.
    searched: Vec<(String, Content)>,
}

struct Listed {
    path: String,
    content: Content,
    digest: Digest,
    /// Kept if the store has no facts for them.
    bytes: Option<Vec<u8>>,
}

impl Stored {
    #[boxed]
    pub async fn read(
        indexer: Option<&Indexer>,
        name: &str,
        scope: &IndexScope,
        models: &Models,
    ) -> Result<Self> {
        let Some(indexer) = indexer else { return Ok(Self::default()) };
        let mut reader = indexer.store().read_graph().await?;
        let Some(head) = reader.head(name).await? else { return Ok(Self::default()) };
        let repository = head.repository.clone();
        let extractor = extractor(scope, models);
        let stamps = Arc::new(reader.stamps(repository.number, &extractor).await?);
        let surface = reader.surface(&repository).await?;
        Ok(Self {
            held: Some((reader, repository)),
            head: Some(head),
            extractor,
            root: indexer.root().to_owned(),
            stamps,
            surface,
            inputs: None,
        })
    }

    /// Whether the graph was built from this commit's checkout, with no uncommitted work.
    pub fn is_of(&self, commit: &str) -> bool {
        self.held
            .as_ref()
            .is_some_and(|(_, it)| it.commit.as_deref() == Some(commit) && it.dirty == Some(false))
    }

    /// The published generation, if it was built from exactly these files and settings.
    pub fn generation_of(&self, side: &Listing) -> Option<i64> {
        let has_files = |folder: &String| {
            side.files.iter().any(|it| paths::inside(folder, paths::folder(&it.path)).is_some())
        };
        let names = side.services.iter().filter_map(|(name, folder)| {
            Some((name.clone(), paths::join("", &folder.replace('\\', "/")).filter(has_files)?))
        });
        let is_same = side.files.len() == self.stamps.len()
            && side
                .files
                .iter()
                .all(|it| self.stamps.get(&it.path).is_some_and(|stamp| stamp.digest == it.digest))
            && BTreeMap::from_iter(names) == self.surface.names;
        self.held
            .as_ref()
            .filter(|_| is_same && !side.files.is_empty())
            .map(|(_, repository)| repository.generation)
    }

    #[boxed]
    pub async fn inputs(&mut self) -> Result<Arc<Inputs>> {
        if let Some((reader, repository)) = self.held.as_mut().filter(|_| self.inputs.is_none()) {
            let cached = reader.cached_files(repository.number, &self.extractor).await?;
            let root = self.root.clone();
            let cached = super::in_pool(move || cache::unlocked(&cached, &root).unwrap_or(cached)).await?;
            let answers = reader.answers(repository.number).await?;
            // Stored answers are laid over every site, so each must be written out.
            let memos = if answers.is_empty() {
                reader.memos(repository.number).await?
            } else {
                FxHashMap::default()
            };
            let (head, extractor) = (self.head.clone(), self.extractor.clone());
            self.inputs = Some(Arc::new(Inputs { cached, answers, memos, head, extractor }));
        }
        Ok(self.inputs.clone().unwrap_or_default())
    }

    /// What to lay over the store to see a side.
    #[boxed]
    pub async fn side(&mut self, Resolved { graph, written }: Resolved) -> Result<Side> {
        let Some((written, head)) = written.zip(self.head.clone()) else {
            return Ok(Side::Graph(Box::new(graph)));
        };
        let is_written =
            |record: &Record| record.node.file.as_deref().is_none_or(|path| written.contains(path));
        let kept: FxHashSet<_> =
            graph.records().iter().filter(|it| is_written(it)).map(|it| &it.node.id).collect();
        let before = self.nodes_in(written.iter().cloned().collect()).await?.into_iter().map(|node| node.id);
        let part = graph.part(is_written, before.filter(|id| !kept.contains(id)).collect());
        Ok(Side::Over(head.repository.generation, Box::new(part)))
    }

    #[boxed]
    pub async fn nodes_in(&mut self, paths: Vec<String>) -> Result<Vec<StoredNode>> {
        let Some((reader, repository)) = &mut self.held else { return Ok(Vec::new()) };
        let mut nodes = reader.nodes_in_files(paths).await?;
        nodes.retain(|node| node.vertex.repo() == Some(repository.number));
        Ok(nodes)
    }
}

impl Listing {
    pub fn new(
        checkout: &Checkout,
        tree: &ContentTree,
        skipped: &BTreeMap<String, Reason>,
        scope: IndexScope,
        services: BTreeMap<String, String>,
        models: Models,
        stamps: &Stamps,
    ) -> Result<Self> {
        let files =
            tree.iter().filter(|(_, content)| !matches!(content, Content::Link(_) | Content::Submodule(_)));
        let (mut listed, mut unknown, mut left_out) = (Vec::new(), Vec::new(), Vec::new());
        for (path, content) in files {
            if let Some(&reason) = skipped.get(path) {
                left_out.push((path.as_str(), reason));
                continue;
            }
            let seen = checkout.metadata(path, content).and_then(|it| {
                Some((
                    it.len() as i64,
                    Some(it.modified().ok()?.duration_since(UNIX_EPOCH).ok()?.as_nanos() as i64),
                ))
            });
            match stamps.get(path).filter(|stamp| seen == Some((stamp.size, stamp.modified))) {
                Some(stamp) => listed.push(Listed {
                    path: path.clone(),
                    content: content.clone(),
                    digest: stamp.digest,
                    bytes: None,
                }),
                None => unknown.push((path.as_str(), content)),
            }
        }
        for (&(path, content), bytes) in unknown.iter().zip(checkout.read(&unknown, MAX_FILE_BYTES)?) {
            match bytes {
                None => left_out.push((path, Reason::Unreadable)),
                Some(bytes) if bytes.len() as u64 > MAX_FILE_BYTES => left_out.push((path, Reason::TooLarge)),
                Some(bytes) => {
                    let digest = blake3::hash(&bytes).into();
                    let bytes = stamps.get(path).is_none_or(|stamp| stamp.digest != digest).then_some(bytes);
                    listed.push(Listed { path: path.to_owned(), content: content.clone(), digest, bytes });
                }
            }
        }
        listed.sort_unstable_by(|left, right| left.path.cmp(&right.path));
        let searched = left_out.iter().filter(|&&(path, reason)| files::may_name_code(path, reason));
        let searched = searched.map(|&(path, _)| (path.to_owned(), tree[path].clone())).collect();
        let mut unread = BTreeMap::new();
        let whys =
            left_out.into_iter().filter_map(|(path, reason)| summary::why_unread(path, reason, scope.mode()));
        whys.for_each(|why| *unread.entry(why).or_default() += 1);
        Ok(Self { files: listed, scope, services, models, unread, searched })
    }

    /// The whole graph.
    pub fn resolve(self, repo: &str, checkout: &Checkout, inputs: &Inputs) -> Result<Portable> {
        Ok(self.resolve_with(Recall::default(), repo, checkout, inputs)?.graph)
    }

    /// Resolves only the files that its difference from the stored graph can affect.
    pub fn update(self, repo: &str, checkout: &Checkout, inputs: &Inputs) -> Result<Resolved> {
        let paths: Vec<_> = self.files.iter().map(|file| file.path.as_str()).collect();
        let recall = Recall::for_files(&inputs.memos, inputs.head.as_ref(), &inputs.extractor, &paths);
        self.resolve_with(recall, repo, checkout, inputs)
    }

    fn resolve_with(
        self,
        mut recall: Recall,
        repo: &str,
        checkout: &Checkout,
        inputs: &Inputs,
    ) -> Result<Resolved> {
        let decode = if recall.is_empty() { CachedFile::decode } else { CachedFile::decode_outline };
        let facts_of = |file: &Listed| -> Result<FileFacts> {
            if let Some(bytes) = &file.bytes {
                return Ok(self.scope.extract(&file.path, bytes));
            }
            if let Some(facts) = inputs.cached.get(&file.path).and_then(|cached| decode(cached, &file.digest))
            {
                return Ok(facts);
            }
            let bytes = checkout.read(&[(&file.path, &file.content)], MAX_FILE_BYTES)?.pop().flatten();
            Ok(self.scope.extract(&file.path, &bytes.unwrap_or_default()))
        };
        let facts = self.files.par_iter().with_max_len(1).map(facts_of).collect::<Result<Vec<_>>>()?;
        let digests: Vec<_> = self.files.iter().map(|file| file.digest).collect();
        let searched: Vec<_> = self.searched.iter().map(|(path, content)| (path.as_str(), content)).collect();
        let unread = searched.par_iter().zip(checkout.read(&searched, files::MAX_NAMING_BYTES)?);
        let unread: Vec<_> =
            unread.map(|((path, _), bytes)| files::search_unread(path, &bytes.unwrap_or_default())).collect();
        let config = Config { services: self.services, models: self.models, ..Config::default() };
        let (mut graph, merged, names) =
            recall.resolve_files((repo, &config), (&facts, &unread), &digests, &inputs.cached, &Silent);
        crate::answers::apply_to(&checkout.root, &mut graph, &digests, &mut inputs.answers.clone());
        let Some(Merged { edges, .. }) = merged else {
            return Ok(Resolved { graph: portable(&graph, names, self.unread)?, written: None });
        };

        let is_written = |file: &FileIndex| !graph.recalled.contains_key(file);
        let in_written: Vec<_> =
            graph.nodes.iter().map(|node| node.file.as_ref().is_none_or(is_written)).collect();
        let written = (0..graph.files.len())
            .map(FileIndex::new)
            .filter(is_written)
            .map(|it| graph.file(it).path.clone());
        let written = Some(written.collect());
        graph.sites.retain(|site| in_written[site.source.get()]);
        let own: Vec<_> = edges.iter().filter(|edge| in_written[edge.source.get()]).cloned().collect();
        let places = Vec::from_iter((0..graph.nodes.len() as i64).map(Vertex));
        let records = blastline_graph::lower(&graph, &own, &places);
        let surface =
            Surface { names, unread: self.unread, ..blastline_graph::surface(&graph, &edges, &records) };
        let unsound = |problem| Error::Failed(format!("the graph of `{repo}` is unsound: {problem}"));
        Ok(Resolved { graph: Portable::whole(repo, records, surface).map_err(unsound)?, written })
    }
}

/// A whole resolved side, to lay over a generation or to send. `names` and `unread` are the
/// [`Surface`]'s.
fn portable(
    graph: &CodeGraph,
    names: BTreeMap<String, String>,
    unread: BTreeMap<String, u32>,
) -> Result<Portable> {
    let (edges, places) = (graph.edges(), Vec::from_iter((0..graph.nodes.len() as i64).map(Vertex)));
    let records = blastline_graph::lower(graph, &edges, &places);
    let surface = Surface { names, unread, ..blastline_graph::surface(graph, &edges, &records) };
    Portable::whole(&graph.repo, records, surface)
        .map_err(|problem| Error::Failed(format!("the graph of `{}` is unsound: {problem}", graph.repo)))
}
