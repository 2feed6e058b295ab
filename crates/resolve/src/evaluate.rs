//! Works out what expressions mean, on demand. Start reading at [`Evaluator::meanings`].
//!
//! - A [`Meaning`] is what a name or a member refers to, most often a definition. It becomes an edge.
//! - A [`Value`] is what an expression gives, as far as that is known without running it: mostly a type.
//! - A [`Want`] is how a name is used: as a type, called, read or written. It chooses among namesakes.
//! - A *lineage* is a class's supertypes, in the order in which members are searched.
//! - A *prelude* is a file that declares a language's standard types, in that language.
//! - *Outside* is whatever neither the repository nor a prelude defines.
//!
//! ```text
//! class Cart:
//!     def total(self) -> Money: ...
//! def pay():
//!     Cart().total().cents
//!
//! expression             meaning              value
//! Cart                   the class            Type(Object(Cart))
//! Cart()                                      Object(Cart)
//! Cart().total           Cart.total           Function(total)
//! Cart().total()                              Object(Money)
//! Cart().total().cents   Money.cents          the field's type
//! ```
//!
//! Each row is worked out from the one above it, so meanings and values call each other.
//!
//! Invariant: an evaluator serves one file and shares no cache with another, so what a file resolves
//! to depends only on the program. A cycle or a chain that is too long gives `Unknown`, never a guess.

mod call_sites;
mod callers;
mod calls;
mod choice;
mod declared;
mod expected;
mod fixtures;
mod holders;
mod libraries;
mod members;
mod names;
mod own;
mod stored;

use std::rc::Rc;

use blastline_model::NodeKind;
use blastline_model::code::{BindingKind, Expr, ExprId, List, Role};
use blastline_model::rules::Rules;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

pub(crate) use callers::Frame;
pub use choice::Want;

use crate::modules::{ModuleId, Target};
use crate::program::{At, Def, Program, Scope};
use crate::value::{Outside, Substitution, Value};

const MAX_DEPTH: u32 = 120;
const MAX_VALUE_PARTS: usize = 600;
/// A list's element type is taken from this many of its items.
const SAMPLED_ITEMS: usize = 8;

/// One thing that a name may mean.
#[derive(Debug, Clone, PartialEq)]
pub enum Meaning<'a> {
    Def(Found<'a>),
    /// Something that is no definition: a local, a module, a thing outside.
    Value(Value<'a>),
    Ambiguous,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Found<'a> {
    pub def: Def,
    /// The class that it was looked up in, if the receiver may also be of a subclass of that.
    pub through: Option<Def>,
    pub substitution: Substitution<'a>,
}

pub type Meanings<'a> = SmallVec<[Meaning<'a>; 1]>;

impl Meaning<'_> {
    pub fn of(def: Def) -> Self {
        Self::Def(Found { def, through: None, substitution: Substitution::default() })
    }

    pub fn def(&self) -> Option<Def> {
        if let Self::Def(found) = self { Some(found.def) } else { None }
    }
}

