//! The part of a definition that its users depend on, and whether their calls still fit it.

use blastline_lang::tokens::{Calls, Marks, Token};
use blastline_model::NodeKind;
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::outline::Definition;

/// Words before a name that are no part of its result's type.
const MODIFIERS: &str = "abstract async default extern final internal native new override partial private protected \
    public sealed static synchronized unsafe virtual";

/// How the calls that suited a signature suit its successor.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Fit {
    Same,
    OtherTypes,
    OtherCount,
}

struct Parameter<'a> {
    /// What a call must agree with.
    essence: Vec<&'a str>,
    is_optional: bool,
    takes_the_rest: bool,
}

/// The tokens before a definition's body or value, without decorators. Empty for what has no signature.
pub(super) fn of<'a>(definition: &Definition<'a>) -> Vec<&'a Token> {
    let (node, own) = (definition.node, &definition.own);
    let plain =
        || own.iter().copied().filter(|token| !token.marks.intersects(Marks::DECORATION | Marks::DIRECTIVE));
    let Some(name) = plain().position(|token| token.text == node.name) else { return Vec::new() };
    let mut depth = 0;
    let mut is_past = |token: &Token| {
        let starts_value = match node.kind {
            kind if kind.is_callable() => false,
            NodeKind::Type => false,
            kind if kind.is_type() => token.text == "{",
            _ => token.text == "=",
        };
        let is_outermost = depth == 0;
        depth += i32::from(token.opens()) - i32::from(token.closes());
        is_outermost && (starts_value || token.marks.contains(Marks::OPENS_BODY))
    };
    let has_one = node.kind.is_callable()
        || node.kind.is_type()
        || matches!(
            node.kind,
            NodeKind::Field | NodeKind::Variable | NodeKind::Constant | NodeKind::RpcDeclaration
        );
    let is_code = definition.meaning().calls.is_some();
    plain()
        .enumerate()
        .take_while(|(at, token)| has_one && is_code && (*at <= name || !is_past(token)))
        .map(|it| it.1)
        .collect()
}

