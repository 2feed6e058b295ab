//! What a library makes of the fields that hold its values, which no language's types can say.
//!
//! Declarations say it with four reserved names:
//!
//! ```text
//! class Link:
//!     def _held[T](self, to: type[T]) -> T: ...
//!     def _reverse[T, Owner](self, to: type[T], name="{}_set", owner="{}") -> list[Owner]: ...
//! class Rows[Owner]: ...
//! class _Own[T]: ...
//!
//! class Item(Record):
//!     cart = Link("Cart")     `item.cart` is a Cart, and `cart.item_set` a list of Items
//!     rows = Rows()           `Item.rows` is a Rows[Item]
//! ```
//!
//! - `_held` and `_reverse` take the arguments of the call that gives the field its value. A string may
//!   stand for a class, or with `self` for the field's own.
//! - `_reverse` adds a member to the class in its first parameter. The second names that member, and the
//!   third is the text in the name that stands for the field's class, in lower case.
//! - A type parameter `Owner` is the class that has the field.
//! - `_Own[T]` is the repository's most derived subtypes of `T`, or with none `T` itself.

use blastline_model::NodeKind;
use blastline_model::code::{BindingId, Expr};
use smol_str::SmolStr;

use super::{Evaluator, Meaning};
use crate::hierarchy::{Bond, BondKind};
use crate::layout::nearness;
use crate::program::{At, Def};
use crate::value::{Object, Substitution, Value};

const HELD: &str = "_held";
const REVERSE: &str = "_reverse";
const OWNER: &str = "Owner";
const OWN: &str = "_Own";

