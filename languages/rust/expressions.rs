//! The expressions, types and patterns that no shared form fits.

use blastline_lang::Part::{Field, Last, Nth};
use blastline_lang::{Bind, Exprs, Lowering, Node};
use blastline_model::NodeKind;
use blastline_model::code::{Expr, ExprId, Role, Traits};

pub(super) fn own_type<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let this = cx.push(Expr::This, node);
    cx.push(Expr::TypeOf(this), node)
}

pub(super) fn name<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    match node.text() {
        "Self" => own_type(cx, node),
        "_" => ExprId::UNKNOWN,
        "str" if node.is("primitive_type") => cx.builtin("String", &[], node),
        _ if node.is("primitive_type") => cx.builtin("Number", &[], node),
        _ if node.is("type_identifier") => cx.in_role(Role::Type, |cx| cx.name(node)),
        _ => cx.name(node),
    }
}

/// Lifetimes take no place among the arguments.
pub(super) fn generic<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let generic = cx.lower_optional(node.part(Field("type function")));
    let given =
        node.field("type_arguments").into_iter().flat_map(Node::children).filter(|it| !it.is("lifetime"));
    let arguments = cx.in_role(Role::Type, |cx| cx.lower_all(given));
    if arguments.is_empty() { generic } else { cx.apply(generic, &arguments, node) }
}

pub(super) fn function_type<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let def = cx.define_inline(node, NodeKind::Function, Traits::ABSTRACT);
    cx.inside(def, node, |cx| {
        for parameter in node.field("parameters").into_iter().flat_map(Node::children) {
            let class = cx.lower_type(
                parameter.field("type").filter(|_| parameter.is("parameter")).unwrap_or(parameter),
            );
            cx.named_parameter("", Some(class), None);
        }
        cx.def(def).declared = cx.declared_type(node, Field("return_type"));
    });
    cx.push(Expr::Definition(def), node)
}

/// With its semicolon, an expression gives its block no value.
pub(super) fn statement<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let value = cx.only(node, Nth(0));
    if node.has(";") { ExprId::UNKNOWN } else { value }
}

pub(super) fn unary<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let operand = cx.only(node, Nth(0));
    if node.has("*") {
        return cx.unwrap(operand, "deref");
    }
    cx.hook(operand, if node.has("-") { "Neg::neg" } else { "Not::not" });
    operand
}

pub(super) fn call<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let (callee, arguments) = (cx.callee(node, Field("function")), cx.arguments(node, Field("arguments")));
    let call = cx.call(callee, &arguments, node);
    standard_method(cx, callee, call);
    call
}

/// Some methods that every type gets call one that it implements.
pub(super) fn standard_method(cx: &mut Lowering<'_>, callee: ExprId, call: ExprId) {
    let Expr::Member { object, name } = cx.form_of(callee) else { return };
    match cx.code.text(name) {
        "to_string" => cx.hook(object, super::hooks::DISPLAY),
        "unwrap_or_default" | "or_default" => cx.hook(call, "Default::default"),
        "sort" | "sort_unstable" => {
            let item = cx.element(object);
            cx.hook(item, "Ord::cmp");
        }
        _ => {}
    }
}

pub(super) fn index<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let collection = cx.only(node, Nth(0));
    cx.hook(collection, "index");
    cx.hook(collection, "index_mut");
    if node.child("range_expression").is_some() { collection } else { cx.element(collection) }
}

pub(super) fn struct_literal<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let class = cx.lower_field(node, "name");
    let mut entries = Exprs::new();
    for field in node.field("body").into_iter().flat_map(Node::children) {
        let (key, value) = (field.field("field").or(field.child("identifier")), cx.only(field, Last));
        entries.extend(
            key.filter(|_| !field.is("base_field_initializer")).map(|key| cx.entry(key.text(), value, key)),
        );
    }
    let literal = cx.struct_literal(class, &entries, node);
    let base = node.field("body").and_then(|body| body.child("base_field_initializer"));
    if base.is_some_and(|it| it.text().ends_with("Default::default()")) {
        cx.hook(literal, "Default::default");
    }
    literal
}

/// What `if let` binds is not seen in the `else`.
pub(super) fn conditional<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let chosen = cx.in_block(node, |cx| {
        cx.lower_field(node, "condition");
        cx.lower_field(node, "consequence")
    });
    let otherwise = cx.lower_field(node, "alternative");
    cx.either(&[chosen, otherwise], node)
}

pub(super) fn matching<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let subject = cx.lower_field(node, "value");
    let arms = node.field("body").into_iter().flat_map(Node::children).map(|arm| {
        cx.in_block(arm, |cx| {
            let how = Bind::Local { from: 0, declared: None };
            arm.field("pattern").into_iter().for_each(|pattern| cx.bind(pattern, subject, how));
            cx.lower_field(arm, "value")
        })
    });
    let values: Exprs = arms.collect();
    cx.either(&values, node)
}

pub(super) fn for_loop<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let iterable = cx.lower_field(node, "value");
    let iterator = cx.unwrap(iterable, "into_iter");
    let next = cx.implicit(iterator, "next");
    let item = cx.unwrap(next, "unwrap");
    cx.in_block(node, |cx| {
        node.field("pattern")
            .into_iter()
            .for_each(|pattern| cx.bind(pattern, item, Bind::Local { from: 0, declared: None }));
        cx.lower_field(node, "body")
    });
    ExprId::UNKNOWN
}

/// Whether a path names a struct or a variant is not known here, so a part is sought as either.
pub(super) fn pattern<'t>(cx: &mut Lowering<'t>, node: Node<'t>, value: ExprId, how: Bind) {
    let parts = node.children().filter(|part| part.field_name().is_empty());
    let Some(path) = node.field("type") else {
        let value = if node.is("slice_pattern") { cx.element(value) } else { value };
        parts.for_each(|part| cx.bind(part, value, how));
        cx.lower_field(node, "condition");
        return;
    };
    let (named, variant) = (cx.lower(path), path.text().rsplit("::").next().unwrap_or_default());
    let whole =
        if matches!(variant, "Some" | "Ok" | "Err") { value } else { cx.either(&[value, named], node) };
    let as_struct =
        if matches!(variant, "Some" | "Ok" | "Err") { ExprId::UNKNOWN } else { cx.cast(value, named, node) };
    for part in parts {
        let name = part.field("name").filter(|_| part.is("field_pattern"));
        let place = node
            .tokens()
            .take_while(|&token| token != part)
            .filter(|token| token.is(","))
            .count()
            .to_string();
        let field = name.map_or(place.as_str(), Node::text);
        let of_variant = cx.implicit(whole, &format!("{variant}.{field}"));
        let of_struct = match name {
            Some(name) if !path.text().contains("::") => cx.member(as_struct, name),
            _ => {
                let owner = if name.is_some() { as_struct } else { cx.either(&[as_struct, value], node) };
                if as_struct.known().is_some() { cx.implicit(owner, field) } else { as_struct }
            }
        };
        let inner = cx.either(&[of_variant, of_struct], part);
        cx.bind(part.field("pattern").filter(|_| name.is_some()).or(name).unwrap_or(part), inner, how);
    }
}
