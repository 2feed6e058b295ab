//! Valid Kotlin that the grammar misreads, with no syntax error to show it.
//!
//! `tree-sitter-kotlin-sg` and `arborium-kotlin` lose annotated classes in the same way. A grammar that
//! prefers a declaration to an infix expression would make [`detach_annotations`] needless.

use blastline_lang::{Lowering, Node};
use blastline_model::code::ExprId;

const MAX_MODIFIERS: usize = 8;

/// At the top of a file the grammar can take an annotation, and the class after it, for one expression.
/// Without its `@` an annotation on lines of its own is a plain statement, which [`annotations`] finds again.
pub(super) fn detach_annotations(text: &str) -> String {
    let mut repaired = text.to_owned();
    for start in text.match_indices("\n@").map(|(at, _)| at + 1).chain(text.starts_with('@').then_some(0)) {
        let rest =
            text[start + 1..].trim_start_matches(|it: char| it.is_alphanumeric() || it == '.' || it == '_');
        let mut depth = 0;
        let after = rest.trim_start_matches(|it| {
            let is_inside = depth > 0 || it == '(';
            depth += i32::from(it == '(') - i32::from(it == ')');
            is_inside
        });
        let beside = after.lines().next().unwrap_or_default().trim();
        if !is_before_constructor(after) && (beside.is_empty() || beside.starts_with("//")) {
            repaired.replace_range(start..=start, " ");
        }
    }
    repaired
}

fn is_before_constructor(rest: &str) -> bool {
    let is_modifier = |word: &&str| {
        word.starts_with('@') || matches!(*word, "public" | "internal" | "protected" | "private")
    };
    let mut words = rest.split_whitespace().take(MAX_MODIFIERS);
    words.find(|word| !is_modifier(word)).is_some_and(|word| word.starts_with("constructor"))
}

fn is_detached(node: &Node<'_>) -> bool {
    node.parent().is("source_file")
        && matches!(node.kind(), "identifier" | "call_expression" | "navigation_expression")
}

/// A declaration's annotations, detached or not.
pub(super) fn annotations(declaration: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let before = std::iter::successors(declaration.previous(), |it| it.previous());
    before.take_while(is_detached).chain(crate::jvm::annotations(declaration))
}

pub(super) fn file<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    cx.visit(node.children().filter(|child| !is_detached(child)))
}

/// `f<T>(x)` and `f<T> { .. }` can come out as two comparisons.
pub(super) fn binary<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    let inner = node.field("left").filter(|left| left.has("<") && node.has(">"));
    let arguments = node
        .field("right")
        .filter(|right| right.is_any("parenthesized_expression lambda_literal annotated_lambda"));
    let (Some(inner), Some(arguments)) = (inner, arguments) else {
        return cx.binary(node, &["?:", "-", "*", "/"]);
    };
    let (callee, class) =
        (cx.lower_field(inner, "left"), cx.declared_type(inner, blastline_lang::Part::Field("right")));
    let (callee, argument) = (cx.apply(callee, class.as_slice(), node), cx.lower(arguments));
    cx.call(callee, &[argument], node)
}
