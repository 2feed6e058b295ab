//! The rules of proxies and gateways, each read into a [`Forward`].

pub(super) mod dev_server;
pub(super) mod envoy;
pub(super) mod gateways;
pub(super) mod ingress;
pub(in crate::files) mod nginx;
pub(super) mod traefik;

use blastline_model::NodeKind;
use blastline_model::declared::{Declarations, Resource, ResourceIndex};
use blastline_model::forward::Forward;
use blastline_model::graph::Extent;
use rustc_hash::FxHashMap;

use crate::files::document::{Data, Value};

const MAX_KEY_PARTS: usize = 32;

/// A rule that leads nowhere, as a redirect does, is left out.
fn add(out: &mut Declarations, owner: Option<ResourceIndex>, rule: Forward, extent: Extent) {
    if !rule.to.is_empty() {
        let rule = rule.without_secrets();
        let resource = Resource::new(NodeKind::ProxyRule, rule.to_string(), extent);
        out.add(Resource { owner, forward: Some(Box::new(rule)), ..resource });
    }
}

/// Replaces what an expression matches, or with `is_whole` the whole path if it matches anywhere.
fn rewrite(rule: &mut Forward, expression: &str, replacement: &str, is_whole: bool) {
    let expression = if is_whole { format!("^.*?(?:{expression}).*") } else { expression.to_owned() };
    rule.replace_by_pattern(&expression, replacement);
}

/// One tree for `a.b[0]=x` and for the same in YAML or JSON: all maps, with keys in lower case.
fn tree<'a>(entries: impl IntoIterator<Item = (&'a str, &'a Value)>) -> Value {
    fn flatten<'a>(path: Vec<String>, value: &'a Value, leaves: &mut Vec<(Vec<String>, &'a Value)>) {
        let below = |key: &str| {
            let parts = key.split(['.', '[', ']']).filter(|it| !it.is_empty()).map(str::to_lowercase);
            path.iter().cloned().chain(parts).collect::<Vec<_>>()
        };
        match &value.data {
            _ if path.len() > MAX_KEY_PARTS => {}
            Data::List(items) => {
                items.iter().enumerate().for_each(|(at, it)| flatten(below(&at.to_string()), it, leaves))
            }
            Data::Map(entries) => entries.iter().for_each(|(key, it)| flatten(below(key), it, leaves)),
            Data::Text(_) | Data::Null => leaves.push((path.clone(), value)),
        }
    }
    fn nest(leaves: &[(&[String], &Value)]) -> Value {
        let (mut groups, mut places) = (Vec::<(&String, Vec<_>)>::new(), FxHashMap::default());
        for (first, rest, value) in
            leaves.iter().filter_map(|&(path, it)| Some((path.first()?, &path[1..], it)))
        {
            let place = *places.entry(first).or_insert(groups.len());
            if place == groups.len() {
                groups.push((first, Vec::new()));
            }
            groups[place].1.push((rest, value));
        }
        let data = match leaves.first() {
            Some((_, only)) if groups.is_empty() => only.data.clone(),
            _ => Data::Map(groups.into_iter().map(|(key, inner)| (key.clone(), nest(&inner))).collect()),
        };
        let first_line = leaves.iter().map(|it| it.1.first_line).min().unwrap_or_default();
        Value {
            first_line,
            last_line: leaves.iter().map(|it| it.1.last_line).max().unwrap_or_default(),
            data,
        }
    }
    let root = Value {
        data: Data::Map(entries.into_iter().map(|(key, it)| (key.to_owned(), it.clone())).collect()),
        ..Value::default()
    };
    let mut leaves = Vec::new();
    flatten(Vec::new(), &root, &mut leaves);
    nest(&leaves.iter().map(|(path, value)| (path.as_slice(), *value)).collect::<Vec<_>>())
}

/// The items of a list in such a tree, or of a text that commas divide.
fn listed(value: &Value) -> impl Iterator<Item = &str> {
    let texts = value.text().into_iter().chain(value.entries().filter_map(|(_, it)| it.text()));
    texts.flat_map(|it| it.split(',')).map(str::trim).filter(|it| !it.is_empty())
}
