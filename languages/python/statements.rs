//! The Python statements and expressions that bind names, or that narrow their types.

use blastline_lang::Part::{Field, Last};
use blastline_lang::{Bind, Lowering, Node};
use blastline_model::NodeKind;
use blastline_model::code::{BindingKind, Expr, ExprId, Role, Traits};

use super::{hooks, last_name};

pub(super) fn call<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let arguments = || node.field("arguments").into_iter().flat_map(Node::children);
    super::pytest::call(cx, node);
    match (node.field("function").map_or("", Node::text), arguments().next(), arguments().nth(1)) {
        ("super", ..) => {
            cx.visit(arguments());
            cx.push(Expr::Super, node)
        }
        ("cast" | "typing.cast" | "t.cast", Some(class), Some(value)) => {
            let (class, value) = (cx.lower_type(class), cx.lower(value));
            cx.cast(value, class, node)
        }
        ("type", Some(value), None) => {
            let value = cx.lower(value);
            cx.push(Expr::TypeOf(value), node)
        }
        ("importlib.import_module" | "import_module", Some(name), None) if name.is("string") => cx.import(
            blastline_lang::unquoted(name.text()),
            blastline_model::code::ImportStyle::Dynamic,
            node,
        ),
        _ => {
            let (callee, arguments) =
                (cx.lower_field(node, "function"), cx.arguments(node, Field("arguments")));
            node.field("function").into_iter().for_each(|callee| hooks::built_in(cx, callee, &arguments));
            let call = cx.call(callee, &arguments, node);
            let is_lookup = node.field("function").is_some_and(|it| it.text() == "getattr");
            let member = is_lookup.then(|| hooks::named_attribute(cx, &arguments, node)).flatten();
            member.map_or(call, |member| cx.either(&[member, call], node))
        }
    }
}

/// `text % values` formats, as `text.format(*values)` does.
pub(super) fn operator<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let (true, Some(right)) = (node.has("%"), node.field("right")) else {
        return cx.binary(node, &["|", "/", "-", "*", "&"]);
    };
    let template = cx.lower_field(node, "left");
    let values = if right.is("tuple") { cx.lower_all(right.children()) } else { cx.lower_all([right]) };
    cx.operator(node, template);
    values.iter().for_each(|&it| cx.stringify(it));
    let format = cx.member_at(template, "format", node.at());
    let formatted = cx.call(format, &values, node);
    cx.set_role(format, Role::Plumbing);
    formatted
}

pub(super) fn assignment<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let (left, right) = (Field("left name"), Field("right value"));
    let (Some(target), class, value) = (node.part(left), node.field("type"), node.part(right)) else {
        return ExprId::UNKNOWN;
    };
    let how = Bind::AssignLocal { from: node.end() };
    if let Some(call) = value.filter(|&value| value.is("call") && last_name(value) == "TypeVar") {
        return type_variable(cx, node, target, call);
    }
    if cx.among_members() && !matches!(target.kind(), "attribute" | "subscript") {
        return match cx.defined(cx.within, target.text()) {
            None if !node.is("augmented_assignment") => declare_member(cx, node, target, class, value),
            _ => cx.assign(node, left, right, Bind::Assign { from: node.end() }),
        };
    }
    let declared = class.and_then(|class| cx.lower_type(class).known());
    if target.is("identifier") && (declared.is_some() || value.is_some_and(|value| value.is("lambda"))) {
        let value = cx.lower_optional(value);
        cx.bind(target, value, Bind::Local { from: node.end(), declared });
        return value;
    }
    let value = cx.assign(node, left, right, how);
    if target.is("attribute") {
        imply_field(cx, target, declared, value);
    } else if target.is("pattern_list") {
        for (place, part) in (0..).zip(target.children()) {
            let value = cx.nth(value, place);
            imply_field(cx, part, None, value);
        }
    }
    value
}

fn declare_member<'t>(
    cx: &mut Lowering<'t>,
    node: Node<'t>,
    target: Node<'t>,
    class: Option<Node<'t>>,
    value: Option<Node<'t>>,
) -> ExprId {
    // These say nothing of the value's type.
    let class = class.filter(|&class| !matches!(last_name(class), "TypeAlias" | "Final" | "ClassVar"));
    let defs = cx.declare(node, target, class, value);
    defs.first().map_or(ExprId::UNKNOWN, |&def| cx.push(Expr::Definition(def), node))
}

