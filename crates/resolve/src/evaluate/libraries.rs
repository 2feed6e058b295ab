//! Types what comes from a library whose model [declares](crate::library) it.
//!
//! Such a value stays outside, so that rules still select it by its names. It only carries its declared
//! value along, and is evaluated through that for as long as the declarations say anything.
//!
//! ```text
//! class Query[T]:                      the model's declarations
//!     def first(self) -> T: ...
//! def query[T](of: type[T]) -> Query[T]: ...
//!
//! expression             value                        declared
//! orm.query              Outside(orm, query)          Function(query)
//! orm.query(Cart)        Outside(orm, Query)          Object(Query, [Cart])
//! orm.query(Cart).first  Outside(orm, Query, first)   Function(first)
//! orm.query(Cart).first()  Object(Cart)
//! ```

use blastline_model::NodeKind;
use blastline_model::code::{List, Traits};
use smallvec::smallvec;

use super::calls::Inferred;
use super::{Evaluator, Found, Meaning, Meanings, Want};
use crate::contracts::packages_of;
use crate::program::{At, Def, Scope};
use crate::value::{Object, Outside, Substitution, Value};

/// How many declared types a value is searched for.
const MAX_TYPES: usize = 24;

impl<'a> Evaluator<'_, 'a> {
    /// A definition's value as other code sees it. A library's types and extensions are outside.
    pub(super) fn as_seen(&mut self, def: Def, value: Value<'a>) -> Value<'a> {
        let (source, definition) = (self.program.source(def.file), self.program.def(def));
        let Some(library) = source.library else {
            return if definition.kind == NodeKind::Field { self.held(def, value) } else { value };
        };
        let is_type = definition.kind.is_type() && !definition.is(Traits::TYPE_PARAMETER | Traits::ALIAS);
        if definition.name.is_empty() || !is_type && !definition.is(Traits::EXTENSION) {
            return value;
        }
        let package = library.packages.first().map_or("", String::as_str);
        Outside::new(package, def.file).then(&definition.name).declared_as(value)
    }

    /// What `name` is at the top of a package, wherever in the package it is imported from.
    pub(super) fn declared_name(&mut self, path: &Outside<'a>, name: &'a str) -> Option<Value<'a>> {
        let program = self.program;
        let def = program.libraries().find_map(|(file, library)| {
            let named = program.names.get(&(Scope::Module(program.modules.of(file, None)?), name))?;
            let is_meant = program.rules(file).family == program.rules(path.file).family
                && packages_of(program, path).any(|package| library.has(package));
            named.first().copied().filter(|_| is_meant)
        })?;
        let value = self.definition(def);
        Some(named_as(path.then(name), value))
    }

    /// The declared types of a value, nearest first. For one of the repository's, those of its outside bases.
    pub fn declared_types(&mut self, value: &Value<'a>) -> Vec<Object<'a>> {
        if !self.program.has_libraries() {
            return Vec::new();
        }
        let value = &value.instance_or_self();
        let mut pending: Vec<Value<'a>> = match value {
            Value::Object(own) => self.ancestors(own).filter(|it| it.declared().is_some()).collect(),
            other => vec![other.clone()],
        };
        pending.reverse();
        let mut types: Vec<Object<'a>> = Vec::new();
        while let Some(next) = pending.pop().filter(|_| types.len() < MAX_TYPES) {
            let Value::Object(mut object) = next.undisguised() else { continue };
            if let Value::Object(own) = value {
                object = self.with_owner_of(own, object);
            }
            if types.iter().all(|known| known.class != object.class) {
                let above: Vec<_> = self.ancestors(&object).skip(1).collect();
                pending.extend(above.into_iter().rev());
                types.push(object);
            }
        }
        types
    }

    /// The members of this name in the nearest declared type that has any.
    pub(super) fn declared_members(&mut self, receiver: &Value<'a>, name: &'a str) -> Meanings<'a> {
        for object in self.declared_types(receiver) {
            let members = self.program.members(object.class, name);
            if !members.is_empty() {
                let mut pairs = self.bind_parameters(object.class, object.arguments());
                pairs.push((object.class, receiver.instance_or_self()));
                let substitution = Substitution::new(pairs);
                let found =
                    |def| Meaning::Def(Found { def, through: None, substitution: substitution.clone() });
                return members.into_iter().map(found).collect();
            }
        }
        Meanings::new()
    }

    pub(super) fn declares(&mut self, receiver: &Value<'a>, name: &'a str) -> bool {
        !self.declared_members(receiver, name).is_empty()
    }

    /// A member that `receiver` has from outside, which goes by the names of `plain`.
    pub(super) fn typed_member(
        &mut self,
        receiver: &Value<'a>,
        plain: Outside<'a>,
        name: &'a str,
        want: Want,
    ) -> Meanings<'a> {
        let members = self.declared_members(receiver, name);
        let value = match self.best(members, want).first() {
            Some(member) => self.value_of(std::slice::from_ref(member)),
            None => self.reverse_member(receiver, name),
        };
        smallvec![Meaning::Value(match value {
            value if !self.is_settled(&value) => plain.into(),
            Value::Function(..) => plain.declared_as(value),
            value => value,
        })]
    }

    /// A member of an outside value that is declared.
    pub(super) fn member_of_declared(
        &mut self,
        outside: &Outside<'a>,
        name: &'a str,
        want: Want,
    ) -> Meanings<'a> {
        let holds_own = matches!(&outside.declared, Some(Value::Object(it)) if !it.arguments().is_empty());
        let plain = Outside { holds_own: holds_own || outside.holds_own, ..outside.then(name) };
        self.typed_member(&outside.clone().into(), plain, name, want)
    }

    /// Whether a value says more than "something from outside".
    pub(super) fn is_settled(&self, value: &Value<'a>) -> bool {
        let is_open = matches!(value, Value::Parameter(it) if self.program.source(it.file).is_prelude);
        value.is_known() && !is_open
    }

    pub(super) fn call_declared(&mut self, callee: &Outside<'a>, call: Option<At>) -> Value<'a> {
        let result = match &callee.declared {
            Some(class @ Value::Type(_)) => callee.clone().declared_as(self.call(class, call)),
            Some(Value::Object(_)) => {
                let name = self.program.rules(callee.file).builtins.call;
                let methods = self.declared_members(&callee.clone().into(), name);
                let method = self.value_of(&methods[..methods.len().min(1)]);
                self.call(&method, call)
            }
            Some(function) => self.call(function, call),
            None => Value::Unknown,
        };
        if self.is_settled(&result) { result } else { self.call(&callee.undeclared().into(), call) }
    }

    /// A declared type or function, given its type arguments.
    pub(super) fn apply_declared(
        &mut self,
        generic: &Outside<'a>,
        arguments: &[Value<'a>],
    ) -> Option<Value<'a>> {
        let applied = match generic.declared.as_ref()? {
            function @ Value::Function(def, _) => {
                Substitution::new(self.bind_parameters(*def, arguments)).apply(function)
            }
            class => match class.instance() {
                Value::Object(object) if self.is_own_marker(object.class) => {
                    return Some(self.own_subtypes(arguments.first()?).into_type());
                }
                Value::Object(object) => Value::object(object.class, arguments.to_vec()).into_type(),
                _ => return None,
            },
        };
        Some(generic.clone().declared_as(applied))
    }

    /// `value[indexes]`, where the value is a declared type.
    pub(super) fn index_declared(&mut self, object: At, indexes: List) -> Option<Value<'a>> {
        matches!(self.value(object).declared(), Some(Value::Type(_))).then(|| self.applied(object, indexes))
    }

    /// Whether only declarations can tell how a value fits a pattern.
    pub(super) fn needs_declarations(&mut self, pattern: &Value<'a>, given: &Value<'a>) -> bool {
        pattern.declared().or(given.declared()).is_some()
            || matches!((pattern, given), (Value::Object(pattern), Value::Object(_))
                if self.declared_types(given).iter().any(|it| it.class == pattern.class))
    }

    /// Learns type parameters in that case.
    pub(super) fn unify_declared(
        &mut self,
        pattern: &Value<'a>,
        given: &Value<'a>,
        inferred: &mut Inferred<'a>,
    ) {
        match (pattern.undisguised(), given.declared()) {
            (Value::Type(pattern), Some(Value::Type(_))) => self.unify(&pattern, &given.instance(), inferred),
            (Value::Object(pattern), _) => {
                match self.declared_types(given).iter().find(|it| it.class == pattern.class) {
                    Some(same) => {
                        let pairs = pattern.arguments().iter().zip(same.arguments());
                        pairs.for_each(|(pattern, given)| self.unify(pattern, given, inferred));
                    }
                    None if given.declared().is_none() => {
                        self.unify(&Value::Object(pattern), given, inferred)
                    }
                    None => {}
                }
            }
            _ => {}
        }
    }
}

/// A top-level declaration keeps the names by which the code reached it.
fn named_as<'a>(path: Outside<'a>, value: Value<'a>) -> Value<'a> {
    match value.declared() {
        Some(declared) => path.declared_as(declared.clone()),
        None if matches!(value, Value::Function(..)) => path.declared_as(value),
        None => value.or_else(|| path.into()),
    }
}
