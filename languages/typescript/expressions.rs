//! The expressions, statements and patterns that no shared form fits.

use blastline_lang::Part::{Field, Last};
use blastline_lang::{Bind, Exprs, Lowering, Node, unquoted};
use blastline_model::NodeKind;
use blastline_model::code::{Expr, ExprId, ImportStyle, Role, Traits};

const ITERATOR: &str = "[Symbol.iterator]";

pub(super) fn call<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    if let Some((specifier, style)) = loaded_module(node) {
        let module = cx.import(specifier, style, node);
        // Elsewhere it is awaited or handed on, and stands for the module itself.
        if style != ImportStyle::Dynamic || !node.parent().is("member_expression") {
            return module;
        }
        let class = cx.push(Expr::TypeOf(module), node);
        let promise = cx.builtin("Promise", &[class], node);
        return cx.cast(module, promise, node);
    }
    // The grammar reads `await f<T>()` as a call of `await f`.
    if let Some(awaited) = node.field("function").filter(|it| it.is("await_expression")) {
        let (callee, arguments) =
            (cx.lower_optional(awaited.first()), cx.arguments(node, Field("arguments")));
        let given = cx.in_role(Role::Type, |cx| cx.arguments(node, Field("type_arguments")));
        let callee = cx.apply(callee, &given, node);
        let promise = cx.call(callee, &arguments, node);
        return cx.unwrap(promise, "$awaited");
    }
    let callee = cx.callee(node, Field("function"));
    let arguments = match test_callback(cx, node) {
        Some((title, callback, traits)) => {
            let name = (unquoted(title.text()), title);
            let given = node.field("arguments").into_iter().flat_map(Node::children);
            given
                .map(|it| if it == callback { cx.lower_named(it, name, node, traits) } else { cx.lower(it) })
                .collect()
        }
        None => cx.arguments(node, Field("arguments")),
    };
    match (node.field("function").map_or("", Node::text), arguments.first()) {
        ("JSON.stringify", Some(&value)) => to_json(cx, value),
        // It gives back the selector that it wraps.
        ("useShallow", Some(&selector)) => return selector,
        ("String", Some(&value)) => cx.stringify(value),
        ("Array.from", Some(&value)) => cx.hook(value, ITERATOR),
        _ => super::mocks::call(cx, node),
    }
    let call = cx.call(callee, &arguments, node);
    super::stores::typed(cx, call, node)
}

/// Serialising a value asks it, and each value in it, for its JSON.
fn to_json(cx: &mut Lowering<'_>, value: ExprId) {
    match cx.form_of(value) {
        Expr::Record(items) | Expr::List(items) => {
            cx.code.list(items).to_vec().into_iter().for_each(|it| to_json(cx, it))
        }
        Expr::Entry { value, .. } => to_json(cx, value),
        _ => {
            cx.hook(value, "toJSON");
            let element = cx.element(value);
            cx.hook(element, "toJSON");
        }
    }
}

/// A regular expression keeps its text, with its slashes: a configuration may match paths by it.
pub(super) fn regex<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let (text, class) = (cx.text(node.text(), node), cx.builtin("Number", &[], node));
    cx.cast(text, class, node)
}

/// A member of which only the start of the name is written, as in ``this[`on${event}`]``.
pub(super) fn index<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let (object, key) = (cx.lower_field(node, "object"), cx.lower_field(node, "index"));
    cx.computed_member(object, key);
    let indexes = cx.list(&[key]);
    cx.push(Expr::Index { object, indexes }, node)
}

pub(super) fn awaited<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let value = cx.only(node, Last);
    cx.hook(value, "then");
    cx.unwrap(value, "$awaited")
}

pub(super) fn spread<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let collection = cx.only(node, Last);
    if node.is_in("array arguments") {
        cx.hook(collection, ITERATOR);
    }
    cx.push(Expr::Spread(collection), node)
}

