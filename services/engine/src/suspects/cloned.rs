//! The definitions that each commit of a clone changed.
//!
//! Only the files that the endpoint needs are compared, each read alone, so a commit costs a few
//! parses and no resolution of its tree.

use std::sync::Arc;

use blastline_change::edits::{self, Version, Versions};
use blastline_change::suspects::{Landed, Touched};
use blastline_git::{Commit, Git, Log, Status};
use blastline_index::in_pool;
use blastline_model::report::{Change, Gap};
use blastline_model::stored::Vertex;
use blastline_source::{files, tokens};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::unknown;
use crate::{Progress, Result};

/// `ends` holds the ids after which the range starts and at which it stops. `needed` holds the files to compare.
pub(super) async fn commits(
    git: Git,
    repo: &str,
    ends: [Option<String>; 2],
    needed: FxHashSet<String>,
    most: usize,
    progress: Arc<dyn Progress>,
    gaps: &mut Vec<Gap>,
) -> Result<Vec<Landed>> {
    let name = repo.to_owned();
    let (commits, is_cut) = in_pool(move || -> Result<_> {
        let [mut since, mut until] = ends;
        if let Some((old, new)) = since.as_ref().zip(until.as_ref())
            && git.is_ancestor(new, old)?
        {
            std::mem::swap(&mut since, &mut until);
        }
        let log = Log { since, until, limit: Some(most as u32), ..Log::default() };
        // Finding moves takes blobs, which a partial clone may lack.
        let mut commits = git.log(&Log { find_moves: true, ..log.clone() }).or_else(|_| git.log(&log))?;
        // The oldest commit of a shallow clone seems to add every file.
        let is_cut = commits.iter().any(|it| it.parents.is_empty()) && git.is_shallow()?;
        commits.retain(|it| !is_cut || !it.parents.is_empty());

        let moves = log.until.as_ref().and_then(|until| git.changes(until, "HEAD").ok()).unwrap_or_default();
        let mut latest: FxHashMap<_, _> =
            moves.into_iter().filter_map(|it| Some((it.previous_path?, it.path))).collect();
        let named = commits.into_iter().map(|commit| {
            let names: Vec<_> =
                commit.files.iter().map(|it| latest.get(&it.path).unwrap_or(&it.path).clone()).collect();
            latest.extend(
                commit
                    .files
                    .iter()
                    .zip(&names)
                    .filter_map(|(it, name)| Some((it.previous_path.clone()?, name.clone()))),
            );
            (commit, names)
        });
        let named: Vec<_> = named.collect();
        progress.start(&format!("reading the commits of {name}"), Some(named.len() as u64));
        let landed = named.into_par_iter().with_max_len(1).map(|(commit, names)| {
            let landed = compare(&git, &name, commit, names, &needed);
            progress.advance(1);
            landed
        });
        Ok((landed.collect(), is_cut))
    })
    .await??;
    gaps.extend(is_cut.then(|| {
        unknown(format!(
            "the clone of {repo} is shallow, and ends inside the range; run `git fetch --unshallow`"
        ))
    }));
    Ok(commits)
}

/// `names` holds what each of the commit's files is called now. One that cannot be read is known as a file only.
fn compare(git: &Git, repo: &str, commit: Commit, names: Vec<String>, needed: &FxHashSet<String>) -> Landed {
    let wanted = commit
        .files
        .iter()
        .zip(&names)
        .filter(|(it, name)| it.status != Status::Removed && needed.contains(*name));
    let wanted: Vec<_> = wanted.collect();
    let blobs = wanted.iter().flat_map(|(it, _)| {
        [
            format!("{}^:./{}", commit.id, it.previous_path.as_ref().unwrap_or(&it.path)),
            format!("{}:./{}", commit.id, it.path),
        ]
    });
    let blobs: Vec<_> = blobs.collect();
    let blobs = git.blobs(&Vec::from_iter(blobs.iter().map(String::as_str))).unwrap_or_default();
    let compared = wanted.iter().zip(blobs.chunks_exact(2)).filter_map(|((file, name), blobs)| {
        let read = |bytes: &Option<Vec<u8>>| version(repo, name, bytes.as_ref()?);
        let before = if file.status == Status::Added { None } else { Some(read(&blobs[0])?) };
        let versions = [Versions { before, after: Some(read(&blobs[1])?), ..Versions::default() }];
        let nodes = &versions[0].after.as_ref()?.nodes;
        let edits = edits::edits(&versions)
            .into_iter()
            .filter(|edit| !edit.is_inert && edit.change != Change::Removed);
        let touched = edits.filter_map(|edit| {
            let node = nodes.iter().find(|node| node.id == edit.id())?;
            Some(Touched {
                id: node.id.clone(),
                name: node.name.clone(),
                kind: node.kind,
                change: edit.change,
            })
        });
        Some(((*name).clone(), touched.collect()))
    });
    let definitions = compared.collect();
    let Commit { id, subject, author, time, .. } = commit;
    Landed { id, subject: Some(subject), author: Some(author), time: Some(time), files: names, definitions }
}

fn version(repo: &str, path: &str, bytes: &[u8]) -> Option<Version> {
    let facts = Some(files::extract(path, bytes)).filter(|facts| files::left_out(facts).is_none())?;
    let tokens = tokens::read(&files::decode(bytes)?.text, &facts);
    let graph = blastline_resolve::resolve(
        repo,
        &[facts],
        &blastline_source::CATALOG,
        &blastline_frameworks::Models::default(),
    );
    let vertices = Vec::from_iter((0..graph.nodes.len() as i64).map(Vertex));
    let nodes = blastline_graph::lower(&graph, &[], &vertices).into_iter().map(|record| record.node);
    Some(Version { path: path.to_owned(), tokens, nodes: nodes.filter(|node| node.file.is_some()).collect() })
}
