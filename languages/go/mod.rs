//! Go.

#![cfg(feature = "go")]

mod constraints;
mod expressions;
mod modules;
mod repairs;
mod testing;
mod tokens;

use std::sync::OnceLock;

use blastline_lang::Part::{All, Field, Nth};
use blastline_lang::{Exprs, Form, FunctionParts, Language, Lowering, Node, Part, Pattern, Repair, unquoted};
use blastline_model::code::{BindingKind, DefId, Expr, ExprId, ImportStyle, Role, Traits};
use blastline_model::manifest::Ecosystem;
use blastline_model::rules::{Builtins, Modules, OutsideCalls, Rules, Words};
use blastline_model::{NodeKind, paths};

pub(crate) static GO: Language = Language {
    name: "go",
    extensions: &["go"],
    parser: tree_sitter_go::LANGUAGE,
    forms: FORMS,
    patterns: &[("identifier", Pattern::Name), ("expression_list", Pattern::Tuple)],
    function: FunctionParts {
        type_parameters: Field("type_parameters"),
        parameters: Field("parameters"),
        result: Field("result"),
        body: Field("body"),
    },
    operators: &[],
    hoists: false,
    branches: "if for case && ||",
    docstrings: false,
    repair: Repair::OnError(repairs::repair),
    is_test: |path| path.ends_with("_test.go") || paths::is_under(path, &["testdata"]),
    rules: &Rules {
        family: "go",
        ecosystem: Some(Ecosystem::Go),
        modules: Modules::Folders,
        locate: modules::locate,
        is_standard: modules::is_standard,
        published_as: modules::import_path,
        has_build_variants: |name| name != "init",
        outside_calls: OutsideCalls {
            implicit: Words(
                "String GoString Error Format Unwrap Is As Marshal* Unmarshal* AppendText \
                 AppendBinary Gob* Scan Less Swap Read Write Close Seek ServeHTTP RoundTrip \
                 LogValue",
            ),
            conventional: Words(
                "Value Len Push Pop Read* Write* Flush Header Hijack Accept Set Equal IsZero Open \
                 Stat Deadline Done Err Collect Describe Enabled Handle WithAttrs WithGroup Lock \
                 Unlock",
            ),
            passive: Words(
                "append Do Go Slice SliceStable Search Sort* IndexFunc ContainsFunc DeleteFunc \
                 FieldsFunc TrimFunc Map Range Walk WalkDir ReplaceAllStringFunc Once* Retry* \
                 Transaction",
            ),
            named_from: Words("gohtml gotmpl html templ tmpl tpl"),
        },
        stores_functions: true,
        subtypes_override: false,
        shallowest_member_wins: true,
        builtins: Builtins {
            text: "string",
            list: "_Slice",
            index: "_value",
            element: "_value",
            ..Builtins::NONE
        },
        testing: Some(&testing::TESTING),
        ..Rules::DEFAULT
    },
    prelude: blastline_lang::prelude!(GO, include_str!("prelude.go.txt")),
    tokens: &tokens::RULES,
    indexed: OnceLock::new(),
};

static FORMS: &[(&str, Form)] = &[
    ("identifier package_identifier", Form::Name),
    ("type_identifier", Form::TypeName),
    ("nil", Form::Nothing),
    ("interpreted_string_literal raw_string_literal", Form::Text),
    ("interpreted_string_literal_content raw_string_literal_content escape_sequence", Form::Characters),
    ("selector_expression", Form::Member { object: Field("operand"), name: Field("field") }),
    ("qualified_type", Form::Hook(qualified_type)),
    ("call_expression", Form::Hook(expressions::call)),
    ("composite_literal", Form::Hook(expressions::composite_literal)),
    ("unary_expression", Form::Hook(expressions::unary)),
    ("index_expression", Form::Index { object: Field("operand"), indexes: Field("index") }),
    ("slice_expression", Form::Inner(Field("operand"))),
    (
        "parenthesized_expression parenthesized_type pointer_type negated_type literal_element",
        Form::Inner(Nth(0)),
    ),
    ("variadic_argument", Form::Spread),
    ("expression_list", Form::Several),
    ("binary_expression", Form::Binary(&["-", "*", "/", "|", "&", "%"])),
    (
        "type_assertion_expression type_conversion_expression",
        Form::Cast { value: Field("operand"), class: Field("type") },
    ),
    ("generic_type", Form::Apply { generic: Field("type"), arguments: Field("type_arguments") }),
    ("type_instantiation_expression", Form::Inner(Field("type"))),
    ("type_elem type_constraint", Form::Either(All)),
    ("slice_type array_type implicit_length_array_type", Form::Builtin("_Slice", Field("element"))),
    ("map_type", Form::Builtin("_Map", All)),
    ("channel_type", Form::Builtin("_Channel", All)),
    ("func_literal function_type", Form::Lambda(Traits::empty())),
    ("struct_type interface_type", Form::Defines(anonymous_type)),
    (
        "parameter_declaration",
        Form::Parameter { pattern: Field("name"), class: Field("type"), default: Part::None },
    ),
    ("variadic_parameter_declaration", Form::Hook(variadic_parameter)),
    ("parameter_list", Form::Hook(results)),
    ("type_parameter_declaration", Form::TypeParameter { name: Field("name"), bound: Field("type") }),
    ("short_var_declaration", Form::Hook(expressions::short_declaration)),
    ("assignment_statement", Form::Assign { left: Field("left"), right: Field("right") }),
    ("receive_statement", Form::Hook(expressions::short_declaration)),
    ("range_clause", Form::Hook(expressions::range)),
    ("type_switch_statement", Form::Hook(expressions::type_switch)),
    ("return_statement", Form::Return),
    ("block if_statement for_statement expression_switch_statement", Form::Scope),
    ("expression_case default_case communication_case", Form::Scope),
    ("package_clause", Form::Hook(package)),
    ("import_spec", Form::Hook(import)),
    ("function_declaration method_elem", Form::Hook(function)),
    ("method_declaration", Form::Hook(method)),
    ("type_spec type_alias", Form::Hook(named_type)),
    ("field_declaration", Form::Hook(field)),
    ("var_declaration const_declaration var_spec_list", Form::Hook(variables)),
];

