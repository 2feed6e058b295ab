//! The Go expressions and statements that no shared form fits.

use blastline_lang::Part::Field;
use blastline_lang::{Bind, Exprs, Lowering, Node, unquoted};
use blastline_model::code::{Expr, ExprId, Role};

/// The built-in functions that take or give a type are syntax in all but name.
pub(super) fn call<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let builtin = node.field("function").map_or("", Node::text);
    if matches!(builtin, "make" | "new" | "append" | "len" | "cap") {
        return match (builtin, &cx.arguments(node, Field("arguments"))[..]) {
            ("make", [class, ..]) => cx.cast(ExprId::UNKNOWN, *class, node),
            ("new", [value])
                if node.field("arguments").and_then(Node::first).is_some_and(|it| cx.is_variable(it)) =>
            {
                *value
            }
            ("new", [class]) => cx.cast(ExprId::UNKNOWN, *class, node),
            ("append", parts) => cx.group(Expr::Concat, parts, node),
            _ => ExprId::UNKNOWN,
        };
    }
    let (callee, arguments) = (cx.callee(node, Field("function")), cx.arguments(node, Field("arguments")));
    cx.call(callee, &arguments, node)
}

pub(super) fn unary<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let operand = cx.lower_field(node, "operand");
    if node.has("<-") { cx.element(operand) } else { operand }
}

pub(super) fn composite_literal<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let (Some(class), Some(body)) = (node.field("type"), node.field("body")) else { return ExprId::UNKNOWN };
    let lowered = cx.lower_type(class);
    literal(cx, lowered, Some(class), body)
}

/// `written` is the type's syntax where it is at hand. It tells a map's keys from a struct's fields.
fn literal<'t>(cx: &mut Lowering<'t>, class: ExprId, written: Option<Node<'t>>, body: Node<'t>) -> ExprId {
    let element = written.and_then(|class| class.field("element").or(class.field("value")));
    let mut items = Exprs::new();
    for item in body.children() {
        let (key, value) = (item.field("key").and_then(Node::first), item.field("value").unwrap_or(item));
        let value = match value.first() {
            Some(inner) if inner.is("literal_value") => {
                let collection = cx.cast(ExprId::UNKNOWN, class, inner);
                let one = cx.element(collection);
                let inner_class = cx.push(Expr::TypeOf(one), inner);
                literal(cx, inner_class, element, inner)
            }
            _ => cx.lower(value),
        };
        items.push(match key {
            Some(key) if key.is("identifier") && element.is_none() => cx.entry(key.text(), value, key),
            Some(key) if key.kind().ends_with("string_literal") => cx.entry(unquoted(key.text()), value, key),
            Some(key) => {
                cx.lower(key);
                value
            }
            None => value,
        });
    }
    let literal = cx.struct_literal(class, &items, body);
    let is_map =
        body.children().any(|item| item.field("key").is_some_and(|key| key.text().starts_with(['"', '`'])));
    for &item in items.iter().filter(|_| is_map) {
        if matches!(cx.form_of(item), Expr::Entry { .. }) {
            cx.set_role(item, Role::Value);
        }
    }
    literal
}

fn binding(node: Node<'_>) -> Bind {
    if node.has(":=") {
        Bind::Local { from: node.end(), declared: None }
    } else {
        Bind::Assign { from: node.end() }
    }
}

pub(super) fn short_declaration<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let only = |field| node.field(field).filter(|list| list.children().count() == 1).and_then(Node::first);
    if let (Some(name), Some(value)) = (only("left"), only("right").filter(|value| value.is("func_literal")))
    {
        cx.declare(node, name, None, Some(value));
        return ExprId::UNKNOWN;
    }
    let value = cx.lower_field(node, "right");
    node.field("left").into_iter().for_each(|left| cx.bind(left, value, binding(node)));
    ExprId::UNKNOWN
}

/// `var a, b = f()`.
pub(super) fn declare_each<'t>(cx: &mut Lowering<'t>, spec: Node<'t>, names: &[Node<'t>], value: Node<'t>) {
    let tuple = cx.lower(value);
    for (place, &name) in (0..).zip(names) {
        let part = cx.nth(tuple, place);
        cx.bind(name, part, Bind::Local { from: spec.end(), declared: None });
    }
}

pub(super) fn range<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let collection = cx.lower_field(node, "right");
    for (name, member) in node.field("left").into_iter().flat_map(Node::children).zip(["_key", "_value"]) {
        let value = cx.implicit(collection, member);
        cx.bind(name, value, binding(node));
    }
    ExprId::UNKNOWN
}

/// In a case with one type, the switch's variable has that type.
pub(super) fn type_switch<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    cx.in_block(node, |cx| {
        cx.lower_field(node, "initializer");
        let value = cx.lower_field(node, "value");
        for case in node.children().filter(|child| child.kind().ends_with("_case")) {
            cx.in_block(case, |cx| {
                let types = cx.lower_all(case.fields("type"));
                let declared = if let [only] = types[..] { Some(only) } else { None };
                if let Some(alias) = node.field("alias").and_then(Node::first) {
                    cx.bind(
                        alias,
                        value,
                        Bind::Local { from: case.fields("type").last().map_or(0, Node::end), declared },
                    );
                }
                cx.visit(case.child("statement_list"))
            });
        }
        ExprId::UNKNOWN
    })
}
