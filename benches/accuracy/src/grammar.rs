//! What the benchmark needs to know of each language's syntax tree.
//!
//! Invariant: nothing here is shared with the extractor, so a blind spot of one is not the other's.

use tree_sitter::Language;

/// Node kinds, by the part that they play.
pub struct Grammar {
    pub language: fn() -> Language,
    /// Calls, each with the field that holds its callee.
    pub calls: &'static [(&'static str, &'static str)],
    /// Member accesses and paths, each with the fields of its receiver and its name.
    pub members: &'static [(&'static str, &'static str, &'static str)],
    /// What may stand between a call and its callee, which is the first named child.
    pub wrappers: &'static [&'static str],
    /// Functions with a name of their own.
    pub functions: &'static [&'static str],
    pub closures: &'static [&'static str],
    pub types: &'static [&'static str],
    /// Every other definition that can hold a reference.
    pub declarations: &'static [&'static str],
    pub imports: &'static [&'static str],
    /// Whether `Type(x)` runs a constructor, as opposed to converting or wrapping a value.
    pub has_constructors: bool,
    /// Whether the language's indexer counts columns in bytes when it does not say.
    pub byte_columns: bool,
    /// Whether the compiler resolves every name, so that one which the index omits is built in.
    pub omits_only_builtins: bool,
    /// Whether the indexer calls many library names `local`, without defining them.
    pub has_library_locals: bool,
}

impl Grammar {
    pub fn defines(&self, kind: &str) -> bool {
        [self.functions, self.types, self.declarations].iter().any(|kinds| kinds.contains(&kind))
    }

    pub fn of(path: &str) -> Option<&'static Self> {
        Some(match path.rsplit_once('.')?.1 {
            "cs" => &CSHARP,
            "go" => &GO,
            "java" => &JAVA,
            "py" | "pyi" => &PYTHON,
            "rs" => &RUST,
            "ts" | "mts" | "cts" => &TYPESCRIPT,
            "tsx" | "js" | "jsx" | "mjs" | "cjs" => &TSX,
            _ => return None,
        })
    }
}

static CSHARP: Grammar = Grammar {
    language: || tree_sitter_c_sharp::LANGUAGE.into(),
    calls: &[("invocation_expression", "function"), ("object_creation_expression", "type")],
    members: &[
        ("member_access_expression", "expression", "name"),
        ("member_binding_expression", "name", "name"),
        ("qualified_name", "qualifier", "name"),
    ],
    wrappers: &["parenthesized_expression"],
    functions: &["method_declaration", "constructor_declaration", "local_function_statement"],
    closures: &["lambda_expression", "anonymous_method_expression", "accessor_declaration"],
    types: &[
        "class_declaration",
        "struct_declaration",
        "interface_declaration",
        "record_declaration",
        "enum_declaration",
        "delegate_declaration",
    ],
    declarations: &[
        "variable_declarator",
        "property_declaration",
        "event_declaration",
        "enum_member_declaration",
    ],
    imports: &["using_directive"],
    has_constructors: true,
    byte_columns: false,
    omits_only_builtins: false,
    has_library_locals: false,
};

static JAVA: Grammar = Grammar {
    language: || tree_sitter_java::LANGUAGE.into(),
    calls: &[("method_invocation", "name"), ("object_creation_expression", "type")],
    members: &[("field_access", "object", "field")],
    wrappers: &["generic_type"],
    functions: &["method_declaration", "constructor_declaration", "compact_constructor_declaration"],
    closures: &["lambda_expression", "static_initializer"],
    types: &[
        "class_declaration",
        "interface_declaration",
        "enum_declaration",
        "record_declaration",
        "annotation_type_declaration",
    ],
    declarations: &["variable_declarator", "enum_constant", "annotation_type_element_declaration"],
    imports: &["import_declaration", "package_declaration"],
    has_constructors: true,
    byte_columns: false,
    omits_only_builtins: false,
    has_library_locals: false,
};

static GO: Grammar = Grammar {
    language: || tree_sitter_go::LANGUAGE.into(),
    // Without types, `f[T](x)` parses as a conversion.
    calls: &[("call_expression", "function"), ("type_conversion_expression", "type")],
    members: &[("selector_expression", "operand", "field"), ("qualified_type", "package", "name")],
    wrappers: &["parenthesized_expression", "generic_type", "type_instantiation_expression"],
    functions: &["function_declaration", "method_declaration"],
    closures: &["func_literal"],
    types: &["type_spec", "type_alias"],
    declarations: &["var_spec", "const_spec", "field_declaration", "method_elem"],
    imports: &["import_declaration", "package_clause"],
    has_constructors: false,
    byte_columns: true,
    omits_only_builtins: true,
    has_library_locals: false,
};

static PYTHON: Grammar = Grammar {
    language: || tree_sitter_python::LANGUAGE.into(),
    calls: &[("call", "function")],
    members: &[("attribute", "object", "attribute")],
    // The grammar reads `*f(x)` as a call of `*f` in some places.
    wrappers: &["parenthesized_expression", "list_splat"],
    functions: &["function_definition"],
    closures: &["lambda"],
    types: &["class_definition"],
    declarations: &["decorated_definition", "assignment"],
    imports: &["import_statement", "import_from_statement", "future_import_statement"],
    has_constructors: true,
    byte_columns: false,
    omits_only_builtins: false,
    has_library_locals: true,
};

static RUST: Grammar = Grammar {
    language: || tree_sitter_rust::LANGUAGE.into(),
    calls: &[("call_expression", "function"), ("macro_invocation", "macro")],
    members: &[
        ("field_expression", "value", "field"),
        ("scoped_identifier", "path", "name"),
        ("scoped_type_identifier", "path", "name"),
    ],
    wrappers: &["parenthesized_expression", "generic_function"],
    functions: &["function_item", "function_signature_item"],
    closures: &["closure_expression"],
    types: &["struct_item", "enum_item", "union_item", "trait_item", "impl_item", "type_item"],
    declarations: &[
        "const_item",
        "static_item",
        "field_declaration",
        "enum_variant",
        "macro_definition",
        "macro_invocation",
    ],
    imports: &["use_declaration", "extern_crate_declaration"],
    has_constructors: false,
    byte_columns: true,
    omits_only_builtins: false,
    has_library_locals: false,
};

static TYPESCRIPT: Grammar = Grammar {
    language: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
    calls: &[("call_expression", "function"), ("new_expression", "constructor")],
    members: &[("member_expression", "object", "property"), ("nested_type_identifier", "module", "name")],
    // The grammar reads `await f<T>(x)` as a call of `await f`.
    wrappers: &["parenthesized_expression", "non_null_expression", "await_expression"],
    functions: &["function_declaration", "generator_function_declaration", "method_definition"],
    closures: &["arrow_function", "function_expression", "generator_function"],
    types: &[
        "class_declaration",
        "abstract_class_declaration",
        "interface_declaration",
        "enum_declaration",
        "type_alias_declaration",
    ],
    declarations: &[
        "variable_declarator",
        "public_field_definition",
        "property_signature",
        "method_signature",
        "abstract_method_signature",
        "function_signature",
    ],
    imports: &["import_statement", "import_alias", "export_clause", "namespace_export"],
    has_constructors: true,
    byte_columns: false,
    omits_only_builtins: false,
    has_library_locals: false,
};

static TSX: Grammar = Grammar { language: || tree_sitter_typescript::LANGUAGE_TSX.into(), ..TYPESCRIPT };
