//! The commits of a range in a clone, and what each did to the range's leads.
//!
//! Only the files that hold a lead are compared, each read alone, so a commit costs a few parses and no
//! resolution of its tree.

use std::collections::BTreeMap;

use blastline_change::differences::LineTrail;
use blastline_change::edits::{self, Names, Version, Versions};
use blastline_change::suspects::{self, FileStory, KnownChanges, Landed, Lead, Touch};
use blastline_git::{Commit, FileChange, Git, Log, Status};
use blastline_model::stored::Vertex;
use blastline_source::{files, tokens};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Progress, Result, clean_text};

pub(super) struct Commits {
    git: Git,
    /// Newest first, each with what its files are called at `head`.
    commits: Vec<(Commit, Vec<String>)>,
    /// The commits that the whole range's diff lies between.
    pub base: String,
    pub head: String,
    /// Whether the range has more commits than were asked for.
    pub has_more: bool,
    /// Whether a shallow clone ends inside it.
    pub is_shallow: bool,
}

/// A file that holds leads.
#[derive(Default)]
struct LeadFile {
    leads: Vec<usize>,
    /// Its text at each end of the range.
    base: String,
    head: String,
}

impl Commits {
    /// `ends` holds the ids after which the range starts and at which it stops.
    pub fn read(git: Git, [mut since, until]: [Option<String>; 2], most: usize) -> Result<Self> {
        let mut head = git.commit(until.as_deref().unwrap_or("HEAD"))?;
        // A rollback takes commits away, and is as much a change.
        if let Some(since) = &mut since
            && until.is_some()
            && git.is_ancestor(&head, since)?
        {
            std::mem::swap(since, &mut head);
        }
        let log = Log { since, until: Some(head.clone()), limit: Some(most as u32 + 1), ..Log::default() };
        // Finding moves takes blobs, which a partial clone may lack.
        let mut commits = git.log(&Log { find_moves: true, ..log.clone() }).or_else(|_| git.log(&log))?;
        let has_more = commits.len() > most;
        commits.truncate(most);
        let oldest = commits.last().map(|it| it.parents.first().unwrap_or(&it.id).clone());
        // The oldest commit of a shallow clone seems to add every file.
        let is_shallow = commits.iter().any(|it| it.parents.is_empty()) && git.is_shallow()?;
        commits.retain(|it| !is_shallow || !it.parents.is_empty());
        let base = log.since.filter(|_| !has_more).or(oldest).unwrap_or_else(|| head.clone());

        let mut latest = FxHashMap::<String, String>::default();
        let named = commits.into_iter().map(|commit| {
            let names: Vec<_> =
                commit.files.iter().map(|it| latest.get(&it.path).unwrap_or(&it.path).clone()).collect();
            let moves = commit.files.iter().zip(&names);
            latest.extend(moves.filter_map(|(it, name)| Some((it.previous_path.clone()?, name.clone()))));
            (commit, names)
        });
        Ok(Self { commits: named.collect(), git, base, head, has_more, is_shallow })
    }

    /// Each commit, known by its files alone.
    pub fn by_files(&self) -> Vec<Landed> {
        let landed = self.commits.iter().map(|(commit, names)| Landed {
            id: commit.id.clone(),
            subject: Some(commit.subject.clone()),
            author: Some(commit.author.clone()),
            time: Some(commit.time),
            is_first: commit.parents.is_empty(),
            files: names.clone(),
            changes: KnownChanges::Files,
        });
        landed.collect()
    }

    /// Each commit with its touches. The first has none, since the range's diff starts from it.
    pub fn blamed(&self, repo: &str, leads: &[Lead], progress: &dyn Progress) -> Result<Vec<Landed>> {
        progress.start(&format!("reading the commits of {repo}"), Some(self.commits.len() as u64));
        let files = self.lead_files(leads)?;
        let touches = self.commits.par_iter().with_max_len(1).map(|(commit, names)| {
            let wanted = commit.files.iter().zip(names).filter(|_| !commit.parents.is_empty());
            let wanted: Vec<_> =
                wanted.filter_map(|(file, name)| Some((file, &**name, files.get(name)?))).collect();
            let touches = self.touches(repo, commit, &wanted, leads);
            progress.advance(1);
            touches
        });
        let mut touches = touches.collect::<Result<Vec<_>>>()?;
        suspects::mark_undone(&mut touches);

        // What no edit explains, such as an endpoint of a file that moved, falls to all who changed its file.
        let explained: FxHashSet<_> = touches.iter().flatten().map(|it| it.lead).collect();
        for ((_, names), touches) in self.commits.iter().zip(&mut touches) {
            let held = names.iter().filter_map(|name| files.get(name)).flat_map(|file| &file.leads);
            touches.extend(held.filter(|lead| !explained.contains(*lead)).map(|&lead| Touch::of_file(lead)));
        }
        let with_touches = |(commit, touches): (Landed, _)| match commit.is_first {
            true => commit,
            false => Landed { changes: KnownChanges::Diff(touches), ..commit },
        };
        Ok(self.by_files().into_iter().zip(touches).map(with_touches).collect())
    }