/// `require("m")` or `import("m")`.
pub(super) fn loaded_module(call: Node<'_>) -> Option<(&str, ImportStyle)> {
    let style = match call.field("function")?.text() {
        "require" => ImportStyle::Static,
        "import" => ImportStyle::Dynamic,
        _ => return None,
    };
    let specifier = call.field("arguments")?.first()?;
    let is_fixed = specifier.kind().ends_with("string") && specifier.child("template_substitution").is_none();
    is_fixed.then(|| (unquoted(specifier.text()), style))
}

/// The title and body of `it("title", () => {})` and its like.
fn test_callback<'t>(cx: &Lowering<'t>, call: Node<'t>) -> Option<(Node<'t>, Node<'t>, Traits)> {
    let callee = call.field("function").filter(|_| cx.code.is_test)?.text();
    let mut words = callee.split(|it: char| !it.is_alphanumeric()).take(2);
    let traits = match (words.next()?, words.next()) {
        ("describe" | "suite" | "context", _) | ("test", Some("describe")) => Traits::empty(),
        ("test", Some("step")) => return None,
        ("it" | "test" | "specify", _) => Traits::TEST_CASE,
        _ => return None,
    };
    let arguments = call.field("arguments")?;
    let callback = arguments.children().skip(1).find(|&it| cx.inline_definition(it).is_some())?;
    Some((arguments.first()?, callback, traits | Traits::UNBOUND))
}

/// A property's name as a key. A computed one is lowered for its references.
pub(super) fn key_of<'t>(cx: &mut Lowering<'t>, key: Node<'t>) -> &'t str {
    match key.kind() {
        "string" => unquoted(key.text()),
        "computed_property_name" => {
            cx.visit(key.children());
            key.text()
        }
        _ => key.text(),
    }
}

/// The functions of an object are nodes when the object is itself a module's variable or export.
pub(super) fn entry_traits(cx: &Lowering<'_>, entry: Node<'_>) -> Traits {
    let mut holder = entry.parent().parent();
    while matches!(holder.kind(), "as_expression" | "satisfies_expression" | "parenthesized_expression") {
        holder = holder.parent();
    }
    let is_held =
        matches!(holder.kind(), "variable_declarator" | "export_statement" | "assignment_expression");
    let at_top = cx.within.is_none_or(|def| cx.code.definition(def).kind == NodeKind::Variable);
    if is_held && at_top { Traits::UNBOUND } else { Traits::UNBOUND | Traits::HIDDEN }
}

pub(super) fn property<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let (Some(key), Some(value)) = (node.field("key"), node.field("value")) else {
        let value = cx.name(node);
        return cx.entry(node.text(), value, node);
    };
    let name = key_of(cx, key);
    let value = cx.lower_named(value, (name, key), node, entry_traits(cx, node));
    cx.entry(name, value, key)
}

/// `<Name a={b} />` calls `Name({ a: b })`. A name in lower case is a tag of the platform's.
pub(super) fn element<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let mut entries = Exprs::new();
    for attribute in node.fields("attribute") {
        match (attribute.is("jsx_attribute"), attribute.first(), attribute.children().nth(1)) {
            (true, Some(key), Some(value)) => {
                let value = cx.lower(value);
                entries.push(cx.entry(key.text(), value, key));
            }
            (true, ..) => {}
            (false, ..) => entries.push(cx.lower(attribute)),
        }
    }
    let is_component =
        |name: &Node<'_>| name.is("member_expression") || name.text().starts_with(char::is_uppercase);
    if node.field("name").filter(is_component).is_none() {
        return ExprId::UNKNOWN;
    }
    let (component, props) = (cx.callee(node, Field("name")), cx.record(&entries, node));
    cx.call(component, &[props], node);
    ExprId::UNKNOWN
}

