//! The expressions, statements and types that no shared form fits.

use blastline_lang::Part::{Kind, Last, Nth};
use blastline_lang::{Bind, Exprs, Form, Lowering, Node};
use blastline_model::NodeKind;
use blastline_model::code::{Expr, ExprId, Role, Traits};

use super::TYPES;

pub(super) fn name<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    match node.text() {
        "null" => cx.push(Expr::Nothing, node),
        "true" | "false" => cx.literal("Boolean", node),
        _ => cx.name(node),
    }
}

/// The grammar leaves `$name` as text: a `$`, then a piece that starts with the name.
pub(super) fn string<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    if !node.children().any(|piece| piece.text() == "$") {
        return cx.string(node);
    }
    let (mut pieces, mut after_dollar) = (Exprs::new(), false);
    for piece in node.children() {
        let text = piece.text();
        let length = if after_dollar {
            text.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(text.len())
        } else {
            0
        };
        if length > 0 {
            let value = cx.name_at(&text[..length], piece.at(), piece.start());
            cx.stringify(value);
            pieces.push(value);
        }
        after_dollar = text == "$";
        match piece.form() {
            _ if after_dollar => {}
            Form::Characters => pieces.push(cx.text(&text[length..], piece)),
            _ => {
                let value = cx.lower(piece);
                cx.stringify(value);
                pieces.push(value);
            }
        }
    }
    let joined = cx.group(Expr::Concat, &pieces, node);
    cx.note_tables(joined);
    joined
}

pub(super) fn user_type<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    cx.in_role(Role::Type, |cx| {
        let named = node.children().fold(None, |outer, part| match (outer, part.kind()) {
            (None, "identifier") => Some(cx.name(part)),
            (Some(outer), "identifier") => Some(cx.member(outer, part)),
            (Some(generic), "type_arguments") => {
                let arguments = cx.lower_all(part.children());
                Some(cx.apply(generic, &arguments, part))
            }
            _ => outer,
        });
        named.unwrap_or(ExprId::UNKNOWN)
    })
}

/// `::name`, `Type::name` and `Type::class`.
pub(super) fn reference<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    match (cx.declared_type(node, TYPES), node.child("identifier")) {
        (Some(class), Some(name)) => cx.member(class, name),
        (None, Some(name)) => cx.name(name),
        (class, None) => class.unwrap_or(ExprId::UNKNOWN),
    }
}

/// A lambda after the parentheses is the last argument, even where the grammar makes it a second call.
pub(super) fn call<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let is_split = |inner: &Node<'_>| inner.is("call_expression") && node.child("value_arguments").is_none();
    let head = node.first().filter(is_split).unwrap_or(node);
    let mut callee = match head.first() {
        _ if node.is("constructor_delegation_call") => {
            cx.push(if node.has("this") { Expr::This } else { Expr::Super }, node)
        }
        first => cx.lower_optional(first),
    };
    let receiver = if let Expr::Member { object, .. } = cx.form_of(callee) { Some(object) } else { None };
    if let Some(given) = head.child("type_arguments") {
        let arguments = cx.lower_all(given.children());
        callee = cx.apply(callee, &arguments, node);
    }
    let mut arguments = cx.arguments(head, Kind("value_arguments"));
    let first = arguments.first().copied();
    for lambda in head
        .child("annotated_lambda")
        .into_iter()
        .chain(node.child("annotated_lambda").filter(|_| head != node))
    {
        let value = cx.lower(lambda);
        // In these, the lambda's `this` is what they are called on.
        let this = match head.first().map_or("", Node::text).rsplit('.').next() {
            Some("apply" | "run") => receiver,
            Some("with") => first,
            _ => None,
        };
        if let (Expr::Definition(def), Some(this)) = (cx.form_of(value), this) {
            cx.def(def).attached_to = Some(cx.push(Expr::TypeOf(this), node));
            cx.def(def).traits |= Traits::EXTENSION;
        }
        arguments.push(value);
    }
    match head.first().map_or("", Node::text) {
        "listOf" | "setOf" | "arrayOf" | "mutableListOf" if head.child("type_arguments").is_none() => {
            cx.group(Expr::List, &arguments, node)
        }
        _ => cx.call(callee, &arguments, node),
    }
}