fn imply_field<'t>(cx: &mut Lowering<'t>, target: Node<'t>, declared: Option<ExprId>, value: ExprId) {
    let class = cx.enclosing().find(|&def| cx.code.definition(def).kind == NodeKind::Class);
    if let (Some(class), Some(object), Some(name)) =
        (class, target.field("object"), target.field("attribute"))
        && cx.is_receiver(object)
    {
        cx.imply_field(class, name, declared, value);
    }
}

fn type_variable<'t>(cx: &mut Lowering<'t>, node: Node<'t>, name: Node<'t>, call: Node<'t>) -> ExprId {
    let def = cx.define(name, NodeKind::Type, node, Traits::TYPE_PARAMETER);
    let arguments = call.field("arguments").into_iter().flat_map(Node::children).skip(1);
    let bounds = arguments.filter_map(|it| match it.field("name") {
        Some(keyword) => it.field("value").filter(|_| keyword.text() == "bound"),
        None => Some(it),
    });
    let bounds = cx.inside(def, node, |cx| cx.in_role(Role::Type, |cx| cx.lower_all(bounds)));
    cx.def(def).declared = cx.either(&bounds, node).known();
    ExprId::UNKNOWN
}

pub(super) fn global<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    for name in node.children() {
        let module = cx.push(Expr::OwnModule { up: 0 }, node);
        let variable = cx.member(module, name);
        cx.local(name.text(), BindingKind::Alias, None, Some(variable), 0);
    }
    ExprId::UNKNOWN
}

fn iterate<'t>(cx: &mut Lowering<'t>, clause: Node<'t>, iterable: ExprId, how: Bind) {
    let iterator = cx.implicit(iterable, "__iter__");
    let mut element = cx.element(iterator);
    if clause.has("async") {
        let iterator = cx.unwrap(iterable, "__aiter__");
        let awaited = cx.implicit(iterator, "__anext__");
        element = cx.either(&[element, awaited], clause);
    }
    clause.field("left").into_iter().for_each(|left| cx.bind(left, element, how));
}

pub(super) fn for_loop<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let from = node.field("right").map_or(0, Node::end);
    let body = |cx: &mut Lowering<'t>| {
        let iterable = cx.lower_field(node, "right");
        iterate(cx, node, iterable, Bind::AssignLocal { from });
        cx.visit(node.parts(Field("body alternative")))
    };
    // A module's loop variable would otherwise hide its name from every function in the file.
    if cx.among_members() { cx.in_block(node, body) } else { body(cx) }
}

pub(super) fn comprehension<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let outer_iterable = node.child("for_in_clause").and_then(|clause| clause.field("right"));
    let first = cx.lower_optional(outer_iterable);
    cx.in_block(node, |cx| {
        for clause in node.children().filter(|clause| clause.field_name() != "body") {
            let how = Bind::Local { from: 0, declared: None };
            match clause.field("left") {
                Some(_) if clause.field("right") == outer_iterable => iterate(cx, clause, first, how),
                Some(_) => {
                    let iterable = cx.lower_field(clause, "right");
                    iterate(cx, clause, iterable, how);
                }
                None => {
                    clause
                        .first()
                        .into_iter()
                        .for_each(|test| narrow(cx, test, true, node.start(), node.end()));
                    cx.lower(clause);
                }
            }
        }
        let item = cx.lower_field(node, "body");
        match node.kind() {
            "dictionary_comprehension" => super::annotations::dictionary_of(cx, &[item], node),
            _ => cx.group(Expr::List, &[item], node),
        }
    })
}

pub(super) fn with_item<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let bound = node.child("as_pattern").unwrap_or(node);
    let manager = cx.lower_optional(bound.first());
    let (enter, exit) = if node.parent().parent().has("async") {
        ("__aenter__", "__aexit__")
    } else {
        ("__enter__", "__exit__")
    };
    let entered = cx.unwrap(manager, enter);
    cx.implicit(manager, exit);
    bound
        .field("alias")
        .into_iter()
        .for_each(|alias| cx.bind(alias, entered, Bind::AssignLocal { from: node.end() }));
    ExprId::UNKNOWN
}

