//! The type that an expression's surroundings expect of it, which types a lambda's parameters.

use blastline_model::code::{Expr, Role, Traits};

use super::{Evaluator, MAX_DEPTH, Meaning, Want};
use crate::program::{At, Def};
use crate::seats::Seat;
use crate::value::{Precision, Substitution, Value};

impl<'a> Evaluator<'_, 'a> {
    /// The type of an untyped parameter of a function that is written in place.
    pub(super) fn expected_parameter(&mut self, function: Def, place: usize) -> Value<'a> {
        let expected = self.expected_function(function);
        if let Some((signature, known)) = self.signature(&expected) {
            let parameter = self.program.def(signature).parameters.get(place);
            let declared = parameter.and_then(|&it| self.program.binding(signature.file, it).declared);
            return declared.map_or(Value::Unknown, |class| known.apply(&self.instance(signature.at(class))));
        }
        if let Value::Outside(outside) = expected { outside.blurred().into() } else { Value::Unknown }
    }

    fn expected_function(&mut self, function: Def) -> Value<'a> {
        let seat = self.program.seat_of(function);
        let is_it = |form| form == Expr::Definition(function.id);
        self.expected_in(seat, function.file, &|this, part| is_it(this.program.form(part)))
    }

    /// What is expected of the expression at `at`.
    pub fn expected(&mut self, at: At) -> Value<'a> {
        self.expected_in(self.program.seat(at), at.file, &|_, part| part == at)
    }

    /// Whether an argument gets its type from its parameter, and so tells nothing of which function takes it.
    pub(super) fn takes_expected_type(&self, argument: At) -> bool {
        match self.program.form(argument) {
            Expr::Entry { value, .. } => self.takes_expected_type(argument.to(value)),
            Expr::New { class, .. } => self.program.form(argument.to(class)) == Expr::Expected,
            _ => false,
        }
    }

    /// What a construction that names no class makes.
    pub(super) fn expected_to_make(&mut self, call: At) -> Value<'a> {
        let program = self.program;
        let is_async = program.around(call).next().is_some_and(|it| program.def(it).is(Traits::ASYNC));
        match self.expected(call) {
            Value::Object(it)
                if is_async && program.def(it.class).name == program.rules(call.file).builtins.promise =>
            {
                it.arguments().first().cloned().unwrap_or(Value::Unknown)
            }
            Value::Object(it) => Value::Object(it).with_precision(Precision::Declared),
            _ => Value::Unknown,
        }
    }

    fn expected_in(&mut self, seat: Seat, file: u32, is_it: &dyn Fn(&Self, At) -> bool) -> Value<'a> {
        if self.depth >= MAX_DEPTH {
            return Value::Unknown;
        }
        self.depth += 2;
        let expected = match seat {
            Seat::Nowhere | Seat::Decorates(_) | Seat::DecoratesParameter(..) => Value::Unknown,
            Seat::Declared(class) => self.instance(At { file, id: class }),
            Seat::ValueOf(id) => self.expected_value(Def { file, id }),
            Seat::In(id) => self.expected_part(At { file, id }, is_it),
        };
        self.depth -= 2;
        expected
    }

    /// A variable's declared type, or the result that a function declares or is expected to give.
    fn expected_value(&mut self, def: Def) -> Value<'a> {
        let definition = self.program.def(def);
        if let Some(class) = definition.declared {
            return self.instance(def.at(class));
        }
        let function =
            if definition.kind.is_callable() { self.expected_function(def) } else { Value::Unknown };
        self.signature(&function)
            .map_or(Value::Unknown, |(signature, known)| known.apply(&self.result(signature)))
    }

    fn expected_part(&mut self, whole: At, is_it: &dyn Fn(&Self, At) -> bool) -> Value<'a> {
        let program = self.program;
        match program.form(whole) {
            Expr::Entry { .. } if matches!(program.expression(whole).role, Role::FieldOf(_)) => {
                let field = self.meanings(whole);
                self.value_of(&field)
            }
            Expr::Either(_) | Expr::Entry { .. } => self.expected(whole),
            Expr::List(_) => {
                let list = self.expected(whole);
                self.implicit(&list, program.rules(whole.file).builtins.element)
            }
            Expr::Record(entries) => {
                let name = program
                    .items(whole.file, entries)
                    .find(|&it| is_it(self, it))
                    .and_then(|it| program.name_of(it));
                let record = self.expected(whole);
                let member = self.member(&record, name.unwrap_or_default(), Want::Value);
                self.value_of(&member)
                    .or_else(|| self.implicit(&record, program.rules(whole.file).builtins.index))
            }
            Expr::Call { callee, arguments } | Expr::New { class: callee, arguments } => {
                let argument = program.items(whole.file, arguments).find(|&it| is_it(self, it));
                let callee = self.value(whole.to(callee));
                argument.map_or(Value::Unknown, |argument| self.expected_argument(&callee, whole, argument))
            }
            _ => Value::Unknown,
        }
    }

    fn expected_argument(&mut self, callee: &Value<'a>, call: At, argument: At) -> Value<'a> {
        let signature = match callee {
            Value::Outside(outside) => {
                let declared = outside.declared.as_ref().map(|it| self.expected_argument(it, call, argument));
                return declared.unwrap_or(Value::Unknown).or_else(|| outside.undeclared().into());
            }
            Value::Type(instance) => match self.constructors(instance, call).first() {
                Some(Meaning::Def(found)) => Some((found.def, found.substitution.clone())),
                _ => None,
            },
            _ => self.signature_for(callee, call),
        };
        let Some((function, known)) = signature else { return Value::Unknown };
        let declared = self.arguments_with_types(function, call).into_iter().find(|(it, _)| *it == argument);
        let declared = declared.map_or(Value::Unknown, |(_, declared)| known.apply(&declared));
        if !declared.is_generic() {
            return declared;
        }
        let mut inferred = Vec::new();
        // A wrapper's type argument may follow from where its result goes, as in `return Ok(value)`.
        if self.program.source(function.file).is_prelude && matches!(declared, Value::Parameter(_)) {
            let (result, wanted) = (known.apply(&self.result(function)), self.expected(call));
            self.unify(&result, &wanted, &mut inferred);
        }
        inferred.extend(self.infer(function, &known, call, false));
        Substitution::new(inferred).apply(&declared)
    }
}
