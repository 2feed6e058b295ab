//! The expressions that no shared form fits.

use blastline_lang::Part::{Field, Kind, Last};
use blastline_lang::{Bind, Lowering, Node};
use blastline_model::code::{Expr, ExprId, Role};

pub(super) fn keyword_type<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let name = match node.text() {
        "void" => return cx.push(Expr::Nothing, node),
        "string" => "String",
        "bool" => "Boolean",
        "double" | "float" | "decimal" => "Double",
        "object" => "Object",
        _ => "Int32",
    };
    cx.builtin(name, &[], node)
}

/// `this` and `base` are keywords to the grammar, and not nodes.
fn operand<'t>(cx: &mut Lowering<'t>, token: Option<Node<'t>>) -> ExprId {
    match token {
        Some(token) if token.is("this") => cx.push(Expr::This, token),
        Some(token) if token.is("base") => cx.push(Expr::Super, token),
        _ => cx.lower_optional(token),
    }
}

/// `a.b`, `a?.b` and `a[i]`.
pub(super) fn access<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let object = operand(cx, node.tokens().next());
    if node.is("conditional_access_expression") {
        return node.part(Last).map_or(object, |rest| bound_to(cx, object, rest));
    }
    step(cx, object, node)
}

/// The part after `?.`, whose innermost receiver is left out.
fn bound_to<'t>(cx: &mut Lowering<'t>, object: ExprId, node: Node<'t>) -> ExprId {
    let Some(inner) = node.first().filter(|_| !node.kind().ends_with("binding_expression")) else {
        return step(cx, object, node);
    };
    let object = bound_to(cx, object, inner);
    match node.kind() {
        "conditional_access_expression" => node.part(Last).map_or(object, |rest| bound_to(cx, object, rest)),
        "postfix_unary_expression" => object,
        _ => step(cx, object, node),
    }
}

/// Applies one member, index or call to `object`.
fn step<'t>(cx: &mut Lowering<'t>, object: ExprId, node: Node<'t>) -> ExprId {
    if node.is("invocation_expression") {
        let arguments = cx.arguments(node, Field("arguments"));
        return cx.call(object, &arguments, node);
    }
    let Some(name) = node.field("name") else {
        let indexes = cx.lower_all(node.field("subscript").unwrap_or(node).all("argument"));
        let indexes = cx.list(&indexes);
        return cx.push(Expr::Index { object, indexes }, node);
    };
    let member = cx.member(object, name.child("identifier").unwrap_or(name));
    let arguments = cx.in_role(Role::Type, |cx| cx.arguments(name, Kind("type_argument_list")));
    if arguments.is_empty() { member } else { cx.apply(member, &arguments, node) }
}

pub(super) fn call<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let callee = cx.lower_field(node, "function");
    match node.field("arguments").filter(|_| node.field("function").is_some_and(|it| it.text() == "nameof")) {
        Some(named) => {
            cx.visit(named.children());
            cx.text(named.text().trim_matches(['(', ')']).rsplit('.').next().unwrap_or_default(), node)
        }
        None => step(cx, callee, node),
    }
}

/// An attribute is named without the `Attribute` that its class ends with.
pub(super) fn attribute<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let (callee, arguments) =
        (cx.lower_field(node, "name"), cx.arguments(node, Kind("attribute_argument_list")));
    if let Some(name) = node.field("name").filter(|name| name.is("identifier")) {
        cx.in_role(Role::Type, |cx| {
            cx.name_at(&format!("{}Attribute", name.text()), name.at(), name.start())
        });
    }
    cx.call(callee, &arguments, node)
}

pub(super) fn prefix<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let operand = cx.only(node, Last);
    cx.hook(operand, &format!("operator{}", node.tokens().next().map_or("", Node::text)));
    operand
}

pub(super) fn argument<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let value = operand(cx, node.tokens().last());
    node.field("name").map_or(value, |key| cx.entry(key.text(), value, key))
}

pub(super) fn constructor_initializer<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let callee = cx.push(if node.has("this") { Expr::This } else { Expr::Super }, node);
    let arguments = cx.arguments(node, Kind("argument_list"));
    cx.call(callee, &arguments, node)
}

/// `new T(..) { Name = value }`. A bare `new(..)` makes the type that its place expects.
pub(super) fn creation<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let holder = if node.parent().is("variable_declarator") { node.parent().parent() } else { node.parent() };
    let class =
        node.field("type").or(holder.field("type").filter(|_| holder.kind().ends_with("declaration")));
    let is_assigned = holder.is("assignment_expression") && !holder.is_in("initializer_expression");
    let class = match (class, holder.field("left").filter(|&left| is_assigned && left != node)) {
        (Some(class), _) => cx.lower_type(class),
        (None, Some(target)) => {
            let target = cx.lower(target);
            cx.push(Expr::TypeOf(target), node)
        }
        (None, None) => cx.push(Expr::Expected, node),
    };
    let mut arguments = cx.arguments(node, Kind("argument_list"));
    let (given, items) =
        (arguments.len(), node.child("initializer_expression").into_iter().flat_map(Node::children));
    for item in items {
        match item.field("left").filter(|left| item.is("assignment_expression") && left.is("identifier")) {
            Some(key) => {
                let value = cx.lower_field(item, "right");
                arguments.push(cx.entry(key.text(), value, key));
            }
            None => {
                let value = cx.lower(item);
                // An item that names no type has that of the collection's items.
                if item.is("implicit_object_creation_expression") {
                    let collection = cx.cast(ExprId::UNKNOWN, class, item);
                    let element = cx.element(collection);
                    let element = cx.push(Expr::TypeOf(element), item);
                    cx.cast(value, element, item);
                }
            }
        }
    }
    let instance = cx.construct(class, &arguments, node);
    arguments[given..].iter().for_each(|&entry| _ = cx.set_role(entry, Role::FieldOf(instance)));
    instance
}

/// `Type name` in a pattern, a `catch` or an `out` argument.
pub(super) fn designation<'t>(cx: &mut Lowering<'t>, node: Node<'t>, value: ExprId) -> ExprId {
    let value = if node.parent().is("argument") && value.known().is_none() {
        cx.push(Expr::Expected, node)
    } else {
        value
    };
    let how = Bind::Local { from: node.end(), declared: cx.declared_type(node, Field("type")) };
    node.field("name")
        .or(node.child("parenthesized_variable_designation"))
        .into_iter()
        .for_each(|name| cx.bind(name, value, how));
    value
}
