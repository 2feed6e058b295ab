//! Kotlin. Its grammar names few fields, so parts are mostly found by kind.

#![cfg(feature = "kotlin")]

mod expressions;
mod repairs;
mod rewriting;
mod tokens;

use std::sync::OnceLock;

use blastline_lang::Part::{All, Field, Kind, Last, Nth};
use blastline_lang::{Form, FunctionParts, Language, Lowering, Node, Part, Pattern, Repair};
use blastline_model::NodeKind;
use blastline_model::code::{DefId, Expr, ExprId, Role, Traits};
use blastline_model::hooks::Hooks;
use blastline_model::rules::{Builtins, Rules};

use self::repairs::annotations;
use super::jvm::{self, modifiers};

const TYPES: Part = Kind("user_type nullable_type function_type non_nullable_type parenthesized_type");

pub(crate) static KOTLIN: Language = Language {
    name: "kotlin",
    extensions: &["kt"],
    parser: tree_sitter_kotlin_ng::LANGUAGE,
    forms: FORMS,
    patterns: &[
        ("identifier", Pattern::Name),
        ("variable_declaration", Pattern::Inner(Kind("identifier"))),
        ("multi_variable_declaration", Pattern::Tuple),
    ],
    function: FunctionParts {
        type_parameters: Kind("type_parameters"),
        parameters: Part::None,
        result: Part::None,
        body: Kind("function_body block class_body enum_class_body"),
    },
    operators: &[
        ("+", "plus"),
        ("-", "minus"),
        ("*", "times"),
        ("/", "div"),
        ("==", "equals"),
        ("<", "compareTo"),
        (">", "compareTo"),
        ("<=", "compareTo"),
        (">=", "compareTo"),
        ("!=", "equals"),
        ("%", "rem"),
        ("+=", "plusAssign,plus"),
        ("-=", "minusAssign,minus"),
        ("*=", "timesAssign,times"),
        ("/=", "divAssign,div"),
        ("..", "rangeTo"),
        ("..<", "rangeUntil"),
    ],
    hoists: false,
    branches: "if for while catch && || ?: when_entry",
    docstrings: false,
    repair: Repair::Always(|text| repairs::detach_annotations(&rewriting::rewrite(text))),
    is_test: jvm::is_test,
    rules: &Rules {
        calls_construct: true,
        hooks: Hooks { assign_index: "set", ..jvm::HOOKS },
        builtins: Builtins {
            text: "String",
            list: "List",
            index: "get",
            element: "_element",
            call: "invoke",
            ..Builtins::NONE
        },
        ..jvm::RULES
    },
    prelude: blastline_lang::prelude!(KOTLIN, include_str!("prelude.kt.txt")),
    tokens: &tokens::RULES,
    indexed: OnceLock::new(),
};

