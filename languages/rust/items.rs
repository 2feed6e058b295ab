//! Functions, types, `impl` blocks and constants.

use blastline_lang::Part::Field;
use blastline_lang::{Lowering, Node, Part};
use blastline_model::NodeKind;
use blastline_model::code::{DefId, ExprId, Role, Traits};

use super::macros;

/// Attributes that speak to the compiler, and refer to nothing.
const INERT_ATTRIBUTES: &[&str] =
    &["cfg", "cfg_attr", "derive", "allow", "expect", "deny", "warn", "doc", "inline", "repr", "path"];

/// The attributes before an item, nearest first.
pub(super) fn attributes(item: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let before = std::iter::successors(item.previous(), |it| it.previous());
    before.take_while(|it| it.is("attribute_item")).filter_map(Node::first)
}

/// Defines an item, with what its visibility and attributes say.
pub(super) fn define<'t>(
    cx: &mut Lowering<'t>,
    item: Node<'t>,
    kind: NodeKind,
    mut traits: Traits,
) -> Option<DefId> {
    let holder = item.parent().parent();
    let is_in_trait = holder.is("trait_item") || holder.field("trait").is_some();
    traits.set(
        Traits::PRIVATE,
        item.child("visibility_modifier").is_none() && !is_in_trait && kind != NodeKind::EnumValue,
    );
    let def = cx.define(item.field("name")?, kind, item, traits);
    for attribute in attributes(item) {
        let Some(path) = attribute.first() else { continue };
        let definition = cx.def(def);
        definition.extent.first_line = attribute.at().line;
        match path.text().rsplit("::").next().unwrap_or_default() {
            "test" | "rstest" | "test_case" | "bench" => definition.traits |= Traits::TEST_CASE,
            "cfg"
                if attribute.text().starts_with("cfg(test")
                    || attribute.text().starts_with("cfg(all(test") =>
            {
                definition.traits |= Traits::TEST
            }
            _ if INERT_ATTRIBUTES.contains(&path.text()) => {}
            _ if kind != NodeKind::Function => super::attributes::named_in_strings(cx, def, attribute),
            _ => decorate(cx, def, path, attribute),
        }
    }
    Some(def)
}

fn decorate<'t>(cx: &mut Lowering<'t>, def: DefId, path: Node<'t>, attribute: Node<'t>) {
    let outer = cx.within.replace(def);
    let (callee, arguments) = (cx.lower(path), macros::arguments(cx, attribute.field("arguments")));
    let decorator = cx.call(callee, &arguments, attribute);
    cx.def(def).decorators.push(decorator);
    cx.within = outer;
}

fn where_clause<'t>(cx: &mut Lowering<'t>, item: Node<'t>) {
    for predicate in item.child("where_clause").into_iter().flat_map(Node::children) {
        if let (Some(left), Some(bound)) =
            (predicate.field("left"), cx.declared_type(predicate, Field("bounds")))
        {
            cx.add_bound(left, bound);
        }
    }
}

pub(super) fn function<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let is_main = cx.within.is_none()
        && node.field("name").is_some_and(|name| name.text() == "main")
        && !cx.path.ends_with("build.rs");
    if let Some(def) =
        define(cx, node, NodeKind::Function, if is_main { Traits::ENTRY_POINT } else { Traits::empty() })
    {
        cx.function_with(def, node, |cx| where_clause(cx, node));
    }
    ExprId::UNKNOWN
}

pub(super) fn parameter<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let declared = cx.declared_type(node, Field("type"));
    if node.child("self").is_none() {
        cx.parameter(node.field("pattern"), declared, None);
    }
    ExprId::UNKNOWN
}