pub(super) fn except_clause<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let Some(bound) = node.child("as_pattern") else { return cx.visit(node.children()) };
    let classes = bound.first().map(|classes| any_of(cx, classes, Role::Value));
    if let Some(name) = bound.field("alias").and_then(Node::first) {
        cx.bind(name, ExprId::UNKNOWN, Bind::Local { from: bound.end(), declared: classes });
    }
    cx.visit(node.child("block"))
}

/// A class, or a tuple of classes of which any may be meant.
fn any_of<'t>(cx: &mut Lowering<'t>, classes: Node<'t>, role: Role) -> ExprId {
    cx.in_role(role, |cx| match classes.kind() {
        "tuple" => {
            let each = cx.lower_all(classes.children());
            cx.either(&each, classes)
        }
        _ => cx.lower(classes),
    })
}

pub(super) fn yielded<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let mut value = cx.only(node, Last);
    if !node.has("from") {
        let class = cx.push(Expr::TypeOf(value), node);
        let iterator = cx.builtin("Iterator", &[class], node);
        value = cx.cast(ExprId::UNKNOWN, iterator, node);
    }
    cx.give_back(value);
    ExprId::UNKNOWN
}

pub(super) fn conditional<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let parts: Vec<_> = node.children().collect();
    let [chosen, test, otherwise] = parts[..] else { return cx.visit(parts) };
    narrow(cx, test, true, chosen.start(), chosen.end());
    hooks::condition(cx, test);
    let choices = cx.lower_all([chosen, otherwise]);
    cx.either(&choices, node)
}

pub(super) fn if_statement<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let (Some(test), Some(body)) = (node.field("condition"), node.field("consequence")) else {
        return cx.visit(node.children());
    };
    narrow(cx, test, true, test.start(), body.end());
    if cx.within.is_none() && test.text().starts_with("__name__") && test.text().contains("__main__") {
        cx.code.is_script = true;
    }
    if cx.within.is_none() && holds_only_in_script(test) {
        cx.code.script_lines = Some((body.at().line, body.last_line()));
    }
    let leaves = body.part(Last).is_some_and(|last| {
        matches!(last.kind(), "return_statement" | "raise_statement" | "continue_statement")
    });
    narrow(cx, test, false, body.end(), if leaves { cx.block_end() } else { node.end() });
    hooks::condition(cx, test);
    cx.visit(node.children().filter(|&it| it != test))
}

fn holds_only_in_script(test: Node<'_>) -> bool {
    match test.kind() {
        "comparison_operator" => {
            test.has("==")
                && test.children().any(|it| it.text() == "__name__")
                && test.text().contains("__main__")
        }
        "boolean_operator" => test.has("and") && test.children().any(holds_only_in_script),
        _ => false,
    }
}

pub(super) fn assertion<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    node.first().into_iter().for_each(|test| narrow(cx, test, true, node.end(), cx.block_end()));
    cx.visit(node.children())
}

/// Applies what `isinstance` proves where `test` is known to be `holds`.
fn narrow<'t>(cx: &mut Lowering<'t>, test: Node<'t>, holds: bool, from: u32, until: u32) {
    match test.kind() {
        "not_operator" => test.children().for_each(|inner| narrow(cx, inner, !holds, from, until)),
        "parenthesized_expression" => test.children().for_each(|inner| narrow(cx, inner, holds, from, until)),
        "boolean_operator" if test.has("and") == holds => {
            test.children().for_each(|inner| narrow(cx, inner, holds, from, until))
        }
        "call" if holds && last_name(test) == "isinstance" => {
            let arguments: Vec<_> = test.field("arguments").into_iter().flat_map(Node::children).collect();
            if let [name, classes] = arguments[..] {
                let classes = any_of(cx, classes, Role::Plumbing);
                cx.narrow(name, classes, if from == test.start() { test.end() } else { from }, until);
            }
        }
        _ => {}
    }
}

/// In a pattern a dotted or called name is a use, and a bare one captures.
pub(super) fn case_pattern<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    for dotted in node.descendants().filter(|it| it.is("dotted_name")) {
        let mut names = dotted.children();
        let Some(first) = names.next() else { continue };
        if dotted.children().count() == 1 && !dotted.parent().is("class_pattern") {
            cx.bind(first, ExprId::UNKNOWN, Bind::AssignLocal { from: node.end() });
        } else {
            let root = cx.name(first);
            names.fold(root, |object, name| cx.member(object, name));
        }
    }
    ExprId::UNKNOWN
}