static FORMS: &[(&str, Form)] = &[
    ("identifier", Form::Hook(expressions::name)),
    ("this_expression", Form::This),
    ("super_expression", Form::Super),
    ("number_literal character_literal", Form::Literal("Int")),
    ("float_literal", Form::Literal("Double")),
    ("string_literal multiline_string_literal", Form::Hook(expressions::string)),
    ("string_content escape_sequence", Form::Characters),
    ("file_annotation modifiers type_modifiers label", Form::Skip),
    ("navigation_expression", Form::Member { object: Nth(0), name: Last }),
    ("callable_reference", Form::Hook(expressions::reference)),
    ("call_expression constructor_invocation constructor_delegation_call", Form::Hook(expressions::call)),
    ("infix_expression", Form::Hook(expressions::infix)),
    ("value_argument", Form::Hook(expressions::argument)),
    ("index_expression", Form::Hook(expressions::index)),
    (
        "parenthesized_expression interpolation annotated_expression labeled_expression annotation",
        Form::Inner(Last),
    ),
    ("function_body annotated_lambda", Form::Inner(Last)),
    ("property_delegate", Form::Hook(expressions::delegate)),
    ("unary_expression", Form::Hook(expressions::unary)),
    ("in_expression", Form::Hook(expressions::membership)),
    ("range_expression", Form::Binary(&[])),
    ("spread_expression", Form::Spread),
    ("collection_literal", Form::List),
    ("binary_expression", Form::Hook(repairs::binary)),
    ("source_file", Form::Hook(repairs::file)),
    ("as_expression", Form::Cast { value: Field("left"), class: Field("right") }),
    ("if_expression when_expression", Form::Hook(expressions::branches)),
    ("try_expression", Form::Either(All)),
    ("catch_block", Form::Hook(expressions::catch)),
    ("for_statement", Form::Hook(expressions::for_loop)),
    ("assignment", Form::Assign { left: Field("left"), right: Field("right") }),
    ("return_expression", Form::Return),
    ("block", Form::ValueScope),
    ("user_type", Form::Hook(expressions::user_type)),
    ("nullable_type non_nullable_type parenthesized_type type_projection type_test", Form::Type(Last)),
    ("function_type lambda_literal", Form::Defines(expressions::lambda)),
    ("anonymous_function", Form::Defines(function)),
    ("object_literal", Form::Hook(object_literal)),
    ("type_parameter", Form::TypeParameter { name: Kind("identifier"), bound: TYPES }),
    ("package_header", Form::Hook(package)),
    (
        "import",
        Form::Hook(|cx, node| {
            node.first().map_or(ExprId::UNKNOWN, |path| {
                jvm::import(cx, path, node.child("identifier"), node.text().contains('*'))
            })
        }),
    ),
    ("class_declaration object_declaration", Form::Hook(class)),
    ("companion_object", Form::Hook(companion)),
    ("enum_entry", Form::Hook(enum_entry)),
    ("type_alias", Form::Hook(alias)),
    ("function_declaration secondary_constructor", Form::Hook(function)),
    ("property_declaration", Form::Hook(property)),
];

fn package<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    cx.code.package = node.first().map_or("", Node::text).into();
    ExprId::UNKNOWN
}

fn bases<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> Vec<ExprId> {
    let specifiers = node
        .child("delegation_specifiers")
        .into_iter()
        .flat_map(Node::children)
        .filter_map(|it| it.part(Last));
    let bases = specifiers.map(|specifier| {
        match specifier.part(TYPES).filter(|_| !specifier.kind().ends_with("_type")) {
            Some(class) => {
                cx.visit(specifier.children().skip(1));
                cx.lower_type(class)
            }
            None => cx.lower_type(specifier),
        }
    });
    bases.collect()
}

/// The primary constructor and the `init` blocks are part of the class itself.
fn class<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let Some(name) = node.field("name") else { return ExprId::UNKNOWN };
    let kind = match node.child("enum_class_body") {
        _ if node.has("interface") => NodeKind::Interface,
        Some(_) => NodeKind::Enum,
        None => NodeKind::Class,
    };
    let def = cx.define(name, kind, node, modifiers(node));
    cx.decorate(def, annotations(node));
    let header = |cx: &mut Lowering<'t>| {
        let parameters = node.child("primary_constructor").and_then(|it| it.child("class_parameters"));
        for parameter in parameters.into_iter().flat_map(Node::children) {
            let Some(name) = parameter.child("identifier") else { continue };
            let default = parameter.part(Last).filter(|_| parameter.has("="));
            for field in cx.declare(parameter, name, parameter.part(TYPES), default) {
                cx.def(field).traits.set(Traits::HIDDEN, !parameter.has("val") && !parameter.has("var"));
                cx.decorate(field, annotations(parameter));
            }
        }
        bases(cx, node).into_iter().for_each(|base| cx.base(base, Role::Extends));
    };
    cx.type_definition(def, node, header, Kind("class_body enum_class_body"))
}

/// A companion's members are reached through its class, so they are the class's own, and static.
fn companion<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let (class, first) = (cx.within, cx.code.definitions.len());
    bases(cx, node);
    cx.visit(node.child("class_body").into_iter().flat_map(Node::children));
    cx.code.definitions[first..]
        .iter_mut()
        .filter(|it| it.parent == class)
        .for_each(|it| it.traits |= Traits::STATIC);
    if let Some(class) = class {
        let name = node.field("name").map_or("Companion", Node::text);
        let def = cx.define_as(name, node, NodeKind::Field, node, Traits::HIDDEN | Traits::STATIC);
        let value = cx.push(Expr::Definition(class), node);
        cx.def(def).values.push(value);
    }
    ExprId::UNKNOWN
}

fn object_literal<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let bases = bases(cx, node);
    cx.anonymous_class(node, &bases, node.child("class_body").unwrap_or(node))
}

