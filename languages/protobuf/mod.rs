//! Protobuf: messages, enums and services, which are the contracts that generated stubs follow.

#![cfg(feature = "protobuf")]

mod contracts;
mod tokens;

use std::sync::OnceLock;

use blastline_lang::{Form, FunctionParts, Language, Lowering, Node, Part, Repair, unquoted};
use blastline_model::NodeKind;
use blastline_model::code::{Expr, ExprId, ImportStyle, Role, Traits};
use blastline_model::rules::{MemberScope, Modules, Place, Rules};

pub(crate) static PROTOBUF: Language = Language {
    name: "protobuf",
    extensions: &["proto"],
    parser: tree_sitter_proto::LANGUAGE,
    forms: &[
        ("package", Form::Hook(package)),
        ("import", Form::Hook(import)),
        ("option", Form::Hook(option)),
        ("message enum service group", Form::Hook(container)),
        ("field oneof_field map_field enum_field", Form::Hook(field)),
        ("rpc", Form::Hook(rpc)),
        ("type", Form::Inner(Part::Nth(0))),
        ("message_or_enum_type", Form::Hook(type_name)),
    ],
    patterns: &[],
    function: FunctionParts {
        type_parameters: Part::None,
        parameters: Part::None,
        result: Part::None,
        body: Part::Kind("message_body enum_body"),
    },
    operators: &[],
    hoists: false,
    branches: "",
    docstrings: false,
    repair: Repair::None,
    is_test: |_| false,
    rules: &Rules {
        family: "protobuf",
        modules: Modules::Namespaces,
        member_scope: MemberScope::Everywhere,
        sees_outer_modules: true,
        // Include roots are a compiler flag, so only the end of the path is known.
        locate: |_, _, specifier| match specifier {
            "" => vec![Place::Namespace(String::new())],
            path => vec![Place::Suffix(path.to_owned())],
        },
        published_as: |_, _, _| None,
        separate_namespaces: true,
        declares_contracts: true,
        accessor_prefixes: &["get", "set", "has", "clear", "addAll", "add", "putAll", "put"],
        ..Rules::DEFAULT
    },
    prelude: blastline_lang::prelude!(PROTOBUF, "syntax = \"proto3\";\n"),
    tokens: &tokens::RULES,
    indexed: OnceLock::new(),
};

fn package<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    cx.code.package = node.first().map_or("", Node::text).into();
    ExprId::UNKNOWN
}

fn import<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let style = if node.has("public") { ImportStyle::ReExport } else { ImportStyle::Static };
    node.field("path").map_or(ExprId::UNKNOWN, |path| cx.import(unquoted(path.text()), style, node))
}

/// `go_package`, `java_package`, `csharp_namespace` and their like say where stubs will be.
fn option<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let names_package = node
        .first()
        .is_some_and(|name| name.text().ends_with("_package") || name.text().ends_with("_namespace"));
    if let Some(value) = node.child("constant").filter(|_| names_package) {
        cx.code.package_aliases.extend(unquoted(value.text()).split(';').next().map(Into::into));
    }
    ExprId::UNKNOWN
}

fn container<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let Some(name) = node.part(Part::Kind("message_name enum_name service_name")) else {
        return ExprId::UNKNOWN;
    };
    let kind = match node.kind() {
        "enum" => NodeKind::Enum,
        "service" => NodeKind::Interface,
        _ => NodeKind::Message,
    };
    let def = cx.define(name, kind, node, Traits::empty());
    cx.inside(def, node, |cx| cx.visit(node.children()))
}

fn field<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let Some(name) = node.child("identifier") else { return ExprId::UNKNOWN };
    let kind = if node.is("enum_field") { NodeKind::EnumValue } else { NodeKind::Field };
    let def = cx.define(name, kind, node, Traits::empty());
    cx.inside(def, node, |cx| {
        let Some(class) = cx.declared_type(node, Part::Kind("type")) else { return };
        let mut value = cx.cast(ExprId::UNKNOWN, class, node);
        if node.has("repeated") || node.is("map_field") {
            value = cx.group(Expr::List, &[value], node);
        }
        cx.def(def).values.push(value);
    });
    ExprId::UNKNOWN
}

fn rpc<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let Some(name) = node.child("rpc_name") else { return ExprId::UNKNOWN };
    let def = cx.define(name, NodeKind::RpcDeclaration, node, Traits::empty());
    cx.inside(def, node, |cx| {
        if let [request, response] = cx.lower_all(node.all("message_or_enum_type"))[..] {
            cx.named_parameter("", Some(request), None);
            cx.def(def).declared = Some(response);
        }
        for option in node.all("option").filter(|it| it.text().contains("google.api.http")) {
            let bindings = http_bindings(cx, option);
            cx.def(def).decorators.extend(bindings);
        }
    });
    ExprId::UNKNOWN
}

/// An entry from method to path for each `get: "/v1/items"` in an option, additional bindings included.
fn http_bindings<'t>(cx: &mut Lowering<'t>, option: Node<'t>) -> Vec<ExprId> {
    let (mut bindings, mut key) = (Vec::new(), "");
    for node in option.descendants() {
        if node.is("identifier") {
            key = node.text();
        } else if node.is("string") && ["get", "put", "post", "delete", "patch"].contains(&key) {
            let path = cx.text(unquoted(node.text()), node);
            bindings.push(cx.entry(key, path, node));
        }
    }
    bindings
}

/// A leading dot starts from the root of all packages.
fn type_name<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    cx.in_role(Role::Type, |cx| {
        let root = node.text().starts_with('.').then(|| cx.import("", ImportStyle::Static, node));
        let named = node.children().fold(root, |object, name| match object {
            Some(object) => Some(cx.member(object, name)),
            None => Some(cx.name(name)),
        });
        named.unwrap_or(ExprId::UNKNOWN)
    })
}
