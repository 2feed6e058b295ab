//! What a derive's attributes name in strings, as in `#[serde(serialize_with = "hex::write")]`.

use blastline_lang::{Lowering, Node, unquoted};
use blastline_model::code::{DefId, ExprId, Role};
use blastline_model::rules::Words;

const DERIVES: Words = Words("serde validate garde schemars template");
const FUNCTIONS: Words =
    Words("serialize_with deserialize_with default skip_serializing_if getter function custom");

/// Makes each a use by `def`. `with` names a module, whose two functions are used, and `path` a template.
pub(super) fn named_in_strings<'t>(cx: &mut Lowering<'t>, def: DefId, attribute: Node<'t>) {
    if !attribute.first().is_some_and(|it| DERIVES.has(it.text())) {
        return;
    }
    let outer = cx.within.replace(def);
    for string in attribute.descendants().filter(|it| it.is("string_literal")) {
        let key =
            string.previous().filter(|it| it.text() == "=").and_then(Node::previous).map_or("", Node::text);
        let names: Vec<_> = unquoted(string.text()).split("::").collect();
        if key == "with" {
            for function in ["serialize", "deserialize"] {
                path(cx, &[&names[..], &[function]].concat(), string);
            }
        } else if key == "path" {
            cx.lower(string);
        } else if FUNCTIONS.has(key) {
            path(cx, &names, string);
        }
    }
    cx.within = outer;
}

fn path<'t>(cx: &mut Lowering<'t>, names: &[&str], string: Node<'t>) -> Option<ExprId> {
    let is_name = |name: &&str| !name.is_empty() && name.chars().all(|it| it.is_alphanumeric() || it == '_');
    let (last, before) = names.split_last().filter(|_| names.iter().all(is_name))?;
    let Some((first, middle)) = before.split_first() else {
        return Some(cx.name_at(last, string.at(), string.start()));
    };
    let module = cx.in_role(Role::Type, |cx| {
        let root = super::modules::root_module(cx, first, string);
        let root = root.unwrap_or_else(|| cx.name_at(first, string.at(), string.start()));
        middle.iter().fold(root, |module, name| cx.member_at(module, name, string.at()))
    });
    Some(cx.member_at(module, last, string.at()))
}
