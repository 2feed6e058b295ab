//! Which calls run a function, and what each gives for its parameters.

use blastline_model::code::{DEFAULT_EXPORT, Expr, Traits};
use blastline_model::gifts::module_name;
use smallvec::SmallVec;

use super::{Evaluator, Meaning};
use crate::gifts::Offer;
use crate::program::{At, Def};
use crate::value::{Precision, Value};

/// The subclasses under whose names a constructor's calls are sought.
const MAX_HEIRS: usize = 16;

impl<'a> Evaluator<'_, 'a> {
    pub(super) fn names_called_by(&self, function: Def) -> SmallVec<[&'a str; 2]> {
        let (program, definition) = (self.program, self.program.def(function));
        let name = |def: Def| match program.def(def).name.as_str() {
            DEFAULT_EXPORT => module_name(program.source(def.file).path),
            name => name,
        };
        let mut names = SmallVec::new();
        match program.owner(function).filter(|_| definition.is(Traits::CONSTRUCTOR)) {
            Some(class) => {
                let heirs = program.hierarchy.subtypes(class).iter().copied().take(MAX_HEIRS);
                names.extend(heirs.chain([class]).map(name));
            }
            None => names.push(name(function)),
        }
        let is_it = |at: At| {
            program.form(at) == Expr::Definition(function.id) || program.name_of(at) == Some(&definition.name)
        };
        let maker = definition.parent.map(|id| function.sibling(id));
        let maker = maker.filter(|&it| program.def(it).kind.is_callable() && program.values(it).any(is_it));
        names.extend(maker.map(name));
        names
    }

    pub(super) fn runs(&mut self, offer: Offer, function: Def) -> bool {
        let program = self.program;
        self.functions_run(offer).into_iter().any(|run| {
            // A call of a method may run any of its overrides.
            let is_namesake = program.def(run).name == program.def(function).name
                && !program.def(run).is(Traits::CONSTRUCTOR);
            let owners = program.owner(run).zip(program.owner(function)).filter(|_| is_namesake);
            run == function
                || owners.is_some_and(|(base, own)| program.hierarchy.subtypes(base).contains(&own))
        })
    }

    /// The repository's functions and constructors that take a call's arguments.
    pub(super) fn functions_run(&mut self, offer: Offer) -> SmallVec<[Def; 2]> {
        let (program, mut run) = (self.program, SmallVec::<[Def; 2]>::new());
        let callee =
            program.invocation(offer.at).filter(|_| offer.value.is_none()).map_or(offer.at, |it| it.0);
        for choice in self.value(callee).choices() {
            let made = match choice {
                Value::Function(def, _) => {
                    run.push(*def);
                    continue;
                }
                Value::Module(_) => {
                    run.extend(self.signature(choice).map(|it| it.0));
                    continue;
                }
                Value::Type(instance) => &**instance,
                Value::Object(object) if object.precision == Precision::Inherited => choice,
                _ => continue,
            };
            run.extend(self.constructors(made, offer.at).iter().filter_map(Meaning::def));
        }
        run.retain(|def| !program.source(def.file).is_prelude);
        run
    }

    /// The expression that a call gives for a parameter.
    pub(super) fn argument(&mut self, function: Def, place: usize, call: Offer) -> Option<At> {
        let program = self.program;
        if call.value.is_some() {
            return call.value.filter(|_| place == 0);
        }
        let (callee, arguments) = program.invocation(call.at)?;
        if program.name_of(callee).is_some_and(|it| program.rules(callee.file).builtins.rebind.contains(&it))
        {
            return None;
        }
        let wanted = *program.def(function).parameters.get(place)?;
        let given = program.items(call.at.file, arguments);
        let skipped =
            usize::from(given.clone().next().is_some_and(|it| self.is_receiver_of(callee, it, function)));
        let mut in_place = true;
        let mut given = given.skip(skipped).enumerate().filter(|&(_, it)| {
            in_place &= !matches!(program.form(it), Expr::Spread(_));
            in_place || matches!(program.form(it), Expr::Entry { .. })
        });
        given.find(|&(place, it)| self.parameter_for(function, it, place) == Some(wanted)).map(|it| it.1)
    }

    /// Whether a method is called through its class, as in `Base.save(self, force)`.
    fn is_receiver_of(&mut self, callee: At, first: At, function: Def) -> bool {
        let Expr::Member { object, .. } = self.program.form(callee) else { return false };
        !self.program.def(function).is(Traits::STATIC)
            && matches!(self.value(callee.to(object)), Value::Type(_))
            && matches!(self.value(first), Value::Object(it) if it.precision == Precision::Receiver)
    }
}