pub(super) fn object_pattern<'t>(cx: &mut Lowering<'t>, pattern: Node<'t>, object: ExprId, how: Bind) {
    for item in pattern.children() {
        let key = item.part(Field("key left")).unwrap_or(item);
        let value = match how {
            _ if item.is("rest_pattern") => {
                item.children().for_each(|rest| cx.bind(rest, object, how));
                continue;
            }
            Bind::Alias => cx.imported(object, key.text(), key),
            Bind::Definition { name, .. } if !(item.start()..item.end()).contains(&name) => continue,
            _ => {
                let name = key_of(cx, key);
                cx.member_at(object, name, key.at())
            }
        };
        cx.bind(item, value, how);
    }
}

pub(super) fn for_loop<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let collection = cx.lower_field(node, "right");
    if node.has("of") {
        cx.hook(
            collection,
            if node.has("await") { "[Symbol.asyncIterator],[Symbol.iterator]" } else { ITERATOR },
        );
    }
    cx.in_block(node, |cx| {
        let item = if node.has("of") { cx.element(collection) } else { ExprId::UNKNOWN };
        let from = node.field("right").map_or(0, Node::end);
        let declares = ["const", "let", "var"].iter().any(|keyword| node.has(keyword));
        let how = if declares { Bind::Local { from, declared: None } } else { Bind::Assign { from } };
        node.field("left").into_iter().for_each(|left| cx.bind(left, item, how));
        cx.lower_field(node, "body")
    })
}

pub(super) fn catch<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    cx.in_block(node, |cx| {
        let how = Bind::Local { from: 0, declared: None };
        node.field("parameter").into_iter().for_each(|error| cx.bind(error, ExprId::UNKNOWN, how));
        cx.lower_field(node, "body")
    })
}

/// `if` and `?:`, with what `instanceof` proves in each branch and after an early exit.
pub(super) fn conditional<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let (Some(test), Some(body)) = (node.field("condition"), node.field("consequence")) else {
        return cx.visit(node.children());
    };
    let last = if body.is("statement_block") { body.part(Last) } else { Some(body) };
    let leaves = last.is_some_and(|last| {
        matches!(last.kind(), "return_statement" | "throw_statement" | "continue_statement")
    });
    narrow(cx, test, true, test.start(), body.end());
    narrow(cx, test, false, body.end(), if leaves { cx.block_end() } else { node.end() });
    cx.lower(test);
    let branches = node.parts(Field("consequence alternative"));
    let values: Exprs = branches.map(|branch| cx.in_branch(branch, |cx| cx.lower(branch))).collect();
    if node.is("ternary_expression") { cx.either(&values, node) } else { ExprId::UNKNOWN }
}

fn narrow<'t>(cx: &mut Lowering<'t>, test: Node<'t>, holds: bool, from: u32, until: u32) {
    if test.is("parenthesized_expression") || test.has("!") || test.has(if holds { "&&" } else { "||" }) {
        test.children().for_each(|inner| narrow(cx, inner, holds != test.has("!"), from, until));
    } else if let (true, Some(name), Some(class)) =
        (holds && test.has("instanceof"), test.field("left"), test.field("right"))
    {
        let class = cx.in_role(Role::Plumbing, |cx| cx.lower(class));
        cx.narrow(name, class, from.max(test.end()), until);
    }
}

/// The class that `this` is an instance of in the method being lowered.
pub(super) fn class_of_this(cx: &Lowering<'_>) -> Option<blastline_model::code::DefId> {
    let decides = |&def: &_| {
        let definition = cx.code.definition(def);
        definition.kind == NodeKind::Class || definition.is(Traits::OWN_THIS | Traits::STATIC)
    };
    cx.enclosing().find(decides).filter(|&def| cx.code.definition(def).kind == NodeKind::Class)
}

/// Whether `value` only names something that exists.
pub(super) fn is_reference(cx: &Lowering<'_>, value: ExprId) -> bool {
    matches!(cx.form_of(value), Expr::Name(_) | Expr::Member { .. })
}
