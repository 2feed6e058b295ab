//! C#.

#![cfg(feature = "csharp")]

mod expressions;
mod members;
mod testing;
mod tokens;

use std::sync::OnceLock;

use blastline_lang::Part::{All, Field, Kind, Last, Nth};
use blastline_lang::{Form, FunctionParts, Language, Lowering, Node, Part, Pattern, Repair};
use blastline_model::code::{ExprId, ImportStyle, Role, Traits};
use blastline_model::hooks::Hooks;
use blastline_model::manifest::Ecosystem;
use blastline_model::rules::{Builtins, MemberScope, Modules, OutsideCalls, Rules, Words};
use blastline_model::{NodeKind, paths};

pub(crate) static CSHARP: Language = Language {
    name: "csharp",
    extensions: &["cs"],
    parser: tree_sitter_c_sharp::LANGUAGE,
    forms: FORMS,
    patterns: &[
        ("identifier implicit_parameter", Pattern::Name),
        ("tuple_expression parenthesized_variable_designation", Pattern::Tuple),
        ("argument", Pattern::Inner(Last)),
        (
            "declaration_expression",
            Pattern::Hook(|cx, node, value, _| _ = expressions::designation(cx, node, value)),
        ),
    ],
    function: FunctionParts {
        type_parameters: Kind("type_parameter_list"),
        parameters: Field("parameters"),
        result: Field("returns type"),
        body: Field("body accessors value"),
    },
    operators: &[
        ("+", "operator+"),
        ("-", "operator-"),
        ("*", "operator*"),
        ("/", "operator/"),
        ("==", "operator=="),
        ("!=", "operator!="),
        ("<", "operator<"),
        (">", "operator>"),
        ("<=", "operator<="),
        (">=", "operator>="),
        ("%", "operator%"),
        ("&", "operator&"),
        ("|", "operator|"),
        ("+=", "operator+"),
        ("-=", "operator-"),
    ],
    hoists: false,
    branches: "if for foreach while case catch && || ?? conditional_expression switch_expression_arm",
    docstrings: false,
    repair: Repair::None,
    is_test,
    rules: &Rules {
        family: "dotnet",
        ecosystem: Some(Ecosystem::Nuget),
        modules: Modules::Namespaces,
        member_scope: MemberScope::Everywhere,
        sees_outer_modules: true,
        is_standard: |namespace| namespace.split('.').next() == Some("System"),
        published_as: |_, _, code| {
            let block = code.definitions.iter().find(|it| it.kind == NodeKind::Module).map(|it| &it.name);
            Some(block.unwrap_or(&code.package).to_string()).filter(|name| !name.is_empty())
        },
        outside_calls: OutsideCalls {
            implicit: Words(
                "ToString Equals GetHashCode CompareTo Dispose DisposeAsync GetEnumerator operator*",
            ),
            conventional: Words(
                "Compare MoveNext Invoke InvokeAsync Configure ConfigureServices Dispose* InitializeAsync",
            ),
            passive: Words(
                "Obsolete SuppressMessage MethodImpl Conditional Pure Debugger* \
                 ExcludeFromCodeCoverage Serializable Flags NotNull* MemberNotNull* Exception \
                 IDisposable IAsyncDisposable IEquatable CreateLogger Log* nameof Select* Where \
                 Any* All Count* First* Single* Last* Order* Then* GroupBy To* Sum* Min* Max* \
                 Aggregate Distinct* ForEach Find* RemoveAll Include Run GetOrAdd Lazy",
            ),
            named_from: Words("ascx aspx axaml cshtml fs razor vb xaml"),
        },
        hooks: Hooks {
            to_text: "ToString",
            iterate: "GetEnumerator,GetAsyncEnumerator",
            assign_index: "_index",
            ..Hooks::NONE
        },
        overloads: true,
        separate_namespaces: true,
        builtins: Builtins {
            text: "String",
            list: "List",
            promise: "Task",
            index: "_index",
            element: "_element",
            call: "Invoke",
            rebind: &["", "Invoke"],
            ..Builtins::NONE
        },
        testing: Some(&testing::TESTING),
        ..Rules::DEFAULT
    },
    prelude: blastline_lang::prelude!(CSHARP, include_str!("prelude.cs.txt")),
    tokens: &tokens::RULES,
    indexed: OnceLock::new(),
};

