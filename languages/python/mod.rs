//! Python.

#![cfg(feature = "python")]

mod annotations;
mod hooks;
mod modules;
mod pytest;
mod statements;
mod testing;
mod tokens;

use std::sync::OnceLock;

use blastline_lang::Part::{All, Field, Kind, Nth};
use blastline_lang::{Form, FunctionParts, Language, Lowering, Node, Pattern, Repair};
use blastline_model::code::{BindingKind, Expr, ExprId, Role, Traits};
use blastline_model::manifest::Ecosystem;
use blastline_model::rules::{Builtins, Exports, MemberScope, Modules, OutsideCalls, Rules, Words};
use blastline_model::{NodeKind, paths};

pub(crate) static PYTHON: Language = Language {
    name: "python",
    extensions: &["py", "pyi"],
    parser: tree_sitter_python::LANGUAGE,
    forms: FORMS,
    patterns: &[
        ("identifier", Pattern::Name),
        ("pattern_list tuple_pattern list_pattern tuple list", Pattern::Tuple),
        ("as_pattern_target parenthesized_expression", Pattern::Inner(All)),
        ("list_splat_pattern dictionary_splat_pattern", Pattern::Opaque),
    ],
    function: FunctionParts {
        type_parameters: Field("type_parameters"),
        parameters: Field("parameters"),
        result: Field("return_type"),
        body: Field("body"),
    },
    operators: hooks::OPERATORS,
    hoists: true,
    branches: "if elif for while except and or case_clause",
    docstrings: true,
    repair: Repair::None,
    is_test,
    rules: &Rules {
        family: "python",
        ecosystem: Some(Ecosystem::Python),
        modules: Modules::FileTree { index: "__init__" },
        exports: Exports::DefinitionsAndImports,
        member_scope: MemberScope::Body,
        locate: modules::locate,
        is_standard: modules::is_standard,
        published_as: modules::top_package,
        imported_as: |specifier| specifier.split('.').next().unwrap_or(specifier),
        outside_calls: OutsideCalls {
            implicit: Words("__*"),
            conventional: Words(
                "visit_* do_* read* write flush close run emit default handler lambda_handler \
                 upgrade downgrade",
            ),
            passive: Words(
                "property cached_property classproperty setter getter deleter staticmethod \
                 classmethod abstract* overload override final wraps cache lru_cache \
                 contextmanager asynccontextmanager dataclass total_ordering unique deprecated \
                 retry atomic object ABC Generic Protocol NamedTuple TypedDict Enum IntEnum \
                 StrEnum Exception ValueError RuntimeError str int dict list isinstance \
                 issubclass callable cast partial sorted sort min max map filter reduce groupby \
                 sub next any all defaultdict getattr hasattr append extend print fixture",
            ),
            named_from: Words("htm html j2 jinja jinja2 mako tpl"),
        },
        dynamic_types: true,
        stores_functions: true,
        hooks: hooks::HOOKS,
        calls_construct: true,
        binds_names_exactly: true,
        shared_fixtures: "conftest.py",
        builtins: Builtins {
            text: "str",
            list: "list",
            index: "__getitem__",
            element: "__next__",
            call: "__call__",
            adds: Words("append appendleft add insert setdefault put"),
            adds_all: Words("extend update"),
            ..Builtins::NONE
        },
        testing: Some(&testing::TESTING),
        ..Rules::DEFAULT
    },
    prelude: blastline_lang::prelude!(PYTHON, include_str!("prelude.py.txt")),
    tokens: &tokens::RULES,
    indexed: OnceLock::new(),
};

