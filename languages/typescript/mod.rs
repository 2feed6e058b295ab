//! TypeScript and JavaScript, whose three grammars share one table.

#![cfg(feature = "typescript")]

mod classes;
mod expressions;
mod imports;
mod launches;
mod mocks;
mod modules;
mod repairs;
mod stores;
mod testing;
mod tokens;
mod types;

use std::sync::OnceLock;

use blastline_lang::Part::{All, Field, Last, Nth};
use blastline_lang::tokens::TokenRules;
use blastline_lang::{Form, FunctionParts, Language, Pattern, Repair};
use blastline_model::code::Traits;
use blastline_model::hooks::Hooks;
use blastline_model::manifest::Ecosystem;
use blastline_model::paths;
use blastline_model::rules::{Builtins, Exports, OutsideCalls, Rules, Words};
use tree_sitter_language::LanguageFn;

pub(crate) static TYPESCRIPT: Language = dialect(
    "typescript",
    &["ts", "mts", "cts"],
    tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
    &tokens::TYPESCRIPT,
);
pub(crate) static TSX: Language =
    dialect("tsx", &["tsx"], tree_sitter_typescript::LANGUAGE_TSX, &tokens::TYPESCRIPT);
pub(crate) static JAVASCRIPT: Language = dialect(
    "javascript",
    &["js", "jsx", "mjs", "cjs"],
    tree_sitter_javascript::LANGUAGE,
    &tokens::JAVASCRIPT,
);

const fn dialect(
    name: &'static str,
    extensions: &'static [&'static str],
    parser: LanguageFn,
    tokens: &'static TokenRules,
) -> Language {
    Language {
        name,
        extensions,
        parser,
        forms: FORMS,
        patterns: PATTERNS,
        function: FunctionParts {
            type_parameters: Field("type_parameters"),
            parameters: Field("parameters parameter"),
            result: Field("return_type"),
            body: Field("body"),
        },
        operators: &[],
        hoists: true,
        branches: "if for while case catch && || ?? ternary_expression",
        docstrings: false,
        repair: Repair::OnError(repairs::repair),
        is_test,
        rules: &RULES,
        prelude: blastline_lang::prelude!(TYPESCRIPT, include_str!("prelude.ts.txt")),
        tokens,
        indexed: OnceLock::new(),
    }
}

static RULES: Rules = Rules {
    family: "javascript",
    ecosystem: Some(Ecosystem::Npm),
    exports: Exports::Explicit,
    locate: modules::locate,
    is_standard: modules::is_standard,
    published_as: modules::package_around,
    imported_as: modules::package_of,
    outside_calls: OutsideCalls {
        implicit: Words("toString toJSON valueOf then [*"),
        conventional: Words(
            "next render default handle handler middleware load loader action up down getServerSideProps \
             getStatic* generateMetadata generateStaticParams constructor",
        ),
        passive: Words(
            "Error Object Promise then catch finally all race map flatMap filter forEach reduce \
             find* some every sort* groupBy replace* push assign freeze entries keys values from \
             setTimeout queueMicrotask requestAnimationFrame useCallback useEffect \
             useLayoutEffect useMemo useReducer useRef useState memo forwardRef createElement \
             debounce throttle promisify log",
        ),
        named_from: Words("astro ejs handlebars hbs htm html marko mdx njk pug svelte vue"),
    },
    dynamic_types: true,
    stores_functions: true,
    hooks: Hooks { to_text: "[Symbol.toPrimitive],toString,valueOf", ..Hooks::NONE },
    builtins: Builtins {
        text: "String",
        list: "Array",
        promise: "Promise",
        index: "$index",
        element: "$element",
        call: "$call",
        rebind: &["bind", "call", "apply"],
        table: "Record",
        store: "$Store",
        adds: Words("push unshift add set"),
        ..Builtins::NONE
    },
    testing: Some(&testing::TESTING),
    ..Rules::DEFAULT
};

