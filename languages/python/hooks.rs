//! The special methods that Python's syntax and built-in functions call.

use blastline_lang::Part::Nth;
use blastline_lang::{Lowering, Node};
use blastline_model::code::{Expr, ExprId};
use blastline_model::hooks::{Hooks, STARTING_WITH};

use super::last_name;

const TRUTH: &str = "__bool__,__len__";
const TEXT: &str = "__str__,__repr__";

pub(super) const HOOKS: Hooks = Hooks {
    to_text: "__format__,__str__,__repr__",
    assign_index: "__setitem__",
    missing_member: "__getattr__",
    field_read: "__get__",
    field_written: "__set__",
    ..Hooks::NONE
};

pub(super) const OPERATORS: &[(&str, &str)] = &[
    ("+", "__add__"),
    ("-", "__sub__"),
    ("*", "__mul__"),
    ("/", "__truediv__"),
    ("//", "__floordiv__"),
    ("%", "__mod__"),
    ("**", "__pow__"),
    ("@", "__matmul__"),
    ("<<", "__lshift__"),
    (">>", "__rshift__"),
    ("|", "__or__"),
    ("&", "__and__"),
    ("^", "__xor__"),
    ("==", "__eq__"),
    ("!=", "__ne__,__eq__"),
    ("<", "__lt__,__gt__"),
    (">", "__gt__,__lt__"),
    ("<=", "__le__,__ge__,__lt__"),
    (">=", "__ge__,__le__,__lt__"),
    ("+=", "__iadd__,__add__"),
    ("-=", "__isub__,__sub__"),
    ("*=", "__imul__,__mul__"),
    ("/=", "__itruediv__,__truediv__"),
    ("|=", "__ior__,__or__"),
    ("&=", "__iand__,__and__"),
];

/// What a built-in function, or a method of a string or a logger, calls on its arguments.
pub(super) fn built_in<'t>(cx: &mut Lowering<'t>, callee: Node<'t>, arguments: &[ExprId]) {
    let Some(&first) = arguments.first() else { return };
    let names = match (callee.field("attribute").map(Node::text), callee.text()) {
        (Some("format" | "debug" | "info" | "warning" | "error" | "exception"), _)
        | (_, "print" | "format") => {
            return arguments.iter().for_each(|&it| cx.stringify(it));
        }
        (_, "sorted" | "min" | "max") => {
            let iterator = cx.implicit(first, "__iter__");
            let element = cx.element(iterator);
            return cx.hook(element, "__lt__,__gt__");
        }
        (_, "list" | "tuple" | "set" | "sum" | "any" | "all" | "enumerate" | "zip") | (Some("join"), _) => {
            let iterator = cx.implicit(first, "__iter__");
            return cx.hook(iterator, "__next__");
        }
        (Some("assertEqual" | "assertNotEqual"), _) => "__eq__",
        (_, "str") => TEXT,
        (_, "bool") => TRUTH,
        (_, "copy" | "copy.copy") => "__copy__",
        (_, "deepcopy" | "copy.deepcopy") => "__deepcopy__",
        (
            _,
            name @ ("len" | "repr" | "iter" | "next" | "hash" | "int" | "float" | "bytes" | "abs" | "round"
            | "reversed"),
        ) => {
            return cx.hook(first, &format!("__{name}__"));
        }
        _ => return,
    };
    cx.hook(first, names);
}

/// The member that `getattr` names, if its name is written out.
pub(super) fn named_attribute<'t>(
    cx: &mut Lowering<'t>,
    arguments: &[ExprId],
    node: Node<'t>,
) -> Option<ExprId> {
    let (&object, &name) = (arguments.first()?, arguments.get(1)?);
    match cx.form_of(name) {
        Expr::Text(text) => {
            let member = cx.push_at(Expr::Member { object, name: text }, cx.code.expression(name).at);
            Some(cx.either(&[&[member][..], &arguments[2..]].concat(), node))
        }
        // `"on_%s" % event` and `"on_{}".format(event)`.
        Expr::Call { callee, .. } => {
            let Expr::Member { object: template, .. } = cx.form_of(callee) else { return None };
            let Expr::Text(template) = cx.form_of(template) else { return None };
            let start = cx
                .code
                .text(template)
                .split(['%', '{'])
                .next()
                .filter(|it| it.contains(char::is_alphabetic))?;
            cx.hook(object, &format!("{STARTING_WITH}{start}"));
            None
        }
        _ => {
            cx.computed_member(object, name);
            None
        }
    }
}

pub(super) fn awaited<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let value = cx.only(node, Nth(0));
    cx.hook(value, "__await__");
    value
}

/// Lowers a condition, which asks its value whether it is true.
pub(super) fn condition<'t>(cx: &mut Lowering<'t>, test: Node<'t>) {
    let value = cx.lower(test);
    cx.hook(value, TRUTH);
}

pub(super) fn unary<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let operand = cx.lower_field(node, "argument");
    let names =
        [("-", "__neg__"), ("~", "__invert__"), ("+", "__pos__")].into_iter().find(|it| node.has(it.0));
    cx.hook(operand, names.map_or(TRUTH, |it| it.1));
    ExprId::UNKNOWN
}

pub(super) fn comparison<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    if !node.has("in") && !node.has("not in") {
        return cx.binary(node, &[]);
    }
    if let [item, collection] = cx.lower_all(node.children())[..] {
        cx.hook(collection, "__contains__,__iter__");
        cx.hook(item, "__eq__");
        cx.hook(item, "__hash__");
    }
    ExprId::UNKNOWN
}

pub(super) fn interpolation<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let value = cx.only(node, Nth(0));
    if node.child("type_conversion").is_some_and(|it| it.text() != "!s") {
        cx.hook(value, "__repr__");
    }
    value
}

pub(super) fn deletion<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    for target in cx.lower_all(node.children()) {
        if let Expr::Index { object, .. } = cx.form_of(target) {
            cx.hook(object, "__delitem__");
        }
    }
    ExprId::UNKNOWN
}

/// To raise a class is to make an instance of it.
pub(super) fn raise<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let raised = cx.only(node, Nth(0));
    if node
        .first()
        .is_some_and(|it| it.is_any("identifier attribute") && last_name(it).starts_with(char::is_uppercase))
    {
        cx.call(raised, &[], node);
    }
    ExprId::UNKNOWN
}