fn enum_entry<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let Some(name) = node.child("identifier") else { return ExprId::UNKNOWN };
    let def = cx.define(name, NodeKind::EnumValue, node, Traits::STATIC);
    cx.inside(def, node, |cx| {
        cx.visit(node.child("value_arguments"));
        let this = cx.push(Expr::This, node);
        let base = cx.push(Expr::TypeOf(this), node);
        node.child("class_body").map_or(ExprId::UNKNOWN, |body| cx.anonymous_class(body, &[base], body))
    })
}

fn alias<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let Some(name) = node.child("identifier") else { return ExprId::UNKNOWN };
    let def = cx.define(name, NodeKind::Type, node, Traits::ALIAS);
    cx.type_definition(def, node, |cx| cx.def(def).declared = cx.declared_type(node, TYPES), Part::None)
}

/// Makes `def` an extension of the type written before `name`, if one is.
fn extend<'t>(cx: &mut Lowering<'t>, def: DefId, node: Node<'t>, name: Node<'t>) {
    if let Some(receiver) = node.parts(TYPES).find(|it| it.start() < name.start()) {
        cx.def(def).attached_to = cx.lower_type(receiver).known();
        cx.def(def).traits |= Traits::EXTENSION;
    }
}

fn function<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let Some(parameters) = node.child("function_value_parameters") else { return ExprId::UNKNOWN };
    let mut traits = modifiers(node);
    let def = match node.field("name") {
        Some(name) => {
            // An object is called by its name, as a class with a static method is.
            if name.text() == "invoke" && node.parent().is_in("object_declaration") {
                traits |= Traits::STATIC;
            }
            traits.set(Traits::ENTRY_POINT, name.text() == "main" && cx.within.is_none());
            cx.define_as(name.text().trim_matches('`'), name, NodeKind::Function, node, traits)
        }
        None if node.is("secondary_constructor") => {
            cx.define_as("constructor", node, NodeKind::Method, node, Traits::CONSTRUCTOR)
        }
        None => cx.define_inline(node, NodeKind::Function, traits),
    };
    let receiver = node.parts(TYPES).filter(|it| it.start() < parameters.start());
    cx.tell_apart(def, receiver.chain(parameters.all("parameter").filter_map(|it| it.part(TYPES))));
    cx.decorate(def, annotations(node));
    cx.function_with(def, node, |cx| {
        extend(cx, def, node, parameters);
        for parameter in parameters.all("parameter") {
            let mut declared = cx.declared_type(parameter, TYPES);
            if parameter.previous().is_some_and(|before| before.text().ends_with("vararg")) {
                declared = declared.map(|element| cx.builtin("List", &[element], parameter));
                cx.variadic();
            }
            let mut after = parameters.tokens().skip_while(|&it| it != parameter).skip(1);
            let default = after.next().filter(|it| it.is("=")).and(after.next()).map(|it| cx.lower(it));
            cx.parameter(parameter.first(), declared, default);
            let modifiers = parameter.previous().filter(|it| it.is("parameter_modifiers"));
            cx.decorate_parameter(modifiers.into_iter().flat_map(|it| it.all("annotation")));
        }
        let result = node.parts(TYPES).find(|it| it.start() > parameters.start());
        cx.def(def).declared = result.and_then(|class| cx.lower_type(class).known());
        cx.visit(node.child("constructor_delegation_call"));
    })
}

fn property<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let Some(pattern) = node.part(Kind("variable_declaration multi_variable_declaration")) else {
        return ExprId::UNKNOWN;
    };
    let value = node.tokens().skip_while(|it| !it.is("=")).nth(1).or(node.child("property_delegate"));
    let name = pattern.child("identifier").unwrap_or(pattern);
    for def in cx.declare(node, name, pattern.part(TYPES), value) {
        cx.def(def).traits |= modifiers(node);
        cx.decorate(def, annotations(node));
        cx.inside(def, node, |cx| {
            extend(cx, def, node, pattern);
            for accessor in node.parts(Kind("getter setter")) {
                accessor
                    .child("identifier")
                    .into_iter()
                    .for_each(|name| cx.parameter(Some(name), None, None));
                let value = cx.lower_optional(accessor.child("function_body"));
                cx.give_back(value);
            }
        });
    }
    ExprId::UNKNOWN
}
