//! Finds the calls that no written name shows. Each edge names the rule that made it.
//!
//! ```text
//! Receipt()                 constructor   calls Receipt.__init__
//! f"{price}"                __str__       calls Money.__str__: a *hook*, which the language calls
//! HANDLERS[kind](event)     value         calls each function that the table holds
//! run(Export())             argument      depends on Export.go, which `run` calls for this caller alone
//! parse(text)?              from          calls the conversion of the error
//! ```

mod arguments;
mod conversions;
mod generics;
mod members;
mod stand_ins;

use blastline_model::code::{EVERY_DEFINITION, Expr, Role, Traits};
use blastline_model::graph::EdgeFlags;
use blastline_model::hooks::STARTING_WITH;
use blastline_model::{EdgeKind, NodeKind};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::evaluate::{Evaluator, Found, Meaning, Meanings, Want};
use crate::program::{At, Def, Program, Scope};
use crate::value::{Precision, Value};

const CONSTRUCTOR: &str = "constructor";
const VALUE: &str = "value";

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Unwritten<'a> {
    pub at: At,
    pub kind: EdgeKind,
    pub target: Def,
    pub flags: EdgeFlags,
    pub rule: &'a str,
    /// Whether the target was stored somewhere, so that it runs without the code that it is written in.
    pub is_stored: bool,
    /// Whether it is one of several that may run, among which the known types do not choose.
    pub is_assumed: bool,
}

impl<'a> Unwritten<'a> {
    fn call(at: At, target: Def, rule: &'a str) -> Self {
        Self {
            at,
            kind: EdgeKind::Calls,
            target,
            flags: EdgeFlags::empty(),
            rule,
            is_stored: false,
            is_assumed: false,
        }
    }

    /// Whether the call at `at` gives its arguments to the target, for all who call the code around it.
    pub fn passes_arguments(&self) -> bool {
        !self.flags.contains(EdgeFlags::LAST_STEP) && !self.is_assumed
    }
}

type Edges<'a> = SmallVec<[Unwritten<'a>; 1]>;

pub(crate) fn find<'a>(evaluator: &mut Evaluator<'_, 'a>, file: u32) -> Vec<Unwritten<'a>> {
    let (program, mut found, mut stored) = (evaluator.program, Vec::new(), FxHashMap::default());
    for (at, expression) in program.source(file).expressions(file).filter(|it| it.1.role != Role::Plumbing) {
        let mut edges = run_at(evaluator, at);
        match expression.form {
            Expr::Call { callee, .. } if program.rules(file).stores_functions => {
                from_holder(evaluator, at.to(callee), &mut stored, &mut edges)
            }
            Expr::Implicit { object, name } if program.code(file).text(name) == EVERY_DEFINITION => {
                stand_ins::mock(evaluator, at, at.to(object), &mut edges)
            }
            Expr::Name(_) | Expr::Member { .. } => stand_ins::behind_name(evaluator, at, &mut edges),
            _ => {}
        }
        found.extend(edges);
    }
    conversions::find(evaluator, file, &mut found);
    arguments::find(evaluator, file, &mut found);
    generics::find(evaluator, file, &mut found);
    found
}

/// What one expression runs, given the values of its parts.
fn run_at<'a>(evaluator: &mut Evaluator<'_, 'a>, at: At) -> Edges<'a> {
    let (program, mut edges) = (evaluator.program, Edges::new());
    let (expression, rules) = (program.expression(at), program.rules(at.file));
    match (expression.form, expression.role) {
        (Expr::Call { .. } | Expr::New { .. }, _) => invocation(evaluator, at, &mut edges),
        (Expr::Implicit { object, name } | Expr::Unwrap { object, name }, _) => {
            let (object, name) = (at.to(object), program.code(at.file).text(name));
            let operand = evaluator.value(object);
            match name.strip_prefix(STARTING_WITH) {
                Some(prefix) => members::by_prefix(evaluator, at, object, prefix, &mut edges),
                None => hook(evaluator, object, &operand, name, &mut edges),
            }
        }
        (Expr::Index { object, .. }, Role::Value | Role::Callee(_) | Role::Written) => {
            let is_written = expression.role == Role::Written;
            let name = if is_written { rules.hooks.assign_index } else { rules.builtins.index };
            let operand = evaluator.value(at.to(object));
            hook(evaluator, at.to(object), &operand, name, &mut edges)
        }
        (Expr::Member { object, name }, _) => {
            members::detour(evaluator, at, at.to(object), program.code(at.file).text(name), &mut edges)
        }
        _ => {}
    }
    edges
}

fn is_own(program: &Program<'_>, def: Def) -> bool {
    !program.source(def.file).is_prelude
}

fn add<'a>(program: &Program<'a>, at: At, run: &Meanings<'a>, rule: &'a str, edges: &mut Edges<'a>) {
    for meaning in run {
        if let Meaning::Def(found) = meaning
            && is_own(program, found.def)
        {
            let call = Unwritten::call(at, program.hierarchy.whole(found.def), rule);
            edges.push(Unwritten { flags: dispatch(program, found), ..call });
        }
    }
}

