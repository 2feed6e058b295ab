//! Tells what is known of the object that a method is used on. [`crate::dispatch`] narrows the walk by it.
//!
//! ```text
//! self.hook()          own      the object that the code around it was called on
//! Export().run()       known    an `Export`
//! rule.allows(it)      known    where `rule` is a `Rule<Rental>`: the classes that can be one
//! view.run()           neither  where `view` may be of any class that has this `run`
//! ```

use std::collections::VecDeque;

use blastline_model::NodeKind;
use blastline_model::code::{BindingId, BindingKind, Expr, Role, Traits};
use blastline_model::graph::EdgeFlags;
use rustc_hash::FxHashSet;

use crate::evaluate::{Evaluator, Found, Meaning};
use crate::program::{At, Def, Program};
use crate::unwritten::Unwritten;
use crate::value::{Object, Precision, Substitution, Value};

/// A generic type with more descendants than this is not narrowed by its arguments.
const MAX_IMPLEMENTERS: usize = 256;
/// How far names are followed to what they hold, and types to their bases.
const MAX_DEPTH: u8 = 8;
/// How many bases of one class are searched, counting each choice of type arguments.
const MAX_BASES: usize = 1024;

/// A class that the receiver of one use of a method may have.
pub(crate) struct ReceiverClass {
    pub at: At,
    pub method: Def,
    pub class: Def,
    pub with_subtypes: bool,
}

/// What is known of the receivers in one file.
#[derive(Default)]
pub(crate) struct Receivers {
    pub classes: Vec<ReceiverClass>,
    /// The locals that are assigned again, once that has been asked.
    reassigned: Option<FxHashSet<BindingId>>,
}

