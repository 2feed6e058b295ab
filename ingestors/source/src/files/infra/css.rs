//! Style sheets: imports, rules and custom properties.

use std::sync::LazyLock;

use blastline_model::declared::{Address, Bundle, Declarations, Resource, ResourceIndex, Scope, Target};
use blastline_model::{EdgeKind, FileFacts, NodeKind, paths};
use regex::Regex;
use tree_sitter::Node;

use super::beside;
use super::syntax::{self, children, descendants, extent, line};

const MAX_NAME_LETTERS: usize = 80;

pub(in crate::files) fn read(text: &str, facts: &mut FileFacts) {
    // The grammar lacks much of what tools add to CSS, and recovers well, so its errors are no gaps.
    let mut problems = Vec::new();
    let Some(tree) = syntax::parse(tree_sitter_css::LANGUAGE, "CSS", text, &mut problems) else {
        facts.problems.extend(problems);
        return;
    };
    if text.matches('{').count() != text.matches('}').count() {
        facts.problems.extend(problems);
    }
    let out = &mut facts.declarations;
    let mut bundle = Bundle::default();
    // The rules around the current node, each with where it ends and whether it has styled anything yet.
    let mut rules: Vec<(ResourceIndex, usize, bool)> = Vec::new();
    for node in descendants(tree.root_node()) {
        while rules.pop_if(|(_, end, _)| *end <= node.start_byte()).is_some() {}
        let source = text.get(node.byte_range()).unwrap_or_default();
        match node.kind() {
            "import_statement" if let Some(places) = imported(&facts.path, source) => {
                // Importing a sheet applies all its rules, which `imports` alone would not carry.
                for kind in [EdgeKind::Imports, EdgeKind::DependsOn] {
                    out.refer(None, kind, Target::File(places.clone()), line(node));
                }
                bundle.includes.push(places);
            }
            "at_rule" if let Some(rest) = source.strip_prefix("@property") => {
                add_property(out, rest.split('{').next().unwrap_or(rest).trim(), node);
            }
            "rule_set" | "keyframes_statement" => {
                let heading = source
                    .split('{')
                    .next()
                    .unwrap_or(source)
                    .split_whitespace()
                    .collect::<Vec<_>>()
                    .join(" ");
                let name: String = heading.chars().take(MAX_NAME_LETTERS).collect();
                let address = Address::new(
                    "css rule",
                    Scope::Path(facts.path.clone()),
                    out.resources.len().to_string(),
                );
                rules.push((
                    out.add(Resource::new(NodeKind::StyleRule, name, extent(node)).at(address)),
                    node.end_byte(),
                    false,
                ));
            }
            "declaration" => {
                let name =
                    children(node).first().and_then(|it| text.get(it.byte_range())).unwrap_or_default();
                let user = if name.starts_with("--") {
                    Some(add_property(out, name, node))
                } else if let Some((rule, _, has_styled)) = rules.last_mut() {
                    if let Some(address) = out.resource(*rule).address.clone().filter(|_| !*has_styled) {
                        out.refer(None, EdgeKind::DependsOn, address, line(node));
                    }
                    *has_styled = true;
                    Some(*rule)
                } else {
                    None
                };
                refer_to_properties(out, user, source, line(node));
            }
            _ => {}
        }
    }
    out.bundle = Some(bundle).filter(|bundle| !bundle.includes.is_empty());
}

fn address(property: &str) -> Address {
    Address::new("css property", Scope::ANYWHERE, property)
}

fn add_property(out: &mut Declarations, name: &str, node: Node<'_>) -> ResourceIndex {
    out.add(Resource::new(NodeKind::Variable, name, extent(node)).at(address(name)))
}

fn refer_to_properties(out: &mut Declarations, user: Option<ResourceIndex>, declaration: &str, line: u32) {
    // Strings and comments are matched so that what they hold is passed over.
    static USE: LazyLock<Regex> = pattern!(r#"(?s)"[^"]*"|'[^']*'|/\*.*?\*/|(?i:\bvar)\(\s*(--[\w-]+)"#);
    for name in USE.captures_iter(declaration).filter_map(|found| found.get(1)) {
        let line = line + declaration[..name.start()].matches('\n').count() as u32;
        out.refer(user, EdgeKind::References, address(name.as_str()), line);
    }
}

/// Where the sheet that an `@import` names may be.
fn imported(path: &str, statement: &str) -> Option<Vec<String>> {
    static URL: LazyLock<Regex> = pattern!(r#"(?i)^@import\s*(?:url\(\s*)?["']?([^"'()?#;\s]+)"#);
    let url = &URL.captures(statement)?[1];
    match url.strip_prefix('/').filter(|rest| !rest.starts_with('/')) {
        // The site's root is some folder above.
        Some(rest) => {
            Some(paths::upward(paths::folder(path)).filter_map(|folder| paths::join(folder, rest)).collect())
        }
        None => beside(path, url).map(|file| vec![format!("{file}.css"), file]),
    }
}