/// Virtual, if the receiver may be of a subtype that overrides the method.
fn dispatch(program: &Program<'_>, found: &Found<'_>) -> EdgeFlags {
    let definition = program.def(found.def);
    let overrides = |&it: &Def| !program.named(Scope::Owner(it), &definition.name).is_empty();
    let is_open = |class: Def| {
        program.def(class).kind == NodeKind::Interface
            || program.rules(class.file).subtypes_override
                && program.hierarchy.subtypes(class).iter().any(overrides)
    };
    let is_virtual = definition.kind == NodeKind::Method && found.through.is_some_and(is_open);
    if is_virtual { EdgeFlags::VIRTUAL } else { EdgeFlags::empty() }
}

/// Making an instance runs its constructor, and calling an object runs its call method.
fn invocation<'a>(evaluator: &mut Evaluator<'_, 'a>, call: At, edges: &mut Edges<'a>) {
    let program = evaluator.program;
    let Some((callee, _)) = program.invocation(call) else { return };
    let (rules, form) = (program.rules(call.file), program.form(callee));
    let is_named = |evaluator: &mut Evaluator<'_, 'a>, def: Def| {
        let whole = program.hierarchy.whole(def);
        evaluator
            .meanings(callee)
            .iter()
            .filter_map(Meaning::def)
            .any(|it| program.hierarchy.whole(it) == whole)
    };
    if rules.overloads
        && matches!(form, Expr::Name(_) | Expr::Member { .. })
        && evaluator.meanings(callee)[..] == [Meaning::Ambiguous]
    {
        add(program, callee, &evaluator.tied_overloads(callee, call), "overload", edges);
        edges.iter_mut().for_each(|it| it.is_assumed = true);
    }
    for choice in evaluator.value(callee).choices() {
        match choice {
            Value::Type(instance) => {
                add(program, callee, &evaluator.constructors(instance, call), CONSTRUCTOR, edges);
                let Value::Object(made) = &**instance else { continue };
                if form == Expr::Expected && is_own(program, made.class) {
                    edges.push(Unwritten::call(callee, made.class, CONSTRUCTOR));
                }
                if program.def(made.class).kind == NodeKind::Struct {
                    hook(evaluator, callee, instance, rules.hooks.release, edges);
                }
                add(program, callee, &evaluator.static_call(choice, call), rules.builtins.call, edges);
            }
            Value::Object(object) if object.precision == Precision::Inherited || form == Expr::This => {
                add(program, callee, &evaluator.constructors(choice, call), CONSTRUCTOR, edges)
            }
            Value::Object(_) if !rules.builtins.call.is_empty() => {
                let name = rules.builtins.call;
                let run = evaluator.member_or_extension(choice, name, Want::Anything, callee);
                add(program, callee, &evaluator.best(run, Want::Call(call)), name, edges);
            }
            Value::Function(def, _) if rules.stores_functions => {
                let has_body = is_own(program, *def) && !program.def(*def).is(Traits::ABSTRACT);
                if has_body && !is_named(evaluator, *def) {
                    edges.push(Unwritten::call(callee, program.hierarchy.whole(*def), VALUE));
                }
            }
            _ => {}
        }
    }
}

/// Calling what a variable or field holds calls whatever is stored there.
fn from_holder<'a>(
    evaluator: &mut Evaluator<'_, 'a>,
    callee: At,
    stored: &mut FxHashMap<Def, Vec<Def>>,
    edges: &mut Edges<'a>,
) {
    let program = evaluator.program;
    let Some(holder) = evaluator.holder_of(callee) else { return };
    if program.def(holder).declared.is_some() || !program.rules(holder.file).dynamic_types {
        let functions = stored.entry(holder).or_insert_with(|| evaluator.functions_in(holder));
        edges.extend(functions.iter().map(|&it| Unwritten::call(callee, program.hierarchy.whole(it), VALUE)));
    }
    edges.iter_mut().filter(|it| it.rule == VALUE).for_each(|it| it.is_stored = true);
}

/// Calls the first of some [hooks](blastline_model::hooks) that each of an operand's types has.
fn hook<'a>(
    evaluator: &mut Evaluator<'_, 'a>,
    at: At,
    operand: &Value<'a>,
    names: &'a str,
    edges: &mut Edges<'a>,
) {
    let program = evaluator.program;
    for choice in operand.choices().iter().filter(|it| matches!(it, Value::Object(_)) && !names.is_empty()) {
        for written in names.split(',') {
            let (interface, name) = written.rsplit_once("::").unwrap_or(("", written));
            let is_meant = |def: Def| {
                let block = program.def(def).parent.map(|id| program.def(def.sibling(id)));
                let is_method = program.def(def).kind == NodeKind::Method
                    || program.def(def).kind.is_callable() && program.def(def).is(Traits::EXTENSION);
                is_method && block.is_none_or(|it| it.disambiguator.ends_with(interface))
            };
            // Whether an extension of a standard type is meant depends on the other operand.
            let mut run = match choice {
                Value::Object(it) if is_own(program, it.class) => {
                    evaluator.member_or_extension(choice, name, Want::Anything, at)
                }
                _ => evaluator.member(choice, name, Want::Anything),
            };
            run.retain(|it| it.def().is_some_and(is_meant));
            add(program, at, &run, name, edges);
            if !run.is_empty() {
                break;
            }
        }
    }
}