pub struct Evaluator<'p, 'a> {
    pub program: &'p Program<'a>,
    /// The file being resolved. A contract has no standard types, and borrows those of this file's language.
    home: u32,
    depth: u32,
    values: FxHashMap<At, Value<'a>>,
    meanings: FxHashMap<At, Meanings<'a>>,
    definitions: FxHashMap<Def, Value<'a>>,
    results: FxHashMap<Def, Value<'a>>,
    lineages: FxHashMap<Def, Rc<[Value<'a>]>>,
    exported: FxHashMap<(ModuleId, &'a str), Meanings<'a>>,
    inflow: callers::Inflow<'p, 'a>,
}

/// Returns a cached result, or computes and caches it. Asking for it again meanwhile is a cycle, and
/// gives `$placeholder`.
macro_rules! cached {
    ($self:ident.$cache:ident, $key:expr, $placeholder:expr, $compute:expr) => {{
        if let Some(known) = $self.$cache.get(&$key) {
            return known.clone();
        }
        if $self.depth >= $crate::evaluate::MAX_DEPTH {
            return $placeholder;
        }
        $self.$cache.insert($key, $placeholder);
        $self.depth += 1;
        let computed = $compute;
        $self.depth -= 1;
        $self.$cache.insert($key, computed.clone());
        computed
    }};
}
use cached;

impl<'p, 'a> Evaluator<'p, 'a> {
    pub fn new(program: &'p Program<'a>, home: u32) -> Self {
        Self {
            program,
            home,
            depth: 0,
            values: FxHashMap::default(),
            meanings: FxHashMap::default(),
            definitions: FxHashMap::default(),
            results: FxHashMap::default(),
            lineages: FxHashMap::default(),
            exported: FxHashMap::default(),
            inflow: callers::Inflow::default(),
        }
    }

    pub fn value(&mut self, at: At) -> Value<'a> {
        cached!(self.values, at, Value::Unknown, {
            let value = self.compute(at);
            if value.exceeds(&mut { MAX_VALUE_PARTS }) { Value::Unknown } else { value }
        })
    }

    /// A value of the type that `at` names.
    pub fn instance(&mut self, at: At) -> Value<'a> {
        self.value(at).instance()
    }

