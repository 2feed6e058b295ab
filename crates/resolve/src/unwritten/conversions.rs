//! [Conversions](blastline_model::hooks::Conversion): calls that the type of their result chooses.
//!
//! ```text
//! let port: Port = text.parse()?;       Port::from_str, and `from` of this function's error
//! let user: User = row.into();          of User's `from`s, the one that takes a Row
//! ```

use blastline_model::code::{Expr, Role};
use blastline_model::gifts::Way;
use blastline_model::hooks::{Conversion, Made};
use rustc_hash::FxHashMap;

use super::{Unwritten, is_own};
use crate::evaluate::{Evaluator, Meaning, Want};
use crate::program::{At, Def, Program, receiver};
use crate::value::{Outside, Value};

/// How well what is converted fits a function's parameter.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    No,
    Maybe,
    Yes,
}

pub(super) fn find<'a>(evaluator: &mut Evaluator<'_, 'a>, file: u32, found: &mut Vec<Unwritten<'a>>) {
    let (program, source) = (evaluator.program, evaluator.program.source(file));
    let conversions = source.rules.hooks.conversions;
    if conversions.is_empty() {
        return;
    }
    let operators = source.expressions(file).filter_map(|(at, it)| match it.form {
        Expr::Unwrap { object, .. } => Some((at.to(object), at)),
        _ => None,
    });
    let unwrapped: FxHashMap<At, At> = operators.collect();
    for (at, expression) in source.expressions(file) {
        let (Expr::Unwrap { object, name } | Expr::Member { object, name }) = expression.form else {
            continue;
        };
        let name = source.whole().text(name);
        let Some(conversion) = conversions.iter().find(|it| it.written == name) else { continue };
        let mut from = evaluator.value(at.to(object));
        let to = match (expression.role, conversion.makes) {
            (_, Made::Failure) => {
                let function = program.around(at).find(|&it| program.def(it).kind.is_callable());
                let Some(function) = function.filter(|&it| program.def(it).declared.is_some()) else {
                    continue;
                };
                let result = evaluator.result(function);
                from = evaluator.implicit(&from, source.rules.hooks.failure);
                evaluator.implicit(&result, source.rules.hooks.failure)
            }
            _ if evaluator.meanings(at).iter().filter_map(Meaning::def).any(|it| is_own(program, it)) => {
                continue;
            }
            (Role::Callee(call), made) => expected_of(evaluator, at.to(call), made, &unwrapped),
            _ => continue,
        };
        let run = functions(evaluator, conversion, &from, &to, file);
        let is_assumed = run.len() > 1;
        found.extend(
            run.into_iter().map(|def| Unwritten { is_assumed, ..Unwritten::call(at, def, conversion.runs) }),
        );
    }
}

/// The type that a call must make: its type argument, else what the place of its value expects.
fn expected_of<'a>(
    evaluator: &mut Evaluator<'_, 'a>,
    call: At,
    made: Made,
    unwrapped: &FxHashMap<At, At>,
) -> Value<'a> {
    let program = evaluator.program;
    if let Some(&given) = program.type_arguments(call).first() {
        return evaluator.instance(given);
    }
    let next = |at: &At| {
        unwrapped.get(at).copied().or_else(|| {
            let member = program.enclosing(*at)?;
            let Role::Callee(call) = program.expression(member).role else { return None };
            let unwraps = program.rules(at.file).hooks.unwrapping.has(program.name_of(member)?);
            (unwraps && receiver(program, member) == Some(*at)).then(|| at.to(call))
        })
    };
    if made == Made::Value {
        return evaluator.expected(call);
    }
    match evaluator.expected(std::iter::successors(Some(call), next).last().unwrap_or(call)) {
        Value::Object(result) if !is_own(program, result.class) => {
            result.arguments().first().cloned().unwrap_or(Value::Unknown)
        }
        value => value,
    }
}

