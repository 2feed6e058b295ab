//! Source code, in the one form that every language is lowered to.
//!
//! A file is a set of definitions and a pool of expressions. Statements and control flow are gone:
//! what is kept is what it takes to tell what a name refers to. Locals are already bound, since that
//! needs no other file; every other name is left for the resolver. Types are expressions too.

use std::mem::take;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::gifts::Gift;
use crate::graph::{About, Extent, Position};
use crate::{NodeKind, index_type};

index_type!(DefId, "A place in [`Code::definitions`].");
index_type!(ExprId, "A place in [`Code::expressions`].");
index_type!(BindingId, "A place in [`Code::bindings`].");
index_type!(ImportId, "A place in [`Code::imports`].");
index_type!(TextId, "A place in [`Code::texts`].");

impl ExprId {
    /// Every file's first expression is [`Expr::Unknown`].
    pub const UNKNOWN: Self = Self(0);

    pub fn known(self) -> Option<Self> {
        (self != Self::UNKNOWN).then_some(self)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Code {
    /// The package that the file declares itself part of.
    pub package: SmolStr,
    /// Other names for that package: the ones that code generated from this file will have.
    pub package_aliases: Vec<SmolStr>,
    pub is_test: bool,
    pub is_generated: bool,
    /// Whether running the file starts a program.
    pub is_script: bool,
    pub about: About,
    /// The first and last line of what runs only then, and not when the file is imported.
    pub script_lines: Option<(u32, u32)>,
    pub texts: Vec<SmolStr>,
    pub definitions: Vec<Definition>,
    pub bindings: Vec<Binding>,
    pub expressions: Vec<Expression>,
    /// The items of every [`List`].
    pub items: Vec<ExprId>,
    pub imports: Vec<Import>,
    /// Names that imports bind at the top of a module.
    pub aliases: Vec<NamedValue>,
    pub exports: Vec<NamedValue>,
    pub globs: Vec<Glob>,
    /// Writes to anything but a local: the target, then the value.
    pub assignments: Vec<(ExprId, ExprId)>,
    /// The tables that SQL strings name, each with its string.
    pub tables: Vec<(SmolStr, ExprId)>,
    pub fixtures: Vec<Fixture>,
    /// Sorted.
    pub gifts: Vec<Gift>,
}

impl Code {
    pub fn text(&self, id: TextId) -> &str {
        &self.texts[id.get()]
    }

    pub fn expression(&self, id: ExprId) -> &Expression {
        &self.expressions[id.get()]
    }

    pub fn definition(&self, id: DefId) -> &Definition {
        &self.definitions[id.get()]
    }

    pub fn binding(&self, id: BindingId) -> &Binding {
        &self.bindings[id.get()]
    }

    pub fn list(&self, list: List) -> &[ExprId] {
        &self.items[list.start as usize..(list.start + list.len) as usize]
    }
}

/// The bulk of a file's code. Most of a repository's is never looked at when one file is resolved again.
#[derive(Debug, Serialize, Deserialize)]
pub struct Pools {
    /// Those after the last that an import, export or fixture names.
    texts: Vec<SmolStr>,
    bindings: Vec<Binding>,
    expressions: Vec<Expression>,
    items: Vec<ExprId>,
    assignments: Vec<(ExprId, ExprId)>,
    tables: Vec<(SmolStr, ExprId)>,
}

impl Code {
    /// Leaves the outline: the definitions, and the names that the file imports and offers.
    pub fn take_pools(&mut self) -> Pools {
        let named = self.aliases.iter().chain(&self.exports).map(|it| it.name);
        let last = named.chain(self.fixtures.iter().map(|it| it.name)).max();
        Pools {
            texts: self.texts.split_off(last.map_or(0, |text| text.get() + 1)),
            bindings: take(&mut self.bindings),
            expressions: take(&mut self.expressions),
            items: take(&mut self.items),
            assignments: take(&mut self.assignments),
            tables: take(&mut self.tables),
        }
    }

    pub fn restore_pools(&mut self, pools: Pools) {
        self.texts.extend(pools.texts);
        (self.bindings, self.expressions, self.items) = (pools.bindings, pools.expressions, pools.items);
        (self.assignments, self.tables) = (pools.assignments, pools.tables);
    }

    /// Whole code has at least [`ExprId::UNKNOWN`].
    pub fn is_outline(&self) -> bool {
        self.expressions.is_empty()
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct List {
    pub start: u32,
    pub len: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Expression {
    pub form: Expr,
    pub role: Role,
    /// Where its name starts, if it has one.
    pub at: Position,
    /// The innermost definition around it, hidden ones included.
    pub within: Option<DefId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Expr {
    Unknown,
    /// A value of whatever type its place expects, as an `out var` argument is. As a callee, the type that
    /// is expected of the call, as in `new(..)`.
    Expected,
    /// `null`, `None`, `nil`.
    Nothing,
    Text(TextId),
    /// `a + b`, or the parts of a template.
    Concat(List),
    /// A name that no local binds.
    Name(TextId),
    /// A name in the language's prelude, whatever the file calls by that name.
    Builtin(TextId),
    Local(BindingId),
    This,
    Super,
    /// The module around this expression, or the one `up` inline modules above it.
    OwnModule {
        up: u8,
    },
    Import(ImportId),
    /// A function, class or type written in place.
    Definition(DefId),
    Member {
        object: ExprId,
        name: TextId,
    },
    /// A member that syntax uses without naming it, as a loop does its iterator. A method is called.
    Implicit {
        object: ExprId,
        name: TextId,
    },
    /// The same, for an operator that leaves other values as they are, as `await` does.
    Unwrap {
        object: ExprId,
        name: TextId,
    },
    Call {
        callee: ExprId,
        arguments: List,
    },
    /// `new T(..)`, or a struct literal, whose arguments are entries.
    New {
        class: ExprId,
        arguments: List,
    },
    Index {
        object: ExprId,
        indexes: List,
    },
    /// `T<A, B>`.
    Apply {
        generic: ExprId,
        arguments: List,
    },
    /// A keyword argument, or one pair of a record or struct literal.
    Entry {
        key: TextId,
        value: ExprId,
    },
    Spread(ExprId),
    Record(List),
    List(List),
    Tuple(List),
    /// One place of a tuple that is being taken apart.
    Nth {
        tuple: ExprId,
        place: u32,
    },
    /// Any one of these: branches, or a union type.
    Either(List),
    /// `value`, taken to be of type `class`.
    Cast {
        value: ExprId,
        class: ExprId,
    },
    /// The type whose instance the operand is: `typeof x`, `type[T]`, `Self`.
    TypeOf(ExprId),
    /// What a test runner supplies for this name, by calling a [`Fixture`].
    Supplied(TextId),
}

/// What an expression's surroundings make of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Value,
    Type,
    /// It is called, by this `Call` or `New`.
    Callee(ExprId),
    /// It is assigned to.
    Written,
    Extends,
    Implements,
    /// It is an entry of this struct literal, so its key names a field.
    FieldOf(ExprId),
    /// It only passes a name along, as imports and exports do, and is no use of it.
    Plumbing,
}

bitflags::bitflags! {
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
    pub struct Traits: u32 {
        /// No node of its own, unless the resolver finds that it handles a route or is used from outside.
        const HIDDEN = 1;
        /// Its name is not in its parent's scope.
        const UNBOUND = 1 << 1;
        const STATIC = 1 << 2;
        /// A function without a body.
        const ABSTRACT = 1 << 3;
        const CONSTRUCTOR = 1 << 4;
        const GETTER = 1 << 5;
        const SETTER = 1 << 6;
        /// Its result is wrapped in the language's promise, unless it declares one.
        const ASYNC = 1 << 7;
        /// Its last parameter takes any number of arguments.
        const VARIADIC = 1 << 8;
        /// A function inside which `this` is not the enclosing class.
        const OWN_THIS = 1 << 9;
        /// A type that is another name for `declared`.
        const ALIAS = 1 << 10;
        /// A type parameter, bounded by `declared`.
        const TYPE_PARAMETER = 1 << 11;
        /// An interface that types satisfy without saying so.
        const STRUCTURAL = 1 << 12;
        /// One part of a type that others of its name complete.
        const PARTIAL = 1 << 13;
        /// A function called as a member of `attached_to`, without being one.
        const EXTENSION = 1 << 14;
        /// Takes no part in overriding, and is not seen from other packages.
        const PRIVATE = 1 << 15;
        const TEST = 1 << 16;
        const TEST_CASE = 1 << 17;
        const ENTRY_POINT = 1 << 18;
        /// A function that its file runs when it is loaded.
        const INITIALIZER = 1 << 19;
        /// Seen everywhere without an import, by its name and a `!`, as a macro is.
        const GLOBAL = 1 << 20;
        /// A member that is seen only through the interface that it implements.
        const EXPLICIT = 1 << 21;
        /// A method that says that it overrides another.
        const OVERRIDE = 1 << 25;
        const SET_UP = 1 << 26;
        const TEST_SUITE = 1 << 27;
        const CONDITIONAL = 1 << 28;
        /// A method that a tool writes. Its values name the definitions that it sets or runs.
        const GENERATED = 1 << 29;
        /// A class's method that is not public.
        const RESTRICTED = 1 << 30;
        /// A class of which no instance can be made.
        const ABSTRACT_TYPE = 1 << 31;
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    /// Empty for one without a name.
    pub name: SmolStr,
    pub kind: NodeKind,
    pub traits: Traits,
    /// A field that an assignment implies has its name's position but holds no lines.
    pub extent: Extent,
    /// The definition that it is written in. Parents come first.
    pub parent: Option<DefId>,
    /// The type that it adds to from outside: a Go receiver, the subject of a Rust `impl`.
    pub attached_to: Option<ExprId>,
    /// A variable's type, a function's result, an alias's meaning, a defined type's underlying one.
    pub declared: Option<ExprId>,
    /// What a variable is given, or what a function returns.
    pub values: Vec<ExprId>,
    /// Without the receiver.
    pub parameters: Vec<BindingId>,
    pub type_parameters: Vec<ExprId>,
    pub bases: Vec<ExprId>,
    /// Decorators, annotations and attributes.
    pub decorators: Vec<ExprId>,
    /// What tells it from others of its name: parameter types, or a trait.
    pub disambiguator: SmolStr,
    /// A hash of the text that its users can see.
    pub signature: u32,
    pub about: About,
}

impl Definition {
    pub fn new(name: &str, kind: NodeKind, extent: Extent, parent: Option<DefId>) -> Self {
        Self {
            name: name.into(),
            kind,
            traits: Traits::empty(),
            extent,
            parent,
            attached_to: None,
            declared: None,
            values: Vec::new(),
            parameters: Vec::new(),
            type_parameters: Vec::new(),
            bases: Vec::new(),
            decorators: Vec::new(),
            disambiguator: SmolStr::default(),
            signature: 0,
            about: About::default(),
        }
    }

    pub fn is(&self, traits: Traits) -> bool {
        self.traits.intersects(traits)
    }
}

/// One declaration of a local, or one later assignment to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Binding {
    pub name: TextId,
    pub kind: BindingKind,
    pub declared: Option<ExprId>,
    /// For a parameter, its default.
    pub value: Option<ExprId>,
    /// A parameter's decorators, annotations and attributes.
    pub decorators: List,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum BindingKind {
    Variable,
    Parameter {
        function: DefId,
        place: u16,
    },
    /// A new value, or a narrower type, for this earlier binding.
    Update(BindingId),
    /// Another name for its value, as an import gives: a use of it is a use of that.
    Alias,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Import {
    pub specifier: SmolStr,
    pub at: Position,
    pub style: ImportStyle,
    pub type_only: bool,
    /// The names that it takes.
    pub names: Vec<SmolStr>,
    /// Whether it binds the package under the name that the package declares for itself.
    pub binds_package_name: bool,
    /// The namespace that it is written in. It is sought there first, and then further out.
    pub namespace: SmolStr,
    /// The expression that stands for the imported module.
    pub expression: ExprId,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ImportStyle {
    Static,
    Dynamic,
    ReExport,
}

/// A function that a test runner calls for whatever asks for `name`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fixture {
    pub name: TextId,
    pub function: DefId,
    /// What the asker is given.
    pub value: ExprId,
}

/// Stands for a fixture's name that is not known until the tests run.
pub const ANY_FIXTURE: &str = "*";

/// As an [`Expr::Implicit`] member of a module: all that it defines, as a test may run all of a mock.
pub const EVERY_DEFINITION: &str = "*";

/// The name of the export that stands for a whole module, as `module.exports = ..` makes.
pub const WHOLE_MODULE: &str = "=";
/// The name of a module's default export.
pub const DEFAULT_EXPORT: &str = "default";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct NamedValue {
    /// The inline module that it belongs to; `None` for the file.
    pub scope: Option<DefId>,
    pub name: TextId,
    pub value: ExprId,
}

/// An import of every name in a module or type.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Glob {
    pub scope: Option<DefId>,
    pub source: ExprId,
    /// Whether the file itself can use the names.
    pub binds: bool,
    /// Whether its importers can.
    pub exports: bool,
    /// Whether it binds them for every file of its unit.
    pub unit_wide: bool,
}
