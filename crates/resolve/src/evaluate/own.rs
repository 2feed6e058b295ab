//! Which values are followed into other code.
//!
//! A value is *own* if it is, or holds, a class, an instance, a function or a record of the repository.

use blastline_model::code::Traits;

use super::Evaluator;
use crate::program::{At, Def};
use crate::value::{Precision, Value};

impl<'a> Evaluator<'_, 'a> {
    /// What is own of an expression's value, as other code would see it.
    pub(super) fn own_value(&mut self, at: At) -> Value<'a> {
        let value = self.value(at);
        let own = value.choices().iter().filter(|it| self.is_own(it)).map(|it| match it {
            Value::Object(object) if object.precision != Precision::Exact => {
                it.with_precision(Precision::Declared)
            }
            Value::Type(instance) => instance.with_precision(Precision::Declared).into_type(),
            _ => it.clone(),
        });
        Value::union(own)
    }

    pub(super) fn is_own(&self, value: &Value<'a>) -> bool {
        let is_here = |def: Def| !self.program.source(def.file).is_prelude;
        match value {
            Value::Object(it) => {
                is_here(it.class) || self.type_arguments(it).iter().any(|it| self.is_own(it))
            }
            Value::Function(def, _) => is_here(*def) && !self.program.def(*def).is(Traits::ABSTRACT),
            Value::Type(instance) => self.is_own(instance),
            Value::Tuple(items) | Value::Union(items) => items.iter().any(|it| self.is_own(it)),
            Value::Outside(outside) => outside.declared.as_ref().is_some_and(|it| self.is_own(it)),
            Value::Record(_) | Value::Module(_) => true,
            _ => false,
        }
    }

    /// To name one function of a record is to part all of them from the code around it. That is right
    /// only where every use of the record is seen, so a record is followed no further than a frame.
    pub(super) fn without_records(&self, value: &Value<'a>) -> Value<'a> {
        Value::union(value.choices().iter().filter(|it| !self.holds_record(it)).cloned())
    }

    fn holds_record(&self, value: &Value<'a>) -> bool {
        match value {
            Value::Record(_) => true,
            Value::Object(object) => self.type_arguments(object).iter().any(|it| self.holds_record(it)),
            Value::Tuple(items) | Value::Union(items) => items.iter().any(|it| self.holds_record(it)),
            _ => false,
        }
    }
}
