//! What Java and Kotlin share. They are one family, so each resolves the other's classes.

#![cfg(any(feature = "java", feature = "kotlin"))]

mod gradle;
mod maven;
mod testing;
pub(super) mod tokens;

use blastline_lang::{Lowering, Node};
use blastline_model::code::{ExprId, ImportStyle, Traits};
use blastline_model::hooks::Hooks;
use blastline_model::manifest::Ecosystem;
use blastline_model::rules::{MemberScope, Modules, OutsideCalls, Rules, Words};

const TEST_LIBRARIES: [&str; 3] = ["org.junit.", "org.testng.", "kotlin.test."];

pub(super) const HOOKS: Hooks = Hooks { to_text: "toString", iterate: "iterator", ..Hooks::NONE };

pub(super) const RULES: Rules = Rules {
    family: "jvm",
    ecosystem: Some(Ecosystem::Maven),
    modules: Modules::Namespaces,
    member_scope: MemberScope::Everywhere,
    names_packages: true,
    is_standard: |package| matches!(package.split('.').next(), Some("java" | "kotlin")),
    outside_calls: OutsideCalls {
        implicit: Words("toString equals hashCode compareTo readObject writeObject readResolve"),
        conventional: Words(
            "get* is* set* compare close run call iterator next hasNext apply accept invoke plus* minus* \
             times div contains component* constructor",
        ),
        passive: Words(
            "Override Deprecated Suppress* SafeVarargs FunctionalInterface Throws Jvm* OptIn \
             Nullable NonNull Nonnull NotNull VisibleForTesting SneakyThrows Synchronized \
             Transactional Cache* Async Timed Retry* WithSpan Valid* Slf4j Data Getter Setter \
             Builder Value ToString EqualsAndHashCode NoArgsConstructor AllArgsConstructor \
             RequiredArgsConstructor Any Object Serializable Cloneable Exception RuntimeException \
             getLogger map* flatMap* filter* forEach* collect reduce sort* comparing* group* \
             toMap anyMatch allMatch noneMatch orElse* ifPresent* compute* removeIf then* let \
             also apply run with use lazy first* any all launch withContext",
        ),
        named_from: Words("clj ftl ftlh groovy html jsp jte mustache peb scala vm xhtml"),
    },
    hooks: HOOKS,
    overloads: true,
    separate_namespaces: true,
    accessor_prefixes: &["get", "set", "is"],
    testing: Some(&testing::TESTING),
    ..Rules::DEFAULT
};

/// Source sets are named `test`, `integrationTest`, `testFixtures` and so on.
pub(super) fn is_test(path: &str) -> bool {
    let folders: Vec<_> = path.split('/').collect();
    let sets = || folders.windows(2).filter(|pair| pair[0] == "src").map(|pair| pair[1]);
    let is_test_set = |set: &str| {
        let rest = set.strip_prefix("tests").or(set.strip_prefix("test"));
        rest.is_some_and(|it| !it.starts_with(char::is_lowercase)) || set.ends_with("Test")
    };
    let is_in_main = sets().any(|set| set == "main" || set.ends_with("Main"));
    let stem = blastline_model::paths::stem(path);
    sets().any(is_test_set) || !is_in_main && (stem.ends_with("Test") || stem.ends_with("Tests"))
}

/// Imports a dotted name. Its package ends before the first name in upper case, else before the last.
pub(super) fn import<'t>(
    cx: &mut Lowering<'t>,
    path: Node<'t>,
    alias: Option<Node<'t>>,
    is_wildcard: bool,
) -> ExprId {
    let names: Vec<_> = path.descendants().filter(|it| it.is("identifier")).collect();
    let capitalised = names.iter().position(|name| name.text().starts_with(char::is_uppercase));
    let (package, members) =
        names.split_at(capitalised.unwrap_or(names.len().saturating_sub(usize::from(!is_wildcard))));
    let package = cx.import(
        &package.iter().map(|it| it.text()).collect::<Vec<_>>().join("."),
        ImportStyle::Static,
        path,
    );
    let value = members.iter().fold(package, |object, &name| cx.imported(object, name.text(), name));
    match alias.or(members.last().copied()) {
        Some(name) if !is_wildcard => cx.alias(name.text(), value),
        _ => _ = cx.glob(value),
    }
    ExprId::UNKNOWN
}

/// What the keywords and annotations before a declaration say.
pub(super) fn modifiers(declaration: Node<'_>) -> Traits {
    let words = declaration.child("modifiers").into_iter().flat_map(Node::tokens);
    words.fold(Traits::empty(), |traits, word| match word.text().split('(').next().unwrap_or_default() {
        "static" => traits | Traits::STATIC,
        "abstract" if declaration.is("class_declaration") => traits | Traits::ABSTRACT_TYPE,
        "private" => traits | Traits::PRIVATE,
        "override" | "@Override" => traits | Traits::OVERRIDE,
        name if name.starts_with('@') => traits | to_a_runner(name, declaration),
        _ => traits,
    })
}

/// In test code a team's own `@SlowTest` makes a test. Elsewhere it may be an `@ABTest`, or AspectJ's
/// `@Before`, so there only an annotation from a test library counts.
fn to_a_runner(annotation: &str, declaration: Node<'_>) -> Traits {
    let written = annotation.trim_start_matches('@').trim_end();
    let name = written.rsplit('.').next().unwrap_or(written);
    let traits = if name.starts_with("Before") || name.starts_with("After") {
        Traits::SET_UP
    } else if name.ends_with("Test") || matches!(name, "TestFactory" | "TestTemplate") {
        if declaration.kind().contains("class") { Traits::empty() } else { Traits::TEST_CASE }
    } else {
        return Traits::empty();
    };
    let is_library = |path: &str| TEST_LIBRARIES.iter().any(|it| path.starts_with(it));
    let is_imported = || {
        let head = declaration.source().lines().take_while(|it| !it.contains('{'));
        let mut imports =
            head.filter_map(|it| Some(it.strip_prefix("import ")?.trim().trim_end_matches(';')));
        imports.any(|it| is_library(it) && it.rsplit('.').next().is_some_and(|it| it == name || it == "*"))
    };
    if declaration.is_in_test_file() || is_library(written) || is_imported() {
        traits
    } else {
        Traits::empty()
    }
}

pub(super) fn annotations(declaration: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    declaration
        .child("modifiers")
        .into_iter()
        .flat_map(Node::children)
        .filter(|it| it.kind().ends_with("annotation"))
}
