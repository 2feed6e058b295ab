//! Functions, classes and their members.

use blastline_lang::Part::Field;
use blastline_lang::{Lowering, Node};
use blastline_model::NodeKind;
use blastline_model::code::{Expr, ExprId, Role, Traits};

use super::expressions::{entry_traits, key_of};

pub(super) fn function<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let Some(name) = node.field("name") else { return ExprId::UNKNOWN };
    let def = cx.define(name, NodeKind::Function, node, Traits::OWN_THIS);
    cx.function(def, node)
}

pub(super) fn class<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let def = match node.field("name").filter(|_| !node.is("class")) {
        Some(name) => cx.define(name, NodeKind::Class, node, Traits::empty()),
        None => cx.define_inline(node, NodeKind::Class, Traits::empty()),
    };
    cx.def(def).traits.set(Traits::ABSTRACT_TYPE, node.is("abstract_class_declaration"));
    let exported = Some(node.parent()).filter(|parent| parent.is("export_statement"));
    cx.decorate(def, exported.into_iter().chain([node]).flat_map(|holder| holder.fields("decorator")));
    let header = |cx: &mut Lowering<'t>| {
        for clause in node.child("class_heritage").into_iter().flat_map(Node::children) {
            match clause.kind() {
                "implements_clause" => {
                    cx.lower_all(clause.children()).iter().for_each(|&it| cx.base(it, Role::Implements))
                }
                kind => {
                    let base = if kind == "extends_clause" {
                        cx.callee(clause, Field("value"))
                    } else {
                        cx.lower(clause)
                    };
                    cx.base(base, Role::Extends);
                }
            }
        }
        let members = node.field("body").into_iter().flat_map(Node::children);
        cx.visit(members.filter(|member| !member.is("decorator")));
    };
    cx.type_definition(def, node, header, blastline_lang::Part::None)
}

/// One grammar puts a member's decorators inside it, and the other just before it.
fn decorators(member: Node<'_>) -> Vec<Node<'_>> {
    let before =
        std::iter::successors(member.previous(), |it| it.previous()).take_while(|it| it.is("decorator"));
    before.chain(member.fields("decorator")).collect()
}

fn modifiers(member: Node<'_>) -> Traits {
    let mut traits = Traits::empty();
    traits.set(Traits::STATIC, member.has("static"));
    traits.set(Traits::OVERRIDE, member.child("override_modifier").is_some());
    traits.set(Traits::GETTER, member.has("get"));
    traits.set(Traits::SETTER, member.has("set"));
    traits
}

pub(super) fn method<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let name_node = node.field("name").unwrap_or(node);
    let name = if node.is("call_signature") { "$call" } else { key_of(cx, name_node) };
    let in_record = node.parent().is("object");
    let mut traits = modifiers(node);
    traits.set(Traits::CONSTRUCTOR, name == "constructor");
    traits.set(Traits::HIDDEN, node.is("call_signature"));
    if in_record {
        traits |= entry_traits(cx, node) | Traits::OWN_THIS;
    }
    let def = cx.define_as(name, name_node, NodeKind::Method, node, traits);
    cx.decorate(def, decorators(node));
    let value = cx.function(def, node);
    if in_record { cx.entry(name, value, name_node) } else { value }
}

pub(super) fn field<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let Some(name_node) = node.part(Field("name property")) else { return ExprId::UNKNOWN };
    let (name, value) = (key_of(cx, name_node), node.field("value"));
    let def = match value.filter(|&value| cx.inline_definition(value).is_some()) {
        Some(function) => {
            let value = cx.lower_named(function, (name, name_node), node, modifiers(node));
            let Expr::Definition(def) = cx.form_of(value) else { return value };
            cx.def(def).traits -= Traits::OWN_THIS;
            if let Some(class) = cx.inside(def, node, |cx| cx.declared_type(node, Field("type"))) {
                cx.cast(value, class, node);
            }
            def
        }
        None => {
            let def = cx.define_as(name, name_node, NodeKind::Field, node, modifiers(node));
            cx.inside(def, node, |cx| {
                cx.def(def).declared = cx.declared_type(node, Field("type"));
                cx.def(def).values = cx.lower_all(value).to_vec();
            });
            def
        }
    };
    cx.decorate(def, node.fields("decorator"));
    ExprId::UNKNOWN
}

/// A constructor's parameter with a modifier also declares a field.
pub(super) fn parameter<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let declared = cx.declared_type(node, Field("type"));
    let default = cx.lower_field(node, "value").known();
    let Some(pattern) = node.part(Field("pattern name")) else { return ExprId::UNKNOWN };
    match pattern.kind() {
        _ if node.parent().is("tuple_type") => return declared.unwrap_or(ExprId::UNKNOWN),
        "this" => {}
        "rest_pattern" => {
            cx.parameter(pattern.first(), declared, None);
            cx.variadic();
        }
        _ => cx.parameter(Some(pattern), declared, default),
    }
    cx.decorate_parameter(node.fields("decorator"));
    let class = cx.enclosing().nth(1);
    if let Some(class) =
        class.filter(|_| node.child("accessibility_modifier").is_some() || node.has("readonly"))
    {
        let parameter = cx.within.and_then(|function| cx.def(function).parameters.last().copied());
        let value = parameter.map_or(ExprId::UNKNOWN, |it| cx.push(Expr::Local(it), pattern));
        cx.imply_field(class, pattern, declared, value);
    }
    ExprId::UNKNOWN
}
