//! Makes the methods of what a container builds depend on the code that builds it.
//!
//! Whoever uses such an object calls one of its methods, so those edges lead on to just its users.

use blastline_model::code::{Expr, Role, Traits};
use blastline_model::graph::EdgeFlags;
use blastline_model::{EdgeKind, NodeKind};
use blastline_resolve::program::{At, Def, Program};
use blastline_resolve::seats::Seat;
use blastline_resolve::value::Value;
use smol_str::SmolStr;

use crate::matcher::Matcher;

/// What a constructor's own code does.
#[derive(Default)]
struct Work {
    /// Its first expression.
    start: Option<At>,
    /// Whether it does more than keep its arguments.
    computes: bool,
    /// Whether it hands a function on, to be run later.
    defers: bool,
    /// The functions that it calls and the constants that it reads.
    needs: Vec<Def>,
}

impl Matcher<'_, '_> {
    pub(super) fn tie_constructors(&mut self) {
        let (program, mut all) = (self.program, std::mem::take(&mut self.injection.initializers));
        for (&class, rule) in self.injection.built.iter().filter(|(it, _)| program.def(**it).kind.is_type()) {
            let members = program.hierarchy.own_members(class);
            let constructors = members.filter(|&it| program.def(it).is(Traits::CONSTRUCTOR));
            all.extend(constructors.map(|it| (it, class, rule.clone())));
        }
        all.sort_unstable();
        all.dedup_by_key(|it| (it.0, it.1));
        for (constructor, class, rule) in all {
            if !program.is_test(class) {
                self.tie_constructor(constructor, class, &rule);
            }
        }
    }

    /// Ties a class's methods to its constructor. They must not inherit all that the constructor depends on,
    /// such as its parameters' types and the callbacks that it registers. So if it only stores its arguments,
    /// or registers a callback, the edge carries just a change to the constructor itself. In the second case
    /// the methods are also tied to what the constructor calls and reads.
    fn tie_constructor(&mut self, constructor: Def, class: Def, rule: &SmolStr) {
        let (program, mut work) = (self.program, self.work_of(constructor, class));
        let Some(at) = work.start else { return };
        let flags = if work.computes && !work.defers { EdgeFlags::empty() } else { EdgeFlags::FROM_SEED };
        work.needs.retain(|_| work.defers);
        let hidden =
            Traits::PRIVATE | Traits::STATIC | Traits::CONSTRUCTOR | Traits::ABSTRACT | Traits::HIDDEN;
        for method in program.hierarchy.own_members(class) {
            let definition = program.def(method);
            // A method that the constructor calls runs before the object is whole.
            let is_called = || {
                self.tracer
                    .usage
                    .callers(method)
                    .iter()
                    .any(|&it| program.around(it).next() == Some(constructor))
            };
            if definition.kind.is_callable()
                && !definition.is(hidden)
                && method != constructor
                && !is_called()
            {
                let targets =
                    work.needs.iter().map(|&it| (it, EdgeFlags::empty())).chain([(constructor, flags)]);
                for (target, flags) in targets {
                    self.bind_to(method.into(), at, (EdgeKind::References, flags), target.into(), rule);
                }
            }
        }
    }

    fn work_of(&mut self, constructor: Def, class: Def) -> Work {
        let (program, mut work) = (self.program, Work::default());
        for (at, expression) in program.own_expressions(constructor) {
            work.start.get_or_insert(at);
            let named = match (expression.form, expression.role) {
                _ if annotates_parameter(program, at) => continue,
                (Expr::Call { .. } | Expr::New { .. }, _) => {
                    let is_itself = matches!(expression.form, Expr::New { .. })
                        && matches!(self.tracer.evaluator.value(at), Value::Object(it) if it.class == class);
                    work.computes |= !is_itself;
                    continue;
                }
                (
                    Expr::Definition(_) | Expr::Name(_) | Expr::Member { .. },
                    Role::Value | Role::Callee(_),
                ) => self.tracer.definition_meant(at),
                _ => continue,
            };
            let Some(def) = named.filter(|&it| self.is_of_repository(it)) else { continue };
            let (definition, is_called) = (program.def(def), expression.role != Role::Value);
            let is_constant = matches!(definition.kind, NodeKind::Variable | NodeKind::Constant)
                || definition.kind == NodeKind::Field && definition.is(Traits::STATIC);
            if definition.kind.is_callable() && !is_called && !definition.is(Traits::GETTER) {
                work.defers = true;
            } else if (is_constant || definition.kind.is_callable()) && !work.needs.contains(&def) {
                work.needs.push(def);
                work.computes = true;
            }
        }
        work
    }
}

/// Whether an expression is part of a parameter's annotation, which says what the parameter is given.
fn annotates_parameter(program: &Program<'_>, at: At) -> bool {
    let whole = |&it: &At| program.enclosing(it);
    std::iter::successors(Some(at), whole).any(|it| matches!(program.seat(it), Seat::DecoratesParameter(..)))
}