fn package<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    cx.code.package = node.first().map_or("", Node::text).into();
    ExprId::UNKNOWN
}

fn import<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let path = node.field("path").map_or("", |path| unquoted(path.text()));
    let module = cx.import(path, ImportStyle::Static, node);
    match node.field("name").map(Node::text) {
        Some("_") => {}
        Some(".") => _ = cx.glob(module),
        Some(name) => cx.alias(name, module),
        None => {
            cx.alias(modules::likely_name(path), module);
            cx.import_of(module).into_iter().for_each(|import| import.binds_package_name = true);
        }
    }
    module
}

fn qualified_type<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let package = cx.lower_field(node, "package");
    node.field("name").map_or(package, |name| cx.in_role(Role::Type, |cx| cx.member(package, name)))
}

fn visibility(name: Node<'_>) -> Traits {
    if name.text().starts_with(char::is_uppercase) { Traits::empty() } else { Traits::PRIVATE }
}

fn function<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let Some(name) = node.field("name") else { return ExprId::UNKNOWN };
    let traits = match name.text() {
        _ if cx.within.is_some() => Traits::empty(),
        "init" => Traits::UNBOUND | Traits::INITIALIZER,
        "main" if cx.code.package == "main" => Traits::ENTRY_POINT,
        "TestMain" if cx.code.is_test => Traits::SET_UP,
        name if cx.code.is_test && is_test_name(name) => Traits::TEST_CASE,
        _ => Traits::empty(),
    };
    let def = cx.define(name, NodeKind::Function, node, traits | visibility(name));
    cx.function(def, node)
}

fn is_test_name(name: &str) -> bool {
    let rest = ["Test", "Benchmark", "Fuzz", "Example"].iter().find_map(|prefix| name.strip_prefix(prefix));
    name != "TestMain" && rest.is_some_and(|rest| !rest.starts_with(char::is_lowercase))
}

fn method<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let (Some(name), Some(receiver)) = (node.field("name"), node.field("receiver").and_then(Node::first))
    else {
        return cx.visit(node.children());
    };
    // A suite's tests are methods.
    let is_test = cx.code.is_test && name.text().starts_with("Test") && is_test_name(name.text());
    let traits = if is_test { Traits::TEST_CASE } else { Traits::empty() };
    let def = cx.define(name, NodeKind::Method, node, Traits::UNBOUND | traits | visibility(name));
    cx.function_with(def, node, |cx| {
        // `(s *Stack[T])` declares T.
        for arguments in receiver.descendants().filter(|it| it.is("type_arguments")) {
            arguments.children().for_each(|argument| _ = cx.type_parameter(argument, []));
        }
        cx.def(def).type_parameters.clear();
        let class = cx.declared_type(receiver, Field("type"));
        cx.def(def).attached_to = class;
        if let Some(name) = receiver.field("name") {
            cx.local(
                name.text(),
                BindingKind::Variable,
                class,
                None,
                node.field("body").map_or(0, Node::start),
            );
        }
    })
}

fn variadic_parameter<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let element = cx.lower_field(node, "type");
    let slice = cx.builtin("_Slice", &[element], node);
    cx.parameter(node.field("name"), Some(slice), None);
    cx.variadic();
    ExprId::UNKNOWN
}

