//! Uses of things that stand for others: a generated method, a mock of a module, a store of actions.

use blastline_model::code::{Expr, ExprId, Role, Traits};
use blastline_model::{EdgeKind, NodeKind};

use super::{CONSTRUCTOR, Edges, Unwritten, is_own};
use crate::evaluate::{Evaluator, Meaning};
use crate::program::{At, Def, Program};
use crate::reads::{Subject, note_subject};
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
    if is_own(program, store.class) || program.def(store.class).name != class {
        return;
    }
    let picked = picked(evaluator, at);
    let mut pending: Vec<_> = program.items(state.file, entries).collect();
    let is_picked = |entry: &At| picked.as_ref().is_none_or(|names| names.contains(&program.name_of(*entry)));
    pending.retain(is_picked);
    while let Some(entry) = pending.pop() {
        let Expr::Entry { value, .. } = program.form(entry) else { continue };
        match program.form(entry.to(value)) {
            Expr::Definition(action) => {
                let used = Unwritten::call(at, entry.def(action), "store");
                edges.push(Unwritten { kind: EdgeKind::References, ..used });
            }
            // Of a group of actions, a selector takes some, or else all.
            Expr::Record(group) => {
                let group = program.items(entry.file, group);
                let takes_some = group.clone().any(|it| is_picked(&it));
                pending.extend(group.filter(|it| !takes_some || is_picked(it)));
            }
            _ => {}
        }
    }
}

/// The members that selectors take from the store at `at`. `None` if its whole state goes elsewhere.
fn picked<'a>(evaluator: &mut Evaluator<'_, 'a>, at: At) -> Option<Vec<Option<&'a str>>> {
    let (program, mut names) = (evaluator.program, Vec::new());
    let callee = member_taken(program, at).unwrap_or(at);
    let Role::Callee(call) = program.expression(callee).role else { return None };
    let (_, arguments) = program.invocation(at.to(call))?;
    let Some(first) = program.items(at.file, arguments).next() else {
        return member_taken(program, at.to(call)).map(|_| names);
    };
    let selector = match evaluator.value(first) {
        Value::Function(selector, _) if !program.def(selector).is(Traits::ABSTRACT) => selector,
        value => return matches!(value, Value::Record(_)).then_some(names),
    };
    let definition = program.def(selector);
    let Some(&state) = definition.parameters.first() else { return Some(names) };
    // A function's expressions come just before the one that stands for it.
    let last = if first.file == selector.file && program.form(first) == Expr::Definition(selector.id) {
        first
    } else {
        program.values(selector).max()?
    };
    let body = (1..=last.id.get()).rev().map(|id| last.to(ExprId::new(id)));
    for part in body.take_while(|&it| program.around(it).any(|def| def == selector) || it == first) {
        match program.form(part) {
            Expr::Local(local) if local == state => _ = member_taken(program, part)?,
            Expr::Member { object, .. } if program.form(part.to(object)) == Expr::Local(state) => names
                .extend(
                    [Some(part), member_taken(program, part)]
                        .into_iter()
                        .flatten()
                        .map(|it| program.name_of(it)),
                ),
            _ => {}
        }
    }
    Some(names)
}

fn member_taken(program: &Program<'_>, object: At) -> Option<At> {
    program.enclosing(object).filter(|&it| matches!(program.form(it), Expr::Member { .. }))
}
