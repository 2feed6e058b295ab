//! Types and their members.

use blastline_lang::Part::{Field, Last};
use blastline_lang::{Lowering, Node};
use blastline_model::NodeKind;
use blastline_model::code::{BindingKind, DefId, Expr, ExprId, Role, Traits};

fn has_modifier(node: Node<'_>, keyword: &str) -> bool {
    node.has(keyword) || node.all("modifier").any(|modifier| modifier.text() == keyword)
}

fn attributes(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    node.all("attribute_list").flat_map(|list| list.all("attribute"))
}

fn modifiers(node: Node<'_>) -> Traits {
    let keywords = [
        ("static", Traits::STATIC),
        ("private", Traits::PRIVATE),
        ("override", Traits::OVERRIDE),
        ("partial", Traits::PARTIAL),
        ("async", Traits::ASYNC),
    ];
    let mut traits = keywords
        .into_iter()
        .filter(|(keyword, _)| has_modifier(node, keyword))
        .map(|it| it.1)
        .collect::<Traits>();
    traits.set(Traits::EXPLICIT, node.child("explicit_interface_specifier").is_some());
    let names = || attributes(node).filter_map(|attribute| attribute.field("name")).map(Node::text);
    let hooks = ["SetUp", "TearDown", "Initialize", "Cleanup"];
    traits.set(Traits::SET_UP, names().any(|name| hooks.iter().any(|hook| name.ends_with(hook))));
    traits.set(
        Traits::TEST_CASE,
        names().any(|name| {
            matches!(name, "Fact" | "Theory" | "Test" | "TestCase" | "TestMethod" | "DataTestMethod")
        }),
    );
    traits
}

fn constraints<'t>(cx: &mut Lowering<'t>, node: Node<'t>) {
    for clause in node.all("type_parameter_constraints_clause") {
        for bound in cx.lower_all(clause.children().skip(1)) {
            clause.first().into_iter().for_each(|name| cx.add_bound(name, bound));
        }
    }
}

pub(super) fn class<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let Some(name) = node.field("name") else { return ExprId::UNKNOWN };
    let kind = match node.kind() {
        "interface_declaration" => NodeKind::Interface,
        "struct_declaration" => NodeKind::Struct,
        "enum_declaration" => NodeKind::Enum,
        _ => NodeKind::Class,
    };
    let def = cx.define(name, kind, node, modifiers(node) - Traits::STATIC);
    cx.def(def).traits.set(Traits::ABSTRACT_TYPE, has_modifier(node, "abstract"));
    cx.decorate(def, attributes(node));
    let header = |cx: &mut Lowering<'t>| {
        constraints(cx, node);
        // A primary constructor's parameters are seen by every member. A record's are properties too.
        for parameter in node.child("parameter_list").into_iter().flat_map(Node::children) {
            for field in parameter
                .field("name")
                .into_iter()
                .flat_map(|name| cx.declare(parameter, name, parameter.field("type"), None))
                .collect::<Vec<_>>()
            {
                cx.def(field).traits.set(Traits::PRIVATE, !node.is("record_declaration"));
                cx.decorate(field, attributes(parameter));
            }
        }
        for base in node.child("base_list").into_iter().flat_map(Node::children) {
            if !base.is("argument_list") {
                let class = base.field("type").filter(|_| base.is("primary_constructor_base_type"));
                let class = cx.lower_type(class.unwrap_or(base));
                cx.base(class, Role::Extends);
            }
            if let Some(given) = base.child("argument_list").or(base.is("argument_list").then_some(base)) {
                let (callee, arguments) = (cx.push(Expr::Super, base), cx.lower_all(given.children()));
                cx.call(callee, &arguments, base);
            }
        }
    };
    cx.type_definition(def, node, header, Field("body"))
}

pub(super) fn method<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let name = node.field("name");
    let mut traits = modifiers(node) - Traits::PARTIAL;
    traits.set(Traits::RESTRICTED, node.parent().is_in("class_declaration") && !has_modifier(node, "public"));
    traits.set(Traits::CONSTRUCTOR, node.is("constructor_declaration"));
    traits.set(
        Traits::ENTRY_POINT,
        name.is_some_and(|name| name.text() == "Main") && traits.contains(Traits::STATIC),
    );
    if let Some(name) = name.filter(|_| node.is("delegate_declaration")) {
        return delegate(cx, name, node);
    }
    let operator =
        format!("operator{}", node.tokens().find(|it| it.field_name() == "operator").map_or("", Node::text));
    let def = cx.define_as(
        name.map_or(&operator, Node::text),
        name.unwrap_or(node),
        NodeKind::Function,
        node,
        traits,
    );
    let parameters = || node.field("parameters").into_iter().flat_map(Node::children);
    cx.tell_apart(
        def,
        node.child("explicit_interface_specifier")
            .into_iter()
            .chain(parameters().filter_map(|it| it.field("type"))),
    );
    cx.decorate(def, attributes(node));
    let value = cx.function_with(def, node, |cx| {
        constraints(cx, node);
        if let Some(first) = parameters().next().filter(|&first| has_modifier(first, "this")) {
            let class = cx.declared_type(first, Field("type"));
            cx.local(
                first.field("name").map_or("", Node::text),
                BindingKind::Variable,
                class,
                None,
                first.end(),
            );
            (cx.def(def).attached_to, cx.def(def).traits) = (class, traits | Traits::EXTENSION);
            cx.skip_parameter(first);
        }
        attach(cx, def, node);
        cx.visit(node.child("constructor_initializer"));
    });
    if node
        .field("parameters")
        .is_some_and(|list| list.has("params") || list.children().any(|it| has_modifier(it, "params")))
    {
        cx.def(def).traits |= Traits::VARIADIC;
    }
    value
}