static FORMS: &[(&str, Form)] = &[
    ("program", Form::Hook(mocks::file)),
    ("identifier", Form::Name),
    ("type_identifier", Form::TypeName),
    ("meta_property", Form::Name),
    ("this", Form::This),
    ("super", Form::Super),
    ("null undefined", Form::Nothing),
    ("number true false", Form::Literal("Number")),
    ("regex", Form::Hook(expressions::regex)),
    ("string template_string", Form::Text),
    ("string_fragment escape_sequence", Form::Characters),
    ("jsx_closing_element jsx_text import_attribute", Form::Skip),
    (
        "member_expression nested_identifier",
        Form::Member { object: Field("object"), name: Field("property") },
    ),
    ("subscript_expression", Form::Hook(expressions::index)),
    ("call_expression", Form::Hook(expressions::call)),
    ("new_expression", Form::New { class: Field("constructor"), arguments: Field("arguments") }),
    ("await_expression", Form::Hook(expressions::awaited)),
    ("parenthesized_expression sequence_expression", Form::Inner(Last)),
    (
        "non_null_expression template_substitution jsx_expression decorator satisfies_expression",
        Form::Inner(Nth(0)),
    ),
    ("instantiation_expression", Form::Inner(Nth(0))),
    ("as_expression", Form::Cast { value: Nth(0), class: Nth(1) }),
    ("type_assertion", Form::Hook(types::angle_cast)),
    ("ternary_expression if_statement", Form::Hook(expressions::conditional)),
    ("binary_expression", Form::Binary(&["||", "??"])),
    ("spread_element", Form::Hook(expressions::spread)),
    ("array", Form::List),
    ("object", Form::Record),
    ("pair shorthand_property_identifier", Form::Hook(expressions::property)),
    ("jsx_opening_element jsx_self_closing_element", Form::Hook(expressions::element)),
    ("arrow_function function_type", Form::Lambda(Traits::empty())),
    ("function_expression generator_function", Form::Lambda(Traits::OWN_THIS)),
    ("required_parameter optional_parameter", Form::Hook(classes::parameter)),
    (
        "assignment_pattern",
        Form::Parameter {
            pattern: Field("left"),
            class: blastline_lang::Part::None,
            default: Field("right"),
        },
    ),
    ("assignment_expression", Form::Hook(imports::assignment)),
    ("augmented_assignment_expression", Form::Assign { left: Field("left"), right: Field("right") }),
    ("variable_declarator", Form::Hook(imports::declarator)),
    ("for_in_statement", Form::Hook(expressions::for_loop)),
    ("catch_clause", Form::Hook(expressions::catch)),
    ("return_statement", Form::Return),
    ("statement_block for_statement switch_body", Form::Scope),
    ("switch_case switch_default else_clause", Form::Branch),
    ("import_statement", Form::Hook(imports::import)),
    ("import_alias", Form::Hook(imports::import_alias)),
    ("export_statement", Form::Hook(imports::export)),
    ("function_declaration generator_function_declaration function_signature", Form::Hook(classes::function)),
    ("class_declaration abstract_class_declaration", Form::Hook(classes::class)),
    ("class", Form::Defines(classes::class)),
    (
        "method_definition method_signature abstract_method_signature call_signature",
        Form::Hook(classes::method),
    ),
    ("public_field_definition field_definition property_signature", Form::Hook(classes::field)),
    ("internal_module module", Form::Hook(types::namespace)),
    ("interface_declaration", Form::Hook(types::interface)),
    ("enum_declaration", Form::Hook(types::enumeration)),
    ("type_alias_declaration", Form::Hook(types::alias)),
    ("object_type", Form::Hook(types::object_type)),
    ("index_signature", Form::Hook(types::index_signature)),
    ("constructor_type construct_signature", Form::Hook(types::constructor_type)),
    ("type_parameter", Form::TypeParameter { name: Field("name"), bound: Field("constraint value") }),
    ("type_annotation opting_type_annotation constraint default_type", Form::Type(Nth(0))),
    ("parenthesized_type readonly_type optional_type literal_type", Form::Type(Nth(0))),
    ("nested_type_identifier", Form::Hook(types::qualified)),
    ("generic_type", Form::Hook(types::generic)),
    ("predefined_type this_type type_query lookup_type", Form::Hook(types::derived)),
    ("array_type", Form::Builtin("Array", All)),
    ("tuple_type", Form::Tuple),
    ("union_type intersection_type", Form::Either(All)),
    ("conditional_type", Form::Either(Field("consequence alternative"))),
];

static PATTERNS: &[(&str, Pattern)] = &[
    ("identifier shorthand_property_identifier_pattern", Pattern::Name),
    ("array_pattern", Pattern::Tuple),
    ("object_pattern", Pattern::Hook(expressions::object_pattern)),
    ("pair_pattern", Pattern::Inner(Field("value"))),
    ("rest_pattern", Pattern::Opaque),
    (
        "assignment_pattern object_assignment_pattern",
        Pattern::Default { pattern: Field("left"), default: Field("right") },
    ),
];

fn is_test(path: &str) -> bool {
    let mut marks = paths::stem(path).split(['.', '_', '-']).skip(1);
    marks.any(|mark| matches!(mark, "test" | "spec" | "cy" | "e2e")) && paths::stem(path).contains(['.', '_'])
        || paths::stem(path) == "test"
        || paths::is_under(path, &["__tests__", "__mocks__", "test", "tests", "cypress", "e2e"])
            && !paths::is_under(path, &["pages", "app"])
}