fn functions<'a>(
    evaluator: &mut Evaluator<'_, 'a>,
    conversion: &Conversion,
    from: &Value<'a>,
    to: &Value<'a>,
    file: u32,
) -> Vec<Def> {
    let program = evaluator.program;
    if is_same(from, to) {
        return Vec::new();
    }
    let is_open = !matches!(to, Value::Object(_)) && !matches!(to, Value::Outside(it) if is_type(it));
    let mut candidates: Vec<_> = match to {
        Value::Object(it) if is_own(program, it.class) => {
            evaluator.member(to, conversion.runs, Want::Anything).iter().filter_map(Meaning::def).collect()
        }
        _ if is_open && conversion.makes == Made::Failure => return Vec::new(),
        _ if is_open => taking(program, from, conversion.runs),
        _ => {
            let foreign = program.hierarchy.extensions(program.rules(file).family, conversion.runs);
            let is_for_it = |&def: &Def| evaluator.subject(def).is_some_and(|it| is_same(&it, to));
            foreign.unwrap_or_default().iter().copied().filter(is_for_it).collect()
        }
    };
    candidates.retain(|&def| is_own(program, def));
    let fits: Vec<_> = candidates.iter().map(|&def| fit(evaluator, def, from, conversion.makes)).collect();
    let least = if is_open { Fit::Yes } else { Fit::Maybe };
    let best = fits.iter().copied().fold(least, Fit::max);
    candidates.into_iter().zip(fits).filter(|it| it.1 == best).map(|it| it.0).collect()
}

/// Where nothing says what is made: the functions of this name that may take one of the repository's types.
fn taking<'a>(program: &Program<'a>, from: &Value<'a>, name: &str) -> Vec<Def> {
    let Value::Object(from) = from else { return Vec::new() };
    let offers = program.offers(Way::Conversion, &program.def(from.class).name, from.class);
    let functions = offers.into_iter().filter_map(|offer| program.around(offer.at).next());
    functions.filter(|&it| is_own(program, from.class) && program.def(it).name == name).collect()
}

/// Whether a chain of outside names ends in a type's, and so tells the value's type.
fn is_type(outside: &Outside<'_>) -> bool {
    let is_type_name =
        |name: &&str| name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase);
    !outside.opaque && outside.names.last().is_some_and(is_type_name)
}

fn is_same<'a>(left: &Value<'a>, right: &Value<'a>) -> bool {
    match (left, right) {
        (Value::Object(left), Value::Object(right)) => {
            left.class == right.class
                && left.arguments().iter().zip(right.arguments()).all(|it| is_same(it.0, it.1))
        }
        (Value::Outside(left), Value::Outside(right)) => {
            left.package == right.package && left.names == right.names
        }
        _ => false,
    }
}

fn fit<'a>(evaluator: &mut Evaluator<'_, 'a>, function: Def, from: &Value<'a>, made: Made) -> Fit {
    let program = evaluator.program;
    let parameter = program.def(function).parameters.first().map(|&it| program.binding(function.file, it));
    let Some(declared) = parameter.and_then(|it| it.declared) else { return Fit::Maybe };
    match (from, &evaluator.instance(function.at(declared))) {
        (Value::Object(given), Value::Object(taken)) if given.class == taken.class => Fit::Yes,
        (Value::Object(_), Value::Object(_) | Value::Outside(_)) => Fit::No,
        (Value::Outside(given), taken @ Value::Outside(_)) if is_type(given) && is_same(from, taken) => {
            Fit::Yes
        }
        // One type may be reached by several paths, and a value may be named by its variant.
        (Value::Outside(given), Value::Outside(taken)) if is_type(given) => {
            if taken.names.last().is_some_and(|name| given.names.contains(name)) {
                Fit::Maybe
            } else {
                Fit::No
            }
        }
        (Value::Outside(given), Value::Object(taken))
            if is_type(given) || made == Made::Failure && is_own(program, taken.class) =>
        {
            Fit::No
        }
        _ => Fit::Maybe,
    }
}
