//! Finds out which files changed, and parses those.
//!
//! Invariant: a file's size and time stand for its content only if that time was already
//! [`SETTLED`] when it was read. A later write within the clock's resolution would keep both.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use blastline_git::Git;
use blastline_model::FileFacts;
use blastline_model::unseen::UnreadFile;
use blastline_source::files::{self, Discovery, LeftOut, Reason, SourceFile};
use blastline_store::graph::{Answers, CachedFile, Digest, FileStamp, Head};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::{Error, Indexer, Result, Source, in_pool, workspace};

const SETTLED: Duration = Duration::from_secs(2);

/// The names, sizes and times of a repository's files.
pub(crate) struct DiskTree {
    pub discovery: Discovery,
    pub commit: Option<String>,
    /// A digest of all this, and of the settings.
    pub stamp: Digest,
    /// A digest of the sizes and times of source that is not parsed, which a SCIP index may describe.
    unparsed: Digest,
    /// The files that are not parsed, and are searched for names.
    searched: Vec<SourceFile>,
    walked_at: SystemTime,
}

/// A tree, with the digest of each file's content.
pub(crate) struct Scan {
    pub source: Source,
    /// Whether others may read the store, so that facts are locked before they go there.
    pub is_shared: bool,
    /// The store's cached facts, if they had to be unlocked.
    pub unlocked: Option<FxHashMap<String, CachedFile>>,
    pub head: Option<Head>,
    pub tree: DiskTree,
    /// One for each file of the tree.
    pub stamps: Vec<FileStamp>,
    /// The files whose content is not cached, by their place in the tree.
    pub parsed: BTreeMap<usize, FileFacts>,
    /// What the cache lacks.
    pub to_cache: Vec<(String, FileStamp, CachedFile)>,
    /// Files whose content is cached, under another time.
    pub to_restamp: Vec<(String, FileStamp)>,
    /// One for each of the tree's searched files.
    pub unread: Vec<UnreadFile>,
    /// As stored.
    pub answers: Answers,
    /// The configured services whose folders exist.
    pub names: BTreeMap<String, String>,
}

/// The files that an abandoned attempt parsed, by path, for the next attempt to reuse.
pub(crate) type Unstored = FxHashMap<String, (FileStamp, CachedFile)>;

#[derive(Default)]
struct Digester(blake3::Hasher);

impl Digester {
    fn add(&mut self, part: impl AsRef<[u8]>) -> &mut Self {
        self.0.update(&(part.as_ref().len() as u64).to_le_bytes()).update(part.as_ref());
        self
    }

    /// Starts with all that shapes a graph, apart from its files' contents.
    fn of_settings(source: &Source, left_out: &[LeftOut]) -> Self {
        let mut digester = Self::default();
        digester.add(source.extractor()).add(&source.name).add(source.scope.mode().name());
        source.config.services.iter().for_each(|(name, folder)| _ = digester.add(name).add(folder));
        left_out.iter().for_each(|it| _ = digester.add(&it.path).add(it.reason.name()));
        digester
    }

    fn finish(&self) -> Digest {
        self.0.finalize().into()
    }
}

fn nanoseconds(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i64)
}

/// Lists as left out the files that would be read, or be a gap, had git checked them out.
fn add_sparse(source: &Source, git: &Git, discovery: &mut Discovery) {
    let absent = git.outside_sparse_checkout().unwrap_or_default();
    let mut gate = source.scope.gate(&source.root);
    let absent = absent.into_iter().filter(|path| gate.reason_to_skip(path).is_none_or(Reason::is_gap));
    discovery.left_out.extend(absent.map(|path| LeftOut { path, reason: Reason::Sparse, is_folder: false }));
    discovery.left_out.sort();
}

