//! Which type a message has, as it is made, relayed or taken.

use blastline_model::code::{BindingKind, Expr};
use blastline_resolve::evaluate::Meaning;
use blastline_resolve::program::{At, Def, Program};
use blastline_resolve::value::Value;

use super::buses::Bus;
use crate::flow::{BackStep, Point};
use crate::matcher::Matcher;
use crate::matcher::calls::Call;
use crate::matcher::classes::public_methods;

/// How many expressions are searched for the type behind a destination, or the parameter behind a value.
const MAX_EXPRESSIONS: usize = 24;

/// Whether a type, as it is written, is or holds the one of this name.
fn spells_type(program: &Program<'_>, at: At, name: &str) -> bool {
    let holds = |arguments| program.items(at.file, arguments).any(|it| spells_type(program, it, name));
    program.name_of(at) == Some(name)
        || matches!(program.form(at), Expr::Apply { arguments, .. } if holds(arguments))
}

pub(super) fn methods_taking(program: &Program<'_>, class: Def, name: &str) -> Vec<Def> {
    let takes = |&it: &Def| {
        program.parameter_types(it).into_iter().flatten().any(|it| spells_type(program, it, name))
    };
    public_methods(program, class).into_iter().filter(takes).collect()
}

/// Each of a class's generic bases, with its first type argument.
pub(super) fn applied_bases(program: &Program<'_>, class: Def) -> Vec<(At, At)> {
    let applied = program.bases(class).filter_map(|base| {
        let (Expr::Apply { generic, arguments } | Expr::Index { object: generic, indexes: arguments }) =
            program.form(base)
        else {
            return None;
        };
        Some((base.to(generic), program.items(base.file, arguments).next()?))
    });
    applied.collect()
}

impl<'a> Matcher<'_, 'a> {
    /// Notes the bus that a call is part of, if its destination comes from a message's type.
    pub(in crate::matcher) fn is_routed_by_type(&mut self, destination: Point, system: &'a str) -> bool {
        let program = self.program;
        let conventions = self.conventions(destination.at.file);
        let gives_type = |at: At| {
            program
                .name_of(at)
                .is_some_and(|name| conventions.iter().any(|it| it.1.type_of.iter().any(|it| it == name)))
        };
        let mut pending = vec![(destination, false)];
        for _ in 0..MAX_EXPRESSIONS {
            let Some((point, is_message)) = pending.pop() else { break };
            let parameter = if is_message { self.parameter_at(&point) } else { None };
            if let Some((function, place)) = parameter.or_else(|| self.parameter_of_type(point.at)) {
                self.remote.buses.push(Bus { system, function, place });
                return true;
            }
            for source in self.tracer.sources(&point) {
                let at = source.at;
                match (program.form(at), Call::at(program, source.clone())) {
                    (Expr::Member { object, .. }, _) => {
                        pending.push((source.to(at.to(object)), gives_type(at)))
                    }
                    (Expr::TypeOf(value), _) => pending.push((source.to(at.to(value)), true)),
                    (Expr::Concat(parts), _) => {
                        pending.extend(program.items(at.file, parts).map(|it| (source.to(it), false)));
                    }
                    (_, Some(call)) => {
                        let types = program.type_arguments(at).into_iter().map(Point::from);
                        let operands =
                            call.receiver(program).into_iter().chain(call.arguments(program).take(1));
                        pending.extend(operands.chain(types).map(|it| (it, gives_type(call.callee))));
                    }
                    _ => pending.extend((source.at != point.at).then_some((source, false))),
                }
            }
        }
        false
    }

    pub(super) fn type_parameter(&mut self, at: At) -> Option<Def> {
        let Value::Type(inner) = self.tracer.evaluator.value(at) else { return None };
        if let Value::Parameter(def) = *inner { Some(def) } else { None }
    }

    /// The parameter that is declared to be of the type parameter at `at`.
    fn parameter_of_type(&mut self, at: At) -> Option<(Def, usize)> {
        let program = self.program;
        let name = &program.def(self.type_parameter(at)?).name;
        program.around(at).find_map(|function| {
            let is_it = |it: &Option<At>| it.is_some_and(|it| spells_type(program, it, name));
            Some((function, program.parameter_types(function).iter().position(is_it)?))
        })
    }

    /// The function, and the place among its parameters, that a value comes straight from.
    fn parameter_at(&mut self, point: &Point) -> Option<(Def, usize)> {
        let mut point = point.clone();
        for _ in 0..MAX_EXPRESSIONS {
            if let Expr::Local(local) = self.program.form(point.at)
                && let BindingKind::Parameter { function, place } =
                    self.program.binding(point.at.file, local).kind
            {
                return Some((point.at.def(function), place.into()));
            }
            let BackStep::From(mut points) = self.tracer.step(&point, false) else { break };
            point = points.pop().filter(|_| points.is_empty())?;
        }
        None
    }

    /// The same, where its type leaves open which message it is.
    pub(super) fn relayed_parameter(&mut self, point: &Point) -> Option<(Def, usize)> {
        self.parameter_at(point).filter(|_| self.exact_types(point.at).is_empty())
    }

    /// The names of the types that an expression is known to have, leaving out those that are only bases.
    fn exact_types(&mut self, at: At) -> Vec<&'a str> {
        let program = self.program;
        let is_made = matches!(program.form(at), Expr::New { .. });
        let name_of = |value: &Value<'a>| match value {
            Value::Object(it) if !program.source(it.class.file).is_prelude => {
                let is_leaf = is_made || program.hierarchy.subtypes(it.class).is_empty();
                is_leaf.then(|| program.def(it.class).name.as_str())
            }
            Value::Outside(outside) if is_made => outside.names.last().copied(),
            _ => None,
        };
        self.tracer.evaluator.value(at).choices().iter().filter_map(name_of).collect()
    }

    pub(super) fn message_types(&mut self, point: &Point) -> Vec<&'a str> {
        let sources = self.tracer.sources(point);
        let mut names: Vec<_> = sources.iter().flat_map(|it| self.exact_types(it.at)).collect();
        names.extend(self.exact_types(point.at));
        names.sort_unstable();
        names.dedup();
        names
    }

    /// Whether a name is of a type of the repository's, or of several that differ in their type parameters.
    pub(super) fn is_own_type(&mut self, at: At) -> bool {
        let program = self.program;
        let is_own = |it: Def| program.def(it).kind.is_type() && !program.source(it.file).is_prelude;
        let meanings = self.tracer.evaluator.meanings(at);
        meanings.iter().any(|it| *it == Meaning::Ambiguous || it.def().is_some_and(is_own))
    }

    /// The message that a type stands for. A library's `Batch<Order>` stands for `Order`.
    pub(super) fn message_in(&mut self, class: At) -> At {
        match self.program.form(class) {
            Expr::Apply { generic, arguments } if !self.is_own_type(class.to(generic)) => {
                self.program.items(class.file, arguments).next().unwrap_or(class)
            }
            _ => class,
        }
    }

    /// `Order`, for a variable or field that is declared as a `Client<Order>`.
    pub(super) fn declared_argument(&mut self, at: At) -> Option<At> {
        let program = self.program;
        let declared = match program.form(at) {
            Expr::Local(local) => at.to(program.binding(at.file, local).declared?),
            _ => {
                let def = self.tracer.evaluator.meanings(at).first()?.def()?;
                def.at(program.def(def).declared.filter(|_| !program.def(def).kind.is_type())?)
            }
        };
        let Expr::Apply { arguments, .. } = program.form(declared) else { return None };
        program.items(declared.file, arguments).next()
    }
}
