//! The expressions and statements that no shared form fits.

use blastline_lang::Part::{Field, Last, Nth};
use blastline_lang::{Bind, Lowering, Node};
use blastline_model::code::{ExprId, Role};

pub(super) fn call<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let Some(name) = node.field("name") else { return ExprId::UNKNOWN };
    let callee = match node.field("object") {
        Some(object) => {
            let object = cx.lower(node.child("super").unwrap_or(object));
            cx.member(object, name)
        }
        None => cx.free_name(name),
    };
    let arguments = cx.arguments(node, Field("arguments"));
    cx.call(callee, &arguments, node)
}

/// `Outer.this` is an instance of `Outer`.
pub(super) fn field<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let object = cx.lower_field(node, "object");
    match node.field("field") {
        Some(this) if this.is("this") => cx.cast(ExprId::UNKNOWN, object, node),
        name => name.map_or(ExprId::UNKNOWN, |name| cx.member(object, name)),
    }
}

pub(super) fn qualified_type<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    cx.in_role(Role::Type, |cx| {
        let outer = cx.lower_optional(node.first());
        node.part(Last).map_or(outer, |name| cx.member(outer, name))
    })
}

pub(super) fn method_reference<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let object = cx.lower_optional(node.part(Nth(0)));
    node.part(Last).filter(|_| !node.has("new")).map_or(object, |name| cx.member(object, name))
}

pub(super) fn creation<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let (class, arguments) = (cx.lower_field(node, "type"), cx.arguments(node, Field("arguments")));
    let instance = cx.construct(class, &arguments, node);
    let Some(body) = node.child("class_body") else { return instance };
    let base = cx.in_role(Role::Plumbing, |cx| cx.push(blastline_model::code::Expr::TypeOf(instance), node));
    cx.anonymous_class(body, &[base], body)
}

/// `x instanceof Type name`, `case Type name` and `catch (Type name)`.
pub(super) fn typed_name<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let name = node.field("name").or(node.child("identifier").filter(|_| node.is("type_pattern")));
    let parts = cx.lower_all(node.children().filter(|&it| Some(it) != name));
    if let Some(name) = name {
        cx.bind(name, ExprId::UNKNOWN, Bind::Local { from: node.end(), declared: parts.last().copied() });
    }
    ExprId::UNKNOWN
}

/// What `try (..)` opens, it closes.
pub(super) fn resource<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let resource = match node.field("name") {
        Some(name) => {
            cx.declare(node, name, node.field("type"), node.field("value"));
            cx.name_at(name.text(), name.at(), node.end())
        }
        None => cx.only(node, Last),
    };
    cx.hook(resource, "close");
    ExprId::UNKNOWN
}

pub(super) fn for_loop<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    cx.for_each(node, node.field("name"), node.field("type"), node.field("value"), node.field("body"))
}

/// Overloads are often told apart by the width of an integer alone.
pub(super) fn number<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let class = match node.text() {
        text if text == "long" || text.ends_with(['l', 'L']) => "Long",
        text if text == "char" || text.ends_with('\'') => "Character",
        _ => "Integer",
    };
    if node.is("integral_type") { cx.builtin(class, &[], node) } else { cx.literal(class, node) }
}