impl<'a> Evaluator<'_, 'a> {
    /// What reading a field gives, when it was given `value`.
    pub(super) fn held(&mut self, field: Def, value: Value<'a>) -> Value<'a> {
        if !self.program.has_libraries() || self.declared_types(&value).is_empty() {
            return value;
        }
        let Some(class) = self.program.owner(field) else { return value };
        let owner = self.receiver(class);
        if let Some((_, result)) = self.special(field, &value, HELD, &owner) {
            return if self.is_settled(&result) { result } else { value };
        }
        let Value::Object(object) = value.undisguised() else { return value };
        if !self.awaits_owner(&value) {
            return value;
        }
        let owned = Value::Object(Object { arguments: Some([owner].into()), ..object });
        if let Value::Outside(outside) = value { (*outside).clone().declared_as(owned) } else { owned }
    }

    /// Whether a value's type has a parameter `Owner`, and no type arguments of its own.
    fn awaits_owner(&mut self, value: &Value<'a>) -> bool {
        let is_open =
            matches!(value.undisguised(), Value::Object(it) if !it.arguments().iter().any(Value::is_known));
        is_open && self.declared_types(value).iter().any(|it| self.takes_owner(it.class))
    }

    fn takes_owner(&mut self, class: Def) -> bool {
        matches!(self.type_parameters(class)[..], [Some(only)] if self.program.def(only).name == OWNER)
    }

    /// A declared base of `own` that leaves `Owner` open gets it from the object, or else from the one
    /// class whose field holds such objects.
    pub(super) fn with_owner_of(&mut self, own: &Object<'a>, base: Object<'a>) -> Object<'a> {
        if base.arguments().iter().any(|it| self.is_settled(it)) || !self.takes_owner(base.class) {
            return base;
        }
        let owner = own.arguments().first().filter(|it| it.is_known()).cloned().or_else(|| {
            let bonds = self.program.hierarchy.bonds(BondKind::Holds, &self.program.def(own.class).name);
            let holders: Vec<_> = bonds.filter(|it| it.other == own.class).collect();
            if let [only] = holders[..] { Some(Value::object(only.class, Vec::new())) } else { None }
        });
        Object { arguments: owner.map(|owner| [owner].into()), ..base }
    }

    /// Calls a reserved method of a field's value. Gives the class in its first parameter, and its result.
    fn special(
        &mut self,
        field: Def,
        value: &Value<'a>,
        name: &'a str,
        owner: &Value<'a>,
    ) -> Option<(Value<'a>, Value<'a>)> {
        let Meaning::Def(method) = self.declared_members(value, name).into_iter().next()? else {
            return None;
        };
        let mut pairs = Vec::new();
        let call = self.program.values(field).next();
        for (argument, declared) in
            call.map(|it| self.arguments_with_types(method.def, it)).unwrap_or_default()
        {
            if let Value::Parameter(parameter) = declared.instance() {
                pairs.push((parameter, self.class_named(argument, owner)));
            }
        }
        let target = pairs.first().map_or(Value::Unknown, |(_, class)| class.clone());
        let parameters = self.type_parameters(method.def).into_iter().flatten();
        pairs.extend(
            parameters.filter(|&it| self.program.def(it).name == OWNER).map(|it| (it, owner.clone())),
        );
        let result = method.substitution.apply(&self.result(method.def));
        Some((target, Substitution::new(pairs).apply(&result)))
    }

    /// An instance of the class that an argument is, or that its text names.
    pub fn class_named(&mut self, argument: At, owner: &Value<'a>) -> Value<'a> {
        let program = self.program;
        let Some(text) = self.text_of(argument) else { return self.instance(argument) };
        if text == "self" {
            return owner.clone();
        }
        let (place, name) = text.rsplit_once('.').unwrap_or(("", text));
        let here = program.source(argument.file).path;
        let classes = program.hierarchy.bonds(BondKind::Is, name).map(|it| it.class);
        let best = classes.max_by_key(|class| {
            let path = program.source(class.file).path;
            let is_there = path.split(['/', '.']).any(|part| place.split('.').any(|it| it == part));
            (is_there, class.file == argument.file, nearness(here, path))
        });
        best.map_or(Value::Unknown, |class| Value::object(class, Vec::new()))
    }

    fn text_of(&self, at: At) -> Option<&'a str> {
        let at = if let Expr::Entry { value, .. } = self.program.form(at) { at.to(value) } else { at };
        self.program.literal(at)
    }

    /// The member that another class's field adds to the receiver.
    pub(super) fn reverse_member(&mut self, receiver: &Value<'a>, name: &'a str) -> Value<'a> {
        let program = self.program;
        let mut found = Vec::new();
        for bond in program.hierarchy.bonds(BondKind::Adds, name).filter(|_| program.has_libraries()) {
            let (given, owner) = (self.given(bond.other), Value::object(bond.class, Vec::new()));
            if let Some((target, result)) = self.special(bond.other, &given, REVERSE, &owner)
                && target.choices().iter().any(|target| self.is_akin(&receiver.instance_or_self(), target))
            {
                found.push(result);
            }
        }
        Value::union(found)
    }

    /// Whether a value is of a class. Of two declared classes, either may be the more derived.
    fn is_akin(&mut self, value: &Value<'a>, class: &Value<'a>) -> bool {
        let mut derives = |value: &Value<'a>, base: &Value<'a>| {
            let Value::Object(base) = base.undisguised() else { return false };
            let is_base = |it: Value<'a>| matches!(it, Value::Object(it) if it.class == base.class);
            matches!(value, Value::Object(own) if self.ancestors(own).any(is_base))
                || self.declared_types(value).iter().any(|it| it.class == base.class)
        };
        derives(value, class) || value.declared().is_some() && derives(class, value)
    }

    /// The value that a field is given, before the library makes anything of it.
    fn given(&mut self, field: Def) -> Value<'a> {
        self.program.values(field).next().map_or(Value::Unknown, |value| self.value(value))
    }

    pub(super) fn is_own_marker(&self, class: Def) -> bool {
        self.program.def(class).name == OWN
    }

    pub(super) fn own_subtypes(&mut self, base: &Value<'a>) -> Value<'a> {
        let (program, Value::Object(declared)) = (self.program, base.undisguised()) else {
            return base.clone();
        };
        let bonds = program.hierarchy.bonds(BondKind::Derives, &program.def(declared.class).name);
        let leaves = bonds.map(|it| it.class).filter(|&it| program.hierarchy.subtypes(it).is_empty());
        let leaves = leaves.filter(|&it| !program.is_test(it));
        Value::union(leaves.map(|class| Value::object(class, Vec::new()))).or_else(|| base.clone())
    }

    /// What a class with a declared base makes known to the whole repository.
    pub(crate) fn bonds_of(&mut self, class: Def) -> Vec<Bond<Def>> {
        let (program, instance) = (self.program, Value::object(class, Vec::new()));
        let (bases, Value::Object(object)) = (self.declared_types(&instance), &instance) else {
            return Vec::new();
        };
        if bases.is_empty() {
            return Vec::new();
        }
        let bond = |kind, name: &str, other| Bond { kind, name: name.into(), class, other };
        let mut bonds = vec![bond(BondKind::Is, &program.def(class).name, class)];
        bonds.extend(bases.iter().map(|base| bond(BondKind::Derives, &program.def(base.class).name, class)));
        for ancestor in self.ancestors(object) {
            let Value::Object(ancestor) = ancestor else { continue };
            let members = program.hierarchy.own_members(ancestor.class);
            for field in members.filter(|&it| program.def(it).kind == NodeKind::Field) {
                let given = self.given(field);
                bonds.extend(
                    self.reverse_name(class, field, &given).map(|it| bond(BondKind::Adds, &it, field)),
                );
                if let Value::Object(held) = &given
                    && ancestor.class == class
                    && self.awaits_owner(&given)
                {
                    bonds.push(bond(BondKind::Holds, &program.def(held.class).name, held.class));
                }
            }
        }
        bonds
    }

    fn reverse_name(&mut self, class: Def, field: Def, given: &Value<'a>) -> Option<SmolStr> {
        let program = self.program;
        let method = self.declared_members(given, REVERSE).first()?.def()?;
        let (_, arguments) = program.invocation(program.values(field).next()?)?;
        let text = |parameter: BindingId| {
            let mut keywords = program.items(field.file, arguments);
            let given = keywords.find(|&it| self.parameter_for(method, it, usize::MAX) == Some(parameter));
            self.text_of(given.or(program.binding(method.file, parameter).value.map(|it| method.at(it)))?)
        };
        let parameters = &program.def(method).parameters;
        let name = text(*parameters.get(1)?).filter(|it| !it.is_empty())?;
        Some(match parameters.get(2).and_then(|&it| text(it)) {
            Some(owner) => name.replace(owner, &program.def(class).name.to_lowercase()).into(),
            None => name.into(),
        })
    }
}
