//! Resolves every reference in one file.
//!
//! - A *reference* is a name or a member that the code uses, other than a local. Its [`Verdict`] is a
//!   definition of the repository, *external* (surely not the repository's), *ambiguous* (one of
//!   several) or *unresolved* (perhaps the repository's, but nothing shows which).
//! - An *implied* use runs or hands over a definition without naming it.
//! - A use is *virtual* if an override may run instead of the member that was found.
//!
//! ```text
//! def pay(cart: Cart, other):     Cart    references Cart
//!     cart.total()                total   calls Cart.total, virtually
//!     Receipt()                           calls Receipt, and implies a call of Receipt.__init__
//!     json.dumps(cart)            dumps   external
//!     other.total()               total   unresolved: `other` has no type, and a name is no evidence
//! ```

use std::hash::{Hash, Hasher};

use blastline_model::code::{BindingKind, DEFAULT_EXPORT, Expr, Role, Traits};
use blastline_model::graph::EdgeFlags;
use blastline_model::{EdgeKind, NodeKind};
use rustc_hash::{FxHashMap, FxHasher};
use smallvec::SmallVec;

use crate::clues::{Clue, clues};
use crate::evaluate::{Evaluator, Found, Meaning, Want};
use crate::program::{At, Def, Program};
use crate::receivers::Receivers;
use crate::seats::Seat;
use crate::unwritten::{self, Unwritten};
use crate::value::{Precision, Value};

/// With more descendants than this, a method is taken to be overridden without looking.
const MAX_CHECKED_SUBTYPES: usize = 48;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Verdict {
    To(Def),
    External,
    Ambiguous,
    Unresolved,
}

pub(crate) struct Reference {
    pub at: At,
    pub kind: EdgeKind,
    pub verdict: Verdict,
    pub flags: EdgeFlags,
    /// Whether the receiver's class is known exactly, so that no subclass can be meant.
    pub exact: bool,
    /// Whether only names and imports were followed, with no type inferred.
    pub is_bound: bool,
    /// A digest of what was looked up to reach the verdict. An answer that was stored for this reference,
    /// such as a language server's, is dropped when it changes.
    pub lookup: u64,
}

/// A use of something imported from outside.
pub(crate) struct OutsideUse<'a> {
    pub at: At,
    pub kind: EdgeKind,
    pub package: &'a str,
    pub names: SmallVec<[&'a str; 4]>,
}

#[derive(Default)]
pub(crate) struct FileReferences<'a> {
    pub references: Vec<Reference>,
    /// What runs without being named: constructors, operators, stored functions.
    pub unwritten: Vec<Unwritten<'a>>,
    /// What is handed over or supplied without being named: an object's functions, a test's fixtures.
    pub implied: Vec<(At, EdgeKind, Def)>,
    pub outside: Vec<OutsideUse<'a>>,
    pub receivers: Receivers,
    /// The files behind the modules that are imported by name.
    pub imported_files: Vec<(At, u32)>,
    pub clues: Vec<Clue<Def>>,
}

pub(crate) fn resolve<'a>(program: &Program<'a>, file: u32) -> FileReferences<'a> {
    let source = program.source(file);
    let mut walker = Walker {
        program,
        evaluator: Evaluator::new(program, file),
        digests: Vec::with_capacity(source.whole().expressions.len()),
        overridden: FxHashMap::default(),
        found: FileReferences::default(),
    };
    for (at, expression) in source.expressions(file) {
        let first = walker.found.references.len();
        match (expression.form, expression.role) {
            (Expr::Member { .. }, Role::Plumbing) => walker.imported(at),
            (_, Role::Plumbing) => {}
            (Expr::Name(_) | Expr::Member { .. }, _) | (Expr::Entry { .. }, Role::FieldOf(_)) => {
                walker.reference(at)
            }
            (Expr::Local(local), _) if source.whole().binding(local).kind == BindingKind::Alias => {
                walker.reference(at)
            }
            (Expr::Supplied(name), _) => {
                let fixtures = walker.evaluator.fixtures_run_for(at, source.whole().text(name));
                walker.found.implied.extend(fixtures.into_iter().map(|def| (at, EdgeKind::Calls, def)));
            }
            (Expr::Import(_), _) if matches!(source.seats().of(at.id), Seat::ValueOf(_)) => walker.loaded(at),
            _ => {}
        }
        walker.digest(at, first);
    }
    walker.found.unwritten = unwritten::find(&mut walker.evaluator, file);
    walker.found.receivers.flag_constructions(&mut walker.evaluator, &mut walker.found.unwritten);
    walker.found.clues = clues(&mut walker.evaluator, file);
    walker.found
}