pub(super) fn fit(old: &Definition<'_>, new: &Definition<'_>) -> Fit {
    let checked = new.meaning().calls.unwrap_or(Calls::Types);
    let (Some((before, old_result)), Some((after, new_result))) = (parts(old, checked), parts(new, checked))
    else {
        return Fit::Same;
    };
    let least = |all: &[Parameter<'_>]| all.iter().filter(|it| !it.is_optional).count();
    let takes_any = after.iter().any(|it| it.takes_the_rest);
    if least(&after) > least(&before) || (after.len() < before.len() && !takes_any) {
        return Fit::OtherCount;
    }
    let is_kept = |(at, old): (usize, &Parameter<'_>)| match checked {
        // An optional argument is given by name, wherever it stands.
        Calls::Names if old.is_optional => takes_any || after.iter().any(|it| it.essence == old.essence),
        // A parameter may come to take null as well.
        _ => after.get(at).is_none_or(|new| {
            new.essence == old.essence || new.essence.iter().filter(|it| **it != "?").eq(&old.essence)
        }),
    };
    if old_result == new_result && before.iter().enumerate().all(is_kept) {
        Fit::Same
    } else {
        Fit::OtherTypes
    }
}

/// A function's parameters, and what tells how to take its result.
fn parts<'a>(definition: &Definition<'a>, checked: Calls) -> Option<(Vec<Parameter<'a>>, Vec<&'a str>)> {
    let tokens = Some(of(definition)).filter(|_| definition.node.kind.is_callable())?;
    let name = tokens.iter().position(|token| token.text == definition.node.name)?;
    let open =
        name + tokens[name..].iter().position(|token| token.marks.contains(Marks::OPENS_PARAMETERS))?;
    let close = open + bracketed(&tokens[open..]);
    let mut depth = 0;
    let separates = |token: &&Token| {
        depth +=
            i32::from(token.opens() || token.text == "<") - i32::from(token.closes() || token.text == ">");
        depth <= 0 && token.text == ","
    };
    let written = tokens.get(open + 1..close - 1)?.split(separates).filter(|it| !it.is_empty());
    let (mut parameters, names): (Vec<_>, Vec<_>) =
        written.map(|it| (parameter(it, checked), &*it[0].text)).unzip();
    if checked == Calls::Count {
        for (parameter, name) in parameters.iter_mut().zip(names) {
            parameter.is_optional |= is_tested(definition, name);
        }
    }
    // Go writes `a, b int`.
    for at in (1..parameters.len()).rev() {
        if parameters[at - 1].essence.is_empty() {
            parameters[at - 1].essence = parameters[at].essence.clone();
        }
    }
    let words = |tokens: &[&'a Token]| Vec::from_iter(tokens.iter().map(|token| token.text.as_str()));
    let mut result = words(&tokens[..open]);
    match definition.meaning().has_result_first {
        // There, a result that may now be null only draws a warning.
        true => result.retain(|word| *word != "?" && !MODIFIERS.split(' ').any(|it| it == *word)),
        false => result.retain(|word| matches!(*word, "async" | "suspend")),
    }
    if checked == Calls::Types && !definition.meaning().has_result_first {
        let declared = tokens[close..].iter().filter(|token| !token.marks.contains(Marks::PARAMETER_NAME));
        result.extend(
            declared.map(|token| token.text.as_str()).filter(|word| !matches!(*word, "(" | ")" | ";")),
        );
    }
    Some((parameters, result))
}

/// Where a call may leave out any argument, a body that first asks whether one was given expects that.
fn is_tested(definition: &Definition<'_>, name: &str) -> bool {
    let body = Vec::from_iter(definition.own.iter().skip_while(|it| !it.marks.contains(Marks::OPENS_BODY)));
    let text = |at: Option<usize>| at.and_then(|at| body.get(at)).map_or("", |it| it.text.as_str());
    body.iter().position(|it| it.text == name).is_some_and(|at| {
        let (next, previous) = (text(Some(at + 1)), text(at.checked_sub(1)));
        matches!(next, "&&" | "||" | "??" | "?" | "?." | "===" | "!==" | "==" | "!=" | "||=" | "??=")
            || next == "=" && text(Some(at + 2)) == name
            || next != "."
                && (matches!(previous, "!" | "typeof" | "if")
                    || previous == "(" && text(at.checked_sub(2)) == "if")
    })
}

fn parameter<'a>(tokens: &[&'a Token], checked: Calls) -> Parameter<'a> {
    let mut depth = 0;
    let default = tokens.iter().position(|token| {
        depth += i32::from(token.opens()) - i32::from(token.closes());
        depth == 0 && token.text == "="
    });
    let declared = &tokens[..default.unwrap_or(tokens.len())];
    let first = declared.first().map_or("", |token| &token.text);
    let takes_the_rest = matches!(first, "params" | "vararg")
        || (checked == Calls::Names && matches!(first, "*" | "**") && declared.len() > 1)
        || declared.iter().any(|token| token.text == "...");
    let is_marked =
        declared.windows(2).any(|it| it[0].marks.contains(Marks::PARAMETER_NAME) && it[1].text == "?");
    let is_divider = checked == Calls::Names && matches!(first, "*" | "/");
    let essence = match checked {
        Calls::Count => Vec::new(),
        Calls::Names => vec![first],
        Calls::Types => {
            let typed = declared.iter().filter(|token| !token.marks.contains(Marks::PARAMETER_NAME));
            typed
                .map(|token| token.text.as_str())
                .filter(|word| !(matches!(*word, "final" | ":") || is_marked && *word == "?"))
                .collect()
        }
    };
    Parameter {
        essence,
        is_optional: default.is_some() || takes_the_rest || is_marked || is_divider,
        takes_the_rest,
    }
}

/// How many tokens the bracket that starts `tokens` covers, with its partner.
fn bracketed(tokens: &[&Token]) -> usize {
    let mut depth = 0;
    let closes = |token: &&Token| {
        depth += i32::from(token.opens()) - i32::from(token.closes());
        depth <= 0
    };
    tokens.iter().position(closes).map_or(tokens.len(), |at| at + 1)
}

/// Those of `names` that both versions of a definition call, somewhere, with the very same arguments.
pub(super) fn kept_calls(old: &[&Token], new: &[&Token], names: &FxHashSet<SmolStr>) -> Vec<SmolStr> {
    fn calls<'a>(tokens: &'a [&'a Token], names: &FxHashSet<SmolStr>) -> Vec<&'a [&'a Token]> {
        let is_call = |&at: &usize| {
            let open = tokens[at];
            open.text == "("
                && !open.marks.contains(Marks::OPENS_PARAMETERS)
                && names.contains(&tokens[at - 1].text)
        };
        let with_receiver = |at: usize| if at >= 3 && tokens[at - 2].text == "." { at - 3 } else { at - 1 };
        (1..tokens.len())
            .filter(is_call)
            .map(|at| &tokens[with_receiver(at)..at + bracketed(&tokens[at..])])
            .collect()
    }
    if names.is_empty() {
        return Vec::new();
    }
    let before = calls(old, names);
    let kept = calls(new, names).into_iter().filter(|call| before.contains(call));
    let mut kept: Vec<_> =
        kept.map(|call| call[if call[1].text == "." { 2 } else { 0 }].text.clone()).collect();
    kept.sort_unstable();
    kept.dedup();
    kept
}