static FORMS: &[(&str, Form)] = &[
    ("identifier", Form::Hook(annotations::name)),
    ("none", Form::Nothing),
    ("integer float true false", Form::Literal("int")),
    ("string", Form::Hook(annotations::string)),
    ("string_content", Form::Characters),
    ("string_start string_end future_import_statement nonlocal_statement", Form::Skip),
    ("concatenated_string", Form::Hook(annotations::adjacent_strings)),
    ("attribute", Form::Member { object: Field("object"), name: Field("attribute") }),
    ("member_type", Form::Member { object: Nth(0), name: Nth(1) }),
    ("call", Form::Hook(statements::call)),
    ("subscript generic_type", Form::Hook(annotations::subscript)),
    ("parenthesized_expression decorator", Form::Inner(Nth(0))),
    ("await", Form::Hook(hooks::awaited)),
    ("interpolation", Form::Hook(hooks::interpolation)),
    ("type", Form::Type(Nth(0))),
    ("union_type boolean_operator", Form::Either(All)),
    ("conditional_expression", Form::Hook(statements::conditional)),
    ("binary_operator", Form::Hook(statements::operator)),
    ("comparison_operator", Form::Hook(hooks::comparison)),
    ("unary_operator not_operator", Form::Hook(hooks::unary)),
    ("delete_statement", Form::Hook(hooks::deletion)),
    ("raise_statement", Form::Hook(hooks::raise)),
    ("keyword_argument", Form::Entry { key: Field("name"), value: Field("value") }),
    ("pair", Form::Hook(annotations::pair)),
    ("list_splat dictionary_splat", Form::Spread),
    ("dictionary", Form::Hook(annotations::dictionary)),
    ("list set", Form::List),
    ("tuple expression_list", Form::Tuple),
    (
        "list_comprehension set_comprehension generator_expression dictionary_comprehension",
        Form::Hook(statements::comprehension),
    ),
    ("lambda", Form::Lambda(Traits::empty())),
    ("typed_parameter", Form::Hook(typed_parameter)),
    (
        "default_parameter typed_default_parameter",
        Form::Parameter { pattern: Field("name"), class: Field("type"), default: Field("value") },
    ),
    ("type_parameter", Form::Hook(annotations::type_parameters)),
    ("type_alias_statement", Form::Hook(annotations::type_alias)),
    ("assignment augmented_assignment named_expression", Form::Hook(statements::assignment)),
    ("for_statement", Form::Hook(statements::for_loop)),
    ("with_item", Form::Hook(statements::with_item)),
    ("except_clause", Form::Hook(statements::except_clause)),
    ("if_statement elif_clause", Form::Hook(statements::if_statement)),
    ("assert_statement", Form::Hook(statements::assertion)),
    ("case_pattern", Form::Hook(statements::case_pattern)),
    ("global_statement", Form::Hook(statements::global)),
    ("return_statement", Form::Return),
    ("yield", Form::Hook(statements::yielded)),
    ("block", Form::Branch),
    ("import_statement", Form::Hook(modules::import)),
    ("import_from_statement", Form::Hook(modules::import_from)),
    ("function_definition", Form::Hook(function)),
    ("class_definition", Form::Hook(class)),
    ("decorated_definition", Form::Hook(|cx, node| cx.lower_field(node, "definition"))),
];

fn is_test(path: &str) -> bool {
    let stem = paths::stem(path);
    stem.starts_with("test_")
        || stem.ends_with("_test")
        || matches!(stem, "conftest" | "tests")
        || paths::is_under(path, &["tests"])
}