struct Walker<'p, 'a> {
    program: &'p Program<'a>,
    evaluator: Evaluator<'p, 'a>,
    /// For each expression so far, a hash of all that was looked up to know it.
    digests: Vec<u64>,
    overridden: FxHashMap<(Def, Def), bool>,
    found: FileReferences<'a>,
}

impl<'a> Walker<'_, 'a> {
    fn reference(&mut self, at: At) {
        let (program, expression) = (self.program, self.program.expression(at));
        let receiver = if let Expr::Member { object, .. } = expression.form {
            Some(self.evaluator.value(at.to(object)))
        } else {
            None
        };
        let exact = receiver.as_ref().is_some_and(|receiver| match receiver {
            Value::Object(object) => matches!(object.precision, Precision::Exact | Precision::Inherited),
            Value::Type(inner) => {
                !matches!(&**inner, Value::Object(it) if it.precision == Precision::Receiver)
            }
            _ => false,
        });
        let meanings = self.evaluator.meanings(at);
        let add = |this: &mut Self, verdict: Verdict, flags: EdgeFlags| {
            let def = if let Verdict::To(def) = verdict { Some(def) } else { None };
            let is_bound =
                receiver.as_ref().is_none_or(|it| matches!(it, Value::Module(_))) && meanings.len() == 1;
            let type_only =
                if expression.role == Role::Type { EdgeFlags::TYPE_ONLY } else { EdgeFlags::empty() };
            let kind = this.kind(at, def);
            this.found.references.push(Reference {
                at,
                kind,
                verdict,
                flags: type_only | flags,
                exact,
                is_bound,
                lookup: 0,
            });
        };
        let own = meanings
            .iter()
            .filter_map(|meaning| if let Meaning::Def(found) = meaning { Some(found) } else { None });
        let own: SmallVec<[&Found<'a>; 2]> =
            own.filter(|found| !program.source(found.def.file).is_prelude).collect();
        for found in own.iter().filter(|found| {
            !program.def(found.def).is(Traits::TYPE_PARAMETER) || !program.def(found.def).is(Traits::HIDDEN)
        }) {
            let flags = if self.is_virtual(found, at) { EdgeFlags::VIRTUAL } else { EdgeFlags::empty() };
            let flags = flags | self.found.receivers.flag(&mut self.evaluator, at, found);
            add(self, Verdict::To(program.hierarchy.whole(found.def)), flags);
            self.hand_over(at, found.def);
        }
        // A name that the repository defines nowhere is external, whatever its receiver is.
        let is_defined = |at_top: bool| program.namesakes(at).is_some_and(|it| it.any_at_top || !at_top);
        let verdict = match meanings.first() {
            // Callers that were not seen may pass a class with another member of this name.
            _ if !own.is_empty() && receiver.as_ref().is_some_and(Value::is_guessed) => {
                if program.namesakes(at).is_none_or(|it| it.count <= own.len()) {
                    return;
                }
                Verdict::Unresolved
            }
            _ if !own.is_empty() => return,
            Some(Meaning::Ambiguous) => Verdict::Ambiguous,
            Some(Meaning::Def(_)) => Verdict::External,
            Some(Meaning::Value(Value::Outside(outside))) => {
                if !outside.package.is_empty() && !outside.missing && !outside.opaque {
                    let (kind, names) = (self.kind(at, None), outside.names.clone());
                    self.found.outside.push(OutsideUse { at, kind, package: outside.package, names });
                }
                let is_global = outside.package.is_empty() && outside.names.len() == 1 && receiver.is_none();
                // In a language that must import every name, one that is not imported is built in.
                let source = program.source(at.file);
                let may_be_own = !source.rules.binds_names_exactly || !source.code.globs.is_empty();
                // The receiver is one of the repository's interfaces, which embeds this method from an
                // outside one. One of the repository's types may still implement it.
                let is_embedded = matches!(&receiver, Some(Value::Object(it))
                    if program.def(it.class).is(Traits::STRUCTURAL));
                let is_unsure = (outside.opaque || outside.missing || is_embedded) && is_defined(false)
                    || is_global && may_be_own && is_defined(true);
                if is_unsure { Verdict::Unresolved } else { Verdict::External }
            }
            Some(Meaning::Value(_)) => return,
            None if is_defined(false) && !self.is_standard(receiver.as_ref()) => Verdict::Unresolved,
            None => Verdict::External,
        };
        add(self, verdict, EdgeFlags::empty());
    }

    fn is_standard(&self, receiver: Option<&Value<'a>>) -> bool {
        matches!(receiver, Some(Value::Object(object)) if self.program.source(object.class.file).is_prelude && object.arguments().is_empty())
    }

    fn kind(&self, at: At, target: Option<Def>) -> EdgeKind {
        let (program, rules) = (self.program, self.program.rules(at.file));
        let target = target.map(|def| program.def(def));
        match (program.expression(at).role, target) {
            (Role::Callee(call), Some(target)) if target.kind.is_type() => {
                if rules.calls_construct || matches!(program.form(at.to(call)), Expr::New { .. }) {
                    EdgeKind::Calls
                } else {
                    EdgeKind::References
                }
            }
            (Role::Callee(_), _) => EdgeKind::Calls,
            (Role::Extends, Some(target))
                if target.kind == NodeKind::Interface && rules.subtypes_override =>
            {
                let is_interface =
                    program.around(at).next().is_some_and(|def| program.def(def).kind == NodeKind::Interface);
                if is_interface { EdgeKind::Extends } else { EdgeKind::Implements }
            }
            (Role::Extends, _) => EdgeKind::Extends,
            (Role::Implements, _) => EdgeKind::Implements,
            (_, Some(target))
                if target.kind == NodeKind::Field || target.is(Traits::GETTER | Traits::SETTER) =>
            {
                EdgeKind::Accesses
            }
            _ => EdgeKind::References,
        }
    }

    /// Whether the use may reach an override instead of the member found.
    fn is_virtual(&mut self, found: &Found<'a>, at: At) -> bool {
        let (program, definition) = (self.program, self.program.def(found.def));
        let Some(owner) = program.owner(found.def) else { return false };
        let is_called = matches!(program.expression(at).role, Role::Callee(_));
        let can_be_overridden =
            definition.kind == NodeKind::Method || definition.kind == NodeKind::Field && is_called;
        let is_interface = program.def(owner).kind == NodeKind::Interface;
        let is_abstract =
            is_interface && (definition.is(Traits::ABSTRACT) || definition.kind == NodeKind::Field);
        match found.through {
            _ if !can_be_overridden || definition.is(Traits::CONSTRUCTOR) => false,
            _ if is_abstract => true,
            None => false,
            Some(_) if !is_interface && !program.rules(owner.file).subtypes_override => false,
            Some(class) => class == owner || self.is_overridden_below(class, found.def),
        }
    }

    /// Whether a subtype of `class` overrides a method that `class` inherits. If none does, the call is not
    /// virtual: that would tie it to the overrides in the siblings of `class`, which cannot run here.
    fn is_overridden_below(&mut self, class: Def, method: Def) -> bool {
        let program = self.program;
        let evaluator = &mut self.evaluator;
        *self.overridden.entry((class, method)).or_insert_with(|| {
            let subtypes = program.hierarchy.subtypes(class);
            subtypes.len() > MAX_CHECKED_SUBTYPES
                || subtypes.iter().any(|&subtype| {
                    let found = evaluator.member(
                        &Value::object(subtype, Vec::new()),
                        &program.def(method).name,
                        Want::Anything,
                    );
                    found.iter().all(|meaning| meaning.def() != Some(method))
                })
        })
    }

    /// Code that passes an object literal on, instead of taking one member, uses every function in it.
    fn hand_over(&mut self, at: At, def: Def) {
        let program = self.program;
        let is_object = |seat| matches!(seat, Seat::In(whole) if matches!(program.form(at.to(whole)), Expr::Member { .. }));
        if program.def(def).kind != NodeKind::Variable || !program.rules(def.file).dynamic_types {
            return;
        }
        if let Value::Record(record) = self.evaluator.definition(def)
            && let (Expr::Record(entries), false) = (program.form(record), is_object(program.seat(at)))
        {
            for entry in program.items(record.file, entries) {
                if let Expr::Entry { value, .. } = program.form(entry) {
                    let functions =
                        self.evaluator.meanings(entry.to(value)).into_iter().filter_map(|it| it.def());
                    let functions = functions.filter(|&it| program.def(it).kind.is_callable());
                    self.found.implied.extend(functions.map(|function| (at, EdgeKind::References, function)));
                }
            }
        }
    }

    /// A function that returns a module is a lazy loader, whose user takes the default export.
    fn loaded(&mut self, import: At) {
        let module = self.evaluator.value(import);
        let default =
            self.evaluator.member(&module, DEFAULT_EXPORT, Want::Value).into_iter().filter_map(|it| it.def());
        self.found.implied.extend(default.map(|def| (import, EdgeKind::References, def)));
    }

    fn imported(&mut self, at: At) {
        let Expr::Member { object, .. } = self.program.form(at) else { return };
        if let (Expr::Import(_), Value::Module(module)) =
            (self.program.form(at.to(object)), self.evaluator.value(at))
            && let [(file, None)] = self.program.modules.get(module).parts[..]
        {
            self.found.imported_files.push((at.to(object), file));
        }
    }

    /// Hashes what `at` resolved to with the digests of the expressions that its meaning came from.
    fn digest(&mut self, at: At, first_reference: usize) {
        let (program, code) = (self.program, self.program.code(at.file));
        let mut hasher = FxHasher::default();
        let sources = match program.form(at) {
            Expr::Local(local) => [code.binding(local).declared, code.binding(local).value],
            Expr::Member { object, .. }
            | Expr::Implicit { object, .. }
            | Expr::Unwrap { object, .. }
            | Expr::Index { object, .. } => [Some(object), None],
            Expr::Call { callee: inner, .. }
            | Expr::New { class: inner, .. }
            | Expr::Apply { generic: inner, .. }
            | Expr::Nth { tuple: inner, .. } => [Some(inner), None],
            Expr::Cast { value, class } => [Some(value), Some(class)],
            Expr::Either(choices) => {
                [code.list(choices).first().copied(), code.list(choices).last().copied()]
            }
            _ => [None, None],
        };
        sources.into_iter().flatten().for_each(|source| self.digests.get(source.get()).hash(&mut hasher));
        let references = &mut self.found.references[first_reference..];
        for reference in references.iter() {
            std::mem::discriminant(&reference.verdict).hash(&mut hasher);
            if let Verdict::To(def) = reference.verdict {
                let owner = program.owner(def).map(|owner| &program.def(owner).name);
                (program.source(def.file).path, owner, program.def(def).signature).hash(&mut hasher);
            } else if reference.verdict != Verdict::External {
                program.namesakes(at).hash(&mut hasher);
            }
        }
        references.iter_mut().for_each(|reference| reference.lookup = hasher.finish());
        self.digests.push(hasher.finish());
    }
}
