//! Reads a MyBatis mapper: SQL statements in XML, each of which is the method of its id.

use blastline_model::declared::{Address, Resource, Scope};
use blastline_model::graph::Extent;
use blastline_model::{EdgeKind, FileFacts, NodeKind, paths};
use roxmltree::Node;
use rustc_hash::FxHashMap;

use crate::files::manifests::xml;

const FAMILY: &str = "mapper";
/// The attributes by which one part of a mapper names another.
const REFERENCES: [&str; 4] = ["refid", "resultMap", "extends", "select"];
/// Fragments may include each other, in a circle too.
const MAX_INCLUDES: u32 = 32;

/// Whether an XML file lies where mappers do.
pub(super) fn may_be_at(path: &str) -> bool {
    let stem = paths::stem(path).to_ascii_lowercase();
    ["mapper", "dao"].iter().any(|it| stem.ends_with(it))
        || paths::is_under(path, &["resources", "mapper", "mappers", "mybatis"])
}

pub(super) fn read(text: &str, facts: &mut FileFacts) {
    if !text.contains("<mapper") || !text.contains("namespace") {
        return;
    }
    let text = without_doctype(text);
    let Some(document) = xml::parse(&text, &mut facts.problems) else { return };
    let root = document.root_element();
    let Some(namespace) = root.attribute("namespace").filter(|_| root.has_tag_name("mapper")) else { return };
    let line_ends: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
    let line = |offset: usize| 1 + line_ends.partition_point(|&end| end < offset) as u32;
    let address = |id: &str| {
        let name = if id.contains('.') { id.to_owned() } else { format!("{namespace}.{id}") };
        Address::new(FAMILY, Scope::ANYWHERE, name)
    };
    let parts = || root.children().filter_map(|part| Some((part.attribute("id")?, part)));
    let fragments: FxHashMap<_, _> = parts().filter(|(_, part)| part.has_tag_name("sql")).collect();

    let out = &mut facts.declarations;
    for (id, part) in parts() {
        let is_statement = matches!(part.tag_name().name(), "select" | "insert" | "update" | "delete");
        let kind = if is_statement { NodeKind::Procedure } else { NodeKind::Resource };
        let extent = Extent::lines(line(part.range().start), line(part.range().end));
        let resource = out.add(Resource::new(kind, id, extent).at(address(id)));
        for node in part.descendants() {
            for named in REFERENCES.iter().filter_map(|&it| node.attribute(it)).flat_map(|it| it.split(',')) {
                out.refer(resource, EdgeKind::DependsOn, address(named.trim()), line(node.range().start));
            }
        }
        if is_statement {
            let mut sql = String::new();
            spell(part, &fragments, &mut { MAX_INCLUDES }, &mut sql);
            out.schema.uses.extend(super::keys(&sql).into_iter().map(|key| (resource, key)));
            out.schema.methods.push((resource, namespace.to_owned()));
        }
    }
}

/// Every mapper names a DTD, which the parser refuses. Lines keep their numbers.
fn without_doctype(text: &str) -> String {
    let declaration =
        text.find("<!DOCTYPE").and_then(|start| Some(&text[start..=start + text[start..].find('>')?]));
    declaration
        .map_or_else(|| text.to_owned(), |it| text.replacen(it, &"\n".repeat(it.matches('\n').count()), 1))
}

/// A statement's SQL with all its optional parts. `<where>` and `<set>` stand for their keywords.
fn spell(
    part: Node<'_, '_>,
    fragments: &FxHashMap<&str, Node<'_, '_>>,
    includes: &mut u32,
    sql: &mut String,
) {
    for node in part.descendants() {
        let words = match node.tag_name().name() {
            keyword @ ("where" | "set") => Some(keyword),
            _ if node.is_text() => node.text(),
            _ => node.attribute("prefix").filter(|it| it.chars().all(char::is_alphabetic)),
        };
        sql.push_str(words.unwrap_or_default());
        sql.push(' ');
        if let Some(&fragment) = node.attribute("refid").and_then(|id| fragments.get(id.rsplit('.').next()?))
            && *includes > 0
        {
            *includes -= 1;
            spell(fragment, fragments, includes, sql);
        }
    }
}
