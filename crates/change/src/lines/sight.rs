//! What mapping by line cannot see.
//!
//! Without the head's source nobody knows which routes, topics and signatures it has. So only an
//! edit inside the body of a function is in sight, and only if that function has no part in setting
//! the program up: `app.use(router)` may stand in a body too.

use std::collections::{BTreeMap, BTreeSet};

use blastline_model::NodeKind;
use blastline_model::skipped::PathClass;
use blastline_model::stored::{StoredNode, Vertex};

use super::extends_block;
use crate::patch::{FilePatch, Touch};
use crate::{Level, Rule};

/// Why a finding could be hidden, the most telling first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unseen {
    /// The lines were looked up in another commit's graph.
    OtherCommit,
    NotIndexed,
    Contract,
    /// It may decide which endpoints and topics there are. This matters most if any is in use.
    Wiring,
    /// Its users may have to follow. This matters if it has any.
    Signature,
}

#[derive(Debug, Clone, Default)]
pub struct Sight {
    /// Each with the first file that it applies to.
    pub unseen: BTreeMap<Unseen, String>,
    /// The functions that are edited inside their bodies, tests aside.
    pub bodies: BTreeSet<Vertex>,
}

impl Sight {
    pub fn note(&mut self, unseen: Unseen, path: &str) {
        self.unseen.entry(unseen).or_insert_with(|| path.to_owned());
    }

    /// `nodes` holds those of the patch's file in the base.
    pub(super) fn add(&mut self, patch: &FilePatch<'_>, class: PathClass, nodes: &[StoredNode]) {
        let path = patch.path();
        if nodes.is_empty() {
            if class.is_always_read {
                self.note(if patch.before.is_some() { Unseen::NotIndexed } else { Unseen::Wiring }, path);
            }
            return;
        }
        let is_idle = |node: &StoredNode| {
            node.is_test() || matches!(node.kind, NodeKind::Package | NodeKind::StyleRule)
        };
        let mut definitions = nodes.iter().filter(|it| it.kind != NodeKind::File || it.is_test()).peekable();
        let may_wire = definitions.peek().is_none() || !definitions.all(is_idle);
        let (touches, is_moved) = (patch.touches(), patch.before != patch.after);
        if class.declares_contracts && (is_moved || !touches.is_empty()) {
            self.note(Unseen::Contract, path);
        }

        let (mut is_outside, mut is_reshaped) = (is_moved, is_moved && patch.after.is_some());
        for touch in &touches {
            match body_around(nodes, touch) {
                Some(function) if function.is_test() => {}
                Some(function) => {
                    let body = function.signature_line + 1..=function.last_line;
                    is_outside |= nodes.iter().any(|it| it.kind.is_operation() && body.contains(&it.line));
                    self.bodies.insert(function.vertex);
                }
                None => {
                    let line = touch.lines.start;
                    let is_in_signature = nodes.iter().any(|it| it.line < line && line <= it.signature_line);
                    is_outside = true;
                    is_reshaped |= patch.after.is_some() && (is_in_signature || !touch.lines.is_empty());
                }
            }
        }
        if is_outside && may_wire {
            self.note(Unseen::Wiring, path);
        }
        if is_reshaped {
            self.note(Unseen::Signature, path);
        }
    }
}

/// The innermost function whose body holds the whole of an edit.
fn body_around<'a>(nodes: &'a [StoredNode], touch: &Touch) -> Option<&'a StoredNode> {
    let first = touch.lines.start;
    let last = if extends_block(nodes, touch) {
        first.saturating_sub(1)
    } else {
        first.max(touch.lines.end.saturating_sub(1))
    };
    let holds = |it: &&StoredNode| it.kind.is_callable() && it.signature_line < first && last <= it.last_line;
    let function = nodes.iter().filter(holds).max_by_key(|it| it.first_line)?;
    let is_nested_definition = |it: &StoredNode| {
        it.line > function.signature_line && it.first_line <= last && first <= it.signature_line.max(it.line)
    };
    (nesting(&touch.removed) == nesting(&touch.added) && !nodes.iter().any(is_nested_definition))
        .then_some(function)
}

/// What a text leaves open. An edit that changes this can swallow the code below it.
fn nesting(text: &str) -> [isize; 5] {
    let count = |mark: &str| text.matches(mark).count().cast_signed();
    [
        count("{") - count("}"),
        count("/*") - count("*/"),
        count("`") % 2,
        count("\"\"\"") % 2,
        count("'''") % 2,
    ]
}

impl Unseen {
    pub fn rule(self, path: &str) -> Rule {
        let doubt = match self {
            Self::OtherCommit => format!("the lines of `{path}` may lie elsewhere in its base"),
            Self::NotIndexed => format!("the graph lacks `{path}`"),
            Self::Contract => format!("its edit of `{path}` may break a contract"),
            Self::Wiring => format!("its edit of `{path}` may remove, move or open an endpoint or topic"),
            Self::Signature => format!("its edit of `{path}` may leave callers behind"),
        };
        Rule {
            name: "mapped_by_line".to_owned(),
            level: Level::Unknown,
            reason: format!(
                "the patch was judged without its source, and {doubt}; run `blastline impact` in a checkout"
            ),
        }
    }
}