impl DiskTree {
    pub async fn walk(source: &Source) -> Result<Self> {
        let source = source.clone();
        tokio::task::spawn_blocking(move || {
            let walked_at = SystemTime::now();
            let mut discovery =
                source.scope.discover(&source.root).map_err(|cause| Error::Failed(cause.to_string()))?;
            // A store inside the tree changes with every run.
            discovery.left_out.retain(|it| !workspace::is_store_file(&it.path));
            let git = workspace::git(&source.root);
            if let Some(git) = &git {
                add_sparse(&source, git, &mut discovery);
            }
            let mut unparsed = Digester::default();
            for file in discovery.left_out.iter().filter(|it| it.reason == Reason::UnparsedLanguage) {
                let Ok(metadata) = source.root.join(&file.path).metadata() else { continue };
                unparsed
                    .add(metadata.len().to_le_bytes())
                    .add(metadata.modified().map_or(0, nanoseconds).to_le_bytes());
            }
            let (unparsed, commit) = (unparsed.finish(), git.and_then(|git| git.find_commit("HEAD").ok()?));
            let mut stamp = Digester::of_settings(&source, &discovery.left_out);
            stamp
                .add(unparsed)
                .add(source.root.as_os_str().as_encoded_bytes())
                .add(commit.as_deref().unwrap_or_default());
            let searched = discovery.left_out.iter().filter(|it| files::may_name_code(&it.path, it.reason));
            let searched = searched.filter_map(|LeftOut { path, .. }| {
                let found = source.root.join(path).symlink_metadata().ok();
                let found = found.filter(|it| it.is_file() && it.len() <= files::MAX_NAMING_BYTES)?;
                Some(SourceFile { path: path.clone(), size: found.len(), modified: found.modified().ok()? })
            });
            let searched: Vec<_> = searched.collect();
            for file in discovery.files.iter().chain(&searched) {
                stamp
                    .add(&file.path)
                    .add(file.size.to_le_bytes())
                    .add(nanoseconds(file.modified).to_le_bytes());
            }
            Ok(Self { discovery, commit, stamp: stamp.finish(), unparsed, searched, walked_at })
        })
        .await?
    }

    fn trusted_time(&self, file: &SourceFile) -> Option<i64> {
        self.walked_at
            .duration_since(file.modified)
            .is_ok_and(|age| age > SETTLED)
            .then(|| nanoseconds(file.modified))
    }
}

enum Reading {
    Cached(FileStamp),
    Parsed(FileStamp, Box<FileFacts>, Option<CachedFile>),
    Unreadable,
}

fn read(
    (source, is_shared): (&Source, bool),
    tree: &DiskTree,
    file: &SourceFile,
    cached: Option<&FileStamp>,
    earlier: Option<&(FileStamp, CachedFile)>,
) -> Reading {
    let (size, modified) = (file.size as i64, tree.trusted_time(file));
    if let Some(&cached) =
        cached.filter(|it| it.size == size && it.modified.is_some() && it.modified == modified)
    {
        return Reading::Cached(cached);
    }
    let Ok(bytes) = std::fs::read(source.root.join(&file.path)) else { return Reading::Unreadable };
    let stamp = FileStamp { size, modified, digest: blake3::hash(&bytes).into() };
    if cached.is_some_and(|cached| cached.digest == stamp.digest) {
        return Reading::Cached(stamp);
    }
    if let Some(encoded) = earlier.filter(|it| it.0.digest == stamp.digest).map(|it| &it.1)
        && let Some(facts) = encoded.unlocked(&bytes).as_ref().unwrap_or(encoded).decode(&stamp.digest)
    {
        return Reading::Parsed(stamp, Box::new(facts), Some(encoded.clone()));
    }
    let mut facts = source.scope.extract(&file.path, &bytes);
    let encoded = CachedFile::encode(&mut facts, &stamp.digest).ok();
    let encoded = encoded.and_then(|it| if is_shared { it.locked(&bytes) } else { Some(it) });
    Reading::Parsed(stamp, Box::new(facts), encoded)
}

impl Indexer {
    pub(crate) async fn scan(
        &self,
        source: Source,
        head: Option<Head>,
        tree: DiskTree,
        earlier: Unstored,
    ) -> Result<Scan> {
        let (cached, answers) = match &head {
            Some(Head { repository, .. }) => {
                let mut reader = self.store.read_graph().await?;
                (
                    reader.stamps(repository.number, &source.extractor()).await?,
                    reader.answers(repository.number).await?,
                )
            }
            None => Default::default(),
        };
        let (progress, is_shared) = (self.progress().clone(), !self.has_own_store());
        progress.start(&format!("indexing {}", source.name), Some(tree.discovery.files.len() as u64));
        in_pool(move || {
            let readings = tree.discovery.files.par_iter().with_max_len(1).map(|file| {
                let reading =
                    read((&source, is_shared), &tree, file, cached.get(&file.path), earlier.get(&file.path));
                progress.advance(1);
                reading
            });
            let readings = readings.collect();
            let unread = tree.searched.par_iter().map(|SourceFile { path, .. }| {
                files::search_unread(path, &std::fs::read(source.root.join(path)).unwrap_or_default())
            });
            let unread = unread.collect();
            let (stamps, parsed, to_cache, to_restamp, names) = Default::default();
            let mut scan = Scan {
                source,
                is_shared,
                unlocked: None,
                head,
                tree,
                stamps,
                parsed,
                to_cache,
                to_restamp,
                unread,
                answers,
                names,
            };
            scan.record(readings, &cached);
            scan
        })
        .await
    }
}

