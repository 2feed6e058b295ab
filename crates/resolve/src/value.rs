//! What is known of a value without running anything: mostly its type.

use std::rc::Rc;

use smallvec::SmallVec;

use crate::ids::{At, Def, ModuleId};

/// A wider union says too little to be worth following.
pub(crate) const MAX_CHOICES: usize = 96;
/// Frameworks are told by the first and last few names of a chain.
const MAX_OUTSIDE_NAMES: usize = 6;

#[derive(Debug, Clone, PartialEq)]
pub enum Value<'a> {
    Unknown,
    /// Null, which a union ignores.
    Nothing,
    Outside(Rc<Outside<'a>>),
    Module(ModuleId),
    /// The type whose instances are the inner value.
    Type(Rc<Value<'a>>),
    Object(Object<'a>),
    Function(Def, Substitution<'a>),
    /// A function whose call gives the inner value back, as `f.bind` does.
    Bound(Rc<Value<'a>>),
    Record(At),
    Tuple(Rc<[Value<'a>]>),
    /// A value whose type is this type parameter.
    Parameter(Def),
    Union(Rc<[Value<'a>]>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Object<'a> {
    pub class: Def,
    pub arguments: Option<Rc<[Value<'a>]>>,
    pub precision: Precision,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Precision {
    /// Of the class or any subclass.
    Declared,
    /// Of this very class, since it was just made.
    Exact,
    /// As declared, but known only from what some callers pass. Others may pass something else.
    Guessed,
    /// A method's own receiver, which a caller knows better.
    Receiver,
    /// `super`: the receiver, without its own class's members.
    Inherited,
}

/// Something from outside the repository, known by the names that led to it.
#[derive(Debug, Clone, PartialEq)]
pub struct Outside<'a> {
    /// The import that it came from; empty for a global name.
    pub package: &'a str,
    /// The file that imported or named it.
    pub file: u32,
    pub names: SmallVec<[&'a str; 4]>,
    /// Whether it may hold something of the repository's after all, as a container's element may.
    pub opaque: bool,
    /// Whether the same goes for its members and results.
    pub holds_own: bool,
    /// Whether its import leads into the repository, to nothing.
    pub missing: bool,
    /// What a model's declarations say that it is.
    pub declared: Option<Value<'a>>,
}

impl<'a> Outside<'a> {
    pub fn new(package: &'a str, file: u32) -> Self {
        let names = SmallVec::new();
        Self { package, file, names, opaque: false, holds_own: false, missing: false, declared: None }
    }

    pub fn declared_as(self, value: Value<'a>) -> Value<'a> {
        Self { declared: Some(value), ..self }.into()
    }

    pub fn undeclared(&self) -> Self {
        Self { declared: None, ..self.clone() }
    }

    pub fn then(&self, name: &'a str) -> Self {
        let mut longer = Self { opaque: self.opaque || self.holds_own, ..self.undeclared() };
        if longer.names.len() == MAX_OUTSIDE_NAMES {
            longer.names.remove(MAX_OUTSIDE_NAMES / 2);
        }
        longer.names.push(name);
        longer
    }

    /// A member that a class of the repository inherits: surely outside, but what it holds may not be.
    pub fn inherited(self) -> Self {
        Self { opaque: false, holds_own: true, ..self }
    }

    pub fn blurred(&self) -> Self {
        Self { opaque: true, ..self.undeclared() }
    }
}

impl<'a> From<Outside<'a>> for Value<'a> {
    fn from(outside: Outside<'a>) -> Self {
        Self::Outside(Rc::new(outside))
    }
}

/// What type parameters stand for. A class among the keys stands for its methods' receiver.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Substitution<'a>(Option<Rc<[(Def, Value<'a>)]>>);

impl<'a> Substitution<'a> {
    pub fn new(pairs: Vec<(Def, Value<'a>)>) -> Self {
        Self((!pairs.is_empty()).then(|| pairs.into()))
    }

    pub fn pairs(&self) -> &[(Def, Value<'a>)] {
        self.0.as_deref().unwrap_or_default()
    }

    pub fn get(&self, key: Def) -> Option<&Value<'a>> {
        self.pairs().iter().find(|(known, _)| *known == key).map(|(_, value)| value)
    }

    pub fn apply(&self, value: &Value<'a>) -> Value<'a> {
        if self.0.is_none() || !value.is_generic() {
            return value.clone();
        }
        let each = |values: &[Value<'a>]| values.iter().map(|it| self.apply(it)).collect::<Rc<[_]>>();
        match value {
            Value::Parameter(parameter) => self.get(*parameter).unwrap_or(value).clone(),
            Value::Object(object) => match self
                .get(object.class)
                .filter(|_| object.precision == Precision::Receiver)
            {
                Some(receiver) => receiver.clone(),
                None => Value::Object(Object { arguments: object.arguments.as_deref().map(each), ..*object }),
            },
            Value::Type(inner) => self.apply(inner).into_type(),
            Value::Outside(outside) => Outside {
                declared: outside.declared.as_ref().map(|it| self.apply(it)),
                ..(**outside).clone()
            }
            .into(),
            Value::Tuple(items) => Value::Tuple(each(items)),
            Value::Union(choices) => Value::union(choices.iter().map(|it| self.apply(it))),
            Value::Function(def, own) => {
                let inner = own.pairs().iter().map(|(key, value)| (*key, self.apply(value)));
                let outer = self.pairs().iter().filter(|(key, _)| own.get(*key).is_none()).cloned();
                Value::Function(*def, Self::new(inner.chain(outer).collect()))
            }
            _ => value.clone(),
        }
    }
}

impl<'a> Value<'a> {
    pub fn object(class: Def, arguments: Vec<Self>) -> Self {
        let arguments = (!arguments.is_empty()).then(|| arguments.into());
        Self::Object(Object { class, arguments, precision: Precision::Declared })
    }

    /// Any of these. Unknown ones are left out, since a partial answer is still evidence.
    pub fn union(choices: impl IntoIterator<Item = Self>) -> Self {
        let mut kept: SmallVec<[Self; 2]> = SmallVec::new();
        let (mut saw_unknown, mut saw_nothing) = (false, false);
        for choice in choices {
            saw_unknown |= choice == Self::Unknown;
            saw_nothing |= choice == Self::Nothing;
            for one in choice.choices() {
                if !matches!(one, Self::Unknown | Self::Nothing) && !kept.contains(one) {
                    kept.push(one.clone());
                }
            }
            if kept.len() > MAX_CHOICES {
                return Self::Unknown;
            }
        }
        let value = match kept.len() {
            0 if saw_nothing && !saw_unknown => Self::Nothing,
            0 => Self::Unknown,
            1 => kept.remove(0),
            _ => Self::Union(kept.into_vec().into()),
        };
        if saw_unknown { value.widened() } else { value }
    }

    pub fn choices(&self) -> &[Self] {
        match self {
            Self::Union(choices) => choices,
            one => std::slice::from_ref(one),
        }
    }

    /// The class of an instance.
    pub fn class(&self) -> Option<Def> {
        if let Self::Object(object) = self { Some(object.class) } else { None }
    }

    pub fn is_known(&self) -> bool {
        !matches!(self, Self::Unknown | Self::Nothing)
    }

    pub fn is_guessed(&self) -> bool {
        self.choices()
            .iter()
            .any(|it| matches!(it, Self::Object(Object { precision: Precision::Guessed, .. })))
    }

    pub fn or_else(self, otherwise: impl FnOnce() -> Self) -> Self {
        if self.is_known() { self } else { otherwise() }
    }

    pub fn into_type(self) -> Self {
        if self.is_known() { Self::Type(Rc::new(self)) } else { self }
    }

    /// A value of this type.
    pub fn instance(&self) -> Self {
        match self {
            Self::Type(inner) => (**inner).clone(),
            Self::Tuple(items) => Self::Tuple(items.iter().map(Self::instance).collect()),
            Self::Union(choices) => Self::union(choices.iter().map(Self::instance)),
            Self::Outside(outside) => match &outside.declared {
                Some(Self::Type(inner)) => (**outside).clone().declared_as((**inner).clone()),
                _ => self.clone(),
            },
            Self::Function(..) | Self::Nothing => self.clone(),
            _ => Self::Unknown,
        }
    }

    /// A value of this type, or the value itself if it is no type.
    pub fn instance_or_self(&self) -> Self {
        self.instance().or_else(|| self.clone())
    }

    /// What a model declares an outside value to be.
    pub fn declared(&self) -> Option<&Self> {
        if let Self::Outside(outside) = self { outside.declared.as_ref() } else { None }
    }

    /// That, or else the value itself.
    pub fn undisguised(&self) -> Self {
        self.declared().unwrap_or(self).clone()
    }

    pub fn with_precision(&self, precision: Precision) -> Self {
        match self {
            Self::Object(object) => Self::Object(Object { precision, ..object.clone() }),
            Self::Union(choices) => Self::union(choices.iter().map(|it| it.with_precision(precision))),
            _ => self.clone(),
        }
    }

    /// The same, allowing for subclasses: for a value that may be replaced later.
    pub fn widened(&self) -> Self {
        let is_exact =
            |value: &Self| matches!(value, Self::Object(Object { precision: Precision::Exact, .. }));
        if self.choices().iter().any(is_exact) {
            self.with_precision(Precision::Declared)
        } else {
            self.clone()
        }
    }

    /// Whether a substitution could change it.
    pub fn is_generic(&self) -> bool {
        match self {
            Self::Parameter(_) | Self::Function(..) => true,
            Self::Object(object) => {
                object.precision == Precision::Receiver || object.arguments().iter().any(Self::is_generic)
            }
            Self::Type(inner) => inner.is_generic(),
            Self::Outside(outside) => outside.declared.as_ref().is_some_and(Self::is_generic),
            Self::Tuple(items) | Self::Union(items) => items.iter().any(Self::is_generic),
            _ => false,
        }
    }

    /// Whether it has more than `limit` parts, as types built by doubling soon do.
    pub fn exceeds(&self, limit: &mut usize) -> bool {
        let Some(left) = limit.checked_sub(1) else { return true };
        *limit = left;
        match self {
            Self::Object(object) => object.arguments().iter().any(|it| it.exceeds(limit)),
            Self::Type(inner) => inner.exceeds(limit),
            Self::Outside(outside) => outside.declared.as_ref().is_some_and(|it| it.exceeds(limit)),
            Self::Tuple(items) | Self::Union(items) => items.iter().any(|it| it.exceeds(limit)),
            Self::Function(_, substitution) => substitution.pairs().iter().any(|(_, it)| it.exceeds(limit)),
            _ => false,
        }
    }
}

impl<'a> Object<'a> {
    pub fn arguments(&self) -> &[Value<'a>] {
        self.arguments.as_deref().unwrap_or_default()
    }
}
