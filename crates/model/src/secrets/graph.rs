//! The names in a graph that were made from the source's strings.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{host, is_public, request_path, route_path, topic, without_tokens, without_urls};
use crate::graph::{CodeGraph, Node, NodeFlags};
use crate::{Key, NodeKind, Port};

/// Takes secrets out of requests, routes, topics, names that hold a URL, and gaps. It runs once the
/// graph is resolved, so that whatever matches within a repository has matched in full.
pub fn hide_in(graph: &mut CodeGraph) {
    let (mut old_ids, mut routes) = (FxHashMap::default(), Vec::new());
    for (place, node) in graph.nodes.iter_mut().enumerate() {
        if node.port.is_none() && !node.name.contains("://") {
            continue;
        }
        let old_id = node.id.clone();
        if let Some(renaming) = hide_in_port(node) {
            routes.extend((node.kind == NodeKind::Route).then_some(renaming));
        }
        // A runner picks a test by its exact title.
        if node.name.contains("://") && !node.flags.contains(NodeFlags::TEST) {
            let name = node.name.clone();
            rename(node, &name, &without_urls(&name));
        }
        if node.id != old_id {
            old_ids.insert(place, old_id);
        }
    }
    // A handler that is written in place is named after its route, and so is all that it holds.
    for (place, node) in graph.nodes.iter_mut().enumerate() {
        for (old, new) in &routes {
            if node.id.contains(old) {
                old_ids.entry(place).or_insert_with(|| node.id.clone());
                rename(node, old, new);
            }
        }
    }
    tell_apart(&mut graph.nodes, old_ids);
    for gap in graph.gaps.iter_mut().filter(|gap| gap.reason.contains("://")) {
        gap.reason = without_urls(&gap.reason);
    }
}

/// Gives the text of the key that changed, before and after.
fn hide_in_port(node: &mut Node) -> Option<(String, String)> {
    let (mut public_host, mut details) = (None, Vec::new());
    let (text, hidden) = match node.port.as_deref_mut()? {
        Port::Needs(need) => {
            let Key::Http { method, path } = &mut need.key else { return None };
            let hidden = request_path(need.host.as_deref(), path);
            if let Some(name) = need.host.as_mut().filter(|name| is_public(name)) {
                details.push((name.clone(), host(name)));
                *name = host(name);
                public_host = Some(format!("{method} {name}"));
            }
            // A hint is a variable's name, or the string by which a setting was looked up.
            for hint in &mut need.hints {
                let hidden = without_tokens(&without_urls(hint));
                if *hint != hidden {
                    details.push((std::mem::replace(hint, hidden.clone()), hidden));
                }
            }
            (path, hidden)
        }
        Port::Serves(Key::Http { path, .. }) => {
            let hidden = route_path(path);
            (path, hidden)
        }
        Port::Serves(Key::Topic { name, .. }) => {
            let hidden = topic(name);
            (name, hidden)
        }
        Port::Serves(_) | Port::Forwards(_) => return None,
    };
    let renaming = (*text != hidden).then(|| (std::mem::replace(text, hidden.clone()), hidden));
    renaming.iter().chain(&details).for_each(|(old, new)| rename(node, old, new));
    // Of a request that goes outside, the host is all that a reader can use.
    if let Some(name) = public_host {
        node.name = name.into();
    }
    renaming
}

fn rename(node: &mut Node, old: &str, new: &str) {
    // What comes before is the repository and the path.
    let start = node.id.find("::").unwrap_or(node.id.len());
    node.id = format!("{}{}", &node.id[..start], node.id[start..].replace(old, new));
    node.name = node.name.replace(old, new).into();
}

/// Numbers the nodes that differed only in what is now hidden, in the order of their old ids.
fn tell_apart(nodes: &mut [Node], old_ids: FxHashMap<usize, String>) {
    if old_ids.is_empty() {
        return;
    }
    let kinds: FxHashSet<_> = old_ids.keys().map(|&place| nodes[place].kind).collect();
    let kept = nodes
        .iter()
        .enumerate()
        .filter(|(place, it)| kinds.contains(&it.kind) && !old_ids.contains_key(place));
    let mut counts: FxHashMap<_, u32> = kept.map(|(_, node)| (node.id.clone(), 1)).collect();
    let mut renamed: Vec<_> = old_ids.into_iter().map(|(place, old_id)| (old_id, place)).collect();
    renamed.sort_unstable();
    for (_, place) in renamed {
        let id = &mut nodes[place].id;
        let count = counts.entry(id.clone()).or_default();
        *count += 1;
        if *count > 1 {
            *id = format!("{id}::~{count}");
        }
    }
}