impl Scan {
    fn record(&mut self, readings: Vec<Reading>, cached: &FxHashMap<String, FileStamp>) {
        let discovery = &mut self.tree.discovery;
        for (file, reading) in std::mem::take(&mut discovery.files).into_iter().zip(readings) {
            match reading {
                Reading::Unreadable => {
                    discovery.left_out.push(LeftOut {
                        path: file.path,
                        reason: Reason::Unreadable,
                        is_folder: false,
                    });
                    continue;
                }
                Reading::Cached(stamp) => {
                    self.to_restamp
                        .extend((cached.get(&file.path) != Some(&stamp)).then(|| (file.path.clone(), stamp)));
                    self.stamps.push(stamp);
                }
                Reading::Parsed(stamp, facts, encoded) => {
                    self.to_cache.extend(encoded.map(|encoded| (file.path.clone(), stamp, encoded)));
                    self.parsed.insert(self.stamps.len(), *facts);
                    self.stamps.push(stamp);
                }
            }
            discovery.files.push(file);
        }
    }

    /// The tree's stamp, if the next run can trust it. An unreadable file can become readable with no new time.
    pub fn trusted_stamp(&self) -> Option<Digest> {
        let is_all_read = self.tree.discovery.left_out.iter().all(|it| it.reason != Reason::Unreadable);
        let is_settled = self.stamps.iter().all(|stamp| stamp.modified.is_some())
            && self.tree.searched.iter().all(|file| self.tree.trusted_time(file).is_some());
        (is_all_read && is_settled).then_some(self.tree.stamp)
    }

    /// Whether every file still holds what was read from it.
    pub fn is_current(&self) -> bool {
        self.tree.discovery.files.par_iter().zip(&self.stamps).all(|(file, stamp)| {
            let path = self.source.root.join(&file.path);
            let Ok(now) = path.metadata() else { return false };
            let is_untouched = stamp.modified.is_some()
                && now.len() == file.size
                && now.modified().ok() == Some(file.modified);
            is_untouched || std::fs::read(path).is_ok_and(|bytes| blake3::hash(&bytes) == stamp.digest)
        })
    }

    pub fn into_unstored(self) -> Unstored {
        self.to_cache.into_iter().map(|(path, stamp, encoded)| (path, (stamp, encoded))).collect()
    }

    /// A digest of everything that the graph is built from.
    pub fn inputs(&self, answers: &Answers) -> Digest {
        let mut digester = Digester::of_settings(&self.source, &self.tree.discovery.left_out);
        self.tree
            .discovery
            .files
            .iter()
            .zip(&self.stamps)
            .for_each(|(file, stamp)| _ = digester.add(&file.path).add(stamp.digest));
        let mut namings = xxhash_rust::xxh3::Xxh3Default::new();
        self.unread.hash(&mut namings);
        digester.add(namings.finish().to_le_bytes());
        answers.iter().for_each(|((path, producer), blob)| _ = digester.add(path).add(producer).add(blob));
        if !answers.is_empty() {
            digester.add(self.tree.unparsed);
        }
        digester.finish()
    }

    /// The facts and digest of every file. One whose cached facts cannot be decoded is parsed again.
    pub fn take_facts(
        &mut self,
        cached: &FxHashMap<String, CachedFile>,
        decode: fn(&CachedFile, &Digest) -> Option<FileFacts>,
    ) -> (Vec<FileFacts>, Vec<Digest>) {
        self.unlocked = super::cache::unlocked(cached, &self.source.root);
        let cached = self.unlocked.as_ref().unwrap_or(cached);
        let files = &self.tree.discovery.files;
        let parsed: Vec<_> = (0..files.len()).map(|at| self.parsed.remove(&at)).collect();
        let all = parsed.into_par_iter().zip(files).zip(&self.stamps).map(|((parsed, file), stamp)| {
            if let Some(facts) = parsed.or_else(|| decode(cached.get(&file.path)?, &stamp.digest)) {
                return (facts, None);
            }
            match read((&self.source, self.is_shared), &self.tree, file, None, None) {
                Reading::Parsed(stamp, facts, encoded) => (*facts, Some((stamp, encoded))),
                Reading::Cached(_) | Reading::Unreadable => {
                    let stamp = FileStamp { modified: None, digest: Digest::default(), ..*stamp };
                    (self.source.scope.extract(&file.path, b""), Some((stamp, None)))
                }
            }
        });
        let (facts, redone): (Vec<_>, Vec<_>) = all.unzip();
        for (at, (stamp, encoded)) in
            redone.into_iter().enumerate().filter_map(|(at, redone)| Some((at, redone?)))
        {
            self.stamps[at] = stamp;
            self.to_cache.extend(encoded.map(|encoded| (files[at].path.clone(), stamp, encoded)));
        }
        (facts, self.stamps.iter().map(|stamp| stamp.digest).collect())
    }
}