fn decorators(definition: Node<'_>) -> impl Iterator<Item = Node<'_>> + Clone {
    Some(definition.parent())
        .filter(|parent| parent.is("decorated_definition"))
        .into_iter()
        .flat_map(|it| it.all("decorator"))
}

/// The last name of a dotted expression, or of the one that it calls.
fn last_name(node: Node<'_>) -> &str {
    match node.kind() {
        "call" | "decorator" | "type" => node.first().map_or("", last_name),
        _ => node.text().rsplit('.').next().unwrap_or_default(),
    }
}

fn function<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let Some(name) = node.field("name") else { return ExprId::UNKNOWN };
    let is_method = cx.current_type().is_some();
    let mut takes_class = matches!(name.text(), "__new__" | "__init_subclass__" | "__class_getitem__");
    let mut traits = match name.text() {
        "__init__" | "__new__" | "__post_init__" if is_method => Traits::CONSTRUCTOR,
        name if cx.code.is_test && cx.among_members() && name.starts_with("test") => Traits::TEST_CASE,
        _ => Traits::empty(),
    };
    for decorator in decorators(node).map(last_name) {
        match decorator {
            "setter" | "deleter" => traits |= Traits::SETTER,
            "staticmethod" => traits |= Traits::STATIC,
            "classmethod" => takes_class = true,
            "override" => traits |= Traits::OVERRIDE,
            "overload" => traits |= Traits::ABSTRACT,
            "fixture" => traits -= Traits::TEST_CASE,
            name if name.ends_with("property") || name.ends_with("Property") => traits |= Traits::GETTER,
            _ => {}
        }
    }
    let def = cx.define(name, NodeKind::Function, node, traits);
    cx.decorate(def, decorators(node));
    let function = cx.function_with(def, node, |cx| {
        let first = node
            .field("parameters")
            .and_then(Node::first)
            .filter(|_| is_method && !traits.contains(Traits::STATIC));
        let name =
            first.and_then(|first| if first.is("typed_parameter") { first.first() } else { Some(first) });
        if let (Some(first), Some(name)) = (first, name.filter(|name| name.is("identifier"))) {
            cx.lower_field(first, "type");
            let this = cx.push(Expr::This, name);
            let receiver = if takes_class { cx.push(Expr::TypeOf(this), name) } else { this };
            cx.local(name.text(), BindingKind::Variable, None, Some(receiver), 0);
            cx.skip_parameter(first);
        }
    });
    pytest::function(cx, def, node);
    function
}

fn typed_parameter<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let declared = cx.declared_type(node, Field("type"));
    match node.child("list_splat_pattern") {
        Some(splat) => {
            let list = declared.map(|element| cx.builtin("list", &[element], node));
            cx.parameter(splat.first(), list, None);
            cx.variadic();
        }
        None => cx.parameter(node.first(), declared, None),
    }
    ExprId::UNKNOWN
}

fn class<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let Some(name) = node.field("name") else { return ExprId::UNKNOWN };
    let def = cx.define(name, NodeKind::Class, node, Traits::empty());
    cx.decorate(def, decorators(node));
    let header = |cx: &mut Lowering<'t>| {
        for base in node.field("superclasses").into_iter().flat_map(Node::children) {
            let value = cx.lower(base);
            let generic = last_name(base.field("value").unwrap_or(base));
            match generic {
                _ if base.is("keyword_argument") => {}
                "Generic" | "Protocol" => {
                    cx.def(def).traits.set(Traits::STRUCTURAL, generic == "Protocol");
                    if let Expr::Index { indexes, .. } = cx.form_of(value) {
                        cx.def(def).type_parameters = cx.code.list(indexes).to_vec();
                    }
                }
                "object" | "ABC" => {}
                _ if generic.ends_with("TestCase") => {
                    cx.def(def).traits |= Traits::TEST_SUITE;
                    cx.base(value, Role::Extends);
                }
                _ => {
                    cx.base(value, Role::Extends);
                    let instance = cx.cast(ExprId::UNKNOWN, value, base);
                    cx.hook(instance, "__init_subclass__");
                }
            }
        }
    };
    cx.type_definition(def, node, header, Kind("block"));
    // A subclass of `Base[T]` is generic in T without saying so.
    if let (true, Some(&base)) =
        (cx.def(def).type_parameters.is_empty(), cx.code.definition(def).bases.first())
        && let Expr::Index { indexes, .. } = cx.form_of(base)
    {
        cx.def(def).type_parameters = cx.code.list(indexes).to_vec();
    }
    ExprId::UNKNOWN
}
