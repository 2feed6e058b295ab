//! Finds members: through inheritance, embedding, records, bounds and extensions.

use std::rc::Rc;

use blastline_model::NodeKind;
use blastline_model::code::{Expr, Role, Traits};
use smallvec::smallvec;

use super::{Evaluator, Found, MAX_DEPTH, Meaning, Meanings, Want, cached};
use crate::program::{At, Def, Scope};
use crate::value::{Object, Precision, Substitution, Value};

const MAX_ANCESTORS: usize = 64;

impl<'a> Evaluator<'_, 'a> {
    /// Every member of this name that the receiver may have. None, if that is not known.
    pub fn member(&mut self, receiver: &Value<'a>, name: &'a str, want: Want) -> Meanings<'a> {
        if self.depth >= MAX_DEPTH {
            return Meanings::new();
        }
        self.depth += 4;
        let found = match receiver {
            Value::Unknown | Value::Nothing => Meanings::new(),
            Value::Outside(outside) if outside.declared.is_some() => {
                self.member_of_declared(outside, name, want)
            }
            Value::Outside(outside) => self.outside_member(outside, name),
            Value::Module(module) => self.module_member(*module, name),
            Value::Object(object) => self.object_member(object, name, want),
            Value::Type(inner) => match &**inner {
                Value::Object(object) if object.precision != Precision::Receiver => {
                    self.object_member(&Object { precision: Precision::Exact, ..object.clone() }, name, want)
                }
                other => self.member(other, name, want),
            },
            Value::Function(def, _) if self.program.rules(def.file).builtins.rebind.contains(&name) => {
                smallvec![Meaning::Value(
                    if self.program.rules(def.file).builtins.rebind.first() == Some(&name) {
                        Value::Bound(Rc::new(receiver.clone()))
                    } else {
                        receiver.clone()
                    }
                )]
            }
            Value::Function(def, _) => {
                self.program.named(Scope::Owner(*def), name).iter().map(|&it| Meaning::of(it)).collect()
            }
            Value::Bound(_) => Meanings::new(),
            Value::Record(record) => self.record_member(*record, name, want),
            Value::Tuple(items) => name
                .parse()
                .ok()
                .and_then(|place: usize| items.get(place))
                .cloned()
                .map(Meaning::Value)
                .into_iter()
                .collect(),
            Value::Parameter(parameter) => {
                let bound = self.bound(*parameter);
                self.member(&bound, name, want)
            }
            Value::Union(choices) => {
                let mut found = Meanings::new();
                for choice in choices.iter() {
                    let candidates = self.member(choice, name, want);
                    for meaning in self.best(candidates, want) {
                        if meaning.def().is_none_or(|def| found.iter().all(|known| known.def() != Some(def)))
                        {
                            found.push(meaning);
                        }
                    }
                }
                found
            }
        };
        self.depth -= 4;
        found
    }

    pub(super) fn bound(&mut self, parameter: Def) -> Value<'a> {
        self.program
            .def(parameter)
            .declared
            .map_or(Value::Unknown, |bound| self.instance(parameter.at(bound)))
    }

    /// A member as written at `at`, where an extension may supply one that the type lacks.
    pub(crate) fn member_or_extension(
        &mut self,
        receiver: &Value<'a>,
        name: &'a str,
        want: Want,
        at: At,
    ) -> Meanings<'a> {
        let mut found = self.member(receiver, name, want);
        if found.is_empty() {
            found =
                self.merged_namespace(receiver).map(|module| self.exported(module, name)).unwrap_or_default();
        }
        let program = self.program;
        // A package has no methods, whatever extends every type.
        let is_package = matches!(receiver, Value::Outside(it) if it.names.is_empty() && !it.opaque)
            && matches!(program.form(at), Expr::Member { object, .. } if program.expression(at.to(object)).role == Role::Type);
        let Some(extensions) =
            program.hierarchy.extensions(program.rules(at.file).family, name).filter(|_| !is_package)
        else {
            return found;
        };
        let own = found.iter().filter_map(Meaning::def).filter(|it| !program.source(it.file).is_prelude);
        let own: Vec<_> = own.filter(|&def| self.suits(def, want)).collect();
        if own.iter().any(|&def| self.accepts(def, want)) {
            return found;
        }
        let receiver = if let Value::Type(inner) = receiver { inner } else { receiver };
        let mut fitting: Vec<_> =
            extensions.iter().filter_map(|&def| Some((self.extension_fit(def, receiver)?, def))).collect();
        // A value of unknown type is given an extension of an outside type, if nothing else has that name.
        if *receiver == Value::Unknown && program.namesakes(at).is_some_and(|it| !it.any_but_extensions) {
            let is_foreign = |it: Value<'a>| !matches!(it, Value::Object(own) if !program.source(own.class.file).is_prelude);
            fitting.extend(
                extensions
                    .iter()
                    .filter(|&&def| self.subject(def).is_some_and(is_foreign))
                    .map(|&def| (0, def)),
            );
        }
        fitting.retain(|&(_, def)| own.is_empty() || self.accepts(def, want));
        let best = fitting.iter().map(|(fit, _)| *fit).max();
        fitting.retain(|(fit, _)| Some(*fit) == best);
        let extended: Meanings<'a> =
            fitting.into_iter().map(|(_, def)| self.attached(def, receiver, None)).collect();
        if extended.is_empty() { found } else { extended }
    }

    /// The namespace that shares a type's or function's name, and adds to its members.
    fn merged_namespace(&self, receiver: &Value<'a>) -> Option<crate::modules::ModuleId> {
        let (Value::Object(Object { class: def, .. }) | Value::Function(def, _)) =
            (if let Value::Type(inner) = receiver { inner } else { receiver })
        else {
            return None;
        };
        let modules = &self.program.modules;
        modules
            .get(modules.of(def.file, self.program.def(*def).parent)?)
            .children
            .get(self.program.def(*def).name.as_str())
            .copied()
    }

    /// How well a receiver fits what an extension extends, if at all.
    fn extension_fit(&mut self, def: Def, receiver: &Value<'a>) -> Option<u8> {
        let extended = self.subject(def)?;
        match (&extended, receiver) {
            (_, Value::Unknown | Value::Nothing | Value::Module(_)) => None,
            (Value::Parameter(parameter), _) => match self.bound(*parameter) {
                Value::Unknown => Some(0),
                // Which outside types implement an outside bound is not known.
                Value::Outside(_) if matches!(receiver, Value::Outside(_)) => {
                    self.program.def(def).is(Traits::EXTENSION).then_some(0)
                }
                bound => bound
                    .choices()
                    .iter()
                    .any(|bound| self.fit(receiver, bound).is_some_and(|fit| fit > 0))
                    .then_some(0),
            },
            // The root of all types.
            (Value::Outside(wanted), _)
                if wanted.package.is_empty() && matches!(wanted.names[..], ["Object" | "Any"]) =>
            {
                Some(0)
            }
            // What an outside call returns is not known, and may well be the outside type extended.
            (Value::Outside(wanted), Value::Outside(given)) if wanted.names.last() == given.names.last() => {
                Some(2)
            }
            (Value::Outside(_), Value::Outside(_)) => {
                self.program.def(def).is(Traits::EXTENSION).then_some(1)
            }
            _ => self.fit(receiver, &extended).filter(|&fit| fit > 0).map(|fit| fit + 2),
        }
    }

    /// The type that a definition, or the block around it, is attached to.
    pub fn subject(&mut self, def: Def) -> Option<Value<'a>> {
        let program = self.program;
        let subject =
            program.outward(Some(def)).take(2).find_map(|def| Some(def.at(program.def(def).attached_to?)))?;
        Some(self.instance(subject))
    }

    /// A member defined apart from its type, whose own type parameters follow from the receiver.
    fn attached(&mut self, def: Def, receiver: &Value<'a>, through: Option<Def>) -> Meaning<'a> {
        let mut pairs = Vec::new();
        if let Some(subject) = self.subject(def) {
            self.unify(&subject, receiver, &mut pairs);
            if let Value::Object(subject) = subject {
                pairs.push((subject.class, receiver.clone()));
            }
        }
        Meaning::Def(Found { def, through, substitution: Substitution::new(pairs) })
    }

    fn object_member(&mut self, object: &Object<'a>, name: &'a str, want: Want) -> Meanings<'a> {
        let (program, rules) = (self.program, self.program.rules(object.class.file));
        let is_super = object.precision == Precision::Inherited;
        let through = (!is_super && object.precision != Precision::Exact).then_some(object.class);
        let receiver = Value::Object(Object {
            precision: if is_super { Precision::Receiver } else { object.precision },
            ..object.clone()
        });
        let (mut found, mut outside_base) = (Meanings::new(), None);
        for ancestor in self.ancestors(object).skip(usize::from(is_super)) {
            let Value::Object(ancestor) = ancestor else {
                outside_base = outside_base.or(Some(ancestor));
                continue;
            };
            for def in program.members(ancestor.class, name) {
                if program.def(def).parent == Some(ancestor.class.id) && def.file == ancestor.class.file {
                    let mut pairs = self.bind_parameters(ancestor.class, ancestor.arguments());
                    pairs.push((ancestor.class, receiver.clone()));
                    found.push(Meaning::Def(Found { def, through, substitution: Substitution::new(pairs) }));
                } else if !self.is_for_other_arguments(def, &ancestor) {
                    found.push(self.attached(def, &Value::Object(ancestor.clone()), through));
                }
            }
            if found.iter().filter_map(Meaning::def).any(|def| self.suits(def, want)) {
                return found;
            }
        }
        let beneath = match program.def(object.class).declared {
            Some(underlying) => self.in_terms_of(object).apply(&self.instance(object.class.at(underlying))),
            None if name != rules.builtins.deref && !is_super => {
                self.implicit(&receiver, rules.builtins.deref)
            }
            None => Value::Unknown,
        };
        let beneath = self.member(&beneath, name, want);
        match outside_base {
            _ if !beneath.is_empty() => beneath,
            Some(Value::Outside(base)) if found.is_empty() && name != rules.builtins.deref => {
                self.typed_member(&receiver, base.then(name).inherited(), name, want)
            }
            _ => found,
        }
    }

    /// Whether a member is declared for `Box<A>` alone, and the object is a `Box<B>`.
    fn is_for_other_arguments(&mut self, def: Def, object: &Object<'a>) -> bool {
        let Some(Value::Object(subject)) = object.arguments.as_ref().and_then(|_| self.subject(def)) else {
            return false;
        };
        let mut pairs = subject.arguments().iter().zip(object.arguments());
        pairs.any(|pair| matches!(pair, (Value::Object(wanted), Value::Object(given)) if wanted.class != given.class))
    }

    fn in_terms_of(&mut self, object: &Object<'a>) -> Substitution<'a> {
        Substitution::new(self.bind_parameters(object.class, object.arguments()))
    }

    /// The object, then each of its supertypes in the order in which members are searched.
    pub fn ancestors(&mut self, object: &Object<'a>) -> impl Iterator<Item = Value<'a>> + use<'a> {
        let lineage = self.lineage(object.class);
        let substitution =
            if lineage.is_empty() { Substitution::default() } else { self.in_terms_of(object) };
        let above = (0..lineage.len()).map(move |place| substitution.apply(&lineage[place]));
        std::iter::once(Value::Object(object.clone())).chain(above)
    }

    /// A class's supertypes, in terms of its own type parameters.
    pub fn lineage(&mut self, class: Def) -> Rc<[Value<'a>]> {
        cached!(self.lineages, class, Rc::from([]), {
            let program = self.program;
            let bases: Vec<_> = program.bases(class).map(|base| self.instance(base)).collect();
            let bases: Vec<_> = bases
                .iter()
                .flat_map(Value::choices)
                .filter(|it| matches!(it, Value::Object(_) | Value::Outside(_)))
                .collect();
            let mut lineage: Vec<Value<'a>> = Vec::new();
            if program.rules(class.file).shallowest_member_wins {
                lineage.extend(bases.iter().copied().cloned());
            }
            for base in bases {
                let above = match base {
                    Value::Object(base) => self.ancestors(base).collect(),
                    outside => vec![outside.clone()],
                };
                for ancestor in above {
                    let same = |other: &Value<'a>| matches!((other, &ancestor), (Value::Object(a), Value::Object(b)) if a.class == b.class);
                    // A shared base comes after all that derive from it, unless depth alone decides.
                    match lineage.iter().position(same) {
                        Some(_) if program.rules(class.file).shallowest_member_wins => continue,
                        Some(earlier) => _ = lineage.remove(earlier),
                        None => {}
                    }
                    lineage.push(ancestor);
                }
            }
            lineage.retain(|ancestor| !matches!(ancestor, Value::Object(it) if it.class == class));
            lineage.truncate(MAX_ANCESTORS);
            Rc::<[Value<'a>]>::from(lineage)
        })
    }

    fn record_member(&mut self, record: At, name: &'a str, want: Want) -> Meanings<'a> {
        let (program, Expr::Record(entries)) = (self.program, self.program.form(record)) else {
            return Meanings::new();
        };
        if name == program.rules(record.file).builtins.index {
            return smallvec![Meaning::Value(self.any_item(record.file, entries))];
        }
        for entry in program.items(record.file, entries).rev() {
            let found = match program.form(entry) {
                Expr::Entry { value, .. } if program.name_of(entry) == Some(name) => {
                    self.follow(entry.to(value))
                }
                Expr::Spread(inner) => {
                    let inner = self.value(entry.to(inner));
                    self.member(&inner, name, want)
                }
                _ => continue,
            };
            if !found.is_empty() {
                return found;
            }
        }
        program.hierarchy.record_member(record, name).map(Meaning::of).into_iter().collect()
    }

    /// The value of a member that syntax uses; a method is called.
    pub fn implicit(&mut self, receiver: &Value<'a>, name: &'a str) -> Value<'a> {
        let each = receiver.choices().iter().map(|choice| match choice {
            _ if name.is_empty() => Value::Unknown,
            Value::Outside(outside) if !self.declares(choice, name) => outside.blurred().into(),
            Value::Tuple(items) => match self.program.rules(self.home).builtins {
                ref builtins if name == builtins.element || name == builtins.index => {
                    Value::union(items.iter().cloned())
                }
                _ => choice.clone(),
            },
            _ => {
                let candidates = self.member(choice, name, Want::Anything);
                let is_method = |def| {
                    self.program.def(def).kind == NodeKind::Method
                        && !self.program.def(def).is(Traits::GETTER)
                };
                let calls = candidates.iter().filter_map(Meaning::def).any(is_method);
                let value = if candidates.is_empty() {
                    self.any_field(choice, name)
                } else {
                    self.value_of(&candidates)
                };
                if calls || matches!(value.declared(), Some(Value::Function(..))) {
                    self.call(&value, None)
                } else {
                    value
                }
            }
        });
        Value::union(each.collect::<Vec<_>>())
    }

    /// What `object[key]` may give, in languages where a field can be read that way.
    fn any_field(&mut self, receiver: &Value<'a>, member: &str) -> Value<'a> {
        let (program, Value::Object(object)) = (self.program, receiver) else { return Value::Unknown };
        let is_indexed = member == program.rules(object.class.file).builtins.index
            && program.def(object.class).kind == NodeKind::Interface;
        let fields = program
            .hierarchy
            .own_members(object.class)
            .filter(|&it| is_indexed && program.def(it).kind == NodeKind::Field);
        Value::union(fields.map(|field| self.definition(field)).collect::<Vec<_>>())
    }

    /// The same, leaving a value that has no such member as it is.
    pub(super) fn unwrapped(&mut self, receiver: &Value<'a>, name: &'a str) -> Value<'a> {
        let each = receiver.choices().iter().map(|choice| match choice {
            Value::Object(_)
                if self.member(choice, name, Want::Anything).iter().any(|it| it.def().is_some()) =>
            {
                self.implicit(choice, name)
            }
            _ if self.declares(choice, name) => self.implicit(choice, name),
            _ => choice.clone(),
        });
        Value::union(each.collect::<Vec<_>>())
    }
}