/// A parameter list is lowered as a whole only where it lists results.
fn results<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let mut types = Exprs::new();
    for result in node.children() {
        let class = cx.lower_field(result, "type");
        types.extend(std::iter::repeat_n(class, result.fields("name").count().max(1)));
        for name in result.fields("name") {
            cx.local(name.text(), BindingKind::Variable, Some(class), None, node.end());
        }
    }
    if let [only] = types[..] { only } else { cx.group(Expr::Tuple, &types, node) }
}

fn kind_of(body: Node<'_>) -> (NodeKind, Traits) {
    match body.kind() {
        "struct_type" => (NodeKind::Struct, Traits::empty()),
        "interface_type" => (NodeKind::Interface, Traits::STRUCTURAL),
        _ => (NodeKind::Type, Traits::empty()),
    }
}

fn named_type<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let (Some(name), Some(body)) = (node.field("name"), node.field("type")) else { return ExprId::UNKNOWN };
    let (kind, mut traits) = kind_of(body);
    traits.set(Traits::ALIAS, node.is("type_alias") && kind == NodeKind::Type);
    let def = cx.define(name, kind, node, traits | visibility(name));
    cx.type_definition(def, node, |cx| type_body(cx, def, body), Part::None)
}

fn anonymous_type<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let (kind, traits) = kind_of(node);
    let def = cx.define_inline(node, kind, traits);
    cx.type_definition(def, node, |cx| type_body(cx, def, node), Part::None)
}

fn type_body<'t>(cx: &mut Lowering<'t>, def: DefId, body: Node<'t>) {
    if cx.def(def).kind == NodeKind::Type {
        cx.def(def).declared = cx.lower_type(body).known();
        return;
    }
    for member in body.children() {
        let value = cx.lower(member);
        if member.is("type_elem") && member.children().count() == 1 {
            cx.base(value, Role::Extends);
        }
    }
}

/// An embedded type is a base, and also a field under the type's own name.
fn field<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let Some(class) = node.field("type") else { return ExprId::UNKNOWN };
    for name in node.fields("name") {
        let def = cx.define(name, NodeKind::Field, node, visibility(name));
        cx.def(def).declared = cx.inside(def, node, |cx| cx.lower_type(class)).known();
        tag(cx, def, node);
    }
    let embedded =
        class.descendants().find(|it| it.is("type_identifier")).filter(|_| node.field("name").is_none());
    if let Some(name) = embedded {
        let base = cx.lower_type(class);
        cx.base(base, Role::Extends);
        let def = cx.define(name, NodeKind::Field, node, visibility(name));
        cx.def(def).declared = base.known();
        tag(cx, def, node);
    }
    ExprId::UNKNOWN
}

/// A field's tag is its one decorator, as the text between the quotes.
fn tag<'t>(cx: &mut Lowering<'t>, def: DefId, field: Node<'t>) {
    let Some(tag) = field.field("tag") else { return };
    let text = tag.text().get(1..tag.text().len().saturating_sub(1)).unwrap_or_default();
    let text = if tag.is("raw_string_literal") { text.to_owned() } else { text.replace("\\\"", "\"") };
    let decorator = cx.inside(def, field, |cx| cx.text(&text, tag));
    cx.def(def).decorators.push(decorator);
}

fn variables<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    // A constant with neither type nor value repeats the one before it.
    let mut repeated = None;
    for spec in node.children() {
        let (names, class) = (spec.fields("name").collect::<Vec<_>>(), spec.field("type"));
        let values: Vec<_> = spec.field("value").into_iter().flat_map(Node::children).collect();
        if spec.is("var_spec_list") {
            cx.lower(spec);
        } else if !cx.among_members() && values.len() == 1 && names.len() > 1 {
            expressions::declare_each(cx, spec, &names, values[0]);
            continue;
        }
        for (place, &name) in names.iter().enumerate() {
            let value = values.get(place).or(values.first()).copied();
            for def in cx.declare(spec, name, class, value) {
                let is_one_of_several = values.len() == 1 && names.len() > 1;
                if let Some(tuple) = cx.def(def).values.pop_if(|_| is_one_of_several) {
                    let part = cx.nth(tuple, place as u32);
                    cx.def(def).values.push(part);
                }
                let definition = cx.def(def);
                definition.traits |= visibility(name);
                definition.traits.set(Traits::UNBOUND, name.text() == "_");
                if node.is("const_declaration") {
                    definition.kind = NodeKind::Constant;
                    repeated = if value.is_some() { definition.declared } else { repeated };
                    definition.declared = repeated;
                }
            }
        }
    }
    ExprId::UNKNOWN
}
