//! Java.

#![cfg(feature = "java")]

mod expressions;
mod lombok;
mod tokens;

use std::sync::OnceLock;

use blastline_lang::Part::{All, Field, Kind, Last, Nth};
use blastline_lang::repairs::{on_broken_lines, replacing};
use blastline_lang::{Form, FunctionParts, Language, Lowering, Node, Pattern, Repair};
use blastline_model::NodeKind;
use blastline_model::code::{ExprId, Role, Traits};
use blastline_model::rules::{Builtins, Rules};

use super::jvm::{self, annotations, modifiers};

pub(crate) static JAVA: Language = Language {
    name: "java",
    extensions: &["java"],
    parser: tree_sitter_java::LANGUAGE,
    forms: FORMS,
    patterns: &[("identifier", Pattern::Name)],
    function: FunctionParts {
        type_parameters: Field("type_parameters"),
        parameters: Field("parameters"),
        result: Field("type"),
        body: Field("body"),
    },
    operators: &[],
    hoists: false,
    branches: "if for while case catch && || ternary_expression",
    docstrings: false,
    repair: Repair::OnError(|text, errors| {
        on_broken_lines(text, errors, |line| {
            replacing(line, &[("import module ", "import        "), ("@Nullable ...", "          ...")])
        })
    }),
    is_test: jvm::is_test,
    rules: &Rules {
        builtins: Builtins {
            text: "String",
            list: "List",
            class: "Class",
            index: "_element",
            element: "_element",
            ..Builtins::NONE
        },
        ..jvm::RULES
    },
    prelude: blastline_lang::prelude!(JAVA, include_str!("prelude.java.txt")),
    tokens: &tokens::RULES,
    indexed: OnceLock::new(),
};

static FORMS: &[(&str, Form)] = &[
    ("identifier", Form::Name),
    (
        "type_identifier",
        Form::Hook(|cx, node| {
            if node.text() == "var" || node.text() == "val" {
                ExprId::UNKNOWN
            } else {
                cx.in_role(Role::Type, |cx| cx.name(node))
            }
        }),
    ),
    ("this", Form::This),
    ("super", Form::Super),
    ("null_literal void_type", Form::Nothing),
    ("decimal_integer_literal hex_integer_literal character_literal", Form::Hook(expressions::number)),
    ("decimal_floating_point_literal", Form::Literal("Double")),
    ("true false", Form::Literal("Boolean")),
    ("integral_type", Form::Hook(expressions::number)),
    ("floating_point_type", Form::Builtin("Double", All)),
    ("boolean_type", Form::Builtin("Boolean", All)),
    ("string_literal", Form::Text),
    ("string_fragment multiline_string_fragment escape_sequence", Form::Characters),
    ("break_statement continue_statement module_declaration receiver_parameter", Form::Skip),
    ("labeled_statement", Form::Hook(|cx, node| cx.lower_optional(node.part(Last)))),
    ("field_access", Form::Hook(expressions::field)),
    ("scoped_identifier", Form::Member { object: Field("scope"), name: Field("name") }),
    ("scoped_type_identifier", Form::Hook(expressions::qualified_type)),
    ("method_reference", Form::Hook(expressions::method_reference)),
    ("method_invocation", Form::Hook(expressions::call)),
    (
        "explicit_constructor_invocation",
        Form::Call { callee: Field("constructor"), arguments: Field("arguments") },
    ),
    ("annotation marker_annotation", Form::Call { callee: Field("name"), arguments: Field("arguments") }),
    ("object_creation_expression", Form::Hook(expressions::creation)),
    ("array_access", Form::Index { object: Field("array"), indexes: Field("index") }),
    (
        "parenthesized_expression expression_statement",
        Form::Hook(|cx, node| {
            let value = cx.only(node, Nth(0));
            if node.is("expression_statement") { ExprId::UNKNOWN } else { value }
        }),
    ),
    ("class_literal wildcard annotated_type type_bound", Form::Type(Last)),
    ("ternary_expression", Form::Either(Field("consequence alternative"))),
    ("catch_type", Form::Either(All)),
    ("binary_expression", Form::Binary(&["-", "*", "/"])),
    ("cast_expression", Form::Cast { value: Field("value"), class: Field("type") }),
    ("instanceof_expression type_pattern catch_formal_parameter", Form::Hook(expressions::typed_name)),
    ("array_initializer element_value_array_initializer", Form::List),
    ("array_creation_expression", Form::Inner(Field("value"))),
    ("element_value_pair", Form::Entry { key: Field("key"), value: Field("value") }),
    ("generic_type", Form::Apply { generic: Nth(0), arguments: Kind("type_arguments") }),
    ("array_type", Form::Builtin("List", Field("element"))),
    ("lambda_expression", Form::Lambda(Traits::empty())),
    ("formal_parameter spread_parameter", Form::Hook(parameter)),
    ("type_parameter", Form::TypeParameter { name: Kind("type_identifier"), bound: Kind("type_bound") }),
    ("assignment_expression", Form::Assign { left: Field("left"), right: Field("right") }),
    ("local_variable_declaration field_declaration constant_declaration", Form::Hook(variables)),
    ("resource", Form::Hook(expressions::resource)),
    ("enhanced_for_statement", Form::Hook(expressions::for_loop)),
    ("return_statement", Form::Return),
    (
        "block constructor_body for_statement catch_clause try_with_resources_statement switch_block switch_rule",
        Form::Scope,
    ),
    ("package_declaration", Form::Hook(package)),
    (
        "import_declaration",
        Form::Hook(|cx, node| {
            node.first()
                .map_or(ExprId::UNKNOWN, |path| jvm::import(cx, path, None, node.child("asterisk").is_some()))
        }),
    ),
    (
        "class_declaration interface_declaration enum_declaration record_declaration annotation_type_declaration",
        Form::Hook(class),
    ),
    (
        "method_declaration constructor_declaration compact_constructor_declaration annotation_type_element_declaration",
        Form::Hook(method),
    ),
    ("enum_constant", Form::Hook(enum_constant)),
];