pub(super) fn named_type<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let kind = match node.kind() {
        "enum_item" => NodeKind::Enum,
        "trait_item" => NodeKind::Interface,
        _ => NodeKind::Struct,
    };
    let Some(def) = define(cx, node, kind, Traits::empty()) else { return ExprId::UNKNOWN };
    let members = |cx: &mut Lowering<'t>| {
        where_clause(cx, node);
        let bases = cx.lower_all(node.field("bounds").into_iter().flat_map(Node::children));
        bases.iter().for_each(|&base| cx.base(base, Role::Extends));
        match (kind, node.field("body")) {
            (_, None) => {}
            (NodeKind::Struct, Some(body)) => fields(cx, body, None),
            (NodeKind::Enum, Some(body)) => body.all("enum_variant").for_each(|it| variant(cx, it)),
            (_, Some(body)) => _ = cx.visit(body.children()),
        }
    };
    cx.type_definition(def, node, members, Part::None);
    ExprId::UNKNOWN
}

fn variant<'t>(cx: &mut Lowering<'t>, node: Node<'t>) {
    define(cx, node, NodeKind::EnumValue, Traits::empty());
    cx.lower_field(node, "value");
    node.field("body").into_iter().for_each(|body| fields(cx, body, node.field("name")));
}

/// A variant's fields are hidden fields of its enum, named `Variant.field`, which is how patterns read them.
fn fields<'t>(cx: &mut Lowering<'t>, body: Node<'t>, variant: Option<Node<'t>>) {
    for (place, field) in body.all("field_declaration").chain(body.fields("type")).enumerate() {
        let name = field.field("name").filter(|_| field.is("field_declaration"));
        let own_name = name.map_or_else(|| place.to_string(), |name| name.text().to_owned());
        let def = match (variant, name) {
            (None, Some(_)) => define(cx, field, NodeKind::Field, Traits::empty()),
            (None, None) => Some(cx.define_as(&own_name, field, NodeKind::Field, field, Traits::HIDDEN)),
            (Some(variant), _) => Some(cx.define_as(
                &format!("{}.{own_name}", variant.text()),
                field,
                NodeKind::Field,
                field,
                Traits::HIDDEN,
            )),
        };
        if let (Some(def), Some(class)) =
            (def, if name.is_some() { field.field("type") } else { Some(field) })
        {
            cx.def(def).declared = cx.inside(def, field, |cx| cx.lower_type(class)).known();
        }
    }
}

pub(super) fn implementation<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let def = cx.define_inline(node, NodeKind::Type, Traits::empty());
    cx.def(def).disambiguator =
        node.field("trait").map_or(String::new(), |it| it.text().split_whitespace().collect()).into();
    if attributes(node).any(|attribute| attribute.text() == "cfg(test)") {
        cx.def(def).traits |= Traits::TEST;
    }
    for attribute in attributes(node) {
        let path = attribute.first().filter(|it| !INERT_ATTRIBUTES.contains(&it.text()));
        path.into_iter().for_each(|path| decorate(cx, def, path, attribute));
    }
    let header = |cx: &mut Lowering<'t>| {
        where_clause(cx, node);
        cx.def(def).attached_to = Some(cx.declared_type(node, Field("type")).unwrap_or(ExprId::UNKNOWN));
        let Some(mut base) = cx.declared_type(node, Field("trait")) else { return };
        // The prelude's `Iterator` takes its item as a parameter.
        let mut aliases = node.field("body").into_iter().flat_map(|body| body.all("type_item"));
        if let Some(item) = aliases.find(|it| it.field("name").is_some_and(|name| name.text() == "Item")) {
            let this = super::expressions::own_type(cx, node);
            let item = cx.in_role(Role::Plumbing, |cx| cx.member_at(this, "Item", item.at()));
            base = cx.apply(base, &[item], node);
        }
        cx.base(base, Role::Implements);
    };
    cx.type_definition(def, node, header, Field("body"));
    ExprId::UNKNOWN
}

pub(super) fn alias<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    if let Some(def) = define(cx, node, NodeKind::Type, Traits::ALIAS) {
        cx.type_definition(
            def,
            node,
            |cx| cx.def(def).declared = cx.declared_type(node, Field("type bounds")),
            Part::None,
        );
    }
    ExprId::UNKNOWN
}

pub(super) fn constant<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    if let Some(def) = define(cx, node, NodeKind::Constant, Traits::empty()) {
        cx.variable(def, node, node.field("type"), node.field("value"));
    }
    ExprId::UNKNOWN
}