impl Receivers {
    /// The flag for the use at `at` of a member. Notes the receiver's classes, if they are known.
    pub fn flag<'a>(&mut self, evaluator: &mut Evaluator<'_, 'a>, at: At, found: &Found<'a>) -> EdgeFlags {
        let (program, definition) = (evaluator.program, evaluator.program.def(found.def));
        let is_called = matches!(program.expression(at).role, Role::Callee(_));
        let runs = definition.kind == NodeKind::Method || definition.kind == NodeKind::Field && is_called;
        if !runs || !program.rules(found.def.file).subtypes_override {
            return EdgeFlags::empty();
        }
        if is_on_own_receiver(program, at, found) {
            return EdgeFlags::OWN_RECEIVER;
        }
        let (classes, with_subtypes) = self.classes_of(evaluator, at, found.def).unwrap_or_default();
        self.note(program, at, found.def, classes, with_subtypes)
    }

    /// Flags the calls of constructors that subtypes share, where the class that is made is named.
    pub fn flag_constructions(&mut self, evaluator: &mut Evaluator<'_, '_>, calls: &mut [Unwritten<'_>]) {
        let program = evaluator.program;
        for call in calls.iter_mut().filter(|it| program.def(it.target).is(Traits::CONSTRUCTOR)) {
            let is_shared =
                program.owner(call.target).is_some_and(|it| !program.hierarchy.subtypes(it).is_empty());
            if is_shared
                && matches!(program.expression(call.at).role, Role::Callee(_))
                && let [Meaning::Def(Found { def, .. })] = evaluator.meanings(call.at)[..]
                && program.def(def).kind == NodeKind::Class
            {
                call.flags |=
                    self.note(program, call.at, call.target, vec![program.hierarchy.whole(def)], false);
            }
        }
    }

    fn note(
        &mut self,
        program: &Program<'_>,
        at: At,
        method: Def,
        classes: Vec<Def>,
        with_subtypes: bool,
    ) -> EdgeFlags {
        // Each class is written down as an edge to it, which takes a node other than the edge's source.
        let host = program.around(at).find(|&it| !program.def(it).is(Traits::HIDDEN));
        let host = host.map(|it| program.hierarchy.whole(it));
        if classes.is_empty() || classes.iter().any(|&it| Some(it) == host || is_hidden(program, it)) {
            return EdgeFlags::empty();
        }
        let method = program.hierarchy.whole(method);
        self.classes.extend(classes.into_iter().map(|class| ReceiverClass {
            at,
            method,
            class,
            with_subtypes,
        }));
        EdgeFlags::KNOWN_RECEIVER
    }

    /// The classes, and whether their subtypes count too. `None` if any class with the method may be meant.
    fn classes_of(
        &mut self,
        evaluator: &mut Evaluator<'_, '_>,
        at: At,
        method: Def,
    ) -> Option<(Vec<Def>, bool)> {
        let (program, Expr::Member { object, .. }) = (evaluator.program, evaluator.program.form(at)) else {
            return None;
        };
        let owner = program.owner(method).filter(|&it| !program.hierarchy.subtypes(it).is_empty())?;
        let (receiver, is_exact) = match evaluator.value(at.to(object)) {
            Value::Object(it) => (it.clone(), it.precision == Precision::Exact),
            // Any other method that is taken from a class can be called on whatever object.
            Value::Type(inner) if program.def(method).is(Traits::STATIC) => match &*inner {
                Value::Object(it) => (it.clone(), false),
                _ => return None,
            },
            _ => return None,
        };
        let is_generic = receiver.arguments().iter().any(|it| matches!(it, Value::Object(_)));
        if receiver.class == owner && !is_exact && !is_generic
            || receiver.precision == Precision::Guessed
            || program.def(receiver.class).is(Traits::STRUCTURAL)
            || !self.is_certain(evaluator, at.to(object), MAX_DEPTH)
        {
            return None;
        }
        let fitting = (is_generic && !is_exact).then(|| instantiations(evaluator, &receiver)).flatten();
        Some(fitting.map_or((vec![receiver.class], !is_exact), |classes| (classes, false)))
    }

    /// Whether a value can only be of the type that it has. Where a name takes the type of what it is
    /// given, the evaluator sees the last assignment and the first items of a list, and others may differ.
    fn is_certain(&mut self, evaluator: &mut Evaluator<'_, '_>, at: At, depth: u8) -> bool {
        let program = evaluator.program;
        if !program.rules(at.file).dynamic_types {
            return true;
        }
        let Some(depth) = depth.checked_sub(1) else { return false };
        if let Expr::Local(local) = program.form(at)
            && let binding = program.binding(at.file, local)
            && binding.kind != BindingKind::Alias
        {
            let is_fixed =
                binding.kind == BindingKind::Variable && !self.is_reassigned(program, at.file, local);
            return binding.declared.is_some()
                || is_fixed && binding.value.is_some_and(|it| self.is_certain(evaluator, at.to(it), depth));
        }
        let named = program.head_of(at);
        let meanings = evaluator.meanings(named);
        let [Meaning::Def(Found { def, .. })] = &meanings[..] else { return false };
        let definition = program.def(*def);
        definition.kind.is_type() || definition.declared.is_some()
    }

    fn is_reassigned(&mut self, program: &Program<'_>, file: u32, local: BindingId) -> bool {
        let updated = program.code(file).bindings.iter().filter_map(|it| match it.kind {
            BindingKind::Update(first) => Some(first),
            _ => None,
        });
        self.reassigned.get_or_insert_with(|| updated.collect()).contains(&local)
    }
}

fn is_hidden(program: &Program<'_>, class: Def) -> bool {
    let mut around = program.outward(Some(class)).map(|it| program.def(it));
    around.any(|it| it.kind != NodeKind::Module && (it.is(Traits::HIDDEN) || it.name.is_empty()))
}

/// Whether the member at `at` is taken from the object that the method around it was called on.
fn is_on_own_receiver(program: &Program<'_>, at: At, found: &Found<'_>) -> bool {
    let rebinds = |def: Def| program.def(def).is(Traits::OWN_THIS) || program.def(def).attached_to.is_some();
    let class = program.around(at).find(|&it| program.def(it).kind.is_type() || rebinds(it));
    let Some(class) = class.filter(|&it| !rebinds(it)) else { return false };
    match program.form(at) {
        Expr::Member { object, .. } => is_this(program, at.to(object)),
        // An inner class also sees the members of the classes around it.
        _ => found.through == Some(program.hierarchy.whole(class)),
    }
}

