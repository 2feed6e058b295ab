//! Rust.

#![cfg(feature = "rust")]

mod attributes;
mod expressions;
mod features;
mod hooks;
mod items;
mod macros;
mod modules;
mod testing;
mod tokens;

use std::sync::OnceLock;

use blastline_lang::Part::{All, Field, Last, Nth};
use blastline_lang::repairs::{on_broken_lines, replacing};
use blastline_lang::{Form, FunctionParts, Language, Pattern, Repair};
use blastline_model::code::Traits;
use blastline_model::manifest::Ecosystem;
use blastline_model::paths;
use blastline_model::rules::{Builtins, Exports, OutsideCalls, Rules, Words};

pub(crate) static RUST: Language = Language {
    name: "rust",
    extensions: &["rs"],
    parser: tree_sitter_rust::LANGUAGE,
    forms: FORMS,
    patterns: &[
        ("identifier shorthand_field_identifier", Pattern::NameUnlessCapitalised),
        ("tuple_pattern", Pattern::Tuple),
        ("mut_pattern ref_pattern reference_pattern", Pattern::Inner(Last)),
        ("or_pattern captured_pattern", Pattern::Inner(All)),
        (
            "match_pattern tuple_struct_pattern struct_pattern slice_pattern",
            Pattern::Hook(expressions::pattern),
        ),
    ],
    function: FunctionParts {
        type_parameters: Field("type_parameters"),
        parameters: Field("parameters"),
        result: Field("return_type"),
        body: Field("body"),
    },
    operators: hooks::OPERATORS,
    hoists: false,
    branches: "if for while && || match_arm",
    docstrings: false,
    repair: Repair::OnError(|text, errors| {
        on_broken_lines(text, errors, |line| {
            replacing(line, &[(" safe fn", "      fn"), (" safe static", "      static")])
        })
    }),
    is_test: |path| paths::is_under(path, &["tests"]) || path.ends_with("/tests.rs"),
    rules: &Rules {
        family: "rust",
        ecosystem: Some(Ecosystem::Cargo),
        exports: Exports::DefinitionsAndImports,
        locate: modules::locate,
        names_packages: true,
        is_standard: modules::is_standard,
        published_as: modules::crate_name,
        separate_namespaces: true,
        calls_construct: true,
        outside_calls: OutsideCalls {
            implicit: Words(""),
            conventional: Words(
                "fmt drop from try_from from_str from_iter default clone eq cmp partial_cmp hash next \
                 into_iter deref deref_mut as_ref index poll serialize deserialize source",
            ),
            passive: Words(
                "instrument async_trait async_recursion cached map* and_then or_else ok_or_else \
                 unwrap_or_else filter* flat_map for_each fold find* any all position retain \
                 sort* then* inspect* spawn* scope Some Ok Err new",
            ),
            named_from: Words("hbs html j2 jinja tera"),
        },
        subtypes_override: false,
        hooks: hooks::HOOKS,
        builtins: Builtins {
            text: "String",
            list: "Vec",
            index: "_index",
            element: "_index",
            deref: "deref",
            wrapper: "Box",
            ..Builtins::NONE
        },
        testing: Some(&testing::TESTING),
        ..Rules::DEFAULT
    },
    prelude: blastline_lang::prelude!(RUST, include_str!("prelude.rs.txt")),
    tokens: &tokens::RULES,
    indexed: OnceLock::new(),
};

static FORMS: &[(&str, Form)] = &[
    ("identifier type_identifier primitive_type", Form::Hook(expressions::name)),
    ("scoped_identifier scoped_type_identifier crate super", Form::Hook(modules::path)),
    ("self", Form::This),
    ("unit_expression unit_type never_type", Form::Nothing),
    ("integer_literal float_literal boolean_literal char_literal", Form::Literal("Number")),
    ("string_literal raw_string_literal", Form::Text),
    ("string_content escape_sequence", Form::Characters),
    ("attribute_item inner_attribute_item lifetime lifetime_parameter label", Form::Skip),
    ("self_parameter visibility_modifier where_clause removed_trait_bound", Form::Skip),
    ("field_expression", Form::Member { object: Field("value"), name: Field("field") }),
    ("call_expression", Form::Hook(expressions::call)),
    ("macro_invocation", Form::Hook(macros::invocation)),
    ("struct_expression", Form::Hook(expressions::struct_literal)),
    ("index_expression", Form::Hook(expressions::index)),
    ("try_expression", Form::Unwrap("_ok")),
    ("unary_expression", Form::Hook(expressions::unary)),
    (
        "await_expression parenthesized_expression else_clause unsafe_block async_block const_block",
        Form::Inner(Last),
    ),
    ("reference_expression", Form::Inner(Field("value"))),
    ("expression_statement", Form::Hook(expressions::statement)),
    ("binary_expression", Form::Binary(&[])),
    ("type_cast_expression", Form::Cast { value: Field("value"), class: Field("type") }),
    ("array_expression", Form::List),
    ("tuple_expression tuple_type", Form::Tuple),
    ("generic_type generic_type_with_turbofish generic_function", Form::Hook(expressions::generic)),
    ("reference_type pointer_type type_binding higher_ranked_trait_bound", Form::Type(Field("type"))),
    ("abstract_type dynamic_type", Form::Type(Field("trait"))),
    ("bracketed_type qualified_type", Form::Type(Nth(0))),
    ("bounded_type trait_bounds", Form::Either(All)),
    ("array_type", Form::Builtin("Vec", Field("element"))),
    ("function_type", Form::Hook(expressions::function_type)),
    ("closure_expression", Form::Lambda(Traits::empty())),
    ("parameter", Form::Hook(items::parameter)),
    ("type_parameter const_parameter", Form::TypeParameter { name: Field("name"), bound: Field("bounds") }),
    (
        "let_declaration let_condition",
        Form::Declare { pattern: Field("pattern"), class: Field("type"), value: Field("value") },
    ),
    (
        "assignment_expression compound_assignment_expr",
        Form::Assign { left: Field("left"), right: Field("right") },
    ),
    ("if_expression", Form::Hook(expressions::conditional)),
    ("match_expression", Form::Hook(expressions::matching)),
    ("for_expression", Form::Hook(expressions::for_loop)),
    ("return_expression", Form::Return),
    ("block", Form::ValueScope),
    ("while_expression", Form::Scope),
    ("use_declaration extern_crate_declaration", Form::Hook(modules::import)),
    ("mod_item", Form::Hook(modules::module)),
    ("function_item function_signature_item", Form::Hook(items::function)),
    ("struct_item union_item enum_item trait_item", Form::Hook(items::named_type)),
    ("impl_item", Form::Hook(items::implementation)),
    ("type_item associated_type", Form::Hook(items::alias)),
    ("const_item static_item", Form::Hook(items::constant)),
    ("macro_definition", Form::Hook(macros::definition)),
];
