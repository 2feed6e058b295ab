//! nginx's configuration, and the templates from which its image makes one.

use std::sync::LazyLock;

use blastline_model::FileFacts;
use blastline_model::declared::Declarations;
use blastline_model::forward::Forward;
use blastline_model::graph::Extent;
use regex::Regex;
use rustc_hash::FxHashMap;

use super::{add, rewrite};
use crate::files::document::Lines;

const MAX_DEPTH: usize = 32;
/// How many of a block's variables and server names, and of an upstream's servers, count.
const MAX_LISTED: usize = 16;

#[derive(Default)]
struct Directive<'a> {
    words: Vec<&'a str>,
    extent: Extent,
    inside: Vec<Directive<'a>>,
}

/// What the blocks around a location say.
#[derive(Clone, Default)]
struct Surroundings<'a> {
    hosts: Vec<&'a str>,
    variables: Vec<(&'a str, &'a str)>,
}

type Upstreams<'a> = FxHashMap<&'a str, Vec<&'a str>>;

pub(in crate::files) fn read(text: &str, facts: &mut FileFacts) {
    add_rules(text, &mut facts.declarations);
    if !facts.declarations.resources.is_empty() {
        facts.language = "nginx".into();
    }
}

pub(super) fn add_rules(text: &str, out: &mut Declarations) {
    if !text.contains("_pass") {
        return;
    }
    let root = parse(text);
    let blocks = root.inside.iter().chain(root.named("http").flat_map(|it| &it.inside));
    let upstreams = blocks.filter_map(|block| match block.words[..] {
        ["upstream", name] => Some((
            name,
            block.named("server").filter_map(|it| it.words.get(1).copied()).take(MAX_LISTED).collect(),
        )),
        _ => None,
    });
    block(&root, Surroundings::default(), &upstreams.collect(), out);
}

fn parse(text: &str) -> Directive<'_> {
    static TOKEN: LazyLock<Regex> = pattern!(
        r#"#.*|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|(?:\$\{[^}\s]*\}|\{\{[^}\n]*\}\}|[^\s{};"'])+|[{};]"#
    );

    let (lines, mut open, mut next) = (Lines::of(text), vec![Directive::default()], Directive::default());
    for token in TOKEN.find_iter(text).filter(|it| !it.as_str().starts_with('#')) {
        let line = lines.at(token.start());
        if next.words.is_empty() {
            next.extent = Extent::lines(line, line);
        }
        let mut done = match token.as_str() {
            "{" if open.len() < MAX_DEPTH => {
                open.push(std::mem::take(&mut next));
                continue;
            }
            "}" if open.len() > 1 => {
                next.words.clear();
                open.pop().unwrap_or_default()
            }
            "{" | "}" | ";" => std::mem::take(&mut next),
            word => {
                next.words.push(word.trim_matches(['"', '\'']));
                continue;
            }
        };
        done.extent.last_line = line;
        open.last_mut().into_iter().zip([done]).for_each(|(outer, done)| outer.inside.push(done));
    }
    // Blocks that never close end with the file.
    let closed = open.into_iter().rev().reduce(|inner, mut outer| {
        outer.inside.push(inner);
        outer
    });
    closed.unwrap_or_default()
}

impl<'a> Directive<'a> {
    fn named<'d>(&'d self, name: &'d str) -> impl Iterator<Item = &'d Directive<'a>> {
        self.inside.iter().filter(move |it| it.words.first() == Some(&name))
    }
}

fn block<'a>(
    own: &Directive<'a>,
    mut around: Surroundings<'a>,
    upstreams: &Upstreams<'a>,
    out: &mut Declarations,
) {
    let names =
        own.named("server_name").flat_map(|it| &it.words[1..]).filter(|it| !it.contains(['$', '~', '_']));
    around.hosts.extend(names.take(MAX_LISTED).copied());
    let variables = own.named("set").filter_map(|it| Some((*it.words.get(1)?, *it.words.get(2)?)));
    around.variables.extend(variables.take(MAX_LISTED));
    if let Some(rule) = location(own, &around, upstreams) {
        add(out, None, rule, own.extent);
    }
    for inner in own.inside.iter().filter(|it| !it.inside.is_empty()) {
        block(inner, around.clone(), upstreams, out);
    }
}

fn location(block: &Directive<'_>, around: &Surroundings<'_>, upstreams: &Upstreams<'_>) -> Option<Forward> {
    let (mut rule, expression) = match block.words[..] {
        ["location", "~" | "~*", expression] => (Forward::matching(expression)?, Some(expression)),
        ["location", "=", path] => (Forward::at(path), None),
        ["location", .., prefix] if prefix.starts_with('/') => (Forward::under(prefix), None),
        // The usual place for what is no static file.
        ["location", name] if name.starts_with('@') => (Forward::under("/"), None),
        _ => return None,
    };
    let written = *block.named("proxy_pass").chain(block.named("uwsgi_pass")).next()?.words.get(1)?;
    let set = around.variables.iter().rev().find(|(name, _)| written.contains(name));
    let target = set.map_or(written.to_owned(), |(name, value)| written.replacen(name, value, 1));
    let path = rule.send_to(&target);
    if let Some(servers) = rule.to.last().and_then(|it| upstreams.get(it.trim_start_matches('/'))) {
        rule.to.clear();
        servers.iter().for_each(|server| _ = rule.send_to(server));
    }
    let before = rule.becomes.clone();
    for directive in block.named("rewrite").take(MAX_LISTED) {
        if let [_, expression, replacement, ..] = directive.words[..] {
            rewrite(&mut rule, expression, replacement, true);
        }
    }
    // The target's path stands in place of the location's, unless a rewrite has made the whole of it.
    let path = path.split("$is_args").next().unwrap_or(path);
    match expression {
        _ if rule.becomes != before || path.is_empty() || path.contains("_uri") || path.contains("$uri") => {}
        Some(expression) => rewrite(&mut rule, expression, path, true),
        None => rule.replace_matched(path),
    }
    rule.hosts = around.hosts.iter().map(|&it| it.to_owned()).collect();
    Some(rule)
}
