//! Ties what one commit edited to the leads of its range.
//!
//! A commit's files are read alone, which is quick but does not give every definition the id that it has in
//! the whole graph: an inline handler's holds a prefix from another file, and a later commit may rename
//! anything. So where ids differ, lines are followed to the ends of the range.

use std::ops::Range;

use blastline_model::NodeKind;
use blastline_model::report::Change;
use blastline_model::stored::StoredNode;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::Lead;
use crate::differences::LineTrail;
use crate::edits::{Detail, Manner, Part};

/// What one commit did to one lead.
#[derive(Debug, Clone)]
pub struct Touch {
    /// The lead's place among those of the range.
    pub lead: usize,
    /// `None` if the commit is only known to have changed the lead's file.
    pub edit: Option<(Change, Manner)>,
    /// The lines that it wrote, as the range's last revision numbers them.
    pub lines: Vec<u32>,
    pub new_words: FxHashSet<SmolStr>,
    balance: i64,
    /// Whether another commit of the range undoes it, or it undoes another.
    pub is_undone: bool,
}

/// How a commit's two versions of a file relate to those at the ends of its range.
pub struct FileStory<'a> {
    /// The places of the leads that are in the file, at either end.
    pub leads: &'a [usize],
    /// From the version before the commit to the range's first.
    pub to_base: LineTrail,
    /// From the commit's version to the range's last.
    pub to_head: LineTrail,
}

/// `files` is in the order in which the details' files were compared.
pub fn touches(details: &[Detail], files: &[FileStory<'_>], leads: &[Lead]) -> Vec<Touch> {
    let mut touches = Vec::new();
    for detail in details {
        let old = detail.before.as_ref().map(|part| Followed::new(part, &files[part.file], |it| &it.to_base));
        let new = detail.after.as_ref().map(|part| Followed::new(part, &files[part.file], |it| &it.to_head));

        let mut places: Vec<_> = old.iter().chain(&new).flat_map(|it| it.file.leads).copied().collect();
        places.sort_unstable();
        places.dedup();
        places.retain(|&at| {
            let sides = [(&old, &leads[at].before), (&new, &leads[at].after)];
            // What one commit adds, a later one may edit, so an id is looked for at both ends.
            let has_id = |node: &StoredNode| old.iter().chain(&new).any(|it| it.part.node.id == node.id);
            sides.into_iter().any(|(own, node)| {
                node.as_ref()
                    .is_some_and(|node| has_id(node) || own.as_ref().is_some_and(|it| it.edits(node)))
            })
        });
        touches.extend(places.into_iter().map(|lead| Touch {
            lead,
            edit: Some((detail.change, detail.manner)),
            lines: new.as_ref().map(|it| it.lines.clone()).unwrap_or_default(),
            new_words: detail.new_words.clone(),
            balance: detail.balance,
            is_undone: false,
        }));
    }
    touches
}

/// Marks each edit and its undoing. `commits` is newest first, so an edit that is then made again still counts.
pub fn mark_undone(commits: &mut [Vec<Touch>]) {
    let mut standing = FxHashMap::<(usize, i64), &mut Touch>::default();
    for touch in commits.iter_mut().rev().flatten().filter(|it| it.balance != 0) {
        match standing.remove(&(touch.lead, touch.balance.wrapping_neg())) {
            Some(earlier) => (earlier.is_undone, touch.is_undone) = (true, true),
            None => _ = standing.insert((touch.lead, touch.balance), touch),
        }
    }
}

impl Touch {
    pub fn of_file(lead: usize) -> Self {
        Self {
            lead,
            edit: None,
            lines: Vec::new(),
            new_words: FxHashSet::default(),
            balance: 0,
            is_undone: false,
        }
    }
}

/// One side of an edit, with its lines as the nearer end of the range numbers them.
struct Followed<'a> {
    part: &'a Part,
    file: &'a FileStory<'a>,
    declared_at: Range<u32>,
    lines: Vec<u32>,
}

impl<'a> Followed<'a> {
    fn new(part: &'a Part, file: &'a FileStory<'a>, trail: fn(&'a FileStory<'a>) -> &'a LineTrail) -> Self {
        let mut stretches: Vec<_> = part.lines.iter().map(|&line| trail(file).follow(line)).collect();
        stretches.dedup();
        let lines = stretches.into_iter().flatten().collect();
        Self { part, file, declared_at: trail(file).follow(part.node.line), lines }
    }

    /// Whether this is the node under another id, or else the code around a node that only the whole graph has.
    fn edits(&self, node: &StoredNode) -> bool {
        let (own, extent) = (&self.part.node, node.first_line..=node.last_line);
        let length = |it: &StoredNode| it.last_line.saturating_sub(it.first_line);
        let is_around =
            node.kind != NodeKind::File && (own.kind == NodeKind::File || length(own) > length(node));
        own.kind == node.kind && self.declared_at.contains(&node.line)
            || is_around && self.lines.iter().any(|line| extent.contains(line))
    }
}