fn is_this(program: &Program<'_>, at: At) -> bool {
    match program.form(at) {
        Expr::This | Expr::Super => true,
        // A name for the receiver belongs to the method that declares it, and not to a class inside that.
        Expr::Local(local) => {
            program.binding(at.file, local).value.map(|it| at.to(it)).is_some_and(|value| {
                let this = if let Expr::TypeOf(inner) = program.form(value) { at.to(inner) } else { value };
                let class = |at: At| program.around(at).find(|&it| program.def(it).kind.is_type());
                program.binding(at.file, local).kind == BindingKind::Variable
                    && program.form(this) == Expr::This
                    && class(this) == class(at)
            })
        }
        _ => false,
    }
}

/// The classes that can stand for a generic type with these arguments. `None` if all of its subtypes can.
fn instantiations<'a>(evaluator: &mut Evaluator<'_, 'a>, wanted: &Object<'a>) -> Option<Vec<Def>> {
    let subtypes = evaluator.program.hierarchy.subtypes(wanted.class);
    if subtypes.len() > MAX_IMPLEMENTERS {
        return None;
    }
    let fitting = subtypes.iter().copied().filter(|&it| may_be(evaluator, it, wanted));
    let fitting: Vec<_> = fitting.chain([wanted.class]).collect();
    (fitting.len() <= subtypes.len()).then_some(fitting)
}

/// Whether nothing in the type arguments that a class gives its base rules out that it is a `wanted`.
pub fn may_be<'a>(evaluator: &mut Evaluator<'_, 'a>, class: Def, wanted: &Object<'a>) -> bool {
    let (views, wanted) = (views_as(evaluator, class, wanted.class), Value::Object(wanted.clone()));
    views.is_empty() || views.into_iter().any(|it| !are_disjoint(evaluator, &Value::Object(it), &wanted))
}

/// Each way in which a class is a `base`, with its type arguments. A lineage holds only one of them.
pub fn views_as<'a>(evaluator: &mut Evaluator<'_, 'a>, class: Def, base: Def) -> Vec<Object<'a>> {
    let (program, mut views) = (evaluator.program, Vec::new());
    let start = Object { class, arguments: None, precision: Precision::Declared };
    let mut pending = VecDeque::from([(start, MAX_DEPTH)]);
    // Many paths may lead to one base, and each would be followed again.
    let mut seen = Vec::new();
    while let Some((object, depth)) = pending.pop_front() {
        let derives = |it: &Value<'a>| matches!(it, Value::Object(it) if it.class == base);
        if object.class == base {
            views.push(object);
        } else if depth > 0 && evaluator.lineage(object.class).iter().any(derives) {
            let parameters = program.def(object.class).type_parameters.iter();
            let pairs = parameters.zip(object.arguments()).filter_map(|(&parameter, argument)| {
                let Value::Parameter(parameter) = evaluator.instance(object.class.at(parameter)) else {
                    return None;
                };
                Some((parameter, argument.clone()))
            });
            let substitution = Substitution::new(pairs.collect());
            for above in program.bases(object.class) {
                if let Value::Object(above) = substitution.apply(&evaluator.instance(above))
                    && !seen.contains(&above)
                    && seen.len() < MAX_BASES
                {
                    seen.push(above.clone());
                    pending.push_back((above, depth - 1));
                }
            }
        }
    }
    views
}

/// Whether neither of two types can stand for the other, whichever way their type arguments vary.
pub fn are_disjoint<'a>(evaluator: &mut Evaluator<'_, 'a>, left: &Value<'a>, right: &Value<'a>) -> bool {
    let (Value::Object(one), Value::Object(other)) = (left, right) else { return false };
    if one.class != other.class {
        return evaluator.fit(left, right).is_none() && evaluator.fit(right, left).is_none();
    }
    let mut pairs = one.arguments().iter().zip(other.arguments());
    one.arguments().len() == other.arguments().len() && pairs.any(|(a, b)| are_disjoint(evaluator, a, b))
}