/// Reads the interface that a member names, or the receiver that the `extension` block around it does.
fn attach<'t>(cx: &mut Lowering<'t>, def: DefId, member: Node<'t>) {
    let interface = member.child("explicit_interface_specifier").and_then(Node::first);
    interface.into_iter().for_each(|it| _ = cx.lower_type(it));
    let block = member.parent().parent();
    let Some(receiver) = block.child("receiver_parameter") else { return };
    cx.visit(block.child("type_parameter_list"));
    constraints(cx, block);
    let class = cx.declared_type(receiver, Field("type"));
    cx.local(
        receiver.field("name").map_or("", Node::text),
        BindingKind::Variable,
        class,
        None,
        receiver.end(),
    );
    cx.def(def).attached_to = class;
    cx.def(def).traits |= Traits::EXTENSION;
}

/// A delegate is another name for a function type.
fn delegate<'t>(cx: &mut Lowering<'t>, name: Node<'t>, node: Node<'t>) -> ExprId {
    let def = cx.define(name, NodeKind::Type, node, Traits::ALIAS);
    cx.inside(def, node, |cx| {
        let signature: DefId = cx.define_as("", node, NodeKind::Function, node, Traits::HIDDEN);
        cx.def(def).declared = Some(cx.function(signature, node));
        cx.def(def).type_parameters = std::mem::take(&mut cx.def(signature).type_parameters);
    });
    ExprId::UNKNOWN
}

pub(super) fn parameter<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let declared = cx.declared_type(node, Field("type"));
    let default = node.part(Last).filter(|_| node.has("=")).map(|default| cx.lower(default));
    cx.parameter(node.field("name"), declared, default);
    cx.decorate_parameter(attributes(node));
    ExprId::UNKNOWN
}

/// A property with code is a getter, so that it can be overridden. One without is a field.
pub(super) fn property<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let accessors =
        || node.field("accessors").into_iter().flat_map(Node::children).filter_map(|it| it.field("body"));
    let value = node.field("value");
    let has_code =
        accessors().next().is_some() || value.is_some_and(|value| value.is("arrow_expression_clause"));
    let is_abstract =
        !has_code && (has_modifier(node, "abstract") || node.parent().parent().is("interface_declaration"));
    let (kind, mut traits) = if has_code || is_abstract {
        (NodeKind::Method, Traits::GETTER)
    } else {
        (NodeKind::Field, Traits::empty())
    };
    traits.set(Traits::ABSTRACT, is_abstract);
    let name = node.field("name");
    let def = cx.define_as(
        name.map_or("_index", Node::text),
        name.unwrap_or(node),
        kind,
        node,
        traits | modifiers(node),
    );
    cx.decorate(def, attributes(node));
    cx.inside(def, node, |cx| {
        attach(cx, def, node);
        cx.def(def).declared = cx.declared_type(node, Field("type"));
        let given = cx.lower_optional(value);
        cx.def(def).values.extend(given.known());
        cx.visit(node.field("parameters").into_iter().flat_map(|list| list.all("parameter")));
        let declared = cx.def(def).declared;
        cx.local("value", BindingKind::Variable, declared, None, 0);
        cx.visit(accessors())
    })
}

pub(super) fn variables<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let whole = if cx.among_members() { node.parent() } else { node };
    for declarator in node.all("variable_declarator") {
        let Some(pattern) = declarator.first() else { continue };
        for def in cx.declare(
            whole,
            pattern,
            node.field("type"),
            declarator.part(Last).filter(|_| declarator.has("=")),
        ) {
            cx.def(def).traits |= modifiers(whole);
        }
        if node.parent().has("using") && pattern.is_name() {
            let resource = cx.name_at(pattern.text(), pattern.at(), node.end());
            cx.hook(resource, if node.parent().has("await") { "DisposeAsync" } else { "Dispose" });
        }
    }
    ExprId::UNKNOWN
}

pub(super) fn enum_member<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let Some(name) = node.field("name") else { return ExprId::UNKNOWN };
    let def = cx.define(name, NodeKind::EnumValue, node, Traits::STATIC);
    cx.variable(def, node, None, node.field("value"));
    cx.push(Expr::Definition(def), node)
}
