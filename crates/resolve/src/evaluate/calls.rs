//! What calls give: declared and inferred results, with type parameters filled in from the arguments.

use blastline_model::code::{BindingId, Expr, Traits, WHOLE_MODULE};

use super::{Evaluator, Meaning, Meanings, SAMPLED_ITEMS, Want, cached};
use crate::program::{At, Def, Program};
use crate::value::{Object, Precision, Substitution, Value};

pub(super) type Inferred<'a> = Vec<(Def, Value<'a>)>;

impl<'a> Evaluator<'_, 'a> {
    /// What calling `callee` gives. `call` has the arguments, if the call is written out.
    pub fn call(&mut self, callee: &Value<'a>, call: Option<At>) -> Value<'a> {
        match callee {
            Value::Union(choices) => {
                Value::union(choices.iter().map(|it| self.call(it, call)).collect::<Vec<_>>())
            }
            Value::Bound(function) => (**function).clone(),
            Value::Type(instance) => {
                let method = call.map(|call| self.static_call(callee, call)).unwrap_or_default();
                let method = self.value_of(&method);
                self.call(&method, call).or_else(|| self.construct(instance, call))
            }
            Value::Outside(outside) if outside.declared.is_some() => self.call_declared(outside, call),
            Value::Outside(outside)
                if outside.holds_own || call.is_some_and(|call| self.passes_own(call)) =>
            {
                outside.blurred().into()
            }
            Value::Outside(_) => callee.clone(),
            Value::Object(variant)
                if self.program.def(variant.class).kind == blastline_model::NodeKind::Enum =>
            {
                callee.clone()
            }
            _ => match call
                .and_then(|call| self.signature_for(callee, call))
                .or_else(|| self.signature(callee))
            {
                Some((function, known)) => {
                    let result = known.apply(&self.result_of_call(function, call));
                    let is_generic = call.is_some() && result.is_generic();
                    let inferred =
                        call.filter(|_| is_generic).map(|call| self.infer(function, &known, call, true));
                    Substitution::new(inferred.unwrap_or_default()).apply(&result)
                }
                None => Value::Unknown,
            },
        }
    }

    /// Whether an outside call may hand back something of the repository's. Without generics it could
    /// only do so through a cast, which names the type.
    fn passes_own(&mut self, call: At) -> bool {
        let Some((_, arguments)) = self.program.invocation(call) else { return false };
        let is_own = |program: &Program<'_>, value: &Value<'_>| match value {
            Value::Object(object) => {
                !program.source(object.class.file).is_prelude || !object.arguments().is_empty()
            }
            Value::Outside(outside) => outside.opaque,
            Value::Nothing => false,
            _ => true,
        };
        let program = self.program;
        program.items(call.file, arguments).any(|argument| is_own(program, &self.value(argument)))
    }

    /// The methods that calling a class may run in place of a constructor.
    pub(crate) fn static_call(&mut self, class: &Value<'a>, call: At) -> Meanings<'a> {
        let (program, rules) = (self.program, self.program.rules(call.file));
        if !rules.overloads || !rules.calls_construct || rules.builtins.call.is_empty() {
            return Meanings::new();
        }
        let mut methods = self.member(class, rules.builtins.call, Want::Call(call));
        methods.retain(|it| {
            it.def().is_some_and(|def| program.def(def).is(Traits::STATIC) && self.takes(def, call))
        });
        methods
    }

    /// Whether code in this file calls such an object through a method of the repository's.
    pub(super) fn is_invocable(&mut self, value: &Value<'a>, file: u32) -> bool {
        let name = self.program.rules(file).builtins.call;
        !name.is_empty()
            && matches!(value, Value::Object(_))
            && self.member(value, name, Want::Anything).iter().any(|it| it.def().is_some())
    }

    /// Of a callable object's signatures, the first that takes these arguments.
    pub(super) fn signature_for(&mut self, callee: &Value<'a>, call: At) -> Option<(Def, Substitution<'a>)> {
        if let Value::Object(object) = callee {
            let signatures =
                self.member(callee, self.program.rules(object.class.file).builtins.call, Want::Anything);
            if let Some(Meaning::Def(found)) = signatures.iter().find(|it| {
                it.def().is_some_and(|def| self.takes(def, call) && self.program.def(def).kind.is_callable())
            }) {
                return Some((found.def, found.substitution.clone()));
            }
        }
        self.signature(callee)
    }

    /// The function behind anything callable.
    pub(super) fn signature(&mut self, callee: &Value<'a>) -> Option<(Def, Substitution<'a>)> {
        let inner = match callee {
            Value::Function(def, substitution) => return Some((*def, substitution.clone())),
            Value::Union(choices) => return choices.iter().find_map(|choice| self.signature(choice)),
            Value::Outside(outside) => return self.signature(outside.declared.as_ref()?),
            Value::Parameter(parameter) => self.bound(*parameter),
            Value::Module(module) => {
                let whole = self.exported(*module, WHOLE_MODULE);
                self.value_of(&whole)
            }
            Value::Object(object) => match self.program.def(object.class).declared {
                Some(underlying) => {
                    let underlying = self.instance(object.class.at(underlying));
                    Substitution::new(self.bind_parameters(object.class, object.arguments()))
                        .apply(&underlying)
                }
                None => {
                    let mut methods = self.member(
                        callee,
                        self.program.rules(object.class.file).builtins.call,
                        Want::Anything,
                    );
                    methods.truncate(1);
                    if methods.is_empty() { self.only_method(object) } else { self.value_of(&methods) }
                }
            },
            _ => return None,
        };
        inner.choices().iter().find_map(|it| {
            if let Value::Function(def, known) = it { Some((*def, known.clone())) } else { None }
        })
    }

    /// An interface's one abstract method, in languages where a lambda can stand for such an interface.
    fn only_method(&mut self, object: &Object<'a>) -> Value<'a> {
        let program = self.program;
        let mut methods =
            program.hierarchy.own_members(object.class).filter(|&it| program.def(it).is(Traits::ABSTRACT));
        match (methods.next(), methods.next()) {
            (Some(only), None) if program.rules(only.file).overloads => {
                let method =
                    self.member(&Value::Object(object.clone()), &program.def(only).name, Want::Anything);
                self.value_of(&method)
            }
            _ => Value::Unknown,
        }
    }

    /// What a function returns, in terms of its own type parameters.
    pub fn result(&mut self, function: Def) -> Value<'a> {
        cached!(self.results, function, Value::Unknown, {
            let definition = self.program.def(function);
            let promise = self.program.rules(function.file).builtins.promise;
            let declared = definition.declared.map(|class| self.instance(function.at(class)));
            match declared {
                Some(declared) if declared != Value::Unknown => declared,
                _ => {
                    let returned = self.program.values(function).take(SAMPLED_ITEMS).map(|it| self.value(it));
                    let returned = Value::union(returned).widened();
                    let promised = self.builtin(function.file, promise, vec![returned.clone()]);
                    let is_promise = matches!((&returned, &promised), (Value::Object(a), Value::Object(b)) if a.class == b.class);
                    if definition.is(Traits::ASYNC) && promised.is_known() && !is_promise {
                        promised
                    } else {
                        returned
                    }
                }
            }
        })
    }

    fn construct(&mut self, instance: &Value<'a>, call: Option<At>) -> Value<'a> {
        let Value::Object(object) = instance else { return instance.clone() };
        let mut arguments = object.arguments.clone();
        let parameters = self.type_parameters(object.class);
        if let (None, Some(call), false) = (&arguments, call, parameters.is_empty())
            && let Some(Meaning::Def(constructor)) = self.constructors(instance, call).first()
        {
            let inferred =
                Substitution::new(self.infer(constructor.def, &constructor.substitution, call, true));
            arguments = Some(
                parameters
                    .iter()
                    .map(|it| it.and_then(|it| inferred.get(it)).cloned().unwrap_or(Value::Unknown))
                    .collect(),
            );
        }
        // Calling a class by name makes exactly that class. A variable may hold a subclass instead.
        let callee =
            call.and_then(|call| self.program.invocation(call)).map(|(callee, _)| self.meanings(callee));
        let is_named = callee.is_some_and(|it| {
            it.first().and_then(Meaning::def).is_some_and(|def| self.program.def(def).kind.is_type())
        });
        let is_concrete = self.program.def(object.class).kind != blastline_model::NodeKind::Interface;
        let precision = if is_named && is_concrete { Precision::Exact } else { object.precision };
        Value::Object(Object { class: object.class, arguments, precision })
    }

    /// The constructors that making an instance runs: those of the nearest class that has any.
    pub fn constructors(&mut self, instance: &Value<'a>, call: At) -> Meanings<'a> {
        let (program, Value::Object(object)) = (self.program, instance) else { return Meanings::new() };
        let mut found = Meanings::new();
        for ancestor in self.ancestors(object).skip(usize::from(object.precision == Precision::Inherited)) {
            let Value::Object(ancestor) = ancestor else { continue };
            for def in program
                .hierarchy
                .own_members(ancestor.class)
                .filter(|&it| program.def(it).is(Traits::CONSTRUCTOR))
            {
                let name = &program.def(def).name;
                let overloads = program.rules(def.file).overloads;
                if overloads
                    || found.iter().filter_map(Meaning::def).all(|known| {
                        program.def(known).name != *name
                            || known.file == def.file && program.def(known).parent == program.def(def).parent
                    })
                {
                    let substitution =
                        Substitution::new(self.bind_parameters(ancestor.class, ancestor.arguments()));
                    found.push(Meaning::Def(super::Found { def, through: None, substitution }));
                }
            }
            if !found.is_empty() && program.rules(object.class.file).overloads {
                found.retain(|it| it.def().is_some_and(|def| self.takes(def, call)));
                return self.best_overloads(found, call);
            }
        }
        found
    }

    /// Pairs each argument with the parameter that takes it.
    pub fn parameter_for(&self, function: Def, argument: At, place: usize) -> Option<BindingId> {
        let (program, definition) = (self.program, self.program.def(function));
        let code = program.code(function.file);
        match program.form(argument) {
            Expr::Entry { .. } => definition
                .parameters
                .iter()
                .copied()
                .find(|&it| Some(code.text(code.binding(it).name)) == program.name_of(argument)),
            _ => definition
                .parameters
                .get(place)
                .or(definition.parameters.last().filter(|_| definition.is(Traits::VARIADIC)))
                .copied(),
        }
    }

    /// Each argument whose parameter declares a type, with that type.
    pub(super) fn arguments_with_types(&mut self, function: Def, call: At) -> Vec<(At, Value<'a>)> {
        let (program, definition) = (self.program, self.program.def(function));
        let Some((_, arguments)) = program.invocation(call) else { return Vec::new() };
        let typed = program.items(call.file, arguments).enumerate().filter_map(|(place, argument)| {
            let parameter = self.parameter_for(function, argument, place)?;
            let declared = self.instance(function.at(program.binding(function.file, parameter).declared?));
            let is_rest = definition.is(Traits::VARIADIC) && definition.parameters.last() == Some(&parameter);
            Some((
                argument,
                if is_rest {
                    self.implicit(&declared, program.rules(function.file).builtins.element)
                } else {
                    declared
                },
            ))
        });
        typed.collect()
    }

    /// What the arguments say of the type parameters that `known` leaves open. Functions written in place
    /// are left out while their own parameters are being worked out.
    pub(super) fn infer(
        &mut self,
        function: Def,
        known: &Substitution<'a>,
        call: At,
        with_lambdas: bool,
    ) -> Inferred<'a> {
        let (program, mut inferred) = (self.program, Vec::new());
        for (argument, declared) in self.arguments_with_types(function, call) {
            let inner = if let Expr::Entry { value, .. } = program.form(argument) {
                argument.to(value)
            } else {
                argument
            };
            if declared.is_generic()
                && (with_lambdas || !matches!(program.form(inner), Expr::Definition(_)))
                && !self.takes_expected_type(argument)
            {
                let given = self.value(argument);
                self.unify(&declared, &self.as_argument(&given), &mut inferred);
            }
        }
        inferred.retain(|(parameter, _)| known.get(*parameter).is_none());
        inferred
    }

    /// Learns what the type parameters in `pattern` are from a value of that type.
    pub(super) fn unify(&mut self, pattern: &Value<'a>, given: &Value<'a>, inferred: &mut Inferred<'a>) {
        if !given.is_known() || !pattern.is_generic() || self.depth >= super::MAX_DEPTH {
            return;
        }
        self.depth += 10;
        match (pattern, given) {
            (Value::Parameter(parameter), _) if inferred.iter().all(|(known, _)| known != parameter) => {
                inferred.push((*parameter, given.widened()));
                let bound = self.bound(*parameter);
                self.unify(&bound, given, inferred);
            }
            (Value::Union(patterns), _) => {
                let (bare, shaped): (Vec<_>, Vec<_>) =
                    patterns.iter().partition(|it| matches!(it, Value::Parameter(_)));
                shaped.into_iter().chain(bare).for_each(|pattern| self.unify(pattern, given, inferred));
            }
            (_, Value::Union(choices)) => {
                choices.iter().for_each(|choice| self.unify(pattern, choice, inferred))
            }
            _ if self.needs_declarations(pattern, given) => self.unify_declared(pattern, given, inferred),
            (Value::Type(pattern), Value::Type(given)) => self.unify(pattern, given, inferred),
            (Value::Tuple(patterns), Value::Tuple(items)) => {
                patterns.iter().zip(items.iter()).for_each(|(a, b)| self.unify(a, b, inferred))
            }
            (Value::Object(pattern), Value::Object(given)) => {
                let same = |it: Value<'a>| {
                    if let Value::Object(it) = it {
                        Some(it).filter(|it| it.class == pattern.class)
                    } else {
                        None
                    }
                };
                if let Some(ancestor) = self.ancestors(given).find_map(same) {
                    pattern
                        .arguments()
                        .iter()
                        .zip(ancestor.arguments())
                        .for_each(|(a, b)| self.unify(a, b, inferred));
                } else {
                    self.unify_as_function(
                        &Value::Object(pattern.clone()),
                        &Value::Object(given.clone()),
                        inferred,
                    );
                }
            }
            (Value::Object(table), Value::Record(record)) => {
                let builtins = &self.program.rules(record.file).builtins;
                if let (true, Some(item)) =
                    (self.program.def(table.class).name == builtins.table, table.arguments().last())
                {
                    let given = self.implicit(given, builtins.index);
                    self.unify(item, &given, inferred);
                }
            }
            (_, Value::Function(..) | Value::Type(_)) => self.unify_as_function(pattern, given, inferred),
            _ => {}
        }
        self.depth -= 10;
    }

    fn unify_as_function(&mut self, pattern: &Value<'a>, given: &Value<'a>, inferred: &mut Inferred<'a>) {
        if let Some((function, known)) = self.signature(pattern) {
            let expected = known.apply(&self.result(function));
            if expected.is_generic() {
                let result = self.call(given, None);
                self.unify(&expected, &result, inferred);
            }
        }
    }
}