    /// What a name or member means where it stands.
    pub fn meanings(&mut self, at: At) -> Meanings<'a> {
        cached!(self.meanings, at, Meanings::new(), {
            let want = match self.program.expression(at).role {
                Role::Callee(call) => Want::Call(at.to(call)),
                Role::Type | Role::Extends | Role::Implements => Want::Type,
                Role::Plumbing if self.program.rules(at.file).separate_namespaces => Want::Type,
                Role::Written => Want::Write,
                Role::Value | Role::Plumbing | Role::FieldOf(_) => Want::Value,
            };
            let candidates = self.candidates(at, want);
            self.choose(candidates, want, at)
        })
    }

    /// Everything that an expression may name, before one is chosen.
    fn candidates(&mut self, at: At, want: Want) -> Meanings<'a> {
        let (code, expression) = (self.program.code(at.file), self.program.expression(at));
        match (expression.form, expression.role) {
            (Expr::Name(name), _) => self.name(at, code.text(name), want),
            (Expr::Builtin(name), _) => self.in_prelude(at.file, code.text(name)),
            (Expr::Definition(def), _) => smallvec![Meaning::of(at.def(def))],
            (Expr::Member { object, name }, _) => {
                let receiver = self.value(at.to(object));
                self.member_or_extension(&receiver, code.text(name), want, at)
            }
            (Expr::Entry { key, .. }, Role::FieldOf(literal)) => {
                let object = self.value(at.to(literal));
                let field = self.member(&object, code.text(key), want);
                // The keys of a named map type are ordinary names.
                if field.is_empty() && matches!(object, Value::Object(_)) {
                    self.name(at, code.text(key), want)
                } else {
                    field
                }
            }
            (Expr::Local(binding), _) if code.binding(binding).kind == BindingKind::Alias => {
                self.follow(at.to(code.binding(binding).value.unwrap_or(ExprId::UNKNOWN)))
            }
            _ => smallvec![Meaning::Value(self.value(at))],
        }
    }

    /// Everything that an import or an export may refer to.
    fn follow(&mut self, at: At) -> Meanings<'a> {
        if self.depth >= MAX_DEPTH {
            return Meanings::new();
        }
        // Aliases can form a cycle that no cache sees. Counting each as ten levels ends it sooner.
        self.depth += 10;
        let candidates = self.candidates(at, Want::Anything);
        self.depth -= 10;
        candidates
    }

    pub fn value_of(&mut self, meanings: &[Meaning<'a>]) -> Value<'a> {
        let one = |this: &mut Self, meaning: &Meaning<'a>| match meaning {
            Meaning::Def(found) => found.substitution.apply(&this.definition(found.def)),
            Meaning::Value(value) => value.clone(),
            Meaning::Ambiguous => Value::Unknown,
        };
        match meanings {
            [only] => one(self, only),
            several => Value::union(several.iter().map(|meaning| one(self, meaning))),
        }
    }

    fn compute(&mut self, at: At) -> Value<'a> {
        let (program, code) = (self.program, self.program.code(at.file));
        match program.form(at) {
            Expr::Unknown => Value::Unknown,
            Expr::Expected => match program.expression(at).role {
                Role::Callee(call) => self.expected_to_make(at.to(call)).into_type(),
                _ => self.expected(at),
            },
            Expr::Nothing => Value::Nothing,
            Expr::Text(_) => self.builtin(at.file, self.rules(at.file).builtins.text, Vec::new()),
            Expr::Concat(parts) => program
                .items(at.file, parts)
                .map(|part| self.value(part))
                .find(Value::is_known)
                .unwrap_or(Value::Unknown),
            Expr::Local(binding) if code.binding(binding).kind != BindingKind::Alias => {
                let value = self.local(at.file, binding);
                self.filled(at.file, binding, value)
            }
            Expr::Name(_) | Expr::Builtin(_) | Expr::Member { .. } | Expr::Local(_) => {
                let meanings = self.meanings(at);
                self.value_of(&meanings)
            }
            Expr::This => self.this(at),
            Expr::Super => self.parent_of_this(at),
            Expr::OwnModule { up } => {
                let inline = program
                    .around(at)
                    .filter(|&def| program.def(def).kind == NodeKind::Module)
                    .nth(up.into());
                program.modules.of(at.file, inline.map(|def| def.id)).map_or(Value::Unknown, Value::Module)
            }
            Expr::Import(import) => match program.source(at.file).imports[import.get()] {
                Target::Inside(module, _) => Value::Module(module),
                target => Outside {
                    missing: target == Target::Missing,
                    ..Outside::new(&code.imports[import.get()].specifier, at.file)
                }
                .into(),
            },
            Expr::Definition(def) => self.definition(at.def(def)),
            Expr::Implicit { object, name } => {
                let object = self.value(at.to(object));
                self.implicit(&object, code.text(name))
            }
            Expr::Unwrap { object, name } => {
                let object = self.value(at.to(object));
                self.unwrapped(&object, code.text(name))
            }
            Expr::Call { callee, .. } | Expr::New { class: callee, .. } => {
                let value = self.value(at.to(callee));
                // A function with methods attached is a class, and stands for its instances too.
                if matches!((program.form(at), &value), (Expr::New { .. }, Value::Function(def, _)) if program.hierarchy.own_members(*def).next().is_some())
                {
                    return value;
                }
                // A generated accessor stands for its field.
                let is_accessor = |def: Def| {
                    program.def(def).kind == NodeKind::Field
                        && !program.rules(def.file).accessor_prefixes.is_empty()
                };
                let reads_field =
                    self.meanings(at.to(callee)).first().and_then(Meaning::def).is_some_and(is_accessor);
                if reads_field && !matches!(value, Value::Function(..)) && !self.is_invocable(&value, at.file)
                {
                    value
                } else {
                    self.call(&value, Some(at))
                }
            }
            Expr::Index { object, indexes } => self.index(at.to(object), indexes),
            Expr::Apply { generic, arguments } => self.applied(at.to(generic), arguments),
            Expr::Entry { value, .. } => self.value(at.to(value)),
            Expr::Spread(inner) => {
                let collection = self.value(at.to(inner));
                self.implicit(&collection, self.rules(at.file).builtins.element)
            }
            Expr::Record(_) => Value::Record(at),
            Expr::List(items) => {
                let element = self.any_item(at.file, items);
                self.builtin(at.file, self.rules(at.file).builtins.list, vec![element.widened()])
            }
            Expr::Tuple(items) => {
                Value::Tuple(program.items(at.file, items).map(|item| self.value(item)).collect())
            }
            Expr::Nth { tuple, place } => {
                let tuple = self.value(at.to(tuple));
                Value::union(tuple.choices().iter().map(|one| self.nth(one, place as usize, at.file)))
            }
            Expr::Either(choices) => {
                Value::union(program.items(at.file, choices).map(|choice| self.value(choice)))
            }
            Expr::Cast { value, class } => self.cast(at.to(value), at.to(class)),
            Expr::Supplied(name) => self.supplied(at, code.text(name)),
            Expr::TypeOf(value) => self.value(at.to(value)).widened().into_type(),
        }
    }

    /// The rules that decide a file's built-in types. For a contract, those of the file being resolved.
    fn rules(&self, file: u32) -> &'static Rules {
        self.program.rules(self.speaker(file))
    }

    fn speaker(&self, file: u32) -> u32 {
        if self.program.rules(file).declares_contracts { self.home } else { file }
    }

    fn in_prelude(&self, file: u32, name: &'a str) -> Meanings<'a> {
        let module = self.program.modules.of(self.program.source(self.speaker(file)).prelude, None);
        let defs = module.map_or(&[][..], |module| self.program.named(Scope::Module(module), name));
        defs.iter().map(|&def| Meaning::of(def)).collect()
    }

    fn builtin(&self, file: u32, name: &'a str, arguments: Vec<Value<'a>>) -> Value<'a> {
        self.in_prelude(file, name)
            .first()
            .and_then(Meaning::def)
            .map_or(Value::Unknown, |class| Value::object(class, arguments))
    }

    fn index(&mut self, object: At, indexes: List) -> Value<'a> {
        let (value, code) = (self.value(object), self.program.code(object.file));
        if matches!(value, Value::Type(_) | Value::Function(..)) {
            return self.applied(object, indexes);
        }
        if let Some(applied) = self.index_declared(object, indexes) {
            return applied;
        }
        let key = code.list(indexes).first().map(|&key| self.program.form(object.to(key)));
        let key = match key {
            Some(Expr::Cast { value: number, .. }) if !matches!(value, Value::Object(_)) => {
                Some(self.program.form(object.to(number)))
            }
            key => key,
        };
        if let Some(Expr::Text(key)) = key
            && !self.program.rules(object.file).builtins.call.is_empty()
        {
            let written = match &value {
                Value::Object(table) => table.arguments().get(self.type_arguments(table).len()),
                Value::Record(_) | Value::Module(_) | Value::Tuple(_) => Some(&value),
                _ => None,
            };
            let member = self.member(written.unwrap_or(&Value::Unknown), code.text(key), Want::Value);
            if !member.is_empty() || matches!(value, Value::Record(_) | Value::Module(_)) {
                return self.value_of(&member);
            }
        }
        self.implicit(&value, self.rules(object.file).builtins.index)
    }

    fn cast(&mut self, value: At, class: At) -> Value<'a> {
        let program = self.program;
        let is_standard = matches!(program.form(class), Expr::Apply { generic, .. }
            if matches!(program.form(class.to(generic)), Expr::Builtin(_)));
        let is_table = is_standard && matches!(program.form(value), Expr::Record(_));
        match self.instance(class) {
            Value::Object(table) if is_table => {
                Value::object(table.class, [table.arguments(), &[Value::Record(value)]].concat())
            }
            declared => declared.or_else(|| self.value(value)),
        }
    }

    /// One part of a value that is taken apart, as by `a, b = value`. Dynamic languages take any collection
    /// apart. In the others, a value that is no tuple is its own first part.
    fn nth(&mut self, value: &Value<'a>, place: usize, file: u32) -> Value<'a> {
        match value {
            Value::Tuple(items) => items.get(place).cloned().unwrap_or(Value::Unknown),
            Value::Outside(_) => value.clone(),
            _ if self.rules(file).dynamic_types => self.implicit(value, self.rules(file).builtins.element),
            _ if place == 0 => value.clone(),
            _ => Value::Unknown,
        }
    }
}
