//! The uses that a generic class makes of its type arguments. Each belongs to the caller that knows them.
//!
//! ```text
//! class Repo[M]:
//!     model: type[M]
//!     def create(self): return self.model()      runs nothing that is known here
//! def sign_up(users: Repo[User]):
//!     users.create()                             depends on User.__init__, and on no other model's
//! ```

use std::rc::Rc;

use blastline_model::EdgeKind;
use blastline_model::code::{Expr, Role, Traits};
use rustc_hash::FxHashMap;

use super::{Edges, Unwritten, add, is_own};
use crate::evaluate::{Evaluator, Found, Meaning, Want};
use crate::program::{At, Def};
use crate::value::Value;

/// How many methods deep type arguments are followed.
const MAX_CALLS: u32 = 3;
const MAX_USES: usize = 32;

/// A call of a type parameter, or of one of its members.
#[derive(Clone)]
struct Use<'a> {
    subject: Value<'a>,
    member: Option<&'a str>,
    call: At,
}

type Known<'a> = FxHashMap<(Def, u32), Rc<[Use<'a>]>>;

pub(super) fn find<'a>(evaluator: &mut Evaluator<'_, 'a>, file: u32, found: &mut Vec<Unwritten<'a>>) {
    let (program, mut known, mut edges) = (evaluator.program, Known::default(), Edges::new());
    if !program.rules(file).dynamic_types {
        return;
    }
    for (at, _) in program.source(file).expressions(file) {
        let is_concrete = |it: &(Def, Value<'a>)| {
            program.def(it.0).is(Traits::TYPE_PARAMETER)
                && matches!(&it.1, Value::Object(it) if is_own(program, it.class))
        };
        let Some(method) =
            method_called(evaluator, at).filter(|it| it.substitution.pairs().iter().any(is_concrete))
        else {
            continue;
        };
        for used in uses(evaluator, method.def, MAX_CALLS, &mut known).iter() {
            let run = match (&method.substitution.apply(&used.subject), used.member) {
                (subject, _) if is_open(subject) => continue,
                (subject, Some(name)) => evaluator.member(subject, name, Want::Value),
                (Value::Type(instance), None) => evaluator.constructors(instance, used.call),
                _ => continue,
            };
            add(program, at, &run, "type argument", &mut edges);
        }
    }
    found.extend(edges.into_iter().map(|it| Unwritten { kind: EdgeKind::References, ..it }));
}

fn method_called<'a>(evaluator: &mut Evaluator<'_, 'a>, at: At) -> Option<Found<'a>> {
    let (program, expression) = (evaluator.program, evaluator.program.expression(at));
    let (Expr::Member { .. }, Role::Callee(_)) = (expression.form, expression.role) else { return None };
    match evaluator.meanings(at).into_iter().next()? {
        Meaning::Def(found) if is_own(program, found.def) && program.def(found.def).kind.is_callable() => {
            Some(found)
        }
        _ => None,
    }
}

fn is_open(value: &Value<'_>) -> bool {
    matches!(if let Value::Type(instance) = value { &**instance } else { value }, Value::Parameter(_))
}

/// In terms of the method's own type parameters, and its class's.
fn uses<'a>(
    evaluator: &mut Evaluator<'_, 'a>,
    method: Def,
    calls: u32,
    known: &mut Known<'a>,
) -> Rc<[Use<'a>]> {
    if let Some(uses) = known.get(&(method, calls)) {
        return uses.clone();
    }
    let (program, mut all) = (evaluator.program, Vec::new());
    // The answer rests on the whole body.
    _ = program.values(method);
    for (call, _) in program.own_expressions(method) {
        let Some((callee, _)) = program.invocation(call) else { continue };
        all.push(Use { subject: evaluator.value(callee), member: None, call });
        match (method_called(evaluator, callee), program.form(callee)) {
            (Some(inner), _) if calls > 1 && !inner.substitution.pairs().is_empty() => {
                let inherited = uses(evaluator, inner.def, calls - 1, known);
                all.extend(
                    inherited
                        .iter()
                        .map(|it| Use { subject: inner.substitution.apply(&it.subject), ..it.clone() }),
                );
            }
            (None, Expr::Member { object, .. }) => all.push(Use {
                subject: evaluator.value(callee.to(object)),
                member: program.name_of(callee),
                call,
            }),
            _ => {}
        }
    }
    let open: Rc<[_]> = all.into_iter().filter(|it| is_open(&it.subject)).take(MAX_USES).collect();
    known.insert((method, calls), open.clone());
    open
}
