//! What the readers of XML manifests share.

use blastline_model::Problem;
use roxmltree::{Document, Node};

use crate::files::document::syntax_error;

/// The parser recurses, so a file with this many open elements is refused.
const MAX_DEPTH: usize = 128;

pub(in crate::files) fn parse<'a>(text: &'a str, problems: &mut Vec<Problem>) -> Option<Document<'a>> {
    if is_too_deep(text) {
        problems.push(Problem { line: 1, reason: format!("nested more than {MAX_DEPTH} deep") });
        return None;
    }
    Document::parse(text).map_err(|error| problems.push(syntax_error("XML", error.pos().row))).ok()
}

fn is_too_deep(text: &str) -> bool {
    let mut depth = 0usize;
    text.split('<').skip(1).any(|tag| {
        let is_empty = tag.split('>').next().is_some_and(|inside| inside.ends_with('/'));
        if tag.starts_with('/') {
            depth = depth.saturating_sub(1);
        } else if !is_empty && !tag.starts_with(['!', '?']) {
            depth += 1;
        }
        depth > MAX_DEPTH
    })
}

pub(super) fn child<'a, 'input>(node: Node<'a, 'input>, name: &str) -> Option<Node<'a, 'input>> {
    node.children().find(|child| child.tag_name().name() == name)
}

pub(super) fn child_text<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    child(node, name)?.text().map(str::trim)
}