pub(super) fn argument<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let value = cx.lower_optional(node.part(Last));
    node.first().filter(|_| node.has("=")).map_or(value, |key| cx.entry(key.text(), value, key))
}

pub(super) fn infix<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let (left, Some(name)) = (cx.lower_optional(node.first()), node.part(Nth(1))) else {
        return ExprId::UNKNOWN;
    };
    let (callee, right) = (cx.member(left, name), cx.lower_optional(node.part(Nth(2))));
    cx.call(callee, &[right], node)
}

pub(super) fn unary<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let operand = cx.lower_field(node, "argument");
    let operators = [("-", "unaryMinus"), ("+", "unaryPlus"), ("!", "not"), ("++", "inc"), ("--", "dec")];
    cx.hook(operand, operators.into_iter().find(|it| node.has(it.0)).map_or("", |it| it.1));
    operand
}

pub(super) fn membership<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let collection = cx.only(node, Last);
    cx.hook(collection, "contains");
    ExprId::UNKNOWN
}

pub(super) fn delegate<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let delegate = cx.only(node, Last);
    cx.hook(delegate, "setValue");
    cx.hook(delegate, "getValue");
    delegate
}

pub(super) fn index<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let object = cx.lower_optional(node.first());
    let indexes = cx.lower_all(node.children().skip(1));
    let indexes = cx.list(&indexes);
    cx.push(Expr::Index { object, indexes }, node)
}

/// A lambda, or a function type. A lambda that declares no parameter has `it`.
pub(super) fn lambda<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let def = cx.define_inline(node, NodeKind::Function, Traits::empty());
    let parameters = node.part(Kind("lambda_parameters function_type_parameters"));
    cx.inside(def, node, |cx| {
        for parameter in parameters.into_iter().flat_map(Node::children) {
            let is_bare_type = parameter.kind().ends_with("_type");
            let declared = if is_bare_type {
                cx.lower_type(parameter).known()
            } else {
                cx.declared_type(parameter, TYPES)
            };
            cx.parameter(
                Some(parameter.child("identifier").unwrap_or(parameter)).filter(|_| !is_bare_type),
                declared,
                None,
            );
        }
        if parameters.is_none() {
            cx.named_parameter("it", None, None);
        }
        let last = cx.lower_all(node.children().filter(|&it| Some(it) != parameters)).last().copied();
        if node.is("function_type") { cx.def(def).declared = last } else { cx.def(def).values.extend(last) }
    });
    cx.push(Expr::Definition(def), node)
}

/// `if` and `when`, in whose branches `is` narrows a local.
pub(super) fn branches<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    cx.in_block(node, |cx| {
        let subject = node.child("when_subject");
        let declared =
            subject.and_then(|it| it.child("variable_declaration")).and_then(|it| it.child("identifier"));
        let value = cx.lower_optional(subject.and_then(|it| it.part(Last)));
        declared.into_iter().for_each(|name| cx.bind(name, value, Bind::Local { from: 0, declared: None }));
        let mut values = Exprs::new();
        for branch in node.all("when_entry").chain(node.is("if_expression").then_some(node)) {
            let bodies = branch.children().filter(|it| it.field_name().is_empty());
            for test in branch.fields("condition") {
                cx.lower(test);
                let tested = if test.is("type_test") {
                    declared.or(subject.and_then(Node::first))
                } else {
                    test.field("left")
                };
                if let (Some(name), Some(body), true) = (tested, bodies.clone().next(), test.has("is")) {
                    let class = cx.in_role(Role::Plumbing, |cx| cx.lower_optional(test.part(TYPES)));
                    cx.narrow(name, class, body.start(), body.end());
                }
            }
            values.extend(bodies.map(|body| cx.in_branch(body, |cx| cx.lower(body))).collect::<Exprs>());
        }
        cx.either(&values, node)
    })
}

pub(super) fn catch<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    cx.in_block(node, |cx| {
        node.child("identifier")
            .into_iter()
            .for_each(|name| _ = cx.declare(name, name, node.part(TYPES), None));
        cx.lower_optional(node.child("block"))
    })
}

pub(super) fn for_loop<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let mut parts = node.children().skip_while(|it| !it.kind().ends_with("variable_declaration"));
    cx.for_each(node, parts.next(), None, parts.next(), parts.next())
}