fn package<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    cx.code.package = node.part(Last).map_or("", Node::text).into();
    ExprId::UNKNOWN
}

fn class<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let Some(name) = node.field("name") else { return ExprId::UNKNOWN };
    let kind = match node.kind() {
        "interface_declaration" | "annotation_type_declaration" => NodeKind::Interface,
        "enum_declaration" => NodeKind::Enum,
        _ => NodeKind::Class,
    };
    let def = cx.define(name, kind, node, modifiers(node) & (Traits::PRIVATE | Traits::ABSTRACT_TYPE));
    cx.decorate(def, annotations(node));
    let header = |cx: &mut Lowering<'t>| {
        for clause in node.parts(Kind("superclass super_interfaces extends_interfaces")) {
            let bases = cx.lower_all(clause.child("type_list").unwrap_or(clause).children());
            bases.iter().for_each(|&base| cx.base(base, Role::Extends));
        }
        for component in node.field("parameters").into_iter().flat_map(Node::children) {
            let Some(name) = component.field("name") else { continue };
            for field in cx.declare(component, name, component.field("type"), None) {
                cx.decorate(field, annotations(component));
            }
        }
    };
    let class = cx.type_definition(def, node, header, Field("body"));
    lombok::add_members(cx, def, node);
    class
}

fn method<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let Some(name) = node.field("name") else { return ExprId::UNKNOWN };
    let mut traits = modifiers(node);
    traits.set(Traits::CONSTRUCTOR, node.kind().contains("constructor"));
    traits.set(Traits::ENTRY_POINT, name.text() == "main" && traits.contains(Traits::STATIC));
    let def = cx.define(name, NodeKind::Method, node, traits);
    let parameters = node.field("parameters").into_iter().flat_map(Node::children);
    cx.tell_apart(def, parameters.filter_map(parameter_type));
    cx.decorate(def, annotations(node));
    cx.function_with(def, node, |cx| _ = cx.visit(node.child("throws")))
}

fn parameter_type(parameter: Node<'_>) -> Option<Node<'_>> {
    parameter.field("type").or(parameter.children().find(|it| !it.is("modifiers")))
}

fn parameter<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let mut declared = parameter_type(node).and_then(|class| cx.lower_type(class).known());
    if node.is("spread_parameter") {
        declared = declared.map(|element| cx.builtin("List", &[element], node));
        cx.variadic();
    }
    cx.parameter(node.child("variable_declarator").unwrap_or(node).field("name"), declared, None);
    cx.decorate_parameter(annotations(node));
    ExprId::UNKNOWN
}

fn variables<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    for declarator in node.fields("declarator") {
        let Some(name) = declarator.field("name") else { continue };
        for def in cx.declare(node, name, node.field("type"), declarator.field("value")) {
            cx.def(def).traits |= modifiers(node);
            cx.decorate(def, annotations(node));
        }
    }
    ExprId::UNKNOWN
}

fn enum_constant<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let Some(name) = node.field("name") else { return ExprId::UNKNOWN };
    let def = cx.define(name, NodeKind::EnumValue, node, Traits::STATIC);
    cx.inside(def, node, |cx| {
        let (this, arguments) =
            (cx.push(blastline_model::code::Expr::This, node), cx.arguments(node, Field("arguments")));
        cx.call(this, &arguments, node);
        let base = cx.push(blastline_model::code::Expr::TypeOf(this), node);
        node.field("body").map_or(ExprId::UNKNOWN, |body| cx.anonymous_class(body, &[base], body))
    })
}
