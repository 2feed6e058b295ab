//! Uses of things that stand for others: a generated method, a mock of a module, a store of actions.

use blastline_model::code::{Expr, Role, Traits};
use blastline_model::{EdgeKind, NodeKind};

use super::{CONSTRUCTOR, Edges, Unwritten, is_own};
use crate::evaluate::{Evaluator, Meaning};
use crate::program::{At, Def, Program};
use crate::reads::{Subject, note_subject};
use crate::seats::Seat;
use crate::value::Value;

pub(super) fn behind_name<'a>(evaluator: &mut Evaluator<'_, 'a>, at: At, edges: &mut Edges<'a>) {
    let program = evaluator.program;
    for def in evaluator.meanings(at).iter().filter_map(Meaning::def) {
        if program.def(def).is(Traits::GENERATED) {
            generated(evaluator, at, def, edges);
        } else if program.def(def).kind == NodeKind::Variable {
            store(evaluator, at, def, edges);
        }
    }
}

/// A generated method's values name what it sets or runs.
fn generated<'a>(evaluator: &mut Evaluator<'_, 'a>, at: At, method: Def, edges: &mut Edges<'a>) {
    let program = evaluator.program;
    for value in program.values(method) {
        let Expr::Definition(id) = program.form(value) else { continue };
        let used = method.sibling(id);
        let call = Unwritten::call(at, used, "generated");
        match program.def(used).kind {
            NodeKind::Field => edges.push(Unwritten { kind: EdgeKind::Accesses, ..call }),
            kind if kind.is_type() => {
                let made =
                    program.hierarchy.own_members(used).filter(|&it| program.def(it).is(Traits::CONSTRUCTOR));
                edges.extend(made.map(|it| Unwritten::call(at, it, CONSTRUCTOR)).chain([call]));
            }
            _ => edges.push(call),
        }
    }
}

/// The code under test calls a mock in place of the real module, so the test may run any of it.
pub(super) fn mock<'a>(evaluator: &mut Evaluator<'_, 'a>, at: At, import: At, edges: &mut Edges<'a>) {
    let (program, Value::Module(module)) = (evaluator.program, evaluator.value(import)) else { return };
    for &(file, _) in &program.modules.get(module).parts {
        note_subject(Subject::Content(program.source(file).identity));
        let defs = program.source(file).definitions(file).filter(|it| !it.1.is(Traits::HIDDEN));
        edges.extend(
            defs.map(|it| Unwritten { kind: EdgeKind::References, ..Unwritten::call(at, it.0, "mock") }),
        );
    }
}

/// Code that picks from a store names what it picks. Any other use of the store may run every action.
fn store<'a>(evaluator: &mut Evaluator<'_, 'a>, at: At, variable: Def, edges: &mut Edges<'a>) {
    let (program, class) = (evaluator.program, evaluator.program.rules(variable.file).builtins.store);
    if class.is_empty() {
        return;
    }
    let Value::Object(store) = evaluator.definition(variable) else { return };
    let [Value::Record(state)] = store.arguments() else { return };
    let Expr::Record(entries) = program.form(*state) else { return };
    if is_own(program, store.class) || program.def(store.class).name != class || picks(evaluator, at) {
        return;
    }
    for entry in program.items(state.file, entries) {
        if let Expr::Entry { value, .. } = program.form(entry)
            && let Expr::Definition(action) = program.form(entry.to(value))
        {
            edges.push(Unwritten {
                kind: EdgeKind::References,
                ..Unwritten::call(at, entry.def(action), "store")
            });
        }
    }
}

/// Whether the store at `at` is used through a selector that is written in place, or for one member.
fn picks(evaluator: &mut Evaluator<'_, '_>, at: At) -> bool {
    let program = evaluator.program;
    let callee = member_taken(program, at).unwrap_or(at);
    let Role::Callee(call) = program.expression(callee).role else { return false };
    let Some((_, arguments)) = program.invocation(at.to(call)) else { return false };
    let is_followed = program.items(at.file, arguments).all(|it| match program.form(it) {
        Expr::Definition(selector) => {
            let mut parameters = program.def(at.def(selector)).parameters.iter();
            parameters.all(|&it| program.binding(at.file, it).declared.is_none())
        }
        form => matches!(form, Expr::Record(_)),
    });
    let gives_all = matches!(evaluator.value(at.to(call)), Value::Record(_)) && arguments.len == 0;
    is_followed && (!gives_all || member_taken(program, at.to(call)).is_some())
}

fn member_taken(program: &Program<'_>, object: At) -> Option<At> {
    let Seat::In(whole) = program.seat(object) else { return None };
    matches!(program.form(object.to(whole)), Expr::Member { .. }).then(|| object.to(whole))
}