static FORMS: &[(&str, Form)] = &[
    ("identifier", Form::Name),
    ("null_literal", Form::Nothing),
    ("integer_literal character_literal", Form::Literal("Int32")),
    ("real_literal", Form::Literal("Double")),
    ("boolean_literal", Form::Literal("Boolean")),
    ("predefined_type", Form::Hook(expressions::keyword_type)),
    ("string_literal verbatim_string_literal raw_string_literal interpolated_string_expression", Form::Text),
    ("string_literal_content string_content raw_string_content escape_sequence", Form::Characters),
    ("raw_string_start raw_string_end interpolation_start interpolation_quote implicit_type", Form::Skip),
    ("attribute_list break_statement continue_statement goto_statement", Form::Skip),
    (
        "interpolation",
        Form::Hook(|cx, node| {
            cx.lower_optional(node.children().find(|it| !it.kind().starts_with("interpolation")))
        }),
    ),
    (
        "member_access_expression qualified_name conditional_access_expression",
        Form::Hook(expressions::access),
    ),
    ("alias_qualified_name", Form::Hook(|cx, node| cx.lower_field(node, "name"))),
    ("generic_name", Form::Apply { generic: Nth(0), arguments: Kind("type_argument_list") }),
    ("invocation_expression", Form::Hook(expressions::call)),
    ("attribute", Form::Hook(expressions::attribute)),
    ("constructor_initializer", Form::Hook(expressions::constructor_initializer)),
    ("object_creation_expression implicit_object_creation_expression", Form::Hook(expressions::creation)),
    ("argument attribute_argument", Form::Hook(expressions::argument)),
    ("element_access_expression", Form::Hook(expressions::access)),
    ("await_expression", Form::Unwrap("_awaited")),
    (
        "parenthesized_expression postfix_unary_expression arrow_expression_clause ref_expression with_expression",
        Form::Inner(Nth(0)),
    ),
    ("prefix_unary_expression", Form::Hook(expressions::prefix)),
    ("collection_element expression_element", Form::Inner(Nth(0))),
    (
        "array_creation_expression implicit_array_creation_expression",
        Form::Inner(Kind("initializer_expression")),
    ),
    ("nullable_type ref_type typeof_expression", Form::Type(Field("type"))),
    ("conditional_expression", Form::Either(Field("consequence alternative"))),
    ("switch_expression", Form::Either(Kind("switch_expression_arm"))),
    ("binary_expression", Form::Binary(&["??", "-", "*", "/"])),
    ("cast_expression", Form::Cast { value: Field("value"), class: Field("type") }),
    ("as_expression", Form::Cast { value: Field("left"), class: Field("right") }),
    (
        "declaration_expression declaration_pattern catch_declaration recursive_pattern",
        Form::Hook(|cx, node| expressions::designation(cx, node, ExprId::UNKNOWN)),
    ),
    ("initializer_expression collection_expression", Form::List),
    ("tuple_expression tuple_type", Form::Tuple),
    ("tuple_element", Form::Hook(|cx, node| cx.lower_field(node, "type"))),
    (
        "anonymous_object_creation_expression",
        Form::Hook(|cx, node| cx.visit(node.children().filter(|it| !it.is("identifier")))),
    ),
    ("array_type", Form::Builtin("List", Field("type"))),
    ("lambda_expression", Form::Lambda(Traits::empty())),
    ("parameter", Form::Hook(members::parameter)),
    ("type_parameter", Form::TypeParameter { name: Field("name"), bound: Part::None }),
    ("type_parameter_constraint", Form::Type(All)),
    ("assignment_expression", Form::Assign { left: Field("left"), right: Field("right") }),
    ("variable_declaration", Form::Hook(members::variables)),
    (
        "foreach_statement",
        Form::Hook(|cx, node| {
            cx.for_each(node, node.field("left"), node.field("type"), node.field("right"), node.field("body"))
        }),
    ),
    ("return_statement", Form::Return),
    ("block for_statement using_statement catch_clause switch_section", Form::Scope),
    ("switch_expression_arm", Form::ValueScope),
    ("compilation_unit", Form::Hook(file)),
    ("using_directive", Form::Hook(using)),
    ("namespace_declaration file_scoped_namespace_declaration", Form::Hook(namespace)),
    (
        "class_declaration struct_declaration interface_declaration record_declaration enum_declaration",
        Form::Hook(members::class),
    ),
    (
        "method_declaration constructor_declaration local_function_statement delegate_declaration",
        Form::Hook(members::method),
    ),
    (
        "operator_declaration conversion_operator_declaration destructor_declaration",
        Form::Hook(members::method),
    ),
    ("property_declaration indexer_declaration event_declaration", Form::Hook(members::property)),
    ("extension_declaration", Form::Hook(|cx, node| cx.visit(node.child("extension_body")))),
    ("enum_member_declaration", Form::Hook(members::enum_member)),
];