    /// By each one's name at the head.
    fn lead_files(&self, leads: &[Lead]) -> Result<BTreeMap<String, LeadFile>> {
        let changes = self.git.changes(&self.base, &self.head)?;
        let moves = changes.iter().filter_map(|it| Some((it.previous_path.as_deref()?, it.path.as_str())));
        let new_names: FxHashMap<_, _> = moves.clone().collect();
        let old_names: FxHashMap<_, _> = moves.map(|(old, new)| (new, old)).collect();
        let mut files = BTreeMap::<String, LeadFile>::new();
        for (at, lead) in leads.iter().enumerate() {
            for path in lead.files().map(|path| new_names.get(path.as_str()).copied().unwrap_or(path)) {
                files.entry(path.to_owned()).or_default().leads.push(at);
            }
        }
        let names = files.keys().flat_map(|path| {
            let old = old_names.get(path.as_str()).copied().unwrap_or(path);
            [format!("{}:./{old}", self.base), format!("{}:./{path}", self.head)]
        });
        let blobs = self.blobs(names)?;
        for (file, blobs) in files.values_mut().zip(blobs.chunks_exact(2)) {
            file.leads.dedup();
            (file.base, file.head) = (text(&blobs[0]), text(&blobs[1]));
        }
        Ok(files)
    }

    fn blobs(&self, names: impl Iterator<Item = String>) -> Result<Vec<Option<Vec<u8>>>> {
        let names: Vec<_> = names.collect();
        Ok(self.git.blobs(&Vec::from_iter(names.iter().map(String::as_str)))?)
    }

    /// Each wanted file comes with its name at the head. One that cannot be parsed gives no touch.
    fn touches(
        &self,
        repo: &str,
        commit: &Commit,
        wanted: &[(&FileChange, &str, &LeadFile)],
        leads: &[Lead],
    ) -> Result<Vec<Touch>> {
        let blobs = self.blobs(wanted.iter().flat_map(|(it, ..)| {
            [
                format!("{}^:./{}", commit.id, it.previous_path.as_ref().unwrap_or(&it.path)),
                format!("{}:./{}", commit.id, it.path),
            ]
        }))?;
        let compared =
            wanted.iter().zip(blobs.chunks_exact(2)).filter_map(|(&(change, name, file), blobs)| {
                let side = |at: usize, lacking: Status| match change.status == lacking {
                    true => Some((None, Names::default())),
                    false => version(repo, name, blobs[at].as_ref()?)
                        .map(|(version, names)| (Some(version), names)),
                };
                let ((before, was), (after, is)) = (side(0, Status::Added)?, side(1, Status::Removed)?);
                let story = FileStory {
                    leads: &file.leads,
                    to_base: LineTrail::new(&text(&blobs[0]), &file.base),
                    to_head: LineTrail::new(&text(&blobs[1]), &file.head),
                };
                Some((Versions { before, after, names: [was, is], ..Versions::default() }, story))
            });
        let (versions, stories): (Vec<_>, Vec<_>) = compared.unzip();
        Ok(suspects::touches(&edits::details(&versions), &stories, leads))
    }
}

fn text(blob: &Option<Vec<u8>>) -> String {
    blob.as_deref().map(clean_text).unwrap_or_default()
}

fn version(repo: &str, path: &str, bytes: &[u8]) -> Option<(Version, Names)> {
    let facts = Some(files::extract(path, bytes)).filter(|facts| files::left_out(facts).is_none())?;
    let tokens = tokens::read(&files::decode(bytes)?.text, &facts);
    let names = facts.code.as_ref().map(Names::of).unwrap_or_default();
    let graph = blastline_resolve::resolve(
        repo,
        &[facts],
        &blastline_source::CATALOG,
        &blastline_frameworks::Models::default(),
    );
    let vertices = Vec::from_iter((0..graph.nodes.len() as i64).map(Vertex));
    let nodes = blastline_graph::lower(&graph, &[], &vertices).into_iter().map(|record| record.node);
    let nodes = nodes.filter(|node| node.file.is_some()).collect();
    Some((Version { path: path.to_owned(), tokens, nodes }, names))
}