/// A test project is named after the one that it tests, as `Shop.Tests` is.
fn is_test(path: &str) -> bool {
    let is_test_name =
        |name: &str| name.ends_with("Tests") || name.ends_with(".Test") || name.ends_with(".tests");
    path.trim_end_matches(".cs").split('/').any(is_test_name) || paths::is_under(path, &["test", "tests"])
}

/// Statements at the top of a file are a program's, and their variables are its locals.
fn file<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    cx.code.is_script = node.child("global_statement").is_some();
    cx.in_block(node, |cx| cx.visit(node.all("global_statement")));
    cx.visit(node.children().filter(|it| !it.is("global_statement")))
}

fn namespace<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let Some(name) = node.field("name") else { return ExprId::UNKNOWN };
    let Some(body) = node.field("body") else {
        cx.code.package = name.text().into();
        return cx.visit(node.children().filter(|&it| it != name));
    };
    let def = cx.define(name, NodeKind::Module, node, Traits::HIDDEN);
    cx.inside(def, node, |cx| cx.visit(body.children()))
}

fn using<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let Some(target) = node.part(Last) else { return ExprId::UNKNOWN };
    let first_import = cx.code.imports.len();
    let alias = node.field("name").filter(|&name| name != target);
    let value = match (target.field("qualifier"), target.field("name")) {
        (Some(namespace), Some(name)) if alias.is_some() || node.has("static") => {
            let namespace =
                cx.import(namespace.text().trim_start_matches("global::"), ImportStyle::Static, node);
            cx.imported(namespace, name.first().unwrap_or(name).text(), name)
        }
        _ if node.has("static") => cx.in_role(Role::Plumbing, |cx| cx.lower(target)),
        _ => cx.import(target.text().trim_start_matches("global::"), ImportStyle::Static, node),
    };
    let blocks = cx.enclosing().map(|it| cx.code.definition(it).name.as_str());
    let mut around: Vec<_> = blocks.chain([cx.code.package.as_str()]).filter(|it| !it.is_empty()).collect();
    around.reverse();
    let (namespace, is_rooted) = (around.join("."), target.text().starts_with("global::"));
    if let Some(import) = cx.code.imports.get_mut(first_import).filter(|_| !is_rooted) {
        import.namespace = namespace.into();
    }
    match alias {
        Some(alias) => cx.alias(alias.text(), value),
        None => cx.glob(value).unit_wide = node.has("global"),
    }
    ExprId::UNKNOWN
}
